//! The derivative by one parameter, for the rows that the joint pass leaves: each manner in turn, and then a look at
//! both sides of the parameter.

use std::sync::OnceLock;

use super::{
    Gradient,
    attempt::{Attempt, Batch},
    problem,
    tangent::Manner,
};
use crate::{
    cpu::{self, Program},
    error::Result,
    formula::Tape,
    kinds::{Kind, sum::Sum},
    math::{
        adaptive::{Integral, ROUNDING_SHARE, Status},
        integrate::LOWER,
    },
    quadrature::Options,
};

const MANNERS: [Manner; 6] = [
    Manner::Direct,
    Manner::Rigid,
    Manner::Flow { is_lean: true },
    Manner::Flow { is_lean: false },
    Manner::Wave(0),
    Manner::Wave(1),
];
/// A parameter that is smaller than this is taken to move on this scale, and one that is 0 on the scale 1.
const LEAST_SCALE: f64 = 1e-3;
/// The sides are at these multiples of a step, which is the next share of the parameter, or the last number at 0.
const SIDES: [f64; 4] = [-4.0, -1.0, 1.0, 4.0];
const SIDE_STEP: f64 = 4096.0 * f64::EPSILON;
const STEP_FROM_ZERO: f64 = 1e-30;
/// A derivative vanishes if it falls to this share of itself from the farther side to the nearer.
const VANISHING: f64 = 0.75;
/// The derivative of a nested integral is checked against a difference over this share of the parameter's scale, and
/// must be within the next share of it.
const CHECK_STEP: f64 = 1e-4;
const CHECK_SHARE: f64 = 1e-3;

#[derive(Debug)]
pub struct Derivative {
    /// The number of its parameter.
    at: usize,
    ties: OnceLock<(Program, Option<Kind>)>,
    attempts: [OnceLock<Option<Attempt>>; MANNERS.len()],
}

const fn failed(failure: Status) -> Sum {
    Sum { value: f64::NAN, error: f64::NAN, failure, ..Sum::EMPTY }
}

fn scale(parameter: f64) -> f64 {
    if parameter == 0.0 { 1.0 } else { parameter.abs().max(LEAST_SCALE) }
}

impl Derivative {
    pub fn new(at: usize) -> Self {
        Self { at, ties: OnceLock::new(), attempts: Default::default() }
    }

    /// Each part of each row, given their `values`.
    pub fn sums(&self, gradient: &Gradient, batch: Batch, values: &[Integral]) -> Result<Vec<Sum>> {
        let (parts, ties) = (gradient.parts, self.ties(gradient, batch));
        let are_clear = batch.converges(self.checks(gradient).1.as_ref())?;
        let has_value = |row: &usize| values[row * parts..][..parts].iter().any(|own| own.status().is_success());
        let (mut tied, plain): (Vec<_>, Vec<_>) =
            (0..batch.rows).filter(has_value).partition(|&row| ties[row] != [0.0; 2] || !are_clear[row]);
        let mut sums = vec![failed(Status::Invalid); values.len()];
        let own = |rows: &[usize]| picked(values, rows, parts);
        place(
            &mut sums,
            &plain,
            batch.of_rows(&plain, None, |batch| self.by_any_manner(gradient, batch, &own(&plain)))?,
        );
        // An integrand that is even in its parameter gives 0 there, whether or not its integral has a kink.
        let is_open = |at: usize, sum: &Sum| {
            sum.failure == Status::Invalid
                || (batch.columns[self.at].at(at / parts) == 0.0 && sum.value.abs() <= sum.error)
        };
        tied.extend(plain.iter().filter(|&&row| places(&[row], parts).any(|at| is_open(at, &sums[at]))));
        let from_sides = batch.of_rows(&tied, None, |batch| self.by_sides(gradient, batch, &own(&tied)))?;
        for (at, sum) in places(&tied, parts).zip(from_sides) {
            sums[at] = if is_open(at, &sums[at]) { sum } else { sums[at] };
        }
        for (sum, value) in sums.iter_mut().zip(values).filter(|own| !own.1.status().is_success()) {
            *sum = failed(value.status());
        }
        Ok(sums)
    }

    fn checks(&self, Gradient { formulas, parameters, .. }: &Gradient) -> &(Program, Option<Kind>) {
        self.ties.get_or_init(|| {
            let (ties, touches) = problem::ties(formulas, &parameters[self.at]);
            let tape = Tape::with_parameters(&ties.each_ref(), None, parameters.clone()).expect("it has no new name");
            let over_range = |own| Kind::new(&[&[own], &formulas[LOWER..]].concat(), parameters, Options::default());
            (Program::new(&tape), touches.map(over_range))
        })
    }

    /// For each row: whether it is at a tie, and whether it may be.
    fn ties(&self, gradient: &Gradient, batch: Batch) -> Vec<[f64; 2]> {
        cpu::integrate::of_rows(&self.checks(gradient).0, batch.columns, batch.rows)
    }

