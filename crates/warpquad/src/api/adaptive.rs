//! Batches of integrals, each to a tolerance.

use std::sync::Arc;

use super::{
    compiled::{Compiled, VARIABLE},
    device::{Backend, Device},
    results::{check_output, zeros},
};
use crate::{
    cpu::{
        self, Cpu,
        adaptive::{Job, USUAL_EVALUATIONS},
    },
    cuda::{self, adaptive::Fingerprint},
    error::{Error, Result},
    formula::{Formula, Outputs},
    math::{
        adaptive::{Integral, Tolerance, Trace},
        array::Output,
        integrate::{INTEGRAND, LOWER, UPPER},
        rows::{Column, Rows},
    },
    quadrature::Problem,
};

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
    job: Arc<Job>,
    fingerprint: Arc<Fingerprint>,
    tolerance: Tolerance,
}

impl Quad {
    /// The limits are formulas of the parameters, and may be infinite. A reversed range negates the integral.
    pub fn new(integrand: &str, lower: &str, upper: &str) -> Result<Self> {
        Self::with_points(integrand, lower, upper, &[])
    }

    /// The same with break points, also formulas of the parameters. Those outside a row's range are ignored.
    pub fn with_points(integrand: &str, lower: &str, upper: &str, points: &[&str]) -> Result<Self> {
        Self::compile(&[&[integrand, lower, upper], points].concat(), false)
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
        Self::compile(&[&[integrand, lower, upper], points].concat(), true)
    }

    fn compile(texts: &[&str], is_log: bool) -> Result<Self> {
        let compiled = Compiled::integral(texts)?;
        let integrand = &compiled.formulas()[INTEGRAND];
        if is_log && integrand.outputs().is_complex {
            return Err(integrand.error("in log space the formula must be real").into());
        }
        let problem = Problem::new(compiled.formulas(), VARIABLE, &compiled.tape.parameters, is_log);
        Ok(Self {
            compiled: compiled.into(),
            job: Job::new(problem).into(),
            fingerprint: Arc::default(),
            tolerance: Tolerance::default(),
        })
    }

    /// The same to another tolerance. Nothing is compiled again.
    pub fn with_tolerance(&self, tolerance: Tolerance) -> Self {
        // A relative error of the integral is an absolute error of its logarithm.
        let of_integral = Tolerance { relative: tolerance.at(1.0), absolute: 0.0, ..tolerance };
        Self { tolerance: if self.job.problem.is_log { of_integral } else { tolerance }, ..self.clone() }
    }

    /// What the integrand gives. Its parts share their samples, and each is held to the tolerance by itself.
    pub fn outputs(&self) -> Outputs {
        self.formulas()[INTEGRAND].outputs()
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
        let problem = &self.job.problem;
        (USUAL_STEPS / problem.ordinary().unwrap_or_else(|| problem.general()).machine.steps() as f64).min(1.0)
    }

    /// Roughly how long one core takes over one of these rows. Among many rows on the host,
    /// a few are integrated to find out.
    pub fn core_seconds_each(&self, rows: &Rows) -> Result<f64> {
        const TRIED_ROWS: usize = 8;
        let columns = self.compiled.columns(rows)?;
        let mut tried = [Integral { evaluations: USUAL_EVALUATIONS as u32, ..Integral::default() }; TRIED_ROWS];
        if rows.len() >= 128 * TRIED_ROWS && columns.iter().all(|column| column.gpu().is_none()) {
            for (index, integral) in tried.iter_mut().enumerate() {
                // Steps of the golden ratio fall in step with no axis of a grid.
                let row = ((0.618_033_988_75 * (index + 1) as f64).fract() * rows.len() as f64) as usize;
                *integral = cpu::adaptive::trace(&Cpu::default(), &self.job, self.tolerance, &columns, row).integral;
            }
        }
        let evaluations = tried.iter().map(|integral| f64::from(integral.evaluations)).sum::<f64>() / TRIED_ROWS as f64;
        Ok(1e-9 * evaluations * self.job.evaluation_cost())
    }

    /// The integral of each part of the integrand, row after row.
    pub fn run(&self, device: &Device, rows: &Rows) -> Result<Vec<Integral>> {
        let mut integrals = zeros(rows.len() * self.outputs().parts())?;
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

    fn launch(&self, device: &Device, rows: &Rows, out: Output<Integral>, counts: bool) -> Result<usize> {
        let columns = self.compiled.columns(rows)?;
        check_output(out.len, rows.len() * self.outputs().parts())?;
        let holders = columns.iter().map(Column::gpu).chain([out.place.gpu()]);
        let each = if matches!(device, Device::Auto(_)) { self.core_seconds_each(rows)? } else { 0.0 };
        match (device.backend(self.share_of_work() * each * rows.len() as f64, holders)?, out) {
            _ if rows.is_empty() => Ok(0),
            (Backend::Cpu(cpu), out) => {
                let out = out.on_host();
                cpu::adaptive::integrate(cpu, &self.job, self.tolerance, &columns, out);
                Ok(if counts { Integral::failures(out) } else { 0 })
            }
            (Backend::Gpu(gpu), out) => {
                cuda::adaptive::integrate(&gpu, (&self.job.problem, &self.fingerprint), self.tolerance, &columns, out)
            }
        }
    }

    /// Integrates one row on the CPU, and tells how, for its first part. The columns must be on the host.
    pub fn trace(&self, rows: &Rows, row: usize) -> Result<Trace> {
        let (cpu, columns) = (Cpu::default(), self.host_columns(rows, row)?);
        let [lower, upper] = [LOWER, UPPER]
            .map(|end| cpu::integrate::tabulate(&cpu, &self.compiled.program, (&columns, row), end, &[0.0])[0]);
        let trace = cpu::adaptive::trace(&cpu, &self.job, self.tolerance, &columns, row);
        let limits = [lower.min(upper), lower.max(upper)];
        Ok(Trace { limits, cuts: if trace.cuts.is_empty() { limits.into() } else { trace.cuts }, ..trace })
    }

    /// One row's integrand at some points, as it is written. The columns must be on the host.
    pub fn integrand(&self, rows: &Rows, row: usize, points: &[f64]) -> Result<Vec<f64>> {
        let columns = self.host_columns(rows, row)?;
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
