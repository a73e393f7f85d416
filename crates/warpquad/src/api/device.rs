//! Where work runs.

use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::{
    cpu::Cpu,
    cuda::Gpu,
    error::{Error, Result},
    math::{
        array::{Element, Output, Place},
        rows::Column,
    },
};

/// Seconds to start a card: between the 0.4 that it takes with the kernel cached, and the 1.4 without.
const GPU_START: f64 = 0.7;

/// Once it has started, a job on host arrays takes so many seconds, and moves so many bytes in each further one. That
/// leaves out the first touch of the results' memory, which a CPU pays too. The card is at least as quick as so many cores.
const GPU_CALL: f64 = 3e-4;
const GPU_BYTES: f64 = 1e10;
const GPU_CORES: f64 = 100.0;

/// What a job on host arrays asks of either device.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    core_seconds: f64,
    bytes: usize,
}

impl Work {
    pub fn new(core_seconds: f64, columns: &[Column], out_bytes: usize) -> Self {
        let arrays = columns.iter().filter_map(|column| column.values.array());
        Self { core_seconds, bytes: out_bytes + arrays.map(|own| own.len * own.element.size()).sum::<usize>() }
    }
}

/// The microseconds that a GPU would have saved on one formula's jobs so far. Once they would have paid for its start,
/// or it has started, it gets every job on which it is quicker. That costs at most twice what foresight would.
#[derive(Debug, Default)]
pub(crate) struct Record(AtomicU64);

impl Record {
    const PAID: u64 = (1e6 * GPU_START) as u64;
}

/// Where work runs.
#[derive(Debug, Clone)]
pub enum Device {
    /// Where the arrays are; for host arrays, the first GPU if the job repays its start-up, or the same
    /// integral's jobs have together, and otherwise this CPU.
    Auto(Cpu),
    /// The processor.
    Cpu(Cpu),
    /// An NVIDIA card.
    Gpu(Gpu),
}

/// A device with the choice made.
pub(crate) enum Backend<'a> {
    Cpu(&'a Cpu),
    Gpu(Gpu),
}

impl Backend<'_> {
    pub fn fill_with_zeros<T: Element>(&self, out: Output<T>) -> Result<()> {
        match (self, out.place) {
            (Self::Gpu(gpu), Place::Gpu { address, .. }) => gpu.zero(address, out.len * size_of::<T>()),
            (_, place) => {
                Output { len: out.len, place }.on_host().fill(T::zeroed());
                Ok(())
            }
        }
    }
}

impl Device {
    /// Chooses for each call. A small job never starts the GPU.
    pub fn auto() -> Self {
        Self::Auto(Cpu::default())
    }

    /// Every core.
    pub fn cpu() -> Self {
        Self::Cpu(Cpu::default())
    }

    /// The GPU with this number, or why it cannot be used.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Gpu::new(ordinal).map(Self::Gpu)
    }

    /// Settles `Auto` for host arrays and a job that takes one core `core_seconds`.
    ///
    /// Devices may differ in the last bits, so settle the choice once for a job that runs in several calls.
    pub fn for_work(&self, core_seconds: f64) -> Self {
        match self.for_host_arrays(core_seconds) {
            Backend::Cpu(cpu) => Self::Cpu(cpu.clone()),
            Backend::Gpu(gpu) => Self::Gpu(gpu),
        }
    }

    fn for_host_arrays(&self, core_seconds: f64) -> Backend<'_> {
        match self {
            // The first test spares a small job from starting the thread pool to count it.
            Self::Auto(cpu) if core_seconds > GPU_START && core_seconds > GPU_START * cpu.threads() as f64 => {
                Gpu::new(0).map_or(Backend::Cpu(cpu), Backend::Gpu)
            }
            Self::Auto(cpu) | Self::Cpu(cpu) => Backend::Cpu(cpu),
            Self::Gpu(gpu) => Backend::Gpu(*gpu),
        }
    }

    /// The same as [`Self::backend`], for a formula that keeps a record of its jobs.
    pub(crate) fn backend_by_record(
        &self,
        work: Work,
        record: &Record,
        holders: impl IntoIterator<Item = Option<usize>>,
    ) -> Result<Backend<'_>> {
        let backend = self.backend(work.core_seconds, holders)?;
        match (self, &backend) {
            (_, Backend::Gpu(_)) => _ = record.0.fetch_max(Record::PAID, Relaxed),
            (Self::Auto(cpu), _) if work.core_seconds > GPU_CALL => {
                let on_gpu = GPU_CALL + work.bytes as f64 / GPU_BYTES + work.core_seconds / GPU_CORES;
                let saving = (1e6 * (work.core_seconds / cpu.threads() as f64 - on_gpu)) as u64;
                if saving > 0 && record.0.fetch_add(saving, Relaxed) + saving >= Record::PAID {
                    return Ok(Gpu::new(0).map_or(backend, Backend::Gpu));
                }
            }
            _ => {}
        }
        Ok(backend)
    }

    /// The back end for a job, given the GPU that holds each of its arrays, if any does.
    pub(crate) fn backend(
        &self,
        core_seconds: f64,
        holders: impl IntoIterator<Item = Option<usize>>,
    ) -> Result<Backend<'_>> {
        let mut holders = holders.into_iter().flatten().peekable();
        let backend = match (self, holders.peek()) {
            (Self::Auto(_), Some(&ordinal)) => Backend::Gpu(Gpu::new(ordinal)?),
            _ => self.for_host_arrays(core_seconds),
        };
        match holders.find(|&ordinal| !matches!(backend, Backend::Gpu(gpu) if gpu.info().ordinal == ordinal)) {
            Some(ordinal) => Err(Error::Input(format!("an array is on cuda:{ordinal}, but the work runs elsewhere"))),
            None => Ok(backend),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto(_) => write!(f, "auto"),
            Self::Cpu(cpu) => write!(f, "cpu (threads: {}, SIMD: {})", cpu.threads(), cpu.simd()),
            Self::Gpu(gpu) => write!(f, "cuda:{} ({})", gpu.info().ordinal, gpu.info().name),
        }
    }
}
