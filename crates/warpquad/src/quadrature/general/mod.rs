//! The machine for any row.
//!
//! Breakpoints cut the range into *segments*. A segment is one leg if one panel will do, and otherwise a leg from each
//! end. On a leg the integrand is rewritten in the distance from its origin, and bounded in f64.

mod panels;
mod passes;
mod poles;
mod search;
mod segments;
mod tails;

use super::{
    Method, Observed, Problem,
    addends::Addends,
    breakpoints::Breakpoints,
    double_double::DoubleDouble,
    extended::extended,
    integrand::Integrand,
    leg::{Labels, Leg},
    local::{Anchor, Local},
    lower::with_careful_powers,
    polynomial::{self, Polynomial},
    precision::Precision,
    totals::Totals,
};
use crate::{
    formula::Op,
    functions::is_steep,
    math::adaptive::Status,
    symbolic::{
        Facts, Graph, Real, Value, below,
        machine::{Label, State, Variable},
    },
};

/// A number in two words, and how far it may lie from the breakpoint that it stands for.
#[derive(Clone, Copy)]
struct Place([Variable; 3]);

impl Place {
    fn get<'g>(self, s: &State<'g>) -> DoubleDouble<'g> {
        let [high, low, radius] = self.0.map(|word| s[word]);
        DoubleDouble { high, low, radius }
    }

    fn set<'g>(self, s: &mut State<'g>, place: DoubleDouble<'g>) {
        self.0.into_iter().zip([place.high, place.low, place.radius]).for_each(|(word, value)| s.set(word, value));
    }
}

struct Blocks {
    segment: Label,
    origin: Label,
    watch: Label,
    bisect: Label,
    rescue: Label,
    end_pass: Label,
}

/// The formulas, seen from an origin.
pub(super) struct Rewritten<'g> {
    pub integrand: Integrand<'g>,
    pub local: Local<'g>,
    breakpoints: Breakpoints<'g>,
    /// The steps of f, down into the factors that ignore x, which may overflow on their own.
    pub steps_and_factors: Vec<Value<'g>>,
    /// The limits and the user's breakpoints.
    given: Vec<DoubleDouble<'g>>,
}

impl<'g> Rewritten<'g> {
    pub fn new(problem: &Problem, anchor: Anchor<'g>) -> Self {
        let (x, parts, places) = problem.lower(anchor.t.graph);
        let parts: Vec<_> = with_careful_powers(&parts).into_iter().map(|part| problem.as_function(part)).collect();
        let written = x.graph.len();
        let (constants, steps) = (constants(&[&parts[..], &places].concat()), below(&parts, |_| true));
        let breakpoints = Breakpoints::of(&steps, &polynomials_in_x(&steps, &constants));
        let local = Local::of((&steps, &parts), &constants, &breakpoints, x, anchor);
        let parts: Vec<_> = parts.iter().map(|&part| local.parts[part].value).collect();
        let steps_and_factors = below(&parts, |step| step.varies() || step.id < written);
        let integrand = Integrand {
            constants: vast_constants(&steps_and_factors, &local.errors),
            is_log: problem.options.is_log,
            is_principal: problem.options.is_principal,
            ..Integrand::new(parts, anchor.t, Precision::Double)
        };
        Self {
            integrand,
            local,
            breakpoints,
            steps_and_factors,
            given: places.iter().map(|&place| constants[place]).collect(),
        }
    }
}

struct General<'g> {
    leg: Leg,
    blocks: Blocks,
    integrand: Integrand<'g>,
    local: Local<'g>,
    breakpoints: Breakpoints<'g>,
    steps_and_factors: Vec<Value<'g>>,
    is_complex: bool,
    parts_of_value: usize,
    rounding_share: f64,
    origin: Place,
    direction: Variable,
    segment: segments::Segment,
    search: search::Search,
    panel: panels::Samples,
    rest: tails::Rest,
    residues: poles::Residues,
    outcome: passes::Outcome,
}