    fn by_any_manner(&self, gradient: &Gradient, batch: Batch, values: &[Integral]) -> Result<Vec<Sum>> {
        let (Gradient { formulas, parameters, options, .. }, parts) = (gradient, gradient.parts);
        let (mut sums, mut pending) = (vec![None::<Sum>; values.len()], Vec::from_iter(0..batch.rows));
        let is_done = |sum: &Option<Sum>| sum.is_some_and(|sum| sum.result(batch.tolerance).status().is_success());
        for (&manner, attempt) in MANNERS.iter().zip(&self.attempts) {
            if pending.is_empty() {
                break;
            }
            let build = || {
                problem::derivative(formulas, &parameters[self.at], manner)
                    .map(|own| Attempt::new(own, formulas, parameters, *options))
            };
            let Some(attempt) = attempt.get_or_init(build) else { continue };
            let sound = batch.of_rows(&pending, None, |batch| batch.converges(attempt.sentinel.as_ref()))?;
            let rows = Vec::from_iter(pending.iter().zip(sound).filter(|own| own.1).map(|own| *own.0));
            let found = batch.of_rows(&rows, None, |batch| {
                let values = picked(values, &rows, parts);
                let mut found = attempt.sums(batch, |at| self.natural_size(batch, &values[at], at / parts))?;
                if gradient.is_nested {
                    self.check_by_difference(gradient, batch, attempt, &mut found)?;
                }
                Result::Ok(found)
            })?;
            for (at, sum) in places(&rows, parts).zip(found) {
                // An endless wave that is left in an integrand does not show that there is no derivative.
                let is_wave = matches!(manner, Manner::Wave(_)) && sum.failure == Status::Divergent;
                let sum = if is_wave { failed(Status::Unconverged) } else { sum };
                // A NaN at a limit sends a row to its sides, whatever else has failed.
                let is_kept = is_done(&sums[at])
                    || sums[at].is_some_and(|own| own.failure == Status::Invalid && !is_done(&Some(sum)));
                sums[at] = if is_kept { sums[at] } else { Some(sum) };
            }
            pending.retain(|row| !sums[row * parts..][..parts].iter().all(is_done));
        }
        Ok(sums.into_iter().map(|sum| sum.unwrap_or(failed(Status::Unconverged))).collect())
    }

    /// The derivative that would double an integral as the parameter doubles.
    fn natural_size(&self, batch: Batch, value: &Integral, row: usize) -> f64 {
        let mass = Sum::of(value, ROUNDING_SHARE).mass / scale(batch.columns[self.at].at(row));
        if mass.is_finite() { mass } else { 0.0 }
    }

    /// No sentinel watches an inner integral, so a term that is missing must show against the values themselves.
    fn check_by_difference(
        &self,
        gradient: &Gradient,
        batch: Batch,
        attempt: &Attempt,
        sums: &mut [Sum],
    ) -> Result<()> {
        let (parts, parameter) = (gradient.parts, |row| batch.columns[self.at].at(row));
        let is_doubtful = |sum: &Sum| attempt.has_inner_features && !sum.is_proved && sum.value.is_finite();
        let rows = Vec::from_iter((0..batch.rows).filter(|row| sums[row * parts..][..parts].iter().any(is_doubtful)));
        let step = |at: usize| scale(parameter(rows[at])) * CHECK_STEP;
        let [before, after] = [-1.0, 1.0].map(|side| {
            let moved = |at: usize| parameter(rows[at]) + side * step(at);
            batch.of_rows(&rows, Some((self.at, &moved)), |batch| batch.integrate(&gradient.value, parts))
        });
        for (((number, at), before), after) in places(&rows, parts).enumerate().zip(before?).zip(after?) {
            let (sum, width) = (&mut sums[at], 2.0 * step(number / parts));
            let slack = (before.error + after.error) / width
                + sum.error
                + (sum.value.abs() + sum.mass * CHECK_STEP) * CHECK_SHARE;
            let agrees = ((after.value - before.value) / width - sum.value).abs() <= slack;
            *sum = if agrees || !sum.value.is_finite() { *sum } else { failed(Status::Unconverged) };
        }
        Ok(())
    }

