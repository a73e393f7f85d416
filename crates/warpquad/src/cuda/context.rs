//! What a process keeps for each card: its context, its kernels and its working memory.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{
    cache::Cache,
    compile::Source,
    driver::{Buffer, ContextHandle, Module},
    nvrtc::Nvrtc,
    survey::{GpuInfo, survey},
    transfer::Staging,
};
use crate::error::{Error, Result};

pub struct Context {
    pub info: GpuInfo,
    pub handle: ContextHandle,
    pub staging: Mutex<Staging>,
    nvrtc: Nvrtc,
    modules: Mutex<HashMap<Source, Module>>,
    scratch: Mutex<Buffer>,
}

/// What our locks guard is valid between any two statements, so a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    pub fn get(ordinal: usize) -> Result<&'static Self> {
        static STARTED: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());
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
        handle.bind()?;
        let (staging, scratch) = (Mutex::new(Staging::new()?), Mutex::new(Buffer::new(handle, 0)?));
        Ok(Self { info, handle, staging, nvrtc, modules: Mutex::default(), scratch })
    }

    pub fn bind(&self) -> Result<()> {
        self.handle.bind()
    }

    /// The loaded code for `source`: from memory, from the disk cache, or compiled now.
    pub fn module(&self, source: Source) -> Result<Module> {
        if let Some(module) = lock(&self.modules).get(&source) {
            return Ok(*module);
        }
        let cubin = source.compile(&self.nvrtc, self.info.architecture, Cache::of_user().as_ref())?;
        let module = Module::load(&cubin)?;
        lock(&self.modules).insert(source, module);
        Ok(module)
    }

    /// Working memory. Hold it while queueing the kernels that share it; the stream's order does the rest.
    pub fn scratch(&self, bytes: usize) -> Result<MutexGuard<'_, Buffer>> {
        let mut scratch = lock(&self.scratch);
        if scratch.bytes < bytes {
            *scratch = Buffer::new(self.handle, bytes.next_power_of_two())?;
        }
        Ok(scratch)
    }
}
