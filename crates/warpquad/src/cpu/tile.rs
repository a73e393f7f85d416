//! The total and the prefixes of one tile, in the order that `math/scan.rs` defines.

use bytemuck::{cast, cast_slice};
use fearless_simd::{Level, dispatch, f32x8, f64x4, prelude::*};
use fearless_simd_macros::simd;

use super::simd::prefetch;
use crate::math::{
    array::ElementType,
    scan::{Mode, STRIP_BYTES, STRIPS, Total},
    wide::{Wide, two_sum},
};

/// Strips whose prefixes are formed side by side.
const WAYS: usize = 4;
/// Room for a strip's sums before each term and after the last, in whole vectors.
const STRIP_SUMS: usize = STRIP_BYTES / size_of::<f32>() + 8;

/// A binary tree over strips. Node 1 is the root, and node k has the children 2k and 2k + 1.
pub struct Tree<T: Total> {
    level: Level,
    leaves: usize,
    totals: Vec<T::Wide>,
    /// Each node's base and end.
    bounds: Vec<(T::Wide, T)>,
}

impl<T: Total> Tree<T> {
    pub fn new(level: Level) -> Self {
        Self { level, leaves: 1, totals: Vec::with_capacity(2 * STRIPS), bounds: Vec::new() }
    }

    pub fn total(&mut self, terms: &[T]) -> T::Wide {
        self.leaves = terms.len().div_ceil(T::STRIP).next_power_of_two();
        self.totals.resize(2 * self.leaves, T::Wide::default());
        dispatch!(self.level, simd => climb(simd, terms, &mut self.totals));
        self.totals[1]
    }

    /// The prefixes of the terms last given to [`Self::total`]. False if an integer among them does not fit.
    pub fn scan(&mut self, terms: &[T], base: T::Wide, mode: Mode, out: &mut [T]) -> bool {
        self.bounds.resize(2 * self.leaves, Default::default());
        self.bounds[1] = (base, base.followed_by(self.totals[1]).rounded());
        dispatch!(self.level, simd => descend(simd, self, terms, mode, out))
    }

    /// Lines no longer than a strip, each added in order. False if an integer result does not fit.
    pub fn short_lines(&self, terms: &[T], length: usize, mode: Mode, out: &mut [T]) -> bool {
        let (zero, mut fits) = (T::Wide::default(), true);
        if mode == Mode::Sum {
            for (line, out) in terms.chunks_exact(length).zip(&mut *out) {
                let total = line.iter().fold(zero, |sum, &term| sum.with_term(term));
                (*out, fits) = (total.rounded(), fits & total.fits());
            }
        } else {
            for (line, out) in terms.chunks_exact(length).zip(out.chunks_exact_mut(length)) {
                fits &= prefixes(line, zero, mode, out);
            }
        }
        out.iter_mut().for_each(|value| *value = value.canonical());
        fits
    }
}

/// Floats take explicit vectors, because the compiler would rather gather across strips.
#[inline(always)]
fn strip_total<S: Simd, T: Total>(simd: S, strip: &[T]) -> T::Wide {
    let (mut sum, mut lost) = (f64x4::splat(simd, 0.0), f64x4::splat(simd, 0.0));
    let sums: [T::Wide; 4] = match T::TYPE {
        ElementType::F32 => {
            for terms in cast_slice::<T, [f32; 8]>(strip) {
                let (first, second) = f32x8::load_array_ref(simd, terms).widen();
                sum = sum + first + second;
            }
            cast(*sum)
        }
        ElementType::F64 => {
            for terms in cast_slice::<T, [f64; 4]>(strip) {
                let (next, error) = two_sum(sum, f64x4::load_array_ref(simd, terms));
                (sum, lost) = (next, lost + error);
            }
            cast([sum[0], lost[0], sum[1], lost[1], sum[2], lost[2], sum[3], lost[3]])
        }
        _ => return strip.iter().fold(T::Wide::default(), |sum, &term| sum.with_term(term)),
    };
    sums[0].plus(sums[2]).plus(sums[1].plus(sums[3]))
}

#[simd]
fn climb<S: Simd, T: Total>(simd: S, terms: &[T], totals: &mut [T::Wide]) {
    let mut width = totals.len() / 2;
    let strips = terms.chunks_exact(T::STRIP);
    let (whole, spare) = totals[width..].split_at_mut(strips.len());
    spare.fill(T::Wide::default());
    if let Some(ragged) = spare.first_mut() {
        let padded = &mut [T::default(); STRIP_BYTES / 4][..T::STRIP];
        padded[..strips.remainder().len()].copy_from_slice(strips.remainder());
        *ragged = strip_total(simd, padded);
    }
    for (total, strip) in whole.iter_mut().zip(strips) {
        *total = strip_total(simd, &strip[..T::STRIP]);
    }
    while width > 1 {
        let (parents, children) = totals.split_at_mut(width);
        width /= 2;
        for (parent, [left, right]) in parents[width..].iter_mut().zip(children.as_chunks().0) {
            *parent = left.plus(*right);
        }
    }
}

/// Starts to fetch what lies a tile beyond `values`. Otherwise memory would idle while a tile in cache is scanned.
#[inline(always)]
fn prefetch_next_tile<T: Total>(values: &[T]) {
    prefetch(values, T::TILE);
}

#[inline(always)]
fn at_most<T: Total>(value: T, end: T) -> T {
    if value > end { end } else { value }
}

#[simd]
fn descend<S: Simd, T: Total>(_: S, tree: &mut Tree<T>, terms: &[T], mode: Mode, out: &mut [T]) -> bool {
    let capped = T::TYPE.is_float() && !terms.iter().fold(false, |any, &term| any | (term < T::default()));
    for node in 1..tree.leaves {
        let (base, end) = tree.bounds[node];
        let middle = base.plus(tree.totals[2 * node]);
        tree.bounds[2 * node] = (base, if capped { at_most(middle.rounded(), end) } else { middle.rounded() });
        tree.bounds[2 * node + 1] = (middle, end);
    }
    let (mut fits, mut sums) = (true, [[T::Wide::default(); STRIP_SUMS]; WAYS]);
    let (whole, bounds) = (terms.len() / (WAYS * T::STRIP) * WAYS, &tree.bounds[tree.leaves..]);
    let (out_whole, out_rest) = out.split_at_mut(whole * T::STRIP);
    for ((terms, out), bounds) in
        terms.chunks_exact(WAYS * T::STRIP).zip(out_whole.chunks_exact_mut(WAYS * T::STRIP)).zip(bounds.as_chunks().0)
    {
        prefetch_next_tile(terms);
        prefetch_next_tile(out);
        fits &= strip_prefixes::<T, WAYS>((terms, T::STRIP), bounds, (capped, mode), &mut sums, out);
    }
    for ((terms, out), &bounds) in
        terms[whole * T::STRIP..].chunks(T::STRIP).zip(out_rest.chunks_mut(T::STRIP)).zip(&bounds[whole..])
    {
        fits &= strip_prefixes((terms, terms.len()), &[bounds], (capped, mode), &mut sums, out);
    }
    if let (Mode::Inclusive, Some(last)) = (mode, out.last_mut()) {
        *last = tree.bounds[1].1.canonical();
    }
    fits
}

/// The prefixes of N strips of `len` terms. Their chains of additions interleave; rounding follows in vectors.
#[inline(always)]
fn strip_prefixes<T: Total, const N: usize>(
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
fn prefixes<T: Total>(terms: &[T], mut sum: T::Wide, mode: Mode, out: &mut [T]) -> bool {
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
