//! Kinds of integral that are made of plainer ones. Each turns its rows into rows for a `solver`, and joins their results.
//!
//! `waves` leaves out the stretches on which an integrand cancels itself, and `running` adds up the gaps between points.

pub mod running;
pub mod solver;
mod sum;
pub mod waves;
