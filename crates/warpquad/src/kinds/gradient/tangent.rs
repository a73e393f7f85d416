//! The chain rule, on an integrand as it is written.

use std::cell::Cell;

use crate::{
    formula::{Formula, Op},
    functions::partials,
    symbolic::{Facts, Inner, Sheet, Value, apply, below, is_step_function, values_of},
};

/// How fast some steps move. Any other input stands still.
pub type Seeds<'g> = [(Value<'g>, Value<'g>)];

/// How deeply a divisor is taken apart.
const MOST_FACTORS: usize = 6;
/// The step of a difference by a function's order, over the distance in which the function changes by its own size.
const ORDER_STEP: f64 = 1.0 / 512.0;
/// An order that must stay above 0 moves by at most this share of itself in a step.
const MOST_ORDER_SHARE: f64 = 1.0 / 64.0;
/// The weights of the first derivative from nine points in a row, at the middle one and at the first.
const CENTRAL: [f64; 9] = [3.0, -32.0, 168.0, -672.0, 0.0, 672.0, -168.0, 32.0, -3.0];
const FORWARD: [f64; 9] = [-2283.0, 6720.0, -11760.0, 15680.0, -14700.0, 9408.0, -3920.0, 960.0, -105.0];
const DIVISOR_OF_WEIGHTS: f64 = 840.0;

/// The name of the table that is another's derivative. No formula can spell it.
pub fn slope_table(name: &str) -> String {
    format!("{name}'")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// x stands still, and each jump adds a term.
    Direct,
    /// x moves with the first singular point that is the zero of a straight line. A shift or a scale moves the rest alike.
    Rigid,
    /// x moves with the jumps and the singular points. It `is_lean` if it ignores sums of squares, which are seldom 0.
    Flow { is_lean: bool },
    /// x moves with the phase of the wave that has this number among those that move. A tail may then converge.
    Wave(usize),
}

/// The tangent of an inner integral, which Leibniz's rule gives from those of its parts.
pub type InnerRule = for<'s, 'g> fn(&Calculus<'s, 'g>, Inner<'g>, &Seeds<'g>) -> Value<'g>;

pub struct Calculus<'s, 'g> {
    of_inner: InnerRule,
    pub sheet: &'s Sheet<'g>,
    /// That of inner integrals.
    pub manner: Manner,
    /// A factor of every step by an order, and whether there has been one.
    pub stretch: Value<'g>,
    pub has_orders: Cell<bool>,
    /// Whether something moves in an inner integral that a derivative might pass over.
    pub has_inner_features: Cell<bool>,
}

impl<'s, 'g> Calculus<'s, 'g> {
    pub fn new(sheet: &'s Sheet<'g>, manner: Manner, stretch: Value<'g>, of_inner: InnerRule) -> Self {
        Self { of_inner, sheet, manner, stretch, has_orders: false.into(), has_inner_features: false.into() }
    }

