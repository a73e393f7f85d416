//! Ordered selection.

use std::any::Any;

use pyo3::{prelude::*, types::PyByteArray};
use warpquad::{Element, ElementType, Rows, with_element_type};

use crate::{
    arrays::{View, element_named},
    device::Device,
    errors::OrRaise,
    owned::HostArray,
    rows::Broadcast,
};

/// A selection from so few rows takes no threads, and one so short need not let go of the GIL or look for signals.
const BRIEF_ROWS: usize = 1 << 14;
const BRIEF_SECONDS: f64 = 1e-4;

#[pyclass(frozen)]
pub struct Selection {
    element: ElementType,
    selection: Box<dyn Any + Send + Sync>,
}

impl Selection {
    fn of<T: Element>(selection: warpquad::Result<warpquad::Selection<T>>) -> PyResult<Self> {
        Ok(Self { element: T::TYPE, selection: Box::new(selection.or_raise()?) })
    }

    fn typed<T: Element>(&self) -> &warpquad::Selection<T> {
        self.selection.downcast_ref().expect("`element` is its type")
    }
}

#[pymethods]
impl Selection {
    /// Keeps the column `of` if it has a `dtype`, or else the formula `of`, or without one the rows' numbers.
    #[new]
    fn new(condition: &str, of: Option<&str>, dtype: Option<&str>) -> PyResult<Self> {
        match (of, dtype) {
            (Some(name), Some(dtype)) => {
                with_element_type!(element_named(dtype)?, T => Self::of(warpquad::Selection::<T>::column(condition, name)))
            }
            (Some(of), None) => Self::of(warpquad::Selection::values(condition, of)),
            (None, _) => Self::of(warpquad::Selection::indices(condition)),
        }
    }

    fn count(&self, py: Python, device: &Device, rows: Broadcast) -> PyResult<usize> {
        device.run(py, |device| with_element_type!(self.element, T => self.typed::<T>().count(device, &rows.rows()?)))
    }

    fn run(&self, py: Python, device: &Device, rows: Broadcast) -> PyResult<HostArray> {
        device.run(py, |device| {
            with_element_type!(self.element, T => self.typed::<T>().run(device, &rows.rows()?).map(HostArray::from))
        })
    }

    /// The bytes of what is kept of the host array `x`, or `None` unless the job is brief.
    fn run_briefly<'py>(&self, py: Python<'py>, x: View) -> PyResult<Option<Bound<'py, PyByteArray>>> {
        with_element_type!(self.element, T => {
            let selection = self.typed::<T>();
            if x.len() > BRIEF_ROWS || selection.core_seconds(x.len()) > BRIEF_SECONDS {
                return Ok(None);
            }
            let axes = x.axes();
            let rows = x.strided(&axes).and_then(|x| Rows::new().with("x", x)).or_raise()?;
            let kept = selection.run(&warpquad::Device::cpu(), &rows).or_raise()?;
            Ok(Some(PyByteArray::new(py, bytemuck::cast_slice(&kept))))
        })
    }

    fn run_into(&self, py: Python, device: &Device, rows: Broadcast, mut out: View) -> PyResult<usize> {
        device.run(py, |device| {
            with_element_type!(self.element, T => self.typed::<T>().run_into(device, &rows.rows()?, out.output()))
        })
    }
}
