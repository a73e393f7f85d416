//! The type of number in which an integrand is bounded.

use crate::symbolic::{Interval, Real, Value};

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
