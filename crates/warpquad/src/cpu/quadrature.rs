//! Runs a block of a machine at the nodes of each row's rule. The nodes of several rows stand end to end in the lanes.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::{
    eval::Evaluator,
    memory::Memory,
    simd::{Vector, WIDTH, fma},
};
use crate::{
    math::nodes::{MOST_NODES, Nodes, rules},
    symbolic::machine::{Block, Quadrature, Reduction, slot},
};

/// A few slots of so many lanes fit in the first-level cache.
const NODES_AT_ONCE: usize = 512;
const MOST_LINES: usize = MOST_NODES / WIDTH;

/// One row's rule, and where its nodes start among the lanes.
struct Placed {
    row: usize,
    start: usize,
    count: usize,
    nodes: &'static Nodes,
}

impl Placed {
    /// Gives the number and the lanes of each line. The last may reach into the next row's lanes.
    #[inline(always)]
    fn each_line(&self, mut visit: impl FnMut(usize, Range<usize>)) {
        visit(0, self.start..self.start + WIDTH);
        for at in 1..self.count.div_ceil(WIDTH) {
            visit(at, self.start + at * WIDTH..self.start + at * WIDTH + WIDTH);
        }
    }
}

/// How many an evaluator needs for a batch of so many `rows`.
pub fn lanes(rows: usize) -> usize {
    (rows * MOST_NODES).min(NODES_AT_ONCE) + WIDTH
}

#[inline(always)]
pub fn run<S: Simd>(
    simd: S,
    block: (&Block, &Quadrature),
    evaluator: &mut Evaluator,
    memory: &mut Memory,
    batch: &[u32],
) {
    let sorted = by_length(batch, memory.of(slot::NODES));
    let (mut rest, plain_rules) = (&sorted[..], rules(0));
    let mut placed = Vec::with_capacity(batch.len().min(NODES_AT_ONCE / 2));
    while !rest.is_empty() {
        let (mut used, octaves) = (0, memory.of(slot::OCTAVES));
        placed.clear();
        while let Some((&(row, count), others)) = rest.split_first()
            && used + count as usize <= NODES_AT_ONCE
        {
            let (row, count) = (row as usize, count as usize);
            let rules = if octaves[row] == 0.0 { plain_rules } else { rules(octaves[row] as usize) };
            placed.push(Placed { row, start: used, count, nodes: &rules[count / 2 - 1] });
            (used, rest) = (used + count, others);
        }
        sample(simd, block, evaluator, memory, (&placed, used));
    }
}

/// Each row with its count of nodes, in order of the lines that those fill. A processor can then predict the loops.
#[inline(always)]
fn by_length(batch: &[u32], counts: &[f64]) -> Vec<(u32, u32)> {
    let rows = Vec::from_iter(batch.iter().map(|&row| (row, u32::from(counts[row as usize] as u8))));
    let length = |count: u32| (count as usize - 1) / WIDTH % MOST_LINES;
    let lengths = rows.iter().fold(0u32, |lengths, own| lengths | 1 << length(own.1));
    if lengths.is_power_of_two() {
        return rows;
    }
    let (mut sorted, mut used) = (vec![(0, 0); rows.len() + 1], 0);
    for wanted in (0..MOST_LINES).filter(|wanted| lengths >> wanted & 1 == 1) {
        for &own in &rows {
            sorted[used] = own;
            used += usize::from(length(own.1) == wanted);
        }
    }
    sorted.truncate(used);
    sorted
}

/// Each row writes whole lines, and the next overwrites the excess.
#[inline(always)]
fn sample<S: Simd>(
    simd: S,
    (block, quadrature): (&Block, &Quadrature),
    evaluator: &mut Evaluator,
    memory: &mut Memory,
    (placed, used): (&[Placed], usize),
) {
    evaluator.load_padded(
        used,
        #[inline(always)]
        |variable, values| {
            let (stored, scales, offsets) = (memory.of(variable), memory.of(slot::SCALE), memory.of(slot::OFFSET));
            if variable == slot::POINT {
                for own in placed {
                    let (scale, offset) = (scales[own.row], offsets[own.row]);
                    own.each_line(
                        #[inline(always)]
                        |at, lanes| {
                            values[lanes].copy_from_slice(&*fma(line(simd, &own.nodes.places, at), scale, offset));
                        },
                    );
                }
            } else {
                for own in placed {
                    let value = Vector::splat(simd, stored[own.row]);
                    own.each_line(
                        #[inline(always)]
                        |_, lanes| values[lanes].copy_from_slice(&*value),
                    );
                }
            }
        },
    );
    for ((output, &variable), &reduction) in block.writes.iter().enumerate().zip(&quadrature.reductions) {
        let (values, stored) = (evaluator.output(output), memory.of_mut(variable));
        match reduction {
            Reduction::Sum => placed.iter().for_each(
                #[inline(always)]
                |own| stored[own.row] = reduce(simd, values, own, false),
            ),
            Reduction::Largest => placed.iter().for_each(
                #[inline(always)]
                |own| stored[own.row] = reduce(simd, values, own, true),
            ),
            Reduction::Last => placed.iter().for_each(|own| stored[own.row] = values[own.start + own.count - 1]),
        }
    }
}

#[inline(always)]
fn line<S: Simd>(simd: S, of_nodes: &[f64; MOST_NODES], at: usize) -> Vector<S> {
    Vector::load_array_ref(simd, &of_nodes.as_chunks().0[at % MOST_LINES])
}

/// The order of additions is the same at every SIMD level.
#[inline(always)]
fn reduce<S: Simd>(simd: S, values: &[f64], own: &Placed, is_largest: bool) -> f64 {
    let zero = Vector::splat(simd, 0.0);
    let mut all = zero;
    own.each_line(
        #[inline(always)]
        |at, lanes| {
            let weights = line(simd, &own.nodes.weights, at);
            let terms = weights.simd_gt(zero).select(Vector::from_slice(simd, &values[lanes]) * weights, zero);
            all = if is_largest { all.max(terms) } else { all + terms };
        },
    );
    let (low, high) = all.split();
    if is_largest {
        let (low, high) = low.max(high).split();
        let pair = low.max(high);
        return pair[0].max(pair[1]);
    }
    let (low, high) = (low + high).split();
    let pair = low + high;
    pair[0] + pair[1]
}
