//! The CPU back end: a block interpreter on SIMD lanes, with blocks shared among rayon's threads.

pub mod adaptive;
mod any_order;
mod arithmetic;
mod column_prefixes;
pub mod columns;
mod eval;
mod exact;
pub mod integrate;
pub mod legendre;
mod marks;
mod memory;
mod ops;
pub mod product;
mod quadrature;
mod rows;
pub mod sampled;
pub mod scan;
mod scheduler;
mod scratch;
pub mod select;
mod shared;
mod simd;
mod steps;
pub mod strided;
mod strip;
mod terms;
mod tile;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
    mpsc::{self, RecvTimeoutError},
};

pub use eval::Program;
use fearless_simd::Level;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
pub use terms::Source;

use crate::{
    error::{Error, Result},
    math::watch,
};

/// The most threads that a pool may have.
pub const MAX_THREADS: usize = 1024;

/// Nanoseconds of work that repay waking another thread.
const TASK_COST: f64 = 50_000.0;

/// The processor: which threads and which vector instructions to use. Neither changes the bits of a result.
#[derive(Debug, Clone)]
pub struct Cpu {
    level: Level,
    threads: Threads,
}

#[derive(Debug, Clone)]
enum Threads {
    /// Rayon's current pool.
    Shared,
    Own(Arc<ThreadPool>),
    Calling,
}

impl Default for Cpu {
    /// Every core, with the widest vectors that they have.
    fn default() -> Self {
        Self { level: Level::new(), threads: Threads::Shared }
    }
}

impl Cpu {
    /// The processor at each SIMD level that it can run, widest first.
    pub fn every_simd_level() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            best.as_avx512().map(Level::Avx512),
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_sse2().map(Level::Sse2),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(best)];
        levels.into_iter().flatten().map(|level| Self { level, threads: Threads::Shared }).collect()
    }

    /// The same with a pool of its own.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::Input(format!("the number of threads must be from 1 to {MAX_THREADS}")));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|cause| Error::Input(format!("cannot start {threads} threads: {cause}")))?;
        Ok(Self { threads: Threads::Own(Arc::new(pool)), ..self })
    }

    /// How many threads share a large job.
    pub fn threads(&self) -> usize {
        match &self.threads {
            Threads::Shared => rayon::current_num_threads(),
            Threads::Own(pool) => pool.current_num_threads(),
            Threads::Calling => 1,
        }
    }

    /// For work inside a piece that is already one thread's share.
    pub(crate) fn on_this_thread(&self) -> Self {
        Self { level: self.level, threads: Threads::Calling }
    }

    /// The vector instructions in use, such as `AVX2`.
    pub fn simd(&self) -> &'static str {
        match self.level {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "AVX-512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "AVX2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "SSE4.2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse2(_) => "SSE2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "NEON",
            _ => "scalar",
        }
    }

    /// Rows differ widely in cost, so each thread gets several pieces of about so many.
    pub(crate) fn share_of(&self, rows: usize) -> usize {
        if rows == 1 || self.threads() == 1 { rows } else { rows.div_ceil(8 * self.threads()) }
    }

    /// Calls `work(state, start, piece)` on `out` in pieces of `piece` items, each of about `cost` nanoseconds.
    /// A small job stays on the calling thread.
    pub(crate) fn for_each_piece<T: Send, State>(
        &self,
        out: &mut [T],
        (piece, cost): (usize, f64),
        state: impl Fn() -> State + Send + Sync,
        work: impl Fn(&mut State, usize, &mut [T]) + Send + Sync,
    ) {
        let (pieces_per_task, len) = ((TASK_COST / cost).ceil().max(1.0) as usize, out.len());
        if len.div_ceil(piece) <= pieces_per_task || self.threads() == 1 {
            let mut state = state();
            for (index, out) in out.chunks_mut(piece).enumerate() {
                if index % pieces_per_task == 0 && len > piece * pieces_per_task {
                    self.report(index * piece, len);
                    if !watch::goes_on() {
                        return;
                    }
                }
                work(&mut state, index * piece, out);
            }
            return;
        }
        let (signal, done) = (watch::signal(), AtomicUsize::new(0));
        self.host(|| {
            let pieces = out.par_chunks_mut(piece).enumerate().with_min_len(pieces_per_task);
            let worker = || (state(), watch::work_for(&signal));
            pieces.try_for_each_init(worker, |(state, _), (index, out)| {
                work(state, index * piece, out);
                if index % pieces_per_task == 0 {
                    self.report(done.fetch_add(piece * pieces_per_task, Relaxed), len);
                }
                watch::goes_on().then_some(())
            });
        });
    }

    fn report(&self, done: usize, len: usize) {
        if !matches!(self.threads, Threads::Calling) {
            watch::report(done as f64 / len as f64);
        }
    }

    /// Runs `job` on one of these threads, so that calls which take no device, such as constructors, use them too.
    pub fn host<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        let pool = if let Threads::Own(pool) = &self.threads { Some(pool) } else { None };
        if !watch::is_watching() || rayon::current_thread_index().is_some() {
            return if let Some(pool) = pool { pool.install(job) } else { job() };
        }
        // The calling thread stays free for the watcher.
        let (signal, (sender, receiver)) = (watch::signal(), mpsc::sync_channel(1));
        let job = move || {
            let _joined = watch::work_for(&signal);
            let _ = sender.send(job());
        };
        let wait = || loop {
            match receiver.recv_timeout(watch::PATIENCE) {
                Err(RecvTimeoutError::Timeout) => _ = watch::goes_on(),
                result => break result,
            }
        };
        let result = match pool {
            Some(pool) => pool.in_place_scope(|scope| (scope.spawn(|_| job()), wait()).1),
            None => rayon::in_place_scope(|scope| (scope.spawn(|_| job()), wait()).1),
        };
        result.expect("the scope passes on a panic of the job")
    }
}
