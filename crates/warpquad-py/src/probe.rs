//! A traced formula at single points, for checking it against the function.

use pyo3::{prelude::*, types::PyDict};
use warpquad::{Argument, Formula};

use crate::{errors::OrRaise, table::Table};

#[pyclass(frozen)]
pub struct Probe(Formula);

#[pymethods]
impl Probe {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        Formula::parse(text).map(Self).or_raise()
    }

    /// Points between `ends` that are worth a look, each with the formula's parts there.
    fn samples(&self, row: &Bound<PyDict>, ends: [f64; 2]) -> PyResult<Vec<(f64, Vec<f64>)>> {
        self.with(row, |probe| probe.points(ends).into_iter().map(|x| (x, probe.at(x))).collect())
    }

    fn at(&self, row: &Bound<PyDict>, x: f64) -> PyResult<Vec<f64>> {
        self.with(row, |probe| probe.at(x))
    }

    fn scatter(&self, row: &Bound<PyDict>, x: f64, rounding: f64) -> PyResult<Vec<f64>> {
        self.with(row, |probe| probe.scatter(x, rounding))
    }
}

impl Probe {
    /// `row` has a number or a table for each name but the variable.
    fn with<T>(&self, row: &Bound<PyDict>, job: impl FnOnce(&mut warpquad::Probe) -> T) -> PyResult<T> {
        let values = self.0.names().map(|name| row.get_item(name)).collect::<PyResult<Vec<_>>>()?;
        let arguments = values.iter().map(|value| match value {
            None => Ok(Argument::Variable),
            Some(value) if let Ok(table) = value.cast::<Table>() => Ok(Argument::Table(&table.get().0)),
            Some(value) => value.extract().map(Argument::Number),
        });
        Ok(job(&mut warpquad::Probe::new(&self.0, &arguments.collect::<PyResult<Vec<_>>>()?)))
    }
}
