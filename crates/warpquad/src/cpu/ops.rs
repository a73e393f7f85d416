//! One operation over a block of lanes.

use bytemuck::must_cast;
use fearless_simd::{f32x16, prelude::*};

use super::simd::{Block, Vector, WIDTH, exp, gamma, hyperbolic, inverse, load, log, pow, special, store, trig};
use crate::{
    formula::{Op, single, special::series::NUMBERED},
    math::{
        rows::{Column, Values},
        table::Words,
    },
};

/// Fills `out` from arguments of the same length. `spare` is as long, and is for working in.
#[inline(always)]
pub fn apply<S: Simd>(simd: S, op: Op, [a, b, c]: [Block; 3], columns: &[Column], [out, spare]: [Block; 2]) {
    /// With the operation known, the compiler turns the inner loop into vector instructions.
    macro_rules! each_lane {
        ($op:expr) => {
            for (((out, a), b), c) in out.iter().zip(a).zip(b).zip(c) {
                let (a, b, c, mut line) = (a.get(), b.get(), c.get(), [0.0; WIDTH]);
                for lane in 0..WIDTH {
                    line[lane] = $op.apply([a[lane], b[lane], c[lane]]);
                }
                store(out, Vector::load_array(simd, line));
            }
        };
    }
    macro_rules! each_vector {
        (|$first:ident, $second:ident| $value:expr) => {
            for ((out, $first), $second) in out.iter().zip(a).zip(b) {
                let ($first, $second) = (load(simd, $first), load(simd, $second));
                store(out, $value);
            }
        };
    }
    // Left to itself, the compiler narrows a comparison to integers and converts those.
    let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
    match op {
        Op::Add => each_lane!(Op::Add),
        Op::Subtract => each_lane!(Op::Subtract),
        Op::Multiply => each_lane!(Op::Multiply),
        Op::Divide => each_lane!(Op::Divide),
        Op::Negate => each_lane!(Op::Negate),
        Op::Less => each_vector!(|x, y| x.simd_lt(y).select(one, zero)),
        Op::LessEqual => each_vector!(|x, y| x.simd_le(y).select(one, zero)),
        Op::Equal => each_vector!(|x, y| x.simd_eq(y).select(one, zero)),
        Op::NotEqual => each_vector!(|x, y| x.simd_eq(y).select(zero, one)),
        Op::Where => each_lane!(Op::Where),
        Op::Min => each_lane!(Op::Min),
        Op::Max => each_lane!(Op::Max),
        Op::Abs => each_lane!(Op::Abs),
        Op::Sign => each_lane!(Op::Sign),
        Op::Floor => each_lane!(Op::Floor),
        Op::Ceil => each_lane!(Op::Ceil),
        Op::Sqrt => each_lane!(Op::Sqrt),
        Op::And => each_vector!(|x, y| (x.simd_eq(zero) | y.simd_eq(zero)).select(zero, one)),
        Op::Or => each_vector!(|x, y| (x.simd_eq(zero) & y.simd_eq(zero)).select(zero, one)),
        Op::Either => each_lane!(Op::Either),
        Op::Pick => each_lane!(Op::Pick),
        Op::Least => each_lane!(Op::Least),
        Op::Greatest => each_lane!(Op::Greatest),
        Op::Times => each_lane!(Op::Times),
        Op::Nearest => each_vector!(|low, high| (low.simd_eq(low) & high.simd_eq(high))
            .select(larger(larger(low, -high), zero), Vector::splat(simd, f64::NAN))),
        Op::Farthest => each_vector!(|low, high| low.simd_eq(low).select(larger(-low, high).abs(), low)),
        Op::AddDown => each_lane!(Op::AddDown),
        Op::AddUp => each_lane!(Op::AddUp),
        Op::TimesDown => each_lane!(Op::TimesDown),
        Op::TimesUp => each_lane!(Op::TimesUp),
        Op::Down => each_lane!(Op::Down),
        Op::Up => each_lane!(Op::Up),
        Op::ExpAbove => each_lane!(Op::ExpAbove),
        Op::Finite => each_lane!(Op::Finite),
        Op::Fma => each_lane!(Op::Fma),
        Op::SumError => each_lane!(Op::SumError),
        Op::LogBelow => each_lane!(Op::LogBelow),
        Op::LogAbove => each_lane!(Op::LogAbove),
        Op::Exponent => each_lane!(Op::Exponent),
        Op::Scale => each_lane!(Op::Scale),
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
            let ((fours, rest), (of_fours, of_rest)) = (out.as_chunks::<4>(), a.as_chunks::<4>());
            for (out, [p, q, r, s]) in fours.iter().zip(of_fours) {
                let sums =
                    special::chebyshev_of_each(series, [load(simd, p), load(simd, q), load(simd, r), load(simd, s)]);
                (0..4).for_each(|at| out[at].set(*sums[at]));
            }
            for (out, y) in rest.iter().zip(of_rest) {
                store(out, special::chebyshev(series, load(simd, y)));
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

/// The same for an operation that takes or gives f32, over so many `lines` of f32. The blocks may be longer.
#[inline(always)]
pub fn apply_single<S: Simd>(simd: S, op: Op, arguments: [Block; 3], out: Block, lines: usize) {
    type Singles = [f32; 2 * WIDTH];
    struct Lanes<'a, S>(S, [Block<'a>; 3], Block<'a>);
    impl<S: Simd> single::EachLane for Lanes<'_, S> {
        #[inline(always)]
        fn run(self, operation: impl Fn([f32; 3]) -> f32) {
            let Self(simd, [a, b, c], out) = self;
            for (((out, a), b), c) in out.iter().zip(a).zip(b).zip(c) {
                let (a, b, c): (Singles, Singles, Singles) =
                    (must_cast(a.get()), must_cast(b.get()), must_cast(c.get()));
                let mut line = [0.0; 2 * WIDTH];
                for lane in 0..2 * WIDTH {
                    line[lane] = operation([a[lane], b[lane], c[lane]]);
                }
                out.set(must_cast::<Singles, _>(*f32x16::load_array(simd, line)));
            }
        }
    }
    macro_rules! narrowed {
        (|$wide:ident| $value:expr) => {
            for (out, pair) in out[..lines].iter().zip(arguments[0].as_chunks::<2>().0) {
                let mut line = [[0.0; WIDTH]; 2];
                for (half, wide) in line.iter_mut().zip(pair) {
                    let $wide = load(simd, wide);
                    let wide = *$value;
                    for lane in 0..WIDTH {
                        half[lane] = wide[lane] as f32;
                    }
                }
                out.set(must_cast(line));
            }
        };
    }
    match op {
        Op::Narrow => narrowed!(|x| x),
        Op::Shorten => narrowed!(|x| {
            let is_normal = x.abs().simd_ge(f64::from(f32::MIN_POSITIVE)) & x.abs().simd_le(f64::from(f32::MAX));
            (is_normal | x.simd_eq(0.0) | x.abs().simd_eq(f64::INFINITY)).select(x, Vector::splat(simd, f64::NAN))
        }),
        Op::Widen => {
            for ([low, high], line) in out.as_chunks().0.iter().zip(&arguments[0][..lines]) {
                let halves: [[f32; WIDTH]; 2] = must_cast(line.get());
                for (out, half) in [low, high].into_iter().zip(halves) {
                    let mut line = [0.0; WIDTH];
                    for lane in 0..WIDTH {
                        line[lane] = f64::from(half[lane]);
                    }
                    store(out, Vector::load_array(simd, line));
                }
            }
        }
        _ => single::with(
            op,
            Lanes(simd, [&arguments[0][..lines], &arguments[1][..lines], &arguments[2][..lines]], &out[..lines]),
        ),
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

/// `math::larger` in each lane.
#[inline(always)]
fn larger<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    a.simd_gt(b).select(a, b)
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
