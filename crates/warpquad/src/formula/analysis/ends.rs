//! The values that steps approach at the ends of a panel, which the mean value theorem needs.
//!
//! An end may be a breakpoint. A step's own value there can be that of the next panel: the other branch of a `where`,
//! or the other side of a pole. So each jump and each pole is given the side that it has within the panel.

use super::{
    graph::{Table, Value, apply, below, is_step_function, verbatim},
    interval::Range,
    slope::{can_underflow, is_choice},
};
use crate::formula::Op;

#[derive(Clone, Copy)]
pub struct Limits<'g> {
    pub at: [Value<'g>; 2],
    /// Whether the step may jump within the panel, if only from one infinity to the other.
    pub may_jump: Value<'g>,
}

pub struct Ends<'g> {
    wanted: Table<()>,
    known: Table<Limits<'g>>,
    panel: Range<'g>,
}

impl<'g> Ends<'g> {
    pub fn of(roots: &[Value<'g>], panel: Range<'g>) -> Self {
        Self { wanted: Table::of(&below(roots, Value::varies), |_, _| ()), known: Table::new(), panel }
    }

    /// Takes in the next step, given its `range` and the `ranges` before it.
    pub fn note(
        &mut self,
        step: Value<'g>,
        range: Range<'g>,
        ranges: &Table<Range<'g>>,
        may_leave_f64: bool,
    ) -> Option<Limits<'g>> {
        self.wanted.get(step)?;
        let mut limits = match step.op() {
            _ if !step.varies() => Limits { at: [step; 2], may_jump: step.number(0.0) },
            None => Limits { at: [self.panel.low, self.panel.high], may_jump: step.number(0.0) },
            Some(op) if is_step_function(op) => Limits { at: [range.low; 2], may_jump: range.low.is_not(range.high) },
            Some(op) => self.of_operation(step, op, ranges),
        };
        if may_leave_f64 {
            let [a, b, _] = step.arguments().map(|argument| self.known[argument].at);
            limits.at = [0, 1].map(|end| {
                let is_small =
                    limits.at[end].abs().lt(f64::MIN_POSITIVE) & f64::from(step.op().is_some_and(can_underflow));
                let has_underflowed = is_small & a[end].is_not(0.0) & b[end].is_not(0.0);
                (limits.at[end].is_finite() & !has_underflowed).select(limits.at[end], f64::NAN)
            });
        }
        self.known.set(step, limits);
        Some(limits)
    }

    fn of_operation(&self, step: Value<'g>, op: Op, ranges: &Table<Range<'g>>) -> Limits<'g> {
        let arguments = step.arguments();
        let mut limits @ [a, b, c] = arguments.map(|argument| self.known[argument]);
        let mut may_jump = match op {
            // Both spellings are one function, and the guard's choice between them does not jump.
            Op::Either => {
                limits[0].at = [ranges[arguments[0]].low; 2];
                limits[0].at[0].select(b.may_jump, c.may_jump)
            }
            Op::Where => a.may_jump | a.at[0].select(b.may_jump, c.may_jump),
            _ if is_choice(op) => a.may_jump | b.may_jump | c.may_jump,
            _ => a.may_jump | b.may_jump,
        };
        let pole = [(Op::Divide, 1), (Op::Power, 0)].into_iter().find(|own| own.0 == op).map(|own| own.1);
        if let Some(at) = pole.filter(|&at| arguments[at].varies() && !arguments[at].is_nonnegative()) {
            let range = ranges[arguments[at]];
            let (is_above, is_below) = (range.is_above_zero(), range.is_below_zero());
            limits[at].at = limits[at].at.map(|end| is_above.select(end.abs(), is_below.select(-end.abs(), end)));
            let has_pole = if op == Op::Power { arguments[1].lt(0.0) } else { step.number(1.0) };
            may_jump = may_jump | (has_pole & !(is_above | is_below));
        }
        let at = |end: usize| {
            let values = limits.map(|own| own.at[end]);
            if is_choice(op) { apply(op, &values) } else { verbatim(op, &values[..op.arity()]) }
        };
        Limits { at: [at(0), at(1)], may_jump }
    }
}
