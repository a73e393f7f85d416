//! Bessel functions of any order v ≥ 0 that ignores x. I and K come as the logarithms of I e^-x and K e^x.
//!
//! `tools/bessel_inequalities.py` checks the inequalities here that are not in the textbooks.

use std::f64::consts::{LN_2, PI};

use super::{
    bessel::{OF_I, OF_K, unless_far},
    gamma::log_gamma,
    *,
};
use crate::symbolic::Band;

/// The bounds off the axis hold up to this angle.
const WIDEST_ANGLE: f64 = 1.4;
/// Up to here J has no zero, and is its first term times a factor between 1 - x²/4 and 1.
const FIRST_TERM_REACH: f64 = 1.9;
/// Near 0 a function of a lesser order, which has a logarithm there, is bounded by that of this one.
const LEAST_POLE: f64 = 0.05;
/// x times the slope of log(I e^-x) is never below minus this.
const STEEPEST_FALL: f64 = 0.65;
/// From 2v + 1 on, √x times the size of J or Y is below e to this power.
const FAR_AMPLITUDE: f64 = -0.1;

pub static LOG_KVE: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::Own(None),
    turns: Turns::OfArgument,
    derivative: |[x, v, _], value| {
        unless_far((OF_K, v), x, |far| far, 1.0 + v / x - (apply(Op::LogKve, &[x, v + 1.0]) - value).exp())
    },
    own_error: of_logarithm,
    leaves_domain,
    real: |[x, v, _]| fixed([v], log_k(x.range, v.range.low).into()),
    region: |[z, v, _]| along_arcs(z, v, log_k(z.modulus, v.real.low), 1.2 * (reduced(v.real.low, z) + 0.5)),
    envelope: |[x, v, _], level| {
        let (order, range) = (v.real.range.low, x.real.range);
        let at_start = level.real.range.high.add_up(Interval::point(range.low).log().high.up() * 0.5);
        let far = as_power(x, -order.number(0.5), Interval { low: order.number(0.13), high: at_start.max(0.23) });
        // x^v K falls from its limit at 0.
        let pole = order.max(LEAST_POLE);
        let limit = log_gamma(Interval::point(pole)).high + (pole - 1.0) * LN_2 + range.high;
        let least = level.real.range.low + order * Interval::point(range.high).log().low - range.high;
        let near = as_power(x, -pole, Interval::up_to(limit + slack(limit, order))).meet(as_power(
            x,
            -order,
            -Interval::up_to(slack(least, order) - least),
        ));
        of_band(x, v, level, [near, far])
    },
    rounding: log_rounding,
};

pub static LOG_IVE: Record = Record {
    derivative: |[x, v, _], value| {
        unless_far((OF_I, v), x, |far| far, v / x - 1.0 + (apply(Op::LogIve, &[x, v + 1.0]) - value).exp())
    },
    turns: Turns::Own,
    real: |[x, v, _]| fixed([v], log_i(x.range, v.range.low).into()),
    region: |[z, v, _]| {
        along_arcs(
            z,
            v,
            log_i(z.modulus, v.real.low),
            1.5 * (reduced(v.real.low, z) + 1.0) / z.angle.min(WIDEST_ANGLE).cos_below(),
        )
    },
    envelope: |[x, v, _], level| {
        let order = v.real.range.low;
        let start = Interval::point(x.real.range.low);
        let at_start = log_i(start, order).low.add_down(start.log().low.down() * 0.5);
        let far = as_power(x, -order.number(0.5), Interval { low: at_start.min(-0.92), high: order.number(-0.75) });
        let near =
            as_power(x, order, first_factor(order) + Interval { low: -x.real.range.high, high: order.number(0.0) });
        of_band(x, v, level, [near, far])
    },
    ..LOG_KVE
};

