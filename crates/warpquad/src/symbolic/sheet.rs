//! An integral as it is written, in a graph where it can be worked on, and the formulas of what comes of that.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{Facts, Graph, Step, Value, below, verbatim};
use crate::formula::{
    Formula, Id, Op, VARIABLE,
    expr::InnerIntegral,
    expr::{self, Term},
};

/// An integral over one `variable`.
#[derive(Clone, Copy)]
pub struct Inner<'g> {
    pub integrand: Value<'g>,
    pub variable: Value<'g>,
    pub limits: [Value<'g>; 2],
}

impl<'g> Inner<'g> {
    pub fn of(step: Value<'g>) -> Option<Self> {
        let [over, lower, upper] = step.arguments();
        let [integrand, variable, _] = over.arguments();
        (step.op() == Some(Op::Integral)).then_some(Self { integrand, variable, limits: [lower, upper] })
    }

    pub fn value(self) -> Value<'g> {
        if self.integrand.known() == Some(0.0) {
            return self.integrand;
        }
        verbatim(Op::Integral, &[verbatim(Op::Over, &[self.integrand, self.variable]), self.limits[0], self.limits[1]])
    }
}

pub struct Sheet<'g> {
    graph: &'g Graph,
    /// Of each input, by its slot.
    names: RefCell<Vec<String>>,
    /// The integrand. What is made from it keeps its terms, and with them its complex steps.
    base: &'g Formula,
    terms: Vec<Value<'g>>,
}

impl<'g> Sheet<'g> {
    pub fn new(graph: &'g Graph, base: &'g Formula) -> Self {
        let blank = Self { graph, names: RefCell::default(), base, terms: vec![] };
        Self { terms: blank.terms_of(base), ..blank }
    }

    fn slot(&self, name: &str) -> usize {
        let mut names = self.names.borrow_mut();
        names.iter().position(|own| own == name).unwrap_or_else(|| (names.push(name.into()), names.len() - 1).1)
    }

    pub fn named(&self, name: &str) -> Value<'g> {
        if name == VARIABLE { self.graph.variable(self.slot(name), false) } else { self.graph.setting(self.slot(name)) }
    }

    pub fn name_of(&self, input: Value) -> String {
        let Step::Input(slot) = input.step() else { unreachable!("only an input has a name") };
        self.names.borrow()[slot].clone()
    }

    fn terms_of(&self, formula: &Formula) -> Vec<Value<'g>> {
        let mut values: Vec<Value> = vec![];
        for term in &formula.terms {
            values.push(match term {
                Term::Number(number) => self.graph.constant(*number),
                Term::Name(number) => self.named(formula.name(*number)),
                Term::Apply(Op::Subtract, terms) => {
                    verbatim(Op::Add, &[values[terms[0]], verbatim(Op::Negate, &[values[terms[1]]])])
                }
                Term::Apply(op, terms) => verbatim(*op, &Vec::from_iter(terms.iter().map(|&term| values[term]))),
                // Each gets a variable of its own, which no formula can spell, so that nothing put into it is captured.
                Term::Integral(own, part) => {
                    let name = format!("{}'{}", formula.name(own.variable), self.names.borrow().len());
                    let (old, variable) =
                        (self.named(formula.name(own.variable)), self.graph.variable(self.slot(&name), false));
                    let integrand = values[own.integrand.parts()[*part]].with(&[(old, variable)]);
                    Inner { integrand, variable, limits: own.limits.map(|limit| values[limit]) }.value()
                }
            });
        }
        values
    }

    /// Those of the integrand.
    pub fn parts(&self) -> Vec<Value<'g>> {
        self.base.parts().map(|part| self.terms[part]).collect()
    }

    /// Of another formula, which has one part.
    pub fn value_of(&self, formula: &Formula) -> Value<'g> {
        self.terms_of(formula)[formula.parts().next().expect("it has one")]
    }

    /// The parts of each complex square root in the integrand, and those of its argument.
    pub fn complex_roots(&self) -> Vec<[[Value<'g>; 2]; 2]> {
        let roots = self.base.complex_terms.iter().filter(|own| own.op == Op::Sqrt);
        roots
            .map(|own| [own.result, own.arguments[0]].map(|value| value.parts().map(|term| self.terms[term])))
            .collect()
    }

    /// With as many parts to an output as the integrand has.
    pub fn integrand(&self, parts: &[Value<'g>]) -> Formula {
        self.formula(parts, self.base.outputs().is_complex)
    }

    pub fn single(&self, value: Value<'g>) -> Formula {
        self.formula(&[value], false)
    }

    fn formula(&self, parts: &[Value<'g>], is_complex: bool) -> Formula {
        let mut formula = self.base.clone();
        let own_parts = self.base.parts().map(|part| (self.terms[part].id, part));
        let mut places: HashMap<Id, usize> =
            self.terms.iter().map(|value| value.id).zip(0..self.terms.len()).rev().chain(own_parts).collect();
        for value in below(parts, |step| !places.contains_key(&step.id)) {
            if places.contains_key(&value.id) || value.op() == Some(Op::Over) {
                continue;
            }
            let place = |own: Value| places[&own.id];
            let term = match (value.step(), Inner::of(value)) {
                (_, Some(Inner { integrand, variable, limits })) => {
                    let (integrand, variable) =
                        (expr::Value::real(place(integrand)), formula.number_of(&self.name_of(variable)));
                    Term::Integral(InnerIntegral { integrand, variable, limits: limits.map(place) }, 0)
                }
                (Step::Constant(bits), _) => Term::Number(f64::from_bits(bits)),
                (Step::Input(_), _) => Term::Name(formula.number_of(&self.name_of(value))),
                (Step::Apply(op, _), _) => {
                    let op = match op {
                        Op::Times | Op::And => Op::Multiply,
                        Op::Or => Op::Max,
                        op => op,
                    };
                    Term::Apply(op, value.arguments()[..op.arity()].iter().map(|&own| place(own)).collect())
                }
            };
            formula.terms.push(term);
            places.insert(value.id, formula.terms.len() - 1);
        }
        formula.with_parts(&Vec::from_iter(parts.iter().map(|part| places[&part.id])), is_complex)
    }
}

impl<'g> Value<'g> {
    /// With a value in place of each of some steps, whether or not they vary.
    pub fn with(self, values: &[(Self, Self)]) -> Self {
        let given = |step: Self| values.iter().find(|own| own.0 == step).map(|own| own.1);
        Facts::of(&below(&[self], |step| given(step).is_none()), |step, done: &Facts<Self>| {
            let own = || step.op().map(|op| verbatim(op, &step.arguments().map(|own| done[own])[..op.arity()]));
            given(step).or_else(own).unwrap_or(step)
        })[self]
    }

    /// The variables that it depends on. An integral does not depend on its own.
    pub fn variables(self) -> Vec<Self> {
        let steps = below(&[self], Value::varies);
        let bound = Vec::from_iter(steps.iter().filter_map(|&step| Inner::of(step)).map(|inner| inner.variable));
        steps.into_iter().filter(|step| step.varies() && step.op().is_none() && !bound.contains(step)).collect()
    }

    pub fn depends_on(self, variable: Self) -> bool {
        self.variables().contains(&variable)
    }
}
