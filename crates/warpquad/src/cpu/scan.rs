//! Sums and prefix sums on the CPU: how lines and tiles are shared among threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::dispatch;

use super::{
    Cpu,
    any_order::AnyOrder,
    columns,
    simd::WIDTH,
    strided::transpose,
    terms::{Reader, Source},
    tile::{MOST_IN_EIGHTS, Tree, sums_in_eights, tiles},
};
use crate::math::{
    array::ElementType,
    scan::{Ended, Lines, Mode, Task, Total},
    watch,
    wide::Wide,
};

/// Prefixes of floats up to this length spend more on their trees than on their terms, unless each line takes a lane.
const MOST_IN_LANES: usize = 96;
/// Up to so many integers are added in turn sooner than vectors are set up for them.
const MOST_IN_TURN: usize = 64;

/// Lines must be contiguous and not empty.
pub fn run<T: Total>(cpu: &Cpu, source: Source, task: Task<T>, out: &mut [T]) -> Ended<T::Wide> {
    let (length, each) = (task.lines.length, task.lines.results_each(task.mode));
    let overflowed = AtomicBool::new(false);
    let is_whole_sum = task.mode == Mode::Sum && task.is_whole() && length > T::STRIP;
    let any_order = is_whole_sum.then(|| AnyOrder::of::<T>(source, length)).flatten();
    let job = Job { cpu, source, task, any_order: any_order.as_ref(), overflowed: &overflowed };
    let mut carry = T::Wide::default();
    if length > 8 * T::TILE && task.lines.outer < 4 * cpu.threads() && cpu.threads() > 1 {
        for (line, out) in out.chunks_mut(each).enumerate() {
            carry = job.shared_line(line, out);
        }
    } else if task.lines.outer == 1 {
        carry = job.lines(&mut job.worker(), 0, out);
    } else {
        let together = (T::TILE / length).max(1);
        let piece = (together * each, (together * length) as f64 * source.cost());
        cpu.for_each_piece(out, piece, || job.worker(), |worker, start, out| _ = job.lines(worker, start / each, out));
    }
    Ended { carry, overflowed: overflowed.into_inner() }
}

struct Job<'a, T: Total> {
    cpu: &'a Cpu,
    source: Source<'a>,
    task: Task<T>,
    any_order: Option<&'a AnyOrder<'a>>,
    overflowed: &'a AtomicBool,
}

type Worker<'a, T> = (Reader<'a, T>, Tree<T>);

