//! Sums over data. A step that reads a datum runs once for each, inside the loop of every reduction that needs it.

use super::{Id, Node, Op, Stage, Tape};
use crate::math::wide::two_sum;

/// Reductions that stand together on a tape, and share one pass over the data.
#[derive(Debug)]
pub struct Loop {
    pub reductions: Vec<Id>,
    pub count: Id,
    /// The steps that run for each datum, and those from outside that they read.
    pub body: Vec<Id>,
    pub inputs: Vec<Id>,
}

impl Op {
    /// Whether it joins its first argument's values at so many data as its second says.
    pub fn is_reduction(self) -> bool {
        matches!(self, Op::Total | Op::Most)
    }

    /// The meaning of a reduction. A sum keeps what each addition loses, and so is rounded once.
    pub fn reduce(self, terms: impl Iterator<Item = f64>) -> f64 {
        if self == Op::Most {
            return terms.fold(f64::NEG_INFINITY, |most, term| Op::Max.apply([most, term, term]));
        }
        let (sum, lost) = terms.fold((0.0, 0.0), |(sum, lost), term| (sum + term, lost + two_sum(sum, term).1));
        sum + Op::Finite.apply([lost; 3])
    }

    /// Whether its value differs from datum to datum, given whether an argument's does.
    pub fn is_per_datum(self, has_datum: bool) -> bool {
        self == Op::Datum || (has_datum && !self.is_reduction())
    }
}

impl Node {
    pub fn is_reduction(&self) -> bool {
        matches!(self, Node::Apply(op, _) if op.is_reduction())
    }
}

impl Tape {
    /// The steps in an order that puts together the reductions which can share a loop.
    pub(super) fn order_for_loops(&self) -> Vec<Id> {
        let mut depths: Vec<usize> = vec![];
        for node in &self.nodes {
            depths.push(
                node.arguments().iter().map(|&id| depths[id]).max().unwrap_or(0) + usize::from(node.is_reduction()),
            );
        }
        let mut order: Vec<_> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&id| (depths[id], !self.nodes[id].is_reduction(), self.kind_of_loop(id)));
        order
    }

    fn kind_of_loop(&self, id: Id) -> Option<(Id, Stage)> {
        self.nodes[id].is_reduction().then(|| (self.nodes[id].arguments()[1], self.stages[id]))
    }

    /// Each loop, in order.
    pub fn loops(&self) -> Vec<Loop> {
        let mut loops: Vec<Loop> = vec![];
        for (id, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_reduction()) {
            match loops.last_mut() {
                Some(Loop { reductions, .. })
                    if self.kind_of_loop(id - 1) == self.kind_of_loop(id) && node.arguments()[0] < reductions[0] =>
                {
                    reductions.push(id);
                }
                _ => {
                    loops.push(Loop { reductions: vec![id], count: node.arguments()[1], body: vec![], inputs: vec![] })
                }
            }
        }
        for Loop { reductions, body, inputs, .. } in &mut loops {
            let mut is_needed = vec![false; reductions[0]];
            reductions.iter().for_each(|&id| is_needed[self.nodes[id].arguments()[0]] = true);
            for id in (0..is_needed.len()).rev() {
                if is_needed[id] && self.is_per_datum[id] {
                    self.nodes[id].arguments().iter().for_each(|&argument| is_needed[argument] = true);
                }
            }
            (*body, *inputs) = (0..is_needed.len()).filter(|&id| is_needed[id]).partition(|&id| self.is_per_datum[id]);
        }
        loops
    }
}
