//! Bounds on all that is left of a leg: from a distance in to 0, or out to the leg's end.
//!
//! If log |f t| lies between two falling lines in log t, the tail lies between their integrals. So a tail that is
//! nearly a power of t is added, and not merely shown to be small.

use super::{
    enclosure::{Enclosure, branches, far_spelling},
    integrand::Integrand,
};
use crate::{
    formula::Op,
    functions::{NEAR_ZERO, passage, record},
    symbolic::{Band, Envelope, Facts, Interval, Real, Select, Value, below, is_choice, is_step_function, selectable},
};

/// The terms of a longer sum are not bounded one by one.
const MOST_TERMS: usize = 16;

#[derive(Clone, Copy)]
pub struct Tail<'g> {
    pub value: Value<'g>,
    /// Infinite or NaN if nothing bounds it.
    pub error: Value<'g>,
    /// Its slowest decay, in log t.
    pub rate: Value<'g>,
    /// The logarithm of |f t| at its start, from above.
    pub start: Value<'g>,
    pub diverges: Value<'g>,
}

selectable!(Tail: value, error, rate, start, diverges);

#[derive(Clone, Copy)]
struct Bounded<'g> {
    envelope: Envelope<'g>,
    enclosure: Enclosure<'g>,
}

pub struct Tails<'a, 'g> {
    integrand: &'a Integrand<'g>,
    start: Interval<'g>,
    is_inward: Value<'g>,
    /// The tail runs to 0 or to infinity.
    is_open: Value<'g>,
    log_length: Value<'g>,
    /// Whether NaN in the tail counts as 0.
    pub excuses_nan: Value<'g>,
    known: Facts<Bounded<'g>>,
}

