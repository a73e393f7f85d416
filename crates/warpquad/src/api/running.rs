//! Integrals from one start to many points.

use std::sync::Arc;

use super::{
    adaptive::{Definition, Quad},
    compiled::Compiled,
    device::Device,
    results::{check_output, zeros},
};
use crate::{
    cpu::{self, Program},
    error::{Error, Result},
    formula::{Formula, Outputs, Tape, expr::Term},
    kinds::{
        running::{LEAST_DENSE_POINTS, Lines},
        solver::{Downloads, Gathered, Solver, on_host},
    },
    math::{
        adaptive::{Integral, Stages, Tolerance},
        array::Output,
        integrate::{LOWER, UPPER},
        rows::{Column, Rows},
    },
    quadrature::{Options, Problem, Task},
};

/// The limits of a gap. No formula can spell them.
const GAP: [&str; 2] = ["@previous", "@point"];

/// Running integrals: from a start to each of many points, for little more than the cost of one.
///
/// The rows come in *lines* of equal length. The upper limit gives each row's point, in any order. A line starts at
/// the lower limit, which like every other parameter must be the same all along it.
///
/// ```
/// use warpquad::{Definition, Device, Linspace, Rows, RunningQuad};
///
/// let quad = RunningQuad::of(&Definition::new("exp(-k*x)", "0", "z"))?;
/// let rows = Rows::new().across("k", &[1.0, 2.0])?.across("z", Linspace::new(0.0, 1.0, 101)?)?;
/// let integrals = quad.run(&Device::auto(), &rows, 101)?;
/// assert!((integrals[100].value + (-1f64).exp_m1()).abs() <= integrals[100].error);
/// # Ok::<(), warpquad::Error>(())
/// ```
///
/// Each point has its own error and status. A failure spoils only the points beyond it, as seen from the start.
#[derive(Debug, Clone)]
pub struct RunningQuad {
    /// The formulas as they were given, and the gaps, whose parameters are the same with their limits after them.
    compiled: Compiled,
    gaps: Quad,
    series: Arc<Solver>,
    limits: [Program; 2],
    /// With derivatives, each point is an integral of its own.
    whole: Option<Quad>,
}

impl RunningQuad {
    /// The upper limit is a formula for the points, such as the name of their column.
    pub fn of(definition: &Definition) -> Result<Self> {
        let mut formulas = definition.formulas()?;
        let compiled = Compiled::nested(formulas.clone(), vec![])?;
        let parameters = &compiled.tape.parameters;
        let limit =
            |at: usize| Tape::with_parameters(&[&formulas[at]], None, parameters.clone()).map(|own| Program::new(&own));
        let limits = [limit(LOWER)?, limit(UPPER)?];
        for (at, name) in [LOWER, UPPER].into_iter().zip(GAP) {
            formulas[at] = Formula::of_terms(vec![Term::Name(0)], &[name], [0].into_iter());
        }
        let gaps = Quad::of_compiled(
            Compiled::nested(formulas, parameters.clone())?,
            &Definition { gradient: &[], ..*definition },
            Task::Gap,
        )?;
        let whole = (!definition.gradient.is_empty()).then(|| Quad::of(definition)).transpose()?;
        let options = Options { task: Task::Series, ..Options::default() };
        let series = Solver::new(Problem::new(gaps.formulas(), gaps.parameters(), options)).into();
        Ok(Self { compiled, gaps, series, limits, whole })
    }

    /// The same to another tolerance.
    pub fn with_tolerance(&self, tolerance: Tolerance) -> Self {
        let whole = self.whole.as_ref().map(|whole| whole.with_tolerance(tolerance));
        Self { gaps: self.gaps.with_tolerance(tolerance), whole, ..self.clone() }
    }

    /// What the integrand gives.
    pub fn outputs(&self) -> Outputs {
        self.gaps.outputs()
    }

