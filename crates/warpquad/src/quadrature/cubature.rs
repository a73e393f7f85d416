//! The small machine for double and triple integrals that are smooth: a product of Gauss rules on each of some cells.
//!
//! Each variable is mapped to [0, 1]. The product errs by at most the sum of its rules' errors, each bounded as on a
//! `panel` with the other variables anywhere in the cell. A cell that needs too many nodes is halved.

use std::sync::LazyLock;

use super::{
    Method, Problem,
    bound::Bound,
    integrand::Integrand,
    leg::{NODES, OCTAVES, OFFSET, SCALE},
    lower::lower,
    ordinary::{are_ordinary, has_sure_constants},
    panel::Panel,
    precision::Precision,
    rounding,
    totals::Totals,
};
use crate::{
    formula::{Formula, Op, VARIABLE, nested::Nest},
    functions::table::Knots,
    math::{
        nodes::{Nodes, rules},
        table::{Interpolation, Table},
    },
    symbolic::{
        Graph, ROUNDING, Value, below,
        machine::{DEFERRED, Label, Reduction, State, Variable, slot},
        moving_with, with_values,
    },
};

/// With two variables and with three, a row that needs more evaluations than this is done sooner by iterating.
const MOST_WORK: [f64; 2] = [200_000.0, 5_000_000.0];
const PLANNING_WORK: f64 = 16.0;
/// A cell's `path` has a digit in this base for each halving that led to it: twice the variable, and 1 for the upper half.
const BASE: f64 = 8.0;
const LONGEST_PATH: f64 = (1u64 << 48) as f64;
/// Nodes count by their product, so ellipses are fat and rules short. The pass's ρ to each of these powers is tried.
const POWERS_OF_RHO: [f64; 2] = [1.8, 4.5];
const MOST_NODES_ON_A_SIDE: usize = 32;

/// The last parameter. Its values are each node of each rule, and then its weight.
pub static RULES: LazyLock<Table> = LazyLock::new(|| {
    let of_rule = |rule: &'static Nodes| (0..MOST_NODES_ON_A_SIDE).flat_map(|at| [rule.places[at], rule.weights[at]]);
    let values = Vec::from_iter(rules(0)[..MOST_NODES_ON_A_SIDE / 2].iter().flat_map(of_rule));
    Table::new(&Vec::from_iter((0..values.len()).map(|at| at as f64)), &values, Interpolation::Linear)
        .expect("it is sound")
});

/// One variable's side of the cell, the size of its rule, and the node that the rule has come to.
#[derive(Clone, Copy)]
struct Side {
    near: Variable,
    width: Variable,
    nodes: Variable,
    index: Variable,
}

struct Cubature<'g> {
    /// With each variable in turn as t.
    integrands: Vec<Integrand<'g>>,
    sides: Vec<Side>,
    totals: Totals,
    /// For each part: the sum over the last variable's rule, that over the cell so far, and the cell's rounding.
    samples: Vec<[Variable; 3]>,
    /// The steps that the last variable does not move, each with the variable that keeps it at an outer node.
    kept: Vec<(Value<'g>, Variable)>,
    weight: Variable,
    path: Variable,
    rules: Knots<'g>,
    labels: [Label; 6],
}

/// The integrand times its ranges, in the `shares` of each that its variable has covered.
///
/// An inner integral is the mean over its share, so this holds only where the parts are linear in those.
fn in_shares<'g>(
    formulas: &[Formula],
    leaf: &dyn Fn(&str) -> Value<'g>,
    shares: &[Value<'g>],
) -> Option<Vec<Value<'g>>> {
    let (nest, graph) = (Nest::of(formulas, |_| true), shares[0].graph);
    let [integrand, from, to] = &nest.formulas[..] else { return None };
    let [from, to] = [from, to].map(|limit| lower(graph, limit, leaf)[0]);
    if formulas[1..].iter().any(Formula::has_integrals)
        || [from, to].iter().any(|own| own.known().is_some_and(f64::is_infinite))
    {
        return None;
    }
    let x = from + (to - from) * shares[0];
    let inner_leaf = |name: &str| if name == nest.outer { x } else { leaf(name) };
    let mut means = vec![];
    for inner in &nest.inners {
        means.extend(inner.results.iter().zip(in_shares(&inner.formulas, &inner_leaf, &shares[1..])?));
    }
    let read = |mean: &dyn Fn(usize) -> Value<'g>| {
        lower(graph, integrand, |name| match means.iter().position(|own| own.0 == name) {
            Some(at) => mean(at),
            None => {
                if name == VARIABLE {
                    x
                } else {
                    leaf(name)
                }
            }
        })
    };
    let result = graph.variable(usize::MAX, false);
    is_linear(&read(&|_| result), result)
        .then(|| read(&|at| means[at].1).into_iter().map(|part| part * (to - from)).collect())
}

