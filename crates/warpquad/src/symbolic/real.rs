//! What a real step can be on a panel: an interval, and one of the logarithm of its size, which outlasts overflow.
//!
//! In f64 each narrows the other. In f32 they are kept apart, so that a tape holds only the one that it needs.

use std::{
    f64::consts::LN_2,
    ops::{Add, Mul, Neg},
};

use super::{Interval, Select, Value, selectable};

#[derive(Clone, Copy)]
pub struct Real<'g> {
    pub range: Interval<'g>,
    pub logs: Interval<'g>,
}

selectable!(Real: range, logs);

impl<'g> From<Interval<'g>> for Real<'g> {
    fn from(range: Interval<'g>) -> Self {
        Self { range, logs: range.abs().log() }
    }
}

impl<'g> Real<'g> {
    pub fn number(self, value: f64) -> Self {
        self.range.number(value).into()
    }

    pub fn is_single(self) -> bool {
        self.range.is_single()
    }

    /// A value whose `range` may have overflowed or underflowed on the way.
    pub fn new(range: Interval<'g>, logs: Interval<'g>) -> Self {
        if range.is_single() {
            return Self { range, logs };
        }
        let mended = range.meet(logs.rough_exp().signed_as(range));
        Self { range: if range.low.is_nonnegative() { mended.each(Value::abs) } else { mended }, logs }
    }

    /// The same where `logs` are loose, and the range is better while it is an ordinary number.
    pub fn with_loose_logs(range: Interval<'g>, logs: Interval<'g>) -> Self {
        Self { range, logs: if range.is_single() { logs } else { logs.meet(range.abs().log()) } }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { range: self.range.hull(other.range), logs: self.logs.hull(other.logs) }
    }

    pub fn meet(self, other: Self) -> Self {
        Self { range: self.range.meet(other.range), logs: self.logs.meet(other.logs) }
    }

    pub fn abs(self) -> Self {
        Self { range: self.range.abs(), ..self }
    }

    pub fn square(self) -> Self {
        Self { range: self.range.square(), logs: self.logs + self.logs }
    }

    /// The product with a value that is not likely to have left the range of its type.
    pub fn scaled(self, factor: Self) -> Self {
        Self { range: self.range * factor.range, logs: self.logs + factor.logs }
    }

    /// A divisor that rests on 0 has no side from which it comes.
    pub fn reciprocal(self) -> Self {
        let size = self.range.abs();
        let signs = match self.range.low.is_nonnegative() {
            true => self.range,
            false => Interval::select(size.high.is(0.0), size.everything(), self.range),
        };
        Self { range: size.inverse().signed_as(signs), logs: -self.logs }
    }

    pub fn exp(self) -> Self {
        let range = self.range.exp();
        let high =
            if self.is_single() { range.high } else { self.range.high.is(f64::NEG_INFINITY).select(0.0, range.high) };
        Self { range: Interval { high, ..range }, logs: self.range }
    }

    pub fn log(self) -> Self {
        if self.is_single() { self.logs } else { self.logs.meet(self.range.abs().log()) }.into()
    }
}

/// A term that is e times another keeps half its size when that is taken from it.
pub fn least_log_of_difference<'g>(a: Interval<'g>, b: Interval<'g>) -> Value<'g> {
    (a.low - b.high).gt(1.0).select(a.low - LN_2, f64::NEG_INFINITY)
}

impl Neg for Real<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { range: -self.range, ..self }
    }
}

impl<'g> Add for Real<'g> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let sum = Self::from(self.range + other.range);
        if sum.is_single() {
            return sum;
        }
        let (shares_sign, (a, b)) = (self.range.shares_sign(other.range), (self.logs, other.logs));
        let led_by = |a: Interval<'g>, b: Interval<'g>| shares_sign.select(a.low, least_log_of_difference(a, b));
        let logs =
            Interval { low: led_by(a, b).max(led_by(b, a)).down(), high: a.high.max(b.high).add_up(LN_2.next_up()) };
        Self { logs: sum.logs.meet(logs), ..sum }
    }
}

impl Mul for Real<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let Self { range, logs } = self.scaled(other);
        Self::new(range, logs)
    }
}
