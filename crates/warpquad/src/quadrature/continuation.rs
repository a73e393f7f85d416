//! The integrand continued from a panel into the complex plane, along the branches that it takes on the panel.

use std::f64::consts::LN_2;

use super::{
    dependency::{Dependent, dependent},
    enclosure::{Enclosure, takes_first},
    integrand::Integrand,
    lorentzian::{Lorentzian, lorentzians},
    panel::Surroundings,
    precision::Precision,
};
use crate::{
    formula::Op,
    functions::{NEAR_ZERO, passage, power::Exponent, record, table::Knots},
    symbolic::{
        Facts, Interval, Real, Region, Select, Value, below, compares_with_zero, is_choice, is_step_function, is_truth,
        least_log_of_difference, selectable, substitute,
    },
};

/// A step as t^`power` times a factor, the logarithm of whose size is in `logs`. Powers that cancel then cost nothing,
/// whether on a wide panel or in 0/0 at t = 0.
#[derive(Clone, Copy)]
struct Factored<'g> {
    power: Value<'g>,
    logs: Interval<'g>,
}

selectable!(Factored: power, logs);

impl<'g> Factored<'g> {
    fn of(region: Region<'g>) -> Self {
        Self { power: region.lift.number(0.0), logs: region.logs }
    }

    fn times(self, other: Self) -> Self {
        Self { power: self.power + other.power, logs: self.logs + other.logs }
    }

    fn raised(self, exponent: Interval<'g>) -> Self {
        Self { power: self.power * exponent.low, logs: self.logs * exponent }
    }

    /// Holds the logarithm of its size over t^`power`.
    fn over(self, power: Value<'g>, t: Region<'g>) -> Interval<'g> {
        self.logs + t.logs * Interval::point(self.power - power)
    }
}

#[derive(Clone, Copy)]
pub struct Continued<'g> {
    pub region: Region<'g>,
    factored: Factored<'g>,
    /// It has no singular point but poles, which its size would show.
    pub is_meromorphic: Value<'g>,
}

selectable!(Continued: region, factored, is_meromorphic);

struct Continuation<'a, 'g> {
    integrand: &'a Integrand<'g>,
    enclosures: &'a Facts<Enclosure<'g>>,
    around: Surroundings<'g>,
    lorentzians: Vec<Lorentzian<'g>>,
    known: Facts<Continued<'g>>,
}

/// Every step of the integrand.
pub fn continued<'g>(
    integrand: &Integrand<'g>,
    enclosures: &Facts<Enclosure<'g>>,
    around: Surroundings<'g>,
) -> Facts<Continued<'g>> {
    let mut continuation =
        Continuation { integrand, enclosures, around, lorentzians: lorentzians(integrand), known: Facts::new() };
    let of_others = integrand.of_others();
    for step in integrand.steps().into_iter().filter(|&step| of_others.get(step).is_some()) {
        let real = enclosures[step].real;
        let region = Region { angle: real.range.has_sign().select(0.0, f64::INFINITY), ..Region::constant(real) };
        continuation
            .known
            .set(step, Continued { region, factored: Factored::of(region), is_meromorphic: step.number(1.0) });
    }
    dependent(integrand).into_iter().for_each(|own| continuation.narrow(own));
    integrand.parts.iter().for_each(|&part| _ = continuation.of(part));
    continuation.known
}

