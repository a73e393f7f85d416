//! One short operation over a block of lanes.

use bytemuck::must_cast;
use fearless_simd::{f32x16, prelude::*};

use super::simd::{Block, Vector, WIDTH, load, store};
use crate::formula::{Op, single};

/// False for most functions, which [`apply`] would only turn down.
pub fn may_take(op: Op) -> bool {
    op.cost() < Op::Exp.cost() || matches!(op, Op::Exponent | Op::Scale)
}

/// Fills `out` from arguments of the same even length, and gives whether the operation is one of these.
#[inline(always)]
pub fn apply<S: Simd>(simd: S, op: Op, [a, b, c]: [Block; 3], out: Block) -> bool {
    macro_rules! each_line {
        (|$first:ident, $second:ident, $third:ident| $value:expr) => {{
            let [out, a, b, c] =
                [out.as_chunks::<2>().0, a.as_chunks::<2>().0, b.as_chunks::<2>().0, c.as_chunks::<2>().0];
            for (((out, a), b), c) in out.iter().zip(a).zip(b).zip(c) {
                for at in 0..2 {
                    let ($first, $second, $third) = (&a[at], &b[at], &c[at]);
                    store(&out[at], $value);
                }
            }
        }};
    }
    macro_rules! each_vector {
        (|$first:ident, $second:ident| $value:expr) => {
            each_line!(|a, b, _c| {
                let ($first, $second) = (load(simd, a), load(simd, b));
                $value
            })
        };
    }
    /// With the operation known, the compiler turns the inner loop into vector instructions.
    macro_rules! by_definition {
        ($($op:ident)+; $($others:tt)+) => {
            match op {
                $(Op::$op => each_line!(|a, b, c| {
                    let (a, b, c, mut line) = (a.get(), b.get(), c.get(), [0.0; WIDTH]);
                    for lane in 0..WIDTH {
                        line[lane] = Op::$op.apply([a[lane], b[lane], c[lane]]);
                    }
                    Vector::load_array(simd, line)
                }),)+
                $($others)+
            }
        };
    }
    let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
    by_definition! {
        Add Subtract Multiply Divide Negate Where Min Max Abs Sign Floor Ceil Sqrt Either Pick Least Greatest Times
        AddDown AddUp TimesDown TimesUp Down Up ExpAbove Finite Fma SumError LogBelow LogAbove Exponent Scale;
        // Left to itself, the compiler narrows a comparison to integers and converts those.
        Op::Less => each_vector!(|x, y| x.simd_lt(y).select(one, zero)),
        Op::LessEqual => each_vector!(|x, y| x.simd_le(y).select(one, zero)),
        Op::Equal => each_vector!(|x, y| x.simd_eq(y).select(one, zero)),
        Op::NotEqual => each_vector!(|x, y| x.simd_eq(y).select(zero, one)),
        Op::And => each_vector!(|x, y| (x.simd_eq(zero) | y.simd_eq(zero)).select(zero, one)),
        Op::Or => each_vector!(|x, y| (x.simd_eq(zero) & y.simd_eq(zero)).select(zero, one)),
        Op::Nearest => each_vector!(|low, high| (low.simd_eq(low) & high.simd_eq(high))
            .select(larger(larger(low, -high), zero), Vector::splat(simd, f64::NAN))),
        Op::Farthest => each_vector!(|low, high| low.simd_eq(low).select(larger(-low, high).abs(), low)),
        _ => return false,
    }
    debug_assert!(may_take(op), "{op:?} would seldom come here");
    true
}

/// The same for an operation that takes or gives f32, whose values fill the first half of their blocks.
#[inline(always)]
pub fn apply_single<S: Simd>(simd: S, op: Op, arguments: [Block; 3], out: Block) {
    let lines = out.len() / 2;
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

/// `math::larger` in each lane.
#[inline(always)]
fn larger<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    a.simd_gt(b).select(a, b)
}
