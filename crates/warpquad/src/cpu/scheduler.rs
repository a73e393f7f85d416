//! Runs a machine with a row in each lane. Each round takes the block that most rows wait for, and runs it for them all.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    eval::{Evaluator, Program},
    rows,
    simd::{Vector, WIDTH, fma},
};
use crate::{
    math::{
        adaptive::Tolerance,
        nodes::{MOST_NODES, Nodes, rules},
        rows::Column,
        watch,
    },
    quadrature::Tracer,
    symbolic::machine::{Block, DONE, Machine, Quadrature, Reduction, slot},
};

/// Lanes that a block runs at once. More would gain nothing, and outgrow the first-level cache.
const BATCH: usize = 256;
/// Nodes that a quadrature runs at once.
const NODES_AT_ONCE: usize = 384;
/// Rounds between two looks at whether the job has been stopped.
const ROUNDS_BETWEEN_CHECKS: u64 = 64;

#[derive(Debug)]
pub struct Programs(Vec<Program>, f64);

impl Programs {
    pub fn new(machine: &Machine) -> Self {
        /// A panel has about so many nodes, and is planned this often.
        const USUAL_NODES: f64 = 20.0;
        let programs: Vec<_> = machine.blocks.iter().map(|block| Program::new(&block.tape)).collect();
        let mut costs =
            machine.blocks.iter().zip(&programs).map(|(block, own)| (block.quadrature.is_some(), own.row_cost));
        let planning = costs.clone().filter(|own| !own.0).map(|own| own.1).fold(0.0, f64::max);
        let sampling = costs.find(|own| own.0).map_or(0.0, |own| own.1);
        Self(programs, sampling + 0.5 * planning / USUAL_NODES)
    }

    /// Rough nanoseconds for an evaluation, with its share of all else.
    pub fn evaluation_cost(&self) -> f64 {
        self.1
    }
}

/// Each variable in every lane.
struct Memory {
    values: Vec<f64>,
    lanes: usize,
}

impl Memory {
    #[inline(always)]
    fn of(&self, variable: usize) -> &[f64] {
        &self.values[variable * self.lanes..][..self.lanes]
    }

    #[inline(always)]
    fn of_mut(&mut self, variable: usize) -> &mut [f64] {
        &mut self.values[variable * self.lanes..][..self.lanes]
    }
}