impl<'g> Continued<'g> {
    /// A bound on the logarithm of its size, with the panel's Jacobian. It is a number below ∞ only if it is analytic.
    pub fn log_maximum(self, Surroundings { t, is_log, .. }: Surroundings<'g>) -> Value<'g> {
        let high = self.factored.over(-is_log, t).high;
        let high = if t.is_single() { high } else { high.least(Factored::of(self.region).over(-is_log, t).high) };
        self.is_meromorphic.select(high, f64::INFINITY)
    }
}

impl<'g> Continuation<'_, 'g> {
    fn of(&mut self, root: Value<'g>) -> Continued<'g> {
        for step in below(&[root], |step| step.varies() && self.known.get(step).is_none()) {
            if self.known.get(step).is_none() {
                self.known.set(step, self.with_roots_of_zero(step, self.next(step)));
            }
        }
        self.known[root]
    }

    /// By the mean value theorem, from the nearest point of the panel.
    fn narrow(&mut self, Dependent { step, slope, is_product }: Dependent<'g>) {
        let (own, slope, Surroundings { t, panel, is_log, .. }) = (self.of(step), self.of(slope), self.around);
        let overhang = Interval { low: t.real.low.add_down(-panel.low), high: t.real.high.add_up(-panel.high) };
        let moved = slope.region * Region::rectangle(overhang.hull(overhang.number(0.0)), t.lift);
        let on_panel = self.enclosures[step].real;
        let narrow = match is_product {
            true => Region::rectangle(on_panel.logs + moved.real, moved.lift)
                .exp()
                .scaled(Region::constant(Interval::point(own.region.sign).into())),
            false => Region::rectangle(on_panel.range + moved.real, moved.lift),
        };
        let is_known = if is_product { own.region.angle.is_finite() } else { step.number(1.0) };
        let applies = slope.is_meromorphic & is_known & (!is_log | t.real.low.gt(0.0)) & moved.lift.lt(f64::INFINITY);
        let region = Region::select(applies, own.region.meet(narrow), own.region);
        let logs = own.factored.logs.meet(Factored::of(region).over(own.factored.power, t));
        let mut factored = Factored { logs, ..own.factored };
        // A sum that is 0 at the origin is t times a mean of its slope, which shows a simple pole of its reciprocal.
        let jumps = |own: &Value| {
            own.op()
                .is_some_and(|op| is_step_function(op) && own.varies() && (compares_with_zero(*own) || !is_truth(op)))
        };
        if self.integrand.is_principal && !is_product && !below(&[step], Value::varies).iter().any(jumps) {
            let mean = Region::rectangle(slope.region.real, slope.region.lift).logs;
            let is_zero = substitute(&[step], self.integrand.t, step.number(0.0))[step].is(0.0) & panel.low.is(0.0);
            factored = Factored::select(
                is_zero & slope.is_meromorphic & mean.is_finite(),
                Factored { power: step.number(1.0), logs: mean },
                factored,
            );
        }
        self.known.set(step, Continued { region, factored, ..own });
    }

    fn next(&self, step: Value<'g>) -> Continued<'g> {
        let (yes, t) = (step.number(1.0), self.around.t);
        let plain = |region, is_meromorphic| Continued { region, factored: Factored::of(region), is_meromorphic };
        let op = match step.op() {
            _ if !step.varies() => return plain(self.constant(step, self.integrand.constant(step)), yes),
            None => return Continued { factored: Factored { power: yes, logs: t.logs.number(0.0) }, ..plain(t, yes) },
            Some(op) => op,
        };
        let ([first, second, _], [a, b, c]) = (step.arguments(), step.arguments().map(|argument| self.known[argument]));
        let (both, first_range) = (a.is_meromorphic & b.is_meromorphic, self.enclosures[first].real.range);
        let with = |region, factored| Continued { region, factored, is_meromorphic: both };
        let inverse = Factored { power: -b.factored.power, logs: -b.factored.logs };
        match op {
            Op::Add => self.sum(step, a, b),
            // A pole of one term is a pole of the sum.
            Op::Total => {
                let own = plain(a.region.total(second), a.is_meromorphic.fewest());
                let power = a.factored.power.fewest();
                let logs = Interval::up_to(a.factored.over(power, t).high).log_of_total(second, yes);
                let has_pole = t.modulus.low.is(0.0) & power.lt(0.0) & f64::from(self.integrand.is_principal);
                Continued { factored: Factored::select(has_pole, Factored { power, logs }, own.factored), ..own }
            }
            Op::Negate => with(-a.region, a.factored),
            Op::Multiply | Op::Times => {
                with(self.product([first, second], a.region, b.region), a.factored.times(b.factored))
            }
            Op::Divide if !second.varies() => {
                let factor = self.constant(second, self.integrand.constant(second).reciprocal());
                with(a.region.scaled(factor), a.factored.times(inverse))
            }
            Op::Divide => with(self.product([first, step], a.region, b.region.reciprocal()), a.factored.times(inverse)),
            Op::Power => {
                let (region, is_analytic) = Exponent { value: second, range: b.region.real }.region(a.region);
                Continued { region, factored: a.factored.raised(b.region.real), is_meromorphic: both & is_analytic }
            }
            Op::Abs => with(Region::select(takes_first(op, first_range), -a.region, a.region), a.factored),
            _ if is_choice(op) => Continued::select(takes_first(op, first_range), b, c),
            _ if is_step_function(op) || op == Op::Fmod => {
                plain(Region::constant(self.enclosures[step].real), self.enclosures[step].is_smooth)
            }
            Op::Part => {
                let region = self.integrand.complex.region(step, (self.around.panel, t), |own| self.known[own].region);
                plain(region, both & region.logs.high.lt(f64::INFINITY))
            }
            Op::Table => plain(Knots { table: second }.region(first_range, a.region), both),
            _ => match record(op) {
                Some(record) => {
                    let (region, is_analytic) = (record.region)([a.region, b.region, c.region]);
                    let has_no_pole = |own: Continued<'g>| own.region.modulus.high.lt(f64::INFINITY);
                    let has_no_pole = match op {
                        Op::Log | Op::Log1p | Op::Sqrt | Op::Cbrt | Op::Exp => yes,
                        _ => has_no_pole(a) & has_no_pole(b),
                    };
                    self.of_function(op, a, plain(region, both & c.is_meromorphic & is_analytic & has_no_pole))
                }
                None => plain(t, step.number(0.0)),
            },
        }
    }

    /// A root of what is 0 all along, as `max(u, 0)` may be, is 0 too, and has no branch point.
    fn with_roots_of_zero(&self, step: Value<'g>, own: Continued<'g>) -> Continued<'g> {
        let is_root = step.varies() && matches!(step.op(), Some(Op::Sqrt | Op::Cbrt | Op::Power));
        if !is_root || self.integrand.precision == Precision::Single {
            return own;
        }
        let (inner, is_zero) = (step.arguments()[0], |logs: Interval<'g>| logs.high.is(f64::NEG_INFINITY));
        let rests = is_zero(self.known[inner].region.logs) & is_zero(self.enclosures[step].real.logs);
        Continued::select(rests, self.known[inner], own)
    }

    fn product(&self, [first, second]: [Value<'g>; 2], a: Region<'g>, b: Region<'g>) -> Region<'g> {
        match (first.varies(), second.varies()) {
            _ if first == second => a.square(),
            (false, _) => b.scaled(a),
            (_, false) => a.scaled(b),
            // In several variables a closer bound spares many more nodes.
            _ if !self.integrand.others.is_empty() => a.times_closely(b),
            _ => a * b,
        }
    }

    /// A constant with the sign of `step`, which its enclosure has lost if it does not fit in f32.
    fn constant(&self, step: Value<'g>, real: Real<'g>) -> Region<'g> {
        let own = Region::constant(real);
        if step.is_unit() {
            return own;
        }
        Region { sign: self.integrand.precision.of(step.lt(0.0)).select(-1.0, 1.0), ..own }
    }

    /// Keeps the power of t through a root, and through a function that passes through 0.
    fn of_function(&self, op: Op, a: Continued<'g>, own: Continued<'g>) -> Continued<'g> {
        if op == Op::Sqrt {
            return Continued { factored: a.factored.raised(a.region.logs.number(0.5)), ..own };
        }
        let Some(passage) = passage(op) else { return own };
        let size = a.region.modulus.high;
        let (is_near, mut logs) = (size.le(NEAR_ZERO), passage.logs_near_zero(size));
        let quotient = Region::around(logs.number(passage.slope), size.times_up(passage.slope));
        let region = Region::select(is_near, own.region.meet(a.region * quotient), own.region);
        let mut applies = is_near;
        if let Some(further) = passage.over_argument {
            logs = Interval::select(is_near, logs, further(a.region));
            applies = is_near | (a.region.modulus.low.lt(NEAR_ZERO) & a.factored.power.is_not(0.0));
        }
        let factored = Factored::select(applies, Factored { logs: a.factored.logs + logs, ..a.factored }, own.factored);
        Continued { region, factored, ..own }
    }

    fn sum(&self, step: Value<'g>, a: Continued<'g>, b: Continued<'g>) -> Continued<'g> {
        let (mut region, t) = (a.region + b.region, self.around.t);
        if let Some(own) = self.lorentzians.iter().find(|own| own.step == step) {
            region = own.narrowed(region, self.enclosures, self.around.stretch);
        }
        let mut factored = Factored::of(region);
        if self.integrand.precision == Precision::Double {
            // Beside t = 0 the lower power leads, and on a wide panel the larger term.
            let has_origin = t.modulus.low.is(0.0);
            let first_leads =
                has_origin.select(a.factored.power.lt(b.factored.power), a.region.logs.high.gt(b.region.logs.high));
            let power =
                (has_origin | self.around.is_log).select(first_leads.select(a.factored.power, b.factored.power), 0.0);
            let [first, second] = [a, b].map(|term| term.factored.over(power, t));
            let low = least_log_of_difference(first, second).max(least_log_of_difference(second, first));
            let logs = Interval {
                low,
                high: first.high.max(second.high) + (-(first.high - second.high).abs()).exp().up().least(LN_2),
            };
            factored = Factored { power, logs: logs.outward().meet(factored.over(power, t)) };
        }
        for (step, term, other) in [(step.arguments()[0], a, b), (step.arguments()[1], b, a)] {
            if !step.varies() || self.integrand.precision == Precision::Double {
                let logs = if step.varies() { term.factored.logs } else { term.region.logs };
                factored = Factored::select(logs.high.is(f64::NEG_INFINITY), other.factored, factored);
            }
        }
        Continued { region, factored, is_meromorphic: a.is_meromorphic & b.is_meromorphic }
    }
}
