//! Adaptive integration on the CPU. Many rows are in flight, and each round runs one routine for all that need it.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Cpu,
    eval::{Evaluator, Program},
    march::March,
    rows,
    simd::{Vector, WIDTH, fma},
};
use crate::{
    formula::analysis::{Analysis, Routine, slot},
    math::{
        adaptive::{Integral, Tolerance, Trace},
        panel::{NODES, PROFILE_NODES, Sums, TABLES},
        rows::Column,
        watch,
    },
};

/// Rows in flight on one thread.
const FLIGHT: usize = 128;
/// Panels that fill a block.
const PANELS: usize = 8;
/// The most rows that one thread takes at once.
const PIECE: usize = 2048;

#[derive(Debug, Clone)]
pub struct Programs {
    pub analysis: Analysis,
    programs: [Program; Routine::ALL.len()],
}

impl Programs {
    pub fn new(analysis: Analysis) -> Self {
        Self { programs: analysis.tapes.each_ref().map(Program::new), analysis }
    }

    /// Rough nanoseconds on one core for an evaluation, with its share of all else.
    pub fn evaluation_cost(&self) -> f64 {
        let cost = |routine: Routine| self.programs[routine as usize].row_cost;
        cost(Routine::Sample) + (2.0 * cost(Routine::Guard) + cost(Routine::Noise)) / NODES as f64 + 4.0
    }
}

/// `out` has a place for each part of each row.
pub fn integrate(cpu: &Cpu, programs: &Programs, tolerance: Tolerance, columns: &[Column], out: &mut [Integral]) {
    let parts = programs.analysis.traits.parts;
    let rows = out.len() / parts;
    if rows == 1 {
        return Flight::new(programs, cpu.level, (tolerance, columns), 1).run(0, out);
    }
    // Rows differ widely in cost, so each thread gets several pieces.
    let piece = if cpu.threads() == 1 { PIECE } else { rows.div_ceil(8 * cpu.threads()).min(PIECE) };
    cpu.for_each_piece(
        out,
        (piece * parts, piece as f64 * 500.0 * programs.evaluation_cost()),
        || Flight::new(programs, cpu.level, (tolerance, columns), piece.min(rows).min(FLIGHT)),
        |flight, start, out| flight.run(start / parts, out),
    );
}

/// Of the row's first part.
pub fn trace(cpu: &Cpu, programs: &Programs, tolerance: Tolerance, columns: &[Column], row: usize) -> Trace {
    let mut flight = Flight::new(programs, cpu.level, (tolerance, columns), 1);
    flight.marches[0].trace = Some(Box::default());
    let mut out = vec![Integral::default(); programs.analysis.traits.parts];
    flight.run(row, &mut out);
    Trace { integral: out[0], ..*flight.marches[0].trace.take().unwrap_or_default() }
}

struct Flight<'a> {
    programs: &'a Programs,
    level: Level,
    columns: &'a [Column<'a>],
    /// Made at first use, since most jobs never need some of them.
    evaluators: [Option<Evaluator<'a>>; Routine::ALL.len()],
    marches: Vec<March>,
    /// For each slot from the parameters on, its value in each lane.
    memory: Vec<f64>,
    /// The lanes that wait for each routine, and last those that are done.
    waiting: [Vec<usize>; Routine::ALL.len() + 1],
}

const DONE: usize = Routine::ALL.len();

