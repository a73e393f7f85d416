//! The error of Gauss's rule on a panel.
//!
//! If f is analytic, with |f| ≤ M, inside the Bernstein ellipse ρ of a panel of half-width h, then n nodes err by at most
//!
//! ```text
//! h (64/15) M ρ^(2 - 2n) / (ρ² - 1)
//! ```
//!
//! This is theorem 19.3 of Trefethen's *Approximation Theory and Approximation Practice*.

use std::f64::consts::LN_2;

use super::{
    continuation::continued,
    enclosure::{Enclosure, Enclosures},
    integrand::Integrand,
    panel::{Panel, Surroundings, stretch},
    precision::Precision,
};
use crate::{
    formula::Op,
    math::nodes::MOST_NODES,
    symbolic::{Facts, Interval, Value, is_choice, is_step_function},
};

/// The theorem's 64/15, with room for the rounding of the few plain steps that apply it.
const CONSTANT: f64 = 4.4;
/// A leg's very first panel has a second lookout here, since many integrands fall steeply from their origin.
const NEAR_LOOKOUT: f64 = 0.03;

/// An enclosure at a point is several times wider than the rounding there.
const LOST_SHARE: f64 = 1.0 / 256.0;

/// What is known of one part on a panel before any sample. Sizes are logarithms.
#[derive(Clone, Copy)]
pub struct Bound<'g> {
    /// Of the integral of |f|, from above.
    pub size: Value<'g>,
    /// Of what the panel would hold if f were everywhere as it is at one point.
    pub guess: Value<'g>,
    /// Of an error that is not worth avoiding, since f is all rounding at that point. Otherwise it is -∞.
    pub lost: Value<'g>,
    /// Of M.
    pub maximum: Value<'g>,
    /// Of the error bound without its factor ρ^(2 - 2n).
    error: Value<'g>,
    /// Of ρ².
    gain: Value<'g>,
    /// So many nodes are exact, since the part is a polynomial on the panel. Otherwise this is infinite.
    pub exact_nodes: Value<'g>,
}

impl<'g> Bound<'g> {
    fn has_no_ellipse(self) -> bool {
        self.error.known() == Some(f64::INFINITY)
    }

