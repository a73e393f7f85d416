//! The singular ends that the ordinary machine knows away from 0: those at which the form of a step shows that it vanishes,
//! as `1 - x**2` does at 1, and `cos(x) - cos(a)` at `a`.
//!
//! Such a step equals its change from that limit, which is spelled so that it does not cancel. A leg goes from each
//! finite limit, and the two meet half way.

use crate::{
    formula::Op,
    functions::passage,
    math::wide::two_sum,
    quadrature::{
        breakpoints::{Singularity, singular_argument},
        change::{Moved, smooth_change},
    },
    symbolic::{Facts, Value, below, substitute, verbatim},
};

pub struct Ends<'g> {
    /// The integrand, where x now stands for the distance from the origin, with its sign.
    pub parts: Vec<Value<'g>>,
    /// Whether the steps that were rewritten have a value at their limits. If not, they have none nearby either.
    pub are_defined: Value<'g>,
}

impl<'g> Ends<'g> {
    /// `None` unless a step that is singular at 0 is given such a zero. The `origin` is one of the `limits`.
    pub fn of(x: Value<'g>, parts: &[Value<'g>], limits: [Value<'g>; 2], origin: Value<'g>) -> Option<Self> {
        let steps = below(parts, Value::varies);
        let at_limits = limits.map(|limit| exactly_at(&steps, x, limit));
        let (mut rewritten, mut are_defined) = (vec![], x.number(1.0));
        let spelled = Facts::of(&steps, |step, spelled: &Facts<Value<'g>>| {
            let plain = match step.op() {
                _ if !step.varies() => return step,
                None => return verbatim(Op::Add, &[origin, x]),
                Some(op) => verbatim(op, &step.arguments().map(|own| spelled[own])[..op.arity()]),
            };
            let can_cancel = matches!(step.op(), Some(Op::Add | Op::Log | Op::Sin | Op::Cos));
            let limit = match at_limits.each_ref().map(|at| can_cancel && at[step].literal() == Some(0.0)) {
                [true, true] => origin,
                [true, false] => limits[0],
                [false, true] => limits[1],
                [false, false] => return plain,
            };
            let (own, at_limit) = (below(&[step], Value::varies), substitute(&[step], x, limit));
            let now = |own: Value<'g>| if own == step { plain } else { spelled[own] };
            // From a limit of 0, x is already the distance.
            let Some(change) = change(&own, |own| [at_limit[own], now(own)], x).filter(|_| limit.known() != Some(0.0))
            else {
                return plain;
            };
            rewritten.push(step);
            are_defined = are_defined & x.graph.all(own.iter().map(|&own| at_limit[own].is_finite()));
            if limit == origin { change } else { origin.is(limit).select(change, plain) }
        });
        let gains = zeros_that_matter(&steps).iter().any(|step| rewritten.contains(step));
        gains.then(|| Self { parts: parts.iter().map(|&part| spelled[part]).collect(), are_defined })
    }
}

/// The steps at whose zeros some step may be singular.
fn zeros_that_matter<'g>(steps: &[Value<'g>]) -> Vec<Value<'g>> {
    let argument = |&step: &Value<'g>| {
        let at_zero = Singularity::none(step.number(0.0)).with(step, step.number(0.0));
        singular_argument(step).filter(|_| at_zero.exists.known() != Some(0.0))
    };
    let keeps_zeros = |op| matches!(op, Op::Negate | Op::Multiply | Op::Divide) || passage(op).is_some();
    below(&Vec::from_iter(steps.iter().filter_map(argument)), |step| step.op().is_some_and(keeps_zeros))
}

/// How far the last of the `steps` moves as x moves by `distance`. `values` gives each before and after.
fn change<'g>(
    steps: &[Value<'g>],
    values: impl Fn(Value<'g>) -> [Value<'g>; 2],
    distance: Value<'g>,
) -> Option<Value<'g>> {
    // Where the distance is a factor of every term it is taken out, since bounds cannot see that terms shrink together.
    let is_algebraic = |op| matches!(op, Op::Add | Op::Negate | Op::Multiply | Op::Divide | Op::Sqrt);
    let has_factor = steps.iter().all(|step| !step.varies() || step.op().is_none_or(is_algebraic));
    let [of_x, factor] = if has_factor { [distance.number(1.0), distance] } else { [distance, distance.number(1.0)] };
    let changes = Facts::of(steps, |step, changes: &Facts<Option<Value<'g>>>| match step.op() {
        _ if step.is_per_datum() => None,
        _ if !step.varies() => Some(step.number(0.0)),
        None => Some(of_x),
        Some(op) => {
            let moved = |own| changes[own].map(|by| Moved { from: values(own)[0], by, to: values(own)[1] });
            smooth_change(op, [moved(step.arguments()[0])?, moved(step.arguments()[1])?], values(step))
        }
    });
    Some(changes[*steps.last()?]? * factor)
}

