//! The breakpoints of a function that holds integrals.
//!
//! The breakpoints of an inner integral move with x, along *curves*. So do its limits. The integral can have a kink, a
//! jump or a peak only where a curve turns back or meets another, or where the integrand peaks along one. Each such
//! place is again a zero or a turn of a formula, so a triple integral takes the same step twice.

mod peaks;
mod roots;

use foldhash::HashMap;
use roots::{turns, zeros};

use super::{
    breakpoints::{Breakpoints, Watch},
    derivative::slopes,
    lower::lower,
    noise,
};
use crate::{
    formula::{Formula, Op, Tape, VARIABLE, nested::Nest},
    functions::table::Knots,
    symbolic::{Facts, Graph, ROUNDING, Value, below, moving_with, substitute, tape},
};

/// Each level multiplies the watches by the curves, so their number is limited.
const MOST_WATCHES: usize = 256;
/// Where a curve has no closed form, the integrand is also followed along this share of the inner range.
const SLICE: f64 = 0.4142;

/// Tapes whose inputs are the parameters, then x, then the results of the inner integrals.
pub struct Outline {
    /// Each part, and then whether each result is used.
    pub integrand: Tape,
    /// The limits, and then the breakpoints that have a closed form.
    pub places: Tape,
    /// For each of the others, a number that changes there, and whether rounding leaves no doubt of it.
    pub watches: Tape,
    /// Whether each is a breakpoint. The rest are turns, which lie between two zeros however close those are.
    pub is_breakpoint: Vec<bool>,
    pub watches_results: bool,
    /// Every curve was known.
    pub is_complete: bool,
}

type Leaf<'a, 'g> = &'a dyn Fn(&str) -> Value<'g>;

struct Projection<'g> {
    graph: &'g Graph,
    /// The next input's slot.
    slot: usize,
    is_complete: bool,
}

impl Outline {
    /// The limits must be flat. The results are numbered as in the `Nest` of the `formulas`.
    pub fn of(formulas: &[Formula], parameters: &[String]) -> Self {
        let graph = &Graph::default();
        let x = graph.variable(parameters.len(), false);
        let leaf = |name: &str| parameters.iter().position(|own| own == name).map_or(x, |at| graph.setting(at));
        let mut projection = Projection { graph, slot: parameters.len() + 1, is_complete: true };
        let Level { parts, results, mut places, watches } = projection.level(formulas, &leaf, x.number(1.0));

        let is_of = |step: Value, leaves: &[Value]| {
            below(&[step], Value::varies).iter().any(|own| own.varies() && own.op().is_none() && !leaves.contains(own))
        };
        let (known, mut searched, mut watches_results) = ([&[x], &results[..]].concat(), vec![], false);
        for watch in watches.into_iter().filter(|watch| watch.step().op().is_some() || watch.step() == x) {
            let (step, has_results) = (watch.step(), is_of(watch.step(), &[x]));
            let solved = match watch {
                _ if is_of(step, &known) || (has_results && matches!(watch, Watch::SignOfSlope(_))) => {
                    projection.is_complete = false;
                    continue;
                }
                Watch::Sign(_) if !has_results => {
                    zeros(step, x).map(|all| all.into_iter().map(|zero| polished(step, x, zero)).collect())
                }
                Watch::SignOfSlope(_) => turns(step, x),
                _ => None,
            };
            watches_results |= has_results;
            match solved {
                Some(solved) => places.extend(solved),
                None => {
                    searched.push((watch, true));
                    let argument = if matches!(watch, Watch::Sign(_)) { step } else { step.arguments()[0] };
                    let has_turns = !has_results && !matches!(watch, Watch::SignOfSlope(_));
                    searched.extend(has_turns.then_some((Watch::SignOfSlope(argument), false)));
                }
            }
        }
        let readings = Vec::from_iter(searched.iter().flat_map(|&(watch, _)| reading(watch)));
        let written = |values: &[Value]| tape(values, &HashMap::default());
        Self {
            integrand: written(&[&parts[..], &uses(&parts, &results)].concat()),
            places: written(&places),
            watches: written(&readings),
            is_breakpoint: searched.iter().map(|own| own.1).collect(),
            watches_results,
            is_complete: projection.is_complete,
        }
    }
}

