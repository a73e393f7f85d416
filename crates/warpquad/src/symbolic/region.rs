//! Where a step can lie while the variable stays in an ellipse round a panel.
//!
//! The step is real on the panel, so its values are symmetric about the real axis. They are held in a rectangle, which
//! suits sums, and in a sector, which suits products and powers. A tape keeps only the parts that its result needs.

use std::{
    f64::consts::FRAC_2_PI,
    ops::{Add, Mul, Neg},
};

use super::{Interval, Real, Select, Value, selectable};

/// Moduli up to e to this power, and down to its reciprocal, can be added in f64 as they are.
const PLAIN_LOG: f64 = 600.0;

#[derive(Clone, Copy)]
pub struct Region<'g> {
    /// Holds Re z, and |Im z| is at most `lift`.
    pub real: Interval<'g>,
    pub lift: Value<'g>,
    /// Holds |z| and its logarithm.
    pub modulus: Interval<'g>,
    pub logs: Interval<'g>,
    /// The argument of `sign` × z, followed from the panel, is within ±`angle`. That is infinite if z may be 0.
    pub angle: Value<'g>,
    pub sign: Value<'g>,
    /// It is the ellipse that fills its rectangle, as a line in t is round a panel in t.
    pub is_ellipse: Value<'g>,
}

selectable!(Region: real, lift, modulus, logs, angle, sign, is_ellipse);

/// A bound on atan(y / x). y / atan(y) is convex, so it lies above its tangents at 0, 1 and ∞.
fn angle_above<'g>(y: Value<'g>, x: Value<'g>) -> Value<'g> {
    let divisor = x.max(x * 0.8105 + y * 0.4626).max(x * 0.4052 + y * (FRAC_2_PI - 1e-5));
    x.gt(0.0).select((y / divisor).up(), f64::INFINITY)
}

impl<'g> Value<'g> {
    /// The least cosine up to this angle, from Taylor's series.
    pub fn cos_below(self) -> Self {
        let square = self.square();
        let series = 1.0 - square * (0.5 - square * (1.0 / 24.0 - square * (1.0 / 720.0)));
        series.down().greatest(-1.0)
    }
}

impl<'g> Region<'g> {
    /// A step that is constant on the panel.
    pub fn constant(value: Real<'g>) -> Self {
        let Real { range, logs } = value;
        let (zero, sign) = (range.low.number(0.0), range.low.lt(0.0).select(-1.0, 1.0));
        Self { real: range, lift: zero, modulus: range.abs(), logs, angle: zero, sign, is_ellipse: zero }
    }

    pub fn number(self, value: f64) -> Self {
        Self::constant(self.real.number(value).into())
    }

    pub fn rectangle(real: Interval<'g>, lift: Value<'g>) -> Self {
        Self::filling(real, lift, lift.number(0.0))
    }

    /// The ellipse that fills the rectangle, which must be wider than high.
    pub fn ellipse(real: Interval<'g>, lift: Value<'g>) -> Self {
        Self::filling(real, lift, lift.number(1.0))
    }

    fn filling(real: Interval<'g>, lift: Value<'g>, is_ellipse: Value<'g>) -> Self {
        let size = real.abs();
        // √(x² + y²) is at most x + y² / 2x.
        let corner = size.high.add_up(lift.times_up((lift.over(size.high) * 0.5).least(1.0)));
        let (modulus, sign) =
            (Interval { high: is_ellipse.select(size.high, corner), ..size }, real.low.lt(0.0).select(-1.0, 1.0));
        // The tangent from 0 to an ellipse has the slope lift / √(near × far).
        let run = is_ellipse.select(size.low.sqrt() * size.high.sqrt(), size.low);
        Self { real, lift, modulus, logs: modulus.log(), angle: angle_above(lift, run), sign, is_ellipse }
    }

    pub fn sector(modulus: Interval<'g>, logs: Interval<'g>, angle: Value<'g>, sign: Value<'g>) -> Self {
        let cosine = angle.cos_below();
        let inner = cosine.times_down(cosine.gt(0.0).select(modulus.low, modulus.high));
        let real = Interval { low: inner, high: modulus.high };
        let real = Interval::select(sign.lt(0.0), -real, real);
        Self {
            real,
            lift: modulus.high.times_up(angle.least(1.0)),
            modulus,
            logs,
            angle,
            sign,
            is_ellipse: sign.number(0.0),
        }
    }

    /// All that is within `radius` of a real `range`.
    pub fn around(range: Interval<'g>, radius: Value<'g>) -> Self {
        Self::rectangle(range + Interval::within(radius), radius)
    }

    pub fn is_single(self) -> bool {
        self.real.is_single()
    }

