//! Reads an integrand, and writes what it learns as tapes, so that both back ends share all of it.
//!
//! `lower` puts the formulas in a `graph`. `features` finds the cuts, and `local` rewrites the integrand in the
//! distance from one. On that form `range`, `shape` and `size` bound a panel, `noise` follows rounding, and
//! `unbounded` gets past overflow. `routine` lists the tapes, and `questions` puts their answers together.

mod domain;
mod enclosure;
mod ends;
mod exact;
mod features;
mod graph;
mod growth;
mod interval;
mod knots;
mod local;
mod lower;
mod magnitude;
mod noise;
mod plateau;
mod polynomial;
mod questions;
mod range;
mod routine;
mod shape;
mod size;
mod slope;
#[cfg(test)]
mod soundness;
mod unbounded;

use exact::Exact;
use features::Features;
use foldhash::HashMap;
use graph::{Graph, Table, Value, below, verbatim};
use local::{Anchor, Local};
use questions::Integrand;
pub use routine::{Routine, slot};

use super::{Formula, Op, Tape};

/// Distances from an anchor are followed up to 2 to this power, and down to its reciprocal.
pub const HORIZON_OCTAVES: i32 = 1000;

/// What a formula can do at all, which spares the rest of the machinery.
#[derive(Debug, Clone, Copy, Default, Hash)]
pub struct Traits {
    /// Some cuts can only be found by searching.
    pub has_watches: bool,
    pub has_waves: bool,
    /// The formula is log f, and the result the logarithm of the integral.
    pub is_log: bool,
    /// How many real values the integrand has.
    pub parts: usize,
    /// They come in pairs, a real and an imaginary one.
    pub is_complex: bool,
}

/// All that a back end needs to know of an integral.
#[derive(Debug, Clone)]
pub struct Analysis {
    /// In the order of [`Routine::ALL`].
    pub tapes: [Tape; Routine::ALL.len()],
    /// The first slot of what the anchor's routine keeps.
    pub first_kept: usize,
    pub slots: usize,
    pub traits: Traits,
}

impl Analysis {
    /// `formulas` are the integrand, the two limits and any break points. Every name in them but `variable` must be
    /// among the `parameters`.
    pub fn new(formulas: &[Formula], variable: &str, parameters: &[String], is_log: bool) -> Self {
        let graph = &Graph::default();
        let first_kept = slot::PARAMETERS + parameters.len();
        // No tape reads x itself, so any number that is not a slot will do.
        let x = graph.variable(usize::MAX, false);
        let leaf = |name: &str| match parameters.iter().position(|own| own == name) {
            Some(index) if name != variable => graph.setting(slot::PARAMETERS + index),
            _ => x,
        };
        let shift = is_log.then(|| graph.setting(slot::SHIFT));
        let as_f = |part| shift.map_or(part, |shift| verbatim(Op::Exp, &[verbatim(Op::Add, &[part, -shift])]));
        let parts: Vec<_> = lower::lower(graph, &formulas[0], leaf).into_iter().map(as_f).collect();
        let places: Vec<_> = formulas[1..].iter().flat_map(|formula| lower::lower(graph, formula, leaf)).collect();
        let written = graph.len();
        let exact = exact_values(&[&parts[..], &places].concat());
        let steps = below(&parts, |_| true);
        let features = Features::of(&steps, &polynomials_in_x(&steps, &exact));

        let [high, low, doubt] = [0, 1, 2].map(|word| graph.setting(slot::PLACE + word));
        let [near, far, detail] = [slot::NEAR, slot::FAR, slot::DETAIL].map(|slot| graph.variable(slot, true));
        let anchor = Anchor { place: Exact { high, low, doubt }, direction: graph.unit(slot::DIRECTION), t: near };
        let local = Local::of((&steps, &parts), &exact, &features, x, anchor);
        let integrand = Integrand {
            parts: parts.iter().map(|&part| local.parts[part].value).collect(),
            shift,
            local: &local,
            written,
            near,
            far,
            detail,
        };

        let given: Vec<_> = places.iter().map(|&place| exact[place]).collect();
        let inputs = (slot::PARAMETERS..first_kept).map(|slot| graph.setting(slot)).chain(places);
        let has_nan = inputs.fold(graph.constant(0.0), |any, value| any | value.is_not(value));
        let segment = segment(anchor.place, &given, &features, has_nan);
        let ((guard, bound), sample, noise) = (integrand.guard_and_bound(), &integrand.parts, integrand.noise());
        let (watch, side) = integrand.watch_and_side(&features.watches);

        let at_anchor = parts.iter().map(|&part| local.parts[part].at.high);
        let is_undefined = at_anchor.fold(graph.constant(0.0), |any, value| any | value.is_not(value));
        let kept = routine::worth_keeping(sample, &[&guard[..], &bound, &noise].concat());
        let anchor = [&[local.is_singular, is_undefined, local.graze][..], &kept].concat();
        let kept: HashMap<_, _> = kept.iter().map(|value| value.id).zip(first_kept..).collect();
        let tapes = Routine::ALL.map(|routine| match routine {
            Routine::Segment => routine::tape(&segment, &HashMap::default()),
            Routine::Anchor => routine::tape(&anchor, &HashMap::default()),
            Routine::Guard => routine::tape(&guard, &kept),
            Routine::Bound => routine::tape(&bound, &kept),
            Routine::Watch => routine::tape(&watch, &kept),
            Routine::Side => routine::tape(&[side], &kept),
            Routine::Sample => routine::fused(routine::tape(sample, &kept)),
            Routine::Noise => routine::tape(&noise, &kept),
            Routine::Rescue => routine::tape(&integrand.rescue(), &kept),
        });
        let has_waves = steps.iter().any(|step| step.varies() && step.op().is_some_and(features::is_wave));
        let traits = Traits {
            has_watches: !features.watches.is_empty(),
            has_waves,
            is_log,
            parts: parts.len(),
            is_complex: formulas[0].outputs().is_complex,
        };
        Self { tapes, first_kept, slots: first_kept + kept.len(), traits }
    }

