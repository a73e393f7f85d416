//! Bounds on a step along a whole tail, which follow powers and exponentials out to 0 or to infinity.
//!
//! The tail is r ≥ 1, where r is the ratio of distances from its start. With λ = log r and μ = r - 1 - log r, neither
//! of which is negative, a band is c + pλ + qμ with an interval for each coefficient. The logarithm of a power of r is
//! a multiple of λ, and that of an exponential is a multiple of λ + μ.

use std::ops::{Add, Mul, Neg};

use super::{Interval, Real, Select, Value, selectable};

#[derive(Clone, Copy)]
pub struct Band<'g> {
    pub start: Interval<'g>,
    pub slope: Interval<'g>,
    pub bend: Interval<'g>,
}

selectable!(Band: start, slope, bend);

impl<'g> Band<'g> {
    pub fn level(start: Interval<'g>) -> Self {
        Self { start, slope: start.number(0.0), bend: start.number(0.0) }
    }

    fn each(self, function: impl Fn(Interval<'g>) -> Interval<'g>) -> Self {
        self.with(self, |own, _| function(own))
    }

    fn with(self, other: Self, function: impl Fn(Interval<'g>, Interval<'g>) -> Interval<'g>) -> Self {
        let [start, slope, bend] = [(self.start, other.start), (self.slope, other.slope), (self.bend, other.bend)];
        Self { start: function(start.0, start.1), slope: function(slope.0, slope.1), bend: function(bend.0, bend.1) }
    }

    pub fn scaled(self, factor: Interval<'g>) -> Self {
        self.each(|own| own * factor)
    }

    pub fn never_rises(self) -> Value<'g> {
        self.slope.is_nonpositive() & self.bend.is_nonpositive()
    }

    pub fn range(self) -> Interval<'g> {
        let highest = |band: Self| band.never_rises().select(band.start.high, f64::INFINITY);
        Interval { low: -highest(-self), high: highest(self) }
    }

    /// Of two bands round one thing, the edges that are the nearer in the long run.
    pub fn meet(self, other: Self) -> Self {
        let is_lower = |a: Self, b: Self| {
            let is_known = |own: Self| (own.start.high + own.slope.high + own.bend.high).lt(f64::INFINITY);
            let by = |a: Interval<'g>, b: Interval<'g>, tie: Value<'g>| a.high.lt(b.high) | (a.high.is(b.high) & tie);
            let in_the_end = by(a.bend, b.bend, by(a.slope, b.slope, a.start.high.lt(b.start.high)));
            let is_nothing = |own: Self| own.start.high.is(f64::NEG_INFINITY);
            is_nothing(a) | (is_known(a) & !is_nothing(b) & (in_the_end | !is_known(b)))
        };
        let (takes_low, takes_high) = (is_lower(-self, -other), is_lower(self, other));
        self.with(other, |a, b| Interval {
            low: takes_low.select(a.low, b.low),
            high: takes_high.select(a.high, b.high),
        })
    }

    /// This band of sizes with the sign of `signs`.
    fn signed_as(self, signs: Interval<'g>) -> Self {
        self.each(|own| own.signed_as(signs))
    }

    /// Round its exponential. That lies above its tangent; and r^p lies on one side of 1 + p(r - 1), as Bernoulli says.
    fn exp(self) -> Self {
        let (start, p) = (self.start.exp(), self.slope);
        let is_tame = self.bend.is_nonpositive() & p.high.le(1.0);
        let high = is_tame.select(p.high.max(0.0), f64::INFINITY);
        let bend = self.bend.low.add_down((p.low.ge(1.0) & self.bend.is_nonnegative()).select(p.low, 0.0));
        let by_start = |low: Value<'g>| Interval { low: start.low.times_down(low), high: start.high.times_up(high) };
        Self { start, slope: by_start(p.low), bend: by_start(bend) }
    }

    /// Round the logarithm of the size of a value that has one sign. The logarithm lies under its tangent.
    fn log(self) -> Self {
        let Self { start, slope, bend } = self.each(|own| Interval::point(own.abs().high));
        let is_straight = bend.high.gt(0.0);
        let first = is_straight.select(start.high.max(slope.high).max(bend.high), start.high);
        let power = is_straight.select(1.0, slope.high.times(start.high.inverse()).up());
        let start = Interval::up_to(Interval::point(first).log().high);
        Self { slope: Interval { low: first.number(0.0), high: power }, ..Self::level(start) }
    }
}

impl Neg for Band<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.each(|own| -own)
    }
}

impl Add for Band<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.with(other, |a, b| a + b)
    }
}

/// A step's enclosure on the tail, with a band round its value and one round the logarithm of its size.
#[derive(Clone, Copy)]
pub struct Envelope<'g> {
    pub real: Real<'g>,
    pub value: Band<'g>,
    pub log: Band<'g>,
}

selectable!(Envelope: real, value, log);

impl<'g> From<Real<'g>> for Envelope<'g> {
    fn from(real: Real<'g>) -> Self {
        Self { real, value: Band::level(real.range), log: Band::level(real.logs) }
    }
}

/// log(e^a + e^b), from below and from above.
fn log_of_sum<'g>(a: Interval<'g>, b: Interval<'g>) -> Interval<'g> {
    let larger = Interval { low: a.low.max(b.low), high: a.high.max(b.high) };
    let gap = Interval { low: -(a.low - b.low).abs(), high: -(a.high - b.high).abs() }.each(|gap| gap.least(0.0));
    larger + (gap.exp() + gap.number(1.0)).log()
}

impl<'g> Envelope<'g> {
    pub fn number(self, value: f64) -> Self {
        self.real.number(value).into()
    }

