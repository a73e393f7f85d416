//! Text to tape: `lex` makes tokens, `parse` and `build` a tree (`expr`), and `tape` the steps that a back end runs.
//! `analysis` reads an integrand, and makes the tapes that adaptive integration asks its questions of.

pub mod analysis;
mod build;
mod composite;
mod expr;
mod function;
mod lex;
mod parse;
mod probe;
mod rewrite;
mod special;
mod suggest;
mod tape;

pub use expr::{Formula, MAX_PARTS, Outputs};
pub use function::Op;
pub use parse::{MAX_FORMULA_BYTES, MAX_NESTING};
pub use probe::{Argument, Probe};
pub use tape::{Id, MAX_PARAMETERS, Node, Stage, Tape};
