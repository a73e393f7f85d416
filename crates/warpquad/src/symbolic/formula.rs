//! Formulas into a graph, and from there to a tape or back to a formula.

use super::{
    Facts, Graph, Step, Value, below,
    simplify::faithful,
    tape::{VARIABLE_SLOT, tape},
    verbatim,
};
use crate::{
    error::Result,
    formula::{Formula, Op, Tape, expr::Term, parameter},
};

impl Tape {
    /// Every name but `variable` becomes a parameter.
    pub fn new(formulas: &[&Formula], variable: Option<&str>) -> Result<Self> {
        Self::with_parameters(formulas, variable, vec![])
    }

    /// The same, with these as its first parameters.
    pub fn with_parameters(formulas: &[&Formula], variable: Option<&str>, mut parameters: Vec<String>) -> Result<Self> {
        let (graph, mut outputs, mut further) = (&Graph::default(), Vec::new(), Vec::<Value>::new());
        for formula in formulas {
            formula.check_flat()?;
            for name in formula.names().filter(|&name| Some(name) != variable) {
                parameter(&mut parameters, name)?;
            }
            let slot = |name: &str| parameters.iter().position(|own| own == name).filter(|_| Some(name) != variable);
            let parts = values_by(faithful, graph, formula, |name| graph.setting(slot(name).unwrap_or(VARIABLE_SLOT)));
            further.extend(parts.iter().skip(1).filter(|_| outputs.is_empty()));
            outputs.push(parts[0]);
        }
        outputs.extend(further);
        Ok(Self { parameters, ..tape(&outputs, &Default::default()) })
    }
}

impl Formula {
    /// The value of a formula that has no names, such as `2*pi`.
    pub fn constant(&self) -> Option<f64> {
        self.check_single().ok()?;
        Tape::new(&[self], None).ok()?.constant(0)
    }
}

/// Each part of the formula, where `leaf` gives each name.
pub fn values_of<'g>(graph: &'g Graph, formula: &Formula, leaf: impl Fn(&str) -> Value<'g>) -> Vec<Value<'g>> {
    values_by(verbatim, graph, formula, leaf)
}

/// The same, where `step` makes each step.
fn values_by<'g>(
    step: fn(Op, &[Value<'g>]) -> Value<'g>,
    graph: &'g Graph,
    formula: &Formula,
    leaf: impl Fn(&str) -> Value<'g>,
) -> Vec<Value<'g>> {
    let (leaves, mut values): (Vec<_>, Vec<Value>) = (formula.names().map(leaf).collect(), vec![]);
    for term in &formula.terms {
        values.push(match term {
            Term::Number(number) => graph.constant(*number),
            Term::Name(index) => leaves[*index],
            Term::Integral(..) => unreachable!("a nest takes these out"),
            Term::Apply(op, terms) => step(*op, &terms.iter().map(|&term| values[term]).collect::<Vec<_>>()),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Stage;

    fn ops(text: &str, stage: Stage) -> Vec<Op> {
        Tape::new(&[&Formula::parse(text).unwrap()], Some("x")).unwrap().ops(stage).collect()
    }

    #[test]
    fn constants_fold() {
        assert_eq!(ops("sqrt(2*pi)*x*where(1 < 2, 1, log(x))", Stage::Point), [Op::Multiply]);
        assert_eq!(ops("sqrt(2*pi)*x", Stage::Row), []);
    }

    #[test]
    fn subterms_are_shared_in_either_order() {
        assert_eq!(ops("sin(a*x) + sin(x*a)", Stage::Point), [Op::Multiply, Op::Sin, Op::Add]);
    }

    #[test]
    fn what_ignores_x_runs_once_a_row() {
        let text = "unused = erf(x); lgamma(a + 1)*x";
        assert_eq!(ops(text, Stage::Row), [Op::Add, Op::Lgamma]);
        assert_eq!(ops(text, Stage::Point), [Op::Multiply]);
    }

    #[test]
    fn small_powers_need_no_pow() {
        assert_eq!(ops("x**4/2", Stage::Point), [Op::Multiply; 3]);
        assert!(!ops("x**-2 + x**0.5 + x**-0.5 + x**1.5", Stage::Point).contains(&Op::Power));
    }
}
