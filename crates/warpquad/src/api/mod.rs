//! The public operations: each checks its input, chooses a back end and states its guarantees.

pub mod array;
mod compiled;
pub mod device;
pub mod integrate;
mod results;
pub mod scan;
pub mod select;
pub mod terms;
