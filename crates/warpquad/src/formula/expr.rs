//! A parsed formula.

use std::ops::Range;

use super::{function::Op, suggest};
use crate::error::{FormulaError, Result};

/// The most real values that an integrand may have. A complex output counts as two.
pub const MAX_PARTS: usize = 16;

/// The missing part of `1j` or of a real value. Unlike a 0 that the user wrote, it absorbs even infinity.
pub const ZERO: usize = 0;
pub const ONE: usize = 1;

/// One place in the tree. Terms name their arguments by index, and come after them.
#[derive(Debug, Clone)]
pub enum Term {
    Number(f64),
    /// An index into the formula's free names.
    Name(usize),
    Apply(Op, Vec<usize>),
    /// One part of it. The imaginary part follows the real one. No tape holds these; see `nested`.
    Integral(InnerIntegral, usize),
}

/// `integral(integrand, variable, lower, upper)`. The variable is one of the formula's names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct InnerIntegral {
    pub integrand: Value,
    pub variable: usize,
    pub limits: [usize; 2],
}

/// The terms of a real or a complex value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Value {
    pub real: usize,
    pub imaginary: Option<usize>,
}

impl Value {
    pub fn real(real: usize) -> Self {
        Self { real, imaginary: None }
    }

    pub fn parts(self) -> [usize; 2] {
        [self.real, self.imaginary.unwrap_or(ZERO)]
    }
}

/// An operation on complex values, and the `terms` that spell it in real ones. A lone argument stands twice.
#[derive(Debug, Clone)]
pub struct ComplexTerm {
    pub op: Op,
    pub arguments: [Value; 2],
    pub result: Value,
    pub terms: Range<usize>,
}

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    /// Where it first appears.
    pub span: Range<usize>,
    pub is_table: bool,
    /// It is only the variable of inner integrals, and needs no value.
    pub is_bound: bool,
}

/// A formula, checked for syntax. It is written as in Python and evaluated in f64.
#[derive(Debug, Clone)]
pub struct Formula {
    pub(super) text: String,
    pub(crate) terms: Vec<Term>,
    pub(crate) complex_terms: Vec<ComplexTerm>,
    pub(super) outputs: Vec<Value>,
    /// Where the outputs are written.
    pub(super) span: Range<usize>,
    pub(super) names: Vec<Name>,
    /// Pairs of names whose tables one sum runs over.
    pub(super) summed_together: Vec<[usize; 2]>,
}

/// What an integrand gives for each row. Results come as its *parts*: each output in turn, a complex one as its real
/// and its imaginary part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outputs {
    /// How many are listed, with commas between them.
    pub count: usize,
    /// If one is complex, all are.
    pub is_complex: bool,
}

impl Outputs {
    /// The real values in a row.
    pub fn parts(self) -> usize {
        self.count * if self.is_complex { 2 } else { 1 }
    }
}

