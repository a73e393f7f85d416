//! Where a product peaks though none of its factors does, as `x**p * exp(-x)` does at p.

use crate::{
    formula::Op,
    functions::{is_wave, may_underflow},
    symbolic::{Value, below, is_choice, is_step_function},
};

/// Sums and products are taken apart through so many levels.
const MOST_LEVELS: usize = 8;

pub fn terms(step: Value) -> Vec<Value> {
    let mut found = vec![step];
    for _ in 0..MOST_LEVELS / 2 {
        let apart = |own: Value| own.op().filter(|_| own.varies());
        found = (found.into_iter())
            .flat_map(|own| match (apart(own), own.arguments()) {
                (Some(Op::Add), [a, b, _]) => vec![a, b],
                (Some(Op::Negate), [a, ..]) => vec![a],
                (Some(op), [_, b, c]) if is_choice(op) => vec![b, c],
                _ => vec![own],
            })
            .filter(|own| own.varies())
            .collect();
    }
    found
}

/// What has the slope of the logarithm of each factor. Those that go up and down are left out.
fn logarithms(step: Value, levels: usize) -> Vec<Value> {
    let ([a, b, c], inner) = (step.arguments(), |own| logarithms(own, levels - 1).into_iter());
    let is_uneven = |op: Op| is_wave(op) || is_step_function(op) || op == Op::Table;
    match step.op().filter(|_| levels > 0) {
        _ if !step.varies() => vec![],
        Some(Op::Exp) => vec![a],
        Some(Op::Negate | Op::Abs) => inner(a).collect(),
        Some(Op::Where) if !b.varies() || !c.varies() => inner(b).chain(inner(c)).collect(),
        Some(Op::Multiply) if a == b => inner(a).map(|own| own * 2.0).collect(),
        Some(Op::Multiply) => inner(a).chain(inner(b)).collect(),
        Some(Op::Divide) => inner(a).chain(inner(b).map(|own| -own)).collect(),
        Some(Op::Power) => inner(a).map(|own| own * b).collect(),
        Some(Op::Sqrt) => inner(a).map(|own| own * 0.5).collect(),
        _ if below(&[step], Value::varies).iter().any(|own| own.varies() && own.op().is_some_and(is_uneven)) => vec![],
        _ => vec![step.log()],
    }
}

/// For each term of a part, times a `factor`, what turns where that peaks.
pub fn of<'g>(part: Value<'g>, factor: Value<'g>) -> impl Iterator<Item = Value<'g>> {
    let terms = if part.varies() { terms(part) } else { vec![part] };
    terms.into_iter().filter(move |&term| may_underflow(term * factor)).filter_map(move |term| {
        let logarithms = [term, factor].map(|own| logarithms(own, MOST_LEVELS)).concat();
        (logarithms.len() > 1).then(|| logarithms.into_iter().reduce(|sum, own| sum + own))?
    })
}
