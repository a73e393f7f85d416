//! The breakpoints of a function that holds integrals.
//!
//! The breakpoints of an inner integral move with x, along *curves*. So do its limits. The integral can have a kink, a
//! jump or a peak only where a curve turns back or meets another, or where the integrand peaks along one. Each such
//! place is again a zero or a turn of a formula, so a triple integral takes the same step twice.

mod data;
mod peaks;
pub mod roots;

use foldhash::HashMap;
use roots::{turns, zeros};

use super::{
    breakpoints::{Breakpoints, Watch},
    derivative::{slopes, slopes_by},
    lower::lower,
    noise,
};
use crate::{
    formula::{Formula, Op, Tape, VARIABLE, nested::Nest},
    functions::{is_wave, table::Knots},
    symbolic::{
        Facts, Graph, ROUNDING, Value, below, compares_with_zero, moving_with, substitute, tape, verbatim, with_values,
    },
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
    pub searches: Vec<Search>,
    /// The next breakpoint after x among those of the terms of sums over data, if there are such sums.
    pub next_of_data: Option<Tape>,
    /// Every curve was known.
    pub is_complete: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Search {
    /// If not, it is for a turn, which lies between two zeros however close those are.
    pub is_breakpoint: bool,
    pub has_results: bool,
    /// The tape gives a value, whose slope must be found from differences.
    pub is_differenced: bool,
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
    pub fn of(formulas: &[Formula], parameters: &[String], is_log: bool) -> Self {
        let graph = &Graph::default();
        let x = graph.variable(parameters.len(), false);
        let leaf = |name: &str| parameters.iter().position(|own| own == name).map_or(x, |at| graph.setting(at));
        let mut projection = Projection { graph, slot: parameters.len() + 1, is_complete: true };
        let Level { parts, results, slopes, mut places, watches, of_data } =
            projection.level(formulas, &leaf, (x.number(1.0), is_log));

        let (known, mut searches, mut readings) = ([&[x], &results[..]].concat(), vec![], vec![]);
        let mut pending = Vec::from_iter(watches.into_iter().map(|watch| (watch, true)));
        while let Some((watch, is_breakpoint)) = pending.pop() {
            let step = watch.step();
            if is_beyond(step, &known) {
                projection.is_complete = false;
                continue;
            }
            let (has_results, is_turn) = (is_beyond(step, &[x]), watch == Watch::SignOfSlope(step));
            let solved = match watch {
                // The estimator sees a pole or a kink where an inner integral passes 0.
                Watch::Sign(_) if results.contains(&step) => continue,
                Watch::SignOfSlope(_) if has_results && let Some(slope) = total_slope(step, x, (&results, &slopes)) => {
                    pending.extend(slope.varies().then_some((Watch::Sign(slope), is_breakpoint)));
                    continue;
                }
                _ if has_results || !is_breakpoint => None,
                Watch::Sign(_) => {
                    zeros(step, x).map(|all| all.into_iter().map(|zero| polished(step, x, zero)).collect())
                }
                Watch::SignOfSlope(_) => turns(step, x),
                _ => None,
            };
            if let Some(solved) = solved {
                places.extend::<Vec<_>>(solved);
                continue;
            }
            let is_differenced = has_results && is_turn;
            searches.push(Search { is_breakpoint, has_results, is_differenced });
            readings.extend(if is_differenced { [step; 2] } else { reading(watch) });
            let argument = if matches!(watch, Watch::Sign(_)) { step } else { step.arguments()[0] };
            pending.extend((is_breakpoint && !is_turn).then_some((Watch::SignOfSlope(argument), false)));
        }
        let written = |values: &[Value]| tape(values, &HashMap::default());
        Self {
            integrand: written(&[&parts[..], &uses(&parts, &results)].concat()),
            places: written(&places),
            watches: written(&readings),
            searches,
            next_of_data: data::next_place(&of_data, x).map(|next| written(&[next])),
            is_complete: projection.is_complete,
        }
    }
}

/// The slope of a step that holds `results`, if the `slopes` of those are known.
fn total_slope<'g>(
    step: Value<'g>,
    x: Value<'g>,
    (results, slopes): (&[Value<'g>], &[Option<Value<'g>>]),
) -> Option<Value<'g>> {
    let by = |variable| slopes_by(&[step], |leaf| leaf == variable)[step];
    let mut terms = results.iter().zip(slopes).filter(|own| moving_with(&[step], *own.0)[step]);
    terms.try_fold(by(x), |sum, (&result, slope)| Some(sum + by(result) * (*slope)?))
}

/// With no polynomial known, every breakpoint is left as a watch. Those on the terms of sums over data come first.
fn watches_of<'g>(roots: &[Value<'g>]) -> (Vec<Watch<'g>>, Vec<Watch<'g>>) {
    let steps = below(roots, |_| true);
    let Breakpoints { watches, of_data, .. } = Breakpoints::of(&steps, &Facts::of(&steps, |_, _| None));
    let (of_stairs, others): (Vec<_>, Vec<_>) =
        steps.iter().copied().flat_map(edges_of_stair).partition(|watch| watch.step().is_per_datum());
    (
        of_data.into_iter().chain(of_stairs).chain(steps.into_iter().filter_map(data::peak)).collect(),
        [watches, others].concat(),
    )
}

