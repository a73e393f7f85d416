//! From breakpoint to breakpoint.

use super::{DoubleDouble, General, Place};
use crate::{
    formula::Op,
    functions::table::Knots,
    math::adaptive::Status,
    quadrature::breakpoints::Watch,
    symbolic::{
        Value, apply, is_step_function,
        machine::{Builder, State, Variable},
    },
};

/// The left leg's share of a segment. It is not a half, which is just where a feature is likely to be.
const LEFT_SHARE: f64 = 0.487_304_687_5;
/// A radius that is large, or infinite, must not swallow a segment. It counts up to this share of its place.
const MOST_RADIUS: f64 = 1e-13;
/// After a breakpoint that was searched for, the next is looked for within so many times the last segment's length.
const NEXT_SEARCH: f64 = 1.55;

pub struct Segment {
    pub left: Place,
    pub right: Place,
    /// How far rounding in the integrand may have moved each end, where that is more than its radius.
    pub blurs: [Variable; 2],
    pub is_first: Variable,
    pub is_last: Variable,
    /// How long the next segment should be at most, or 0.
    hint: Variable,
    /// The leg is the whole segment, and may still be halved; or the other end's leg is yet to come.
    pub is_whole: Variable,
    is_split: Variable,
    has_singular_end: Variable,
    pub sign: Variable,
}

impl Segment {
    pub fn new(builder: &mut Builder) -> Self {
        let [left, right] = [(); 2].map(|()| Place([(); 3].map(|()| builder.double())));
        let [is_first, is_last, is_whole, is_split, has_singular_end, sign] = [(); 6].map(|()| builder.single());
        let [before, after, hint] = [(); 3].map(|()| builder.size());
        Self {
            left,
            right,
            blurs: [before, after],
            is_first,
            is_last,
            hint,
            is_whole,
            is_split,
            has_singular_end,
            sign,
        }
    }

    /// Half its length, which cannot overflow.
    pub fn half<'g>(&self, s: &State<'g>) -> Value<'g> {
        let (left, right) = (self.left.get(s), self.right.get(s));
        (right.high * 0.5 - left.high * 0.5) + (right.low - left.low) * 0.5
    }

    pub fn start(&self, s: &mut State) {
        s.set(self.is_first, 1.0);
        s.clear(&[self.hint, self.blurs[0], self.blurs[1]]);
        [self.left, self.right].into_iter().for_each(|end| end.set(s, s.number(f64::NEG_INFINITY).into()));
    }
}

fn offset<'g>(place: DoubleDouble<'g>, distance: Value<'g>, radius: Value<'g>) -> DoubleDouble<'g> {
    let (high, rest) = (place.high + distance, apply(Op::SumError, &[place.high, distance]) + place.low);
    DoubleDouble { high: high + rest, low: apply(Op::SumError, &[high, rest]), radius }
}

impl<'g> General<'g> {
    /// Takes the segment that starts where the last ended. `given` are the limits and the user's breakpoints.
    pub(super) fn next_segment(&self, s: &mut State<'g>, given: &[DoubleDouble<'g>], has_nan: Value<'g>) {
        let (own, select) = (&self.segment, DoubleDouble::select);
        let (is_reversed, from) = (given[1].lt(given[0]), own.right.get(s));
        let (lower, upper) = (select(is_reversed, given[1], given[0]), select(is_reversed, given[0], given[1]));
        let start = select(lower.lt(from), from, lower);
        let points =
            given[2..].iter().chain(&self.breakpoints.solved).copied().chain(self.breakpoints.knots_near(start.high));
        let points = points.map(|point| select(start.lt(point), point, point.number(f64::INFINITY)).fewest());
        let end = points.fold(upper, |end, point| select(point.lt(end), point, end));
        let end = select(start.high.is(f64::NEG_INFINITY) & end.high.is(f64::INFINITY), end.number(0.0), end);

