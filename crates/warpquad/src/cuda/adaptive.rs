//! Adaptive integration on the GPU: a kernel for the ordinary machine, and one for the general machine if a row needs it.

use std::{
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::{
    Gpu, Uploaded,
    cache::fingerprint,
    compile::Source,
    context::Workspace,
    driver::Kernel,
    emit, rows,
    transfer::{self, Chunk, Part},
    tuning::{self, ADAPTIVE_THREADS as THREADS, WARP},
};
use crate::{
    error::Result,
    math::{
        adaptive::{Integral, Stages, Tolerance},
        array::Output,
        nodes::{MOST_NODES, MOST_OCTAVES, rules},
        rows::{Column, Values, ranges},
    },
    quadrature::{Method, Problem},
};

/// `Job` in `kernels/quadrature.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    rules: u64,
    out: u64,
    counts: u64,
    report: u64,
    brake: u64,
    rows: u64,
    group: u32,
    resumes: u32,
    team: u64,
    wanted: [f64; 3],
}

/// What a problem's earlier jobs have left.
#[derive(Debug, Default)]
pub struct History {
    /// These stand for its machines, which take longer to compare than a small job does.
    fingerprints: [OnceLock<u64>; 2],
    busy_microseconds: AtomicU64,
}

fn table_of_rules() -> Vec<[f64; 2]> {
    let of_node = |octaves, node: usize| rules(octaves).iter().map(move |rule| [rule.places[node], rule.weights[node]]);
    (0..=MOST_OCTAVES).flat_map(|octaves| (0..MOST_NODES).flat_map(move |node| of_node(octaves, node))).collect()
}

/// Unless it is `Queued`, it waits for the results, and gives how many are failures or are left deferred.
pub fn integrate(
    gpu: &Gpu,
    (problem, known, stages): (&Problem, &History, Stages),
    tolerance: Tolerance,
    columns: &[Column],
    mut out: Output<Integral>,
) -> Result<usize> {
    static UPLOADED: LazyLock<Uploaded> = LazyLock::new(Uploaded::default);
    // After a fork this fails, before a lock that may never be released.
    let _bound = gpu.context.bind()?;
    let rules = UPLOADED.on(gpu, 0, || table_of_rules().into_flattened())?;
    let parts = problem.parts();
    let is_small = out.len / parts <= tuning::MOST_ROWS_FOR_TEAMS;
    let busy = Duration::from_micros(known.busy_microseconds.load(Ordering::Relaxed));
    let kernel = |method, kind| {
        let in_haste = tuning::MOST_STEPS_IN_HASTE[usize::from(kind == Kind::General)];
        let most_steps = if is_small && busy < tuning::TIME_IN_HASTE && stages != Stages::Queued {
            in_haste
        } else {
            tuning::MOST_COMPILED_STEPS
        };
        kernel(gpu, (method, kind, most_steps), known, columns)
    };
    let is_dense = |column: &Column| {
        matches!(column.values, Values::Constant(_) | Values::Table(_))
            || transfer::as_staged(column).is_dense(out.len / parts)
    };
    let first = match is_small {
        true => Kind::Small,
        false if columns.iter().all(is_dense) => Kind::Dense,
        false => Kind::Large,
    };
    let ordinary = problem.ordinary().map(|method| kernel(method, first)).transpose()?;
    let general = || kernel(problem.general(), Kind::General);
    // Compiling takes seconds, in which other threads may want the workspace. So the first job that needs the general
    // kernel lets go of that, and starts again.
    let mut general_kernel = (ordinary.is_none() || stages == Stages::Queued || known.fingerprints[1].get().is_some())
        .then(general)
        .transpose()?;
    loop {
        let launches =
            Launches { gpu, rules: rules.address, tolerance, ordinary, general: general_kernel, stages, is_small };
        let start = Instant::now();
        if let Some(failures) = launches.run(parts, columns, out.reborrow())? {
            known.busy_microseconds.fetch_add(start.elapsed().as_micros() as u64, Ordering::Relaxed);
            return Ok(failures);
        }
        general_kernel = Some(general()?);
    }
}

/// The general machine's kernel, or the ordinary one's for a job with few rows or with many.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Kind {
    Small,
    Large,
    /// Each of the many rows has its own place in every column.
    Dense,
    General,
}

struct Launches<'a> {
    gpu: &'a Gpu,
    rules: u64,
    tolerance: Tolerance,
    ordinary: Option<Kernel>,
    general: Option<Kernel>,
    stages: Stages,
    is_small: bool,
}

