//! The inverse trigonometric and hyperbolic functions, and roots.

use std::f64::consts::{FRAC_PI_4, SQRT_2};

use fearless_simd::prelude::*;

use super::{
    ROUNDER, Vector,
    coefficients::{ATAN, HALF_PI_TAILS},
    exact_product, fma,
    log::log1p,
    polynomial, settle_unusual, with_sign_of,
};
use crate::formula::Op;

/// Sizes within this factor of 1 have squares and cubes that are normal numbers.
const MODERATE: f64 = 1e90;

#[inline(always)]
fn is_moderate<S: Simd>(size: Vector<S>) -> fearless_simd::mask64x8<S> {
    size.simd_gt(1.0 / MODERATE) & size.simd_lt(MODERATE)
}

/// The angle of (x, y) for y ≥ 0, plus a small `tail`. It is k π/4 ± atan(r), where r is y / |x|, (y - |x|) / (y + |x|)
/// or -|x| / y, whichever is nearest to 0.
#[inline(always)]
fn angle<S: Simd>(y: Vector<S>, x: Vector<S>, tail: Vector<S>) -> Vector<S> {
    let (size, splat) = (x.abs(), |value: f64| Vector::splat(x.simd, value));
    let (is_low, is_high) = (y.simd_lt(size * (SQRT_2 - 1.0)), y.simd_gt(size * (SQRT_2 + 1.0)));
    let choose = |low, middle, high| is_low.select(low, is_high.select(high, middle));
    let k = choose(splat(0.0), splat(1.0), splat(2.0));
    let r = choose(y, y - size, -size) / choose(size, y + size, y);
    let is_left = x.simd_lt(0.0);
    let (k, r) = (is_left.select(4.0 - k, k), is_left.select(-r, r));
    let square = r * r;
    fma(k, FRAC_PI_4, r + fma(square * r, polynomial(square, &ATAN), fma(k, 0.5 * HALF_PI_TAILS[0], tail)))
}

#[inline(always)]
pub fn atan<S: Simd>(x: Vector<S>) -> Vector<S> {
    with_sign_of(x, angle(x.abs(), Vector::splat(x.simd, 1.0), Vector::splat(x.simd, 0.0)))
}

#[inline(always)]
pub fn atan2<S: Simd>(y: Vector<S>, x: Vector<S>) -> Vector<S> {
    let value = with_sign_of(y, angle(y.abs(), x, Vector::splat(x.simd, 0.0)));
    settle_unusual(Op::Atan2, [y, x], is_moderate(x.abs()) & is_moderate(y.abs()), value)
}

/// The angles of a point on the unit circle, one of whose coordinates is x.
#[inline(always)]
pub fn asin_or_acos<S: Simd>(op: Op, x: Vector<S>) -> Vector<S> {
    let (size, square) = (x.abs(), fma(-x, x, 1.0));
    let other = square.sqrt();
    // What the root lacks turns the point by x times that.
    let lack = fma(-other, other, square) / (other + other);
    let value =
        if op == Op::Asin { with_sign_of(x, angle(size, other, -size * lack)) } else { angle(other, x, x * lack) };
    settle_unusual(op, [x, x], size.simd_lt(1.0), value)
}

#[inline(always)]
pub fn asinh<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (size, square) = (x.abs(), x * x);
    let value = log1p(size + square / (fma(x, x, 1.0).sqrt() + 1.0));
    settle_unusual(Op::Asinh, [x, x], size.simd_lt(MODERATE), with_sign_of(x, value))
}

#[inline(always)]
pub fn acosh<S: Simd>(x: Vector<S>) -> Vector<S> {
    let value = log1p((x - 1.0) + fma(x, x, -1.0).sqrt());
    settle_unusual(Op::Acosh, [x, x], x.simd_ge(1.0) & x.simd_lt(MODERATE), value)
}

#[inline(always)]
pub fn atanh<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (size, twice) = (x.abs(), x.abs() + x.abs());
    let value = log1p(fma(twice, size / (1.0 - size), twice)) * 0.5;
    settle_unusual(Op::Atanh, [x, x], size.simd_lt(1.0), with_sign_of(x, value))
}

#[inline(always)]
pub fn hypot<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    settle_unusual(Op::Hypot, [a, b], is_moderate(a.abs() + b.abs()), fma(a, a, b * b).sqrt())
}

/// Newton's steps for x^(-1/3) need no division. They start from a third of the bits, which is within 4%.
#[inline(always)]
pub fn cbrt<S: Simd>(x: Vector<S>) -> Vector<S> {
    const START: f64 = 1_430_188_264.0;
    let size = x.abs();
    let high_word = Vector::from_bits((size.to_bits() >> 32) + ROUNDER.to_bits()) - ROUNDER;
    let mut inverse = Vector::from_bits(fma(high_word, -1.0 / 3.0, START + ROUNDER).to_bits() << 32);
    for _ in 0..3 {
        let residual = fma(-size * inverse, inverse * inverse, 1.0);
        inverse = fma(inverse * residual, fma(residual, 2.0 / 9.0, 1.0 / 3.0), inverse);
    }
    let (factor, root) = (inverse * inverse, size * inverse * inverse);
    let (square, error) = exact_product(root, root);
    let excess = fma(error, root, fma(square, root, -size));
    let value = with_sign_of(x, fma(excess, factor * (-1.0 / 3.0), root));
    settle_unusual(Op::Cbrt, [x, x], is_moderate(size), value)
}
