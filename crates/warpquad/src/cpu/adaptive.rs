//! Adaptive integration on the CPU: the ordinary machine for every row, and the general one for those that it defers.

use std::sync::OnceLock;

use super::{
    Cpu,
    scheduler::{Programs, Scheduler},
};
use crate::{
    math::{
        adaptive::{Integral, Stages, Tolerance, Trace},
        rows::Column,
    },
    quadrature::{Method, Problem, Tracer},
    symbolic::machine::{DONE, slot},
};

/// The most rows that one thread takes at once.
const PIECE: usize = 1024;
/// A row of the usual kind takes about so many evaluations.
pub const USUAL_EVALUATIONS: f64 = 100.0;

/// A problem, with its machines as the interpreter runs them.
#[derive(Debug)]
pub struct Job {
    pub problem: Problem,
    programs: [OnceLock<Programs>; 2],
}

impl Job {
    pub fn new(problem: Problem) -> Self {
        Self { problem, programs: Default::default() }
    }

    /// The machines in the order in which a row meets them. Each is made when the first row does.
    fn stage(&self, is_general: bool) -> Option<(&Method, &Programs)> {
        let method = if is_general { self.problem.general() } else { self.problem.ordinary()? };
        Some((method, self.programs[usize::from(is_general)].get_or_init(|| Programs::new(&method.machine))))
    }

    /// Rough nanoseconds on one core for an evaluation, with its share of all else.
    pub fn evaluation_cost(&self) -> f64 {
        self.stage(false).or_else(|| self.stage(true)).map_or(0.0, |(_, programs)| programs.evaluation_cost())
    }
}

struct Worker<'a> {
    job: &'a Job,
    stages: Stages,
    cpu: &'a Cpu,
    tolerance: Tolerance,
    columns: &'a [Column<'a>],
    lanes: usize,
    schedulers: [Option<Scheduler<'a>>; 2],
}

impl<'a> Worker<'a> {
    /// Integrates the rows from `start` on, and tells how if there is a `trace` for the one row.
    fn run(&mut self, start: usize, out: &mut [Integral], mut trace: Option<&mut Trace>) {
        let parts = self.job.problem.parts();
        let mut pending: Vec<_> = (0..(out.len() / parts) as u32).collect();
        for (is_general, scheduler) in [false, true].into_iter().zip(&mut self.schedulers) {
            if is_general && self.stages == Stages::Ordinary {
                return pending.iter().for_each(|&row| out[row as usize * parts] = Integral::DEFERRED);
            }
            let Some((method, programs)) = (!pending.is_empty()).then(|| self.job.stage(is_general)).flatten() else {
                continue;
            };
            let scheduler = scheduler.get_or_insert_with(|| {
                Scheduler::new((&method.machine, programs), self.cpu.level, (self.tolerance, self.columns), self.lanes)
            });
            let mut tracer = method.observed.as_ref().filter(|_| trace.is_some()).map(Tracer::new);
            let Some(memory) = scheduler.run((start, &pending), tracer.as_mut()) else { return };
            // A deferred row's result is written over later.
            for (part, result) in method.results.iter().enumerate() {
                let [values, errors, words] = result.map(|variable| memory.of(variable.0));
                let columns = values.iter().zip(errors).zip(words).zip(memory.of(method.work.0));
                for (&row, (((&value, &error), &word), &work)) in pending.iter().zip(columns) {
                    out[row as usize * parts + part] = Method::integral([value, error, word], work);
                }
            }
            let mut next = memory.of(slot::NEXT).iter();
            pending.retain(|_| next.next() != Some(&(DONE.0 as f64)));
            if let (Some(trace), Some(tracer)) = (&mut trace, tracer) {
                **trace = tracer.trace;
            }
        }
    }
}

/// `out` has a place for each part of each row.
pub fn integrate(
    cpu: &Cpu,
    (job, stages): (&Job, Stages),
    tolerance: Tolerance,
    columns: &[Column],
    out: &mut [Integral],
) {
    let (parts, rows) = (job.problem.parts(), out.len() / job.problem.parts());
    let lanes = cpu.share_of(rows).min(PIECE);
    let worker = || Worker { job, stages, cpu, tolerance, columns, lanes, schedulers: [None, None] };
    if rows == 1 {
        return worker().run(0, out, None);
    }
    let cost = lanes as f64 * 5.0 * USUAL_EVALUATIONS * job.evaluation_cost();
    cpu.for_each_piece(out, (lanes * parts, cost), worker, |worker, start, out| worker.run(start / parts, out, None));
}

/// Of the row's first part.
pub fn trace(cpu: &Cpu, job: &Job, tolerance: Tolerance, columns: &[Column], row: usize) -> Trace {
    let (mut out, mut trace) = (vec![Integral::default(); job.problem.parts()], Trace::default());
    Worker { job, stages: Stages::All, cpu, tolerance, columns, lanes: 1, schedulers: [None, None] }.run(
        row,
        &mut out,
        Some(&mut trace),
    );
    Trace { integral: out[0], ..trace }
}
