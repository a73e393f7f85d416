//! A quick bound, to first order, on the rounding error of a step anywhere on a panel.

use super::{Real, Value, selectable};

/// No elementary function errs by more than so many roundings.
const OF_A_FUNCTION: f64 = 4.0;

/// The error is at most `relative` × |value| + `absolute`, in units of one rounding.
#[derive(Clone, Copy)]
pub struct Rounding<'g> {
    pub relative: Value<'g>,
    pub absolute: Value<'g>,
    /// `absolute` over the step's greatest size, which a product can pass on without leaving f32.
    pub of_greatest: Value<'g>,
}

selectable!(Rounding: relative, absolute, of_greatest);

impl<'g> Rounding<'g> {
    pub fn relative(relative: Value<'g>) -> Self {
        Self { relative, absolute: relative.number(0.0), of_greatest: relative.number(0.0) }
    }

    pub fn new(relative: Value<'g>, absolute: Value<'g>, value: Real<'g>) -> Self {
        Self { relative, absolute, of_greatest: absolute.times((-value.logs.high).exp()) }
    }

    /// Of a function, which passes on these errors and adds its own.
    pub fn of_function(relative: Value<'g>, absolute: Value<'g>, value: Real<'g>) -> Self {
        Self::new(relative + OF_A_FUNCTION, absolute, value)
    }

    /// The whole error, as an absolute one.
    pub fn total(self, value: Real<'g>) -> Value<'g> {
        self.relative.times(value.range.abs().high) + self.absolute
    }

    /// The whole error, as a relative one.
    pub fn total_relative(self, value: Real<'g>) -> Value<'g> {
        self.relative + self.of_greatest.times(value.logs.width().exp())
    }

    /// Where the terms cancel, each is larger than their sum by at most the lesser of them.
    pub fn of_sum([(a, first), (b, second)]: [(Self, Real<'g>); 2], sum: Real<'g>) -> Self {
        let (relative, lesser) = (a.relative.max(b.relative), first.range.abs().high.min(second.range.abs().high));
        let cancelled = first.range.shares_sign(second.range).select(0.0, lesser * (a.relative + b.relative));
        let absolute = a.absolute + b.absolute + cancelled;
        // A sum that is 0 all along has this for its greatest size, as its logarithm does.
        let greatest = sum.range.abs().high.max(sum.range.high.normal_range()[0]);
        Self { relative: relative + 1.0, absolute, of_greatest: absolute.times(greatest.inverse()) }
    }

    pub fn of_product(a: Self, b: Self, product: Real<'g>) -> Self {
        let of_greatest = a.of_greatest + b.of_greatest;
        Self {
            relative: a.relative + b.relative + 1.0,
            absolute: of_greatest.times(product.logs.high.exp()),
            of_greatest,
        }
    }
}