impl<'a, T: Total> Job<'a, T> {
    fn worker(&self) -> Worker<'a, T> {
        (Reader::new(self.cpu, self.source), Tree::new(self.cpu.level))
    }

    fn note(&self, fits: bool) {
        if !fits {
            self.overflowed.store(true, Relaxed);
        }
    }

    /// One thread takes whole lines.
    fn lines(&self, worker: &mut Worker<'a, T>, first_line: usize, out: &mut [T]) -> T::Wide {
        let Task { lines: Lines { length, .. }, mode, .. } = self.task;
        let count = out.len() / self.task.lines.results_each(mode);
        let fills_lanes = count >= WIDTH && length > T::STRIP;
        if T::TYPE == ElementType::F64 && mode == Mode::Sum && fills_lanes && length <= MOST_IN_EIGHTS {
            let terms = worker.0.read(first_line * length, count * length);
            dispatch!(self.cpu.level, simd => sums_in_eights(simd, terms, length, out));
            return T::Wide::default();
        }
        if !T::TYPE.is_float() && mode == Mode::Sum && count > 1 && length <= MOST_IN_TURN {
            self.note(worker.1.short_lines(worker.0.read(first_line * length, count * length), length, mode, out));
            return T::Wide::default();
        }
        if T::TYPE.is_float() && mode != Mode::Sum && fills_lanes && length <= MOST_IN_LANES {
            let cpu = &self.cpu.on_this_thread();
            let (mut terms, mut results) = (vec![T::default(); count * length], vec![T::default(); out.len()]);
            transpose(cpu, worker.0.read(first_line * length, count * length), (count, length), &mut terms);
            let lines = Lines { outer: 1, length, inner: count };
            columns::run(cpu, Source::Stored((&terms).into()), (lines, mode), &mut results).expect("they suit it");
            transpose(cpu, &results, (length, count), out);
            return T::Wide::default();
        }
        let Some(any_order) = self.any_order else { return self.lines_in_order(worker, first_line, out) };
        for (line, out) in (first_line..).zip(out.chunks_mut(1)) {
            match any_order.total(worker, line) {
                Some(total) => self.finish_sum(total, out),
                None => _ = self.lines_in_order(worker, line, out),
            }
        }
        T::Wide::default()
    }

    /// A long line tile by tile, or as many short ones as fit in a tile.
    fn lines_in_order(&self, (reader, tree): &mut Worker<T>, first_line: usize, out: &mut [T]) -> T::Wide {
        let Task { lines, mode, carry, .. } = self.task;
        let (length, each) = (lines.length, lines.results_each(mode));
        if length <= T::STRIP && carry.is_none() {
            self.note(tree.short_lines(reader.read(first_line * length, out.len() / each * length), length, mode, out));
            return T::Wide::default();
        }
        let mut total = carry.unwrap_or_default();
        for (start, width) in tiles::<T>(length).map(|tile| (tile.start, tile.len())) {
            if mode != Mode::Sum && out.len() == each {
                total =
                    self.read_and_scan((reader, tree), first_line * length + start, total, &mut out[start..][..width]);
                continue;
            }
            let terms = reader.read(first_line * length + start, out.len() / each * width);
            let base = total;
            for (terms, out) in terms.chunks(width).zip(out.chunks_mut(each)) {
                if mode != Mode::Sum {
                    total = self.scan(tree, terms, base, &mut out[start..start + width]);
                    continue;
                }
                total = base.followed_by(tree.total(terms));
                if start + width == length {
                    self.finish_sum(total, out);
                }
            }
        }
        total
    }

    /// All threads share one line: the tiles' totals first, and then their prefixes.
    fn shared_line(&self, line: usize, out: &mut [T]) -> T::Wide {
        let Task { lines, mode, carry, .. } = self.task;
        if let Some(total) = self.any_order.and_then(|own| own.shared_total::<T>(self.cpu, line)) {
            self.finish_sum(total, out);
            return total;
        }
        let (first, tile_cost) = (line * lines.length, T::TILE as f64 * self.source.cost());
        let mut total = carry.unwrap_or_default();
        // A stretch bounds the list of bases, however long the line is.
        let stretch = T::TILE << 12;
        for start in (0..lines.length).step_by(stretch).take_while(|&start| start == 0 || watch::goes_on()) {
            let end = lines.length.min(start + stretch);
            let mut bases = vec![T::Wide::default(); (end - start).div_ceil(T::TILE)];
            self.cpu.for_each_piece(
                &mut bases,
                (1, tile_cost),
                || self.worker(),
                |(reader, tree), tile, base| {
                    let at = start + tile * T::TILE;
                    base[0] = tree.total(reader.read(first + at, T::TILE.min(end - at)));
                },
            );
            for base in &mut bases {
                (*base, total) = (total, total.followed_by(*base));
            }
            if mode != Mode::Sum {
                self.cpu.for_each_piece(
                    &mut out[start..end],
                    (T::TILE, tile_cost),
                    || self.worker(),
                    |(reader, tree), at, out| {
                        self.read_and_scan((reader, tree), first + start + at, bases[at / T::TILE], out);
                    },
                );
            }
        }
        if mode == Mode::Sum {
            self.finish_sum(total, out);
        }
        total
    }

    fn read_and_scan(
        &self,
        (reader, tree): (&mut Reader<T>, &mut Tree<T>),
        start: usize,
        base: T::Wide,
        out: &mut [T],
    ) -> T::Wide {
        let end = reader.scan_of_narrow(start, (base, self.task.mode), out);
        end.unwrap_or_else(|| self.scan(tree, reader.read(start, out.len()), base, out))
    }

    /// Writes one tile's prefixes, and gives the sum after it.
    fn scan(&self, tree: &mut Tree<T>, terms: &[T], base: T::Wide, out: &mut [T]) -> T::Wide {
        let (end, fits) = tree.scan(terms, base, self.task.mode, out);
        self.note(fits);
        end
    }

    fn finish_sum(&self, total: T::Wide, out: &mut [T]) {
        out[0] = total.rounded().canonical();
        self.note(total.fits());
    }
}
