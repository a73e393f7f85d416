//! Reads a column into a block of lanes.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::{
    math::{
        array::Element,
        rows::{Column, Values},
        strided::gather,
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
