//! Ranges that hold though a step overflows or underflows.
//!
//! Rounded to nearest, the range of `exp(x)` past 710 is [∞, ∞], which does not hold it. Products and sums at the top of
//! a formula need no better, since `size` bounds them. But a function may bring such a value back, or ask for its sign.
//! So inside a function's argument these ranges are rounded outward, and kept narrow by the range of log |step|.

use std::f64::consts::LN_2;

use super::{
    graph::{Table, Value, below, compares_with_zero, is_steep},
    interval::{Range, certain},
    shape::share_sign,
    slope::is_choice,
};
use crate::formula::Op;

/// How soon a step can leave the range of f64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    Never,
    /// It has a product of moving factors.
    FarOut,
    /// It has an exponential or the like.
    Soon,
}

pub struct Magnitudes<'g> {
    /// Of each step that needs mending.
    risks: Table<Risk>,
    logs: Table<Range<'g>>,
}

impl<'g> Magnitudes<'g> {
    /// For the arguments of the functions among `steps`, and for all that the `roots` are made of.
    pub fn among(steps: &[Value<'g>], roots: &[Value<'g>]) -> Self {
        let risks = Table::of(steps, |step, risks: &Table<Risk>| {
            let (Some(op), arguments) = (step.op().filter(|_| step.varies()), step.arguments()) else {
                return Risk::Never;
            };
            let is_product = matches!(op, Op::Multiply | Op::Divide)
                && arguments[1].varies()
                && (op == Op::Divide || arguments[0].varies());
            let own = if is_steep(op) {
                Risk::Soon
            } else if is_product {
                Risk::FarOut
            } else {
                Risk::Never
            };
            arguments.iter().map(|&argument| risks[argument]).fold(own, Risk::max)
        });
        let arguments = |is_meant: fn(Op) -> bool| -> Vec<_> {
            steps
                .iter()
                .filter(|step| step.varies() && step.op().is_some_and(is_meant))
                .map(|step| step.arguments()[0])
                .collect()
        };
        let is_function =
            |op| !matches!(op, Op::Add | Op::Negate | Op::Multiply | Op::Divide | Op::Abs | Op::Where | Op::Either);
        let mut inner = below(&[&arguments(is_function), roots].concat(), Value::varies);
        inner.retain(|&step| risks[step] == Risk::Soon);
        // Only a sign or a logarithm brings a value back from so far out.
        let is_keen = |op| matches!(op, Op::Log | Op::Log1p | Op::Asinh | Op::Sign | Op::Floor | Op::Pick);
        let compared =
            steps.iter().filter(|&&step| step.varies() && compares_with_zero(step)).map(|step| step.arguments()[0]);
        let keen: Vec<_> = arguments(is_keen).into_iter().chain(compared).collect();
        inner.extend(below(&keen, Value::varies).into_iter().filter(|&step| risks.get(step) == Some(&Risk::FarOut)));
        Self { risks: Table::of(&inner, |step, _| risks[step]), logs: Table::new() }
    }

    pub fn is_at_risk(&self, step: Value) -> bool {
        self.risks.get(step).is_some()
    }

