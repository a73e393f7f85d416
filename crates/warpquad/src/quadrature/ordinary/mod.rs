//! The small machine that finishes ordinary rows, and defers every other to the general one.
//!
//! It samples the formula as it is written, bounds it in f32, and knows only the breakpoints in `segments`. A leg starts
//! at the lower end of its segment; or at the upper one if only that is finite; or both ways from 0, or from a `pole`; or
//! from each of two `ends`.

mod ends;
mod monotone;
mod pole;
mod segments;

use std::f64::consts::LN_2;

use ends::Ends;
use pole::Pole;
use segments::Segments;

use super::{
    Method, Observed, Problem, Task,
    addends::Addends,
    breakpoints::{Singularity, singular_argument},
    collect::collected,
    complex,
    integrand::Integrand,
    leg::{FIRST, INWARD, Labels, Leg, NODES, OCTAVES, OUTWARD, SCALE, finite_part_of_pole},
    precision::Precision,
    rounding::{self, OF_A_NODE},
    tail::Tails,
    totals::{Part, Totals, tolerance},
};
use crate::{
    formula::Op,
    functions::{is_steep, is_wave},
    symbolic::{
        Graph, ROUNDING, Rounding, Value, below,
        machine::{DEFERRED, Label, Reduction, State, Variable, slot},
        substitute, verbatim,
    },
};

/// A row that needs more work than this, a shorter step, or so many refusals in a row, is not ordinary.
const MOST_WORK: f64 = 200_000.0;
const WORK_PER_RADIAN: f64 = 1.5;
const LEAST_STEP: f64 = 1e-5;
const MOST_REFUSALS: f64 = 8.0;
/// Nor is one whose tail stays open after so many panels in a row that add nothing but rounding.
const MOST_IDLE_PANELS: f64 = 16.0;
/// Nor one whose rounding alone is past the tolerance after so many panels.
const MOST_NOISY_PANELS: f64 = 12.0;
/// A gap is first tried on so fat an ellipse that two nodes may do. A table's piece is short too.
const RHO_OF_A_GAP: f64 = 500.0;
const RHO_OF_A_PIECE: f64 = 12.0;
/// An enclosure is loose if it is e to this power above the value at one point.
const LOOSE_LOG: f64 = 7.0;
/// A tail is worth bounding once t f has fallen to so many times the error that it may have.
const TAIL_SLACK: f64 = 30.0;
/// The bounds take constants as they are, which the margins of f32 allow up to an error of so many roundings.
const MOST_CONSTANT_ERROR: f64 = 1e9;
/// A limit's error moves the integral by that times |f| there, which is at most so many times the mean of |f|.
const END_OVER_MEAN: f64 = 64.0;
/// No rule makes more of 1/t than e to this power.
const LOG_OF_POLE: f64 = 2.26;

