//! A bound on the rounding of ordinary samples, from the enclosures on their panel. It costs a few steps in f32.

use super::{
    breakpoints::singular_argument,
    enclosure::{Enclosure, takes_first},
    integrand::Integrand,
};
use crate::{
    formula::Op,
    functions::{can_underflow, carried, is_steep, may_underflow, own_error, power::Exponent, record},
    symbolic::{Facts, ROUNDING, Rounding, Select, Value, apply, below, is_choice, is_step_function},
};

/// The roundings in a node's place, with those of the rule itself.
pub const OF_A_NODE: f64 = 6.0;
/// A step whose greatest size is within e to this power, or its reciprocal, loses nothing that matters to the range of f64.
const WIDEST_LOG: f64 = 600.0;

/// A term that is e to this power below its sum may underflow unseen.
const DROWNED_LOG: f64 = 100.0;

/// The errors of the `roots`, which ignore x, and of all that they are made of, to first order.
pub fn of_constants<'g>(roots: &[Value<'g>]) -> Facts<Value<'g>> {
    Facts::of(&below(roots, |_| true), |step, errors: &Facts<Value<'g>>| {
        let (Some(op), [a, b, c]) = (step.op(), step.arguments()) else { return step.number(0.0) };
        if is_choice(op) {
            return apply(op, &[a, errors[b], errors[c]]);
        }
        carried(op, [a, b, c], [a, b, c].map(|own| errors[own])) + own_error(op, [a, b, c], step)
    })
}

fn is_written_nan(step: Value) -> bool {
    step.known().is_some_and(f64::is_nan)
}

/// Whether a constant is NaN, and has one such as `0/0` in it. A formula says so what it is outside its domain.
pub fn is_nan_by_design(constant: Value) -> Value {
    if below(&[constant], |_| true).into_iter().any(is_written_nan) { constant.is_nan() } else { constant.number(0.0) }
}

/// Whether a step that ignores x overflows or underflows. `None` if it cannot.
pub fn leaves_range(step: Value) -> Option<Value> {
    let (op, [a, b, _]) =
        (step.op().filter(|&op| !step.varies() && (can_underflow(op) || is_steep(op)))?, step.arguments());
    if is_written_nan(step) {
        return None;
    }
    let are_nonzero = a.is_not(0.0) & (b.is_not(0.0) | f64::from(op != Op::Multiply));
    Some(!step.is_finite() | (step.abs().lt(f64::MIN_POSITIVE) & are_nonzero & f64::from(can_underflow(op))))
}

/// Whether no step of the `roots` does.
pub fn stay_in_range<'g>(roots: &[Value<'g>]) -> Value<'g> {
    !roots[0].graph.any(below(roots, |_| true).into_iter().filter_map(leaves_range))
}

/// The relative error of each constant that the integrand uses, in roundings.
pub fn relative_errors<'g>(integrand: &Integrand<'g>) -> Vec<(Value<'g>, Value<'g>)> {
    let mut constants = integrand.steps();
    constants.retain(|step| !step.varies());
    let errors = of_constants(&constants);
    let relative = |constant: Value<'g>| match constant.op() {
        _ if is_product_of_inputs(constant) => constant.number(below(&[constant], |_| true).len() as f64),
        _ => {
            let own = (errors[constant] * (1.0 / ROUNDING)).times(1.0 / constant.abs());
            is_nan_by_design(constant).select(0.0, own).narrow()
        }
    };
    constants
        .into_iter()
        .map(|constant| (constant, if constant.op().is_none() { constant.number(0.0) } else { relative(constant) }))
        .collect()
}

/// Whether it is one exact step from the inputs, or one that only rounds.
fn is_product_of_inputs(constant: Value) -> bool {
    let is_input =
        |own: &Value| own.op().is_none() || (own.op() == Some(Op::Negate) && own.arguments()[0].op().is_none());
    matches!(constant.op(), Some(Op::Negate | Op::Add)) && constant.arguments().iter().all(is_input)
}

