//! Sine, cosine and tangent of x = k π/2 + r, from series in r.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use fearless_simd::{prelude::*, u64x8};

use super::{
    Block, ROUNDER, Vector,
    coefficients::{COS, HALF_PI_TAILS, SIN},
    fma, load, ordered_sum, polynomial, settle_unusual, store, with_sign_of,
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

/// The quotient of the two series, each with the rounding of its last sum.
#[inline(always)]
pub fn tan<S: Simd>(x: Vector<S>) -> Vector<S> {
    let ((r, tail), is_even) = (reduce(x.abs()), (rounded_turns(x.abs()).to_bits() & 1).simd_eq(0));
    let [of_sine, of_cosine] = rests(r, tail);
    let (sine, cosine) = (ordered_sum(r, of_sine), ordered_sum(Vector::splat(x.simd, 1.0), of_cosine));
    let above = (is_even.select(sine.0, -cosine.0), is_even.select(sine.1, -cosine.1));
    let below = (is_even.select(cosine.0, sine.0), is_even.select(cosine.1, sine.1));
    let inverse = 1.0 / below.0;
    let rough = above.0 * inverse;
    let value = fma(fma(-rough, below.1, fma(-rough, below.0, above.0) + above.1), inverse, rough);
    settle_unusual(Op::Tan, [x, x], x.abs().simd_lt(REDUCIBLE_BELOW), with_sign_of(x, value))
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
    let [of_sine, of_cosine] = rests(r, tail);
    let size = (quadrant & 1).simd_eq(0).select(r + of_sine, of_cosine + 1.0);
    Vector::from_bits(size.to_bits() ^ ((quadrant & 2) << 62))
}

/// sin(r + tail) - r, and cos(r + tail) - 1.
#[inline(always)]
fn rests<S: Simd>(r: Vector<S>, tail: Vector<S>) -> [Vector<S>; 2] {
    let square = r * r;
    [
        fma(square * r, polynomial(square, &SIN), fma(square * -0.5, tail, tail)),
        fma(square, fma(square, polynomial(square, &COS), -0.5), -(r * tail)),
    ]
}
