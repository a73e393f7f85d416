//! How far rounding can move a value, mostly to first order.

use super::plateau::{as_written, plateau_rounding};
use crate::{
    formula::Op,
    functions::{can_underflow, carried, own_error, partials},
    symbolic::{Facts, Value, apply, below, compares_with_zero, is_choice, is_step_function},
};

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
pub fn noise<'g>(roots: &[Value<'g>], errors: &Facts<Value<'g>>, jitter: Value<'g>) -> Facts<Noise<'g>> {
    propagated(roots, errors, jitter, true)
}

/// The same on either side of each jump, which is what blurs the place of a change of sign.
pub fn between_jumps<'g>(roots: &[Value<'g>], errors: &Facts<Value<'g>>, jitter: Value<'g>) -> Facts<Noise<'g>> {
    propagated(roots, errors, jitter, false)
}

fn propagated<'g>(
    roots: &[Value<'g>],
    errors: &Facts<Value<'g>>,
    jitter: Value<'g>,
    may_jump: bool,
) -> Facts<Noise<'g>> {
    let steps = below(roots, Value::varies);
    let is_as_written = as_written(&steps);
    let recurrences = recurrences(&steps, roots);
    Facts::of(&steps, |value, noise: &Facts<Noise>| {
        if recurrences.contains(&value) {
            return by_adjoints(value, noise);
        }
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
                // Its arguments are step functions, whose jumps it passes on.
                Op::Fmod => of_a + of_b.times((a / b).abs()),
                Op::Where if a.varies() => {
                    a.select(of_b, part(noise[c])) + of_a.times((b - c).abs() + of_b + part(noise[c]))
                }
                // Where rounding could turn the choice, the other argument may be the one.
                Op::Pick => {
                    let of_either = of_b.max(part(noise[c])).max((b - c).abs().least(of_a));
                    of_jump(a, of_a).select(of_either, apply(op, &[a, of_b, part(noise[c])]))
                }
                _ if is_choice(op) => apply(op, &[a, of_b, part(noise[c])]),
                Op::Negate | Op::Abs => of_a,
                Op::Total => of_a.total(b),
                Op::Divide => (of_a + size * of_b) / b.abs(),
                // Where these are flat, the noise counts by its square.
                Op::Sin => of_a,
                Op::Cos => of_a * (a.abs() + of_a).min(1.0),
                Op::Cosh => of_a * (a.map(Op::Sinh).abs() + of_a),
                Op::Multiply if a.varies() && b.varies() => of_a * (b.abs() + of_b) + of_b * a.abs(),
                Op::Power => {
                    let [by_a, by_b, _] = partials(op, [a, b, c]);
                    let slope_from_zero = b.lt(2.0).select(f64::INFINITY, of_a.least(1.0));
                    a.is(0.0).select(of_a.times(slope_from_zero), by_a.abs() * of_a) + by_b.abs() * of_b
                }
                Op::J0 | Op::J1 => of_a / a.abs().max(1.0).sqrt(),
                _ if op.has_routine() => carried(op, [a, b, c], [of_a, of_b, part(noise[c])]),
                _ => {
                    let [by_a, by_b, _] = partials(op, [a, b, c]);
                    let is_root = matches!(op, Op::Sqrt | Op::Cbrt);
                    (if is_root { by_a.abs().times(of_a) } else { by_a.abs() * of_a }) + by_b.abs() * of_b
                }
            }
        };
        let is_exactly_zero = |factor: Value<'g>| factor.is(0.0) & noise[factor].random.is(0.0);
        let own =
            if is_as_written[value] { plateau_rounding(op, [a, b, c], value) } else { own_error(op, [a, b, c], value) };
        let own = if can_underflow(op) { size.lt(f64::MIN_POSITIVE).select(f64::MIN_POSITIVE, own) } else { own };
        let own = if is_as_written[value] && matches!(op, Op::Multiply | Op::Divide) {
            (is_exactly_zero(a) | is_exactly_zero(b)).select(0.0, own)
        } else {
            own
        };
        Noise { random: inherited(|noise| noise.random) + own, bias: inherited(|noise| noise.bias) }
    })
}

fn is_arithmetic(step: Value) -> bool {
    let is_scaled = step.op() == Some(Op::Divide) && !step.arguments()[1].varies();
    step.varies() && (is_scaled || matches!(step.op(), Some(Op::Add | Op::Negate | Op::Multiply)))
}

/// The results of arithmetic in which a step is reached by very many paths. Their errors mostly cancel.
fn recurrences<'g>(steps: &[Value<'g>], roots: &[Value<'g>]) -> Vec<Value<'g>> {
    const MANY_PATHS: usize = 128;
    let paths = Facts::of(steps, |step, paths: &Facts<usize>| match step.arguments() {
        _ if !is_arithmetic(step) => usize::from(step.varies()),
        [a, b, _] if a == b => paths[a],
        [a, b, _] => (paths[a] + paths[b]).min(MANY_PATHS),
    });
    let users = steps.iter().filter(|&&step| step.varies() && !is_arithmetic(step));
    let results = users.flat_map(|step| step.arguments()).chain(roots.iter().copied());
    results.filter(|&step| paths[step] == MANY_PATHS).collect()
}

/// Each rounding counts by the derivative of the `result` by that step, which is found backward.
fn by_adjoints<'g>(result: Value<'g>, known: &Facts<Noise<'g>>) -> Noise<'g> {
    let (zero, mut adjoints) = (result.number(0.0), Facts::new());
    let mut total = Noise { random: zero, bias: zero };
    adjoints.set(result, result.number(1.0));
    for step in below(&[result], is_arithmetic).into_iter().rev() {
        let (adjoint, [a, b, _]) = (adjoints[step], step.arguments());
        let own = match step.op().filter(|_| is_arithmetic(step)) {
            Some(op) => {
                for (argument, partial) in [a, b].into_iter().zip(partials(op, step.arguments())).take(op.arity()) {
                    adjoints.set(argument, adjoints.get(argument).copied().unwrap_or(zero) + adjoint * partial);
                }
                Noise { random: own_error(op, step.arguments(), step) + f64::MIN_POSITIVE, bias: zero }
            }
            None => known[step],
        };
        total =
            Noise { random: total.random + adjoint.abs() * own.random, bias: total.bias + adjoint.abs() * own.bias };
    }
    total
}

/// The noise of a jump at a zero of `value`. It is infinite if `noise` could change the sign, or if either is NaN
/// after an overflow: a jump is no small change, so no slope further on may shrink it.
fn of_jump<'g>(value: Value<'g>, noise: Value<'g>) -> Value<'g> {
    (!value.abs().gt(noise) & noise.is_not(0.0)).select(f64::INFINITY, 0.0)
}
