//! Legendre polynomials at points and over pixels. `kernels/legendre.cu` follows the same steps.
//!
//! Bonnet's recurrence is P(n+1) = a x P(n) - b P(n-1), with a = (2n+1)/(n+1) and b = n/(n+1). Beside ±1 it loses n²
//! ulps, so there it runs on D(n) = P(n) - P(n-1) and u = 1 - |x|: D(n+1) = b D(n) - a u P(n).

use crate::error::{Error, Result};

/// The highest order of a table or a set of moments.
pub const MAX_ORDER: usize = 100_000;
/// The most values in one table, one image or one image's moments, 2^30.
pub const MAX_VALUES: usize = 1 << 30;
/// The most pixels along one axis of an image, 2^24.
pub const MAX_SIDE: usize = 1 << 24;
/// The most subsamples of one pixel.
pub const MAX_SUBSAMPLES: usize = 10_000;

/// What a pixel holds of a polynomial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sampling {
    /// Its exact mean over the pixel.
    Exact,
    /// Its values in `count` equal parts of the pixel, as published tables take them.
    Subsamples {
        /// How many parts.
        count: usize,
        /// At each part's right end, in place of its midpoint.
        right_ends: bool,
        /// Their plain sum, in place of their mean.
        sum: bool,
    },
}

pub fn check_order(order: usize) -> Result<()> {
    if order <= MAX_ORDER {
        Ok(())
    } else {
        Err(Error::Input(format!("the order is too high; the limit is {MAX_ORDER}")))
    }
}

/// The number of values in `shape`, which must be within the limit.
pub fn checked_size(what: &str, shape: &[usize]) -> Result<usize> {
    match shape.iter().fold(1usize, |size, &len| size.saturating_mul(len)) {
        size @ ..=MAX_VALUES => Ok(size),
        _ => Err(Error::Input(format!(
            "{what} of shape {shape:?} is too large; the limit is {MAX_VALUES} values (2^30)"
        ))),
    }
}

/// The a and b of the step from order n.
#[inline(always)]
pub fn coefficients(n: usize) -> (f64, f64) {
    let n = n as f64;
    ((2.0 * n + 1.0) / (n + 1.0), n / (n + 1.0))
}

/// A point as the recurrence takes it. P(n) at a negative point is that at its mirror image, times (-1)^n.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    /// |x| below ½, and otherwise -u.
    pub factor: f64,
    pub uses_differences: bool,
    pub is_negative: bool,
}

impl Point {
    #[inline(always)]
    pub fn new(x: f64) -> Self {
        let uses_differences = x.abs() >= 0.5;
        Self { factor: x.abs() - f64::from(uses_differences), uses_differences, is_negative: x < 0.0 }
    }

    /// x = above / below. Beside ±1, u is found without rounding x first.
    #[inline(always)]
    pub fn of_fraction(above: f64, below: f64) -> Self {
        let uses_differences = 2.0 * above.abs() >= below;
        Self {
            factor: (above.abs() - if uses_differences { below } else { 0.0 }) / below,
            uses_differences,
            is_negative: above < 0.0,
        }
    }
}

/// From P(n) with D(n), or with -P(n-1), to the same for n + 1. It starts from (1, 0).
#[inline(always)]
pub fn step((value, other): (f64, f64), factor: f64, uses_differences: bool, (a, b): (f64, f64)) -> (f64, f64) {
    let next = (a * factor).mul_add(value, b * other);
    if uses_differences { (value + next, next) } else { (next, -value) }
}

/// An interval of [-1, 1], mirrored if its middle is negative, as the distances u of its ends from 1.
#[derive(Debug, Clone, Copy)]
pub struct Interval {
    pub ends: [f64; 2],
    /// The sign of its odd means: 0 if it is centred on 0.
    pub odd_sign: f64,
}

impl Interval {
    /// From `low` / `below` to `high` / `below`.
    #[inline(always)]
    pub fn new(low: f64, high: f64, below: f64) -> Self {
        let odd_sign = f64::from(low + high > 0.0) - f64::from(low + high < 0.0);
        let ends = if odd_sign < 0.0 { [below + low, below + high] } else { [below - high, below - low] };
        Self { ends: [ends[0] / below, ends[1] / below], odd_sign }
    }

    /// One of `count` equal pixels.
    #[inline(always)]
    pub fn pixel(index: usize, count: usize) -> Self {
        let low = 2.0 * index as f64 - count as f64;
        Self::new(low, low + 2.0, count as f64)
    }
}

/// The mean of P(n) over an interval is the divided difference of (P(n+1) - P(n-1)) / (2n+1) between its ends.
/// Subtracting values would cancel in a narrow pixel, so the recurrence runs on the divided differences themselves.
///
/// The state is P and D at the first end, then their divided differences; it starts from [1, 0, 0, 0].
/// Gives the next state, and (2n+1) times the mean of P(n).
#[inline(always)]
pub fn mean_step(
    [value, difference, slope, difference_slope]: [f64; 4],
    ends: [f64; 2],
    (a, b): (f64, f64),
) -> ([f64; 4], f64) {
    let next_slope = a.mul_add((-ends[1]).mul_add(slope, value), b * difference_slope);
    let (value, difference) = step((value, difference), -ends[0], true, (a, b));
    ([value, difference, slope + next_slope, next_slope], next_slope + difference_slope)
}
