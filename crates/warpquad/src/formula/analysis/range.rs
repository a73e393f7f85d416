//! Bounds on each step of the integrand over a panel.

use super::{
    domain,
    enclosure::of_arguments,
    ends::{Ends, Limits},
    features::{MANY_STEPS, singular_argument},
    graph::{Table, Value, below, is_step_function, substitute},
    growth::Growth,
    interval::Range,
    magnitude::Magnitudes,
    plateau::{self, Plateaus},
    slope::{is_choice, slopes},
};
use crate::formula::Op;

/// A panel that starts within this share of its length, or of 1, all but touches the anchor.
const BESIDE_ANCHOR: f64 = 1e-9;
/// Nearer to the anchor than this, a slope times a width may underflow.
const FAR_IN: f64 = 1e-100;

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
    let mut of_slopes = Enclosures::among(&slope_steps, &tangled_slopes, panel);
    let slope_ranges = Table::of(&slope_steps, |step, known| of_slopes.next(step, known));
    let (mut enclosures, mut ends) = (Enclosures::among(steps, &[], panel), Ends::of(&tangled, panel));
    Table::of(steps, |step, known| {
        // Narrowing by a slope rounds, and so could move a plateau off a jump's threshold.
        let (mut range, may_rest) = (enclosures.next(step, known), enclosures.is_as_written[step]);
        let limits = ends.note(step, range, known, enclosures.magnitudes.is_at_risk(step));
        let is_tangled = tangled.binary_search_by_key(&step.id, |own| own.id).is_ok();
        if let Some(limits) = limits.filter(|_| is_tangled && !may_rest) {
            range = by_mean_value(range, limits, slope_ranges[slopes[step]], panel);
        }
        growth.as_mut().map_or(range, |growth| growth.narrow(step, range, known, may_rest))
    })
}

fn by_mean_value<'g>(plain: Range<'g>, limits: Limits<'g>, slope: Range<'g>, panel: Range<'g>) -> Range<'g> {
    // On a vast panel the rise all but cancels the value at the far end, so its rounding must be on the safe side.
    let width = panel.width() * (1.0 + 1e-9);
    let (rise, fall) = (slope.high.max(0.0) * width, (-slope.low).max(0.0) * width);
    let is_known = !(limits.may_jump | panel.is_far_out() | panel.high.lt(FAR_IN));
    // An infinity may be an overflow, and is of no use anyway.
    let [first, last] = limits.at.map(|end| (is_known & end.is_finite()).select(end, f64::NAN));
    // Rounding in the values at the ends can make the bounds cross.
    Range::spanning(
        plain.low.greatest(first - fall).greatest(last - rise),
        plain.high.least(first + rise).least(last + fall),
    )
}

/// Interval arithmetic on each step in turn, with what plateaus, NaN and overflow add to it.
struct Enclosures<'g> {
    panel: Range<'g>,
    plateaus: Plateaus<'g>,
    magnitudes: Magnitudes<'g>,
    is_as_written: Table<bool>,
    may_be_nan: Table<Value<'g>>,
}

impl<'g> Enclosures<'g> {
    fn among(steps: &[Value<'g>], roots: &[Value<'g>], panel: Range<'g>) -> Self {
        let (plateaus, magnitudes) = (Plateaus::among(steps), Magnitudes::among(steps, roots));
        Self { panel, plateaus, magnitudes, is_as_written: plateau::as_written(steps), may_be_nan: Table::new() }
    }

    fn next(&mut self, step: Value<'g>, known: &Table<Range<'g>>) -> Range<'g> {
        let [first, ..] = step.arguments();
        let open = match step.op() {
            _ if !step.varies() => Range::point(step),
            None => self.panel,
            _ if self.is_as_written[step] => plateau::range_as_written(step, known),
            Some(op) => of_arguments(step, op, step.arguments().map(|argument| known[argument])),
        };
        self.may_be_nan.set(step, domain::may_be_nan(step, known, |argument| self.may_be_nan[argument]));
        let may_be_nan = self.may_be_nan.get(first).copied().unwrap_or(step.number(0.0));
        let range = self.plateaus.widen(step, self.magnitudes.mend(step, open, known), known, may_be_nan);
        if step.op() != Some(Op::Either) || !step.varies() {
            return range;
        }
        // The spelling for long distances may round away what the step comes to at the anchor.
        let (Range { low: near, high: far }, at_anchor) =
            (self.panel, substitute(&[step], self.panel.low, step.number(0.0))[step]);
        let is_unsure =
            known[first].width().gt(0.0) & range.low.le(range.high) & near.is_within(BESIDE_ANCHOR, far.min(1.0));
        Range::select(is_unsure, Range { low: range.low.least(at_anchor), high: range.high.greatest(at_anchor) }, range)
    }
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
            Some(op) if is_step_function(op) => Occurs::WithJumps,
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
