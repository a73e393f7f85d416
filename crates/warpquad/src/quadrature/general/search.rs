//! The search for the breakpoints that no formula gives: a watched function changes, and bisection finds where.

use super::General;
use crate::{
    formula::Op,
    functions::table::Knots,
    quadrature::{breakpoints::Watch, derivative::slopes, leg::Plan, noise, panel::Panel},
    symbolic::{
        Interval, ROUNDING, Value,
        machine::{Builder, State, Variable},
        substitute,
    },
};

/// A jump or a pole at the very end would be found there again and again, and hide the other changes.
const END_SHARE: f64 = 1e-9;
/// At the origin a watched function may be 0, and have no side. The search starts at this share of the first panel.
const START_SHARE: f64 = 1.0 / 1024.0;

pub struct Search {
    near: Variable,
    far: Variable,
    /// Which watched function is meant, from 1, and its side at the near end.
    watched: Variable,
    side: Variable,
}

impl Search {
    pub fn new(builder: &mut Builder) -> Self {
        Self { near: builder.size(), far: builder.size(), watched: builder.single(), side: builder.double() }
    }
}

/// One watched function at the distance t.
struct Reading<'g> {
    /// Which side of its change this is, and whether rounding leaves no doubt of that.
    side: Value<'g>,
    is_sure: Value<'g>,
    /// How far rounding may move the change.
    blur: Value<'g>,
}

impl<'g> General<'g> {
    fn readings(&self) -> Vec<Reading<'g>> {
        let (watches, value) = (&self.breakpoints.watches, |step: Value<'g>| self.local.parts[step].value);
        let followed = |watch: &Watch<'g>| match *watch {
            Watch::Sign(step) | Watch::SignOfSlope(step) => value(step),
            Watch::Whole(step) | Watch::Knot(step) => value(step.arguments()[0]),
        };
        let slopes = slopes(&watches.iter().map(followed).collect::<Vec<_>>());
        let measured = |watch: &Watch<'g>| match watch {
            Watch::SignOfSlope(_) => slopes[followed(watch)],
            _ => followed(watch),
        };
        let zero = self.integrand.t.number(0.0);
        let noises = noise::between_jumps(
            &watches.iter().map(measured).collect::<Vec<_>>(),
            &self.local.errors,
            zero + ROUNDING,
        );
        let reading = |watch: &Watch<'g>| {
            let function = measured(watch);
            let noise = noises[function].random + noises[function].bias;
            let (side, is_sure) = match *watch {
                Watch::Whole(floor) => (value(floor), value(floor).is_finite()),
                Watch::Knot(step) => {
                    (Knots { table: step.arguments()[1] }.read(Op::TableIndex, function), !function.is_nan())
                }
                _ => (function.gt(0.0), function.abs().gt(noise * 4.0) | function.abs().is(f64::INFINITY)),
            };
            let moved = || (noise / slopes[function].abs()).finite();
            let blur = match *watch {
                Watch::SignOfSlope(_) => zero,
                Watch::Knot(step) => Knots { table: step.arguments()[1] }.jumps().gt(0.0).select(moved(), zero),
                Watch::Sign(_) | Watch::Whole(_) => moved(),
            };
            Reading { side, is_sure, blur }
        };
        watches.iter().map(reading).collect()
    }

    fn at(&self, value: Value<'g>, t: Value<'g>) -> Value<'g> {
        substitute(&[value], self.integrand.t, t)[value]
    }

    /// Has a panel that was refused looked over. A limit from a root finder may lie just outside the domain.
    pub(super) fn look_for_breakpoint(&self, s: &mut State<'g>, plan: &Plan<'g>) {
        let (Panel { near, far, .. }, origin) = (plan.panel, self.origin.get(s).high.abs());
        let may_be_nan = s.graph().any(self.integrand.parts.iter().map(|&f| plan.enclosures[f].may_be_nan));
        let is_beside_edge = may_be_nan & !self.local.singularity.exists & origin.gt(0.0);
        let start = (far * START_SHARE).min(is_beside_edge.select(origin * f64::EPSILON.powi(2), far));
        let near = near.is(0.0).select(start, near);
        s.set(self.search.near, near);
        s.set(self.search.far, far - (far - near) * END_SHARE);
        s.set(self.search.watched, 0.0);
        s.go(self.blocks.watch);
    }

    /// Finds a watched function that surely changes on the panel. Once its change is found, breaks the segment there.
    pub(super) fn watch(&self, s: &mut State<'g>) {
        let (own, readings) = (&self.search, self.readings());
        let (ends, watched) = ([s[own.near], s[own.far]], s[own.watched]);
        let (mut changing, mut side, mut blur) = (s.number(0.0), s.number(0.0), s.number(0.0));
        for (reading, number) in readings.iter().zip(1u32..).collect::<Vec<_>>().into_iter().rev() {
            let [sides, is_sure] = [reading.side, reading.is_sure].map(|value| ends.map(|end| self.at(value, end)));
            let changes = sides[0].is_not(sides[1]) & is_sure[0] & is_sure[1];
            (changing, side) = (changes.select(f64::from(number), changing), changes.select(sides[0], side));
            blur = watched.is(f64::from(number)).select(self.at(reading.blur, ends[1]), blur);
        }
        s.add(self.leg.totals.work, 2.0);
        s.set(own.watched, changing);
        s.set(own.side, side);
        s.go(self.leg.labels.plan);
        s.when(changing.gt(0.0), |s| s.go(self.blocks.bisect));
        s.when(watched.gt(0.0), |s| self.break_at(s, ends[1], blur));
    }

    /// Halves the stretch, in log t while it is wide, until the change lies between two neighbouring numbers.
    pub(super) fn bisect(&self, s: &mut State<'g>) {
        let own = &self.search;
        let Interval { low, high } = Interval { low: s[own.near], high: s[own.far] };
        let middle = high.gt(low * 4.0).select(low.sqrt() * high.sqrt(), low + (high - low) * 0.5).abs();
        let meant = |side, (reading, number): (&Reading<'g>, u32)| {
            s[own.watched].is(f64::from(number)).select(self.at(reading.side, middle), side)
        };
        let is_before = self.readings().iter().zip(1..).fold(s.number(0.0), meant).is(s[own.side]);
        let is_between = low.lt(middle) & middle.lt(high);
        s.add(self.leg.totals.work, 1.0);
        s.set(own.near, (is_between & is_before).select(middle, low));
        s.set(own.far, (is_between & !is_before).select(middle, high));
        s.when(!is_between, |s| s.go(self.blocks.watch));
    }
}