impl Launches<'_> {
    /// How many results are failures. `None` if a row needs the general kernel, and there is none.
    fn run(&self, parts: usize, columns: &[Column], out: Output<Integral>) -> Result<Option<usize>> {
        let Self { gpu, tolerance, .. } = *self;
        let mut held = gpu.context.workspace()?;
        let Workspace { staging, counts, .. } = held.parts();
        let waiter = staging.waiter.clone();
        let out_bytes = if out.place.gpu().is_some() { 0 } else { parts * size_of::<Integral>() };
        let pieces = ranges(out.len / parts, transfer::chunk_rows(gpu, columns, out_bytes));
        let pieces = pieces.map(|rows| Part { out: rows.start * parts..rows.end * parts, rows });
        let launch = |kernel: Kernel, chunk: &Chunk, (pending, has_teams): (usize, bool), resumes: bool| {
            // Few rows are spread over all the warps that fit, so that they wait for each other less.
            let blocks = chunk.rows.div_ceil(THREADS / WARP).min(kernel.resident_blocks * gpu.info().multiprocessors);
            let warps = blocks * THREADS / WARP;
            let at_once = pending.div_ceil(warps).clamp(1, WARP).next_power_of_two();
            let group = chunk.rows.div_ceil(warps * tuning::MOST_GROUPS_IN_A_WARP).clamp(at_once, WARP);
            let job = Job {
                rules: self.rules,
                out: chunk.out,
                counts: counts.address,
                report: waiter.count_address(),
                brake: waiter.brake.address,
                rows: chunk.rows as u64,
                group: group.next_power_of_two() as u32,
                resumes: resumes.into(),
                team: if has_teams { (WARP / at_once) as u64 } else { 1 },
                wanted: [tolerance.relative, tolerance.absolute, tolerance.evaluations as f64],
            };
            let arguments = rows::arguments(&chunk.columns);
            // SAFETY: the arguments follow the kernel's signature, and the chunk covers `job.rows` rows.
            unsafe { kernel.launch(blocks, &[cast_slice(&arguments), bytes_of(&job)]) }?;
            if self.stages == Stages::Queued { Ok(chunk.rows) } else { waiter.wait_for_count() }
        };
        let mut failures = Some(0);
        staging.run(gpu, (columns, out), pieces, |chunk| {
            let Some(so_far) = failures else { return Ok(()) };
            let first = |kernel| launch(kernel, chunk, (chunk.rows, self.is_small), false);
            let pending = self.ordinary.map_or(Ok(chunk.rows), first)?;
            failures = match self.general {
                _ if pending == 0 || self.stages == Stages::Ordinary => Some(so_far + pending),
                Some(kernel) => Some(so_far + launch(kernel, chunk, (pending, true), self.ordinary.is_some())?),
                None => None,
            };
            Ok(())
        })?;
        Ok(failures)
    }
}

fn kernel(
    gpu: &Gpu,
    (method, kind, most_steps): (&Method, Kind, usize),
    known: &History,
    columns: &[Column],
) -> Result<Kernel> {
    rows::check_entries(columns)?;
    let columns: Vec<_> = columns.iter().map(transfer::as_staged).collect();
    // This kernel reads a row at a time, however many there are.
    let key = (
        known.fingerprints[usize::from(kind == Kind::General)].get_or_init(|| fingerprint(method)),
        kind,
        most_steps,
        rows::signature(&columns, 1),
    );
    gpu.context.kernel(c"integrate_rows", (THREADS, 0), key, || source(method, kind, &columns, most_steps))
}

fn source(method: &Method, kind: Kind, columns: &[Column], most_steps: usize) -> Source {
    emit::method("adaptive.cu", method, (columns, kind == Kind::Dense), most_steps)
        .sharing::<Job>("Job")
        .sharing::<Integral>("Integral")
        .with("THREADS", THREADS)
        .with("RESIDENT_BLOCKS", tuning::adaptive_blocks(method.results.len(), method.machine.steps()))
        .with("QUORUM", tuning::PLANNING_QUORUM)
        .with("IS_GENERAL", kind == Kind::General)
        .with("MOST_NODES", MOST_NODES)
        .with("HAS_TEAMS", matches!(kind, Kind::Small | Kind::General))
        .with("ROUNDS_BETWEEN_CHECKS", tuning::ROUNDS_BETWEEN_CHECKS)
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::{
        formula::{Formula, Op},
        quadrature::{Options, Task},
    };

    /// Both machines of a plain integrand and of one with every function, which is interpreted; and two parts in log space.
    pub fn sources() -> Vec<Source> {
        let column = Column { values: Values::Constant(1.0), first: 0, repeat: 1 };
        let call = |op: Op| format!("{}({})", op.name(), ["x", "a", "x"][..op.arity()].join(","));
        let every_function = Op::functions().map(call).collect::<Vec<_>>().join("+") + "+x**a/(x<a)";
        let cases = [
            ("exp(a*x)", Kind::Small),
            ("exp(a*x)", Kind::General),
            (&every_function, Kind::Large),
            (&every_function, Kind::General),
            ("jv(a, x)*iv(a, x)*ellipeinc(x, a)*betainc(a, a, x)*ndtri(x)*expi(x)*dawsn(x)", Kind::Large),
            ("interp(R, x), gammainc(a, x)", Kind::General),
            ("interp(R, x)*abs(x - a)", Kind::Dense),
            ("exp(-sum(abs(x - data(R))))", Kind::General),
        ];
        let most_steps = tuning::MOST_STEPS_IN_HASTE[0];
        let sources = cases.map(|(integrand, kind)| {
            let formulas = [integrand, "0", "a"].map(|text| Formula::parse(text).unwrap());
            let problem = Problem::new(
                &formulas,
                &["a".into(), "R".into()],
                Options {
                    is_log: integrand.contains(','),
                    is_principal: kind == Kind::General && integrand == "exp(a*x)",
                    ..Options::default()
                },
            );
            let method = if kind == Kind::General { problem.general() } else { problem.ordinary().unwrap() };
            source(method, kind, &[column; 2], most_steps)
        });
        let wave = ["1/x, 0, a*x, x", "0", "a"].map(|text| Formula::parse(text).unwrap());
        let search = Problem::new(&wave, &["a".into()], Options { task: Task::Search, ..Options::default() });
        let small = [("integral(integral(exp(x*y*z), z, 0, y), y, a, x)", Task::Cubature), ("exp(a*x)", Task::Series)];
        let small = small.map(|(integrand, task)| {
            let formulas = [integrand, "0", "a"].map(|text| Formula::parse(text).unwrap());
            let problem = Problem::new(&formulas, &["a".into(), "R".into()], Options { task, ..Options::default() });
            source(problem.ordinary().unwrap(), Kind::Large, &[column; 2], most_steps)
        });
        sources
            .into_iter()
            .chain(small)
            .chain([source(search.general(), Kind::General, &[column], most_steps)])
            .collect()
    }
}
