//! The compiled half of the Python package. It takes arrays that Python has checked, and fills arrays that Python made.

mod arrays;
mod device;
mod echo;
mod errors;
mod integrate;
mod legendre;
mod mirror;
mod owned;
mod probe;
mod repeat;
mod rows;
mod select;
mod sums;
mod table;

#[pyo3::pymodule]
mod _core {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        arrays::{GpuArray, count_not_finite, floats_of},
        device::{Device, gpus, look_for_nvrtc_in},
        errors::FormulaError,
        integrate::{FixedQuad, Quad, RunningQuad, Sampled, copy_word, gauss_legendre},
        legendre::{Moments, Reconstruction, legendre, table_size},
        mirror::Mirrors,
        owned::HostArray,
        probe::Probe,
        repeat::Repeat,
        rows::{broadcast_shape, names, outputs},
        select::Selection,
        sums::add,
        table::Table,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Each function of a formula, with its number of arguments.
    #[pyfunction]
    fn functions() -> Vec<(&'static str, usize)> {
        warpquad::functions().collect()
    }

    /// Runs the `warpquad` command, and gives its exit code.
    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| warpquad_cli::run(arguments))
    }
}
