//! Γ(x) and its logarithm. With x = n + t, Γ(2 + t) is a series in t, and Γ(x + 1) = x Γ(x) gives the rest.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use super::{Vector, fma, log, polynomial, settle_unusual, special::chebyshev};
use crate::formula::{
    Op,
    special::series::{GAMMA, LOG_GAMMA},
};

/// Each further factor of the recurrence rounds once more, so Γ stops here. Below the least, 1/x may overflow.
const MOST_FOR_GAMMA: f64 = 36.0;
const LEAST: f64 = 1e-300;
/// From here on Stirling's series has all the digits of the logarithm.
const STIRLING_FROM: f64 = 10.0;
const STIRLING: [f64; 7] =
    [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0, 1.0 / 156.0];
const MOST_FOR_STIRLING: f64 = 1e150;

/// For x below the `most`: t within ±1/2, and Γ(x) / Γ(2 + t) as a numerator and a divisor.
#[inline(always)]
fn reduced<S: Simd>(x: Vector<S>, most: f64) -> [Vector<S>; 3] {
    let one = Vector::splat(x.simd, 1.0);
    let x = (x.simd_gt(0.0) & x.simd_lt(most)).select(x, one);
    let divisor = x.simd_lt(0.5).select(fma(x, x, x), x.simd_lt(1.5).select(x, one));
    let (mut rest, mut product) = (x, one);
    while rest.simd_ge(2.5).any_true() {
        let is_above = rest.simd_ge(2.5);
        rest = is_above.select(rest - 1.0, rest);
        product = is_above.select(product * rest, product);
    }
    [x.simd_lt(0.5).select(x, x.simd_lt(1.5).select(x - 1.0, rest - 2.0)), product, divisor]
}

#[inline(always)]
pub fn gamma<S: Simd>(x: Vector<S>) -> Vector<S> {
    let [t, product, divisor] = reduced(x, MOST_FOR_GAMMA);
    let value = fma(t * product, chebyshev(&GAMMA, t + t), product) / divisor;
    settle_unusual(Op::Gamma, [x, x], x.simd_gt(LEAST) & x.simd_lt(MOST_FOR_GAMMA), value)
}

#[inline(always)]
pub fn lgamma<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (is_near, [t, product, divisor]) = (x.simd_lt(STIRLING_FROM), reduced(x, STIRLING_FROM));
    let is_usual = x.simd_gt(LEAST) & x.simd_lt(MOST_FOR_STIRLING);
    // One of the product and the divisor is 1.
    let log = log::log((is_near | !is_usual).select(product * divisor, x));
    let mut value = fma(t, chebyshev(&LOG_GAMMA, t + t), x.simd_lt(1.5).select(-log, log));
    if !is_near.all_true() {
        let inverse = 1.0 / x;
        let rest = fma(inverse, polynomial(inverse * inverse, &STIRLING), 0.5 * (2.0 * PI).ln() - 0.5);
        value = is_near.select(value, fma(x - 0.5, log - 1.0, rest));
    }
    settle_unusual(Op::Lgamma, [x, x], is_usual, value + 0.0)
}
