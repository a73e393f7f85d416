//! Results in memory of our own, for when Python cannot make the array beforehand.

use pyo3::{prelude::*, types::PyDict};
use warpquad::Element;

/// A vector that NumPy can take as bytes, without a copy.
#[pyclass(frozen)]
pub struct HostArray {
    address: usize,
    bytes: usize,
    _values: Box<dyn Send + Sync>,
}

impl<T: Element> From<Vec<T>> for HostArray {
    fn from(mut values: Vec<T>) -> Self {
        values.shrink_to_fit();
        Self { address: values.as_mut_ptr() as usize, bytes: size_of_val(&values[..]), _values: Box::new(values) }
    }
}

#[pymethods]
impl HostArray {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", (self.bytes,))?;
        interface.set_item("typestr", "|u1")?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }
}
