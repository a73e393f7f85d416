//! Tabulated functions.

use pyo3::{buffer::PyBuffer, prelude::*};
use warpquad::Interpolation;

use crate::errors::OrRaise;

#[pyclass(frozen, subclass)]
pub struct Table(pub warpquad::Table);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python, knots: PyBuffer<f64>, values: PyBuffer<f64>, is_cubic: bool) -> PyResult<Self> {
        let interpolation = if is_cubic { Interpolation::Cubic } else { Interpolation::Linear };
        warpquad::Table::new(&knots.to_vec(py)?, &values.to_vec(py)?, interpolation).map(Self).or_raise()
    }

    #[pyo3(name = "_at")]
    fn at(&self, u: f64) -> f64 {
        self.0.at(u)
    }
}
