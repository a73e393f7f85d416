//! Formulas into a graph as they are written, and back.

use super::{Facts, Graph, Step, Value, below, verbatim};
use crate::formula::{Formula, expr::Term};

/// Each part of the formula, where `leaf` gives each name.
pub fn values_of<'g>(graph: &'g Graph, formula: &Formula, leaf: impl Fn(&str) -> Value<'g>) -> Vec<Value<'g>> {
    let (leaves, mut values): (Vec<_>, Vec<Value>) = (formula.names().map(leaf).collect(), vec![]);
    for term in &formula.terms {
        values.push(match term {
            Term::Number(number) => graph.constant(*number),
            Term::Name(index) => leaves[*index],
            Term::Integral(..) => unreachable!("a nest takes these out"),
            Term::Apply(op, terms) => verbatim(*op, &terms.iter().map(|&term| values[term]).collect::<Vec<_>>()),
        });
    }
    formula.parts().map(|part| values[part]).collect()
}

/// A formula with these `outputs`, whose inputs are numbered as the `names` are.
pub fn formula_of(outputs: &[Value], names: &[String]) -> Formula {
    let (mut terms, mut used) = (vec![], vec![]);
    let places = Facts::of(&below(outputs, |_| true), |value, places: &Facts<usize>| {
        terms.push(match value.step() {
            Step::Constant(bits) => Term::Number(f64::from_bits(bits)),
            Step::Input(slot) => (used.push(names[slot].as_str()), Term::Name(used.len() - 1)).1,
            Step::Apply(op, _) => {
                Term::Apply(op, value.arguments()[..op.arity()].iter().map(|&own| places[own]).collect())
            }
        });
        terms.len() - 1
    });
    Formula::of_terms(terms, &used, outputs.iter().map(|&output| places[output]))
}
