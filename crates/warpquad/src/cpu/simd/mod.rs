//! Our own vector functions, of which the elementary ones are within 2 ulps over their whole range.
//!
//! Every multiply-add is fused, by emulation where the processor has none, so all SIMD levels give the same bits.
//! A lane's result never depends on the other lanes. The longest functions take a block in two loops, since a short
//! loop keeps more vectors in flight.

mod coefficients;
pub mod exp;
pub mod gamma;
pub mod hyperbolic;
pub mod inverse;
pub mod log;
pub mod pow;
mod powers;
pub mod special;
pub mod trig;

use std::cell::Cell;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, mask64x8, prelude::*};

use crate::formula::Op;
pub use crate::math::prefetch::{PAGE_BYTES, prefetch};

/// Lanes in a [`Vector`].
pub const WIDTH: usize = 8;

/// One register of AVX-512, two of AVX2 or four of NEON.
pub type Vector<S> = f64x8<S>;

/// One cache line, so that no vector straddles two.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f64; WIDTH]);

/// The lanes of one value. As cells, a step's arguments and its result can be cut from one array without a case for
/// which comes first.
pub type Block<'a> = &'a [Cell<[f64; WIDTH]>];

#[inline(always)]
pub fn load<S: Simd>(simd: S, line: &Cell<[f64; WIDTH]>) -> Vector<S> {
    Vector::load_array(simd, line.get())
}

#[inline(always)]
pub fn store<S: Simd>(line: &Cell<[f64; WIDTH]>, value: Vector<S>) {
    line.set(*value);
}

/// 1.5 × 2^52. Adding it rounds to a whole number, which then stands in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

#[inline(always)]
pub fn fma<S: Simd>(a: Vector<S>, b: impl SimdInto<Vector<S>, S>, c: impl SimdInto<Vector<S>, S>) -> Vector<S> {
    /// The emulation is long, and a copy at each use would take minutes to compile.
    #[inline(never)]
    fn emulated<S: Simd>(a: Vector<S>, b: Vector<S>, c: Vector<S>) -> Vector<S> {
        a.simd.vectorize(
            #[inline(always)]
            || a.mul_add_precise(b, c),
        )
    }
    // On x86, the fused instruction came with registers of 32 bytes.
    if const { cfg!(any(target_arch = "x86", target_arch = "x86_64")) && size_of::<S::f64s>() < 32 } {
        emulated(a, b.simd_into(a.simd), c.simd_into(a.simd))
    } else {
        a.mul_add_precise(b, c)
    }
}

/// A 1 that the compiler cannot see. AMD's processors have adders beside their multipliers, which a long sum leaves idle.
#[derive(Clone, Copy)]
pub struct One<S: Simd>(Vector<S>);

impl<S: Simd> One<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(Vector::splat(simd, std::hint::black_box(1.0)))
    }

    /// a + b, by a multiplier. The bits are the same whether that is fused or not.
    #[inline(always)]
    pub fn sum(self, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a.mul_add(self.0, b)
    }

    /// Knuth's two-sum, with half of its steps left to the multipliers.
    #[inline(always)]
    pub fn two_sum(self, a: Vector<S>, b: Vector<S>) -> (Vector<S>, Vector<S>) {
        let sum = self.sum(b, a);
        let taken = sum - a;
        (sum, self.sum(a, taken - sum) + self.sum(b, -taken))
    }
}

/// a b and its rounding error.
#[inline(always)]
fn exact_product<S: Simd>(a: Vector<S>, b: Vector<S>) -> (Vector<S>, Vector<S>) {
    let product = a * b;
    (product, fma(a, b, -product))
}

/// a + b and its rounding error, where a is zero or the larger.
#[inline(always)]
fn ordered_sum<S: Simd>(a: Vector<S>, b: Vector<S>) -> (Vector<S>, Vector<S>) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `size` times the sign of `x`, even of a zero.
#[inline(always)]
fn with_sign_of<S: Simd>(x: Vector<S>, size: Vector<S>) -> Vector<S> {
    Vector::from_bits(size.to_bits() ^ (x.to_bits() & (1 << 63)))
}

/// Estrin's scheme: neighbouring terms merge in rounds, so the chain of dependent steps is short.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Vector<S>, coefficients: &[f64; N]) -> Vector<S> {
    let mut terms = [x; N];
    for k in 0..N {
        terms[k] = Vector::splat(x.simd, coefficients[k]);
    }
    let mut power = x;
    macro_rules! rounds {
        ($($gap:literal),+) => {$(
            for k in 0..(N + $gap - 1) / (2 * $gap) {
                terms[2 * $gap * k] = fma(terms[2 * $gap * k + $gap], power, terms[2 * $gap * k]);
            }
            power *= power;
        )+};
    }
    rounds!(1, 2, 4, 8);
    terms[0]
}

/// Keeps `result` in the `usual` lanes, and has the scalar definition of `op` settle the others.
#[inline(always)]
fn settle_unusual<S: Simd>(op: Op, [a, b]: [Vector<S>; 2], usual: mask64x8<S>, result: Vector<S>) -> Vector<S> {
    #[cold]
    fn settle(op: Op, [a, b, mut result]: [[f64; WIDTH]; 3], usual: u64) -> [f64; WIDTH] {
        for lane in (0..WIDTH).filter(|lane| usual >> lane & 1 == 0) {
            result[lane] = op.apply([a[lane], b[lane], 0.0]);
        }
        result
    }
    if usual.all_true() {
        return result;
    }
    Vector::load_array(a.simd, settle(op, [*a, *b, *result], usual.to_bitmask()))
}
