//! One way to a derivative, on rows that have been gathered on the host.

use super::problem::Formulas;
use crate::{
    api::device::Backend,
    cpu::Cpu,
    error::Result,
    formula::Formula,
    kinds::{Kind, solver::Gathered, sum::Sum},
    math::{
        adaptive::{Integral, ROUNDING_SHARE, Tolerance},
        integrate::INTEGRAND,
        rows::Column,
        watch,
    },
    quadrature::Options,
};

/// The integral gets this share of the tolerance. If the addend cancels it, it gets the next, about all that f64 has.
const FIRST_SHARE: f64 = 0.25;
const CLOSEST: f64 = 4e-14;
/// Even alone it leaves room for the rounding of a sum.
const SHARE_ALONE: f64 = 0.99;
/// Only whether the sentinel converges matters.
const OF_A_SENTINEL: f64 = 1e-2;
/// Twice the step gives 256 times the error to a difference of the eighth order. This share of the change is counted.
const OF_A_DOUBLED_STEP: f64 = 1.0 / 16.0;

/// Some rows of a job, side by side on the host.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub backend: &'a Backend<'a>,
    pub tolerance: Tolerance,
    pub columns: &'a [Column<'a>],
    pub rows: usize,
}

impl Batch<'_> {
    pub fn integrate(&self, kind: &Kind, parts: usize) -> Result<Vec<Integral>> {
        let mut out = vec![Integral::default(); self.rows * parts];
        kind.run(self.backend, self.tolerance, self.columns, ((&mut out).into(), false))?;
        watch::check().map(|()| out)
    }

    /// Lets `work` have some of the rows, with other values in a column if there is a `change`.
    pub fn of_rows<T>(
        &self,
        rows: &[usize],
        change: Option<(usize, &dyn Fn(usize) -> f64)>,
        work: impl FnOnce(Batch) -> T,
    ) -> T {
        let mut gathered = Gathered::new(self.columns, rows.iter().copied());
        if let Some((at, value)) = change {
            gathered = gathered.instead(at, (0..rows.len()).map(value));
        }
        work(Batch { columns: &gathered.columns(), rows: rows.len(), ..*self })
    }

    /// Whether the integral converges in each row. Without one, all do.
    pub fn converges(&self, kind: Option<&Kind>) -> Result<Vec<bool>> {
        let Some(kind) = kind else { return Ok(vec![true; self.rows]) };
        let results = self.on_host(|batch| batch.within(OF_A_SENTINEL, 0.0).integrate(kind, 1))?;
        Ok(results.iter().map(|own| own.status().is_success()).collect())
    }

    pub fn within(self, relative: f64, absolute: f64) -> Self {
        Self { tolerance: Tolerance { relative, absolute, ..self.tolerance }, ..self }
    }

    /// What is only a check, or a constant, is not worth a kernel.
    fn on_host<T>(&self, work: impl FnOnce(Batch) -> T) -> T {
        match self.backend {
            Backend::Cpu(_) => work(*self),
            Backend::Gpu(_) => work(Batch { backend: &Backend::Cpu(&Cpu::default()), ..*self }),
        }
    }
}

#[derive(Debug)]
pub struct Attempt {
    integral: Kind,
    /// As an integral over [0, 1], which follows its rounding and does any integrals in it.
    addends: Option<Kind>,
    /// It holds for the rows in which this converges.
    pub sentinel: Option<Kind>,
    /// The number of the column `STRETCH`, if it is used.
    stretch: Option<usize>,
    parts: usize,
    pub has_inner_features: bool,
}

impl Attempt {
    /// The last of the `parameters` is `STRETCH`.
    pub fn new(own: Formulas, formulas: &[Formula], parameters: &[String], options: Options) -> Self {
        let over_range =
            |integrand, options| Kind::new(&[&[integrand], &formulas[INTEGRAND + 1..]].concat(), parameters, options);
        Self {
            parts: own.integrand.outputs().parts(),
            integral: over_range(own.integrand, options),
            addends: own.addends.map(|own| {
                Kind::new(&[own, Formula::number(0.0), Formula::number(1.0)], parameters, Options::default())
            }),
            sentinel: own.sentinel.map(|own| over_range(own, Options::default())),
            stretch: own.has_orders.then(|| parameters.len() - 1),
            has_inner_features: own.has_inner_features,
        }
    }

    /// Each part of each row. A derivative that cancels is judged by the `least_mass` of the part with some number.
    pub fn sums(&self, batch: Batch, least_mass: impl Fn(usize) -> f64) -> Result<Vec<Sum>> {
        let (parts, Tolerance { relative, absolute, .. }) = (self.parts, batch.tolerance);
        let mut sums = vec![Sum::EMPTY; batch.rows * parts];
        if let Some(addends) = &self.addends {
            let results =
                batch.on_host(|batch| batch.within((relative * 1e-2).max(CLOSEST), 0.0).integrate(addends, parts))?;
            sums = results.iter().map(|own| Sum::of(own, ROUNDING_SHARE * SHARE_ALONE)).collect();
        }
        let addends = sums.clone();
        let is_open = |sum: &Sum| (sum.value + sum.error).is_finite();
        let mut rows = Vec::from_iter((0..batch.rows).filter(|row| sums[row * parts..][..parts].iter().any(is_open)));
        let is_alone = self.addends.is_none() && self.stretch.is_none();
        let share = if is_alone { SHARE_ALONE } else { FIRST_SHARE };
        for (pass, relative) in [relative * share, CLOSEST].into_iter().enumerate() {
            let pieces = batch.within(relative, absolute * share).of_rows(&rows, None, |batch| self.pieces(batch))?;
            let places = rows.iter().flat_map(|row| row * parts..(row + 1) * parts);
            for (at, piece) in places.zip(pieces) {
                let mut sum = addends[at];
                sum.add(piece);
                sum.mass = sum.mass.max(least_mass(at));
                if pass == 0 || sum.error < sums[at].error {
                    sums[at] = sum;
                }
            }
            let can_gain = |sum: &Sum| !is_alone && is_open(sum) && sum.error > sum.allowed(batch.tolerance);
            rows.retain(|row| sums[row * parts..][..parts].iter().any(can_gain));
        }
        Ok(sums)
    }

    fn pieces(&self, batch: Batch) -> Result<Vec<Sum>> {
        let pieces = |batch: Batch| -> Result<Vec<_>> {
            Ok(batch
                .integrate(&self.integral, self.parts)?
                .iter()
                .map(|own| Sum::of(own, ROUNDING_SHARE * SHARE_ALONE))
                .collect())
        };
        let mut sums = pieces(batch)?;
        if let Some(at) = self.stretch {
            let doubled = batch.of_rows(&Vec::from_iter(0..batch.rows), Some((at, &|_| 2.0)), pieces)?;
            for (sum, other) in sums.iter_mut().zip(doubled) {
                let error = (sum.value - other.value).abs() * OF_A_DOUBLED_STEP;
                sum.add_all_but_value(Sum { error, mass: 0.0, is_proved: false, ..other });
            }
        }
        Ok(sums)
    }
}
