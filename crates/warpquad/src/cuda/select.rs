//! Ordered selection on the GPU.

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use super::{
    Gpu,
    boards::{Boards, Turn},
    compile::Source,
    context::Workspace,
    driver::Buffer,
    emit, rows,
    transfer::{self, Chunk, Part},
    tuning::{self, SELECT_THREADS as THREADS},
};
use crate::{
    error::Result,
    formula::Tape,
    math::{
        array::{Element, Output, Place},
        rows::{Column, ranges},
        select::Kept,
    },
};

/// `Job` in `kernels/select.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    rows: u64,
    first_index: u64,
    out: u64,
    room: u64,
    count: u64,
    resumes: u32,
    tiles_ahead: u32,
    turn: Turn,
}

/// A selection with its rows, of which there must be some.
pub struct Selecting<'a> {
    pub gpu: &'a Gpu,
    pub tape: &'a Tape,
    pub columns: &'a [Column<'a>],
    pub rows: usize,
    pub kept: Kept,
}

impl Selecting<'_> {
    /// Fills up to `room` values at `out` on the card. The count goes to `count` there, or is waited for and returned.
    pub fn to_card<T: Element>(&self, (out, room): (u64, usize), count: Option<u64>) -> Result<Option<usize>> {
        let mut held = self.gpu.context.workspace()?;
        let Workspace { staging, boards, .. } = held.parts();
        let job =
            Job { out, room: room as u64, count: count.unwrap_or(staging.waiter.count_address()), ..Job::zeroed() };
        staging.run(self.gpu, self.without_output(), self.parts(usize::MAX), |chunk| {
            self.launch::<T>(chunk, Job { resumes: u32::from(chunk.first > 0), ..job }, boards)
        })?;
        count.is_none().then(|| staging.waiter.wait_for_count()).transpose()
    }

    /// Gives `take` the kept values a run at a time with how many rows are done, and returns the count.
    ///
    /// The card's room starts small. A chunk that keeps more is run again with room for all that it keeps.
    pub fn to_host<T: Element>(&self, mut take: impl FnMut(&[T], usize) -> Result<()>) -> Result<usize> {
        const MOST_ROWS: usize = 1 << 26;
        let mut held = self.gpu.context.workspace()?;
        let Workspace { staging, boards, state, .. } = held.parts();
        let (mut room, mut values, mut total) =
            (self.gpu.allocate(size_of::<T>() * self.rows.min(1 << 16))?, Vec::new(), 0);
        staging.run(self.gpu, self.without_output(), self.parts(MOST_ROWS), |chunk| {
            let count = loop {
                let fitting = room.bytes / size_of::<T>();
                let job = Job { out: room.address, room: fitting as u64, count: state.address, ..Job::zeroed() };
                self.launch::<T>(chunk, job, boards)?;
                match read_count(state)? {
                    count if count <= fitting => break count,
                    count => room = self.gpu.allocate(size_of::<T>() * count.next_power_of_two())?,
                }
            };
            values.resize(count, T::zeroed());
            room.download(cast_slice_mut(&mut values))?;
            take(&values, chunk.first + chunk.rows)?;
            total += count;
            Ok(())
        })?;
        Ok(total)
    }

    /// The size of the output is unknown beforehand, so staging carries the columns alone.
    fn without_output(&self) -> (&[Column<'_>], Output<'static, u64>) {
        (self.columns, Output { len: 0, place: Place::Gpu { ordinal: self.gpu.info().ordinal, address: 0 } })
    }

    fn parts(&self, most_rows: usize) -> impl Iterator<Item = Part> {
        ranges(self.rows, transfer::chunk_rows(self.gpu, self.columns, 0).min(most_rows))
            .map(|rows| Part { rows, out: 0..0 })
    }

    fn launch<T: Element>(&self, chunk: &Chunk, job: Job, boards: &mut Boards) -> Result<()> {
        let rows_each = tuning::select_bytes_each(self.gpu.info(), chunk.rows) / size_of::<T>();
        let shared_bytes = if self.kept == Kept::Nothing { 0 } else { THREADS * rows_each * size_of::<T>() };
        let key = (self.tape, rows::signature(&chunk.columns, chunk.rows), self.kept, rows_each, T::TYPE);
        let source = || source::<T>(self.tape, chunk, self.kept, rows_each);
        let kernel = self.gpu.context.kernel(c"select_rows", (THREADS, shared_bytes), key, source)?;
        let tiles = chunk.rows.div_ceil(THREADS * rows_each);
        let job = Job {
            rows: chunk.rows as u64,
            first_index: chunk.first as u64,
            tiles_ahead: tuning::tiles_ahead(tiles, chunk.columns.len()),
            ..job
        };
        // SAFETY: the arguments follow the kernel's signature, each tile has its entries, and `out` has `room` places.
        boards.take_turn(self.gpu, 16 * tiles, |turn| unsafe {
            kernel.launch(tiles, &[cast_slice(&rows::arguments(&chunk.columns)), bytes_of(&Job { turn, ..job })])
        })
    }
}

fn read_count(state: &Buffer) -> Result<usize> {
    let mut count = 0u64;
    state.download(bytes_of_mut(&mut count))?;
    Ok(count as usize)
}

fn source<T: Element>(tape: &Tape, chunk: &Chunk, kept: Kept, rows_each: usize) -> Source {
    let source =
        emit::source("select.cu", tape, &chunk.columns, chunk.rows, tuning::streaming_lanes(tape, 16).min(rows_each));
    let source = source.with("VALUE", rows::c_type(T::TYPE)).with("THREADS", THREADS).with("ROWS_EACH", rows_each);
    let source =
        source.with("RESIDENT_BLOCKS", tuning::resident_tiles(Some(tape))).with("FEW_TILES", tuning::FEW_TILES);
    let source = source.sharing::<Job>("Job");
    match kept {
        Kept::Nothing => source.with("KEPT", "NOTHING"),
        Kept::Index => source.with("KEPT", "INDEX"),
        Kept::Formula => source.with("KEPT", "FORMULA"),
        Kept::Column(at) => source
            .with("KEPT", "COLUMN")
            .with("KEPT_COLUMN", at)
            .with("KEPT_LAYOUT", rows::layout(&chunk.columns[at], chunk.columns[at].is_dense(chunk.rows))),
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::formula::Formula;

    pub fn sources() -> Vec<Source> {
        let formulas = ["x < 0.5", "exp(ndtri(x))"].map(|text| Formula::parse(text).unwrap());
        let tape = Tape::new(&formulas.each_ref(), None).unwrap();
        let chunk = Chunk {
            columns: vec![Column { values: (&[0f32]).into(), first: 0, repeat: 1 }],
            first: 0,
            rows: 1,
            out: 0,
        };
        vec![
            source::<i64>(&tape, &chunk, Kept::Nothing, 16),
            source::<i64>(&tape, &chunk, Kept::Index, 4),
            source::<f64>(&tape, &chunk, Kept::Formula, 16),
            source::<f32>(&tape, &chunk, Kept::Column(0), 32),
        ]
    }
}