pub static JV: Record = Record {
    growth: Growth::Vanishing,
    is_wave: true,
    landmarks: Landmarks::Singular,
    zeros: Zeros::Own(None),
    turns: Turns::Own,
    derivative: |[x, v, _], value| v / x * value - apply(Op::Jv, &[x, v + 1.0]),
    own_error: of_wave,
    leaves_domain,
    real: |[x, v, _]| fixed([v], j(x, v.range.low)),
    // Poisson's integral bounds it by its first term, and Schläfli's by 2 e^|Im z| where Re z > 0.
    region: |[z, v, _]| {
        let (order, is_right) = (v.real.low, z.real.low.gt(0.0));
        let logs = first_term(z.logs, order).high.least(is_right.select(0.7, f64::INFINITY)).add_up(z.lift);
        let steepness = order.times(z.modulus.low.inverse()) + (z.modulus.high * 0.5).max(1.0);
        (
            wave_region(z, j(z.real.into(), order).range, logs, steepness),
            z.has_no_zero_or_pole() & v.real.is_point() & v.lift.is(0.0),
        )
    },
    envelope: |[x, v, _], level| {
        let (order, high) = (v.real.range, x.real.range.high);
        let near = high.lt(FIRST_TERM_REACH) & order.is_point();
        far_wave(x, v, level).like(
            near,
            x.power(order.outward(), level.real),
            first_factor(order.low) + after_first_term(high),
        )
    },
    rounding: wave_rounding,
};

pub static YV: Record = Record {
    growth: Growth::Steep,
    derivative: |[x, v, _], value| v / x * value - apply(Op::Yv, &[x, v + 1.0]),
    real: |[x, v, _]| fixed([v], y(x.range, v.range.low).into()),
    region: |[z, v, _]| {
        let order = v.real.low;
        let logs = Interval::point(modulus(z.modulus.low, order) * 2.0).log().high.add_up(z.lift);
        let region = wave_region(z, y(z.real, order), logs, (order + 1.0).over(z.modulus.low) + 2.0);
        (region, is_right_of_zero(z) & v.real.is_point() & v.lift.is(0.0))
    },
    envelope: |[x, v, _], level| {
        let pole = Interval::point(v.real.range.low.max(LEAST_POLE));
        let limit = log_gamma(pole) + pole * pole.number(LN_2) + pole.number((2.0 / PI).ln());
        let near = x.real.logs.high.le(0.0) & v.real.range.is_point();
        far_wave(x, v, level).like(near, x.power(-pole.outward(), level.real), Interval::up_to(limit.high))
    },
    ..JV
};

fn leaves_domain<'g>([x, v, _]: [Interval<'g>; 3]) -> Value<'g> {
    !x.is_nonnegative() | !v.is_nonnegative() | v.high.gt(1e5)
}

/// How far a logarithm may be off, by the routine's error and by the rounding of the order to f32.
fn slack<'g>(log: Value<'g>, v: Value<'g>) -> Value<'g> {
    (log.abs().finite() + v + 1.0) * roughness(v)
}

/// Holds one of the logarithms at a point.
fn at<'g>(op: Op, x: Value<'g>, v: Value<'g>) -> Interval<'g> {
    let value = apply(op, &[x, v]);
    Interval::point(value) + Interval::within(slack(value.abs() + x.log().abs().finite(), v))
}

fn log_k<'g>(x: Interval<'g>, v: Value<'g>) -> Interval<'g> {
    let x = x.outward().at_least(0.0);
    Interval { low: at(Op::LogKve, x.high, v).low, high: at(Op::LogKve, x.low, v).high }
}

/// It rises up to v² at least, and then falls. x times its slope is at most v.
fn log_i<'g>(x: Interval<'g>, v: Value<'g>) -> Interval<'g> {
    let x = x.outward().at_least(0.0);
    let ([near, far], width) = ([x.low, x.high].map(|end| at(Op::LogIve, end, v)), x.log().width().up());
    let from_far = far.high.add_up(x.high.lt(v.square()).select(0.0, width * STEEPEST_FALL));
    let high = from_far.least(near.high.add_up(v.times_up(width))).least(first_term(x.log(), v).high).least(0.0);
    Interval { low: near.low.min(far.low), high }
}

