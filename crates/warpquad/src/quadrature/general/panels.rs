//! Planning, sampling and accepting one panel, with its rounding followed at every node.

use super::General;
use crate::{
    formula::Op,
    math::{adaptive::Status, nodes::MOST_NODES},
    quadrature::{
        breakpoints::Singularity,
        extended::{Extended, extended},
        leg::{FIRST, INWARD, NODES, OCTAVES, OUTWARD, Plan, SCALE},
        noise::noise,
        totals::{Part, Totals},
    },
    symbolic::{
        Facts, Value, below,
        machine::{Builder, Reduction, State, Variable, slot},
        substitute, verbatim,
    },
};

/// A shorter step than this has reached the gaps between numbers.
const LEAST_STEP: f64 = 64.0 * f64::EPSILON;
/// Distances are followed down to this, and up to its reciprocal.
pub const NEAREST: f64 = 1e-286;
/// An origin that is not 0, but below the next size, sets a scale of its own. A first panel from there may be so
/// many times the least normal number.
const BESIDE_ZERO: f64 = 64.0;
const TINY_ORIGIN: f64 = 1e-250;
/// A panel that is refused though its step is shorter than this may be near a breakpoint.
const SEARCH_STEP: f64 = 1.0 / 256.0;
/// So may one whose real values alone rise by this logarithm above what the row has seen.
const SEARCH_RISE: f64 = 40.0;
/// No tail is sought after a panel with a step as short as this that holds so many times its allowance.
const NARROW_STEP: f64 = 0.5;
const LARGE_PANEL: f64 = 100.0;
/// Noise is followed to first order, which holds up to this share of the values.
const SMALL_NOISE: f64 = 1e-3;
/// Noise above this share may come of an underflow.
const SUSPECT_NOISE: f64 = 1e-9;
/// Noise above this share is more than the rounding of the values themselves.
const PLAIN_NOISE: f64 = 1e-12;

/// A zero that rounding blurs by more than this share of its place does not excuse NaN.
const MOST_BLUR: f64 = 1e-12;

/// Shares of a panel's allowance. An extrapolation magnifies noise, so it is tried well before that does harm.
const NOTABLE_NOISE: f64 = 1.0 / 1024.0;
const HARMFUL_NOISE: f64 = 1.0 / 64.0;

/// The weighted sums of one part over a panel's nodes.
struct Sums {
    value: Variable,
    mass: Variable,
    /// The noise that all nodes share; the sum of the rest, and its largest term.
    bias: Variable,
    random: Variable,
    largest: Variable,
    /// The value, the mass and the error with extended exponents.
    extended: [Variable; 3],
    /// The standard deviation of the noise of the whole pass.
    deviation: Variable,
    /// The totals when the segment began.
    saved: [Variable; 5],
}

pub struct Samples {
    parts: Vec<Sums>,
    saved_panels: Variable,
    /// What the extended samples are multiplied by.
    pub weight: Variable,
    is_rescued: Variable,
    /// No rule could be shown to be accurate, so the panel is taken with its whole range as its error. Each such
    /// panel, and each rough one that is barely negligible, raises the least step, so that a stretch of them is crossed quickly.
    is_forced: Variable,
    least_step: Variable,
    /// The step of the present panel.
    step: Variable,
}

/// What a panel's samples come to.
#[derive(Clone, Copy)]
struct Weighed<'g> {
    value: Value<'g>,
    mass: Value<'g>,
    bias: Value<'g>,
    deviation: Value<'g>,
}

crate::symbolic::selectable!(Weighed: value, mass, bias, deviation);

impl<'g> Weighed<'g> {
    fn noise(self) -> Value<'g> {
        self.bias + self.deviation * 4.0
    }
}

