//! The logarithm and its kin.

use super::*;

pub static LOG: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::Own(None),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| 1.0 / a,
    own_error: within_an_ulp,
    leaves_domain: below_zero,
    real: |[a, ..]| Real { range: a.range.at_least(0.0), ..a }.log(),
    region: |[z, ..]| (z.log(), z.has_no_zero_or_pole()),
    envelope: |[a, ..], _| a.log(),
    rounding: |[error, ..], [a, ..], value| {
        Rounding::of_function(a.logs.low.number(0.0), error.total_relative(a), value)
    },
};

pub static LOG1P: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Turns,
    zeros: Zeros::Simple(THROUGH_ZERO),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| 1.0 / (a + 1.0),
    own_error: within_an_ulp,
    leaves_domain: |[a, ..]| !a.low.ge(-1.0),
    real: |[a, ..]| {
        let sum = a + a.number(1.0);
        let plain = a.range.outward().at_least(-1.0).each(|end| end.map(Op::Log1p)).outward();
        if a.is_single() { plain } else { plain.meet(sum.logs) }.into()
    },
    region: |[z, ..]| (LOG.region)([z + z.number(1.0); 3]),
    envelope: |[a, ..], level| {
        let general = (a + a.number(1.0)).log();
        Envelope { real: level.real, value: general.value.meet(level.value), log: general.log.meet(level.log) }
    },
    rounding: |[error, ..], [a, ..], value| {
        let steepest = (a.range.low + 1.0).max(0.0).inverse().max(1.0);
        Rounding::of_function(error.relative * steepest, error.absolute.times(steepest), value)
    },
};

pub static ASINH: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::ZerosAndTurns,
    zeros: Zeros::Simple(THROUGH_ZERO),
    turns: Turns::OfArgument,
    derivative: |[a, ..], _| 1.0 / (a.square() + 1.0).sqrt(),
    own_error: within_an_ulp,
    leaves_domain: never,
    // log 2a < asinh a < log 2a + 1/4a², from 1 on.
    real: |[a, ..]| {
        let far = (a.logs.at_least(0.0) + a.logs.numbers(-1.0, 0.95)).at_least(0.0).signed_as(a.range);
        a.range.rising(Op::Asinh).meet(far).into()
    },
    region: |[z, ..]| {
        let square = z.square() + z.number(1.0);
        let steepest = square.modulus.inverse().high.sqrt().up();
        (Region::around(z.real.rising(Op::Asinh), z.lift.times_up(steepest)), square.has_no_zero_or_pole())
    },
    envelope: |[a, ..], level| level.like(a.real.logs.low.ge(1.0), a.abs().log(), a.real.logs.numbers(0.0, 0.6)),
    rounding: saturating,
};
