//! Bounds on each step of the integrand over a panel.

use super::{
    enclosure::of_arguments,
    features::{MANY_STEPS, singular_argument},
    graph::{Table, Value, below, is_truth, may_underflow, substitute},
    growth::Growth,
    interval::{Range, certain},
    plateau::{self, Plateaus},
    slope::{is_choice, slopes},
};
use crate::formula::Op;

/// The range of each of `steps` while the variable stays in `panel`.
///
/// Intervals forget that the two terms of `p*log(x) - x` move together. Where that can matter, the step's values at
/// the panel's ends and the range of its slope bound it too.
pub fn ranges<'g>(steps: &[Value<'g>], panel: Range<'g>) -> Table<Range<'g>> {
    let mut growth = Growth::if_needed(steps, panel);
    // In a long formula, slopes would double the work that `growth` mostly does already.
    let tangled = if growth.is_some() && steps.len() > MANY_STEPS { vec![] } else { tangled(steps) };
    let slopes = slopes(&tangled);
    let tangled_slopes: Vec<_> = tangled.iter().map(|&step| slopes[step]).collect();
    let slope_steps = below(&tangled_slopes, Value::varies);
    let mut plateaus = Plateaus::among(&slope_steps);
    let slope_ranges = Table::of(&slope_steps, |step, known| {
        let plain = plateaus.widen(step, range(step, known, panel), known);
        if step.op() != Some(Op::Where) || !step.varies() {
            return plain;
        }
        // A jump has any slope.
        let [yes, no] = certain(Op::Where, known[step.arguments()[0]]);
        Range::select(yes | no, plain, Range { low: step.number(f64::NEG_INFINITY), high: step.number(f64::INFINITY) })
    });
    let [first, last] = [panel.low, panel.high].map(|end| substitute(&tangled, panel.low, end));
    let untangled = |step: Value<'g>, known: &Table<Range<'g>>| {
        let plain = range(step, known, panel);
        if tangled.binary_search_by_key(&step.id, |step| step.id).is_err() {
            return plain;
        }
        let slope = slope_ranges[slopes[step]];
        // On a vast panel the rise all but cancels the value at the far end, so its rounding must be on the safe side.
        let width = panel.width() * (1.0 + 1e-9);
        let (rise, fall) = (slope.high.max(0.0) * width, (-slope.low).max(0.0) * width);
        // The logarithm of what has underflowed is not truly infinite.
        let is_doubtful =
            below(&[step], Value::varies).iter().any(|own| own.op() == Some(Op::Log) && may_underflow(*own));
        let [first, last] =
            [first[step], last[step]].map(|end| if is_doubtful { end.is_finite().select(end, f64::NAN) } else { end });
        // Rounding in the values at the ends can make the bounds cross.
        Range::spanning(
            plain.low.greatest(first - fall).greatest(last - rise),
            plain.high.least(first + rise).least(last + fall),
        )
    };
    let mut plateaus = Plateaus::among(steps);
    let is_as_written = plateau::as_written(steps);
    Table::of(steps, |step, known| {
        // Narrowing by a slope rounds, and so could move a plateau off a jump's threshold.
        let may_rest = is_as_written[step];
        let open = if may_rest { plateau::range_as_written(step, known) } else { untangled(step, known) };
        let plain = plateaus.widen(step, open, known);
        growth.as_mut().map_or(plain, |growth| growth.narrow(step, plain, known, may_rest))
    })
}

/// The continuous arguments of nonlinear steps in which the variable occurs more than once, in order.
fn tangled<'g>(steps: &[Value<'g>]) -> Vec<Value<'g>> {
    #[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
    enum Occurs {
        Never,
        Once,
        Often,
        WithJumps,
    }
    let occurs = Table::of(steps, |step, occurs: &Table<Occurs>| {
        let [a, b, c] = step.arguments();
        match step.op() {
            _ if !step.varies() => Occurs::Never,
            None => Occurs::Once,
            Some(op) if is_truth(op) || matches!(op, Op::Floor | Op::Sign) => Occurs::WithJumps,
            Some(op) if is_choice(op) => occurs[b].max(occurs[c]).max(Occurs::Once),
            Some(_) if a != b && a.varies() && b.varies() => occurs[a].max(occurs[b]).max(Occurs::Often),
            Some(_) => occurs[a].max(occurs[b]),
        }
    });
    let mut found = Vec::new();
    for step in steps.iter().filter(|step| step.varies()) {
        let [a, b, c] = step.arguments();
        match step.op() {
            Some(Op::Add | Op::Negate) | None => {}
            // Each spelling is bounded alone, since only one of them is accurate at the ends of a wide panel. The one
            // for short distances has small terms, which intervals serve well enough.
            Some(Op::Either) => found.extend((c.op() == Some(Op::Add)).then_some(c)),
            Some(op) if op.arity() == 1 && op != Op::Abs && singular_argument(*step).is_none() => found.push(a),
            Some(_) => found.extend([a, b].into_iter().filter(|term| term.op() == Some(Op::Add))),
        }
    }
    let has_two_moving_terms = |sum: Value| sum.op() != Some(Op::Add) || !sum.is_nonnegative();
    found.retain(|&step| occurs[step] == Occurs::Often && has_two_moving_terms(step));
    found.sort_unstable_by_key(|step| step.id);
    found
}

fn range<'g>(step: Value<'g>, known: &Table<Range<'g>>, panel: Range<'g>) -> Range<'g> {
    match step.op() {
        _ if !step.varies() => Range { low: step, high: step },
        None => panel,
        Some(op) => of_arguments(step, op, step.arguments().map(|argument| known[argument])),
    }
}
