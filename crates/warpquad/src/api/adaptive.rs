//! Batches of integrals, each to a tolerance.

use std::sync::Arc;

use super::{
    compiled::Compiled,
    device::{Backend, Device, Record, Work},
    results::{check_output, zeros},
};
use crate::{
    cpu::{self, Cpu, adaptive::USUAL_EVALUATIONS},
    error::{Error, Result},
    formula::{Formula, MAX_PARAMETERS, Outputs},
    kinds::{Kind, gradient, solver::Gathered},
    math::{
        adaptive::{Integral, Tolerance, Trace},
        array::Output,
        integrate::{INTEGRAND, LOWER, UPPER},
        rows::{Column, Rows},
    },
    quadrature::{Options, Task},
};

/// All that defines an integral. Every text is a formula, and only the first two may use `x`.
///
/// ```
/// use warpquad::{Definition, Device, Quad, Rows};
///
/// let hilbert = Definition { weight: Some("1/(x - 1)"), is_principal: true, ..Definition::new("1/(1 + x**2)", "-inf", "inf") };
/// let integral = Quad::of(&hilbert)?.run(&Device::auto(), &Rows::new())?[0];
/// assert!((integral.value + std::f64::consts::FRAC_PI_2).abs() <= integral.error);
/// # Ok::<(), warpquad::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Definition<'a> {
    /// It may have several outputs, and complex ones.
    pub integrand: &'a str,
    /// A real factor of every output.
    pub weight: Option<&'a str>,
    /// The limits may be infinite. A reversed range negates the integral.
    pub lower: &'a str,
    #[allow(missing_docs)]
    pub upper: &'a str,
    /// Break points. Those outside a row's range are ignored.
    pub points: &'a [&'a str],
    /// As for [`Quad::in_log_space`].
    pub is_log: bool,
    /// Takes Cauchy's principal value at each simple pole inside the range. Otherwise a pole is divergent.
    pub is_principal: bool,
    /// The parameters to differentiate by. In a row of results, the parts of each derivative follow those of the value.
    ///
    /// ```
    /// use warpquad::{Definition, Device, Quad, Rows};
    ///
    /// let quad = Quad::of(&Definition { gradient: &["k", "b"], ..Definition::new("exp(-k*x)", "0", "b") })?;
    /// let results = quad.run(&Device::auto(), &Rows::new().with("k", 2.0)?.with("b", 3.0)?)?;
    /// let [_value, _by_k, by_b] = results[..] else { unreachable!() };
    /// assert!((by_b.value - (-6f64).exp()).abs() <= by_b.error);
    /// # Ok::<(), warpquad::Error>(())
    /// ```
    pub gradient: &'a [&'a str],
}

impl<'a> Definition<'a> {
    /// A plain integral.
    pub fn new(integrand: &'a str, lower: &'a str, upper: &'a str) -> Self {
        Self { integrand, weight: None, lower, upper, points: &[], is_log: false, is_principal: false, gradient: &[] }
    }

    /// The integrand with its weight, the limits and the break points.
    pub(super) fn formulas(&self) -> Result<Vec<Formula>> {
        let mut formulas =
            Compiled::formulas_of_integral(&[&[self.integrand, self.lower, self.upper], self.points].concat())?;
        let integrand = &mut formulas[INTEGRAND];
        if self.is_log && integrand.outputs().is_complex {
            return Err(integrand.error("in log space the formula must be real").into());
        }
        if self.is_principal && integrand.has_integrals() {
            return Err(integrand.error("a principal value cannot be taken of a formula with integral(...)").into());
        }
        if self.is_log && (self.is_principal || self.weight.is_some()) {
            return Err(Error::Input(
                "in log space there is no principal value and no weight, since f must keep its sign".into(),
            ));
        }
        if let Some(weight) = self.weight.map(Formula::parse).transpose()? {
            weight.check_single().and(weight.check_flat())?;
            *integrand = integrand.clone().times(&weight);
        }
        Ok(formulas)
    }

