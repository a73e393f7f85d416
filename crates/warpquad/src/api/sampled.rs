//! Batches of integrals of a closure.

use super::{
    compiled::Compiled,
    device::Device,
    results::{check_output, zeros},
};
use crate::{
    cpu::sampled::{self, Job},
    error::Result,
    math::{
        adaptive::{Integral, Tolerance},
        array::Output,
        rows::{Column, Rows},
    },
};

/// The integral of a function that is not a formula, to a tolerance, on the calling thread.
///
/// The function can only be sampled, so unlike [`Quad`](crate::Quad) this may miss a narrow peak and still report
/// success. Give a break point at each peak and each singular point. A row whose samples are all 0 fails.
/// The function may be called at a limit or a break point, and need not be finite there.
///
/// ```
/// use warpquad::{Rows, SampledQuad};
///
/// let quad = SampledQuad::new(&["a"], "0", "inf")?;
/// let integrals = quad.run(&Rows::new().with("a", &[2.0, 4.0])?, |xs, parameters, values| {
///     for ((value, x), a) in values.iter_mut().zip(xs).zip(parameters[0]) {
///         *value = (-a * x).exp();
///     }
/// })?;
/// assert!((integrals[1].value - 0.25).abs() <= integrals[1].error);
/// # Ok::<(), warpquad::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct SampledQuad {
    compiled: Compiled,
    points: usize,
    parameters: usize,
    tolerance: Tolerance,
}

impl SampledQuad {
    /// The function will get the named `parameters`. The limits are formulas, and may be infinite.
    pub fn new(parameters: &[&str], lower: &str, upper: &str) -> Result<Self> {
        Self::with_points(parameters, lower, upper, &[])
    }

    /// The same with break points. Those outside a row's range are ignored.
    pub fn with_points(parameters: &[&str], lower: &str, upper: &str, points: &[&str]) -> Result<Self> {
        let compiled = Compiled::integral(&[&["0", lower, upper], points, parameters].concat())?;
        Ok(Self { compiled, points: points.len(), parameters: parameters.len(), tolerance: Tolerance::default() })
    }

    /// The same to another tolerance.
    pub fn with_tolerance(&self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self.clone() }
    }

    /// The integral for each row. `function` gets a block of points from many rows, each parameter's value at each
    /// point, and the values to fill.
    pub fn run(&self, rows: &Rows, mut function: impl FnMut(&[f64], &[&[f64]], &mut [f64])) -> Result<Vec<Integral>> {
        let mut integrals = zeros(rows.len())?;
        let infallible = |xs: &[f64], parameters: &[&[f64]], values: &mut [f64]| {
            function(xs, parameters, values);
            Ok(())
        };
        self.try_run_into(rows, infallible, &mut integrals)?;
        Ok(integrals)
    }

    /// The same into a slice, for a function that may end the job with an error. It gives how many rows failed.
    pub fn try_run_into<'a>(
        &self,
        rows: &Rows,
        mut function: impl FnMut(&[f64], &[&[f64]], &mut [f64]) -> Result<()>,
        out: impl Into<Output<'a, Integral>>,
    ) -> Result<usize> {
        let (columns, out) = (self.compiled.columns(rows)?, out.into());
        check_output(out.len, rows.len())?;
        Device::cpu().backend(0.0, columns.iter().map(Column::gpu).chain([out.place.gpu()]))?;
        let (Self { compiled, points, parameters, tolerance }, out) = (self, out.on_host());
        let job = Job { program: &compiled.program, points: *points, parameters: *parameters, tolerance: *tolerance };
        sampled::integrate(job, &columns, &mut function, out)?;
        Ok(Integral::failures(out))
    }
}