fn is_linear(parts: &[Value], variable: Value) -> bool {
    let moves = moving_with(parts, variable);
    below(parts, |step| moves[step]).into_iter().filter(|&step| moves[step]).all(|step| {
        let [a, b, _] = step.arguments().map(|argument| moves[argument]);
        match step.op() {
            None | Some(Op::Add | Op::Negate) => true,
            Some(Op::Multiply) => a != b,
            Some(Op::Divide) => !b,
            op => op == Some(Op::Where) && !a,
        }
    })
}

/// `None` for a problem that has no such rows.
pub fn build(problem: &Problem) -> Option<Method> {
    let graph = &Graph::default();
    let mut builder = problem.builder(graph);
    let shares = Vec::from_iter((1..=problem.formulas[0].depth() + 1).map(|at| graph.variable(usize::MAX - at, true)));
    let parts = in_shares(&problem.formulas, &|name| problem.leaf(name, shares[0]), &shares)?;
    if !are_ordinary(&parts) {
        return None;
    }
    let (start, labels) = (builder.label(), [(); 6].map(|()| builder.label()));
    let side = |_| {
        let ([near, width], [nodes, index]) = ([(); 2].map(|()| builder.size()), [(); 2].map(|()| builder.single()));
        Side { near, width, nodes, index }
    };
    let sides = Vec::from_iter(shares.iter().map(side));
    let integrands = Vec::from_iter(shares.iter().map(|&t| {
        let others = shares.iter().zip(&sides).filter(|own| *own.0 != t);
        let others = others.map(|(&share, side)| (share, side.panel(builder.state()))).collect();
        Integrand { others, ..Integrand::new(parts.clone(), t, Precision::Single) }
    }));
    let last = shares[shares.len() - 1];
    let moves = moving_with(&parts, last);
    let mut kept = below(&parts, |step| moves[step]);
    kept.retain(|&step| step.varies() && !moves[step]);
    if kept.iter().any(|step| step.is_per_datum()) {
        return None;
    }
    let row = Cubature {
        totals: Totals::new(&mut builder, parts.len(), false, Precision::Single),
        samples: parts.iter().map(|_| [builder.double(), builder.double(), builder.size()]).collect(),
        kept: kept.into_iter().map(|step| (step, builder.double())).collect(),
        weight: builder.size(),
        path: builder.size(),
        rules: Knots { table: problem.inputs(graph).last().expect("the rules are a parameter") },
        integrands,
        sides,
        labels,
    };
    let statuses = Vec::from_iter(parts.iter().map(|_| builder.single()));

    let is_ordinary = has_sure_constants(&row.integrands[0]) & !graph.any(problem.inputs(graph).map(Value::is_nan));
    let [plan, step, sample, accept, advance, end] = labels;
    builder.block(start, |s| {
        row.totals.start(s);
        row.start_pass(s);
        s.when(!is_ordinary, |s| s.go(DEFERRED));
    });
    builder.block(plan, |s| row.plan(s));
    builder.block(step, |s| row.step(s));
    let s = builder.state();
    let known =
        Vec::from_iter(row.kept.iter().map(|&(step, own)| (step, s[own])).chain([(last, s[Variable(slot::POINT)])]));
    let terms = with_values(&parts, &known).into_iter().zip(&row.samples);
    builder.quadrature(sample, &Vec::from_iter(terms.map(|(term, own)| (own[0], Reduction::Sum, term))), step);
    builder.block(accept, |s| row.accept(s));
    builder.block(advance, |s| row.advance(s));
    builder.block(end, |s| {
        let (before, is_met) = (s.clone(), row.totals.are_met(s));
        let can_help = row.totals.aim_again(s);
        row.start_pass(s);
        s.when(!can_help, |s| s.go(DEFERRED));
        s.when(is_met, |s| {
            *s = before;
            row.totals.conclude(s, s.number(1.0), &statuses);
        });
    });
    let results =
        row.totals.parts.iter().zip(statuses).map(|(part, status)| [part.sum, part.truncation, status]).collect();
    Some(Method {
        results,
        work: row.totals.work,
        observed: None,
        machine: builder.finish(problem.parameters.len(), None),
    })
}

