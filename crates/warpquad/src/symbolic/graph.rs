//! Expressions that write themselves down: arithmetic on a [`Value`] adds steps to its [`Graph`].

use std::{
    cell::RefCell,
    ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub},
};

use foldhash::HashMap;

use crate::formula::{Id, Op, single};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Constant(u64),
    /// A slot of a row's memory.
    Input(usize),
    /// Arguments past the arity repeat the first.
    Apply(Op, [Id; 3]),
}

#[derive(Clone, Copy)]
struct Entry {
    step: Step,
    known: Option<f64>,
    varies: bool,
    is_per_datum: bool,
    is_nonnegative: bool,
    /// It is 1 or -1.
    is_unit: bool,
    /// It is an f32. A known number takes the type of the step that uses it.
    is_single: bool,
}

impl Entry {
    fn of(step: Step) -> Self {
        Self {
            step,
            known: None,
            varies: false,
            is_per_datum: false,
            is_nonnegative: false,
            is_unit: false,
            is_single: false,
        }
    }
}

/// Distinct steps, each after its arguments.
#[derive(Default)]
pub struct Graph {
    entries: RefCell<Vec<Entry>>,
    ids: RefCell<HashMap<Step, Id>>,
}

#[derive(Clone, Copy)]
pub struct Value<'g> {
    pub graph: &'g Graph,
    pub id: Id,
}

impl Graph {
    fn intern(&self, entry: Entry) -> Value<'_> {
        let id = *self.ids.borrow_mut().entry(entry.step).or_insert_with(|| {
            let mut entries = self.entries.borrow_mut();
            entries.push(entry);
            entries.len() - 1
        });
        Value { graph: self, id }
    }

    pub fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    pub fn constant(&self, value: f64) -> Value<'_> {
        let step = Step::Constant(value.to_bits());
        self.intern(Entry { known: Some(value), is_nonnegative: value >= 0.0, ..Entry::of(step) })
    }

    /// An input that stays the same while a row works from one origin.
    pub fn setting(&self, slot: usize) -> Value<'_> {
        self.intern(Entry::of(Step::Input(slot)))
    }

    /// A setting that is 1 or -1.
    pub fn unit(&self, slot: usize) -> Value<'_> {
        self.intern(Entry { is_unit: true, ..Entry::of(Step::Input(slot)) })
    }

    /// An input that changes from call to call.
    pub fn variable(&self, slot: usize, is_nonnegative: bool) -> Value<'_> {
        self.intern(Entry { varies: true, is_nonnegative, ..Entry::of(Step::Input(slot)) })
    }
}

/// The step as written. Constants stay unfolded, so that their rounding can still be traced.
///
/// It is in f32 if its operands are. A condition follows the type of its branches.
pub fn verbatim<'g>(op: Op, arguments: &[Value<'g>]) -> Value<'g> {
    let all = [0, 1, 2].map(|at| *arguments.get(at).unwrap_or(&arguments[0]));
    if matches!(op, Op::Narrow | Op::Shorten | Op::Widen) || !all.iter().any(|value| value.is_single()) {
        return typed(op, all, matches!(op, Op::Narrow | Op::Shorten));
    }
    let is_short = |value: &Value| value.is_single() || value.known().is_some_and(fits_single);
    let is_single = match op {
        // Only in f32 do the directed operations allow for the rounding of an f32.
        Op::And | Op::Or | Op::AddDown | Op::AddUp | Op::TimesDown | Op::TimesUp => true,
        Op::Where => all[1..].iter().all(is_short),
        _ => all.iter().all(is_short),
    };
    if is_single && op.has_single() {
        return typed(op, all.map(if is_truth(op) || op == Op::Where { Value::narrow } else { Value::shorten }), true);
    }
    let wide = typed(op, all.map(Value::widen), false);
    if is_single { wide.narrow() } else { wide }
}

pub fn fits_single(number: f64) -> bool {
    number.is_nan() || !single::shorten(number).is_nan()
}

