//! The problems into which an integrand with waves is taken apart.
//!
//! But for the plain one, they are in t = x or t = -x, whichever is not negative.

use super::{
    expansion::{Amplitude, Expansion, chosen},
    phase::Phase,
};
use crate::{
    cpu::Program,
    formula::{Formula, Op, Tape, VARIABLE},
    kinds::solver::Solver,
    math::integrate::{INTEGRAND, LOWER, UPPER},
    quadrature::{Options, Problem, Task},
    symbolic::{Graph, Value, formula_of, substitute, values_of, verbatim},
};

/// The parameters that follow the problem's own. No formula can spell them. A limit's `kind` is 1 or 2 if it is the
/// problem's lower or upper limit, which then keeps its formula. The last is an absolute tolerance, or a search's depth.
pub const SETTINGS: [&str; 8] = ["@from", "@to", "@from kind", "@to kind", "@side", "@term", "@steepness", "@last"];
const SIDE: usize = 4;
/// An integrand with more terms than this is sampled as it is.
const MOST_TERMS: usize = 64;

#[derive(Debug)]
pub struct Solvers {
    pub terms: usize,
    /// The integrand as it is written; its terms without a wave; one term with a wave; and the same under a window.
    pub plain: Solver,
    pub steady: Option<Solver>,
    pub wave: Solver,
    pub windowed: Solver,
    pub search: Solver,
    /// Gives a row's limits, and about how far its fastest phase moves.
    pub outline: Program,
}

impl Solvers {
    /// `None` if the integrand has no waves.
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options) -> Option<Self> {
        let graph = &Graph::default();
        let names: Vec<_> = parameters.iter().cloned().chain(SETTINGS.map(String::from)).collect();
        // The graph keeps what it is first told of an input.
        let side = graph.unit(parameters.len() + SIDE);
        let [from, to, from_kind, to_kind, _, term, steepness, _] =
            std::array::from_fn(|at| graph.setting(parameters.len() + at));
        let (t, variable) = (graph.variable(names.len(), true), VARIABLE);
        let read = |formula: &Formula, x| {
            values_of(graph, formula, |name| names.iter().position(|own| own == name).map_or(x, |at| graph.setting(at)))
        };
        let expansion = Expansion::of(&read(&formulas[INTEGRAND], side * t));
        if !(1..=MOST_TERMS).contains(&expansion.terms.len()) {
            return None;
        }
        let places: Vec<_> = formulas[LOWER..].iter().map(|formula| read(formula, t)[0]).collect();
        let limit = |value, kind: Value| {
            let exact = |(limit, number): (usize, f64), others| match places[limit - LOWER] {
                own if own.op().is_none() => others,
                own => verbatim(Op::Where, &[Value { graph, id: kind.id }.is(number), own * side, others]),
            };
            exact((LOWER, 1.0), exact((UPPER, 2.0), value))
        };
        let write = |values: &[Value]| formula_of(values, &[&names[..], &[variable.into()]].concat());
        let ends = [limit(from, from_kind), limit(to, to_kind)];
        let between = |[lower, upper]: [Value; 2], integrand: Formula, points: &[Formula], task| {
            let formulas = [&[integrand, write(&[lower]), write(&[upper])], points].concat();
            Solver::new(Problem::new(&formulas, &names, Options { task, most_phase: None, ..options }))
        };
        let solver = |integrand, points: &[Formula], task| between(ends, integrand, points, task);
        let points: Vec<_> = places[2..].iter().map(|&point| write(&[point * side])).collect();
        let in_t = |values: &[Value]| solver(write(values), &points, Task::Piece);

        let phase = Phase::chosen(term, &Vec::from_iter(expansion.terms.iter().map(|term| &term.phase)));
        let of_part =
            |part: usize| [0, 1].map(|at| amplitude(term, expansion.terms.iter().map(|own| &own.parts[part][at])));
        let amplitudes: Vec<_> = (0..expansion.steady.len()).map(of_part).collect();
        let waves: Vec<_> = amplitudes.iter().map(|&[a, b]| a * phase.cos() + b * phase.sin()).collect();
        // A window has its own variable, from 0 to 1, since it may be far shorter than its distance from 0.
        let (window, moved) =
            (((t - 0.5) * steepness).map(Op::Erfc) * (to.abs() * 0.5), substitute(&waves, t, ends[0] + to * t));
        let windowed = write(&Vec::from_iter(waves.iter().map(|&wave| moved[wave] * window)));
        // Where one term is singular, others may be too that cancel it.
        let all = expansion.terms.iter().flat_map(|term| term.parts.as_flattened()).chain(&expansion.steady);
        let mut guards = Vec::from_iter(all.flat_map(|own| &own.0).map(|term| term.1).filter(|step| step.varies()));
        guards.extend(expansion.guards.iter().map(|&own| verbatim(Op::Sqrt, &[own])));
        guards.sort_by_key(|step| step.id);
        guards.dedup();
        let guard = guards.into_iter().fold(t.number(0.0), |sum, own| sum + own);
        let steady: Vec<_> = expansion.steady.iter().map(|own| own.value().unwrap_or(t.number(0.0))).collect();

        // A phase may turn back, so it is followed through the middle of the range.
        let [lower, upper] = [places[0], places[1]];
        let phases = |x| {
            Vec::from_iter(
                Expansion::of(&read(&formulas[INTEGRAND], t))
                    .phases
                    .iter()
                    .map(|own| substitute(&[own.0], t, x)[own.0]),
            )
        };
        let [first, middle, last] = [lower, lower * 0.4 + upper * 0.6, upper].map(phases);
        let moves = (0..first.len()).map(|at| (first[at] - middle[at]).abs() + (last[at] - middle[at]).abs());
        let outline = [lower, upper, moves.fold(t.number(0.0), Value::max)].map(|own| write(&[own]));
        Some(Self {
            terms: expansion.terms.len(),
            plain: solver(formulas[INTEGRAND].clone(), &formulas[UPPER + 1..], Task::Piece),
            steady: steady.iter().any(|own| own.known() != Some(0.0)).then(|| in_t(&steady)),
            wave: in_t(&waves),
            windowed: between([0.0, 1.0].map(|end| t.number(end)), windowed, &[], Task::Piece),
            search: solver(write(&[amplitudes.as_flattened(), &[phase, guard]].concat()), &[], Task::Search),
            outline: Program::new(&Tape::with_parameters(&outline.each_ref(), None, parameters.to_vec()).ok()?),
        })
    }
}

/// That of the term with this `number`. Terms mostly differ only in their factors.
fn amplitude<'a, 'g: 'a>(number: Value<'g>, terms: impl Iterator<Item = &'a Amplitude<'g>> + Clone) -> Value<'g> {
    let mut steps: Vec<_> = terms.clone().flat_map(|own| &own.0).map(|term| term.1).collect();
    steps.sort_by_key(|step| step.id);
    steps.dedup();
    steps.into_iter().fold(number.number(0.0), |sum, step| {
        let factor =
            |own: &Amplitude| number.number(own.0.iter().find(|term| term.1.id == step.id).map_or(0.0, |term| term.0));
        sum + chosen(number, &terms.clone().map(factor).collect::<Vec<_>>()) * step
    })
}