    /// The parts of the value, and those of each derivative.
    pub fn results_per_row(&self) -> usize {
        self.whole.as_ref().unwrap_or(&self.gaps).results_per_row()
    }

    /// The integrand, the start, the points, then the break points.
    pub fn formulas(&self) -> &[Formula] {
        self.compiled.formulas()
    }

    /// The names that the rows must supply, in order of first appearance.
    pub fn parameters(&self) -> &[String] {
        &self.compiled.tape.parameters
    }

    /// The least share of one core's time that a point takes, for [`Device::for_work`].
    pub fn seconds_each(&self) -> f64 {
        self.whole.as_ref().unwrap_or(&self.gaps).least_seconds()
    }

    /// Each part of each row, where a line has so many `points`.
    pub fn run(&self, device: &Device, rows: &Rows, points: usize) -> Result<Vec<Integral>> {
        let mut integrals = zeros(rows.len() * self.results_per_row())?;
        self.run_into(device, rows, points, &mut integrals).map(|_| integrals)
    }

    /// The same into a slice or a [`DeviceArray`](crate::DeviceArray). It gives how many results are not a success.
    pub fn run_into<'a>(
        &self,
        device: &Device,
        rows: &Rows,
        points: usize,
        out: impl Into<Output<'a, Integral>>,
    ) -> Result<usize> {
        let (columns, out) = (self.compiled.columns(rows)?, out.into());
        check_output(out.len, rows.len() * self.results_per_row())?;
        if points == 0 || !rows.len().is_multiple_of(points) {
            return Err(Error::Input(format!(
                "{} rows do not make lines of {points} points; a line needs one at least",
                rows.len()
            )));
        }
        if let Some(whole) = &self.whole {
            return whole.run_and_count_failures(device, rows, out);
        }
        let holder = columns.iter().filter_map(Column::gpu).chain(out.place.gpu()).next();
        let downloads = Downloads::of(&columns)?;
        let (columns, lines) = (&downloads.columns(&columns), rows.len() / points);
        let firsts = Gathered::new(columns, (0..rows.len()).step_by(points));
        let starts = cpu::integrate::of_rows::<1>(&self.limits[0], &firsts.columns(), lines).into_flattened();
        let ends = cpu::integrate::of_rows::<1>(&self.limits[1], columns, rows.len()).into_flattened();
        if let Some(at) = ends.iter().position(|point| point.is_nan()) {
            return Err(Error::Input(format!(
                "point {} of {points} is NaN, in line {}",
                at % points + 1,
                at / points + 1
            )));
        }
        let seconds = if matches!(device, Device::Auto(_)) { self.seconds_each() * rows.len() as f64 } else { 0.0 };
        let backend = device.backend(seconds, [holder])?;
        let integrate = |tolerance, columns: &[Column], out: &mut [Integral]| {
            self.gaps.run_on(&backend, tolerance, columns, (out.into(), false)).map(drop)
        };
        let fit = |tolerance, columns: &[Column], out: &mut [Integral]| {
            self.series.run((&backend, Stages::Ordinary), tolerance, columns, (out.into(), false)).map(drop)
        };
        let is_plain =
            !self.gaps.is_log && !self.gaps.is_principal && !self.formulas().iter().any(Formula::has_integrals);
        let has_series = || is_plain && self.series.job.problem.ordinary().is_some();
        let lines = Lines {
            columns,
            starts: &starts,
            points: &ends,
            outputs: self.outputs(),
            is_log: self.gaps.is_log,
            is_principal: self.gaps.is_principal,
        };
        on_host(out, |out| {
            match points >= LEAST_DENSE_POINTS && has_series() {
                _ if out.is_empty() => {}
                true => lines.integrate_densely([&integrate, &fit], self.gaps.tolerance, out)?,
                false => lines.integrate(&integrate, self.gaps.tolerance, out)?,
            }
            Ok(Integral::failures(out))
        })
    }
}
