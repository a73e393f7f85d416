//! The Gauss-Legendre rules of adaptive integration, in t and in log t.

use std::{f64::consts::LN_2, sync::OnceLock};

use super::rule::Rule;

/// A rule has an even number of nodes, up to this.
pub const MOST_NODES: usize = 32;
/// The widest panel in log t.
pub const MOST_OCTAVES: usize = 32;

/// Past the rule's last node, both are 0.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Nodes {
    pub places: [f64; MOST_NODES],
    pub weights: [f64; MOST_NODES],
}

/// The rules with 2, 4, 6... nodes. With no `octaves` they are for [0, 1]; otherwise for [1, 2^octaves], spaced in log t.
pub fn rules(octaves: usize) -> &'static [Nodes; MOST_NODES / 2] {
    static RULES: [OnceLock<Box<[Nodes; MOST_NODES / 2]>>; MOST_OCTAVES + 1] = [const { OnceLock::new() }; _];
    RULES[octaves].get_or_init(|| Box::new(std::array::from_fn(|at| nodes(2 * at + 2, octaves))))
}

fn nodes(count: usize, octaves: usize) -> Nodes {
    let (rule, half, mut nodes) =
        (Rule::new(count).expect("the rule is small"), 0.5 * octaves as f64, Nodes::default());
    for (at, &(node, weight)) in rule.pairs().iter().enumerate() {
        let whole = half.mul_add(node, half).round();
        let place = libm::scalbn(libm::exp(LN_2 * half.mul_add(node, half - whole)), whole as i32);
        (nodes.places[at], nodes.weights[at]) =
            if octaves == 0 { (0.5 + 0.5 * node, 0.5 * weight) } else { (place, weight * (half * LN_2) * place) };
    }
    nodes
}