fn typed<'g>(op: Op, mut all: [Value<'g>; 3], is_single: bool) -> Value<'g> {
    if matches!(op, Op::Add | Op::Multiply) && all[0].id > all[1].id {
        all = [all[1], all[0], all[1]];
    }
    let entries = all.map(Value::entry);
    let known = match entries.map(|entry| entry.known) {
        [Some(a), Some(b), Some(c)] => Some(op.apply([a, b, c])),
        _ => None,
    };
    let [a, b, c] = entries.map(|entry| entry.is_nonnegative);
    let is_nonnegative = match op {
        Op::Multiply | Op::TimesDown | Op::TimesUp if all[0] == all[1] => true,
        Op::Add | Op::Multiply | Op::Divide | Op::Times | Op::Min | Op::Least | Op::Greatest => a && b,
        Op::AddDown | Op::AddUp | Op::TimesDown | Op::TimesUp => a && b,
        Op::Max => a || b,
        Op::Where | Op::Either | Op::Pick => b && c,
        Op::Power | Op::Cbrt | Op::Expm1 | Op::Log1p | Op::Sinh | Op::Tanh | Op::Atan | Op::Asinh | Op::Erf => a,
        Op::Down | Op::Up | Op::Narrow | Op::Shorten | Op::Widen | Op::Total | Op::Most => a,
        Op::Abs | Op::Sqrt | Op::Exp | Op::Cosh | Op::Erfc | Op::Hypot | Op::GammaP | Op::GammaQ => true,
        Op::Erfcx | Op::I0e | Op::I1eFalling | Op::K0e | Op::K1e => true,
        Op::Exp1Scaled | Op::EinScaled | Op::DawsonScaled | Op::CarlsonF | Op::CarlsonD | Op::BetaInc => true,
        Op::Nearest | Op::Farthest | Op::ExpAbove => true,
        _ => is_truth(op),
    };
    all[0].graph.intern(Entry {
        step: Step::Apply(op, all.map(|value| value.id)),
        known,
        varies: entries.iter().any(|entry| entry.varies),
        is_per_datum: op.is_per_datum(entries.iter().any(|entry| entry.is_per_datum)),
        is_nonnegative: known.map_or(is_nonnegative, |known| known >= 0.0),
        is_unit: match op {
            Op::Where => entries[1..].iter().all(|branch| branch.known.is_some_and(|known| known.abs() == 1.0)),
            _ => matches!(op, Op::Negate | Op::Narrow | Op::Shorten) && entries[0].is_unit,
        },
        is_single,
    })
}

/// Whether the operation gives 0 or 1.
pub fn is_truth(op: Op) -> bool {
    matches!(op, Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual | Op::And | Op::Or)
}

