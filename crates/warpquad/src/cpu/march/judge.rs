//! Accepting or refusing a sampled panel.

use std::f64::consts::LN_2;

use super::{
    BRINK, HORIZON, Leg, March, Profile, Routine, Status,
    guard::{Next, octaves_between, octaves_in},
    larger,
    part::{Noise, Part, Verdict},
};
use crate::math::panel::{MOST_OCTAVES, NODES, Panel, Sums, TABLES};

/// The guard calls a step tame some way before its feature is over. What is left of that is at most so many times the
/// last share that it reported.
const TAME_REMAINDER: f64 = 1024.0;

impl March {
    /// Where the noise is asked for besides at the largest term. A plain core often starts on the crest of a peak, where
    /// the noise of the argument does not show, so there it is a node on the flank.
    pub(super) fn edge_node(&self) -> usize {
        match self.leg {
            Leg::Outward => NODES - 1,
            _ if self.is_plain_core() => NODES / 4,
            _ => 0,
        }
    }

    fn is_plain_core(&self) -> bool {
        self.leg == Leg::Core && !self.is_singular
    }

    /// The distance and the Jacobian of the largest term, and of the one at the edge.
    #[inline(always)]
    fn noisy_nodes(&self) -> [(f64, f64); 2] {
        let entries = &TABLES.nodes[self.panel.octaves];
        // Beside 0/0 the first nodes are far noisier than the bulk.
        let peak = self.parts[self.noisy_part].sums.peak_node.max(if self.is_removing() { NODES / 4 } else { 0 });
        [self.panel.place(entries[peak]), self.panel.place(entries[self.edge_node()])]
    }

    #[inline(always)]
    pub(super) fn take_samples(&mut self) {
        // A sample that is 0 or not finite may be the work of an overflow on the way.
        let is_plain =
            |sums: &Sums| sums.mass < f64::INFINITY && sums.profile[0].abs().min(sums.profile[2].abs()) > 0.0;
        if !self.parts().iter().all(|part| is_plain(&part.sums)) {
            return self.ask_samples(Routine::Rescue);
        }
        self.noisy_part = self.active.start;
        self.ask_noise();
    }

    #[inline(always)]
    fn ask_noise(&mut self) {
        let [peak, edge] = self.noisy_nodes();
        self.ask(Routine::Noise, peak.0, edge.0);
    }

    /// The answers serve each later part too whose largest term is at the same node.
    #[inline(always)]
    pub(super) fn take_noise(&mut self, answer: impl Fn(usize) -> f64) {
        let ([(_, peak), (_, edge)], node) = (self.noisy_nodes(), self.parts[self.noisy_part].sums.peak_node);
        while self.noisy_part < self.active.end {
            let part = &mut self.parts[self.noisy_part];
            if part.sums.peak_node != node {
                return self.ask_noise();
            }
            let first = Routine::NOISE_ANSWERS * self.noisy_part;
            let [random, bias, at_edge] = [answer(first), answer(first + 1), answer(first + 2)];
            part.noise = Noise { random: random * peak, bias: bias * peak, at_edge: at_edge * edge };
            let is_quiet = part.noise.random + part.noise.bias + part.noise.at_edge < 1e-3 * part.sums.peak;
            if !is_quiet {
                return self.ask_samples(Routine::Rescue);
            }
            self.noisy_part += 1;
        }
        self.judge();
    }

