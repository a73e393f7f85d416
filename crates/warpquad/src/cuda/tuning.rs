//! Launch shapes and sizes, each with what was measured on an H100. None changes the bits of a result.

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