    /// Mends the `plain` range of the next step, whose arguments have those in `ranges`.
    pub fn mend(&mut self, step: Value<'g>, plain: Range<'g>, ranges: &Table<Range<'g>>) -> Range<'g> {
        let Some(op) = step.op().filter(|_| step.varies()) else { return plain };
        let arguments = step.arguments().map(|argument| ranges[argument]);
        if op == Op::Log
            && let Some(log) = self.logs.get(step.arguments()[0])
        {
            return Range { low: plain.low.greatest(log.low), high: plain.high.least(log.high) };
        }
        let Some(&risk) = self.risks.get(step) else { return plain };
        let outward = rounded_outward(step, op, plain, arguments);
        let Some(log) = self.log(step, op, ranges).filter(|_| risk == Risk::Soon) else { return outward };
        let own = log_of(outward);
        self.logs.set(step, Range { low: log.low.greatest(own.low), high: log.high.least(own.high) });
        if !matches!(op, Op::Multiply | Op::Divide | Op::Sqrt | Op::Power) {
            return outward;
        }
        let most = (log.high + 1e-9).exp().max(f64::MIN_POSITIVE);
        let low = if step.is_nonnegative() { outward.low } else { outward.low.greatest(-most) };
        Range { low, high: outward.high.least(most) }
    }

    /// The range of log |step|, if that follows from its arguments'.
    fn log(&self, step: Value<'g>, op: Op, ranges: &Table<Range<'g>>) -> Option<Range<'g>> {
        let [first, second, _] = step.arguments();
        let [a, b, c] = step.arguments().map(|own| self.logs.get(own).copied().unwrap_or_else(|| log_of(ranges[own])));
        let sum = |a: Range<'g>, b: Range<'g>| Range { low: a.low + b.low, high: a.high + b.high };
        let (from, number) = (ranges[first], |value: f64| Range::point(step.number(value)));
        Some(match op {
            Op::Exp => from,
            Op::Cosh => sum(from.size(), Range { low: step.number(-LN_2), high: step.number(0.0) }),
            Op::Erfc => Range { low: step.number(f64::NEG_INFINITY), high: LN_2 - from.low.max(0.0).square() },
            Op::Negate | Op::Abs => a,
            Op::Multiply => sum(a, b),
            Op::Divide => sum(a, b.negated()),
            Op::Sqrt => a.times(number(0.5)),
            Op::Power => a.times(Range::point(second)),
            Op::Add => {
                let least = share_sign(from, ranges[second]).select(a.low.max(b.low), f64::NEG_INFINITY);
                Range { low: least, high: a.high.max(b.high) + LN_2 }
            }
            _ if is_choice(op) => {
                let [takes_b, takes_c] = certain(op, from);
                Range::chosen(takes_b, takes_c, b, c)
            }
            _ => return None,
        })
    }
}

fn log_of(range: Range) -> Range {
    let size = range.size();
    Range { low: size.low.log_below(), high: size.high.log_above() }
}

/// Takes an end that has overflowed back to the largest number, and one that has underflowed out to the least normal one.
/// An infinity that stands in the formula is no overflow.
fn rounded_outward<'g>(step: Value<'g>, op: Op, plain: Range<'g>, [a, b, _]: [Range<'g>; 3]) -> Range<'g> {
    let (no, yes) = (step.number(0.0), step.number(1.0));
    let is_finite = |range: Range<'g>| range.size().low.lt(f64::INFINITY);
    let is_zero = |range: Range<'g>| range.size().high.is(0.0);
    let (positive, negative) = (|range: Range<'g>| range.high.gt(0.0), |range: Range<'g>| range.low.lt(0.0));
    // Whether it is finite, and whether it has positive values and negative ones that may have underflowed.
    let [may_overflow, has_positive, has_negative] = match op {
        Op::Add => [is_finite(a) & is_finite(b), no, no],
        Op::Multiply if step.arguments()[0] == step.arguments()[1] => [is_finite(a), !is_zero(a), no],
        Op::Multiply | Op::Divide => {
            let (is_bounded, is_nonzero) =
                if op == Op::Divide { (!is_zero(b), is_finite(b)) } else { (is_finite(b), yes) };
            let alike = (positive(a) & positive(b)) | (negative(a) & negative(b));
            let unlike = (positive(a) & negative(b)) | (negative(a) & positive(b));
            [is_finite(a) & is_bounded, alike & is_nonzero, unlike & is_nonzero]
        }
        Op::Power => {
            let (is_ordinary, is_odd) = (is_finite(a) & !is_zero(a), (-yes).pow(b.low).lt(0.0));
            [is_ordinary, is_ordinary & (positive(a) | !is_odd), is_ordinary & negative(a) & is_odd]
        }
        Op::Exp | Op::Erfc | Op::GammaQ => [is_finite(a), is_finite(a), no],
        Op::GammaP => [no, positive(a), no],
        _ if is_steep(op) => [is_finite(a), no, no],
        _ => return plain,
    };
    let largest = may_overflow.select(f64::MAX, f64::INFINITY);
    let (low, high) = (plain.low.min(largest), has_positive.select(plain.high.max(f64::MIN_POSITIVE), plain.high));
    if step.is_nonnegative() {
        return Range { low, high }.rising(Op::Abs);
    }
    Range { low: has_negative.select(low.min(-f64::MIN_POSITIVE), low), high: high.max(-largest) }
}
