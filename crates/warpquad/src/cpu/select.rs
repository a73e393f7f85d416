//! Ordered selection on the CPU. Threads filter neighbouring pieces, which are then handed on in order.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch, mask32x8, prelude::*, u32x8, u64x8};
use fearless_simd_macros::simd;

use super::{
    Cpu, Program,
    eval::{BLOCK, Evaluator},
    simd::{Vector, WIDTH, prefetch},
};
use crate::error::Result;
use crate::math::{
    array::Element,
    rows::{Column, Values},
    select::{CONDITION, Kept, VALUE},
    strided::{Strided, gather},
    watch,
};

const PIECE: usize = 64 * BLOCK;

/// Gives `take` what is kept of `rows` rows, a run at a time with how many rows are done, and returns the count.
pub fn run<T: Element>(
    cpu: &Cpu,
    program: &Program,
    (columns, rows): (&[Column], usize),
    kept: Kept,
    mut take: impl FnMut(&[T], usize) -> Result<()>,
) -> Result<usize> {
    let pieces = rows.div_ceil(PIECE);
    let at_once = if pieces == 1 || cpu.threads() == 1 { 1 } else { 16 * cpu.threads() };
    let mut found: Vec<(usize, Vec<T>)> = vec![(0, Vec::new()); at_once.min(pieces)];
    let mut count = 0;
    for first in (0..pieces).step_by(at_once) {
        found.truncate(pieces - first);
        let cost = PIECE as f64 * program.row_cost;
        cpu.for_each_piece(
            &mut found,
            (1, cost),
            || Evaluator::with_lanes(program, cpu.level, columns, rows.min(BLOCK)),
            |evaluator, piece, found| {
                let start = (first + piece) * PIECE;
                let (count, values) = &mut found[0];
                *count = 0;
                for block in (start..rows.min(start + PIECE)).step_by(BLOCK) {
                    *count += filter_block(
                        cpu.level,
                        evaluator,
                        columns,
                        (block, BLOCK.min(rows - block)),
                        kept,
                        (values, *count),
                    );
                }
            },
        );
        watch::check()?;
        for ((more, values), piece) in found.iter().zip(first..) {
            take(&values[..if kept == Kept::Nothing { 0 } else { *more }], rows.min((piece + 1) * PIECE))?;
            count += more;
        }
    }
    Ok(count)
}

/// Puts what is kept of one block in `values` from `filled` on, and returns how much that is.
fn filter_block<T: Element>(
    level: Level,
    evaluator: &mut Evaluator,
    columns: &[Column],
    (start, lanes): (usize, usize),
    kept: Kept,
    (values, filled): (&mut Vec<T>, usize),
) -> usize {
    evaluator.load_rows(start, lanes);
    let conditions = &evaluator.output(CONDITION)[..lanes];
    if kept == Kept::Nothing {
        return conditions.iter().filter(|&&condition| condition != 0.0).count();
    }
    if !dispatch!(level, simd => keeps_any(simd, conditions)) {
        return 0;
    }
    if values.len() < filled + lanes {
        values.resize(filled + lanes, T::zeroed());
    }
    let out = &mut values[filled..filled + lanes];
    let mut gathered;
    let candidates: &[T] = match kept {
        Kept::Formula => cast_slice(&evaluator.output(VALUE)[..lanes]),
        Kept::Column(at) => {
            let column = &columns[at];
            let array = column.values.array().expect("only stored columns keep their type");
            if column.is_dense(start + lanes) {
                &array.on_host()[column.first + start..][..lanes]
            } else {
                gathered = [T::zeroed(); BLOCK];
                match column.values {
                    Values::Strided(strided) if column.repeat == 1 => {
                        dispatch!(level, simd => gather_kept(simd, &strided, column.index(start), &mut gathered[..lanes]));
                    }
                    _ => (0..lanes).for_each(|lane| gathered[lane] = array.on_host()[column.place(start + lane)]),
                }
                &gathered[..lanes]
            }
        }
        _ => {
            gathered = [T::zeroed(); BLOCK];
            cast_slice_mut(&mut gathered).iter_mut().zip(start as i64..).for_each(|(index, row)| *index = row);
            &gathered[..lanes]
        }
    };
    dispatch!(level, simd => compress(simd, conditions, candidates, out))
}

#[simd]
fn keeps_any<S: Simd>(_: S, conditions: &[f64]) -> bool {
    conditions.iter().fold(0, |any, condition| any | condition.to_bits()) << 1 != 0
}

#[simd]
fn gather_kept<S: Simd, T: Element>(_: S, strided: &Strided, index: usize, out: &mut [T]) {
    gather(strided, index, out, |value: T| value);
}

/// Each vector is packed and stored whole, and the place moves on by what it kept, so no branch is mispredicted.
#[simd]
fn compress<S: Simd, T: Element>(simd: S, conditions: &[f64], candidates: &[T], out: &mut [T]) -> usize {
    let vectors = if size_of::<T>() >= 4 { conditions.as_chunks::<WIDTH>().0 } else { &[] };
    let mut count = 0;
    for (conditions, candidates) in vectors.iter().zip(candidates.chunks_exact(WIDTH)) {
        // Otherwise memory would idle here, and the next blocks' loads would wait for it.
        prefetch(&candidates[..1], 2 * BLOCK);
        let keep = !Vector::load_array_ref(simd, conditions).simd_eq(0.0);
        let (bits, out) = (keep.to_bitmask(), &mut out[count..count + WIDTH]);
        if size_of::<T>() == 4 {
            let packed = u32x8::from_slice(simd, cast_slice(candidates)).compress(mask32x8::from_bitmask(simd, bits));
            packed.store_slice(cast_slice_mut(out));
        } else {
            u64x8::from_slice(simd, cast_slice(candidates)).compress(keep).store_slice(cast_slice_mut(out));
        }
        count += bits.count_ones() as usize;
    }
    for (&condition, &candidate) in conditions.iter().zip(candidates).skip(vectors.len() * WIDTH) {
        out[count] = candidate;
        count += usize::from(condition != 0.0);
    }
    count
}
