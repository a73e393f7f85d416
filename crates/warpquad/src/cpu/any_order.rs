//! Sums in whatever order is quickest. One is kept only if it surely has the bits of the order in `math/scan.rs`.

use std::ops::Range;

use bytemuck::cast_slice;
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Cpu,
    simd::{One, PAGE_BYTES, Vector, WIDTH, prefetch},
    terms::{Reader, Source},
    tile::{Tree, tiles},
};
use crate::math::{
    array::ElementType,
    scan::Total,
    strided::{Axis, Strided},
    wide::Wide,
};

/// A tile's terms are first taken to be at most so many times as large as its first few.
const HEADROOM: f64 = 16.0;

/// A sum of some tiles.
#[derive(Clone, Copy, Default)]
struct Estimate<T: Total> {
    total: T::Wide,
    /// A bound on the sum of the terms' sizes.
    size: f64,
    /// How much further from the exact sum it may be than the defined order is.
    error: f64,
}

impl<T: Total> Estimate<T> {
    fn of_tile(reader: &mut Reader<T>, tree: &mut Tree<T>, terms: Range<usize>) -> Self {
        if let Some(total) = reader.total_of_narrow(terms.start, terms.len()) {
            return Self { total, ..Self::default() };
        }
        let (level, terms) = (reader.level, reader.read(terms.start, terms.len()));
        match T::TYPE {
            ElementType::F64 => dispatch!(level, simd => of_doubles(simd, cast_slice(terms))),
            ElementType::F32 => {
                let largest = dispatch!(level, simd => largest_single(simd, cast_slice(terms)));
                Self { total: tree.total(terms), size: terms.len() as f64 * f64::from(largest), error: 0.0 }
            }
            _ => Self { total: tree.total(terms), ..Self::default() },
        }
    }

    fn of(reader: &mut Reader<T>, tree: &mut Tree<T>, terms: Range<usize>) -> Self {
        if terms.len() <= T::TILE {
            return Self::of_tile(reader, tree, terms);
        }
        let tiles = tiles::<T>(terms.len()).map(|tile| terms.start + tile.start..terms.start + tile.end);
        tiles.map(|tile| Self::of_tile(reader, tree, tile)).reduce(Self::followed_by).unwrap_or_default()
    }

    fn followed_by(self, other: Self) -> Self {
        Self {
            total: self.total.followed_by(other.total),
            size: self.size + other.size,
            error: self.error + other.error,
        }
    }

    /// The total, if all that either order can give for so many `terms` rounds alike. docs/sums.md has their bound.
    fn if_sure(self, terms: usize) -> Option<T::Wide> {
        let share = (64 + 2 * terms.div_ceil(T::TILE)) as f64 * f64::EPSILON;
        let error = self.error + 2.0 * self.size * if T::TYPE == ElementType::F32 { share } else { share * share };
        let [low, high] = [-error, error].map(|own| self.total.with_term(T::of(own)).rounded());
        (low == high && self.size < f64::MAX / 2.0).then_some(self.total)
    }
}

/// The lines of a job that gains by this.
pub struct AnyOrder<'a> {
    source: Source<'a>,
    length: usize,
    /// If a line does not lie in the order of memory: how far back from its first term that starts, and its axes.
    in_memory: Option<(usize, Vec<Axis>)>,
}

impl<'a> AnyOrder<'a> {
    /// For f32 the defined order is as quick as any, unless it jumps about in memory.
    pub fn of<T: Total>(source: Source<'a>, length: usize) -> Option<Self> {
        let in_memory = match source {
            Source::Formula(..) => return None,
            Source::Strided(terms) => terms.axes_of_runs(length).and_then(|axes| {
                let line = Strided { axes: &axes, count: length, ..terms };
                let (origin, axes) = line.in_order_of_memory();
                // A reversed line gains too, since it is then read in place.
                let gains = line.last().stride.abs() != axes.last()?.stride || line.last().stride == -1;
                gains.then_some((line.origin - origin, axes))
            }),
            _ => None,
        };
        (T::TYPE != ElementType::F32 || in_memory.is_some()).then_some(Self { source, length, in_memory })
    }

