//! Where an argument may leave its function's domain, and make a step NaN.

use super::{
    graph::{Table, Value, is_truth},
    interval::{Range, certain},
    knots::Knots,
    slope::is_choice,
};
use crate::formula::Op;

/// Whether the step may be NaN on the panel, given the same of the steps before it.
pub fn may_be_nan<'g>(step: Value<'g>, ranges: &Table<Range<'g>>, known: impl Fn(Value<'g>) -> Value<'g>) -> Value<'g> {
    let Some(op) = step.op().filter(|&op| step.varies() && !is_truth(op)) else { return step.number(0.0) };
    let [a, b, c] = step.arguments().map(known);
    if !is_choice(op) {
        return a | b | leaves_domain(step, ranges);
    }
    let [takes_b, takes_c] = certain(op, ranges[step.arguments()[0]]);
    let chosen = takes_b.select(b, if op == Op::Either { c } else { takes_c.select(c, b | c) });
    if op == Op::Pick { a | chosen } else { chosen }
}

/// Whether the step may be NaN though its arguments are not.
pub fn leaves_domain<'g>(step: Value<'g>, ranges: &Table<Range<'g>>) -> Value<'g> {
    let [first, second, _] = step.arguments();
    let (a, b) = (ranges[first], ranges[second]);
    match step.op() {
        Some(Op::Sqrt | Op::Log | Op::K0e | Op::K1e) => !a.is_above_zero(),
        Some(Op::Power) => !a.is_above_zero() & second.is_not(second.floor()),
        Some(Op::Log1p) => !a.low.ge(-1.0),
        Some(Op::Table) => Knots { table: second }.may_be_outside(a),
        Some(Op::GammaP | Op::GammaQ) => !a.is_above_zero() | !b.is_above_zero() | b.high.is(0.0),
        _ => step.number(0.0),
    }
}
