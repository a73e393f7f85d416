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
        Id, Loop, Node, Op, Stage, Tape,
        routine::{Routine, Stretch},
    },
    math::{array::ElementType, rows::Column, scan::Half},
    quadrature::Method,
    symbolic::{
        fits_single, is_truth,
        machine::{Block, DONE, Quadrature, slot},
    },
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
    Source::new(file, formula, tape.nodes.len() <= tuning::MOST_OPTIMISED_STEPS)
        .sharing::<rows::ColumnArgument>("Column")
        .with("LANES", lanes)
        .with("COLUMNS", rows::entries(columns))
        .with("INLINE_FUNCTIONS", calls <= tuning::MOST_INLINED_CALLS)
        .with("SHARED_EXP_TABLE", tape.ops(Stage::Point).any(|op| op == Op::Exp))
}

/// `file` for a kernel that adds one stored column, whose words may be the bits of a `half`.
pub fn of_stored(file: &'static str, lanes: usize, (element, half): (ElementType, Option<Half>)) -> Source {
    let term_of = half.map_or("as_stored".into(), |half| format!("as_{half:?}").to_lowercase());
    without_formula(file, lanes).with("STORED", rows::c_type(element)).with("TERM_OF", term_of)
}

/// `file` for a kernel that reads its arrays itself.
pub fn without_formula(file: &'static str, lanes: usize) -> Source {
    Source::new(file, String::new(), true).with("LANES", lanes).with("COLUMNS", 1)
}

/// `file` with a `Row` of a method's variables, `load` and `store` for it, and each block as `run<BLOCK>`.
///
/// It reads the columns more quickly if all that are stored `are_dense`. A block that does not sample is
/// interpreted if it has more than the `most_steps`. That changes no bit of it.
pub fn method(
    file: &'static str,
    method: &Method,
    (columns, are_dense): (&[Column], bool),
    most_steps: usize,
) -> Source {
    let Method { machine, results, work, .. } = method;
    let members = machine.singles.iter().enumerate();
    let members: String = members.map(|(at, &is_single)| format!("  {} v{at};\n", type_name(is_single))).collect();
    let mut formula = routines(machine.blocks.iter().map(|block| &block.tape));
    formula += &format!("struct Row {{\n{members}}};\n");
    formula += "inline void load(Row& r, const Columns& columns, const RowNumbers& row) {\n";
    for (at, reader) in columns.iter().map(|column| rows::reader(column, are_dense)).enumerate() {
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
        let body = body(block, &mut interpreter, most_steps);
        blocks += &format!("template <> BLOCK_FUNCTION void run<{at}>(Row& r, const Job& job) {{\n{body}}}\n");
    }
    formula += &(interpreter.definitions() + &blocks);
    let quadratures = machine.blocks.iter().enumerate().filter(|(_, block)| block.quadrature.is_some());
    Source::new(file, formula, true)
        .sharing::<rows::ColumnArgument>("Column")
        .with("LANES", 1)
        .with("COLUMNS", rows::entries(columns))
        .with("INLINE_FUNCTIONS", true)
        .with("SHARED_EXP_TABLE", false)
        .with("PARTS", results.len())
        .with("BLOCKS", machine.blocks.len())
        .with("SAMPLING_BLOCK", quadratures.map(|(at, _)| at).next().unwrap_or(0))
        .with("NEXT", format!("v{}", slot::NEXT))
        .with("DONE", DONE.0)
}

