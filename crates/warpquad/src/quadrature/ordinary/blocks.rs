//! What a row does in each block of the ordinary machine.

use std::f64::consts::LN_2;

use super::{has_sure_constants, layout::Layout};
use crate::{
    quadrature::{
        breakpoints::Singularity,
        integrand::Integrand,
        leg::{FIRST, INWARD, Leg, NODES, OCTAVES, OUTWARD, SCALE, finite_part_of_pole},
        precision::Precision,
        rounding::{self, OF_A_NODE},
        tail::Tails,
        totals::{Part, tolerance},
    },
    symbolic::{
        ROUNDING, Rounding, Value,
        machine::{DEFERRED, Label, State, Variable, slot},
    },
};

/// A row that needs a shorter step than this, or so many refusals in a row, is not ordinary.
const LEAST_STEP: f64 = 1e-5;
const MOST_REFUSALS: f64 = 8.0;
/// Nor is one whose tail stays open after so many panels in a row that add nothing but rounding.
const MOST_IDLE_PANELS: f64 = 16.0;
/// Nor one whose rounding alone is past the tolerance after so many panels.
const MOST_NOISY_PANELS: f64 = 12.0;
/// An enclosure is loose if it is e to this power above the value at one point.
const LOOSE_LOG: f64 = 7.0;
/// A tail is worth bounding once t f has fallen to so many times the error that it may have.
const TAIL_SLACK: f64 = 30.0;
/// No rule makes more of 1/t than e to this power.
const LOG_OF_POLE: f64 = 2.26;

pub struct Ordinary<'g> {
    pub leg: Leg,
    pub integrand: Integrand<'g>,
    pub origin: Value<'g>,
    pub direction: Variable,
    pub idle_panels: Variable,
    pub singularity: Singularity<'g>,
    pub layout: Layout<'g>,
    /// The lesser end and the greater, of the present segment and of all.
    pub limits: [Value<'g>; 2],
    pub range: [Value<'g>; 2],
    /// That of the first ellipse on each leg, if it is not the pass's.
    pub first_rho: Option<f64>,
    pub most_work: f64,
    pub sign: Value<'g>,
    /// The relative error of the integral that comes of rounding in the limits, in roundings.
    pub of_limits: Value<'g>,
    /// For each part: the weighted sum of the panel's samples, and its rounding as a relative error and as the rest.
    pub samples: Vec<[Variable; 3]>,
    /// For each part, the sample nearest to the panel's far end. A range that is known to be finite needs none.
    pub last_samples: Vec<Variable>,
}

/// The `parts` times t, if they have a pole at t = 0.
pub fn numerators<'g>(parts: &[Value<'g>], has_pole: bool) -> Vec<Value<'g>> {
    parts.iter().map(|&part| if has_pole { part.arguments()[0] } else { part }).collect()
}

impl<'g> Ordinary<'g> {
    /// `first` is the integrand on the first leg, whose direction is not yet in its variable.
    pub fn start(&self, s: &mut State<'g>, first: &Integrand<'g>) {
        self.leg.totals.start(s);
        self.start_pass(s);
        match &self.layout {
            Layout::Plain | Layout::Pole { .. } => self.begin(s, first),
            Layout::Ends { .. } => {}
            Layout::Segments { segments, .. } => s.when(segments.are_in_doubt(self.range), |s| s.go(DEFERRED)),
        }
        s.when(self.range[0].is(self.range[1]) & self.of_limits.is(0.0), |s| s.go(self.leg.labels.end));
    }

    fn start_pass(&self, s: &mut State<'g>) {
        if let Layout::Segments { segments, next, .. } = &self.layout {
            s.set(segments.position, self.range[0]);
            return s.go(*next);
        }
        s.set(self.direction, self.layout.first_direction(self.limits));
        match self.layout.begin() {
            Some(begin) => s.go(begin),
            None => self.begin_leg(s, self.singularity),
        }
    }

    fn begin_leg(&self, s: &mut State<'g>, origin: Singularity<'g>) {
        s.set(self.idle_panels, 0.0);
        self.leg.begin(
            s,
            if self.layout.pole().is_some() { self.limits[1] } else { self.limits[1] - self.limits[0] },
            origin,
        );
    }

    /// Most of a plan folds away for the first panel, which is all that an easy row has.
    pub fn begin(&self, s: &mut State<'g>, first: &Integrand<'g>) {
        let (leg, rho) = (&self.leg, self.leg.totals.rho);
        self.begin_leg(s, Singularity { branches: s.number(0.0), ..self.singularity });
        let (before, mut inward) = (s.clone(), s.clone());
        self.first_rho.into_iter().for_each(|first| s.set(rho, s[rho].max(first)));
        self.plan(s, first);
        if self.first_rho.is_some() {
            s.set(rho, before[rho]);
            s.unless(s[leg.refusals].is(0.0), &before, &leg.cursor());
        }
        leg.go_inward(&mut inward);
        s.unless(!self.singularity.branches, &inward, &leg.cursor());
        s.when(!has_sure_constants(first), |s| s.go(DEFERRED));
    }

