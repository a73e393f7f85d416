//! Kinds of integral that are made of plainer ones. Each turns its rows into rows for a `solver`, and joins their results.
//!
//! `waves` leaves out the stretches on which an integrand cancels itself, `nested` samples an integrand that holds
//! integrals, `running` adds up the gaps between points, and `gradient` adds derivatives.

pub mod gradient;
mod nested;
pub mod running;
pub mod solver;
mod sum;
mod waves;

use std::sync::Arc;

use gradient::{Gradient, LogGradient};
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
    Gradient(Arc<Gradient>),
    LogGradient(Arc<LogGradient>),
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

    /// The same with the derivatives by the parameters that have these `names`, if there are any.
    pub fn with_gradient(formulas: &[Formula], parameters: &[String], options: Options, names: &[String]) -> Self {
        match names {
            [] => Self::new(formulas, parameters, options),
            _ if options.is_log => Self::LogGradient(LogGradient::new(formulas, parameters, options, names).into()),
            _ => Self::Gradient(Gradient::new(formulas, parameters, options, names).into()),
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
            Self::Gradient(gradient) => gradient.integrate(backend, tolerance, columns, out),
            Self::LogGradient(gradient) => gradient.integrate(backend, tolerance, columns, out),
        }
    }

    /// The same, but where kernels alone can finish every row, it does not wait for a GPU.
    pub fn enqueue(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        out: Output<Integral>,
    ) -> Result<()> {
        let queued = (backend, Stages::Queued);
        match (self, matches!(backend, Backend::Gpu(_)) && out.len > 0) {
            (Self::Plain(solver), true) => solver.run(queued, tolerance, columns, (out, false)),
            (Self::Gradient(gradient), true) if let Some(solver) = gradient.unaided() => {
                gradient.with_columns(columns, |columns| solver.run(queued, tolerance, columns, (out, false)))
            }
            _ => self.run(backend, tolerance, columns, (out, false)),
        }
        .map(drop)
    }

    /// The solver that most of the work meets first on a CPU.
    pub fn first(&self) -> &Solver {
        match self {
            Self::Plain(solver) => solver,
            Self::Waves(waves) => waves.first(false),
            Self::Hoisted(hoisted) => hoisted.rest.first(),
            Self::Nested(nested) => nested.cubature.as_ref().unwrap_or_else(|| nested.inners.first()),
            Self::Gradient(gradient) => gradient.joint(false).unwrap_or_else(|| gradient.value.first()),
            Self::LogGradient(gradient) => gradient.value.first(),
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
            Self::Gradient(gradient) => {
                gradient.with_columns(columns, |all| gradient.value.trace(cpu, tolerance, all, row))
            }
            Self::LogGradient(gradient) => gradient.value.trace(cpu, tolerance, columns, row),
        }
    }
}
