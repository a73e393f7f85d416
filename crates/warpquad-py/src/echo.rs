//! Stand-ins that only log what a plain function does. `_tracing/repeats.py` says what for.

use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    pyclass::CompareOp,
    types::{PyFloat, PyInt, PyList},
};

pub type Value<'py> = Bound<'py, PyAny>;

pub fn refusal() -> PyErr {
    PyTypeError::new_err("the function is not plain")
}

/// What one call has done so far.
pub struct Log {
    /// Each operation and how many operands it has. Then comes the place of each of those, or for a number its type.
    pub steps: Py<PyList>,
    pub numbers: Py<PyList>,
}

impl Log {
    pub fn clone_ref(&self, py: Python) -> Self {
        Self { steps: self.steps.clone_ref(py), numbers: self.numbers.clone_ref(py) }
    }

    pub fn step<'py>(
        &self,
        py: Python<'py>,
        operation: impl IntoPyObject<'py>,
        operands: &[&Value<'py>],
    ) -> PyResult<Echo> {
        let (steps, numbers) = (self.steps.bind(py), self.numbers.bind(py));
        let place = steps.len();
        steps.append(operation)?;
        steps.append(operands.len())?;
        for operand in operands {
            match operand.cast_exact::<Echo>() {
                Ok(echo) => steps.append(echo.get().place)?,
                Err(_) if is_number(operand) => {
                    steps.append(operand.get_type()).and_then(|()| numbers.append(operand))?
                }
                Err(_) => return Err(refusal()),
            }
        }
        Ok(Echo { place, log: self.clone_ref(py) })
    }
}

pub fn is_number(value: &Value) -> bool {
    value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>()
}

/// The variable, an array of rows or a step. It is known by its place in the log.
#[pyclass(frozen)]
pub struct Echo {
    pub place: usize,
    log: Log,
}

/// The log has this number for an operator, and a negative one for a comparison.
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Negate,
}

impl Operator {
    fn apply<'py>(self, echo: &Bound<'py, Echo>, operands: &[&Value<'py>]) -> PyResult<Echo> {
        echo.get().log.step(echo.py(), self as i8, operands)
    }
}

#[pymethods]
impl Echo {
    /// This makes NumPy's numbers leave an operator to us.
    #[classattr]
    fn __array_ufunc__() {}

    fn __bool__(&self) -> PyResult<bool> {
        Err(refusal())
    }

    fn __richcmp__<'py>(own: &Bound<'py, Self>, other: &Value<'py>, comparison: CompareOp) -> PyResult<Self> {
        own.get().log.step(own.py(), -1 - comparison as i8, &[own, other])
    }

    fn __neg__(own: &Bound<Self>) -> PyResult<Self> {
        Operator::Negate.apply(own, &[own])
    }

    fn __add__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Add.apply(own, &[own, other])
    }

    fn __radd__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Add.apply(own, &[other, own])
    }

    fn __sub__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Subtract.apply(own, &[own, other])
    }

    fn __rsub__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Subtract.apply(own, &[other, own])
    }

    fn __mul__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Multiply.apply(own, &[own, other])
    }

    fn __rmul__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Multiply.apply(own, &[other, own])
    }

    fn __truediv__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Divide.apply(own, &[own, other])
    }

    fn __rtruediv__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        Operator::Divide.apply(own, &[other, own])
    }

    fn __pow__<'py>(own: &Bound<'py, Self>, other: &Value<'py>, _modulus: &Value) -> PyResult<Self> {
        Operator::Power.apply(own, &[own, other])
    }

    fn __rpow__<'py>(own: &Bound<'py, Self>, other: &Value<'py>, _modulus: &Value) -> PyResult<Self> {
        Operator::Power.apply(own, &[other, own])
    }
}