    /// Each must be a parameter of the `compiled` formulas that holds numbers.
    pub(super) fn names_of_gradient(&self, compiled: &Compiled) -> Result<Vec<String>> {
        let is_table = |name: &str| compiled.formulas().iter().any(|formula| formula.is_table(name));
        for (at, &name) in self.gradient.iter().enumerate() {
            let fault = match () {
                () if is_table(name) => "it is a table".into(),
                () if self.gradient[..at].contains(&name) => "it is named twice".into(),
                () if compiled.tape.parameters.iter().any(|own| own == name) => continue,
                () => {
                    let names = compiled.tape.parameters.iter().filter(|own| !own.starts_with('_') && !is_table(own));
                    match Vec::from_iter(names.map(String::as_str)).join(", ") {
                        names if names.is_empty() => "the integral has no parameters".into(),
                        names => format!("it is not among the parameters: {names}"),
                    }
                }
            };
            return Err(Error::Input(format!("there is no derivative by `{name}`, since {fault}")));
        }
        if compiled.tape.parameters.len() + gradient::further_parameters(compiled.formulas()) > MAX_PARAMETERS
            && !self.gradient.is_empty()
        {
            return Err(Error::Input("there are too many parameters and tables to take derivatives".into()));
        }
        Ok(self.gradient.iter().map(|&name| name.into()).collect())
    }
}

/// The integral of a formula over `x`, with each row adapting on its own: compiled once, run on any rows and device.
///
/// ```
/// use warpquad::{Device, Quad, Rows, Status};
///
/// let quad = Quad::new("x**(s - 1) * exp(-x)", "0", "inf")?;
/// let integrals = quad.run(&Device::auto(), &Rows::new().with("s", &[5.0, 0.0])?)?;
/// assert!((integrals[0].value - 24.0).abs() <= integrals[0].error);
/// assert_eq!([integrals[0].status(), integrals[1].status()], [Status::Ok, Status::Divergent]);
/// # Ok::<(), warpquad::Error>(())
/// ```
///
/// On one device a row's bits depend on its own parameters alone: not on its neighbours, the number of rows,
/// the threads or the chunking. All CPUs agree with each other.
#[derive(Debug, Clone)]
pub struct Quad {
    compiled: Arc<Compiled>,
    kind: Kind,
    record: Arc<Record>,
    gradient: Arc<[String]>,
    pub(super) is_log: bool,
    pub(super) is_principal: bool,
    pub(super) tolerance: Tolerance,
}

impl Quad {
    /// The limits are formulas of the parameters, and may be infinite. A reversed range negates the integral.
    pub fn new(integrand: &str, lower: &str, upper: &str) -> Result<Self> {
        Self::with_points(integrand, lower, upper, &[])
    }

    /// The same with break points, also formulas of the parameters. Those outside a row's range are ignored.
    pub fn with_points(integrand: &str, lower: &str, upper: &str, points: &[&str]) -> Result<Self> {
        Self::of(&Definition { points, ..Definition::new(integrand, lower, upper) })
    }

    /// The same in log space: the formula is log f, and each result is the logarithm of the integral of f.
    ///
    /// A logarithm that is `Ok` is within the larger tolerance, times its own size if that is above 1.
    ///
    /// ```
    /// use warpquad::{Device, Quad, Rows};
    ///
    /// let far_tail = Quad::in_log_space("-x", "5000", "inf", &[])?.run(&Device::auto(), &Rows::new())?[0];
    /// assert!((far_tail.value + 5000.0).abs() < 1e-8);
    /// # Ok::<(), warpquad::Error>(())
    /// ```
    pub fn in_log_space(integrand: &str, lower: &str, upper: &str, points: &[&str]) -> Result<Self> {
        Self::of(&Definition { points, is_log: true, ..Definition::new(integrand, lower, upper) })
    }

    /// Any integral.
    pub fn of(definition: &Definition) -> Result<Self> {
        Self::of_compiled(Compiled::nested(definition.formulas()?, vec![])?, definition, Task::Integral)
    }

    pub(super) fn of_compiled(compiled: Compiled, definition: &Definition, task: Task) -> Result<Self> {
        let (&Definition { is_log, is_principal, .. }, gradient) =
            (definition, definition.names_of_gradient(&compiled)?);
        let options = Options { task, is_log, is_principal, ..Options::default() };
        let kind = Kind::with_gradient(compiled.formulas(), &compiled.tape.parameters, options, &gradient);
        let (compiled, gradient) = (compiled.into(), gradient.into());
        Ok(Self {
            compiled,
            kind,
            record: Arc::default(),
            gradient,
            is_log,
            is_principal,
            tolerance: Tolerance::default(),
        })
    }

