//! An integrand as a function of the distance t from an origin.

use super::{breakpoints::singular_argument, complex::ComplexSteps, panel::Panel, precision::Precision};
use crate::symbolic::{Facts, Real, Value, below, moving_with};

pub struct Integrand<'g> {
    /// Each real value. In log space these are exponentials.
    pub parts: Vec<Value<'g>>,
    pub t: Value<'g>,
    pub precision: Precision,
    pub is_log: bool,
    /// A simple pole at t = 0 is taken by its finite part.
    pub is_principal: bool,
    /// Each leg is one piece of a table, which is too short for a steep fall.
    pub is_in_pieces: bool,
    /// Enclosures of the constants that may have left the range of f64.
    pub constants: Facts<Real<'g>>,
    pub complex: ComplexSteps<'g>,
    /// The steps that go into a divisor, a root or a logarithm.
    pub inner_steps: Facts<()>,
    /// Further variables, each of which may be anywhere on its panel.
    pub others: Vec<(Value<'g>, Panel<'g>)>,
}

impl<'g> Integrand<'g> {
    pub fn new(parts: Vec<Value<'g>>, t: Value<'g>, precision: Precision) -> Self {
        let (constants, complex) = (Facts::new(), ComplexSteps::default());
        let singular = Vec::from_iter(below(&parts, Value::varies).into_iter().filter_map(singular_argument));
        let inner_steps = Facts::of(&below(&singular, Value::varies), |_, _| ());
        Self {
            parts,
            t,
            precision,
            is_log: false,
            is_principal: false,
            is_in_pieces: false,
            constants,
            complex,
            inner_steps,
            others: vec![],
        }
    }

    /// The steps that vary with the other variables alone.
    pub fn of_others(&self) -> Facts<()> {
        let moves = (!self.others.is_empty()).then(|| moving_with(&self.parts, self.t));
        let steps =
            moves.iter().flat_map(|moves| self.steps().into_iter().filter(|&step| step.varies() && !moves[step]));
        Facts::of(&steps.collect::<Vec<_>>(), |_, _| ())
    }

    /// In order, down to the constants.
    pub fn steps(&self) -> Vec<Value<'g>> {
        below(&self.parts, Value::varies)
    }

    pub fn constant(&self, step: Value<'g>) -> Real<'g> {
        self.constants.get(step).copied().unwrap_or_else(|| self.precision.constant(step))
    }
}