/// Whether the step is one of the user's comparisons, which are with 0. Any other only chooses a spelling.
pub fn compares_with_zero(step: Value) -> bool {
    step.op().is_some_and(is_truth) && step.arguments()[1].known() == Some(0.0)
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
        (_, _, Some(0.0)) if is_sum => a,
        (_, Some(1.0), _) if is_product => b,
        (_, _, Some(1.0)) if is_product || op == Op::Divide => a,
        (Op::TimesDown | Op::TimesUp, _, Some(-1.0)) => -a,
        (Op::Or, Some(_), _) | (Op::Or, _, Some(_)) => a.number(1.0),
        (Op::Min | Op::Max | Op::Least | Op::Greatest | Op::And | Op::Or, ..) if a == b => a,
        (Op::Times | Op::TimesDown | Op::TimesUp, ..) if a.entry().is_unit || b.entry().is_unit => a * b,
        (Op::Times, ..) if a == b || a.is_ordinary() || b.is_ordinary() => a * b,
        (Op::Max | Op::Greatest, _, Some(f64::NEG_INFINITY)) | (Op::Min | Op::Least, _, Some(f64::INFINITY)) => a,
        (Op::Max, _, Some(0.0)) if a.is_nonnegative() => a,
        (Op::Less, _, Some(0.0)) if a.is_nonnegative() => a.number(0.0),
        (Op::Abs, ..) if a.entry().is_unit => a.number(1.0),
        (Op::LogAbove | Op::LogBelow, ..) if a.entry().is_unit => a.number(0.0),
        (Op::Abs, ..) if a.is_nonnegative() => a,
        (Op::Negate, ..) if a.op() == Some(Op::Negate) => a.arguments()[0],
        (Op::Abs | Op::LogAbove | Op::LogBelow, ..) if a.op() == Some(Op::Negate) => apply(op, &a.arguments()[..1]),
        _ => verbatim(op, arguments),
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// A value or a number.
pub trait Operand<'g>: Copy {
    fn beside(self, other: Value<'g>) -> Value<'g>;
}

impl<'g> Operand<'g> for Value<'g> {
    fn beside(self, _: Value<'g>) -> Value<'g> {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn beside(self, other: Value<'g>) -> Value<'g> {
        other.number(self)
    }
}

macro_rules! methods {
    ($($unary:ident $unary_op:ident),+; $($binary:ident $binary_op:ident),+) => {
        $(pub fn $unary(self) -> Self { self.map(Op::$unary_op) })+
        $(pub fn $binary(self, other: impl Operand<'g>) -> Self { apply(Op::$binary_op, &[self, other.beside(self)]) })+
    };
}

impl<'g> Value<'g> {
    methods!(
        abs Abs, sqrt Sqrt, exp Exp, log Log, sin Sin, cos Cos, floor Floor, finite Finite,
        log_below LogBelow, log_above LogAbove, exp_above ExpAbove, down Down, up Up,
        narrow Narrow, shorten Shorten, widen Widen;
        lt Less, le LessEqual, is Equal, is_not NotEqual, min Min, max Max, least Least, greatest Greatest,
        times Times, pow Power, scaled_by Scale,
        add_down AddDown, add_up AddUp, times_down TimesDown, times_up TimesUp
    );

    fn entry(self) -> Entry {
        self.graph.entries.borrow()[self.id]
    }

    pub fn step(self) -> Step {
        self.entry().step
    }

    pub fn op(self) -> Option<Op> {
        if let Step::Apply(op, _) = self.step() { Some(op) } else { None }
    }

    /// Three of them: those past the arity repeat the first. A leaf stands for its own.
    pub fn arguments(self) -> [Self; 3] {
        if let Step::Apply(_, ids) = self.step() { ids.map(|id| Self { id, ..self }) } else { [self; 3] }
    }

    pub fn known(self) -> Option<f64> {
        self.entry().known
    }

    /// The number, if it was written as one and so has not been rounded.
    pub fn literal(self) -> Option<f64> {
        self.known().filter(|_| self.op().is_none())
    }

    pub fn varies(self) -> bool {
        self.entry().varies
    }

    pub fn is_per_datum(self) -> bool {
        self.entry().is_per_datum
    }

    /// Whether its form alone shows that it is never below 0.
    pub fn is_nonnegative(self) -> bool {
        self.entry().is_nonnegative
    }

    pub fn is_single(self) -> bool {
        self.entry().is_single
    }

    /// Whether it is 1 or -1.
    pub fn is_unit(self) -> bool {
        self.entry().is_unit
    }

    /// The least and the greatest positive normal number of its type.
    pub fn normal_range(self) -> [f64; 2] {
        if self.is_single() { [f32::MIN_POSITIVE, f32::MAX].map(f64::from) } else { [f64::MIN_POSITIVE, f64::MAX] }
    }

    /// Whether it is surely neither 0, infinite nor NaN.
    fn is_ordinary(self) -> bool {
        self.known().is_some_and(f64::is_normal)
    }

    pub fn number(self, value: f64) -> Self {
        self.graph.constant(value)
    }

    pub fn map(self, op: Op) -> Self {
        apply(op, &[self])
    }

    pub fn gt(self, other: impl Operand<'g>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn ge(self, other: impl Operand<'g>) -> Self {
        other.beside(self).le(self)
    }

    /// The quotient by a size, which is ∞ even if that is -0.
    pub fn over(self, size: Self) -> Self {
        self / size.known().map_or_else(|| verbatim(Op::Abs, &[size]), |known| size.number(known.abs()))
    }

    pub fn inverse(self) -> Self {
        self.number(1.0).over(self)
    }

    pub fn is_nan(self) -> Self {
        self.is_not(self)
    }

    pub fn is_whole(self) -> Self {
        self.is(self.floor())
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    pub fn round(self) -> Self {
        (self + 0.5).floor()
    }

    pub fn square(self) -> Self {
        self * self
    }

    pub fn fma(self, factor: impl Operand<'g>, term: Self) -> Self {
        apply(Op::Fma, &[self, factor.beside(self), term])
    }

    pub fn select(self, yes: impl Operand<'g>, no: impl Operand<'g>) -> Self {
        apply(Op::Where, &[self, yes.beside(self), no.beside(self)])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $value:expr;)+) => {$(
        impl<'g, T: Operand<'g>> $name<T> for Value<'g> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                let ($a, $b) = (self, other.beside(self));
                $value
            }
        }

        impl<'g> $name<Value<'g>> for f64 {
            type Output = Value<'g>;
            fn $method(self, other: Value<'g>) -> Value<'g> {
                other.number(self).$method(other)
            }
        }
    )+};
}

operators! {
    Add add |a, b| apply(Op::Add, &[a, b]);
    Sub sub |a, b| apply(Op::Add, &[a, b.neg()]);
    Mul mul |a, b| apply(Op::Multiply, &[a, b]);
    Div div |a, b| apply(Op::Divide, &[a, b]);
    BitAnd bitand |a, b| apply(Op::And, &[a, b]);
    BitOr bitor |a, b| apply(Op::Or, &[a, b]);
}

impl Neg for Value<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.known() == Some(0.0) { self } else { self.map(Op::Negate) }
    }
}

impl Not for Value<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.is(0.0)
    }
}