struct Ordinary<'g> {
    leg: Leg,
    integrand: Integrand<'g>,
    origin: Value<'g>,
    direction: Variable,
    idle_panels: Variable,
    singularity: Singularity<'g>,
    pole: Option<Pole<'g>>,
    /// If a leg goes from each finite limit, the block that begins one.
    begin_at_end: Option<Label>,
    /// The lesser end and the greater, of the present segment and of all.
    limits: [Value<'g>; 2],
    range: [Value<'g>; 2],
    /// With the blocks that take the next and begin it, and the work that was done before it.
    segments: Option<(Segments<'g>, [Label; 2], Variable)>,
    /// That of the first ellipse on each leg, if it is not the pass's.
    first_rho: Option<f64>,
    most_work: f64,
    sign: Value<'g>,
    /// The relative error of the integral that comes of rounding in the limits, in roundings.
    of_limits: Value<'g>,
    /// For each part: the weighted sum of the panel's samples, and its rounding as a relative error and as the rest.
    samples: Vec<[Variable; 3]>,
    /// For each part, the sample nearest to the panel's far end. A range that is known to be finite needs none.
    last_samples: Vec<Variable>,
}

/// `None` for a problem that has no ordinary rows.
pub fn build(problem: &Problem) -> Option<Method> {
    let graph = &Graph::default();
    let mut builder = problem.builder(graph);
    let (x, parts, places) = problem.lower(graph);
    let has_discs = complex::lower(graph, &problem.formulas[0], |name| problem.leaf(name, x)).is_some();
    // A row that asks for a principal value has a pole as a rule.
    let has_pole = problem.options.is_principal && problem.options.task == Task::Integral;
    let pole = if has_pole { Some(Pole::of(x, &parts).filter(|_| !has_discs)?) } else { None };
    let (parts, places) = match &pole {
        Some(pole) => (pole.parts.clone(), places.iter().map(|&place| place - pole.place).collect()),
        None => (parts, places),
    };
    let &[lower, upper] = &places[..] else { return None };
    let segments = (!has_discs && !problem.options.is_smooth).then(|| Segments::of(&mut builder, x, &parts)).flatten();
    let range = [lower.min(upper), lower.max(upper)];
    let has_fast_waves =
        problem.options.most_phase.map_or(x.number(0.0), |most| has_fast_waves((x, &parts), range, most));
    let direction = builder.unit();
    let end_of_leg = builder.state()[direction].gt(0.0).select(range[0], range[1]);
    // A derivative's joint pass looks for what may hide at its first origin alone.
    let is_plain = segments.is_none() && !has_discs && !has_pole && problem.addends.is_none();
    let ends = is_plain.then(|| Ends::of(x, &parts, [lower, upper], end_of_leg)).flatten();
    let rewritten = segments.as_ref().map(|own| &own.parts).or(ends.as_ref().map(|own| &own.parts));
    let parts = rewritten.cloned().unwrap_or(parts);
    if !are_ordinary(&[&parts[..], &places].concat()) {
        return None;
    }
    let (parts, start) = (if has_pole { parts } else { collected(&parts) }, builder.label());
    let segments = segments.map(|own| (own, [(); 2].map(|()| builder.label()), builder.size()));
    let begin_at_end = ends.as_ref().map(|_| builder.label());
    let [plan, sample, accept, tail, end, repeat] = [(); 6].map(|()| builder.label());
    let mut totals = Totals::new(&mut builder, parts.len(), problem.options.is_log, Precision::Single);
    let addends = Addends::of(problem, &mut builder, &mut totals);
    let leg = Leg::new(&mut builder, Labels { plan, sample, accept, tail, end }, totals);
    let (traced_origin, traced_sign) = (builder.double(), builder.double());
    let idle_panels = builder.single();
    let samples = parts.iter().map(|_| [builder.double(), builder.single(), builder.size()]).collect();
    let may_be_infinite = (range[1] - range[0]).is_finite().known() != Some(1.0);
    let last_samples = parts.iter().filter(|_| may_be_infinite).map(|_| builder.double()).collect();
    let statuses: Vec<_> = parts.iter().map(|_| builder.single()).collect();

    let limits = segments.as_ref().map_or(range, |own| own.0.ends.map(|end| builder.state()[end]));
    let [origin, first_origin] = [limits, range]
        .map(|[lower, upper]| if has_pole { x.number(0.0) } else { lower.is_finite().select(lower, upper.finite()) });
    let origin = if ends.is_some() { x.number(0.0) } else { origin };
    // The origin counts as exact, since the error of a limit is counted apart.
    let (t, s) = (graph.variable(usize::MAX - 1, true), builder.state());
    let regular = numerators(&parts, has_pole);
    let at_origin = substitute(&regular, x, origin);
    let singularity =
        below(&regular, Value::varies).into_iter().fold(Singularity::none(graph.constant(0.0)), |found, step| {
            singular_argument(step)
                .filter(|_| step.varies())
                .map_or(found, |argument| found.with(step, at_origin[argument]))
        });
    let errors = rounding::of_constants(&places);
    let has_tables = segments.as_ref().is_some_and(|own| own.0.has_tables());
    let first_rho =
        if problem.options.task == Task::Gap { Some(RHO_OF_A_GAP) } else { has_tables.then_some(RHO_OF_A_PIECE) };
    let in_t =
        |direction| Integrand { is_principal: has_pole, ..integrand(problem, (x, &parts), [origin, direction, t]) };
    let of_limit = |limit| {
        let (error, length) = (errors[limit], if has_pole { Value::abs(limit) } else { range[1] - range[0] });
        let error = if has_pole { length.is_finite().select(error, 0.0) } else { error };
        error.times(END_OVER_MEAN / ROUNDING / length.min(first_origin.abs().max(1.0)))
    };
    let row = Ordinary {
        integrand: in_t(s[direction]),
        of_limits: (of_limit(lower) + of_limit(upper)).narrow(),
        sign: upper.lt(lower).select(-1.0, 1.0),
        most_work: problem.options.most_phase.map_or(MOST_WORK, |phase| phase * WORK_PER_RADIAN),
        leg,
        origin,
        direction,
        idle_panels,
        singularity,
        pole,
        begin_at_end,
        limits,
        range,
        segments,
        first_rho,
        samples,
        last_samples,
    };

    let at_point = substitute(&parts, x, s[Variable(slot::POINT)]);
    let terms: Vec<_> = (parts.iter().zip(&row.leg.totals.parts).zip(&row.samples))
        .map(|((&part, totals), &[sum, ..])| {
            (sum, Reduction::Sum, totals.shift.map_or(at_point[part], |shift| (at_point[part] - s[shift]).exp()))
        })
        .collect();
    let lasts = terms.iter().zip(&row.last_samples).map(|(term, &last)| (last, Reduction::Last, term.2));
    let terms: Vec<_> = terms.iter().copied().chain(lasts).collect();
    let first = in_t(row.first_direction());
    let lacks_pole = (singularity.exists | !(range[0].lt(0.0) & range[1].gt(0.0))) & f64::from(has_pole);
    let is_deferred = graph.any(problem.inputs(graph).chain(places).map(Value::is_nan)) | has_fast_waves | lacks_pole;
    builder.block(start, |s| {
        s.set(traced_origin, row.pole.as_ref().map_or(first_origin, |pole| pole.place));
        s.set(traced_sign, row.sign);
        let are_sound = addends.start(s, row.sign);
        row.start(s, &first);
        s.when(is_deferred | !are_sound, |s| s.go(DEFERRED));
    });
    if let Some((segments, [next, begin], earlier_work)) = &row.segments {
        builder.block(*next, |s| {
            let is_ordinary = segments.next(s, range);
            let ends = segments.ends.map(|end| s[end]);
            s.set(direction, first_direction(ends));
            s.set(traced_origin, ends[0].is_finite().select(ends[0], ends[1]));
            s.set(*earlier_work, s[row.leg.totals.work]);
            s.go(DEFERRED);
            s.when(is_ordinary, |s| s.go(*begin));
        });
        builder.block(*begin, |s| row.begin(s, &row.integrand));
    }
    if let Some((ends, begin)) = ends.zip(begin_at_end) {
        builder.block(begin, |s| {
            s.set(traced_origin, end_of_leg);
            s.set(idle_panels, 0.0);
            row.leg.begin(s, (range[1] - range[0]) * 0.5, singularity);
            let is_ordinary = ends.are_defined & end_of_leg.is_finite() & has_sure_constants(&row.integrand);
            s.when(!is_ordinary, |s| s.go(DEFERRED));
        });
    }
    builder.block(plan, |s| row.plan(s, &row.integrand));
    builder.quadrature(sample, &terms, accept);
    builder.block(accept, |s| row.accept(s));
    let may_have_tail = may_be_infinite || singularity.exists.known() != Some(0.0);
    builder.block(tail, |s| if may_have_tail { row.tail(s) } else { s.go(DEFERRED) });
    builder.block(end, |s| row.end(s, &statuses, repeat));
    builder.block(repeat, |s| row.repeat(s));

    let (leg, ends) = (&row.leg, row.segments.as_ref().map(|own| own.0.ends));
    Some(Method {
        results: leg
            .totals
            .parts
            .iter()
            .zip(statuses)
            .map(|(part, status)| [part.sum, part.truncation, status])
            .collect(),
        observed: Some(Observed::new(leg, vec![traced_origin], direction, traced_sign, ends, None)),
        work: leg.totals.work,
        machine: builder.finish(problem.parameters.len(), row.segments.as_ref().map(|own| own.1[1]).or(begin_at_end)),
    })
}

/// Whether a wave moves by more than the `most` phase. On an infinite range an exponential may end it before that.
fn has_fast_waves<'g>((x, parts): (Value<'g>, &[Value<'g>]), limits: [Value<'g>; 2], most: f64) -> Value<'g> {
    let mut steps = below(parts, Value::varies);
    steps.retain(|step| step.varies());
    let may_end = steps.iter().any(|step| step.op().is_some_and(|op| is_steep(op) && !is_wave(op) && op != Op::Power));
    let phases =
        Vec::from_iter(steps.iter().filter(|step| step.op().is_some_and(is_wave)).map(|step| step.arguments()[0]));
    let [first, last] = limits.map(|limit| substitute(&phases, x, limit));
    let is_fast = x.graph.any(phases.iter().map(|&phase| !(last[phase] - first[phase]).abs().le(most)));
    is_fast & ((limits[1] - limits[0]).is_finite() | f64::from(!may_end))
}

