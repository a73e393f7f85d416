//! The simplifier. A user's formula gets only the rules that are [`faithful`] to it, and a bound also those of algebra.

use super::graph::{Value, fits_single, verbatim};
use crate::{
    formula::{Op, powers::Spelling},
    math::has_exact_reciprocal,
};

/// The step of a formula, or something quicker that is within a few ulps and keeps what NaN, infinity and the sign of zero
/// do. Nothing is reassociated or fused: `a*a - b*b` is exactly 0 when a equals b, as it is in Python.
pub fn faithful<'g>(op: Op, arguments: &[Value<'g>]) -> Value<'g> {
    let [a, b, c] = [0, 1, 2].map(|at| *arguments.get(at).unwrap_or(&arguments[0]));
    match (op, a.known(), b.known()) {
        (_, Some(_), Some(_)) if c.known().is_some() => verbatim(op, arguments),
        (Op::Where, Some(condition), _) => [c, b][usize::from(condition != 0.0)],
        (Op::Multiply, Some(1.0), _) => b,
        (Op::Multiply, _, Some(1.0)) => a,
        (Op::Divide, _, Some(divisor)) if has_exact_reciprocal(divisor) => {
            faithful(Op::Multiply, &[a, verbatim(Op::Divide, &[a.number(1.0), b])])
        }
        (Op::Power, _, Some(exponent)) => power(a, exponent, true),
        _ => verbatim(op, arguments),
    }
}

/// A constant power, in products and roots if it is a small one. If it `keeps_limits`, it treats zeros, infinities and
/// the ends of the range of f64 as `pow` does, which takes a few more steps.
pub fn power(base: Value, exponent: f64, keeps_limits: bool) -> Value {
    let raised = |exponent| power(base, exponent, keeps_limits);
    let reciprocal = |value| verbatim(Op::Divide, &[base.number(1.0), value]);
    match Spelling::of_real(exponent) {
        None => verbatim(Op::Power, &[base, base.number(exponent)]),
        Some(Spelling::One) => base.number(1.0),
        Some(Spelling::Base) => base,
        // pow gives +0 at -0 and +inf at -inf, where sqrt gives -0 and NaN.
        Some(Spelling::Root) if keeps_limits => {
            let is_lowest = verbatim(Op::Equal, &[base, base.number(f64::NEG_INFINITY)]);
            let root = verbatim(Op::Abs, &[verbatim(Op::Sqrt, &[base])]);
            verbatim(Op::Where, &[is_lowest, base.number(f64::INFINITY), root])
        }
        Some(Spelling::Root) => verbatim(Op::Sqrt, &[base]),
        Some(Spelling::Square(half)) => verbatim(Op::Multiply, &[raised(half); 2]),
        Some(Spelling::TimesBase(rest)) => {
            let factor = if keeps_limits && rest == 0.5 { verbatim(Op::Abs, &[base]) } else { base };
            verbatim(Op::Multiply, &[raised(rest), factor])
        }
        // With the reciprocal first, nothing overflows before the result does.
        Some(Spelling::Reciprocal(size)) if keeps_limits && size > 1.0 => power(reciprocal(base), size, true),
        Some(Spelling::Reciprocal(size)) => reciprocal(raised(size)),
    }
}

/// The step, or something simpler. A known 0 absorbs any factor, which drops what a formula cannot need.
pub fn apply<'g>(op: Op, arguments: &[Value<'g>]) -> Value<'g> {
    let [a, b, c] = [0, 1, 2].map(|at| *arguments.get(at).unwrap_or(&arguments[0]));
    let is_product = matches!(op, Op::Multiply | Op::Times | Op::TimesDown | Op::TimesUp | Op::And);
    let is_sum = matches!(op, Op::Add | Op::AddDown | Op::AddUp | Op::Or);
    match (op, a.known(), b.known()) {
        (Op::Where | Op::Either, Some(condition), _) => [c, b][usize::from(condition != 0.0)],
        (Op::Where | Op::Either, ..) if b == c => b,
        (Op::Narrow | Op::Shorten, Some(number), _) if !fits_single(number) => a.number(op.apply([number; 3])),
        (Op::Narrow | Op::Shorten, ..) if a.known().is_some() || a.is_single() => a,
        (Op::Narrow, ..) if a.op() == Some(Op::Widen) => a.arguments()[0],
        (Op::Widen, ..) if !a.is_single() => a,
        (_, Some(x), Some(y)) if c.known().is_some() => a.number(op.apply([x, y, c.known().unwrap_or(x)])),
        (_, Some(0.0), _) if is_product || matches!(op, Op::Divide | Op::SumError) => a,
        (_, _, Some(0.0)) if is_product || op == Op::SumError => b,
        (_, Some(0.0), _) if is_sum => b,
        (_, _, Some(0.0)) if is_sum || op == Op::Scale => a,
        (_, Some(1.0), _) if is_product => b,
        (_, _, Some(1.0)) if is_product || op == Op::Divide => a,
        (Op::TimesDown | Op::TimesUp, _, Some(-1.0)) => apply(Op::Negate, &[a]),
        (Op::Or, Some(_), _) | (Op::Or, _, Some(_)) => a.number(1.0),
        (Op::Min | Op::Max | Op::Least | Op::Greatest | Op::And | Op::Or, ..) if a == b => a,
        (Op::Times | Op::TimesDown | Op::TimesUp, ..) if a.is_unit() || b.is_unit() => apply(Op::Multiply, &[a, b]),
        (Op::Times, ..) if a == b || a.is_ordinary() || b.is_ordinary() => apply(Op::Multiply, &[a, b]),
        (Op::Max | Op::Greatest, _, Some(f64::NEG_INFINITY)) | (Op::Min | Op::Least, _, Some(f64::INFINITY)) => a,
        (Op::Max, _, Some(0.0)) if a.is_nonnegative() => a,
        (Op::Max, Some(0.0), _) if b.is_nonnegative() => b,
        (Op::Less, _, Some(0.0)) if a.is_nonnegative() => a.number(0.0),
        (Op::Abs, ..) if a.is_unit() => a.number(1.0),
        (Op::LogAbove | Op::LogBelow, ..) if a.is_unit() => a.number(0.0),
        (Op::Abs, ..) if a.is_nonnegative() => a,
        (Op::Negate, ..) if a.op() == Some(Op::Negate) => a.arguments()[0],
        (Op::Abs | Op::LogAbove | Op::LogBelow, ..) if a.op() == Some(Op::Negate) => apply(op, &a.arguments()[..1]),
        _ => verbatim(op, arguments),
    }
}