/// With no polynomial known, every breakpoint is left as a watch.
fn watches_of<'g>(roots: &[Value<'g>]) -> Vec<Watch<'g>> {
    let steps = below(roots, |_| true);
    Breakpoints::of(&steps, &Facts::of(&steps, |_, _| None)).watches
}

/// A closed form loses digits where its coefficients cancel. Newton's method, on the step as it is written, restores them.
fn polished<'g>(step: Value<'g>, x: Value<'g>, zero: Value<'g>) -> Value<'g> {
    const MOST_SHARE: f64 = 1e-6;
    let change = step / slopes(&[step])[step];
    (0..2).fold(zero, |zero, _| {
        let change = substitute(&[change], x, zero)[change];
        change.abs().lt(zero.abs() * MOST_SHARE).select(zero - change, zero)
    })
}

fn reading(watch: Watch) -> [Value; 2] {
    let signed = match watch {
        Watch::Whole(floor) => return [floor, floor.is_finite()],
        Watch::Knot(step) => {
            let [argument, table, _] = step.arguments();
            return [Knots { table }.read(Op::TableIndex, argument), !argument.is_nan()];
        }
        Watch::Sign(step) => step,
        Watch::SignOfSlope(step) => slopes(&[step])[step],
    };
    let noise = noise::between_jumps(&[signed], &Facts::new(), signed.number(ROUNDING))[signed];
    [signed.gt(0.0), signed.abs().gt((noise.random + noise.bias) * 4.0)]
}

/// Whether each of the `results` counts toward a part, and is not in a branch that is passed over.
fn uses<'g>(parts: &[Value<'g>], results: &[Value<'g>]) -> Vec<Value<'g>> {
    let (mut is_used, never) = (Facts::of(parts, |part, _| part.number(1.0)), parts[0].number(0.0));
    for user in below(parts, Value::varies).into_iter().rev().filter(|step| step.varies() && step.op().is_some()) {
        let arguments @ [condition, ..] = user.arguments();
        let is_choice = user.op() == Some(Op::Where) && !condition.is_per_datum();
        let holds = [never.number(1.0), condition.is_not(0.0), condition.is(0.0)];
        for (step, holds) in arguments.into_iter().zip(holds) {
            let own = if is_choice { is_used[user] & holds } else { is_used[user] };
            is_used.set(step, is_used.get(step).map_or(own, |&others| others | own));
        }
    }
    results.iter().map(|&result| is_used.get(result).copied().unwrap_or(never)).collect()
}

/// One integral, in the variables of all that enclose it and its own.
struct Level<'g> {
    parts: Vec<Value<'g>>,
    results: Vec<Value<'g>>,
    /// The limits, and any of the user's breakpoints.
    places: Vec<Value<'g>>,
    watches: Vec<Watch<'g>>,
}

