//! The places at which an integrand is not smooth, each as the zeros of a function g.

use std::f64::consts::PI;

use super::tangent::{is_whole, may_rest};
use crate::{
    formula::Op,
    functions::{Landmarks, partials, record},
    symbolic::{Facts, Inner, Sheet, Value, apply, below, is_truth},
};

/// So many choices inside one g are each taken both ways.
const MOST_CHOICES: usize = 6;
/// A value that is within this share of its `size` is 0 but for rounding.
pub const NEAR_ZERO: f64 = 256.0 * f64::EPSILON;

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    /// The integrand is continuous there, and its slope is bounded.
    Kink,
    /// It is continuous or infinite, so a derivative that converges is right.
    Branch,
    /// It may jump, though no condition says so, as atan(1/g) does.
    Pole,
    Jump,
}

#[derive(Clone, Copy)]
pub struct Feature<'g> {
    pub step: Value<'g>,
    pub g: Value<'g>,
    pub sort: Sort,
    /// A zero counts only where this holds.
    pub condition: Value<'g>,
}

impl Feature<'_> {
    pub fn may_jump(&self) -> bool {
        matches!(self.sort, Sort::Pole | Sort::Jump)
    }
}

/// Whether g has two continuous derivatives that a formula can spell.
pub fn is_smooth(g: Value) -> bool {
    let is_rough = |step: &Value| step.varies() && matches!(step.op(), Some(Op::Table | Op::Integral));
    !g.is_per_datum() && first_choice(g).is_none() && !below(&[g], Value::varies).iter().any(is_rough)
}

/// The steps of the `parts`, without those that only spell a complex root.
pub fn steps<'g>(sheet: &Sheet<'g>, parts: &[Value<'g>]) -> Vec<Value<'g>> {
    let (all, mut roots) = (below(parts, |_| true), sheet.complex_roots());
    roots.retain(|root| root[0].iter().any(|own| all.contains(own)));
    let starts = Vec::from_iter(roots.iter().flat_map(|root| root[1]).chain(parts.iter().copied()));
    below(&starts, |step| !roots.iter().any(|root| root[0].contains(&step)))
}

/// Those of the `steps`, but for any that depend on the `inner` variables.
pub fn features<'g>(sheet: &Sheet<'g>, steps: &[Value<'g>], inner: &[Value<'g>]) -> Vec<Feature<'g>> {
    let is_own = |value: Value<'g>| inner.is_empty() || !value.variables().iter().any(|own| inner.contains(own));
    let (mut found, roots) = (vec![], sheet.complex_roots());
    for &step in steps {
        let [a, b, _] = step.arguments();
        let always = of_step(step).into_iter().map(|(g, sort)| (g, sort, step.number(1.0)));
        // A branch cut runs along the negative axis, and so do the poles of Γ.
        let all = match (roots.iter().find(|root| root[0].contains(&step)), step.op()) {
            (Some(&[_, [real, imaginary]]), _) => vec![(imaginary, Sort::Pole, real.le(0.0))],
            (_, Some(Op::Atan2)) => vec![(a, Sort::Pole, b.le(0.0))],
            (_, Some(Op::Gamma)) => vec![(a, Sort::Pole, step.number(1.0)), ((a * PI).sin(), Sort::Pole, a.lt(-0.5))],
            _ => always.collect(),
        };
        for (whole, sort, condition) in all {
            let condition = if is_own(condition) { condition } else { step.number(1.0) };
            // A kink along a whole stair of a staircase may be a kink of the integral, and needs a jump's care.
            let sort = |g| if sort == Sort::Kink && is_staircase(g) { Sort::Jump } else { sort };
            found.extend(pieces(whole, 0).into_iter().filter(|&g| is_own(g)).map(|g| Feature {
                step,
                g,
                sort: sort(g),
                condition,
            }));
        }
    }
    found
}

fn of_step(step: Value) -> Vec<(Value, Sort)> {
    let (Some(op), [a, b, _]) = (step.op(), step.arguments()) else { return vec![] };
    let difference = || if a.varies() { a - b } else { b - a };
    // An equality holds at single points, unless there is a plateau.
    let of_equality = |g| (g, if may_rest(g) { Sort::Jump } else { Sort::Kink });
    match op {
        Op::Less | Op::LessEqual => vec![(difference(), Sort::Jump)],
        Op::Equal | Op::NotEqual => vec![of_equality(difference())],
        Op::Where if !a.op().is_some_and(is_truth) => vec![of_equality(a)],
        Op::Sign => vec![(a, Sort::Jump)],
        Op::Floor | Op::Ceil => vec![((a * PI).sin(), Sort::Jump)],
        Op::Fmod => vec![((a / b * PI).sin(), Sort::Jump)],
        Op::Abs => vec![(a, Sort::Kink)],
        Op::Min | Op::Max => vec![(difference(), Sort::Kink)],
        Op::Table if !a.varies() => vec![(past_knot(a, b), Sort::Kink)],
        Op::Divide => vec![(b, Sort::Pole)],
        Op::Tan => vec![(a.cos(), Sort::Pole)],
        Op::Power if is_whole(b) => vec![],
        Op::Power => vec![(a, if b.known().is_some_and(|known| known > 0.0) { Sort::Branch } else { Sort::Pole })],
        Op::Log1p => vec![(a + 1.0, Sort::Branch)],
        Op::Acosh => vec![(a - 1.0, Sort::Branch)],
        Op::Asin | Op::Acos | Op::Atanh => vec![(a - 1.0, Sort::Branch), (a + 1.0, Sort::Branch)],
        Op::BetaInc => vec![(a, Sort::Branch), (a - 1.0, Sort::Branch)],
        Op::Log2 | Op::Log10 | Op::Lgamma => vec![(a, Sort::Branch)],
        _ => Vec::from_iter(record(op).filter(|own| own.landmarks == Landmarks::Singular).map(|_| (a, Sort::Branch))),
    }
}

