//! Bessel functions. The modified ones come without their exponentials, and so fall slowly.

use super::{
    trigonometric::{at_most_one, wave_from_zero},
    *,
};

/// |J(x)| √x stays below this, for both orders.
const AMPLITUDE: f64 = 0.83;
/// Below this J1(a) is a / 2, which may underflow.
const TINY: f64 = 1e-30;
/// From this times the order plus 1 on, the exact derivatives cancel, and three terms of their series give 12 digits.
const FAR: f64 = 3e4;
/// The sign of the second of those terms.
pub const OF_I: f64 = 1.0;
pub const OF_K: f64 = -1.0;

pub static J0: Record = Record {
    growth: Growth::Gentle,
    is_wave: true,
    landmarks: Landmarks::None,
    zeros: Zeros::Own(None),
    turns: Turns::Own,
    derivative: |[a, ..], _| -a.map(Op::J1),
    own_error: of_wave,
    leaves_domain: never,
    real: |[a, ..]| at_most_one(wave(Op::J0, a.range)),
    region: |[z, ..]| wave_region(Op::J0, z),
    envelope: wave_envelope,
    rounding: |[error, ..], [a, ..], value| {
        Rounding::of_function(error.relative.number(0.0), error.total(a) + 4.0, value)
    },
};

pub static J1: Record = Record {
    growth: Growth::Gentle,
    is_wave: true,
    landmarks: Landmarks::None,
    zeros: Zeros::Own(Some(Passage { slope: 0.5, over_argument: Some(|z| Interval::up_to(z.lift)) })),
    turns: Turns::Own,
    derivative: |[a, ..], value| a.map(Op::J0) - value / a,
    own_error: of_wave,
    leaves_domain: never,
    real: |[a, ..]| at_most_one(wave(Op::J1, a.range)),
    region: |[z, ..]| wave_region(Op::J1, z),
    envelope: wave_envelope,
    rounding: wave_from_zero,
};

pub static I0E: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    derivative: |[a, ..], value| {
        unless_far((OF_I, a.number(0.0)), a, |far| far * value, a.map(Op::I1eFalling) * (a / (a + 1.0)) - value)
    },
    own_error: |_, size| size * 8.0,
    leaves_domain: never,
    real: |[a, ..]| falling(Op::I0e, a.range),
    region: |[z, ..]| falling_region(Op::I0e, z, z.lift.number(1.0)),
    envelope: |[a, ..], level| as_inverse_root(a, level, -0.92, -0.75),
    rounding: falling_rounding,
};

/// It is 1 + a times a completely monotone function.
pub static I1E_FALLING: Record = Record {
    derivative: |[a, ..], value| {
        let exact = (a.map(Op::I0e) * (a + 1.0) - value * (1.0 + 1.0 / (a + 1.0))) / a - value;
        let far = |far| (far - 1.0 / (a * (a + 1.0))) * value;
        unless_far((OF_I, a.number(1.0)), a, far, a.lt(1e-5).select(a * -0.375, exact))
    },
    real: |[a, ..]| falling(Op::I1eFalling, a.range),
    region: |[z, ..]| falling_region(Op::I1eFalling, z, (z.modulus.high + 1.0) / (z.real.low.max(0.0) + 1.0) * 2.0),
    ..I0E
};

pub static K0E: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    derivative: |[a, ..], value| unless_far((OF_K, a.number(0.0)), a, |far| far * value, value - a.map(Op::K1e)),
    own_error: |_, size| size * 8.0,
    leaves_domain: below_zero,
    real: |[a, ..]| falling(Op::K0e, a.range),
    region: |[z, ..]| falling_region(Op::K0e, z, z.lift.number(1.0)),
    envelope: |[a, ..], level| {
        let logarithm = -a.log() + a.number(1.2);
        as_inverse_root(a, level, 0.13, 0.23).like(a.real.logs.high.le(0.0), logarithm, a.real.logs.numbers(-0.4, 0.0))
    },
    rounding: falling_rounding,
};

pub static K1E: Record = Record {
    derivative: |[a, ..], value| {
        unless_far((OF_K, a.number(1.0)), a, |far| far * value, value - a.map(Op::K0e) - value / a)
    },
    real: |[a, ..]| falling(Op::K1e, a.range),
    region: |[z, ..]| falling_region(Op::K1e, z, z.lift.number(1.0)),
    envelope: |[a, ..], level| {
        let near = Interval { low: a.real.logs.low.number(0.0), high: a.real.range.high };
        as_inverse_root(a, level, 0.22, 0.5).like(a.real.logs.high.le(0.0), a.reciprocal(), near)
    },
    ..K0E
};

