//! Expressions that write themselves down: arithmetic on a [`Value`] adds steps to its [`Graph`].

use std::{
    cell::RefCell,
    ops::{Add, BitAnd, BitOr, Div, Index, Mul, Neg, Not, Sub},
};

use foldhash::{HashMap, HashSet};

use crate::formula::{Id, Op};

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
    is_nonnegative: bool,
    /// It is 1 or -1.
    is_unit: bool,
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
        self.intern(Entry { step, known: Some(value), varies: false, is_nonnegative: value >= 0.0, is_unit: false })
    }

    /// An input that stays the same while a row works from one anchor.
    pub fn setting(&self, slot: usize) -> Value<'_> {
        self.intern(Entry {
            step: Step::Input(slot),
            known: None,
            varies: false,
            is_nonnegative: false,
            is_unit: false,
        })
    }

    /// A setting that is 1 or -1.
    pub fn unit(&self, slot: usize) -> Value<'_> {
        self.intern(Entry { step: Step::Input(slot), known: None, varies: false, is_nonnegative: false, is_unit: true })
    }

    /// An input that changes from call to call.
    pub fn variable(&self, slot: usize, is_nonnegative: bool) -> Value<'_> {
        self.intern(Entry { step: Step::Input(slot), known: None, varies: true, is_nonnegative, is_unit: false })
    }
}

/// The step as written. Constants stay unfolded, so that their rounding can still be traced.
pub fn verbatim<'g>(op: Op, arguments: &[Value<'g>]) -> Value<'g> {
    let mut all = [0, 1, 2].map(|at| *arguments.get(at).unwrap_or(&arguments[0]));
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
        Op::Multiply if all[0] == all[1] => true,
        Op::Add | Op::Multiply | Op::Divide | Op::Times => a && b,
        Op::Where | Op::Either | Op::Pick => b && c,
        Op::Power | Op::Cbrt | Op::Expm1 | Op::Log1p | Op::Sinh | Op::Tanh | Op::Atan | Op::Asinh | Op::Erf => a,
        Op::Abs | Op::Sqrt | Op::Exp | Op::Cosh | Op::Erfc | Op::Hypot | Op::GammaP | Op::GammaQ => true,
        Op::Nearest | Op::Farthest | Op::Within => true,
        _ if falls_slowly(op) => true,
        _ => is_truth(op),
    };
    all[0].graph.intern(Entry {
        step: Step::Apply(op, all.map(|value| value.id)),
        known,
        varies: entries.iter().any(|entry| entry.varies),
        is_nonnegative: known.map_or(is_nonnegative, |known| known >= 0.0),
        is_unit: op == Op::Negate && entries[0].is_unit,
    })
}

