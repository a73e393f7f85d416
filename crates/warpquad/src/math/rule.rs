//! Gauss-Legendre nodes and weights. Each node is found by itself, in a time that does not grow with the order.

use std::f64::consts::FRAC_PI_4;

use rayon::prelude::*;

use super::{
    two_words::{PI, TwoWords},
    watch,
};
use crate::error::{Error, Result};

/// The most nodes in a rule. A rule takes 16 bytes a node.
pub const MAX_NODES: usize = 100_000_000;

/// The k-th node from an end has an asymptotic series whose least term is about e^(-2πk), which is too large for these.
const END_NODES: usize = 6;
/// Nodes that repay waking another thread.
const PIECE: usize = 1 << 13;
/// Where a series or Newton's method stops, as a share of the result.
const NEGLIGIBLE: f64 = 1e-18;

/// The Gauss-Legendre rule of some order on [-1, 1], exactly symmetric about 0.
#[derive(Debug, Clone)]
pub struct Rule {
    pairs: Box<[(f64, f64)]>,
}

impl Rule {
    /// Computes the rule with `nodes` nodes in linear time.
    pub fn new(nodes: usize) -> Result<Self> {
        if !(1..=MAX_NODES).contains(&nodes) {
            return Err(Error::Input(format!("a rule needs at least 1 node, and the limit is {MAX_NODES}")));
        }
        let mut pairs = vec![(0.0, 0.0); nodes].into_boxed_slice();
        let (negative, rest) = pairs.split_at_mut(nodes / 2);
        let (middle, positive) = rest.split_at_mut(nodes % 2);
        middle.iter_mut().for_each(|pair| *pair = (0.0, node_and_weight(nodes, nodes.div_ceil(2)).1));
        let fill = |(piece, (negative, positive)): (usize, (&mut [_], &mut [_]))| {
            for (k, (negative, positive)) in
                (piece * PIECE + 1..).zip(negative.iter_mut().zip(positive.iter_mut().rev()))
            {
                let (node, weight) = node_and_weight(nodes, k);
                (*negative, *positive) = ((-node, weight), (node, weight));
            }
        };
        if negative.len() <= PIECE {
            fill((0, (negative, positive)));
        } else {
            let signal = watch::signal();
            let pieces = negative.par_chunks_mut(PIECE).zip(positive.par_rchunks_mut(PIECE)).enumerate();
            pieces.try_for_each_init(|| watch::work_for(&signal), |_, piece| watch::check().map(|()| fill(piece)))?;
        }
        Ok(Self { pairs })
    }

    /// Each node with its weight, nodes ascending.
    pub fn pairs(&self) -> &[(f64, f64)] {
        &self.pairs
    }
}

/// The `k`-th zero of P_n from 1 downward, which is not negative, and its weight.
fn node_and_weight(n: usize, k: usize) -> (f64, f64) {
    let (order, frequency) = (n as f64, n as f64 + 0.5);
    // The zero is at cos θ, with θ close to this.
    let angle = PI * (k as f64 - 0.25) / frequency;
    if k <= END_NODES { near_an_end(order, angle.high) } else { inside(order, angle) }
}

/// Newton's method on P_n(1 - 2s) = Σ (-n)_j (n + 1)_j s^j / j!². Its terms cancel, and so are summed in two words.
fn near_an_end(n: f64, angle: f64) -> (f64, f64) {
    let angle = angle + 0.125 / (libm::tan(angle) * (n + 0.5) * (n + 0.5));
    let one = TwoWords::from(1.0);
    let mut s = TwoWords::from(libm::pow(libm::sin(0.5 * angle), 2.0));
    loop {
        // The slope is s times the derivative by s.
        let (mut term, mut value, mut slope, mut j) = (one, one, TwoWords::from(0.0), 0.0);
        while term.high.abs() > NEGLIGIBLE * NEGLIGIBLE {
            term = term * s * (j - n) * (n + j + 1.0) / ((j + 1.0) * (j + 1.0));
            j += 1.0;
            (value, slope) = (value + term, slope + term * j);
        }
        let step = value.high / slope.high;
        if step.abs() < NEGLIGIBLE {
            return ((one - s * 2.0).high, (s * 2.0 / ((one - s) * slope * slope)).high);
        }
        s = s - s * step;
    }
}

/// Stieltjes's series gives P_n(cos θ) as a positive factor times cos φ, with φ = (n + ½) θ - π/4 + arg S(θ). So a zero
/// lies at `angle` - arg S / (n + ½). By the Wronskian of P_n and Q_n, its weight is π sin θ / φ'.
fn inside(n: f64, angle: TwoWords) -> (f64, f64) {
    let (frequency, mut shift) = (n + 0.5, 0.0);
    loop {
        let theta = angle + shift;
        // From the nearer of 0 and π/2, so that both keep their digits.
        let from_axis = if theta.high < FRAC_PI_4 { theta } else { PI * 0.5 - theta };
        let (sine, cosine) = libm::sincos(from_axis.high);
        let (sine, cosine) =
            (TwoWords::sum(sine, cosine * from_axis.low), TwoWords::sum(cosine, -sine * from_axis.low));
        let (sine, cosine) = if theta.high < FRAC_PI_4 { (sine, cosine) } else { (cosine, sine) };
        let (phase, slope) = stieltjes_phase(n, cosine.high / sine.high);
        let step = (frequency * shift + phase) / (frequency + slope);
        // The last step is taken to first order, and φ' changes over it by about this share.
        if (step / theta.high).abs() * (step / theta.high).abs().max(slope.abs() / frequency) < NEGLIGIBLE {
            let (sine, cosine) = (sine - cosine.high * step, cosine + sine.high * step);
            return (cosine.high, (PI * sine / TwoWords::sum(frequency, slope)).high);
        }
        shift -= step;
    }
}

/// arg S and its derivative by θ, where S = Σ (½)_m² z^m / (m! (n + 3/2)_m) and z = (1 - i cot θ) / 2.
fn stieltjes_phase(n: f64, cotangent: f64) -> (f64, f64) {
    // `moment` is Σ m × term. Since dz/dθ = z (i - cot θ), that factor turns it into dS/dθ.
    let (mut term, mut sum, mut moment, mut m) = ([1.0f64, 0.0], [1.0, 0.0], [0.0, 0.0], 0.0);
    while term[0].abs() + term[1].abs() > NEGLIGIBLE {
        m += 1.0;
        let factor = 0.5 * (m - 0.5) * (m - 0.5) / (m * (n + m + 0.5));
        term = [factor * (term[0] + cotangent * term[1]), factor * (term[1] - cotangent * term[0])];
        (sum, moment) = ([sum[0] + term[0], sum[1] + term[1]], [moment[0] + m * term[0], moment[1] + m * term[1]]);
    }
    let slope = [-cotangent * moment[0] - moment[1], moment[0] - cotangent * moment[1]];
    (libm::atan(sum[1] / sum[0]), (slope[1] * sum[0] - slope[0] * sum[1]) / (sum[0] * sum[0] + sum[1] * sum[1]))
}
