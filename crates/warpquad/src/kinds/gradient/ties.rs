//! Rows at which the derivative may not exist, though its formulas give a number: the parameter is at a kink or a
//! jump of the integral itself, as in `abs(p)*f(x)` or ∫ cos(px)/(1 + x²) dx at p = 0.

use super::{
    features::{self, Feature, Sort, is_near_zero},
    level::Level,
    tangent::Seeds,
};
use crate::{formula::Op, symbolic::Value};

/// A function that is 0 at this share of the range is taken to be 0 throughout.
const PROBE: f64 = 0.381_966_011_250_105;

pub struct Ties<'g> {
    /// A choice or a jump that ignores x is about to be made the other way.
    pub of_choices: Value<'g>,
    /// An even function is at its turn for every x, and an endless or a singular integral may make a kink of that.
    pub of_turns: Value<'g>,
    /// Two endless waves may have one frequency. A derivative that converges absolutely is safe from this.
    pub of_beats: Value<'g>,
}

impl<'g> Level<'_, '_, 'g> {
    /// The ordinary machine passes over a singular point at 0 on the whole line, as it does one at a limit.
    pub fn has_pole_at_zero(&self, seeds: &Seeds<'g>) -> Value<'g> {
        let poles =
            self.features.iter().filter(|own| own.sort == Sort::Pole && own.g.varies() && self.moves(own.g, seeds));
        let is_whole_line = !(self.limits[0].is_finite() | self.limits[1].is_finite());
        self.x.graph.any(poles.map(|own| self.at(own.g, own.g.number(0.0)).is(0.0))) & is_whole_line
    }

    pub fn ties(&self, seeds: &Seeds<'g>) -> Ties<'g> {
        let (graph, sheet, [lower, upper]) = (self.x.graph, self.calculus.sheet, self.limits);
        let is_endless = !(upper - lower).is_finite();
        let from_end = lower.is_finite().select(
            lower + upper.map(Op::Sign) * PROBE,
            upper.is_finite().select(upper, 0.0) + lower.map(Op::Sign) * PROBE,
        );
        let probe = is_endless.select(from_end, lower + (upper - lower) * PROBE);
        let leaves = |g: Value<'g>| self.at(self.calculus.tangent(g, seeds), probe).is_not(0.0);
        let is_zero = |g: Value<'g>| match g.variables()[..] {
            [] if !g.varies() => g.is(0.0),
            [x] if x == self.x && self.calculus.slope(g, x).known().is_none_or(|slope| slope == 0.0) => {
                self.at(g, probe).is(0.0)
            }
            _ => g.number(0.0),
        };
        let starts_at_zero = |g| graph.any(features::pieces(g, 0).into_iter().map(|own| is_zero(own) & leaves(own)));
        let of_choice = |&Feature { g, sort, .. }: &Feature<'g>| match sort {
            Sort::Branch | Sort::Pole => g.number(0.0),
            _ if g.varies() => is_zero(g) & leaves(g),
            _ => is_near_zero(g) & leaves(g),
        };
        let of_turn = |step: &Value<'g>| match (step.op(), step.arguments()) {
            (Some(Op::Cos | Op::Cosh | Op::J0 | Op::Power), [a, ..]) => starts_at_zero(a),
            (Some(Op::Multiply), [a, b, _]) => starts_at_zero(a) & starts_at_zero(b),
            _ => step.number(0.0),
        };
        let of_limits = features::features(sheet, &features::steps(sheet, &self.limits));
        let is_singular =
            self.features.iter().any(|own| matches!(own.sort, Sort::Branch | Sort::Pole) && own.g.varies());
        let phases = self.phases();
        Ties {
            of_choices: graph.any(self.features.iter().chain(&of_limits).map(of_choice)),
            of_turns: graph.any(self.steps.iter().map(of_turn)) & (is_endless | f64::from(is_singular)),
            of_beats: is_endless & f64::from(phases.len() > 1 && phases.iter().any(|&phase| self.moves(phase, seeds))),
        }
    }
}
