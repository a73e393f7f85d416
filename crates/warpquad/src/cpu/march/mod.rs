//! One row's way through its range. `kernels/march.cuh` takes the same steps.
//!
//! The range is cut into *segments*. A segment is covered from one *anchor* at its end, or half from each. From an
//! anchor the row finds a *core* [0, t] that is tame, covers it, and marches outward; a singular core is covered by
//! marching inward. Every panel is put to the formula's guard first: it is passed over if it is negligible, shortened
//! if it could hide something, and otherwise sampled.
//!
//! A row never evaluates anything itself. It names the routine that it needs, and is resumed with the answers.

mod guard;
mod judge;
mod part;
mod passes;
mod segment;
pub mod tail;
mod totals;

use std::ops::Range;

use part::{Goal, Noise, Part};
use tail::Profile;
use totals::Totals;

use crate::{
    formula::analysis::{HORIZON_OCTAVES, Routine, Traits, slot},
    math::{
        adaptive::{Integral, Status, Tolerance, Trace, TracedPanel},
        larger,
        panel::{NODES, Panel, Sums},
        smaller,
    },
};

/// The farthest distance from an anchor that is looked at; its reciprocal is the nearest.
const HORIZON: f64 = two_to(HORIZON_OCTAVES);
/// Past this an open end is closed by extrapolation.
const BRINK: f64 = two_to(HORIZON_OCTAVES - 50);

const fn two_to(power: i32) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

/// high + low, within `doubt` of the feature that it marks.
#[derive(Clone, Copy, Default)]
struct Place {
    high: f64,
    low: f64,
    doubt: f64,
}

/// What the present panel is for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Leg {
    /// The gap between a limit such as `pi/2` and the zero or the crest of a wave for which it was taken.
    Sliver,
    /// The whole reach as one panel, and then its far half, which decides whether one anchor will do.
    #[default]
    Whole,
    FarHalf,
    Core,
    Inward,
    Outward,
    /// What is left of an open end that is about to be extrapolated.
    Rest,
}

#[derive(Clone, Default)]
pub struct March {
    /// The routine that the row waits for, or `None` once it has its results.
    pub needs: Option<Routine>,
    /// The slots before the parameters.
    pub inputs: [f64; slot::PARAMETERS],
    pub panel: Panel,
    pub trace: Option<Box<Trace>>,

    parts: Vec<Part>,
    /// The parts at hand: all of them, or one.
    pub active: Range<usize>,
    /// A bit for each part that has no result yet.
    unsettled: u32,
    goal: Goal,
    traits: Traits,
    work: u64,
    most_work: u64,
    sign: f64,
    /// In log space, the highest that the guard has seen.
    level: f64,

    left: Place,
    right: Place,
    /// How far rounding in the integrand may have moved each end, where that is more than its doubt.
    blurs: [f64; 2],
    is_first: bool,
    is_last: bool,
    /// How far the next cut is likely to be, after one that had to be searched for.
    hint: f64,
    /// The far end's anchor has its turn next.
    is_split: bool,
    may_split: bool,

    is_singular: bool,
    /// The last error over the mass of a core with a removable singularity; 0 if it has none.
    removal: f64,
    leg: Leg,
    reach: f64,
    core: f64,
    /// Where the next panel starts, and its size: octaves from 1 up, and below that its width over t.
    t: f64,
    stride: f64,
    /// The panel is all the rest of the leg, which is given up if the row is out of work.
    is_leap: bool,
    is_spent: bool,
    is_stuck: bool,
    /// The last panel was proved to be below the least number.
    has_vanished: bool,
    /// The last panel ended on a term that matters, so no bound will show the next to be negligible.
    starts_large: bool,
    is_rescued: bool,
    /// The part whose noise is being asked for.
    noisy_part: usize,
    wants_cut: bool,
    /// The side of the near end, while a cut is searched for.
    side: Option<f64>,
}

impl March {
    pub fn new(tolerance: Tolerance, traits: Traits) -> Self {
        Self {
            goal: Goal { tolerance, passes: 0 },
            traits,
            parts: vec![Part::default(); traits.parts],
            ..Self::default()
        }
    }

    pub fn results(&self) -> impl Iterator<Item = Integral> {
        self.parts.iter().map(|part| part.result)
    }

    #[inline(always)]
    fn parts(&self) -> &[Part] {
        &self.parts[self.active.clone()]
    }