impl<'a, 'g> Tails<'a, 'g> {
    pub fn from(integrand: &'a Integrand<'g>, t: Value<'g>, is_inward: Value<'g>, reach: Value<'g>) -> Self {
        let (precision, is_inward) = (integrand.precision, integrand.precision.of(is_inward));
        let (start, end) = (Interval::point(precision.of(t).abs()), precision.of(reach));
        let range = Interval { low: is_inward.select(0.0, start.low), high: is_inward.select(start.low, end) };
        let (value, one) = (Band { start, slope: start, bend: start }, Interval::point(is_inward.select(-1.0, 1.0)));
        let variable = Envelope {
            real: range.each(Value::abs).into(),
            value: Band::select(is_inward, Band::level(range), value),
            log: Band { slope: one, ..Band::level(start.log()) },
        };
        let known = Facts::of(&integrand.steps(), |step, known: &Facts<Bounded<'g>>| match step.op() {
            _ if !step.varies() => {
                let enclosure = Enclosure::constant(integrand, step);
                Bounded { envelope: enclosure.real.into(), enclosure }
            }
            None => Bounded { envelope: variable, enclosure: Enclosure::variable(variable.real.range) },
            Some(Op::Part) => {
                let envelope = integrand.complex.envelope(step, [start.low, one.low], |own| known[own].envelope);
                Bounded { envelope, enclosure: Enclosure::of_part(envelope.real, known[step.arguments()[0]].enclosure) }
            }
            Some(op) => {
                let mut arguments = step.arguments().map(|argument| known[argument]);
                if op == Op::Either {
                    let (enclosure, is_sure) =
                        (far_spelling(integrand, step, |own| known[own].enclosure), arguments[0].enclosure.is_smooth);
                    let envelope = Envelope::select(is_sure, arguments[2].envelope, enclosure.real.into());
                    arguments[2] = Bounded { envelope, enclosure };
                }
                of_step((step, op), arguments, integrand)
            }
        });
        let log_length = precision.log(is_inward.select(t, reach - t).abs()).high;
        let (is_open, excuses_nan) = (is_inward | reach.is(f64::INFINITY), t.number(0.0));
        Self { integrand, start, is_inward, is_open, log_length, excuses_nan, known }
    }

    pub fn envelope(&self, step: Value<'g>) -> Envelope<'g> {
        self.known[step].envelope
    }

    /// The tail of a part, in units of e^`shift`: as a whole, or term by term if that is better.
    pub fn of_part(&self, part: Value<'g>, shift: Value<'g>) -> Tail<'g> {
        let (whole, terms) = (self.of(part, shift), self.of_terms(part, shift));
        if terms.len() < 2 {
            return whole;
        }
        let add = |sum: Tail<'g>, own: Tail<'g>| Tail {
            value: sum.value + own.value,
            error: sum.error + own.error,
            rate: sum.rate.min(own.rate),
            ..whole
        };
        let sum = terms.into_iter().reduce(add).expect("there are terms");
        Tail::select(sum.error.lt(whole.error.least(f64::INFINITY)), sum, whole)
    }

    /// The tails of the terms that a part is the sum of.
    pub fn of_terms(&self, part: Value<'g>, shift: Value<'g>) -> Vec<Tail<'g>> {
        let (mut pending, mut terms) = (vec![(part, 1.0)], vec![]);
        while let Some((step, sign)) = pending.pop() {
            let [a, b, _] = step.arguments();
            match step.op().filter(|_| step.varies() && terms.len() + pending.len() + 1 < MOST_TERMS) {
                Some(Op::Add) => pending.extend([(a, sign), (b, sign)]),
                Some(Op::Negate) => pending.push((a, -sign)),
                _ => {
                    let tail = self.of(step, shift);
                    terms.push(Tail { value: tail.value * sign, ..tail });
                }
            }
        }
        terms
    }

    fn of(&self, step: Value<'g>, shift: Value<'g>) -> Tail<'g> {
        let (Bounded { envelope: Envelope { real, log, .. }, enclosure }, precision) =
            (self.known[step], self.integrand.precision);
        let shift = Interval::point(precision.of(shift));
        let start = log.start + self.start.log() - shift;
        let rates = -(log.slope + Interval::point(self.is_inward.select(-1.0, 1.0)));
        let is_bounded = rates.low.gt(0.0) & log.bend.is_nonpositive() & !enclosure.may_be_nan;
        let has_floor = self.is_open & real.range.has_sign() & log.bend.is_nonnegative() & !enclosure.may_be_nan;
        let logs = start - rates.at_least(0.0).log();

        let by_level = (enclosure.may_be_nan & !self.excuses_nan)
            .select(f64::NAN, (real.logs - shift).high.add_up(self.log_length));
        let is_nothing = real.logs.high.is(f64::NEG_INFINITY) & !enclosure.may_be_nan;
        let high = is_nothing.select(f64::NEG_INFINITY, is_bounded.select(logs.high, f64::INFINITY).least(by_level));
        // The share of the upper bound that the tail has at least.
        let share = (has_floor & is_bounded)
            .select(Interval::point(logs.low.add_down(-high)).exp().low, 0.0)
            .greatest(0.0)
            .widen();
        let most = high.is(f64::NEG_INFINITY).select(0.0, high.widen().exp().up() + 5e-324);
        let middle = share.gt(0.0).select(most * (share + 1.0) * 0.5, 0.0);
        Tail {
            value: real.range.is_nonnegative().select(middle, -middle),
            error: share.gt(0.0).select(most - middle, most),
            rate: is_nothing.select(f64::INFINITY, log.bend.is_nonpositive().select(rates.low, f64::NEG_INFINITY)),
            start: start.high,
            diverges: has_floor & rates.is_nonpositive() & start.low.gt(f64::NEG_INFINITY),
        }
    }

    /// Whether every step has come to the way in which it will go on for ever, so that samples can speak for the rest.
    pub fn is_settled(&self, part: Value<'g>) -> Value<'g> {
        let steps = below(&[part], Value::varies);
        let settled = Facts::of(&steps, |step, settled: &Facts<Value<'g>>| {
            let Some(op) = step.op().filter(|_| step.varies()) else { return step.number(1.0) };
            let [a, b, _] = step.arguments().map(|argument| self.known[argument].envelope);
            let [of_a, of_b, of_c] = step.arguments().map(|argument| settled[argument]);
            let is_power = |own: Envelope<'g>| {
                own.log.slope.width().lt(1e-9) & own.log.bend.width().lt(1e-9) & own.log.start.width().lt(1.0)
            };
            let keeps_scale = a.real.logs.high.le(0.0) | a.real.logs.low.ge(0.0) | a.real.logs.width().lt(1.0);
            // A rising power may yet yield to an exponential, and a high power of a limit may be far from its own.
            let own = self.known[step].envelope;
            let is_steady = own.log.bend.low.gt(0.0)
                | own.log.slope.high.lt(-1.0)
                | own.log.start.width().lt(1.0) & own.log.bend.is_nonnegative();
            match op {
                Op::Power | Op::Exp => of_a & is_steady,
                Op::Multiply | Op::Divide => of_a & of_b & (is_steady | !own.log.bend.high.lt(0.0)),
                Op::Add => of_a & of_b & (a.leads(b) | b.leads(a) | (is_power(a) & is_power(b))),
                Op::Total => (of_a & is_power(a)).fewest(),
                Op::Negate | Op::Sqrt | Op::Cbrt | Op::Abs => of_a & of_b,
                _ if is_choice(op) => branches(op, a.real.range)[0].select(of_b, of_c),
                _ if is_step_function(op) => step.number(1.0),
                _ => of_a & of_b & keeps_scale,
            }
        });
        settled[part] & self.known[part].enclosure.is_smooth
    }
}

