//! Sums down the columns of a stored array on the GPU, and prefix sums of short columns.

use bytemuck::{Pod, Zeroable, bytes_of};

use super::{
    Gpu,
    compile::Source,
    context::Scratch,
    emit,
    rows::{self, Divisor},
    transfer::Chunk,
    tuning::{COLUMN_SHARERS, COLUMN_THREADS as THREADS},
};
use crate::{
    error::Result,
    math::{
        array::{Array, ElementType, Place},
        rows::Values,
        scan::{Half, Lines, Mode, Total},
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
    lines: u64,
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
    let (span, tiles) = (lines.length.next_power_of_two().min(T::TILE), lines.length.div_ceil(T::TILE));
    let units = lines.count() * tiles;
    let job = Job {
        terms: address + (chunk.columns[0].first * element.size()) as u64,
        out: chunk.out,
        totals: if tiles > 1 { scratch.of(gpu, units * size_of::<T::Wide>())?.address } else { 0 },
        overflowed,
        lines: lines.count() as u64,
        length: lines.length as u64,
        inner: Divisor::new(lines.inner),
        tiles_in_line: Divisor::new(tiles),
    };
    let start = |name, threads: usize| {
        let key = (element, half, mode, span, T::TYPE);
        let kernel = gpu.context.kernel(name, (THREADS, 0), key, || source::<T>((element, half), mode, span))?;
        // SAFETY: the argument follows the kernel's signature, the chunk covers the lines, and each unit has its total.
        unsafe { kernel.launch(threads.div_ceil(THREADS), &[bytes_of(&job)]) }
    };
    start(c"add_units", units * sharers::<T>(span))?;
    if tiles > 1 { start(c"join_units", lines.count()) } else { Ok(()) }
}

fn sharers<T: Total>(span: usize) -> usize {
    (span / T::STRIP).clamp(1, COLUMN_SHARERS)
}

pub fn source<T: Total>(stored: (ElementType, Option<Half>), mode: Mode, span: usize) -> Source {
    emit::of_stored("columns.cu", 1, stored)
        .sharing::<Job>("Job")
        .with("TERM", rows::c_type(T::TYPE))
        .with("MODE", format!("{mode:?}").to_uppercase())
        .with("THREADS", THREADS)
        .with("STRIP", T::STRIP)
        .with("SPAN", span)
        .with("SHARERS", sharers::<T>(span))
}
