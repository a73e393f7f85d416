//! A traced formula at single points, for checking it against the function.

use pyo3::{
    exceptions::PyException,
    prelude::*,
    types::{PyDict, PyFloat, PyTuple},
};
use warpquad::{Argument, Formula, NestedProbe};

use crate::{echo::is_number, errors::OrRaise, table::Table};

/// A function, and its arguments after x.
type Call<'py> = (Bound<'py, PyAny>, Bound<'py, PyTuple>);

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

    /// Whether `function(x, *args)` gives one number in each branch of the formula, within a `share` of its own.
    fn agrees(&self, call: Call, row: &Bound<PyDict>, ends: [f64; 2], share: f64) -> PyResult<bool> {
        self.agrees_at(call, row, |arguments| self.0.samples(arguments, ends), share)
    }

    fn at(&self, row: &Bound<PyDict>, x: f64) -> PyResult<Vec<f64>> {
        self.with(row, |arguments| self.0.at(arguments, x))
    }

    fn scatter(&self, row: &Bound<PyDict>, x: f64, rounding: f64) -> PyResult<Vec<f64>> {
        self.with(row, |arguments| self.0.scatter(arguments, x, rounding))
    }
}

impl Probe {
    /// The same as `agrees` for a repeat of an earlier check, where one point does for a formula without branches.
    pub fn agrees_again(&self, call: Call, row: &Bound<PyDict>, ends: [f64; 2], share: f64) -> PyResult<bool> {
        self.agrees_at(call, row, |arguments| self.0.fewest_samples(arguments, ends), share)
    }

    fn agrees_at(
        &self,
        (function, args): Call,
        row: &Bound<PyDict>,
        samples: impl for<'a> FnOnce(&'a dyn Fn(&str) -> Argument<'a>) -> warpquad::Result<Vec<(f64, Vec<f64>)>>,
        share: f64,
    ) -> PyResult<bool> {
        let py = function.py();
        let is_close = |(x, parts): (f64, Vec<f64>)| -> PyResult<bool> {
            let args = Vec::from_iter([PyFloat::new(py, x).into_any()].into_iter().chain(&args));
            let real = function.call1(PyTuple::new(py, args)?)?;
            Ok(
                matches!(parts[..], [traced] if is_number(&real) && (real.extract::<f64>()? - traced).abs() <= share * traced.abs()),
            )
        };
        let all =
            |samples: Vec<_>| samples.into_iter().try_fold(true, |all, sample| PyResult::Ok(all && is_close(sample)?));
        match self.with(row, samples).and_then(all) {
            Err(error) if error.is_instance_of::<PyException>(py) => Ok(false),
            agrees => agrees,
        }
    }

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
