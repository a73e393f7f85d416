//! Gauss-Legendre nodes and weights.

use std::num::NonZeroUsize;

use gauss_quad::GaussLegendre;

use crate::error::{Error, Result};

/// The most nodes in a rule. A rule takes 16 bytes a node.
pub const MAX_NODES: usize = 100_000_000;

/// The Gauss-Legendre rule of some order on [-1, 1], exactly symmetric about 0.
#[derive(Debug, Clone)]
pub struct Rule {
    pairs: Box<[(f64, f64)]>,
}

impl Rule {
    /// Computes the rule with `nodes` nodes in linear time, by Bogaert's expansions.
    pub fn new(nodes: usize) -> Result<Self> {
        let Some(order) = NonZeroUsize::new(nodes).filter(|_| nodes <= MAX_NODES) else {
            return Err(Error::Input(format!("a rule needs at least 1 node, and the limit is {MAX_NODES}")));
        };
        const WORTH_THREADS: usize = 50_000;
        let rule = if nodes < WORTH_THREADS { GaussLegendre::new(order) } else { GaussLegendre::par_new(order) };
        let mut pairs = rule.into_node_weight_pairs();
        // Positive nodes are cosines of angles below π/2, and so the more accurate half.
        for low in 0..nodes / 2 {
            let (node, weight) = pairs[nodes - 1 - low];
            pairs[low] = (-node, weight);
        }
        if nodes % 2 == 1 {
            pairs[nodes / 2].0 = 0.0;
        }
        Ok(Self { pairs })
    }

    /// Each node with its weight, nodes ascending.
    pub fn pairs(&self) -> &[(f64, f64)] {
        &self.pairs
    }
}
