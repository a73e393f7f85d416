//! The types in which sums are carried. `kernels/wide.cuh` has the same layouts and arithmetic.

use std::{
    fmt::Debug,
    ops::{Add, Sub},
};

use bytemuck::{Pod, Zeroable};

/// A sum of `T`s, with far more digits than a `T`. The default is zero.
pub trait Wide<T>: Pod + Default + Debug + Send + Sync {
    fn with_term(self, term: T) -> Self;
    fn plus(self, other: Self) -> Self;
    fn rounded(self) -> T;

    /// How the total of a tile joins the sum before it.
    #[inline(always)]
    fn followed_by(self, total: Self) -> Self {
        self.plus(total)
    }

    /// False for an integer outside the range of `T`.
    #[inline(always)]
    fn fits(self) -> bool {
        true
    }
}

impl Wide<f32> for f64 {
    #[inline(always)]
    fn with_term(self, term: f32) -> Self {
        self + f64::from(term)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn rounded(self) -> f32 {
        self as f32
    }
}

/// A plain f64 sum, and the sum of its rounding errors.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Pair {
    sum: f64,
    lost: f64,
}

/// Knuth's two-sum: a + b, and exactly what rounding took from it.
#[inline(always)]
pub fn two_sum<F: Copy + Add<Output = F> + Sub<Output = F>>(a: F, b: F) -> (F, F) {
    let sum = a + b;
    let taken = sum - a;
    (sum, (a - (sum - taken)) + (b - taken))
}

impl Wide<f64> for Pair {
    #[inline(always)]
    fn with_term(self, term: f64) -> Self {
        let (sum, error) = two_sum(self.sum, term);
        Self { sum, lost: self.lost + error }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let (sum, error) = two_sum(self.sum, other.sum);
        Self { sum, lost: (self.lost + other.lost) + error }
    }

    /// Each word waits for one addition only, which keeps the GPU's chain of tiles short.
    #[inline(always)]
    fn followed_by(self, total: Self) -> Self {
        let (sum, error) = two_sum(self.sum, total.sum);
        Self { sum, lost: self.lost + (total.lost + error) }
    }

    /// After an infinity the errors are NaN, and the plain sum is the answer.
    #[inline(always)]
    fn rounded(self) -> f64 {
        let corrected = self.sum + self.lost;
        if corrected.is_nan() { self.sum } else { corrected }
    }
}

impl From<i128> for Pair {
    fn from(integer: i128) -> Self {
        let sum = integer as f64;
        Self { sum, lost: (integer - sum as i128) as f64 }
    }
}

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Wide<$integer> for i128 {
            #[inline(always)]
            fn with_term(self, term: $integer) -> Self {
                self + i128::from(term)
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }

            #[inline(always)]
            fn rounded(self) -> $integer {
                self as $integer
            }

            #[inline(always)]
            fn fits(self) -> bool {
                <$integer>::try_from(self).is_ok()
            }
        }
    )+};
}
integers!(i64, u64);
