//! Sums, prefix sums and selection.

use std::any::Any;

use pyo3::{prelude::*, types::PyByteArray};
use warpquad::{Axis, Element, ElementType, Half, Prefix, Rows, Strided, Terms, Total, with_element_type};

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

/// Fills `out` with the sums along `axis`, or if `exclusive` is not `None`, with the prefixes.
///
/// If the `terms` come with the name of a 16-bit float, they are the bits of such floats, in C order.
#[pyfunction]
pub fn add(
    py: Python,
    device: &Device,
    terms: (View, Option<String>),
    axis: Option<usize>,
    exclusive: Option<bool>,
    mut out: View,
) -> PyResult<()> {
    fn add_terms<T: Total>(
        device: &warpquad::Device,
        (terms, along): (Terms<T>, Option<(&[usize], usize)>),
        exclusive: Option<bool>,
        out: &mut View,
    ) -> warpquad::Result<()> {
        let terms = if let Some((shape, axis)) = along { terms.along(shape, axis)? } else { terms };
        match exclusive {
            None => warpquad::sum_into(device, terms, out.output()),
            Some(true) => warpquad::scan_into(device, terms, Prefix::Exclusive, out.output()),
            Some(false) => warpquad::scan_into(device, terms, Prefix::Inclusive, out.output()),
        }
    }
    let (terms, half) = terms;
    let (axes, along) = (terms.axes(), axis.map(|axis| (&terms.shape[..], axis)));
    device.run(py, |device| match (half.as_deref(), out.element) {
        (Some(name), _) => {
            let half = if name == "bfloat16" { Half::Bfloat16 } else { Half::Float16 };
            add_terms(device, (Terms::of_halves(terms.span().0, half)?, along), exclusive, &mut out)
        }
        (_, ElementType::F32) => add_terms::<f32>(device, (terms_of(&terms, &axes)?, along), exclusive, &mut out),
        (_, ElementType::F64) => add_terms::<f64>(device, (terms_of(&terms, &axes)?, along), exclusive, &mut out),
        (_, ElementType::I64) => add_terms::<i64>(device, (terms_of(&terms, &axes)?, along), exclusive, &mut out),
        _ => add_terms::<u64>(device, (terms_of(&terms, &axes)?, along), exclusive, &mut out),
    })
}

fn terms_of<'a, T: Total>(view: &'a View, axes: &'a [Axis]) -> warpquad::Result<Terms<'a, T>> {
    let (array, origin) = view.span();
    if view.len() == 0 { Terms::stored(array) } else { Terms::strided(Strided::new(array, origin, axes)?) }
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

    /// The bytes of what is kept of the host array `x`, or `None` unless the job is brief.
    fn run_briefly<'py>(&self, py: Python<'py>, x: View) -> PyResult<Option<Bound<'py, PyByteArray>>> {
        with_element_type!(self.element, T => {
            let selection = self.typed::<T>();
            if x.len() > BRIEF_ROWS || selection.core_seconds(x.len()) > BRIEF_SECONDS {
                return Ok(None);
            }
            let (axes, (array, origin)) = (x.axes(), x.span());
            let rows = Strided::new(array, origin, &axes).and_then(|x| Rows::new().with("x", x)).or_raise()?;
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
