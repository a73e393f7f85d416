//! The steps on which interval arithmetic is poor, because the variable occurs in them more than once.
//!
//! It forgets that the two terms of `p*log(x) - x` move together, and the two factors of `x**p * exp(-x)`. The mean
//! value theorem then bounds the sum by its derivative, and the product by that of its logarithm.

use super::{breakpoints::singular_argument, derivative::slopes, integrand::Integrand, precision::Precision};
use crate::{
    formula::Op,
    functions::is_steep,
    symbolic::{Facts, Value, below, is_choice, is_step_function},
};

/// In a longer integrand the derivatives would make the tapes too long.
const MOST_STEPS: usize = 1000;
/// The derivative of a sum of more steps than this is itself so loosely enclosed that it costs more than it saves.
const MOST_STEPS_OF_A_SUM: usize = 100;

pub struct Dependent<'g> {
    pub step: Value<'g>,
    pub slope: Value<'g>,
    /// The slope is that of log |step|.
    pub is_product: bool,
}

/// In order. Only f64 repays the work.
pub fn dependent<'g>(integrand: &Integrand<'g>) -> Vec<Dependent<'g>> {
    let steps = integrand.steps();
    if integrand.precision == Precision::Single || steps.len() > MOST_STEPS {
        return vec![];
    }
    let (sums, products) = (sums(&steps), products(&steps, &integrand.parts));
    let slopes = slopes(&[&sums[..], &products].concat());
    let of_sums = sums.iter().map(|&step| Dependent { step, slope: slopes[step], is_product: false });
    let of_products =
        products.iter().map(|&step| Dependent { step, slope: log_slope(step, &slopes, 12), is_product: true });
    let mut found: Vec<_> = of_sums.chain(of_products).collect();
    found.sort_by_key(|own| own.step.id);
    found
}

/// The arguments of nonlinear steps in which the variable occurs twice.
fn sums<'g>(steps: &[Value<'g>]) -> Vec<Value<'g>> {
    let occurs_twice = Facts::of(steps, |step, twice: &Facts<bool>| {
        let [a, b, c] = step.arguments();
        match step.op().filter(|&op| step.varies() && !is_step_function(op)) {
            None => false,
            Some(Op::Total) => true,
            Some(op) if is_choice(op) => twice[b] || twice[c],
            Some(_) => (a != b && a.varies() && b.varies()) || twice[a] || twice[b],
        }
    });
    let mut found = Vec::new();
    for &step in steps.iter().filter(|step| step.varies()) {
        let [a, b, c] = step.arguments();
        match step.op() {
            Some(Op::Add | Op::Negate) | None => {}
            Some(Op::Either) => found.extend([b, c].into_iter().filter(|term| term.op() == Some(Op::Add))),
            Some(op) if op.arity() == 1 && op != Op::Abs && singular_argument(step).is_none() => found.push(a),
            Some(_) => found.extend([a, b].into_iter().filter(|term| term.op() == Some(Op::Add))),
        }
    }
    found.retain(|&step| occurs_twice[step] && !(step.op() == Some(Op::Add) && step.is_nonnegative()));
    found
        .retain(|&step| below(&[step], Value::varies).iter().filter(|own| own.varies()).count() <= MOST_STEPS_OF_A_SUM);
    found.sort_unstable_by_key(|step| step.id);
    found.dedup();
    found
}

/// The whole products with two factors that both have a steep step.
fn products<'g>(steps: &[Value<'g>], parts: &[Value<'g>]) -> Vec<Value<'g>> {
    let is_product = |step: Value| step.varies() && matches!(step.op(), Some(Op::Multiply | Op::Divide | Op::Negate));
    let steep_factors =
        Facts::of(steps, |step, counts: &Facts<usize>| match (step.op().filter(|_| step.varies()), step.arguments()) {
            (None, _) => 0,
            (Some(Op::Multiply | Op::Divide), [a, b, _]) if a != b => (counts[a] + counts[b]).min(2),
            (Some(Op::Negate), [a, ..]) => counts[a],
            (Some(op), [a, b, _]) => {
                usize::from(is_steep(op) || (matches!(op, Op::Add | Op::Multiply) && counts[a] + counts[b] > 0))
            }
        });
    let users = steps.iter().filter(|&&step| step.varies() && step.op().is_some() && !is_product(step));
    let mut found: Vec<_> = users.flat_map(|step| step.arguments()).chain(parts.iter().copied()).collect();
    found.retain(|&step| is_product(step) && steep_factors[step] > 1);
    found.sort_unstable_by_key(|step| step.id);
    found.dedup();
    found
}

/// The derivative of log |step|, spelled through so many `levels` so that no large values are divided.
fn log_slope<'g>(step: Value<'g>, slopes: &Facts<Value<'g>>, levels: usize) -> Value<'g> {
    let ([a, b, _], inner) = (step.arguments(), |own| log_slope(own, slopes, levels - 1));
    match step.op().filter(|_| levels > 0) {
        _ if !step.varies() => step.number(0.0),
        Some(Op::Negate | Op::Abs) => inner(a),
        Some(Op::Multiply) if a == b => inner(a) * 2.0,
        Some(Op::Multiply) => inner(a) + inner(b),
        Some(Op::Divide) => inner(a) - inner(b),
        Some(Op::Power) => inner(a) * b,
        Some(Op::Sqrt) => inner(a) * 0.5,
        Some(Op::Exp) => slopes[a],
        Some(Op::Expm1) => -(slopes[a] / (-a).map(Op::Expm1)),
        Some(Op::Sinh) => slopes[a] / a.map(Op::Tanh),
        Some(Op::Cosh) => slopes[a] * a.map(Op::Tanh),
        Some(Op::Add)
            if let Some(&[rest, term]) =
                [[a, b], [b, a]].iter().find(|[rest, term]| !rest.varies() && term.op() == Some(Op::Exp)) =>
        {
            inner(term) / (rest / term + 1.0)
        }
        _ => slopes[step] / step,
    }
}
