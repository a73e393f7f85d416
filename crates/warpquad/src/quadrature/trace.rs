//! How one row was integrated, pieced together from its variables after each block.

use super::leg::{FIRST, INWARD, Leg, NODES};
use crate::{
    math::adaptive::{Trace, TracedPanel},
    symbolic::machine::{Label, Variable},
};

/// The variables that tell of the row's first part.
#[derive(Debug, Clone, Hash)]
pub struct Observed {
    accept: Label,
    panels: Variable,
    sum: Variable,
    truncation: Variable,
    phase: Variable,
    t: Variable,
    reach: Variable,
    /// Words that add up to it.
    origin: Vec<Variable>,
    direction: Variable,
    sign: Variable,
    /// The ends of the segment, and the place that made the row fail.
    ends: Option<[Variable; 2]>,
    trouble: Option<Variable>,
}

impl Observed {
    pub(super) fn new(
        leg: &Leg,
        origin: Vec<Variable>,
        direction: Variable,
        sign: Variable,
        ends: Option<[Variable; 2]>,
        trouble: Option<Variable>,
    ) -> Self {
        let (&Leg { phase, t, reach, .. }, part) = (leg, &leg.totals.parts[0]);
        let (accept, panels) = (leg.labels.accept, leg.totals.panels);
        Self {
            accept,
            panels,
            sum: part.sum,
            truncation: part.truncation,
            phase,
            t,
            reach,
            origin,
            direction,
            sign,
            ends,
            trouble,
        }
    }
}

pub struct Tracer<'a> {
    observed: &'a Observed,
    before: Vec<f64>,
    pub trace: Trace,
}

impl<'a> Tracer<'a> {
    pub fn new(observed: &'a Observed) -> Self {
        Self { observed, before: vec![], trace: Trace::default() }
    }

    /// Takes the `variables` as a `block` has left them.
    pub fn observe(&mut self, block: usize, variables: Vec<f64>) {
        let before = std::mem::replace(&mut self.before, variables);
        let (own, was, is) =
            (self.observed, |variable: Variable| before[variable.0], |variable: Variable| self.before[variable.0]);
        let trace = &mut self.trace;
        if let Some([left, right]) = own.ends.filter(|_| block > 0) {
            trace.cuts.truncate(trace.cuts.partition_point(|&cut| cut < is(left)));
            trace.cuts.extend([is(left), is(right)]);
            trace.trouble = own.trouble.map(is).filter(|place| !place.is_nan());
        }
        trace.panels.truncate(is(own.panels) as usize);
        if block == 0 || is(own.panels) <= was(own.panels) {
            return;
        }
        let place = |t: f64| own.origin.iter().rev().fold(was(own.direction) * t, |sum, &word| sum + was(word));
        let (is_panel, is_inward) = (block == own.accept.0, was(own.phase) == INWARD);
        let start = if was(own.phase) == FIRST { 0.0 } else { was(own.t) };
        let end = match (is_panel, is_inward) {
            (true, _) => is(own.t),
            (false, true) => 0.0,
            (false, false) => was(own.reach).min(f64::MAX),
        };
        trace.panels.push(TracedPanel {
            anchor: place(0.0),
            near: place(start.min(end)),
            far: place(start.max(end)),
            value: (is(own.sum) - was(own.sum)) * was(own.sign),
            error: is(own.truncation) - was(own.truncation),
            is_sampled: is_panel && was(NODES) > 0.0,
        });
    }
}
