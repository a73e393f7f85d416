//! The total and the prefixes of one tile, in the order that `math/scan.rs` defines.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::{
    exact,
    simd::{PAGE_BYTES, WIDTH, prefetch},
    strip::{
        Lanes, STRIP_SUMS, WAYS, at_most, parents_of_sixteen, prefixes, reach_ends_in_lanes, store_rounded,
        strip_prefixes, strip_total, totals_of_eight,
    },
};
use crate::math::{
    array::ElementType,
    rows::ranges,
    scan::{Mode, STRIP_BYTES, Total},
    watch,
    wide::Wide,
};

/// Lines of f64 up to this length are added eight at a time, since their own trees would leave lanes idle.
pub const MOST_IN_EIGHTS: usize = 16 * f64::STRIP;

/// Those of a line of this `length`, until the job is stopped.
pub fn tiles<T: Total>(length: usize) -> impl Iterator<Item = Range<usize>> {
    const TILES_BETWEEN_CHECKS: usize = 64;
    let is_checked = |tile: &Range<usize>| tile.start > 0 && tile.start.is_multiple_of(TILES_BETWEEN_CHECKS * T::TILE);
    ranges(length, T::TILE).take_while(move |tile| !is_checked(tile) || watch::goes_on())
}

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
        Self { level, leaves: 1, totals: Vec::new(), bounds: Vec::new() }
    }

    pub fn total(&mut self, terms: &[T]) -> T::Wide {
        if !T::TYPE.is_float() {
            return dispatch!(self.level, simd => exact_total(simd, terms));
        }
        self.leaves = terms.len().div_ceil(T::STRIP).next_power_of_two();
        self.totals.resize(2 * self.leaves, T::Wide::default());
        dispatch!(self.level, simd => climb(simd, terms, &mut self.totals));
        self.totals[1]
    }

    /// Writes the prefixes. Gives the sum after the last term, and false if an integer prefix does not fit.
    pub fn scan(&mut self, terms: &[T], base: T::Wide, mode: Mode, out: &mut [T]) -> (T::Wide, bool) {
        if !T::TYPE.is_float() {
            return exact::scan(terms, base, mode, out);
        }
        let end = base.followed_by(self.total(terms));
        self.bounds.resize(2 * self.leaves, Default::default());
        self.bounds[1] = (base, end.rounded());
        (end, dispatch!(self.level, simd => descend(simd, self, terms, mode, out)))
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

/// The sums of at least eight lines of f64, each longer than a strip and at most `MOST_IN_EIGHTS` long.
#[simd]
pub fn sums_in_eights<S: Simd, T: Total>(simd: S, terms: &[T], length: usize, out: &mut [T]) {
    const LEVELS: usize = (MOST_IN_EIGHTS / f64::STRIP).ilog2() as usize + 1;
    let (zero, strips, last) = (Lanes::<S, T>::zero(simd), length.div_ceil(T::STRIP), out.len() - WIDTH);
    let (mut padded, mut waiting) = ([T::default(); WIDTH * f64::STRIP], [zero; LEVELS]);
    for first in (0..out.len()).step_by(WIDTH).map(|first| first.min(last)) {
        let lines = &terms[first * length..][..WIDTH * length];
        prefetch(lines, lines.len().max(PAGE_BYTES / size_of::<T>()));
        for (padded, line) in padded.chunks_exact_mut(T::STRIP).zip(lines.chunks_exact(length)) {
            padded[..length % T::STRIP].copy_from_slice(&line[length - length % T::STRIP..]);
        }
        for strip in 0..strips {
            let is_whole = (strip + 1) * T::STRIP <= length;
            let (own, apart) = if is_whole { (&lines[strip * T::STRIP..], length) } else { (&padded[..], T::STRIP) };
            // A subtree waits at the level of its height until its right sibling is done.
            let (height, mut sum) = (strip.trailing_ones() as usize, totals_of_eight(simd, own, apart));
            for left in &waiting[..height] {
                sum = left.plus(sum);
            }
            waiting[height] = sum;
        }
        store_rounded(
            zero.followed_by(Lanes::of_subtrees(simd, strips, |height| waiting[height])).rounded(),
            &mut out[first..],
        );
    }
}

#[simd]
fn exact_total<S: Simd, T: Total>(_: S, terms: &[T]) -> T::Wide {
    exact::total(terms)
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
    let in_eights = if T::TYPE == ElementType::F64 { whole.len() / WIDTH * WIDTH } else { 0 };
    for (totals, terms) in whole[..in_eights].chunks_exact_mut(WIDTH).zip(terms.chunks_exact(WIDTH * T::STRIP)) {
        prefetch(terms, PAGE_BYTES / size_of::<T>());
        totals_of_eight(simd, terms, T::STRIP).store_pairs(totals);
    }
    for (total, strip) in whole.iter_mut().zip(strips).skip(in_eights) {
        prefetch(&strip[..T::STRIP], PAGE_BYTES / size_of::<T>());
        *total = strip_total(simd, &strip[..T::STRIP]);
    }
    while width > 1 {
        let (parents, children) = totals.split_at_mut(width);
        width /= 2;
        if T::TYPE == ElementType::F64 && width >= WIDTH {
            for (parents, children) in parents[width..].chunks_exact_mut(WIDTH).zip(children.chunks_exact(2 * WIDTH)) {
                parents_of_sixteen::<S, T>(simd, children, parents);
            }
            continue;
        }
        for (parent, [left, right]) in parents[width..].iter_mut().zip(children.as_chunks().0) {
            *parent = left.plus(*right);
        }
    }
}

#[simd]
fn descend<S: Simd, T: Total>(simd: S, tree: &mut Tree<T>, terms: &[T], mode: Mode, out: &mut [T]) -> bool {
    let capped = !terms.iter().fold(false, |any, &term| any | (term < T::default()));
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
        // The next tile's terms come now, or memory would idle while this one is in cache.
        prefetch(terms, T::TILE);
        prefetch(out, PAGE_BYTES / size_of::<T>());
        if !(T::TYPE == ElementType::F32 && reach_ends_in_lanes(simd, terms, bounds, mode, out)) {
            fits &= strip_prefixes::<T, WAYS>((terms, T::STRIP), bounds, (capped, mode), &mut sums, out);
        }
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
