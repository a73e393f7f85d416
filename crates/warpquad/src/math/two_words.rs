//! Numbers of about 32 digits, for tables that must be right to the last bit.

use std::ops::{Add, Div, Mul, Sub};

use super::wide::two_sum;

/// high + low, where `high` is that sum rounded.
#[derive(Debug, Clone, Copy)]
pub struct TwoWords {
    pub high: f64,
    pub low: f64,
}

pub const PI: TwoWords = TwoWords { high: std::f64::consts::PI, low: 1.224_646_799_147_353_2e-16 };

impl TwoWords {
    pub fn sum(a: f64, b: f64) -> Self {
        let (high, low) = two_sum(a, b);
        Self { high, low }
    }
}

impl From<f64> for TwoWords {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl<T: Into<Self>> Add<T> for TwoWords {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let other = other.into();
        let (high, error) = two_sum(self.high, other.high);
        Self::sum(high, error + (self.low + other.low))
    }
}

impl<T: Into<Self>> Sub<T> for TwoWords {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        let Self { high, low } = other.into();
        self + Self { high: -high, low: -low }
    }
}

impl<T: Into<Self>> Mul<T> for TwoWords {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let high = self.high * other.high;
        Self::sum(high, self.high.mul_add(other.high, -high) + (self.high * other.low + self.low * other.high))
    }
}

impl<T: Into<Self>> Div<T> for TwoWords {
    type Output = Self;
    fn div(self, other: T) -> Self {
        let other = other.into();
        let rough = self.high / other.high;
        Self::sum(rough, (self - other * rough).high / other.high)
    }
}
