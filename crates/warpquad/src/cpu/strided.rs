//! Lines along an inner axis that cannot be read in place, gathered a batch at a time.

use std::{iter::repeat, ops::Range};

use super::{
    Cpu,
    simd::WIDTH,
    terms::{Reader, Source},
};
use crate::{
    error::Result,
    math::{
        rows::ranges,
        scan::{Lines, Mode, PIECE, Total},
    },
};

/// A batch has at least a cache line of columns. It may grow so many times to have enough that repay finding their place.
const LEAST_COLUMNS: usize = 16;
const MOST_BATCHES: usize = 4;
const AMPLE_COLUMNS: usize = 256;

/// Calls `add(terms, (shape, positions), results)` on a `batch` or so of terms at a time, and puts the results in their
/// places. Lines are contiguous, unless it `keeps_columns` that fill the lanes.
///
/// Long lines come in stretches, cut at multiples of [`PIECE`]: the same lines again, with the next `positions`.
pub fn in_batches<T: Total>(
    cpu: &Cpu,
    (source, batch, keeps_columns): (Source, usize, bool),
    (lines, mode): (Lines, Mode),
    out: &mut [T],
    mut add: impl FnMut(&[T], (Lines, Range<usize>), &mut [T]) -> Result<()>,
) -> Result<()> {
    let Lines { outer, length, inner } = lines;
    // A batch is some whole slabs of (length, inner), or an even share of the columns of one.
    let least_columns = (batch * MOST_BATCHES / length).clamp(LEAST_COLUMNS, AMPLE_COLUMNS);
    let shares = (inner / (batch / length).max(least_columns)).max(1);
    let (slabs_at_once, columns_at_once) = ((batch / (length * inner)).max(1), inner.div_ceil(shares));
    let positions_at_once = batch.div_ceil(columns_at_once).next_multiple_of(PIECE);
    let (mut natural, mut turned, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for slabs in ranges(outer, slabs_at_once) {
        for (columns, positions) in
            ranges(inner, columns_at_once).flat_map(|columns| repeat(columns).zip(ranges(length, positions_at_once)))
        {
            let (width, height) = (columns.len(), positions.len());
            natural.resize(slabs.len() * height * width, T::default());
            let piece = if width == inner { T::TILE } else { width };
            let first = (slabs.start * length + positions.start) * inner + columns.start;
            let gather = |reader: &mut Reader<T>, at: usize, to: &mut [T]| {
                reader.read_into(first + at / width * inner + at % width, to);
            };
            cpu.for_each_piece(
                &mut natural,
                (piece, piece as f64 * source.cost()),
                || Reader::new(cpu, source),
                gather,
            );
            let (each, first_result) = if mode == Mode::Sum { (1, slabs.start) } else { (height, first / inner) };
            results.resize(slabs.len() * width * each, T::default());
            if keeps_columns && height == length && width >= WIDTH {
                add(&natural, (Lines { outer: slabs.len(), length, inner: width }, positions), &mut results)?;
            } else {
                turned.resize(natural.len(), T::default());
                transpose(cpu, &natural, (height, width), &mut turned);
                add(
                    &turned,
                    (Lines { outer: slabs.len() * width, length: height, inner: 1 }, positions),
                    &mut results,
                )?;
                turned.truncate(results.len());
                transpose(cpu, &results, (width, each), &mut turned);
                std::mem::swap(&mut results, &mut turned);
            }
            if width == inner {
                out[first_result * inner..][..results.len()].copy_from_slice(&results);
                continue;
            }
            for (from, to) in results.chunks(width).zip(out[first_result * inner..].chunks_mut(inner)) {
                to[columns.clone()].copy_from_slice(from);
            }
        }
    }
    Ok(())
}

/// Fills `out` with the first terms.
pub fn in_order<T: Total>(source: Source, out: &mut [T]) {
    Reader::new(&Cpu::default(), source).read_into(0, out);
}

/// Transposes each matrix of `height` rows and `width` columns in `from`.
pub(super) fn transpose<T: Total>(cpu: &Cpu, from: &[T], (height, width): (usize, usize), to: &mut [T]) {
    let piece = (T::TILE / height).max(16) * height;
    cpu.for_each_piece(
        to,
        (piece, piece as f64),
        || (),
        |(), start, mut to| {
            let (mut matrix, mut column) = (start / (height * width), start / height % width);
            while !to.is_empty() {
                let own = to.split_off_mut(..to.len().min((width - column) * height)).expect("they are there");
                take_columns(&from[matrix * height * width + column..], (height, width), own);
                (matrix, column) = (matrix + 1, 0);
            }
        },
    );
}

/// Fills `to` with the first columns of a matrix. Four rows are read at once, so that each store is a vector.
fn take_columns<T: Total>(from: &[T], (height, width): (usize, usize), to: &mut [T]) {
    let columns = to.len() / height;
    let row = |at: usize| &from[at * width..][..columns];
    for first in (0..height / 4).map(|at| 4 * at) {
        let [a, b, c, d] = [row(first), row(first + 1), row(first + 2), row(first + 3)];
        for at in 0..columns {
            to[at * height + first..][..4].copy_from_slice(&[a[at], b[at], c[at], d[at]]);
        }
    }
    for at in height / 4 * 4..height {
        to[at..].iter_mut().step_by(height).zip(row(at)).for_each(|(to, &from)| *to = from);
    }
}
