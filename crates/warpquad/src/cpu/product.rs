//! A matrix along each axis, on the CPU. Each result is one chain of fused multiply-adds, however work is shared.

use bytemuck::{Zeroable, cast_slice_mut};
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Cpu,
    scratch::Scratch,
    simd::{Line, Vector, WIDTH, fma, prefetch},
    strided::transpose,
    terms::{Reader, Source},
};
use crate::{
    math::{
        array::Element,
        product::{Factor, sizes},
    },
    with_element_type,
};

/// Rows whose sums stay in registers together: 12 of AVX2's 16.
const ROWS: usize = 6;
/// So many rows of a transposed image fill whole cache lines.
const SCATTERED_ROWS: usize = 4 * ROWS;

/// A factor's weights in the order of use: for each class and each `WIDTH` outputs in it, a vector for each depth.
#[derive(Debug)]
pub struct Panels(Vec<Line>);

impl Panels {
    pub fn new(factor: &Factor) -> Self {
        let mut panels = Self(Vec::new());
        panels.fill(factor);
        panels
    }

    fn fill(&mut self, factor: &Factor) {
        self.0.clear();
        for first in (0..factor.classes()).flat_map(|class| first_outputs(factor, class)) {
            let start = self.0.len();
            self.0.resize(start + factor.depth(), Line::zeroed());
            for (lane, output) in (first..factor.outputs).step_by(factor.classes()).take(WIDTH).enumerate() {
                self.0[start..].iter_mut().enumerate().for_each(|(at, line)| line.0[lane] = factor.weight(output, at));
            }
        }
    }
}

/// The first output of each panel in a class.
fn first_outputs(factor: &Factor, class: usize) -> impl ExactSizeIterator<Item = usize> {
    (class..factor.outputs).step_by(WIDTH * factor.classes())
}

/// Takes each item of `item` values through the steps.
pub fn run(cpu: &Cpu, steps: &[(&Factor, &Panels)], (items, item): (Source, usize), out: &mut [f64]) {
    let sizes = sizes(item, steps.iter().map(|step| step.0));
    let (largest, result) = (sizes[1..].iter().max().copied().unwrap_or(1), sizes[steps.len()]);
    // Many items are shared among the threads a few at a time, so that their steps stay in cache.
    let few = ((1 << 14) / largest).max(1);
    let own_thread = cpu.on_this_thread();
    let (among_items, within_item) =
        if out.len() / result >= 4 * few * cpu.threads() { (cpu, &own_thread) } else { (&own_thread, cpu) };
    let cost = 0.05 * (few * item * steps[0].0.outputs) as f64;
    among_items.for_each_piece(
        out,
        (few * result, cost),
        <(Vec<f64>, Vec<f64>)>::default,
        |(product, turned), start, out| {
            let (first, count) = (start / result, out.len() / result);
            for (index, &(factor, panels)) in steps.iter().enumerate() {
                let rows = sizes[index] / factor.len;
                let from = if index == 0 { (items, first * item) } else { (Source::Stored((&*turned).into()), 0) };
                // Where the last step makes an item grow, its weights and its terms change roles, and nothing is turned.
                if index + 1 == steps.len()
                    && index > 0
                    && !factor.folded
                    && factor.len < factor.outputs
                    && rows >= WIDTH
                {
                    let mut terms = Factor { len: factor.len, outputs: rows, folded: false, weights: Vec::new() };
                    let mut panels = Panels(Vec::new());
                    for (item, out) in turned.chunks(sizes[index]).zip(out.chunks_mut(result)) {
                        item.clone_into(&mut terms.weights);
                        panels.fill(&terms);
                        multiply(within_item, (&terms, &panels), (Source::Stored((&factor.weights).into()), 0), out);
                    }
                    return;
                }
                product.resize(count * rows * factor.outputs, 0.0);
                multiply(within_item, (factor, panels), from, product);
                turned.resize(product.len(), 0.0);
                transpose(within_item, product, (rows, factor.outputs), turned);
            }
            out.copy_from_slice(turned);
        },
    );
}

