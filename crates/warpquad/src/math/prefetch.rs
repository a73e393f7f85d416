//! Fetching memory before it is read.

pub const CACHE_LINE: usize = 64;

/// How far ahead to fetch, since the processor's own prefetching stops at the end of each page.
pub const PAGE_BYTES: usize = 4096;

/// Starts to fetch what lies `ahead` places beyond `values`. The count wraps round, so it may also lead back.
#[inline(always)]
pub fn prefetch<T>(values: &[T], ahead: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(CACHE_LINE / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch is a hint, and any address is allowed.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().wrapping_add(ahead).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, ahead);
}