/// Whether they can be bounded in f32. A table cannot, and a factor of 0 would leave bounds that have no type.
pub fn are_ordinary(roots: &[Value]) -> bool {
    let has_zero = |step: Value| step.varies() && step.arguments().iter().any(|own| own.known() == Some(0.0));
    below(roots, |_| true).into_iter().all(|step| match step.op() {
        Some(Op::Multiply | Op::Divide) => !has_zero(step),
        op => op != Some(Op::Table),
    })
}

/// The `parts`, with x = origin + direction × t.
pub fn integrand<'g>(
    problem: &Problem,
    (x, parts): (Value<'g>, &[Value<'g>]),
    [origin, direction, t]: [Value<'g>; 3],
) -> Integrand<'g> {
    let x_in_t = verbatim(Op::Add, &[origin, verbatim(Op::Multiply, &[direction, t])]);
    let (parts, complex) = complex::lower(t.graph, &problem.formulas[0], |name| problem.leaf(name, x_in_t))
        .unwrap_or_else(|| {
            let in_t = substitute(parts, x, x_in_t);
            (parts.iter().map(|&part| in_t[part]).collect(), Default::default())
        });
    let parts = parts.into_iter().map(|part| problem.as_function(part)).collect();
    Integrand { is_log: problem.options.is_log, complex, ..Integrand::new(parts, t, Precision::Single) }
}

