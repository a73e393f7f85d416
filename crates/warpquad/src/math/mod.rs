//! Definitions that both back ends obey.

pub mod adaptive;
pub mod array;
pub mod integrate;
pub mod legendre;
pub mod nodes;
pub mod prefetch;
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

/// True for a normal power of two.
pub fn has_exact_reciprocal(value: f64) -> bool {
    value.is_normal() && value.to_bits() << 12 == 0
}

/// The nearest f32, or NaN where f32 has no range.
#[inline(always)]
pub fn shorten(a: f64) -> f32 {
    let is_normal = (a.abs() >= f64::from(f32::MIN_POSITIVE)) & (a.abs() <= f64::from(f32::MAX));
    either(is_normal | (a == 0.0) | (a.abs() == f64::INFINITY), a, f64::NAN) as f32
}
