//! One file for each command.

pub mod devices;
pub mod integrate;
pub mod legendre;
pub mod moments;
pub mod reconstruct;
pub mod rule;
pub mod scan;
pub mod select;
pub mod sum;
mod terms;

use anyhow::Result;
use warpquad::Device;

use crate::{input::Input, options::Common, progress::Progress};

/// Settles one device for the whole job, given the seconds that one core would take over so many rows.
fn start_device(
    common: &Common,
    input: &Input,
    progress: &mut Progress,
    core_seconds: impl Fn(usize) -> f64,
) -> Result<Device> {
    progress.lap("read");
    // A GPU saves nothing on reading a table, and sending it a row costs about as much as a cheap formula.
    const SENDING_SECONDS: f64 = 2e-9;
    let rows = input.expected_rows().unwrap_or(input.rows_at_hand());
    let device = common.device()?.for_work(core_seconds(rows) - SENDING_SECONDS * input.table_rows_among(rows) as f64);
    progress.name_device(&device);
    progress.expect(input.expected_rows(), "rows");
    progress.lap("start the device");
    Ok(device)
}

/// Rows for about a quarter of a second of work, so that the bar moves.
fn rows_in_a_moment(device: &Device, core_seconds_each: f64) -> usize {
    let cores = match device {
        Device::Gpu(gpu) => 8 * gpu.info().multiprocessors,
        Device::Cpu(cpu) | Device::Auto(cpu) => cpu.threads(),
    };
    ((0.25 * cores as f64 / core_seconds_each) as usize).clamp(1, 1 << 40)
}

/// The most results to hold at once, where the job leaves a choice: 16 MiB of them.
const MOST_RESULTS: usize = 1 << 21;

/// How a command that wrote all its rows ended.
pub enum Outcome {
    Done,
    SomeFailed,
}
