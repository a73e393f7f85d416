//! The public operations: each checks its input, chooses a back end and states its guarantees.

pub mod adaptive;
pub mod array;
mod compiled;
pub mod device;
pub mod integrate;
pub mod legendre;
pub mod moments;
pub mod probe;
mod product;
pub mod reconstruct;
pub mod results;
pub mod running;
pub mod sampled;
pub mod scan;
pub mod select;
pub mod terms;
