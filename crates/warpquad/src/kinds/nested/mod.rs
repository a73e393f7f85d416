//! Integrands that hold integrals.
//!
//! A smooth row is done by `quadrature::cubature`, with a proof. Any other is iterated: the estimator of `cpu::sampled`
//! takes `samples` between the `cuts` that the formula shows, and the `inners` at each are rows of their own.

mod cuts;
mod hoisted;
mod inners;
mod samples;

use cuts::Watches;
use foldhash::HashMap;
pub use hoisted::Hoisted;
use inners::{Inners, above_underflow, tolerances};
use samples::Points;

use super::{
    solver::{Shares, Solver, finish_deferred},
    sum::excuse_lesser_parts,
};
use crate::{
    api::device::Backend,
    cpu::{
        Program,
        sampled::{Knowledge, Row, Sample, refine},
    },
    error::Result,
    formula::{Formula, Outputs, nested::Nest},
    math::{
        adaptive::{Integral, Stages, Status, Tolerance, Trace},
        array::Output,
        rows::Column,
    },
    quadrature::{Options, Outline, Problem, RULES, Task},
};

const SHARES: Shares = Shares { on_a_thread: 64, row_cost: 1e5, on_a_gpu: 512 };
/// The most panels whose inner integrals are done at once, on a CPU and on a GPU.
const MOST_PANELS: [usize; 2] = [512, 8192];
/// With two variables and with three, a row may take so many times the evaluations of a plain integral. A sample counts as
/// so many more than its own.
const MORE_WORK: [u64; 2] = [16, 192];
const WORK_OF_A_SAMPLE: u64 = 64;
/// In log space the samples are divided by e^shift. A row starts again if their largest is further than this from that.
const SHIFT_SLACK: f64 = 200.0;
const MOST_SHIFTS: usize = 4;
/// The integral aims at this share of the tolerance, since the error of its logarithm is a little larger.
const SHARE_IN_LOG_SPACE: f64 = 0.9;
/// A row whose inner errors are this share of its whole error is worth a pass with tighter ones.
const NOTABLE_NOISE: f64 = 1.0 / 64.0;

#[derive(Debug)]
pub struct Nested {
    pub cubature: Option<Solver>,
    pub inners: Inners,
    integrand: Program,
    places: Program,
    watches: Watches,
    knowledge: Knowledge,
    outputs: Outputs,
    is_log: bool,
    more_work: u64,
}

/// One part of one row.
struct Lane {
    /// The number of its result, counted from the first of the job.
    number: usize,
    places: Vec<f64>,
    pass: usize,
    shift: f64,
    shifts: usize,
    work: u32,
}

impl Nested {
    /// Every integral of the `formulas` must be among those of the `nest`.
    pub fn new(formulas: &[Formula], nest: &Nest, parameters: &[String], options: Options) -> Self {
        let Outline { integrand, places, watches, searches, next_of_data, is_complete } =
            Outline::of(formulas, parameters, options.is_log);
        let with_rules = [parameters, &["@rules".into()]].concat();
        let cubature = Solver::new(Problem::new(formulas, &with_rules, Options { task: Task::Cubature, ..options }));
        let rounding_share = options.rounding_share();
        Self {
            cubature: (!options.is_log && cubature.job.problem.ordinary().is_some()).then_some(cubature),
            inners: Inners::new(nest, parameters, options),
            integrand: Program::new(&integrand),
            places: Program::new(&places),
            watches: Watches {
                program: Program::new(&watches),
                searches,
                next_of_data: next_of_data.as_ref().map(Program::new),
            },
            knowledge: Knowledge { is_formula: true, has_every_breakpoint: is_complete, rounding_share },
            outputs: formulas[0].outputs(),
            is_log: options.is_log,
            more_work: MORE_WORK[formulas[0].depth() - 1],
        }
    }