/// Holds the logarithm of 2^-v / Γ(v + 1).
fn first_factor(v: Value) -> Interval {
    let v = Interval::point(v);
    -(log_gamma(v + v.number(1.0)) + v.outward() * v.number(LN_2).outward())
}

/// Holds that of (x/2)^v / Γ(v + 1), given log x.
fn first_term<'g>(logs: Interval<'g>, v: Value<'g>) -> Interval<'g> {
    logs * Interval::point(v).each(Value::abs).outward() + first_factor(v)
}

fn after_first_term(high: Value) -> Interval {
    let least = Interval::point((1.0 - high.square() * 0.25).down().max(0.0)).log().low;
    Interval { low: least, high: high.number(0.0) }
}

/// The order, or far beyond it v² / |z|.
fn reduced<'g>(v: Value<'g>, z: Region<'g>) -> Value<'g> {
    v.least(v.square().over(z.modulus.low))
}

fn is_right_of_zero(z: Region) -> Value {
    z.angle.lt(WIDEST_ANGLE) & z.sign.gt(0.0) & z.has_no_zero_or_pole()
}

/// A function that is `on_axis` at |z|, and moves from there along an arc at most so much for each radian.
fn along_arcs<'g>(z: Region<'g>, v: Region<'g>, on_axis: Interval<'g>, rate: Value<'g>) -> (Region<'g>, Value<'g>) {
    (Region::around(on_axis, z.angle.times_up(rate)), is_right_of_zero(z) & v.real.is_point() & v.lift.is(0.0))
}

/// `power` × log x plus some of `logs`.
fn as_power<'g>(x: Envelope<'g>, power: Value<'g>, logs: Interval<'g>) -> Band<'g> {
    x.log.scaled(Interval::point(power).outward()) + Band::level(logs.outward())
}

/// One band holds while x is at most 1, and the other from there on.
fn of_band<'g>(x: Envelope<'g>, v: Envelope<'g>, level: Envelope<'g>, [near, far]: [Band<'g>; 2]) -> Envelope<'g> {
    let is_far = x.real.logs.low.ge(0.0);
    let holds = (is_far | x.real.logs.high.le(0.0)) & v.real.range.is_point() & x.real.range.is_nonnegative();
    Envelope::of_value(level.real, Band::select(holds, Band::select(is_far, far, near).meet(level.value), level.value))
}

fn of_logarithm<'g>([x, v, _]: [Value<'g>; 3], size: Value<'g>) -> Value<'g> {
    (size + x.log_above().abs() + v + 4.0) * 8.0
}

fn log_rounding<'g>([of_x, of_v, _]: [Rounding<'g>; 3], [x, v, _]: [Real<'g>; 3], value: Real<'g>) -> Rounding<'g> {
    let size = value.range.abs().high + x.logs.abs().high + v.range.high + 4.0;
    let absolute = (v.range.high + 1.0) * of_x.total_relative(x) + (of_v.total_relative(v) * 2.0 + 8.0) * size;
    Rounding::new(size.number(0.0), absolute, value)
}

/// A bound on √(J² + Y²) from `x` on, for x > v.
fn amplitude<'g>(x: Value<'g>, v: Value<'g>) -> Value<'g> {
    ((x - v).down().max(0.0) * (x + v)).sqrt().sqrt().inverse() * 0.8
}

/// The same for any x, since it falls.
fn modulus<'g>(x: Value<'g>, v: Value<'g>) -> Value<'g> {
    let x = x.down();
    let size = apply(Op::Jv, &[x, v]).abs() + apply(Op::Yv, &[x, v]).abs();
    size * (1.0 + slack(size.log(), v))
}

