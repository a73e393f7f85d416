//! The breakpoints of the terms of a sum over data. Each datum has its own, so they are found one after another.
//!
//! The terms only add, so the curves of two data need not be followed to where they meet.

use super::{
    is_beyond,
    roots::{turns, zeros},
};
use crate::{
    formula::Op,
    functions::record,
    quadrature::{
        breakpoints::{Watch, singular_argument},
        derivative::slopes_by,
    },
    symbolic::{Value, below, moving_with, substitute},
};

/// A peak within so many of its widths after a breakpoint needs none of its own, since the probes there see its flank.
const VISIBLE_WIDTHS: f64 = 4.0;

/// What turns where this step of a term may peak. It changes by about 1 across the peak, as an exponent does.
pub fn peak(step: Value) -> Option<Watch> {
    let (op, [first, second, _]) = (step.op()?, step.arguments());
    let level = match singular_argument(step) {
        Some(argument) => argument.log() * if op == Op::Power { second } else { step.number(1.0) },
        None => record(op).filter(|own| !own.is_wave).map(|_| first)?,
    };
    (level.varies() && level.is_per_datum()).then_some(Watch::SignOfSlope(level))
}

/// The watches of an integral over `y`: each on its own ridges, and along the `curves` of the rest of the integrand.
pub fn eliminate<'g>(y: Value<'g>, watches: &[Watch<'g>], curves: &[Value<'g>]) -> Vec<Watch<'g>> {
    let is_plain = |place: &Value| {
        place.known().is_none_or(f64::is_finite) && !below(&[*place], |_| true).iter().any(|own| own.is_per_datum())
    };
    let mut found = vec![];
    for &watch in watches {
        let step = watch.step();
        if !moving_with(&[step], y)[step] {
            found.push(watch);
            continue;
        }
        let curves = curves.iter().copied().filter(is_plain).chain(turns(step, y).unwrap_or_default());
        found.extend(curves.map(|curve| watch.with(substitute(&[step], y, curve)[step])));
    }
    found
}

/// The first of their places after `x`, or ∞. `None` if no watch has a closed form.
pub fn next_place<'g>(watches: &[Watch<'g>], x: Value<'g>) -> Option<Value<'g>> {
    let slope = |step: Value<'g>| slopes_by(&[step], |leaf| leaf == x)[step];
    let places = watches.iter().filter(|watch| !is_beyond(watch.step(), &[x])).flat_map(|&watch| match watch {
        Watch::Sign(step) => Vec::from_iter(zeros(step, x).into_iter().flatten().map(|zero| (zero, zero))),
        Watch::SignOfSlope(step) => {
            let curvature = slope(slope(step));
            let width = |turn| 1.0 / substitute(&[curvature], x, turn)[curvature].abs().sqrt();
            let seen_from = |turn: Value<'g>| turn - (width(turn) * VISIBLE_WIDTHS).finite();
            Vec::from_iter(turns(step, x).into_iter().flatten().map(|turn| (turn, seen_from(turn))))
        }
        Watch::Whole(_) | Watch::Knot(_) => vec![],
    });
    places.map(|(place, seen_from)| x.lt(seen_from).select(place, f64::INFINITY).fewest()).reduce(Value::min)
}
