//! What lies past the last panel of an open end, where f64 has no more points or no more digits.

use std::f64::consts::LN_2;

use super::panel::{PROFILE_NODES, TABLES};

/// Three terms of the last panel in log t.
#[derive(Clone, Copy, Default)]
pub struct Profile {
    pub terms: [f64; 3],
    /// 0 if the last panel was of no use.
    pub octaves: usize,
    pub is_inward: bool,
    /// The terms' relative error.
    pub noise: f64,
}

impl Profile {
    /// The integral of the rest, and its error. It is infinite if the terms do not fall fast enough to have one.
    ///
    /// In u = ±log t, a power of t is exp(-r u), with a tail of 1/r. A rate that drifts as r' = -k r², as that of
    /// 1/(x log² x) does, has a tail of 1/(r (1 - k)). The drift's share counts as error too.
    ///
    /// `brink` is u, if the leg has come to the end of f64. A rate that still falls there is trusted only if it does so
    /// as a power of u would make it: any other may be a slower power of t taking over, whose tail can be anything.
    pub fn tail(&self, brink: Option<f64>) -> (f64, f64) {
        let span = self.octaves as f64 * LN_2;
        let mut places = PROFILE_NODES.map(|node| span * TABLES.nodes[0][node]);
        let mut terms = self.terms;
        if self.is_inward {
            (places, terms) = ([span - places[2], span - places[1], span - places[0]], [terms[2], terms[1], terms[0]]);
        }
        if span > 0.0 && terms[2] == 0.0 {
            return (0.0, 0.0);
        }
        let rate = |from: usize| libm::log(terms[from] / terms[from + 1]) / (places[from + 1] - places[from]);
        let (earlier, later) = (rate(0), rate(1));
        let blur = 8.0 * (self.noise + f64::EPSILON) / span;
        if !(earlier + later + blur).is_finite() {
            return (0.0, f64::INFINITY);
        }
        let drift = (1.0 / later - 1.0 / earlier) / (0.5 * (places[2] - places[0]));
        let is_drifting = (earlier - later).abs() > blur;
        if later <= blur || (is_drifting && drift > 0.95) {
            return (f64::INFINITY, f64::INFINITY);
        }
        let drift = if is_drifting { drift } else { 0.0 };
        let is_unknown = drift > 0.0 && brink.is_some_and(|u| (drift * later * u - 1.0).abs() > 0.3);
        let rate = 1.0 / (1.0 / later + drift * (span - 0.5 * (places[1] + places[2])));
        let tail_at = |rate: f64| terms[2] / span * libm::exp(-rate * (span - places[2])) / rate;
        let (tail, plain) = (tail_at(rate) / (1.0 - drift), tail_at(later));
        let error = 1.25 * (tail - plain).abs() + tail.abs() * (2.0 * blur / later + self.noise);
        (tail, if is_unknown { f64::INFINITY } else { error })
    }
}
