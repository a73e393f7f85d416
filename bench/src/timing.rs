//! Timing by the peers' method: on a GPU, events around all that a call launches, after flushing L2.

use std::time::Instant;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, sys::CUevent_flags};
use warpquad::Device;

use crate::Seconds;

const RUNS: usize = 15;

pub fn median(device: &Device, mut call: impl FnMut() -> warpquad::Result<()>) -> Seconds {
    call()?;
    let mut seconds = Vec::new();
    if let Device::Gpu(gpu) = device {
        const JUNK_BYTES: usize = 256 << 20;
        let context = CudaContext::new(gpu.info().ordinal)?;
        let stream = context.default_stream();
        let module = context.load_module(cudarc::nvrtc::compile_ptx(include_str!("../peers/flush.cuh"))?)?;
        let (flush, mut junk) = (module.load_function("flush_by_reading")?, stream.alloc_zeros::<u8>(JUNK_BYTES)?);
        let event = || context.new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let (start, stop) = (event()?, event()?);
        for _ in 0..RUNS {
            let shape = LaunchConfig { grid_dim: (2048, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
            // SAFETY: the kernel takes a buffer and its length in 16-byte words.
            unsafe { stream.launch_builder(&flush).arg(&mut junk).arg(&(JUNK_BYTES as u64 / 16)).launch(shape) }?;
            start.record(&stream)?;
            call()?;
            stop.record(&stream)?;
            seconds.push(1e-3 * f64::from(start.elapsed_ms(&stop)?));
        }
    } else {
        for _ in 0..RUNS {
            let start = Instant::now();
            call()?;
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[RUNS / 2])
}