impl Samples {
    pub fn new(builder: &mut Builder, totals: &mut Totals) -> Self {
        let mut sums = |part: &mut Part| {
            let [mass, bias, random, largest, deviation] = [(); 5].map(|()| builder.size());
            let (value, extended, saved) =
                (builder.double(), [(); 3].map(|()| builder.double()), [(); 5].map(|()| builder.double()));
            part.others.extend([deviation].iter().chain(&saved));
            Sums { value, mass, bias, random, largest, extended, deviation, saved }
        };
        let parts = totals.parts.iter_mut().map(&mut sums).collect();
        let [saved_panels, is_rescued, is_forced, least_step, step] = [(); 5].map(|()| builder.single());
        Self { parts, saved_panels, weight: builder.size(), is_rescued, is_forced, least_step, step }
    }

    fn with_copies(&self, totals: &Totals) -> Vec<(Variable, Variable)> {
        let of_part = |(part, own): (&Part, &Sums)| {
            [part.sum, part.mass, part.truncation, part.rounding, own.deviation].into_iter().zip(own.saved)
        };
        totals.parts.iter().zip(&self.parts).flat_map(of_part).chain([(totals.panels, self.saved_panels)]).collect()
    }

    pub fn save(&self, s: &mut State, totals: &Totals) {
        self.with_copies(totals).into_iter().for_each(|(own, copy)| s.set(copy, s[own]));
    }

    pub fn restore(&self, s: &mut State, totals: &Totals) {
        self.with_copies(totals).into_iter().for_each(|(own, copy)| s.set(own, s[copy]));
    }

    pub fn mass_of_segment<'g>(&self, s: &State<'g>, at: usize, part: &Part) -> Value<'g> {
        s[part.mass] - s[self.parts[at].saved[1]]
    }

    /// All the error of a part's pass that more work could not remove.
    pub fn noise<'g>(&self, s: &State<'g>, at: usize, part: &Part) -> Value<'g> {
        s[part.rounding] + s[self.parts[at].deviation] * 4.0 + s[part.sum].abs() * f64::EPSILON
    }

    /// The share of that which more nodes would average out.
    pub fn random_noise<'g>(&self, s: &State<'g>, at: usize) -> Value<'g> {
        s[self.parts[at].deviation] * 4.0
    }

    /// The value and the error of a part's extended samples.
    pub fn extended<'g>(&self, s: &State<'g>, at: usize) -> [Value<'g>; 2] {
        [s[self.parts[at].extended[0]], s[self.parts[at].extended[2]]]
    }

    pub fn begin_leg(&self, s: &mut State) {
        s.set(self.least_step, LEAST_STEP);
    }
}

/// A bound on √(a² + b²) that cannot overflow.
fn in_quadrature<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    let (larger, smaller) = (a.max(b), a.min(b));
    larger * ((smaller / larger).finite().square() + 1.0).sqrt()
}

