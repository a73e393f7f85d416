//! Tabulated functions.

use pyo3::{buffer::PyBuffer, prelude::*};
use warpquad::Interpolation;

use crate::errors::OrRaise;

#[pyclass(frozen, subclass)]
pub struct Table(pub warpquad::Table);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python, knots: PyBuffer<f64>, values: PyBuffer<f64>, kind: &str) -> PyResult<Self> {
        let (knots, values) = (knots.to_vec(py)?, values.to_vec(py)?);
        let table = match kind {
            "pieces" => warpquad::Table::of_pieces(&knots, values.as_chunks().0),
            "cubic" => warpquad::Table::new(&knots, &values, Interpolation::Cubic),
            _ => warpquad::Table::new(&knots, &values, Interpolation::Linear),
        };
        table.map(Self).or_raise()
    }

    #[pyo3(name = "_at")]
    fn at(&self, u: f64) -> f64 {
        self.0.at(u)
    }
}
