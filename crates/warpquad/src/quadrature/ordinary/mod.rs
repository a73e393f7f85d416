//! The small machine that finishes ordinary rows, and defers every other to the general one.
//!
//! It samples the formula as it is written, and bounds it in f32. Its `layout` has legs from the limits, from a `pole`, from
//! two singular `ends`, or on the `segments` between the only breakpoints that it knows. `blocks` says what a row does.

mod blocks;
mod ends;
mod layout;
mod monotone;
mod pole;
mod segments;

use blocks::{Ordinary, numerators};
use layout::{Laid, Layout, first_origin, ordered};

use super::{
    Method, Observed, Problem, Task,
    addends::Addends,
    breakpoints::{Singularity, singular_argument},
    complex,
    integrand::Integrand,
    leg::{Labels, Leg},
    precision::Precision,
    rounding,
    totals::Totals,
};
use crate::{
    formula::Op,
    functions::{is_steep, is_wave},
    symbolic::{
        Graph, ROUNDING, Value, below,
        machine::{DEFERRED, Reduction, Variable, slot},
        substitute, verbatim,
    },
};

/// A row that needs more work than this is not ordinary.
const MOST_WORK: f64 = 200_000.0;
const WORK_PER_RADIAN: f64 = 1.5;
/// A table's piece takes as long as sampling so many radians, and no quiet stretch passes a knot.
const RADIANS_OF_A_KNOT: f64 = 100.0;
/// A gap is first tried on so fat an ellipse that two nodes may do. A table's piece is short too.
const RHO_OF_A_GAP: f64 = 500.0;
const RHO_OF_A_PIECE: f64 = 12.0;
/// The bounds take constants as they are, which the margins of f32 allow up to an error of so many roundings.
const MOST_CONSTANT_ERROR: f64 = 1e9;
/// A limit's error moves the integral by that times |f| there, which is at most so many times the mean of |f|.
const END_OVER_MEAN: f64 = 64.0;

/// `None` for a problem that has no ordinary rows.
pub fn build(problem: &Problem) -> Option<Method> {
    let graph = &Graph::default();
    let mut builder = problem.builder(graph);
    let (start, direction) = (builder.label(), builder.unit());
    let Laid { layout, x, written, parts, limits: [lower, upper] } = Laid::of(problem, &mut builder, direction)?;
    let (range, has_pole) = (ordered([lower, upper]), layout.pole().is_some());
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

    let limits = layout.segments().map_or(range, |own| own.ends.map(|end| builder.state()[end]));
    let (origin, first_origin) = (layout.origin(limits), if has_pole { x.number(0.0) } else { first_origin(range) });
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
    let errors = rounding::of_constants(&[lower, upper]);
    let has_tables = layout.segments().is_some_and(|own| own.has_tables());
    let first_rho =
        if problem.options.task == Task::Gap { Some(RHO_OF_A_GAP) } else { has_tables.then_some(RHO_OF_A_PIECE) };
    let in_t = |direction| Integrand {
        is_principal: has_pole,
        is_in_pieces: has_tables,
        ..integrand(problem, (x, &parts), [origin, direction, t])
    };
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
        layout,
        limits,
        range,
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
    let first = in_t(row.layout.first_direction(limits));
    let lacks_pole = (singularity.exists | !(range[0].lt(0.0) & range[1].gt(0.0))) & f64::from(has_pole);
    let knots = row.layout.segments().map_or(x.number(0.0), |own| own.knots());
    let has_fast_waves = problem
        .options
        .most_phase
        .map_or(x.number(0.0), |most| has_fast_waves((x, &written), range, knots * RADIANS_OF_A_KNOT + most));
    let is_deferred =
        graph.any(problem.inputs(graph).chain([lower, upper]).map(Value::is_nan)) | has_fast_waves | lacks_pole;
    builder.block(start, |s| {
        s.set(traced_origin, row.layout.pole().map_or(first_origin, |pole| pole.place));
        s.set(traced_sign, row.sign);
        let are_sound = addends.start(s, row.sign);
        row.start(s, &first);
        s.when(is_deferred | !are_sound, |s| s.go(DEFERRED));
    });
    match &row.layout {
        Layout::Plain => {}
        Layout::Pole { turn, .. } => builder.block(*turn, |s| row.turn_at_pole(s, &in_t(x.number(-1.0)))),
        Layout::Ends { ends, begin } => builder.block(*begin, |s| {
            let end = s[direction].gt(0.0).select(range[0], range[1]);
            s.set(traced_origin, end);
            s.set(idle_panels, 0.0);
            row.leg.begin(s, (range[1] - range[0]) * 0.5, singularity);
            s.when(!(ends.are_defined & end.is_finite() & has_sure_constants(&row.integrand)), |s| s.go(DEFERRED));
        }),
        Layout::Segments { segments, next, begin, earlier_work } => {
            builder.block(*next, |s| {
                let is_ordinary = segments.next(s, range);
                let ends = segments.ends.map(|end| s[end]);
                s.set(direction, row.layout.first_direction(ends));
                s.set(traced_origin, ends[0].is_finite().select(ends[0], ends[1]));
                s.set(*earlier_work, s[row.leg.totals.work]);
                s.go(DEFERRED);
                s.when(is_ordinary, |s| s.go(*begin));
            });
            builder.block(*begin, |s| row.begin(s, &row.integrand));
        }
    }
    builder.block(plan, |s| row.plan(s, &row.integrand));
    builder.quadrature(sample, &terms, accept);
    builder.block(accept, |s| row.accept(s));
    let may_have_tail = may_be_infinite || singularity.exists.known() != Some(0.0);
    builder.block(tail, |s| if may_have_tail { row.tail(s) } else { s.go(DEFERRED) });
    builder.block(end, |s| row.end(s, &statuses, repeat));
    builder.block(repeat, |s| row.repeat(s));

    let (leg, ends) = (&row.leg, row.layout.segments().map(|own| own.ends));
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
        machine: builder.finish(problem.parameters.len(), row.layout.begin()),
    })
}

/// Whether a wave moves by more than the `most` phase. On an infinite range an exponential may end it before that.
fn has_fast_waves<'g>((x, parts): (Value<'g>, &[Value<'g>]), limits: [Value<'g>; 2], most: Value<'g>) -> Value<'g> {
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
