//! Going through the steps of a graph, and keeping facts about them.

use std::ops::Index;

use foldhash::{HashMap, HashSet};

use super::graph::{Value, is_truth, verbatim};
use crate::formula::{Id, Op};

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

/// Whether it is constant but for its jumps.
pub fn is_step_function(op: Op) -> bool {
    is_truth(op) || matches!(op, Op::Floor | Op::Sign)
}

/// Something known of each of some values.
pub struct Facts<T>(HashMap<Id, T>);

impl<T> Facts<T> {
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

impl<T> Index<Value<'_>> for Facts<T> {
    type Output = T;
    fn index(&self, value: Value) -> &T {
        &self.0[&value.id]
    }
}

/// The `roots`, and all that they are made of, with `new` in place of the variable `old`.
pub fn substitute<'g>(roots: &[Value<'g>], old: Value<'g>, new: Value<'g>) -> Facts<Value<'g>> {
    Facts::of(&below(roots, Value::varies), |value, done| match value.op() {
        _ if !value.varies() => value,
        Some(op) => verbatim(op, &value.arguments().map(|argument| done[argument])[..op.arity()]),
        None if value == old => new,
        None => value,
    })
}

/// Whether the operation passes on its second or its third argument, as the first says.
pub fn is_choice(op: Op) -> bool {
    matches!(op, Op::Where | Op::Either | Op::Pick)
}

/// The `roots`, with a value in place of each of some steps.
pub fn with_values<'g>(roots: &[Value<'g>], values: &[(Value<'g>, Value<'g>)]) -> Vec<Value<'g>> {
    let given = |step: Value<'g>| values.iter().find(|own| own.0 == step).map(|own| own.1);
    let done = Facts::of(&below(roots, |step| step.varies() && given(step).is_none()), |step, done: &Facts<Value>| {
        given(step).unwrap_or_else(|| match step.op().filter(|_| step.varies()) {
            Some(op) => verbatim(op, &step.arguments().map(|own| done[own])[..op.arity()]),
            None => step,
        })
    });
    roots.iter().map(|&root| done[root]).collect()
}

/// Whether each step of the `roots` depends on one of several variables.
pub fn moving_with<'g>(roots: &[Value<'g>], variable: Value<'g>) -> Facts<bool> {
    Facts::of(&below(roots, Value::varies), |step, moves| {
        step == variable || (step.varies() && step.op().is_some() && step.arguments().iter().any(|&own| moves[own]))
    })
}
