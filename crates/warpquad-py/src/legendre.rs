//! Legendre tables, moments and reconstruction.

use pyo3::prelude::*;
use warpquad::{Places, Sampling};

use crate::{arrays::View, device::Device, errors::OrRaise, owned::HostArray};

/// Refuses a table past the limits before Python allocates it.
#[pyfunction]
pub fn table_size(order: usize, columns: usize) -> PyResult<usize> {
    Places::Pixels(columns, Sampling::Exact).table_size(order).or_raise()
}

/// A table at the `points`, or without them over as many pixels as `out` has columns.
#[pyfunction]
pub fn legendre(py: Python, device: &Device, order: usize, points: Option<View>, mut out: View) -> PyResult<()> {
    let places = points
        .as_ref()
        .map_or(Places::Pixels(out.len() / (order + 1), Sampling::Exact), |points| points.array().into());
    device.run(py, |device| warpquad::legendre_into(device, order, places, out.output()))
}

#[pyclass(frozen)]
pub struct Moments(warpquad::Moments);

#[pymethods]
impl Moments {
    #[new]
    fn new(py: Python, device: &Device, shape: Vec<usize>, order: usize) -> PyResult<Self> {
        device.prepare(py, |_| warpquad::Moments::new(&shape, order)).map(Self)
    }

    fn run(&self, py: Python, device: &Device, images: View, mut out: View) -> PyResult<()> {
        device.run(py, |device| self.0.run_view_into(device, images.strided(&images.axes())?, out.output()))
    }

    fn run_normalized(&self, py: Python, device: &Device, images: View) -> PyResult<HostArray> {
        device.prepare(py, |device| self.0.run_normalized(device, images.array())).map(HostArray::from)
    }
}

#[pyclass(frozen)]
pub struct Reconstruction(warpquad::Reconstruction);

#[pymethods]
impl Reconstruction {
    #[new]
    fn new(py: Python, device: &Device, orders: Vec<usize>, shape: Vec<usize>, solve: bool) -> PyResult<Self> {
        let prepared = device.prepare(py, |device| match solve {
            true => warpquad::Reconstruction::solve(device, &orders, &shape),
            false => warpquad::Reconstruction::series(&orders, &shape),
        });
        prepared.map(Self)
    }

    fn run(&self, py: Python, device: &Device, moments: View, mut out: View) -> PyResult<()> {
        device.run(py, |device| self.0.run_into(device, moments.array(), out.output()))
    }
}
