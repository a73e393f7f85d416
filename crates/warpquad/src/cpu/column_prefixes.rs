//! Prefix sums of floats along an inner axis, in place with a line in each lane. They keep the order of `math/scan.rs`.
//!
//! Ends and caps of f32 stay in f64 until they are stored. Rounding keeps their order, so that changes no bit.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Cpu,
    simd::{One, Vector, WIDTH},
    strip::{Lanes, store_rounded},
    terms::{Reader, Source},
};
use crate::math::{
    scan::{CHAINS, Lines, Mode, Total},
    watch,
};

/// So many vectors of a row are finished before the next row, so that their sums stay in the first-level cache.
const VECTORS_AT_ONCE: usize = 64;
const ROWS_AT_ONCE: usize = 4;

/// One strip of `WIDTH` neighbouring lines.
#[derive(Clone, Copy, Default)]
struct Leaf {
    /// Its total, until the tree replaces that by its base.
    sums: [[f64; WIDTH]; 2],
    end: [f64; WIDTH],
    /// A prefix may not pass the `end` plus this, which is ∞ if a term is negative and otherwise 0. The tree replaces
    /// the strip's by the tile's.
    slack: [f64; WIDTH],
}

/// The source must have rows of at least `WIDTH` terms.
pub fn run<T: Total>(cpu: &Cpu, source: Source, (lines, mode): (Lines, Mode), out: &mut [T]) {
    let Lines { outer, length, inner } = lines;
    let (own_thread, vectors, cost) = (cpu.on_this_thread(), inner.div_ceil(WIDTH), (T::STRIP * inner) as f64);
    let (among_slabs, within_slab) = if outer >= cpu.threads() { (cpu, &own_thread) } else { (&own_thread, cpu) };
    let reader = || Reader::<T>::new(cpu, source);
    let strip = |reader: &Reader<'_, T>, first: usize, rows: usize, job: &mut dyn FnMut(&[&[T]])| {
        let mut own: [&[T]; f32::STRIP] = [&[]; f32::STRIP];
        (0..rows).for_each(|at| own[at] = reader.in_place(first + at * inner, inner).expect("the source has rows"));
        job(&own[..rows]);
    };
    let slab = (length * inner, (length * inner) as f64);
    among_slabs.for_each_piece(out, slab, <[Vec<Leaf>; 2]>::default, |[leaves, sums], first, out| {
        sums.clear();
        let tiles = out.chunks_mut(T::TILE * inner).zip((first..).step_by(T::TILE * inner));
        for (out, first) in tiles.take_while(|tile| tile.1 == first || watch::goes_on()) {
            let rows = out.len() / inner;
            if length > T::STRIP {
                sums.resize(vectors, Leaf::default());
                leaves.resize(rows.div_ceil(T::STRIP) * vectors, Leaf::default());
                within_slab.for_each_piece(leaves, (vectors, cost), reader, |reader, at, leaves| {
                    let row = at / vectors * T::STRIP;
                    strip(reader, first + row * inner, T::STRIP.min(rows - row), &mut |rows| {
                        dispatch!(cpu.level, simd => totals(simd, rows, leaves));
                    });
                });
                dispatch!(cpu.level, simd => through_trees::<_, T>(simd, leaves, sums));
            }
            within_slab.for_each_piece(out, (T::STRIP * inner, cost), reader, |reader, at, out| {
                let leaves = leaves.chunks(vectors).nth(at / (T::STRIP * inner));
                strip(reader, first + at, out.len() / inner, &mut |rows| {
                    dispatch!(cpu.level, simd => prefixes(simd, rows, leaves, mode, out));
                });
            });
            if mode == Mode::Inclusive && length > T::STRIP {
                dispatch!(cpu.level, simd => store_sums(simd, sums, &mut out[(rows - 1) * inner..]));
            }
        }
    });
}

/// The last vector ends with the row.
#[inline(always)]
fn start_of(vector: usize, inner: usize) -> usize {
    (vector * WIDTH).min(inner - WIDTH)
}

#[inline(always)]
fn at_most<S: Simd>(value: Vector<S>, cap: Vector<S>) -> Vector<S> {
    value.simd_gt(cap).select(cap, value)
}

#[simd]
fn totals<S: Simd, T: Total>(simd: S, rows: &[&[T]], leaves: &mut [Leaf]) {
    let (zero, one) = (Lanes::<S, T>::zero(simd), One::new(simd));
    for (vector, leaf) in leaves.iter_mut().enumerate() {
        let (start, mut slack, mut chains) =
            (start_of(vector, rows[0].len()), Vector::splat(simd, 0.0), [zero; CHAINS]);
        for (chain, total) in chains.iter_mut().enumerate() {
            for row in rows.iter().skip(chain).step_by(CHAINS) {
                *total = total.with_terms(&row[start..], one);
                slack = Lanes::<S, T>::terms(simd, &row[start..])
                    .simd_lt(0.0)
                    .select(Vector::splat(simd, f64::INFINITY), slack);
            }
        }
        (leaf.sums, leaf.slack) = (chains[0].plus(chains[2]).plus(chains[1].plus(chains[3])).words(), *slack);
    }
}

