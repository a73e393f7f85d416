//! An array seen through strides, which is how it is broadcast, transposed or thinned without a copy.

use std::slice;

use super::{
    array::{Array, Element},
    prefetch::{CACHE_LINE, PAGE_BYTES, prefetch},
};
use crate::error::{Error, Result};

/// So many scattered lines are gathered side by side, since they share cache lines. Each step takes so many places of
/// each, and fetches so far ahead.
const LINES_AT_ONCE: usize = 16;
const PLACES_AT_ONCE: usize = 8;
const PLACES_AHEAD: isize = 16;
/// A shorter line does not repay the start of a vector loop.
const SHORT_LINE: usize = 8;
/// Every other value is gathered in runs of so many, between requests for those of the next page.
const PAIRS_AT_ONCE: usize = 128;

/// One axis of a [`Strided`] array.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    /// How many values lie along it.
    pub len: usize,
    /// Elements from one value to the next. 0 repeats a value.
    pub stride: isize,
}

impl Axis {
    /// The same values in the same order, along as few axes as can be.
    pub fn merged(axes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut axes = Vec::from_iter(axes);
        axes.dedup_by(|next, axis| {
            let goes_on = axis.len == 1 || axis.stride == next.stride.wrapping_mul(next.len as isize);
            if goes_on && next.len != 1 {
                *axis = Self { len: axis.len.saturating_mul(next.len), ..*next };
            }
            goes_on || next.len == 1
        });
        axes
    }
}

/// The values of an array along some axes, the last fastest.
///
/// ```
/// use warpquad::{Axis, Rows, Strided};
///
/// let transposed = [Axis { len: 3, stride: 1 }, Axis { len: 2, stride: 3 }];
/// let rows = Rows::new().with("a", Strided::new(&[0, 1, 2, 3, 4, 5], 0, &transposed)?)?;
/// assert_eq!(rows.value("a", 1), Some(3.0));
/// # Ok::<(), warpquad::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Strided<'a> {
    pub(crate) array: Array<'a>,
    pub(crate) origin: usize,
    pub(crate) axes: &'a [Axis],
    pub(crate) count: usize,
}

impl<'a> Strided<'a> {
    /// `origin` is the place in `array` of the first value.
    pub fn new(array: impl Into<Array<'a>>, origin: usize, axes: &'a [Axis]) -> Result<Self> {
        let (array, count) = (array.into(), axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.len)));
        let farthest = |way: fn(i128, i128) -> i128| {
            let reaches = axes.iter().map(|axis| way((axis.len as i128 - 1) * axis.stride as i128, 0));
            reaches.fold(origin as i128, i128::saturating_add)
        };
        if count > 0 && (farthest(i128::min) < 0 || farthest(i128::max) >= array.len as i128) {
            return Err(Error::Input(format!("{axes:?} from {origin} reaches outside an array of {}", array.len)));
        }
        Ok(Self { array, origin, axes, count })
    }

    /// The place in the array of the value with this index.
    #[inline(always)]
    pub(crate) fn place(&self, index: usize) -> usize {
        let along = |(place, rest): (usize, usize), axis: &Axis| {
            (place.wrapping_add_signed((rest % axis.len) as isize * axis.stride), rest / axis.len)
        };
        self.axes.iter().rev().fold((self.origin, index), along).0
    }

    /// The fastest axis.
    #[inline(always)]
    pub(crate) fn last(&self) -> Axis {
        self.axes.last().copied().unwrap_or(Axis { len: 1, stride: 0 })
    }

    /// Whether each value of a line is in a cache line of its own, as in a transposed array.
    #[inline(always)]
    pub(crate) fn is_scattered(&self) -> bool {
        self.last().stride.unsigned_abs() * self.array.element.size() >= CACHE_LINE
    }

    /// The axes of each run of so many values, if all such runs have the same.
    pub(crate) fn axes_of_runs(&self, mut count: usize) -> Option<Vec<Axis>> {
        let mut axes = vec![];
        for &axis in self.axes.iter().rev() {
            let len = axis.len.min(count);
            axes.insert(
                0,
                (count.is_multiple_of(len) && axis.len.is_multiple_of(len)).then_some(Axis { len, ..axis })?,
            );
            count /= len;
        }
        Some(axes)
    }

    /// The origin and the axes that give the same values in the order of memory, with as few axes as can be.
    pub(crate) fn in_order_of_memory(&self) -> (usize, Vec<Axis>) {
        let back: isize = self.axes.iter().map(|axis| (axis.len as isize - 1) * axis.stride.min(0)).sum();
        let mut axes = Vec::from_iter(self.axes.iter().map(|axis| Axis { stride: axis.stride.abs(), ..*axis }));
        axes.sort_by_key(|axis| -axis.stride);
        (self.origin.wrapping_add_signed(back), Axis::merged(axes))
    }

    /// The same values as a part of the array, if they lie there in order.
    pub fn as_stored(&self) -> Option<Array<'a>> {
        self.as_repeated().map(|own| own.0).filter(|array| array.len == self.count)
    }

    /// The same values as a part of the array with each repeated so many times, if that is all that the axes do.
    pub(crate) fn as_repeated(&self) -> Option<(Array<'a>, usize)> {
        let mut axes = self.axes.iter().rev().filter(|axis| axis.len != 1).peekable();
        let (mut repeat, mut len) = (1usize, 1);
        while let Some(axis) = axes.next_if(|axis| axis.stride == 0) {
            repeat = repeat.saturating_mul(axis.len);
        }
        while let Some(axis) = axes.next_if(|axis| axis.stride == len as isize) {
            len *= axis.len;
        }
        let is_plain = self.count > 0 && axes.all(|axis| axis.stride == 0);
        is_plain.then(|| (self.array.slice(self.origin..self.origin + len), repeat))
    }
}

