//! Text to tree: `lex` makes tokens, and `parse` and `build` a tree (`expr`). A `tape` has the steps that a back end runs.

mod build;
pub mod composite;
pub mod directed;
mod distributions;
pub mod expr;
mod function;
mod lex;
mod loops;
pub mod nested;
mod node;
mod parse;
mod polynomials;
pub mod powers;
mod probe;
pub mod routine;
pub mod single;
pub(crate) mod special;
mod suggest;
mod tape;

pub use expr::{Formula, MAX_PARTS, Outputs};
pub use function::Op;
pub use loops::Loop;
pub use node::{Id, Node};
pub use parse::{MAX_FORMULA_BYTES, MAX_NESTING};
pub use probe::{Argument, Probe};
pub use tape::{MAX_PARAMETERS, Stage, Tape, parameter};

/// The variable of integration.
pub const VARIABLE: &str = "x";
