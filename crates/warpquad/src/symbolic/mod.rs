//! Arithmetic that writes itself down as tapes, which every back end can run.
//!
//! `graph` holds the steps, `arithmetic` adds to them through `simplify`, and `machine` puts them in blocks with jumps
//! between. The other files are arithmetics of
//! bounds: on a real `interval`, with logarithms in `real`; on a `region` of the complex plane; along a tail in
//! `envelope`; of complex steps in a `disc`; and of `rounding` errors. `data` has the sum of each over data.
//! `formula` and `sheet` turn formulas into steps and back.

mod arithmetic;
mod data;
mod disc;
mod envelope;
mod formula;
mod graph;
mod interval;
pub mod machine;
mod real;
mod region;
mod rounding;
mod sheet;
mod simplify;
mod tape;
mod walk;

pub use arithmetic::Operand;
pub use disc::{Disc, Offsets};
pub use envelope::{Band, Envelope};
pub use formula::{formula_of, values_of};
pub use graph::{Graph, Step, Value, compares_with_zero, fits_single, is_truth, verbatim};
pub use interval::Interval;
pub use real::{Real, least_log_of_difference};
pub use region::Region;
pub use rounding::Rounding;
pub use sheet::{Inner, Sheet};
pub use simplify::{apply, power};
pub use tape::tape;
pub use walk::{Facts, below, is_choice, is_step_function, moving_with, substitute, with_values};

/// The most by which rounding to nearest changes a number, over the number.
pub const ROUNDING: f64 = f64::EPSILON / 2.0;

/// What a condition can choose between.
pub trait Select<'g>: Copy {
    fn select(condition: Value<'g>, yes: Self, no: Self) -> Self;
}

impl<'g> Select<'g> for Value<'g> {
    fn select(condition: Value<'g>, yes: Self, no: Self) -> Self {
        condition.select(yes, no)
    }
}

/// Implements [`Select`] for a struct, field by field.
macro_rules! selectable {
    ($name:ident: $($field:ident),+) => {
        impl<'g> $crate::symbolic::Select<'g> for $name<'g> {
            fn select(condition: $crate::symbolic::Value<'g>, yes: Self, no: Self) -> Self {
                Self { $($field: $crate::symbolic::Select::select(condition, yes.$field, no.$field)),+ }
            }
        }
    };
}
pub(crate) use selectable;
