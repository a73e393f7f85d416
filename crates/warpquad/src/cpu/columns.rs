//! Lines along an inner axis, read in place with a line in each lane. They keep the order of `math/scan.rs`.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Cpu, column_prefixes,
    exact::{Halves, checked_sum, word},
    simd::{Line, One, PAGE_BYTES, WIDTH, prefetch},
    strip::{Lanes, store_rounded},
    terms::{Reader, Source},
};
use crate::{
    math::{
        array::Element,
        scan::{CHAINS, Lines, Mode, Total},
        watch,
        wide::Wide,
    },
    with_element_type,
};

/// So many lines are added side by side. Their sums stay in cache, and memory is read in long runs.
const MOST_LINES: usize = 2048;
/// Fewer would read memory in scraps.
const LEAST_LINES: usize = 64;
/// Integers are read from so many rows at once, which keeps more of memory's requests in flight.
const ROWS_AT_ONCE: usize = 4;
/// Floats are read from so many rows at once.
const LEAF: usize = 8;
/// The order in which a strip's chains stand in its tree.
const CHAINS_IN_ORDER: [usize; CHAINS] = [0, 2, 1, 3];

/// `None` where the lines are better gathered. Otherwise whether an integer result did not fit.
pub fn run<T: Total>(cpu: &Cpu, source: Source, (lines, mode): (Lines, Mode), out: &mut [T]) -> Option<bool> {
    let Lines { outer, length, inner } = lines;
    let overflowed = AtomicBool::new(false);
    let note = |fits: bool| _ = overflowed.fetch_or(!fits, Relaxed);
    match mode {
        Mode::Sum
            if inner >= WIDTH && length < 1 << 32 && (!T::TYPE.is_float() || source.has_rows_of(T::TYPE, inner)) =>
        {
            // A piece is some whole slabs, or an even share of one.
            let most = (outer * inner).div_ceil(cpu.threads()).clamp(LEAST_LINES, MOST_LINES);
            let at_once = if inner <= most { most / inner * inner } else { inner.div_ceil(inner.div_ceil(most)) };
            let cost = (at_once * length) as f64 * source.cost();
            cpu.for_each_piece(
                out,
                (at_once, cost),
                || (Reader::new(cpu, source), vec![]),
                |(reader, room), mut line, mut out| {
                    while !out.is_empty() {
                        let own = out.split_off_mut(..out.len().min(inner - line % inner)).expect("they are there");
                        let rows = Rows { first: line / inner * length * inner + line % inner, lines };
                        line += own.len();
                        note(dispatch!(cpu.level, simd => sums(simd, reader, (rows, room), own)));
                    }
                },
            );
        }
        Mode::Inclusive | Mode::Exclusive if !T::TYPE.is_float() => {
            let slabs = (T::TILE / (length * inner)).max(1) * length * inner;
            cpu.for_each_piece(
                out,
                (slabs, slabs as f64 * source.cost()),
                || Reader::new(cpu, source),
                |reader, start, out| {
                    for (out, first) in out.chunks_mut(length * inner).zip((start..).step_by(length * inner)) {
                        note(dispatch!(cpu.level, simd => integer_prefixes(simd, reader, (first, inner), mode, out)));
                    }
                },
            );
        }
        Mode::Inclusive | Mode::Exclusive if inner >= WIDTH && source.has_rows_of(T::TYPE, inner) => {
            column_prefixes::run(cpu, source, (lines, mode), out);
        }
        _ => return None,
    }
    Some(overflowed.into_inner())
}

/// Some neighbouring lines, from the term with the index `first` on.
#[derive(Clone, Copy)]
struct Rows {
    first: usize,
    lines: Lines,
}

