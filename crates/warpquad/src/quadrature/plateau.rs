//! Steps that may rest on a jump's threshold, as `min(x, 1)` does in `min(x, 1) < 1`.

use crate::{
    formula::Op,
    functions::own_error,
    symbolic::{Facts, Value, apply, below, compares_with_zero, is_choice},
};

/// Whether each of the `steps`, which are in order, must be evaluated as it is written. On a plateau that is exact, where
/// a value at the anchor plus a change would miss it by a rounding, and turn the jump that it feeds.
pub fn as_written(steps: &[Value]) -> Facts<bool> {
    let may_be_flat = Facts::of(steps, |step, flat: &Facts<bool>| match (step.op(), step.arguments()) {
        _ if !step.varies() || is_jump(step) => true,
        (None, _) => false,
        (Some(op), [_, b, c]) if is_choice(op) => flat[b] || flat[c],
        (_, arguments) => arguments.iter().all(|&argument| flat[argument]),
    });
    // Moving terms can cancel on one branch too, as in `max(x, 1) - x`.
    let has_choice = Facts::of(steps, |step, has: &Facts<bool>| match step.op() {
        Some(op) if step.varies() => {
            matches!(op, Op::Where | Op::Pick) || step.arguments().iter().any(|&argument| has[argument])
        }
        _ => false,
    });
    let jumps: Vec<_> = steps.iter().copied().filter(|&step| is_jump(step)).collect();
    let feed_jumps = Facts::of(&below(&jumps, Value::varies), |_, _| ());
    Facts::of(steps, |step, _| {
        step.varies() && feed_jumps.get(step).is_some() && (may_be_flat[step] || has_choice[step])
    })
}

/// The error that such a step adds. Arithmetic gets its true one, so that `floor(x) == 2` has none.
pub fn plateau_rounding<'g>(op: Op, [a, b, c]: [Value<'g>; 3], value: Value<'g>) -> Value<'g> {
    match op {
        Op::Add => apply(Op::SumError, &[a, b]).abs(),
        Op::Multiply => a.fma(b, -value).abs(),
        Op::Divide => (value.fma(b, -a) / b).abs(),
        _ => own_error(op, [a, b, c], value),
    }
}

fn is_jump(step: Value) -> bool {
    step.varies() && (matches!(step.op(), Some(Op::Floor | Op::Sign)) || compares_with_zero(step))
}
