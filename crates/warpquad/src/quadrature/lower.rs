//! Formulas into a graph. What depends on x is spelled in few operations, each with at most one way to misbehave:
//! a tangent becomes a quotient, and a comparison asks the sign of a difference.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E, PI};

use crate::{
    formula::{
        Formula, Op,
        expr::{ComplexTerm, Term},
        powers::Spelling,
    },
    functions::{keeps_sign, may_underflow},
    math::has_exact_reciprocal,
    symbolic::{self, Facts, Graph, Value, below, is_step_function, is_truth, verbatim},
};

/// A written 0 is looked for under so many products.
const ZERO_LEVELS: usize = 6;

/// Each part of the formula, where `leaf` gives each name.
pub fn lower<'g>(graph: &'g Graph, formula: &Formula, leaf: impl Fn(&str) -> Value<'g>) -> Vec<Value<'g>> {
    lower_with(graph, formula, leaf, |_, _| {})
}

/// The same, where `respell` may change the values of the terms so far after each complex operation.
pub fn lower_with<'g>(
    graph: &'g Graph,
    formula: &Formula,
    leaf: impl Fn(&str) -> Value<'g>,
    mut respell: impl FnMut(&ComplexTerm, &mut [Value<'g>]),
) -> Vec<Value<'g>> {
    let mut complex_terms = formula.complex_terms.iter().peekable();
    let leaves: Vec<_> = formula.names().map(leaf).collect();
    let mut values: Vec<Value> = Vec::with_capacity(formula.terms.len());
    for term in &formula.terms {
        values.push(match term {
            Term::Number(number) => graph.constant(*number),
            Term::Name(index) => leaves[*index],
            Term::Integral(..) => unreachable!("a nest takes these out"),
            Term::Apply(op, terms) => step(*op, &terms.iter().map(|&term| values[term]).collect::<Vec<_>>()),
        });
        while let Some(complex) = complex_terms.next_if(|complex| complex.terms.end == values.len()) {
            respell(complex, &mut values);
        }
    }
    formula.parts().map(|part| values[part]).collect()
}

/// A value that stands as it was written.
pub fn lowered(value: Value) -> Value {
    Facts::of(&below(&[value], Value::varies), |own, done| match own.op().filter(|_| own.varies()) {
        Some(op) => step(op, &own.arguments().map(|argument| done[argument])[..op.arity()]),
        None => own,
    })[value]
}

