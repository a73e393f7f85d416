//! The steps that are lines in the variable.

use crate::{
    formula::Op,
    symbolic::{Facts, Value, verbatim},
};

/// The constant and the slope.
pub type Line<'g> = [Value<'g>; 2];

pub fn line<'g>(step: Value<'g>, known: &Facts<Option<Line<'g>>>) -> Option<Line<'g>> {
    let [a, b, _] = step.arguments();
    // Nothing is folded, so that the rounding stays on record.
    let joined = |op, p: Value<'g>, q: Value<'g>| match (op, p.literal(), q.literal()) {
        (Op::Add, Some(0.0), _) | (Op::Multiply, Some(1.0), _) => q,
        (Op::Add, _, Some(0.0)) | (_, Some(0.0), _) => p,
        _ => verbatim(op, &[p, q]),
    };
    match step.op() {
        _ if step.is_per_datum() => None,
        _ if !step.varies() => Some([step, step.number(0.0)]),
        None => Some([0.0, 1.0].map(|own| step.number(own))),
        Some(Op::Negate) => {
            Some(known[a]?.map(|own| if own.literal().is_some() { -own } else { verbatim(Op::Negate, &[own]) }))
        }
        Some(Op::Add) => known[a].zip(known[b]).map(|(p, q)| [0, 1].map(|at| joined(Op::Add, p[at], q[at]))),
        Some(op @ (Op::Multiply | Op::Divide)) if !b.varies() => Some(known[a]?.map(|own| joined(op, own, b))),
        Some(Op::Multiply) if !a.varies() => Some(known[b]?.map(|own| joined(Op::Multiply, own, a))),
        _ => None,
    }
}
