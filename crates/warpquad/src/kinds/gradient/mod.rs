//! Derivatives of an integral by its parameters.
//!
//! `tangent` is the chain rule. A `level` turns the derivative of an integral into another integral, plus terms for its
//! limits and for the jumps among its `features`; with a `velocity`, singular points may move too. `problem` writes
//! these as formulas. Most rows get the value and every derivative from one joint pass. For the rest each `derivative`
//! makes one `attempt` after another, and looks at both sides of the parameter where there are `ties`.

mod attempt;
mod derivative;
mod features;
mod level;
mod logarithm;
mod problem;
mod tangent;
mod ties;
mod velocity;

use attempt::Batch;
use derivative::Derivative;
pub use logarithm::LogGradient;
pub use problem::{on_unit_range, slope_tables};

use super::{
    Kind,
    solver::{Gathered, Shares, Solver, finish_deferred},
    sum::excuse_lesser_parts,
    waves::MOST_PHASES,
};
use crate::{
    api::device::Backend,
    error::Result,
    formula::{Formula, MAX_PARTS},
    math::{
        adaptive::{Integral, Stages, Tolerance},
        array::Output,
        integrate::INTEGRAND,
        rows::{Column, Values},
        table::{Table, Words},
    },
    quadrature::{Options, Problem},
};

const SHARES: Shares = Shares { on_a_thread: 1024, row_cost: 1e4, on_a_gpu: 1 << 16 };
const MOST_STRETCH: usize = 64;

#[derive(Debug)]
pub struct Gradient {
    pub value: Kind,
    formulas: Vec<Formula>,
    /// The user's, then the derivative of each of the `tables`, then `STRETCH`.
    parameters: Vec<String>,
    tables: Vec<usize>,
    options: Options,
    /// Of the value.
    parts: usize,
    is_nested: bool,
    /// For a CPU and for a GPU. Its general stage is used only if it `is_complete`, and the host may not wait.
    joint: Option<[Solver; 2]>,
    is_complete: bool,
    derivatives: Vec<Derivative>,
}

/// The derivatives of the tables among some columns.
pub fn slopes_of<'a>(tables: impl Iterator<Item = Column<'a>>) -> Result<Vec<Table>> {
    tables.map(|column| Table::of_slopes(Words(column.values.array().expect("it is a table").on_host()))).collect()
}

