//! Numbers in two words, with a bound on their error. Limits, cuts and the integrand's parts at an anchor are
//! worked out so, which keeps `1 - x**2` and `x*x - 2*x*m + m*m` right where they cancel.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::{
    formula::Op,
    functions::{can_underflow, carried, own_error, partials},
    symbolic::{Value, apply, is_choice},
};

/// The rounding of one operation on two words.
const WIDE_ROUNDING: f64 = f64::EPSILON * f64::EPSILON;

/// high + low, within `radius` of the true value.
#[derive(Clone, Copy)]
pub struct DoubleDouble<'g> {
    pub high: Value<'g>,
    pub low: Value<'g>,
    pub radius: Value<'g>,
}

impl<'g> From<Value<'g>> for DoubleDouble<'g> {
    fn from(high: Value<'g>) -> Self {
        Self { high, low: high.number(0.0), radius: high.number(0.0) }
    }
}

impl<'g> DoubleDouble<'g> {
    fn of_sum(high: Value<'g>, rest: Value<'g>, radius: Value<'g>) -> Self {
        let rest = rest.finite();
        Self { high: high + rest, low: apply(Op::SumError, &[high, rest]).finite(), radius }
    }

    pub fn number(self, value: f64) -> Self {
        self.high.number(value).into()
    }

    fn is_one_word(self) -> bool {
        self.low.known() == Some(0.0)
    }

    /// The number, if it is known and exact.
    fn literal(self) -> Option<f64> {
        self.high.known().filter(|_| self.is_one_word() && self.radius.known() == Some(0.0))
    }

    pub fn select(condition: Value<'g>, yes: Self, no: Self) -> Self {
        let select = |part: fn(Self) -> Value<'g>| condition.select(part(yes), part(no));
        Self { high: select(|own| own.high), low: select(|own| own.low), radius: select(|own| own.radius) }
    }

    pub fn lt(self, other: Self) -> Value<'g> {
        self.high.lt(other.high) | (self.high.is(other.high) & self.low.lt(other.low))
    }

    /// The least at any datum.
    pub fn fewest(self) -> Self {
        if !self.high.is_per_datum() {
            return self;
        }
        let is_least = self.high.is(self.high.fewest());
        let (low, radius) =
            (is_least.select(self.low, f64::INFINITY).fewest(), is_least.select(self.radius, 0.0).most());
        Self { high: self.high.fewest(), low, radius }
    }

    /// The product with a power of two, or with its negative.
    pub fn scaled(self, factor: Value<'g>) -> Self {
        Self { high: self.high * factor, low: self.low * factor, radius: self.radius * factor.abs() }
    }

    /// 0 if its radius and `slack` leave room for that.
    pub fn snapped(self, slack: Value<'g>) -> Self {
        Self::select(self.high.abs().le((self.radius.finite() + slack.finite()) * 4.0), self.number(0.0), self)
    }

    /// The same, given the `step` that it stands for. A result below the normal numbers has no sure digits.
    pub fn allowing_for_underflow(self, step: Value<'g>) -> Self {
        let [a, b, _] = step.arguments();
        let is_exact = match step.op() {
            Some(Op::Multiply) => a.is(0.0) | b.is(0.0),
            Some(Op::Divide | Op::Power) => a.is(0.0),
            Some(op) if can_underflow(op) => a.abs().is(f64::INFINITY),
            _ => return self,
        };
        let is_lost = self.high.abs().lt(f64::MIN_POSITIVE) & !is_exact;
        Self { radius: is_lost.select(f64::MIN_POSITIVE, self.radius), ..self }
    }

    /// A bound on the error of `rounded`, which stands for this number.
    pub fn error_of(self, rounded: Value<'g>) -> Value<'g> {
        let gap = if rounded == self.high { self.low } else { (self.high - rounded + self.low).finite() };
        gap.abs() + self.radius
    }

    pub fn sqrt(self) -> Self {
        let root = self.high.sqrt();
        let rest = ((-root).fma(root, self.high) + self.low) / (root * 2.0);
        Self::of_sum(root, rest, (self.radius / root).least(self.radius.sqrt()) + root * WIDE_ROUNDING)
    }

    /// Arithmetic keeps both words. A function rounds to one, and takes in the low words by its slope.
    pub fn apply(op: Op, [a, b, c]: [Self; 3]) -> Self {
        match op {
            Op::Add => a + b,
            Op::Total => {
                let (count, high) = (b.high, a.high.total(b.high));
                // The terms, less a share each of their rounded sum, leave what that lost.
                let rest = a - Self::from(high) / count.into();
                let radius = a.radius.total(count) + a.high.abs().total(count) * count * WIDE_ROUNDING;
                Self::of_sum(high, rest.high.total(count) + rest.low.total(count), radius)
            }
            Op::Negate => -a,
            Op::Multiply => a * b,
            Op::Divide => a / b,
            Op::Sqrt => a.sqrt(),
            Op::Pick => Self::select(a.high.lt(0.0), b, c),
            _ if is_choice(op) => Self::select(a.high, b, c),
            // Beside ±1 the distance from there is what has digits: 1 - |sin| = cos² / (1 + |sin|).
            Op::Sin | Op::Cos => {
                let (own, other) =
                    (a.function(op, [b, c]), a.function(if op == Op::Sin { Op::Cos } else { Op::Sin }, [b, c]));
                let drop = other.high.square() / (own.high.abs() + 1.0);
                let radius = other.radius * other.high.abs() * 2.0 + drop * (3.0 * f64::EPSILON);
                let near_one = Self::of_sum(drop.number(1.0), -drop, radius).scaled(own.high.map(Op::Sign));
                Self::select(drop.lt(0.1), near_one, own)
            }
            Op::Exp => Self::select(
                a.high.abs().lt(0.25),
                a.function(Op::Expm1, [b, c]) + a.number(1.0),
                a.function(op, [b, c]),
            ),
            _ => a.function(op, [b, c]),
        }
    }

    fn function(self, op: Op, [second, third]: [Self; 2]) -> Self {
        let (all, highs) = ([self, second, third], [self.high, second.high, third.high]);
        let (value, [by_own, by_second, by_third]) = (apply(op, &highs[..op.arity()]), partials(op, highs));
        let own = self.high.is(0.0).select(0.0, own_error(op, highs, value));
        let low = by_own.times(self.low) + by_second.times(second.low) + by_third.times(third.low);
        Self::of_sum(value, low, carried(op, highs, all.map(|own| own.radius)) + own)
    }
}

