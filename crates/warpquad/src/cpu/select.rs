//! Ordered selection on the CPU. Threads filter neighbouring pieces, which are then handed on in order.

use std::{borrow::Cow, ops::Range};

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch, mask32x8, mask64x8, prelude::*, u32x8, u64x8};
use fearless_simd_macros::simd;

use super::{
    Cpu, Program,
    eval::{BLOCK, Evaluator},
    marks::{Comparison, Interval, Marks, WORD},
    scratch::Scratch,
    simd::{Line, WIDTH, prefetch},
};
use crate::error::Result;
use crate::formula::Tape;
use crate::math::{
    array::Element,
    rows::{Column, Values},
    select::{CONDITION, Kept, VALUE},
    strided::{Strided, gather},
    watch,
};
use crate::with_element_type;

const PIECE: usize = 64 * BLOCK;
/// Up to so many kept rows of a block, for each byte of a value, are quicker to fetch one by one than by packing it all.
const FEW_KEPT_OF_A_BYTE: usize = 16;

/// Gives `take` what is kept of `rows` rows, a run at a time with how many rows are done, and returns the count.
pub fn run<T: Element>(
    cpu: &Cpu,
    (tape, program): (&Tape, &Program),
    (columns, rows): (&[Column], usize),
    kept: Kept,
    mut take: impl FnMut(&[T], usize) -> Result<()>,
) -> Result<usize> {
    let pieces = rows.div_ceil(PIECE);
    let at_once = if pieces == 1 || cpu.threads() == 1 { 1 } else { 16 * cpu.threads() };
    let mut found: Vec<(usize, Vec<T>)> = vec![(0, Vec::new()); at_once.min(pieces)];
    let comparison = Comparison::of(tape, columns).filter(|_| kept != Kept::Formula);
    let mut count = 0;
    for first in (0..pieces).step_by(at_once) {
        found.truncate(pieces - first);
        let cost = PIECE as f64 * program.row_cost;
        cpu.for_each_piece(
            &mut found,
            (1, cost),
            || (),
            |(), piece, found| {
                let first_row = (first + piece) * PIECE;
                let (rows, mut copies) = (PIECE.min(rows - first_row), Vec::new());
                let columns = &in_order(cpu.level, columns, first_row..first_row + rows, &mut copies)[..];
                let counted = comparison.filter(|_| kept == Kept::Nothing);
                if let Some(count) = counted.and_then(|own| own.count(cpu.level, columns, rows)) {
                    return found[0].0 = count;
                }
                let condition = match comparison {
                    Some(comparison) => Condition::Compared(comparison, None),
                    None => Condition::Evaluated(Evaluator::with_lanes(program, cpu.level, columns, rows.min(BLOCK))),
                };
                let mut filter = Filter { level: cpu.level, columns, first_row, kept, condition };
                let (count, values) = &mut found[0];
                *count = 0;
                for block in (0..rows).step_by(BLOCK) {
                    *count += filter.block((block, BLOCK.min(rows - block)), values, *count);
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

/// The columns from the first of the `rows` on. Those that are strided read from `copies` of those rows.
fn in_order<'a>(
    level: Level,
    columns: &'a [Column<'a>],
    rows: Range<usize>,
    copies: &'a mut Vec<Scratch>,
) -> Cow<'a, [Column<'a>]> {
    let strided = |column: &Column<'a>| match column.values {
        Values::Strided(strided) if column.repeat == 1 => Some(strided),
        _ => None,
    };
    let lines = |own: Strided| (rows.len() * own.array.element.size()).div_ceil(size_of::<Line>());
    copies.extend(columns.iter().filter_map(strided).map(|own| Scratch::filled(lines(own), 0.0)));
    if copies.is_empty() && rows.start == 0 {
        return columns.into();
    }
    let mut copies = copies.iter_mut();
    let own = |column: &Column<'a>| {
        let Some(strided) = strided(column) else { return Column { first: column.first + rows.start, ..*column } };
        with_element_type!(strided.array.element, E => {
            let copy = &mut cast_slice_mut::<_, E>(copies.next().expect("each has one"))[..rows.len()];
            dispatch!(level, simd => gather_as_stored(simd, &strided, column.index(rows.start), copy));
            Column { values: Values::Stored((&*copy).into()), first: 0, repeat: 1 }
        })
    };
    columns.iter().map(own).collect()
}

