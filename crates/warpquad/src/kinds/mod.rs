//! Kinds of integral that are made of plainer ones. Each turns its rows into rows for a `solver`, and joins their results.
//!
//! `waves` leaves out the stretches on which an integrand cancels itself, `nested` samples an integrand that holds
//! integrals, and `running` adds up the gaps between points.

mod nested;
pub mod running;
pub mod solver;
mod sum;
mod waves;

use std::sync::Arc;

use nested::{Hoisted, Nested};
use solver::Solver;
use waves::Waves;

use crate::{
    api::device::Backend,
    cpu::{self, Cpu},
    error::Result,
    formula::{Formula, nested::Nest},
    math::{
        adaptive::{Integral, Stages, Tolerance, Trace},
        array::Output,
        rows::Column,
    },
    quadrature::{Options, Problem},
};

/// An integral, ready to be run in the way that its formulas call for.
#[derive(Debug, Clone)]
pub enum Kind {
    Plain(Arc<Solver>),
    Waves(Arc<Waves>),
    Hoisted(Arc<Hoisted>),
    Nested(Arc<Nested>),
}

impl Kind {
    /// Every name in the `formulas` but x must be among the `parameters`.
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options) -> Self {
        if !formulas.iter().any(Formula::has_integrals) {
            let plain = || Self::Plain(Solver::new(Problem::new(formulas, parameters, options)).into());
            return Waves::new(formulas, parameters, options).map_or_else(plain, |waves| Self::Waves(waves.into()));
        }
        match [Nest::of(formulas, |has_x| !has_x), Nest::of(formulas, |_| true)] {
            [_, all] if all.inners.is_empty() => Self::new(&all.formulas, parameters, options),
            [constant, all] if constant.inners.is_empty() => {
                Self::Nested(Nested::new(formulas, &all, parameters, options).into())
            }
            [constant, _] => Self::Hoisted(Hoisted::new(&constant, parameters, options).into()),
        }
    }

    /// Gives how many results are failures. A plain integral on a CPU counts only if it is asked to.
    pub fn run(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        (out, counts): (Output<Integral>, bool),
    ) -> Result<usize> {
        match self {
            _ if out.len == 0 => Ok(0),
            Self::Plain(solver) => solver.run((backend, Stages::All), tolerance, columns, (out, counts)),
            Self::Waves(waves) => waves.integrate(backend, tolerance, columns, out),
            Self::Hoisted(hoisted) => hoisted.integrate(backend, tolerance, columns, out),
            Self::Nested(nested) => nested.integrate(backend, tolerance, columns, out),
        }
    }

    /// The solver that most of the work meets first on a CPU.
    pub fn first(&self) -> &Solver {
        match self {
            Self::Plain(solver) => solver,
            Self::Waves(waves) => waves.first(false),
            Self::Hoisted(hoisted) => hoisted.rest.first(),
            Self::Nested(nested) => nested.cubature.as_ref().unwrap_or_else(|| nested.inners.first()),
        }
    }

    /// How one row of columns on the host is integrated, for its first part.
    pub fn trace(&self, cpu: &Cpu, tolerance: Tolerance, columns: &[Column], row: usize) -> Result<Trace> {
        match self {
            Self::Plain(solver) => Ok(cpu::adaptive::trace(cpu, &solver.job, tolerance, columns, row)),
            Self::Waves(waves) => waves.trace(cpu, tolerance, columns, row),
            Self::Hoisted(hoisted) => {
                let own = hoisted.of_row(&Backend::Cpu(cpu), tolerance, columns, row)?;
                hoisted.rest.trace(cpu, tolerance, &own.columns(), 0)
            }
            Self::Nested(nested) => nested.trace(&Backend::Cpu(cpu), tolerance, columns, row),
        }
    }
}
