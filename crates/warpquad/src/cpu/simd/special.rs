//! The error functions and Bessel functions, from Chebyshev series.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use super::{Vector, exact_product, exp::exp_of_sum, fma, settle_unusual, trig, with_sign_of};
use crate::formula::{
    Op,
    special::{BESSEL_I_MIDDLE, ERFCX_MIDDLE, series::*},
};

/// Where the series of J in x² give way to Hankel's in 1/x².
const HANKEL_FROM: f64 = 4.0;
/// Below this J0 is so near 1 that the series could round past it.
const LEAST_FOR_J0: f64 = 1e-6;
/// From here on erfc is 0.
const ERFC_VANISHES: f64 = 28.0;

/// Clenshaw's sum at several vectors. Each term waits for the last, so those of one vector alone leave the processor idle.
#[inline(always)]
pub fn chebyshev_of_each<S: Simd, const COUNT: usize>(series: &[f64], ys: [Vector<S>; COUNT]) -> [Vector<S>; COUNT] {
    let zero = Vector::splat(ys[0].simd, 0.0);
    let (mut last, mut before) = ([zero; COUNT], [zero; COUNT]);
    for &coefficient in series[1..].iter().rev() {
        for at in 0..COUNT {
            (last[at], before[at]) = (fma(ys[at] + ys[at], last[at], coefficient - before[at]), last[at]);
        }
    }
    for at in 0..COUNT {
        last[at] = fma(ys[at], last[at], -before[at]) + series[0];
    }
    last
}

#[inline(always)]
pub fn chebyshev<S: Simd>(series: &[f64], y: Vector<S>) -> Vector<S> {
    chebyshev_of_each(series, [y])[0]
}

#[inline(always)]
fn from_zero<S: Simd>(series: &[f64], middle: f64, x: Vector<S>) -> Vector<S> {
    chebyshev(series, 1.0 - 2.0 * middle / (x + middle))
}

/// For x from 0 up, as is the next.
#[inline(always)]
pub fn erfcx<S: Simd>(x: Vector<S>) -> Vector<S> {
    from_zero(&ERFCX, ERFCX_MIDDLE, x) / (x + 1.0)
}

#[inline(always)]
pub fn scaled_bessel_i<S: Simd>(op: Op, x: Vector<S>) -> Vector<S> {
    from_zero(if op == Op::I0e { &I0E } else { &I1E }, BESSEL_I_MIDDLE, x) / (x + 1.0).sqrt()
}

/// From erf near 0 and from erfc beyond, so that neither cancels in the other.
#[inline(always)]
pub fn error_function<S: Simd>(op: Op, x: Vector<S>) -> Vector<S> {
    let (size, reach) = (x.abs(), if op == Op::Erf { 1.0 } else { 0.625 });
    let is_near = size.simd_lt(reach);
    let (mut near, mut far) = (x, x);
    if is_near.any_true() {
        near = fma(x, chebyshev(&ERF, fma(x + x, x, -1.0)), x);
    }
    if !is_near.all_true() {
        let size = size.simd_gt(ERFC_VANISHES).select(Vector::splat(x.simd, ERFC_VANISHES), size);
        let (square, error) = exact_product(size, size);
        far = exp_of_sum(-square, -error) * erfcx(size);
    }
    match op {
        Op::Erf => is_near.select(near, with_sign_of(x, 1.0 - far)),
        _ => is_near.select(1.0 - near, x.simd_lt(0.0).select(2.0 - far, far)),
    }
}

/// Far out, J(x) = √(2/πx) (P cos χ - Q sin χ), where χ = x - π/4 for J0 and x - 3π/4 for J1.
#[inline(always)]
pub fn bessel_j<S: Simd>(op: Op, x: Vector<S>) -> Vector<S> {
    let (size, is_first) = (x.abs(), op == Op::J1);
    let is_near = size.simd_lt(HANKEL_FROM);
    let (mut near, mut far) = (x, x);
    if is_near.any_true() {
        let y = fma(size * (2.0 / (HANKEL_FROM * HANKEL_FROM)), size, -1.0);
        near = if is_first { size * chebyshev(&J1_NEAR, y) } else { chebyshev(&J0_NEAR, y) };
    }
    if !is_near.all_true() {
        let (inverse, [sine, cosine]) = (1.0 / size, trig::sine_and_cosine(size));
        let y = fma(inverse * (2.0 * HANKEL_FROM * HANKEL_FROM), inverse, -1.0);
        let [p, q]: [&[f64]; 2] = if is_first { [&J1_P, &J1_Q] } else { [&J0_P, &J0_Q] };
        let [of_p, of_q] = if is_first { [sine - cosine, sine + cosine] } else { [sine + cosine, cosine - sine] };
        far = fma(chebyshev(p, y), of_p, chebyshev(q, y) * inverse * of_q) / (size * PI).sqrt();
    }
    let value = is_near.select(near, far);
    let is_usual = size.simd_lt(trig::REDUCIBLE_BELOW) & size.simd_ge(if is_first { 0.0 } else { LEAST_FOR_J0 });
    settle_unusual(op, [x, x], is_usual, if is_first { with_sign_of(x, value) } else { value })
}
