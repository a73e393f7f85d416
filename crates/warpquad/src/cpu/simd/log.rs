//! ln x = k ln 2 + 2 atanh(s), where x = 2^k (1 + f) and s = f / (2 + f).

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::{mask64x8, prelude::*};

use super::{
    ROUNDER, Vector,
    coefficients::{LN_2_TAIL, LOG},
    fma, polynomial, settle_unusual,
};
use crate::formula::Op;

/// The lanes that [`split`] can take.
#[inline(always)]
pub fn is_positive_normal<S: Simd>(x: Vector<S>) -> mask64x8<S> {
    x.simd_ge(f64::MIN_POSITIVE) & x.simd_le(f64::MAX)
}

/// The exact k and f, with 1 + f between √½ and √2.
#[inline(always)]
pub fn split<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    const MANTISSA: u64 = (1 << 52) - 1;
    // The shift makes the exponent field step up at √2 instead of at 2.
    let shifted = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let k = Vector::from_bits((shifted >> 52) + ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    (k, Vector::from_bits((shifted & MANTISSA) + FRAC_1_SQRT_2.to_bits()) - 1.0)
}

#[inline(always)]
pub fn log<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (k, f) = split(x);
    let s = f / (f + 2.0);
    let square = s * s;
    // 2s = f - s f, so the exact f leads and the rounding of s touches only a small correction.
    let correction = fma(s, fma(square, polynomial(square, &LOG), -f), k * LN_2_TAIL);
    settle_unusual(Op::Log, [x, x], is_positive_normal(x), fma(k, LN_2, f + correction))
}
