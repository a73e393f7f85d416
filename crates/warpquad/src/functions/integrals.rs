//! The exponential integrals and Dawson's, each scaled to be completely monotone, and the elliptic integrals.

use super::{
    bessel::{falling, falling_region},
    *,
};

/// Below this the exact slopes of the entire functions cancel, and beyond its reciprocal so do all.
const NEAR: f64 = 1e-6;
/// Carlson's integrals are bounded while each argument stays within this angle.
const WIDEST_ANGLE: f64 = 1.5;

/// e^x E1(x).
pub static EXP1_SCALED: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    derivative: |[a, ..], value| a.gt(1.0 / NEAR).select(-value / a, value - 1.0 / a),
    own_error: |_, size| size * 64.0,
    leaves_domain: below_zero,
    real: |[a, ..]| falling(Op::Exp1Scaled, a.range),
    region: |[z, ..]| falling_region(Op::Exp1Scaled, z, z.lift.number(1.0)),
    envelope: |[a, ..], level| {
        let logarithm = -a.log() + a.number(1.2);
        far(a, level, -1.0, [-0.52, 0.0]).like(a.real.logs.high.le(0.0), logarithm, a.real.logs.numbers(-0.75, 0.0))
    },
    rounding: |[error, ..], [a, ..], _| Rounding::relative(error.total_relative(a) * 2.5 + 64.0),
};

/// e^-x (Ei(x) - log x - γ) / x, which is the Laplace transform of -log(1 - s) on [0, 1].
pub static EIN_SCALED: Record = Record {
    landmarks: Landmarks::ZerosAndTurns,
    derivative: |[a, ..], value| {
        let exact = (-(-a).map(Op::Expm1) / a - value) / a - value;
        a.lt(NEAR).select(-0.75, a.gt(1.0 / NEAR).select(value / a * -2.0, exact))
    },
    real: |[a, ..]| falling(Op::EinScaled, a.range),
    // Its logarithm is half again as steep as those of the others.
    region: |[z, ..]| falling_region(Op::EinScaled, z, z.lift.number(1.6)),
    envelope: |[a, ..], level| far(a, level, -2.0, [-0.75, 0.4]),
    ..EXP1_SCALED
};

/// Dawson's integral of √x, over √x.
pub static DAWSON_SCALED: Record = Record {
    derivative: |[a, ..], value| {
        let far = -value / a * (1.0 + (0.5 + 1.25 / a) / a);
        a.lt(NEAR).select(-2.0 / 3.0, a.gt(0.02 / NEAR).select(far, (1.0 - value) / (a * 2.0) - value))
    },
    real: |[a, ..]| falling(Op::DawsonScaled, a.range),
    region: |[z, ..]| falling_region(Op::DawsonScaled, z, z.lift.number(1.0)),
    envelope: |[a, ..], level| far(a, level, -1.0, [-0.7, -0.44]),
    ..EIN_SCALED
};

/// R_F(a, b, 1). It is singular where both are 0, so a recipe puts first the one that may vanish with the other.
pub static CARLSON_F: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::None,
    turns: Turns::Own,
    derivative: |[a, b, _], _| third_in(a, b) * (-1.0 / 6.0),
    own_error: |_, size| size * 32.0,
    leaves_domain: |[a, b, _]| !a.is_nonnegative() | !b.is_nonnegative(),
    real: |[a, b, _]| carlson(Op::CarlsonF, a.range, b.range).into(),
    region: |[a, b, _]| carlson_region(Op::CarlsonF, a, b),
    envelope: |[a, ..], level| logarithmic(a, level, 1.1),
    rounding: |[of_a, of_b, _], [a, b, _], _| {
        let of_second = b.range.high.is(0.0).select(0.0, of_b.total_relative(b));
        Rounding::relative(of_a.total_relative(a) + of_second + 32.0)
    },
};