pub fn build(problem: &Problem) -> Method {
    let graph = &Graph::default();
    let mut builder = problem.builder(graph);
    let [start, segment, at_origin, plan, watch, bisect, sample, rescue, extrapolate, accept, tail, end, end_pass] =
        [(); 13].map(|()| builder.label());
    let (origin, direction) = (Place([(); 3].map(|()| builder.setting())), builder.unit());
    let t = graph.variable(usize::MAX - 1, true);
    let anchor = Anchor { place: origin.get(builder.state()), direction: builder.state()[direction], t };
    let Rewritten { integrand, local, breakpoints, steps_and_factors, given } = Rewritten::new(problem, anchor);

    let mut totals = Totals::new(&mut builder, problem.parts(), problem.options.is_log, Precision::Double);
    let addends = Addends::of(problem, &mut builder, &mut totals);
    let row = General {
        segment: segments::Segment::new(&mut builder),
        search: search::Search::new(&mut builder),
        panel: panels::Samples::new(&mut builder, &mut totals),
        rest: tails::Rest::new(&mut builder),
        residues: poles::Residues::new(&mut builder, if problem.options.is_principal { problem.parts() } else { 0 }),
        outcome: passes::Outcome::new(&mut builder, problem.parts()),
        leg: Leg::new(&mut builder, Labels { plan, sample, accept, tail, end }, totals),
        blocks: Blocks { segment, origin: at_origin, watch, bisect, rescue, end_pass },
        integrand,
        is_complex: problem.formulas[0].outputs().is_complex,
        parts_of_value: problem.parts() / (1 + problem.derivatives),
        rounding_share: problem.options.rounding_share(),
        local,
        breakpoints,
        steps_and_factors,
        origin,
        direction,
    };

    let has_nan = graph.any(problem.inputs(graph).chain(given.iter().map(|place| place.high)).map(Value::is_nan));
    builder.block(start, |s| {
        let are_sound = addends.start_extended(s, given[1].lt(given[0]).select(-1.0, 1.0));
        row.start(s);
        s.when(!are_sound, |s| row.fail(s, Status::Invalid, s.number(f64::NAN)));
    });
    builder.block(segment, |s| row.next_segment(s, &given, has_nan));
    builder.block(at_origin, |s| row.begin_leg(s));
    builder.block(plan, |s| row.plan(s));
    builder.block(watch, |s| row.watch(s));
    builder.block(bisect, |s| row.bisect(s));
    builder.quadrature(sample, &row.samples(builder.state()), accept);
    builder.quadrature(rescue, &row.extended_samples(builder.state()), extrapolate);
    builder.block(extrapolate, |s| row.extrapolate(s));
    builder.block(accept, |s| row.accept(s));
    builder.block(tail, |s| row.tail(s));
    builder.block(end, |s| row.end_leg(s));
    builder.block(end_pass, |s| row.end_pass(s));

    let (ends, trouble) = (Some([row.segment.left.0[0], row.segment.right.0[0]]), Some(row.outcome.trouble));
    Method {
        results: row.outcome.results.clone(),
        observed: Some(Observed::new(&row.leg, origin.0[..2].to_vec(), direction, row.segment.sign, ends, trouble)),
        work: row.leg.totals.work,
        machine: builder.finish(problem.parameters.len(), Some(at_origin)),
    }
}

/// The steps that ignore x, in two words.
fn constants<'g>(roots: &[Value<'g>]) -> Facts<DoubleDouble<'g>> {
    let mut steps = below(roots, |_| true);
    steps.retain(|step| !step.varies());
    Facts::of(&steps, |step, known| match step.op() {
        Some(op) => {
            DoubleDouble::apply(op, step.arguments().map(|argument| known[argument])).allowing_for_underflow(step)
        }
        None => step.into(),
    })
}

/// Enclosures of those constants among the `steps` that may overflow or underflow, as `gamma(200)` does.
fn vast_constants<'g>(steps: &[Value<'g>], errors: &Facts<Value<'g>>) -> Facts<Real<'g>> {
    let mut constants = steps.to_vec();
    constants.retain(|step| !step.varies());
    let values = extended(&constants, errors, steps[0].number(0.0));
    let may_leave = Facts::of(&constants, |step, may_leave: &Facts<bool>| {
        let inherited = step.arguments().map(|argument| may_leave.get(argument).copied());
        let own = step.op().is_some_and(|op| is_steep(op) || matches!(op, Op::Multiply | Op::Divide));
        !inherited.contains(&None) && (own || inherited.contains(&Some(true)))
    });
    constants.retain(|&step| may_leave[step]);
    Facts::of(&constants, |step, _| values[step].real())
}

fn polynomials_in_x<'g>(steps: &[Value<'g>], constants: &Facts<DoubleDouble<'g>>) -> Facts<Option<Polynomial<'g>>> {
    Facts::of(steps, |step, known| match step.op() {
        _ if !step.varies() => Some(vec![constants[step]]),
        None => Some(vec![step.number(0.0).into(), step.number(1.0).into()]),
        Some(_) => polynomial::combine(step, known),
    })
}