impl<'g> General<'g> {
    pub(super) fn plan(&self, s: &mut State<'g>) {
        let (leg, own) = (&self.leg, &self.panel);
        let (plan, is_first) = (leg.plan(s, &self.integrand), s[leg.phase].is(FIRST));
        let (was_refused, least_step) = (s[leg.refusals].gt(0.0), s[own.least_step]);
        let is_forced = !plan.is_bounded() & was_refused & plan.step.le(least_step) & !plan.panel.is_log() & !is_first;
        let is_rough = s.graph().any(self.integrand.parts.iter().map(|&f| !plan.enclosures[f].is_smooth));

        let mut refused = s.clone();
        // Only a first panel can take a pole, so it is shortened for as long as it can be.
        let exists = self.local.singularity.exists & f64::from(!self.integrand.is_principal);
        leg.refuse(&mut refused, &plan, Singularity { exists, ..self.local.singularity });
        let nearest = self.is_beside_zero(s).select(f64::MIN_POSITIVE * BESIDE_ZERO, NEAREST);
        refused.when(is_first & s[leg.first_end].lt(nearest), |s| leg.go_inward(s));
        refused.set(leg.first_end, refused[leg.first_end].max((nearest * 0.5) * is_first));
        refused.when(s[self.segment.is_whole], |s| self.split(s));
        if !self.breakpoints.watches.is_empty() {
            refused.when(self.may_have_breakpoint(s, &plan), |s| self.look_for_breakpoint(s, &plan));
        }

        // A later pass is there for the last digits, and more nodes average their noise.
        let is_thorough = is_forced | (s[leg.totals.passes].gt(0.0) & plan.nodes.gt(0.0));
        let nodes = is_thorough.select(MOST_NODES as f64, plan.nodes);
        leg.take(s, &plan, nodes, [s.number(0.0), s.number(1.0)], self.integrand.precision);
        for (part, &f) in leg.totals.parts.iter().zip(&self.integrand.parts) {
            let spread = plan.enclosures[f].real.range.width() * s[SCALE] * (-part.shift(s)).exp();
            s.set(part.panel_error, s[part.panel_error].least(is_forced.select(spread, f64::INFINITY)));
        }
        let stalls = is_forced | (is_rough & was_refused);
        s.set(own.least_step, stalls.select((least_step * 4.0).min(1.0), is_rough.select(least_step, LEAST_STEP)));
        s.set(leg.step, is_forced.select(s[own.least_step] * 2.0, s[leg.step]));
        s.set(own.is_forced, is_forced);
        s.set(own.step, plan.step);
        s.set(own.weight, s[SCALE]);
        s.set(own.is_rescued, 0.0);
        s.set(self.segment.is_whole, 0.0);
        s.when(!(plan.is_bounded() | is_forced), |s| *s = refused);
        s.when(s[leg.totals.work].gt(self.budget(s) * 2.0), |s| {
            self.fail(s, Status::Unconverged, self.place_of(s, plan.panel.near));
        });
    }

    pub(super) fn is_beside_zero(&self, s: &State<'g>) -> Value<'g> {
        let origin = self.origin.get(s).high.abs();
        origin.gt(0.0) & origin.lt(TINY_ORIGIN)
    }

    fn may_have_breakpoint(&self, s: &State<'g>, plan: &Plan<'g>) -> Value<'g> {
        let parts = self.integrand.parts.iter().zip(&self.leg.totals.parts).zip(&plan.bounds);
        let is_rough = s.graph().any(parts.map(|((&f, part), bound)| {
            let seen = (s[part.aim] + s[part.mass]).log() + part.shift(s);
            part.is_active(s) & !(plan.enclosures[f].is_smooth & bound.size.lt(seen + SEARCH_RISE))
        }));
        is_rough | (plan.step.lt(SEARCH_STEP) & s[self.leg.phase].is_not(FIRST))
    }

    /// Each part at a node, in log space over e^shift. The table is of the steps that lead to them.
    fn at_node(&self, s: &State<'g>) -> (Vec<Value<'g>>, Facts<Value<'g>>, Value<'g>) {
        let moved = substitute(&self.integrand.parts, self.integrand.t, s[Variable(slot::POINT)]);
        let shifted = |(&f, part): (&Value<'g>, &Part)| match part.shift {
            Some(shift) => verbatim(Op::Exp, &[verbatim(Op::Add, &[moved[f].arguments()[0], -s[shift]])]),
            None => moved[f],
        };
        // The relative error of a node's distance.
        let jitter = (s[OCTAVES].widen() * 0.125 + 1.0) * f64::EPSILON;
        (self.integrand.parts.iter().zip(&self.leg.totals.parts).map(shifted).collect(), moved, jitter)
    }

    pub(super) fn samples(&self, s: &State<'g>) -> Vec<(Variable, Reduction, Value<'g>)> {
        let (parts, _, jitter) = self.at_node(s);
        let noises = noise(&parts, &self.local.errors, jitter);
        let of_part = |(&f, own): (&Value<'g>, &Sums)| {
            let random = noises[f].random + f.abs() * f64::EPSILON;
            let sums = [(own.value, f), (own.mass, f.abs()), (own.bias, noises[f].bias), (own.random, random)];
            sums.map(|(sum, term)| (sum, Reduction::Sum, term)).into_iter().chain([(
                own.largest,
                Reduction::Largest,
                random,
            )])
        };
        parts.iter().zip(&self.panel.parts).flat_map(of_part).collect()
    }

