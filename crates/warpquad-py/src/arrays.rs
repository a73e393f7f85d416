//! Arrays borrowed from Python: by the buffer protocol on the host, and by DLPack on a GPU.

use std::slice;

use dlpark::{
    ffi::{DLDataTypeCode, DLDeviceType},
    python::ImportedDlpack,
};
use pyo3::{
    buffer::{self, PyUntypedBuffer},
    exceptions::PyTypeError,
    prelude::*,
    types::{PyByteArray, PyCapsule, PyFloat, PyInt, PyList},
};
use warpquad::{Array, Axis, Element, ElementType, Output, Strided, with_element_type};

/// Each kind of element, with NumPy's name for it.
const ELEMENTS: [(ElementType, &str); 8] = [
    (ElementType::F64, "float64"),
    (ElementType::F32, "float32"),
    (ElementType::U8, "uint8"),
    (ElementType::U16, "uint16"),
    (ElementType::I32, "int32"),
    (ElementType::U32, "uint32"),
    (ElementType::I64, "int64"),
    (ElementType::U64, "uint64"),
];

pub fn element_named(name: &str) -> PyResult<ElementType> {
    element_where(|element| ELEMENTS.contains(&(element, name)))
}

fn element_where(fits: impl Fn(ElementType) -> bool) -> PyResult<ElementType> {
    let found = ELEMENTS.iter().map(|entry| entry.0).find(|&element| fits(element));
    found.ok_or_else(|| PyTypeError::new_err("this kind of array element is not supported"))
}

/// The bytes of a list of floats, with or without integers among them, and `None` for any other list.
#[pyfunction]
pub fn floats_of<'py>(list: &Bound<'py, PyList>) -> Option<Bound<'py, PyByteArray>> {
    let mut has_float = false;
    let number = |item: Bound<PyAny>| match item.cast_exact::<PyFloat>() {
        Ok(float) => {
            has_float = true;
            Some(float.value())
        }
        Err(_) => item.cast_exact::<PyInt>().ok()?.extract().ok(),
    };
    let numbers: Vec<f64> = list.iter().map(number).collect::<Option<_>>()?;
    has_float.then(|| PyByteArray::new(list.py(), bytemuck::cast_slice(&numbers)))
}

/// Of f64 on the host, in C order and with at least one axis.
#[pyfunction]
pub fn count_not_finite(values: View) -> usize {
    let values = values.on_host::<f64>();
    // Only infinities and NaN carry into the sign bit. That test, unlike a count, suits every processor's vectors.
    let carries = values.iter().fold(0, |all, value| all | (value.abs().to_bits() + f64::MIN_POSITIVE.to_bits()));
    if carries >> 63 == 0 { 0 } else { values.iter().filter(|value| !value.is_finite()).count() }
}

/// An array on a GPU, taken from a DLPack capsule. Unlike that, it can be used many times.
#[pyclass(frozen)]
pub struct GpuArray(ImportedDlpack);

#[pymethods]
impl GpuArray {
    #[new]
    fn new(capsule: &Bound<PyCapsule>) -> PyResult<Self> {
        dlpark::python::from_dlpack(capsule.as_any().as_borrowed(), None, None).map(Self)
    }
}

pub struct View {
    pub element: ElementType,
    pub shape: Vec<usize>,
    /// In elements.
    pub strides: Vec<isize>,
    /// Of the element whose indices are all 0.
    address: usize,
    gpu: Option<usize>,
    /// What keeps the memory alive.
    _owner: Box<dyn Send + Sync>,
}

impl<'py> FromPyObject<'_, 'py> for View {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<GpuArray>() {
            Ok(array) => Self::on_gpu(&array),
            Err(_) => Self::of_buffer(PyUntypedBuffer::get(&object)?),
        }
    }
}

impl View {
    fn of_buffer(buffer: PyUntypedBuffer) -> PyResult<Self> {
        let (format, bytes) = (buffer::ElementType::from_format(buffer.format()), buffer.item_size());
        let element = element_where(|element| {
            element.size() == bytes
                && format
                    == match element {
                        ElementType::F32 | ElementType::F64 => buffer::ElementType::Float { bytes },
                        ElementType::I32 | ElementType::I64 => buffer::ElementType::SignedInteger { bytes },
                        _ => buffer::ElementType::UnsignedInteger { bytes },
                    }
        })?;
        let strides = buffer.strides().iter().map(|stride| stride / bytes as isize).collect();
        let (shape, address) = (buffer.shape().to_vec(), buffer.buf_ptr() as usize);
        Ok(Self { element, shape, strides, address, gpu: None, _owner: Box::new(buffer) })
    }