    pub fn plan(&self, s: &mut State<'g>, integrand: &Integrand<'g>) {
        let (leg, plan) = (&self.leg, self.leg.plan(s, integrand));
        let regular = numerators(&integrand.parts, integrand.is_principal);
        let errors = rounding::of_samples(integrand, &plan.enclosures);
        let is_at_pole = s[leg.phase].is(FIRST) & f64::from(integrand.is_principal);
        let (underflows, may_leave_range) = rounding::range(integrand, &plan.enclosures);
        let blur = self.layout.segments().map_or(s.number(0.0), |own| s[own.blur]);
        let of_ends = (blur * (1.0 / ROUNDING) / (plan.panel.far - plan.panel.near)).narrow();
        let (mut is_sound, is_exact) = (!(underflows | may_leave_range), integrand.is_polynomial());
        for ((&numerator, bound), (&part, (totals, &[_, relative, rest]))) in
            regular.iter().zip(&plan.bounds).zip(integrand.parts.iter().zip(leg.totals.parts.iter().zip(&self.samples)))
        {
            // Where f keeps its sign, the panel's value is the integral of |f|.
            let has_sign = plan.enclosures[part].real.range.has_sign() & !is_at_pole;
            let of_divisor = if integrand.is_principal { OF_A_NODE + 1.0 } else { 0.0 };
            let error = Rounding { relative: errors[numerator].relative + of_divisor, ..errors[numerator] };
            // The residue and the samples each round.
            let at_pole = plan.enclosures[numerator].real.logs.high + (LOG_OF_POLE + LN_2);
            let log_size = is_at_pole.select(at_pole, bound.size);
            let of_size = error.of_greatest + has_sign.select(0.0, error.relative + self.of_limits) + of_ends;
            let size = (log_size - totals.shift(s).narrow()).widen().exp_above();
            s.set(relative, error.relative + self.of_limits);
            s.set(rest, (of_size * ROUNDING).widen().times(size));
            // A loose enclosure overstates the rounding, and that of a shorter panel is tighter.
            let is_loose = (log_size - bound.guess).gt(LOOSE_LOG) & s[leg.refusals].lt(MOST_REFUSALS * 0.5);
            let is_overstated = is_loose & s[rest].gt(leg.totals.allowed(s, totals)) & f64::from(!is_exact);
            is_sound = is_sound & s[rest].is_finite() & s[relative].is_finite() & !is_overstated;
        }
        let is_taken = plan.nodes.is(0.0) | (plan.is_bounded() & is_sound);
        let is_smooth = s.graph().all(integrand.parts.iter().map(|&part| plan.enclosures[part].is_smooth));
        let is_hopeless = !is_smooth
            | (underflows & plan.is_bounded())
            | s[leg.refusals].ge(MOST_REFUSALS)
            | (plan.step.lt(LEAST_STEP) & s[leg.phase].is_not(FIRST));
        let mut refused = s.clone();
        leg.refuse(&mut refused, &plan, self.singularity);
        refused.when(is_hopeless, |s| s.go(DEFERRED));
        leg.take(s, &plan, plan.nodes, [self.origin, s[self.direction]], Precision::Single);
        s.unless(is_taken, &refused, &leg.cursor());
    }

    pub fn accept(&self, s: &mut State<'g>) {
        let is_sampled = s[NODES].gt(0.0);
        for (at, (part, &[sum, relative, rest])) in self.leg.totals.parts.iter().zip(&self.samples).enumerate() {
            let value = is_sampled.select(s[sum] * s[SCALE].abs(), 0.0);
            if let Some(pole) = self.layout.pole() {
                s.when(is_sampled & s[self.leg.phase].is(FIRST), |s| {
                    let correction = pole.residues[at] * s[self.direction] * finite_part_of_pole(s);
                    s.add(part.sum, correction);
                    s.add(part.rounding, correction.abs() * (s[relative] * ROUNDING).widen());
                    s.add(part.rounding, s[rest] * s[SCALE].abs().log().abs());
                });
            }
            s.add(part.sum, value);
            s.add(part.mass, value.abs());
            s.add(part.truncation, s[part.panel_error]);
            // The rule's own sum rounds at each node, by a share of what it has so far.
            let own = value.abs() * (s[relative] + s[NODES] * 0.25).widen() + s[part.sum].abs();
            s.add(part.rounding, is_sampled.select(own * ROUNDING + s[rest], 0.0));
        }
        self.leg.advance(s);
        s.when(is_sampled & self.is_far_from_tail(s), |s| s.go(self.leg.labels.plan));
        let most_work = s[Variable(slot::MOST_WORK)].min(self.layout.earlier_work(s) + self.most_work);
        let is_late = s[self.leg.totals.panels].gt(MOST_NOISY_PANELS);
        let limit = |part: &Part| is_late.select(tolerance(s, s[part.mass].max(s[part.aim])), f64::MAX);
        let is_lost = s.graph().any(self.leg.totals.parts.iter().map(|part| !s[part.rounding].le(limit(part))));
        s.when(s[self.leg.totals.work].gt(most_work) | is_lost, |s| s.go(DEFERRED));
    }