    pub fn has_no_zero_or_pole(self) -> Value<'g> {
        self.logs.is_finite()
    }

    /// The same with a further bound on the logarithm of its size. In f32 only that is kept.
    pub fn with_logs(self, logs: Interval<'g>) -> Self {
        Self { logs: if self.is_single() { logs } else { self.logs.meet(logs) }, ..self }
    }

    /// The same with a further rectangle that holds it.
    pub fn within(self, real: Interval<'g>, lift: Value<'g>) -> Self {
        Self { real: self.real.meet(real), lift: self.lift.least(lift), is_ellipse: lift.number(0.0), ..self }
    }

    pub fn meet(self, other: Self) -> Self {
        Self {
            modulus: self.modulus.meet(other.modulus),
            logs: self.logs.meet(other.logs),
            angle: self.angle.least(other.angle),
            sign: other.angle.lt(f64::INFINITY).select(other.sign, self.sign),
            ..self.within(other.real, other.lift)
        }
    }

    /// The product with a constant.
    pub fn scaled(self, factor: Self) -> Self {
        let modulus = self.modulus * factor.modulus;
        let (real, lift) = (self.real * factor.real, self.lift.times_up(factor.modulus.high));
        Self { real, lift, modulus, logs: self.logs + factor.logs, sign: self.sign * factor.sign, ..self }
    }

    pub fn square(self) -> Self {
        let (size, one) = (self.real.abs(), self.sign.number(1.0));
        let low = size.low.times_down(size.low).add_down(-self.lift.times_up(self.lift));
        let rectangle = Interval { low, high: size.high.times_up(size.high) };
        Self::sector(self.modulus.square(), self.logs + self.logs, self.angle * 2.0, one)
            .within(rectangle, size.high.times_up(self.lift) * 2.0)
    }

    pub fn reciprocal(self) -> Self {
        Self::sector(self.modulus.inverse(), -self.logs, self.angle, self.sign)
    }

    pub fn exp(self) -> Self {
        Self::sector(self.real.exp(), self.real, self.lift, self.sign.number(1.0))
    }

    pub fn log(self) -> Self {
        Self::rectangle(self.logs, self.angle)
    }

    /// The modulus, the angle and the sign of a sum, given its terms' moduli in any one unit.
    fn sector_of_sum(self, a: Interval<'g>, other: Self, b: Interval<'g>) -> (Interval<'g>, Value<'g>, Value<'g>) {
        // A term that is always the larger keeps the sum within asin(ratio) of its own direction.
        let first_leads = a.low.gt(b.high);
        let (leader, rest) = (first_leads.select(a.low, b.low), first_leads.select(b.high, a.high));
        let ratio = rest.over(leader);
        let turn = ratio.lt(1.0).select((ratio * (1.0 + ratio.square() * 0.571)).up(), f64::INFINITY);
        let led_angle = first_leads.select(self.angle, other.angle).add_up(turn);
        // Two terms that are less than π apart have their sum between them.
        let cosine = ((self.angle + other.angle) * 0.5).cos_below();
        let are_alike = self.sign.is(other.sign) & cosine.gt(0.0);
        let between = are_alike.select(a.low.add_down(b.low).times_down(cosine), 0.0);
        let modulus = Interval { low: between.greatest(leader.add_down(-rest)).abs(), high: a.high.add_up(b.high) };
        let angle = led_angle.least(are_alike.select(self.angle.max(other.angle), f64::INFINITY));
        (modulus, angle, first_leads.select(self.sign, other.sign))
    }
}

impl Neg for Region<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { real: -self.real, sign: -self.sign, ..self }
    }
}

impl<'g> Add for Region<'g> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let is_ellipse = match (self.lift.known(), other.lift.known()) {
            (Some(0.0), _) => other.is_ellipse,
            (_, Some(0.0)) => self.is_ellipse,
            _ => self.lift.number(0.0),
        };
        let rectangle = Self::filling(self.real + other.real, self.lift.add_up(other.lift), is_ellipse);
        if rectangle.is_single() && is_ellipse.known() == Some(1.0) {
            return rectangle;
        }
        if rectangle.is_single() {
            let (modulus, angle, sign) = self.sector_of_sum(self.modulus, other, other.modulus);
            let sum = Self { modulus, angle, sign, ..rectangle }.meet(rectangle);
            return Self { logs: sum.modulus.log(), is_ellipse, ..sum };
        }
        let largest = self.logs.high.max(other.logs.high).finite();
        let is_plain = largest.abs().lt(PLAIN_LOG);
        let unit = Interval::point(is_plain.select(0.0, largest));
        let in_units = |term: Self| Interval::select(is_plain, term.modulus, (term.logs - unit).rough_exp());
        let (modulus, angle, sign) = self.sector_of_sum(in_units(self), other, in_units(other));
        let size = modulus.meet(Interval::select(is_plain, rectangle.modulus, unit.everything())).each(Value::abs);
        let (logs, modulus) = (size.log() + unit, Interval::select(is_plain, size, rectangle.modulus));
        Self { is_ellipse, ..Self { modulus, logs, angle, sign, ..rectangle }.meet(Self { logs, ..rectangle }) }
    }
}

impl Region<'_> {
    fn sector_of_product(self, other: Self) -> Self {
        let Real { range: modulus, logs } = Real::new(self.modulus * other.modulus, self.logs + other.logs);
        Self::sector(modulus, logs, self.angle.add_up(other.angle), self.sign * other.sign)
    }

    /// The product with its rectangle too, which in f32 is seldom worth its steps.
    pub fn times_closely(self, other: Self) -> Self {
        let lift = self.real.abs().high.times_up(other.lift).add_up(other.real.abs().high.times_up(self.lift));
        let real = self.real * other.real + Interval::within(self.lift.times_up(other.lift));
        self.sector_of_product(other).within(real, lift)
    }
}

impl Mul for Region<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let product = self.sector_of_product(other);
        if product.is_single() { product } else { self.times_closely(other) }
    }
}
