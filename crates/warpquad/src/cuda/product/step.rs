//! One step of a product: how its factor is laid out for the tensor cores, and the kernel for it.

use bytemuck::{Pod, Zeroable, bytes_of};

use crate::{
    cuda::{
        Buffer, Gpu,
        compile::Source,
        emit,
        rows::{self, Divisor},
        tuning::{self, PRODUCT_THREADS as THREADS, WARP},
    },
    error::Result,
    math::{array::ElementType, product::Factor},
};

/// Outputs in a tile of the tensor cores.
const TILE: usize = 8;

/// `Job` in `kernels/product_step.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    pub from: u64,
    pub weights: u64,
    pub out: u64,
    pub rows: u64,
    pub rows_in_item: Divisor,
    pub len: u32,
    pub depth: u32,
    pub outputs: u32,
    pub groups: u32,
    pub in_pitch: u64,
    pub out_pitch: u64,
}

/// How one factor meets one type of element.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub factor: &'a Factor,
    element: ElementType,
    /// Neighbouring values that a thread reads at once.
    pub run: usize,
    pub groups: usize,
    /// The tiles of each class in a group.
    tiles: [usize; 2],
    pub split: usize,
    /// The job leaves the card idle, so each block takes one tile of each class and has many loads in flight.
    pub is_small: bool,
}

impl<'a> Layout<'a> {
    pub fn new(factor: &'a Factor, element: ElementType, is_small: bool) -> Self {
        let tiles = [0, 1].map(|class| factor.outputs_in_class(class).div_ceil(TILE));
        let groups = if is_small { tiles[0] } else { tiles[0].div_ceil(tuning::PRODUCT_TILES / factor.classes()) };
        let split = if factor.depth() >= tuning::PRODUCT_SPLIT_DEPTH { THREADS / WARP } else { 1 };
        Self {
            factor,
            element,
            run: (16 / element.size()).min(8),
            groups,
            tiles: tiles.map(|all| all.div_ceil(groups)),
            split,
            is_small,
        }
    }

    pub fn weights(self) -> Vec<f64> {
        let Self { factor, run, tiles, .. } = self;
        let mut weights = Vec::new();
        for group in 0..self.groups {
            for first in (0..factor.depth()).step_by(4 * run).flat_map(|stretch| stretch..stretch + run) {
                for (class, tile) in
                    [0, 1].into_iter().flat_map(|class| (0..tiles[class]).map(move |tile| (class, tile)))
                {
                    let output =
                        |thread: usize| ((group * tiles[class] + tile) * TILE + thread / 4) * factor.classes() + class;
                    weights.extend((0..WARP).map(|thread| factor.weight(output(thread), first + thread % 4 * run)));
                }
            }
        }
        weights
    }

    pub fn blocks(self, rows: usize, row_tiles: usize) -> usize {
        rows.div_ceil(16 * row_tiles * THREADS / WARP / self.split) * self.groups
    }

    /// The job for so many `items` of `rows` rows each, still without its arrays.
    pub fn job(self, weights: &Buffer, items: usize, rows: usize) -> Job {
        Job {
            weights: weights.address,
            rows: (items * rows) as u64,
            rows_in_item: Divisor::new(rows),
            len: self.factor.len as u32,
            depth: self.factor.depth() as u32,
            outputs: self.factor.outputs as u32,
            groups: self.groups as u32,
            in_pitch: self.factor.len as u64,
            out_pitch: rows as u64,
            ..Job::zeroed()
        }
    }

    pub fn step(self, from: u64, row_tiles: usize) -> Step {
        let Self { factor, element, run, tiles, split, .. } = self;
        let aligned =
            factor.len.is_multiple_of(run * factor.classes()) && from.is_multiple_of((run * element.size()) as u64);
        let unroll = if self.is_small { (32 / run).min(8) } else { (8 / run / row_tiles).max(1) };
        Step { element, folded: factor.folded, aligned, run, tiles, split, row_tiles, unroll }
    }

    pub fn launch(self, gpu: &Gpu, job: Job) -> Result<()> {
        let blocks = |row_tiles: usize| self.blocks(job.rows as usize, row_tiles);
        let step = self.step(job.from, if blocks(2) >= 4 * gpu.info().multiprocessors { 2 } else { 1 });
        let resident = if self.is_small {
            2
        } else {
            tuning::product_resident_blocks(step.row_tiles, step.tiles(), self.element.size())
        };
        let kernel = gpu.context.kernel(c"product", (THREADS, 0), (step, resident), || source(&[step], resident))?;
        // SAFETY: the argument follows the kernel's signature, and the arrays have the sizes that it states.
        unsafe { kernel.launch(blocks(step.row_tiles), &[bytes_of(&job)]) }
    }
}

/// `Step` in `kernels/product_step.cuh`.
#[derive(Clone, Copy, Hash)]
pub struct Step {
    element: ElementType,
    folded: bool,
    aligned: bool,
    run: usize,
    tiles: [usize; 2],
    split: usize,
    row_tiles: usize,
    unroll: usize,
}

impl Step {
    pub fn tiles(self) -> usize {
        self.tiles[0] + self.tiles[1]
    }
}

pub fn source(steps: &[Step], resident_blocks: usize) -> Source {
    let source = emit::without_formula("product.cu", 1)
        .sharing::<Job>("Job")
        .with("THREADS", THREADS)
        .with("RESIDENT_BLOCKS", resident_blocks);
    steps.iter().zip(["FIRST", "SECOND"]).fold(source, |source, (step, name)| {
        let Step { element, folded, aligned, run, tiles: [even, odd], split, row_tiles, unroll } = *step;
        let pixel = rows::c_type(element);
        source.with(
            name,
            format!("Step<{pixel}, {folded}, {aligned}, {run}, {even}, {odd}, {split}, {row_tiles}, {unroll}>"),
        )
    })
}
