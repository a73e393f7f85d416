//! The gamma function, whose argument is at least 1/2 once its poles stand as divisors, and the incomplete ones.

use super::*;
use crate::symbolic::Band;

const LEAST_ARGUMENT: f64 = 0.5;
/// Where Γ is least.
const TURN: f64 = 1.461_632_144_968_362_2;

pub static GAMMA: Record = Record {
    growth: Growth::Steep,
    is_wave: false,
    landmarks: Landmarks::None,
    zeros: Zeros::None,
    turns: Turns::Own,
    derivative: |[a, ..], value| value * digamma(a),
    own_error: |_, size| size * 8.0,
    leaves_domain: never,
    real: |[a, ..]| (LGAMMA.real)([a; 3]).exp(),
    region: |[z, ..]| (log_region(z).exp(), z.real.low.gt(0.0)),
    envelope: |[a, ..], _| (LGAMMA.envelope)([a; 3], (LGAMMA.real)([a.real; 3]).into()).exp(),
    rounding: |[error, ..], [a, ..], _| Rounding::relative(error.total(a) * (a.logs.high.abs() + 2.0) + 8.0),
};

pub static LGAMMA: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::None,
    zeros: Zeros::Own(None),
    turns: Turns::Own,
    derivative: |[a, ..], _| digamma(a),
    own_error: |_, size| (size + 1.0) * 4.0,
    leaves_domain: never,
    real: |[a, ..]| log_gamma(a.range.at_least(LEAST_ARGUMENT)).into(),
    region: |[z, ..]| (log_region(z), z.real.low.gt(0.0)),
    // It lies above its tangent, whose slope is more than log(a - 1/2).
    envelope: |[a, ..], level| {
        let (start, infinity) = (Interval::point(a.real.range.low), a.real.logs.low.number(f64::INFINITY));
        let slope = Interval::point((start + start.number(-0.5)).at_least(1.0).log().low);
        let line = (a.value + Band::level(-start)).scaled(slope) + Band::level(level.real.range);
        let tangent = Band { start: Interval { high: infinity, ..line.start }, ..line };
        Envelope { value: tangent.meet(level.value), ..level }
    },
    rounding: |[error, ..], [a, ..], value| {
        Rounding::of_function(error.relative.number(0.0), error.total(a) * (a.logs.high.abs() + 2.0) + 4.0, value)
    },
};

/// Its arguments are x and the order.
pub static GAMMA_P: Record = Record {
    growth: Growth::Vanishing,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    derivative: |[x, order, _], _| density(x, order),
    own_error: |_, size| size.times((16.0 - size.log_below().max(-745.0)) * 4.0),
    leaves_domain: |[x, order, _]| !x.is_nonnegative() | !order.is_nonnegative() | order.high.is(0.0),
    real: |[x, order, _]| incomplete(Op::GammaP, x.range, order.range),
    region: |[x, order, _]| incomplete_region(Op::GammaP, x, order),
    // P is below x^a / Γ(a + 1).
    envelope: |[x, order, _], level| {
        let divisor = log_gamma(order.real.range + order.real.range.number(1.0));
        level.like(order.real.range.is_point(), x.power(order.real.range, level.real), Interval::up_to(-divisor.low))
    },
    rounding: |[of_x, of_order, _], [x, order, _], value| {
        let spread = x.range.high + order.range.high + 1.0;
        let inherited = of_x.total_relative(x) + of_order.total_relative(order) * (x.logs.abs().high + 2.0);
        Rounding::relative(inherited * spread + (16.0 - value.logs.high) * 8.0)
    },
};

pub static GAMMA_Q: Record = Record {
    derivative: |[x, order, _], _| -density(x, order),
    real: |[x, order, _]| incomplete(Op::GammaQ, x.range, order.range),
    region: |[x, order, _]| incomplete_region(Op::GammaQ, x, order),
    // Markov's inequality for e^(sT) gives Q ≤ e^(-sx) (1 - s)^(-a), which is best at the start for s = 1 - a/x.
    envelope: |[x, order, _], level| {
        let (start, order) = (x.real.range.low, Interval::point(order.real.range.high));
        let rate = Interval::point((1.0 - order.high.over(start)).greatest(0.0).least(0.999));
        let factor = -(order * (rate.number(1.0) - rate).log());
        level.like(start.gt(order.high), x.scaled((-rate).into()).exp(), Interval::up_to(factor.high))
    },
    ..GAMMA_P
};