pub fn has_sure_constants<'g>(integrand: &Integrand<'g>) -> Value<'g> {
    let errors = rounding::relative_errors(integrand).into_iter();
    integrand.t.graph.all(errors.map(|(_, error)| error.lt(MOST_CONSTANT_ERROR)))
        & rounding::stay_in_range(&integrand.parts)
}

fn first_direction<'g>([lower, upper]: [Value<'g>; 2]) -> Value<'g> {
    (lower.is_finite() | !upper.is_finite()).select(1.0, -1.0)
}

/// The `parts` times t, if they have a pole at t = 0.
fn numerators<'g>(parts: &[Value<'g>], has_pole: bool) -> Vec<Value<'g>> {
    parts.iter().map(|&part| if has_pole { part.arguments()[0] } else { part }).collect()
}

impl<'g> Ordinary<'g> {
    fn first_direction(&self) -> Value<'g> {
        if self.pole.is_some() { self.origin.number(1.0) } else { first_direction(self.limits) }
    }

    /// `first` is the integrand on the first leg, whose direction is not yet in its variable.
    fn start(&self, s: &mut State<'g>, first: &Integrand<'g>) {
        self.leg.totals.start(s);
        self.start_pass(s);
        match &self.segments {
            Some((segments, ..)) => s.when(segments.are_in_doubt(self.range), |s| s.go(DEFERRED)),
            None if self.begin_at_end.is_some() => {}
            None => self.begin(s, first),
        }
        s.when(self.range[0].is(self.range[1]) & self.of_limits.is(0.0), |s| s.go(self.leg.labels.end));
    }

    fn start_pass(&self, s: &mut State<'g>) {
        if let Some((segments, [next, _], _)) = &self.segments {
            s.set(segments.position, self.range[0]);
            return s.go(*next);
        }
        s.set(self.direction, self.first_direction());
        match self.begin_at_end {
            Some(begin) => s.go(begin),
            None => self.begin_leg(s, self.singularity),
        }
    }

    fn begin_leg(&self, s: &mut State<'g>, origin: Singularity<'g>) {
        s.set(self.idle_panels, 0.0);
        self.leg.begin(s, if self.pole.is_some() { self.limits[1] } else { self.limits[1] - self.limits[0] }, origin);
    }

    /// Most of a plan folds away for the first panel, which is all that an easy row has.
    fn begin(&self, s: &mut State<'g>, first: &Integrand<'g>) {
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

    fn plan(&self, s: &mut State<'g>, integrand: &Integrand<'g>) {
        let (leg, plan) = (&self.leg, self.leg.plan(s, integrand));
        let regular = numerators(&integrand.parts, integrand.is_principal);
        let errors = rounding::of_samples(integrand, &plan.enclosures);
        let is_at_pole = s[leg.phase].is(FIRST) & f64::from(integrand.is_principal);
        let (underflows, may_leave_range) = rounding::range(integrand, &plan.enclosures);
        let blur = self.segments.as_ref().map_or(s.number(0.0), |own| s[own.0.blur]);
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

    fn accept(&self, s: &mut State<'g>) {
        let is_sampled = s[NODES].gt(0.0);
        for (at, (part, &[sum, relative, rest])) in self.leg.totals.parts.iter().zip(&self.samples).enumerate() {
            let value = is_sampled.select(s[sum] * s[SCALE].abs(), 0.0);
            if let Some(pole) = &self.pole {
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
        let earlier_work = self.segments.as_ref().map_or(s.number(0.0), |own| s[own.2]);
        let most_work = s[Variable(slot::MOST_WORK)].min(earlier_work + self.most_work);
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

    fn tail(&self, s: &mut State<'g>) {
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

    fn end(&self, s: &mut State<'g>, statuses: &[Variable], repeat: Label) {
        let totals = &self.leg.totals;
        let is_negative = s.graph().any(totals.parts.iter().map(|part| (s[part.sum] * self.sign).lt(0.0)));
        let is_met = totals.are_met(s) & !(is_negative & f64::from(self.integrand.is_log));
        let goes_on = self.segments.as_ref().map_or(s.number(0.0), |_| self.limits[1].lt(self.range[1]));
        let is_done = is_met & !self.has_second_leg(s) & !goes_on;
        s.go(repeat);
        self.segments.iter().for_each(|(_, [next, _], _)| s.when(goes_on, |s| s.go(*next)));
        s.when(is_done, |s| totals.conclude(s, self.sign, statuses));
    }

    fn has_second_leg(&self, s: &State<'g>) -> Value<'g> {
        let is_whole_line = self.limits[0].is(f64::NEG_INFINITY) & self.limits[1].is(f64::INFINITY);
        let has_two_ends = self.limits[1].is_finite() & f64::from(self.begin_at_end.is_some());
        (is_whole_line | has_two_ends | f64::from(self.pole.is_some()))
            & s[self.direction].gt(0.0)
            & f64::from(self.segments.is_none())
    }

    /// Takes the second leg, or else another pass if that can help.
    fn repeat(&self, s: &mut State<'g>) {
        let (has_second_leg, mut can_help) = (self.has_second_leg(s), s.number(0.0));
        s.when(!has_second_leg, |s| can_help = self.leg.totals.aim_again(s));
        self.start_pass(s);
        s.when(has_second_leg, |s| {
            s.set(self.direction, -1.0);
            self.pole.iter().for_each(|_| self.leg.begin(s, -self.limits[0], self.singularity));
        });
        s.when(!has_second_leg & !can_help, |s| s.go(DEFERRED));
    }
}
