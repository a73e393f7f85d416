//! Inner integrals that ignore x. Each is done once for a row, and is then a parameter.

use super::inners::{Inners, above_underflow, tolerances};
use crate::{
    api::device::Backend,
    error::Result,
    formula::nested::Nest,
    kinds::{
        Kind,
        solver::{Gathered, Shares, finish_deferred},
        sum::Sum,
    },
    math::{
        adaptive::{Integral, ROUNDING_SHARE, Status, Tolerance},
        array::Output,
        rows::Column,
    },
    quadrature::Options,
};

const SHARES: Shares = Shares { on_a_thread: 1024, row_cost: 2e3, on_a_gpu: 1 << 16 };
/// Three errors of the rest count in the whole: its own, and both of those in a difference.
const SHARE_OF_REST: f64 = 0.125;

#[derive(Debug)]
pub struct Hoisted {
    pub inners: Inners,
    /// The integral whose last parameters are their results.
    pub rest: Kind,
    parts: usize,
    options: Options,
}

impl Hoisted {
    pub fn new(nest: &Nest, parameters: &[String], options: Options) -> Self {
        let results = nest.inners.iter().flat_map(|inner| &inner.results);
        let all = Vec::from_iter(parameters.iter().chain(results).cloned());
        Self {
            inners: Inners::new(nest, parameters, options),
            rest: Kind::new(&nest.formulas, &all, Options { enclosing: options.enclosing + 1, ..options }),
            parts: nest.formulas[0].outputs().parts(),
            options,
        }
    }

    /// Gives how many results are failures.
    pub fn integrate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        out: Output<Integral>,
    ) -> Result<usize> {
        finish_deferred(backend, (columns, out, self.parts), (SHARES, true), |backend, columns, start, out| {
            let mut rows = Vec::from_iter(start..start + out.len() / self.parts);
            for inner in tolerances(tolerance) {
                let (results, mut again) = (self.pass(backend, [tolerance, inner], columns, &rows)?, vec![]);
                for (&row, own) in rows.iter().zip(results.chunks(self.parts)) {
                    out[(row - start) * self.parts..][..self.parts].copy_from_slice(own);
                    again.extend(
                        own.iter()
                            .any(|own| own.status() == Status::Unconverged && own.error.is_finite())
                            .then_some(row),
                    );
                }
                rows = again;
            }
            Ok(())
        })
    }

    /// One row's columns, with the results after them.
    pub fn of_row<'a>(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &'a [Column<'a>],
        row: usize,
    ) -> Result<Gathered<'a>> {
        let found = self.inners.integrate(backend, tolerances(tolerance)[0], (columns, &[row]), &[])?;
        Ok(found
            .iter()
            .fold(Gathered::new(columns, [row].into_iter()), |all, own| all.with([own[0].value].into_iter())))
    }

    /// The rest is done as it is, and then with each inner result moved by its error.
    fn pass(
        &self,
        backend: &Backend,
        [outer, inner]: [Tolerance; 2],
        columns: &[Column],
        rows: &[usize],
    ) -> Result<Vec<Integral>> {
        let found = self.inners.integrate(backend, inner, (columns, rows), &[])?;
        let trials = 1 + found.len();
        let mut all = Gathered::new(columns, rows.iter().flat_map(|&row| std::iter::repeat_n(row, trials)));
        for (results, moved) in found.iter().zip(1..) {
            all = all.with(results.iter().flat_map(|own| {
                (0..trials).map(move |trial| own.value + if trial == moved { own.error } else { 0.0 })
            }));
        }
        let tighter =
            Tolerance { relative: outer.relative * SHARE_OF_REST, absolute: outer.absolute * SHARE_OF_REST, ..outer };
        let mut rest = vec![Integral::default(); rows.len() * trials * self.parts];
        self.rest.run(backend, tighter, &all.columns(), ((&mut rest).into(), false))?;
        let result = |at: usize| {
            let (row, part) = (at / self.parts, at % self.parts);
            let own = &rest[row * trials * self.parts + part..];
            let moved = own.iter().step_by(self.parts).skip(1);
            self.joined(outer, own[0], moved.copied().zip(found.iter().map(|results| results[row])))
        };
        Ok((0..rows.len() * self.parts).map(result).collect())
    }

    /// The result, given the `first` trial and each other one with the inner result that it moves.
    fn joined(
        &self,
        tolerance: Tolerance,
        first: Integral,
        trials: impl Iterator<Item = (Integral, Integral)>,
    ) -> Integral {
        let (mut sum, mut of_trials) = (Sum::of(&first, self.inners.rounding_share()), 0f64);
        for (moved, inner) in trials {
            let error = if moved.value == first.value { 0.0 } else { (moved.value - first.value).abs() };
            let mass = if inner.status() == Status::Rounding { error / self.inners.rounding_share() } else { 0.0 };
            let evaluations = inner.evaluations.saturating_add(moved.evaluations);
            let own = Sum::of(&inner, ROUNDING_SHARE);
            if own.failure != Status::Ok {
                return Sum { value: first.value, ..own }.result(tolerance);
            }
            let failure = if error.is_nan() { Status::Unconverged } else { Status::Ok };
            sum.add_all_but_value(Sum { error, mass, evaluations, failure, ..own });
            of_trials = of_trials.max(moved.error);
        }
        // Truncation may hide a part of each difference. Rounding is all but the same in every trial.
        sum.error += if first.status() == Status::Ok { first.error + of_trials } else { 0.0 };
        let of_logarithm = Tolerance { absolute: tolerance.relative, ..tolerance };
        let tolerance = if self.options.is_log { of_logarithm } else { above_underflow(tolerance) };
        sum.result_with(tolerance, self.options.rounding_share())
    }
}