/// Each of the `steps` at x = `limit`, simplified only by rules that are exact.
fn exactly_at<'g>(steps: &[Value<'g>], x: Value<'g>, limit: Value<'g>) -> Facts<Value<'g>> {
    let simplified = |steps: &[Value<'g>], at_x: Value<'g>| {
        Facts::of(steps, |step, done: &Facts<Value<'g>>| match step.op() {
            Some(op) => exact_step(op, step.arguments().map(|own| done[own])),
            None if step == x => at_x,
            None => step,
        })
    };
    simplified(&below(steps, |_| true), simplified(&below(&[limit], |_| true), x)[limit])
}

fn exact_step<'g>(op: Op, arguments @ [a, b, _]: [Value<'g>; 3]) -> Value<'g> {
    let negated = |own: Value<'g>| (own.op() == Some(Op::Negate)).then(|| own.arguments()[0]);
    let negate = |own| exact_step(Op::Negate, [own; 3]);
    match (op, a.literal(), b.literal()) {
        (Op::Negate, Some(p), _) => a.number(0.0 - p),
        (Op::Negate, ..) if let Some(inner) = negated(a) => inner,
        (Op::Multiply, Some(p), Some(q)) if (p * q).is_normal() && p.mul_add(q, -(p * q)) == 0.0 => a.number(p * q),
        (Op::Divide, Some(p), Some(q)) if (p / q).is_normal() && q.mul_add(p / q, -p) == 0.0 => a.number(p / q),
        (Op::Multiply, Some(1.0), _) | (Op::Multiply, _, Some(0.0)) => b,
        (Op::Multiply | Op::Divide, Some(0.0), _) => a,
        (Op::Multiply | Op::Divide, _, Some(1.0)) | (Op::Power | Op::Sqrt, Some(1.0), _) => a,
        (Op::Multiply | Op::Divide, ..) if let Some(inner) = negated(a) => negate(exact_step(op, [inner, b, inner])),
        (Op::Multiply | Op::Divide, ..) if let Some(inner) = negated(b) => negate(exact_step(op, [a, inner, a])),
        (Op::Sin | Op::Cos, ..) if a.known().is_some_and(|angle| is_zero_of_wave(op, angle)) => a.number(0.0),
        (Op::Cos | Op::Cosh, ..) if let Some(inner) = negated(a) => verbatim(op, &[inner]),
        (Op::Divide, ..) if a == b => a.number(1.0),
        (Op::Log, Some(1.0), _) => a.number(0.0),
        (Op::Add, ..) => exact_sum(a, b),
        _ => verbatim(op, &arguments[..op.arity()]),
    }
}

/// An angle such as `pi/2` counts as exactly π/2, as it does in `local`.
fn is_zero_of_wave(op: Op, angle: f64) -> bool {
    const LARGEST: f64 = 100.0;
    angle.abs() < LARGEST && op.apply([angle; 3]).abs() < angle.abs() * f64::EPSILON
}

/// The sum, or the number that is left once equal terms have cancelled.
fn exact_sum<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    /// A longer sum is not looked into.
    const MOST_STEPS: usize = 64;
    let (mut pending, mut terms, mut number) = (vec![(a, 1.0), (b, 1.0)], vec![], Some(0.0));
    for _ in 0..MOST_STEPS {
        let Some((term, sign)) = pending.pop() else { break };
        let [first, second, _] = term.arguments();
        match (term.op(), term.literal()) {
            (Some(Op::Add), _) => pending.extend([(first, sign), (second, sign)]),
            (Some(Op::Negate), _) => pending.push((first, -sign)),
            (_, Some(own)) => {
                number = number.map(|sum| two_sum(sum, own * sign)).filter(|sum| sum.1 == 0.0).map(|sum| sum.0);
            }
            _ if let Some(at) = terms.iter().position(|&own| own == (term, -sign)) => _ = terms.swap_remove(at),
            _ => terms.push((term, sign)),
        }
    }
    let number = number.filter(|_| terms.is_empty() && pending.is_empty());
    number.map_or_else(|| verbatim(Op::Add, &[a, b]), |number| a.number(number))
}
