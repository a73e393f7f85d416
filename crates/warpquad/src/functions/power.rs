//! Roots, and powers with an exponent that ignores x.

use super::*;

pub static SQRT: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::OfArgument,
    turns: Turns::OfArgument,
    derivative: |_, value| 0.5 / value,
    own_error: |_, size| size,
    leaves_domain: below_zero,
    real: |[a, ..]| Real::new(a.range.at_least(0.0).each(Value::sqrt).outward(), a.logs.each(|end| end * 0.5)),
    region: |[z, ..]| {
        let Real { range, logs } = (SQRT.real)([Real { range: z.modulus, logs: z.logs }; 3]);
        (Region::sector(range, logs, z.angle * 0.5, z.sign.number(1.0)), z.has_no_zero_or_pole())
    },
    envelope: |[a, ..], level| a.power(a.real.range.number(0.5), level.real),
    rounding: root_rounding,
};

pub static CBRT: Record = Record {
    growth: Growth::Gentle,
    is_wave: false,
    landmarks: Landmarks::Singular,
    zeros: Zeros::OfArgument,
    turns: Turns::OfArgument,
    derivative: |[a, ..], value| value / (a * 3.0),
    own_error: within_an_ulp,
    leaves_domain: never,
    real: |[a, ..]| Real::new(a.range.rising(Op::Cbrt), a.logs * third(a.logs)),
    region: |[z, ..]| {
        let logs = z.logs * third(z.logs);
        (Region::sector(logs.exp(), logs, z.angle * 0.334, z.sign), z.has_no_zero_or_pole())
    },
    envelope: |[a, ..], level| a.power(third(a.real.logs), level.real),
    rounding: root_rounding,
};

fn third(any: Interval) -> Interval {
    any.numbers(1.0 / 3.0, (1.0f64 / 3.0).next_up())
}

fn root_rounding<'g>([error, ..]: [Rounding<'g>; 3], [a, ..]: [Real<'g>; 3], _: Real<'g>) -> Rounding<'g> {
    Rounding::relative(error.total_relative(a) * 0.5 + 2.0)
}

#[derive(Clone, Copy)]
pub struct Exponent<'g> {
    /// In f64, which alone can tell whether it is whole.
    pub value: Value<'g>,
    pub range: Interval<'g>,
}

impl<'g> Exponent<'g> {
    fn is_odd(self) -> Value<'g> {
        self.value.is_whole() & !(self.value * 0.5).is_whole()
    }

    pub fn leaves_domain(self, base: Interval<'g>) -> Value<'g> {
        !(base.is_nonnegative() | self.value.is_whole())
    }

    pub fn real(self, base: Real<'g>) -> Real<'g> {
        let logs = base.logs * self.range;
        let sizes = if base.is_single() {
            logs.exp()
        } else {
            let size = Interval::select(self.value.is_whole(), base.range, base.range.at_least(0.0)).abs();
            let plain = Interval::spanning(size.low.pow(self.value), size.high.pow(self.value));
            Real::new(plain.outward_in_range(), logs).range
        };
        let signed = Interval::select(self.is_odd(), sizes.signed_as(base.range), sizes);
        Real { range: if base.range.low.is_nonnegative() { sizes } else { signed }, logs }
    }

    pub fn region(self, z: Region<'g>) -> (Region<'g>, Value<'g>) {
        let (logs, angle) = (z.logs * self.range, z.angle.times_up(self.range.abs().high));
        let power = Region::sector(logs.exp(), logs, angle, self.is_odd().select(z.sign, 1.0));
        (power, z.has_no_zero_or_pole() | self.value.is_whole())
    }

    pub fn rounding(self, [error, own]: [Rounding<'g>; 2], base: Real<'g>) -> Rounding<'g> {
        // Where the base reaches 0, an error in the exponent matters little: t^p log t is small.
        const MOST_LOG: f64 = 100.0;
        let size = self.range.abs().high;
        let of_exponent = own.relative.times(base.logs.abs().high.min(MOST_LOG));
        Rounding::relative(size * (error.total_relative(base) + of_exponent) + 4.0)
    }
}
