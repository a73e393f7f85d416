//! Runs a machine with a row in each lane. Each round takes the block that most rows wait for, and runs it for them all.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    eval::{Evaluator, Program},
    memory::Memory,
    quadrature, rows,
};
use crate::{
    math::{adaptive::Tolerance, rows::Column, watch},
    quadrature::Tracer,
    symbolic::machine::{Machine, slot},
};

/// Lanes that a block runs at once. More would gain nothing, and outgrow the first-level cache.
const BATCH: usize = 256;
/// Rounds between two looks at whether the job has been stopped.
const ROUNDS_BETWEEN_CHECKS: u64 = 64;

#[derive(Debug)]
pub struct Programs(Vec<Program>, f64);

impl Programs {
    pub fn new(machine: &Machine) -> Self {
        /// A panel has about so many nodes, and is planned this often.
        const USUAL_NODES: f64 = 25.0;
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

pub struct Scheduler<'a> {
    machine: &'a Machine,
    programs: &'a Programs,
    level: Level,
    columns: &'a [Column<'a>],
    /// Made at first use, since most jobs never need some of them.
    evaluators: Vec<Option<Evaluator<'a>>>,
    memory: Memory,
    /// The lanes that wait for each block.
    waiting: Vec<Vec<u32>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        (machine, programs): (&'a Machine, &'a Programs),
        level: Level,
        (tolerance, columns): (Tolerance, &'a [Column]),
        lanes: usize,
    ) -> Self {
        let mut memory = Memory::new(machine.singles.len(), lanes);
        let wanted = [
            (slot::RTOL, tolerance.relative),
            (slot::ATOL, tolerance.absolute),
            (slot::MOST_WORK, tolerance.evaluations as f64),
        ];
        wanted.into_iter().for_each(|(slot, value)| memory.of_mut(slot).fill(value));
        let evaluators = machine.blocks.iter().map(|_| None).collect();
        Self { machine, programs, level, columns, evaluators, memory, waiting: vec![vec![]; machine.blocks.len()] }
    }

    /// Takes some `rows`, counted from `start` and in order, through the machine. Gives their variables, with the rows in
    /// the first lanes, unless the job has been stopped.
    pub fn run(&mut self, (start, rows): (usize, &[u32]), mut tracer: Option<&mut Tracer>) -> Option<&Memory> {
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
                return None;
            }
            let block = (0..blocks).rev().max_by_key(|&block| self.waiting[block].len()).unwrap_or(0);
            std::mem::swap(&mut batch, &mut self.waiting[block]);
            if batch.is_empty() {
                break;
            }
            dispatch!(self.level, simd => serve(simd, self, block, &batch));
            batch.clear();
            if let Some(tracer) = &mut tracer {
                tracer.observe(
                    block,
                    (0..self.machine.singles.len()).map(|variable| self.memory.of(variable)[0]).collect(),
                );
            }
        }
        Some(&self.memory)
    }
}

#[simd]
fn serve<S: Simd>(simd: S, scheduler: &mut Scheduler, at: usize, batch: &[u32]) {
    let Scheduler { machine, programs, level, columns, evaluators, memory, waiting } = scheduler;
    let block = &machine.blocks[at];
    let evaluator = evaluators[at].get_or_insert_with(|| {
        let lanes = if block.quadrature.is_some() { quadrature::lanes(memory.lanes) } else { memory.lanes.min(BATCH) };
        Evaluator::with_lanes(&programs.0[at], *level, columns, lanes)
    });
    if let Some(own) = &block.quadrature {
        quadrature::run(simd, (block, own), evaluator, memory, batch);
        return waiting[own.next].extend(batch);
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
        let next = block.writes.iter().position(|&variable| variable == slot::NEXT).expect("each block names the next");
        send_on(batch, &evaluator.output(next)[..len], waiting);
    }
}

/// Has each lane wait for its `next` block. Few blocks can follow any one, and each gets a pass without a branch.
#[inline(always)]
fn send_on(batch: &[u32], next: &[f64], waiting: &mut [Vec<u32>]) {
    let (least, most) =
        next.iter().fold((u64::MAX, 0), |(least, most), own| (least.min(own.to_bits()), most.max(own.to_bits())));
    for (block, waiting) in waiting.iter_mut().enumerate() {
        let label = block as f64;
        if !(least..=most).contains(&label.to_bits()) {
            continue;
        }
        let count = next.iter().filter(|&&own| own == label).count();
        if count == batch.len() {
            waiting.extend(batch);
        } else if count > 0 {
            let start = waiting.len();
            waiting.resize(start + count + 1, 0);
            let (places, mut used) = (&mut waiting[start..], 0);
            for (&lane, &own) in batch.iter().zip(next) {
                places[used] = lane;
                used += usize::from(own == label);
            }
            waiting.pop();
        }
    }
}