    /// After a panel in t, the way to infinity is seldom a power yet. Nor is it negligible while f is large.
    fn is_far_from_tail(&self, s: &State<'g>) -> Value<'g> {
        let leg = &self.leg;
        let is_large =
            |(part, &last): (&Part, _)| (s[last].abs() * s[leg.t]).gt(leg.totals.allowed(s, part) * TAIL_SLACK);
        s.graph().any(leg.totals.parts.iter().zip(&self.last_samples).map(is_large))
            & s[OCTAVES].is(0.0)
            & s[leg.phase].is(OUTWARD)
            & s[leg.reach].is(f64::INFINITY)
    }

    pub fn tail(&self, s: &mut State<'g>) {
        let (leg, is_inward) = (&self.leg, s[self.leg.phase].is(INWARD));
        let bounds = Tails::from(&self.integrand, s[leg.t], is_inward, s.number(f64::INFINITY));
        let parts = self.integrand.parts.iter().zip(&leg.totals.parts);
        let tails: Vec<_> = parts.map(|(&part, totals)| bounds.of_part(part, totals.shift(s))).collect();
        let is_idle = |(part, &[sum, _, rest]): (&Part, &[Variable; 3])| {
            (s[sum] * s[SCALE]).abs().le(s[rest]) | s[part.rounding].gt(tolerance(s, s[part.mass]))
        };
        let is_idle = s[NODES].is(0.0) | s.graph().all(leg.totals.parts.iter().zip(&self.samples).map(is_idle));
        s.set(self.idle_panels, is_idle.select(s[self.idle_panels] + 1.0, 0.0));
        s.go(leg.labels.plan);
        s.when(s[self.idle_panels].gt(MOST_IDLE_PANELS), |s| s.go(DEFERRED));
        s.when(leg.can_close(s, &tails), |s| {
            for (part, tail) in leg.totals.parts.iter().zip(&tails) {
                s.add(part.sum, tail.value);
                s.add(part.truncation, tail.error);
            }
            leg.close(s);
        });
    }

    pub fn end(&self, s: &mut State<'g>, statuses: &[Variable], repeat: Label) {
        let totals = &self.leg.totals;
        let is_negative = s.graph().any(totals.parts.iter().map(|part| (s[part.sum] * self.sign).lt(0.0)));
        let is_met = totals.are_met(s) & !(is_negative & f64::from(self.integrand.is_log));
        let goes_on = self.layout.segments().map_or(s.number(0.0), |_| self.limits[1].lt(self.range[1]));
        let is_done = is_met & !self.has_second_leg(s) & !goes_on;
        s.go(repeat);
        if let Layout::Segments { next, .. } = self.layout {
            s.when(goes_on, |s| s.go(next));
        }
        if let Layout::Pole { turn, .. } = self.layout {
            s.when(self.has_second_leg(s), |s| s.go(turn));
        }
        s.when(is_done, |s| totals.conclude(s, self.sign, statuses));
    }

    fn has_second_leg(&self, s: &State<'g>) -> Value<'g> {
        self.layout.has_two_legs(self.limits) & s[self.direction].gt(0.0)
    }

    /// Begins the leg that goes down from a pole, on which the integrand is `second`.
    pub fn turn_at_pole(&self, s: &mut State<'g>, second: &Integrand<'g>) {
        s.set(self.direction, -1.0);
        s.set(self.idle_panels, 0.0);
        self.leg.begin(s, -self.limits[0], Singularity::none(s.number(0.0)));
        self.plan(s, second);
    }

    /// Takes the second leg, or else another pass if that can help.
    pub fn repeat(&self, s: &mut State<'g>) {
        let (has_second_leg, mut can_help) = (self.has_second_leg(s), s.number(0.0));
        s.when(!has_second_leg, |s| can_help = self.leg.totals.aim_again(s));
        self.start_pass(s);
        s.when(has_second_leg, |s| s.set(self.direction, -1.0));
        s.when(!has_second_leg & !can_help, |s| s.go(DEFERRED));
    }
}
