//! Host arrays go through the card in chunks. While one chunk computes, the next uploads and the last downloads.

use std::{
    ops::Range,
    sync::Arc,
    thread::{self, Scope},
};

use bytemuck::Pod;

use super::{
    Gpu,
    driver::{Buffer, ContextHandle, Event, Pinned, Stream},
    rows, tuning,
    waiter::Waiter,
};
use crate::{
    error::Result,
    math::{
        array::{Array, Output, Place},
        rows::{Column, Values},
        strided::gather,
        watch,
    },
    with_element_type,
};

const SLOTS: usize = 3;
const ALIGNMENT: usize = 256;
const HUGE_PAGE: usize = 2 << 20;

/// Some rows of a job, and the places in the output that they fill.
pub struct Part {
    pub rows: Range<usize>,
    pub out: Range<usize>,
}

/// Rows whose columns and output are all on the card.
pub struct Chunk<'a> {
    pub columns: Vec<Column<'a>>,
    /// How many rows of the job came before.
    pub first: usize,
    pub rows: usize,
    pub out: u64,
}

/// The memory and streams that chunks pass through, kept between calls because pinning is slow.
pub struct Staging {
    streams: Streams,
    pub waiter: Arc<Waiter>,
    slots: Vec<Slot>,
}

struct Streams {
    uploads: Stream,
    downloads: Stream,
    order: Event,
}

struct Slot {
    memory: Option<(Pinned, Buffer)>,
    /// Recorded when the slot's chunk has been computed and downloaded.
    done: Event,
    /// Where in the output the download belongs.
    pending: Range<usize>,
}

fn host_bytes<'a>(column: &Column<'a>) -> Option<(Array<'a>, &'a [u8])> {
    match column.values.array()? {
        array @ Array { place: Place::Host(bytes), .. } => Some((array, bytes)),
        _ => None,
    }
}

fn host_bytes_in_a_row(columns: &[Column]) -> usize {
    columns.iter().filter_map(host_bytes).map(|(array, _)| array.element.size()).sum()
}

/// How many rows a chunk should have, when each has `out_bytes` to download: a power of two, at most 2^31.
pub fn chunk_rows(gpu: &Gpu, columns: &[Column], out_bytes: usize) -> usize {
    let fitting = gpu.chunk_bytes.checked_div(host_bytes_in_a_row(columns) + out_bytes);
    1 << fitting.unwrap_or(usize::MAX).clamp(1, 1 << 31).ilog2()
}

impl Staging {
    pub fn new(context: ContextHandle) -> Result<Self> {
        let slots =
            (0..SLOTS).map(|_| Ok(Slot { memory: None, done: Event::new()?, pending: 0..0 })).collect::<Result<_>>()?;
        let waiter = Waiter::new(context)?.into();
        Ok(Self {
            streams: Streams { uploads: Stream::new()?, downloads: Stream::new()?, order: Event::new()? },
            waiter,
            slots,
        })
    }

    /// Calls `launch` on each part in turn. It queues the kernels that fill the part's output.
    pub fn run<T: Pod>(
        &mut self,
        gpu: &Gpu,
        (columns, mut out): (&[Column], Output<T>),
        mut parts: impl Iterator<Item = Part>,
        mut launch: impl FnMut(&Chunk) -> Result<()>,
    ) -> Result<()> {
        rows::check_entries(columns)?;
        if let (0, Place::Gpu { address, .. }) = (host_bytes_in_a_row(columns), &out.place) {
            return parts.try_for_each(|Part { rows, out }| {
                let columns =
                    columns.iter().map(|column| Column { first: column.first + rows.start, ..*column }).collect();
                launch(&Chunk {
                    columns,
                    first: rows.start,
                    rows: rows.len(),
                    out: address + (out.start * size_of::<T>()) as u64,
                })
            });
        }
        let Self { streams, waiter, slots } = self;
        let on_gpu = if let Place::Gpu { address, .. } = out.place { Some(address) } else { None };
        let started = parts.try_for_each(|part| {
            slots.rotate_left(1);
            let [free, oldest, ..] = &mut slots[..] else { unreachable!("there are {SLOTS} slots") };
            thread::scope(|scope| {
                oldest.finish(scope, waiter, &mut out)?;
                free.start::<T>((gpu, streams), (columns, on_gpu), part, &mut launch)
            })
        });
        // The oldest comes first again.
        slots.rotate_left(1);
        let finish = |slot: &mut Slot| thread::scope(|scope| slot.finish(scope, waiter, &mut out));
        let finished = started.and_then(|()| slots.iter_mut().try_for_each(finish));
        // After a failure, work may still be in flight.
        let settled =
            [streams.uploads, Stream::DEFAULT, streams.downloads].into_iter().try_for_each(Stream::synchronize);
        for slot in slots {
            slot.pending = 0..0;
            // A part that was one whole slab may have been far larger than a chunk.
            slot.memory.take_if(|(_, buffer)| buffer.bytes > 4 * tuning::CHUNK_BYTES);
        }
        finished.and(settled)
    }
}