impl<'g> Projection<'g> {
    fn variable(&mut self) -> Value<'g> {
        self.slot += 1;
        self.graph.variable(self.slot - 1, false)
    }

    /// The `factor` is what multiplies this integral in the levels outside it.
    fn level(&mut self, formulas: &[Formula], leaf: Leaf<'_, 'g>, factor: Value<'g>) -> Level<'g> {
        let (nest, graph) = (Nest::of(formulas, |_| true), self.graph);
        let names = Vec::from_iter(nest.inners.iter().flat_map(|inner| &inner.results));
        let results = Vec::from_iter(names.iter().map(|_| self.variable()));
        let read = |formula: &Formula, results: &[Value<'g>]| {
            lower(graph, formula, |name| {
                names.iter().position(|own| *own == name).map_or_else(|| leaf(name), |at| results[at])
            })
        };
        let parts = read(&nest.formulas[0], &results);
        let places = Vec::from_iter(nest.formulas[1..].iter().flat_map(|formula| read(formula, &results)));
        let mut watches = watches_of(&[&parts[..], &places].concat());
        // The slope of an inner integral is not known, so a sum that holds one is followed term by term.
        let holds_results = |step| below(&[step], Value::varies).iter().any(|own| results.contains(own));
        let sums = watches.iter().filter(|&&watch| matches!(watch, Watch::SignOfSlope(step) if holds_results(step)));
        watches.extend(watches_of(&Vec::from_iter(sums.flat_map(|sum| peaks::terms(sum.step())).map(Value::exp))));

        let factors = read(&nest.formulas[0], &vec![graph.constant(1.0); results.len()]);
        watches.extend(factors.iter().flat_map(|&part| peaks::of(part, factor)).map(Watch::SignOfSlope));
        for inner in &nest.inners {
            let variable = self.variable();
            let inner_leaf = |name: &str| match name {
                VARIABLE => variable,
                _ => leaf(if name == nest.outer { VARIABLE } else { name }),
            };
            let level = self.level(&inner.formulas, &inner_leaf, factors[0] * factor);
            watches.extend(self.eliminate(variable, &level));
        }
        let mut distinct = vec![];
        for watch in watches.into_iter().filter(|watch| watch.step().varies()) {
            distinct.extend((!distinct.contains(&watch)).then_some(watch));
        }
        self.is_complete &= distinct.len() <= MOST_WATCHES;
        distinct.truncate(MOST_WATCHES);
        Level { parts, results, places, watches: distinct }
    }

    /// The watches of the integral over `y`.
    fn eliminate(&mut self, y: Value<'g>, level: &Level<'g>) -> Vec<Watch<'g>> {
        let moves = |watch: &Watch<'g>| moving_with(&[watch.step()], y)[watch.step()];
        let (moving, mut found): (Vec<_>, Vec<_>) = level.watches.iter().copied().partition(moves);
        let along = |watch: Watch<'g>, curve| watch.with(substitute(&[watch.step()], y, curve)[watch.step()]);
        let is_finite = |limit: &Value| limit.known().is_none_or(f64::is_finite);
        // Each curve has the number of the watch that it is a zero of.
        let mut curves = Vec::from_iter(level.places.iter().copied().filter(is_finite).map(|limit| (limit, None)));
        let mut ridges = vec![];
        for (number, &watch) in moving.iter().enumerate() {
            let step = watch.step();
            let (solved, turns) = (zeros(step, y).filter(|_| watch == Watch::Sign(step)), turns(step, y));
            let is_solved = if watch == Watch::SignOfSlope(step) { turns.is_some() } else { solved.is_some() };
            self.is_complete &= is_solved;
            // A narrow peak of a sum lies where its steepest term has one.
            let turns = turns.unwrap_or_else(|| {
                let [low, high] =
                    [0, 1].map(|at| Some(level.places[at]).filter(is_finite).unwrap_or(y.number(at as f64)));
                let of_terms = peaks::terms(step).into_iter().filter_map(|term| roots::turns(term, y)).flatten();
                of_terms.chain([low + (high - low) * SLICE]).collect()
            });
            match watch {
                Watch::SignOfSlope(_) => ridges.extend(turns),
                Watch::Sign(_) => {
                    found.extend(turns.iter().map(|&curve| along(watch, curve)));
                    let extremes = turns.iter().map(|&curve| along(Watch::SignOfSlope(step), curve));
                    found.extend(extremes.filter(|_| !is_solved));
                }
                Watch::Whole(_) | Watch::Knot(_) => {}
            }
            curves.extend(solved.into_iter().flatten().map(|curve| (curve, Some(number))));
        }
        for ridge in ridges {
            if curves.iter().all(|own| own.0 != ridge) {
                found.extend(curves.iter().map(|own| Watch::Sign(ridge - own.0)));
                curves.push((ridge, None));
            }
        }
        for (number, &watch) in moving.iter().enumerate() {
            // Two curves of zeros meet where either watch has a zero along the other's.
            let is_new =
                |owner: Option<usize>| !matches!(watch, Watch::Sign(_)) || owner.is_none_or(|own| own < number);
            found.extend(curves.iter().filter(|own| is_new(own.1)).map(|own| along(watch, own.0)));
        }
        found
    }
}