fn step<'g>(op: Op, arguments: &[Value<'g>]) -> Value<'g> {
    let (a, b) = (arguments[0], arguments[1.min(arguments.len() - 1)]);
    let zero = a.number(0.0);
    match op {
        Op::Where if let Some(condition) = a.known() => arguments[if condition != 0.0 { 1 } else { 2 }],
        Op::Total => a.total(b),
        Op::Negate => negated(a),
        Op::Subtract => sum(a, negated(b)),
        Op::Add => sum(a, b),
        Op::Power => power(a, b),
        Op::Divide if b.known().is_some_and(has_exact_reciprocal) => {
            verbatim(Op::Multiply, &[a, verbatim(Op::Divide, &[a.number(1.0), b])])
        }
        Op::Multiply if let Some(product) = times_zero(a, b).or_else(|| times_zero(b, a)) => product,
        Op::Divide if is_zero(a, ZERO_LEVELS) && b.known().is_none() => {
            zero_unless_nan(sum(a, step(Op::Where, &[step(Op::Equal, &[b, zero]), a.number(f64::NAN), b])))
        }
        // Each of two exponentials may be steep where their product is not.
        Op::Multiply | Op::Divide
            if let (Some((first, g)), Some((second, h))) = (exponential(a, 3), exponential(b, 3)) =>
        {
            let power = if op == Op::Multiply { sum(g, h) } else { difference(g, h) };
            verbatim(Op::Exp, &[power]) * if op == Op::Multiply { first * second } else { first / second }
        }
        Op::Multiply if let Some(square) = square(a, b).or_else(|| square(b, a)) => square,
        _ if !arguments.iter().any(|argument| argument.varies()) => verbatim(op, arguments),
        Op::Where if let Some(angle) = angle_of_sinc(arguments) => angle.map(Op::Sinc),
        Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual => verbatim(op, &[of_same_sign(difference(a, b), 8), zero]),
        Op::Sign => verbatim(op, &[of_same_sign(a, 8)]),
        Op::Where if a.varies() && !a.op().is_some_and(is_truth) => {
            verbatim(op, &[step(Op::NotEqual, &[a, zero]), b, arguments[2]])
        }
        Op::Min => verbatim(Op::Pick, &[difference(a, b), a, b]),
        Op::Max => verbatim(Op::Pick, &[difference(a, b), b, a]),
        Op::Ceil => -(-a).floor(),
        // A quotient that moves is whole only at points, where it does not matter which way it is rounded.
        Op::Fmod if !is_stepped(a) || !is_stepped(b) => a - b * (a / b).map(Op::Sign) * (a / b).abs().floor(),
        Op::Hypot => (a.square() + b.square()).sqrt(),
        Op::Log => logarithm(a, 6),
        Op::Log1p => log1p(a),
        Op::Log2 => step(Op::Log, &[a]) * LOG2_E,
        Op::Log10 => step(Op::Log, &[a]) * LOG10_E,
        Op::Tan => a.sin() / a.cos(),
        Op::Asin => (a / (difference(a.number(1.0), a) * (a + 1.0)).sqrt()).map(Op::Atan),
        Op::Acos => (difference(a.number(1.0), a).sqrt() / (a + 1.0).sqrt()).map(Op::Atan) * 2.0,
        Op::Atanh => (log1p(a) - log1p(-a)) * 0.5,
        Op::Acosh => ((a - 1.0) * 0.5).sqrt().map(Op::Asinh) * 2.0,
        Op::Atan2 => {
            let is_negative = |side| step(Op::Less, &[side, zero]);
            let angle =
                step(Op::Equal, &[b, zero]).select(step(Op::Sign, &[a]) * (0.5 * PI), (a / b.abs()).map(Op::Atan));
            // A zero that stays is on the side of its sign.
            let is_below = match a.varies() {
                true => is_negative(a),
                false => is_negative(a) | is_negative(verbatim(Op::Divide, &[a.number(1.0), a])),
            };
            is_negative(b).select(is_below.select(-PI, PI) - angle, angle)
        }
        // The poles stand as divisors: Γ(a) = Γ(a + 1) / a = π / (sin(πa) Γ(1 - a)).
        Op::Gamma | Op::Lgamma => {
            let reflects = (a + 0.5).lt(0.0);
            let (regular, divisor) =
                (reflects.select(1.0 - a, a + 1.0).map(op), reflects.select((a * PI).sin() / PI, a));
            match op {
                Op::Gamma => reflects.select(1.0 / regular, regular) / divisor,
                _ => reflects.select(-regular, regular) - divisor.abs().log(),
            }
        }
        _ => verbatim(op, arguments),
    }
}

/// The t of `where(a == 0, 1, sin(t)/t)`, where t is πa. That is one smooth function, with no jump.
fn angle_of_sinc<'g>(arguments: &[Value<'g>]) -> Option<Value<'g>> {
    let &[condition, at_zero, quotient] = arguments else { return None };
    let ([sine, angle, _], [a, zero, _]) = (quotient.arguments(), condition.arguments());
    let is_quotient = quotient.op() == Some(Op::Divide) && sine.op() == Some(Op::Sin) && sine.arguments()[0] == angle;
    let factors = &angle.arguments()[..2];
    let is_multiple =
        angle.op() == Some(Op::Multiply) && factors.contains(&a) && factors.iter().any(|own| own.known() == Some(PI));
    let is_at_zero = condition.op() == Some(Op::Equal) && zero.known() == Some(0.0) && at_zero.known() == Some(1.0);
    (is_quotient && is_multiple && is_at_zero).then_some(angle)
}

/// Whether it changes with x only by jumps.
fn is_stepped(value: Value) -> bool {
    let is_open = |step: Value| step.varies() && !step.op().is_some_and(is_step_function);
    below(&[value], is_open).iter().all(|step| !step.varies() || step.op().is_some())
}

