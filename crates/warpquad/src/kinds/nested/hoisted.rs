//! Inner integrals that ignore x. Each is done once for a row, and is then a parameter.

use super::inners::{Inners, tolerances};
use crate::{
    api::device::Backend,
    error::Result,
    formula::nested::Nest,
    kinds::{
        Kind,
        solver::{Gathered, Shares, finish_deferred},
    },
    math::{
        adaptive::{Integral, Status, Tolerance},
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
    is_log: bool,
}

impl Hoisted {
    pub fn new(nest: &Nest, parameters: &[String], options: Options) -> Self {
        let results = nest.inners.iter().flat_map(|inner| &inner.results);
        let all = Vec::from_iter(parameters.iter().chain(results).cloned());
        Self {
            inners: Inners::new(nest, parameters),
            rest: Kind::new(&nest.formulas, &all, options),
            parts: nest.formulas[0].outputs().parts(),
            is_log: options.is_log,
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
            let mut trials = rest[row * trials * self.parts + part..].iter().step_by(self.parts).take(trials);
            let first = *trials.next().expect("there is one");
            let mut own = first;
            for (moved, inner) in trials.zip(found.iter().map(|results| results[row])) {
                own.evaluations = own.evaluations.saturating_add(moved.evaluations).saturating_add(inner.evaluations);
                own.proved &= inner.proved;
                if !(inner.value + inner.error).is_finite() {
                    return Integral { value: f64::NAN, error: inner.error, status: inner.status, proved: 0, ..own };
                }
                own.error += if moved.value == first.value { 0.0 } else { (moved.value - first.value).abs() };
                own.error +=
                    if first.status() == Status::Ok { first.error + moved.error } else { 0.0 } / found.len() as f64;
            }
            let allowed = if self.is_log {
                outer.relative * own.value.abs().max(1.0)
            } else {
                outer.at((own.value.abs() - own.error).max(0.0))
            };
            let status = match first.status() {
                Status::Divergent | Status::Invalid => first.status(),
                _ if own.error <= allowed => Status::Ok,
                // The difference is within the rounding, which the first error already covers.
                Status::Rounding if own.error <= 2.0 * first.error => {
                    return Integral { error: first.error, status: first.status, ..own };
                }
                _ => Status::Unconverged,
            };
            Integral { status: status as u16, proved: own.proved & u16::from(status.is_success()), ..own }
        };
        Ok((0..rows.len() * self.parts).map(result).collect())
    }
}
