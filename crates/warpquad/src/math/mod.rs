//! Definitions that both back ends obey.

pub mod adaptive;
pub mod array;
pub mod integrate;
pub mod legendre;
pub mod nodes;
pub mod product;
pub mod rows;
pub mod rule;
pub mod scan;
pub mod select;
pub mod strided;
pub mod table;
pub mod two_words;
pub mod watch;
pub mod wide;

/// An `if` that never branches, so that a loop over lanes becomes vector instructions.
pub use std::hint::select_unpredictable as either;

/// `max` and `min` in one instruction, which give `b` where either is NaN.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
