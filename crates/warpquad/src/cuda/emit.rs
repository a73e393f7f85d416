//! Tape to CUDA text. Values are named by their place on the tape, so no text of the user's reaches the source.

use super::{
    compile::Source,
    interpreter::Interpreter,
    rows,
    spelling::{exact_value, expression, function, is_costly, type_name},
    tuning,
};
use crate::{
    formula::{
        Id, Node, Op, Stage, Tape,
        routine::{Routine, Stretch},
    },
    math::rows::Column,
    quadrature::Method,
    symbolic::machine::{Block, DONE, Quadrature, Reduction, slot},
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
                format!(
                    "    t{id} = {}(columns.at[{at}], rows);\n",
                    rows::reader(&columns[*at], columns[*at].is_dense(rows))
                )
            }
            _ => format!("    {}\n", statement(tape, id)),
        };
    }
    let mut formula = routines([tape]);
    formula += &format!("struct Formula {{\n{members}  Formula(const Columns& columns, const RowNumbers& rows) {{\n");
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
        .with("COLUMNS", rows::entries(columns))
        .with("INLINE_FUNCTIONS", calls <= tuning::MOST_INLINED_CALLS)
        .with("SHARED_EXP_TABLE", tape.ops(Stage::Point).any(|op| op == Op::Exp))
}

/// `file` for a kernel that reads one stored column itself.
pub fn without_formula(file: &'static str, lanes: usize) -> Source {
    Source { file, macros: String::new(), formula: String::new(), is_optimised: true }
        .with("LANES", lanes)
        .with("COLUMNS", 1)
}

/// `file` with a `Row` of a method's variables, `load` and `store` for it, and each block as `run<BLOCK>`.
pub fn method(file: &'static str, method: &Method, columns: &[Column]) -> Source {
    let Method { machine, results, work, .. } = method;
    let members = machine.singles.iter().enumerate();
    let members: String = members.map(|(at, &is_single)| format!("  {} v{at};\n", type_name(is_single))).collect();
    let mut formula = routines(machine.blocks.iter().map(|block| &block.tape));
    formula += &format!("struct Row {{\n{members}}};\n");
    formula += "inline void load(Row& r, const Columns& columns, const RowNumbers& row) {\n";
    for (at, reader) in columns.iter().map(|column| rows::reader(column, false)).enumerate() {
        formula += &format!("  r.v{} = {reader}(columns.at[{at}], row)[0];\n", slot::PARAMETERS + at);
    }
    formula += "}\ninline void store(const Row& r, Integral* out) {\n";
    for (at, [value, error, word]) in results.iter().map(|result| result.map(|variable| variable.0)).enumerate() {
        formula +=
            &format!("  out[{at}] = {{r.v{value}, r.v{error}, unsigned(r.v{}), unsigned(r.v{word})}};\n", work.0);
    }
    formula += "}\ntemplate <int BLOCK> void run(Row& r, const Job& job);\n";
    let (mut interpreter, mut blocks) = (Interpreter::default(), String::new());
    for (at, block) in machine.blocks.iter().enumerate() {
        let body = body(block, &mut interpreter);
        blocks += &format!("template <> BLOCK_FUNCTION void run<{at}>(Row& r, const Job& job) {{\n{body}}}\n");
    }
    formula += &(interpreter.definitions() + &blocks);
    let quadratures = machine.blocks.iter().enumerate().filter(|(_, block)| block.quadrature.is_some());
    Source { file, macros: String::new(), formula, is_optimised: true }
        .with("LANES", 1)
        .with("COLUMNS", rows::entries(columns))
        .with("INLINE_FUNCTIONS", true)
        .with("SHARED_EXP_TABLE", false)
        .with("PARTS", results.len())
        .with("BLOCKS", machine.blocks.len())
        .with("SAMPLING_BLOCK", quadratures.map(|(at, _)| at).next().expect("a method samples"))
        .with("NEXT", format!("v{}", slot::NEXT))
        .with("DONE", DONE.0)
}

/// A function for each routine that the tapes call.
fn routines<'a>(tapes: impl IntoIterator<Item = &'a Tape>) -> String {
    let mut called = Vec::new();
    for op in tapes.into_iter().flat_map(|tape| tape.ops(Stage::Row).chain(tape.ops(Stage::Point))) {
        called.extend((op.has_routine() && !called.contains(&op)).then_some(op));
    }
    let mut text = String::from(if called.is_empty() { "" } else { "#include \"steps.cuh\"\n" });
    for op in called {
        let Routine { slots, constants, stretches, result } = op.routine();
        let word = |slot: usize| {
            constants.iter().find(|own| own.0 == slot).map_or(format!("s{slot}"), |own| number(own.1.to_bits()))
        };
        let declared =
            |slots: std::ops::Range<usize>, form: fn(usize) -> String| slots.map(form).collect::<Vec<_>>().join(", ");
        let arguments = declared(0..op.arity(), |slot| format!("double s{slot}"));
        text += &format!("namespace formula {{ static __noinline__ double {}({arguments}) {{\n", function(op));
        text += &format!("  double {};\n", declared(op.arity()..*slots, |slot| format!("s{slot} = 0")));
        for (at, Stretch { steps, unless }) in stretches.iter().enumerate() {
            text += &format!("stretch{at}:\n");
            for step in steps {
                let value = exact_value(step.op, &step.arguments.map(word)[..step.op.arity()], false, false);
                text += &format!("  s{} = {value};\n", step.result);
            }
            text.extend(unless.map(|(slot, next)| format!("  if ({} == 0) goto stretch{next};\n", word(slot))));
        }
        text += &format!("  return s{result};\n}} }}\n");
    }
    text
}