impl Side {
    fn panel<'g>(self, s: &State<'g>) -> Panel<'g> {
        Panel { near: s[self.near], far: s[self.near] + s[self.width], octaves: s.number(0.0) }
    }
}

impl<'g> Cubature<'g> {
    fn start_pass(&self, s: &mut State<'g>) {
        for side in &self.sides {
            s.set(side.near, 0.0);
            s.set(side.width, 1.0);
        }
        s.set(self.path, 1.0);
        s.go(self.labels[0]);
    }

    fn volume(&self, s: &State<'g>) -> Value<'g> {
        self.sides.iter().fold(s.number(1.0), |volume, side| volume * s[side.width])
    }

    fn plan(&self, s: &mut State<'g>) {
        let ([plan, step, _, accept, ..], whole, rho) = (self.labels, &self.integrands[0], s[self.totals.rho]);
        let bounds = |(integrand, side): (&Integrand<'g>, &Side)| {
            POWERS_OF_RHO.map(|power| side.panel(s).bounds(integrand, (rho.log() * power).exp()).0)
        };
        let bounds = Vec::from_iter(self.integrands.iter().zip(&self.sides).map(bounds));
        let (enclosures, volume) = (self.sides[0].panel(s).enclosures(whole), self.volume(s));
        // A variable's bounds are for a unit of the others' volume.
        let logs = Vec::from_iter(self.sides.iter().map(|side| Precision::Single.log(volume / s[side.width]).high));
        let (mut needs, mut is_negligible) = (vec![s.number(0.0); self.sides.len()], s.number(1.0));
        for (at, part) in self.totals.parts.iter().enumerate() {
            part.raise_guess(s, bounds[0][0][at].guess + logs[0], whole);
            let allowed = Precision::Single.log(self.totals.allowed(s, part)).low;
            is_negligible = is_negligible & (bounds[0][0][at].size + logs[0] + 0.7).le(allowed);
            for ((need, [thin, fat]), &log) in needs.iter_mut().zip(&bounds).zip(&logs) {
                let nodes = |bound: Bound<'g>| bound.nodes(allowed - log - (self.sides.len() as f64).ln());
                *need = need.max(nodes(thin[at]).least(nodes(fat[at])).least(f64::INFINITY).max(2.0));
            }
        }
        let nodes = Vec::from_iter(needs.iter().map(|&need| (need * 0.5).map(Op::Ceil) * 2.0));
        let (errors, (underflows, may_leave)) =
            (rounding::of_samples(whole, &enclosures), rounding::range(whole, &enclosures));
        let mut is_sound =
            !(underflows | may_leave) & s.graph().all(nodes.iter().map(|own| own.le(MOST_NODES_ON_A_SIDE as f64)));
        for (at, (part, &[_, sum, noise])) in self.totals.parts.iter().zip(&self.samples).enumerate() {
            let above = |log: Value<'g>, of_others| Precision::Single.exp_above(log.add_up(of_others));
            let of_rules =
                bounds.iter().zip(&logs).zip(&nodes).fold(s.number(0.0), |sum, (([thin, fat], &log), &nodes)| {
                    sum + above(thin[at].error(nodes).least(fat[at].error(nodes)), log)
                });
            let (size, error) = (above(bounds[0][0][at].size, logs[0]), errors[whole.parts[at]]);
            s.set(part.panel_error, is_negligible.select(size, of_rules));
            // Each sum rounds at each node, by a share of what it has so far.
            let roundings = nodes.iter().fold(error.relative + error.of_greatest, |sum, &own| sum + own * 0.25);
            s.set(noise, is_negligible.select(0.0, (roundings * ROUNDING).widen().times(size)));
            s.set(sum, 0.0);
            // A loose enclosure overstates the rounding, and that of a smaller cell is tighter.
            is_sound = is_sound & s[noise].le(self.totals.allowed(s, part));
        }
        self.sides.iter().zip(&nodes).for_each(|(side, &nodes)| s.set(side.nodes, nodes));
        self.sides.iter().for_each(|side| s.set(side.index, 0.0));
        s.set(self.weight, 0.0);
        let last = self.sides[self.sides.len() - 1];
        for (variable, value) in
            [(NODES, s[last.nodes]), (OCTAVES, s.number(0.0)), (SCALE, s[last.width]), (OFFSET, s[last.near])]
        {
            s.set(variable, value);
        }
        s.add(self.totals.work, PLANNING_WORK);
        s.go(step);
        s.when(is_negligible, |s| s.go(accept));
        s.when(!is_negligible & !is_sound, |s| {
            self.halve(s, &needs);
            s.go(plan);
            let is_smooth = s.graph().all(whole.parts.iter().map(|&part| enclosures[part].is_smooth));
            s.when(!is_smooth | s[self.path].ge(LONGEST_PATH), |s| s.go(DEFERRED));
        });
        let most_work =
            (s[Variable(slot::MOST_WORK)] * MOST_NODES_ON_A_SIDE as f64).min(MOST_WORK[self.sides.len() - 2]);
        s.when(s[self.totals.work].gt(most_work), |s| s.go(DEFERRED));
    }

    /// Takes the lower half by the variable that `needs` the most nodes, or of several such the widest.
    fn halve(&self, s: &mut State<'g>, needs: &[Value<'g>]) {
        const HOPELESS: f64 = 4.0 * MOST_NODES_ON_A_SIDE as f64;
        let scores = self.sides.iter().zip(needs).map(|(side, need)| need.min(HOPELESS).widen() + s[side.width]);
        let scores = Vec::from_iter(scores);
        let (highest, mut is_done) = (scores.iter().fold(scores[0], |most, &own| most.max(own)), s.number(0.0));
        for ((side, score), digit) in self.sides.iter().zip(scores).zip([0.0, 2.0, 4.0]) {
            s.when(score.is(highest) & !is_done, |s| {
                s.set(side.width, s[side.width] * 0.5);
                s.set(self.path, s[self.path] * BASE + digit);
            });
            is_done = is_done | score.is(highest);
        }
    }

