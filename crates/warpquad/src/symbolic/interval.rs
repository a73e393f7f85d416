//! Interval arithmetic, rounded outward. An unknown end is infinite or NaN.

use std::{
    f64::consts::{FRAC_1_PI, FRAC_PI_2, PI},
    ops::{Add, Mul, Neg, Sub},
};

use super::{Select, Value, apply, selectable};
use crate::formula::Op;

#[derive(Clone, Copy)]
pub struct Interval<'g> {
    pub low: Value<'g>,
    pub high: Value<'g>,
}

selectable!(Interval: low, high);

impl<'g> Interval<'g> {
    pub fn point(value: Value<'g>) -> Self {
        Self { low: value, high: value }
    }

    pub fn spanning(a: Value<'g>, b: Value<'g>) -> Self {
        Self { low: a.min(b), high: a.max(b) }
    }

    pub fn within(radius: Value<'g>) -> Self {
        Self { low: -radius, high: radius }
    }

    pub fn up_to(high: Value<'g>) -> Self {
        Self { low: high.number(f64::NEG_INFINITY), high }
    }

    pub fn numbers(self, low: f64, high: f64) -> Self {
        Self { low: self.low.number(low), high: self.low.number(high) }
    }

    pub fn number(self, value: f64) -> Self {
        self.numbers(value, value)
    }

    pub fn everything(self) -> Self {
        self.numbers(f64::NEG_INFINITY, f64::INFINITY)
    }

    pub fn each(self, function: impl Fn(Value<'g>) -> Value<'g>) -> Self {
        Self { low: function(self.low), high: function(self.high) }
    }

    pub fn is_single(self) -> bool {
        self.low.is_single() || self.high.is_single()
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The intersection of two enclosures of one thing.
    pub fn meet(self, other: Self) -> Self {
        Self { low: self.low.greatest(other.low), high: self.high.least(other.high) }
    }

    pub fn at_least(self, floor: f64) -> Self {
        self.each(|end| end.max(floor))
    }

    pub fn width(self) -> Value<'g> {
        self.high - self.low
    }

    pub fn is_point(self) -> Value<'g> {
        if self.low == self.high { self.low.number(1.0) } else { self.low.is(self.high) }
    }

