//! The totals and the prefixes of strips, which are the leaves of a tile's tree of floats.

use std::marker::PhantomData;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use fearless_simd::{f32x4, f32x8, f64x4, prelude::*};

use super::simd::{Line, One, Vector, WIDTH};
use crate::math::{
    array::ElementType,
    scan::{Mode, STRIP_BYTES, Total},
    wide::{Wide, two_sum},
};

/// Strips whose prefixes are formed side by side.
pub const WAYS: usize = 4;
/// Room for a strip's sums before each term and after the last, in whole vectors.
pub const STRIP_SUMS: usize = STRIP_BYTES / size_of::<f32>() + 8;

/// The sums of eight lines or strips of floats, as [`Wide`] has them. For f32 nothing is `lost`.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd, T> {
    sum: Vector<S>,
    lost: Vector<S>,
    term: PhantomData<T>,
}

impl<S: Simd, T: Total> Lanes<S, T> {
    const IS_PAIR: bool = matches!(T::TYPE, ElementType::F64);
    pub const WORDS: usize = if Self::IS_PAIR { 2 } else { 1 };

    #[inline(always)]
    fn new(sum: Vector<S>, lost: Vector<S>) -> Self {
        Self { sum, lost, term: PhantomData }
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::new(Vector::splat(simd, 0.0), Vector::splat(simd, 0.0))
    }

    #[inline(always)]
    fn with(self, terms: Vector<S>, lost: impl FnOnce(Vector<S>) -> Vector<S>) -> Self {
        let (sum, error) = two_sum(self.sum, terms);
        Self::new(sum, if Self::IS_PAIR { lost(error) } else { self.lost })
    }

    /// The first eight of the `terms`.
    #[inline(always)]
    pub fn terms(simd: S, terms: &[T]) -> Vector<S> {
        match Self::IS_PAIR {
            true => Vector::from_slice(simd, cast_slice(&terms[..WIDTH])),
            false => {
                let quads: &[[f32; 4]] = cast_slice(&terms[..WIDTH]);
                let [low, high] = [f32x4::load_array_ref(simd, &quads[0]), f32x4::load_array_ref(simd, &quads[1])];
                low.combine(low).widen().0.combine(high.combine(high).widen().0)
            }
        }
    }

    /// Adding to -0 changes nothing, so the compiler leaves that step out.
    #[inline(always)]
    pub fn of_terms(simd: S, terms: &[T]) -> Self {
        Self::new(Self::terms(simd, terms), Vector::splat(simd, -0.0))
    }

    #[inline(always)]
    pub fn of_words(simd: S, [sum, lost]: [[f64; WIDTH]; 2]) -> Self {
        Self::new(
            Vector::load_array(simd, sum),
            Vector::load_array(simd, if Self::IS_PAIR { lost } else { [0.0; WIDTH] }),
        )
    }

    #[inline(always)]
    pub fn words(self) -> [[f64; WIDTH]; 2] {
        [*self.sum, *self.lost]
    }

    #[inline(always)]
    pub fn with_terms(self, terms: &[T], one: One<S>) -> Self {
        let (sum, error) = one.two_sum(self.sum, Self::terms(self.sum.simd, terms));
        Self::new(sum, if Self::IS_PAIR { self.lost + error } else { self.lost })
    }

    /// The same as `plus`, for a loop that keeps the adders busy.
    #[inline(always)]
    pub fn plus_by(self, other: Self, one: One<S>) -> Self {
        let (sum, error) = one.two_sum(self.sum, other.sum);
        Self::new(sum, if Self::IS_PAIR { one.sum(self.lost, other.lost) + error } else { self.lost })
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        self.with(
            other.sum,
            #[inline(always)]
            |error| (self.lost + other.lost) + error,
        )
    }

    #[inline(always)]
    pub fn followed_by(self, total: Self) -> Self {
        self.with(
            total.sum,
            #[inline(always)]
            |error| self.lost + (total.lost + error),
        )
    }

    /// The total of so many `leaves`, from the `subtree` that waits at each height.
    #[inline(always)]
    pub fn of_subtrees(simd: S, mut leaves: usize, subtree: impl Fn(usize) -> Self) -> Self {
        let mut sum = Self::zero(simd);
        while leaves > 0 {
            (sum, leaves) = (subtree(leaves.trailing_zeros() as usize).plus(sum), leaves & (leaves - 1));
        }
        sum
    }

    /// From the first `WORDS` lines.
    #[inline(always)]
    pub fn load(simd: S, lines: &[Line]) -> Self {
        Self::of_words(simd, [lines[0].0, lines[Self::WORDS - 1].0])
    }

