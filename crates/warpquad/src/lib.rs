//! Millions of integrals at once, on a GPU or on every CPU core.
//!
//! Compile a formula once, then run it on as many batches of rows as you like:
//!
//! ```
//! use warpquad::{Device, FixedQuad, Linspace, Quad, Rows};
//!
//! let rows = Rows::new().with("a", Linspace::new(0.5, 1.5, 1001)?)?.with("b", 3.0)?;
//! let integrals = Quad::new("exp(-a*x)", "b", "inf")?.run(&Device::auto(), &rows)?;
//! assert!(integrals[500].success().is_some_and(|value| (value - (-3f64).exp()).abs() < 1e-9));
//!
//! let values = FixedQuad::new("exp(a*x)", "-b", "b", 64)?.run(&Device::auto(), &rows)?;
//! assert!((values[500] - 2.0 * 3f64.sinh()).abs() < 1e-13);
//! # Ok::<(), warpquad::Error>(())
//! ```
//!
//! [`sum`], [`scan`] and [`Selection`] take stored arrays, or formulas over rows that are never stored:
//!
//! ```
//! use warpquad::{Device, Expression, Linspace, Rows, Selection, sum};
//!
//! let axis = Linspace::new(1.0, 1000.0, 1000)?;
//! let grid = Rows::new().across("a", axis)?.across("b", axis)?;
//! assert_eq!(sum(&Device::auto(), Expression::new("a*b")?.over(&grid)?)?, 500_500.0 * 500_500.0);
//! assert_eq!(Selection::values("a*b == 6", "a")?.run(&Device::auto(), &grid)?, [1.0, 2.0, 3.0, 6.0]);
//! # Ok::<(), warpquad::Error>(())
//! ```
//!
//! [`SampledQuad`] integrates a closure, and [`watched`] follows or stops a long job.
//! [`legendre`] makes tables of polynomials, [`Moments`] takes images to their moments, and [`Reconstruction`] back.
//!
//! Arrays can stay on a GPU from call to call:
//!
//! ```no_run
//! use warpquad::{Device, DeviceArray, FixedQuad, Gpu, Rows};
//!
//! let gpu = Gpu::new(0)?;
//! let a = DeviceArray::from_slice(&gpu, &[0.5, 1.0, 1.5])?;
//! let mut values = DeviceArray::zeros(&gpu, a.len())?;
//! let quad = FixedQuad::new("exp(a*x)", "-3", "3", 64)?;
//! quad.run_into(&Device::Gpu(gpu), &Rows::new().with("a", &a)?, &mut values)?;
//! println!("{:?}", values.to_vec()?);
//! # Ok::<(), warpquad::Error>(())
//! ```

#![warn(missing_docs)]

mod api;
mod cpu;
mod cuda;
mod error;
mod formula;
mod functions;
mod kinds;
mod math;
mod quadrature;
mod symbolic;

pub use api::{
    adaptive::{Definition, Quad},
    array::DeviceArray,
    device::Device,
    integrate::FixedQuad,
    legendre::{Places, legendre, legendre_into},
    moments::Moments,
    reconstruct::{MAX_SOLVED_PIXELS, Reconstruction},
    running::RunningQuad,
    sampled::SampledQuad,
    scan::{Prefix, Running, scan, scan_into, sum, sum_into},
    select::Selection,
    terms::{Expression, Terms},
};
pub use cpu::{Cpu, MAX_THREADS};
pub use cuda::{Gpu, GpuInfo, survey as gpus};
pub use error::{Error, FormulaError, Result};
pub use formula::{Formula, MAX_FORMULA_BYTES, MAX_NESTING, MAX_PARAMETERS, MAX_PARTS, Outputs};
// For the Python package.
pub use math::{
    adaptive::{Integral, Status, Tolerance, Trace, TracedPanel},
    array::{Array, Element, ElementType, Output},
    legendre::{MAX_ORDER, MAX_SIDE, MAX_SUBSAMPLES, MAX_VALUES, Sampling},
    rows::{Linspace, MAX_ROWS, Rows, Values},
    rule::{MAX_NODES, Rule},
    scan::{Half, PIECE, Summable, Total},
    strided::{Axis, Strided},
    table::{Interpolation, MAX_KNOTS, Table},
    watch::watched,
};
#[doc(hidden)]
pub use {
    api::probe::NestedProbe,
    formula::{Argument, Probe, composite::functions},
};
