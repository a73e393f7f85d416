//! A [`Graph`] of distinct steps, and what the form of each [`Value`] in it shows.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::{
    formula::{Id, Op},
    math::shorten,
};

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
    number.is_nan() || !shorten(number).is_nan()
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
        Op::EllipticE => true,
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

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'g> Value<'g> {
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
    pub(super) fn is_ordinary(self) -> bool {
        self.known().is_some_and(f64::is_normal)
    }

    pub fn number(self, value: f64) -> Self {
        self.graph.constant(value)
    }
}
