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
};
use crate::{
    math::{
        array::Array,
        rows::Column,
        scan::{Half, Total},
        strided::{Strided, gather},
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

    /// Whether each `width` terms in turn lie side by side as `T`s.
    pub fn has_rows_of<T: Total>(self, width: usize) -> bool {
        match self {
            Self::Stored(array) => array.element == T::TYPE,
            Self::Strided(strided) => {
                strided.array.element == T::TYPE
                    && strided.last().stride == 1
                    && strided.last().len.is_multiple_of(width)
            }
            Self::Halves(..) | Self::Formula(..) => false,
        }
    }
}

pub struct Reader<'a, T> {
    level: Level,
    source: Source<'a>,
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
        match self.source {
            Source::Stored(array) if array.element == T::TYPE => Some(&array.on_host()[start..start + len]),
            Source::Strided(strided) if strided.array.element == T::TYPE && strided.last().stride == 1 => {
                let line = strided.last().len;
                (start % line + len <= line).then(|| &strided.array.on_host()[strided.place(start)..][..len])
            }
            _ => None,
        }
    }

    pub fn read(&mut self, start: usize, len: usize) -> &[T] {
        if let Some(terms) = self.in_place(start, len) {
            return terms;
        }
        self.buffer.resize(len.max(self.buffer.len()), T::default());
        let buffer = &mut self.buffer[..len];
        match (self.source, &mut self.evaluator) {
            (Source::Formula(..), Some(evaluator)) => {
                for (block, start) in buffer.chunks_mut(BLOCK).zip((start..).step_by(BLOCK)) {
                    evaluator.load_rows(start, block.len());
                    block.iter_mut().zip(evaluator.output(0)).for_each(|(term, &value)| *term = T::of(value));
                }
            }
            (source, _) => dispatch!(self.level, simd => convert(simd, source, start, buffer)),
        }
        buffer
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
