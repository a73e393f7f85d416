//! One step of a tape.

use super::function::Op;

/// A step's place on its tape.
pub type Id = usize;

/// One step. Its arguments come earlier on the tape.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of an f64.
    Constant(u64),
    /// An index into the tape's parameters.
    Parameter(usize),
    /// The variable of integration.
    Variable,
    Apply(Op, Vec<Id>),
}

impl Node {
    pub fn arguments(&self) -> &[Id] {
        if let Node::Apply(_, arguments) = self { arguments } else { &[] }
    }

    pub fn constant(&self) -> Option<f64> {
        if let Node::Constant(bits) = self { Some(f64::from_bits(*bits)) } else { None }
    }
}
