//! Where a complex step can lie: on a line in the variable, give or take a disc.
//!
//! With δ the variable's offset from the middle of a panel, the step is `centre` + `slope` × δ to within `radius`. The
//! line is exact, so terms that cancel cost only their curvature. On a tail there is no line, and the disc is multiplied
//! by a power of the ratio r ≥ 1 of distances from the tail's start. All is in f64.

use std::ops::{Add, Mul, Neg};

use super::{Interval, Select, Value, apply, selectable};
use crate::formula::Op;

/// Each step's radius gains this share of its size, which covers rounding and the error of an ordinary row's constants.
const SLACK: f64 = 1e-6;
/// Sizes stay between this and its reciprocal, so that no square leaves f64. A greater one counts as unbounded.
const TINY: f64 = 1e-140;
/// The roundings of one complex operation, relative to the size of its result.
const OF_A_STEP: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct Complex<'g> {
    pub real: Value<'g>,
    pub imaginary: Value<'g>,
}

selectable!(Complex: real, imaginary);

impl<'g> From<Value<'g>> for Complex<'g> {
    fn from(real: Value<'g>) -> Self {
        Self { real, imaginary: real.number(0.0) }
    }
}

impl<'g> Complex<'g> {
    fn size(self) -> Value<'g> {
        match (self.real.known(), self.imaginary.known()) {
            (_, Some(0.0)) => self.real.abs(),
            (Some(0.0), _) => self.imaginary.abs(),
            _ => (self.real.square() + self.imaginary.square()).sqrt(),
        }
    }

    fn scaled(self, factor: Value<'g>) -> Self {
        Self { real: self.real * factor, imaginary: self.imaginary * factor }
    }

    fn times_i(self) -> Self {
        Self { real: -self.imaginary, imaginary: self.real }
    }

    fn reciprocal(self) -> Self {
        Self { imaginary: -self.imaginary, ..self }.scaled(1.0 / self.size().square())
    }

    /// The principal one, off the negative axis.
    fn sqrt(self) -> Self {
        let larger = ((self.size() + self.real.abs()) * 0.5).sqrt();
        let lesser = self.imaginary * 0.5 / larger;
        let on_the_left = Self { real: lesser.abs(), imaginary: self.imaginary.lt(0.0).select(-larger, larger) };
        Self::select(self.real.lt(0.0), on_the_left, Self { real: larger, imaginary: lesser })
    }
}

impl Add for Complex<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { real: self.real + other.real, imaginary: self.imaginary + other.imaginary }
    }
}

impl Mul for Complex<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        self.scaled(other.real).add(self.times_i().scaled(other.imaginary))
    }
}

/// How far the variable goes from the middle of the panel: in any direction, and off the real axis.
#[derive(Clone, Copy)]
pub struct Offsets<'g> {
    pub reach: Value<'g>,
    pub lift: Value<'g>,
}

#[derive(Clone, Copy)]
pub struct Disc<'g> {
    pub centre: Complex<'g>,
    pub slope: Complex<'g>,
    /// It is infinite or NaN unless the step is analytic, and on its principal branch.
    pub radius: Value<'g>,
    pub offsets: Offsets<'g>,
    pub power: Value<'g>,
    /// A sample's error, in roundings.
    pub error: Value<'g>,
}

impl<'g> Disc<'g> {
    /// A real step that is within `radius` of `centre`.
    pub fn new(centre: Value<'g>, radius: Value<'g>, offsets: Offsets<'g>) -> Self {
        let (zero, radius) = (centre.number(0.0), radius + centre.abs() * SLACK);
        Self { centre: centre.into(), slope: zero.into(), radius, offsets, power: zero, error: zero }
    }

