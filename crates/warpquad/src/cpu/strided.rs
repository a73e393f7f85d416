//! Lines along an inner axis, gathered a batch at a time so that each lies in one piece.

use std::{iter::repeat, ops::Range};

use super::{
    Cpu,
    terms::{Reader, Source},
};
use crate::{
    error::Result,
    math::{
        rows::ranges,
        scan::{Lines, Mode, PIECE, Total},
    },
};

/// About the most terms in a batch.
const BATCH: usize = 1 << 20;

/// Calls `add(terms, positions, results)` on batches of contiguous lines, and puts the results in their places.
///
/// Long lines come in stretches, cut at multiples of [`PIECE`]: the same lines again, with the next `positions`.
pub fn through_contiguous<T: Total>(
    cpu: &Cpu,
    source: Source,
    (lines, mode): (Lines, Mode),
    out: &mut [T],
    mut add: impl FnMut(&[T], Range<usize>, &mut [T]) -> Result<()>,
) -> Result<()> {
    let Lines { outer, length, inner } = lines;
    // A batch is some whole slabs of (length, inner), or some columns of one: at least a cache line of them.
    let (slabs_at_once, columns_at_once) = ((BATCH / (length * inner)).max(1), (BATCH / length).max(16).min(inner));
    let positions_at_once = (BATCH / columns_at_once).next_multiple_of(PIECE);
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
                to.copy_from_slice(reader.read(first + at / width * inner + at % width, to.len()));
            };
            cpu.for_each_piece(
                &mut natural,
                (piece, piece as f64 * source.cost()),
                || Reader::new(cpu, source),
                gather,
            );
            transpose(cpu, &natural, (height, width), &mut turned);

            let (each, first_result) = if mode == Mode::Sum { (1, slabs.start) } else { (height, first / inner) };
            results.resize(slabs.len() * width * each, T::default());
            add(&turned, positions, &mut results)?;
            transpose(cpu, &results, (width, each), &mut turned);
            for (from, to) in turned.chunks(width).zip(out[first_result * inner..].chunks_mut(inner)) {
                to[columns.clone()].copy_from_slice(from);
            }
        }
    }
    Ok(())
}

/// Transposes each matrix of `height` rows and `width` columns in `from`.
pub(super) fn transpose<T: Total>(cpu: &Cpu, from: &[T], (height, width): (usize, usize), to: &mut Vec<T>) {
    to.resize(from.len(), T::default());
    cpu.for_each_piece(
        to,
        (T::TILE, T::TILE as f64),
        || (),
        |(), start, to| {
            let (mut matrix, mut column, mut row) = (start / (height * width), start / height % width, start % height);
            for value in to {
                *value = from[(matrix * height + row) * width + column];
                row += 1;
                if row == height {
                    (row, column) = (0, column + 1);
                    if column == width {
                        (column, matrix) = (0, matrix + 1);
                    }
                }
            }
        },
    );
}
