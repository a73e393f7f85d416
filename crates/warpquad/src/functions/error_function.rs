//! The error function and its complements.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2};

use super::{
    bessel::{falling, falling_region, falling_rounding},
    *,
};

pub static ERF: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    // erf(z) / z is the mean of the derivative from 0 to z.
    zeros: Zeros::Simple(Passage {
        slope: FRAC_2_SQRT_PI,
        over_argument: Some(|z| Interval::up_to(z.lift.square().up() + 0.121)),
    }),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| (-a.square()).exp() * FRAC_2_SQRT_PI,
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| a.range.rising(Op::Erf).meet(a.range.numbers(-1.0, 1.0)).into(),
    region: |[z, ..]| entire(Region::around(z.real.rising(Op::Erf), drift(z))),
    envelope: level,
    rounding: saturating,
};

pub static ERFC: Record = Record {
    growth: Growth::Vanishing,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| (-a.square()).exp() * -FRAC_2_SQRT_PI,
    own_error: |_, size| size * 8.0,
    leaves_domain: never,
    real: |[a, ..]| erfc(a.range),
    // erfc z = e^(-z²) erfcx z. In the right half-plane, |erfcx| falls off the axis, and its logarithm's slope is below 1.2.
    region: |[z, ..]| {
        let on_axis = erfc(z.real);
        let anywhere = Region::around(on_axis.range, drift(z));
        let logs = on_axis.logs + Interval { low: z.lift * -1.2, high: z.lift.square().up() };
        let on_right = Region::sector(logs.exp(), logs, z.lift.times_up(z.real.high * 2.0 + 1.2), z.sign.number(1.0));
        let is_right = z.real.is_nonnegative();
        let high = logs.high.add_up(is_right.select(0.0, 0.5));
        let region = Region::select(is_right, on_right.meet(anywhere), anywhere);
        entire(region.with_logs(Interval { high, ..region.logs }))
    },
    envelope: |[a, ..], level| {
        level.like(a.real.range.is_nonnegative(), (-a.square()).exp(), Interval::up_to(a.real.logs.low.number(0.0)))
    },
    rounding: |[error, ..], [a, ..], value| {
        Rounding::of_function(
            error.total(a) * (a.range.high.max(0.0) * 2.0 + 1.2) + 4.0,
            error.relative.number(0.0),
            value,
        )
    },
};

pub static ERFCX: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    // Far out the exact form cancels, and the function falls as a power.
    derivative: |[a, ..], value| {
        // Far out the exact one cancels, and its series gives 13 digits.
        let far = -value / a * (1.0 - (1.0 - 2.5 / a.square()) / a.square());
        a.gt(300.0).select(far, a * value * 2.0 - FRAC_2_SQRT_PI)
    },
    own_error: |_, size| size * 8.0,
    leaves_domain: never,
    real: |[a, ..]| falling(Op::Erfcx, a.range),
    region: |[z, ..]| falling_region(Op::Erfcx, z, z.lift.number(1.0)),
    envelope: |[a, ..], level| level.like(a.real.logs.low.ge(0.0), a.reciprocal(), a.real.logs.numbers(-0.86, -0.57)),
    rounding: falling_rounding,
};

/// How far the error function moves off the axis.
fn drift(z: Region) -> Value {
    let steepest = (Interval::point(z.lift).square() - z.real.square()).exp().high;
    z.lift.times_up(steepest).times_up(1.129)
}

/// From 0 on, erfcx a lies between 1 / (1 + 2a) and 1.
fn erfc(a: Interval) -> Real {
    let (right, range) = (a.at_least(0.0), a.falling(Op::Erfc).outward_in_range());
    let scaled =
        Interval { low: -(right + right + a.number(1.0)).log().high, high: a.low.lt(0.0).select(LN_2.next_up(), 0.0) };
    Real::with_loose_logs(range.meet(a.numbers(0.0, 2.0)), scaled - right.square())
}
