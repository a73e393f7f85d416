//! The ellipse on which a panel is bounded. Any ρ gives a true bound, so this choice affects only the work.
//!
//! A fat ellipse needs few nodes, but may reach a singular point, or values far above those on the panel. The real
//! enclosures hint at how far off those are. Each hint adds to 1 / (ρ - 1).

use super::{
    breakpoints::{singular_argument, singular_factors},
    enclosure::Enclosure,
    integrand::Integrand,
    line::line,
    lorentzian::{MOST_IN_A_FORMULA, lorentzians},
    panel::stretch,
    precision::Precision,
};
use crate::{
    formula::Op,
    functions::{may_underflow, record},
    symbolic::{Facts, Value, substitute},
};

/// With no hint, ρ is about 10. After a refusal the hints are in doubt, and it is about 4.
const AT_LEAST: f64 = 0.11;
const AT_LEAST_AFTER_REFUSAL: f64 = 0.35;
/// A line whose size grows r times over a panel is 0 where 1 / (ρ - 1) = (√r - 1) / 2. This leaves room for curves.
const PER_ROOT_OF_RATIO: f64 = 0.9;
/// An exponent that moves by v, as x² does, raises log M by about v ρ² / 16.
const PER_ROOT_OF_MOVE: f64 = 0.125;
/// A move counts so many times inside a divisor or a root, which it may take to 0.
const WEIGHT_OF_INNER_MOVE: f64 = 6.0;

/// A known zero lies on an ellipse whose ρ - 1 is so many times ours.
const CLEARANCE: f64 = 1.15;

/// The width of the widest panel from `start` whose ellipse `rho` clears every known zero: those of a Lorentzian, and
/// that of a line if it is not on the leg up to `reach`. It is NaN in a row that has none.
pub fn widest_panel<'g>(
    integrand: &Integrand<'g>,
    [start, reach]: [Value<'g>; 2],
    rho: Value<'g>,
) -> Option<Value<'g>> {
    let steps = if integrand.precision == Precision::Single { integrand.steps() } else { vec![] };
    let lines = Facts::of(&steps, line);
    let of_lines = singular_factors(&steps).into_iter().filter_map(|step| {
        let [constant, slope] = lines[step].filter(|[constant, _]| constant.known() != Some(0.0))?;
        let zero = -(constant / slope);
        Some((step, slope, (zero.lt(0.0) | zero.gt(reach)).select(0.0, f64::NAN).narrow()))
    });
    let stretch = stretch((rho - 1.0) * CLEARANCE + 1.0);
    // The zero's distances from the two ends add up to the stretch times the width.
    let widest = |(step, slope, height): (Value<'g>, Value<'g>, Value<'g>)| {
        let (u, slope) = (substitute(&[step], integrand.t, start)[step].narrow(), slope.narrow());
        let distance = (u.square() + height.square()).sqrt();
        let width = (distance * stretch + slope.lt(0.0).select(-u, u)) * (2.0 / (stretch.square() - 1.0)) / slope.abs();
        width.gt(0.0).select(width, f64::NAN)
    };
    let of_lorentzians = lorentzians(integrand).into_iter().map(|own| (own.u, own.slope, own.height()));
    of_lines.take(MOST_IN_A_FORMULA).chain(of_lorentzians).map(widest).reduce(Value::least)
}

/// The ρ that seems best for a panel in t with these `enclosures`. It is 1 or NaN where they give no hope.
pub fn fitted_rho<'g>(
    integrand: &Integrand<'g>,
    enclosures: &Facts<Enclosure<'g>>,
    was_refused: Value<'g>,
) -> Value<'g> {
    let mut steps = integrand.steps();
    steps.retain(|step| step.varies());
    // The steps inside a complex part have no real enclosures.
    if steps.iter().any(|step| step.op() == Some(Op::Part)) {
        return was_refused.number(1.0);
    }
    let singular = Vec::from_iter(steps.iter().filter_map(|&step| singular_argument(step)));
    // An exponential grows by any ratio without a zero near. Its exponent's move tells more.
    let lorentzians = lorentzians(integrand);
    let ratios = singular.iter().filter(|&&own| !may_underflow(own)).map(|&step| {
        let size = enclosures[step].real.range.abs();
        let (ratio, known) =
            ((size.high / size.low).most(), lorentzians.iter().find(|own| own.is_all_that_moves(step)));
        known.map_or(ratio, |own| own.has_real_zeros().select(ratio, 1.0))
    });
    let ratio = ratios.reduce(Value::greatest);

    let moves = steps.iter().filter(|&&step| singular_argument(step).is_none()).filter_map(|&step| {
        let argument = match step.op()? {
            Op::Power => enclosures[step].real.logs,
            op => record(op).map(|_| enclosures[step.arguments()[0]].real.range)?,
        };
        Some(
            (argument.high - argument.low).most()
                * if integrand.inner_steps.get(step).is_some() { WEIGHT_OF_INNER_MOVE } else { 1.0 },
        )
    });
    let hints = [
        ratio.map(|ratio| (ratio.sqrt() - 1.0) * PER_ROOT_OF_RATIO),
        moves.reduce(Value::greatest).map(|most| most.sqrt() * PER_ROOT_OF_MOVE),
    ];
    let least = was_refused.select(AT_LEAST_AFTER_REFUSAL, AT_LEAST);
    let excess = 1.0 / hints.into_iter().flatten().fold(least, |sum, hint| sum + hint.narrow());
    lorentzians.iter().fold(excess, |excess, own| excess.least((own.rho(enclosures) - 1.0) / CLEARANCE)) + 1.0
}