    pub(super) fn extended_samples(&self, s: &State<'g>) -> Vec<(Variable, Reduction, Value<'g>)> {
        let (parts, _, jitter) = self.at_node(s);
        let factors = Facts::of(&self.steps_and_factors, |_, _| ());
        let is_written = |step: Value| step.arguments().iter().all(|&argument| factors.get(argument).is_some());
        let values = extended(&below(&parts, |step| step.varies() || is_written(step)), &self.local.errors, jitter);
        let weight = Extended::plain(s[self.panel.weight], s.number(0.0));
        let of_part = |(&f, own): (&Value<'g>, &Sums)| {
            let weighted = values[f].times(weight);
            own.extended.into_iter().zip([weighted.value(), weighted.value().abs(), weighted.error()])
        };
        parts.iter().zip(&self.panel.parts).flat_map(of_part).map(|(sum, term)| (sum, Reduction::Sum, term)).collect()
    }

    /// A part's samples, and whether an overflow or an underflow on the way may have spoiled the plain ones.
    fn weigh(&self, s: &State<'g>, own: &Sums, allowed: Value<'g>) -> (Weighed<'g>, Value<'g>) {
        use crate::symbolic::Select;
        let [value, mass, bias] = [own.value, own.mass, own.bias].map(|sum| s[sum] * s[SCALE]);
        // The noise bounds add every rounding at its worst, and a quarter of that is a wide deviation.
        let plain =
            Weighed { value, mass, bias, deviation: s[own.random].sqrt() * s[own.largest].sqrt() * s[SCALE] * 0.25 };
        let is_quiet = mass.is_finite() & plain.noise().le(mass * SMALL_NOISE);
        let is_suspect = !is_quiet | plain.noise().gt((mass * SUSPECT_NOISE).max(allowed));
        let [value, mass, bias] = own.extended.map(|sum| s[sum]);
        let is_better = s[self.panel.is_rescued] & (!is_quiet | bias.lt(plain.noise()));
        let zero = s.number(0.0);
        let sampled = Weighed::select(is_better, Weighed { value, mass, bias, deviation: zero }, plain);
        let (is_sampled, nothing) =
            (s[NODES].gt(0.0), Weighed { value: zero, mass: zero, bias: zero, deviation: zero });
        (Weighed::select(is_sampled, sampled, nothing), is_sampled & is_suspect)
    }

