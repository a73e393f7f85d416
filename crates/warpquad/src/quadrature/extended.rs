//! The integrand with exponents that cannot overflow, for the panels where a step leaves the range of f64:
//! `x**200 * exp(-x) / gamma(201)` is an ordinary function, though none of its factors is an ordinary number.

use std::f64::consts::{EULER_GAMMA, LN_2, LOG2_E, PI};

use super::plateau::{as_written, plateau_rounding};
use crate::{
    formula::Op,
    functions::{carried, is_steep, own_error, passage},
    symbolic::{Facts, Interval, ROUNDING, Real, Select, Value, apply, is_choice, is_truth},
};

/// What f64 leaves out of ln 2.
const LN_2_LOW: f64 = 2.319_046_813_846_299_6e-17;
/// Exponents and errors stop here, so that they stay finite.
const HUGE: f64 = 1e300;

/// (digits ± error) × 2^exponent.
#[derive(Clone, Copy)]
pub struct Extended<'g> {
    digits: Value<'g>,
    error: Value<'g>,
    exponent: Value<'g>,
}

impl<'g> Extended<'g> {
    fn new(digits: Value<'g>, error: Value<'g>, exponent: Value<'g>) -> Self {
        let shift = digits.map(Op::Exponent);
        Self {
            digits: digits.scaled_by(-shift),
            error: error.scaled_by(-shift).least(HUGE),
            exponent: exponent + shift,
        }
    }

    pub fn plain(value: Value<'g>, error: Value<'g>) -> Self {
        Self::new(value, error, value.number(0.0))
    }

    pub fn value(self) -> Value<'g> {
        self.digits.scaled_by(self.exponent)
    }

    pub fn error(self) -> Value<'g> {
        self.error.scaled_by(self.exponent)
    }

    /// The least and the greatest that the logarithm of its size can be.
    #[cfg(test)]
    pub fn log_sizes(self) -> [Value<'g>; 2] {
        let is_sure = self.exponent.abs().lt(1e15) & self.digits.is_finite() & self.error.lt(self.digits.abs() * 0.01);
        [-16.0, 16.0].map(|errors| {
            is_sure.select((self.digits.abs() + self.error * errors).log() + self.exponent * LN_2, f64::NAN)
        })
    }

    /// As an enclosure, which leaves out its error.
    pub fn real(self) -> Real<'g> {
        let (value, digits) = (Interval::point(self.value()), Interval::point(self.digits));
        let is_plain = self.exponent.abs().lt(1000.0) | self.digits.is(0.0) | !self.digits.is_finite();
        let logs = digits.abs().log() + Interval::point(self.exponent * LN_2).outward();
        Real::select(is_plain, value.into(), Real { range: logs.exp().signed_as(digits), logs })
    }

    fn relative_error(self) -> Value<'g> {
        self.error.times(1.0 / self.digits.abs())
    }

    fn select(condition: Value<'g>, yes: Self, no: Self) -> Self {
        let select = |part: fn(Self) -> Value<'g>| condition.select(part(yes), part(no));
        Self { digits: select(|own| own.digits), error: select(|own| own.error), exponent: select(|own| own.exponent) }
    }

    pub fn times(self, other: Self) -> Self {
        let digits = self.digits * other.digits;
        let error =
            self.error * (other.digits.abs() + other.error) + other.error * self.digits.abs() + digits.abs() * ROUNDING;
        Self::new(digits, error, self.exponent + other.exponent)
    }

    fn scaled(self, factor: Value<'g>) -> Self {
        self.times(Self::plain(factor, factor.number(0.0)))
    }

    fn reciprocal(self) -> Self {
        let digits = 1.0 / self.digits;
        Self::new(digits, digits.abs() * (self.relative_error() + ROUNDING), -self.exponent)
    }

    /// A term that has cancelled to 0 still has the level of its error.
    fn level(self) -> Value<'g> {
        let of_error = self.error.is(0.0).select(-HUGE, self.exponent + self.error.map(Op::Exponent));
        self.digits.is(0.0).select(of_error, self.exponent)
    }

    fn total(self, count: Value<'g>) -> Self {
        let exponent = self.level().most();
        let exponent = exponent.is(-HUGE).select(0.0, exponent);
        let [digits, error] =
            [self.digits, self.error].map(|part| part.scaled_by(self.exponent - exponent).total(count));
        Self::new(digits, error + digits.abs() * ROUNDING, exponent)
    }

    fn plus(self, other: Self) -> Self {
        let exponent = self.level().max(other.level());
        let exponent = exponent.is(-HUGE).select(self.exponent, exponent);
        let sum = |part: fn(Self) -> Value<'g>| {
            part(self).scaled_by(self.exponent - exponent) + part(other).scaled_by(other.exponent - exponent)
        };
        let digits = sum(|term| term.digits);
        Self::new(digits, sum(|term| term.error) + digits.abs() * ROUNDING, exponent)
    }

    /// e to a plain `power`, which is within `error`.
    fn exp(power: Value<'g>, error: Value<'g>) -> Self {
        let (power, error) = (power.max(-HUGE).min(HUGE), power.abs().gt(HUGE).select(HUGE, error));
        let exponent = (power * LOG2_E).floor();
        let digits = ((-exponent).fma(LN_2, power) - exponent * LN_2_LOW).max(-1.0).min(1.0).exp();
        Self::new(digits, digits * (error + 2.0 * ROUNDING), exponent)
    }

    fn power(self, power: Value<'g>, power_error: Value<'g>) -> Self {
        let octaves = self.digits.abs().log() * LOG2_E;
        let exponent = (power * (self.exponent + octaves)).floor();
        let rest = (power.fma(self.exponent, -exponent) + power * octaves).max(-2.0).min(2.0);
        let digits = (rest * LN_2).exp() * self.digits.map(Op::Sign).pow(power);
        let own = power.abs() * (self.relative_error() + octaves * 3.0 * ROUNDING) + 2.0 * ROUNDING;
        let far = Self::new(digits, digits.abs() * (own + power_error * (self.exponent.abs() + 1.0)), exponent);
        Self::select(
            self.digits.is(0.0) | !self.digits.is_finite(),
            Self::plain(self.digits.pow(power), self.digits.is(0.0).select(self.error().pow(power).finite(), 0.0)),
            far,
        )
    }
}

