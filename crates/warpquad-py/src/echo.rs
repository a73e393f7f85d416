//! The stand-in that only logs what is done with it. `_tracing/repeats.py` says what for.

use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    pyclass::CompareOp,
    types::{PyFloat, PyInt, PyList, PyTuple},
};

type Value<'py> = Bound<'py, PyAny>;

fn refusal() -> PyErr {
    PyTypeError::new_err("the function is not plain")
}

/// A step, which is known by its place in the log.
#[pyclass(frozen)]
pub struct Echo {
    #[pyo3(get)]
    at: usize,
    /// Each operation, followed by the place of each of its operands, or for a number its type.
    log: Py<PyList>,
    numbers: Py<PyList>,
}

fn is_number(value: &Value) -> bool {
    value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>()
}

impl Echo {
    fn step<'py>(&self, operation: impl IntoPyObject<'py>, operands: &[&Value<'py>]) -> PyResult<Self> {
        let py = operands[0].py();
        let (log, numbers) = (self.log.bind(py), self.numbers.bind(py));
        log.append(operation)?;
        let at = log.len();
        for operand in operands {
            match operand.cast_exact::<Self>() {
                Ok(echo) => log.append(echo.get().at)?,
                Err(_) if is_number(operand) => {
                    log.append(operand.get_type()).and_then(|()| numbers.append(operand))?
                }
                Err(_) => return Err(refusal()),
            }
        }
        Ok(Self { at, log: log.clone().unbind(), numbers: numbers.clone().unbind() })
    }
}

/// The log has this number for an operator, and a negative one for a comparison.
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Negate,
    Abs,
}

#[pymethods]
impl Echo {
    /// The variable.
    #[new]
    fn new(log: Py<PyList>, numbers: Py<PyList>) -> Self {
        Self { at: 0, log, numbers }
    }

    /// This makes NumPy's numbers leave an operator to us.
    #[classattr]
    fn __array_ufunc__() {}

    fn __bool__(&self) -> PyResult<bool> {
        Err(refusal())
    }

    fn __neg__(own: &Bound<Self>) -> PyResult<Self> {
        own.get().step(Operator::Negate as i8, &[own])
    }

    fn __abs__(own: &Bound<Self>) -> PyResult<Self> {
        own.get().step(Operator::Abs as i8, &[own])
    }

    fn __richcmp__<'py>(own: &Bound<'py, Self>, other: &Value<'py>, comparison: CompareOp) -> PyResult<Self> {
        own.get().step(-1 - comparison as i8, &[own, other])
    }

    fn __add__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Add as i8, &[own, other])
    }

    fn __radd__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Add as i8, &[other, own])
    }

    fn __sub__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Subtract as i8, &[own, other])
    }

    fn __rsub__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Subtract as i8, &[other, own])
    }

    fn __mul__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Multiply as i8, &[own, other])
    }

    fn __rmul__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Multiply as i8, &[other, own])
    }

    fn __truediv__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Divide as i8, &[own, other])
    }

    fn __rtruediv__<'py>(own: &Bound<'py, Self>, other: &Value<'py>) -> PyResult<Self> {
        own.get().step(Operator::Divide as i8, &[other, own])
    }

    fn __pow__<'py>(own: &Bound<'py, Self>, other: &Value<'py>, _modulus: &Value) -> PyResult<Self> {
        own.get().step(Operator::Power as i8, &[own, other])
    }

    fn __rpow__<'py>(own: &Bound<'py, Self>, other: &Value<'py>, _modulus: &Value) -> PyResult<Self> {
        own.get().step(Operator::Power as i8, &[other, own])
    }
}

/// A function of numbers that also takes an [`Echo`].
#[pyclass(frozen)]
pub struct Echoing(Py<PyAny>);

#[pymethods]
impl Echoing {
    #[new]
    fn new(function: Py<PyAny>) -> Self {
        Self(function)
    }

    #[pyo3(signature = (*arguments))]
    fn __call__<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Value<'py>> {
        let (function, operands) = (self.0.bind(arguments.py()), Vec::from_iter(arguments));
        match operands.iter().find_map(|own| own.cast_exact::<Echo>().ok()) {
            Some(echo) => {
                Ok(Bound::new(function.py(), echo.get().step(function, &Vec::from_iter(&operands))?)?.into_any())
            }
            None if operands.iter().all(is_number) => function.call1(arguments),
            None => Err(refusal()),
        }
    }
}