impl Slot {
    /// Waits for its chunk, and moves the results to their place before the `scope` ends.
    fn finish<'a, T: Pod>(
        &'a mut self,
        scope: &'a Scope<'a, '_>,
        waiter: &Waiter,
        out: &'a mut Output<T>,
    ) -> Result<()> {
        waiter.wait_for(&self.done)?;
        let pending = std::mem::take(&mut self.pending);
        if let (Some((pinned, _)), Place::Host(out), false) = (&self.memory, &mut out.place, pending.is_empty()) {
            watch::report(pending.end as f64 / out.len() as f64);
            copy(scope, pinned.bytes(), bytemuck::cast_slice_mut(&mut out[pending]));
        }
        watch::check()
    }

    /// The output is on the host, unless it has an address `on_gpu`.
    fn start<T>(
        &mut self,
        (gpu, streams): (&Gpu, &Streams),
        (columns, on_gpu): (&[Column], Option<u64>),
        part: Part,
        launch: impl FnOnce(&Chunk) -> Result<()>,
    ) -> Result<()> {
        self.pending = if on_gpu.is_some() { 0..0 } else { part.out.clone() };
        // The slot holds the output, and then each column.
        let out_bytes = self.pending.len() * size_of::<T>();
        let bytes = ALIGNMENT
            + out_bytes
            + columns.iter().map(|column| staged_bytes(column, &part.rows) + ALIGNMENT).sum::<usize>();
        self.memory.take_if(|(_, buffer)| buffer.bytes < bytes);
        let (pinned, buffer) = match &mut self.memory {
            Some(memory) => memory,
            empty => {
                let buffer = gpu.allocate(bytes)?;
                empty.insert((Pinned::new(bytes)?, buffer))
            }
        };
        let mut used = out_bytes;
        let columns =
            columns.iter().map(|column| stage(gpu, column, part.rows.clone(), (pinned, buffer), &mut used)).collect();
        streams.uploads.upload(pinned, buffer, out_bytes..used)?;
        Stream::DEFAULT.follow(streams.uploads, &streams.order)?;
        let address = on_gpu.map_or(buffer.address, |address| address + (part.out.start * size_of::<T>()) as u64);
        launch(&Chunk { columns, first: part.rows.start, rows: part.rows.len(), out: address })?;
        streams.downloads.follow(Stream::DEFAULT, &streams.order)?;
        streams.downloads.download(buffer, pinned, 0..out_bytes)?;
        streams.downloads.record(&self.done)
    }
}

/// The bytes of a host column that `rows` reach. In a grid, many rows share each value.
fn staged_bytes(column: &Column, rows: &Range<usize>) -> usize {
    let reached = ((column.first + rows.start) % column.repeat + rows.len()).div_ceil(column.repeat);
    let reached = if let Values::Table(words) = column.values { words.len } else { reached.min(column.period()) };
    host_bytes(column).map_or(0, |(array, _)| reached * array.element.size())
}

/// The column as a kernel's source will know it: values on the host arrive in order.
pub fn as_staged<'a>(column: &Column<'a>) -> Column<'a> {
    match (column.values, host_bytes(column)) {
        (Values::Strided(_), Some((array, _))) => Column { values: Values::Stored(array), ..*column },
        _ => *column,
    }
}

/// The column as the kernel will see `rows` of it. Values on the host are copied into the slot, after `used`.
fn stage<'a>(
    gpu: &Gpu,
    column: &Column<'a>,
    rows: Range<usize>,
    (pinned, buffer): (&mut Pinned, &Buffer),
    used: &mut usize,
) -> Column<'a> {
    let first = column.first + rows.start;
    let Some((array, bytes)) = host_bytes(column) else { return Column { first, ..*column } };

    // The values that these rows reach, in order of first use: they may wrap round the array's end.
    let (size, start) = (array.element.size(), used.next_multiple_of(ALIGNMENT));
    let (phase, len) = (first % column.repeat, staged_bytes(column, &rows) / size);
    *used = start + len * size;
    let to = &mut pinned.bytes_mut()[start..*used];
    if let Values::Strided(strided) = column.values {
        with_element_type!(array.element, T => {
            gather(&strided, column.index(rows.start), bytemuck::cast_slice_mut(to), |value: T| value);
        });
    } else {
        let (wrapped, leading) = bytes.split_at(column.index(rows.start) * size);
        let (to_leading, to_wrapped) = to.split_at_mut(leading.len().min(len * size));
        thread::scope(|scope| {
            copy(scope, leading, to_leading);
            copy(scope, wrapped, to_wrapped);
        });
    }

    let place = Place::Gpu { ordinal: gpu.info().ordinal, address: buffer.address + start as u64 };
    let kind = if matches!(column.values, Values::Table(_)) { Values::Table } else { Values::Stored };
    Column { values: kind(Array { element: array.element, len, place }), first: phase, repeat: column.repeat }
}

/// Fills `to` from the start of `from` before the `scope` ends. One core cannot keep up with the bus.
///
/// The threads are our own, since rayon's may all be waiting for the staging lock that we hold.
fn copy<'a>(scope: &'a Scope<'a, '_>, from: &'a [u8], to: &'a mut [u8]) {
    if to.len() < HUGE_PAGE {
        return to.copy_from_slice(&from[..to.len()]);
    }
    // Two threads that first touch one page would both clear it.
    let (first, piece) =
        (to.as_ptr().align_offset(HUGE_PAGE), to.len().div_ceil(tuning::COPY_THREADS).next_multiple_of(HUGE_PAGE));
    let (head, rest) = to.split_at_mut(first);
    for (from, to) in [(from, head)].into_iter().chain(from[first..].chunks(piece).zip(rest.chunks_mut(piece))) {
        scope.spawn(|| to.copy_from_slice(&from[..to.len()]));
    }
}
