//! Sine and cosine of x = k π/2 + r, from series in r.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use fearless_simd::prelude::*;

use super::{
    ROUNDER, Vector,
    coefficients::{COS, HALF_PI_TAILS, SIN},
    fma, polynomial, settle_unusual,
};
use crate::formula::Op;

/// Three words of π/2 reduce any smaller angle in full, however near it lies to a zero.
const REDUCIBLE_BELOW: f64 = (1u64 << 36) as f64;

#[inline(always)]
pub fn sin<S: Simd>(x: Vector<S>) -> Vector<S> {
    // Sine is odd. Putting the sign back last keeps that of a zero.
    let result = Vector::from_bits(turned_sine(x.abs(), 0).to_bits() ^ (x.to_bits() & (1 << 63)));
    settle_unusual(Op::Sin, [x, x], x.abs().simd_lt(REDUCIBLE_BELOW), result)
}

#[inline(always)]
pub fn cos<S: Simd>(x: Vector<S>) -> Vector<S> {
    settle_unusual(Op::Cos, [x, x], x.abs().simd_lt(REDUCIBLE_BELOW), turned_sine(x, 1))
}

/// sin(x + quarter_turns π/2).
#[inline(always)]
fn turned_sine<S: Simd>(x: Vector<S>, quarter_turns: u64) -> Vector<S> {
    let rounded = fma(x, FRAC_2_PI, ROUNDER);
    let k = rounded - ROUNDER;
    // The first subtraction is exact; the tail gathers the rounding of the second.
    let head = fma(k, -FRAC_PI_2, x);
    let excess = k * HALF_PI_TAILS[0];
    let r = head - excess;
    let tail = fma(k, -HALF_PI_TAILS[1], ((head - r) - excess) - fma(k, HALF_PI_TAILS[0], -excess));

    let square = r * r;
    let sine = r + fma(square * r, polynomial(square, &SIN), fma(square * -0.5, tail, tail));
    let cosine = fma(square, fma(square, polynomial(square, &COS), -0.5), -(r * tail)) + 1.0;

    let quadrant = rounded.to_bits() + quarter_turns;
    let size = (quadrant & 1).simd_eq(0).select(sine, cosine);
    Vector::from_bits(size.to_bits() ^ ((quadrant & 2) << 62))
}