    /// Where to read the line with this number.
    fn line(&self, line: usize) -> (Source<'_>, Range<usize>) {
        match (self.source, &self.in_memory) {
            (Source::Strided(terms), Some((back, axes))) => {
                let origin = terms.place(line * self.length) - back;
                (Source::Strided(Strided { origin, axes, count: self.length, ..terms }), 0..self.length)
            }
            _ => (self.source, line * self.length..(line + 1) * self.length),
        }
    }

    /// The sum of a line, on this thread.
    pub fn total<T: Total>(&'a self, (reader, tree): &mut (Reader<'a, T>, Tree<T>), line: usize) -> Option<T::Wide> {
        if self.in_memory.is_none() {
            return Estimate::of(reader, tree, line * self.length..(line + 1) * self.length).if_sure(self.length);
        }
        let terms;
        (reader.source, terms) = self.line(line);
        let total = Estimate::of(reader, tree, terms).if_sure(self.length);
        reader.source = self.source;
        total
    }

    /// The same on all threads.
    pub fn shared_total<T: Total>(&self, cpu: &Cpu, line: usize) -> Option<T::Wide> {
        /// This bounds the list of estimates, however long the line is.
        const MOST_PIECES: usize = 1 << 16;
        let (source, terms) = self.line(line);
        let each = terms.len().div_ceil(MOST_PIECES).next_multiple_of(T::TILE);
        let mut pieces = vec![Estimate::<T>::default(); terms.len().div_ceil(each)];
        let worker = || (Reader::new(cpu, source), Tree::new(cpu.level));
        cpu.for_each_piece(&mut pieces, (1, each as f64 * source.cost()), worker, |(reader, tree), at, piece| {
            let start = terms.start + at * each;
            piece[0] = Estimate::of(reader, tree, start..terms.end.min(start + each));
        });
        pieces.into_iter().reduce(Estimate::followed_by)?.if_sure(terms.len())
    }
}

/// It is not finite if one of the terms is not.
#[simd]
fn largest_single<S: Simd>(_: S, terms: &[u32]) -> f32 {
    f32::from_bits(terms.iter().fold(0, |most, bits| most.max(bits << 1)) >> 1)
}

/// Each lane starts from an offset of four times what the terms' sizes can add up to. A sum is then always the larger
/// operand, so its rounding error takes two subtractions (Dekker), and the lanes' sums add up exactly (Rump's extraction).
#[simd]
fn of_doubles<S: Simd, T: Total>(simd: S, terms: &[f64]) -> Estimate<T> {
    let (whole, rest) = terms.as_chunks::<WIDTH>();
    let mut last = [0.0; WIDTH];
    last[..rest.len()].copy_from_slice(rest);
    let (zero, one, count) = (Vector::splat(simd, 0.0), One::new(simd), terms.len() as f64);
    let mut most = HEADROOM * Vector::load_array_ref(simd, whole.first().unwrap_or(&last)).abs().reduce_max();
    loop {
        let offset = 4.0 * count * most;
        let (mut sums, mut lost, mut largest) = (zero + offset, zero, zero);
        for part in [whole, &[last]] {
            for terms in part {
                prefetch(terms, PAGE_BYTES / size_of::<f64>());
                let terms = Vector::load_array_ref(simd, terms);
                let next = sums + terms;
                lost += one.sum(terms, sums - next);
                (sums, largest) = (next, largest.max(terms.abs()));
            }
        }
        // A NaN may hide the largest, but it spoils the total too.
        let largest = largest.reduce_max();
        if largest > most && offset.is_finite() {
            most = largest;
            continue;
        }
        let total =
            T::Wide::default().with_term(T::of((sums - offset).reduce_sum())).with_term(T::of(lost.reduce_sum()));
        // Each rounding error is below ε times the offset, and passes through so many additions.
        let depth = (whole.len() + WIDTH) as f64;
        return Estimate { total, size: count * largest, error: depth * count * offset * f64::EPSILON.powi(2) };
    }
}
