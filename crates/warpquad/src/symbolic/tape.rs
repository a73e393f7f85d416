//! From values in a graph to a tape.

use foldhash::HashMap;

use super::{Step, Value, below};
use crate::formula::{Id, Node, Op, Tape};

/// The input that a tape takes as its variable. It is no slot of any memory.
pub const VARIABLE_SLOT: usize = usize::MAX - 64;

/// A tape whose parameters are numbered by their slots. It reads the values in `kept` from theirs.
pub fn tape(outputs: &[Value], kept: &HashMap<Id, usize>) -> Tape {
    let mut nodes = Vec::new();
    let mut push = |node: Node| {
        nodes.push(node);
        nodes.len() - 1
    };
    let (mut ids, mut short_ids) = (HashMap::<Id, Id>::default(), HashMap::<Id, Id>::default());
    let is_open = |value: Value| value.known().is_none() && !kept.contains_key(&value.id);
    for value in below(outputs, is_open) {
        let id = match (value.known(), kept.get(&value.id), value.step()) {
            (Some(number), ..) => push(Node::Constant(number.to_bits())),
            (.., Step::Input(VARIABLE_SLOT)) => push(Node::Variable),
            (_, Some(&slot), _) | (.., Step::Input(slot)) => {
                let stored = push(Node::Parameter(slot));
                if value.is_single() { push(Node::Apply(Op::Narrow, vec![stored])) } else { stored }
            }
            (.., Step::Apply(op, _)) => {
                let [a, b, c] = value.arguments();
                let is_negated = |term: Value| op == Op::Add && is_open(term) && term.op() == Some(Op::Negate);
                let (op, arguments) = match (is_negated(a), is_negated(b)) {
                    (_, true) => (Op::Subtract, [a, b.arguments()[0], c]),
                    (true, _) => (Op::Subtract, [b, a.arguments()[0], c]),
                    _ => (op, [a, b, c]),
                };
                let operand = |argument: &Value| match argument.known() {
                    Some(number) if value.is_single() => *short_ids.entry(argument.id).or_insert_with(|| {
                        let constant = push(Node::Constant(number.to_bits()));
                        push(Node::Apply(Op::Narrow, vec![constant]))
                    }),
                    _ => ids[&argument.id],
                };
                let operands = arguments[..op.arity()].iter().map(operand).collect();
                push(Node::Apply(op, operands))
            }
            (.., Step::Constant(_)) => unreachable!("a constant is known"),
        };
        ids.insert(value.id, id);
    }
    Tape::of_needed(nodes, &outputs.iter().map(|output| ids[&output.id]).collect::<Vec<_>>(), vec![])
}

/// The same tape with each product that only one sum uses fused into it. That spares a step and a rounding.
pub fn fused(tape: Tape) -> Tape {
    let mut uses = vec![0; tape.nodes.len()];
    tape.nodes.iter().flat_map(Node::arguments).chain(&tape.outputs).for_each(|&id| uses[id] += 1);
    let factors = |id: Id| match &tape.nodes[id] {
        Node::Apply(Op::Multiply, factors) => Some(factors),
        _ => None,
    };
    let fuse = |node: &Node| match node {
        // Two products may be meant to cancel exactly.
        Node::Apply(Op::Add, terms) if let [a, b] = terms[..] => match (factors(a), factors(b)) {
            (Some(factors), None) if uses[a] == 1 => Node::Apply(Op::Fma, vec![factors[0], factors[1], b]),
            (None, Some(factors)) if uses[b] == 1 => Node::Apply(Op::Fma, vec![factors[0], factors[1], a]),
            _ => node.clone(),
        },
        _ => node.clone(),
    };
    Tape::of_needed(tape.nodes.iter().map(fuse).collect(), &tape.outputs, vec![])
}
