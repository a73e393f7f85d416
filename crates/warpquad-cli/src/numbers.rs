//! An owned column of numbers, and how numbers are printed.

use anyhow::{Result, anyhow};
use warpquad::{Array, Element, ElementType, with_element_type};

/// Numbers of any one element type.
pub struct Numbers {
    element: ElementType,
    len: usize,
    /// Whole words, so that every element type is aligned.
    words: Vec<u64>,
}

impl Numbers {
    pub fn zeros(element: ElementType, len: usize) -> Self {
        Self { element, len, words: vec![0; (len * element.size()).div_ceil(8)] }
    }

    /// For a length that the user's data dictates, where running out of memory must not abort.
    pub fn try_zeros(element: ElementType, len: usize) -> Result<Self> {
        let words = bytemuck::try_zeroed_vec((len * element.size()).div_ceil(8));
        Ok(Self {
            element,
            len,
            words: words.map_err(|()| anyhow!("there is not enough memory for {len} values at once"))?,
        })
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

    /// The parts one after another; as f64 if their types differ.
    pub fn join(parts: &[Numbers]) -> Self {
        let shared =
            parts.first().map(|first| first.element).filter(|&first| parts.iter().all(|part| part.element == first));
        let mut whole = Self::zeros(shared.unwrap_or(ElementType::F64), parts.iter().map(Self::len).sum());
        let mut start = 0;
        for part in parts {
            let place = start..start + part.len;
            with_element_type!(part.element, T => match shared {
                Some(_) => whole.values_mut::<T>()[place].copy_from_slice(part.values()),
                None => whole.values_mut()[place].iter_mut().zip(part.values::<T>()).for_each(|(to, from)| *to = from.to_f64()),
            });
            start += part.len;
        }
        whole
    }

    pub fn print(&self, index: usize, text: &mut Vec<u8>) {
        with_element_type!(self.element, T => self.values::<T>()[index].print(text));
    }
}

/// The shortest text that reads back as the same number.
pub trait Print {
    fn print(self, text: &mut Vec<u8>);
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
print_with!(itoa: i32, u32, i64, u64, usize);