/// Each row of `from`, after so many `skipped` values, times the factor's transpose.
fn multiply(cpu: &Cpu, (factor, panels): (&Factor, &Panels), (from, skipped): (Source, usize), out: &mut [f64]) {
    // A block of rows is converted once, and meets each panel while both are in cache.
    let is_scattered = matches!(from, Source::Strided(view) if view.is_scattered());
    let block =
        (ROWS * (2048 / factor.len).clamp(2, 16)).next_multiple_of(if is_scattered { SCATTERED_ROWS } else { 1 });
    let cost = 0.05 * (block * factor.depth() * factor.outputs) as f64 + 0.5 * (block * factor.len) as f64;
    let most = block.min((out.len() / factor.outputs).next_multiple_of(ROWS)) * factor.classes() * factor.depth();
    let scratch = || (Scratch::filled(most.div_ceil(WIDTH), 0.0), Reader::<f64>::new(cpu, from));
    cpu.for_each_piece(out, (block * factor.outputs, cost), scratch, |(lines, reader), start, out| {
        let (first, len) = (skipped + start / factor.outputs * factor.len, out.len() / factor.outputs * factor.len);
        let prepared = cast_slice_mut(lines);
        match from {
            Source::Stored(array) => with_element_type!(array.element, E => {
                dispatch!(cpu.level, simd => prepare(simd, factor, &array.on_host::<E>()[first..][..len], prepared))
            }),
            _ => dispatch!(cpu.level, simd => prepare(simd, factor, reader.read(first, len), prepared)),
        }
        dispatch!(cpu.level, simd => multiply_block(simd, factor, panels, prepared, out));
    });
}

/// Each row as f64, or when folded as its sums and then its differences.
#[simd]
fn prepare<S: Simd, E: Element>(_: S, factor: &Factor, rows: &[E], prepared: &mut [f64]) {
    for (row, prepared) in rows.chunks(factor.len).zip(prepared.chunks_mut(factor.classes() * factor.depth())) {
        // The processor does not foresee a row that is read from both ends.
        prefetch(row, 2 * row.len());
        let (sums, differences) = prepared.split_at_mut(factor.depth());
        if factor.folded {
            for ((sum, difference), (left, right)) in
                sums.iter_mut().zip(differences).zip(row.iter().zip(row.iter().rev()))
            {
                (*sum, *difference) = (left.to_f64() + right.to_f64(), left.to_f64() - right.to_f64());
            }
        } else {
            sums.iter_mut().zip(row).for_each(|(to, from)| *to = from.to_f64());
        }
    }
}

#[simd]
fn multiply_block<S: Simd>(simd: S, factor: &Factor, panels: &Panels, prepared: &[f64], out: &mut [f64]) {
    // AVX-512 has the registers for three panels at once, and with one it would wait for loads.
    let at_once = if S::f64s::LEN == WIDTH { 3 } else { 1 };
    let mut panels = &panels.0[..];
    for class in 0..factor.classes() {
        let count = first_outputs(factor, class).len();
        for (done, first) in first_outputs(factor, class).enumerate().step_by(at_once) {
            let taken = at_once.min(count - done);
            match taken {
                3 => multiply_panels::<S, 3>(simd, factor, (first, panels), prepared, out),
                2 => multiply_panels::<S, 2>(simd, factor, (first, panels), prepared, out),
                _ => multiply_panels::<S, 1>(simd, factor, (first, panels), prepared, out),
            }
            panels = &panels[taken * factor.depth()..];
        }
    }
}

/// The outputs of N panels, from output `first` on.
#[inline(always)]
fn multiply_panels<S: Simd, const N: usize>(
    simd: S,
    factor: &Factor,
    (first, panels): (usize, &[Line]),
    prepared: &[f64],
    out: &mut [f64],
) {
    let (depth, classes) = (factor.depth(), factor.classes());
    let panels: [_; N] = std::array::from_fn(|panel| &panels[panel * depth..][..depth]);
    for (prepared, out) in prepared.chunks(ROWS * classes * depth).zip(out.chunks_mut(ROWS * factor.outputs)) {
        let row = |row: usize| &prepared[(row * classes + first % classes) * depth..][..depth];
        let rows: [_; ROWS] = [row(0), row(1), row(2), row(3), row(4), row(5)];
        let mut sums = [[Vector::splat(simd, 0.0); N]; ROWS];
        for at in 0..depth {
            for panel in 0..N {
                let weights = Vector::load_array_ref(simd, &panels[panel][at].0);
                for row in 0..ROWS {
                    sums[row][panel] = fma(weights, rows[row][at], sums[row][panel]);
                }
            }
        }
        for (sums, out) in sums.into_iter().zip(out.chunks_mut(factor.outputs)) {
            let sums = sums.map(|vector| *vector);
            if let Some(whole) = out.get_mut(first..first + N * WIDTH).filter(|_| classes == 1) {
                whole.copy_from_slice(sums.as_flattened());
                continue;
            }
            out[first..].iter_mut().step_by(classes).zip(sums.as_flattened()).for_each(|(out, &sum)| *out = sum);
        }
    }
}
