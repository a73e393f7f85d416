//! The answers that the routines give about an integrand.

use super::{
    HORIZON_OCTAVES,
    features::Watch,
    graph::{Table, Value, below, substitute},
    interval::Range,
    knots::Knots,
    local::Local,
    noise, range, shape,
    size::{self, Size},
    slope::{self, ROUNDING},
    unbounded::{self, Unbounded},
};
use crate::formula::Op;

const HORIZON: f64 = f64::from_bits(((1023 + HORIZON_OCTAVES) as u64) << 52);
/// A term that is this share of another is under a thousand of its roundings.
const DROWNED: f64 = 1e-13;

/// The part of a panel on which sizes are bounded, which cannot reach t = 0.
pub fn seen(panel: Range) -> Range {
    Range { low: panel.low.max((panel.high * 1e-9).min(1.0 / HORIZON)), ..panel }
}

/// The integrand in the distance from an anchor, with the arguments of a call.
pub struct Integrand<'a, 'g> {
    pub parts: Vec<Value<'g>>,
    /// In log space, the shift. Each part is then an exponential.
    pub shift: Option<Value<'g>>,
    pub local: &'a Local<'g>,
    /// The steps before this one are the user's own.
    pub written: usize,
    pub near: Value<'g>,
    pub far: Value<'g>,
    pub detail: Value<'g>,
}

