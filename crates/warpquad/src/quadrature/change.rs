//! How far a step moves when its arguments do, spelled so that a short move keeps its digits.

use crate::{formula::Op, symbolic::Value};

#[derive(Clone, Copy)]
pub struct Moved<'g> {
    pub from: Value<'g>,
    pub by: Value<'g>,
    pub to: Value<'g>,
}

/// The change of a step that goes from `start` to `end`. It holds while all is finite, and no divisor is 0.
pub fn smooth_change<'g>(op: Op, [a, b]: [Moved<'g>; 2], [start, end]: [Value<'g>; 2]) -> Option<Value<'g>> {
    let growth = || (a.by / a.from).map(Op::Log1p);
    let by_halves = |slope: Op, factor: Op| (a.from + a.by * 0.5).map(slope) * (a.by * 0.5).map(factor) * 2.0;
    Some(match op {
        Op::Add => a.by + b.by,
        Op::Negate => -a.by,
        Op::Multiply if !a.to.varies() => a.from * b.by,
        Op::Multiply if a.to == b.to => a.by * (a.from + a.to),
        Op::Multiply => a.by * b.to + a.from * b.by,
        Op::Divide => (a.by - start * b.by) / b.to,
        Op::Sqrt => a.by / (end + start),
        Op::Log => growth(),
        Op::Exp => start * a.by.map(Op::Expm1),
        Op::Expm1 => a.from.exp() * a.by.map(Op::Expm1),
        Op::Power => start * (growth() * b.to).map(Op::Expm1),
        Op::Cbrt => start * (growth() / 3.0).map(Op::Expm1),
        Op::Sin => by_halves(Op::Cos, Op::Sin),
        Op::Cos => -by_halves(Op::Sin, Op::Sin),
        Op::Sinh => by_halves(Op::Cosh, Op::Sinh),
        Op::Cosh => by_halves(Op::Sinh, Op::Sinh),
        _ => return None,
    })
}