    pub(super) fn accept(&self, s: &mut State<'g>) {
        let (leg, own, graph, before) = (&self.leg, &self.panel, s.graph(), s.clone());
        let (mut needs_rescue, mut is_noisy, mut is_too_wide) = (s.number(0.0), s.number(0.0), s.number(0.0));
        let (mut has_nan, mut is_infinite, mut is_unbounded) = (s.number(0.0), s.number(0.0), s.number(0.0));
        let (mut last, mut is_large) = ([s.number(0.0); 2], s.number(0.0));
        for (at, (part, sums)) in leg.totals.parts.iter().zip(&own.parts).enumerate() {
            let (is_active, allowed) = (part.is_active(s), leg.totals.allowed(&before, part));
            let (panel, is_suspect) = self.weigh(s, sums, allowed);
            let (noise, error) = (panel.noise(), s[part.panel_error]);
            needs_rescue = needs_rescue | (is_active & is_suspect);
            let exceeds = |share: f64| is_active & noise.gt(allowed * share) & noise.gt(panel.mass * PLAIN_NOISE);
            is_noisy = is_noisy | exceeds(NOTABLE_NOISE) | (is_active & noise.gt(panel.mass * SMALL_NOISE));
            is_too_wide = is_too_wide | (exceeds(HARMFUL_NOISE) & s[part.rounding].lt(s[part.mass] * SMALL_NOISE));
            is_large = is_large | (is_active & panel.mass.gt(allowed * LARGE_PANEL));
            last = [is_active.select(panel.mass, last[0]), is_active.select(noise, last[1])];

            // A limit such as `pi/2` was moved to the zero of a wave. Unless f is singular there, the gap is an error.
            let gap = (s[leg.phase].is(FIRST) & !self.local.singularity.exists).select(self.local.graze, 0.0);
            let of_gap = (gap * 2.0).times(panel.mass / s[SCALE]);
            s.add(part.sum, panel.value);
            s.add(part.mass, panel.mass);
            s.add(part.truncation, s[own.is_forced].select(0.0, error));
            s.add(
                part.rounding,
                panel.bias + panel.value.abs() * f64::EPSILON + of_gap + s[own.is_forced].select(error, 0.0),
            );
            self.take_finite_part(s, at, [panel.mass, panel.bias / panel.mass]);
            let of_sum = s[part.sum].abs() * (0.25 * f64::EPSILON);
            s.set(sums.deviation, in_quadrature(s[sums.deviation], in_quadrature(panel.deviation, of_sum)));
            has_nan = has_nan | (is_active & panel.mass.is_nan());
            is_infinite = is_infinite | (is_active & s[part.mass].is(f64::INFINITY));
            is_unbounded = is_unbounded | (is_active & !error.is_finite());
        }
        let is_open = leg.is_open(&before);
        self.rest.note_panel(s, (is_noisy | s[NODES].is(0.0)) & is_open, last);
        leg.advance(s);
        let is_early = is_large & !is_noisy & s[own.step].lt(NARROW_STEP) & is_open & !self.is_at_end_of_f64(s);
        s.when(is_early, |s| s.go(leg.labels.plan));
        // A bound on all the rest may spare many panels, and must do for them once the work is spent.
        let goes_on = s[Variable(slot::NEXT)].is(leg.labels.plan.0 as f64);
        s.when(goes_on & (s[NODES].is(0.0) | self.is_spent(s)), |s| s.go(leg.labels.tail));

        let place = self.place_of(&before, before[leg.t]);
        s.when(is_unbounded, |s| self.fail(s, Status::Unconverged, place));
        s.when(is_infinite, |s| self.diverge(s));
        s.when(has_nan, |s| {
            *s = before.clone();
            self.meet_nan(s, place);
        });
        // Noise grows along an open leg, which should end where it first matters. So it is met in short steps.
        s.when(is_open & is_too_wide & before[own.step].gt(1.01) & !graph.any([has_nan, before[own.is_forced]]), |s| {
            *s = before.clone();
            s.set(leg.step, (s[own.step] * 0.4).max(1.0));
            s.go(leg.labels.plan);
        });
        s.when(needs_rescue & !before[own.is_rescued], |s| {
            *s = before.clone();
            s.set(own.is_rescued, 1.0);
            s.add(leg.totals.work, s[NODES]);
            s.go(self.blocks.rescue);
        });
    }

    /// Gives up at the end toward which the leg goes.
    pub(super) fn diverge(&self, s: &mut State<'g>) {
        let (phase, t) = (s[self.leg.phase], s[self.leg.t]);
        let t = phase.is(INWARD).select(0.0, (phase.is(OUTWARD) & self.leg.is_open(s)).select(f64::INFINITY, t));
        self.fail(s, Status::Divergent, self.place_of(s, t));
    }

    /// NaN in a segment no wider than the rounding of a limit is the limit's fault, as in `sqrt(2 - x**2)` up to
    /// 1.4142135623730951. A root finder places a limit only to within the rounding of the function, which is the blur.
    fn meet_nan(&self, s: &mut State<'g>, place: Value<'g>) {
        let own = &self.segment;
        let size = own.left.get(s).high.abs().min(own.right.get(s).high.abs());
        let blur = s[own.blurs[0]].max(s[own.blurs[1]]).min(size * MOST_BLUR);
        let is_excused =
            own.half(s).le(size * (2.0 * f64::EPSILON) + blur * 2.0) & s[own.is_first].is_not(s[own.is_last]);
        s.when(!is_excused, |s| self.fail(s, Status::Invalid, place));
        s.when(is_excused, |s| self.leave_segment(s));
    }
}