/// A function for each routine that the tapes call.
fn routines<'a>(tapes: impl IntoIterator<Item = &'a Tape>) -> String {
    let (mut called, mut has_loops) = (Vec::new(), false);
    for op in tapes.into_iter().flat_map(|tape| tape.ops(Stage::Row).chain(tape.ops(Stage::Point))) {
        has_loops |= op.is_reduction();
        called.extend((op.has_routine() && !called.contains(&op)).then_some(op));
    }
    let mut text = String::from(if called.is_empty() && !has_loops { "" } else { "#include \"steps.cuh\"\n" });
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

/// Only plain sampling repays a copy of each function, and can own up to a quick one's failure.
fn is_sampling(Block { tape, quadrature, .. }: &Block) -> bool {
    quadrature.is_some() && !tape.ops(Stage::Row).any(|op| op == Op::Scale)
}

/// A statement for each step of the block, and the names of its outputs.
fn straight(block @ Block { tape, .. }: &Block) -> (String, Vec<String>) {
    let is_sampling = is_sampling(block);
    let inlines = is_sampling && tape.ops(Stage::Row).filter(is_costly).count() <= tuning::MOST_INLINED_CALLS;
    let (is_compared, singles) = (compared(tape), tape.singles());
    let choices = narrowed_choices(tape, &singles);
    let in_single = |id: Id| match &tape.nodes[id] {
        Node::Constant(bits) => format!("float({})", number(*bits)),
        _ => format!("choice{id}"),
    };
    let is_quick = |id: Id| is_sampling && !is_compared[id] && !singles[id];
    let statement = |id: Id| {
        let Node::Apply(op, ids) = &tape.nodes[id] else { return String::new() };
        let arguments: Vec<_> = ids.iter().map(|&id| name(tape, id)).collect();
        let value = match op {
            Op::Narrow | Op::Shorten if choices[ids[0]] => in_single(ids[0]),
            Op::Divide
                if is_quick(id)
                    && let Node::Apply(Op::Sqrt, squares) = &tape.nodes[ids[1]] =>
            {
                format!("{} * formula::quick_inverse_root({})", arguments[0], name(tape, squares[0]))
            }
            Op::Sin | Op::Expm1 | Op::Sqrt if is_quick(id) => format!("formula::quick_{}({})", op.name(), arguments[0]),
            Op::Divide if is_quick(id) => format!("formula::quick_quotient({})", arguments.join(", ")),
            // A plan has few of these, and a call would have it put its registers away.
            Op::Scale | Op::Exponent => exact_value(*op, &arguments, false, block.quadrature.is_none()),
            _ => exact_value(*op, &arguments, singles[ids[0]] || singles[id], inlines),
        };
        let step = format!("  const {} t{id} = {value};\n", type_name(singles[id]));
        match ids[..] {
            _ if !choices[id] => step,
            [_, a, b] => {
                step + &format!(
                    "  const float choice{id} = {} != 0 ? {} : {};\n",
                    arguments[0],
                    in_single(a),
                    in_single(b)
                )
            }
            _ => step + &format!("  const float choice{id} = t{id} != 0;\n"),
        }
    };
    let (mut steps, loops) = (String::new(), tape.loops());
    for id in (0..tape.nodes.len()).filter(|&id| !tape.is_per_datum[id]) {
        if let Some(own) = loops.iter().find(|own| own.reductions[0] == id) {
            steps += &pass_over_data(tape, own, |id| name(tape, id), statement);
        }
        steps +=
            &if tape.nodes[id].is_reduction() { format!("  const double t{id} = r{id};\n") } else { statement(id) };
    }
    (steps, tape.outputs.iter().map(|&id| name(tape, id)).collect())
}

/// The f64 steps that only choose among constants, as a comparison does, and are wanted in f32. They choose again there.
///
/// To convert the choice is slower, and NVRTC 12.8 to 13.0 can take two such conversions for the same one.
fn narrowed_choices(tape: &Tape, singles: &[bool]) -> Vec<bool> {
    let mut is_choice = Vec::with_capacity(tape.nodes.len());
    for (node, &is_single) in tape.nodes.iter().zip(singles) {
        is_choice.push(match node {
            Node::Constant(bits) => fits_single(f64::from_bits(*bits)),
            Node::Apply(Op::Where | Op::Either, ids) => !is_single && is_choice[ids[1]] && is_choice[ids[2]],
            Node::Apply(op, _) => !is_single && is_truth(*op),
            _ => false,
        });
    }
    let mut is_wanted = vec![false; tape.nodes.len()];
    for (id, node) in tape.nodes.iter().enumerate().rev() {
        match node {
            Node::Apply(Op::Narrow | Op::Shorten, ids) => is_wanted[ids[0]] = is_choice[ids[0]],
            Node::Apply(Op::Where | Op::Either, ids) if is_wanted[id] => {
                ids[1..].iter().for_each(|&branch| is_wanted[branch] = true);
            }
            _ => {}
        }
    }
    is_wanted
}

/// Leaves each reduction in `r` and its number.
fn pass_over_data(tape: &Tape, own: &Loop, name: impl Fn(Id) -> String, statement: impl Fn(Id) -> String) -> String {
    let (mut before, mut inside) = (String::new(), own.body.iter().map(|&id| statement(id)).collect::<String>());
    for &id in &own.reductions {
        let Node::Apply(op, ids) = &tape.nodes[id] else { continue };
        before += &format!("  {op:?} r{id};\n");
        inside += &format!("  r{id}.add({});\n", name(ids[0]));
    }
    format!("{before}  for (int at = 0, count = {}; at < count; at++) {{\n{inside}  }}\n", name(own.count))
}

fn body(
    block @ Block { tape, writes, quadrature }: &Block,
    interpreter: &mut Interpreter,
    most_steps: usize,
) -> String {
    let load = |(id, node): (Id, &Node)| match node {
        Node::Parameter(slot) => format!("  const double t{id} = r.v{slot};\n"),
        _ => String::new(),
    };
    let loads: String = tape.nodes.iter().enumerate().map(load).collect();
    let most_steps = if is_sampling(block) { tuning::MOST_COMPILED_STEPS } else { most_steps };
    let is_long = tape.nodes.len() > most_steps && !tape.nodes.iter().any(Node::is_reduction);
    let interpreted = is_long.then(|| interpreter.run(tape, |id| name(tape, id))).flatten();
    let (steps, outputs) = interpreted.unwrap_or_else(|| straight(block));
    let Some(Quadrature { reductions, next }) = quadrature else {
        return writes
            .iter()
            .zip(outputs)
            .fold(loads + &steps, |text, (slot, value)| text + &format!("  r.v{slot} = {value};\n"));
    };
    let reductions: Vec<_> = reductions.iter().map(|own| format!("Reduction::{own:?}")).collect();
    let rule = [slot::NODES, slot::OCTAVES, slot::SCALE, slot::OFFSET].map(|slot| format!("r.v{slot}")).join(", ");
    let mut text =
        format!("{loads}  const auto sums = quadrature<{}>(job, {rule}, [&](double point) {{\n", reductions.join(", "));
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
    match tape.nodes[id] {
        Node::Constant(bits) => number(bits),
        _ if tape.is_per_datum[id] => format!("t{id}"),
        _ => format!("t{id}[i]"),
    }
}

fn statement(tape: &Tape, id: Id) -> String {
    match &tape.nodes[id] {
        Node::Apply(op, ids) if tape.is_per_datum[id] => {
            let arguments: Vec<_> = ids.iter().map(|&id| lane(tape, id)).collect();
            format!("  const double t{id} = {};\n", exact_value(*op, &arguments, false, true))
        }
        Node::Apply(op, _) if op.is_reduction() => {
            let own = tape.loops().into_iter().find(|own| own.reductions.contains(&id)).expect("it is in one");
            let own = Loop { reductions: vec![id], ..own };
            let pass = pass_over_data(tape, &own, |id| lane(tape, id), |id| statement(tape, id));
            format!("EACH_LANE {{\n{pass}  t{id}[i] = r{id};\n}}")
        }
        Node::Apply(Op::Exp, ids) => format!("t{id} = formula::exp(t{});", ids[0]),
        Node::Apply(op, ids) => {
            let arguments: Vec<_> = ids.iter().map(|&id| lane(tape, id)).collect();
            format!("EACH_LANE t{id}[i] = {};", expression(*op, &arguments, "formula"))
        }
        _ => format!("t{id} = x;"),
    }
}
