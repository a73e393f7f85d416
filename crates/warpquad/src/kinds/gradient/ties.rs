//! Rows at which the derivative may not exist, though its formulas give a number: the parameter is at a kink or a
//! jump of the integral itself, as in `abs(p)*f(x)` or ∫ cos(px)/(1 + x²) dx at p = 0.

use super::{
    features::{self, Feature, Sort, is_near_zero, is_smooth, is_sum_of_squares},
    level::{Level, distinct, faded},
    tangent::{Seeds, is_still},
};
use crate::{
    formula::Op,
    symbolic::{Inner, Value, below},
};

/// A function that is 0 at this share of each range is taken to be 0 throughout.
const PROBE: f64 = 0.381_966_011_250_105;

pub struct Ties<'g> {
    /// A choice or a jump is about to be made the other way for every x, or a limit is about to leave infinity.
    pub of_choices: Value<'g>,
    /// A limit, or an even function for every x, is at its turn. An endless, singular or jumping integrand may make a kink of that.
    pub of_turns: Value<'g>,
    /// Two endless waves may have one frequency. A derivative that converges absolutely is safe from this.
    pub of_beats: Value<'g>,
}

fn is_endless<'g>([lower, upper]: [Value<'g>; 2]) -> Value<'g> {
    !(upper - lower).is_finite()
}

fn probe<'g>(limits @ [lower, upper]: [Value<'g>; 2]) -> Value<'g> {
    let from_upper = upper.is_finite().select(upper, 0.0) + lower.map(Op::Sign) * PROBE;
    let from_end = lower.is_finite().select(lower + upper.map(Op::Sign) * PROBE, from_upper);
    is_endless(limits).select(from_end, lower + (upper - lower) * PROBE)
}

impl<'g> Level<'_, '_, 'g> {
    /// With each variable at the probe of its range, and NaN for each integral.
    fn probed(&self, value: Value<'g>) -> Value<'g> {
        let inners = Vec::from_iter(self.steps.iter().filter_map(|&step| Inner::of(step)));
        let flat = |value: Value<'g>| {
            let integrals = below(&[value], Value::varies).into_iter().filter(|&step| Inner::of(step).is_some());
            value.with(&Vec::from_iter(integrals.map(|step| (step, step.number(f64::NAN)))))
        };
        let ranges = inners.iter().map(|own| (own.variable, own.limits)).chain([(self.x, self.limits)]);
        ranges.fold(flat(value), |value, (variable, limits)| value.with(&[(variable, probe(limits.map(flat)))]))
    }

