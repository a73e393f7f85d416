//! e^x = 2^(k/256) e^r, from a table and a quartic. `kernels/exp.cuh` takes the same steps.

use std::{
    cell::Cell,
    f64::consts::{LN_2, LOG2_E},
};

use fearless_simd::{prelude::*, u32x16};

use super::{
    Block, ROUNDER, Vector, WIDTH,
    coefficients::{EXP, LN_2_TAIL},
    fma, load,
    powers::power_bits,
    store,
};

/// Below this size the result is a normal number.
const NORMAL_BELOW: f64 = 708.0;
/// Past this size it is 0 or infinite.
const SATURATED_ABOVE: f64 = 746.0;
const UPPER_HALF_OF_SIZE: u64 = 0x7fff_ffff << 32;

#[inline(always)]
pub fn exp<S: Simd>(simd: S, xs: Block, [out, spare]: [Block; 2]) {
    // The upper half of each size, as an integer. That orders them well enough, with NaN last.
    let mut largest = u32x16::splat(simd, 0);
    for ((x, out), rounded) in xs.iter().zip(out).zip(spare) {
        largest = largest.max((load(simd, x).to_bits() & UPPER_HALF_OF_SIZE).bitcast::<u32x16<S>>());
        let reduced = reduce(load(simd, x), None);
        store(rounded, reduced.0);
        store(out, reduced.1);
    }
    if largest.bitcast::<Vector<S>>().simd_lt(NORMAL_BELOW).all_true() {
        for (out, rounded) in out.iter().zip(spare) {
            let power = Vector::from_bits(power_bits(simd, rounded));
            store(out, fma(power, growth(load(simd, out)), power));
        }
    } else {
        for ((x, out), rounded) in xs.iter().zip(out).zip(spare) {
            store(out, assemble(load(simd, x), rounded, growth(load(simd, out))));
        }
    }
}

/// e^(x + tail), where the tail is far below 1 wherever the result is finite and not zero.
#[inline(always)]
pub fn exp_of_sum<S: Simd>(x: Vector<S>, tail: Vector<S>) -> Vector<S> {
    let (rounded, r) = reduce(x, Some(tail));
    assemble(x, &Cell::new(*rounded), growth(r))
}

/// k + `ROUNDER`, and r.
#[inline(always)]
fn reduce<S: Simd>(x: Vector<S>, tail: Option<Vector<S>>) -> (Vector<S>, Vector<S>) {
    let rounded = fma(x, 256.0 * LOG2_E, ROUNDER);
    let k = rounded - ROUNDER;
    let head = fma(k, -LN_2 / 256.0, x);
    let r = match tail {
        Some(tail) => head + fma(k, -LN_2_TAIL / 256.0, tail),
        None => fma(k, -LN_2_TAIL / 256.0, head),
    };
    (rounded, r)
}

/// e^r - 1.
#[inline(always)]
fn growth<S: Simd>(r: Vector<S>) -> Vector<S> {
    r * fma(r, fma(r, fma(r, EXP[2], EXP[1]), EXP[0]), 1.0)
}

#[inline(always)]
fn assemble<S: Simd>(x: Vector<S>, rounded: &Cell<[f64; WIDTH]>, growth: Vector<S>) -> Vector<S> {
    let power_bits = power_bits(x.simd, rounded);
    let power = Vector::from_bits(power_bits);
    let normal = x.abs().simd_lt(NORMAL_BELOW);
    if normal.all_true() {
        return fma(power, growth, power);
    }

    // Take 2^±512 out of the exponent field, where it would wrap, and let a product overflow or underflow.
    let splat = |value: f64| Vector::splat(x.simd, value);
    let negative = x.simd_lt(0.0);
    let factor = normal.select(splat(1.0), negative.select(splat(2f64.powi(-512)), splat(2f64.powi(512))));
    let power = Vector::from_bits(power_bits - factor.to_bits() + 1f64.to_bits());
    let saturated = negative.select(splat(0.0), x + f64::INFINITY);
    x.abs().simd_lt(SATURATED_ABOVE).select(fma(power, growth, power), saturated) * factor
}