pub struct Scheduler<'a> {
    machine: &'a Machine,
    programs: &'a Programs,
    level: Level,
    columns: &'a [Column<'a>],
    /// Made at first use, since most jobs never need some of them.
    evaluators: Vec<Option<Evaluator<'a>>>,
    memory: Memory,
    /// The lanes that wait for each block, and last those that have left the machine.
    waiting: Vec<Vec<u32>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        (machine, programs): (&'a Machine, &'a Programs),
        level: Level,
        (tolerance, columns): (Tolerance, &'a [Column]),
        lanes: usize,
    ) -> Self {
        // An odd number of cache lines keeps the variables of one lane out of each other's sets.
        let lanes = if lanes > WIDTH { (lanes.div_ceil(WIDTH) | 1) * WIDTH } else { lanes };
        let mut memory = Memory { values: vec![f64::NAN; machine.singles.len() * lanes], lanes };
        let wanted = [
            (slot::RTOL, tolerance.relative),
            (slot::ATOL, tolerance.absolute),
            (slot::MOST_WORK, tolerance.evaluations as f64),
        ];
        wanted.into_iter().for_each(|(slot, value)| memory.of_mut(slot).fill(value));
        let evaluators = machine.blocks.iter().map(|_| None).collect();
        Self { machine, programs, level, columns, evaluators, memory, waiting: vec![vec![]; machine.blocks.len() + 1] }
    }

    /// Takes some `rows`, counted from `start` and in order, through the machine. Gives those that it defers.
    pub fn run(
        &mut self,
        (start, rows): (usize, &[u32]),
        mut tracer: Option<&mut Tracer>,
        mut finish: impl FnMut(usize, &dyn Fn(usize) -> f64),
    ) -> Vec<u32> {
        // The rows stand side by side, however far apart they are in the job.
        let span = rows.last().map_or(0, |&last| last as usize + 1);
        for at in 0..self.columns.len() {
            let values = &mut self.memory.of_mut(slot::PARAMETERS + at)[..span];
            rows::load(self.level, (self.columns, at), start, values);
            if rows.len() < span {
                rows.iter().enumerate().for_each(|(lane, &row)| values[lane] = values[row as usize]);
            }
        }
        self.waiting.iter_mut().for_each(Vec::clear);
        self.waiting[0].extend(0..rows.len() as u32);
        let (blocks, mut batch) = (self.machine.blocks.len(), vec![]);
        for round in 1u64.. {
            if round % ROUNDS_BETWEEN_CHECKS == 0 && !watch::goes_on() {
                return vec![];
            }
            let block = (0..blocks).rev().max_by_key(|&block| self.waiting[block].len()).unwrap_or(0);
            std::mem::swap(&mut batch, &mut self.waiting[block]);
            if batch.is_empty() {
                break;
            }
            dispatch!(self.level, simd => serve(simd, self, block, &batch));
            batch.clear();
            if let Some(tracer) = &mut tracer {
                tracer.observe(block, self.memory.values.iter().step_by(self.memory.lanes).copied().collect());
            }
        }
        let mut deferred = vec![];
        for (lane, &row) in rows.iter().enumerate() {
            match self.memory.of(slot::NEXT)[lane] == DONE.0 as f64 {
                true => finish(row as usize, &|variable| self.memory.values[variable * self.memory.lanes + lane]),
                false => deferred.push(row),
            }
        }
        deferred
    }
}

#[simd]
fn serve<S: Simd>(simd: S, scheduler: &mut Scheduler, at: usize, batch: &[u32]) {
    let Scheduler { machine, programs, level, columns, evaluators, memory, waiting } = scheduler;
    let block = &machine.blocks[at];
    let evaluator = evaluators[at].get_or_insert_with(|| {
        let nodes = (memory.lanes * MOST_NODES).min(NODES_AT_ONCE) + MOST_NODES;
        let lanes = if block.quadrature.is_some() { nodes } else { memory.lanes.min(BATCH) };
        Evaluator::with_lanes(&programs.0[at], *level, columns, lanes)
    });
    if let Some(quadrature) = &block.quadrature {
        run_quadrature(simd, (block, quadrature), evaluator, memory, batch);
        return waiting[quadrature.next].extend(batch);
    }
    for batch in batch.chunks(BATCH) {
        let (first, len) = (batch[0] as usize, batch.len());
        let is_dense = batch.iter().zip(batch[0]..).fold(true, |all, (&lane, own)| all & (lane == own));
        evaluator.load_parameters(
            len,
            #[inline(always)]
            |variable, values| match memory.of(variable) {
                stored if is_dense || (slot::RTOL..=slot::MOST_WORK).contains(&variable) => {
                    values.copy_from_slice(&stored[if is_dense { first } else { 0 }..][..len]);
                }
                stored => values.iter_mut().zip(batch).for_each(|(value, &lane)| *value = stored[lane as usize]),
            },
        );
        for (output, &variable) in block.writes.iter().enumerate() {
            let (values, stored) = (&evaluator.output(output)[..len], memory.of_mut(variable));
            match is_dense {
                true => stored[first..][..len].copy_from_slice(values),
                false => values.iter().zip(batch).for_each(|(value, &lane)| stored[lane as usize] = *value),
            }
        }
        let (next, last) = (memory.of(slot::NEXT), waiting.len() - 1);
        batch.iter().for_each(|&lane| waiting[(next[lane as usize] as usize).min(last)].push(lane));
    }
}

