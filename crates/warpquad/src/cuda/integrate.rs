//! Fixed rules on the GPU. A thread takes several rows when there are many; otherwise warps share each row.

use std::ffi::CStr;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::{
    Gpu, Uploaded,
    compile::Source,
    context::{Scratch, Workspace},
    driver::Kernel,
    emit, rows,
    transfer::{self, Chunk, Part},
    tuning::{self, FIXED_THREADS as THREADS, WARP},
};
use crate::{
    error::Result,
    formula::Tape,
    math::{
        array::Output,
        integrate::{GROUP, RUN, mean_weight},
        rows::{Column, ranges},
        rule::Rule,
    },
};

/// The runs of a group are interleaved, so that a warp with a run in each thread reads neighbours.
/// Kernels read one step ahead, so one more step of zeros follows.
fn interleaved(rule: &Rule) -> Vec<f64> {
    let mut table = vec![[0.0; 2]; rule.pairs().len().next_multiple_of(GROUP) + WARP];
    for (k, &(node, weight)) in rule.pairs().iter().enumerate() {
        table[k / GROUP * GROUP + k % RUN * WARP + k % GROUP / RUN] = [node, mean_weight(weight)];
    }
    table.into_flattened()
}

/// `Job` in `kernels/integrate.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    rule: u64,
    out: u64,
    first_row: u64,
    rows: u64,
    nodes: u32,
    groups: u32,
}

pub fn fixed(
    gpu: &Gpu,
    tape: &Tape,
    (rule, uploaded): (&Rule, &Uploaded),
    columns: &[Column],
    out: Output<f64>,
) -> Result<()> {
    let (nodes, table) = (rule.pairs().len(), uploaded.on(gpu, 0, || interleaved(rule))?);
    let groups = nodes.div_ceil(GROUP);
    let mut held = gpu.context.workspace()?;
    let Workspace { staging, scratch, .. } = held.parts();
    let most_rows = transfer::chunk_rows(gpu, columns, if out.place.gpu().is_some() { 0 } else { size_of::<f64>() });
    let parts = ranges(out.len, most_rows).map(|rows| Part { out: rows.clone(), rows });
    staging.run(gpu, (columns, out), parts, |chunk| {
        let (rows, out) = (chunk.rows as u64, chunk.out);
        let job = Job { rule: table.address, out, first_row: 0, rows, nodes: nodes as u32, groups: groups as u32 };
        let filling_rows = gpu.info().multiprocessors * THREADS * tuning::fixed_lanes(tape);
        let points_if_shared = chunk.rows * tuning::SHARED_ROW_PENALTY * groups;
        if points_if_shared < filling_rows * nodes / GROUP && nodes > 2 * RUN {
            warps_share_rows(gpu, tape, chunk, job, scratch)
        } else {
            threads_take_rows(gpu, tape, chunk, job)
        }
    })
}

/// What a kernel is specialised to, besides its formula and its columns.
#[derive(Clone, Copy, Hash)]
struct Shape {
    lanes: usize,
    shared_rows: bool,
    one_group: bool,
    /// The nodes, if they are so few that a loop over them would show; or 0.
    few_nodes: usize,
}

impl Shape {
    fn new(tape: &Tape, chunk: &Chunk, shared_rows: bool, nodes: usize) -> Self {
        let most = tuning::fixed_lanes(tape);
        let lanes = if shared_rows && chunk.rows < most { 1 } else { most };
        let few_nodes = if nodes <= tuning::MOST_UNROLLED_NODES && lanes == 4 { nodes } else { 0 };
        Self { lanes, shared_rows, one_group: nodes <= GROUP && !shared_rows, few_nodes }
    }
}

fn source(tape: &Tape, chunk: &Chunk, shape: Shape) -> Source {
    emit::source("integrate.cu", tape, &chunk.columns, chunk.rows, shape.lanes)
        .sharing::<Job>("Job")
        .with("THREADS", THREADS)
        .with("RUN", RUN)
        .with("FEW_NODES", shape.few_nodes)
        .with("SHARED_ROWS", shape.shared_rows)
        .with("ONE_GROUP", shape.one_group)
}

fn kernel(gpu: &Gpu, name: &CStr, tape: &Tape, chunk: &Chunk, shape: Shape) -> Result<Kernel> {
    let key = (tape, rows::signature(&chunk.columns, chunk.rows), shape);
    gpu.context.kernel(name, (THREADS, 0), key, || source(tape, chunk, shape))
}