/// Fills `out` with the values from `index` on, round and round, a line along the last axis at a time.
#[inline(always)]
pub fn gather<E: Element, T>(strided: &Strided, mut index: usize, mut out: &mut [T], convert: impl Fn(E) -> T) {
    let (stored, Axis { len, stride }) = (strided.array.on_host::<E>(), strided.last());
    while !out.is_empty() {
        let lines = (out.len() / len).min(LINES_AT_ONCE);
        if strided.is_scattered() && index.is_multiple_of(len) && lines > 1 && len >= PLACES_AT_ONCE {
            let own = out.split_off_mut(..lines * len).expect("they are there");
            let firsts: [usize; LINES_AT_ONCE] = std::array::from_fn(|line| strided.place(index + line * len));
            // The last places overlap those before, so that each step takes as many.
            for start in (0..len).step_by(PLACES_AT_ONCE).map(|start| start.min(len - PLACES_AT_ONCE)) {
                let value =
                    |first: usize, at: usize| &stored[first.wrapping_add_signed((start + at) as isize * stride)];
                for at in 0..PLACES_AT_ONCE {
                    for first in [firsts[0], firsts[lines / 2], firsts[lines - 1]] {
                        prefetch(slice::from_ref(value(first, at)), (PLACES_AHEAD * stride) as usize);
                    }
                }
                for (line, &first) in firsts[..lines].iter().enumerate() {
                    let out = &mut own[line * len + start..][..PLACES_AT_ONCE];
                    for (at, out) in out.iter_mut().enumerate() {
                        *out = convert(*value(first, at));
                    }
                }
            }
            index += own.len();
            continue;
        }
        // Along the next axis, whole lines follow each other by a step, which is quicker than finding each place.
        let outer = strided.axes.iter().rev().nth(1).copied().filter(|_| index.is_multiple_of(len) && lines > 1);
        let count = outer.map_or(out.len().min(len - index % len), |outer| {
            (out.len() / len).min(outer.len - index / len % outer.len) * len
        });
        let (own, mut first) = (out.split_off_mut(..count).expect("they are there"), strided.place(index));
        for line in own.chunks_mut(len) {
            gather_line(stored, (first, stride), line, &convert);
            first = first.wrapping_add_signed(outer.map_or(0, |outer| outer.stride));
        }
        index += count;
    }
}

/// The commonest strides have loops of their own, which the compiler turns into vectors.
#[inline(always)]
fn gather_line<E: Element, T>(stored: &[E], (first, stride): (usize, isize), line: &mut [T], convert: impl Fn(E) -> T) {
    let count = line.len();
    match stride {
        1 if count >= SHORT_LINE => {
            line.iter_mut().zip(&stored[first..]).for_each(|(out, &value)| *out = convert(value))
        }
        -1 if count >= SHORT_LINE => {
            line.iter_mut().zip(stored[..=first].iter().rev()).for_each(|(out, &value)| *out = convert(value))
        }
        2 if count >= SHORT_LINE => {
            let pairs = stored[first..][..2 * (count - 1)].as_chunks::<2>().0;
            for (out, pairs) in line.chunks_mut(PAIRS_AT_ONCE).zip(pairs.chunks(PAIRS_AT_ONCE)) {
                prefetch(pairs, PAGE_BYTES / size_of::<[E; 2]>());
                out.iter_mut().zip(pairs).for_each(|(out, pair)| *out = convert(pair[0]));
            }
            line[count - 1] = convert(stored[first + 2 * (count - 1)]);
        }
        3.. if count >= SHORT_LINE => every(stride as usize, &stored[first..], line, &convert),
        _ => {
            for (at, out) in line.iter_mut().enumerate() {
                *out = convert(stored[first.wrapping_add_signed(at as isize * stride)]);
            }
        }
    }
}

/// Whole steps need no check of their bounds, which lets more loads be in flight. The last may be cut short.
#[inline(always)]
fn every<E: Element, T>(step: usize, stored: &[E], out: &mut [T], convert: impl Fn(E) -> T) {
    let last = out.len() - 1;
    let ((quads, rest), (of_quads, of_rest)) = (out[..last].as_chunks_mut::<4>(), stored.split_at(last / 4 * 4 * step));
    for (quad, values) in quads.iter_mut().zip(of_quads.chunks_exact(4 * step)) {
        *quad = [convert(values[0]), convert(values[step]), convert(values[2 * step]), convert(values[3 * step])];
    }
    rest.iter_mut().zip(of_rest.chunks_exact(step)).for_each(|(out, values)| *out = convert(values[0]));
    out[last] = convert(stored[last * step]);
}
