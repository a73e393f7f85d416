//! All that adaptive integration knows of each function, as one [`Record`] with no defaults.
//!
//! `formula::Op` has a function's name and its value. A function without a record is spelled in others by
//! `quadrature::lower` wherever it depends on x.

mod any_order;
mod bessel;
mod error_function;
mod exponential;
mod gamma;
mod integrals;
mod logarithm;
pub mod power;
mod probability;
pub mod table;
mod trigonometric;

use std::f64::consts::{LOG2_E, LOG10_E};

use crate::{
    formula::Op,
    symbolic::{Envelope, Interval, Operand, ROUNDING, Real, Region, Rounding, Select, Value, apply, below, verbatim},
};

/// Up to this size of a, f(a) / a is within a share |a| of its value at 0, for each function that passes through 0.
pub const NEAR_ZERO: f64 = 0.6;

/// Whether an ordinary argument can take a function out of the range of f64.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    Gentle,
    /// It can overflow.
    Steep,
    /// It can underflow, and perhaps overflow.
    Vanishing,
}

/// Which points of its argument a function turns into breakpoints.
#[derive(Clone, Copy, PartialEq)]
pub enum Landmarks {
    None,
    /// A turning point may become a narrow peak.
    Turns,
    /// A zero may also become a narrow step.
    ZerosAndTurns,
    /// It is not analytic at 0.
    Singular,
}

#[derive(Clone, Copy)]
pub enum Zeros {
    None,
    /// Those of its argument, as a power of it.
    OfArgument,
    /// Those of its argument, with this slope.
    Simple(Passage),
    /// Others, and perhaps a simple one at 0.
    Own(Option<Passage>),
}

/// How a function passes through 0.
#[derive(Clone, Copy)]
pub struct Passage {
    pub slope: f64,
    /// Holds log |f(z) / z| further out than [`NEAR_ZERO`], which takes a removable singularity out of a quotient.
    pub over_argument: Option<for<'g> fn(Region<'g>) -> Interval<'g>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Turns {
    /// Where its argument turns.
    OfArgument,
    /// There, and in effect where that is 0.
    AlsoAtZero,
    Own,
}

/// Each rule is given the function's arguments. A function of fewer than three ignores the rest.
pub struct Record {
    pub growth: Growth,
    /// It oscillates for ever, with its first argument as its phase.
    pub is_wave: bool,
    pub landmarks: Landmarks,
    pub zeros: Zeros,
    pub turns: Turns,
    /// By the first argument, given also the value.
    pub derivative: for<'g> fn([Value<'g>; 3], Value<'g>) -> Value<'g>,
    /// How many roundings' worth the function itself errs by, given also its size.
    pub own_error: for<'g> fn([Value<'g>; 3], Value<'g>) -> Value<'g>,
    /// Whether it may be NaN.
    pub leaves_domain: for<'g> fn([Interval<'g>; 3]) -> Value<'g>,
    pub real: for<'g> fn([Real<'g>; 3]) -> Real<'g>,
    /// Its region, and whether it is analytic on those of its arguments.
    pub region: for<'g> fn([Region<'g>; 3]) -> (Region<'g>, Value<'g>),
    /// Given also its enclosure as an envelope, which is always right.
    pub envelope: for<'g> fn([Envelope<'g>; 3], Envelope<'g>) -> Envelope<'g>,
    /// Given the arguments' errors and enclosures, and its own enclosure.
    pub rounding: for<'g> fn([Rounding<'g>; 3], [Real<'g>; 3], Real<'g>) -> Rounding<'g>,
}

pub fn record(op: Op) -> Option<&'static Record> {
    Some(match op {
        Op::Exp => &exponential::EXP,
        Op::Expm1 => &exponential::EXPM1,
        Op::Sinh => &exponential::SINH,
        Op::Cosh => &exponential::COSH,
        Op::Tanh => &exponential::TANH,
        Op::Log => &logarithm::LOG,
        Op::Log1p => &logarithm::LOG1P,
        Op::Asinh => &logarithm::ASINH,
        Op::Sqrt => &power::SQRT,
        Op::Cbrt => &power::CBRT,
        Op::Sin => &trigonometric::SIN,
        Op::Cos => &trigonometric::COS,
        Op::Sinc => &trigonometric::SINC,
        Op::Atan => &trigonometric::ATAN,
        Op::Erf => &error_function::ERF,
        Op::Erfc => &error_function::ERFC,
        Op::Erfcx => &error_function::ERFCX,
        Op::Gamma => &gamma::GAMMA,
        Op::Lgamma => &gamma::LGAMMA,
        Op::GammaP => &gamma::GAMMA_P,
        Op::GammaQ => &gamma::GAMMA_Q,
        Op::J0 => &bessel::J0,
        Op::J1 => &bessel::J1,
        Op::I0e => &bessel::I0E,
        Op::I1eFalling => &bessel::I1E_FALLING,
        Op::K0e => &bessel::K0E,
        Op::K1e => &bessel::K1E,
        Op::Jv => &any_order::JV,
        Op::Yv => &any_order::YV,
        Op::LogIve => &any_order::LOG_IVE,
        Op::LogKve => &any_order::LOG_KVE,
        Op::Exp1Scaled => &integrals::EXP1_SCALED,
        Op::EinScaled => &integrals::EIN_SCALED,
        Op::DawsonScaled => &integrals::DAWSON_SCALED,
        Op::CarlsonF => &integrals::CARLSON_F,
        Op::CarlsonD => &integrals::CARLSON_D,
        Op::EllipticE => &integrals::ELLIPTIC_E,
        Op::Erfcinv => &probability::ERFCINV,
        Op::BetaInc => &probability::BETA_INC,
        _ => return None,
    })
}