    fn on_gpu(array: &Bound<GpuArray>) -> PyResult<Self> {
        let refusal = |error: dlpark::tensor::Error| PyTypeError::new_err(error.to_string());
        let tensor = array.get().0.validate().map_err(refusal)?;
        let (device, dtype) = (tensor.device(), tensor.dtype());
        if ![DLDeviceType::CUDA, DLDeviceType::CUDAMANAGED].contains(&device.device_type) {
            return Err(PyTypeError::new_err("only arrays on the host or on an NVIDIA GPU are supported"));
        }
        let element = element_where(|element| {
            let code = match element {
                ElementType::F32 | ElementType::F64 => DLDataTypeCode::FLOAT,
                ElementType::I32 | ElementType::I64 => DLDataTypeCode::INT,
                _ => DLDataTypeCode::UINT,
            };
            (dtype.code, usize::from(dtype.bits), dtype.lanes) == (code, 8 * element.size(), 1)
        })?;
        // Some versions of CuPy divide a negative stride in bytes as if it had no sign.
        let signed = |&stride: &i64| (stride as isize).wrapping_mul(element.size() as isize) / element.size() as isize;
        Ok(Self {
            element,
            shape: tensor.shape().iter().map(|&len| len as usize).collect(),
            strides: tensor.strides_or_compact().map_err(refusal)?.iter().map(signed).collect(),
            address: tensor.data_ptr() as usize + tensor.byte_offset() as usize,
            gpu: Some(device.device_id as usize),
            _owner: Box::new(array.clone().unbind()),
        })
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn axes(&self) -> Vec<Axis> {
        Axis::merged(self.shape.iter().zip(&self.strides).map(|(&len, &stride)| Axis { len, stride }))
    }

    /// All the memory from the lowest element to the highest, and the place in it of the first.
    pub fn span(&self) -> (Array<'_>, usize) {
        if self.len() == 0 {
            return (with_element_type!(self.element, T => <&[T]>::default().into()), 0);
        }
        let reaches = || self.shape.iter().zip(&self.strides).map(|(&len, stride)| (len as isize - 1) * stride);
        let origin: usize = reaches().map(|reach| (-reach).max(0) as usize).sum();
        let len = 1 + reaches().map(isize::unsigned_abs).sum::<usize>();
        let start = self.address - origin * self.element.size();
        // SAFETY: the owner keeps this memory alive, and Python has checked its alignment.
        let array = unsafe {
            match self.gpu {
                Some(ordinal) => Array::on_gpu(self.element, ordinal, start as u64, len),
                None => with_element_type!(self.element, T => slice::from_raw_parts(start as *const T, len).into()),
            }
        };
        (array, origin)
    }

    /// The values along these `axes`.
    pub fn strided<'a>(&'a self, axes: &'a [Axis]) -> warpquad::Result<Strided<'a>> {
        let (array, origin) = self.span();
        Strided::new(array, origin, axes)
    }

    /// The elements of an array that Python has put in C order.
    pub fn array(&self) -> Array<'_> {
        let (array, _) = self.span();
        assert_eq!(array.len(), self.len());
        array
    }

    /// The same on the host.
    pub fn on_host<T: Element>(&self) -> &[T] {
        assert!(self.gpu.is_none() && self.element == T::TYPE);
        if self.len() == 0 {
            return &[];
        }
        // SAFETY: as for `span`.
        unsafe { slice::from_raw_parts(self.address as *const T, self.array().len()) }
    }

    /// The same of an array that Python has just made.
    pub fn on_host_mut<T: Element>(&mut self) -> &mut [T] {
        let len = self.on_host::<T>().len();
        // SAFETY: as for `output`.
        if len == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(self.address as *mut T, len) } }
    }

    /// An array that Python has just made for the results, as places for `T`.
    pub fn output<T: bytemuck::Pod>(&mut self) -> Output<'_, T> {
        let len = self.array().len() * self.element.size() / size_of::<T>();
        assert!(self.address.is_multiple_of(align_of::<T>()) || len == 0, "an output must be aligned");
        // SAFETY: the owner keeps this memory alive, it is aligned for its results, and nothing else has it yet.
        unsafe {
            match self.gpu {
                Some(ordinal) => Output::on_gpu(ordinal, self.address as u64, len),
                None if len == 0 => <&mut [T]>::default().into(),
                None => slice::from_raw_parts_mut(self.address as *mut T, len).into(),
            }
        }
    }
}
