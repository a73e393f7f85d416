//! A very long tape as a table of instructions, and the CUDA function that runs such tables.
//!
//! The time to compile straight code grows faster than its length, and reaches minutes.

use super::spelling::{exact_value, type_name};
use crate::formula::{Id, Node, Op, Tape};

/// An instruction is a case, and then the registers of its result and of three arguments.
const REGISTER_BITS: usize = 14;

/// An operation, whether it takes f32, and whether it gives f32.
type Case = (Op, bool, bool);

#[derive(Default)]
pub struct Interpreter {
    cases: Vec<Case>,
    tables: Vec<String>,
}

/// A register for each step, which is used again once its value is dead, and how many that takes.
fn registers(tape: &Tape) -> (Vec<usize>, usize) {
    let mut last_use = vec![0; tape.nodes.len()];
    for (id, node) in tape.nodes.iter().enumerate() {
        node.arguments().iter().for_each(|&argument| last_use[argument] = id);
    }
    tape.outputs.iter().for_each(|&id| last_use[id] = usize::MAX);
    let (mut of_step, mut free, mut count) = (vec![], vec![], 0);
    for (id, node) in tape.nodes.iter().enumerate() {
        for &argument in node.arguments() {
            if last_use[argument] == id {
                last_use[argument] = 0;
                free.push(of_step[argument]);
            }
        }
        // Leaves are written before the first instruction.
        let register = if matches!(node, Node::Apply(..)) { free.pop() } else { None }.unwrap_or(count);
        count = count.max(register + 1);
        of_step.push(register);
    }
    (of_step, count)
}

impl Interpreter {
    /// Statements that run the tape, given the name of each `leaf`, and the names of its outputs.
    /// `None` if it needs more registers than an instruction can name.
    pub fn run(&mut self, tape: &Tape, leaf: impl Fn(Id) -> String) -> Option<(String, Vec<String>)> {
        let (singles, (registers, count)) = (tape.singles(), registers(tape));
        if count > 1 << REGISTER_BITS {
            return None;
        }
        let (mut text, mut words) = (format!("  double w[{count}];\n"), vec![]);
        for (id, node) in tape.nodes.iter().enumerate() {
            let Node::Apply(op, ids) = node else {
                text += &format!("  w[{}] = {};\n", registers[id], leaf(id));
                continue;
            };
            let case = (*op, singles[ids[0]], singles[id]);
            if !self.cases.contains(&case) {
                self.cases.push(case);
            }
            let number = self.cases.iter().position(|&own| own == case).expect("it has been added");
            let steps = [id].into_iter().chain((0..3).map(|at| ids[at.min(ids.len() - 1)]));
            words.push(steps.fold(number, |word, step| word << REGISTER_BITS | registers[step]).to_string());
        }
        let table = format!("INSTRUCTIONS_{}", self.tables.len());
        self.tables.push(format!("__device__ const u64 {table}[] = {{{}}};\n", words.join(",")));
        text += &format!("  interpret<{REGISTER_BITS}>({table}, {}, w);\n", words.len());
        Some((text, tape.outputs.iter().map(|&id| format!("w[{}]", registers[id])).collect()))
    }

    /// The tables, and the `operate` that `kernels/interpreter.cuh` calls.
    pub fn definitions(&self) -> String {
        let mut text = self.tables.concat() + "inline double operate(int number, double a, double b, double c) {\n";
        text += "  switch (number) {\n";
        for (number, &(op, takes_single, gives_single)) in self.cases.iter().enumerate() {
            let arguments = ["a", "b", "c"].map(|name| format!("{}({name})", type_name(takes_single)));
            let value = exact_value(op, &arguments[..op.arity()], takes_single || gives_single, false);
            text += &format!("  case {number}: return {}({value});\n", type_name(gives_single));
        }
        text + "  }\n  return 0;\n}\n"
    }
}