/// One row's rule, and where its nodes start among the lanes.
struct Placed {
    lane: usize,
    start: usize,
    nodes: &'static Nodes,
}

/// The nodes of several rows stand end to end. Each row writes as many as the longest of their rules has, and the next
/// overwrites the excess, so that no branch depends on one rule's length.
#[inline(always)]
fn run_quadrature<S: Simd>(
    simd: S,
    (block, quadrature): (&Block, &Quadrature),
    evaluator: &mut Evaluator,
    memory: &mut Memory,
    mut batch: &[u32],
) {
    let mut placed = Vec::with_capacity(batch.len().min(NODES_AT_ONCE / 2));
    let plain_rules = rules(0);
    while !batch.is_empty() {
        let (mut used, mut longest) = (0, 0);
        let (counts, octaves) = (memory.of(slot::NODES), memory.of(slot::OCTAVES));
        placed.clear();
        while let Some((&lane, rest)) = batch.split_first().filter(|_| used + MOST_NODES <= NODES_AT_ONCE) {
            let (lane, count) = (lane as usize, counts[lane as usize] as u8 as usize);
            let rules = if octaves[lane] == 0.0 { plain_rules } else { rules(octaves[lane] as usize) };
            placed.push(Placed { lane, start: used, nodes: &rules[count / 2 - 1] });
            (used, longest, batch) = (used + count, longest.max(count), rest);
        }
        match longest.div_ceil(WIDTH) {
            ..=1 => sample::<S, 1>(simd, (block, quadrature), evaluator, memory, (&placed, used)),
            2 => sample::<S, 2>(simd, (block, quadrature), evaluator, memory, (&placed, used)),
            _ => sample::<S, { MOST_NODES / WIDTH }>(simd, (block, quadrature), evaluator, memory, (&placed, used)),
        }
    }
}

/// No rule has more nodes than so many `LINES` hold.
#[inline(always)]
fn sample<S: Simd, const LINES: usize>(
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
            for &Placed { lane, start, nodes } in placed {
                let lines = values[start..][..LINES * WIDTH].as_chunks_mut::<WIDTH>().0;
                if variable != slot::POINT {
                    lines.fill([stored[lane]; WIDTH]);
                    continue;
                }
                for (line, places) in lines.iter_mut().zip(nodes.places.as_chunks().0) {
                    *line = *fma(Vector::load_array_ref(simd, places), scales[lane], offsets[lane]);
                }
            }
        },
    );
    for ((output, &variable), &reduction) in block.writes.iter().enumerate().zip(&quadrature.reductions) {
        let (values, stored) = (evaluator.output(output), memory.of_mut(variable));
        for &Placed { lane, start, nodes } in placed {
            stored[lane] = reduce(simd, reduction, values[start..][..LINES * WIDTH].as_chunks().0, nodes);
        }
    }
}

/// The order of additions is the same at every SIMD level.
#[inline(always)]
fn reduce<S: Simd>(simd: S, reduction: Reduction, values: &[[f64; WIDTH]], nodes: &Nodes) -> f64 {
    let zero = Vector::splat(simd, 0.0);
    let mut terms = [zero; MOST_NODES / WIDTH];
    for ((term, values), weights) in terms.iter_mut().zip(values).zip(nodes.weights.as_chunks().0) {
        let weights = Vector::load_array_ref(simd, weights);
        *term = weights.simd_gt(zero).select(Vector::load_array_ref(simd, values) * weights, zero);
    }
    let [a, b, c, d] = terms;
    if reduction == Reduction::Largest {
        let (low, high) = a.max(b).max(c.max(d)).split();
        let (low, high) = low.max(high).split();
        let pair = low.max(high);
        return pair[0].max(pair[1]);
    }
    let (low, high) = ((a + b) + (c + d)).split();
    let (low, high) = (low + high).split();
    let pair = low + high;
    pair[0] + pair[1]
}