/// Beside a zero a wave is good only to the size of the values round about.
fn of_wave<'g>([a, ..]: [Value<'g>; 3], size: Value<'g>) -> Value<'g> {
    (size + a.abs().least(1.0 / a.abs().sqrt())) * 4.0
}

/// Between the ends a function strays from its chord by width² / 8 of its largest second derivative.
fn wave(op: Op, a: Interval) -> Interval {
    let (size, ends) = (a.abs(), a.outward().each(|end| end.map(op)));
    let amplitude = (size.low.sqrt().inverse() * AMPLITUDE).least(1.0);
    let is_monotonic = size.high.lt(1.5) & a.has_sign();
    let stray = is_monotonic.select(0.0, (a.outward().width().square() * 0.125).up());
    let range = Interval::spanning(ends.low, ends.high).outward() + Interval::within(stray);
    let is_tiny = size.high.lt(TINY) & f64::from(op == Op::J1);
    Interval::select(is_tiny, a * a.numbers(0.49, 0.51), range.meet(Interval::within(amplitude)))
}

/// Each is a mean of waves with frequencies up to 1, and so is its derivative.
fn wave_region(op: Op, z: Region) -> (Region, Value) {
    let region = Region::around(wave(op, z.real), Interval::point(z.lift).exp().high.times_up(z.lift.min(1.0)));
    entire(region.with_logs(Interval { high: z.lift, ..region.logs }))
}

fn wave_envelope<'g>([a, ..]: [Envelope<'g>; 3], level: Envelope<'g>) -> Envelope<'g> {
    as_inverse_root(a, level, f64::NEG_INFINITY, AMPLITUDE.ln())
}

/// A derivative that is `exact`, or far out follows from the slope of log(I e^-x) or log(K e^x), of the order v.
pub fn unless_far<'g>(
    (kind, v): (f64, Value<'g>),
    x: Value<'g>,
    of_slope: impl FnOnce(Value<'g>) -> Value<'g>,
    exact: Value<'g>,
) -> Value<'g> {
    let slope = ((v.square() * 0.5 - 0.125) * (kind + 1.0 / x) / x - 0.5) / x;
    x.gt((v + 1.0) * FAR).select(of_slope(slope), exact)
}

/// From 1 on, log(f √a) lies between `low` and `high`.
fn as_inverse_root<'g>(a: Envelope<'g>, level: Envelope<'g>, low: f64, high: f64) -> Envelope<'g> {
    let logs = a.real.logs;
    level.like(logs.low.ge(0.0), a.power(logs.number(-0.5), level.real), logs.numbers(low, high))
}

/// For a function that falls from 0 on, where its argument is known to be.
pub fn falling(op: Op, a: Interval) -> Real {
    let range = a.at_least(0.0).falling(op);
    if op.has_routine() { roughly(range, roughness(a.low)) } else { range.outward() }.outward_in_range().into()
}

/// A completely monotone function is a Laplace transform. So off the axis, neither it nor its derivative is larger
/// than at the real part, but for an `excess` factor. Those that are entire grow no faster than a Gaussian to the left.
pub fn falling_region<'g>(op: Op, z: Region<'g>, excess: Value<'g>) -> (Region<'g>, Value<'g>) {
    let is_entire = !matches!(op, Op::K0e | Op::K1e | Op::Exp1Scaled);
    let (on_axis, left) = (falling(op, z.real).range, (-z.real.low).max(0.0));
    let growth = Interval::point(left * (left + 3.6)).exp().high;
    let greatest = on_axis.high.times_up(excess).times_up(growth);
    let rate = (z.real.low.max(0.0).inverse() * 1.6).min(if is_entire { 1.2 } else { f64::INFINITY });
    let near = Region::around(on_axis, z.lift.add_up(left).times_up(greatest).times_up(rate));
    let sizes = Interval { low: greatest.number(0.0), high: greatest };
    let disc = Region::sector(sizes, sizes.log(), greatest.number(f64::INFINITY), near.sign);
    let is_analytic = z.real.low.gt(0.0) | f64::from(is_entire);
    (Region::select(greatest.lt(f64::INFINITY), near.meet(disc), disc), is_analytic)
}

pub fn falling_rounding<'g>([error, ..]: [Rounding<'g>; 3], [a, ..]: [Real<'g>; 3], _: Real<'g>) -> Rounding<'g> {
    Rounding::relative(error.total_relative(a) * 1.2 + 8.0)
}