#[simd]
fn sums<S: Simd, T: Total>(
    simd: S,
    reader: &mut Reader<T>,
    (rows, room): (Rows, &mut Vec<Line>),
    out: &mut [T],
) -> bool {
    let Rows { first, lines: Lines { length, inner, .. } } = rows;
    if T::TYPE.is_float() {
        // The last vector ends with the lines, and the first may start before them.
        let before = WIDTH.saturating_sub(out.len()).min(first % inner);
        let (first, width) = (first - before, out.len().max(WIDTH));
        let whole = reader.in_place(first, (length - 1) * inner + width);
        let row = |at: usize| match whole {
            Some(whole) => &whole[at * inner..][..width],
            None => reader.in_place(first + at * inner, width).expect("the source has rows"),
        };
        let mut all = [T::default(); WIDTH];
        if out.len() >= WIDTH {
            float_sums(simd, row, (length, room), out);
        } else {
            float_sums(simd, row, (length, room), &mut all);
            out.copy_from_slice(&all[before..][..out.len()]);
        }
        return true;
    }
    if let Some(element) = reader.source.narrow_integers::<T>().filter(|&own| reader.source.has_rows_of(own, inner)) {
        with_element_type!(element, E => {
            let row = |at: usize| reader.stored::<E>(first + at * inner, out.len()).expect("the source has rows");
            let mut sums = [0; MOST_LINES];
            narrow_sums::<E, T>(row, length, &mut sums[..out.len()]);
            let len = out.len();
            cast_slice_mut(out).copy_from_slice(&sums[..len]);
        });
        return true;
    }
    let (wrapped, upper) = (&mut [0; MOST_LINES][..out.len()], &mut [0; MOST_LINES][..out.len()]);
    for start in first_rows::<T>(length) {
        let in_place = |at: usize| reader.in_place(first + (start + at) * inner, out.len());
        if start + ROWS_AT_ONCE <= length && (0..ROWS_AT_ONCE).all(|at| in_place(at).is_some()) {
            add_rows::<T, ROWS_AT_ONCE>(std::array::from_fn(|at| in_place(at).unwrap_or_default()), wrapped, upper);
            continue;
        }
        for at in start..length.min(start + ROWS_AT_ONCE) {
            add_rows([reader.read(first + at * inner, out.len())], wrapped, upper);
        }
    }
    cast_slice_mut(out).copy_from_slice(wrapped);
    // The lower halves add less than `length` to the upper ones.
    let is_safe = |upper: i64| upper.unsigned_abs() + length as u64 <= i32::MAX as u64;
    let fits = |(&wrapped, &upper)| Halves { wrapped, upper }.wide::<T>().fits();
    upper.iter().fold(true, |all, &upper| all & is_safe(upper)) || wrapped.iter().zip(&*upper).all(fits)
}

fn first_rows<T: Total>(length: usize) -> impl Iterator<Item = usize> {
    (0..length).step_by(ROWS_AT_ONCE).take_while(|at| at % T::TILE > 0 || *at == 0 || watch::goes_on())
}

/// Fewer than 2^32 integers of up to 32 bits cannot overflow.
#[inline(always)]
fn narrow_sums<'a, E: Element, T: Total>(row: impl Fn(usize) -> &'a [E], length: usize, sums: &mut [u64]) {
    let zeros = [E::zeroed(); MOST_LINES];
    for start in first_rows::<T>(length) {
        let rows: [_; ROWS_AT_ONCE] =
            std::array::from_fn(|at| &if start + at < length { row(start + at) } else { &zeros }[..sums.len()]);
        for at in 0..sums.len() {
            sums[at] = rows.iter().fold(sums[at], |sum, row| sum.wrapping_add(word(row[at])));
        }
    }
}

#[inline(always)]
fn add_rows<T: Total, const ROWS: usize>(rows: [&[T]; ROWS], wrapped: &mut [u64], upper: &mut [i64]) {
    let (rows, upper) = (rows.map(|row| &row[..wrapped.len()]), &mut upper[..wrapped.len()]);
    for at in 0..wrapped.len() {
        let sum =
            rows.iter().fold(Halves { wrapped: wrapped[at], upper: upper[at] }, |sum, row| sum.with_term(row[at]));
        (wrapped[at], upper[at]) = (sum.wrapped, sum.upper);
    }
}

/// The last vector ends with the lines.
#[inline(always)]
fn vector_starts(width: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    (0..width).step_by(WIDTH).map(move |start| start.min(width - WIDTH))
}