    pub fn is_finite(self) -> Value<'g> {
        self.low.gt(f64::NEG_INFINITY) & self.high.lt(f64::INFINITY)
    }

    pub fn is_nonnegative(self) -> Value<'g> {
        if self.low.is_nonnegative() { self.low.number(1.0) } else { self.low.ge(0.0) }
    }

    pub fn is_nonpositive(self) -> Value<'g> {
        self.high.le(0.0)
    }

    pub fn has_sign(self) -> Value<'g> {
        self.is_nonnegative() | self.is_nonpositive()
    }

    pub fn shares_sign(self, other: Self) -> Value<'g> {
        (self.is_nonnegative() & other.is_nonnegative()) | (self.is_nonpositive() & other.is_nonpositive())
    }

    pub fn abs(self) -> Self {
        match self {
            _ if self.low.is_nonnegative() => self,
            _ if self.low == self.high => self.each(Value::abs),
            _ if self.high.op() == Some(Op::Negate) && self.high.arguments()[0].is_nonnegative() => -self,
            Self { low, high } => {
                Self { low: apply(Op::Nearest, &[low, high]), high: apply(Op::Farthest, &[low, high]) }
            }
        }
    }

    /// This interval of sizes with the sign of `signs`.
    pub fn signed_as(self, signs: Self) -> Self {
        let low = signs.is_nonnegative().select(self.low, -self.high);
        Self { low, high: (signs.is_nonpositive() & !signs.is_nonnegative()).select(-self.low, self.high) }
    }

    /// Moves the ends out past the error of the function that gave them.
    pub fn outward(self) -> Self {
        Self { low: self.low.down(), high: self.high.up() }
    }

    /// The same for positive values that may have overflowed or underflowed.
    pub fn outward_in_range(self) -> Self {
        let (Self { low, high }, [least, most]) = (self.outward(), self.high.normal_range());
        Self { low: low.lt(least).select(0.0, low.min(0.5 * most)), high: high.max(least) }
    }

    /// The argument of a function. In f32 it has been rounded, and the function is rough.
    pub fn as_argument(self) -> Self {
        if self.is_single() { self.outward() } else { self }
    }

    pub fn rising(self, op: Op) -> Self {
        self.as_argument().each(|end| end.map(op)).outward()
    }

    pub fn falling(self, op: Op) -> Self {
        let Self { low, high } = self.as_argument();
        Self { low: high.map(op), high: low.map(op) }.outward()
    }

    /// Of sizes.
    pub fn inverse(self) -> Self {
        Self { low: self.high.inverse(), high: self.low.inverse() }.outward_in_range()
    }

    pub fn square(self) -> Self {
        let Self { low, high } = self.abs();
        Self { low: low.times_down(low), high: high.times_up(high) }
    }

    pub fn exp(self) -> Self {
        self.as_argument().each(Value::exp).outward_in_range()
    }

    /// Of sizes. In f32 the logarithm of a subnormal number is -∞.
    pub fn log(self) -> Self {
        let least = if self.is_single() { self.high.normal_range()[0] } else { 0.0 };
        Self { high: self.high.max(least), ..self }.rising(Op::Log)
    }

    /// A quick exponential in f64, for where the result may have left the range in which it was worked out.
    pub fn rough_exp(self) -> Self {
        Self { low: (1.0 / (-self.low).exp_above()).min(f64::MAX), high: self.high.exp_above() }
    }

    pub fn cos(self) -> Self {
        (self + Self::point(self.low.number(FRAC_PI_2)).outward()).sin()
    }

    /// The sine is monotonic round each multiple of π, and has a crest between two of them.
    pub fn sin(self) -> Self {
        let angle = self.outward();
        let multiples = angle.each(|end| (end * FRAC_1_PI).round());
        let is_odd = |multiple: Value<'g>| multiple - (multiple * 0.5).floor() * 2.0;
        let sine = |angle: Value<'g>, multiple: Value<'g>| {
            if !angle.is_single() {
                return angle.sin();
            }
            let rest = (angle - multiple * PI) * (1.0 - is_odd(multiple) * 2.0);
            let factorials = [362_880.0, -5040.0, 120.0, -6.0, 1.0];
            let first = rest.number(-1.0 / 39_916_800.0);
            rest * factorials.iter().fold(first, |sum, factorial| sum * rest.square() + 1.0 / factorial)
        };
        let ends = Self::spanning(sine(angle.low, multiples.low), sine(angle.high, multiples.high)).outward();
        let (crests, falls_first) = (multiples.width(), is_odd(multiples.low));
        Self {
            low: (crests + falls_first).lt(2.0).select(ends.low.max(-1.0), -1.0),
            high: crests.le(falls_first).select(ends.high.min(1.0), 1.0),
        }
    }
}

impl Neg for Interval<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Interval<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { low: self.low.add_down(other.low), high: self.high.add_up(other.high) }
    }
}

impl Sub for Interval<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl<'g> Mul for Interval<'g> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let product = |a: Self, b: Self| Self { low: a.low.times_down(b.low), high: a.high.times_up(b.high) };
        for (a, b) in [(self, other), (other, self)] {
            if b.low == b.high {
                return product(Self::select(b.low.lt(0.0), Self { low: a.high, high: a.low }, a), b);
            }
        }
        for (a, b) in [(self, other), (other, self)] {
            if b.low.is_nonnegative() {
                let factor = |end: Value<'g>, if_negative, otherwise| end.lt(0.0).select(if_negative, otherwise);
                return product(a, Self { low: factor(a.low, b.high, b.low), high: factor(a.high, b.low, b.high) });
            }
        }
        (self * Self::point(other.low)).hull(self * Self::point(other.high))
    }
}
