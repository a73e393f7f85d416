//! Host arrays go through the card in chunks. While one chunk computes, the next uploads and the last downloads.

use std::ops::Range;

use super::{
    Gpu,
    context::lock,
    driver::{Buffer, Event, Pinned, Stream},
    tuning,
};
use crate::{
    error::Result,
    math::{
        array::{Array, Element, Output, Place},
        rows::{Column, Values},
    },
};

const SLOTS: usize = 3;
const ALIGNMENT: usize = 256;

/// Rows whose columns and output are all on the card.
pub struct Chunk<'a> {
    pub columns: Vec<Column<'a>>,
    pub rows: usize,
    pub out: u64,
}

/// The memory and streams that chunks pass through, kept between calls because pinning is slow.
pub struct Staging {
    uploads: Stream,
    downloads: Stream,
    order: Event,
    slots: Vec<Slot>,
}

struct Slot {
    memory: Option<(Pinned, Buffer)>,
    /// Recorded when the slot's chunk has been computed and downloaded.
    done: Event,
}

impl Staging {
    pub fn new() -> Result<Self> {
        let slots = (0..SLOTS).map(|_| Ok(Slot { memory: None, done: Event::new()? })).collect::<Result<_>>()?;
        Ok(Self { uploads: Stream::new()?, downloads: Stream::new()?, order: Event::new()?, slots })
    }
}

fn host_bytes<'a>(column: &Column<'a>) -> Option<(Array<'a>, &'a [u8])> {
    match column.values {
        Values::Stored(array @ Array { place: Place::Host(bytes), .. }) => Some((array, bytes)),
        _ => None,
    }
}

/// Calls `launch` on consecutive chunks of the rows. It queues kernels that fill a `T` for each row of the chunk.
pub fn in_chunks<T: Element>(
    gpu: &Gpu,
    columns: &[Column],
    mut out: Output<T>,
    mut launch: impl FnMut(&Chunk) -> Result<()>,
) -> Result<()> {
    let rows = out.len;
    let out_size = if out.place.gpu().is_some() { 0 } else { size_of::<T>() };
    let row_bytes =
        out_size + columns.iter().filter_map(host_bytes).map(|(array, _)| array.element.size()).sum::<usize>();
    gpu.context.bind()?;
    if let (0, Place::Gpu { address, .. }) = (row_bytes, &out.place) {
        return launch(&Chunk { columns: columns.to_vec(), rows, out: *address });
    }

    let chunk_rows = (1 << (gpu.chunk_bytes / row_bytes).max(1).ilog2()).min(rows);
    let chunks = rows.div_ceil(chunk_rows);
    let part = |chunk: usize| chunk * chunk_rows..rows.min((chunk + 1) * chunk_rows);
    let slot_bytes = chunk_rows * row_bytes + (columns.len() + 1) * ALIGNMENT;
    let Staging { uploads, downloads, order, slots } = &mut *lock(&gpu.context.staging);
    // An earlier call may have failed with copies in flight.
    [*uploads, *downloads].into_iter().try_for_each(Stream::synchronize)?;

    for chunk in 0..chunks + SLOTS {
        let slot = &mut slots[chunk % SLOTS];
        slot.done.wait()?;
        if let (Some(finished), Place::Host(out)) = (chunk.checked_sub(SLOTS), &mut out.place) {
            let (pinned, _) = slot.memory.as_mut().expect("the slot held that chunk");
            copy(pinned.bytes_mut(), bytemuck::cast_slice_mut(&mut out[part(finished)]));
        }
        if chunk >= chunks {
            continue;
        }
        slot.memory.take_if(|(_, buffer)| buffer.bytes < slot_bytes);
        let (pinned, buffer) = match &mut slot.memory {
            Some(memory) => memory,
            empty => empty.insert((Pinned::new(slot_bytes)?, gpu.allocate(slot_bytes)?)),
        };

        // The slot holds the output, and then each column.
        let out_bytes = part(chunk).len() * out_size;
        let mut used = out_bytes;
        let columns =
            columns.iter().map(|column| stage(gpu, column, part(chunk), (pinned, buffer), &mut used)).collect();
        uploads.upload(pinned, buffer, out_bytes..used)?;
        Stream::DEFAULT.follow(*uploads, order)?;
        let address = match out.place {
            Place::Host(_) => buffer.address,
            Place::Gpu { address, .. } => address + (part(chunk).start * size_of::<T>()) as u64,
        };
        launch(&Chunk { columns, rows: part(chunk).len(), out: address })?;
        downloads.follow(Stream::DEFAULT, order)?;
        downloads.download(buffer, pinned, 0..out_bytes)?;
        downloads.record(&slot.done)?;
    }
    Ok(())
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
    let phase = first % column.repeat;
    let len = (phase + rows.len()).div_ceil(column.repeat).min(array.len);
    let (size, start) = (array.element.size(), used.next_multiple_of(ALIGNMENT));
    *used = start + len * size;
    let (wrapped, leading) = bytes.split_at(column.index(rows.start) * size);
    let (to_leading, to_wrapped) = pinned.bytes_mut()[start..*used].split_at_mut(leading.len().min(len * size));
    copy(leading, to_leading);
    copy(wrapped, to_wrapped);

    let place = Place::Gpu { ordinal: gpu.info().ordinal, address: buffer.address + start as u64 };
    Column { values: Values::Stored(Array { element: array.element, len, place }), first: phase, repeat: column.repeat }
}

/// Fills `to` from the start of `from`. One core cannot keep up with the bus.
///
/// The threads are our own, since rayon's may all be waiting for the staging lock that we hold.
fn copy(from: &[u8], to: &mut [u8]) {
    let piece = to.len().div_ceil(tuning::COPY_THREADS).max(1 << 20);
    std::thread::scope(|scope| {
        let mut pieces = from[..to.len()].chunks(piece).zip(to.chunks_mut(piece));
        let own = pieces.next();
        pieces.for_each(|(from, to)| drop(scope.spawn(|| to.copy_from_slice(from))));
        own.into_iter().for_each(|(from, to)| to.copy_from_slice(from));
    });
}