/// R_D(a, b, 1).
pub static CARLSON_D: Record = Record {
    derivative: |[a, b, _], _| {
        let a = (a - 1.0).abs().lt(NEAR).select(1.0 - NEAR, a);
        (apply(Op::CarlsonD, &[a, b]) - third_in(a, b)) / ((1.0 - a) * 2.0)
    },
    real: |[a, b, _]| carlson(Op::CarlsonD, a.range, b.range).into(),
    region: |[a, b, _]| carlson_region(Op::CarlsonD, a, b),
    envelope: |[a, ..], level| logarithmic(a, level, 2.2),
    ..CARLSON_F
};

/// E(1 - a), which is the integral of √(cos² + a sin²) over a quarter turn.
pub static ELLIPTIC_E: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| apply(Op::CarlsonD, &[a, a.number(0.0)]) / 6.0,
    own_error: |_, size| size * 32.0,
    leaves_domain: below_zero,
    real: |[a, ..]| second_kind(a.range).into(),
    // The root has at most half the angle of z, and loses at most the cosine of that in its size, and again in the sum.
    region: |[z, ..]| {
        let (angle, one) = (z.angle * 0.5, z.angle.number(1.0));
        let factors = Interval { low: angle.cos_below().max(0.0).square().down(), high: one };
        let sizes = (second_kind(z.modulus) * factors).each(Value::abs);
        (Region::sector(sizes, sizes.log(), angle, one), angle.lt(WIDEST_ANGLE) & z.sign.gt(0.0))
    },
    envelope: |[a, ..], level| far(a, level, 0.5, [0.0, 0.46]),
    rounding: |[error, ..], [a, ..], _| {
        // Its slope grows as log(16 / a) / 4 toward 0.
        const STEEPEST: f64 = 200.0;
        Rounding::relative(error.total_relative(a).least(error.total(a) * STEEPEST) + 32.0)
    },
};

/// It rises from 1.
fn second_kind(a: Interval) -> Interval {
    let range = a.outward().at_least(0.0).each(|end| end.map(Op::EllipticE));
    roughly(range, roughness(a.low)).outward_in_range()
}

/// From 1 on, the logarithm of the function over a^`power` is within `logs`.
fn far<'g>(a: Envelope<'g>, level: Envelope<'g>, power: f64, [low, high]: [f64; 2]) -> Envelope<'g> {
    let logs = a.real.logs;
    level.like(logs.low.ge(0.0), a.power(logs.number(power), level.real), logs.numbers(low, high))
}

/// Up to 1, a function that grows as log a is below e^`factor` a^-0.1.
fn logarithmic<'g>(a: Envelope<'g>, level: Envelope<'g>, factor: f64) -> Envelope<'g> {
    let logs = a.real.logs;
    level.like(logs.high.le(0.0), a.power(logs.number(-0.1), level.real), logs.numbers(f64::NEG_INFINITY, factor))
}

/// R_D(b, 1, a).
fn third_in<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    apply(Op::CarlsonD, &[1.0 / a, b / a]) / (a * a.sqrt())
}

/// Each falls with either argument.
fn carlson<'g>(op: Op, a: Interval<'g>, b: Interval<'g>) -> Interval<'g> {
    let [a, b] = [a, b].map(|own| own.outward().at_least(0.0));
    let range = Interval { low: apply(op, &[a.high, b.high]), high: apply(op, &[a.low, b.low]) };
    roughly(range, roughness(a.low)).outward_in_range()
}

/// Under the integral, t + z has at most the angle of z, and at least the cosine of half that times t + |z| as its size.
fn carlson_region<'g>(op: Op, a: Region<'g>, b: Region<'g>) -> (Region<'g>, Value<'g>) {
    let (angle, widest) = (a.angle.add_up(b.angle) * 0.5, a.angle.max(b.angle));
    let factors = Interval { low: angle.cos_below().max(0.0), high: (widest * 0.5).cos_below().inverse().up() };
    let sizes = (carlson(op, a.modulus, b.modulus) * factors).each(Value::abs);
    let is_analytic = widest.lt(WIDEST_ANGLE) & a.sign.gt(0.0) & b.sign.gt(0.0);
    (Region::sector(sizes, sizes.log(), angle, angle.number(1.0)), is_analytic)
}