/// What a step of a machine's block is called.
fn name(tape: &Tape, id: Id) -> String {
    match tape.nodes[id] {
        Node::Constant(bits) => number(bits),
        Node::Parameter(slot::POINT) => "point".into(),
        Node::Parameter(slot::RTOL) => "job.rtol".into(),
        Node::Parameter(slot::ATOL) => "job.atol".into(),
        Node::Parameter(slot::MOST_WORK) => "job.most_work".into(),
        _ => format!("t{id}"),
    }
}

/// A statement for each step of the block, and the names of its outputs.
fn straight(Block { tape, quadrature, .. }: &Block) -> (String, Vec<String>) {
    // Only short sampling repays a copy of each function, and can own up to a quick one's failure.
    let is_sampling = quadrature.is_some() && !tape.ops(Stage::Row).any(|op| op == Op::Scale);
    let inlines = is_sampling && tape.ops(Stage::Row).filter(is_costly).count() <= tuning::MOST_INLINED_CALLS;
    let (is_compared, singles) = (compared(tape), tape.singles());
    let is_quick = |id: Id| is_sampling && !is_compared[id] && !singles[id];
    let mut steps = String::new();
    for (id, node) in tape.nodes.iter().enumerate() {
        let Node::Apply(op, ids) = node else { continue };
        let arguments: Vec<_> = ids.iter().map(|&id| name(tape, id)).collect();
        let value = match op {
            Op::Divide
                if is_quick(id)
                    && let Node::Apply(Op::Sqrt, squares) = &tape.nodes[ids[1]] =>
            {
                format!("{} * formula::quick_inverse_root({})", arguments[0], name(tape, squares[0]))
            }
            Op::Sin if is_quick(id) => format!("formula::quick_sin({})", arguments[0]),
            Op::Divide if is_quick(id) => format!("formula::quick_quotient({})", arguments.join(", ")),
            Op::Sqrt if is_quick(id) => format!("formula::quick_sqrt({})", arguments[0]),
            _ => exact_value(*op, &arguments, singles[ids[0]] || singles[id], inlines),
        };
        steps += &format!("  const {} t{id} = {value};\n", type_name(singles[id]));
    }
    (steps, tape.outputs.iter().map(|&id| name(tape, id)).collect())
}

fn body(block @ Block { tape, writes, quadrature }: &Block, interpreter: &mut Interpreter) -> String {
    let load = |(id, node): (Id, &Node)| match node {
        Node::Parameter(slot) => format!("  const double t{id} = r.v{slot};\n"),
        _ => String::new(),
    };
    let loads: String = tape.nodes.iter().enumerate().map(load).collect();
    let is_long = tape.nodes.len() > tuning::MOST_COMPILED_STEPS;
    let interpreted = is_long.then(|| interpreter.run(tape, |id| name(tape, id))).flatten();
    let (steps, outputs) = interpreted.unwrap_or_else(|| straight(block));
    let Some(Quadrature { reductions, next }) = quadrature else {
        return writes
            .iter()
            .zip(outputs)
            .fold(loads + &steps, |text, (slot, value)| text + &format!("  r.v{slot} = {value};\n"));
    };
    let are_largest: Vec<_> = reductions.iter().map(|&own| (own == Reduction::Largest).to_string()).collect();
    let rule = [slot::NODES, slot::OCTAVES, slot::SCALE, slot::OFFSET].map(|slot| format!("r.v{slot}")).join(", ");
    let mut text = format!(
        "{loads}  const auto sums = quadrature<{}>(job, {rule}, [&](double point) {{\n",
        are_largest.join(", ")
    );
    text += &format!("{steps}  return Terms<{}>{{{{{}}}}};\n  }});\n", outputs.len(), outputs.join(", "));
    text.extend(writes.iter().enumerate().map(|(at, slot)| format!("  r.v{slot} = sums.of[{at}];\n")));
    text + &format!("  r.NEXT = {next};\n")
}

/// Whether each step feeds a comparison or a floor, which would swallow the NaN by which a quick function owns up.
fn compared(tape: &Tape) -> Vec<bool> {
    let mut is_compared = vec![false; tape.nodes.len()];
    for (id, node) in tape.nodes.iter().enumerate().rev() {
        if is_compared[id]
            || matches!(node, Node::Apply(Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual | Op::Floor, _))
        {
            node.arguments().iter().for_each(|&argument| is_compared[argument] = true);
        }
    }
    is_compared
}

fn number(bits: u64) -> String {
    format!("__longlong_as_double({bits:#x}ull)")
}

fn lane(tape: &Tape, id: Id) -> String {
    if let Node::Constant(bits) = tape.nodes[id] { number(bits) } else { format!("t{id}[i]") }
}

fn statement(tape: &Tape, id: Id) -> String {
    match &tape.nodes[id] {
        Node::Apply(Op::Exp, ids) => format!("t{id} = formula::exp(t{});", ids[0]),
        Node::Apply(op, ids) => {
            let arguments: Vec<_> = ids.iter().map(|&id| lane(tape, id)).collect();
            format!("EACH_LANE t{id}[i] = {};", expression(*op, &arguments, "formula"))
        }
        _ => format!("t{id} = x;"),
    }
}
