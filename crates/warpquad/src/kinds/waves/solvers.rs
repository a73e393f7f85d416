//! The problems into which an integrand with waves is taken apart.
//!
//! But for the plain one, they are in t = x or t = -x, whichever is not negative.

use super::{
    expansion::{Amplitude, Expansion},
    phase::Phase,
    phase::chosen,
};
use crate::{
    cpu::Program,
    error::Result,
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
/// A Bessel function of this order costs twice what one of the order 0 does.
const COSTLY_ORDER: f64 = 8.0;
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
}

/// What the formulas of a problem are rewritten in.
struct Writer<'a, 'g> {
    formulas: &'a [Formula],
    /// The parameters, the settings and the variable, which are the graph's inputs.
    names: Vec<String>,
    settings: [Value<'g>; SETTINGS.len()],
    t: Value<'g>,
}

impl<'a, 'g> Writer<'a, 'g> {
    fn new(graph: &'g Graph, formulas: &'a [Formula], parameters: &[String]) -> Self {
        let names: Vec<_> =
            parameters.iter().cloned().chain(SETTINGS.map(String::from)).chain([VARIABLE.into()]).collect();
        let setting =
            |at| if at == SIDE { graph.unit(parameters.len() + at) } else { graph.setting(parameters.len() + at) };
        Self { formulas, settings: std::array::from_fn(setting), t: graph.variable(names.len() - 1, true), names }
    }

    /// The parts of a formula, where its variable is `x`.
    fn read(&self, formula: usize, x: Value<'g>) -> Vec<Value<'g>> {
        let place = |name: &str| self.names.iter().position(|own| own == name).filter(|_| name != VARIABLE);
        values_of(x.graph, &self.formulas[formula], |name| place(name).map_or(x, |at| x.graph.setting(at)))
    }

    fn write(&self, values: &[Value]) -> Formula {
        formula_of(values, &self.names)
    }

    /// A limit or a break point, in t.
    fn place(&self, formula: usize) -> Value<'g> {
        self.read(formula, self.t)[0] * self.settings[SIDE]
    }

    fn ends(&self) -> [Value<'g>; 2] {
        let [from, to, from_kind, to_kind, ..] = self.settings;
        [(from, from_kind), (to, to_kind)].map(|(end, kind)| {
            let is_rounded = |&(limit, _): &(usize, f64)| self.read(limit, self.t)[0].op().is_some();
            let limits = [(LOWER, 1.0), (UPPER, 2.0)].into_iter().filter(is_rounded);
            limits
                .fold(end, |others, (limit, number)| verbatim(Op::Where, &[kind.is(number), self.place(limit), others]))
        })
    }
}

impl Solvers {
    /// `None` if the integrand has no waves. [`Expansion`] says what it is to be piecewise.
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options, is_piecewise: bool) -> Option<Self> {
        let graph = &Graph::default();
        let own @ &Writer { t, settings: [_, to, _, _, side, term, steepness, _], .. } =
            &Writer::new(graph, formulas, parameters);
        let expansion = Expansion::of(&own.read(INTEGRAND, side * t), is_piecewise);
        if !(1..=MOST_TERMS).contains(&expansion.terms.len()) {
            return None;
        }
        let (ends, zero) = (own.ends(), t.number(0.0));
        let solver = |integrand: Formula, places: &[Value], task| {
            let formulas =
                Vec::from_iter([integrand].into_iter().chain(places.iter().map(|&place| own.write(&[place]))));
            Solver::new(Problem::new(&formulas, &own.names[..own.names.len() - 1], Options { task, ..options }))
        };
        let places = Vec::from_iter(ends.into_iter().chain((UPPER + 1..formulas.len()).map(|point| own.place(point))));

        let phase = Phase::chosen(term, &Vec::from_iter(expansion.terms.iter().map(|term| &term.phase)));
        let of_part =
            |part: usize| [0, 1].map(|at| amplitude(term, expansion.terms.iter().map(|own| &own.parts[part][at])));
        let amplitudes: Vec<_> = (0..expansion.steady.len()).map(of_part).collect();
        let waves: Vec<_> = amplitudes.iter().map(|&[a, b]| a * phase.cos() + b * phase.sin()).collect();
        let steady: Vec<_> = expansion.steady.iter().map(|own| own.value().unwrap_or(zero)).collect();
        // A window has its own variable, from 0 to 1, since it may be far shorter than its distance from 0.
        let (window, moved) =
            (((t - 0.5) * steepness).map(Op::Erfc) * (to.abs() * 0.5), substitute(&waves, t, ends[0] + to * t));
        let windowed = Vec::from_iter(waves.iter().map(|&wave| moved[wave] * window));
        let searched = [amplitudes.as_flattened(), &[phase, guard(&expansion, is_piecewise).unwrap_or(zero)]].concat();
        Some(Self {
            terms: expansion.terms.len(),
            plain: solver(formulas[INTEGRAND].clone(), &places, Task::Piece),
            steady: steady.iter().any(|&own| own != zero).then(|| solver(own.write(&steady), &places, Task::Piece)),
            wave: solver(own.write(&waves), &places, Task::Piece),
            windowed: solver(own.write(&windowed), &[zero, t.number(1.0)], Task::Piece),
            search: solver(own.write(&searched), &ends, Task::Search),
        })
    }
}

/// Gives a row's limits; about how far its fastest phase moves; and how far that is before every Bessel function is a wave.
pub fn outline(formulas: &[Formula], parameters: &[String]) -> Result<Program> {
    let graph = &Graph::default();
    let own @ &Writer { t, .. } = &Writer::new(graph, formulas, parameters);
    let (expansion, [lower, upper]) =
        (Expansion::of(&own.read(INTEGRAND, t), false), [LOWER, UPPER].map(|at| own.read(at, t)[0]));
    let moves =
        |phase, [from, to]: [_; 2]| (substitute(&[phase], t, to)[phase] - substitute(&[phase], t, from)[phase]).abs();
    let fastest = |ends| expansion.phases.iter().fold(t.number(0.0), |most, phase| most.max(moves(phase.0, ends)));
    // A phase may turn back, so it is followed through the middle of the range.
    let (middle, unit) = (lower * 0.4 + upper * 0.6, [0.0, 1.0].map(|end| t.number(end)));
    let heads = expansion.bessels.iter().map(|&[z, least, order]| {
        least * (fastest(unit) / moves(z, unit)).finite().max(1.0) * (order / COSTLY_ORDER + 1.0)
    });
    let head = heads.fold(t.number(0.0), Value::max);
    let outputs =
        [lower, upper, fastest([lower, middle]) + fastest([middle, upper]), head].map(|value| own.write(&[value]));
    Tape::with_parameters(&outputs.each_ref(), None, parameters.to_vec()).map(|tape| Program::new(&tape))
}

/// It is finite only where the expansion holds and no term is singular, since others may be too that cancel it.
fn guard<'g>(expansion: &Expansion<'g>, is_piecewise: bool) -> Option<Value<'g>> {
    let all = expansion.terms.iter().flat_map(|term| term.parts.as_flattened()).chain(&expansion.steady);
    let mut steps = Vec::from_iter(all.flat_map(|own| &own.0).map(|term| term.1).filter(|step| step.varies()));
    steps.extend(expansion.bessels.iter().filter(|_| !is_piecewise).map(|&[z, least, _]| (z - least).sqrt()));
    steps.sort_by_key(|step| step.id);
    steps.dedup();
    steps.into_iter().reduce(|sum, own| sum + own)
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
