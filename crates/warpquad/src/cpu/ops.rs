//! One function over a block of lanes.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::simd::{Block, Vector, exp, gamma, hyperbolic, inverse, load, log, pow, special, store, trig};
use crate::{
    formula::{Op, special::series::NUMBERED},
    math::{
        rows::{Column, Values},
        table::Words,
    },
};

/// Fills `out` from arguments of the same length. `spare` is as long, and is for working in.
#[simd]
pub fn apply<S: Simd>(simd: S, op: Op, arguments: [Block; 3], columns: &[Column], results: [Block; 2]) {
    let ([a, b, c], [out, spare]) = (arguments, results);
    macro_rules! each_vector {
        (|$first:ident, $second:ident| $value:expr) => {
            for ((out, $first), $second) in out.iter().zip(a).zip(b) {
                let ($first, $second) = (load(simd, $first), load(simd, $second));
                store(out, $value);
            }
        };
    }
    let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
    match op {
        Op::Exp => exp::exp(simd, a, [out, spare]),
        Op::Log => each_vector!(|x, _y| log::log(x)),
        Op::Log1p => each_vector!(|x, _y| log::log1p(x)),
        Op::Log2 => each_vector!(|x, _y| log::log2(x)),
        Op::Log10 => each_vector!(|x, _y| log::log10(x)),
        Op::Expm1 => each_vector!(|x, _y| hyperbolic::expm1(x)),
        Op::Sinh => each_vector!(|x, _y| hyperbolic::sinh(x)),
        Op::Cosh => each_vector!(|x, _y| hyperbolic::cosh(x)),
        Op::Tanh => each_vector!(|x, _y| hyperbolic::tanh(x)),
        Op::Tan => each_vector!(|x, _y| trig::tan(x)),
        Op::Atan => each_vector!(|x, _y| inverse::atan(x)),
        Op::Atan2 => each_vector!(|y, x| inverse::atan2(y, x)),
        Op::Asin | Op::Acos => each_vector!(|x, _y| inverse::asin_or_acos(op, x)),
        Op::Asinh => each_vector!(|x, _y| inverse::asinh(x)),
        Op::Acosh => each_vector!(|x, _y| inverse::acosh(x)),
        Op::Atanh => each_vector!(|x, _y| inverse::atanh(x)),
        Op::Hypot => each_vector!(|x, y| inverse::hypot(x, y)),
        Op::Cbrt => each_vector!(|x, _y| inverse::cbrt(x)),
        Op::Gamma => each_vector!(|x, _y| gamma::gamma(x)),
        Op::Lgamma => each_vector!(|x, _y| gamma::lgamma(x)),
        Op::Erf | Op::Erfc => each_vector!(|x, _y| special::error_function(op, x)),
        Op::Series => {
            let series = NUMBERED[b[0].get()[0] as usize].1;
            // The sums of so many vectors fit in the registers.
            if const { size_of::<S::f64s>() == size_of::<Vector<S>>() } {
                sum_series::<S, 4>(simd, series, a, out);
            } else {
                sum_series::<S, 2>(simd, series, a, out);
            }
        }
        Op::Erfcx => each_vector!(|x, _y| special::erfcx(x)),
        Op::J0 | Op::J1 => each_vector!(|x, _y| special::bessel_j(op, x)),
        Op::I0e | Op::I1eFalling => each_vector!(|x, _y| special::scaled_bessel_i(op, x)),
        Op::Sin => trig::sine::<S, false>(simd, a, [out, spare]),
        Op::Sinc => {
            trig::sine::<S, false>(simd, a, [out, spare]);
            for (out, x) in out.iter().zip(a) {
                store(out, load(simd, x).simd_eq(zero).select(one, load(simd, out) / load(simd, x)));
            }
        }
        Op::Cos => trig::sine::<S, true>(simd, a, [out, spare]),
        Op::Power => pow::pow(simd, [a, b], [out, spare]),
        Op::Table | Op::TableSlope | Op::TableCurve | Op::TableIndex | Op::TableKnot | Op::TableHeader => {
            read_table(op, a, &columns[b[0].get()[0] as usize], out);
        }
        _ => lane_by_lane(op, [a, b, c], out),
    }
}

#[inline(always)]
fn sum_series<S: Simd, const AT_ONCE: usize>(simd: S, series: &[f64], points: Block, out: Block) {
    let ((groups, rest), (of_groups, of_rest)) = (out.as_chunks::<AT_ONCE>(), points.as_chunks::<AT_ONCE>());
    for (out, points) in groups.iter().zip(of_groups) {
        let mut ys = [Vector::splat(simd, 0.0); AT_ONCE];
        (0..AT_ONCE).for_each(|at| ys[at] = load(simd, &points[at]));
        let sums = special::chebyshev_of_each(series, ys);
        (0..AT_ONCE).for_each(|at| out[at].set(*sums[at]));
    }
    for (out, y) in rest.iter().zip(of_rest) {
        store(out, special::chebyshev(series, load(simd, y)));
    }
}

/// For the functions that have no vector form. Neighbouring lanes often share an order or a shape, and so a value.
#[inline(never)]
fn lane_by_lane(op: Op, [a, b, c]: [Block; 3], out: Block) {
    let mut last = None;
    for (((out, a), b), c) in out.iter().zip(a).zip(b).zip(c) {
        let (a, b, c) = (a.get(), b.get(), c.get());
        out.set(std::array::from_fn(|lane| {
            let arguments = [a[lane], b[lane], c[lane]];
            let known = last.filter(|&(bits, _)| bits == arguments.map(f64::to_bits));
            last.insert(known.unwrap_or_else(|| (arguments.map(f64::to_bits), op.apply(arguments)))).1
        }));
    }
}

fn read_table(op: Op, points: Block, column: &Column, out: Block) {
    let Values::Table(words) = column.values else { unreachable!("the API checks which columns are tables") };
    let table = Words(words.on_host());
    // Neighbouring lanes are often at one knot.
    let (mut last, mut value) = (None, 0.0);
    for (out, points) in out.iter().zip(points) {
        let mut line = points.get();
        for u in &mut line {
            if last.replace(u.to_bits()) != Some(u.to_bits()) {
                value = match op {
                    Op::Table => table.derivative(0, *u),
                    Op::TableSlope => table.derivative(1, *u),
                    Op::TableCurve => table.derivative(2, *u),
                    Op::TableIndex => table.index(*u) as f64,
                    Op::TableKnot => table.knot(*u),
                    // A spare lane may ask for any word.
                    _ => table.0.get(*u as usize).copied().unwrap_or(f64::NAN),
                };
            }
            *u = value;
        }
        out.set(line);
    }
}