fn of_step<'g>((step, op): (Value<'g>, Op), arguments: [Bounded<'g>; 3], integrand: &Integrand<'g>) -> Bounded<'g> {
    let enclosure = Enclosure::of_step(step, arguments.map(|argument| argument.enclosure)).tightened(step, integrand);
    let ([a, b, c], [first, second, _]) = (arguments.map(|argument| argument.envelope), step.arguments());
    let level = Envelope::from(enclosure.real);
    let envelope = match op {
        Op::Add => a + b,
        Op::Total => a.total(second),
        Op::Negate => -a,
        Op::Multiply if first == second => a.square(),
        Op::Multiply | Op::Divide => {
            let b = if op == Op::Divide { b.reciprocal() } else { b };
            match (first.varies(), second.varies()) {
                (false, _) => b.scaled(a.real),
                (_, false) => a.scaled(b.real),
                _ => a * b,
            }
        }
        Op::Power => a.power(b.real.range, level.real),
        Op::Abs => a.abs(),
        _ if is_choice(op) => {
            let [takes_b, takes_c] = branches(op, a.real.range);
            Envelope::select(takes_b, b, if op == Op::Either { c } else { Envelope::select(takes_c, c, b.hull(c)) })
        }
        Op::Floor => {
            let near = a + Envelope::from(Real::from(a.real.range.numbers(-1.0, 0.0)));
            Envelope { real: level.real, value: near.value.meet(level.value), log: near.log.meet(level.log) }
        }
        _ => record(op).map_or(level, |record| (record.envelope)([a, b, c], level)),
    };
    let size = a.real.range.abs().high;
    let envelope = passage(op).map_or(envelope, |passage| {
        Envelope::select(size.le(NEAR_ZERO), level.like(size.number(1.0), a, passage.logs_near_zero(size)), envelope)
    });
    let is_single = enclosure.real.is_single();
    let real = if is_single { enclosure.real } else { enclosure.real.meet(envelope.real) };
    let range = if enclosure.real.range.low.is_nonnegative() { real.range.each(Value::abs) } else { real.range };
    let real = Real { range, ..real };
    Bounded { envelope: Envelope { real, ..envelope }, enclosure: Enclosure { real, ..enclosure } }
}
