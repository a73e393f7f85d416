//! Named numbers and arrays, broadcast to rows.

use pyo3::{exceptions::PyValueError, prelude::*, types::PyFloat};
use warpquad::{Axis, Formula, MAX_ROWS, Rows};

use crate::{arrays::View, errors::OrRaise, table::Table};

pub enum Operand {
    Number(f64),
    Array(View),
    Table(Py<Table>),
}

impl<'py> FromPyObject<'_, 'py> for Operand {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(number) = object.cast::<PyFloat>() {
            return Ok(Self::Number(number.value()));
        }
        object
            .cast::<Table>()
            .map_or_else(|_| object.extract().map(Self::Array), |table| Ok(Self::Table(table.to_owned().unbind())))
    }
}

/// Each parameter's values, laid over the shape of the rows.
pub struct Broadcast {
    columns: Vec<(String, Operand, Vec<Axis>)>,
    len: usize,
    pub last_axis: usize,
}

impl<'py> FromPyObject<'_, 'py> for Broadcast {
    type Error = PyErr;

    /// From a dict of operands, and the shape that [`broadcast_shape`] gave.
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (operands, shape): (Bound<pyo3::types::PyDict>, Vec<usize>) = object.extract()?;
        let column = |(name, operand): (Bound<PyAny>, Bound<PyAny>)| {
            let operand = operand.extract()?;
            let mut axes = Vec::new();
            if let Operand::Array(view) = &operand {
                axes.extend(shape.iter().map(|&len| Axis { len, stride: 0 }));
                for (axis, (&len, &stride)) in axes.iter_mut().rev().zip(view.shape.iter().zip(&view.strides).rev()) {
                    axis.stride = if len == 1 { 0 } else { stride };
                }
            }
            Ok((name.extract()?, operand, Axis::merged(axes)))
        };
        Ok(Self {
            columns: operands.iter().map(column).collect::<PyResult<_>>()?,
            len: shape.iter().product(),
            last_axis: *shape.last().unwrap_or(&1),
        })
    }
}

impl Broadcast {
    pub fn rows(&self) -> warpquad::Result<Rows<'_>> {
        self.columns.iter().try_fold(Rows::counted(self.len)?, |rows, (name, operand, axes)| match operand {
            Operand::Number(number) => rows.with(name, *number),
            Operand::Table(table) => rows.with(name, &table.get().0),
            Operand::Array(view) => rows.with(name, view.strided(axes)?),
        })
    }
}

/// The shape to which the named shapes broadcast, by NumPy's rule.
#[pyfunction]
pub fn broadcast_shape<'py>(
    py: Python<'py>,
    shapes: Vec<(String, Vec<usize>)>,
) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
    let as_tuple = |shape: &[usize]| pyo3::types::PyTuple::new(py, shape);
    // From the last axis back, with the operand that gave each its length.
    let mut axes: Vec<(usize, usize)> = Vec::new();
    for (at, (name, shape)) in shapes.iter().enumerate() {
        axes.resize(axes.len().max(shape.len()), (1, at));
        for (axis, &len) in axes.iter_mut().zip(shape.iter().rev()).filter(|(_, len)| **len != 1) {
            if axis.0 != 1 && axis.0 != len {
                let (own, (other, others)) = (as_tuple(shape)?, &shapes[axis.1]);
                let message = format!(
                    "`{name}` has shape {own}, which does not broadcast with {} of `{other}`",
                    as_tuple(others)?
                );
                return Err(PyValueError::new_err(message));
            }
            *axis = (len, at);
        }
    }
    let shape: Vec<_> = axes.iter().rev().map(|axis| axis.0).collect();
    if shape.iter().fold(1usize, |rows, &len| rows.saturating_mul(len.max(1))) > MAX_ROWS {
        return Err(PyValueError::new_err(format!(
            "the shape {} has too many rows; the limit is 2^40",
            as_tuple(&shape)?
        )));
    }
    as_tuple(&shape)
}

/// The free names of a formula, in order of first appearance.
#[pyfunction]
pub fn names(formula: &str) -> PyResult<Vec<String>> {
    Ok(Formula::parse(formula).or_raise()?.names().map(String::from).collect())
}

/// How many outputs a formula has, and whether they are complex.
#[pyfunction]
pub fn outputs(formula: &str) -> PyResult<(usize, bool)> {
    Formula::parse(formula).or_raise().map(|formula| (formula.outputs().count, formula.outputs().is_complex))
}
