//! One file for each command.

pub mod devices;
pub mod integrate;
pub mod rule;

/// How a command that wrote all its rows ended.
pub enum Outcome {
    Done,
    SomeFailed,
}
