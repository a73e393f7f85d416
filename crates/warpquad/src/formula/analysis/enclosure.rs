//! The range of each operation, given those of its arguments.

use std::f64::consts::{FRAC_1_PI, PI};

use super::{
    features::passes_zero,
    graph::{Value, apply, falls_slowly, is_truth},
    interval::{Range, certain},
    knots::Knots,
};
use crate::formula::Op;

pub fn of_arguments<'g>(step: Value<'g>, op: Op, [a, b, c]: [Range<'g>; 3]) -> Range<'g> {
    let a = if is_truth(op) { Range { low: a.low - b.high, high: a.high - b.low } } else { a };
    let truth = |always: Value<'g>, never: Value<'g>| Range { low: always, high: always | !never };
    // A panel is open: a step that is 0 only at an end is not 0 on it.
    let is_zero = a.low.is(0.0) & a.high.is(0.0);
    let (is_positive, is_negative) = (a.is_above_zero() & a.high.gt(0.0), a.is_below_zero() & a.low.lt(0.0));
    // A range that holds 0 inside may be that of terms which cancel all along.
    let is_nonzero = is_positive | is_negative;
    let range = match op {
        Op::Add => Range { low: a.low + b.low, high: a.high + b.high },
        Op::Negate => a.negated(),
        Op::Multiply if step.arguments()[0] == step.arguments()[1] => a.size().times(a.size()),
        Op::Multiply => a.times(b),
        // The reciprocal of what has overflowed is not 0 beside a numerator that has too.
        Op::Divide if step.arguments().iter().all(|argument| argument.varies()) => {
            let is_unknown = b.size().low.is(f64::INFINITY) & a.size().high.is(f64::INFINITY);
            Range::select(is_unknown, Range::everything(step), a.times(b.reciprocal()))
        }
        // The reciprocal of a subnormal number overflows.
        Op::Divide if !step.arguments()[1].varies() => {
            let reciprocal = b.reciprocal();
            a.times(Range::select(b.low.is(0.0), reciprocal, reciprocal.short_of_infinity()))
        }
        Op::Divide => a.times(b.reciprocal()),
        Op::Power => power(a, b.low),
        Op::Abs => a.size(),
        Op::Less => truth(is_negative, a.is_above_zero()),
        Op::LessEqual => truth(a.is_below_zero(), is_positive),
        Op::Equal => truth(is_zero, is_nonzero),
        Op::NotEqual => truth(is_nonzero, is_zero),
        Op::Sign => Range { low: is_positive - !a.is_above_zero(), high: !a.is_below_zero() - is_negative },
        Op::Floor => Range { low: a.low.floor(), high: (a.high.map(Op::Ceil) - 1.0).max(a.low.floor()) },
        Op::Where | Op::Pick => {
            let [yes, no] = certain(op, a);
            Range::chosen(yes, no, b, c)
        }
        Op::Either => Range::select(certain(op, a)[0], b, c),
        Op::Sqrt => a.at_least(0.0).short_of_infinity().rising(op),
        Op::Cbrt => a.short_of_infinity().rising(op),
        Op::Log => a.at_least(0.0).rising(op),
        Op::Log1p => a.at_least(-1.0).rising(op),
        // Its arguments are step functions.
        Op::Fmod => {
            let (value, most) = (apply(op, &[a.low, b.low]), b.size().high.least(a.size().high));
            let any = Range { low: most.number(0.0), high: most }.signed_as(a);
            Range::select(a.low.is(a.high) & b.low.is(b.high), Range { low: value, high: value }, any)
        }
        Op::Cosh => a.size().rising(op),
        Op::Erfc => Range { low: a.high.map(op), high: a.low.map(op) },
        _ if falls_slowly(op) => Range { low: a.at_least(0.0).high.map(op), high: a.at_least(0.0).low.map(op) },
        Op::GammaP | Op::GammaQ => {
            let (x, order) = (a.at_least(0.0), Range { low: b.low.max(5e-324), high: b.high.max(5e-324) });
            let (least, most) = (apply(op, &[x.low, order.high]), apply(op, &[x.high, order.low]));
            if op == Op::GammaP { Range { low: least, high: most } } else { Range { low: most, high: least } }
        }
        Op::Table => Knots { table: b.low }.range(a),
        Op::TableSlope => Range { low: -Knots { table: b.low }.steepest(), high: Knots { table: b.low }.steepest() },
        Op::Sin | Op::Cos => wave(op, a),
        Op::J0 | Op::J1 => {
            let (envelope, ends) = ((0.83 / a.size().low.sqrt()).least(1.0), a.rising(op));
            // Between the ends a function strays from its chord by width² / 8 of its largest second derivative.
            let (chord, stray) = (Range::spanning(ends.low, ends.high), a.width().square() * envelope * 0.125);
            let stray = a.size().high.lt(1.5).select(a.low.lt(0.0).times(a.high.gt(0.0)) * stray, stray);
            Range { low: (chord.low - stray).greatest(-envelope), high: (chord.high + stray).least(envelope) }
        }
        Op::Gamma | Op::Lgamma => {
            const LEAST_AT: f64 = 1.461_632_144_968_362_2;
            let ends = a.at_least(0.5).rising(op);
            Range { low: a.low.max(a.high.min(LEAST_AT)).map(op), high: ends.low.max(ends.high) }
        }
        Op::Exp => a.rising(op),
        _ if passes_zero(op) => a.rising(op),
        // A table's curvature, for one.
        _ => Range::everything(step),
    };
    if step.is_nonnegative() { range.at_least(0.0).rising(Op::Abs) } else { range }
}

fn power<'g>(base: Range<'g>, exponent: Value<'g>) -> Range<'g> {
    let is_whole = exponent.is(exponent.floor());
    let size = Range::select(is_whole, base, base.at_least(0.0)).size().short_of_infinity();
    let sizes = Range::spanning(size.low.pow(exponent), size.high.pow(exponent));
    let is_odd = is_whole & (exponent * 0.5).is_not((exponent * 0.5).floor());
    Range::select(is_odd, sizes.signed_as(base), sizes)
}

fn wave<'g>(op: Op, angle: Range<'g>) -> Range<'g> {
    let ends = Range::spanning(angle.low.map(op), angle.high.map(op));
    let crest = if op == Op::Sin { PI / 2.0 } else { 0.0 };
    let misses = |phase: f64| {
        let turns = |angle: Value<'g>| ((angle - phase) * (0.5 * FRAC_1_PI)).floor();
        turns(angle.low).is(turns(angle.high)) & angle.width().lt(2.0 * PI)
    };
    let select = |phase, end, extreme| apply(Op::Where, &[misses(phase), end, angle.low.number(extreme)]);
    Range { low: select(crest + PI, ends.low, -1.0), high: select(crest, ends.high, 1.0) }
}
