//! The CUDA back end. The driver and NVRTC are loaded at run time, so one binary serves machines without them.

pub mod adaptive;
mod boards;
mod cache;
mod columns;
mod compile;
mod context;
mod driver;
mod emit;
pub mod integrate;
mod interpreter;
pub mod legendre;
mod nvrtc;
pub mod product;
mod rows;
pub mod scan;
pub mod select;
mod spelling;
mod survey;
mod transfer;
mod tuning;
mod uploaded;
mod waiter;

use std::path::PathBuf;

use context::{Context, lock};
pub use driver::Buffer;
use driver::Stream;
pub use survey::{GpuInfo, survey};
pub use uploaded::Uploaded;

use crate::error::Result;

/// An NVIDIA GPU. Handles are cheap, and share the card's primary context and its compiled kernels.
///
/// Kernels run on the legacy default stream. A call returns once any host array has been read or filled;
/// work that stays on the GPU may still be running. The thread's current context is left as it was.
#[derive(Clone, Copy)]
pub struct Gpu {
    context: &'static Context,
    chunk_bytes: usize,
}

impl Gpu {
    /// Starts the GPU with this number, or says why it cannot be used.
    pub fn new(ordinal: usize) -> Result<Self> {
        Ok(Self { context: Context::get(ordinal)?, chunk_bytes: tuning::CHUNK_BYTES })
    }

    /// The same GPU, with host arrays passing through in chunks of about `bytes`. Results do not change.
    pub fn with_chunk_bytes(self, bytes: usize) -> Self {
        Self { chunk_bytes: bytes, ..self }
    }

    /// What the card is.
    pub fn info(&self) -> &GpuInfo {
        &self.context.info
    }

    /// Waits for all the work given to the GPU so far.
    pub fn synchronize(&self) -> Result<()> {
        self.context.workspace()?.parts().staging.waiter.wait_for_kernels()
    }

    /// Runs `job` as if on another library's `stream`: after what that has been given, and before what it gets next.
    ///
    /// # Safety
    /// `stream` is 0, or a live `CUstream` of this card's primary context.
    pub unsafe fn in_order_on<T>(&self, stream: usize, job: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the caller's promise.
        let (theirs, ours) = (unsafe { Stream::borrowed(stream) }, Stream::DEFAULT);
        let order = |later: Stream, earlier: Stream| match stream {
            0 => Ok(()),
            _ => later.follow(earlier, &lock(&self.context.hand_over)),
        };
        let _bound = self.context.bind()?;
        let result = order(ours, theirs).and_then(|()| job());
        order(theirs, ours).and(result)
    }

    /// Also looks for NVRTC among the Python packages in these folders. Only the first call counts.
    pub fn look_for_nvrtc_in(folders: Vec<PathBuf>) {
        nvrtc::PACKAGE_FOLDERS.get_or_init(|| folders);
    }

    /// Clears memory that an `Output` or a `DeviceArray` owns.
    pub(crate) fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: the caller holds the exclusive borrow of these bytes.
        unsafe { Stream::DEFAULT.fill_at(address, 0, bytes) }
    }

    /// Copies from memory that an `Array` or an `Output` borrows, once the work before is done.
    pub(crate) fn read(&self, address: u64, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller holds the borrow of these bytes.
        unsafe { self.context.handle.read(address, to) }
    }

    /// Copies to memory that an `Output` borrows.
    pub(crate) fn write(&self, address: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the caller holds the exclusive borrow of these bytes.
        unsafe { self.context.handle.write(address, from) }
    }

    pub(crate) fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let mut buffer = self.allocate(bytes.len())?;
        buffer.upload(bytes).map(|()| buffer)
    }

    /// Uninitialised memory on the card.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(self.context.handle, bytes)
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.info().fmt(f)
    }
}
