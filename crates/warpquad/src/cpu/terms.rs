//! Reads the terms of a sum: in place where they are stored as they are added, and otherwise through a buffer.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use half::{
    bf16, f16,
    slice::{HalfBitsSliceExt, HalfFloatSliceExt},
};

use super::{
    Cpu, Program,
    eval::{BLOCK, Evaluator},
    exact,
};
use crate::{
    math::{
        array::{Array, Element, ElementType},
        rows::Column,
        scan::{Half, Mode, Total},
        strided::{Strided, gather},
        wide::Wide,
    },
    with_element_type,
};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Stored(Array<'a>),
    Halves(Array<'a>, Half),
    Strided(Strided<'a>),
    Formula(&'a Program, &'a [Column<'a>]),
}

impl Source<'_> {
    /// Rough nanoseconds for a term.
    pub fn cost(self) -> f64 {
        if let Self::Formula(program, _) = self { program.row_cost } else { 0.5 }
    }

    /// The type of the stored terms of an integer sum, if it has fewer bits than that.
    pub fn narrow_integers<T: Total>(self) -> Option<ElementType> {
        let (Self::Stored(array) | Self::Strided(Strided { array, .. })) = self else { return None };
        (!T::TYPE.is_float() && array.element != T::TYPE).then_some(array.element)
    }

    /// Whether each `width` terms in turn lie side by side as such `element`s.
    pub fn has_rows_of(self, element: ElementType, width: usize) -> bool {
        match self {
            Self::Stored(array) => array.element == element,
            Self::Strided(strided) => {
                strided.array.element == element
                    && strided.last().stride == 1
                    && strided.last().len.is_multiple_of(width)
            }
            Self::Halves(..) | Self::Formula(..) => false,
        }
    }
}

pub struct Reader<'a, T> {
    pub level: Level,
    pub source: Source<'a>,
    evaluator: Option<Evaluator<'a>>,
    buffer: Vec<T>,
}

impl<'a, T: Total> Reader<'a, T> {
    pub fn new(cpu: &Cpu, source: Source<'a>) -> Self {
        let evaluator = if let Source::Formula(program, columns) = source {
            Some(Evaluator::new(program, cpu.level, columns))
        } else {
            None
        };
        Self { level: cpu.level, source, evaluator, buffer: Vec::new() }
    }

    #[inline]
    pub fn in_place(&self, start: usize, len: usize) -> Option<&'a [T]> {
        self.stored(start, len)
    }

    /// The same before they are converted, if they are stored as `E`s.
    #[inline]
    pub fn stored<E: Element>(&self, start: usize, len: usize) -> Option<&'a [E]> {
        match self.source {
            Source::Stored(array) if array.element == E::TYPE => Some(&array.on_host()[start..start + len]),
            Source::Strided(strided) if strided.array.element == E::TYPE && strided.last().stride == 1 => {
                let line = strided.last().len;
                (start % line + len <= line).then(|| &strided.array.on_host()[strided.place(start)..][..len])
            }
            _ => None,
        }
    }

    /// The sum of up to a tile of integers that have fewer than 64 bits and lie side by side. It cannot overflow.
    pub fn total_of_narrow(&self, start: usize, len: usize) -> Option<T::Wide> {
        with_element_type!(self.source.narrow_integers::<T>()?, E => {
            let terms = self.stored::<E>(start, len)?;
            Some(T::Wide::default().with_term(dispatch!(self.level, simd => exact::narrow_total(simd, terms))))
        })
    }

    /// The prefixes of such integers, and the sum after them. `None` too if one does not fit.
    pub fn scan_of_narrow(&self, start: usize, (base, mode): (T::Wide, Mode), out: &mut [T]) -> Option<T::Wide> {
        with_element_type!(self.source.narrow_integers::<T>()?, E => {
            exact::scan_in_64_bits(self.stored::<E>(start, out.len())?, base, mode, out)
        })
    }

    pub fn read(&mut self, start: usize, len: usize) -> &[T] {
        if let Some(terms) = self.in_place(start, len) {
            return terms;
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.resize(len.max(buffer.len()), T::default());
        self.read_into(start, &mut buffer[..len]);
        self.buffer = buffer;
        &self.buffer[..len]
    }

    pub fn read_into(&mut self, start: usize, out: &mut [T]) {
        match (self.source, &mut self.evaluator) {
            (Source::Formula(..), Some(evaluator)) => {
                for (block, start) in out.chunks_mut(BLOCK).zip((start..).step_by(BLOCK)) {
                    evaluator.load_rows(start, block.len());
                    block.iter_mut().zip(evaluator.output(0)).for_each(|(term, &value)| *term = T::of(value));
                }
            }
            (source, _) => dispatch!(self.level, simd => convert(simd, source, start, out)),
        }
    }
}

#[simd]
fn convert<S: Simd, T: Total>(_: S, source: Source, start: usize, out: &mut [T]) {
    match source {
        Source::Stored(array) => with_element_type!(array.element, E => {
            out.iter_mut().zip(&array.on_host::<E>()[start..]).for_each(|(out, &term)| *out = T::of(term));
        }),
        Source::Halves(bits, half) => {
            let (bits, out) = (&bits.on_host::<u16>()[start..][..out.len()], bytemuck::cast_slice_mut(out));
            match half {
                Half::Float16 => bits.reinterpret_cast::<f16>().convert_to_f32_slice(out),
                Half::Bfloat16 => bits.reinterpret_cast::<bf16>().convert_to_f32_slice(out),
            }
        }
        Source::Strided(strided) => {
            with_element_type!(strided.array.element, E => gather(&strided, start, out, T::of::<E>))
        }
        Source::Formula(..) => unreachable!("a formula has its evaluator"),
    }
}
