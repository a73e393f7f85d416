//! What a process keeps for each card: its context, its kernels and its working memory.

use std::{
    collections::HashMap,
    ffi::CStr,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{
    Gpu,
    boards::Boards,
    cache::{Cache, fingerprint},
    compile::Source,
    driver::{Bound, Buffer, ContextHandle, Event, Kernel, Module},
    nvrtc::Nvrtc,
    survey::{GpuInfo, refuse_a_forked_process, survey},
    transfer::Staging,
};
use crate::error::{Error, Result};

pub struct Context {
    pub info: GpuInfo,
    pub handle: ContextHandle,
    /// Marks a point in one stream for another to wait for.
    pub hand_over: Mutex<Event>,
    nvrtc: Nvrtc,
    /// Each has a lock of its own, so that threads compile different sources at once, and none twice.
    modules: Mutex<HashMap<Source, Arc<Mutex<Option<Module>>>>>,
    kernels: Mutex<HashMap<u64, Kernel>>,
    workspace: Mutex<Workspace>,
}

/// Working memory, held by one call at a time while it queues its kernels. The stream's order does the rest.
pub struct Workspace {
    pub staging: Staging,
    pub scratch: Scratch,
    pub boards: Boards,
    /// A few words that pass from one launch of a call to the next, and then to the host.
    pub state: Buffer,
    /// `Counts` in `kernels/quadrature.cuh`.
    pub counts: Buffer,
}

/// The workspace, with this thread's calls directed to its card.
pub struct Held<'a> {
    workspace: MutexGuard<'a, Workspace>,
    _bound: Bound,
}

impl Held<'_> {
    pub fn parts(&mut self) -> &mut Workspace {
        &mut self.workspace
    }
}

#[derive(Default)]
pub struct Scratch(Option<Buffer>);

impl Scratch {
    /// At least `bytes` bytes, with any contents.
    pub fn of(&mut self, gpu: &Gpu, bytes: usize) -> Result<&Buffer> {
        self.0.take_if(|buffer| buffer.bytes < bytes);
        Ok(match &mut self.0 {
            Some(buffer) => buffer,
            empty => empty.insert(gpu.allocate(bytes.next_power_of_two().max(1 << 16))?),
        })
    }
}

/// What our locks guard is valid between any two statements, so a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    pub fn get(ordinal: usize) -> Result<&'static Self> {
        static STARTED: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());
        refuse_a_forked_process()?;
        let mut started = lock(&STARTED);
        if let Some(context) = started.iter().find(|context| context.info.ordinal == ordinal) {
            return Ok(context);
        }
        let context = Box::leak(Box::new(Self::start(ordinal)?));
        started.push(context);
        Ok(context)
    }

    fn start(ordinal: usize) -> Result<Self> {
        let cards = survey()?;
        let absent = || Error::NoGpu(format!("there is no cuda:{ordinal}; the driver sees {} card(s)", cards.len()));
        let info = cards.get(ordinal).ok_or_else(absent)?.clone();
        let nvrtc = info.nvrtc()?;
        let handle = ContextHandle::retain(ordinal)?;
        let _bound = handle.bind()?;
        let mut counts = Buffer::new(handle, 24)?;
        counts.upload(&[0; 24])?;
        let workspace = Workspace {
            staging: Staging::new(handle)?,
            scratch: Scratch::default(),
            boards: Boards::default(),
            state: Buffer::new(handle, 64)?,
            counts,
        };
        Ok(Self {
            info,
            handle,
            hand_over: Event::new()?.into(),
            nvrtc,
            modules: Mutex::default(),
            kernels: Mutex::default(),
            workspace: Mutex::new(workspace),
        })
    }

    pub fn bind(&self) -> Result<Bound> {
        self.handle.bind()
    }

    /// A kernel, ready for blocks of so many threads and bytes of shared memory.
    ///
    /// Writing out a source takes longer than a small job does, so it is found by a `key` that determines the source.
    pub fn kernel(
        &self,
        name: &CStr,
        block: (usize, usize),
        key: impl Hash,
        source: impl FnOnce() -> Source,
    ) -> Result<Kernel> {
        let key = fingerprint((name, block, key));
        if let Some(kernel) = lock(&self.kernels).get(&key) {
            return Ok(*kernel);
        }
        let _bound = self.bind()?;
        let kernel = self.module(source())?.kernel(name, block)?;
        lock(&self.kernels).insert(key, kernel);
        Ok(kernel)
    }

    /// The loaded code for `source`: from memory, from the disk cache, or compiled now.
    fn module(&self, source: Source) -> Result<Module> {
        let entry = Arc::clone(lock(&self.modules).entry(source.clone()).or_default());
        let mut loaded = lock(&entry);
        if let Some(module) = *loaded {
            return Ok(module);
        }
        let cubin = source.compile(&self.nvrtc, self.info.architecture, Cache::of_user().as_ref())?;
        Ok(*loaded.insert(Module::load(&cubin)?))
    }

    pub fn workspace(&self) -> Result<Held<'_>> {
        // After a fork this fails, before a lock that may never be released.
        let _bound = self.bind()?;
        Ok(Held { workspace: lock(&self.workspace), _bound })
    }
}
