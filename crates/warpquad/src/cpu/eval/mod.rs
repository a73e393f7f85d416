//! The block interpreter. Each step runs over a block of lanes at once, so that choosing the step costs little.

mod loops;

use std::{cell::Cell, collections::HashMap, sync::Arc};

use fearless_simd::Level;
use loops::LoopProgram;

use super::{
    rows,
    simd::{Line, WIDTH},
    steps::Slots,
};
use crate::{
    formula::{Node, Op, Stage, Tape, routine::Instruction},
    math::rows::Column,
};

/// Lanes in a block. Eight blocks fit in the first-level cache.
pub const BLOCK: usize = 512;

/// A tape with its values assigned to slots. An f32 takes one, and an f64 two in a row. They are used again once their
/// value is dead.
#[derive(Debug, Clone, Default)]
pub struct Program {
    slots: usize,
    constants: Vec<(usize, f64)>,
    short_constants: Vec<(usize, f64)>,
    /// Slots with the index of their column.
    parameters: Vec<(usize, usize)>,
    /// A tape has at most one, unless `shared` has cut it.
    variables: Vec<usize>,
    row_steps: Vec<Instruction>,
    point_steps: Vec<Instruction>,
    /// A step that is a reduction stands for the loop with the number of its first argument.
    loops: Vec<LoopProgram>,
    outputs: Vec<usize>,
    /// Rough nanoseconds for one lane of each stage.
    pub row_cost: f64,
    pub point_cost: f64,
}

impl Program {
    pub fn new(tape: &Tape) -> Self {
        // A constant in f32 is two of them in the bits of an f64.
        let short = |node: &Node| match node {
            Node::Apply(Op::Narrow, ids) => {
                tape.nodes[ids[0]].constant().map(|value| bytemuck::cast([value as f32; 2]))
            }
            _ => None,
        };
        // Outputs, and values that a later stage reads again and again, never die.
        let (mut last_use, loops) = (vec![0; tape.nodes.len()], tape.loops());
        for (id, node) in tape.nodes.iter().enumerate() {
            for &argument in node.arguments().iter().filter(|_| short(node).is_none()) {
                let until = if tape.stages[argument] == tape.stages[id] { id } else { usize::MAX };
                last_use[argument] = last_use[argument].max(until);
            }
        }
        let of_loops = loops.iter().flat_map(|own| own.inputs.iter().chain([&own.count]));
        tape.outputs.iter().chain(of_loops).for_each(|&id| last_use[id] = usize::MAX);

        tape.nodes
            .iter()
            .zip(&mut last_use)
            .filter(|(node, _)| short(node).is_some())
            .for_each(|(_, last)| *last = usize::MAX);

        let (mut program, singles) = (Self::default(), tape.singles());
        let mut slot_of = vec![0; tape.nodes.len()];
        let (mut free, mut routines) = ([vec![], vec![]], HashMap::new());
        for (id, node) in [Stage::Constant, Stage::Row, Stage::Point].into_iter().flat_map(|stage| tape.steps(stage)) {
            if last_use[id] == 0 {
                continue;
            }
            // Leaves are written before their stage starts, so they cannot take over a slot from it.
            let reused = if matches!(node, Node::Apply(..)) && short(node).is_none() {
                free[usize::from(singles[id])].pop()
            } else {
                None
            };
            let slot = reused.unwrap_or(program.slots);
            program.slots = program.slots.max(slot + if singles[id] { 1 } else { 2 });
            slot_of[id] = slot;
            match node {
                Node::Constant(bits) => program.constants.push((slot, f64::from_bits(*bits))),
                _ if let Some(pair) = short(node) => program.short_constants.push((slot, pair)),
                Node::Parameter(index) => program.parameters.push((slot, *index)),
                Node::Variable => program.variables.push(slot),
                Node::Apply(op, ids) => {
                    let mut arguments = [0, 1, 2].map(|at| slot_of[*ids.get(at).unwrap_or(&ids[0])]);
                    if op.is_reduction() {
                        let Some(at) = loops.iter().position(|own| own.reductions[0] == id) else { continue };
                        arguments[0] = at;
                    }
                    let is_row = tape.stages[id] == Stage::Row;
                    let steps = if is_row { &mut program.row_steps } else { &mut program.point_steps };
                    let constants = [0, 1, 2].map(|at| tape.nodes[*ids.get(at)?].constant());
                    let routine = (op.has_routine() && constants.iter().any(Option::is_some)).then(|| {
                        let key = (*op, constants.map(|own| own.map(f64::to_bits)));
                        Arc::clone(routines.entry(key).or_insert_with(|| Arc::new(op.routine_given(constants))))
                    });
                    steps.push(Instruction {
                        routine,
                        op: *op,
                        arguments,
                        result: slot,
                        is_single: singles[id] || singles[ids[0]],
                    });
                    for &argument in ids.iter().filter(|_| !op.is_reduction()) {
                        let free = &mut free[usize::from(singles[argument])];
                        if last_use[argument] == id && !free.contains(&slot_of[argument]) {
                            free.push(slot_of[argument]);
                        }
                    }
                }
            }
        }
        program.loops = loops.iter().map(|own| LoopProgram::new(tape, own, &singles, &slot_of)).collect();
        program.outputs = tape.outputs.iter().map(|&id| slot_of[id]).collect();
        // Loading and storing cost something even when there is no step.
        program.row_cost = tape.cost(Stage::Row) + 1.0;
        program.point_cost = tape.cost(Stage::Point) + 0.2;
        program
    }

