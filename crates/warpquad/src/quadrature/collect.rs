//! Gathers the constants in a chain of sums and products, so that `q*y + 1 - q` is one product and one sum.
//!
//! Each step that is saved is saved at every node, and several times over in the bounds.

use super::vertex::with_completed_squares;
use crate::{
    formula::Op,
    symbolic::{Facts, Value, below, verbatim},
};

/// `factor` × `base` + `term`, where only the base varies.
#[derive(Clone, Copy)]
struct Line<'g> {
    base: Value<'g>,
    factor: Option<Value<'g>>,
    term: Option<Value<'g>>,
}

/// The operation on two constants, of which the first may be missing. Its rounding stays on record.
fn joined<'g>(op: Op, first: Option<Value<'g>>, second: Value<'g>) -> Value<'g> {
    first.map_or(second, |first| verbatim(op, &[first, second]))
}

impl<'g> Line<'g> {
    fn of(base: Value<'g>) -> Self {
        Self { base, factor: None, term: None }
    }

    fn value(self) -> Value<'g> {
        let product = match self.factor {
            Some(factor) if factor.literal() == Some(-1.0) => -self.base,
            factor => joined(Op::Multiply, factor, self.base),
        };
        joined(Op::Add, self.term, product)
    }

    /// A sum may cancel exactly, as `x - c` does, so a factor is not taken into it.
    fn times(self, by: Value<'g>) -> Self {
        match self.term {
            Some(term) if by.literal() == Some(-1.0) => {
                Self { term: Some(-term), ..Self { term: None, ..self }.times(by) }
            }
            Some(_) => Self::of(self.value()).times(by),
            None => Self { factor: Some(joined(Op::Multiply, self.factor, by)), ..self },
        }
    }
}

pub fn collected<'g>(parts: &[Value<'g>]) -> Vec<Value<'g>> {
    let parts = &with_completed_squares(parts);
    let lines = Facts::of(&below(parts, Value::varies), |step, lines: &Facts<Line<'g>>| {
        let Some(op) = step.op().filter(|_| step.varies()) else { return Line::of(step) };
        let [a, b, _] = step.arguments();
        let (moving, fixed) = if a.varies() { (lines[a], b) } else { (lines[b], a) };
        match op {
            Op::Negate => moving.times(step.number(-1.0)),
            Op::Multiply if !fixed.varies() => moving.times(fixed),
            Op::Divide if !b.varies() => moving.times(verbatim(Op::Divide, &[step.number(1.0), b])),
            Op::Add if !fixed.varies() => Line { term: Some(joined(Op::Add, moving.term, fixed)), ..moving },
            _ => Line::of(verbatim(op, &step.arguments().map(|argument| lines[argument].value())[..op.arity()])),
        }
    });
    parts.iter().map(|&part| lines[part].value()).collect()
}
