//! The steps of a fixed rule's integrand that are the same in every row, done once for each node.

use super::{
    Cpu,
    eval::{BLOCK, Evaluator, Program},
};
use crate::{
    formula::{Id, Node, Op, Stage, Tape},
    math::{
        integrate::{INTEGRAND, LOWER, UPPER, mid_and_half},
        rows::Column,
    },
};

/// The most values to keep, and the rough nanoseconds that must be saved to repay two new programs.
const MOST_VALUES: usize = 1 << 21;
const LEAST_SAVING: f64 = 10_000.0;

/// An integrand of up to so many nanoseconds spends a tenth of its time on storing sums, which nodes can share.
const MOST_COST_TOGETHER: f64 = 2.0;
/// The values of more nodes would outgrow the first-level cache.
pub const TOGETHER: usize = 2;

/// Rough nanoseconds to write a value into a lane.
const FILL_COST: f64 = 0.08;

pub struct Shared {
    pub rest: Program,
    /// How each of its variables comes from a shared step.
    seeds: Vec<Seed>,
    /// For each node, the value of each of those steps.
    values: Vec<f64>,
    /// If the `rest` takes `TOGETHER` nodes at once, its output for each.
    pub together: Option<[usize; TOGETHER]>,
}

/// A shared value need not fill a block if it only goes into a sum or a product with a value of the row, as in `a*x`.
#[derive(Clone, Copy)]
enum Seed {
    Alone,
    /// Each has the output of the `rest` that holds the row's value.
    Times(usize),
    Plus(usize),
    Minus(usize),
    TakenFrom(usize),
}

impl Shared {
    /// `None` unless all the `rows` have one range, and there is enough to save.
    pub fn of(cpu: &Cpu, tape: &Tape, nodes: &[(f64, f64)], (columns, rows): (&[Column], usize)) -> Option<Self> {
        let mut is_same: Vec<bool> = Vec::with_capacity(tape.nodes.len());
        for node in &tape.nodes {
            is_same.push(match node {
                Node::Parameter(at) => columns[*at].period() == 1,
                _ => node.arguments().iter().all(|&id| is_same[id]),
            });
        }
        let is_shared = |id: Id| is_same[id] && tape.stages[id] == Stage::Point && !tape.is_per_datum[id];
        // How a step is made from a shared one and a value of the row, and those two.
        let seed_of = |id: Id| {
            let Node::Apply(op, ids) = &tape.nodes[id] else { return None };
            let first = *ids.first().filter(|_| ids.len() == 2)?;
            let [shared, of_row] = if is_shared(first) { [first, ids[1]] } else { [ids[1], first] };
            let seed: fn(usize) -> Seed = match op {
                Op::Multiply => Seed::Times,
                Op::Add => Seed::Plus,
                Op::Subtract if shared == first => Seed::Minus,
                Op::Subtract => Seed::TakenFrom,
                _ => return None,
            };
            (is_shared(shared) && tape.stages[of_row] == Stage::Row && !tape.is_per_datum[id])
                .then_some((seed, shared, of_row))
        };
        let cost = |id: Id| match tape.nodes[id] {
            Node::Apply(op, _) if is_shared(id) => op.cost(),
            _ => seed_of(id).map_or(0.0, |_| FILL_COST),
        };
        let saving = (0..tape.nodes.len()).map(cost).sum::<f64>() * ((rows - 1) * nodes.len()) as f64;
        if saving < LEAST_SAVING || ![LOWER, UPPER].iter().all(|&end| is_same[tape.outputs[end]]) {
            return None;
        }
        let (mut is_needed, mut steps, mut rest) = (vec![false; tape.nodes.len()], vec![], tape.nodes.clone());
        tape.outputs.iter().for_each(|&id| is_needed[id] = true);
        let (mut seeds, mut of_rest) = (vec![], tape.outputs.clone());
        for id in (0..rest.len()).rev() {
            if is_needed[id] && is_shared(id) {
                steps.push(id);
                seeds.push(Seed::Alone);
                rest[id] = Node::Variable;
            } else if let Some((seed, shared, of_row)) = seed_of(id).filter(|_| is_needed[id]) {
                steps.push(shared);
                seeds.push(seed(of_rest.len()));
                of_rest.push(of_row);
                (rest[id], is_needed[of_row]) = (Node::Variable, true);
            } else if is_needed[id] {
                rest[id].arguments().iter().for_each(|&argument| is_needed[argument] = true);
            }
        }
        if steps.len() * nodes.len() > MOST_VALUES {
            return None;
        }
        steps.reverse();
        seeds.reverse();
        let outputs = [&steps[..], &tape.outputs[LOWER..=UPPER]].concat();
        let program = Program::new(&Tape::of_needed(tape.nodes.clone(), &outputs, vec![]));
        let mut evaluator = Evaluator::with_lanes(&program, cpu.level, columns, nodes.len().min(BLOCK));
        evaluator.load_one_row(0);
        let (mid, half) = mid_and_half(evaluator.output(steps.len())[0], evaluator.output(steps.len() + 1)[0]);
        let mut values = Vec::with_capacity(steps.len() * nodes.len());
        for block in nodes.chunks(BLOCK) {
            evaluator.load_points(block.len(), |points| {
                points.iter_mut().zip(block).for_each(|(point, &(node, _))| *point = half.mul_add(node, mid));
            });
            (0..block.len()).for_each(|lane| values.extend((0..steps.len()).map(|step| evaluator.output(step)[lane])));
        }
        let mut rest = Tape::of_needed(rest, &of_rest, vec![]);
        let is_cheap = tape.outputs.len() == UPPER + 1
            && nodes.len().is_multiple_of(TOGETHER)
            && rest.cost(Stage::Point) <= MOST_COST_TOGETHER
            && !rest.is_per_datum.contains(&true);
        let together =
            is_cheap.then(|| std::array::from_fn(|at| if at == 0 { INTEGRAND } else { of_rest.len() + at - 1 }));
        if is_cheap {
            (rest, seeds) = (repeated(&rest), seeds.repeat(TOGETHER));
        }
        Some(Self { rest: Program::new(&rest), seeds, values, together })
    }