    /// How many nodes keep the error within e^`allowed`. It need not be whole, and may be infinite.
    pub fn nodes(self, allowed: Value<'g>) -> Value<'g> {
        if self.has_no_ellipse() {
            return self.exact_nodes;
        }
        self.exact_nodes.least(1.0 + (self.error - allowed) / self.gain)
    }

    /// Of the error of so many nodes. With positive weights, that is also at most twice the size.
    pub fn error(self, nodes: Value<'g>) -> Value<'g> {
        let by_ellipse = if self.has_no_ellipse() { self.error } else { (self.error - (nodes - 1.0) * self.gain).up() };
        nodes.ge(self.exact_nodes).select(f64::NEG_INFINITY, by_ellipse.least(self.size + 0.7))
    }
}

impl<'g> Panel<'g> {
    /// The bound of each part on the ellipse `rho`, and the real enclosures of all steps.
    pub fn bounds(self, integrand: &Integrand<'g>, rho: Value<'g>) -> (Vec<Bound<'g>>, Facts<Enclosure<'g>>) {
        let enclosures = self.enclosures(integrand);
        (self.bounds_given(integrand, &enclosures, rho), enclosures)
    }

    pub fn enclosures(self, integrand: &Integrand<'g>) -> Facts<Enclosure<'g>> {
        Enclosures::on(integrand, self.ends(integrand.precision)).known
    }

    pub fn bounds_given(
        self,
        integrand: &Integrand<'g>,
        enclosures: &Facts<Enclosure<'g>>,
        rho: Value<'g>,
    ) -> Vec<Bound<'g>> {
        let (half, around @ Surroundings { is_log, .. }) = self.surroundings(integrand.precision, rho);
        let continued = (!integrand.is_polynomial()).then(|| continued(integrand, enclosures, around));
        let log_width = integrand.precision.log((self.far - self.near).abs()).high;
        let log_factor = Interval::point(half * (CONSTANT / (rho.square() - 1.0))).log().high;

        let lookout = self.lookout(integrand.precision);
        let at_lookout = Enclosures::at(integrand, lookout);
        let is_first = self.near.known() == Some(0.0) && continued.is_some() && !integrand.is_in_pieces;
        let near_origin = is_first.then(|| Enclosures::at(integrand, (half * (2.0 * NEAR_LOOKOUT)).abs()));
        let extent = (half * is_log.select(lookout, 1.0)).log() + LN_2;
        let degrees = degrees(integrand);
        let is_quotient =
            |step: &Value| step.op() == Some(Op::Divide) && step.arguments().iter().all(|own| own.varies());
        let has_quotient = integrand.steps().iter().any(is_quotient);
        let bound = |&part: &Value<'g>| {
            let Enclosure { real, is_smooth, may_be_nan, .. } = enclosures[part];
            let exact_nodes = degrees[part].map_or(rho.number(f64::INFINITY), |degree| {
                (is_smooth & !is_log & real.logs.high.lt(f64::INFINITY)).select((degree / 2 + 1) as f64, f64::INFINITY)
            });
            let maximum = continued.as_ref().map_or(rho.number(f64::INFINITY), |own| own[part].log_maximum(around));
            let maximum = is_smooth.select(maximum, f64::INFINITY);
            let mut size = real.logs.high.add_up(log_width);
            // Only the ellipse's bound sees the powers of t cancel in 0/0.
            if has_quotient {
                size = size.least(maximum.add_up(Interval::point(half * 2.0).log().high));
            }
            // With h = t f, the rule is for (h - h(0)) / t, which is largest on the ellipse.
            let maximum = continued.as_ref().filter(|_| integrand.is_principal).map_or(maximum, |own| {
                let of_residue = own[part].log_maximum(Surroundings { is_log: rho.number(1.0), ..around });
                let finite_part = of_residue + (2.001 / (half * (stretch(rho) - 1.0))).log();
                maximum.least((is_smooth & self.near.is(0.0)).select(finite_part, f64::INFINITY))
            });
            let point = at_lookout[part].real.logs;
            let is_lost = point.low.is(f64::NEG_INFINITY)
                & point.high.is_finite()
                & f64::from(integrand.precision == Precision::Double);
            Bound {
                size: may_be_nan.select(f64::INFINITY, size),
                guess: near_origin.iter().fold(point.low, |low, own| low.greatest(own[part].real.logs.low)) + extent,
                lost: is_lost.select(point.high + extent + LOST_SHARE.ln(), f64::NEG_INFINITY),
                maximum,
                error: if continued.is_some() { maximum.add_up(log_factor) } else { maximum },
                gain: rho.log() * 1.9999,
                exact_nodes,
            }
        };
        integrand.parts.iter().map(bound).collect()
    }
}

impl Integrand<'_> {
    /// Whether each part is a polynomial between its breakpoints, which one rule integrates exactly. In log space
    /// even a constant is not, since it needs a shift.
    pub fn is_polynomial(&self) -> bool {
        let degrees = degrees(self);
        !self.is_log && self.parts.iter().all(|&part| degrees[part].is_some())
    }
}

/// The degree that each step has at most wherever it is smooth, if it is a polynomial that a rule can match.
fn degrees(integrand: &Integrand) -> Facts<Option<usize>> {
    let of_others = integrand.of_others();
    Facts::of(&integrand.steps(), |step, degrees: &Facts<Option<usize>>| {
        if of_others.get(step).is_some() {
            return Some(0);
        }
        let Some(op) = step.op().filter(|_| step.varies()) else { return Some(usize::from(step.varies())) };
        let [a, b, c] = step.arguments().map(|argument| degrees[argument]);
        let degree = match op {
            _ if is_step_function(op) => 0,
            // Its spellings are one function.
            Op::Either => c?,
            _ if is_choice(op) => b?.max(c?),
            Op::Add | Op::Total | Op::Negate | Op::Abs => a?.max(b?),
            Op::Multiply => a? + b?,
            Op::Divide if b? == 0 => a?,
            Op::Power => match step.arguments()[1].known() {
                Some(exponent @ 0.0..100.0) if exponent.fract() == 0.0 => a? * exponent as usize,
                _ => a.filter(|&a| a == 0)?,
            },
            Op::Table => 3 * a?,
            _ => (a? + b? == 0).then_some(0)?,
        };
        (degree < 2 * MOST_NODES).then_some(degree)
    })
}
