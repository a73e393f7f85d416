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

/// Calls `add(terms, positions, results)` on a `batch` or so of terms at a time, as contiguous lines, and puts
/// the results in their places.
///
/// Long lines come in stretches, cut at multiples of [`PIECE`]: the same lines again, with the next `positions`.
pub fn through_contiguous<T: Total>(
    cpu: &Cpu,
    (source, batch): (Source, usize),
    (lines, mode): (Lines, Mode),
    out: &mut [T],
    mut add: impl FnMut(&[T], Range<usize>, &mut [T]) -> Result<()>,
) -> Result<()> {
    let Lines { outer, length, inner } = lines;
    // A batch is some whole slabs of (length, inner), or some columns of one: at least a cache line of them.
    let (slabs_at_once, columns_at_once) = ((batch / (length * inner)).max(1), (batch / length).max(16).min(inner));
    let positions_at_once = (batch / columns_at_once).next_multiple_of(PIECE);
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

/// The first so many terms, side by side.
pub fn in_order<T: Total>(source: Source, count: usize) -> Vec<T> {
    Reader::new(&Cpu::default(), source).read(0, count).to_vec()
}

/// Transposes each matrix of `height` rows and `width` columns in `from`.
pub(super) fn transpose<T: Total>(cpu: &Cpu, from: &[T], (height, width): (usize, usize), to: &mut Vec<T>) {
    /// So many rows stay in the first-level cache while a piece's columns are read from them.
    const BAND: usize = 64;
    to.resize(from.len(), T::default());
    let piece = (T::TILE / height).max(16) * height;
    cpu.for_each_piece(
        to,
        (piece, piece as f64),
        || (),
        |(), start, to| {
            for band in (0..height).step_by(BAND) {
                let (mut matrix, mut column) = (start / (height * width), start / height % width);
                for line in to.chunks_exact_mut(height) {
                    let from = &from[(matrix * height + band) * width + column..];
                    line[band..].iter_mut().take(BAND).enumerate().for_each(|(row, value)| *value = from[row * width]);
                    (matrix, column) = if column + 1 == width { (matrix + 1, 0) } else { (matrix, column + 1) };
                }
            }
        },
    );
}
