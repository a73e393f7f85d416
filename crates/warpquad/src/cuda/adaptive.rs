//! Adaptive integration on the GPU. Each thread has a row, and takes the next when it is done.

use std::sync::{LazyLock, OnceLock};

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::{
    Gpu, Uploaded,
    compile::Source,
    context::{Workspace, fingerprint},
    driver::Kernel,
    emit, rows,
    transfer::{self, Part},
    tuning::{self, ADAPTIVE_THREADS as THREADS, WARP},
};
use crate::{
    error::Result,
    formula::analysis::{Analysis, HORIZON_OCTAVES, Traits, slot},
    math::{
        adaptive::{Integral, Tolerance},
        array::Output,
        panel::{MOST_OCTAVES, NODES, TABLES},
        rows::{Column, ranges},
    },
};

/// `Job` in `kernels/adaptive.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    tables: u64,
    out: u64,
    counts: u64,
    failures: u64,
    resumes: u64,
    brake: u64,
    rows: u64,
    takers: u64,
    tolerance: Tolerance,
}

/// Stands for an analysis, which takes longer to compare than a small job does.
#[derive(Debug, Default)]
pub struct Fingerprint(OnceLock<u64>);

/// With `counts` it waits, and gives how many results are failures.
pub fn integrate(
    gpu: &Gpu,
    (analysis, known): (&Analysis, &Fingerprint),
    tolerance: Tolerance,
    columns: &[Column],
    (out, counts): (Output<Integral>, bool),
) -> Result<usize> {
    static UPLOADED: LazyLock<Uploaded> = LazyLock::new(Uploaded::default);
    // After a fork this fails, before a lock that may never be released.
    let _bound = gpu.context.bind()?;
    let tables = UPLOADED.on(gpu, 0, || cast_slice(bytes_of(&*TABLES)).to_vec())?;
    // Compiling takes seconds, in which other threads may want the workspace.
    let kernel = kernel(gpu, (analysis, known), columns)?;
    let mut held = gpu.context.workspace()?;
    let Workspace { staging, counts: on_card, .. } = held.parts();
    let Traits { parts, has_waves, .. } = analysis.traits;
    let most_rows =
        transfer::chunk_rows(gpu, columns, if out.place.gpu().is_some() { 0 } else { parts * size_of::<Integral>() });
    let pieces =
        ranges(out.len / parts, most_rows).map(|rows| Part { out: rows.start * parts..rows.end * parts, rows });
    let (brake, failures) = (staging.brake.address, if counts { staging.count_address() } else { 0 });
    staging.run(gpu, (columns, out), pieces, |chunk| {
        // A warp shares out a row with many oscillations, so such rows are spread over all the warps that fit.
        let blocks = chunk.rows.div_ceil(if has_waves { THREADS / WARP } else { THREADS });
        let blocks = blocks.min(kernel.resident_blocks * gpu.info().multiprocessors);
        let job = Job {
            tables: tables.address,
            out: chunk.out,
            counts: on_card.address,
            failures,
            resumes: u64::from(chunk.first > 0),
            brake,
            rows: chunk.rows as u64,
            takers: chunk.rows.div_ceil(blocks * THREADS / WARP) as u64,
            tolerance,
        };
        let arguments = rows::arguments(&chunk.columns);
        // SAFETY: the arguments follow the kernel's signature, and the chunk covers `job.rows` rows.
        unsafe { kernel.launch(blocks, &[cast_slice(&arguments), bytes_of(&job)]) }
    })?;
    if counts { staging.wait_for_count() } else { Ok(0) }
}

fn kernel(gpu: &Gpu, (analysis, Fingerprint(known)): (&Analysis, &Fingerprint), columns: &[Column]) -> Result<Kernel> {
    rows::check_entries(columns)?;
    let columns: Vec<_> = columns.iter().map(transfer::as_staged).collect();
    // This kernel reads a row at a time, however many there are.
    let key = (known.get_or_init(|| fingerprint((&analysis.tapes, analysis.traits))), rows::signature(&columns, 1));
    let words = shared_words(analysis, gpu.info().shared_bytes);
    let block = (THREADS, THREADS * words * size_of::<u64>());
    gpu.context.kernel(c"march_rows", block, key, || source(analysis, &columns, words))
}

/// The words from one row's `Memory` in `kernels/march.cuh` to the next, or 0 if shared memory is too small for them.
fn shared_words(analysis: &Analysis, card_bytes: usize) -> usize {
    let Traits { parts, has_watches, .. } = analysis.traits;
    let words = (analysis.slots - slot::PLACE + 9 + parts * if has_watches { 12 } else { 6 }) | 1;
    let bytes = THREADS * words * size_of::<u64>() + size_of_val(&*TABLES) + (1 << 10);
    if bytes * tuning::adaptive_blocks(analysis) <= card_bytes { words } else { 0 }
}

fn source(analysis: &Analysis, columns: &[Column], shared_words: usize) -> Source {
    emit::routines("adaptive.cu", analysis, columns)
        .with("THREADS", THREADS)
        .with("RESIDENT_BLOCKS", tuning::adaptive_blocks(analysis))
        .with("SHARED_WORDS", shared_words)
        .with("QUORUM", tuning::quorum(analysis.traits.has_waves))
        .with("SAMPLING_QUORUM", tuning::SAMPLING_QUORUM)
        .with("GUARD_QUORUM", tuning::GUARD_QUORUM)
        .with("NODES", NODES)
        .with("MOST_OCTAVES", MOST_OCTAVES)
        .with("HORIZON_OCTAVES", HORIZON_OCTAVES)
        .with("HAS_WATCHES", analysis.traits.has_watches)
        .with("HAS_WAVES", analysis.traits.has_waves)
        .with("IS_LOG", analysis.traits.is_log)
        .with("IS_COMPLEX", analysis.traits.is_complex)
        .with("PARTS", analysis.traits.parts)
        .with("SLICED_PANELS", tuning::SLICED_PANELS)
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::{
        formula::{Formula, Op},
        math::rows::Values,
    };

    /// A plain integrand, one with every function, and one with two parts in log space.
    pub fn sources() -> Vec<Source> {
        let column = Column { values: Values::Constant(1.0), first: 0, repeat: 1 };
        let call = |op: Op| format!("{}({})", op.name(), ["x", "a", "x"][..op.arity()].join(","));
        let every_function = Op::functions().map(call).collect::<Vec<_>>().join("+") + "+x**a/(x<a)";
        let sources = [("exp(a*x)", false), (&every_function, false), ("interp(R, x), gammainc(a, x)*i1e(x)", true)]
            .map(|(integrand, is_log)| {
                let formulas = [integrand, "0", "a"].map(|text| Formula::parse(text).unwrap());
                let analysis = Analysis::new(&formulas, "x", &["a".into(), "R".into()], is_log);
                source(&analysis, &[column; 2], shared_words(&analysis, 227 << 10))
            });
        sources.into()
    }
}
