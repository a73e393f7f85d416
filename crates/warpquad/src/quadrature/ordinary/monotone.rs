//! The steps that can be solved for x in closed form: lines, and chains of monotone functions of a line, such as
//! `2*log(1 + k*x)`.

use crate::{
    formula::Op,
    functions::undone,
    quadrature::line::Line,
    symbolic::{Facts, Value, verbatim},
};

#[derive(Clone)]
pub struct Monotone<'g> {
    /// From the outside in, each with its constant operand. A function of one argument has that argument instead.
    links: Vec<(Op, Value<'g>)>,
    line: Line<'g>,
}

impl<'g> Monotone<'g> {
    pub fn of(mut step: Value<'g>, lines: &Facts<Option<Line<'g>>>) -> Option<Self> {
        let mut links = vec![];
        loop {
            if let Some(line) = lines[step] {
                return Some(Self { links, line });
            }
            let (op, [a, b, c]) = (step.op().filter(|_| step.varies())?, step.arguments());
            let (moving, fixed) = match op {
                // Its spellings are one function.
                Op::Either => (c, None),
                _ if undone(op, a).is_some() => (a, Some(a)),
                _ if step.is_per_datum() => return None,
                Op::Add | Op::Multiply | Op::Divide if !b.varies() => (a, Some(b)),
                Op::Add | Op::Multiply if !a.varies() => (b, Some(a)),
                _ => return None,
            };
            links.extend(fixed.map(|fixed| (op, fixed)));
            step = moving;
        }
    }

    pub fn line(&self) -> Option<Line<'g>> {
        self.links.is_empty().then_some(self.line)
    }

    pub fn constants(&self) -> impl Iterator<Item = Value<'g>> {
        self.links.iter().filter(|link| link.0.arity() == 2).map(|link| link.1).chain(self.line)
    }

    pub fn at(&self, x: Value<'g>) -> Value<'g> {
        let inner = self.line[0] + self.line[1] * x;
        self.links.iter().rev().fold(inner, |inner, &(op, fixed)| verbatim(op, &[inner, fixed][..op.arity()]))
    }

    /// Where it has this `level`. If it has not, that is NaN, infinite, or for a root a point that does no harm.
    pub fn place_of(&self, level: Value<'g>) -> Value<'g> {
        let less = |level, term: Value<'g>| verbatim(Op::Add, &[level, verbatim(Op::Negate, &[term])]);
        let undo = |level, &(op, fixed): &(Op, Value<'g>)| match op {
            Op::Add => less(level, fixed),
            Op::Multiply => verbatim(Op::Divide, &[level, fixed]),
            Op::Divide => verbatim(Op::Multiply, &[level, fixed]),
            _ => undone(op, level).expect("each link has an inverse"),
        };
        verbatim(Op::Divide, &[less(self.links.iter().fold(level, undo), self.line[0]), self.line[1]])
    }
}
