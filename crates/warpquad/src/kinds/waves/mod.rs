//! Integrands with many oscillations, or endless ones.
//!
//! The `expansion` takes the integrand apart into waves. For each, `quadrature::quiet` finds the stretches that can be
//! left out. A `pass` lays out what remains as `pieces`, which are ordinary integrals for the `solvers`.

mod bessel;
mod expansion;
mod pass;
mod phase;
mod pieces;
mod solvers;

use std::sync::OnceLock;

use pass::{Pass, Row};
use solvers::Solvers;

use super::{
    solver::{Gathered, Shares, Solver, finish_deferred},
    sum::excuse_lesser_parts,
};
use crate::{
    api::device::Backend,
    cpu::{self, Cpu, Program},
    error::Result,
    formula::Formula,
    math::{
        adaptive::{Integral, Stages, Tolerance, Trace},
        array::Output,
        integrate::INTEGRAND,
        rows::Column,
    },
    quadrature::{Options, Problem},
};

/// Up to so many radians, sampling every oscillation is quicker: on a CPU, and on a GPU, which must wait for the host here.
pub const MOST_PHASES: [f64; 2] = [1000.0, 20_000.0];
/// If a row has more radians than this before all its Bessel functions are waves, each is taken piecewise. A radian of
/// a high order counts for more.
const LONGEST_HEAD: f64 = 30_000.0;
const SHARES: Shares = Shares { on_a_thread: 4096, row_cost: 1e4, on_a_gpu: 1 << 15 };
const MOST_PASSES: usize = 3;

#[derive(Debug)]
pub struct Waves {
    formulas: Vec<Formula>,
    parameters: Vec<String>,
    options: Options,
    /// The problem as it is, for a CPU and for a GPU. Its ordinary stage defers the rows with many oscillations.
    first: [Solver; 2],
    outline: Program,
    solvers: Solvers,
    piecewise: OnceLock<Option<Solvers>>,
}

impl Waves {
    /// `None` if the integrand has none.
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options) -> Option<Self> {
        let first =
            |most| Solver::new(Problem::new(formulas, parameters, Options { most_phase: Some(most), ..options }));
        Some(Self {
            solvers: (!options.is_log).then(|| Solvers::new(formulas, parameters, options, false)).flatten()?,
            outline: solvers::outline(formulas, parameters).ok()?,
            first: MOST_PHASES.map(first),
            piecewise: OnceLock::new(),
            formulas: formulas.to_vec(),
            parameters: parameters.to_vec(),
            options,
        })
    }

    pub fn first(&self, is_on_gpu: bool) -> &Solver {
        &self.first[usize::from(is_on_gpu)]
    }

    fn parts(&self) -> usize {
        self.formulas[INTEGRAND].outputs().parts()
    }

    /// Gives how many results are failures.
    pub fn integrate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        mut out: Output<Integral>,
    ) -> Result<usize> {
        let first = self.first(matches!(backend, Backend::Gpu(_)));
        let has_ordinary = first.job.problem.ordinary().is_some();
        if has_ordinary && first.run((backend, Stages::Ordinary), tolerance, columns, (out.reborrow(), true))? == 0 {
            return Ok(0);
        }
        finish_deferred(
            backend,
            (columns, out, self.parts()),
            (SHARES, !has_ordinary),
            |backend, columns, start, out| self.finish(backend, tolerance, (columns, start), out),
        )
    }

    /// The rows with these `numbers`, by the solvers that they need.
    fn sorted(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        numbers: &[usize],
    ) -> [(&Solvers, Vec<Row>); 2] {
        let gathered = Gathered::new(columns, numbers.iter().copied());
        let least = 0.5 * MOST_PHASES[usize::from(matches!(backend, Backend::Gpu(_)))];
        let mut sorted = [(); 2].map(|()| (&self.solvers, vec![]));
        for (&number, [lower, upper, phase, head]) in
            numbers.iter().zip(cpu::integrate::of_rows(&self.outline, &gathered.columns(), numbers.len()))
        {
            let is_plain = phase < least || lower.is_nan() || upper.is_nan();
            // A term without a wave adds up over the range, and one with a wave only over a radian or so.
            let larger =
                if self.solvers.steady.is_some() && phase.is_finite() { (phase / least).max(1.0) } else { 1.0 };
            sorted[usize::from(!is_plain && head > LONGEST_HEAD)].1.push(Row::new(
                number,
                [lower, upper],
                tolerance,
                !is_plain,
                larger,
            ));
        }
        if !sorted[1].1.is_empty() {
            let piecewise =
                self.piecewise.get_or_init(|| Solvers::new(&self.formulas, &self.parameters, self.options, true));
            sorted[1].0 = piecewise.as_ref().unwrap_or(&self.solvers);
        }
        sorted
    }

    /// Integrates the deferred rows among those from `start` on.
    fn finish(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        (columns, start): (&[Column], usize),
        out: &mut [Integral],
    ) -> Result<()> {
        let (parts, is_complex) = (self.parts(), self.formulas[INTEGRAND].outputs().is_complex);
        let numbers =
            Vec::from_iter(out.iter().step_by(parts).zip(start..).filter(|own| own.0.is_deferred()).map(|own| own.1));
        for (solvers, mut rows) in self.sorted(backend, tolerance, columns, &numbers) {
            for is_first in (0..MOST_PASSES).map(|passes| passes == 0) {
                if rows.is_empty() {
                    break;
                }
                let pass = Pass { solvers, backend, tolerance, columns, rows: &rows, parts, options: self.options };
                let mut plan = pass.plan()?;
                let results = pass.integrate(&mut plan)?;
                let outcomes = results.chunks(parts).zip(plan.sums.chunks(parts)).zip(&plan.is_split);
                for (mut row, ((results, sums), &is_split)) in std::mem::take(&mut rows).into_iter().zip(outcomes) {
                    let out = &mut out[(row.number - start) * parts..][..parts];
                    row.work = row.work.saturating_add(sums[0].evaluations);
                    for (out, new) in out.iter_mut().zip(results) {
                        let is_better = is_first || (new.status(), new.error) < (out.status(), out.error);
                        *out = Integral { evaluations: row.work, ..if is_better { *new } else { *out } };
                    }
                    if is_complex {
                        excuse_lesser_parts(out, tolerance);
                    }
                    rows.extend((is_split && row.aim_lower(tolerance, sums, out)).then_some(row));
                }
            }
        }
        Ok(())
    }

    pub fn trace(&self, cpu: &Cpu, tolerance: Tolerance, columns: &[Column], number: usize) -> Result<Trace> {
        let backend = &Backend::Cpu(cpu);
        let sorted = self.sorted(backend, tolerance, columns, &[number]);
        let (solvers, rows) = sorted.iter().find(|own| !own.1.is_empty()).expect("the row is in one");
        Pass { solvers, backend, tolerance, columns, rows, parts: self.parts(), options: self.options }.trace(cpu)
    }
}