    /// The limit of the derivative from both sides, or from the one on which the integral exists.
    fn by_sides(&self, gradient: &Gradient, batch: Batch, values: &[Integral]) -> Result<Vec<Sum>> {
        let (parts, parameter) = (gradient.parts, |row| batch.columns[self.at].at(row));
        let (mut sums, mut rows) = (vec![failed(Status::Invalid); values.len()], Vec::from_iter(0..batch.rows));
        // A step that is lost in a sum, as in 1 + p at 0, leaves the row at its tie.
        for least_scale in [STEP_FROM_ZERO / SIDE_STEP, 1.0] {
            let step = |row: usize| parameter(row).abs().max(least_scale) * SIDE_STEP;
            let ties = self.on_sides(batch, &rows, step, |batch| self.ties(gradient, batch));
            let is_clear = |ties: &[[f64; 2]]| ties.iter().all(|tie| tie[0] == 0.0);
            let clear = rows.iter().zip(ties.chunks(SIDES.len())).filter(|own| is_clear(own.1)).map(|own| *own.0);
            let clear = Vec::from_iter(clear);
            let (there, slopes) = self.on_sides(batch, &clear, step, |batch| {
                let batch = batch.within(batch.tolerance.relative / 8.0, batch.tolerance.absolute / 8.0);
                let there = batch.integrate(&gradient.value, parts)?;
                self.by_any_manner(gradient, batch, &there).map(|slopes| (there, slopes))
            })?;
            for (number, at) in places(&clear, parts).enumerate() {
                let (row, first) = (at / parts, number / parts * SIDES.len());
                let side = |side: usize| (first + side) * parts + at % parts;
                let around = std::array::from_fn(|own| (there[side(own)], slopes[side(own)]));
                sums[at] = limit(values[at], around, step(row), self.natural_size(batch, &values[at], row));
            }
            rows.retain(|&row| {
                parameter(row).abs() < 1.0
                    && sums[row * parts..][..parts].iter().any(|sum| sum.failure == Status::Invalid)
            });
        }
        Ok(sums)
    }

    /// Lets `work` have each of the `rows` at all the `SIDES` of its parameter.
    fn on_sides<T>(
        &self,
        batch: Batch,
        rows: &[usize],
        step: impl Fn(usize) -> f64,
        work: impl FnOnce(Batch) -> T,
    ) -> T {
        let sides = Vec::from_iter(rows.iter().flat_map(|&row| [row; SIDES.len()]));
        let moved = |at: usize| batch.columns[self.at].at(sides[at]) + SIDES[at % SIDES.len()] * step(sides[at]);
        batch.of_rows(&sides, Some((self.at, &moved)), work)
    }
}

/// Given the integral at the tie, and at each of the `SIDES` with its derivative.
fn limit(value: Integral, sides: [(Integral, Sum); SIDES.len()], step: f64, natural_size: f64) -> Sum {
    let exists = |pair: &[usize; 2]| pair.iter().any(|&side| sides[side].0.status() < Status::Divergent);
    let pairs = Vec::from_iter([[1, 0], [2, 3]].into_iter().filter(exists));
    let slopes = Vec::from_iter(pairs.iter().flatten().map(|&side| sides[side].1));
    let Some(&first) = slopes.first() else { return failed(Status::Invalid) };
    if let Some(failure) = slopes.iter().map(|own| own.failure).max().filter(|&own| own != Status::Ok) {
        return failed(failure);
    }
    let steepest = slopes.iter().map(|own| own.value.abs() + own.error).fold(0.0, f64::max);
    let is_continuous = pairs.iter().all(|&[near, _]| {
        let there = sides[near].0;
        (there.value - value.value).abs() <= 2.0 * (there.error + value.error + steepest * step)
    });
    let vanishes = pairs.iter().all(|&[near, far]| {
        sides[near].1.value.abs() + sides[near].1.error <= (sides[far].1.value.abs() - sides[far].1.error) * VANISHING
    });
    let evaluations = slopes.iter().fold(0u32, |sum, own| sum.saturating_add(own.evaluations));
    let spread = slopes.iter().map(|own| (own.value - first.value).abs()).fold(0.0, f64::max);
    let errors = slopes.iter().map(|own| own.error).fold(0.0, f64::max);
    // A power of a tiny step is rounded in proportion to its logarithm.
    let rounding = first.value.abs() * f64::EPSILON * step.ln().abs();
    let sum = Sum {
        error: spread + errors + rounding,
        mass: first.mass.max(natural_size),
        evaluations,
        is_proved: false,
        ..first
    };
    match () {
        () if !is_continuous => failed(Status::Divergent),
        () if vanishes => {
            Sum { value: 0.0, error: steepest, mass: sum.mass.max(2.0 * steepest / ROUNDING_SHARE), ..sum }
        }
        () => sum,
    }
}

fn places(rows: &[usize], parts: usize) -> impl Iterator<Item = usize> {
    rows.iter().flat_map(move |row| row * parts..(row + 1) * parts)
}

fn picked(values: &[Integral], rows: &[usize], parts: usize) -> Vec<Integral> {
    places(rows, parts).map(|at| values[at]).collect()
}

fn place(all: &mut [Sum], rows: &[usize], own: Vec<Sum>) {
    let parts = own.len() / rows.len().max(1);
    places(rows, parts).zip(own).for_each(|(at, sum)| all[at] = sum);
}