    #[inline(always)]
    fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.parts[self.active.clone()]
    }

    fn is_shared(&self) -> bool {
        self.active.len() > 1
    }

    /// Goes on with the answers of a routine that does not sample.
    #[inline(always)]
    pub fn resume(&mut self, routine: Routine, answer: impl Fn(usize) -> f64) {
        self.work += if routine == Routine::Side { 1 } else { 2 };
        match routine {
            _ if self.work > 2 * self.goal.tolerance.evaluations => self.fail(Status::Unconverged),
            Routine::Segment => {
                let place = |at: usize| Place { high: answer(at), low: answer(at + 1), doubt: answer(at + 2) };
                self.take_segment([place(0), place(3)], answer(6) != 0.0, answer(7));
            }
            Routine::Anchor => self.take_anchor(answer(0) != 0.0, answer(1) != 0.0, answer(2)),
            Routine::Guard if self.leg == Leg::Rest => {
                self.take_survey(answer(Routine::GUARD_ANSWERS * self.active.start))
            }
            Routine::Guard => self.take_guard(answer),
            Routine::Bound => self.take_bound(answer),
            Routine::Watch => self.take_watch(answer(0), answer(1)),
            Routine::Side => self.take_side(answer(0)),
            Routine::Noise => self.take_noise(answer),
            Routine::Sample | Routine::Rescue => unreachable!("samples come as sums"),
        }
    }

    /// Takes one part's samples of the panel. The rescue also gives their `errors`.
    #[inline(always)]
    pub fn take_sums(&mut self, part: usize, sums: Sums, errors: Option<&[f64; NODES]>) {
        if let Some(errors) = errors {
            self.parts[part].noise =
                Noise { random: 0.0, bias: errors[sums.peak_node], at_edge: errors[self.edge_node()] };
        }
        self.parts[part].sums = sums;
    }

    /// Goes on once each part at hand has its sums.
    #[inline(always)]
    pub fn resume_with_samples(&mut self, is_rescued: bool) {
        (self.work, self.is_rescued) = (self.work + NODES as u64, is_rescued);
        match is_rescued {
            _ if self.work > 2 * self.goal.tolerance.evaluations => self.fail(Status::Unconverged),
            true => self.judge(),
            false => self.take_samples(),
        }
    }

    fn ask(&mut self, routine: Routine, first: f64, second: f64) {
        (self.needs, self.inputs[slot::NEAR], self.inputs[slot::FAR]) = (Some(routine), first, second);
    }

    fn ask_at(&mut self, routine: Routine, place: Place) {
        self.needs = Some(routine);
        self.inputs[slot::PLACE..slot::DIRECTION].copy_from_slice(&[place.high, place.low, place.doubt]);
    }

    fn ask_about(&mut self, routine: Routine, leg: Leg, panel: Panel) {
        (self.leg, self.panel) = (leg, panel);
        self.parts_mut().iter_mut().for_each(|part| (part.hidden, part.bound) = (f64::NAN, f64::NAN));
        self.inputs[slot::DETAIL] = f64::from(self.parts().iter().any(|part| part.totals.mass + part.aim == 0.0));
        self.ask(routine, panel.near, panel.far);
    }

    fn ask_samples(&mut self, routine: Routine) {
        self.needs = Some(routine);
        self.inputs[slot::DETAIL] = (1.0 + 0.125 * self.panel.octaves as f64) * f64::EPSILON;
    }

    fn place_of(&self, t: f64) -> f64 {
        self.inputs[slot::PLACE] + (self.inputs[slot::PLACE + 1] + self.inputs[slot::DIRECTION] * t)
    }

    #[inline(always)]
    fn record(&mut self, note: impl FnOnce(&mut Trace)) {
        if let Some(trace) = &mut self.trace {
            note(trace);
        }
    }

    /// Adds the present panel's error to the totals: that of its samples, or else its bound.
    #[inline(always)]
    fn count_panel(&mut self, is_sampled: bool) {
        let error = |part: &Part| if is_sampled { part.verdict.error + part.hidden } else { part.bound };
        for part in self.parts_mut() {
            part.totals.truncation += error(part);
            part.totals.panels += 1;
        }
        if self.trace.is_some() {
            let (near, far, part) = (self.place_of(self.panel.near), self.place_of(self.panel.far), &self.parts()[0]);
            let value = if is_sampled { part.sums.value * self.sign } else { 0.0 };
            let panel = TracedPanel { anchor: self.place_of(0.0), near, far, value, error: error(part), is_sampled };
            self.record(|trace| trace.panels.push(panel));
        }
    }

    fn forget_profiles(&mut self) {
        self.parts_mut().iter_mut().for_each(|part| part.profile = Profile::default());
    }
}
