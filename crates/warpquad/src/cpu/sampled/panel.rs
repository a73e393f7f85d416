//! The rule on one panel: where its nodes lie, and how their values are weighed.

use std::{f64::consts::LN_2, sync::LazyLock};

use crate::math::{
    nodes::{MOST_OCTAVES, rules},
    rule::Rule,
};

/// Gauss-Legendre nodes in a panel.
pub const NODES: usize = 32;
/// The Legendre coefficients by which a panel is judged: the last two that its nodes give, and an earlier two.
pub const JUDGED_DEGREES: [usize; 4] = [NODES - 1, NODES - 2, NODES - 5, NODES - 6];

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Tables {
    /// Weights for the mean, and then for each judged coefficient, scaled to pass on as much noise as the mean.
    pub weights: [[f64; NODES]; 5],
    /// First the nodes s on [0, 1]; then 2^(k s), for a panel of k octaves.
    pub nodes: [[f64; NODES]; MOST_OCTAVES + 1],
}

pub static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let rule = Rule::new(NODES).expect("the rule is small");
    let mut tables: Tables = bytemuck::Zeroable::zeroed();
    for (at, &(node, weight)) in rule.pairs().iter().enumerate() {
        tables.weights[0][at] = 0.5 * weight;
        for (weights, degree) in tables.weights[1..].iter_mut().zip(JUDGED_DEGREES) {
            weights[at] = 0.5 * weight * ((2 * degree + 1) as f64).sqrt() * legendre(degree, node);
        }
    }
    tables.nodes =
        std::array::from_fn(|octaves| *rules(octaves)[NODES / 2 - 1].places.first_chunk().expect("it is as long"));
    tables
});

fn legendre(degree: usize, x: f64) -> f64 {
    let step = |(before, last): (f64, f64), n: usize| {
        (last, ((2 * n - 1) as f64 * x * last - (n - 1) as f64 * before) / n as f64)
    };
    (1..=degree).fold((0.0, 1.0), step).1
}

/// Distances from an anchor. The nodes are spaced in log t over some `octaves`, or with none, in t.
#[derive(Debug, Clone, Copy, Default)]
pub struct Panel {
    pub near: f64,
    pub far: f64,
    pub octaves: usize,
}

impl Panel {
    /// The distance of a node, given its entry in the table, and its Jacobian.
    #[inline(always)]
    pub fn place(&self, entry: f64) -> (f64, f64) {
        let (scale, shift, growth, width) = match self.octaves {
            0 => (self.far - self.near, self.near, 0.0, self.far - self.near),
            octaves => (self.near, 0.0, octaves as f64 * LN_2, 0.0),
        };
        let t = entry.mul_add(scale, shift);
        (t, t.mul_add(growth, width))
    }
}

/// The first node, one in the middle and the last.
pub const PROFILE_NODES: [usize; 3] = [0, NODES / 2, NODES - 1];
