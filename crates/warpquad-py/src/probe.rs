//! A traced formula at single points, for checking it against the function.

use pyo3::{prelude::*, types::PyDict};
use warpquad::{Argument, Formula, NestedProbe};

use crate::{errors::OrRaise, table::Table};

/// With the formula's names.
#[pyclass(frozen)]
pub struct Probe(NestedProbe, Vec<String>);

#[pymethods]
impl Probe {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        let formula = Formula::parse(text).or_raise()?;
        Ok(Self(NestedProbe::new(&formula).or_raise()?, formula.names().map(String::from).collect()))
    }

    /// Points between `ends` that are worth a look, each with the formula's parts there.
    fn samples(&self, row: &Bound<PyDict>, ends: [f64; 2]) -> PyResult<Vec<(f64, Vec<f64>)>> {
        self.with(row, |arguments| self.0.samples(arguments, ends))
    }

    fn at(&self, row: &Bound<PyDict>, x: f64) -> PyResult<Vec<f64>> {
        self.with(row, |arguments| self.0.at(arguments, x))
    }

    fn scatter(&self, row: &Bound<PyDict>, x: f64, rounding: f64) -> PyResult<Vec<f64>> {
        self.with(row, |arguments| self.0.scatter(arguments, x, rounding))
    }
}

impl Probe {
    /// `row` has a number or a table for each name but the variable.
    fn with<T>(
        &self,
        row: &Bound<PyDict>,
        job: impl for<'a> FnOnce(&'a dyn Fn(&str) -> Argument<'a>) -> warpquad::Result<T>,
    ) -> PyResult<T> {
        let values = self.1.iter().map(|name| row.get_item(name)).collect::<PyResult<Vec<_>>>()?;
        let arguments = values.iter().map(|value| match value {
            None => Ok(Argument::Variable),
            Some(value) if let Ok(table) = value.cast::<Table>() => Ok(Argument::Table(&table.get().0)),
            Some(value) => value.extract().map(Argument::Number),
        });
        let arguments = arguments.collect::<PyResult<Vec<_>>>()?;
        job(&|name| self.1.iter().position(|own| own == name).map_or(Argument::Variable, |at| arguments[at])).or_raise()
    }
}
