//! The steps of a fixed rule's integrand that are the same in every row, done once for each node.

use super::{
    Cpu,
    eval::{BLOCK, Evaluator, Program},
};
use crate::{
    formula::{Id, Node, Stage, Tape},
    math::{
        integrate::{LOWER, UPPER, mid_and_half},
        rows::Column,
    },
};

/// The most values to keep, and the rough nanoseconds that must be saved to repay two new programs.
const MOST_VALUES: usize = 1 << 21;
const LEAST_SAVING: f64 = 10_000.0;

pub struct Shared {
    /// Its variables are the shared steps.
    pub rest: Program,
    /// For each node, the value of each of those.
    pub values: Vec<f64>,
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
        let cost = |id: Id| if let Node::Apply(op, _) = tape.nodes[id] { op.cost() } else { 0.0 };
        let saving = (0..tape.nodes.len()).filter(|&id| is_shared(id)).map(cost).sum::<f64>()
            * ((rows - 1) * nodes.len()) as f64;
        if saving < LEAST_SAVING || ![LOWER, UPPER].iter().all(|&end| is_same[tape.outputs[end]]) {
            return None;
        }
        let (mut is_needed, mut steps, mut rest) = (vec![false; tape.nodes.len()], vec![], tape.nodes.clone());
        tape.outputs.iter().for_each(|&id| is_needed[id] = true);
        for id in (0..rest.len()).rev() {
            if is_needed[id] && is_shared(id) {
                steps.push(id);
                rest[id] = Node::Variable;
            } else if is_needed[id] {
                rest[id].arguments().iter().for_each(|&argument| is_needed[argument] = true);
            }
        }
        if steps.len() * nodes.len() > MOST_VALUES {
            return None;
        }
        steps.reverse();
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
        Some(Self { rest: Program::new(&Tape::of_needed(rest, &tape.outputs, vec![])), values })
    }
}
