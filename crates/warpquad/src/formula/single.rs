//! The operations in f32, in which ordinary integrands are bounded. `kernels/single.cuh` keeps the same promises.
//!
//! Only bounds are made of these, so the functions are rough: a margin on the argument and one on the value cover each.

use std::f32::consts::{LN_2, LOG2_E};

use super::Op;
use crate::math::either;

/// The share by which a directed operation moves outward. It also covers the rounding of an operand to f32.
pub const MARGIN: f32 = 8.0 * f32::EPSILON;

macro_rules! operations {
    ($($op:ident |$($argument:ident),+| $value:expr;)+) => {
        impl Op {
            pub fn has_single(self) -> bool {
                matches!(self, $(Op::$op)|+)
            }
        }

        /// Runs `each` with the definition of `op`, so that its loop is compiled for that operation.
        #[inline(always)]
        pub fn with(op: Op, each: impl EachLane) {
            match op {
                $(Op::$op => each.run(#[inline(always)] |[$($argument),+, ..]: [f32; 3]| $value),)+
                _ => unreachable!("a graph widens the arguments of any other operation"),
            }
        }
    };
}

pub trait EachLane {
    fn run(self, operation: impl Fn([f32; 3]) -> f32);
}

operations! {
    Add       |a, b| a + b;
    Subtract  |a, b| a - b;
    Multiply  |a, b| a * b;
    Divide    |a, b| a / b;
    Negate    |a| -a;
    Less      |a, b| truth(a < b);
    LessEqual |a, b| truth(a <= b);
    Equal     |a, b| truth(a == b);
    NotEqual  |a, b| truth(a != b);
    And       |a, b| truth((a != 0.0) & (b != 0.0));
    Or        |a, b| truth((a != 0.0) | (b != 0.0));
    Where     |c, a, b| if c != 0.0 { a } else { b };
    Min       |a, b| if (a < b) | a.is_nan() { a } else { b };
    Max       |a, b| if (a > b) | a.is_nan() { a } else { b };
    Least     |a, b| if (a < b) | b.is_nan() { a } else { b };
    Greatest  |a, b| if (a > b) | b.is_nan() { a } else { b };
    Abs       |a| a.abs();
    Floor     |a| a.floor();
    Ceil      |a| a.ceil();
    Finite    |a| if a.abs() < f32::INFINITY { a } else { 0.0 };
    Times     |a, b| if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b };
    Nearest   |low, high| larger(0.0, either(low.is_nan(), low, larger(low, -high)));
    Farthest  |low, high| either(low.is_nan(), low, larger(-low, high)).abs();
    Sqrt      |a| a.sqrt();
    Exp       |a| exp(a);
    Log       |a| log(a);
    AddDown   |a, b| -add_up(-a, -b);
    AddUp     |a, b| add_up(a, b);
    TimesDown |a, b| -times_up(-a, b);
    TimesUp   |a, b| times_up(a, b);
    Down      |a| -up(-a);
    Up        |a| up(a);
}

#[inline(always)]
fn truth(holds: bool) -> f32 {
    f32::from_bits(1f32.to_bits() & 0u32.wrapping_sub(u32::from(holds)))
}

#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn up(a: f32) -> f32 {
    larger(a * (1.0 - MARGIN), a * (1.0 + MARGIN))
}

#[inline(always)]
fn add_up(a: f32, b: f32) -> f32 {
    let least = if a < b { a } else { b };
    larger(if least < -f32::MAX { least } else { -f32::MAX }, up(a) + up(b))
}

#[inline(always)]
fn times_up(a: f32, b: f32) -> f32 {
    let product = a * b;
    // No margin covers the rounding of a subnormal product.
    let least = if product <= -f32::MIN_POSITIVE {
        -f32::MAX
    } else {
        either(product.is_sign_negative(), -0.0, f32::MIN_POSITIVE)
    };
    either(((a == 0.0) | (b == 0.0)) & !(a + b).is_nan(), 0.0, larger(least, up(product)))
}

/// 1.5 × 2^23. Adding it rounds to a whole number, which then stands in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// 2^k e^r, with Taylor's series. It is 0 below the normal numbers, and overflows a little early.
#[inline(always)]
fn exp(a: f32) -> f32 {
    let octaves = (a * LOG2_E).clamp(-127.0, 128.0);
    let rounded = octaves + ROUNDER;
    let r = (octaves - (rounded - ROUNDER)) * LN_2;
    let series = [120.0, 24.0, 6.0, 2.0, 1.0, 1.0].iter().fold(1.0 / 720.0, |sum, factorial| sum * r + 1.0 / factorial);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// k ln 2 + 2 atanh((m - 1) / (m + 1)), where a = 2^k m and m is within a factor √2 of 1.
#[inline(always)]
fn log(a: f32) -> f32 {
    let octaves = a.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()).cast_signed() >> 23;
    let m = f32::from_bits(a.to_bits().wrapping_sub((octaves << 23).cast_unsigned()));
    let s = (m - 1.0) / (m + 1.0);
    let series = [5.0, 3.0, 1.0].iter().fold(2.0 / 7.0, |sum, odd| sum * (s * s) + 2.0 / odd);
    either(a < f32::MIN_POSITIVE, f32::NEG_INFINITY, either(a < f32::INFINITY, octaves as f32 * LN_2 + s * series, a))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_margins_cover_each_function() {
        for step in -8700..8700 {
            let a = step as f32 * 0.01003;
            let (low, high) = (-up(-exp(-up(-a))), up(exp(up(a))));
            assert!((f64::from(low)..=f64::from(high)).contains(&f64::from(a).exp()), "exp({a})");
            let a = a.exp();
            let (low, high) = (-up(-log(-up(-a))), up(log(up(a))));
            assert!((f64::from(low)..=f64::from(high)).contains(&f64::from(a).ln()), "log({a})");
        }
    }
}
