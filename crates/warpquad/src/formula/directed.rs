//! Arithmetic that rounds toward -∞. A GPU has instructions for it, and these give the same bits above underflow.

use crate::math::{either, smaller, wide::two_sum};

/// No function of ours errs by more than this share of its value, but for those whose records add their own margin.
pub const MARGIN: f64 = 4.0 * f64::EPSILON;
/// Below this, the error of a product may underflow.
const LEAST_EXACT_PRODUCT: f64 = f64::MIN_POSITIVE / (f64::EPSILON * f64::EPSILON);

/// The next number below one that is not 0.
#[inline(always)]
fn before(a: f64) -> f64 {
    f64::from_bits(a.to_bits().wrapping_add(either(a > 0.0, u64::MAX, 1)))
}

#[inline(always)]
fn has_overflowed(result: f64, a: f64, b: f64) -> bool {
    (result == f64::INFINITY) & (a.abs() < f64::INFINITY) & (b.abs() < f64::INFINITY)
}

#[inline(always)]
pub fn add_down(a: f64, b: f64) -> f64 {
    let (sum, error) = two_sum(a, b);
    either((error < 0.0) | has_overflowed(sum, a, b), before(sum), sum)
}

#[inline(always)]
pub fn times_down(a: f64, b: f64) -> f64 {
    let product = a * b;
    let is_above = (a.mul_add(b, -product) < 0.0) | (product.abs() < LEAST_EXACT_PRODUCT);
    let stays = product.to_bits() == 0;
    either(((a == 0.0) | (b == 0.0)) & !(a + b).is_nan(), 0.0, either(is_above & !stays, before(product), product))
}

#[inline(always)]
pub fn down(a: f64) -> f64 {
    smaller(a * (1.0 - MARGIN), a * (1.0 + MARGIN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_inexact_result_moves() {
        assert_eq!([add_down(1.0, 2.0), add_down(1.0, 1e-30), add_down(1.0, -1e-30)], [3.0, 1.0, 1f64.next_down()]);
        assert_eq!(
            [times_down(3.0, 5.0), times_down(0.1, 10.0), times_down(-0.1, 10.0)],
            [15.0, 1.0, (-1f64).next_down()]
        );
    }

    #[test]
    fn overflow_and_underflow_stay_below() {
        assert_eq!([add_down(f64::MAX, f64::MAX), times_down(1e200, 1e200)], [f64::MAX; 2]);
        assert_eq!([times_down(1e-200, 1e-200), times_down(1e-200, -1e-200)], [0.0, -5e-324]);
        assert_eq!([times_down(0.0, f64::INFINITY), times_down(2.0, f64::INFINITY)], [0.0, f64::INFINITY]);
    }
}