/// The error of each step.
pub fn of_samples<'g>(integrand: &Integrand<'g>, enclosures: &Facts<Enclosure<'g>>) -> Facts<Rounding<'g>> {
    let (steps, mut constants) = (integrand.steps(), Facts::new());
    relative_errors(integrand).into_iter().for_each(|(constant, error)| constants.set(constant, error));
    Facts::of(&steps, |step, errors: &Facts<Rounding<'g>>| {
        let op = match step.op() {
            _ if !step.varies() => return Rounding::relative(constants[step]),
            None => return Rounding::relative(step.number(OF_A_NODE)),
            Some(op) => op,
        };
        let ([a, b, c], own) = (step.arguments().map(|argument| errors[argument]), enclosures[step].real);
        let [first, second, third] = step.arguments().map(|argument| enclosures[argument].real);
        match op {
            Op::Add => Rounding::of_sum([(a, first), (b, second)], own),
            Op::Total => a.of_total(first, step.arguments()[1], own),
            Op::Negate | Op::Abs => a,
            Op::Part => integrand
                .complex
                .rounding(step, enclosures[integrand.t].real.range, |own| (enclosures[own].real, errors[own])),
            Op::Multiply => Rounding::of_product(a, b, own),
            Op::Divide => Rounding::of_product(a, Rounding::relative(b.total_relative(second)), own),
            Op::Power => Exponent { value: step.arguments()[1], range: second.range }.rounding([a, b], first),
            _ if is_choice(op) => Rounding::select(takes_first(op, first.range), b, c),
            // The enclosure of its argument has a wider margin than any rounding.
            _ if is_step_function(op) || op == Op::Fmod => Rounding::relative(step.number(0.0)),
            _ => (record(op).expect("tables are not ordinary").rounding)([a, b, c], [first, second, third], own),
        }
    })
}

/// Whether a step that matters is near underflow on the whole panel, and whether one may otherwise leave the range of
/// f64. Only the second can be a loose enclosure's fault, which a shorter panel mends.
pub fn range<'g>(integrand: &Integrand<'g>, enclosures: &Facts<Enclosure<'g>>) -> (Value<'g>, Value<'g>) {
    let steps = integrand.steps();
    let may_leave = |op: Op| is_steep(op) || matches!(op, Op::Multiply | Op::Divide);
    let is_shifted = |step: &Value| integrand.is_log && integrand.parts.contains(step);
    let at_risk = steps.iter().filter(|step| step.varies() && step.op().is_some_and(may_leave) && !is_shifted(step));
    // A logarithm, a root or a function's order brings to light what has underflowed anywhere on the panel.
    let magnified = steps.iter().filter(|step| step.varies() && step.op() != Some(Op::Divide));
    let orders = |step: Value<'g>| {
        let arity = step.op().filter(|&op| record(op).is_some()).map_or(0, Op::arity);
        step.arguments().into_iter().take(arity).skip(1).filter(|order| order.varies())
    };
    let least = magnified.flat_map(|&step| orders(step).chain(singular_argument(step)));
    let least = least.filter(|&argument| may_underflow(argument));
    let (highest, is_drowned) = (|step: Value| enclosures[step].real.logs.high, drowned(integrand, enclosures));
    let (mut lowest, mut widest) = (integrand.t.number(0.0), integrand.t.number(0.0));
    for &step in at_risk {
        lowest = lowest.min(is_drowned[step].select(0.0, highest(step).finite()).fewest());
        widest = widest.max(highest(step).finite().most());
    }
    let widest = least.fold(widest, |most, step| most.max(enclosures[step].real.logs.low.finite().abs().most()));
    (lowest.le(-WIDEST_LOG), widest.ge(WIDEST_LOG))
}

/// Whether each step is only a factor of terms that are far below their sums, as a distant peak is on a background.
fn drowned<'g>(integrand: &Integrand<'g>, enclosures: &Facts<Enclosure<'g>>) -> Facts<Value<'g>> {
    let (mut found, highest) = (Facts::new(), |step: Value| enclosures[step].real.logs.high);
    let steps = integrand.steps();
    let may_underflow = Facts::of(&steps, |step, known: &Facts<bool>| {
        step.varies() && step.op().is_some_and(|op| is_steep(op) || step.arguments().iter().any(|&own| known[own]))
    });
    integrand.parts.iter().for_each(|&part| found.set(part, part.number(0.0)));
    for user in steps.into_iter().rev().filter(|step| step.varies()) {
        let Some(op) = user.op() else { continue };
        for (at, step) in user.arguments().into_iter().enumerate().take(op.arity()) {
            let own = match (op, at) {
                (Op::Add, _) | (Op::Total, 0) if may_underflow[step] => {
                    found[user] | highest(step).lt(highest(user) - DROWNED_LOG)
                }
                (Op::Add | Op::Multiply | Op::Negate, _) | (Op::Divide | Op::Total, 0) => found[user],
                _ => step.number(0.0),
            };
            found.set(step, found.get(step).map_or(own, |&others| others & own));
        }
    }
    found
}