/// How the function passes through 0, if it does.
pub fn passage(op: Op) -> Option<Passage> {
    match record(op)?.zeros {
        Zeros::Simple(passage) => Some(passage),
        Zeros::Own(passage) => passage,
        _ => None,
    }
}

/// Whether it has the sign of its argument, and is 0 where that is.
pub fn keeps_sign(op: Op) -> bool {
    record(op).is_some_and(|record| matches!(record.zeros, Zeros::Simple(_)))
}

impl Passage {
    /// Holds log |f(a) / a| for an a of at most this `size`, if that is within [`NEAR_ZERO`].
    pub fn logs_near_zero(self, size: Value) -> Interval {
        Interval::point(size.number(self.slope.ln())).outward() + Interval { low: size * -1.6, high: size }
    }
}

const THROUGH_ZERO: Passage = Passage { slope: 1.0, over_argument: None };

fn never<'g>([a, ..]: [Interval<'g>; 3]) -> Value<'g> {
    a.low.number(0.0)
}

fn below_zero<'g>([a, ..]: [Interval<'g>; 3]) -> Value<'g> {
    !a.is_nonnegative()
}

fn entire(region: Region) -> (Region, Value) {
    (region, region.lift.number(1.0))
}

fn level<'g>(_: [Envelope<'g>; 3], level: Envelope<'g>) -> Envelope<'g> {
    level
}

fn within_an_ulp<'g>(_: [Value<'g>; 3], size: Value<'g>) -> Value<'g> {
    size * 2.0
}

/// For a function that is concave away from 0, and whose slope is at most 1.2.
fn saturating<'g>([a, ..]: [Rounding<'g>; 3], _: [Real<'g>; 3], value: Real<'g>) -> Rounding<'g> {
    Rounding::of_function(a.relative, a.absolute * 1.2, value)
}

/// The share by which a routine's value may be off, in the precision of `beside`. In f32 its arguments have been rounded.
fn roughness(beside: Value) -> f64 {
    if beside.is_single() { 1e-6 } else { 1e-13 }
}

/// Sizes that may be off by a `share`.
fn roughly<'g>(sizes: Interval<'g>, share: impl Operand<'g>) -> Interval<'g> {
    let share = share.beside(sizes.low);
    Interval { low: sizes.low * (1.0 - share), high: sizes.high * (1.0 + share) }.outward()
}

/// An enclosure that holds only while the `orders` do not move.
fn fixed<'g, const COUNT: usize>(orders: [Real<'g>; COUNT], own: Real<'g>) -> Real<'g> {
    let are_fixed = own.range.low.graph.all(orders.map(|order| order.range.is_point()));
    Real::select(are_fixed, own, own.range.everything().into())
}

/// The derivative by an order, from a difference.
fn by_order<'g>(op: Op, arguments: [Value<'g>; 3], at: usize) -> Value<'g> {
    let step = arguments[at]
        .min(arguments[at].sqrt())
        .max(1e-3 * f64::from(matches!(op, Op::Jv | Op::Yv | Op::LogIve | Op::LogKve)))
        * 1e-5;
    let [before, after] = [(arguments[at] - step).abs(), arguments[at] + step];
    let with = |order| {
        apply(op, &std::array::from_fn::<_, 3, _>(|own| if own == at { order } else { arguments[own] })[..op.arity()])
    };
    (with(after) - with(before)) / (after - before)
}