/// Of lines no longer than a strip. Their sums wait in the `room` between leaves.
#[inline(always)]
fn sums_in_order<'a, S: Simd, T: Total>(
    simd: S,
    row: impl Fn(usize) -> &'a [T],
    (length, room): (usize, &mut Vec<Line>),
    out: &mut [T],
) {
    room.resize(room.len().max(out.len().div_ceil(WIDTH) * Lanes::<S, T>::WORDS), Line::zeroed());
    let mut done = 0;
    while done < length {
        let at = (done, length);
        done += match length - done {
            LEAF.. => add_in_order::<S, T, LEAF>(simd, &row, at, room, out),
            4.. => add_in_order::<S, T, 4>(simd, &row, at, room, out),
            3 => add_in_order::<S, T, 3>(simd, &row, at, room, out),
            2 => add_in_order::<S, T, 2>(simd, &row, at, room, out),
            _ => add_in_order::<S, T, 1>(simd, &row, at, room, out),
        };
    }
}

/// Adds so many `ROWS` after those that are `done`, and gives that number.
#[inline(always)]
fn add_in_order<'a, S: Simd, T: Total, const ROWS: usize>(
    simd: S,
    row: impl Fn(usize) -> &'a [T],
    (done, length): (usize, usize),
    room: &mut [Line],
    out: &mut [T],
) -> usize {
    // With one length for all, one check of the bounds serves them.
    let (mut rows, one): ([&[T]; ROWS], _) = ([&[]; ROWS], One::new(simd));
    for (own, at) in rows.iter_mut().zip(done..) {
        *own = &row(at)[..out.len()];
    }
    for (start, waiting) in vector_starts(out.len()).zip(room.chunks_exact_mut(Lanes::<S, T>::WORDS)) {
        if ROWS < LEAF && (start * size_of::<T>()).is_multiple_of(size_of::<Line>()) {
            rows.iter().for_each(|row| prefetch(&row[..1], start + PAGE_BYTES / size_of::<T>()));
        }
        let mut sum = match done {
            0 => Lanes::<S, T>::of_terms(simd, &rows[0][start..]),
            _ => Lanes::load(simd, waiting).with_terms(&rows[0][start..], one),
        };
        for row in &rows[1..] {
            sum = sum.with_terms(&row[start..], one);
        }
        // A sum starts from +0, so that -0 terms give that.
        if done + ROWS < length { sum.store(waiting) } else { store_rounded(sum.rounded() + 0.0, &mut out[start..]) }
    }
    ROWS
}

#[inline(always)]
fn float_sums<'a, S: Simd, T: Total>(
    simd: S,
    row: impl Fn(usize) -> &'a [T],
    (length, room): (usize, &mut Vec<Line>),
    out: &mut [T],
) {
    if length <= T::STRIP {
        return sums_in_order(simd, row, (length, room), out);
    }
    let (zero, starts) = (Lanes::<S, T>::zero(simd), vector_starts(out.len()));
    // A leaf of the tree is one chain of f32 or two of f64, so that few rows are read at once. A subtree waits at the
    // level of its height until its right sibling is done.
    let leaves_of = |terms: usize| terms.min(T::TILE).div_ceil(T::STRIP) * T::STRIP / LEAF;
    let (levels, words) = (leaves_of(length).ilog2() as usize + 1, Lanes::<S, T>::WORDS);
    // An odd number of lines keeps the levels out of each other's cache sets.
    let level = (starts.len() * words) | 1;
    room.resize(room.len().max((levels + 2) * level), Line::zeroed());
    let (waiting, rest) = room.split_at_mut(levels * level);
    let (totals, zeros) = rest[..2 * level].split_at_mut(level);
    zeros.fill(Line::zeroed());
    let zeros = &cast_slice(zeros)[..out.len()];
    let rows_of = |tile: usize, leaf: usize| {
        let mut rows = [zeros; LEAF];
        for (at, own) in rows.iter_mut().enumerate() {
            let (chain, term) = ((leaf * LEAF + at) / (T::STRIP / CHAINS), at % (T::STRIP / CHAINS));
            let place = tile + chain / CHAINS * T::STRIP + CHAINS_IN_ORDER[chain % CHAINS] + term * CHAINS;
            if place < length {
                *own = row(place);
            }
        }
        rows
    };
    // The processor's own prefetching does better on long rows.
    let prefetches = size_of_val(out) < PAGE_BYTES;
    for tile in (0..length).step_by(T::TILE).take_while(|&tile| tile == 0 || watch::goes_on()) {
        let (leaves, mut next) = (leaves_of(length - tile), rows_of(tile, 0));
        for leaf in 0..leaves {
            let rows = std::mem::replace(&mut next, rows_of(tile, leaf + 1));
            let (below, own) = waiting.split_at_mut(leaf.trailing_ones() as usize * level);
            add_leaf(simd, (&rows, prefetches.then_some(next[0])), below, &mut own[..level]);
        }
        for (at, start) in (0..).step_by(words).zip(starts.clone()) {
            let before = if tile == 0 { zero } else { Lanes::load(simd, &totals[at..]) };
            let subtree = |height: usize| Lanes::load(simd, &waiting[height * level + at..]);
            let total = before.followed_by(Lanes::of_subtrees(simd, leaves, subtree));
            match tile + T::TILE < length {
                true => total.store(&mut totals[at..]),
                false => store_rounded(total.rounded(), &mut out[start..]),
            }
        }
    }
}

