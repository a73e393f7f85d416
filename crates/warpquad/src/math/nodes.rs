//! The Gauss-Legendre rules of adaptive integration, in t and in log t.

use std::{
    f64::consts::LN_2,
    sync::{LazyLock, OnceLock},
};

use super::rule::Rule;

/// A rule has an even number of nodes, up to this.
pub const MOST_NODES: usize = 64;
/// The widest panel in log t.
pub const MOST_OCTAVES: usize = 32;

/// Past the rule's last node, both are 0.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Nodes {
    pub places: [f64; MOST_NODES],
    pub weights: [f64; MOST_NODES],
}

/// The rules with 2, 4, 6... nodes. With no `octaves` they are for [0, 1]; otherwise for [1, 2^octaves], spaced in log t.
pub fn rules(octaves: usize) -> &'static [Nodes] {
    static ON_LINE: LazyLock<[Rule; MOST_NODES / 2]> =
        LazyLock::new(|| std::array::from_fn(|at| Rule::new(2 * at + 2).expect("the rule is small")));
    static RULES: [OnceLock<Vec<Nodes>>; MOST_OCTAVES + 1] = [const { OnceLock::new() }; _];
    RULES[octaves].get_or_init(|| ON_LINE.iter().map(|rule| nodes(rule, octaves)).collect())
}

fn nodes(rule: &Rule, octaves: usize) -> Nodes {
    let (half, mut nodes) = (0.5 * octaves as f64, Nodes { places: [0.0; _], weights: [0.0; _] });
    for (at, &(node, weight)) in rule.pairs().iter().enumerate() {
        let whole = half.mul_add(node, half).round();
        let place = libm::scalbn(libm::exp(LN_2 * half.mul_add(node, half - whole)), whole as i32);
        (nodes.places[at], nodes.weights[at]) =
            if octaves == 0 { (0.5 + 0.5 * node, 0.5 * weight) } else { (place, weight * (half * LN_2) * place) };
    }
    nodes
}
