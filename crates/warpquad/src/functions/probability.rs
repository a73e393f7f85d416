//! The inverse of erfc, and the incomplete beta function.

use std::f64::consts::PI;

use super::{gamma::log_gamma, *};

pub static ERFCINV: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::Own(None),
    turns: Turns::OfArgument,
    derivative: |_, value| value.square().exp() * (-0.5 * PI.sqrt()),
    own_error: |_, size| (size + 1.0) * 8.0,
    leaves_domain: |[q, ..]| !q.is_nonnegative() | !q.high.le(2.0),
    real: |[q, ..]| erfcinv(q.range).into(),
    // Its series about 1 has terms of one sign, so its slope is at most that on the axis as far from 1. And e^w² < 1 / q.
    region: |[z, ..]| {
        let edge = z.real.low.min((2.0 - z.real.high).down());
        let distance = edge.add_down(-z.lift.times_up(z.lift.over((1.0 - edge) * 2.0).least(1.0).up()));
        (Region::around(erfcinv(z.real), z.lift.times_up(distance.inverse()) * 0.8863), distance.gt(0.0))
    },
    // It is below √(-log q).
    envelope: |[q, ..], level| {
        let logs = q.real.logs;
        level.like(logs.high.le(0.0), q.power(logs.number(-0.1), level.real), logs.numbers(f64::NEG_INFINITY, 0.31))
    },
    rounding: |[error, ..], [q, ..], value| {
        Rounding::of_function(q.logs.low.number(4.0), error.total_relative(q) + 8.0, value)
    },
};

/// Its arguments are x and the two orders.
pub static BETA_INC: Record = Record {
    growth: Growth::Vanishing,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::None,
    turns: Turns::OfArgument,
    derivative: |[x, a, b], _| {
        let beta = a.map(Op::Lgamma) + b.map(Op::Lgamma) - (a + b).map(Op::Lgamma);
        ((a - 1.0).times(x.log()) + (b - 1.0).times((1.0 - x).log()) - beta).exp()
    },
    own_error: |[_, a, b], size| size.times((32.0 + a + b - size.log_below().max(-745.0)) * 4.0),
    leaves_domain: |[x, a, b]| {
        !x.is_nonnegative() | x.high.gt(1.0) | !a.low.min(b.low).gt(0.0) | a.high.max(b.high).gt(1e10)
    },
    real: |[x, a, b]| {
        let own = Real::from(incomplete_beta(x.range, a.range, b.range));
        let first = x.logs * a.range.outward() + after_power(x.range.high, a.range, b.range);
        Real { logs: own.logs.meet(first), ..own }
    },
    // It moves off the axis by its density.
    region: |[z, a, b]| {
        let powers = [a, b].map(|order| order.real.outward() + order.real.number(-1.0));
        let density = powers[0] * z.logs + powers[1] * (z.number(1.0) + -z).logs - log_beta(a.real, b.real);
        let region = Region::around(incomplete_beta(z.real, a.real, b.real), z.lift.times_up(density.exp().high));
        (region, z.real.low.gt(0.0) & z.real.high.lt(1.0) & (a.lift + b.lift).is(0.0))
    },
    envelope: |[x, a, b], level| {
        let logs = after_power(x.real.range.high, a.real.range, b.real.range);
        level.like(a.real.range.is_point(), x.power(a.real.range.outward(), level.real), logs)
    },
    // With a singular density at 1, an error in x counts by its ratio to 1 - x.
    rounding: |[of_x, of_a, of_b], [x, a, b], value| {
        let (spread, rest) = (a.range.high + b.range.high + 1.0, (1.0 - x.range.high).max(0.0).inverse());
        let of_orders =
            (of_a.total_relative(a) + of_b.total_relative(b)).times(x.logs.abs().high + rest.log().abs() + 2.0);
        Rounding::relative(
            (of_x.total_relative(x) * b.range.low.lt(1.0).select(rest, 1.0) + of_orders + 4.0) * spread
                + (32.0 - value.logs.high) * 8.0,
        )
    },
};

fn erfcinv(q: Interval) -> Interval {
    let q = q.outward().at_least(0.0).each(|end| end.min(2.0));
    let range = Interval { low: q.high.map(Op::Erfcinv), high: q.low.map(Op::Erfcinv) };
    range.outward() + Interval::within((range.abs().high.finite() + 1.0) * roughness(q.low))
}

fn log_beta<'g>(a: Interval<'g>, b: Interval<'g>) -> Interval<'g> {
    log_gamma(a) + log_gamma(b) - log_gamma(a + b)
}

/// It rises with x and with b, and falls with a.
fn incomplete_beta<'g>(x: Interval<'g>, a: Interval<'g>, b: Interval<'g>) -> Interval<'g> {
    let (x, a, b) = (x.outward().at_least(0.0).each(|end| end.min(1.0)), a.outward(), b.outward());
    let range = Interval {
        low: apply(Op::BetaInc, &[x.low, a.high, b.low]),
        high: apply(Op::BetaInc, &[x.high, a.low, b.high]),
    };
    roughly(range, (a.high + b.high + 100.0) * 1e-14).outward_in_range().meet(x.numbers(0.0, 1.0)).each(Value::abs)
}

/// Holds the logarithm of the function over x^a, up to `high`.
fn after_power<'g>(high: Value<'g>, a: Interval<'g>, b: Interval<'g>) -> Interval<'g> {
    let rest = Interval { low: (1.0 - high.up()).down().max(0.0), high: high.number(1.0) }.log();
    (b.outward() + b.number(-1.0)) * rest - a.log() - log_beta(a, b)
}