    pub fn outputs(&self) -> usize {
        self.outputs.len()
    }
}

/// One thread's slots for a program.
pub struct Evaluator<'a> {
    program: &'a Program,
    pub level: Level,
    pub columns: &'a [Column<'a>],
    /// One for the body of each loop.
    bodies: Vec<Self>,
    slots: Slots,
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a Program, level: Level, columns: &'a [Column]) -> Self {
        Self::with_lanes(program, level, columns, BLOCK)
    }

    pub fn with_lanes(program: &'a Program, level: Level, columns: &'a [Column], lanes: usize) -> Self {
        let width = lanes.div_ceil(2 * WIDTH).max(1);
        let bodies = program.loops.iter().map(|own| own.evaluator(level, columns)).collect();
        let mut evaluator = Self { program, level, columns, bodies, slots: Slots::new(program.slots, width) };
        program.constants.iter().for_each(|&(slot, value)| evaluator.slot_mut(slot).fill(value));
        for &(slot, pair) in &program.short_constants {
            evaluator.slot_mut(slot)[..width * WIDTH].fill(pair);
        }
        evaluator
    }

    /// Puts `lanes` rows from `start` on in the lanes, and runs all that ignores the variable.
    pub fn load_rows(&mut self, start: usize, lanes: usize) {
        let Self { level, columns, .. } = *self;
        self.load_parameters(lanes, |column, values| rows::load(level, (columns, column), start, values));
    }

    /// Lets `fill` write each parameter in `lanes` lanes, and runs all that ignores the variable.
    #[inline(always)]
    pub fn load_parameters(&mut self, lanes: usize, mut fill: impl FnMut(usize, &mut [f64])) {
        self.load_padded(
            lanes,
            #[inline(always)]
            |parameter, values| fill(parameter, &mut values[..lanes]),
        );
    }

    /// The same, where `fill` may also write past the `lanes` that are run.
    #[inline(always)]
    pub fn load_padded(&mut self, lanes: usize, mut fill: impl FnMut(usize, &mut [f64])) {
        for &(slot, parameter) in &self.program.parameters {
            fill(parameter, self.slot_mut(slot));
        }
        self.run(&self.program.row_steps, lanes);
    }

    /// Puts one row in every lane.
    pub fn load_one_row(&mut self, row: usize) {
        self.load_rows(row, 1);
        let lines = 2 * self.slots.width;
        for slot in self.slots.lines_mut(0).chunks_mut(lines) {
            let value = slot[0].0[0];
            slot.fill(Line([value; WIDTH]));
        }
    }

    /// Lets `place` write the variable in `lanes` lanes, and runs all that depends on it.
    #[inline(always)]
    pub fn load_points(&mut self, lanes: usize, place: impl FnOnce(&mut [f64])) {
        if let Some(&slot) = self.program.variables.first() {
            place(&mut self.slot_mut(slot)[..lanes]);
            self.run(&self.program.point_steps, lanes);
        }
    }

    /// The same with several variables. `place` gets the number of each, its lanes, and those of the output that it names.
    #[inline(always)]
    pub fn load_variables(
        &mut self,
        lanes: usize,
        output: impl Fn(usize) -> usize,
        place: impl Fn(usize, &mut [f64], &[f64]),
    ) {
        let width = self.slots.width * WIDTH;
        let all: &mut [f64] = bytemuck::cast_slice_mut(self.slots.lines_mut(0));
        for (at, &slot) in self.program.variables.iter().enumerate() {
            let ranges = [slot, self.program.outputs[output(at)]].map(|slot| slot * width..slot * width + lanes);
            let [own, other] =
                all.get_disjoint_mut(ranges).expect("an output that ignores the variable has its own slot");
            place(at, own, other);
        }
        self.run(&self.program.point_steps, lanes);
    }

    /// All the lanes of one of the tape's outputs.
    #[inline(always)]
    pub fn output(&self, index: usize) -> &[f64] {
        bytemuck::cast_slice(&self.slots.lines(self.program.outputs[index])[..2 * self.slots.width])
    }

    #[inline(always)]
    fn slot_mut(&mut self, slot: usize) -> &mut [f64] {
        let lines = 2 * self.slots.width;
        bytemuck::cast_slice_mut(&mut self.slots.lines_mut(slot)[..lines])
    }

    fn run(&mut self, mut steps: &[Instruction], lanes: usize) {
        while !self.bodies.is_empty()
            && let Some(at) = steps.iter().position(|step| step.op.is_reduction())
        {
            self.slots.run(self.level, (&steps[..at], self.columns), lanes);
            let (own, width) = (steps[at].arguments[0], self.slots.width * WIDTH);
            let slots = Cell::from_mut(bytemuck::cast_slice_mut(self.slots.lines_mut(0))).as_slice_of_cells();
            self.program.loops[own].run(&mut self.bodies[own], (slots, width), lanes);
            steps = &steps[at + 1..];
        }
        self.slots.run(self.level, (steps, self.columns), lanes);
    }
}