/// ψ(a) = ψ(a + 6) - 1/a - ... - 1/(a + 5), with the asymptotic series in a + 5.5. It is within 3e-9 from a = 0.5 on.
fn digamma(a: Value) -> Value {
    let small = 1.0 / (a + 5.5).square();
    let series = (a + 5.5).abs().log() + small * (1.0 / 24.0 - small * (7.0 / 960.0 - small * (31.0 / 8064.0)));
    (0..6).fold(series, |sum, k| sum - 1.0 / (a + f64::from(k)))
}

fn density<'g>(x: Value<'g>, order: Value<'g>) -> Value<'g> {
    ((order - 1.0).times(x.log()) - x - order.map(Op::Lgamma)).exp()
}

/// For positive arguments. Its error is absolute beside its zeros.
pub fn log_gamma(a: Interval) -> Interval {
    let a = a.outward();
    let ends = a.each(|end| end.map(Op::Lgamma));
    let range = Interval { low: a.low.max(a.high.min(TURN)).map(Op::Lgamma), high: ends.low.max(ends.high) };
    let range = Interval { low: range.low.min(range.low.normal_range()[1]), ..range };
    range.outward() + a.numbers(-8.0 * ROUNDING, 8.0 * ROUNDING)
}

/// A bound on ψ' from `a` on.
fn trigamma_above(a: Value) -> Value {
    (a.inverse() + a.square().inverse()).up()
}

/// Off the axis log |Γ| falls, by at most y² ψ' / 2, and its argument moves at the rate Re ψ.
fn log_region(z: Region) -> Region {
    let fall = z.lift.square().times_up(trigamma_above(z.real.low)) * 0.5;
    let rate = z.logs.abs().high.add_up(1.0 / z.real.low).up();
    Region::rectangle(log_gamma(z.real) + Interval { low: -fall, high: fall.number(0.0) }, z.lift.times_up(rate))
}

/// The lesser of the two is below Chernoff's bound.
fn incomplete<'g>(op: Op, x: Interval<'g>, order: Interval<'g>) -> Real<'g> {
    const MARGIN: f64 = 1e-12;
    let (x, order) = (x.outward().at_least(0.0), order.outward().at_least(order.low.normal_range()[0]));
    let corners = [[x.low, order.high], [x.high, order.low]];
    let [least, most] = if op == Op::GammaP { corners } else { [corners[1], corners[0]] };
    let range = Interval { low: apply(op, &least) * (1.0 - MARGIN), high: apply(op, &most) * (1.0 + MARGIN) };
    let [x, order] = most.map(Interval::point);
    let chernoff = (order - x + order * (x.log() - order.log())).high;
    let is_lesser = if op == Op::GammaP { x.low.lt(order.low) } else { x.low.gt(order.low) };
    let own = Real::from(range.outward_in_range().meet(x.numbers(0.0, 1.0)).each(Value::abs));
    Real { logs: own.logs.meet(Interval::up_to(is_lesser.select(chernoff, 0.0))), ..own }
}

/// It moves off the axis in x by its density. In the order, with T a gamma variable, P is the mean of T^iy over T < x,
/// divided by the whole mean; and log T has the variance ψ'.
fn incomplete_region<'g>(op: Op, x: Region<'g>, order: Region<'g>) -> (Region<'g>, Value<'g>) {
    let on_axis = incomplete(op, x.real, order.real).range;
    let spread = order.lift.times_up(trigamma_above(order.real.low).sqrt());
    let growth = Interval::point(spread.square() * 0.5 + order.lift.times(x.angle)).exp().high;
    let by_order = (spread.times(on_axis.high.sqrt() + on_axis.high * spread)).least(on_axis.high * 2.0);

    let power = order.real + x.real.number(-1.0);
    let peak = Interval::spanning(power.low, power.high).each(|own| own.max(x.real.low).min(x.real.high));
    let turned = power.high.max(0.0).times_up((x.lift / x.real.low).square() * 0.5);
    let by_peak = (power * peak.log() - peak).high.add_up(turned);
    let log_density = by_peak.least((power * x.logs - x.real).high).add_up(-log_gamma(order.real).low);
    let by_x = x.lift.times_up(Interval::point(log_density).exp().high);
    (Region::around(on_axis, by_x.add_up(by_order).times_up(growth).up()), x.real.low.gt(0.0) & order.real.low.gt(0.0))
}
