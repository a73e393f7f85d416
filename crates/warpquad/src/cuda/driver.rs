//! Owned handles over the CUDA driver API. Nothing here may be called before `survey` has found the driver.

use std::{
    ffi::{CStr, c_void},
    ptr, slice,
};

use cudarc::driver::{
    result::{self, DriverError},
    sys::{self, CUresult},
};

use crate::error::{Error, Result};

/// Names what was being done when the driver failed.
pub trait While<T> {
    fn during(self, doing: impl ToString) -> Result<T>;
}

impl<T> While<T> for std::result::Result<T, DriverError> {
    fn during(self, doing: impl ToString) -> Result<T> {
        self.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory(doing.to_string()),
            _ => Error::Gpu(format!("{} while {}", describe(error), doing.to_string())),
        })
    }
}

pub fn describe(error: DriverError) -> String {
    format!("{} ({:?})", error.error_string().map_or("unknown error".into(), CStr::to_string_lossy), error.0)
}

macro_rules! shared_between_threads {
    ($($handle:ty),+) => {$(
        // SAFETY: the driver API is thread-safe, and its handles belong to a context, not to a thread.
        unsafe impl Send for $handle {}
        // SAFETY: as above.
        unsafe impl Sync for $handle {}
    )+};
}
shared_between_threads!(ContextHandle, Pinned, Stream, Event, Module, Kernel);

/// A card's primary context, kept until the process ends.
#[derive(Debug, Clone, Copy)]
pub struct ContextHandle(sys::CUcontext);

impl ContextHandle {
    pub fn retain(ordinal: usize) -> Result<Self> {
        let device = result::device::get(ordinal as i32).during("opening the card")?;
        // SAFETY: `device` came from the driver.
        unsafe { result::primary_ctx::retain(device) }.map(Self).during("starting its context")
    }

    /// Directs this thread's calls to the card for a while.
    /// # Safety
    /// The card has as many bytes at `address`.
    pub unsafe fn write(self, address: u64, from: &[u8]) -> Result<()> {
        let _bound = self.bind()?;
        // SAFETY: the caller's promise, and the call returns once `from` has been read.
        unsafe { result::memcpy_htod_sync(address, from) }.during("copying to the card")
    }

    /// # Safety
    /// As for `write`.
    pub unsafe fn read(self, address: u64, to: &mut [u8]) -> Result<()> {
        let _bound = self.bind()?;
        // SAFETY: the caller's promise, and the call returns once `to` has been written.
        unsafe { result::memcpy_dtoh_sync(to, address) }.during("copying from the card")
    }

    pub fn bind(self) -> Result<Bound> {
        let before = result::ctx::get_current().during("asking for the current card")?.unwrap_or(ptr::null_mut());
        if before == self.0 {
            return Ok(Bound(None));
        }
        // SAFETY: the context is never released.
        unsafe { result::ctx::set_current(self.0) }.map(|()| Bound(Some(before))).during("selecting the card")
    }
}

/// Puts back the thread's context when it goes, since that also decides where other libraries run their work.
#[must_use]
pub struct Bound(Option<sys::CUcontext>);

impl Drop for Bound {
    fn drop(&mut self) {
        if let Some(before) = self.0 {
            // SAFETY: this context, or none, was current on this thread within the same call.
            let _ = unsafe { result::ctx::set_current(before) };
        }
    }
}

/// Memory on a card.
#[derive(Debug)]
pub struct Buffer {
    context: ContextHandle,
    pub address: u64,
    pub bytes: usize,
}

impl Buffer {
    pub(super) fn new(context: ContextHandle, bytes: usize) -> Result<Self> {
        let _bound = context.bind()?;
        // SAFETY: the memory is reached only through its address. The driver refuses a size of zero.
        let address = unsafe { result::malloc_sync(bytes.max(1)) }.during(format_args!("allocating {bytes} bytes"))?;
        Ok(Self { context, address, bytes })
    }

    pub fn upload(&mut self, from: &[u8]) -> Result<()> {
        assert!(from.len() <= self.bytes);
        // SAFETY: the length is checked.
        unsafe { self.context.write(self.address, from) }
    }

    pub fn download(&self, to: &mut [u8]) -> Result<()> {
        assert!(to.len() <= self.bytes);
        // SAFETY: the length is checked.
        unsafe { self.context.read(self.address, to) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Ok(_bound) = self.context.bind()
            && Stream::DEFAULT.synchronize().is_ok()
        {
            // SAFETY: we own the memory, and the kernels that used it have finished.
            let _ = unsafe { result::free_sync(self.address) };
        }
    }
}

/// Page-locked host memory, which the card can read and write while it computes.
pub struct Pinned {
    start: *mut u8,
    bytes: usize,
}

impl Pinned {
    pub fn new(bytes: usize) -> Result<Self> {
        // SAFETY: the memory is reached only through `bytes_mut`.
        let start = unsafe { result::malloc_host(bytes, 0) }.during(format_args!("pinning {bytes} bytes"))?;
        Ok(Self { start: start.cast(), bytes })
    }

    /// Where kernels find it: with unified addressing, where the host does.
    pub fn address(&self) -> u64 {
        self.start as u64
    }

    /// The caller first waits for any kernel that writes here.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: as for `bytes_mut`.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }

    /// The caller first waits for any copy that it has started.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: we own these bytes, and the driver maps whole pages that any value is valid in.
        unsafe { slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: we own the memory, and freeing it waits for copies in flight.
        let _ = unsafe { result::free_host(self.start.cast()) };
    }
}

/// A queue of work, kept until the process ends.
#[derive(Clone, Copy)]
pub struct Stream(sys::CUstream);

impl Stream {
    pub const DEFAULT: Self = Self(ptr::null_mut());