    #[inline(always)]
    pub(super) fn judge(&mut self) {
        if let Some(part) = self.parts().iter().find(|part| !part.sums.mass.is_finite()) {
            return if part.sums.mass.is_nan() { self.meet_nan() } else { self.fail(Status::Divergent) };
        }
        // Overflow has blinded the guard, far past where the integrand vanished.
        let is_blind = self.is_stuck && self.has_vanished && self.leg == Leg::Outward && self.is_open();
        if is_blind && self.parts().iter().all(|part| part.sums.mass == 0.0) {
            return self.end_leg();
        }
        // By how many octaves the worst part's error is within what it may have, and by how many it could grow.
        let (mut is_accurate, mut margin, mut room) = (true, i32::MAX, i32::MAX);
        for at in self.active.clone() {
            let Part { sums, noise, .. } = self.parts[at];
            // The noise bounds add every rounding at its worst, and a quarter of that is a wide deviation.
            let share = if sums.peak > 0.0 { sums.mass / sums.peak } else { 1.0 };
            let random = if self.is_plain_core() { larger(noise.at_edge, noise.random) } else { noise.random };
            let of_bulk = 0.25 * (random + f64::EPSILON * sums.peak) * (share * (1.5 / NODES as f64)).sqrt();
            let of_edge = 0.5 * noise.at_edge * TABLES.weights[0][usize::from(self.leg != Leg::Core)];
            let (deviation, bias) = (of_bulk.max(of_edge), noise.bias * share);
            // The weights are rounded too, so even a constant has coefficients.
            let floor = 8.0 * deviation + 4.0 * f64::EPSILON * sums.mass + if self.is_rescued { bias } else { 0.0 };
            let allowed = self.parts[at].allowed(self.goal, sums.value);
            self.parts[at].verdict = Verdict { error: 0.0, deviation, bias };

            if self.is_removing() {
                // Only a polynomial to the last digits shows that no weak pole is there.
                if sums.last <= allowed.min(1e-14 * sums.mass).max(floor) && floor <= 1e-6 * sums.mass {
                    continue;
                }
                return self.retry_removal(sums.last / sums.mass);
            }
            if self.leg != Leg::Core && self.is_open() {
                // The integrand is being lost in its own rounding. Extrapolation may know it better.
                let (is_wide, noise) = (self.panel.octaves > 2, bias + 4.0 * deviation);
                let is_lost =
                    bias + deviation > 1e-6 * sums.mass && (noise > allowed || (self.is_rescued && !self.is_shared()));
                if is_lost {
                    let (tail, tail_error) = self.parts[at].profile.tail(None);
                    let is_better = tail_error <= noise || (tail.is_infinite() && of_bulk > 0.01 * sums.mass);
                    if is_better && (tail_error <= allowed || !is_wide) {
                        return if self.is_shared() { self.go_on_alone() } else { self.survey_rest() };
                    }
                }
                if is_wide && (is_lost || (16.0 * of_edge > allowed && of_edge > 16.0 * of_bulk)) {
                    return self.shorten(0.5, Next::SampleAgain);
                }
            }

            // Gauss's rule errs by a coefficient of twice the degree, so the last ones are a wide bound once they fall.
            let estimate = match sums.last {
                last if last <= sums.earlier / 16.0 => (last / 16.0).max(sums.earlier / 16384.0),
                last if last <= sums.earlier / 4.0 => last / 2.0,
                last => 3.0 * (last + sums.earlier),
            };
            let error = if sums.last <= floor && sums.earlier <= 256.0 * floor { 0.0 } else { estimate };
            // The error goes as a high power of the width.
            let own_margin = octaves_between(estimate, larger(floor, allowed)).clamp(-30, 49);
            self.parts[at].verdict.error = error;
            is_accurate &= error <= allowed;
            margin = margin.min(own_margin);
            room = room.min(own_margin.max(if sums.earlier <= floor { 40 } else { 0 }));
        }
        if self.is_removing() {
            self.accept(1.0);
        } else if is_accurate || self.is_stuck {
            // In log t the integrand usually gets simpler as the leg goes on.
            let (is_wide, is_inward) = (self.panel.octaves > 1, self.leg == Leg::Inward);
            let gain = if is_wide || !self.traits.has_waves { 0.05 } else { 0.022 };
            let least = if is_wide && is_inward { 2.6 } else { 0.92 };
            self.accept(least + gain * f64::from(room));
        } else if self.leg == Leg::Core {
            self.core *= if margin < -20 { 0.25 } else { 0.5 };
            self.stride = if self.traits.has_waves { 1.0 } else { 4.0 };
            self.sample_core();
        } else {
            self.shorten((0.85 + 0.02 * f64::from(margin)).max(0.4), Next::SampleAgain);
        }
    }

    fn is_removing(&self) -> bool {
        self.leg == Leg::Core && self.is_singular
    }