impl Gradient {
    /// Each of the `names` is among the `parameters`.
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options, names: &[String]) -> Self {
        let number = |name: &String| parameters.iter().position(|own| own == name).expect("it is a parameter");
        let (slopes, tables): (Vec<_>, Vec<_>) =
            slope_tables(formulas).into_iter().map(|[slope, name]| (slope, number(&name))).unzip();
        let all = [parameters, &slopes, &[problem::STRETCH.into()]].concat();
        let (value, parts) = (Kind::new(formulas, &all, options), formulas[INTEGRAND].outputs().parts());
        let is_nested = formulas.iter().any(Formula::has_integrals);
        let joint =
            (!is_nested && parts * (1 + names.len()) <= MAX_PARTS).then(|| problem::joint(formulas, names)).flatten();
        let is_complete =
            joint.as_ref().is_some_and(|own| own.is_complete) && matches!(value, Kind::Plain(_)) && tables.is_empty();
        let joint = joint.filter(|own| !(own.must_be_smooth && options.is_principal)).map(|own| {
            let formulas = [&[own.integrand], &formulas[INTEGRAND + 1..]].concat();
            MOST_PHASES.map(|most| {
                let most_phase = matches!(value, Kind::Waves(_)).then_some(most);
                let options = Options { is_smooth: own.must_be_smooth, most_phase, ..options };
                Solver::new(Problem::new(&formulas, &all, options).with_derivatives(names.len(), own.addends.clone()))
            })
        });
        let derivatives = names.iter().map(|name| Derivative::new(number(name))).collect();
        Self {
            value,
            formulas: formulas.to_vec(),
            parameters: all,
            tables,
            options,
            parts,
            is_nested,
            joint,
            is_complete,
            derivatives,
        }
    }

    pub fn joint(&self, is_on_gpu: bool) -> Option<&Solver> {
        self.joint.as_ref().map(|own| &own[usize::from(is_on_gpu)]).filter(|own| own.job.problem.ordinary().is_some())
    }

    /// The solver that can finish every row on a GPU, with no help from the host.
    pub fn unaided(&self) -> Option<&Solver> {
        self.joint.as_ref().filter(|_| self.is_complete).map(|own| &own[1])
    }

    /// Lets `work` have a column for each of the parameters.
    pub fn with_columns<T>(&self, columns: &[Column], work: impl FnOnce(&[Column]) -> Result<T>) -> Result<T> {
        let slopes = slopes_of(self.tables.iter().map(|&at| columns[at]))?;
        let further = slopes.iter().map(Values::from).chain([Values::Constant(1.0)]).map(Column::constant);
        work(&Vec::from_iter(columns.iter().copied().chain(further)))
    }

    /// A row has the value's parts, and then those of each derivative. Gives how many results are failures.
    pub fn integrate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        mut out: Output<Integral>,
    ) -> Result<usize> {
        self.with_columns(columns, |columns| {
            let joint = self.joint(matches!(backend, Backend::Gpu(_)));
            let each = self.parts * (1 + self.derivatives.len());
            let first =
                |joint: &Solver| joint.run((backend, Stages::Ordinary), tolerance, columns, (out.reborrow(), true));
            let deferred = joint.map(first).transpose()?;
            if deferred == Some(0) {
                return Ok(0);
            }
            // Where few rows are left, a thread takes a longer stretch, so that they fill its lanes.
            let stretch = deferred.map_or(1, |deferred| (out.len / each / deferred).clamp(1, MOST_STRETCH));
            let shares = Shares {
                on_a_thread: SHARES.on_a_thread * stretch,
                row_cost: SHARES.row_cost / stretch as f64,
                ..SHARES
            };
            finish_deferred(backend, (columns, out, each), (shares, joint.is_none()), |backend, columns, start, out| {
                let mut rows = Vec::from_iter(out.chunks_mut(each).zip(start..).filter(|own| own.0[0].is_deferred()));
                let gathered = Gathered::new(columns, Vec::from_iter(rows.iter().map(|own| own.1)).into_iter());
                self.finish(Batch { backend, tolerance, columns: &gathered.columns(), rows: rows.len() }, &mut rows)
            })
        })
    }

    fn finish(&self, batch: Batch, rows: &mut [(&mut [Integral], usize)]) -> Result<()> {
        let mut write = |number: usize, results: &[Integral]| {
            for ((row, _), own) in rows.iter_mut().zip(results.chunks(self.parts)) {
                row[number * self.parts..][..self.parts].copy_from_slice(own);
            }
        };
        let values = batch.integrate(&self.value, self.parts)?;
        write(0, &values);
        for (number, derivative) in self.derivatives.iter().enumerate() {
            let mut results =
                Vec::from_iter(derivative.sums(self, batch, &values)?.iter().map(|sum| sum.result(batch.tolerance)));
            if self.formulas[INTEGRAND].outputs().is_complex {
                excuse_lesser_parts(&mut results, batch.tolerance);
            }
            write(1 + number, &Vec::from_iter(results.into_iter().map(without_best_effort)));
        }
        Ok(())
    }
}

/// A derivative that has failed may lack a whole term, so it has no value at all.
fn without_best_effort(result: Integral) -> Integral {
    if result.status().is_success() { result } else { Integral { value: f64::NAN, error: f64::NAN, ..result } }
}

/// The most parameters that are added to the user's.
pub fn further_parameters(formulas: &[Formula]) -> usize {
    slope_tables(formulas).len() + formulas[INTEGRAND].outputs().parts() + 1
}
