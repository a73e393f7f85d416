//! An integrand as a function of the distance t from an origin, and the type of number in which it is bounded.

use super::{complex::ComplexSteps, panel::Panel};
use crate::symbolic::{Facts, Interval, Real, Value, below, moving_with};

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    /// A number in this precision. In f32 it is NaN if it does not fit.
    pub fn of(self, value: Value) -> Value {
        if self == Self::Single { value.shorten() } else { value.widen() }
    }

    /// Holds the logarithm of a size in f64, whatever its range.
    pub fn log(self, size: Value) -> Interval {
        match self {
            Self::Single => Interval { low: size.log_below().narrow(), high: size.log_above().narrow() },
            Self::Double => Interval::point(size).log(),
        }
    }

    /// A bound in f64 on e to a power, which is 0 only if that is -∞.
    pub fn exp_above(self, power: Value) -> Value {
        match self {
            Self::Single => power.widen().exp_above(),
            Self::Double => power.is(f64::NEG_INFINITY).select(0.0, power.exp().up() + 5e-324),
        }
    }

    pub fn constant(self, value: Value) -> Real {
        let own = Real::from(Interval::point(self.of(value)));
        match self {
            _ if value.is_unit() => Real { logs: own.logs.number(0.0), ..own },
            Self::Single => Real { logs: own.logs.meet(self.log(value.abs())), ..own },
            Self::Double => own,
        }
    }
}

pub struct Integrand<'g> {
    /// Each real value. In log space these are exponentials.
    pub parts: Vec<Value<'g>>,
    pub t: Value<'g>,
    pub precision: Precision,
    pub is_log: bool,
    /// A simple pole at t = 0 is taken by its finite part.
    pub is_principal: bool,
    /// Enclosures of the constants that may have left the range of f64.
    pub constants: Facts<Real<'g>>,
    pub complex: ComplexSteps<'g>,
    /// Further variables, each of which may be anywhere on its panel.
    pub others: Vec<(Value<'g>, Panel<'g>)>,
}

impl<'g> Integrand<'g> {
    pub fn new(parts: Vec<Value<'g>>, t: Value<'g>, precision: Precision) -> Self {
        let (constants, complex) = (Facts::new(), ComplexSteps::default());
        Self { parts, t, precision, is_log: false, is_principal: false, constants, complex, others: vec![] }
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
