//! Working memory that a thread keeps between jobs. Fresh pages would cost a job of 1,000 rows more than its work.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
};

use super::simd::{Line, WIDTH};

/// A thread keeps at most so many pieces, and so many bytes in all.
const MOST_PIECES: usize = 32;
const MOST_BYTES: usize = 4 << 20;

thread_local!(static KEPT: RefCell<Vec<Vec<Line>>> = const { RefCell::new(vec![]) });

pub struct Scratch(Vec<Line>);

impl Scratch {
    /// Where the `value` is a constant 0, this is as quick as `memset`.
    #[inline(always)]
    pub fn filled(lines: usize, value: f64) -> Self {
        let mut own = Self::with_room(lines);
        own.0.resize(lines, Line([value; WIDTH]));
        own
    }

    fn with_room(lines: usize) -> Self {
        let mut own = KEPT.with_borrow_mut(|kept| {
            // A job that repeats finds its own pieces among the latest.
            let fitting = kept.iter().rposition(|own| (lines..=2 * lines).contains(&own.capacity()));
            fitting.map(|at| kept.remove(at)).unwrap_or_default()
        });
        own.clear();
        own.reserve_exact(lines);
        Self(own)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A thread that is ending has nowhere to keep it.
        let _ = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            kept.push(std::mem::take(&mut self.0));
            let bytes = |kept: &[Vec<Line>]| kept.iter().map(Vec::capacity).sum::<usize>() * size_of::<Line>();
            while kept.len() > MOST_PIECES || bytes(&kept) > MOST_BYTES {
                kept.remove(0);
            }
        });
    }
}

impl Deref for Scratch {
    type Target = [Line];
    #[inline(always)]
    fn deref(&self) -> &[Line] {
        &self.0
    }
}

impl DerefMut for Scratch {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Line] {
        &mut self.0
    }
}