/// The c and g of `c * exp(g)`, looking through so many `levels` of products.
fn exponential(value: Value, levels: usize) -> Option<(Value, Value)> {
    let [a, b, _] = value.arguments();
    match value.op().filter(|_| value.varies())? {
        Op::Exp => Some((value.number(1.0), a)),
        Op::Multiply if levels > 0 => [(a, b), (b, a)].into_iter().find_map(|(factor, rest)| {
            let (inner, power) = exponential(rest, levels - 1).filter(|_| factor.known() != Some(0.0))?;
            Some((factor * inner, power))
        }),
        _ => None,
    }
}

/// `(k*g)*g` as k times a square, whose sign and turning point a bound can see.
fn square<'g>(multiple: Value<'g>, g: Value<'g>) -> Option<Value<'g>> {
    let ([a, b, _], square) = (multiple.arguments(), verbatim(Op::Multiply, &[g, g]));
    match multiple.op().filter(|_| g.varies())? {
        Op::Negate if a == g => Some(negated(square)),
        Op::Multiply => [(a, b), (b, a)]
            .into_iter()
            .find(|&(factor, rest)| rest == g && !factor.varies())
            .map(|(factor, _)| verbatim(Op::Multiply, &[factor, square])),
        _ => None,
    }
}

/// The product, if the first factor is 0. Like a measure, that absorbs an infinite factor, but not one that is NaN.
fn times_zero<'g>(zero: Value<'g>, factor: Value<'g>) -> Option<Value<'g>> {
    match is_zero(zero, ZERO_LEVELS) {
        true if may_be_nan(factor) => Some(zero_unless_nan(sum(zero, factor))),
        is_zero => (is_zero && factor.varies()).then_some(zero),
    }
}

/// Whether so many `levels` of its form show that it is 0 wherever it is a number.
fn is_zero(value: Value, levels: usize) -> bool {
    let [a, b, c] = value.arguments();
    value.known() == Some(0.0)
        || match value.op().filter(|_| levels > 0) {
            Some(Op::Multiply | Op::Negate) => is_zero(a, levels - 1) || is_zero(b, levels - 1),
            Some(Op::Pick) => b.known() == Some(0.0) && c.known() == Some(0.0),
            Some(Op::Min) => a.is_nonnegative() && b.known() == Some(0.0),
            _ => false,
        }
}

/// A bound would let a plain 0 absorb the `value`, and so lose where that is NaN. A choice between zeros keeps it.
fn zero_unless_nan(value: Value) -> Value {
    let (size, zero) = (verbatim(Op::Abs, &[value]), value.number(0.0));
    if value.varies() { verbatim(Op::Pick, &[size, zero, zero]) } else { verbatim(Op::Min, &[size, zero]) }
}

/// Whether one of its steps is NaN for some numbers.
fn may_be_nan(value: Value) -> bool {
    let takes_all = |op| {
        matches!(op, Op::Add | Op::Negate | Op::Multiply | Op::Abs | Op::Pick | Op::Either | Op::Total)
            || matches!(op, Op::Exp | Op::Expm1 | Op::Sin | Op::Cos | Op::Sinh | Op::Cosh | Op::Tanh | Op::Atan)
            || matches!(op, Op::Erf | Op::Erfc | Op::Erfcx | Op::Asinh | Op::Cbrt | Op::Sinc | Op::J0 | Op::J1)
            || is_step_function(op)
    };
    below(&[value], |_| true).into_iter().any(|step| step.op().is_some_and(|op| !takes_all(op)))
}