    /// A stream that runs beside the default one.
    pub fn new() -> Result<Self> {
        result::stream::create(result::stream::StreamKind::NonBlocking).map(Self).during("creating a stream")
    }

    /// # Safety
    /// `handle` is a stream of the current context, and outlives this.
    pub unsafe fn borrowed(handle: usize) -> Self {
        Self(handle as sys::CUstream)
    }

    /// Sets a word by a copy, which unlike a fill needs no room on a full card, and waits for it.
    pub fn write_word(self, to: &Buffer, word: u32) -> Result<()> {
        assert!(size_of::<u32>() <= to.bytes);
        // SAFETY: the length is checked, and the driver has read pageable memory when the call returns.
        unsafe { result::memcpy_htod_async(to.address, &[word], self.0) }.during("copying to the card")?;
        self.synchronize()
    }

    pub fn synchronize(self) -> Result<()> {
        // SAFETY: streams are never destroyed.
        unsafe { result::stream::synchronize(self.0) }.during("running a kernel")
    }

    pub fn record(self, event: &Event) -> Result<()> {
        // SAFETY: neither streams nor events are destroyed.
        unsafe { result::event::record(event.0, self.0) }.during("recording an event")
    }

    /// Holds back later work until all that `other` has been given so far is done.
    pub fn follow(self, other: Stream, event: &Event) -> Result<()> {
        other.record(event)?;
        // SAFETY: neither streams nor events are destroyed.
        unsafe { sys::cuStreamWaitEvent(self.0, event.0, 0) }.result().during("ordering streams")
    }

    pub fn fill(self, buffer: &Buffer, byte: u8, bytes: usize) -> Result<()> {
        assert!(bytes <= buffer.bytes);
        // SAFETY: the length is checked.
        unsafe { self.fill_at(buffer.address, byte, bytes) }
    }

    /// # Safety
    /// The bytes must be on this card, and ours to change.
    pub unsafe fn fill_at(self, address: u64, byte: u8, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { result::memset_d8_async(address, byte, bytes, self.0) }.during("clearing memory")
    }

    /// Starts to copy `part` of `from` to the same part of `to`.
    pub fn upload(self, from: &mut Pinned, to: &Buffer, part: std::ops::Range<usize>) -> Result<()> {
        assert!(part.end <= to.bytes);
        let address = to.address + part.start as u64;
        // SAFETY: both sides are in bounds, and `Pinned` outlives the copy.
        unsafe { result::memcpy_htod_async(address, &from.bytes_mut()[part], self.0) }.during("copying to the card")
    }

    /// Starts to copy `part` of `from` to the same part of `to`.
    pub fn download(self, from: &Buffer, to: &mut Pinned, part: std::ops::Range<usize>) -> Result<()> {
        assert!(part.end <= from.bytes);
        let address = from.address + part.start as u64;
        // SAFETY: both sides are in bounds, and `Pinned` outlives the copy.
        unsafe { result::memcpy_dtoh_async(&mut to.bytes_mut()[part], address, self.0) }.during("copying from the card")
    }
}

/// A point in a stream, kept until the process ends.
pub struct Event(sys::CUevent);

impl Event {
    pub fn new() -> Result<Self> {
        result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING).map(Self).during("creating an event")
    }

    pub fn has_passed(&self) -> Result<bool> {
        // SAFETY: events are never destroyed.
        match unsafe { sys::cuEventQuery(self.0) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            code => code.result().map(|()| true).during("running a kernel"),
        }
    }
}

/// Loaded machine code, kept until the process ends.
#[derive(Clone, Copy)]
pub struct Module(sys::CUmodule);

impl Module {
    pub fn load(cubin: &[u8]) -> Result<Self> {
        // SAFETY: `cubin` is a whole image, straight from NVRTC or checked against its digest.
        unsafe { result::module::load_data(cubin.as_ptr().cast()) }.map(Self).during("loading a kernel")
    }

    pub fn kernel(self, name: &CStr, (threads, shared_bytes): (usize, usize)) -> Result<Kernel> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: modules are never unloaded.
        unsafe {
            let function = result::module::get_function(self.0, name.to_owned()).during("finding a kernel")?;
            result::function::set_function_attribute(function, limit, shared_bytes as i32).during("sizing a launch")?;
            let blocks = result::occupancy::max_active_block_per_multiprocessor(function, threads as i32, shared_bytes);
            Ok(Kernel {
                function,
                threads,
                shared_bytes,
                resident_blocks: blocks.during("sizing a launch")?.max(1) as usize,
            })
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Kernel {
    function: sys::CUfunction,
    threads: usize,
    shared_bytes: usize,
    /// How many blocks one multiprocessor holds at once.
    pub resident_blocks: usize,
}

impl Kernel {
    /// Queues the kernel on the default stream.
    ///
    /// # Safety
    /// `arguments` are the bytes of the kernel's parameters, and each address in them covers what the kernel touches.
    pub unsafe fn launch(self, blocks: usize, arguments: &[&[u8]]) -> Result<()> {
        let mut pointers: Vec<*mut c_void> = arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        let (grid, block) = ((blocks as u32, 1, 1), (self.threads as u32, 1, 1));
        // SAFETY: the caller's promise. The driver only reads the arguments, before it returns.
        unsafe {
            result::launch_kernel(
                self.function,
                grid,
                block,
                self.shared_bytes as u32,
                Stream::DEFAULT.0,
                &mut pointers,
            )
        }
        .during("starting a kernel")
    }
}
