//! The outer integrand at some points, with the errors that its inner integrals give it.

use super::{Nested, inners::Inners};
use crate::{
    api::device::Backend,
    cpu::{Program, integrate::tabulate_inputs, sampled::Sample},
    error::Result,
    math::{
        adaptive::{Integral, Status, Tolerance},
        rows::Column,
    },
};

/// The work of an inner integral that fails counts so many times, which ends a hopeless row sooner.
const WASTE: u64 = 8;

/// Points in rows of some columns on the host.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    pub columns: &'a [Column<'a>],
    pub rows: &'a [usize],
    pub places: &'a [f64],
}

impl Points<'_> {
    pub fn integrate(self, inners: &Inners, backend: &Backend, tolerance: Tolerance) -> Result<Vec<Vec<Integral>>> {
        inners.integrate(backend, tolerance, (self.columns, self.rows), self.places)
    }

    /// Each output of one of an outline's programs, given each `result` at each point.
    pub fn evaluate(self, program: &Program, result: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
        tabulate_inputs(program, (self.columns, self.rows), |input, at| match input.checked_sub(1) {
            Some(own) => result(own, at),
            None => self.places[at],
        })
    }
}

impl Nested {
    /// Each part at each point. A divergent inner integral makes it infinite, and one that is not known makes its error so.
    pub(super) fn sample(&self, backend: &Backend, tolerance: Tolerance, points: Points) -> Result<Vec<Vec<Sample>>> {
        let results = points.integrate(&self.inners, backend, tolerance)?;
        let with_moved = |moved: usize, sign: f64| {
            points.evaluate(&self.integrand, |result, at| match results[result][at] {
                own if result == moved => own.value + sign * own.error.max(own.value.abs() * f64::EPSILON),
                own => own.value,
            })
        };
        let outputs = with_moved(results.len(), 0.0);
        let (values, uses) = outputs.split_at(self.outputs.parts());
        let sample = |&value: &f64| Sample { value, error: 0.0, size: value.abs(), work: 0 };
        let mut samples = Vec::from_iter(values.iter().map(|values| Vec::from_iter(values.iter().map(sample))));
        let share = self.inners.rounding_share();
        for (moved, (inner, is_used)) in results.iter().zip(uses).enumerate() {
            let [above, below] = [1.0, -1.0].map(|sign| with_moved(moved, sign));
            for (part, samples) in samples.iter_mut().enumerate() {
                for (at, (own, inner)) in samples.iter_mut().zip(inner).enumerate() {
                    own.work += u64::from(inner.evaluations) * if inner.status().is_success() { 1 } else { WASTE };
                    let (value, is_known) = (values[part][at], (inner.value + inner.error).is_finite());
                    let change = |moved: f64| if moved == value { 0.0 } else { (moved - value).abs() };
                    let error = change(above[part][at]).max(change(below[part][at]));
                    match inner.status() {
                        _ if is_used[at] == 0.0 => {}
                        Status::Invalid => own.value = f64::NAN,
                        Status::Divergent => own.value = f64::INFINITY,
                        _ if !is_known => {
                            (own.value, own.error) = (if value.is_finite() { value } else { 0.0 }, f64::INFINITY)
                        }
                        Status::Rounding => (own.error, own.size) = (own.error + error, own.size.max(error / share)),
                        _ => own.error += error,
                    }
                }
            }
        }
        Ok(samples)
    }
}
