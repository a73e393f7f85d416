//! Ordered selection on the CPU. Threads filter neighbouring pieces, which are then handed on in order.

use super::{
    Cpu, Program,
    eval::{BLOCK, Evaluator},
};
use crate::math::{
    array::Element,
    rows::{Column, Values},
    select::{CONDITION, Kept, VALUE},
};

const PIECE: usize = 64 * BLOCK;

/// Gives `take` what is kept of `rows` rows, a run at a time, and returns the count.
pub fn run<T: Element>(
    cpu: &Cpu,
    program: &Program,
    (columns, rows): (&[Column], usize),
    kept: Kept,
    mut take: impl FnMut(&[T]),
) -> usize {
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
            || Evaluator::new(program, cpu.level),
            |evaluator, piece, found| {
                let start = (first + piece) * PIECE;
                let (count, values) = &mut found[0];
                *count = 0;
                for block in (start..rows.min(start + PIECE)).step_by(BLOCK) {
                    *count +=
                        filter_block(evaluator, columns, (block, BLOCK.min(rows - block)), kept, (values, *count));
                }
            },
        );
        for (more, values) in &found {
            take(&values[..if kept == Kept::Nothing { 0 } else { *more }]);
            count += more;
        }
    }
    count
}

/// Puts what is kept of one block in `values` from `filled` on, and returns how much that is.
fn filter_block<T: Element>(
    evaluator: &mut Evaluator,
    columns: &[Column],
    (start, lanes): (usize, usize),
    kept: Kept,
    (values, filled): (&mut Vec<T>, usize),
) -> usize {
    evaluator.load_rows(columns, start, lanes);
    let conditions = &evaluator.output(CONDITION)[..lanes];
    if kept == Kept::Nothing {
        return conditions.iter().filter(|&&condition| condition != 0.0).count();
    }
    if values.len() < filled + BLOCK {
        values.resize(filled + BLOCK, T::zeroed());
    }
    let out = &mut values[filled..filled + BLOCK];
    match kept {
        Kept::Column(at) => {
            let column = &columns[at];
            let Values::Stored(array) = column.values else { unreachable!("only stored columns keep their type") };
            match column.is_dense(start + lanes) {
                true => compress(conditions, array.on_host()[column.first + start..].iter().copied(), out),
                false => compress(conditions, (start..).map(|row| array.on_host()[column.index(row)]), out),
            }
        }
        Kept::Formula => compress(conditions, evaluator.output(VALUE).iter().copied(), bytemuck::cast_slice_mut(out)),
        _ => compress(conditions, start as i64.., bytemuck::cast_slice_mut(out)),
    }
}

/// Every value is written, and the place moves on only for those kept, so there is no branch to mispredict.
#[inline(always)]
fn compress<T>(conditions: &[f64], values: impl Iterator<Item = T>, out: &mut [T]) -> usize {
    let (out, mut count) = (&mut out[..BLOCK], 0);
    for (condition, value) in conditions.iter().zip(values) {
        out[count % BLOCK] = value;
        count += usize::from(condition.to_bits() << 1 != 0);
    }
    count
}