/// `a` without its exponential factors, for so many `levels`. They may underflow, but are never 0.
fn of_same_sign(a: Value, levels: usize) -> Value {
    let ([first, second, third], op) = (a.arguments(), a.op().filter(|_| levels > 0 && may_underflow(a)));
    let inner = |value| of_same_sign(value, levels - 1);
    let has_domain = |step: &Value| {
        step.varies() && matches!(step.op(), Some(Op::Sqrt | Op::Log | Op::Log1p | Op::Power | Op::Table | Op::Where))
    };
    match op {
        Some(Op::Exp | Op::Erfc | Op::Cosh) if !below(&[first], Value::varies).iter().any(has_domain) => a.number(1.0),
        Some(op @ (Op::Negate | Op::Abs | Op::Sqrt)) => verbatim(op, &[inner(first)]),
        Some(op @ (Op::Multiply | Op::Divide)) => verbatim(op, &[inner(first), inner(second)]),
        Some(Op::Add) if first.known() == Some(0.0) => inner(second),
        // These keep the NaN of an argument below 0.
        Some(op @ (Op::GammaP | Op::GammaQ)) if !second.varies() => {
            (first.sqrt() + f64::from(op == Op::GammaQ)) * verbatim(Op::GammaQ, &[a.number(1.0), second])
        }
        Some(Op::Add) if a.is_nonnegative() => verbatim(Op::Add, &[inner(first), inner(second)]),
        Some(op @ Op::Where) => verbatim(op, &[first, inner(second), inner(third)]),
        Some(op) if keeps_sign(op) && op != Op::Log1p => inner(first),
        Some(Op::Pick) if second.known() == Some(0.0) || third.known() == Some(0.0) => {
            verbatim(Op::Pick, &[inner(first), inner(second), inner(third)])
        }
        Some(Op::Power) => verbatim(Op::Power, &[inner(first), second]),
        _ => a,
    }
}

fn negated(a: Value) -> Value {
    if a.op().is_none() || a.op() == Some(Op::Negate) { a.map(Op::Negate) } else { verbatim(Op::Negate, &[a]) }
}

fn difference<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    if b.known() == Some(0.0) { a } else { sum(a, negated(b)) }
}

/// A spelling of `function - 1` that keeps its digits where that is small.
fn less_one(function: Value) -> Option<Value> {
    let [g, other, _] = function.arguments();
    match function.op().filter(|_| function.varies())? {
        Op::Exp => Some(g.map(Op::Expm1)),
        Op::Cos => Some((g * 0.5).sin().square() * -2.0),
        Op::Cosh => Some((g * 0.5).map(Op::Sinh).square() * 2.0),
        Op::Erf => Some(-g.map(Op::Erfc)),
        Op::Tanh => Some(-2.0 / ((g * 2.0).exp() + 1.0)),
        Op::Divide if g.literal() == Some(1.0) => {
            let rest = beside_one(other).filter(|rest| rest.op() == Some(Op::Exp))?;
            Some(-1.0 / (negated(rest.arguments()[0]).exp() + 1.0))
        }
        Op::Multiply => [(g, other), (other, g)]
            .into_iter()
            .find(|(half, own)| half.known() == Some(0.5) && own.op() == Some(Op::Erfc))
            .map(|(_, own)| negated(own.arguments()[0]).map(Op::Erfc) * -0.5),
        _ => None,
    }
}

/// The `parts` with a second spelling of each high power of a base beside 1, which would magnify the base's rounding.
pub fn with_careful_powers<'g>(parts: &[Value<'g>]) -> Vec<Value<'g>> {
    const HIGH: f64 = 1000.0;
    const BESIDE: f64 = 0.25;
    let respelled = Facts::of(&below(parts, Value::varies), |step, done: &Facts<Value<'g>>| {
        let Some(op) = step.op().filter(|_| step.varies()) else { return step };
        let arguments @ [base, exponent, _] = step.arguments().map(|argument| done[argument]);
        let plain = verbatim(op, &arguments[..op.arity()]);
        let may_be_high = op == Op::Power && exponent.known().is_none_or(|known| known.abs() > HIGH);
        let Some(gap) = may_be_high.then(|| beside_one(base).or_else(|| less_one(base))).flatten() else {
            return plain;
        };
        let is_near = gap.square().lt(exponent.abs().gt(HIGH).select(BESIDE * BESIDE, -1.0));
        verbatim(Op::Either, &[is_near, (exponent * gap.map(Op::Log1p)).exp(), plain])
    });
    parts.iter().map(|&part| respelled[part]).collect()
}

