//! A change of variable that follows the parameter. With x moving at a speed v,
//!
//! d/dp ∫ f dx = ∫ (∂f/∂p + v ∂f/∂x + f ∂v/∂x) dx + the terms of the limits, which move relative to v.
//!
//! That holds for any continuous v. One that keeps up with every jump and singular point leaves them nothing to add.

use super::tangent::{Calculus, Seeds, is_still};
use crate::symbolic::Value;

pub struct Velocity<'g> {
    pub speed: Value<'g>,
    /// Where this holds the speed is 0, though its formula may give 0/0.
    pub is_at_rest: Value<'g>,
    /// ∂v/∂x.
    pub spread: Value<'g>,
    /// The tangents of the functions that it follows, spelled so that nothing cancels at their zeros.
    pub frozen: Vec<(Value<'g>, Value<'g>)>,
}

/// A function, and its derivatives.
#[derive(Clone, Copy)]
struct Followed<'g> {
    g: Value<'g>,
    by_x: Value<'g>,
    by_p: Value<'g>,
    by_xx: Value<'g>,
    by_px: Value<'g>,
}

impl<'g> Followed<'g> {
    fn new(calculus: &Calculus<'_, 'g>, g: Value<'g>, x: Value<'g>, seeds: &Seeds<'g>) -> Self {
        let (by_x, by_p) = (calculus.slope(g, x), calculus.tangent(g, seeds));
        Self { g, by_x, by_p, by_xx: calculus.slope(by_x, x), by_px: calculus.slope(by_p, x) }
    }
}

impl<'g> Velocity<'g> {
    pub fn at_rest(x: Value<'g>) -> Self {
        Self { speed: x.number(0.0), is_at_rest: x.number(0.0), spread: x.number(0.0), frozen: vec![] }
    }

    /// The one along which g does not change at all.
    pub fn with_level(calculus: &Calculus<'_, 'g>, g: Value<'g>, x: Value<'g>, seeds: &Seeds<'g>) -> Self {
        let Followed { by_x, by_p, by_xx, by_px, .. } = Followed::new(calculus, g, x, seeds);
        let speed = -by_p / by_x;
        // Only a limit that ignores every variable can be told so.
        let is_at_rest = if g.variables() == [x] { by_p.is(0.0) } else { g.number(0.0) };
        Self { speed, is_at_rest, spread: -(by_px + speed * by_xx) / by_x, frozen: vec![(g, g.number(0.0))] }
    }

    /// The mean of the speeds of several functions' levels, each weighed by the inverse square of the distance to its
    /// zero, as in Shepard's interpolation. With r = (∂g/∂x)/g and s = (∂g/∂p)/g, that is v = -Σ rs / (λ² + Σ r²).
    ///
    /// λ² keeps it finite where every function turns. It is about the inverse square of the range's `length`.
    pub fn with_zeros(
        calculus: &Calculus<'_, 'g>,
        functions: &[Value<'g>],
        (x, length): (Value<'g>, Value<'g>),
        seeds: &Seeds<'g>,
    ) -> Self {
        let all = Vec::from_iter(functions.iter().map(|&g| Followed::new(calculus, g, x, seeds)));
        let is_straight = |own: &Followed<'g>| !own.by_x.depends_on(x);
        if let [own] = all[..]
            && is_straight(&own)
            && !is_still(own.by_x)
        {
            return Self::with_level(calculus, own.g, x, seeds);
        }
        let sum =
            |term: &dyn Fn(Followed<'g>) -> Value<'g>| all.iter().fold(x.number(0.0), |sum, &own| sum + term(own));
        let damping = match all.iter().any(|own| is_straight(own) && !is_still(own.by_x)) {
            true => x.number(0.0),
            false => {
                length.is_finite().select(1.0 / length.square(), 0.0)
                    + length.is_finite().select(0.0, 1.0 / (x.square() + 1.0))
            }
        };
        let weight = damping + sum(&|own| (own.by_x / own.g).square());
        let speed = -sum(&|own| (own.by_x / own.g) * (own.by_p / own.g)) / weight;
        let tangent = |own: Followed<'g>| {
            let of_other = |other: Followed<'g>| match other.g == own.g {
                true => x.number(0.0),
                false => (other.by_x / other.g) * ((own.by_p * other.by_x - own.by_x * other.by_p) / other.g),
            };
            (own.by_p * damping + sum(&of_other)) / weight
        };
        let terms = sum(&|own| {
            let r = own.by_x / own.g;
            ((own.by_xx / own.g - r.square() * 2.0) * tangent(own) + r * (own.by_px + speed * own.by_xx)) / own.g
        });
        let spread = -(terms + speed * calculus.slope(damping, x)) / weight;
        Self {
            speed,
            is_at_rest: x.number(0.0),
            spread,
            frozen: all.iter().map(|&own| (own.g, tangent(own))).collect(),
        }
    }
}