    /// A core with 0/0 at its anchor is one panel if shortening it helps fast, and otherwise truly singular.
    fn retry_removal(&mut self, relative_error: f64) {
        if relative_error < self.removal / 16.0 {
            (self.removal, self.core, self.stride) = (relative_error, 0.25 * self.core, 2.0);
            self.sample_core();
        } else {
            self.go_inward(self.core);
        }
    }

    #[inline(always)]
    fn accept(&mut self, growth: f64) {
        let (panel, goal, is_inward) = (self.panel, self.goal, self.leg == Leg::Inward);
        self.count_panel(true);
        let (mut is_fading, mut is_unsure, mut is_infinite) = (true, false, false);
        for part in self.parts_mut() {
            let (sums, Verdict { deviation, bias, .. }) = (part.sums, part.verdict);
            part.totals.add(sums.value, sums.mass, deviation, bias);
            let (allowed, edge) = (part.allowed(goal, 0.0), sums.profile[if is_inward { 0 } else { 2 }].abs());
            let noise = (bias + deviation) / sums.mass + 4.0 * sums.last / edge;
            part.profile = Profile { terms: sums.profile, octaves: panel.octaves, is_inward, noise };
            is_fading &= edge <= allowed * (1 + panel.octaves) as f64;
            (is_unsure, is_infinite) =
                (is_unsure | (part.hidden > allowed), is_infinite | part.totals.mass.is_infinite());
        }
        if self.is_stuck && is_unsure || is_infinite {
            return self.fail(if self.is_stuck { Status::Unconverged } else { Status::Divergent });
        }
        (self.is_stuck, self.has_vanished, self.starts_large) = (false, false, !is_fading && !self.is_shared());
        if self.leg == Leg::Core {
            return self.go_outward(self.stride);
        }
        self.t = if is_inward { panel.near } else { panel.far };
        if self.is_open() && !(1.0 / BRINK < self.t && self.t < BRINK) && (self.t > 1.0) != is_inward {
            return self.close_tails(Some(f64::from(octaves_in(self.t).abs()) * LN_2));
        }
        // A panel in t keeps its width, and one in log t its ratio.
        let keeps_width = panel.octaves == 0 && growth < 1.6;
        let shift = if keeps_width && !is_inward { panel.near / panel.far } else { 1.0 };
        self.stride = (self.stride * shift * growth).min(MOST_OCTAVES as f64);
        self.propose(if is_fading { Next::Leap } else { Next::Sample });
    }

    /// An extrapolation knows nothing of a feature that lies further on, under the noise. So the guard is asked about
    /// all the rest, from ever further out, and what it cannot rule out counts as error.
    fn survey_rest(&mut self) {
        let (near, far) = if self.leg == Leg::Inward { (0.0, self.t) } else { (self.t, HORIZON) };
        self.ask_about(Routine::Guard, Leg::Rest, Panel { near, far, octaves: 0 });
    }

    pub(super) fn take_survey(&mut self, height: f64) {
        let Panel { near, far, .. } = self.panel;
        let part = &mut self.parts_mut()[0];
        let (is_calm, share) = (height <= 1.0 / BRINK, height * if near == 0.0 { far } else { near });
        part.totals.bias += if is_calm { larger(TAME_REMAINDER * part.hidden, share) } else { share };
        part.hidden = share;
        if !is_calm && near > 0.0 && near < BRINK && part.totals.bias < part.totals.mass {
            self.panel.near *= 2.0;
            return self.ask(Routine::Guard, self.panel.near, far);
        }
        self.leg = if near == 0.0 { Leg::Inward } else { Leg::Outward };
        self.close_tails(None);
    }

    fn close_tails(&mut self, brink: Option<f64>) {
        for at in self.active.clone() {
            let (tail, error) = self.parts[at].profile.tail(brink);
            if tail.is_infinite() {
                return self.fail(Status::Divergent);
            }
            if error > self.parts[at].allowed(self.goal, tail) {
                let place = self.place_of(self.t);
                self.record(|trace| trace.trouble = Some(place));
            }
            self.parts[at].totals.add(tail, tail.abs(), 0.0, error);
        }
        self.end_leg();
    }
}
