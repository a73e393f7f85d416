//! Sums and prefix sums on the GPU: cuts a job into launches, and picks the kernel for the lines' length.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice};

use super::{
    Gpu,
    boards::{Boards, Turn},
    columns,
    compile::Source,
    context::{Scratch, Workspace},
    emit,
    rows::{self, Divisor},
    transfer::{self, Chunk, Part},
    tuning::{self, WIDEST_LOAD},
};
use crate::{
    error::Result,
    formula::Tape,
    math::{
        array::{Array, Output, Place},
        rows::{Column, Values, ranges},
        scan::{Ended, Half, Lines, Mode, STRIP_BYTES, STRIPS, Task, Total},
    },
};

const TILE_BYTES: usize = STRIPS * STRIP_BYTES;
const EXCHANGE_BYTES: usize = 1280;

/// `State` in `kernels/scan.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    carry: [u8; 16],
    overflowed: u64,
}

/// `Job` in `kernels/scan.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    lines: u64,
    length: u64,
    inner: Divisor,
    out: u64,
    state: u64,
    turn: Turn,
    exchanges: u64,
    tiles_in_line: u32,
    tiles_ahead: u32,
    resumes: u32,
    ends: u32,
}

/// Whether a slab of strided lines on the host is too large to pass through the card as one chunk.
pub fn slab_exceeds_chunk(gpu: &Gpu, lines: Lines, term_bytes: usize) -> bool {
    lines.length * lines.inner * term_bytes > gpu.chunk_bytes
}

/// The terms are the tape's output, or without a tape the one stored column. Lines must not be empty.
pub fn run<T: Total>(
    gpu: &Gpu,
    tape: Option<&Tape>,
    (columns, half): (&[Column], Option<Half>),
    task: Task<T>,
    out: Output<T>,
) -> Result<Ended<T::Wide>> {
    let Task { lines, mode, carry, wants_carry } = task;
    let mut held = gpu.context.workspace()?;
    let Workspace { staging, scratch, boards, state, .. } = held.parts();
    let mut host_state = State::zeroed();
    if let Some(carry) = carry {
        host_state.carry[..size_of::<T::Wide>()].copy_from_slice(bytes_of(&carry));
        state.upload(bytes_of(&host_state))?;
    } else if !T::TYPE.is_float() {
        gpu.zero(state.address, size_of::<State>())?;
    }

    // A part is some whole slabs, or some whole tiles of one long line.
    let slab = lines.length * lines.inner;
    let most_rows = match (&out.place, mode) {
        (Place::Gpu { .. }, _) => transfer::chunk_rows(gpu, columns, 0),
        (_, Mode::Sum) => transfer::chunk_rows(gpu, columns, 0)
            .min(transfer::chunk_rows(gpu, &[], size_of::<T>()).saturating_mul(lines.length)),
        _ => transfer::chunk_rows(gpu, columns, size_of::<T>()),
    }
    .max(T::TILE);
    let most_rows = if lines.inner > 1 { most_rows.max(slab) } else { most_rows };
    let parts = ranges(lines.outer, (most_rows / slab).max(1)).flat_map(|slabs| {
        ranges(slabs.len() * slab, most_rows).map(move |within| {
            let rows = slabs.start * slab + within.start..slabs.start * slab + within.end;
            Part {
                out: if mode == Mode::Sum { slabs.start * lines.inner..slabs.end * lines.inner } else { rows.clone() },
                rows,
            }
        })
    });
    staging.run(gpu, (columns, out), parts, |chunk| {
        let part = Lines { outer: chunk.rows.div_ceil(slab), length: lines.length.min(chunk.rows), inner: lines.inner };
        if tape.is_none() && columns::suit::<T>(part, mode) {
            let overflowed = state.address + offset_of!(State, overflowed) as u64;
            return columns::launch::<T>(gpu, (chunk, half), (part, mode), (scratch, overflowed));
        }
        let resumes = carry.is_some() || chunk.first % slab > 0;
        let ends = (chunk.first + chunk.rows) % slab == 0;
        let variant = Variant { half, ..Variant::new::<T>(gpu, part, mode, resumes || !ends || wants_carry) };
        let is_long_sum = mode == Mode::Sum && variant.chained && tape.is_none();
        let variant =
            Variant { reads_strips: is_long_sum && has_narrow_strips::<T>(&chunk.columns[0], part), ..variant };
        let job = Job {
            out: chunk.out,
            state: state.address,
            resumes: resumes.into(),
            ends: ends.into(),
            ..variant.job::<T>(part)
        };
        launch::<T>(gpu, tape, chunk, (variant, job), (scratch, boards))
    })?;

    if wants_carry || !T::TYPE.is_float() {
        state.download(bytes_of_mut(&mut host_state))?;
    }
    let carry = bytemuck::pod_read_unaligned(&host_state.carry[..size_of::<T::Wide>()]);
    Ok(Ended { carry, overflowed: !T::TYPE.is_float() && host_state.overflowed != 0 })
}

