//! Borrowed arrays of numbers, on the host or on a GPU.

use std::ops::Range;

use bytemuck::Pod;

/// The kinds of number that an array may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ElementType {
    F32,
    F64,
    U8,
    U16,
    I32,
    U32,
    I64,
    U64,
}

impl ElementType {
    /// Whether this is f32 or f64.
    #[inline(always)]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Bytes in one element.
    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A kind of number that an array may hold: f32, f64, u8, u16, and 32- and 64-bit integers.
pub trait Element: sealed::Sealed + Pod + PartialOrd + Send + Sync {
    /// The same kind, as a value.
    const TYPE: ElementType;

    /// The nearest f64, which is what a formula sees.
    fn to_f64(self) -> f64;

    /// Exact for an integer.
    #[doc(hidden)]
    fn to_i128(self) -> i128;

    /// An integer is cut toward 0 and into its range, and a float is rounded.
    #[doc(hidden)]
    fn of_f64(value: f64) -> Self;
}

macro_rules! elements {
    ($($rust:ty: $kind:ident),+) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const TYPE: ElementType = ElementType::$kind;

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn to_i128(self) -> i128 {
                self as i128
            }

            #[inline(always)]
            fn of_f64(value: f64) -> Self {
                value as Self
            }
        }
    )+};
}
elements!(f32: F32, f64: F64, u8: U8, u16: U16, i32: I32, u32: U32, i64: I64, u64: U64);

/// Evaluates `$body` with `$T` standing for the Rust type that an [`ElementType`] names.
#[macro_export]
macro_rules! with_element_type {
    ($element:expr, $T:ident => $body:expr) => {
        $crate::with_element_type!(@each $element, $T => $body; F32 f32, F64 f64, U8 u8, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64)
    };
    (@each $element:expr, $T:ident => $body:expr; $($kind:ident $rust:ty),+) => {
        match $element {
            $($crate::ElementType::$kind => {
                type $T = $rust;
                $body
            })+
        }
    };
}

/// Where an array's bytes are. `H` is a borrowed slice of them.
#[derive(Debug, Clone, Copy)]
pub enum Place<H> {
    Host(H),
    Gpu { ordinal: usize, address: u64 },
}

impl<H> Place<H> {
    pub fn gpu(&self) -> Option<usize> {
        if let Self::Gpu { ordinal, .. } = self { Some(*ordinal) } else { None }
    }
}

/// An array to read, made from a slice, a `Vec` or a `DeviceArray` without a copy.
#[derive(Debug, Clone, Copy)]
pub struct Array<'a> {
    pub(crate) element: ElementType,
    pub(crate) len: usize,
    pub(crate) place: Place<&'a [u8]>,
}

impl<'a> Array<'a> {
    /// Memory on a GPU that something else owns.
    ///
    /// # Safety
    /// `len` aligned elements lie at `address` in the card's primary context, until the work that reads them is done.
    pub unsafe fn on_gpu(element: ElementType, ordinal: usize, address: u64, len: usize) -> Self {
        Self { element, len, place: Place::Gpu { ordinal, address } }
    }

    /// The kind of number that it holds.
    pub fn element(&self) -> ElementType {
        self.element
    }

    #[inline(always)]
    pub(crate) fn on_host<T: Element>(&self) -> &'a [T] {
        let Place::Host(bytes) = self.place else { unreachable!("the API gives the CPU host arrays only") };
        bytemuck::cast_slice(bytes)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A part of the array.
    ///
    /// # Panics
    /// If `range` reaches outside it.
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "{range:?} is outside an array of {}", self.len);
        let size = self.element.size();
        let place = match self.place {
            Place::Host(bytes) => Place::Host(&bytes[range.start * size..range.end * size]),
            Place::Gpu { ordinal, address } => Place::Gpu { ordinal, address: address + (range.start * size) as u64 },
        };
        Self { element: self.element, len: range.len(), place }
    }
}

impl<'a, T: Element> From<&'a [T]> for Array<'a> {
    fn from(values: &'a [T]) -> Self {
        Self { element: T::TYPE, len: values.len(), place: Place::Host(bytemuck::cast_slice(values)) }
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Array<'a> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Array<'a> {
    fn from(values: &'a [T; N]) -> Self {
        values.as_slice().into()
    }
}

/// An array to fill, made from a mutable slice, `Vec` or `DeviceArray`.
#[derive(Debug)]
pub struct Output<'a, T> {
    pub(crate) len: usize,
    pub(crate) place: Place<&'a mut [T]>,
}

impl<'a, T> Output<'a, T> {
    /// Memory on a GPU that something else owns.
    ///
    /// # Safety
    /// As for [`Array::on_gpu`], and nothing else uses the memory meanwhile.
    pub unsafe fn on_gpu(ordinal: usize, address: u64, len: usize) -> Self {
        Self { len, place: Place::Gpu { ordinal, address } }
    }

    pub(crate) fn reborrow(&mut self) -> Output<'_, T> {
        let place = match &mut self.place {
            Place::Host(values) => Place::Host(&mut **values),
            &mut Place::Gpu { ordinal, address } => Place::Gpu { ordinal, address },
        };
        Output { len: self.len, place }
    }

    pub(crate) fn on_host(self) -> &'a mut [T] {
        let Place::Host(values) = self.place else { unreachable!("the API gives the CPU host arrays only") };
        values
    }
}

impl<'a, T: Pod> From<&'a mut [T]> for Output<'a, T> {
    fn from(values: &'a mut [T]) -> Self {
        Self { len: values.len(), place: Place::Host(values) }
    }
}

impl<'a, T: Pod> From<&'a mut Vec<T>> for Output<'a, T> {
    fn from(values: &'a mut Vec<T>) -> Self {
        values.as_mut_slice().into()
    }
}