    pub fn of_log(real: Real<'g>, log: Band<'g>) -> Self {
        let real = if real.is_single() { real } else { narrowed(real, log.range()) };
        Self { real, value: log.exp().signed_as(real.range).meet(Band::level(real.range)), log }
    }

    pub fn of_value(real: Real<'g>, value: Band<'g>) -> Self {
        Self { real, value, log: value.log().meet(Band::level(real.logs)) }
    }

    /// The same, knowing that `when` something holds, its size is that of `model` times e to some of `logs`.
    pub fn like(self, when: Value<'g>, model: Self, logs: Interval<'g>) -> Self {
        Self::of_log(self.real, Band::select(when, (model.log + Band::level(logs)).meet(self.log), self.log))
    }

    pub fn hull(self, other: Self) -> Self {
        let real = self.real.hull(other.real);
        Self::of_log(real, self.log.with(other.log, Interval::hull).meet(Band::level(real.logs)))
    }

    pub fn abs(self) -> Self {
        let (signs, sizes) = (self.real.range, Self::of_log(self.real.abs(), self.log));
        let value = Band::select(signs.is_nonpositive(), -self.value, sizes.value);
        Self { value: Band::select(signs.is_nonnegative(), self.value, value), ..sizes }
    }

    /// The product with a constant.
    pub fn scaled(self, factor: Real<'g>) -> Self {
        Self {
            real: self.real * factor,
            value: self.value.scaled(factor.range),
            log: self.log + Band::level(factor.logs),
        }
    }

    /// It lies above its tangent, which matters where the value grows more slowly than any power.
    pub fn square(self) -> Self {
        let (square, size) = (Self::of_log(self.real.square(), self.log + self.log), self.abs().value);
        let start = Interval::point(size.start.low);
        let lower = size.scaled(start + start) + Band::level(-start.square());
        let tangent = Band { start: Interval { high: start.low.number(f64::INFINITY), ..lower.start }, ..lower };
        Self { value: Band::select(start.low.gt(0.0), square.value.meet(tangent), square.value), ..square }
    }

    pub fn reciprocal(self) -> Self {
        Self::of_log(self.real.reciprocal(), -self.log)
    }

    /// Its size to a power, whose enclosure is `real`.
    pub fn power(self, exponent: Interval<'g>, real: Real<'g>) -> Self {
        Self::of_log(real, self.log.scaled(exponent))
    }

    pub fn exp(self) -> Self {
        Self::of_log(self.real.exp(), self.value)
    }

    pub fn log(self) -> Self {
        Self::of_value(self.real.log(), self.log)
    }

    /// Whether it is the larger all along the tail.
    pub fn leads(self, other: Self) -> Value<'g> {
        (other.log + -self.log).range().high.lt(0.0) | other.real.logs.high.is(f64::NEG_INFINITY)
    }
}

fn narrowed<'g>(real: Real<'g>, logs: Interval<'g>) -> Real<'g> {
    let range = real.range.meet(logs.exp().signed_as(real.range));
    Real {
        range: if real.range.low.is_nonnegative() { range.each(Value::abs) } else { range },
        logs: real.logs.meet(logs),
    }
}

impl Neg for Envelope<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { real: -self.real, value: -self.value, ..self }
    }
}

impl<'g> Add for Envelope<'g> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let (mut real, value) = (self.real + other.real, self.value + other.value);
        // The leader is the term whose least size lasts longer. A term that is 0 has no slope.
        let is_zero = |term: Self| term.real.logs.high.is(f64::NEG_INFINITY);
        let (a, b) = (self.log, other.log);
        let is_ahead = a.bend.low.gt(b.bend.low)
            | (a.bend.low.is(b.bend.low)
                & (a.slope.low.gt(b.slope.low) | (a.slope.low.is(b.slope.low) & a.start.low.gt(b.start.low))));
        let has_size = |log: Band<'g>| log.start.low.gt(f64::NEG_INFINITY);
        let is_first = is_zero(other) | (has_size(a) & (is_ahead | !has_size(b)));
        let (leader, rest) = (Self::select(is_first, self, other), Self::select(is_first, other, self));
        let (a, b) = (leader.log, Band::select(is_zero(rest), Band { start: rest.real.logs, ..leader.log }, rest.log));

        let (shares_sign, leads) = (self.real.range.shares_sign(other.real.range), leader.leads(rest));
        let is_parallel = a.slope.low.is(b.slope.low) & a.bend.low.is(b.bend.low);
        let added =
            log_of_sum(a.start, Interval { low: is_parallel.select(b.start.low, f64::NEG_INFINITY), ..b.start });
        let taken = (a.start + (a.start.number(1.0) - (b.start - a.start).exp()).at_least(0.0).log()).low;
        let low = shares_sign.select(added.low.greatest(a.start.low), leads.select(taken, f64::NEG_INFINITY));
        let steepest = a.with(b, |a, b| Interval { high: a.high.max(b.high), ..a });
        let log = Band { start: Interval { low, ..added }, ..steepest };
        if real.is_single() {
            return Self { real, value, log: log.meet(Band::level(real.logs)) };
        }
        let signs = Interval::select(leads, leader.real.range, real.range);
        real = real
            .meet(real.range.meet(value.range()).meet(real.range.numbers(0.0, f64::INFINITY).signed_as(signs)).into());
        let sum = Self::of_log(real, log.meet(Band::level(real.logs)));
        Self { value: value.meet(sum.value), ..sum }
    }
}

impl Mul for Envelope<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self::of_log(self.real * other.real, self.log + other.log)
    }
}