/// Whether the terms are stored as shorter words than their sum, and each strip of them is aligned for the widest load.
fn has_narrow_strips<T: Total>(column: &Column, lines: Lines) -> bool {
    let Values::Stored(Array { element, place: Place::Gpu { address, .. }, .. }) = column.values else { return false };
    let (first, line) = (address as usize + column.first * element.size(), lines.length * element.size());
    let is_aligned = first.is_multiple_of(WIDEST_LOAD) && (lines.count() == 1 || line.is_multiple_of(WIDEST_LOAD));
    !element.is_float() && element.size() < size_of::<T>() && is_aligned
}

/// What the kernel is specialised to, besides its terms.
#[derive(Clone, Copy, Hash)]
struct Variant {
    half: Option<Half>,
    mode: Mode,
    span: usize,
    chained: bool,
    is_short_job: bool,
    strided: bool,
    shared_exchange: bool,
    /// Whether the terms skip shared memory, which for those that are stored in few bytes takes longer than reading them.
    reads_strips: bool,
}

impl Variant {
    fn new<T: Total>(gpu: &Gpu, lines: Lines, mode: Mode, carries: bool) -> Self {
        let chained = carries || lines.length > T::TILE;
        let span = if chained { T::TILE } else { lines.length.next_power_of_two() };
        let shared_exchange = gpu.info().shared_bytes >= TILE_BYTES + EXCHANGE_BYTES;
        let is_short_job = chained && lines.count() * lines.length.div_ceil(T::TILE) <= tuning::FEW_TILES;
        Self {
            half: None,
            mode,
            span,
            chained,
            is_short_job,
            strided: lines.inner > 1,
            shared_exchange,
            reads_strips: false,
        }
    }

    fn job<T: Total>(self, lines: Lines) -> Job {
        let (inner, tiles_in_line) = (Divisor::new(lines.inner), lines.length.div_ceil(T::TILE) as u32);
        Job { lines: lines.count() as u64, length: lines.length as u64, inner, tiles_in_line, ..Job::zeroed() }
    }

    fn source<T: Total>(self, tape: Option<&Tape>, chunk: &Chunk) -> Source {
        let mut source = match (tape, chunk.columns.first().map(|column| column.values)) {
            (Some(tape), _) => {
                emit::source("scan.cu", tape, &chunk.columns, chunk.rows, tuning::streaming_lanes(tape, 4))
            }
            (None, Some(Values::Stored(array))) => emit::of_stored("scan.cu", 4, (array.element, self.half)),
            (None, _) => unreachable!("terms without a formula are stored"),
        };
        source =
            source.with("TERM", rows::c_type(T::TYPE)).with("THREADS", STRIPS).with("EXCHANGE_BYTES", EXCHANGE_BYTES);
        source = source
            .with("MODE", format!("{:?}", self.mode).to_uppercase())
            .with("SPAN", self.span)
            .with("CHAINED", self.chained);
        source = source.with("STRIDED", self.strided).with("SHARED_EXCHANGE", self.shared_exchange);
        source = source.with("FEW_TILES", tuning::FEW_TILES).with("IS_SHORT_JOB", self.is_short_job);
        source = source.sharing::<Job>("Job").sharing::<State>("State");
        let resident = match () {
            () if self.reads_strips => tuning::RESIDENT_NARROW_TILES,
            () if self.mode == Mode::Sum || self.is_short_job || self.strided => tuning::RESIDENT_QUICK_TILES,
            () => tuning::resident_tiles(tape),
        };
        source.with("READS_STRIPS", self.reads_strips).with("RESIDENT_BLOCKS", resident)
    }
}

