//! One operation over a block of lanes.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::simd::{Vector, exp, log, pow, trig};
use crate::formula::Op;

/// Fills `out`, whose length is a whole number of vectors, from arguments of the same length.
#[inline(always)]
pub fn apply(level: Level, op: Op, arguments: [&[f64]; 3], out: &mut [f64]) {
    let [a, b, c] = arguments;
    dispatch!(level, simd => apply_with(simd, op, a, b, c, out))
}

#[simd]
fn apply_with<S: Simd>(simd: S, op: Op, a: &[f64], b: &[f64], c: &[f64], out: &mut [f64]) {
    /// With the operation known, the compiler turns this loop into vector instructions.
    macro_rules! each_lane {
        ($op:expr) => {
            for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                *out = $op.apply([a, b, c]);
            }
        };
    }
    macro_rules! each_vector {
        (|$first:ident, $second:ident| $value:expr) => {
            for ((out, $first), $second) in out.as_chunks_mut().0.iter_mut().zip(a.as_chunks().0).zip(b.as_chunks().0) {
                let ($first, $second) = (Vector::load_array_ref(simd, $first), Vector::load_array_ref(simd, $second));
                $value.store_array(out);
            }
        };
    }
    match op {
        Op::Add => each_lane!(Op::Add),
        Op::Subtract => each_lane!(Op::Subtract),
        Op::Multiply => each_lane!(Op::Multiply),
        Op::Divide => each_lane!(Op::Divide),
        Op::Negate => each_lane!(Op::Negate),
        Op::Less => each_lane!(Op::Less),
        Op::LessEqual => each_lane!(Op::LessEqual),
        Op::Equal => each_lane!(Op::Equal),
        Op::NotEqual => each_lane!(Op::NotEqual),
        Op::Where => each_lane!(Op::Where),
        Op::Min => each_lane!(Op::Min),
        Op::Max => each_lane!(Op::Max),
        Op::Abs => each_lane!(Op::Abs),
        Op::Sign => each_lane!(Op::Sign),
        Op::Floor => each_lane!(Op::Floor),
        Op::Ceil => each_lane!(Op::Ceil),
        Op::Sqrt => each_lane!(Op::Sqrt),
        Op::Exp => exp::exp_of_block(simd, a.as_chunks().0, out.as_chunks_mut().0),
        Op::Log => each_vector!(|x, _y| log::log(x)),
        Op::Sin => each_vector!(|x, _y| trig::sin(x)),
        Op::Cos => each_vector!(|x, _y| trig::cos(x)),
        Op::Power => each_vector!(|x, y| pow::pow(x, y)),
        _ => each_lane!(op),
    }
}