enum Condition<'a> {
    Compared(Comparison, Option<Scratch>),
    Evaluated(Evaluator<'a>),
}

/// The working memory for one piece, whose rows are counted from its `first_row`.
struct Filter<'a> {
    level: Level,
    columns: &'a [Column<'a>],
    first_row: usize,
    kept: Kept,
    condition: Condition<'a>,
}

impl Filter<'_> {
    /// Puts what is kept of one block in `values` from `filled` on, and returns how much that is.
    fn block<T: Element>(&mut self, (start, lanes): (usize, usize), values: &mut Vec<T>, filled: usize) -> usize {
        let level = self.level;
        let marks = match &mut self.condition {
            Condition::Compared(comparison, buffer) => comparison.marks(level, self.columns, (start, lanes), buffer),
            Condition::Evaluated(evaluator) => {
                evaluator.load_rows(start, lanes);
                Interval::NOT_ZERO.marks(level, &evaluator.output(CONDITION)[..lanes])
            }
        };
        let count = marks.iter().filter(|&&word| word != 0).map(|word| word.count_ones() as usize).sum();
        if self.kept == Kept::Nothing || count == 0 {
            return count;
        }
        // Packing stores whole vectors.
        values.resize(values.len().max(filled + count + WIDTH), T::zeroed());
        let out = &mut values[filled..];
        let candidates: &[T] = match (self.kept, &self.condition) {
            (Kept::Formula, Condition::Evaluated(evaluator)) => cast_slice(&evaluator.output(VALUE)[..lanes]),
            (Kept::Column(at), _) => {
                let column = &self.columns[at];
                let stored = column.values.array().expect("only stored columns keep their type").on_host();
                if !column.is_dense(start + lanes) {
                    return one_by_one(&marks, out, |lane| stored[column.place(start + lane)]);
                }
                &stored[column.first + start..][..lanes]
            }
            (Kept::Index, _) => {
                return one_by_one(&marks, cast_slice_mut(out), |lane| (self.first_row + start + lane) as i64);
            }
            _ => unreachable!("a count has no values, and a formula has its evaluator"),
        };
        if size_of::<T>() < 4 || count <= FEW_KEPT_OF_A_BYTE * size_of::<T>() {
            return one_by_one(&marks, out, |lane| candidates[lane]);
        }
        dispatch!(level, simd => compress(simd, &marks, candidates, out));
        count
    }
}

/// Writes the `value` of each marked lane, and gives their count.
#[inline(always)]
fn one_by_one<T>(marks: &Marks, out: &mut [T], value: impl Fn(usize) -> T) -> usize {
    let mut count = 0;
    for (first, mut word) in (0..).step_by(WORD).zip(*marks) {
        while word != 0 {
            out[count] = value(first + word.trailing_zeros() as usize);
            (count, word) = (count + 1, word & (word - 1));
        }
    }
    count
}

#[simd]
fn gather_as_stored<S: Simd, T: Element>(_: S, strided: &Strided, index: usize, out: &mut [T]) {
    gather(strided, index, out, |value: T| value);
}

/// Each vector is packed and stored whole, and the place moves on by what it kept, so no branch is mispredicted.
#[simd]
fn compress<S: Simd, T: Element>(simd: S, marks: &Marks, candidates: &[T], out: &mut [T]) {
    let vectors = candidates.as_chunks::<WIDTH>().0;
    let (bytes, mut count) = (marks.map(u64::to_le_bytes), 0);
    for (&mark, candidates) in bytes.as_flattened().iter().zip(vectors) {
        // Otherwise memory would idle here, and the next blocks' loads would wait for it.
        prefetch(&candidates[..1], 2 * BLOCK);
        let (bits, out) = (u64::from(mark), &mut out[count..count + WIDTH]);
        if size_of::<T>() == 4 {
            let packed = u32x8::from_slice(simd, cast_slice(candidates)).compress(mask32x8::from_bitmask(simd, bits));
            packed.store_slice(cast_slice_mut(out));
        } else {
            let packed = u64x8::from_slice(simd, cast_slice(candidates)).compress(mask64x8::from_bitmask(simd, bits));
            packed.store_slice(cast_slice_mut(out));
        }
        count += bits.count_ones() as usize;
    }
    for (lane, &candidate) in candidates.iter().enumerate().skip(vectors.len() * WIDTH) {
        out[count] = candidate;
        count += (marks[lane / WORD] >> (lane % WORD) & 1) as usize;
    }
}