    pub fn tangent(&self, value: Value<'g>, seeds: &Seeds<'g>) -> Value<'g> {
        let (seed, roots) =
            (|step| seeds.iter().find(|own| own.0 == step).map(|own| own.1), self.sheet.complex_roots());
        let steps = below(&[value], |step| seed(step).is_none() && Inner::of(step).is_none());
        Facts::of(&steps, |step, tangents: &Facts<Value<'g>>| {
            let known = |own| tangents.get(own).copied().unwrap_or(step.number(0.0));
            match (seed(step), step.op(), Inner::of(step)) {
                (Some(seed), ..) => seed,
                (_, None, _) => step.number(0.0),
                (.., Some(inner)) => (self.of_inner)(self, inner, seeds),
                // d√z = dz / 2√z. The steps that spell the root have jumps that cancel.
                _ if let Some(&[[u, v], [a, b]]) = roots.iter().find(|root| root[0].contains(&step)) => {
                    let (da, db) = (known(a), known(b));
                    (if step == u { da * u + db * v } else { db * u - da * v }) / (apply(Op::Hypot, &[a, b]) * 2.0)
                }
                (_, Some(op), _) => self.of_step(step, op, &known),
            }
        })[value]
    }

    pub fn slope(&self, value: Value<'g>, variable: Value<'g>) -> Value<'g> {
        self.tangent(value, &[(variable, variable.number(1.0))])
    }

    fn of_step(&self, step: Value<'g>, op: Op, known: &dyn Fn(Value<'g>) -> Value<'g>) -> Value<'g> {
        let ([a, b, _], tangents @ [da, db, dc]) = (step.arguments(), step.arguments().map(known));
        match op {
            _ if is_step_function(op) || tangents.iter().all(|&own| is_still(own)) => step.number(0.0),
            Op::Where => a.select(db, dc),
            Op::Min => a.lt(b).select(da, db),
            Op::Max => a.lt(b).select(db, da),
            Op::Abs => a.lt(0.0).select(-da, da),
            Op::Negate => -da,
            Op::Total => da.total(b),
            Op::Multiply if a == b => times(a, da * 2.0),
            Op::Divide => da / b - times(step, over_itself(b, known, MOST_FACTORS)),
            Op::Fmod => da - db * (a / b).map(Op::Sign) * (a / b).abs().floor(),
            _ => {
                let moving = (0..op.arity()).filter(|&at| !is_still(tangents[at]));
                let sum = moving.fold(a.number(0.0), |sum, at| sum + times(self.partial(step, op, at), tangents[at]));
                // A root of a plateau at 0 has an infinite slope, and stays where it is.
                let is_root = matches!(op, Op::Sqrt | Op::Cbrt | Op::Log) || (op == Op::Power && !is_whole(b));
                if is_root && may_rest(a) && sum.op() != Some(Op::Where) {
                    return a.is(0.0).select(da.is(0.0).select(0.0, f64::NAN), sum);
                }
                sum
            }
        }
    }

    /// By the argument `at`.
    fn partial(&self, step: Value<'g>, op: Op, at: usize) -> Value<'g> {
        let arguments @ [a, b, _] = step.arguments();
        match (op, at) {
            (Op::Power, 0) if b.known().is_some() || !a.varies() => b * a.pow(b - 1.0),
            (Op::Power, 1) if !a.varies() || may_rest(a) => step.is(0.0).select(0.0, step * a.log()),
            (Op::Power, 1) => step * a.log(),
            (Op::Table, _) => apply(op, &[a, self.sheet.named(&slope_table(&self.sheet.name_of(b)))]),
            (Op::Gamma, _) => step * digamma(a),
            (Op::Lgamma, _) => digamma(a),
            (Op::GammaP | Op::GammaQ | Op::BetaInc | Op::Jv | Op::Yv | Op::LogIve | Op::LogKve, 1..) => {
                self.by_order(op, arguments, at)
            }
            _ => partials(op, arguments)[at],
        }
    }

    /// A difference of the eighth order.
    fn by_order(&self, op: Op, arguments: [Value<'g>; 3], at: usize) -> Value<'g> {
        self.has_orders.set(true);
        let order = arguments[at];
        let step = self.stretch
            * match op {
                Op::Jv | Op::Yv => order.number(ORDER_STEP),
                Op::LogIve | Op::LogKve => order.max(1.0) * ORDER_STEP,
                _ => (order.sqrt().max(1.0) * ORDER_STEP).min(order * MOST_ORDER_SHARE),
            };
        // K is even in its order. The other Bessel functions here have none below 0.
        let is_forward = order.lt(step * 4.0) & f64::from(matches!(op, Op::Jv | Op::Yv | Op::LogIve));
        let term = |point: usize| {
            let mut shifted = arguments;
            shifted[at] = (order + step * is_forward.select(point as f64, point as f64 - 4.0)).abs();
            is_forward.select(FORWARD[point], CENTRAL[point]) * apply(op, &shifted[..op.arity()])
        };
        (0..CENTRAL.len()).map(term).fold(order.number(0.0), |sum, term| sum + term) / (step * DIVISOR_OF_WEIGHTS)
    }
}

/// The tangent of a divisor over the divisor, factor by factor, so that one which stands still brings in no pole.
fn over_itself<'g>(divisor: Value<'g>, known: &dyn Fn(Value<'g>) -> Value<'g>, levels: usize) -> Value<'g> {
    let ([a, b, _], inner) = (divisor.arguments(), |own| over_itself(own, known, levels - 1));
    match divisor.op().filter(|_| levels > 0 && !is_still(known(divisor))) {
        Some(Op::Multiply) if a == b => inner(a) * 2.0,
        Some(Op::Multiply) => inner(a) + inner(b),
        Some(Op::Sqrt) => inner(a) * 0.5,
        Some(Op::Power) if is_still(known(b)) => inner(a) * b,
        Some(Op::Exp) => known(a),
        _ => known(divisor) / divisor,
    }
}

/// Whether the form of a tangent shows that it is 0.
pub fn is_still(tangent: Value) -> bool {
    tangent.known() == Some(0.0)
}

/// Whether an exponent makes a polynomial.
pub fn is_whole(exponent: Value) -> bool {
    exponent.known().is_some_and(|known| known >= 0.0 && known.fract() == 0.0)
}

/// The product is 0 in a branch where the tangent is, even if the factor is not finite there.
pub fn times<'g>(factor: Value<'g>, tangent: Value<'g>) -> Value<'g> {
    match (tangent.op(), tangent.arguments()) {
        (Some(Op::Where), [condition, yes, no]) if is_still(yes) || is_still(no) => {
            condition.select(times(factor, yes), times(factor, no))
        }
        _ => factor * tangent,
    }
}

/// Whether it may be level over a stretch.
pub fn may_rest(value: Value) -> bool {
    let chooses = |op: Op| is_step_function(op) || matches!(op, Op::Where | Op::Min | Op::Max | Op::Ceil | Op::Table);
    below(&[value], Value::varies).iter().any(|step| step.varies() && step.op().is_some_and(chooses))
}

/// The one in the record of Γ has only the digits that an estimate of rounding needs.
fn digamma(a: Value) -> Value {
    values_of(a.graph, &Formula::parse("digamma(a)").expect("it is valid"), |_| a)[0]
}
