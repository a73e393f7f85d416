//! The arithmetic of a fixed rule. `kernels/integrate.cu` follows the same steps.
//!
//! The order of additions depends on the number of nodes alone, however the work is shared out:
//! a *run* of nodes is added in order by fused multiply-adds, the runs of a *group* are added in order,
//! and the groups are added in order with their rounding errors kept.

/// Nodes in a run.
pub const RUN: usize = 32;
/// Nodes in a group: a run for each lane of a warp.
pub const GROUP: usize = 32 * RUN;

/// The tape's outputs for an integral.
pub const INTEGRAND: usize = 0;
pub const LOWER: usize = 1;
pub const UPPER: usize = 2;

/// The output that is a fixed rule's part with this number.
pub fn output_of(part: usize) -> usize {
    if part == 0 { INTEGRAND } else { UPPER + part }
}

/// The midpoint and half-width of a range; a node t stands for `fma(half, t, mid)`.
#[inline(always)]
pub fn mid_and_half(lower: f64, upper: f64) -> (f64, f64) {
    (0.5 * upper + 0.5 * lower, 0.5 * upper - 0.5 * lower)
}

/// Weights scaled to add up to 1. The sum is then a mean, which cannot overflow before the integrand does.
#[inline(always)]
pub fn mean_weight(weight: f64) -> f64 {
    0.5 * weight
}

/// The integral from the rounded sum of the groups. An empty range gives 0, even where the integrand is undefined.
#[inline(always)]
pub fn integral(mean: f64, half: f64) -> f64 {
    if half == 0.0 { 0.0 } else { mean * (half + half) }
}