fn launch<T: Total>(
    gpu: &Gpu,
    tape: Option<&Tape>,
    chunk: &Chunk,
    (variant, job): (Variant, Job),
    (scratch, boards): (&mut Scratch, &mut Boards),
) -> Result<()> {
    let key = (tape, rows::signature(&chunk.columns, chunk.rows), variant, T::TYPE);
    let shared = if variant.reads_strips { STRIPS * size_of::<T::Wide>() } else { TILE_BYTES };
    let kernel = gpu.context.kernel(c"scan", (STRIPS, shared), key, || variant.source::<T>(tape, chunk))?;
    let blocks = (job.lines as usize).div_ceil(T::TILE / variant.span) * job.tiles_in_line as usize;
    let exchanges = if variant.shared_exchange { 0 } else { scratch.of(gpu, blocks * EXCHANGE_BYTES)?.address };
    // Only a scan of one line has its tiles wait long, and in the order of their rows.
    let waits = variant.chained && job.lines == 1 && variant.mode != Mode::Sum;
    let tiles_ahead = if waits { tuning::tiles_ahead(blocks, chunk.columns.len()) } else { 0 };
    let start = |turn: Turn| {
        let job = Job { tiles_ahead, turn, exchanges, ..job };
        // SAFETY: the arguments follow the kernel's signature, the chunk covers the lines, and each tile has its entries.
        unsafe { kernel.launch(blocks, &[cast_slice(&rows::arguments(&chunk.columns)), bytes_of(&job)]) }
    };
    if variant.chained { boards.take_turn(gpu, blocks * 2 * size_of::<T::Wide>(), start) } else { start(job.turn) }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::{ElementType, formula::Formula};

    /// Each type, mode and arrangement of lines at least once.
    pub fn sources() -> Vec<Source> {
        let tape = Tape::new(&[&Formula::parse("exp(ndtri(x))").unwrap()], None).unwrap();
        let chunk = |values: Values<'static>| Chunk {
            columns: vec![Column { values, first: 0, repeat: 1 }],
            first: 0,
            rows: 1,
            out: 0,
        };
        let variant = |mode, span, chained| Variant {
            half: None,
            mode,
            span,
            chained,
            is_short_job: span == f64::TILE,
            strided: span == 64,
            shared_exchange: chained,
            reads_strips: false,
        };
        let down =
            |mode, span, lanes, sharers| columns::Variant { mode, span, lanes, sharers, splits_chains: sharers == 16 };
        vec![
            variant(Mode::Inclusive, f32::TILE, true).source::<f32>(None, &chunk((&[0f32]).into())),
            variant(Mode::Sum, f32::TILE, true).source::<f32>(None, &chunk((&[0f32]).into())),
            variant(Mode::Sum, f64::TILE, true).source::<f64>(Some(&tape), &chunk(0.0.into())),
            variant(Mode::Exclusive, f64::TILE, true).source::<f64>(None, &chunk((&[0f64]).into())),
            variant(Mode::Exclusive, 64, false).source::<i64>(None, &chunk((&[0i32]).into())),
            variant(Mode::Inclusive, 8, false).source::<f64>(None, &chunk((&[0i64]).into())),
            variant(Mode::Sum, 2, false).source::<u64>(None, &chunk((&[0u64]).into())),
            variant(Mode::Inclusive, 2048, false).source::<f64>(None, &chunk((&[0f64]).into())),
            Variant { half: Some(Half::Bfloat16), ..variant(Mode::Sum, f32::TILE, true) }
                .source::<f32>(None, &chunk((&[0u16]).into())),
            Variant { reads_strips: true, ..variant(Mode::Sum, u64::TILE, true) }
                .source::<u64>(None, &chunk((&[0u8]).into())),
            down(Mode::Sum, f32::TILE, 4, 16).source::<f32>((ElementType::U16, Some(Half::Float16))),
            down(Mode::Sum, 64, 1, 4).source::<f64>((ElementType::I64, None)),
            down(Mode::Exclusive, 8, 2, 1).source::<i64>((ElementType::I32, None)),
        ]
    }
}