    /// The same to another tolerance. Nothing is compiled again.
    pub fn with_tolerance(&self, tolerance: Tolerance) -> Self {
        // A relative error of the integral is an absolute error of its logarithm.
        let of_integral = Tolerance { relative: tolerance.at(1.0), absolute: 0.0, ..tolerance };
        Self { tolerance: if self.is_log { of_integral } else { tolerance }, ..self.clone() }
    }

    /// What the integrand gives. Its parts share their samples, and each is held to the tolerance by itself.
    pub fn outputs(&self) -> Outputs {
        self.formulas()[INTEGRAND].outputs()
    }

    /// The parts of the value, and those of each derivative.
    pub fn results_per_row(&self) -> usize {
        self.outputs().parts() * (1 + self.gradient.len())
    }

    /// The names that the rows must supply, in order of first appearance.
    pub fn parameters(&self) -> &[String] {
        &self.compiled.tape.parameters
    }

    /// The integrand, the lower and the upper limit, then the break points.
    pub fn formulas(&self) -> &[Formula] {
        self.compiled.formulas()
    }

    /// The share of a job's time to give [`Device::for_work`], which is less for a kernel that is slow to compile.
    pub fn share_of_work(&self) -> f64 {
        const USUAL_STEPS: f64 = 3000.0;
        let problem = &self.kind.first().job.problem;
        (USUAL_STEPS / problem.ordinary().unwrap_or_else(|| problem.general()).machine.steps() as f64).min(1.0)
    }

    /// Roughly how long one core takes over one of these rows. Among many rows on the host,
    /// a few are integrated to find out.
    pub fn core_seconds_each(&self, rows: &Rows) -> Result<f64> {
        self.seconds_each(&self.compiled.columns(rows)?, rows.len())
    }

    fn seconds_each(&self, columns: &[Column], rows: usize) -> Result<f64> {
        const TRIED_ROWS: usize = 8;
        let mut evaluations = USUAL_EVALUATIONS;
        if rows >= 128 * TRIED_ROWS && columns.iter().all(|column| column.gpu().is_none()) {
            // Steps of the golden ratio fall in step with no axis of a grid.
            let numbers = (1..=TRIED_ROWS).map(|at| ((0.618_033_988_75 * at as f64).fract() * rows as f64) as usize);
            let tried = self.some_rows(columns, numbers)?;
            evaluations = tried.iter().map(|integral| f64::from(integral.evaluations)).sum::<f64>() / TRIED_ROWS as f64;
        }
        Ok(1e-9 * evaluations * self.kind.first().job.evaluation_cost())
    }

    /// The share of work of a row that takes one short panel.
    pub(super) fn least_seconds(&self) -> f64 {
        const LEAST_EVALUATIONS: f64 = 8.0;
        1e-9 * LEAST_EVALUATIONS * self.share_of_work() * self.kind.first().job.evaluation_cost()
    }

    /// The first part of the rows with these `numbers`, on this thread.
    fn some_rows(&self, columns: &[Column], numbers: impl Iterator<Item = usize> + Clone) -> Result<Vec<Integral>> {
        let mut out = vec![Integral::default(); numbers.clone().count() * self.results_per_row()];
        let (cpu, gathered) = (Cpu::default().on_this_thread(), Gathered::new(columns, numbers));
        self.run_on(&Backend::Cpu(&cpu), self.tolerance, &gathered.columns(), ((&mut out).into(), false))?;
        Ok(out.into_iter().step_by(self.results_per_row()).collect())
    }

    /// The integral of each part of the integrand, and then any derivatives, row after row.
    pub fn run(&self, device: &Device, rows: &Rows) -> Result<Vec<Integral>> {
        let mut integrals = zeros(rows.len() * self.results_per_row())?;
        self.run_into(device, rows, &mut integrals)?;
        Ok(integrals)
    }

