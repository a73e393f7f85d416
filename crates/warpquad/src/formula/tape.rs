//! A tape: a list of distinct steps, each marked with how often it must run.

use super::{
    function::Op,
    node::{Id, Node},
};
use crate::error::{Error, Result};

/// The most parameters that the formulas of one job may have. All travel as arguments of one kernel.
pub const MAX_PARAMETERS: usize = 256;

/// How often a step's value changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    Constant,
    Row,
    Point,
}

/// Formulas over shared parameters, with constants folded, subterms shared and unused steps dropped.
#[derive(Debug, Clone, Hash)]
pub struct Tape {
    pub nodes: Vec<Node>,
    pub stages: Vec<Stage>,
    /// Such a step runs only inside a [`Loop`](super::Loop).
    pub is_per_datum: Vec<bool>,
    /// The result of each formula, or its first part. The first formula's further parts follow them all.
    pub outputs: Vec<Id>,
    pub parameters: Vec<String>,
}

impl Tape {
    /// Keeps the steps that `outputs` depend on, and gives each its stage.
    pub fn of_needed(nodes: Vec<Node>, outputs: &[Id], parameters: Vec<String>) -> Self {
        let mut needed = vec![false; nodes.len()];
        outputs.iter().for_each(|&id| needed[id] = true);
        for (id, node) in nodes.iter().enumerate().rev() {
            if needed[id] {
                node.arguments().iter().for_each(|&argument| needed[argument] = true);
            }
        }
        let tape = Self::in_order(nodes, (0..needed.len()).filter(|&id| needed[id]), outputs, parameters);
        if !tape.nodes.iter().any(Node::is_reduction) {
            return tape;
        }
        let order = tape.order_for_loops();
        Self::in_order(tape.nodes, order.into_iter(), &tape.outputs, tape.parameters)
    }

    fn in_order(
        mut nodes: Vec<Node>,
        order: impl Iterator<Item = Id>,
        outputs: &[Id],
        parameters: Vec<String>,
    ) -> Self {
        let mut tape = Self { nodes: vec![], stages: vec![], is_per_datum: vec![], outputs: vec![], parameters };
        let mut moved = vec![0; nodes.len()];
        for id in order {
            let mut node = std::mem::replace(&mut nodes[id], Node::Variable);
            let stage = match &mut node {
                Node::Constant(_) => Stage::Constant,
                Node::Parameter(_) => Stage::Row,
                Node::Variable => Stage::Point,
                Node::Apply(_, arguments) => {
                    arguments.iter_mut().for_each(|argument| *argument = moved[*argument]);
                    arguments.iter().map(|&argument| tape.stages[argument]).fold(Stage::Row, Stage::max)
                }
            };
            moved[id] = tape.nodes.len();
            let has_datum = node.arguments().iter().any(|&argument| tape.is_per_datum[argument]);
            tape.is_per_datum.push(matches!(node, Node::Apply(op, _) if op.is_per_datum(has_datum)));
            tape.nodes.push(node);
            tape.stages.push(stage);
        }
        tape.outputs = outputs.iter().map(|&id| moved[id]).collect();
        tape
    }

    /// The steps of one stage, in order, but for those inside loops.
    pub fn steps(&self, stage: Stage) -> impl Iterator<Item = (Id, &Node)> {
        self.nodes.iter().enumerate().filter(move |(id, _)| self.stages[*id] == stage && !self.is_per_datum[*id])
    }

    /// The operations of one stage.
    pub fn ops(&self, stage: Stage) -> impl Iterator<Item = Op> {
        let nodes = self.nodes.iter().zip(&self.stages).filter(move |(_, own)| **own == stage);
        nodes.filter_map(|(node, _)| if let Node::Apply(op, _) = node { Some(*op) } else { None })
    }

    /// Rough nanoseconds to run one stage once on one core.
    pub fn cost(&self, stage: Stage) -> f64 {
        self.ops(stage).map(Op::cost).sum()
    }

    /// Whether each step gives an f32.
    pub fn singles(&self) -> Vec<bool> {
        let mut singles = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            singles.push(match node {
                Node::Apply(Op::Narrow | Op::Shorten, _) => true,
                Node::Apply(op, arguments) => *op != Op::Widen && singles[arguments[0]],
                _ => false,
            });
        }
        singles
    }

    /// The value of an output that depends on nothing.
    pub fn constant(&self, output: usize) -> Option<f64> {
        self.nodes[self.outputs[output]].constant()
    }
}

pub fn parameter(parameters: &mut Vec<String>, name: &str) -> Result<Node> {
    if let Some(index) = parameters.iter().position(|known| known == name) {
        return Ok(Node::Parameter(index));
    }
    if parameters.len() == MAX_PARAMETERS {
        return Err(Error::Input(format!("the formulas have too many parameters; the limit is {MAX_PARAMETERS}")));
    }
    parameters.push(name.to_owned());
    Ok(Node::Parameter(parameters.len() - 1))
}