impl Formula {
    /// The names that need a value, in order of first appearance.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter(|name| !name.is_bound).map(|name| name.text.as_str())
    }

    /// Whether `name` stands for a [`Table`](crate::Table) here.
    pub fn is_table(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.is_table && own.text == name)
    }

    /// The name, if the formula is nothing but one name.
    pub fn lone_name(&self) -> Option<&str> {
        let is_lone = matches!(self.terms[self.outputs[0].real], Term::Name(_)) && self.outputs().parts() == 1;
        self.names().next().filter(|_| is_lone && self.names.len() == 1)
    }

    /// How many outputs it has, and of which kind.
    pub fn outputs(&self) -> Outputs {
        Outputs { count: self.outputs.len(), is_complex: self.outputs.iter().any(|output| output.imaginary.is_some()) }
    }

    /// The term of each part.
    pub(crate) fn parts(&self) -> impl Iterator<Item = usize> {
        let each = 1 + usize::from(self.outputs().is_complex);
        self.outputs.iter().flat_map(move |output| output.parts().into_iter().take(each))
    }

    /// The tables of one sum must be equally long. `size` tells any measure of that.
    pub(crate) fn check_sums(&self, size: impl Fn(&str) -> usize) -> Result<()> {
        let mut pairs = self.summed_together.iter().map(|pair| pair.map(|at| self.names[at].text.as_str()));
        pairs.find(|[first, other]| size(first) != size(other)).map_or(Ok(()), |[first, other]| {
            let message = format!("`{first}` and `{other}` are in one sum, so they need the same number of knots");
            Err(self.error_at(other, &message).expect("it is there").into())
        })
    }

    /// Only the adaptive method can do an inner integral.
    pub(crate) fn check_flat(&self) -> Result<()> {
        let message = "integral(...) can stand only in the integrand or the limits of an integral to a tolerance, not with a fixed rule";
        if self.has_integrals() { Err(self.error(message).into()) } else { Ok(()) }
    }

    /// Only an integrand may have more than one real value.
    pub(crate) fn check_single(&self) -> Result<()> {
        match self.outputs() {
            Outputs { count: 2.., .. } => Err(self.error("one value is needed here; decimals take a point").into()),
            Outputs { is_complex: true, .. } => {
                Err(self.error("a real value is needed here; take real(z), imag(z) or abs(z)").into())
            }
            _ => Ok(()),
        }
    }

    /// One that no text spells, with real `outputs`.
    pub(crate) fn of_terms(terms: Vec<Term>, names: &[&str], outputs: impl Iterator<Item = usize>) -> Self {
        let names = names
            .iter()
            .map(|&text| Name { text: text.into(), span: 0..0, is_table: false, is_bound: false })
            .collect();
        let outputs = outputs.map(Value::real).collect();
        Self { text: String::new(), terms, complex_terms: vec![], outputs, span: 0..0, names, summed_together: vec![] }
    }

    pub(crate) fn number(number: f64) -> Self {
        Self::of_terms(vec![Term::Number(number)], &[], [0].into_iter())
    }

    /// Each output times a real `weight`.
    pub(crate) fn times(mut self, weight: &Self) -> Self {
        let start = self.terms.len();
        for term in &weight.terms {
            self.terms.push(match term {
                Term::Name(at) => Term::Name(
                    self.names.iter().position(|own| own.text == weight.names[*at].text).unwrap_or_else(|| {
                        self.names.push(Name { span: self.span.clone(), ..weight.names[*at].clone() });
                        self.names.len() - 1
                    }),
                ),
                Term::Apply(op, terms) => Term::Apply(*op, terms.iter().map(|term| start + term).collect()),
                number => number.clone(),
            });
        }
        for part in
            self.outputs.iter_mut().flat_map(|output| [Some(&mut output.real), output.imaginary.as_mut()]).flatten()
        {
            self.terms.push(Term::Apply(Op::Multiply, vec![*part, start + weight.outputs[0].real]));
            *part = self.terms.len() - 1;
        }
        self.with_bound_names()
    }

    /// A formula of one value: the part whose number is the new parameter `chooser`.
    pub(crate) fn with_chosen_part(&self, chooser: &str) -> Self {
        let mut single = self.clone();
        let mut push = |term| (single.terms.push(term), single.terms.len() - 1).1;
        let (name, mut result) = (push(Term::Name(self.names.len())), ZERO);
        for (number, part) in self.parts().enumerate() {
            let number = push(Term::Number(number as f64));
            let is_chosen = push(Term::Apply(Op::Equal, vec![name, number]));
            result = push(Term::Apply(Op::Where, vec![is_chosen, part, result]));
        }
        single.names.push(Name { text: chooser.into(), span: self.span.clone(), is_table: false, is_bound: false });
        Self { outputs: vec![Value::real(result)], ..single }
    }

    /// An error with a caret under the outputs.
    pub(crate) fn error(&self, message: &str) -> FormulaError {
        FormulaError::new(&self.text, self.span.clone(), message)
    }

    /// An error with a caret under the first use of `name`, if the formula has it.
    pub(crate) fn error_at(&self, name: &str, message: &str) -> Option<FormulaError> {
        let found = self.names.iter().find(|own| own.text == name && !own.is_bound)?;
        Some(FormulaError::new(&self.text, found.span.clone(), message))
    }

    /// The error for `name` having no value, with the likeliest of the `known` names. `None` if it is not used here.
    pub fn unknown_name(&self, name: &str, known: &[&str]) -> Option<FormulaError> {
        self.error_at(name, &format!("`{name}` has no value{}", suggest::for_parameter(name, known)))
    }
}