    pub fn ties(&self, seeds: &Seeds<'g>) -> Ties<'g> {
        let (graph, sheet) = (self.x.graph, self.calculus.sheet);
        let speed = |g: Value<'g>| self.probed(self.calculus.tangent(g, seeds));
        let surely_rises = |g: Value<'g>| {
            g.variables().into_iter().any(|x| self.calculus.slope(g, x).known().is_some_and(f64::is_normal))
        };
        let is_zero = |g: Value<'g>| match surely_rises(g) {
            true => g.number(0.0),
            false => self.probed(g).is(0.0) & speed(g).is_not(0.0),
        };
        let starts_at_zero = |g| graph.any(features::pieces(g, 0).into_iter().map(is_zero));
        let of_choice = |&Feature { g, sort, .. }: &Feature<'g>| match sort {
            Sort::Branch | Sort::Pole => g.number(0.0),
            _ if g.varies() => is_zero(g),
            _ => is_near_zero(g) & speed(g).is_not(0.0),
        };
        let rests_on_knot = |step: &Value<'g>| {
            let [argument, table, _] = step.arguments();
            let branches = features::branches(argument, 0).into_iter().filter(|&g| !surely_rises(g));
            graph.any(branches.map(|g| {
                // A slope that is lost in the rounding of g counts as none.
                let is_lost = |x| self.probed(g + self.calculus.slope(g, x)).is(self.probed(g));
                let is_level = graph.all(g.variables().into_iter().map(is_lost));
                is_level & features::past_knot(self.probed(g), table).is(0.0) & speed(g).is_not(0.0)
            }))
        };
        let tables = self.steps.iter().filter(|step| step.op() == Some(Op::Table) && step.arguments()[0].varies());
        let of_turn = |step: &Value<'g>| match (step.op(), step.arguments()) {
            (Some(Op::Cos | Op::Cosh | Op::J0 | Op::Power), [a, ..]) => starts_at_zero(a),
            (Some(Op::Multiply), [a, b, _]) => starts_at_zero(a) & starts_at_zero(b),
            _ => step.number(0.0),
        };
        let all = features::features(sheet, &features::steps(sheet, &[&self.parts[..], &self.limits].concat()), &[]);
        let is_rough = f64::from(all.iter().any(|own| own.sort != Sort::Kink && own.g.varies()));
        let ranges = self.steps.iter().filter_map(|&step| Inner::of(step)).map(|own| own.limits).chain([self.limits]);
        let has_no_end = graph.any(ranges.map(|limits| self.probed(is_endless(limits))));
        let moving = || self.limits.into_iter().filter(|&limit| self.moves(limit, seeds));
        let leaves_infinity =
            graph.any(moving().map(|limit| self.probed(limit).abs().is(f64::INFINITY) & !speed(limit).is_finite()));
        let phases = self.phases();
        Ties {
            of_choices: graph.any(all.iter().map(of_choice).chain(tables.map(rests_on_knot))) | leaves_infinity,
            of_turns: (graph.any(self.steps.iter().map(of_turn)) & (has_no_end | is_rough))
                | (graph.any(moving().map(|limit| speed(limit).is(0.0))) & is_rough),
            of_beats: is_endless(self.limits)
                & f64::from(phases.len() > 1 && phases.iter().any(|&own| self.moves(own, seeds))),
        }
    }

    /// The functions that move, and may touch 0 without crossing it as their terms cancel.
    fn may_touch(&self, seeds: &Seeds<'g>) -> Vec<Value<'g>> {
        let is_curved = |g| !is_still(self.calculus.slope(self.calculus.slope(g, self.x), self.x));
        let sums = self.places().map(|own| own.g).filter(|&g| g.op() == Some(Op::Add) && !is_sum_of_squares(g));
        distinct(sums.filter(|&g| is_smooth(g) && g.variables() == [self.x] && is_curved(g) && self.moves(g, seeds)))
    }

    /// Its integral diverges if one of those has a double zero, from which two zeros may be about to part.
    pub fn touches(&self, seeds: &Seeds<'g>) -> Value<'g> {
        let pole = |g: Value<'g>| {
            let is_sum = |step: Value| matches!(step.op(), Some(Op::Add | Op::Negate));
            let terms = below(&[g], is_sum).into_iter().filter(|&step| !is_sum(step));
            terms.fold(g.number(0.0), |sum, term| sum + term.square())
                / (g.square() + self.calculus.slope(g, self.x).square())
        };
        faded(self.may_touch(seeds).into_iter().fold(self.x.number(0.0), |sum, g| sum + pole(g)), self.x)
    }

    /// Whether the ordinary machine might pass over such a zero, or a pole, where it starts: at a limit, or at 0 on the whole line.
    pub fn hides_at_origin(&self, seeds: &Seeds<'g>) -> Value<'g> {
        let (graph, [lower, upper]) = (self.x.graph, self.limits);
        let (is_whole_line, origin) = (!(lower.is_finite() | upper.is_finite()), lower.min(upper));
        let origin = origin.is_finite().select(origin, is_whole_line.select(0.0, lower.max(upper)));
        let touches = |g| [g, self.calculus.slope(g, self.x)].map(|own| is_near_zero(self.at(own, origin)));
        let poles = self.places().filter(|own| own.sort == Sort::Pole && self.moves(own.g, seeds));
        (graph.any(poles.map(|own| self.at(own.g, own.g.number(0.0)).is(0.0))) & is_whole_line)
            | graph.any(self.may_touch(seeds).into_iter().map(|g| graph.all(touches(g))))
    }
}