/// The derivative of `op` by each argument. A jump counts as flat.
pub fn partials<'g>(op: Op, arguments @ [a, b, _]: [Value<'g>; 3]) -> [Value<'g>; 3] {
    let (value, zero) = (apply(op, &arguments[..op.arity()]), a.number(0.0));
    let Some(record) = record(op) else {
        let [by_a, by_b] = plain_partials(op, a, b, value);
        return [by_a, by_b, zero];
    };
    std::array::from_fn(|at| match at {
        0 => (record.derivative)(arguments, value),
        _ if at >= op.arity() => zero,
        _ if matches!(op, Op::CarlsonF | Op::CarlsonD) => (record.derivative)([b, a, a], value),
        _ => by_order(op, arguments, at),
    })
}

/// How far the `errors` of the arguments move the result, to first order.
pub fn carried<'g>(op: Op, arguments: [Value<'g>; 3], errors: [Value<'g>; 3]) -> Value<'g> {
    if op == Op::Total {
        return errors[0].total(arguments[1]);
    }
    let terms = partials(op, arguments).into_iter().zip(errors).map(|(partial, error)| partial.abs().times(error));
    terms.fold(arguments[0].number(0.0), |sum, term| sum + term)
}

fn plain_partials<'g>(op: Op, a: Value<'g>, b: Value<'g>, value: Value<'g>) -> [Value<'g>; 2] {
    let (zero, one) = (a.number(0.0), a.number(1.0));
    let by_first = match op {
        Op::Add => return [one, one],
        Op::Subtract => return [one, -one],
        Op::Multiply => return [b, a],
        Op::Divide => return [1.0 / b, -(value / b)],
        Op::Power => return [b * value / a, value.times(a.abs().log())],
        Op::Min => return [a.lt(b), b.le(a)],
        Op::Max => return [b.lt(a), a.le(b)],
        Op::Hypot => return [a / value, b / value],
        Op::Atan2 => return [b, -a].map(|side| side / (a.square() + b.square())),
        Op::Table => apply(Op::TableSlope, &[a, b]),
        Op::TableSlope => apply(Op::TableCurve, &[a, b]),
        Op::Negate => -one,
        Op::Abs => a.map(Op::Sign),
        Op::Log2 => LOG2_E / a,
        Op::Log10 => LOG10_E / a,
        Op::Tan => value.square() + 1.0,
        Op::Asin => 1.0 / (1.0 - a.square()).sqrt(),
        Op::Acos => -1.0 / (1.0 - a.square()).sqrt(),
        Op::Acosh => 1.0 / (a.square() - 1.0).sqrt(),
        Op::Atanh => 1.0 / (1.0 - a.square()),
        _ => zero,
    };
    [by_first, zero]
}

/// A bound on the error that one step adds, given exact arguments.
pub fn own_error<'g>(op: Op, arguments @ [a, b, _]: [Value<'g>; 3], value: Value<'g>) -> Value<'g> {
    let is_power_of_two =
        |factor: Value| factor.is_unit() || factor.known().is_some_and(|own| own.to_bits() << 12 == 0);
    let size = value.abs();
    ROUNDING
        * match (op, record(op)) {
            (_, Some(record)) => (record.own_error)(arguments, size),
            (Op::Multiply, _) if is_power_of_two(a) || is_power_of_two(b) => a.number(0.0),
            (Op::Add | Op::Multiply | Op::Divide, _) => size,
            _ if op.rounds() => size * 2.0,
            _ => a.number(0.0),
        }
}

pub fn can_underflow(op: Op) -> bool {
    matches!(op, Op::Multiply | Op::Divide | Op::Power) || record(op).is_some_and(|own| own.growth == Growth::Vanishing)
}

/// Whether an ordinary argument can make it overflow or underflow.
pub fn is_steep(op: Op) -> bool {
    op == Op::Power || record(op).is_some_and(|own| own.growth != Growth::Gentle)
}

/// Whether an ordinary x could make a step of it come out as 0 or infinite, though it is not.
pub fn may_underflow(value: Value) -> bool {
    below(&[value], Value::varies).iter().any(|step| step.varies() && step.op().is_some_and(is_steep))
}

pub fn is_wave(op: Op) -> bool {
    record(op).is_some_and(|own| own.is_wave)
}

/// The argument at which a monotone function has this `level`, if one step gives that. Its rounding stays on record.
pub fn undone(op: Op, level: Value) -> Option<Value> {
    const INVERSES: [[Op; 2]; 4] = [[Op::Negate; 2], [Op::Exp, Op::Log], [Op::Expm1, Op::Log1p], [Op::Sinh, Op::Asinh]];
    if op == Op::Sqrt {
        return Some(verbatim(Op::Multiply, &[level, level]));
    }
    let [first, second] = INVERSES.into_iter().find(|pair| pair.contains(&op))?;
    Some(verbatim(if op == first { second } else { first }, &[level]))
}