/// Takes the `leaves` of a tile up their trees and back down. The lines' `sums` so far then take in the tile.
#[simd]
fn through_trees<S: Simd, T: Total>(simd: S, leaves: &mut [Leaf], sums: &mut [Leaf]) {
    let (zero, vectors) = (Lanes::<S, T>::zero(simd), sums.len());
    let width = (leaves.len() / vectors).next_power_of_two();
    let (mut totals, mut bounds) = (vec![zero; 2 * width], vec![(zero, zero.rounded()); 2 * width]);
    for (vector, sum) in sums.iter_mut().enumerate() {
        let mut slack = Vector::splat(simd, 0.0);
        for (total, leaf) in totals[width..].iter_mut().zip(leaves[vector..].iter().step_by(vectors)) {
            (*total, slack) = (Lanes::of_words(simd, leaf.sums), slack + Vector::load_array(simd, leaf.slack));
        }
        for node in (1..width).rev() {
            totals[node] = totals[2 * node].plus(totals[2 * node + 1]);
        }
        let base = Lanes::of_words(simd, sum.sums);
        let end = base.followed_by(totals[1]);
        (bounds[1], sum.sums) = ((base, end.rounded()), end.words());
        for node in 1..width {
            let (base, end) = bounds[node];
            let middle = base.plus(totals[2 * node]);
            bounds[2 * node] = (base, at_most(middle.rounded(), end + slack));
            bounds[2 * node + 1] = (middle, end);
        }
        for (&(base, end), leaf) in bounds[width..].iter().zip(leaves[vector..].iter_mut().step_by(vectors)) {
            *leaf = Leaf { sums: base.words(), end: *end, slack: *slack };
        }
    }
}

/// Of one strip. Without `leaves`, that is the whole of the lines.
#[simd]
fn prefixes<S: Simd, T: Total>(simd: S, rows: &[&[T]], leaves: Option<&[Leaf]>, mode: Mode, out: &mut [T]) {
    let (inner, one, alone) =
        (rows[0].len(), One::new(simd), Leaf { slack: [f64::INFINITY; WIDTH], ..Leaf::default() });
    let vectors = inner.div_ceil(WIDTH);
    // Narrow rows are in cache already, and need no sums to be put aside.
    let (mut kept, rows_at_once) = if vectors > ROWS_AT_ONCE {
        (vec![Lanes::<S, T>::zero(simd); VECTORS_AT_ONCE.min(vectors)], ROWS_AT_ONCE)
    } else {
        (vec![], rows.len())
    };
    for first in (0..vectors).step_by(VECTORS_AT_ONCE) {
        for (group, (rows, out)) in rows.chunks(rows_at_once).zip(out.chunks_mut(rows_at_once * inner)).enumerate() {
            for vector in first..vectors.min(first + VECTORS_AT_ONCE) {
                let (start, leaf) = (start_of(vector, inner), leaves.map_or(&alone, |own| &own[vector]));
                let mut sum = if group == 0 { Lanes::of_words(simd, leaf.sums) } else { kept[vector - first] };
                let cap = Vector::load_array(simd, leaf.end) + Vector::load_array(simd, leaf.slack);
                for (at, row) in rows.iter().enumerate() {
                    let before = sum;
                    sum = sum.with_terms(&row[start..], one);
                    let prefix = if mode == Mode::Inclusive { sum } else { before }.rounded();
                    store_rounded(at_most(prefix, cap), &mut out[at * inner + start..]);
                }
                if let Some(kept) = kept.get_mut(vector - first) {
                    kept.set(sum);
                }
            }
        }
    }
    for (vector, leaf) in
        leaves.filter(|_| mode == Mode::Inclusive && rows.len() == T::STRIP).into_iter().flatten().enumerate()
    {
        store_rounded(Vector::load_array(simd, leaf.end), &mut out[(T::STRIP - 1) * inner + start_of(vector, inner)..]);
    }
}

#[simd]
fn store_sums<S: Simd, T: Total>(simd: S, sums: &[Leaf], row: &mut [T]) {
    for (vector, sum) in sums.iter().enumerate() {
        let start = start_of(vector, row.len());
        store_rounded(Lanes::<S, T>::of_words(simd, sum.sums).rounded(), &mut row[start..]);
    }
}
