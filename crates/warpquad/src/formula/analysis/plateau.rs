//! Steps that may rest on a jump's threshold.
//!
//! A smooth step reaches a bound of its range only at points, so `enclosure` takes ranges as open. Across a kink it can
//! stay there for part of a panel, as `min(x, 1)` does in `min(x, 1) < 1`, and then the bound counts.

use super::{
    enclosure::of_arguments,
    graph::{Table, Value, below, compares_with_zero},
    interval::{Range, certain},
    knots::Knots,
    slope::is_choice,
};
use crate::formula::Op;

/// Whether each step so far has a kink or a jump within the panel. A formula without a jump needs no record.
pub struct Plateaus<'g>(Option<Table<Value<'g>>>);

impl<'g> Plateaus<'g> {
    pub fn among(steps: &[Value<'g>]) -> Self {
        Self(steps.iter().any(|&step| is_jump(step)).then(Table::new))
    }

    /// The range of the next step, given its `open` range, those `known` before it, and whether its argument
    /// `may_be_nan`.
    pub fn widen(
        &mut self,
        step: Value<'g>,
        open: Range<'g>,
        known: &Table<Range<'g>>,
        may_be_nan: Value<'g>,
    ) -> Range<'g> {
        let Some(kinks) = &mut self.0 else { return open };
        let Some(op) = step.op().filter(|_| step.varies()) else {
            kinks.set(step, step.number(0.0));
            return open;
        };
        let (first, [a, b, c]) = (known[step.arguments()[0]], step.arguments().map(|argument| kinks[argument]));
        let range = if is_jump(step) { Range::select(a, closed(op, first), open) } else { open };
        // NaN fails every comparison but `!=`.
        let with_nan = range.hull(Range::point(step.number(f64::from(op == Op::NotEqual))));
        let range = if compares_with_zero(step) { Range::select(may_be_nan, with_nan, range) } else { range };
        // A divisor that rests on 0 has no side from which it comes.
        let range = if op == Op::Divide && !step.is_nonnegative() {
            Range::select(b & known[step.arguments()[1]].size().low.is(0.0), Range::everything(step), range)
        } else {
            range
        };
        let has_kink = match op {
            _ if is_jump(step) => range.low.is_not(range.high),
            _ if is_choice(op) => {
                let [takes_b, takes_c] = certain(op, first);
                takes_b.select(b, takes_c.select(c, 1.0))
            }
            Op::Abs => a | !(first.is_above_zero() | first.is_below_zero()),
            Op::Table => a | Knots { table: step.arguments()[1] }.within_one_piece(first).1.gt(0.0),
            _ => a | b | c,
        };
        kinks.set(step, has_kink);
        range
    }
}

/// Whether each of the `steps`, which are in order, must be evaluated as it is written. On a plateau that is exact, where
/// a value at the anchor plus a change would miss it by a rounding, and turn the jump that it feeds.
pub fn as_written(steps: &[Value]) -> Table<bool> {
    let may_be_flat = Table::of(steps, |step, flat: &Table<bool>| match (step.op(), step.arguments()) {
        _ if !step.varies() || is_jump(step) => true,
        (None, _) => false,
        (Some(op), [_, b, c]) if is_choice(op) => flat[b] || flat[c],
        (_, arguments) => arguments.iter().all(|&argument| flat[argument]),
    });
    // Moving terms can cancel on one branch too, as in `max(x, 1) - x`.
    let has_choice = Table::of(steps, |step, has: &Table<bool>| match step.op() {
        Some(op) if step.varies() => {
            matches!(op, Op::Where | Op::Pick) || step.arguments().iter().any(|&argument| has[argument])
        }
        _ => false,
    });
    let jumps: Vec<_> = steps.iter().copied().filter(|&step| is_jump(step)).collect();
    let feed_jumps = Table::of(&below(&jumps, Value::varies), |_, _| ());
    Table::of(steps, |step, _| {
        step.varies() && feed_jumps.get(step).is_some() && (may_be_flat[step] || has_choice[step])
    })
}

/// The range of such a step. A quotient is rounded as its samples are, since 49 × (1 / 49) is less than 1.
pub fn range_as_written<'g>(step: Value<'g>, known: &Table<Range<'g>>) -> Range<'g> {
    let (op, ranges @ [a, b, _]) =
        (step.op().expect("it is no leaf"), step.arguments().map(|argument| known[argument]));
    let usual = of_arguments(step, op, ranges);
    if op == Op::Divide {
        Range::select(b.low.is(b.high), Range::spanning(a.low / b.low, a.high / b.low), usual)
    } else {
        usual
    }
}

fn is_jump(step: Value) -> bool {
    step.varies() && (matches!(step.op(), Some(Op::Floor | Op::Sign)) || compares_with_zero(step))
}

fn closed(op: Op, a: Range) -> Range {
    let (is_positive, is_negative) = (a.low.gt(0.0), a.high.lt(0.0));
    let (is_zero, is_nonzero) = (a.is_above_zero() & a.is_below_zero(), is_positive | is_negative);
    let [always, never] = match op {
        Op::Floor => return a.rising(op),
        Op::Sign => return Range { low: is_positive - !a.is_above_zero(), high: !a.is_below_zero() - is_negative },
        Op::Less => [is_negative, a.is_above_zero()],
        Op::LessEqual => [a.is_below_zero(), is_positive],
        Op::Equal => [is_zero, is_nonzero],
        _ => [is_nonzero, is_zero],
    };
    Range { low: always, high: !never }
}