    /// Adds the samples at one node of the outer variables, and goes on to the next.
    fn step(&self, s: &mut State<'g>) {
        let [_, _, sample, accept, ..] = self.labels;
        for &[last, sum, _] in &self.samples {
            s.add(sum, s[self.weight].gt(0.0).select(s[last] * s[self.weight], 0.0));
        }
        let outer = &self.sides[..self.sides.len() - 1];
        s.go(sample);
        s.when(s[outer[0].index].ge(s[outer[0].nodes]), |s| s.go(accept));
        let (mut weight, mut points) = (self.volume(s), vec![]);
        for (side, integrand) in outer.iter().zip(&self.integrands) {
            let index = s[side.index].min(s[side.nodes] - 1.0);
            let place = ((s[side.nodes] - 2.0) * MOST_NODES_ON_A_SIDE as f64 + index * 2.0).widen();
            points.push((integrand.t, self.rules.value_at_knot(place).fma(s[side.width], s[side.near])));
            weight = weight * self.rules.value_at_knot(place + 1.0);
        }
        s.set(self.weight, weight);
        let values = with_values(&Vec::from_iter(self.kept.iter().map(|own| own.0)), &points);
        self.kept.iter().zip(values).for_each(|(own, value)| s.set(own.1, value));
        s.add(outer[outer.len() - 1].index, 1.0);
        if let [first, second] = outer {
            s.when(s[second.index].ge(s[second.nodes]), |s| {
                s.set(second.index, 0.0);
                s.add(first.index, 1.0);
            });
        }
    }

    fn accept(&self, s: &mut State<'g>) {
        for (part, &[_, sum, noise]) in self.totals.parts.iter().zip(&self.samples) {
            s.add(part.sum, s[sum]);
            s.add(part.mass, s[sum].abs());
            s.add(part.truncation, s[part.panel_error]);
            s.add(part.rounding, s[noise] + s[part.sum].abs() * ROUNDING);
        }
        let nodes = self.sides.iter().fold(s.number(1.0), |count, side| count * s[side.nodes].widen());
        s.add(self.totals.work, s[self.weight].gt(0.0).select(nodes, 0.0));
        s.add(self.totals.panels, 1.0);
        self.advance(s);
    }

    /// Goes from a lower half to the upper, or from that back to the whole.
    fn advance(&self, s: &mut State<'g>) {
        let ([plan, .., advance, end], path) = (self.labels, s[self.path]);
        let whole = (path * (1.0 / BASE)).floor();
        for (side, digit) in self.sides.iter().zip([0.0, 2.0, 4.0]) {
            s.when((path - whole * BASE).is(digit), |s| {
                s.add(side.near, s[side.width]);
                s.add(self.path, 1.0);
                s.go(plan);
            });
            s.when((path - whole * BASE).is(digit + 1.0), |s| {
                s.add(side.near, -s[side.width]);
                s.set(side.width, s[side.width] * 2.0);
                s.set(self.path, whole);
                s.go(advance);
            });
        }
        s.when(path.is(1.0), |s| s.go(end));
    }
}