impl<'a> Flight<'a> {
    fn new(
        programs: &'a Programs,
        level: Level,
        (tolerance, columns): (Tolerance, &'a [Column]),
        lanes: usize,
    ) -> Self {
        Self {
            programs,
            level,
            columns,
            evaluators: Default::default(),
            marches: vec![March::new(tolerance, programs.analysis.traits); lanes],
            memory: vec![0.0; (programs.analysis.slots - slot::PARAMETERS) * lanes],
            waiting: Default::default(),
        }
    }

    fn run(&mut self, start: usize, out: &mut [Integral]) {
        let (columns, parts) = (self.columns, self.programs.analysis.traits.parts);
        let (lanes, rows) = (self.marches.len(), out.len() / parts);
        let mut parameters = vec![0.0; columns.len() * rows];
        for (at, values) in parameters.chunks_mut(rows).enumerate() {
            rows::load(self.level, (columns, at), start, values);
        }
        let (mut row_of, mut next_rows) = (vec![None; lanes], 0..rows);
        let mut batch = Vec::with_capacity(lanes);
        self.waiting[DONE].extend(0..lanes);
        for round in 1u64.. {
            if round % 64 == 0 && !watch::goes_on() {
                return self.waiting.iter_mut().for_each(Vec::clear);
            }
            while let Some(lane) = self.waiting[DONE].pop() {
                if let Some(row) = row_of[lane] {
                    out[row * parts..].iter_mut().zip(self.marches[lane].results()).for_each(|(out, own)| *out = own);
                }
                row_of[lane] = next_rows.next();
                if let Some(row) = row_of[lane] {
                    (0..columns.len()).for_each(|at| self.memory[at * lanes + lane] = parameters[at * rows + row]);
                    self.marches[lane].start();
                    self.waiting[Routine::Segment as usize].push(lane);
                }
            }
            // The longest queue spreads the cost of choosing each step over the most lanes.
            let routine = Routine::ALL.into_iter().max_by_key(|&routine| self.waiting[routine as usize].len());
            let Some(routine) = routine.filter(|&routine| !self.waiting[routine as usize].is_empty()) else { return };
            std::mem::swap(&mut batch, &mut self.waiting[routine as usize]);
            dispatch!(self.level, simd => serve(simd, self, routine, &batch));
            batch.clear();
        }
    }
}

/// Runs `routine` for the lanes in `batch`, and resumes them.
#[simd]
fn serve<S: Simd>(simd: S, flight: &mut Flight, routine: Routine, batch: &[usize]) {
    let Flight { programs, level, columns, evaluators, marches, memory, waiting } = flight;
    let (marches, memory) = (&mut marches[..], &mut memory[..]);
    let mut requeue = |march: &March, lane: usize| waiting[march.needs.map_or(DONE, |next| next as usize)].push(lane);
    let (lanes, is_sampling) = (marches.len(), matches!(routine, Routine::Sample | Routine::Rescue));
    let evaluator = evaluators[routine as usize].get_or_insert_with(|| {
        let width = if is_sampling { lanes.min(PANELS) * NODES } else { lanes };
        Evaluator::with_lanes(&programs.programs[routine as usize], *level, columns, width)
    });
    let tables = &*TABLES;
    let stored = |slot: usize| (slot - slot::PARAMETERS) * lanes;
    if is_sampling {
        for batch in batch.chunks(PANELS) {
            evaluator.load_parameters(
                batch.len() * NODES,
                #[inline(always)]
                |slot, values| {
                    for (values, &lane) in values.as_chunks_mut::<NODES>().0.iter_mut().zip(batch) {
                        let (panel, entries) = (marches[lane].panel, &tables.nodes[marches[lane].panel.octaves]);
                        match slot {
                            slot::NEAR => (0..NODES).for_each(|node| values[node] = panel.place(entries[node]).0),
                            slot::FAR => (0..NODES).for_each(|node| values[node] = panel.place(entries[node]).1),
                            _ if slot < slot::PARAMETERS => *values = [marches[lane].inputs[slot]; NODES],
                            _ => *values = [memory[stored(slot) + lane]; NODES],
                        }
                    }
                },
            );
            for (at, &lane) in batch.iter().enumerate() {
                let (march, is_rescue) = (&mut marches[lane], routine == Routine::Rescue);
                let of_panel = |output: usize| &evaluator.output(output).as_chunks::<NODES>().0[at];
                for part in march.active.clone() {
                    let (panel, mut terms) = (march.panel, *of_panel(if is_rescue { 2 * part } else { part }));
                    if !is_rescue {
                        terms
                            .iter_mut()
                            .zip(&tables.nodes[panel.octaves])
                            .for_each(|(term, &entry)| *term *= panel.place(entry).1);
                    }
                    march.take_sums(part, sums(simd, &terms), is_rescue.then(|| of_panel(2 * part + 1)));
                }
                march.resume_with_samples(is_rescue);
                requeue(march, lane);
            }
        }
        return;
    }
    evaluator.load_parameters(batch.len(), |slot, values| {
        if slot < slot::PARAMETERS {
            values.iter_mut().zip(batch).for_each(|(value, &lane)| *value = marches[lane].inputs[slot]);
        } else {
            let stored = &memory[stored(slot)..][..lanes];
            values.iter_mut().zip(batch).for_each(|(value, &lane)| *value = stored[lane]);
        }
    });
    if routine == Routine::Anchor {
        for (output, slot) in (Routine::ANCHOR_ANSWERS..).zip(programs.analysis.first_kept..programs.analysis.slots) {
            let stored = &mut memory[stored(slot)..][..lanes];
            evaluator.output(output).iter().zip(batch).for_each(|(value, &lane)| stored[lane] = *value);
        }
    }
    let read = evaluator.reader();
    for (at, &lane) in batch.iter().enumerate() {
        marches[lane].resume(
            routine,
            #[inline(always)]
            |answer| read(answer, at),
        );
        requeue(&marches[lane], lane);
    }
}

/// The order of additions is the same at every SIMD level.
#[inline(always)]
fn sums<S: Simd>(simd: S, terms: &[f64; NODES]) -> Sums {
    let load = |values: &[f64; NODES], at: usize| Vector::load_array_ref(simd, &values.as_chunks::<WIDTH>().0[at]);
    let weigh = |[a, b, c, d]: [Vector<S>; 4], weights: &[f64; NODES]| {
        let sum = fma(b, load(weights, 1), a * load(weights, 0));
        let sum = fma(d, load(weights, 3), fma(c, load(weights, 2), sum));
        let (low, high) = sum.split();
        let (low, high) = (low + high).split();
        let pair = low + high;
        pair[0] + pair[1]
    };
    let (values, weights) = ([load(terms, 0), load(terms, 1), load(terms, 2), load(terms, 3)], &TABLES.weights);
    let sizes = [values[0].abs(), values[1].abs(), values[2].abs(), values[3].abs()];
    let (low, high) = sizes[0].max(sizes[1]).max(sizes[2].max(sizes[3])).split();
    let (low, high) = low.max(high).split();
    let pair = low.max(high);
    let peak = pair[0].max(pair[1]);
    let at_peak = |at: usize| sizes[at].simd_eq(peak).to_bitmask() << (WIDTH * at);
    Sums {
        value: weigh(values, &weights[0]),
        mass: weigh(sizes, &weights[0]),
        last: weigh(values, &weights[1]).abs() + weigh(values, &weights[2]).abs(),
        earlier: weigh(values, &weights[3]).abs() + weigh(values, &weights[4]).abs(),
        peak_node: (at_peak(0) | at_peak(1) | at_peak(2) | at_peak(3) | 1 << (NODES - 1)).trailing_zeros() as usize,
        peak,
        profile: [terms[PROFILE_NODES[0]], terms[PROFILE_NODES[1]], terms[PROFILE_NODES[2]]],
    }
}
