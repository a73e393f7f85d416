//! Derivatives, and how much each operation rounds.

use std::f64::consts::{FRAC_2_SQRT_PI, LOG2_E, LOG10_E};

use super::graph::{Table, Value, apply, below, falls_slowly};
use crate::formula::Op;

/// The most by which rounding to nearest changes a number, over the number.
pub const ROUNDING: f64 = f64::EPSILON / 2.0;

/// The derivative of `op` by its first and its second argument. A jump counts as flat.
pub fn partials<'g>(op: Op, a: Value<'g>, b: Value<'g>) -> [Value<'g>; 2] {
    let (value, zero, one) = (apply(op, &[a, b, a][..op.arity()]), a.number(0.0), a.number(1.0));
    // ψ(a) = ψ(a + 6) - 1/a - ... - 1/(a + 5), with the asymptotic series in a + 5.5. It is within 3e-9 from a = 0.5 on.
    let digamma = || {
        let small = 1.0 / (a + 5.5).square();
        let series = (a + 5.5).abs().log() + small * (1.0 / 24.0 - small * (7.0 / 960.0 - small * (31.0 / 8064.0)));
        (0..6).fold(series, |sum, k| sum - 1.0 / (a + f64::from(k)))
    };
    let by_first = match op {
        Op::Add => return [one, one],
        Op::Multiply => return [b, a],
        Op::Divide => return [1.0 / b, -(value / b)],
        Op::Power => return [b * value / a, value.times(a.abs().log())],
        Op::Min => return [a.lt(b), b.le(a)],
        Op::Max => return [b.lt(a), a.le(b)],
        Op::Hypot => return [a / value, b / value],
        Op::Atan2 => return [b, -a].map(|side| side / (a.square() + b.square())),
        Op::GammaP | Op::GammaQ => {
            let density = ((b - 1.0).times(a.log()) - a - b.map(Op::Lgamma)).exp();
            let step = b.min(b.sqrt()) * 1e-5;
            let by_order = (apply(op, &[a, b + step]) - apply(op, &[a, b - step])) / (step * 2.0);
            return [if op == Op::GammaP { density } else { -density }, by_order];
        }
        Op::Table => apply(Op::TableSlope, &[a, b]),
        Op::TableSlope => apply(Op::TableCurve, &[a, b]),
        // Far out the exact forms cancel, and these fall as a power.
        Op::Erfcx => a.gt(1e5).select(-value / a, a * value * 2.0 - FRAC_2_SQRT_PI),
        _ if falls_slowly(op) => {
            let i1e = || a.map(Op::I1eFalling) * (a / (a + 1.0));
            let exact = match op {
                Op::I0e => i1e() - value,
                Op::K0e => value - a.map(Op::K1e),
                Op::K1e => value - a.map(Op::K0e) - value / a,
                _ => a
                    .lt(1e-5)
                    .select(a * -0.375, (a.map(Op::I0e) * (a + 1.0) - value * (1.0 + 1.0 / (a + 1.0))) / a - value),
            };
            a.gt(1e7).select(value / a * -0.5, exact)
        }
        Op::Negate => -one,
        Op::Abs => a.map(Op::Sign),
        Op::Sqrt => 0.5 / value,
        Op::Cbrt => value / (a * 3.0),
        Op::Exp | Op::Expm1 => a.exp(),
        Op::Log => 1.0 / a,
        Op::Log1p => 1.0 / (a + 1.0),
        Op::Log2 => LOG2_E / a,
        Op::Log10 => LOG10_E / a,
        Op::Sin => a.cos(),
        Op::Cos => -a.sin(),
        Op::Tan => value.square() + 1.0,
        Op::Asin => 1.0 / (1.0 - a.square()).sqrt(),
        Op::Acos => -1.0 / (1.0 - a.square()).sqrt(),
        Op::Atan => 1.0 / (a.square() + 1.0),
        Op::Sinh => a.map(Op::Cosh),
        Op::Cosh => a.map(Op::Sinh),
        Op::Tanh => 1.0 / a.map(Op::Cosh).square(),
        Op::Asinh => 1.0 / (a.square() + 1.0).sqrt(),
        Op::Acosh => 1.0 / (a.square() - 1.0).sqrt(),
        Op::Atanh => 1.0 / (1.0 - a.square()),
        Op::Erf => (-a.square()).exp() * FRAC_2_SQRT_PI,
        Op::Erfc => (-a.square()).exp() * -FRAC_2_SQRT_PI,
        Op::Gamma => value * digamma(),
        Op::Lgamma => digamma(),
        Op::J0 => -a.map(Op::J1),
        Op::J1 => a.map(Op::J0) - value / a,
        _ => zero,
    };
    [by_first, zero]
}

/// A bound on the error that one step adds, given exact arguments.
pub fn rounding<'g>(op: Op, [a, b]: [Value<'g>; 2], value: Value<'g>) -> Value<'g> {
    let is_power_of_two = |factor: Value| factor.known().is_some_and(|factor| factor.to_bits() << 12 == 0);
    let size = value.abs();
    ROUNDING
        * match op {
            Op::Multiply if is_power_of_two(a) || is_power_of_two(b) => a.number(0.0),
            Op::Add | Op::Multiply | Op::Divide | Op::Sqrt => size,
            Op::Gamma | Op::Erfc => size * 8.0,
            _ if falls_slowly(op) => size * 8.0,
            Op::GammaP | Op::GammaQ => size.times((16.0 - size.log_below().max(-745.0)) * 4.0),
            // Beside a zero these are good only to the size of the values round about.
            Op::Lgamma => (size + 1.0) * 4.0,
            Op::J0 | Op::J1 => (size + a.abs().least(1.0 / a.abs().sqrt())) * 4.0,
            _ if op.rounds() => size * 2.0,
            _ => a.number(0.0),
        }
}

/// The same for a step that may rest on the edge of a comparison, as in `floor(x) == 2`. Arithmetic gets its true
/// error.
pub fn plateau_rounding<'g>(op: Op, [a, b]: [Value<'g>; 2], value: Value<'g>) -> Value<'g> {
    match op {
        Op::Add => apply(Op::SumError, &[a, b]).abs(),
        Op::Multiply => a.fma(b, -value).abs(),
        Op::Divide => (value.fma(b, -a) / b).abs(),
        _ => rounding(op, [a, b], value),
    }
}

pub fn can_underflow(op: Op) -> bool {
    matches!(op, Op::Multiply | Op::Divide | Op::Power | Op::Exp | Op::Erfc | Op::GammaP | Op::GammaQ)
}

/// Whether the operation passes on its second or its third argument, as the first says.
pub fn is_choice(op: Op) -> bool {
    matches!(op, Op::Where | Op::Either | Op::Pick)
}

/// The derivative of the `roots`, and of all that they are made of, by the variable.
pub fn slopes<'g>(roots: &[Value<'g>]) -> Table<Value<'g>> {
    Table::of(&below(roots, Value::varies), |value, slopes| {
        let [a, b, c] = value.arguments();
        match value.op() {
            _ if !value.varies() => value.number(0.0),
            None => value.number(1.0),
            Some(op) if is_choice(op) => apply(op, &[a, slopes[b], slopes[c]]),
            Some(Op::Negate) => -slopes[a],
            Some(Op::Multiply) if a == b => a * slopes[a] * 2.0,
            Some(op) => {
                let [by_a, by_b] = partials(op, a, b);
                by_a * slopes[a] + by_b * slopes[b]
            }
        }
    })
}