    /// Gives how many results are failures.
    pub fn integrate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        mut out: Output<Integral>,
    ) -> Result<usize> {
        if let Some(cubature) = &self.cubature {
            let columns = [columns, &[Column { values: (&*RULES).into(), first: 0, repeat: 1 }]].concat();
            if cubature.run((backend, Stages::Ordinary), tolerance, &columns, (out.reborrow(), true))? == 0 {
                return Ok(0);
            }
        }
        let parts = self.outputs.parts();
        finish_deferred(
            backend,
            (columns, out, parts),
            (SHARES, self.cubature.is_none()),
            |backend, columns, start, out| {
                let rows = Vec::from_iter(
                    out.iter().step_by(parts).zip(start..).filter(|own| own.0.is_deferred()).map(|own| own.1),
                );
                self.iterate(backend, tolerance, (columns, &rows), |lane, _, result| {
                    out[lane.number - start * parts] = result
                })?;
                for row in rows.into_iter().filter(|_| self.outputs.is_complex) {
                    let own = &mut out[(row - start) * parts..][..parts];
                    // Samples that are all 0 are believed where the other part shows that they were in the right places.
                    own.iter_mut()
                        .filter(|part| part.value == 0.0 && part.error == f64::INFINITY)
                        .for_each(|part| part.error = f64::MIN_POSITIVE);
                    excuse_lesser_parts(own, tolerance);
                }
                Ok(())
            },
        )
    }

    /// Of the row's first part, as it is iterated.
    pub fn trace(&self, backend: &Backend, tolerance: Tolerance, columns: &[Column], row: usize) -> Result<Trace> {
        let mut trace = Trace::default();
        self.iterate(backend, tolerance, (columns, &[row]), |lane, own, _| {
            if lane.number == row * self.outputs.parts() {
                let mut cuts = lane.places.clone();
                cuts.sort_by(f64::total_cmp);
                trace = Trace { cuts, panels: own.panels(), ..Trace::default() };
            }
        })?;
        Ok(trace)
    }

    /// The limits of each row, and then its breakpoints.
    fn places(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        (columns, rows): (&[Column], &[usize]),
    ) -> Result<Vec<Vec<f64>>> {
        let solved = Points { columns, rows, places: &[] }.evaluate(&self.places, |_, _| f64::NAN);
        let of_row = |(at, &row): (usize, &usize)| {
            let mut places = Vec::from_iter(solved.iter().map(|values| values[at]));
            let range = [places[0].min(places[1]), places[0].max(places[1])];
            let integrate = |points: Points| points.integrate(&self.inners, backend, tolerance);
            places.extend(self.watches.of_data((columns, row), range)?);
            places.extend(self.watches.search((columns, row), range, &integrate)?);
            Ok(cuts::distinct(&places))
        };
        rows.iter().enumerate().map(of_row).collect()
    }

    fn iterate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        (columns, rows): (&[Column], &[usize]),
        mut finish: impl FnMut(&Lane, &Row, Integral),
    ) -> Result<()> {
        let (parts, inner) = (self.outputs.parts(), tolerances(tolerance));
        let mut pending = vec![];
        for (row, places) in rows.iter().zip(self.places(backend, inner[0], (columns, rows))?) {
            let lane = |number| Lane { number, places: places.clone(), pass: 0, shift: 0.0, shifts: 0, work: 0 };
            pending.extend((row * parts..(row + 1) * parts).map(lane));
        }
        let relative = tolerance.relative * if self.is_log { SHARE_IN_LOG_SPACE } else { 1.0 };
        let outer =
            Tolerance { relative, evaluations: tolerance.evaluations * self.more_work, ..above_underflow(tolerance) };
        while let Some(pass) = pending.iter().map(|lane| lane.pass).min() {
            let lanes = Vec::from_iter(pending.extract_if(.., |lane| lane.pass == pass));
            let has_nan =
                |lane: &Lane| columns.iter().any(|own| !own.is_table() && own.at(lane.number / parts).is_nan());
            let mut own =
                Vec::from_iter(lanes.iter().map(|lane| Row::new(&lane.places, has_nan(lane), outer, self.knowledge)));
            let mut highest = vec![f64::NEG_INFINITY; lanes.len()];
            refine(&mut own, MOST_PANELS[usize::from(matches!(backend, Backend::Gpu(_)))], |numbers, places| {
                let numbers_of = Vec::from_iter(numbers.iter().map(|&at| lanes[at].number));
                let mut samples = self.sample_parts(backend, inner[pass], columns, (&numbers_of, places))?;
                for (sample, &at) in samples.iter_mut().zip(numbers) {
                    sample.work += WORK_OF_A_SAMPLE;
                    if self.is_log {
                        highest[at] =
                            highest[at].max(if sample.value.is_finite() { sample.value } else { highest[at] });
                        let value = libm::exp(sample.value - lanes[at].shift);
                        let error = if value == 0.0 && sample.error.is_finite() {
                            0.0
                        } else {
                            value * libm::expm1(sample.error)
                        };
                        *sample = Sample { value, error, size: value, ..*sample };
                    }
                }
                Ok(samples)
            })?;
            for ((mut lane, row), highest) in lanes.into_iter().zip(own).zip(highest) {
                let result = row.result.unwrap_or_default();
                lane.work = lane.work.saturating_add(result.evaluations);
                if highest.is_finite() && (highest - lane.shift).abs() > SHIFT_SLACK {
                    let status = if result.status().is_success() { Status::Unconverged as u16 } else { result.status };
                    let lost =
                        Integral { value: f64::NAN, error: f64::INFINITY, evaluations: lane.work, status, ..result };
                    match lane.shifts < MOST_SHIFTS {
                        true => pending.push(Lane { shift: highest, shifts: lane.shifts + 1, ..lane }),
                        false => finish(&lane, &row, lost),
                    }
                    continue;
                }
                let result =
                    cuts::with_rounding(Integral { evaluations: lane.work, ..result }, (&lane.places, &row), outer);
                let result = if self.is_log { logarithm(result, lane.shift, tolerance) } else { result };
                let is_noisy = result.status() == Status::Unconverged && row.share_of_noise() >= NOTABLE_NOISE;
                match is_noisy && pass + 1 < inner.len() {
                    true => pending.push(Lane { pass: pass + 1, ..lane }),
                    false => finish(&lane, &row, result),
                }
            }
        }
        Ok(())
    }

    /// A sample of the result with each of these numbers. The parts of a row share the points that they have in common.
    fn sample_parts(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        (numbers, places): (&[usize], &[f64]),
    ) -> Result<Vec<Sample>> {
        let parts = self.outputs.parts();
        if parts == 1 {
            return Ok(self.sample(backend, tolerance, Points { columns, rows: numbers, places })?.swap_remove(0));
        }
        let (mut known, mut rows, mut distinct) = (HashMap::default(), vec![], vec![]);
        let shared = Vec::from_iter(numbers.iter().zip(places).map(|(number, &place)| {
            *known.entry((number / parts, place.to_bits())).or_insert_with(|| {
                rows.push(number / parts);
                distinct.push(place);
                rows.len() - 1
            })
        }));
        let samples = self.sample(backend, tolerance, Points { columns, rows: &rows, places: &distinct })?;
        Ok(numbers.iter().zip(shared).map(|(number, at)| samples[number % parts][at]).collect())
    }
}

/// The result in log space, given that of the integral over e^`shift`.
fn logarithm(result: Integral, shift: f64, tolerance: Tolerance) -> Integral {
    let value = libm::log(result.value) + shift;
    let of_value = -libm::log1p(-(result.error / result.value).min(1.0)) + (value.abs() + 1.0) * f64::EPSILON;
    let error = if result.error == 0.0 { 0.0 } else { of_value };
    let status = match result.status() {
        _ if result.value < 0.0 => Status::Invalid,
        failure @ (Status::Divergent | Status::Invalid) => failure,
        _ if error.is_finite() && error <= tolerance.relative * value.abs().max(1.0) => Status::Ok,
        _ => Status::Unconverged,
    };
    Integral { value, error: if value.is_nan() { value } else { error }, status: status as u16, ..result }
}