/// Whether it changes with a variable, but only by the steps of `floor` or `ceil`.
pub fn is_staircase(g: Value) -> bool {
    let steps = below(&[g], |step| step.varies() && !matches!(step.op(), Some(Op::Floor | Op::Ceil)));
    g.varies() && steps.iter().all(|step| !step.varies() || step.op().is_some())
}

/// Plainer functions, among whose zeros are those of g.
pub fn pieces(g: Value, choices: usize) -> Vec<Value> {
    let [a, b, _] = g.arguments();
    match g.op() {
        _ if g.known().is_some() || is_positive(g) => vec![],
        Some(Op::Negate | Op::Abs | Op::Sqrt | Op::Cbrt | Op::Power | Op::Divide | Op::Sign) => pieces(a, choices),
        Some(Op::Expm1 | Op::Sinh | Op::Tanh | Op::Atan | Op::Asinh | Op::Erf | Op::Log1p) => pieces(a, choices),
        Some(Op::Multiply) if a == b => pieces(a, choices),
        Some(Op::Multiply) => [pieces(a, choices), pieces(b, choices)].concat(),
        _ => match first_choice(g).filter(|_| choices < MOST_CHOICES) {
            Some((choice, branches)) => branches.map(|own| pieces(g.with(&[(choice, own)]), choices + 1)).concat(),
            None => vec![g],
        },
    }
}

fn is_nonnegative(g: Value) -> bool {
    let is_even = g.arguments()[1].known().is_some_and(|known| known % 2.0 == 0.0);
    g.is_nonnegative() || (g.op() == Some(Op::Power) && is_even) || is_sum_of_squares(g)
}

/// Whether it is 0 only where two terms are at once, as the divisor of a Lorentzian is.
pub fn is_sum_of_squares(g: Value) -> bool {
    g.op() == Some(Op::Hypot)
        || (g.op() == Some(Op::Add) && g.arguments()[..2].iter().all(|&term| is_nonnegative(term)))
}

fn is_positive(g: Value) -> bool {
    match g.op() {
        Some(Op::Add) => is_sum_of_squares(g) && g.arguments()[..2].iter().any(|&term| is_positive(term)),
        op => matches!(op, Some(Op::Exp | Op::Cosh | Op::Erfc)) || g.known().is_some_and(|known| known > 0.0),
    }
}

/// The outermost step that chooses by a variable, and what it chooses between.
fn first_choice(g: Value) -> Option<(Value, [Value; 2])> {
    let steps = below(&[g], |step| step.varies() && Inner::of(step).is_none());
    steps.into_iter().rev().filter(|step| step.varies()).find_map(|step| {
        let [a, b, c] = step.arguments();
        let branches = match step.op()? {
            Op::Abs => [a, -a],
            Op::Min | Op::Max => [a, b],
            Op::Where => [b, c],
            Op::Sign => [1.0, -1.0].map(|own| step.number(own)),
            op => is_truth(op).then(|| [1.0, 0.0].map(|own| step.number(own)))?,
        };
        Some((step, branches))
    })
}

/// What g is on each branch of its choices.
pub fn branches(g: Value, choices: usize) -> Vec<Value> {
    match first_choice(g).filter(|_| choices < MOST_CHOICES) {
        Some((choice, both)) => both.map(|own| branches(g.with(&[(choice, own)]), choices + 1)).concat(),
        None => vec![g],
    }
}

/// How far `a` is past the last knot of a `table` that is not above it.
pub fn past_knot<'g>(a: Value<'g>, table: Value<'g>) -> Value<'g> {
    a - apply(Op::TableKnot, &[apply(Op::TableIndex, &[a, table]), table])
}

/// How far g would move if each of its steps changed by its own size.
pub fn size(g: Value) -> Value {
    Facts::of(
        &below(&[g], |step| Inner::of(step).is_none() && step.op() != Some(Op::Total)),
        |step, sizes: &Facts<Value>| {
            let Some(op) = step.op().filter(|op| !matches!(op, Op::Integral | Op::Total)) else { return step.abs() };
            let [a, b, c] = step.arguments();
            if op == Op::Where {
                return a.select(sizes[b], sizes[c]);
            }
            let terms =
                partials(op, [a, b, c]).into_iter().zip([a, b, c]).take(if op == Op::Table { 1 } else { op.arity() });
            terms.fold(step.abs(), |sum, (partial, own)| {
                let term = partial.abs() * sizes[own];
                sum + term.is_finite().select(term, 0.0)
            })
        },
    )[g]
}

pub fn is_near_zero(g: Value) -> Value {
    g.abs().le(size(g) * NEAR_ZERO) & g.is_finite()
}
