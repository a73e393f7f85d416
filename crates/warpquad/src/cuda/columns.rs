//! Sums down the columns of a stored array on the GPU, and prefix sums of short columns.

use bytemuck::{Pod, Zeroable, bytes_of};

use super::{
    Gpu,
    compile::Source,
    context::Scratch,
    emit,
    rows::{self, Divisor},
    transfer::Chunk,
    tuning::{self, COLUMN_THREADS as THREADS, WARP, WIDEST_LOAD},
};
use crate::{
    error::Result,
    math::{
        array::{Array, ElementType, Place},
        rows::Values,
        scan::{CHAINS, Half, Lines, Mode, Total},
    },
};

/// `Job` in `kernels/columns.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    terms: u64,
    out: u64,
    totals: u64,
    overflowed: u64,
    bands: u64,
    length: u64,
    inner: Divisor,
    tiles_in_line: Divisor,
}

/// Whether these kernels do the job. A long scan needs its whole tile at hand, so that is left to `scan`.
pub fn suit<T: Total>(lines: Lines, mode: Mode) -> bool {
    lines.inner > 1 && (mode == Mode::Sum || lines.length <= T::STRIP)
}

/// The terms are the chunk's one stored column. An integer result that does not fit sets the word at `overflowed`.
pub fn launch<T: Total>(
    gpu: &Gpu,
    (chunk, half): (&Chunk, Option<Half>),
    (lines, mode): (Lines, Mode),
    (scratch, overflowed): (&mut Scratch, u64),
) -> Result<()> {
    let Values::Stored(Array { element, place: Place::Gpu { address, .. }, .. }) = chunk.columns[0].values else {
        unreachable!("terms without a formula are stored, and `transfer` stages them")
    };
    let terms = address + (chunk.columns[0].first * element.size()) as u64;
    // A row of a band moves as a whole, so it must be aligned in both arrays.
    let firsts = lines.inner | (terms as usize / element.size()) | (chunk.out as usize / size_of::<T>());
    let lanes = (1 << firsts.trailing_zeros()).min(WIDEST_LOAD / size_of::<T>());
    let (inner, tiles) = (lines.inner / lanes, lines.length.div_ceil(T::TILE));
    let (span, units) = (lines.length.next_power_of_two().min(T::TILE), lines.outer * inner * tiles);
    let side_by_side = tuning::column_units(lanes * element.size());
    let (strips, each) = (span / T::STRIP, THREADS / side_by_side.min(inner.next_power_of_two()));
    let splits_chains = inner * CHAINS <= side_by_side && strips * CHAINS >= each;
    let sharers = if splits_chains { each / CHAINS } else { strips.clamp(1, each) };
    let variant = Variant { mode, span, lanes, sharers, splits_chains };
    let job = Job {
        terms,
        out: chunk.out,
        totals: if tiles > 1 { scratch.of(gpu, units * lanes * size_of::<T::Wide>())?.address } else { 0 },
        overflowed,
        bands: (lines.outer * inner) as u64,
        length: lines.length as u64,
        inner: Divisor::new(inner),
        tiles_in_line: Divisor::new(tiles),
    };
    let start = |name, threads: usize| {
        let key = (element, half, variant, T::TYPE);
        let kernel = gpu.context.kernel(name, (THREADS, 0), key, || variant.source::<T>((element, half)))?;
        // SAFETY: the argument follows the kernel's signature, the chunk covers the lines, and each unit has its total.
        unsafe { kernel.launch(threads.div_ceil(THREADS), &[bytes_of(&job)]) }
    };
    start(c"add_units", units * sharers * variant.chain_threads())?;
    if tiles > 1 { start(c"join_units", lines.count() * WARP) } else { Ok(()) }
}

/// What the kernels are specialised to, besides their terms.
#[derive(Clone, Copy, Hash)]
pub struct Variant {
    pub mode: Mode,
    pub span: usize,
    pub lanes: usize,
    pub sharers: usize,
    /// Whether each chain of a strip has a thread of its own, so that a warp reads whole cache lines of short rows.
    pub splits_chains: bool,
}

impl Variant {
    fn chain_threads(self) -> usize {
        if self.splits_chains { CHAINS } else { 1 }
    }

    pub fn source<T: Total>(self, stored: (ElementType, Option<Half>)) -> Source {
        emit::of_stored("columns.cu", self.lanes, stored)
            .sharing::<Job>("Job")
            .with("TERM", rows::c_type(T::TYPE))
            .with("MODE", format!("{:?}", self.mode).to_uppercase())
            .with("THREADS", THREADS)
            .with("STRIP", T::STRIP)
            .with("SPAN", self.span)
            .with("SHARERS", self.sharers)
            .with("CHAIN_THREADS", self.chain_threads())
    }
}
