//! How far rounding can move a value, mostly to first order.

use super::{
    graph::{Table, Value, apply, below, compares_with_zero, is_step_function},
    plateau::as_written,
    slope::{can_underflow, is_choice, partials, plateau_rounding, rounding},
};
use crate::formula::Op;

#[derive(Clone, Copy)]
pub struct Noise<'g> {
    /// From roundings that differ at every point, and so average out.
    pub random: Value<'g>,
    /// From those that all points share.
    pub bias: Value<'g>,
}

/// The noise of the `roots`, given the `errors` of the leaves and the variable's relative error.
///
/// An overflow on the way makes it infinite or NaN, and an underflow loses every digit.
pub fn noise<'g>(roots: &[Value<'g>], errors: &Table<Value<'g>>, jitter: Value<'g>) -> Table<Noise<'g>> {
    propagated(roots, errors, jitter, true)
}

/// The same on either side of each jump, which is what blurs the place of a change of sign.
pub fn between_jumps<'g>(roots: &[Value<'g>], errors: &Table<Value<'g>>, jitter: Value<'g>) -> Table<Noise<'g>> {
    propagated(roots, errors, jitter, false)
}

fn propagated<'g>(
    roots: &[Value<'g>],
    errors: &Table<Value<'g>>,
    jitter: Value<'g>,
    may_jump: bool,
) -> Table<Noise<'g>> {
    let steps = below(roots, Value::varies);
    let is_as_written = as_written(&steps);
    Table::of(&steps, |value, noise: &Table<Noise>| {
        let zero = value.number(0.0);
        let [a, b, c] = value.arguments();
        let op = match value.op() {
            _ if !value.varies() => return Noise { random: zero, bias: errors.get(value).copied().unwrap_or(zero) },
            None => return Noise { random: value * jitter, bias: zero },
            Some(op) => op,
        };
        let size = value.abs();
        let inherited = |part: fn(Noise<'g>) -> Value<'g>| {
            let (of_a, of_b) = (part(noise[a]), part(noise[b]));
            match op {
                _ if is_step_function(op) && !may_jump => zero,
                // A comparison that rounding could turn is all noise.
                _ if compares_with_zero(value) || op == Op::Sign => of_jump(a, of_a),
                Op::Floor => of_jump(a - a.round(), of_a),
                Op::Where if a.varies() => {
                    a.select(of_b, part(noise[c])) + of_a.times((b - c).abs() + of_b + part(noise[c]))
                }
                // Where rounding could turn the choice, the other argument may be the one.
                Op::Pick => of_jump(a, of_a).select(of_b.max(part(noise[c])), apply(op, &[a, of_b, part(noise[c])])),
                _ if is_choice(op) => apply(op, &[a, of_b, part(noise[c])]),
                Op::Negate | Op::Abs => of_a,
                Op::Divide => (of_a + size * of_b) / b.abs(),
                // One point speaks for a whole panel, so a wave counts at its steepest.
                Op::Sin => of_a,
                // Where these are flat, the noise counts by its square.
                Op::Cos => of_a * (a.abs() + of_a).min(1.0),
                Op::Cosh => of_a * (a.map(Op::Sinh).abs() + of_a),
                Op::Multiply if a.varies() && b.varies() => of_a * (b.abs() + of_b) + of_b * a.abs(),
                Op::Power => {
                    let [by_a, by_b] = partials(op, a, b);
                    a.is(0.0).select(of_a.times(of_a.least(1.0)), by_a.abs() * of_a) + by_b.abs() * of_b
                }
                Op::J0 | Op::J1 => of_a / a.abs().max(1.0).sqrt(),
                _ => {
                    let [by_a, by_b] = partials(op, a, b);
                    let is_root = matches!(op, Op::Sqrt | Op::Cbrt);
                    (if is_root { by_a.abs().times(of_a) } else { by_a.abs() * of_a }) + by_b.abs() * of_b
                }
            }
        };
        let is_exactly_zero = |factor: Value<'g>| factor.is(0.0) & noise[factor].random.is(0.0);
        let own = if is_as_written[value] { plateau_rounding(op, [a, b], value) } else { rounding(op, [a, b], value) };
        let own = if can_underflow(op) { size.lt(f64::MIN_POSITIVE).select(f64::MIN_POSITIVE, own) } else { own };
        let own = if is_as_written[value] && matches!(op, Op::Multiply | Op::Divide) {
            (is_exactly_zero(a) | is_exactly_zero(b)).select(0.0, own)
        } else {
            own
        };
        Noise { random: inherited(|noise| noise.random) + own, bias: inherited(|noise| noise.bias) }
    })
}

/// The noise of a jump at a zero of `value`. It is infinite if `noise` could change the sign, or if either is NaN
/// after an overflow: a jump is no small change, so no slope further on may shrink it.
fn of_jump<'g>(value: Value<'g>, noise: Value<'g>) -> Value<'g> {
    (!value.abs().gt(noise) & noise.is_not(0.0)).select(f64::INFINITY, 0.0)
}