    /// Runs the `rest` for one `turn`, which is a node or those that are taken together.
    #[inline(always)]
    pub fn load(&self, evaluator: &mut Evaluator, lanes: usize, turn: usize) {
        let values = &self.values[turn * self.seeds.len()..];
        let output = |at: usize| match self.seeds[at] {
            // It is not read.
            Seed::Alone => LOWER,
            Seed::Times(own) | Seed::Plus(own) | Seed::Minus(own) | Seed::TakenFrom(own) => own,
        };
        evaluator.load_variables(
            lanes,
            output,
            #[inline(always)]
            |at, out, of_rows| {
                let (value, pairs) = (values[at], out.iter_mut().zip(of_rows));
                match self.seeds[at] {
                    Seed::Alone => pairs.for_each(|(out, _)| *out = value),
                    Seed::Times(_) => pairs.for_each(|(out, own)| *out = value * own),
                    Seed::Plus(_) => pairs.for_each(|(out, own)| *out = value + own),
                    Seed::Minus(_) => pairs.for_each(|(out, own)| *out = value - own),
                    Seed::TakenFrom(_) => pairs.for_each(|(out, own)| *out = own - value),
                }
            },
        );
    }
}

/// With all that depends on the variables `TOGETHER` times over. The integrand of each copy is a further output.
fn repeated(tape: &Tape) -> Tape {
    let (mut nodes, mut outputs) = (tape.nodes.clone(), tape.outputs.clone());
    let mut copies = Vec::from_iter(0..nodes.len());
    for _ in 1..TOGETHER {
        for (id, node) in tape.steps(Stage::Point) {
            copies[id] = nodes.len();
            nodes.push(match node {
                Node::Apply(op, ids) => Node::Apply(*op, ids.iter().map(|&id| copies[id]).collect()),
                leaf => leaf.clone(),
            });
        }
        outputs.push(copies[tape.outputs[INTEGRAND]]);
    }
    Tape::of_needed(nodes, &outputs, vec![])
}