/// Adds the rows of one leaf, joins them to the subtrees that wait at each level `below`, and leaves the result in `own`.
/// Meanwhile it fetches the leaf whose first row is `next`.
#[inline(always)]
fn add_leaf<S: Simd, T: Total>(simd: S, (rows, next): (&[&[T]; LEAF], Option<&[T]>), below: &[Line], own: &mut [Line]) {
    let (terms, width, one) = (T::STRIP / CHAINS, rows[0].len(), One::new(simd));
    // The next rows mostly lie one distance from these.
    let ahead = next.map(|next| next.as_ptr().addr().wrapping_sub(rows[0].as_ptr().addr()) / size_of::<T>());
    assert!(width >= WIDTH && rows.iter().all(|row| row.len() == width));
    for vector in 0..width.div_ceil(WIDTH) {
        let (start, place) = ((vector * WIDTH).min(width - WIDTH), vector * Lanes::<S, T>::WORDS);
        if let Some(ahead) = ahead
            && (vector * WIDTH * size_of::<T>()).is_multiple_of(size_of::<Line>())
        {
            rows.iter().for_each(|row| prefetch(&row[..1], start.wrapping_add(ahead)));
        }
        // SAFETY: each row is `width` long, and `start` is at least a vector short of that.
        let terms_of = |at: usize| unsafe { rows[at].get_unchecked(start..start + WIDTH) };
        let mut chains = [Lanes::<S, T>::zero(simd); 2];
        for at in 0..terms {
            for (chain, sum) in chains[..LEAF / terms].iter_mut().enumerate() {
                let own = terms_of(chain * terms + at);
                *sum = if at == 0 { Lanes::of_terms(simd, own) } else { sum.with_terms(own, one) };
            }
        }
        let (mut sum, mut left) = (if terms == LEAF { chains[0] } else { chains[0].plus_by(chains[1], one) }, place);
        while left < below.len() {
            (sum, left) = (Lanes::load(simd, &below[left..]).plus_by(sum, one), left + own.len());
        }
        sum.store(&mut own[place..]);
    }
}

/// Of one slab. Each row of prefixes is the one before plus a row of terms. False if one does not fit.
#[simd]
fn integer_prefixes<S: Simd, T: Total>(
    _: S,
    reader: &mut Reader<T>,
    (first, inner): (usize, usize),
    mode: Mode,
    out: &mut [T],
) -> bool {
    let (skipped, mut overflows) = (if mode == Mode::Exclusive { inner } else { 0 }, 0);
    out[..skipped].fill(T::default());
    for start in (skipped..out.len()).step_by(T::TILE).take_while(|&start| start < 64 * T::TILE || watch::goes_on()) {
        let end = out.len().min(start + T::TILE);
        let (terms, second) = (reader.read(first + start - skipped, end - start), inner.clamp(start, end));
        out[start..second].copy_from_slice(&terms[..second - start]);
        if inner < WIDTH {
            let cells = Cell::from_mut(&mut out[second - inner..end]).as_slice_of_cells();
            for ((before, out), &term) in cells.iter().zip(cells.iter().skip(inner)).zip(&terms[second - start..]) {
                let (sum, flags) = checked_sum(before.get(), term);
                out.set(sum);
                overflows |= flags;
            }
            continue;
        }
        for at in (second..end).step_by(inner) {
            let (before, own) = out[at - inner..end.min(at + inner)].split_at_mut(inner);
            for ((out, &before), &term) in own.iter_mut().zip(&*before).zip(&terms[at - start..]) {
                let (sum, flags) = checked_sum(before, term);
                (*out, overflows) = (sum, overflows | flags);
            }
        }
    }
    overflows >> 63 == 0
}