    #[inline(always)]
    pub fn store(self, lines: &mut [Line]) {
        lines[..Self::WORDS].copy_from_slice(&[Line(*self.sum), Line(*self.lost)][..Self::WORDS]);
    }

    /// For f32 this leaves the cache line of `lost` alone.
    #[inline(always)]
    pub fn set(&mut self, other: Self) {
        self.sum = other.sum;
        if Self::IS_PAIR {
            self.lost = other.lost;
        }
    }

    /// The first eight of some totals of f64.
    #[inline(always)]
    fn of_pairs(simd: S, totals: &[T::Wide]) -> Self {
        let words: &[[f64; WIDTH]] = cast_slice(&totals[..WIDTH]);
        let (sum, lost) = Vector::load_array_ref(simd, &words[0]).deinterleave(Vector::load_array_ref(simd, &words[1]));
        Self::new(sum, lost)
    }

    #[inline(always)]
    pub fn store_pairs(self, totals: &mut [T::Wide]) {
        let (first, second) = self.sum.interleave(self.lost);
        cast_slice_mut(&mut totals[..WIDTH]).copy_from_slice(&[*first, *second]);
    }

    #[inline(always)]
    pub fn rounded(self) -> Vector<S> {
        if !Self::IS_PAIR {
            return self.sum;
        }
        let corrected = self.sum + self.lost;
        corrected.simd_eq(corrected).select(corrected, self.sum)
    }
}

/// Into the first eight places, as `T`s.
#[inline(always)]
pub fn store_rounded<S: Simd, T: Total>(sums: Vector<S>, out: &mut [T]) {
    let sums = sums.simd_eq(sums).select(sums, Vector::splat(sums.simd, f64::NAN.canonical()));
    match T::TYPE {
        ElementType::F32 => sums.narrow(sums).split().0.store_slice(cast_slice_mut(&mut out[..WIDTH])),
        _ => sums.store_slice(cast_slice_mut(&mut out[..WIDTH])),
    }
}

/// The totals of eight strips of f64 that start so far `apart`. A vector holds the four chains of two strips, until they
/// are sorted by chain.
#[inline(always)]
pub fn totals_of_eight<S: Simd, T: Total>(simd: S, terms: &[T], apart: usize) -> Lanes<S, T> {
    const QUADS: usize = f64::STRIP / 4;
    let quad_of = |strip: usize, quad: usize| &cast_slice::<T, [f64; 4]>(&terms[strip * apart..][..f64::STRIP])[quad];
    let mut pairs = [Lanes::<S, T>::zero(simd); 4];
    for quad in 0..QUADS {
        for (pair, sums) in pairs.iter_mut().enumerate() {
            let [first, second] = [quad_of(2 * pair, quad), quad_of(2 * pair + 1, quad)];
            let (terms, lost) =
                (f64x4::load_array_ref(simd, first).combine(f64x4::load_array_ref(simd, second)), sums.lost);
            *sums = if quad == 0 {
                Lanes::new(terms, lost)
            } else {
                sums.with(
                    terms,
                    #[inline(always)]
                    |error| lost + error,
                )
            };
        }
    }
    for _ in 0..2 {
        let [a, b, c, d] = pairs;
        let (sums, losts) = (
            [a.sum.deinterleave(b.sum), c.sum.deinterleave(d.sum)],
            [a.lost.deinterleave(b.lost), c.lost.deinterleave(d.lost)],
        );
        pairs = [
            Lanes::new(sums[0].0, losts[0].0),
            Lanes::new(sums[1].0, losts[1].0),
            Lanes::new(sums[0].1, losts[0].1),
            Lanes::new(sums[1].1, losts[1].1),
        ];
    }
    let [a, b, c, d] = pairs;
    a.plus(c).plus(b.plus(d))
}

/// Adds sixteen totals of f64 two by two. The compiler would add them one at a time.
#[inline(always)]
pub fn parents_of_sixteen<S: Simd, T: Total>(simd: S, children: &[T::Wide], parents: &mut [T::Wide]) {
    let (first, second) = (Lanes::<S, T>::of_pairs(simd, children), Lanes::<S, T>::of_pairs(simd, &children[WIDTH..]));
    let (sums, losts) = (first.sum.deinterleave(second.sum), first.lost.deinterleave(second.lost));
    Lanes::<S, T>::new(sums.0, losts.0).plus(Lanes::new(sums.1, losts.1)).store_pairs(parents);
}

