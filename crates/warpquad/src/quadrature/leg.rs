//! The loop that covers one *leg*: the distances from an origin up to a reach, which may be infinite.
//!
//! A leg starts with a *first panel* from t = 0, and goes outward from there. If the origin is singular, it first goes
//! inward instead, until a bound closes the rest. Each panel is skipped if it is negligible, sampled if a rule can be
//! shown to be accurate on it, and otherwise proposed again with a shorter step.

use super::{
    bound::Bound,
    breakpoints::Singularity,
    ellipse::{fitted_rho, widest_panel},
    enclosure::Enclosure,
    integrand::Integrand,
    panel::Panel,
    precision::Precision,
    tail::Tail,
    totals::Totals,
};
use crate::{
    formula::Op,
    math::nodes::{MOST_NODES, MOST_OCTAVES, Nodes, rules},
    symbolic::{
        Facts, Value,
        machine::{Builder, Label, State, Variable, slot},
    },
};

pub const FIRST: f64 = 0.0;
pub const INWARD: f64 = 1.0;
pub const OUTWARD: f64 = 2.0;

/// The first panel of an infinite leg.
const FIRST_WIDTH: f64 = 8.0;
/// A step is a panel's width over its near end. From here on it stands for a panel in log t, of 2 octaves fewer.
const FIRST_LOG_STEP: f64 = 5.0;
const LONGEST_STEP: f64 = MOST_OCTAVES as f64 + 2.0;
/// The steps with which the two phases start. These and the shares below gave the least work on 36 textbook integrals.
const INWARD_STEP: f64 = 21.0;
const OUTWARD_STEP: f64 = 3.0;
/// Steps are sized for about so many nodes, which leaves room for a misjudgement.
const AIMED_NODES: f64 = 60.0;
const AIMED_NODES_AFTER_REFUSAL: f64 = 48.0;
/// The step grows by this for each node that the last panel had to spare. From `EASY_GROWTH` on, that was a power's.
const GROWTH_PER_NODE: f64 = 0.04;
const EASY_GROWTH: f64 = 1.5;
const MOST_GROWTH: f64 = 3.0;
const GROWTH_AFTER_REFUSAL: f64 = 1.4;
/// A refused step shrinks to no less than this share, until it has been refused more than `PATIENCE` times.
const SHRINK: f64 = 0.45;
const PATIENCE: f64 = 2.0;
/// The growth of the step after a panel that was skipped, or that holds e to this power times all before it.
const LEAP: f64 = 4.0;
const STEEP_CLIMB: f64 = 5.0;
/// A first panel at 0/0 is shortened so many times before its origin is taken to be truly singular.
const REMOVAL_TRIES: f64 = 3.0;
/// What planning a panel counts as, in evaluations.
const PLANNING_WORK: f64 = 4.0;

pub const NODES: Variable = Variable(slot::NODES);
pub const OCTAVES: Variable = Variable(slot::OCTAVES);
pub const SCALE: Variable = Variable(slot::SCALE);
pub const OFFSET: Variable = Variable(slot::OFFSET);

pub struct Labels {
    pub plan: Label,
    pub sample: Label,
    pub accept: Label,
    pub tail: Label,
    pub end: Label,
}

pub struct Leg {
    pub labels: Labels,
    pub phase: Variable,
    pub reach: Variable,
    /// Where the next panel starts, and where the present one ends.
    pub t: Variable,
    pub next_t: Variable,
    /// The far end of the first panel, or where the inward phase began.
    pub first_end: Variable,
    pub step: Variable,
    /// Proposals refused since the last that was taken.
    pub refusals: Variable,
    pub totals: Totals,
}

/// A proposed panel, and what the bounds make of it.
pub struct Plan<'g> {
    pub panel: Panel<'g>,
    pub bounds: Vec<Bound<'g>>,
    pub enclosures: Facts<Enclosure<'g>>,
    /// An even number that serves every part. It is 0 if all are negligible.
    pub nodes: Value<'g>,
    /// The step that the panel amounts to.
    pub step: Value<'g>,
    /// It is as wide as the known zeros allow, which is less than the step asked for.
    was_cut: Value<'g>,
    /// It holds far more than all that came before.
    climbs: Value<'g>,
}

impl<'g> Plan<'g> {
    pub fn is_bounded(&self) -> Value<'g> {
        self.nodes.le(MOST_NODES as f64)
    }
}

/// What a first panel's rule lacks of Hadamard's finite part of 1/t.
pub fn finite_part_of_pole<'g>(s: &State<'g>) -> Value<'g> {
    let chosen = |others, (rule, count): (&Nodes, usize)| {
        let by_rule = (0..count).rev().map(|at| rule.weights[at] / rule.places[at]).sum::<f64>();
        s[NODES].widen().is(count as f64).select(by_rule, others)
    };
    s[SCALE].abs().log() - rules(0).iter().zip((2..).step_by(2)).fold(s.number(0.0), chosen)
}