/// Each of `steps`. `errors` are the leaves', and `jitter` is the variable's relative error.
pub fn extended<'g>(steps: &[Value<'g>], errors: &Facts<Value<'g>>, jitter: Value<'g>) -> Facts<Extended<'g>> {
    let is_as_written = as_written(steps);
    let mut has_left_range = Facts::<Value>::new();
    Facts::of(steps, |step, known: &Facts<Extended>| {
        let as_it_is = Extended::plain(step, errors.get(step).copied().unwrap_or(step.number(0.0)));
        let mut own = match (step.op(), step.arguments().map(|argument| known.get(argument))) {
            (Some(Op::Datum | Op::TableHeader), _) => as_it_is,
            (Some(op @ (Op::Add | Op::Multiply | Op::Divide)), [Some(&a), Some(&b), Some(&c)])
                if is_as_written[step] =>
            {
                let is_moderate = a.exponent.abs().lt(400.0) & b.exponent.abs().lt(400.0);
                Extended::select(is_moderate, plainly(op, [a, b, c], plateau_rounding), combine(op, [a, b, c]))
            }
            (Some(op), [Some(&a), Some(&b), Some(&c)]) if step.varies() => combine(op, [a, b, c]),
            (Some(op), [Some(&a), Some(&b), Some(&c)]) => {
                let own = combine(op, [a, b, c]);
                let is_ordinary =
                    step.is_finite() & own.exponent.abs().lt(900.0) & (own.value() - step).abs().le(step.abs() * 1e-13);
                let has_digits = as_it_is.error().le((step.abs() * 1e-10).max(own.error()));
                Extended::select((is_ordinary & has_digits) | own.digits.is_not(own.digits), as_it_is, own)
            }
            _ if step.varies() => Extended::plain(step, step * jitter),
            _ => as_it_is,
        };
        if step.varies() {
            let arguments = step.arguments().into_iter().filter(|&argument| argument.varies() && argument != step);
            // NaN fails a comparison, but one that came of an overflow or an underflow stands for a number.
            if step.op().is_some_and(is_truth) {
                let is_lost = |argument| has_left_range[argument] & known[argument].digits.is_nan();
                own.error = step.graph.any(arguments.clone().map(is_lost)).select(1.0, own.error);
            }
            let inherited = step.graph.any(arguments.map(|argument| has_left_range[argument]));
            has_left_range.set(step, inherited | own.value().abs().is(f64::INFINITY) | own.exponent.lt(-1000.0));
        }
        own
    })
}