/// Floats take explicit vectors, because the compiler would rather gather across strips.
#[inline(always)]
pub fn strip_total<S: Simd, T: Total>(simd: S, strip: &[T]) -> T::Wide {
    let (mut sum, mut lost) = (f64x4::splat(simd, 0.0), f64x4::splat(simd, 0.0));
    let sums: [T::Wide; 4] = match T::TYPE {
        ElementType::F32 => {
            for terms in cast_slice::<T, [f32; 8]>(strip) {
                let (first, second) = f32x8::load_array_ref(simd, terms).widen();
                sum = sum + first + second;
            }
            cast(*sum)
        }
        _ => {
            for terms in cast_slice::<T, [f64; 4]>(strip) {
                let (next, error) = two_sum(sum, f64x4::load_array_ref(simd, terms));
                (sum, lost) = (next, lost + error);
            }
            cast([sum[0], lost[0], sum[1], lost[1], sum[2], lost[2], sum[3], lost[3]])
        }
    };
    sums[0].plus(sums[2]).plus(sums[1].plus(sums[3]))
}

#[inline(always)]
pub fn at_most<T: Total>(value: T, end: T) -> T {
    if value > end { end } else { value }
}

/// The prefixes of four strips of f32, with a strip in each lane. They hold only if each strip comes to its end, as
/// nearly all do: none is then NaN, and none needs a cap.
#[inline(always)]
pub fn reach_ends_in_lanes<S: Simd, T: Total>(
    simd: S,
    terms: &[T],
    bounds: &[(T::Wide, T); WAYS],
    mode: Mode,
    out: &mut [T],
) -> bool {
    const QUADS: usize = f32::STRIP / 4;
    let (terms, out): (&[[f32; 4]], &mut [[f32; 4]]) = (cast_slice(terms), cast_slice_mut(out));
    let mut sums = f64x4::load_array(simd, cast(bounds.map(|(base, _)| base)));
    let mut prefixes = sums.narrow(sums).split().0;
    for quad in 0..QUADS {
        let mut square = [prefixes; WAYS];
        for strip in 0..WAYS {
            square[strip] = f32x4::load_array_ref(simd, &terms[strip * QUADS + quad]);
        }
        square = transposed(square);
        for vector in &mut square {
            let before = prefixes;
            sums += vector.combine(*vector).widen().0;
            prefixes = sums.narrow(sums).split().0;
            *vector = if mode == Mode::Inclusive { prefixes } else { before };
        }
        for (strip, prefixes) in transposed(square).into_iter().enumerate() {
            out[strip * QUADS + quad] = *prefixes;
        }
    }
    prefixes.simd_eq(f32x4::load_array(simd, cast(bounds.map(|(_, end)| end)))).all_true()
}

#[inline(always)]
fn transposed<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((e, f), (g, h)) = (a.interleave(c), b.interleave(d));
    [e.zip_low(g), e.zip_high(g), f.zip_low(h), f.zip_high(h)]
}

/// The prefixes of N strips of `len` terms. Their chains of additions interleave; rounding follows in vectors.
#[inline(always)]
pub fn strip_prefixes<T: Total, const N: usize>(
    (terms, len): (&[T], usize),
    bounds: &[(T::Wide, T); N],
    (capped, mode): (bool, Mode),
    sums: &mut [[T::Wide; STRIP_SUMS]; WAYS],
    out: &mut [T],
) -> bool {
    let (mut running, mut fits) = (*bounds, true);
    for at in 0..len {
        for strip in 0..N {
            sums[strip][at] = running[strip].0;
            running[strip].0 = running[strip].0.with_term(terms[strip * len + at]);
        }
    }
    for (strip, out) in out[..N * len].chunks_exact_mut(len).enumerate() {
        let (last, end) = running[strip];
        sums[strip][len] = last;
        for (out, sum) in out.iter_mut().zip(&sums[strip][usize::from(mode == Mode::Inclusive)..]) {
            *out = if capped { at_most(sum.rounded(), end) } else { sum.rounded() }.canonical();
            fits &= sum.fits();
        }
        if mode == Mode::Inclusive && len == T::STRIP {
            out[len - 1] = end.canonical();
        }
    }
    fits
}

#[inline(always)]
pub fn prefixes<T: Total>(terms: &[T], mut sum: T::Wide, mode: Mode, out: &mut [T]) -> bool {
    let mut fits = true;
    if mode == Mode::Exclusive {
        for (out, &term) in out.iter_mut().zip(terms) {
            (*out, fits, sum) = (sum.rounded(), fits & sum.fits(), sum.with_term(term));
        }
    } else {
        for (out, &term) in out.iter_mut().zip(terms) {
            sum = sum.with_term(term);
            (*out, fits) = (sum.rounded(), fits & sum.fits());
        }
    }
    fits
}