/// Whole waves of blocks: one to fill the card, and more only while each block has work to repay its start.
fn blocks(gpu: &Gpu, resident: usize, tiles: usize, points_per_tile: usize) -> usize {
    let worthwhile = tiles.div_ceil(tuning::FIXED_POINTS_PER_THREAD.div_ceil(points_per_tile));
    let wave = resident * gpu.info().multiprocessors;
    (wave * (worthwhile / wave).max(1)).min(tiles).min(i32::MAX as usize)
}

fn threads_take_rows(gpu: &Gpu, tape: &Tape, chunk: &Chunk, job: Job) -> Result<()> {
    let shape @ Shape { lanes, .. } = Shape::new(tape, chunk, false, job.nodes as usize);
    let kernel = kernel(gpu, c"integrate_rows", tape, chunk, shape)?;
    let tiles = chunk.rows.div_ceil(THREADS * lanes);
    let blocks = blocks(gpu, kernel.resident_blocks, tiles, lanes * job.nodes as usize);
    // SAFETY: the arguments follow the kernel's signature, and the chunk covers `job.rows` rows.
    unsafe { kernel.launch(blocks, &[cast_slice(&rows::arguments(&chunk.columns)), bytes_of(&job)]) }
}

fn warps_share_rows(gpu: &Gpu, tape: &Tape, chunk: &Chunk, job: Job, scratch: &mut Scratch) -> Result<()> {
    const SUMS_AT_ONCE: usize = 1 << 22;
    let shape @ Shape { lanes, .. } = Shape::new(tape, chunk, true, job.nodes as usize);
    let sum_groups = kernel(gpu, c"sum_groups", tape, chunk, shape)?;
    let add_groups = kernel(gpu, c"add_groups", tape, chunk, shape)?;
    let (columns, groups) = (rows::arguments(&chunk.columns), job.groups as usize);
    let rows_at_once = (SUMS_AT_ONCE / groups).min(chunk.rows);
    let sums = scratch.of(gpu, rows_at_once * groups * size_of::<f64>())?;
    for first_row in (0..chunk.rows).step_by(rows_at_once) {
        let rows = rows_at_once.min(chunk.rows - first_row);
        let job = Job { first_row: first_row as u64, rows: rows as u64, ..job };
        let arguments = [cast_slice(&columns), bytes_of(&job), bytes_of(&sums.address)];
        let tiles = (rows.div_ceil(lanes) * groups).div_ceil(THREADS / WARP);
        let blocks = blocks(gpu, sum_groups.resident_blocks, tiles, lanes * RUN);
        // SAFETY: the arguments follow the kernels' signatures, and `sums` has room for each group of each row.
        unsafe {
            sum_groups.launch(blocks, &arguments)?;
            add_groups.launch(rows.div_ceil(THREADS / WARP), &arguments)?;
        }
    }
    Ok(())
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::{
        formula::{Formula, Op},
        math::rows::{Linspace, Values},
    };

    /// Each variant of the kernels, each kind of column and every function.
    pub fn sources() -> Vec<Source> {
        let values = [Values::Constant(1.0), Linspace::new(0.0, 1.0, 2).unwrap().into(), (&[1f32, 2.0]).into()];
        let columns = [1, 2].map(|repeat| values.map(|values| Column { values, first: 0, repeat })).concat();
        let chunk = Chunk { columns, first: 0, rows: 2, out: 0 };
        let call = |op: Op| format!("{}({})", op.name(), ["x", "a", "b"][..op.arity()].join(","));
        let every_function =
            Op::functions().map(call).collect::<Vec<_>>().join("+") + "-x**a/(x<a)*(x>=b)*(x==c)*(-x!=d)";
        let many_calls = (0..60).map(|k| format!("exp(x+{k})")).collect::<Vec<_>>().join("+");
        let variants = [
            ("exp(a*x)", false, 5),
            ("exp(a)+b+c+d+e+f", false, 2000),
            (&every_function, true, 2000),
            (&many_calls, false, 64),
            ("jv(a, x)*iv(a, x)*ellipeinc(x, a)*betainc(a, a, x)*ndtri(x)*expi(x)*dawsn(x)", false, 5),
        ];
        let sources = variants.map(|(integrand, shared_rows, nodes)| {
            let formulas = [integrand, "0", "a"].map(|text| Formula::parse(text).unwrap());
            let tape = Tape::new(&formulas.each_ref(), Some("x")).unwrap();
            source(&tape, &chunk, Shape::new(&tape, &chunk, shared_rows, nodes))
        });
        sources.into()
    }
}
