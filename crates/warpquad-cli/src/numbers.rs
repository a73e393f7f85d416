//! An owned column of numbers, and how numbers are printed.

use anyhow::{Error, Result, anyhow};
use bytemuck::Zeroable;
use warpquad::{Array, Element, ElementType, with_element_type};

fn out_of_memory(len: usize) -> Error {
    anyhow!("there is not enough memory for {len} values at once")
}

/// Pages that are never written take no memory.
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| out_of_memory(len))
}

pub fn collected<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(values.len()).map_err(|_| out_of_memory(values.len()))?;
    all.extend(values);
    Ok(all)
}

/// Numbers of any one element type.
pub struct Numbers {
    element: ElementType,
    len: usize,
    /// Whole words, so that every element type is aligned.
    words: Vec<u64>,
}

impl Numbers {
    /// The user's data dictates the length, so running out of memory must not abort.
    pub fn zeros(element: ElementType, len: usize) -> Result<Self> {
        let words = zeros((len * element.size()).div_ceil(8)).map_err(|_| out_of_memory(len))?;
        Ok(Self { element, len, words })
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len * self.element.size()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len * self.element.size()]
    }

    pub fn values<T: Element>(&self) -> &[T] {
        debug_assert_eq!(T::TYPE, self.element);
        bytemuck::cast_slice(self.bytes())
    }

    pub fn values_mut<T: Element>(&mut self) -> &mut [T] {
        debug_assert_eq!(T::TYPE, self.element);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    pub fn array(&self) -> Array<'_> {
        with_element_type!(self.element, T => self.values::<T>().into())
    }

    pub fn of<T: Element>(values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> Result<Self> {
        let values = values.into_iter();
        let mut numbers = Self::zeros(T::TYPE, values.len())?;
        numbers.values_mut().iter_mut().zip(values).for_each(|(to, value)| *to = value);
        Ok(numbers)
    }

    pub fn to_f64(&self) -> Result<Vec<f64>> {
        with_element_type!(self.element, T => collected(self.values::<T>().iter().map(|value| value.to_f64())))
    }

    /// The parts one after another; as f64 if their types differ.
    pub fn join(mut parts: Vec<Numbers>) -> Result<Self> {
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let shared = parts.first().map(Self::element).filter(|&first| parts.iter().all(|part| part.element == first));
        let mut whole = Self::zeros(shared.unwrap_or(ElementType::F64), parts.iter().map(Self::len).sum())?;
        let mut rest = whole.bytes_mut();
        for part in parts {
            let part = if shared.is_some() { part } else { Self::of(part.to_f64()?)? };
            rest.split_off_mut(..part.bytes().len()).expect("there is room for all").copy_from_slice(part.bytes());
        }
        Ok(whole)
    }

    pub fn is_beyond_exact_integers(&self, index: usize) -> bool {
        self.element == ElementType::F64 && self.values::<f64>()[index].abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64
    }

    pub fn print(&self, index: usize, text: &mut Vec<u8>) {
        with_element_type!(self.element, T => self.values::<T>()[index].print(text));
    }
}

/// The shortest text that reads back as the same number.
pub trait Print: Sized {
    fn print(self, text: &mut Vec<u8>);

    fn to_text(self) -> String {
        let mut text = Vec::new();
        self.print(&mut text);
        text.into_iter().map(char::from).collect()
    }
}

macro_rules! print_with {
    ($library:ident: $($number:ty),+) => {$(
        impl Print for $number {
            fn print(self, text: &mut Vec<u8>) {
                let mut buffer = $library::Buffer::new();
                let digits = buffer.format(self);
                text.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
            }
        }
    )+};
}
print_with!(zmij: f32, f64);
print_with!(itoa: u8, u16, i32, u32, i64, u64, usize);
