//! Reads a column into a block of lanes.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::{
    math::{
        array::Element,
        rows::{Column, Values},
        strided::{Axis, Strided},
    },
    with_element_type,
};

/// Fills `out` with one column's values from row `start` on. A table stands as the number of its column.
pub fn load(level: Level, (columns, at): (&[Column], usize), start: usize, out: &mut [f64]) {
    match columns[at].values {
        Values::Constant(value) => out.fill(value),
        Values::Table(_) => out.fill(at as f64),
        _ => dispatch!(level, simd => load_with(simd, &columns[at], start, out)),
    }
}

#[simd]
fn load_with<S: Simd>(_: S, column: &Column, start: usize, out: &mut [f64]) {
    let (mut index, mut phase) = (column.index(start), (column.first + start) % column.repeat);
    let mut rest = out;
    while !rest.is_empty() {
        // A stretch is either consecutive values or one value repeated.
        let stretch = if column.repeat == 1 { column.period() - index } else { column.repeat - phase };
        let (now, later) = rest.split_at_mut(stretch.min(rest.len()));
        if column.repeat == 1 {
            read(&column.values, index, now);
            index = 0;
        } else {
            read(&column.values, index, &mut now[..1]);
            let value = now[0];
            now.fill(value);
            (index, phase) = (if index + 1 == column.period() { 0 } else { index + 1 }, 0);
        }
        rest = later;
    }
}

#[inline(always)]
fn read(values: &Values, index: usize, out: &mut [f64]) {
    match values {
        Values::Constant(_) | Values::Table(_) => unreachable!("these are the same in every row"),
        Values::Spaced(spaced) => out.iter_mut().zip(index..).for_each(|(out, index)| *out = spaced.at(index)),
        Values::Stored(array) => {
            with_element_type!(array.element, T => {
                let stored = &array.on_host::<T>()[index..];
                out.iter_mut().zip(stored).for_each(|(out, value)| *out = value.to_f64());
            })
        }
        Values::Strided(strided) => {
            with_element_type!(strided.array.element, T => gather(strided, index, out, T::to_f64))
        }
    }
}

/// Fills `out` with the values from `index` on, round and round, a line along the last axis at a time.
#[inline(always)]
pub fn gather<E: Element, T>(strided: &Strided, mut index: usize, mut out: &mut [T], convert: impl Fn(E) -> T) {
    let (stored, Axis { len, stride }) = (strided.array.on_host::<E>(), strided.last());
    while let Some(line) = out.split_off_mut(..out.len().min(len - index % len)).filter(|line| !line.is_empty()) {
        let (first, count) = (strided.place(index), line.len());
        index += count;
        // The commonest strides have loops of their own, which the compiler turns into vectors.
        match stride {
            1 => line.iter_mut().zip(&stored[first..]).for_each(|(out, &value)| *out = convert(value)),
            -1 => line.iter_mut().zip(stored[..=first].iter().rev()).for_each(|(out, &value)| *out = convert(value)),
            2 => {
                let pairs = stored[first..][..2 * (count - 1)].as_chunks::<2>().0;
                line.iter_mut().zip(pairs).for_each(|(out, &[value, _])| *out = convert(value));
                line[count - 1] = convert(stored[first + 2 * (count - 1)]);
            }
            _ => (0..count).for_each(|at| line[at] = convert(stored[first.wrapping_add_signed(at as isize * stride)])),
        }
    }
}
