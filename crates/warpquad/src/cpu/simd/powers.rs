//! The bits of 2^(k/256), where that is a normal number. Each function takes k + `ROUNDER`.

use std::cell::Cell;

use fearless_simd::{prelude::*, u64x8};

use super::{
    Vector, WIDTH,
    coefficients::{COARSE_TAILS, EXP_POWERS, FINE_TAILS},
    fma, load,
};

const COARSE_POWERS: [f64; 16] = powers_at_every(16);
const FINE_POWERS: [f64; 16] = powers_at_every(1);

const fn powers_at_every(step: usize) -> [f64; 16] {
    let (mut powers, mut at) = ([0.0; 16], 0);
    while at < powers.len() {
        powers[at] = f64::from_bits(EXP_POWERS[at * step] + (((at * step) as u64) << 44));
        at += 1;
    }
    powers
}

/// With eight lanes in a register, picking from short tables beats a load for each lane. The bits are the same.
#[inline(always)]
pub fn power_bits<S: Simd>(simd: S, rounded: &Cell<[f64; WIDTH]>) -> u64x8<S> {
    let k = load(simd, rounded).to_bits();
    if S::f64s::LEN == WIDTH {
        return from_factors(k).to_bits() + ((k >> 8) << 52);
    }
    let lowest = if cfg!(target_endian = "little") { 0 } else { 7 };
    // SAFETY: the pointer is to a live value. A volatile read stays a load, where the compiler would rather extract
    // each lane from `k`, which takes the vector units.
    let byte = |lane: usize| unsafe { rounded.as_ptr().cast::<u8>().add(8 * lane + lowest).read_volatile() };
    u64x8::from_fn(simd, |lane| EXP_POWERS[usize::from(byte(lane))]) + (k << 44)
}

/// 2^(i/16) 2^(j/256), where k % 256 = 16 i + j. Each factor has two words, and the product is rounded once.
#[inline(always)]
fn from_factors<S: Simd>(k: u64x8<S>) -> Vector<S> {
    let (coarse, fine) = (pick(&COARSE_POWERS, k >> 4), pick(&FINE_POWERS, k));
    fma(coarse, fine, fma(coarse, pick(&FINE_TAILS, k), fine * pick(&COARSE_TAILS, k >> 4)))
}

/// The entry at the last four bits of each lane.
#[inline(always)]
fn pick<S: Simd>(table: &[f64; 16], at: u64x8<S>) -> Vector<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = at.simd.level().as_avx512() {
        use std::arch::x86_64::{__m512d, __m512i, _mm512_permutex2var_pd};

        use bytemuck::must_cast;

        fearless_simd::kernel!(
            #[inline(always)]
            fn permute(avx512: Avx512, table: [__m512d; 2], at: __m512i) -> __m512d {
                _mm512_permutex2var_pd(table[0], at, table[1])
            }
        );
        return Vector::load_array(at.simd, must_cast(permute(avx512, must_cast(*table), must_cast(*at))));
    }
    Vector::from_fn(at.simd, |lane| table[at[lane] as usize % 16])
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_factors_give_every_entry_of_the_table() {
        for (k, entry) in (0..).zip(EXP_POWERS) {
            let power = dispatch!(Level::new(), simd => from_factors(u64x8::splat(simd, k))[0]);
            assert_eq!(power.to_bits(), entry + (k << 44), "at {k}");
        }
    }
}
