//! Adaptive integration on the GPU: a kernel for the ordinary machine, and one for the general machine if a row needs it.

use std::sync::{LazyLock, OnceLock};

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::{
    Gpu, Uploaded,
    compile::Source,
    context::{Workspace, fingerprint},
    driver::Kernel,
    emit, rows,
    transfer::{self, Chunk, Part},
    tuning::{self, ADAPTIVE_THREADS as THREADS, WARP},
};
use crate::{
    error::Result,
    math::{
        adaptive::{Integral, Tolerance},
        array::Output,
        nodes::{MOST_NODES, MOST_OCTAVES, rules},
        rows::{Column, ranges},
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
    wanted: [f64; 3],
}

/// Stands for each of a problem's machines, which take longer to compare than a small job does.
#[derive(Debug, Default)]
pub struct Fingerprint([OnceLock<u64>; 2]);

fn table_of_rules() -> Vec<[f64; 2]> {
    let of_node = |octaves, node: usize| rules(octaves).iter().map(move |rule| [rule.places[node], rule.weights[node]]);
    (0..=MOST_OCTAVES).flat_map(|octaves| (0..MOST_NODES).flat_map(move |node| of_node(octaves, node))).collect()
}

/// Waits for the results, and gives how many are failures.
pub fn integrate(
    gpu: &Gpu,
    (problem, known): (&Problem, &Fingerprint),
    tolerance: Tolerance,
    columns: &[Column],
    out: Output<Integral>,
) -> Result<usize> {
    static UPLOADED: LazyLock<Uploaded> = LazyLock::new(Uploaded::default);
    // After a fork this fails, before a lock that may never be released.
    let _bound = gpu.context.bind()?;
    let rules = UPLOADED.on(gpu, 0, || table_of_rules().into_flattened())?;
    let general = || kernel(gpu, (problem.general(), true), known, columns);
    // Compiling takes a while, in which other threads may want the workspace.
    let is_ordinary = problem.ordinary().is_some();
    let first = problem.ordinary().map_or_else(general, |method| kernel(gpu, (method, false), known, columns))?;
    let mut held = gpu.context.workspace()?;
    let Workspace { staging, counts, .. } = held.parts();

    let (parts, waiter) = (problem.parts(), staging.waiter.clone());
    let out_bytes = if out.place.gpu().is_some() { 0 } else { parts * size_of::<Integral>() };
    let pieces = ranges(out.len / parts, transfer::chunk_rows(gpu, columns, out_bytes));
    let pieces = pieces.map(|rows| Part { out: rows.start * parts..rows.end * parts, rows });
    let launch = |kernel: Kernel, chunk: &Chunk, resumes: bool| {
        // Few rows are spread over all the warps that fit, so that they wait for each other less.
        let blocks = chunk.rows.div_ceil(THREADS / WARP).min(kernel.resident_blocks * gpu.info().multiprocessors);
        let job = Job {
            rules: rules.address,
            out: chunk.out,
            counts: counts.address,
            report: waiter.count_address(),
            brake: waiter.brake.address,
            rows: chunk.rows as u64,
            group: chunk.rows.div_ceil(blocks * THREADS / WARP).min(WARP) as u32,
            resumes: resumes.into(),
            wanted: [tolerance.relative, tolerance.absolute, tolerance.evaluations as f64],
        };
        let arguments = rows::arguments(&chunk.columns);
        // SAFETY: the arguments follow the kernel's signature, and the chunk covers `job.rows` rows.
        unsafe { kernel.launch(blocks, &[cast_slice(&arguments), bytes_of(&job)]) }?;
        waiter.wait_for_count()
    };
    let mut failures = 0;
    staging.run(gpu, (columns, out), pieces, |chunk| {
        failures += match launch(first, chunk, false)? {
            deferred if is_ordinary && deferred > 0 => launch(general()?, chunk, true)?,
            failures => failures,
        };
        Ok(())
    })?;
    Ok(failures)
}

fn kernel(gpu: &Gpu, (method, is_general): (&Method, bool), known: &Fingerprint, columns: &[Column]) -> Result<Kernel> {
    rows::check_entries(columns)?;
    let columns: Vec<_> = columns.iter().map(transfer::as_staged).collect();
    // This kernel reads a row at a time, however many there are.
    let key = (known.0[usize::from(is_general)].get_or_init(|| fingerprint(method)), rows::signature(&columns, 1));
    gpu.context.kernel(c"integrate_rows", (THREADS, 0), key, || source(method, is_general, &columns))
}

fn source(method: &Method, is_general: bool, columns: &[Column]) -> Source {
    emit::method("adaptive.cu", method, columns)
        .with("THREADS", THREADS)
        .with("RESIDENT_BLOCKS", tuning::adaptive_blocks(method.results.len()))
        .with("QUORUM", tuning::PLANNING_QUORUM)
        .with("IS_GENERAL", is_general)
        .with("MOST_NODES", MOST_NODES)
        .with("NODES_AT_ONCE", if is_general { 1 } else { 2 })
        .with("ROUNDS_BETWEEN_CHECKS", tuning::ROUNDS_BETWEEN_CHECKS)
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::{
        formula::{Formula, Op},
        math::rows::Values,
    };

    /// Both machines of a plain integrand and of one with every function, which is interpreted; and two parts in log space.
    pub fn sources() -> Vec<Source> {
        let column = Column { values: Values::Constant(1.0), first: 0, repeat: 1 };
        let call = |op: Op| format!("{}({})", op.name(), ["x", "a", "x"][..op.arity()].join(","));
        let every_function = Op::functions().map(call).collect::<Vec<_>>().join("+") + "+x**a/(x<a)";
        let cases = [
            ("exp(a*x)", false),
            ("exp(a*x)", true),
            (&every_function, false),
            (&every_function, true),
            ("interp(R, x), gammainc(a, x)", true),
        ];
        let sources = cases.map(|(integrand, is_general)| {
            let formulas = [integrand, "0", "a"].map(|text| Formula::parse(text).unwrap());
            let problem = Problem::new(&formulas, "x", &["a".into(), "R".into()], integrand.contains(','));
            let method = if is_general { problem.general() } else { problem.ordinary().unwrap() };
            source(method, is_general, &[column; 2])
        });
        sources.into()
    }
}