    /// The same into a slice or a [`DeviceArray`](crate::DeviceArray) with a place for each of those.
    pub fn run_into<'a>(&self, device: &Device, rows: &Rows, out: impl Into<Output<'a, Integral>>) -> Result<()> {
        self.launch(device, rows, out.into(), false).map(drop)
    }

    /// The same, and gives how many results are not a success.
    pub fn run_and_count_failures<'a>(
        &self,
        device: &Device,
        rows: &Rows,
        out: impl Into<Output<'a, Integral>>,
    ) -> Result<usize> {
        self.launch(device, rows, out.into(), true)
    }

    /// The same without waiting for a GPU that holds the rows and the results, unless the host has a part in the work. It
    /// has for tables, waves, inner integrals, and derivatives that move a singular point or may not exist. Both of the
    /// GPU's kernels are compiled at the first call.
    ///
    /// A row whose derivative has a term that is NaN at a limit is then invalid, where [`Quad::run`] looks beside it.
    pub fn enqueue<'a>(&self, device: &Device, rows: &Rows, out: impl Into<Output<'a, Integral>>) -> Result<()> {
        let (columns, out) = (self.compiled.columns(rows)?, out.into());
        check_output(out.len, rows.len() * self.results_per_row())?;
        self.kind.enqueue(
            &self.backend(device, (&columns, rows.len()), out.place.gpu())?,
            self.tolerance,
            &columns,
            out,
        )
    }

    fn launch(&self, device: &Device, rows: &Rows, out: Output<Integral>, counts: bool) -> Result<usize> {
        let columns = self.compiled.columns(rows)?;
        check_output(out.len, rows.len() * self.results_per_row())?;
        let backend = self.backend(device, (&columns, rows.len()), out.place.gpu())?;
        self.run_on(&backend, self.tolerance, &columns, (out, counts))
    }

    /// The back end for so many rows, whose results may be held by a GPU.
    fn backend<'d>(
        &self,
        device: &'d Device,
        (columns, rows): (&[Column], usize),
        holder: Option<usize>,
    ) -> Result<Backend<'d>> {
        let holders = columns.iter().map(Column::gpu).chain([holder]);
        let is_open = matches!(device, Device::Auto(_)) && holders.clone().all(|own| own.is_none());
        let seconds =
            if is_open { self.share_of_work() * self.seconds_each(columns, rows)? * rows as f64 } else { 0.0 };
        // The host has a large part in the other kinds, and their kernels are many.
        if !matches!(self.kind, Kind::Plain(_) | Kind::Gradient(_)) {
            return device.backend(seconds, holders);
        }
        let work = Work::new(seconds, columns, rows * self.results_per_row() * size_of::<Integral>());
        device.backend_by_record(work, &self.record, holders)
    }

    pub(super) fn run_on(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        (out, counts): (Output<Integral>, bool),
    ) -> Result<usize> {
        self.kind.run(backend, tolerance, columns, (out, counts))
    }

    /// Integrates one row on the CPU, and tells how, for its first part. The columns must be on the host.
    pub fn trace(&self, rows: &Rows, row: usize) -> Result<Trace> {
        let (cpu, columns) = (Cpu::default(), self.host_columns(rows, row)?);
        let [lower, upper] = [LOWER, UPPER]
            .map(|end| cpu::integrate::tabulate(&cpu, &self.compiled.program, (&columns, row), end, &[0.0])[0]);
        let trace = Trace {
            integral: self.some_rows(&columns, row..row + 1)?[0],
            ..self.kind.trace(&cpu, self.tolerance, &columns, row)?
        };
        let limits = match trace.cuts[..] {
            [first, .., last] if (lower - upper).is_nan() => [first, last],
            _ => [lower.min(upper), lower.max(upper)],
        };
        Ok(Trace { limits, cuts: if trace.cuts.is_empty() { limits.into() } else { trace.cuts }, ..trace })
    }

    /// One row's integrand at some points, as it is written. The columns must be on the host, and it must hold no integral.
    pub fn integrand(&self, rows: &Rows, row: usize, points: &[f64]) -> Result<Vec<f64>> {
        let columns = self.host_columns(rows, row)?;
        self.formulas()[INTEGRAND].check_flat()?;
        Ok(cpu::integrate::tabulate(&Cpu::default(), &self.compiled.program, (&columns, row), INTEGRAND, points))
    }

    fn host_columns<'a>(&self, rows: &Rows<'a>, row: usize) -> Result<Vec<Column<'a>>> {
        let columns = self.compiled.columns(rows)?;
        Device::cpu().backend(0.0, columns.iter().map(Column::gpu))?;
        if row < rows.len() {
            Ok(columns)
        } else {
            Err(Error::Input(format!("there is no row {row} among {}", rows.len())))
        }
    }
}