impl Neg for DoubleDouble<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl Add for DoubleDouble<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let (high, error) = (self.high + other.high, apply(Op::SumError, &[self.high, other.high]));
        match (self.literal(), other.literal()) {
            (Some(0.0), _) => other,
            (_, Some(0.0)) => self,
            _ if self.is_one_word() && other.is_one_word() => {
                Self { high, low: error.finite(), radius: self.radius + other.radius }
            }
            _ => {
                let own = (self.low.abs() + other.low.abs()) * f64::EPSILON;
                Self::of_sum(high, error + (self.low + other.low), self.radius + other.radius + own)
            }
        }
    }
}

impl Sub for DoubleDouble<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for DoubleDouble<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        for (factor, rest) in [(self, other), (other, self)] {
            if factor.literal().is_some_and(|factor| factor.is_finite() && factor.to_bits() << 12 == 0) {
                return rest.scaled(factor.high);
            }
        }
        let high = self.high * other.high;
        let error = self.high.fma(other.high, -high);
        let radius = self.high.abs().times(other.radius) + other.high.abs().times(self.radius);
        if self.is_one_word() && other.is_one_word() {
            return Self { high, low: error.finite(), radius };
        }
        let cross = self.high * other.low + self.low * other.high;
        Self::of_sum(high, error + cross, radius + high.abs() * WIDE_ROUNDING)
    }
}

impl Div for DoubleDouble<'_> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        if let Some(1.0 | -1.0) = other.literal() {
            return self.scaled(other.high);
        }
        let quotient = self.high / other.high;
        let rest = ((-quotient).fma(other.high, self.high) + self.low - quotient * other.low) / other.high;
        let radius = (self.radius + quotient.abs().times(other.radius)) / other.high.abs();
        Self::of_sum(quotient, rest, radius + rest.abs().finite() * (2.0 * f64::EPSILON))
    }
}
