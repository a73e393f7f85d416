//! Tape to CUDA text. Values are named by their place on the tape, so no text of the user's reaches the source.

use super::{compile::Source, rows, tuning};
use crate::{
    formula::{Id, Node, Op, Stage, Tape},
    math::rows::Column,
};

/// `file` with the tape as its `Formula`, which reads `rows` rows of `columns`, `lanes` at a time.
///
/// The constructor runs all that ignores the variable, and `output0(x)`, `output1(x)`... run the rest.
pub fn source(file: &'static str, tape: &Tape, columns: &[Column], rows: usize, lanes: usize) -> Source {
    let mut members = String::new();
    let mut constructor = String::new();
    for (id, node) in tape.steps(Stage::Row) {
        members += &format!("  Pack t{id};\n");
        constructor += &match node {
            Node::Parameter(at) => {
                format!("    t{id} = {}(columns.at[{at}], rows);\n", rows::reader(&columns[*at], rows))
            }
            _ => format!("    {}\n", statement(tape, id)),
        };
    }
    let mut formula =
        format!("struct Formula {{\n{members}  Formula(const Columns& columns, const RowNumbers& rows) {{\n");
    formula += &format!("{constructor}  }}\n");
    for (index, &output) in tape.outputs.iter().enumerate() {
        formula += &format!("  __forceinline__ Pack output{index}(const Pack& x = {{}}) const {{\n");
        for (id, _) in tape.steps(Stage::Point).filter(|_| tape.stages[output] == Stage::Point) {
            formula += &format!("    Pack t{id}; {}\n", statement(tape, id));
        }
        formula +=
            &format!("    Pack result; EACH_LANE result[i] = {};\n    return result;\n  }}\n", lane(tape, output));
    }
    formula += "};\n";

    let calls = tape.ops(Stage::Row).chain(tape.ops(Stage::Point)).filter(|op| op.cost() > Op::Sqrt.cost()).count();
    Source { file, macros: String::new(), formula, is_optimised: tape.nodes.len() <= tuning::MOST_OPTIMISED_STEPS }
        .with("LANES", lanes)
        .with("COLUMNS", columns.len().max(1))
        .with("INLINE_FUNCTIONS", calls <= tuning::MOST_INLINED_CALLS)
        .with("SHARED_EXP_TABLE", tape.ops(Stage::Point).any(|op| op == Op::Exp))
}

/// `file` for a kernel that reads one stored column itself.
pub fn without_formula(file: &'static str, lanes: usize) -> Source {
    Source { file, macros: String::new(), formula: String::new(), is_optimised: true }
        .with("LANES", lanes)
        .with("COLUMNS", 1)
}

fn lane(tape: &Tape, id: Id) -> String {
    match tape.nodes[id] {
        Node::Constant(bits) => format!("__longlong_as_double({bits:#x}ull)"),
        _ => format!("t{id}[i]"),
    }
}

fn statement(tape: &Tape, id: Id) -> String {
    let Node::Apply(op, ids) = &tape.nodes[id] else { return format!("t{id} = x;") };
    let arguments: Vec<_> = ids.iter().map(|&id| lane(tape, id)).collect();
    let value = match op {
        Op::Exp => return format!("t{id} = formula::exp(t{});", ids[0]),
        Op::Negate => format!("-{}", arguments[0]),
        Op::Power => format!("formula::pow({})", arguments.join(", ")),
        _ if Op::function(op.name()).is_some() => format!("formula::{}({})", op.name(), arguments.join(", ")),
        _ => arguments.join(&format!(" {} ", op.name())),
    };
    format!("EACH_LANE t{id}[i] = {value};")
}
