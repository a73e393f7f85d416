//! The sine, the cosine, sin(a) / a and the arctangent.

use super::{
    exponential::{cosh, log_sinc_below},
    *,
};

/// The least value of sin(a) / a, the greatest size of its slope, and that of a times its slope.
const SINC_TROUGH: f64 = -0.2173;
const SINC_SLOPE: f64 = 0.44;
const SINC_SCALED_SLOPE: f64 = 1.07;

pub static SIN: Record = Record {
    growth: Growth::Gentle,
    is_wave: true,
    landmarks: Landmarks::None,
    zeros: Zeros::Own(Some(Passage {
        slope: 1.0,
        over_argument: Some(|z| Interval { low: log_sinc_below(z.real.abs().high), high: z.lift }),
    })),
    turns: Turns::Own,
    derivative: |[a, ..], _| a.cos(),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| at_most_one(a.range.sin()),
    region: |[z, ..]| wave(z, z.real.sin()),
    envelope: level,
    rounding: wave_from_zero,
};

pub static COS: Record = Record {
    growth: Growth::Gentle,
    is_wave: true,
    landmarks: Landmarks::None,
    zeros: Zeros::Own(None),
    turns: Turns::Own,
    derivative: |[a, ..], _| -a.sin(),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| at_most_one(a.range.cos()),
    region: |[z, ..]| wave(z, z.real.cos()),
    envelope: level,
    rounding: |[error, ..], [a, ..], value| Rounding::of_function(error.relative.number(0.0), error.total(a), value),
};

pub static SINC: Record = Record {
    growth: Growth::Gentle,
    is_wave: true,
    landmarks: Landmarks::None,
    zeros: Zeros::Own(None),
    turns: Turns::Own,
    derivative: |[a, ..], value| a.abs().lt(1e-4).select(a * (-1.0 / 3.0), (a.cos() - value) / a),
    own_error: |_, size| size * 3.0,
    leaves_domain: never,
    real: |[a, ..]| {
        let own = Real::from(sinc(a.range));
        Real { logs: Interval { high: own.logs.high.least(-a.logs.low).min(0.0), ..own.logs }, ..own }
    },
    // It is the mean of cos(sz) over s from 0 to 1, so its slope is at most half of e^|Im z|.
    region: |[z, ..]| {
        let near = Region::around(sinc(z.real), Interval::point(z.lift).exp().high.times_up(z.lift * 0.5));
        let region = Region::select(z.modulus.low.gt(1.0), wave(z, z.real.sin()).0 * z.reciprocal(), near);
        entire(region.with_logs(Interval { high: z.lift.add_up((-z.logs.low).least(0.0)), ..region.logs }))
    },
    envelope: |[a, ..], level| {
        level.like(a.real.logs.low.ge(0.0), a.reciprocal(), Interval::up_to(a.real.logs.low.number(0.0)))
    },
    rounding: |[error, ..], [a, ..], value| {
        let slope = (a.range.abs().low.inverse() * SINC_SCALED_SLOPE).least(SINC_SLOPE);
        let absolute = error.relative * SINC_SCALED_SLOPE + error.absolute * slope;
        Rounding::of_function(slope.number(0.0), absolute, value)
    },
};

pub static ATAN: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    zeros: Zeros::Simple(THROUGH_ZERO),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| 1.0 / (a.square() + 1.0),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| {
        let everything = a.range.everything();
        a.range.meet(everything).rising(Op::Atan).into()
    },
    region: |[z, ..]| {
        let steepest = (z.square() + z.number(1.0)).modulus.inverse().high;
        entire(Region::around(z.real.rising(Op::Atan), z.lift.times_up(steepest)))
    },
    envelope: level,
    rounding: saturating,
};

/// It falls as far as its first trough, which is beyond 4.
fn sinc(a: Interval) -> Interval {
    let size = a.abs();
    let range = Interval::select(size.high.lt(4.0), size.falling(Op::Sinc).outward(), size.sin() * size.inverse());
    range.meet(a.numbers(SINC_TROUGH, 1.0))
}

/// In f32 the greatest size is taken to be 1, unless the values themselves are needed.
pub fn at_most_one(range: Interval) -> Real {
    let own = Real::from(range);
    if range.is_single() { Real { logs: Interval { high: range.low.number(0.0), ..own.logs }, range } } else { own }
}

/// sin(x + iy) = sin x cosh y + i cos x sinh y, given the range of sin x.
fn wave<'g>(z: Region<'g>, on_axis: Interval<'g>) -> (Region<'g>, Value<'g>) {
    let growth = Interval { low: z.lift.number(1.0), ..cosh(Interval::point(z.lift)).range };
    let cosine = (1.0 - on_axis.abs().low.square().down()).sqrt().up();
    let wave = Region::rectangle(on_axis * growth, cosine.times_up(growth.high).times_up(z.lift.min(1.0)));
    entire(wave.with_logs(Interval { high: z.lift, ..wave.logs }))
}

/// For a wave that is concave up to `FIRST_RISE`, and keeps its relative accuracy there.
pub fn wave_from_zero<'g>([error, ..]: [Rounding<'g>; 3], [a, ..]: [Real<'g>; 3], value: Real<'g>) -> Rounding<'g> {
    const FIRST_RISE: f64 = 2.0;
    let is_near = a.range.abs().high.lt(FIRST_RISE);
    Rounding::of_function(is_near.select(error.relative, 0.0), is_near.select(error.absolute, error.total(a)), value)
}