        // A blur reaches past a segment that is shorter than itself.
        s.set(own.blurs[0], s[own.blurs[1]].greatest(s[own.blurs[0]] - own.half(s) * 2.0));
        for (place, value) in [(own.left, start), (own.right, end)] {
            place.set(s, DoubleDouble { radius: value.radius.least(value.high.abs().finite() * MOST_RADIUS), ..value });
        }
        s.set(own.is_last, !end.lt(upper));
        s.when(s[own.hint].gt(0.0) & s[own.hint].lt(own.half(s)), |s| {
            own.right.set(s, offset(start, s[own.hint], s.number(0.0)));
            s.set(own.is_last, 0.0);
        });
        s.clear(&[own.hint, own.blurs[1]]);
        s.set(own.sign, is_reversed.select(-1.0, 1.0));
        self.panel.save(s, &self.leg.totals);
        self.open_segment(s);
        s.when(!lower.lt(upper), |s| s.go(self.blocks.end_pass));
        s.when(has_nan, |s| self.fail(s, Status::Invalid, s.number(f64::NAN)));
    }

    fn open_segment(&self, s: &mut State<'g>) {
        let own = &self.segment;
        let [is_left_finite, is_right_finite] = [own.left, own.right].map(|end| end.get(s).high.is_finite());
        s.set(own.is_whole, is_left_finite & is_right_finite);
        s.clear(&[own.is_split, own.has_singular_end]);
        self.residues.open_segment(s);
        s.set(self.leg.reach, own.half(s) * 2.0);
        self.start_from(s, !is_left_finite);
    }

    fn start_from(&self, s: &mut State<'g>, is_right: Value<'g>) {
        s.set(self.direction, is_right.select(-1.0, 1.0));
        self.origin.set(s, DoubleDouble::select(is_right, self.segment.right.get(s), self.segment.left.get(s)));
        s.go(self.blocks.origin);
    }

    /// Leaves the far part of the segment to a leg from the other end.
    pub(super) fn split(&self, s: &mut State<'g>) {
        s.set(self.segment.is_whole, 0.0);
        s.set(self.segment.is_split, 1.0);
        self.leg.begin(s, self.segment.half(s) * (2.0 * LEFT_SHARE), self.local.singularity);
    }

    pub(super) fn begin_leg(&self, s: &mut State<'g>) {
        let (own, singularity, half) = (&self.segment, self.local.singularity, self.segment.half(s));
        s.add(self.leg.totals.work, 2.0);
        self.leg.begin(s, s[self.leg.reach], singularity);
        self.panel.begin_leg(s);
        s.set(own.has_singular_end, s[own.has_singular_end] | singularity.exists);
        // A breakpoint that is searched for may lie within rounding of the far end, where only that end's leg sees it.
        let may_hide = f64::from(self.breakpoints.watches.iter().any(|watch| !matches!(watch, Watch::SignOfSlope(_))));
        s.when(s[own.is_whole] & (singularity.branches | !s[self.leg.reach].is_finite() | may_hide), |s| self.split(s));
        // Two names for one singular point. Any other segment may hold a peak, however short it is.
        let is_one_point = singularity.exists & half.le((own.left.get(s).radius + own.right.get(s).radius) * 8.0);
        s.when(is_one_point | !half.gt(0.0), |s| {
            // If the segment is all the range, the error says that its integral is not known to be 0.
            let unknown = (half.gt(0.0) | s[own.is_first]).select(5e-324, 0.0);
            self.leg.totals.parts.iter().for_each(|part| s.add(part.rounding, unknown));
            self.residues.skip_segment(s);
            self.leave_segment(s);
        });
    }

    pub(super) fn leave_segment(&self, s: &mut State<'g>) {
        s.set(self.segment.is_split, 0.0);
        s.go(self.leg.labels.end);
    }

    pub(super) fn end_leg(&self, s: &mut State<'g>) {
        let (own, half) = (&self.segment, self.segment.half(s));
        let is_split = s[own.is_split];
        s.when(!is_split, |s| {
            // An end that is not quite where it should be moves the integral by about that times the mean of |f|.
            // Between two segments that matters only at a jump or a singular point.
            let has_jumps = s.graph().any(self.integrand.steps().into_iter().filter(|step| step.varies()).map(
                |step| match step.op() {
                    Some(Op::Table) => Knots { table: step.arguments()[1] }.jumps().gt(0.0),
                    op => step.number(op.is_some_and(is_step_function).into()),
                },
            ));
            let ends = [(own.left, own.is_first, own.blurs[0]), (own.right, own.is_last, own.blurs[1])];
            let [left, right] = ends.map(|(end, is_limit, blur)| {
                (s[is_limit] | s[own.has_singular_end] | has_jumps).select(end.get(s).radius + s[blur], 0.0)
            });
            let radius = left + right;
            for (at, part) in self.leg.totals.parts.iter().enumerate() {
                let moved = radius / half * self.panel.mass_of_segment(s, at, part);
                s.add(part.rounding, (radius.gt(0.0) & half.gt(0.0)).select(moved, 0.0));
            }
            s.go(self.blocks.segment);
            s.when(s[own.is_last], |s| s.go(self.blocks.end_pass));
            self.match_residues(s, s[own.is_first]);
            s.set(own.is_first, 0.0);
        });
        s.when(is_split, |s| {
            s.set(own.is_split, 0.0);
            s.set(self.leg.reach, half * (2.0 * (1.0 - LEFT_SHARE)));
            self.start_from(s, s.number(1.0));
        });
    }

    /// Ends the segment at a new breakpoint, a distance `t` from the origin, and starts it again.
    pub(super) fn break_at(&self, s: &mut State<'g>, t: Value<'g>, blur: Value<'g>) {
        // The rest of a blur does not make another point the same as this one.
        const SHARP_SHARE: f64 = 1e-9;
        let (own, radius) = (&self.segment, t * f64::EPSILON + blur.min(t * SHARP_SHARE));
        own.right.set(s, offset(self.origin.get(s), s[self.direction] * t, radius));
        s.set(own.is_last, 0.0);
        s.set(own.hint, own.half(s) * (2.0 * NEXT_SEARCH));
        s.set(own.blurs[1], blur);
        self.panel.restore(s, &self.leg.totals);
        self.open_segment(s);
    }

    /// The point at a distance from the origin.
    pub(super) fn place_of(&self, s: &State<'g>, t: Value<'g>) -> Value<'g> {
        let origin = self.origin.get(s);
        origin.high + (origin.low + s[self.direction] * t)
    }
}