/// a + b, without the cancellation of `exp(g) - 1`, `1 - cos(g)`, `1 - erf(g)`, `1 - expit(g)` and `1 - tanh(g)`.
fn sum<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    let exact = |one: Value<'g>, other: Value<'g>| match one.literal()? {
        -1.0 => less_one(other),
        1.0 if other.op() == Some(Op::Negate) => less_one(other.arguments()[0]).map(|value| -value),
        _ => None,
    };
    // The same with a factor, as in `2 - 2*cos(g)`.
    let scaled = |factor: Value<'g>, other: Value<'g>| {
        let product = Some(other.arguments()[0])
            .filter(|own| other.op() == Some(Op::Negate) && own.op() == Some(Op::Multiply))?;
        let [first, second, _] = product.arguments();
        let function =
            [(first, second), (second, first)].into_iter().find(|own| own.0 == factor && !factor.varies())?.1;
        Some(verbatim(Op::Multiply, &[negated(factor), less_one(function)?]))
    };
    exact(a, b)
        .or_else(|| exact(b, a))
        .or_else(|| scaled(a, b))
        .or_else(|| scaled(b, a))
        .unwrap_or_else(|| verbatim(Op::Add, &[a, b]))
}

/// The g of `1 + g`.
fn beside_one(sum: Value) -> Option<Value> {
    let [a, b, _] = sum.arguments();
    [(a, b), (b, a)]
        .into_iter()
        .find(|(one, _)| sum.op() == Some(Op::Add) && one.literal() == Some(1.0))
        .map(|pair| pair.1)
}

/// A logarithm is taken through what may underflow, for so many `levels`: `log(erfc(x))` is an ordinary function.
fn logarithm(a: Value, levels: usize) -> Value {
    let ([first, second, third], op) = (a.arguments(), a.op().filter(|_| levels > 0 && may_underflow(a)));
    let inner = |value| logarithm(value, levels - 1);
    match op {
        Some(Op::Exp) => first,
        Some(Op::Cosh) => verbatim(Op::Either, &[first.abs().gt(40.0), first.abs() - LN_2, a.log()]),
        Some(Op::Erfc) => {
            let scaled = first.abs().map(Op::Erfcx);
            first.lt(0.0).select((2.0 - scaled * (-first.square()).exp()).log(), scaled.log() - first.square())
        }
        Some(Op::Multiply) if first.is_nonnegative() || second.is_nonnegative() => sum(inner(first), inner(second)),
        Some(Op::Divide) if first.is_nonnegative() || second.is_nonnegative() => {
            difference(inner(first), inner(second))
        }
        Some(Op::Power) => second * inner((second * 0.5).is((second * 0.5).floor()).select(first.abs(), first)),
        Some(Op::Sqrt) => inner(first) * 0.5,
        Some(Op::Abs) => match (first.op(), first.arguments()) {
            (Some(op @ (Op::Multiply | Op::Divide)), [a, b, _]) => logarithm(verbatim(op, &[a.abs(), b.abs()]), levels),
            (Some(Op::Where), [condition, a, b]) => logarithm(condition.select(a.abs(), b.abs()), levels),
            _ => a.log(),
        },
        Some(Op::Where) => first.select(inner(second), inner(third)),
        _ => beside_one(a).map_or_else(|| a.log(), log1p),
    }
}

fn log1p(a: Value) -> Value {
    // Past e^40 the 1 is lost anyway, and the exponential would overflow.
    if let (Some(Op::Exp), [power, ..]) = (a.op(), a.arguments()) {
        return verbatim(Op::Either, &[power.gt(40.0), power, a.map(Op::Log1p)]);
    }
    if a.is_nonnegative() {
        return a.map(Op::Log1p);
    }
    verbatim(Op::Either, &[a.square().lt(0.25), a.map(Op::Log1p), verbatim(Op::Add, &[a, a.number(1.0)]).log()])
}

fn power<'g>(base: Value<'g>, exponent: Value<'g>) -> Value<'g> {
    match exponent.known() {
        Some(known) if Spelling::of_real(known).is_some() => symbolic::power(base, known, false),
        _ if !exponent.varies() => verbatim(Op::Power, &[base, exponent]),
        _ if base.is_nonnegative() => (exponent * verbatim(Op::Log, &[base])).exp(),
        // A negative base needs a whole exponent, which gives the sign.
        _ => {
            let whole = exponent.floor();
            let sign = (exponent - whole).is(0.0).select(1.0 - (whole - (whole * 0.5).floor() * 2.0) * 2.0, f64::NAN);
            (exponent * base.abs().log()).exp() * base.lt(0.0).select(sign, 1.0)
        }
    }
}
