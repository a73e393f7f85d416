//! The exponential and the hyperbolic functions.

use std::f64::consts::LN_2;

use super::*;

pub static EXP: Record = Record {
    growth: Growth::Vanishing,
    is_wave: false,
    landmarks: Landmarks::Turns,
    zeros: Zeros::None,
    // In a divisor such as `1 + exp(g)`, the step comes near g = 0.
    turns: Turns::AlsoAtZero,
    derivative: |_, value| value,
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| a.exp(),
    region: |[z, ..]| entire(z.exp()),
    envelope: |[a, ..], _| a.exp(),
    rounding: growing,
};

pub static EXPM1: Record = Record {
    growth: Growth::Steep,
    is_wave: false,
    landmarks: Landmarks::Turns,
    // (e^z - 1) / z is e^(z/2) sinh(z/2) / (z/2), and also the mean of the exponential from 0 to z.
    zeros: Zeros::Simple(Passage {
        slope: 1.0,
        over_argument: Some(|z| Interval {
            low: z.real.low * 0.5 + log_sinc_below(z.lift * 0.5),
            high: z.real.high.max(0.0),
        }),
    }),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| a.exp(),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| beyond_overflow(expm1(a.range), a.range.at_least(0.0)),
    region: |[z, ..]| entire(z.exp() + z.number(-1.0)),
    envelope: |[a, ..], level| level.like(a.real.range.low.ge(1.0), a.exp(), a.real.range.numbers(-0.46, 0.0)),
    rounding: growing_from_zero,
};

pub static SINH: Record = Record {
    growth: Growth::Steep,
    is_wave: false,
    landmarks: Landmarks::Turns,
    zeros: Zeros::Simple(Passage {
        slope: 1.0,
        over_argument: Some(|z| Interval { low: log_sinc_below(z.lift), high: z.real.abs().high }),
    }),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| a.map(Op::Cosh),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| beyond_overflow((expm1(a.range) - expm1(-a.range)) * a.range.number(0.5), a.range.abs()),
    region: |[z, ..]| entire((z.exp() + -(-z).exp()).scaled(z.number(0.5))),
    envelope: |[a, ..], level| level.like(a.real.logs.low.ge(0.0), a.abs().exp(), a.real.range.numbers(-0.84, -0.69)),
    rounding: growing_from_zero,
};

pub static COSH: Record = Record {
    growth: Growth::Steep,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    zeros: Zeros::None,
    turns: Turns::AlsoAtZero,
    derivative: |[a, ..], _| a.map(Op::Sinh),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| cosh(a.range),
    // |cosh z|² = sinh² x + cos² y, which is at least cosh² x times either of tanh² x and cos² y.
    region: |[z, ..]| {
        let (on_axis, cosine) = (cosh(z.real), z.lift.cos_below());
        let share = cosine.max(1.0 - 1.0 / on_axis.range.low).max(0.0).down();
        let shares = Interval { low: share, high: share.number(1.0) };
        let angle = cosine.gt(0.0).select(z.lift, share.gt(0.0).select(z.lift + 1.6, f64::INFINITY));
        entire(Region::sector(on_axis.range * shares, on_axis.logs + shares.log(), angle, share.number(1.0)))
    },
    envelope: |[a, ..], level| level.like(a.real.logs.low.number(1.0), a.abs().exp(), a.real.range.numbers(-0.7, 0.0)),
    rounding: growing,
};

pub static TANH: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    zeros: Zeros::Simple(THROUGH_ZERO),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| 1.0 / a.map(Op::Cosh).square(),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| a.range.rising(Op::Tanh).meet(a.range.numbers(-1.0, 1.0)).into(),
    region: |[z, ..]| {
        let steepest = (COSH.region)([z; 3]).0.modulus.square().inverse().high;
        entire(Region::around(z.real.rising(Op::Tanh), z.lift.times_up(steepest)))
    },
    envelope: level,
    rounding: saturating,
};

/// From sin(y) / y ≥ 1 - y²/6.
pub fn log_sinc_below(y: Value) -> Value {
    Interval::point((1.0 - y.square() * 0.1667).max(0.0)).log().low
}

/// In f32 the exponential has too few digits beside 0. There the function lies between a and a e^a.
fn expm1(a: Interval) -> Interval {
    if a.is_single() {
        return (a.exp() + a.number(-1.0)).meet(Interval { high: a.high.times_up(a.high.exp()).up(), ..a });
    }
    let Interval { low, high } = a.rising(Op::Expm1);
    Interval { low: low.min(f64::MAX).max(-1.0), high }
}

pub fn cosh(a: Interval) -> Real {
    let size = a.abs();
    let range = match a.is_single() {
        true => size.exp().each(|growth| (growth + 1.0 / growth) * 0.5).outward(),
        false => size.each(|end| end.map(Op::Cosh)).outward_in_range(),
    };
    let range = range.each(|end| end.max(1.0));
    Real::with_loose_logs(range, size + a.numbers(-LN_2.next_up(), 0.0))
}

/// For a function that is within a factor e of e^`power` once that is large.
fn beyond_overflow<'g>(range: Interval<'g>, power: Interval<'g>) -> Real<'g> {
    let far = Interval { low: power.low.gt(1.0).select(power.low - 1.0, f64::NEG_INFINITY).down(), ..power };
    let plain = Real::from(range);
    Real { logs: Interval::select(range.is_finite(), plain.logs, plain.logs.meet(far)), range }
}

/// For a function whose logarithm has a slope of at most 1.
fn growing<'g>([error, ..]: [Rounding<'g>; 3], [a, ..]: [Real<'g>; 3], value: Real<'g>) -> Rounding<'g> {
    Rounding::of_function(error.total(a), error.relative.number(0.0), value)
}

fn growing_from_zero<'g>([error, ..]: [Rounding<'g>; 3], [a, ..]: [Real<'g>; 3], value: Real<'g>) -> Rounding<'g> {
    Rounding::of_function(error.relative + error.total(a), error.absolute, value)
}