/// A comparison of a `floor` picks out one stair, and there may be more stairs than a search can find.
fn edges_of_stair<'g>(step: Value<'g>) -> Vec<Watch<'g>> {
    if !compares_with_zero(step) {
        return vec![];
    }
    let (difference, is_floor) = (step.arguments()[0], |own: &Value| own.varies() && own.op() == Some(Op::Floor));
    let floors = below(&[difference], |own| own.varies() && !is_floor(&own)).into_iter().filter(is_floor);
    let edges = |floor: Value<'g>| {
        let level = step.graph.variable(usize::MAX, false);
        let stairs = zeros(with_values(&[difference], &[(floor, level)])[0], level).unwrap_or_default();
        let edge = move |stair: Value<'g>, above: f64| Watch::Sign(floor.arguments()[0] - (stair.floor() + above));
        stairs
            .into_iter()
            .filter(|stair| !stair.varies())
            .flat_map(move |stair| [0.0, 1.0].map(|above| edge(stair, above)))
    };
    floors.flat_map(edges).collect()
}

/// A narrow feature of a table is likeliest at its sharpest knot, which stands for all the knots as a curve.
fn at_sharpest_knot(watch: Watch) -> Option<Watch> {
    let Watch::Knot(step) = watch else { return None };
    let [argument, table, _] = step.arguments();
    Some(Watch::Sign(argument - Knots { table }.sharpest()))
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
    /// That of each result by this level's variable, if it stands only in the limits.
    slopes: Vec<Option<Value<'g>>>,
    /// The limits, and any of the user's breakpoints.
    places: Vec<Value<'g>>,
    watches: Vec<Watch<'g>>,
    /// Those on the terms of sums over data.
    of_data: Vec<Watch<'g>>,
}

impl<'g> Level<'g> {
    /// The integral of a wave peaks where its frequency in `y` is 0.
    fn still_waves(&self, y: Value<'g>) -> impl Iterator<Item = Watch<'g>> {
        let waves = below(&self.parts, Value::varies).into_iter().filter(|step| step.op().is_some_and(is_wave));
        let frequencies =
            waves.map(|wave| wave.arguments()[0]).map(move |own| slopes_by(&[own], |leaf| leaf == y)[own]);
        frequencies.filter(move |&own| !own.is_per_datum() && !moving_with(&[own], y)[own]).map(Watch::Sign)
    }

    /// Of the integral of a `part` over `y`, by Leibniz's rule.
    fn slope(&self, part: Value<'g>, y: Value<'g>, x: Value<'g>) -> Option<Value<'g>> {
        let at = |limit: Value<'g>| substitute(&[part], y, limit)[part] * slopes_by(&[limit], |leaf| leaf == x)[limit];
        (self.results.is_empty() && !moving_with(&[part], x)[part]).then(|| at(self.places[1]) - at(self.places[0]))
    }
}

impl<'g> Projection<'g> {
    fn variable(&mut self) -> Value<'g> {
        self.slot += 1;
        self.graph.variable(self.slot - 1, false)
    }

    /// The `factor` is what multiplies this integral in the levels outside it.
    fn level(&mut self, formulas: &[Formula], leaf: Leaf<'_, 'g>, (factor, is_log): (Value<'g>, bool)) -> Level<'g> {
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
        let as_function = |part: &Value<'g>| if is_log { verbatim(Op::Exp, &[*part]) } else { *part };
        let (mut of_data, mut watches) =
            watches_of(&Vec::from_iter(parts.iter().map(as_function).chain(places.clone())));
        self.is_complete &= of_data.is_empty();
        let mut slopes = vec![];

        let factors = read(&nest.formulas[0], &vec![graph.constant(1.0); results.len()]);
        let factors = Vec::from_iter(factors.iter().map(as_function));
        watches.extend(factors.iter().flat_map(|&part| peaks::of(part, factor)).map(Watch::SignOfSlope));
        for inner in &nest.inners {
            let variable = self.variable();
            let inner_leaf = |name: &str| match name {
                VARIABLE => variable,
                _ => leaf(if name == nest.outer { VARIABLE } else { name }),
            };
            let level = self.level(&inner.formulas, &inner_leaf, (factors[0] * factor, false));
            slopes.extend(level.parts.iter().map(|&part| level.slope(part, variable, leaf(VARIABLE))));
            let (found, curves) = self.eliminate(variable, &level);
            watches.extend(found.into_iter().chain(level.still_waves(variable)));
            of_data.extend(data::eliminate(variable, &level.of_data, &curves));
        }
        let mut distinct = vec![];
        for watch in watches.into_iter().filter(|watch| watch.step().varies()) {
            distinct.extend((!distinct.contains(&watch)).then_some(watch));
        }
        self.is_complete &= distinct.len() <= MOST_WATCHES;
        distinct.truncate(MOST_WATCHES);
        Level { parts, results, slopes, places, watches: distinct, of_data }
    }

    /// The watches of the integral over `y`, and its curves.
    fn eliminate(&mut self, y: Value<'g>, level: &Level<'g>) -> (Vec<Watch<'g>>, Vec<Value<'g>>) {
        let moves = |watch: &Watch<'g>| moving_with(&[watch.step()], y)[watch.step()];
        let (mut moving, mut found): (Vec<_>, Vec<_>) = level.watches.iter().copied().partition(moves);
        moving.extend(moving.clone().into_iter().filter_map(at_sharpest_knot));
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
        (found, curves.into_iter().map(|own| own.0).collect())
    }
}

/// Whether it varies with anything but the `leaves`.
fn is_beyond<'g>(step: Value<'g>, leaves: &[Value<'g>]) -> bool {
    below(&[step], Value::varies).iter().any(|own| own.varies() && own.op().is_none() && !leaves.contains(own))
}
