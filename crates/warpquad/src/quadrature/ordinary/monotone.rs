//! The steps that can be solved for x in closed form: lines, and chains of monotone functions of a line, such as
//! `2*log(1 + k*x)`. One link may be a *fold*, which is a square or an absolute value. Each level then has two places.

use crate::{
    formula::Op,
    functions::undone,
    quadrature::line::Line,
    symbolic::{Facts, Value, verbatim},
};

#[derive(Clone, Copy)]
enum Link<'g> {
    Function(Op),
    WithConstant(Op, Value<'g>),
    /// [`Op::Abs`], or [`Op::Multiply`] by itself.
    Fold(Op),
}

#[derive(Clone)]
pub struct Monotone<'g> {
    /// From the outside in.
    links: Vec<Link<'g>>,
    line: Line<'g>,
}

impl<'g> Link<'g> {
    fn is_fold(&self) -> bool {
        matches!(self, Self::Fold(_))
    }

    fn at(self, inner: Value<'g>) -> Value<'g> {
        match self {
            Self::Function(op) | Self::Fold(op) => verbatim(op, &[inner; 2][..op.arity()]),
            Self::WithConstant(op, constant) => verbatim(op, &[inner, constant]),
        }
    }

    fn arguments_at(self, level: Value<'g>) -> Vec<Value<'g>> {
        match self {
            Self::Function(op) => Vec::from_iter(undone(op, level)),
            Self::WithConstant(Op::Add, term) => vec![less(level, term)],
            Self::WithConstant(Op::Multiply, factor) => vec![verbatim(Op::Divide, &[level, factor])],
            Self::WithConstant(_, divisor) => vec![verbatim(Op::Multiply, &[level, divisor])],
            Self::Fold(op) => {
                let size = if op == Op::Abs { level } else { verbatim(Op::Sqrt, &[level]) };
                vec![size, verbatim(Op::Negate, &[size])]
            }
        }
    }
}

fn less<'g>(level: Value<'g>, term: Value<'g>) -> Value<'g> {
    verbatim(Op::Add, &[level, verbatim(Op::Negate, &[term])])
}

impl<'g> Monotone<'g> {
    pub fn of(mut step: Value<'g>, lines: &Facts<Option<Line<'g>>>) -> Option<Self> {
        let mut links = vec![];
        loop {
            if let Some(line) = lines[step] {
                return Some(Self { links, line });
            }
            let (op, [a, b, c]) = (step.op().filter(|_| step.varies())?, step.arguments());
            let is_fold = op == Op::Abs || (op == Op::Multiply && a == b);
            let (moving, link) = match op {
                // Its spellings are one function.
                Op::Either => (c, None),
                _ if undone(op, a).is_some() => (a, Some(Link::Function(op))),
                _ if step.is_per_datum() => return None,
                _ if is_fold && !links.iter().any(Link::is_fold) => (a, Some(Link::Fold(op))),
                Op::Add | Op::Multiply | Op::Divide if !b.varies() => (a, Some(Link::WithConstant(op, b))),
                Op::Add | Op::Multiply if !a.varies() => (b, Some(Link::WithConstant(op, a))),
                _ => return None,
            };
            links.extend(link);
            step = moving;
        }
    }

    pub fn line(&self) -> Option<Line<'g>> {
        self.links.is_empty().then_some(self.line)
    }

    pub fn constants(&self) -> impl Iterator<Item = Value<'g>> {
        let constant = |link: &Link<'g>| if let Link::WithConstant(_, own) = *link { Some(own) } else { None };
        self.links.iter().filter_map(constant).chain(self.line)
    }

    pub fn at(&self, x: Value<'g>) -> Value<'g> {
        self.links.iter().rev().fold(self.line[0] + self.line[1] * x, |inner, link| link.at(inner))
    }

    /// Its value where it turns back, if it has a fold.
    pub fn at_fold(&self) -> Option<Value<'g>> {
        let outer = &self.links[..self.links.iter().position(Link::is_fold)?];
        Some(outer.iter().rev().fold(self.line[0].number(0.0), |inner, link| link.at(inner)))
    }

    /// Where it has this `level`. If it has not, that is NaN, infinite, or a point that does no harm.
    pub fn places_of(&self, level: Value<'g>) -> Vec<Value<'g>> {
        let undo =
            |levels: Vec<_>, link: &Link<'g>| levels.into_iter().flat_map(|own| link.arguments_at(own)).collect();
        let place = |level| verbatim(Op::Divide, &[less(level, self.line[0]), self.line[1]]);
        self.links.iter().fold(vec![level], undo).into_iter().map(place).collect()
    }
}
