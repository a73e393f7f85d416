//! Sums, prefix sums and selection.

use std::any::Any;

use pyo3::prelude::*;
use warpquad::{Axis, Element, ElementType, Prefix, Strided, Terms, Total, with_element_type};

use crate::{
    arrays::{View, element_named},
    device::Device,
    errors::OrRaise,
    owned::HostArray,
    rows::Broadcast,
};

/// Fills `out` with the sums along `axis`, or if `exclusive` is not `None`, with the prefixes.
#[pyfunction]
pub fn add(
    py: Python,
    device: &Device,
    terms: View,
    axis: Option<usize>,
    exclusive: Option<bool>,
    mut out: View,
) -> PyResult<()> {
    fn add_as<T: Total>(
        device: &warpquad::Device,
        (view, axis): (&View, Option<usize>),
        exclusive: Option<bool>,
        out: &mut View,
    ) -> warpquad::Result<()> {
        let axes = Vec::from_iter(view.shape.iter().zip(&view.strides).map(|(&len, &stride)| Axis { len, stride }));
        let (array, origin) = view.span();
        let terms = if view.len() == 0 {
            Terms::<T>::stored(array)?
        } else {
            Terms::strided(Strided::new(array, origin, &axes)?)?
        };
        let terms = if let Some(axis) = axis { terms.along(&view.shape, axis)? } else { terms };
        match exclusive {
            None => warpquad::sum_into(device, terms, out.output()),
            Some(true) => warpquad::scan_into(device, terms, Prefix::Exclusive, out.output()),
            Some(false) => warpquad::scan_into(device, terms, Prefix::Inclusive, out.output()),
        }
    }
    let add = match out.element {
        ElementType::F32 => add_as::<f32>,
        ElementType::F64 => add_as::<f64>,
        ElementType::I64 => add_as::<i64>,
        _ => add_as::<u64>,
    };
    device.run(py, |device| add(device, (&terms, axis), exclusive, &mut out))
}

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

    fn run_into(&self, py: Python, device: &Device, rows: Broadcast, mut out: View) -> PyResult<usize> {
        device.run(py, |device| {
            with_element_type!(self.element, T => self.typed::<T>().run_into(device, &rows.rows()?, out.output()))
        })
    }
}
