//! A loop over data. Its data go in the lanes, one row or point after another, so a lone integral is quick too.

use std::cell::Cell;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{Evaluator, Program};
use crate::{
    cpu::simd::{Vector, WIDTH},
    formula::{Id, Loop, Node, Op, Tape},
    math::{
        rows::{Column, Values},
        table::Words,
        watch,
    },
};

/// More data at once would outgrow the first-level cache.
const DATA_AT_ONCE: usize = 128;

/// Where the body of a loop finds one of its parameters. Each names a slot of the program round it.
#[derive(Debug, Clone, Copy)]
enum Input {
    Double(usize),
    Single(usize),
    DataOf(usize),
}

#[derive(Debug, Clone)]
pub struct LoopProgram {
    body: Program,
    inputs: Vec<Input>,
    count: usize,
    /// Each reduction with its slot.
    results: Vec<(Op, usize)>,
}

impl LoopProgram {
    pub fn new(tape: &Tape, own: &Loop, singles: &[bool], slot_of: &[usize]) -> Self {
        let (mut nodes, mut inputs, mut moved) = (vec![], vec![], vec![0; tape.nodes.len()]);
        for &id in own.inputs.iter().chain(&own.body) {
            let mut input = |input| (inputs.push(input), Node::Parameter(inputs.len() - 1)).1;
            let node = match &tape.nodes[id] {
                Node::Constant(_) => tape.nodes[id].clone(),
                Node::Apply(Op::Datum, table) => input(Input::DataOf(slot_of[table[0]])),
                Node::Apply(op, ids) if tape.is_per_datum[id] => {
                    Node::Apply(*op, ids.iter().map(|&id| moved[id]).collect())
                }
                _ if singles[id] => {
                    nodes.push(input(Input::Single(slot_of[id])));
                    Node::Apply(Op::Narrow, vec![nodes.len() - 1])
                }
                _ => input(Input::Double(slot_of[id])),
            };
            moved[id] = nodes.len();
            nodes.push(node);
        }
        let terms: Vec<Id> = own.reductions.iter().map(|&id| moved[tape.nodes[id].arguments()[0]]).collect();
        let result = |&id: &Id| {
            (if matches!(tape.nodes[id], Node::Apply(Op::Most, _)) { Op::Most } else { Op::Total }, slot_of[id])
        };
        Self {
            body: Program::new(&Tape::of_needed(nodes, &terms, vec![])),
            inputs,
            count: slot_of[own.count],
            results: own.reductions.iter().map(result).collect(),
        }
    }

    pub fn evaluator<'a>(&'a self, level: Level, columns: &'a [Column]) -> Evaluator<'a> {
        Evaluator::with_lanes(&self.body, level, columns, DATA_AT_ONCE)
    }

    /// `slots` are those of the program round it, each `width` numbers long.
    pub fn run(&self, body: &mut Evaluator, (slots, width): (&[Cell<f64>], usize), lanes: usize) {
        dispatch!(body.level, simd => run(simd, self, body, (slots, width), lanes));
    }
}

#[simd]
fn run<S: Simd>(simd: S, own: &LoopProgram, body: &mut Evaluator, (slots, width): (&[Cell<f64>], usize), lanes: usize) {
    let (columns, zero) = (body.columns, Vector::splat(simd, 0.0));
    let places = Vector::load_array(simd, std::array::from_fn(|at| at as f64));
    let mut totals = vec![];
    for lane in (0..lanes).take_while(|_| watch::goes_on()) {
        let read = |slot: usize| slots[slot * width + lane].get();
        let count = read(own.count) as usize;
        totals.clear();
        totals.extend(
            own.results.iter().map(|result| [zero + if result.0 == Op::Most { f64::NEG_INFINITY } else { 0.0 }, zero]),
        );
        for start in (0..count).step_by(DATA_AT_ONCE) {
            let len = DATA_AT_ONCE.min(count - start);
            body.load_parameters(
                len,
                #[inline(always)]
                |at, values| match own.inputs[at] {
                    Input::DataOf(table) if let Values::Table(words) = columns[read(table) as usize].values => {
                        let words = Words(words.on_host());
                        values.iter_mut().zip(words.data(start)).for_each(|(value, datum)| *value = datum);
                    }
                    Input::Single(slot) => {
                        values
                            .fill(bytemuck::cast::<_, [f32; 2]>(slots[slot * width + lane / 2].get())[lane % 2].into());
                    }
                    Input::Double(slot) | Input::DataOf(slot) => values.fill(read(slot)),
                },
            );
            for (output, (&(op, _), [total, lost])) in own.results.iter().zip(&mut totals).enumerate() {
                for (at, terms) in (0..len).step_by(WIDTH).zip(body.output(output).as_chunks().0) {
                    let (counts, terms) = (places.simd_lt((len - at) as f64), Vector::load_array_ref(simd, terms));
                    if op == Op::Most {
                        *total = (counts & (terms.simd_gt(*total) | !terms.simd_eq(terms))).select(terms, *total);
                        continue;
                    }
                    let terms = counts.select(terms, zero);
                    let (sum, taken) = (*total + terms, (*total + terms) - *total);
                    (*total, *lost) = (sum, *lost + ((*total - (sum - taken)) + (terms - taken)));
                }
            }
        }
        for (&(op, slot), [total, lost]) in own.results.iter().zip(&totals) {
            let lost = lost.iter().map(|&lost| Op::Finite.apply([lost; 3])).filter(|_| op == Op::Total);
            slots[slot * width + lane].set(op.reduce(total.iter().copied().chain(lost)));
        }
    }
}
