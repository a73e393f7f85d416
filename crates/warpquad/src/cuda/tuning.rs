//! Launch shapes and sizes, chosen by measurement on an H100 and an H200. Only those that say so affect the bits of a result.

use super::GpuInfo;
use crate::formula::{Stage, Tape};

/// Threads in a warp.
pub const WARP: usize = 32;

/// The most bytes that a thread loads or stores at once.
pub const WIDEST_LOAD: usize = 16;

/// Host arrays cross to the card in chunks of this size.
pub const CHUNK_BYTES: usize = 16 << 20;

/// Threads that copy a chunk into or out of pinned memory.
pub const COPY_THREADS: usize = 8;

/// With more calls than this, functions are not inlined, or compiling would take minutes.
pub const MOST_INLINED_CALLS: usize = 48;

/// A longer formula is assembled without optimising, whose time grows faster than the formula: for 4,000 sines it
/// takes over 50 s, against 7 s.
pub const MOST_OPTIMISED_STEPS: usize = 2000;

/// A longer block of an adaptive integral's machine is interpreted, since it would take over ten seconds to compile.
pub const MOST_COMPILED_STEPS: usize = 8000;

/// The same for a job with few rows, in the ordinary machine and in the general one. Its kernel compiles in a third of
/// the time, and runs up to four times as long. So once it has run for as long as compiling takes, the other is made.
pub const MOST_STEPS_IN_HASTE: [usize; 2] = [1500, 500];
pub const TIME_IN_HASTE: std::time::Duration = std::time::Duration::from_secs(3);

/// Threads in a block of an adaptive integral.
pub const ADAPTIVE_THREADS: usize = 128;

/// Its blocks to fit on a multiprocessor. Each part of an integrand takes some 20 registers, and a short machine few.
pub fn adaptive_blocks(parts: usize, steps: usize) -> usize {
    match (parts, steps) {
        (1, ..3000) => 8,
        (1, _) => 6,
        _ => 3,
    }
}

/// A job with no more rows than this would leave half the threads of a large card idle, so teams of them share each row.
pub const MOST_ROWS_FOR_TEAMS: usize = 1 << 15;

/// A warp that looks for a few deferred rows takes larger groups, rather than more than so many.
pub const MOST_GROUPS_IN_A_WARP: usize = 64;

/// A warp looks at the brake after so many rounds of its blocks, which take a few milliseconds.
pub const ROUNDS_BETWEEN_CHECKS: usize = 256;

/// A warp samples once fewer of its rows than this have anything else to do.
pub const PLANNING_QUORUM: usize = 16;

/// Threads in a block that adds down columns.
pub const COLUMN_THREADS: usize = 256;

/// The fewest of its threads that read side by side, if each takes so many bytes: enough for two cache lines.
pub fn column_units(bytes: usize) -> usize {
    (256 / bytes).min(WARP)
}

/// Threads in a block of a fixed rule.
pub const FIXED_THREADS: usize = 256;

/// Points that a thread should evaluate to repay filling its block's table for exp.
pub const FIXED_POINTS_PER_THREAD: usize = 512;

/// A rule of up to so many nodes gets a kernel of its own, without a loop.
pub const MOST_UNROLLED_NODES: usize = 8;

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

/// Blocks of 512 threads to fit on a multiprocessor. Three leave each thread 40 registers, too few for a long formula.
pub fn resident_tiles(tape: Option<&Tape>) -> usize {
    if tape.is_none_or(|tape| tape.cost(Stage::Row) < 0.5) { 3 } else { 2 }
}

/// Tiles of a sum or of a short scan hardly wait, so two blocks keep memory busy, and are 7% faster than three.
/// Strided tiles would spill their registers with three.
pub const RESIDENT_QUICK_TILES: usize = 2;

/// Those that read their strips straight into registers have half the bytes in flight or fewer.
pub const RESIDENT_NARROW_TILES: usize = 4;

/// A job of up to so many tiles is short: its time goes in waiting for first loads, and not in streaming.
pub const FEW_TILES: usize = 1024;

/// How far ahead a tile prefetches. On a scan of 2^28 f32, 32 to 96 tiles save 15%, and 256 overflow L2 and lose 20%.
/// With few tiles it only delays the first loads.
pub fn tiles_ahead(tiles: usize, columns: usize) -> u32 {
    if tiles > FEW_TILES { 64 / columns.max(1) as u32 } else { 0 }
}

/// Threads in a block of a selection.
pub const SELECT_THREADS: usize = 512;

/// Bytes of kept values that each thread of a selection makes room for. Few rows take small tiles, to fill the card.
pub fn select_bytes_each(card: &GpuInfo, rows: usize) -> usize {
    match rows {
        ..=0x4_0000 => 32,
        _ if card.shared_bytes < 96 << 10 => 64,
        _ => 128,
    }
}

/// Threads in a block of a Legendre table. Tables are often narrow, and small blocks spread them over the card.
pub const TABLE_THREADS: usize = 128;

/// Threads in a block of a product.
pub const PRODUCT_THREADS: usize = 128;

/// The most tiles of 8 outputs that a warp of a product keeps in registers.
pub const PRODUCT_TILES: usize = 8;

/// From this depth on a block's warps share each row, so that a single image is not one long chain of loads.
/// This is part of the order of additions.
pub const PRODUCT_SPLIT_DEPTH: usize = 256;

/// The shared memory of a block that takes small items through two steps.
pub const PRODUCT_SHARED_BYTES: usize = 36 << 10;

/// Such blocks to fit on a multiprocessor, when a warp keeps so many tiles of outputs.
pub fn product_pair_resident_blocks(tiles: usize) -> usize {
    if tiles <= 4 { 5 } else { 4 }
}

/// The most rows that such a block takes.
pub const PRODUCT_PAIR_ROWS: usize = 256;

/// The most values that pass from one step of a product to the next at once.
pub const PRODUCT_VALUES_BETWEEN_STEPS: usize = 1 << 25;

/// Each tile of sums takes 8 registers of every thread, and wide pixels take more. One block too many spills,
/// which made order 1000 twice as slow.
pub fn product_resident_blocks(row_tiles: usize, tiles: usize, pixel_bytes: usize) -> usize {
    match (row_tiles, tiles, pixel_bytes) {
        (1, ..) => 4,
        (_, ..=3, _) | (_, ..=6, ..=2) => 3,
        _ => 2,
    }
}