/// The range of a wave whose size is at most `size`. Up to the order it is monotonic and keeps its digits. Beyond, it strays
/// from its chord by width² / 8 of its second derivative, which Bessel's equation bounds.
fn wave<'g>(op: Op, x: Interval<'g>, v: Value<'g>, size: Value<'g>) -> Interval<'g> {
    let x = x.outward().at_least(0.0);
    let ([near, far], inverse) = ([x.low, x.high].map(|end| apply(op, &[end, v])), x.low.inverse());
    let curvature = (1.0 + (v + 1.0) * inverse) * inverse + (v * inverse).square().max(1.0);
    let stray = (x.width().square() * 0.125 * curvature + slack(v, v)).times_up(size);
    let chord = Interval::spanning(near, far) + Interval::within(stray);
    let own = |end: Value<'g>| {
        Interval::point(end.abs()) * (x.number(1.0) + Interval::within(slack(end.abs().log(), v))).at_least(0.0)
    };
    let sizes = own(near).hull(own(far)).outward_in_range();
    Interval::select(x.high.le(v), if op == Op::Jv { sizes } else { -sizes }, chord).meet(Interval::within(size))
}

fn j<'g>(x: Real<'g>, v: Value<'g>) -> Real<'g> {
    let anywhere =
        Real::from(wave(Op::Jv, x.range, v, v.number(1.0)).meet(Interval::within(amplitude(x.range.low, v))));
    let first = first_term(x.logs, v);
    let logs = first + after_first_term(x.range.high);
    let own =
        Real::select(x.range.high.lt(FIRST_TERM_REACH), anywhere.meet(Real { range: logs.exp(), logs }), anywhere);
    Real { logs: own.logs.meet(Interval::up_to(first.high)), ..own }
}

fn y<'g>(x: Interval<'g>, v: Value<'g>) -> Interval<'g> {
    wave(Op::Yv, x, v, modulus(x.low.max(0.0), v))
}

/// A wave that is `on_axis`, whose size is below e^`logs`, and whose slope is at most `steepness` times that.
fn wave_region<'g>(z: Region<'g>, on_axis: Interval<'g>, logs: Value<'g>, steepness: Value<'g>) -> Region<'g> {
    let (logs, infinity) = (Interval::up_to(logs), logs.number(f64::INFINITY));
    let sizes = Interval { low: infinity.number(0.0), ..logs.exp() };
    let near = Region::around(on_axis, z.lift.times_up(sizes.high).times_up(steepness));
    let disc = Region::sector(sizes, logs, infinity, near.sign);
    Region::select(z.real.low.gt(0.0) & sizes.high.lt(f64::INFINITY), disc.meet(near), disc)
}

fn far_wave<'g>(x: Envelope<'g>, v: Envelope<'g>, level: Envelope<'g>) -> Envelope<'g> {
    let (logs, is_far) = (x.real.logs, x.real.range.low.gt(v.real.range.high * 2.0 + 1.0));
    level.like(is_far, x.power(logs.number(-0.5), level.real), logs.numbers(f64::NEG_INFINITY, FAR_AMPLITUDE))
}

/// Past the order, a wave is good only to the size of the values round about.
fn of_wave<'g>([x, v, _]: [Value<'g>; 3], size: Value<'g>) -> Value<'g> {
    (size + x.gt(v.max(0.5)).select(amplitude(x, v).min(1.0), 0.0)) * (v * 2.0 + 64.0)
}

fn wave_rounding<'g>([of_x, of_v, _]: [Rounding<'g>; 3], [x, v, _]: [Real<'g>; 3], value: Real<'g>) -> Rounding<'g> {
    let (order, of_v) = (v.range.high, of_v.total_relative(v) * v.range.high);
    let own = order * 2.0 + 64.0;
    let relative =
        (order + 1.0) * of_x.total_relative(x) + of_v.times(x.logs.abs().high + (order + 2.0).log() + 1.0) + own;
    let absolute = (of_x.total(x) + of_v * 2.0 + own) * amplitude(x.range.low, order).least(1.0);
    Rounding::new(relative, x.range.high.gt(order.max(0.5)).select(absolute, 0.0), value)
}
