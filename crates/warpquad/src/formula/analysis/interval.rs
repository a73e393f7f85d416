//! Interval arithmetic. An unknown bound is infinite or NaN.

use super::graph::{Value, apply};
use crate::formula::Op;

/// The tenth power of this is near the end of f64.
const FAR_OUT: f64 = 1e30;

#[derive(Clone, Copy)]
pub struct Range<'g> {
    pub low: Value<'g>,
    pub high: Value<'g>,
}

impl<'g> Range<'g> {
    pub fn spanning(a: Value<'g>, b: Value<'g>) -> Self {
        Self { low: a.min(b), high: a.max(b) }
    }

    pub fn point(value: Value<'g>) -> Self {
        Self { low: value, high: value }
    }

    pub fn everything(any: Value<'g>) -> Self {
        Self { low: any.number(f64::NEG_INFINITY), high: any.number(f64::INFINITY) }
    }

    pub fn select(condition: Value<'g>, yes: Self, no: Self) -> Self {
        Self { low: condition.select(yes.low, no.low), high: condition.select(yes.high, no.high) }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn rising(self, op: Op) -> Self {
        Self { low: self.low.map(op), high: self.high.map(op) }
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    pub fn at_least(self, floor: f64) -> Self {
        if self.low.is_nonnegative() { self } else { Self { low: self.low.max(floor), high: self.high.max(floor) } }
    }

    /// For the argument of a root, which makes an ordinary number of what has overflowed.
    pub fn short_of_infinity(self) -> Self {
        let high = if self.high.is_nonnegative() { self.high } else { self.high.max(-f64::MAX) };
        Self { low: self.low.min(f64::MAX), high }
    }

    pub fn width(self) -> Value<'g> {
        self.high - self.low
    }

    pub fn is_above_zero(self) -> Value<'g> {
        if self.low.is_nonnegative() { self.low.number(1.0) } else { self.low.ge(0.0) }
    }

    /// Whether all of a panel lies where a power of t, and so a slope, may leave f64.
    pub fn is_far_out(self) -> Value<'g> {
        self.low.gt(FAR_OUT)
    }

    pub fn is_below_zero(self) -> Value<'g> {
        self.high.le(0.0)
    }

    /// The range of the absolute value.
    pub fn size(self) -> Self {
        match self {
            _ if self.low.is_nonnegative() => self,
            _ if self.low == self.high => self.rising(Op::Abs),
            Self { low, high } => {
                Self { low: apply(Op::Nearest, &[low, high]), high: apply(Op::Farthest, &[low, high]) }
            }
        }
    }

    /// This range of sizes with the sign of `signs`.
    pub fn signed_as(self, signs: Self) -> Self {
        let either = Self { low: -self.high, ..self };
        Self::select(signs.is_above_zero(), self, Self::select(signs.is_below_zero(), self.negated(), either))
    }

    pub fn reciprocal(self) -> Self {
        let size = self.size();
        Self { low: 1.0 / size.high, high: 1.0 / size.low }.signed_as(self)
    }

    pub fn times(self, other: Self) -> Self {
        if self.low.is_nonnegative() && other.low.is_nonnegative() {
            return Self { low: self.low.times(other.low), high: self.high.times(other.high) };
        }
        let by = |factor: Value<'g>| Self::spanning(self.low.times(factor), self.high.times(factor));
        by(other.low).hull(by(other.high))
    }

    /// What a choice gives, where `takes_yes` and `takes_no` say which branch is certain.
    pub fn chosen(takes_yes: Value<'g>, takes_no: Value<'g>, yes: Self, no: Self) -> Self {
        Self::select(takes_yes, yes, Self::select(takes_no, no, yes.hull(no)))
    }
}

/// Whether a choice certainly takes its second argument, and whether its third, given the range of its first.
pub fn certain<'g>(op: Op, condition: Range<'g>) -> [Value<'g>; 2] {
    let holds = condition.low.is_not(0.0);
    match op {
        Op::Pick => [condition.is_below_zero(), condition.is_above_zero()],
        Op::Either => [holds, !holds],
        _ => [holds, condition.high.is(0.0)],
    }
}
