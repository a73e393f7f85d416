//! From a row's start to its results.
//!
//! The parts of an integrand share one pass. A part that this does not settle is then integrated alone, in as many
//! passes as it needs. So only a lone part is ever found to fail.

use super::{Leg, March, Place, Routine, Status, Totals, slot};
use crate::math::adaptive::{Integral, Trace};

/// In log space, the shift follows the integrand to within this, which keeps every sum far from overflow.
pub const SHIFT_SLACK: f64 = 200.0;

impl March {
    /// Starts on a new row.
    pub fn start(&mut self) {
        self.unsettled = (1 << self.parts.len()) - 1;
        self.start_on(0..self.parts.len());
    }

    fn start_on(&mut self, parts: std::ops::Range<usize>) {
        (self.active, self.work, self.most_work) = (parts, 0, self.goal.tolerance.evaluations);
        self.level = f64::NEG_INFINITY;
        self.start_with_shift(0.0);
    }

    pub(super) fn start_with_shift(&mut self, shift: f64) {
        (self.inputs[slot::SHIFT], self.goal.passes) = (shift, 0);
        self.parts_mut().iter_mut().for_each(|part| part.aim = 0.0);
        self.start_pass();
    }

    fn start_pass(&mut self) {
        self.goal.passes += 1;
        self.record(|trace| *trace = Trace::default());
        self.parts_mut().iter_mut().for_each(|part| part.totals = Totals::default());
        (self.is_first, self.hint, self.blurs) = (true, 0.0, [0.0; 2]);
        self.ask_at(Routine::Segment, Place { high: f64::NEG_INFINITY, ..Place::default() });
    }

    /// Ends the row, or takes its next unsettled part.
    pub(super) fn go_on_alone(&mut self) {
        match self.unsettled.trailing_zeros() as usize {
            32 if self.traits.is_complex => self.excuse_lesser_parts(),
            32 => self.needs = None,
            next => self.start_on(next..next + 1),
        }
    }

    /// A part that is all but lost in rounding does no harm to a complex value that the other part carries.
    fn excuse_lesser_parts(&mut self) {
        for at in 0..self.parts.len() {
            let (other, own) = (self.parts[at ^ 1].result, &mut self.parts[at].result);
            let is_harmless = own.error + other.error <= self.goal.tolerance.at(other.value);
            if own.status() == Status::Unconverged && other.status() == Status::Ok && is_harmless {
                own.status = Status::Ok as u32;
            }
        }
        self.needs = None;
    }

    pub(super) fn end_pass(&mut self) {
        let is_lost = |mass: f64| mass < 1e-200 && self.level < self.inputs[slot::SHIFT] - SHIFT_SLACK;
        if self.traits.is_log && self.level.is_finite() && self.parts().iter().all(|part| is_lost(part.totals.mass)) {
            return self.start_with_shift(self.level);
        }
        let (tolerance, passes) = (self.goal.tolerance, self.goal.passes);
        for at in self.active.clone() {
            let totals @ Totals { value, mass, truncation, .. } = self.parts[at].totals;
            let (noise, error) = (totals.noise(), truncation + totals.noise());
            let is_attainable = noise <= tolerance.at(value.abs() + truncation).max(1e-12 * mass);
            let promise = tolerance.at((value.abs() - error).max(0.0));
            // Another pass is worth much more where the noise alone would meet the tolerance.
            let negligible = noise / if noise < promise { 64.0 } else { 8.0 };
            if error <= promise {
                // The estimate gets what margin the promise leaves room for.
                self.settle(at, Status::Ok, value, promise.min(2.0 * error));
            } else if self.is_shared() {
                continue;
            } else if passes < 4 && self.work < tolerance.evaluations && is_attainable && truncation > negligible {
                self.parts[at].aim = (tolerance.at(value) - noise).max(negligible) / f64::from(2 * passes);
                return self.start_pass();
            } else {
                self.settle(
                    at,
                    if error <= 1e-12 * mass { Status::Rounding } else { Status::Unconverged },
                    value,
                    error,
                );
            }
        }
        self.go_on_alone();
    }

    /// Gives up at the present panel.
    pub(super) fn fail(&mut self, status: Status) {
        let is_runaway = status == Status::Divergent && self.is_open();
        let place = self.place_of(match self.leg {
            Leg::Inward if is_runaway => 0.0,
            Leg::Outward if is_runaway => f64::INFINITY,
            _ => self.panel.near,
        });
        self.record(|trace| trace.trouble = Some(place));
        match status {
            _ if self.is_shared() => self.go_on_alone(),
            Status::Unconverged => self.finish(status, self.parts()[0].totals.value, f64::INFINITY),
            _ => self.finish(status, f64::NAN, f64::NAN),
        }
    }

    /// Gives every part at hand the same result.
    pub(super) fn finish(&mut self, status: Status, value: f64, error: f64) {
        self.active.clone().for_each(|at| self.settle(at, status, value, error));
        self.go_on_alone();
    }

    fn settle(&mut self, at: usize, status: Status, value: f64, error: f64) {
        let (value, error) =
            (value * self.sign + 0.0, if error.is_nan() && value.is_finite() { f64::INFINITY } else { error });
        let (status, value, error) =
            if self.traits.is_log { self.logarithm(status, value, error) } else { (status, value, error) };
        self.parts[at].result = Integral { value, error, evaluations: self.work as u32, status: status as u32 };
        self.unsettled &= !(1 << at);
    }

    /// A large logarithm may have all its digits even though rounding leaves the integral itself few.
    fn logarithm(&self, status: Status, value: f64, error: f64) -> (Status, f64, f64) {
        let logarithm = libm::log(value) + self.inputs[slot::SHIFT];
        let error = if error == 0.0 {
            0.0
        } else {
            -libm::log1p(-(error / value).min(1.0)) + f64::EPSILON * (logarithm.abs() + 1.0)
        };
        let is_close = error <= self.goal.tolerance.relative * logarithm.abs().max(1.0) && error.is_finite();
        match status {
            _ if value < 0.0 => (Status::Invalid, f64::NAN, f64::NAN),
            Status::Divergent | Status::Invalid => (status, f64::NAN, f64::NAN),
            _ if is_close => (Status::Ok, logarithm, error),
            _ => (if status.is_success() { Status::Rounding } else { status }, logarithm, error),
        }
    }
}