impl Leg {
    pub fn new(builder: &mut Builder, labels: Labels, totals: Totals) -> Self {
        let [phase, step, refusals] = [(); 3].map(|()| builder.single());
        let [reach, t, next_t, first_end] = [(); 4].map(|()| builder.size());
        Self { labels, phase, reach, t, next_t, first_end, step, refusals, totals }
    }

    pub fn begin<'g>(&self, s: &mut State<'g>, reach: Value<'g>, origin: Singularity<'g>) {
        s.set(self.reach, reach);
        s.set(self.first_end, reach.is_finite().select(reach, FIRST_WIDTH));
        s.clear(&[self.t, self.refusals]);
        s.set(self.step, OUTWARD_STEP);
        s.set(self.phase, FIRST);
        s.when(origin.branches, |s| self.go_inward(s));
        s.go(self.labels.plan);
    }

    pub fn go_inward(&self, s: &mut State) {
        s.set(self.first_end, s[self.reach].is_finite().select(s[self.reach], FIRST_WIDTH));
        s.set(self.t, s[self.first_end]);
        s.set(self.phase, INWARD);
        s.set(self.step, INWARD_STEP);
        s.set(self.refusals, 0.0);
    }

    /// All that a plan changes unless it is taken, but for the guess.
    pub fn cursor(&self) -> [Variable; 7] {
        [self.phase, self.t, self.first_end, self.step, self.refusals, self.totals.work, Variable(slot::NEXT)]
    }

    /// Whether the leg is on its way to a singular origin or to infinity.
    pub fn is_open<'g>(&self, s: &State<'g>) -> Value<'g> {
        s[self.phase].is(INWARD) | (s[self.phase].is(OUTWARD) & s[self.reach].is(f64::INFINITY))
    }

    /// Outward, it is no wider than the `widest`.
    fn propose<'g>(&self, s: &State<'g>, has_logs: bool, widest: Option<Value<'g>>) -> Panel<'g> {
        let (t, step, end) = (s[self.t], s[self.step], s[self.reach].min(f64::MAX));
        let (is_first, is_inward) = (s[self.phase].is(FIRST), s[self.phase].is(INWARD));
        let room = is_inward.select(LONGEST_STEP, (end.map(Op::Exponent) - t.map(Op::Exponent) - 1.0).narrow());
        let octaves = (widest.map_or(step, |width| step.least((width / t).narrow())).floor() - 2.0).min(room);
        let octaves = (octaves.ge(FIRST_LOG_STEP - 2.0) & !is_first & f64::from(has_logs)).select(octaves, 0.0);
        let scaled = t.scaled_by(is_inward.select(-octaves, octaves));
        // The last panels share what is left, so that none is a scrap.
        let (width, rest) = (t * step, end - t);
        let outer = rest.le(width * 1.2).select(end, t + width.min(rest * 0.5));
        let other = octaves.gt(0.0).select(scaled, is_inward.select(t - t * (step / (step + 1.0)), outer));
        let far = is_first.select(s[self.first_end], is_inward.select(t, other));
        let far = widest.map_or(far, |width| octaves.gt(0.0).select(far, far.least(t + width)));
        Panel { near: is_inward.select(other, t), far, octaves }
    }

    /// Proposes the next panel, and finds how many nodes it needs.
    pub fn plan<'g>(&self, s: &mut State<'g>, integrand: &Integrand<'g>) -> Plan<'g> {
        let widest = widest_panel(integrand, [s[self.t], s[self.reach]], s[self.totals.rho])
            .map(|width| s[self.phase].is(INWARD).select(f64::NAN, width).widen());
        let (panel, precision) = (self.propose(s, !integrand.is_polynomial(), widest), integrand.precision);
        let enclosures = panel.enclosures(integrand);
        let fitted = panel.is_log().select(1.0, fitted_rho(integrand, &enclosures, s[self.refusals].gt(0.0)));
        let bounds = panel.bounds_given(integrand, &enclosures, s[self.totals.rho].greatest(fitted));
        let (mut nodes, mut climbs) = (s.number(0.0), s.number(0.0));
        for (part, bound) in self.totals.parts.iter().zip(&bounds) {
            let seen = precision.log(s[part.mass]).high + precision.of(part.shift(s));
            climbs = climbs | (part.is_active(s) & bound.guess.gt(seen + STEEP_CLIMB));
            part.raise_guess(s, bound.guess, integrand);
            let allowed = precision.log(self.totals.allowed(s, part)).low + precision.of(part.shift(s));
            let allowed = allowed.max(bound.lost);
            let is_negligible = (bound.size + 0.7).le(allowed) | !part.is_active(s);
            nodes = nodes.max(is_negligible.select(0.0, bound.nodes(allowed).least(f64::INFINITY).max(2.0)));
        }
        s.add(self.totals.work, PLANNING_WORK);
        let ratio = match precision {
            Precision::Single => (panel.far - panel.near).narrow() / panel.near.narrow(),
            Precision::Double => (panel.far - panel.near) / panel.near,
        };
        let step = panel.is_log().select(panel.octaves + 2.0, ratio.least(s[self.step]));
        Plan {
            panel,
            bounds,
            enclosures,
            nodes: (nodes * 0.5).map(Op::Ceil) * 2.0,
            step,
            was_cut: widest.map_or(s.number(0.0), |width| panel.far.is(panel.near + width)),
            climbs: climbs & s[self.totals.passes].is(0.0),
        }
    }

    /// Goes on to sample the panel at so many `nodes`, if any. Points are `origin` + `direction` × t.
    pub fn take<'g>(
        &self,
        s: &mut State<'g>,
        plan: &Plan<'g>,
        nodes: Value<'g>,
        [origin, direction]: [Value<'g>; 2],
        precision: Precision,
    ) {
        let (Panel { near, far, octaves }, is_log) = (plan.panel, plan.panel.is_log());
        for (part, bound) in self.totals.parts.iter().zip(&plan.bounds) {
            let error = nodes.gt(0.0).select(bound.error(nodes), bound.size);
            s.set(part.panel_error, precision.exp_above(error.add_up(-precision.of(part.shift(s)))));
        }
        s.set(NODES, nodes);
        s.set(OCTAVES, octaves);
        s.set(SCALE, direction * is_log.select(near, far - near));
        s.set(OFFSET, origin + direction * is_log.select(0.0, near));
        s.add(self.totals.work, nodes);

        let (is_first, is_inward) = (s[self.phase].is(FIRST), s[self.phase].is(INWARD));
        s.set(self.next_t, is_inward.select(near, far));
        let growth = (1.0 + (AIMED_NODES - plan.nodes) * GROWTH_PER_NODE)
            .min(s[self.refusals].gt(0.0).select(GROWTH_AFTER_REFUSAL, MOST_GROWTH));
        // On a climb, a look far ahead raises the guess, and then the slope up to there is negligible.
        let growth = (plan.nodes.is(0.0) | (plan.climbs & !is_first)).select(LEAP, growth);
        // A panel in t keeps its width, unless it is wide and easy, as that of a power is.
        let keeps_width = !is_inward & !is_log & !(growth.gt(EASY_GROWTH) & plan.step.ge(1.0)) & growth.lt(LEAP);
        let step = plan.step * growth / keeps_width.select(plan.step + 1.0, 1.0);
        let step = is_first.select(growth.min(OUTWARD_STEP), step.min(LONGEST_STEP));
        s.set(self.step, plan.was_cut.select(step.max(s[self.step]), step));
        s.set(self.refusals, 0.0);
        s.go(self.labels.accept);
        s.when(nodes.gt(0.0), |s| s.go(self.labels.sample));
    }

    /// Has a shorter panel proposed. The first takes ever longer steps, since the scale at its origin can be anything.
    pub fn refuse<'g>(&self, s: &mut State<'g>, plan: &Plan<'g>, origin: Singularity<'g>) {
        let (refusals, is_first) = (s[self.refusals], s[self.phase].is(FIRST));
        let needs_more_nodes = plan.nodes.is_finite() & !plan.is_bounded();
        let share = needs_more_nodes.select((AIMED_NODES_AFTER_REFUSAL / plan.nodes).max(SHRINK), SHRINK);
        let haste = (refusals - PATIENCE).max(0.0);
        s.set(self.step, plan.step * share / (haste + 1.0).min(4.0));
        let first_end = (plan.was_cut & is_first).select(plan.panel.far, s[self.first_end]);
        s.set(self.first_end, first_end * is_first.select(share.widen().scaled_by(-haste.square()), 1.0));
        s.add(self.refusals, 1.0);
        s.when(is_first & origin.exists & refusals.ge(REMOVAL_TRIES) & !needs_more_nodes, |s| self.go_inward(s));
    }

    /// Moves past a panel whose value is in the totals.
    pub fn advance(&self, s: &mut State) {
        s.set(self.t, s[self.next_t]);
        s.add(self.totals.panels, 1.0);
        s.set(self.phase, s[self.phase].is(FIRST).select(OUTWARD, s[self.phase]));
        self.go_on(s);
    }

    fn go_on(&self, s: &mut State) {
        s.go(self.labels.plan);
        s.when(self.is_open(s), |s| s.go(self.labels.tail));
        s.when(s[self.phase].is(OUTWARD) & s[self.t].ge(s[self.reach]), |s| s.go(self.labels.end));
    }

    /// Whether every part at hand can afford its tail's error.
    pub fn can_close<'g>(&self, s: &State<'g>, tails: &[Tail<'g>]) -> Value<'g> {
        let parts = self.totals.parts.iter().zip(tails);
        s.graph().all(parts.map(|(part, tail)| {
            let allowed = self.totals.allowed_with(s, part, tail.value.finite());
            tail.error.le(allowed) | !part.is_active(s)
        }))
    }

    /// Ends the phase, once the rest of it is in the totals.
    pub fn close(&self, s: &mut State) {
        let is_inward = s[self.phase].is(INWARD);
        s.add(self.totals.panels, 1.0);
        s.set(self.t, is_inward.select(s[self.first_end], s[self.reach]));
        s.set(self.step, OUTWARD_STEP);
        s.set(self.phase, OUTWARD);
        s.go(self.labels.plan);
        s.when(s[self.t].ge(s[self.reach]), |s| s.go(self.labels.end));
    }
}
