//! Lines along an inner axis, gathered a batch at a time so that each lies in one piece.

use super::{
    Cpu,
    terms::{Reader, Source},
};
use crate::{
    error::Result,
    math::scan::{Lines, Mode, Total},
};

/// Terms in a batch, unless a few lines are longer.
const BATCH: usize = 1 << 20;

/// Calls `add(terms, lines, results)` on batches of contiguous lines, and puts the results in their places.
pub fn through_contiguous<T: Total>(
    cpu: &Cpu,
    source: Source,
    (lines, mode): (Lines, Mode),
    out: &mut [T],
    mut add: impl FnMut(&[T], Lines, &mut [T]) -> Result<()>,
) -> Result<()> {
    let Lines { outer, length, inner } = lines;
    let each = lines.results_each(mode);
    // A batch is some whole slabs of (length, inner), or some columns of one: at least a cache line of them.
    let (slabs_at_once, columns_at_once) = ((BATCH / (length * inner)).max(1), (BATCH / length).max(16));
    let (mut natural, mut turned, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for first_slab in (0..outer).step_by(slabs_at_once) {
        for first_column in (0..inner).step_by(columns_at_once) {
            let (slabs, width) = (slabs_at_once.min(outer - first_slab), columns_at_once.min(inner - first_column));
            natural.resize(slabs * length * width, T::default());
            let piece = if width == inner { T::TILE } else { width };
            let cost = piece as f64 * source.cost();
            cpu.for_each_piece(
                &mut natural,
                (piece, cost),
                || Reader::new(cpu, source),
                |reader, at, to| {
                    let start = (first_slab * length + at / width) * inner + first_column + at % width;
                    to.copy_from_slice(reader.read(start, to.len()));
                },
            );
            transpose(cpu, &natural, (length, width), &mut turned);
            results.resize(slabs * width * each, T::default());
            add(&turned, Lines { outer: slabs * width, length, inner: 1 }, &mut results)?;
            transpose(cpu, &results, (width, each), &mut turned);
            for (from, to) in turned.chunks(width).zip(out[first_slab * each * inner..].chunks_mut(inner)) {
                to[first_column..first_column + width].copy_from_slice(from);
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
