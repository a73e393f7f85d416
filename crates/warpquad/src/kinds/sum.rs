//! An integral as the sum of pieces, and the status that this earns.

use crate::math::adaptive::{Integral, ROUNDING_SHARE, Status, Tolerance};

#[derive(Clone, Copy)]
pub struct Sum {
    pub value: f64,
    pub error: f64,
    /// The integral of |f| is at least about this.
    pub mass: f64,
    pub evaluations: u32,
    /// The worst status of a piece that has no finite error. It is the status of the whole.
    pub failure: Status,
    pub is_proved: bool,
}

impl Sum {
    pub const EMPTY: Self =
        Self { value: 0.0, error: 0.0, mass: 0.0, evaluations: 0, failure: Status::Ok, is_proved: true };

    /// A piece that missed a tolerance of its own may still be good enough for the whole. One that is `Rounding` has an error
    /// of at most this `share` of its mass.
    #[inline(always)]
    pub fn of(piece: &Integral, share: f64) -> Self {
        let Integral { value, error, evaluations, .. } = *piece;
        let of_rounding = if piece.status() == Status::Rounding { error / share } else { 0.0 };
        let failure = if (value + error).is_finite() { Status::Ok } else { piece.status().max(Status::Unconverged) };
        Self { value, error, mass: value.abs().max(of_rounding), evaluations, failure, is_proved: piece.is_proved() }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.value += other.value;
        self.error += self.value.abs() * (0.5 * f64::EPSILON);
        self.add_all_but_value(other);
    }

    #[inline(always)]
    pub fn add_all_but_value(&mut self, other: Self) {
        self.error += other.error;
        self.mass += other.mass;
        self.evaluations = self.evaluations.saturating_add(other.evaluations);
        self.failure = self.failure.max(other.failure);
        self.is_proved &= other.is_proved;
    }

    /// The error that it may have, by the least that it can be.
    #[inline(always)]
    pub fn allowed(&self, tolerance: Tolerance) -> f64 {
        tolerance.at((self.value.abs() - self.error).max(0.0))
    }

    #[inline(always)]
    pub fn result(&self, tolerance: Tolerance) -> Integral {
        self.result_with(tolerance, ROUNDING_SHARE)
    }

    /// It is `Rounding` only if its error is at most this `share` of its mass.
    #[inline(always)]
    pub fn result_with(&self, tolerance: Tolerance, share: f64) -> Integral {
        let status = match self.failure {
            Status::Ok if self.value.is_infinite() => Status::Divergent,
            Status::Ok if self.error <= self.allowed(tolerance) => Status::Ok,
            Status::Ok if self.error <= self.mass * share => Status::Rounding,
            failure => failure.max(Status::Unconverged),
        };
        let (value, error) = match self.failure.max(status) {
            Status::Divergent | Status::Invalid => (f64::NAN, f64::NAN),
            _ => (self.value, if self.failure == Status::Ok { self.error } else { f64::INFINITY }),
        };
        let proved = u16::from(self.is_proved && status.is_success());
        Integral { value, error, evaluations: self.evaluations, status: status as u16, proved }
    }
}

/// A part that is all but lost in rounding does no harm to a complex value that the other part carries.
pub fn excuse_lesser_parts(parts: &mut [Integral], tolerance: Tolerance) {
    for at in 0..parts.len() {
        let (own, other) = (parts[at], parts[at ^ 1]);
        if own.status() == Status::Unconverged
            && other.status() == Status::Ok
            && own.error + other.error <= tolerance.at(other.value)
        {
            parts[at].status = Status::Ok as u16;
        }
    }
}