    /// How far it goes from its centre.
    fn spread(self) -> Value<'g> {
        self.slope.size() * self.offsets.reach + self.radius
    }

    pub fn greatest(self) -> Value<'g> {
        self.centre.size() + self.spread()
    }

    /// The least that its size can be. This is NaN if that may be 0.
    fn least(self) -> Value<'g> {
        let least = self.centre.size() - self.spread();
        least.gt(TINY).select(least, f64::NAN)
    }

    /// The same, and NaN also if it may reach the negative axis.
    fn least_off_cut(self) -> Value<'g> {
        let Complex { real, imaginary } = self.centre;
        (real.gt(0.0) | imaginary.abs().gt(self.spread())).select(self.least(), f64::NAN)
    }

    /// Half the width of its real part.
    pub fn real_spread(self) -> Value<'g> {
        let Offsets { reach, lift } = self.offsets;
        (self.slope.real.abs() * reach + self.slope.imaginary.abs() * lift).min(self.slope.size() * reach) + self.radius
    }

    pub fn real(self) -> Interval<'g> {
        Interval { low: self.centre.real - self.real_spread(), high: self.centre.real + self.real_spread() }
    }

    pub fn times_i(self) -> Self {
        Self { centre: self.centre.times_i(), slope: self.slope.times_i(), ..self }
    }

    /// With the rounding of the step that made it.
    fn rounded(self) -> Self {
        let size = self.greatest();
        let radius = size.lt(1.0 / TINY).select(self.radius + size * SLACK + TINY, f64::INFINITY);
        Self { radius, error: self.error + size * OF_A_STEP, ..self }
    }

    /// A function with this `value` and `derivative` at the centre, which strays from its tangent by at most `rest`, and
    /// is nowhere steeper than `steepest`.
    fn through(self, [value, derivative]: [Complex<'g>; 2], [rest, steepest]: [Value<'g>; 2]) -> Self {
        let (slope, radius) = (self.slope * derivative, self.radius * derivative.size() + rest);
        Self { centre: value, slope, radius, error: self.error * steepest, ..self }.rounded()
    }

    /// The same step as a multiple of r^`power`, which is no less than its own.
    fn over(self, power: Value<'g>) -> Self {
        let is_lower = self.power.lt(power);
        let centre = Complex::select(is_lower, self.centre.scaled(power.number(0.5)), self.centre);
        Self { centre, radius: self.radius + is_lower.select(self.centre.size() * 0.5, 0.0), power, ..self }
    }

    pub fn reciprocal(self) -> Self {
        let (value, least) = (self.centre.reciprocal(), self.least());
        let rest = (self.spread() / self.centre.size()).square() / least;
        let own = self.through([value, value * value.scaled(least.number(-1.0))], [rest, 1.0 / least.square()]);
        Self { power: -self.power, ..own }
    }

    /// Each remainder here is the sum of the sizes of Taylor's further terms.
    pub fn sqrt(self) -> Self {
        let (value, [root, least_root]) =
            (self.centre.sqrt(), [self.centre.size(), self.least_off_cut()].map(Value::sqrt));
        let rest = (self.spread() / (root + least_root)).square() * 0.5 / root;
        let own = self.through([value, value.reciprocal().scaled(root.number(0.5))], [rest, 0.5 / least_root]);
        Self { power: self.power * 0.5, ..own }
    }

    /// That of a power of r is unbounded.
    pub fn log(self) -> Self {
        let (size, least) = (self.centre.size(), self.least_off_cut());
        let value =
            Complex { real: size.log(), imaginary: apply(Op::Atan2, &[self.centre.imaginary, self.centre.real]) };
        let rest = self.power.is(0.0).select(self.spread().square() * 0.5 / (size * least) + SLACK, f64::INFINITY);
        let own = self.through([value, self.centre.reciprocal()], [rest, 1.0 / least]);
        Self { error: own.error + OF_A_STEP, ..own }
    }

    /// A wide disc's exponential is better held in a disc round 0. If Re z ≤ -c r^p, then |e^z| ≤ e^-c r^-cp.
    pub fn exp(self) -> Self {
        let z = self.over(self.power.max(0.0));
        let (spread, highest, zero) = (z.spread(), z.real().high, z.power.number(0.0));
        let (size, greatest) = (z.centre.real.exp(), highest.exp());
        let value = Complex { real: z.centre.imaginary.cos(), imaginary: z.centre.imaginary.sin() }.scaled(size);
        let rest = size * spread.square() * (0.5 + spread * 0.22);
        let near = z.through([value; 2], [rest, greatest]);
        let (is_near, is_bounded) = (spread.le(1.0) & z.power.is(0.0), z.power.is(0.0) | highest.lt(0.0));
        let far = Self {
            error: z.error * greatest,
            ..Self::new(zero, is_bounded.select(greatest, f64::INFINITY), z.offsets)
        };
        let far = far.rounded();
        Self {
            centre: Complex::select(is_near, near.centre, far.centre),
            slope: Complex::select(is_near, near.slope, far.slope),
            radius: is_near.select(near.radius, far.radius),
            power: z.power.times(highest),
            ..far
        }
    }

    /// To an `exponent` that ignores the variable. A real one keeps the power of r.
    pub fn pow(self, exponent: Self) -> Self {
        let is_real = exponent.centre.imaginary.is(0.0);
        let own = (Self { power: is_real.select(0.0, self.power), ..self }.log() * exponent).exp();
        Self { power: own.power + is_real.select(self.power * exponent.centre.real, 0.0), ..own }
    }
}

impl Neg for Disc<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.times_i().times_i()
    }
}

impl Add for Disc<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let [a, b] = [self, other].map(|term| term.over(self.power.max(other.power)));
        let (centre, slope) = (a.centre + b.centre, a.slope + b.slope);
        Self { centre, slope, radius: a.radius + b.radius, error: a.error + b.error, ..a }.rounded()
    }
}

impl Mul for Disc<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let (a, b) = (self, other);
        Self {
            centre: a.centre * b.centre,
            slope: a.centre * b.slope + a.slope * b.centre,
            radius: a.centre.size() * b.radius + b.centre.size() * a.radius + a.spread() * b.spread(),
            power: a.power + b.power,
            error: a.error * b.greatest() + b.error * a.greatest(),
            ..a
        }
        .rounded()
    }
}