/// The operation in f64, where the step itself errs by `rounding`.
fn plainly<'g>(
    op: Op,
    all @ [a, ..]: [Extended<'g>; 3],
    rounding: fn(Op, [Value<'g>; 3], Value<'g>) -> Value<'g>,
) -> Extended<'g> {
    let arguments = all.map(Extended::value);
    let (value, inherited) =
        (apply(op, &arguments[..op.arity()]), carried(op, arguments, all.map(Extended::error)).finite());
    // No slope speaks for an argument that is lost, as it is beside a jump.
    let is_lost = (a.error() * 2.0).ge(a.value().abs().max(1.0)) & a.value().is_finite();
    Extended::plain(value, inherited + is_lost.select(value.abs().finite() + 1.0, 0.0) + rounding(op, arguments, value))
}

fn combine<'g>(op: Op, [a, b, c]: [Extended<'g>; 3]) -> Extended<'g> {
    let (x, error) = (a.value(), a.error());
    let zero = x.number(0.0);
    let ordinary = || plainly(op, [a, b, c], own_error);
    let unless = |is_extreme: Value<'g>, extreme: Extended<'g>| Extended::select(is_extreme, extreme, ordinary());
    let logarithm = |offset: f64| {
        let value = a.digits.abs().log() + a.exponent * LN_2 + offset;
        Extended::plain(value, a.relative_error() + value.abs() * 2.0 * ROUNDING)
    };
    let inverse_root = |factor: f64| a.power(x.number(-0.5), zero).scaled(x.number(factor));
    let general = match op {
        Op::Add => a.plus(b),
        Op::Total => a.total(b.value()),
        Op::Multiply => a.times(b),
        Op::Divide => a.times(b.reciprocal()),
        Op::Negate | Op::Abs => Extended { digits: a.digits.map(op), ..a },
        Op::Pick => {
            let chosen = Extended::select(a.digits.lt(0.0), b, Extended::select(a.digits.ge(0.0), c, a));
            let radius = (a.error - a.digits.abs()).max(0.0).scaled_by(a.exponent - chosen.exponent).least(HUGE);
            Extended { error: chosen.error + radius, ..chosen }
        }
        Op::Where if a.error.varies() => {
            let chosen = Extended::select(a.digits, b, c);
            let jump = (b.value() - c.value()).abs().scaled_by(-chosen.exponent).least(HUGE);
            Extended { error: chosen.error + a.error.times(jump), ..chosen }
        }
        _ if is_choice(op) => Extended::select(a.digits, b, c),
        Op::Sqrt => Extended { digits: a.digits.lt(0.0).select(f64::NAN, a.digits), ..a }.power(x.number(0.5), zero),
        Op::Cbrt => Extended { digits: a.digits.abs(), ..a }
            .power(x.number(1.0 / 3.0), x.number(2e-17))
            .scaled(a.digits.map(Op::Sign)),
        Op::Power => a.power(b.value(), b.error()),
        Op::Exp => Extended::exp(x, error),
        Op::Expm1 => unless(x.gt(700.0), Extended::exp(x, error)),
        Op::Cosh => unless(x.abs().gt(700.0), Extended::exp(x.abs(), error).scaled(x.number(0.5))),
        Op::Sinh => unless(x.abs().gt(700.0), Extended::exp(x.abs(), error).scaled(x.map(Op::Sign) * 0.5)),
        Op::Log => unless(a.exponent.abs().gt(900.0) & a.digits.gt(0.0), logarithm(0.0)),
        Op::Log1p => unless(x.gt(HUGE), logarithm(0.0)),
        Op::Asinh => unless(x.abs().gt(HUGE), logarithm(LN_2).scaled(x.map(Op::Sign))),
        Op::Gamma => {
            let log = x.map(Op::Lgamma);
            unless(x.gt(170.0), Extended::exp(log, log * 4.0 * ROUNDING + error * x.log()))
        }
        // The asymptotic series, whose next term is below 2e-15.
        Op::Erfc => {
            let small = -0.5 / x.square();
            let series = [9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(x.number(1.0), |sum, &odd| sum * small * odd + 1.0);
            let tail = Extended::exp(-x.square(), x * (error * 2.0 + x * ROUNDING));
            unless(x.gt(26.0), tail.scaled(series / (x * PI.sqrt())))
        }
        // Beyond the range of f64 the first asymptotic term is exact.
        Op::Erfcx => unless(x.gt(HUGE), a.reciprocal().scaled(x.number(1.0 / PI.sqrt()))),
        Op::I0e | Op::I1eFalling => unless(x.gt(HUGE), inverse_root(1.0 / (2.0 * PI).sqrt())),
        Op::K0e | Op::K1e => {
            let near =
                if op == Op::K1e { a.reciprocal() } else { logarithm(EULER_GAMMA - LN_2).scaled(x.number(-1.0)) };
            let is_near = x.lt(1.0 / HUGE) & a.digits.gt(0.0);
            Extended::select(is_near, near, unless(x.gt(HUGE), inverse_root((0.5 * PI).sqrt())))
        }
        Op::Exp1Scaled => {
            let is_near = x.lt(1.0 / HUGE) & a.digits.gt(0.0);
            Extended::select(is_near, logarithm(EULER_GAMMA).scaled(x.number(-1.0)), unless(x.gt(HUGE), a.reciprocal()))
        }
        Op::EinScaled => unless(x.gt(HUGE.sqrt()), a.times(a).reciprocal()),
        Op::DawsonScaled => unless(x.gt(HUGE), a.reciprocal().scaled(x.number(0.5))),
        Op::Lgamma => unless(x.gt(HUGE), a.times(logarithm(-1.0))),
        // These have no form that outlasts underflow, so their error owns up to it.
        Op::GammaP | Op::GammaQ | Op::Jv | Op::BetaInc => {
            let plain = ordinary();
            Extended::plain(plain.value(), plain.error() + f64::MIN_POSITIVE)
        }
        // A comparison with 0 needs only the sign.
        Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual if b.digits.known() == Some(0.0) => {
            Extended::plain(apply(op, &[a.digits, zero]), a.digits.abs().lt(a.error))
        }
        Op::Sign => Extended::plain(a.digits.map(op), a.digits.abs().lt(a.error) * 2.0),
        // What has underflowed below 0 has the floor -1.
        Op::Floor => Extended::plain(
            x.floor() - (x.is(0.0) & a.digits.lt(0.0)),
            (x - x.round()).abs().lt(error).times(error.max(1.0)),
        ),
        _ => ordinary(),
    };
    // A true infinity, as a `where` gives, has an exact limit.
    let general = match is_steep(op) && op.arity() == 1 {
        true => Extended::select(a.digits.abs().is(f64::INFINITY), Extended::plain(x.map(op), zero), general),
        false => general,
    };
    let Some(passage) = passage(op) else { return general };
    Extended::select(a.exponent.lt(-900.0), a.scaled(x.number(passage.slope)), general)
}