/// Whether it is positive, and falls from an argument of 0 on, never faster than the argument's reciprocal.
pub fn falls_slowly(op: Op) -> bool {
    matches!(op, Op::Erfcx | Op::I0e | Op::I1eFalling | Op::K0e | Op::K1e)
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
    match (op, a.known(), b.known()) {
        (Op::Where | Op::Either, Some(condition), _) => [c, b][usize::from(condition != 0.0)],
        (Op::Where | Op::Either, ..) if b == c => b,
        (_, Some(x), Some(y)) if c.known().is_some() => a.number(op.apply([x, y, c.known().unwrap_or(x)])),
        (Op::Multiply | Op::Times | Op::Divide | Op::And | Op::SumError, Some(0.0), _) => a,
        (Op::Multiply | Op::Times | Op::And | Op::SumError, _, Some(0.0)) => b,
        (Op::Add | Op::Or, Some(0.0), _) | (Op::Multiply | Op::Times | Op::And, Some(1.0), _) => b,
        (Op::Add | Op::Or, _, Some(0.0)) | (Op::Multiply | Op::Times | Op::Divide | Op::And, _, Some(1.0)) => a,
        (Op::Or, Some(_), _) | (Op::Or, _, Some(_)) => a.number(1.0),
        (Op::Min | Op::Max | Op::Least | Op::Greatest | Op::And | Op::Or, ..) if a == b => a,
        (Op::Times, ..) if a == b || a.is_ordinary() || b.is_ordinary() => apply(Op::Multiply, &[a, b]),
        (Op::Max, _, Some(f64::NEG_INFINITY)) => a,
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
        log_below LogBelow, log_above LogAbove;
        lt Less, le LessEqual, is Equal, is_not NotEqual, min Min, max Max, least Least, greatest Greatest,
        times Times, pow Power, scaled_by Scale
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

    /// Whether its form alone shows that it is never below 0.
    pub fn is_nonnegative(self) -> bool {
        self.entry().is_nonnegative
    }

    /// Whether it is surely neither 0, infinite nor NaN.
    fn is_ordinary(self) -> bool {
        self.entry().is_unit || self.known().is_some_and(f64::is_normal)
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

    /// Whether it is at most `factor` times `other`.
    pub fn is_within(self, factor: f64, other: Self) -> Self {
        apply(Op::Within, &[self, other, self.number(factor)])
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

/// The `roots` and all that they are made of, in order, looking inside only the steps that `opens`.
pub fn below<'g>(roots: &[Value<'g>], opens: impl Fn(Value<'g>) -> bool) -> Vec<Value<'g>> {
    let (mut seen, mut found, mut pending) = (HashSet::default(), Vec::new(), roots.to_vec());
    while let Some(value) = pending.pop() {
        if seen.insert(value.id) {
            found.push(value);
            pending.extend(opens(value).then(|| value.arguments()).into_iter().flatten());
        }
    }
    found.sort_unstable_by_key(|value| value.id);
    found
}

/// Whether an ordinary argument can make it overflow or underflow.
pub fn is_steep(op: Op) -> bool {
    matches!(op, Op::Exp | Op::Expm1 | Op::Sinh | Op::Cosh | Op::Erfc | Op::Power | Op::Gamma | Op::GammaP | Op::GammaQ)
}

/// Whether an ordinary x could make a step of it come out as 0 or infinite, though it is not.
pub fn may_underflow(value: Value) -> bool {
    below(&[value], Value::varies).iter().any(|step| step.varies() && step.op().is_some_and(is_steep))
}

/// Whether it is constant but for its jumps.
pub fn is_step_function(op: Op) -> bool {
    is_truth(op) || matches!(op, Op::Floor | Op::Sign)
}

/// Something known of each of some values.
pub struct Table<T>(HashMap<Id, T>);

impl<T> Table<T> {
    pub fn new() -> Self {
        Self(HashMap::default())
    }

    /// Applies `rule` to each value in turn. It can look up the earlier ones.
    pub fn of<'g>(values: &[Value<'g>], mut rule: impl FnMut(Value<'g>, &Self) -> T) -> Self {
        let mut table = Self::new();
        for &value in values {
            table.set(value, rule(value, &table));
        }
        table
    }

    pub fn set(&mut self, value: Value, entry: T) {
        self.0.insert(value.id, entry);
    }

    pub fn get(&self, value: Value) -> Option<&T> {
        self.0.get(&value.id)
    }
}

impl<T> Index<Value<'_>> for Table<T> {
    type Output = T;
    fn index(&self, value: Value) -> &T {
        &self.0[&value.id]
    }
}

/// The `roots`, and all that they are made of, with `new` in place of the variable `old`.
pub fn substitute<'g>(roots: &[Value<'g>], old: Value<'g>, new: Value<'g>) -> Table<Value<'g>> {
    Table::of(&below(roots, Value::varies), |value, done| match value.op() {
        _ if !value.varies() => value,
        Some(op) => verbatim(op, &value.arguments().map(|argument| done[argument])[..op.arity()]),
        None if value == old => new,
        None => value,
    })
}
