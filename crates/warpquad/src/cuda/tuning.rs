//! Launch shapes and sizes, each with what was measured on an H100. None changes the bits of a result.

use super::GpuInfo;
use crate::formula::{Stage, Tape};

/// Host arrays cross to the card in chunks of this size.
pub const CHUNK_BYTES: usize = 16 << 20;

/// Threads that copy a chunk into or out of pinned memory.
pub const COPY_THREADS: usize = 4;

/// With more calls than this, functions are not inlined, or compiling would take minutes.
pub const MOST_INLINED_CALLS: usize = 48;

/// Threads in a block of a fixed rule.
pub const FIXED_THREADS: usize = 256;

/// Points that a thread should evaluate to repay filling its block's table for exp.
pub const FIXED_POINTS_PER_THREAD: usize = 512;

/// Rows for each thread of a fixed rule. They share each node and hide each other's latency, until registers run out.
pub fn fixed_lanes(tape: &Tape) -> usize {
    match (tape.cost(Stage::Point), tape.nodes.len()) {
        (..3.0, ..24) => 4,
        (..8.0, ..64) => 2,
        _ => 1,
    }
}

/// A point costs this much more when a warp shares one row.
pub const SHARED_ROW_PENALTY: usize = 2;

/// Rows that a thread of a sum or a selection evaluates at once: up to `most`, to keep many loads in flight.
pub fn streaming_lanes(tape: &Tape, most: usize) -> usize {
    match (tape.cost(Stage::Row), tape.nodes.len()) {
        (..0.5, ..6) => most,
        (..4.0, ..24) => 4,
        _ => 1,
    }
}

/// Blocks of 512 threads to fit on a multiprocessor. Three leave each thread 40 registers, which is too few for a
/// long formula or a sum of two words.
pub fn resident_tiles(tape: Option<&Tape>, sum_bytes: usize) -> usize {
    if sum_bytes == 8 && tape.is_none_or(|tape| tape.cost(Stage::Row) < 0.5) { 3 } else { 2 }
}

/// Threads in a block of a selection.
pub const SELECT_THREADS: usize = 512;

/// Bytes of kept values that each thread of a selection makes room for. Few rows take small tiles, to fill the card.
pub fn select_bytes_each(card: &GpuInfo, rows: usize) -> usize {
    match rows {
        ..=0x20_0000 => 32,
        _ if card.shared_bytes < 96 << 10 => 64,
        _ => 128,
    }
}