    /// The steps of all the routines.
    pub fn steps(&self) -> usize {
        self.tapes.iter().map(|tape| tape.nodes.len()).sum()
    }

    pub fn tape(&self, routine: Routine) -> &Tape {
        &self.tapes[routine as usize]
    }
}

/// The steps that ignore x, in two words.
fn exact_values<'g>(roots: &[Value<'g>]) -> Table<Exact<'g>> {
    let mut steps = below(roots, |_| true);
    steps.retain(|step| !step.varies());
    Table::of(&steps, |step, exact| match step.op() {
        Some(op) => Exact::apply(op, step.arguments().map(|argument| exact[argument])).allowing_for_underflow(step),
        None => step.into(),
    })
}

fn polynomials_in_x<'g>(steps: &[Value<'g>], exact: &Table<Exact<'g>>) -> Table<Option<polynomial::Polynomial<'g>>> {
    Table::of(steps, |step, known| match step.op() {
        _ if !step.varies() => Some(vec![exact[step]]),
        None => Some(vec![step.number(0.0).into(), step.number(1.0).into()]),
        Some(_) => polynomial::combine(step, known),
    })
}

/// [`Routine::Segment`]. `given` are the limits and the user's break points.
fn segment<'g>(from: Exact<'g>, given: &[Exact<'g>], features: &Features<'g>, has_nan: Value<'g>) -> Vec<Value<'g>> {
    let (lower, upper) = (given[0], given[1]);
    let is_reversed = upper.lt(lower);
    let sign = has_nan.select(f64::NAN, lower.lt(upper) - is_reversed);
    let (lower, upper) = (Exact::select(is_reversed, upper, lower), Exact::select(is_reversed, lower, upper));
    let start = Exact::select(lower.lt(from), from, lower);
    let knots = features.lines.iter().flat_map(|&(knots, line)| knots.cuts_near(line, start.high));
    let cuts = given[2..].iter().chain(&features.cuts).copied().chain(knots);
    let end = cuts.fold(upper, |end, cut| Exact::select(start.lt(cut) & cut.lt(end), cut, end));
    let end = Exact::select(start.high.is(f64::NEG_INFINITY) & end.high.is(f64::INFINITY), end.number(0.0), end);
    // A doubt that is large, or infinite, must not swallow a segment.
    let words = |place: Exact<'g>| [place.high, place.low, place.doubt.least(place.high.abs().finite() * 1e-13)];
    [&words(start)[..], &words(end), &[!end.lt(upper), sign, lower.high, upper.high]].concat()
}
