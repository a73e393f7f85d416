//! A parsed formula.

use std::ops::Range;

use super::{function::Op, parse, suggest, tape::Tape};
use crate::error::{FormulaError, Result};

/// One place in the tree. Terms name their arguments by index, and come after them.
#[derive(Debug, Clone)]
pub enum Term {
    Number(f64),
    /// An index into the formula's free names.
    Name(usize),
    Apply(Op, Vec<usize>),
}

/// A formula, checked for syntax. It is written as in Python and evaluated in f64.
#[derive(Debug, Clone)]
pub struct Formula {
    pub(super) text: String,
    pub(super) terms: Vec<Term>,
    pub(super) result: usize,
    /// Each free name is kept as the place where it first appears.
    pub(super) names: Vec<Range<usize>>,
}

impl Formula {
    /// Reads `text`, or points at its first mistake.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(parse::parse(text)?)
    }

    /// The names that need a value, in order of first appearance.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|span| &self.text[span.clone()])
    }

    /// The name, if the formula is nothing but one name.
    pub fn lone_name(&self) -> Option<&str> {
        if let [Term::Name(_)] = self.terms[..] { self.names().next() } else { None }
    }

    /// The value of a formula that has no names, such as `2*pi`.
    pub fn constant(&self) -> Option<f64> {
        Tape::new(&[self], None).ok()?.constant(0)
    }

    /// An error with a caret under the first use of `name`, if the formula has it.
    pub(crate) fn error_at(&self, name: &str, message: &str) -> Option<FormulaError> {
        let index = self.names().position(|own| own == name)?;
        Some(FormulaError::new(&self.text, self.names[index].clone(), message))
    }

    /// The error for `name` having no value, with the likeliest of the `known` names. `None` if it is not used here.
    pub fn unknown_name(&self, name: &str, known: &[&str]) -> Option<FormulaError> {
        self.error_at(name, &format!("`{name}` has no value{}", suggest::for_parameter(name, known)))
    }
}
