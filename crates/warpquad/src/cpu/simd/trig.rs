//! Sine and cosine of x = k π/2 + r, from series in r, and the arctangent.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, SQRT_2};

use fearless_simd::{prelude::*, u64x8};

use super::{
    Block, ROUNDER, Vector,
    coefficients::{ATAN, COS, HALF_PI_TAILS, SIN},
    fma, load, polynomial, settle_unusual, store, with_sign_of,
};
use crate::formula::Op;

/// Three words of π/2 reduce any smaller angle in full, however near it lies to a zero.
pub const REDUCIBLE_BELOW: f64 = (1u64 << 36) as f64;

/// The sine, or with `IS_COSINE` the sine a quarter turn on.
#[inline(always)]
pub fn sine<S: Simd, const IS_COSINE: bool>(simd: S, xs: Block, [out, spare]: [Block; 2]) {
    for ((x, r), tail) in xs.iter().zip(out).zip(spare) {
        let words = reduce(load(simd, x).abs());
        store(r, words.0);
        store(tail, words.1);
    }
    for ((x, out), tail) in xs.iter().zip(out).zip(spare) {
        let x = load(simd, x);
        let quadrant = rounded_turns(x.abs()).to_bits() + u64::from(IS_COSINE);
        let turned = turned_sine(quadrant, load(simd, out), load(simd, tail));
        let (op, result) = if IS_COSINE { (Op::Cos, turned) } else { (Op::Sin, with_sign_of(x, turned)) };
        store(out, settle_unusual(op, [x, x], x.abs().simd_lt(REDUCIBLE_BELOW), result));
    }
}

/// For x from 0 up to [`REDUCIBLE_BELOW`].
#[inline(always)]
pub fn sine_and_cosine<S: Simd>(x: Vector<S>) -> [Vector<S>; 2] {
    let ((r, tail), quadrant) = (reduce(x), rounded_turns(x).to_bits());
    [turned_sine(quadrant, r, tail), turned_sine(quadrant + 1, r, tail)]
}

/// atan |x| is k π/4 + atan(r), where r is |x|, (|x| - 1) / (|x| + 1) or -1 / |x|, whichever is nearest to 0.
#[inline(always)]
pub fn atan<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (size, splat) = (x.abs(), |value: f64| Vector::splat(x.simd, value));
    let (is_low, is_high) = (size.simd_lt(SQRT_2 - 1.0), size.simd_gt(SQRT_2 + 1.0));
    let choose = |low, middle, high| is_low.select(low, is_high.select(high, middle));
    let k = choose(splat(0.0), splat(1.0), splat(2.0));
    let r = choose(size, size - 1.0, splat(-1.0)) / choose(splat(1.0), size + 1.0, size);
    let square = r * r;
    let rest = fma(square * r, polynomial(square, &ATAN), k * (0.5 * HALF_PI_TAILS[0]));
    with_sign_of(x, fma(k, FRAC_PI_4, r + rest))
}

/// k + `ROUNDER`.
#[inline(always)]
fn rounded_turns<S: Simd>(x: Vector<S>) -> Vector<S> {
    fma(x, FRAC_2_PI, ROUNDER)
}

/// r in two words.
#[inline(always)]
fn reduce<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let k = rounded_turns(x) - ROUNDER;
    // The first subtraction is exact; the tail gathers the rounding of the second.
    let head = fma(k, -FRAC_PI_2, x);
    let excess = k * HALF_PI_TAILS[0];
    let r = head - excess;
    (r, fma(k, -HALF_PI_TAILS[1], ((head - r) - excess) - fma(k, HALF_PI_TAILS[0], -excess)))
}

/// sin(r + tail + quadrant π/2), from the last two bits of `quadrant`.
#[inline(always)]
fn turned_sine<S: Simd>(quadrant: u64x8<S>, r: Vector<S>, tail: Vector<S>) -> Vector<S> {
    let square = r * r;
    let sine = r + fma(square * r, polynomial(square, &SIN), fma(square * -0.5, tail, tail));
    let cosine = fma(square, fma(square, polynomial(square, &COS), -0.5), -(r * tail)) + 1.0;
    let size = (quadrant & 1).simd_eq(0).select(sine, cosine);
    Vector::from_bits(size.to_bits() ^ ((quadrant & 2) << 62))
}
