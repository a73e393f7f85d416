//! The derivatives of an integral in log space: those of ∫ e^(g - L) over that integral, with L its logarithm.

use super::{Gradient, SHARES, attempt::Batch, problem, without_best_effort};
use crate::{
    api::device::Backend,
    error::Result,
    formula::Formula,
    kinds::{
        Kind,
        solver::{Gathered, finish_deferred},
        sum::Sum,
    },
    math::{
        adaptive::{Integral, ROUNDING_SHARE, Status, Tolerance},
        array::Output,
        integrate::INTEGRAND,
        rows::Column,
    },
    quadrature::Options,
};

#[derive(Debug)]
pub struct LogGradient {
    pub value: Kind,
    shifted: Gradient,
}

impl LogGradient {
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options, names: &[String]) -> Self {
        let shifts = (0..formulas[INTEGRAND].outputs().parts()).map(|part| format!("{}{part}", problem::SHIFT));
        let all = Vec::from_iter(parameters.iter().cloned().chain(shifts));
        let shifted = [&[problem::shifted(&formulas[INTEGRAND])], &formulas[INTEGRAND + 1..]].concat();
        Self {
            value: Kind::new(formulas, parameters, options),
            shifted: Gradient::new(&shifted, &all, Options { is_log: false, ..options }, names),
        }
    }

    pub fn integrate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        out: Output<Integral>,
    ) -> Result<usize> {
        let (parts, each) = (self.shifted.parts, self.shifted.parts * (1 + self.shifted.derivatives.len()));
        finish_deferred(backend, (columns, out, each), (SHARES, true), |backend, columns, start, out| {
            let (rows, mut gathered) = (out.len() / each, Gathered::new(columns, start..start + out.len() / each));
            let logs =
                Batch { backend, tolerance, columns: &gathered.columns(), rows }.integrate(&self.value, parts)?;
            for part in 0..parts {
                // A part without a logarithm must not spoil the others.
                gathered = gathered.with(logs.iter().skip(part).step_by(parts).map(|log| log.success().unwrap_or(0.0)));
            }
            let closer = Tolerance { relative: tolerance.relative / 4.0, ..tolerance };
            self.shifted.integrate(backend, closer, &gathered.columns(), (&mut *out).into())?;
            for (row, logs) in out.chunks_mut(each).zip(logs.chunks(parts)) {
                for at in (0..each).rev() {
                    row[at] = if at < parts {
                        logs[at]
                    } else {
                        quotient(row[at], [row[at % parts], logs[at % parts]], tolerance)
                    };
                }
            }
            Ok(())
        })
    }
}

fn quotient(slope: Integral, [integral, log]: [Integral; 2], tolerance: Tolerance) -> Integral {
    let least = integral.value - integral.error;
    let failure = [slope, integral, log].iter().map(Integral::status).max().filter(|own| !own.is_success());
    let failure = failure.unwrap_or(if least > 0.0 && log.value.is_finite() { Status::Ok } else { Status::Invalid });
    let (own, value) = (Sum::of(&slope, ROUNDING_SHARE / 2.0), slope.value / integral.value);
    let error = (slope.error + value.abs() * integral.error) / least;
    let is_proved = own.is_proved && integral.is_proved();
    without_best_effort(Sum { value, error, mass: own.mass / least, failure, is_proved, ..own }.result(tolerance))
}
