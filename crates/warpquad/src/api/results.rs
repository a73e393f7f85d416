//! Memory for results on the host.

use bytemuck::Zeroable;

use crate::error::{Error, Result};

/// An output must have exactly one place for each result.
pub fn check_output(len: usize, results: usize) -> Result<()> {
    if len == results {
        Ok(())
    } else {
        Err(Error::Input(format!("lengths disagree: the output has {len} places for {results} results")))
    }
}

/// A vector to fill, or an error where an abort would be.
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut values = bytemuck::try_zeroed_vec(len).map_err(|()| no_memory(len))?;
    ask_for_huge_pages(&mut values);
    Ok(values)
}

/// Adds to a result when a `share` of its job is done. Room costs nothing until it is touched, while moving a result
/// breaks its huge pages, so this makes room for all that seems likely to come.
pub fn append<T: Copy>(values: &mut Vec<T>, more: &[T], share: f64) -> Result<()> {
    const MOST_GUESSED_BYTES: usize = 256 << 20;
    let len = values.len() + more.len();
    if len > values.capacity() {
        let to_come = ((1.1 * len as f64 * (1.0 / share - 1.0)) as usize).min(MOST_GUESSED_BYTES / size_of::<T>());
        values
            .try_reserve(more.len() + to_come)
            .or_else(|_| values.try_reserve(more.len()))
            .map_err(|_| no_memory(len))?;
        ask_for_huge_pages(values);
    }
    values.extend_from_slice(more);
    Ok(())
}

fn no_memory(len: usize) -> Error {
    Error::Input(format!("there is no memory for {len} results; take the rows in slices"))
}

/// Faulting in a large result 4 KiB at a time takes longer than computing it.
fn ask_for_huge_pages<T>(values: &mut Vec<T>) {
    let (start, bytes) = (values.as_mut_ptr() as usize, values.capacity() * size_of::<T>());
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 {
        // SAFETY: this advice changes no contents and no permissions, and a refusal does no harm.
        unsafe { libc::madvise((start & !4095) as *mut _, bytes + start % 4096, libc::MADV_HUGEPAGE) };
    }
}