impl<'g> Integrand<'_, 'g> {
    /// The steps of f, down into the factors that ignore x, which may overflow on their own.
    fn steps_and_factors(&self) -> Vec<Value<'g>> {
        below(&self.parts, |step| step.varies() || step.id < self.written)
    }

    /// The answers of the guard, and the bounds.
    pub fn guard_and_bound(&self) -> (Vec<Value<'g>>, Vec<Value<'g>>) {
        let (near, far) = (self.near, self.far);
        let (steps, panel) = (below(&self.parts, Value::varies), Range { low: near, high: far });
        let ranges = range::ranges(&steps, panel);
        let shapes = shape::shapes(&steps, &ranges, panel);
        let seen = seen(panel);
        let sizes = size::sizes(&self.steps_and_factors(), (&ranges, &shapes), seen, self.detail);
        let at_far = substitute(&self.parts, near, far);
        let unless_nan = |f: Value<'g>, value: Value<'g>| {
            shapes[f].may_be_nan.select(f64::INFINITY, value.ge(0.0).select(value, f64::INFINITY))
        };
        let guard = |&f: &Value<'g>| {
            [
                unless_nan(f, shapes[f].hidden + self.drowned_terms(f, &ranges)),
                at_far[f].abs().finite(),
                shapes[f].wants_cut,
                self.level(f),
            ]
        };
        let bound = |&f: &Value<'g>| unless_nan(f, self.bound(sizes[f], seen));
        (self.parts.iter().flat_map(guard).collect(), self.parts.iter().map(bound).collect())
    }

    /// On all the rest of an infinite range, the size of the terms of f that lie under the rounding of others. They may
    /// fall more slowly than a tail that is extrapolated.
    fn drowned_terms(&self, f: Value<'g>, ranges: &Table<Range<'g>>) -> Value<'g> {
        let is_sum = |step: Value| step.varies() && matches!(step.op(), Some(Op::Add | Op::Negate));
        let (mut terms, zero) = (below(&[f], is_sum), f.number(0.0));
        terms.retain(|&term| !is_sum(term));
        if terms.len() < 3 || !self.local.may_cancel {
            return zero;
        }
        let sizes = terms.iter().map(|&term| ranges[term].size().high);
        let largest = sizes.clone().fold(zero, Value::max).finite();
        let drowned = sizes.fold(zero, |sum, size| sum + size.is_within(DROWNED, largest).select(size, 0.0));
        self.far.ge(HORIZON).select(drowned, 0.0)
    }

    /// The larger of two samples of log f, times the panel's width.
    fn level(&self, f: Value<'g>) -> Value<'g> {
        let Some(shift) = self.shift else { return f.number(0.0) };
        let ([power, ..], width) = (f.arguments(), self.far - self.near);
        let [inner, outer] = [self.near + width * 0.618, self.far].map(|t| {
            let level = substitute(&[power], self.near, t)[power];
            level.is_finite().select(level, f64::NEG_INFINITY)
        });
        inner.max(outer) + shift + width.log_below()
    }

    fn bound(&self, size: Size<'g>, seen: Range<'g>) -> Value<'g> {
        let (near, far) = (self.near, self.far);
        // Over log t the integrand is f t, under a line: its integral is at most the higher end over the slope.
        let [inner, outer] = size.times(Size::of_variable(seen)).above;
        let span = (seen.width() / seen.low).least(far.log_above() - seen.low.log_below());
        let log_bound = inner.max(outer) + (span / (outer - inner).abs().greatest(1.0)).log_above();
        // What lies past the horizon is negligible only if f t has all but vanished there.
        // Toward the anchor it must be falling too, since a pole is a pole however small its residue.
        let may_be_pole = inner.gt(outer - 3.0) & inner.gt(-745.0);
        let inner = may_be_pole.select(f64::INFINITY, inner);
        let rim = near.is(0.0).select(inner, far.ge(HORIZON).select(outer, f64::NEG_INFINITY)) + 70.0;
        let log_bound = log_bound.max(rim);
        log_bound.lt(-745.0).select(
            log_bound.gt(f64::NEG_INFINITY).select(5e-324, 0.0),
            log_bound.lt(-745.0).select(0.0, log_bound).exp(),
        )
    }

    pub fn noise(&self) -> Vec<Value<'g>> {
        let noises = noise::noise(&self.parts, &self.local.errors, self.detail);
        let of_part = |&f: &Value<'g>| {
            let noise = noises[f];
            let at_edge = self.local.may_cancel.then(|| substitute(&[noise.random], self.near, self.far)[noise.random]);
            [noise.random, noise.bias, at_edge.unwrap_or(f.number(0.0))]
        };
        self.parts.iter().flat_map(of_part).collect()
    }

    pub fn rescue(&self) -> Vec<Value<'g>> {
        let values = unbounded::unbounded(&self.steps_and_factors(), &self.local.errors, self.detail);
        let weight = Unbounded::plain(self.far, self.far.number(0.0));
        self.parts
            .iter()
            .map(|&f| values[f].times(weight))
            .flat_map(|weighted| [weighted.value(), weighted.error()])
            .collect()
    }

    pub fn watch_and_side(&self, watches: &[Watch<'g>]) -> ([Value<'g>; 2], Value<'g>) {
        let value = |step: Value<'g>| self.local.parts[step].value;
        let followed = |watch: &Watch<'g>| match *watch {
            Watch::Sign(step) | Watch::SignOfSlope(step) => value(step),
            Watch::Whole(step) | Watch::Knot(step) => value(step.arguments()[0]),
        };
        let slopes = slope::slopes(&watches.iter().map(followed).collect::<Vec<_>>());
        let measured = |watch: &Watch<'g>| match watch {
            Watch::SignOfSlope(_) => slopes[followed(watch)],
            _ => followed(watch),
        };
        let zero = self.near.number(0.0);
        let noises = noise::between_jumps(
            &watches.iter().map(measured).collect::<Vec<_>>(),
            &self.local.errors,
            zero + ROUNDING,
        );

        // A jump or a pole at the very end would be cut there again and again, and hide the other changes.
        let far = self.far - (self.far - self.near) * 1e-9;
        let (mut changing, mut blur, mut side) = (zero, zero, zero);
        for (index, watch) in watches.iter().enumerate().rev() {
            let (function, number) = (measured(watch), (index + 1) as f64);
            let noise = noises[function].random + noises[function].bias;
            let (own_side, is_sure) = match *watch {
                Watch::Whole(floor) => (value(floor), value(floor).is_finite()),
                Watch::Knot(step) => {
                    (Knots { table: step.arguments()[1] }.read(Op::TableIndex, function), function.is(function))
                }
                _ => (function.gt(0.0), function.abs().gt(noise * 4.0) | function.abs().is(f64::INFINITY)),
            };
            let at_far = substitute(&[own_side, is_sure], self.near, far);
            changing = (own_side.is_not(at_far[own_side]) & is_sure & at_far[is_sure]).select(number, changing);
            let is_meant = self.detail.is(number);
            side = is_meant.select(own_side, side);
            if matches!(watch, Watch::Sign(_) | Watch::Whole(_)) {
                blur = is_meant.select((noise / slopes[function].abs()).map(Op::Finite), blur);
            }
        }
        ([changing, blur], side)
    }
}
