//! What is known of a table: between two knots it is a cubic at most.

use crate::{
    formula::Op,
    math::table::header,
    symbolic::{Interval, Region, Value, apply},
};

#[derive(Clone, Copy)]
pub struct Knots<'g> {
    pub table: Value<'g>,
}

/// A knot that is within rounding of `from` lies behind this point.
fn just_past<'g>(from: Value<'g>, heading: Value<'g>) -> Value<'g> {
    from + heading * (from.abs() * (4.0 * f64::EPSILON)).max(f64::MIN_POSITIVE)
}

impl<'g> Knots<'g> {
    pub fn read(self, op: Op, at: Value<'g>) -> Value<'g> {
        apply(op, &[at, self.table])
    }

    fn header(self, word: usize) -> Value<'g> {
        self.read(Op::TableHeader, self.table.number(word as f64))
    }

    pub fn count(self) -> Value<'g> {
        self.header(header::COUNT)
    }

    /// The first knot of the piece that is nearest to `at`, and its coefficients from the constant up.
    pub fn piece(self, at: Value<'g>) -> [Value<'g>; 5] {
        let index = self.read(Op::TableIndex, at).least(self.count() - 2.0).greatest(0.0);
        let first = self.count() + index * 4.0 + header::LEN as f64;
        [index + header::LEN as f64, first, first + 1.0, first + 2.0, first + 3.0]
            .map(|word| self.read(Op::TableHeader, word))
    }

    pub fn value_at_knot(self, index: Value<'g>) -> Value<'g> {
        self.read(Op::TableHeader, self.count() + index * 4.0 + header::LEN as f64)
    }

    pub fn steepest(self) -> Value<'g> {
        self.header(header::STEEPEST)
    }

    /// The sum of their sizes. Only a table of slopes has any.
    pub fn jumps(self) -> Value<'g> {
        self.header(header::JUMPS)
    }

    /// The part of `argument` between the two knots round its middle, and by how much more than rounding it exceeds that.
    pub fn within_one_piece(self, argument: Interval<'g>) -> (Interval<'g>, Value<'g>) {
        let index = self.read(Op::TableIndex, argument.low * 0.5 + argument.high * 0.5);
        let [first, last] = [index, index + 1.0].map(|index| self.read(Op::TableKnot, index));
        let inner = Interval { low: argument.low.max(first), high: argument.high.min(last) };
        let overhang = (inner.low - argument.low) + (argument.high - inner.high);
        (inner, (overhang - inner.abs().high * (4.0 * f64::EPSILON)).max(0.0))
    }

    pub fn range(self, argument: Interval<'g>) -> Interval<'g> {
        let (inner, overhang) = self.within_one_piece(argument);
        let [near, far] = [inner.low, inner.high].map(|end| self.read(Op::Table, end));
        let [near_curve, far_curve] = [inner.low, inner.high].map(|end| self.read(Op::TableCurve, end).abs());
        // A table of slopes jumps at the knot itself.
        let before = self.read(Op::Table, inner.high.down().max(inner.low));
        let stray = inner.width().square() * near_curve.max(far_curve) * 0.125 + overhang * self.steepest();
        let stray = stray + overhang.gt(0.0).select(self.jumps(), 0.0);
        Interval {
            low: (near.min(far).min(before) - stray).greatest(self.header(header::LOWEST)),
            high: (near.max(far).max(before) + stray).least(self.header(header::HIGHEST)),
        }
    }

    /// The slope just past `from` in the direction `heading`, and how far it is good for. Past an end that is 0.
    pub fn tangent(self, from: Value<'g>, heading: Value<'g>) -> (Value<'g>, Value<'g>) {
        let inside = just_past(from, heading);
        let next = self.read(Op::TableKnot, self.read(Op::TableIndex, inside) + heading.gt(0.0));
        (self.read(Op::TableSlope, inside), ((next - from).abs().finite().min(from.abs()) * 1e-8).times(heading.abs()))
    }

    /// The value just past `from` in the direction `heading`, if it jumps on the way, as a table of slopes does. Otherwise
    /// this is NaN.
    pub fn across_jump(self, from: Value<'g>, heading: Value<'g>) -> Value<'g> {
        const LEAST_JUMP: f64 = 64.0 * f64::EPSILON;
        let [before, after] = [from, just_past(from, heading)].map(|at| self.read(Op::Table, at));
        let size = self.header(header::LOWEST).abs().max(self.header(header::HIGHEST).abs());
        (after - before).abs().gt((size + from.abs() * self.steepest()) * LEAST_JUMP).select(after, f64::NAN)
    }

    /// The knot at which its slope changes the most.
    pub fn sharpest(self) -> Value<'g> {
        self.header(header::SHARPEST)
    }

    pub fn may_be_outside(self, argument: Interval<'g>) -> Value<'g> {
        !(self.read(Op::Table, argument.low) + self.read(Op::Table, argument.high)).is_finite()
    }

    /// The values on a `region` of the cubic that holds on a real `argument`, by its Taylor series.
    pub fn region(self, argument: Interval<'g>, region: Region<'g>) -> Region<'g> {
        let inner = self.within_one_piece(argument).0;
        let middle = inner.low * 0.5 + inner.high * 0.5;
        let knot = self.read(Op::TableKnot, self.read(Op::TableIndex, middle));
        let [value, slope, curve] = [Op::Table, Op::TableSlope, Op::TableCurve].map(|op| self.read(op, middle));
        let next = self.read(Op::TableKnot, self.read(Op::TableIndex, middle) + 1.0);
        let centre = knot * 0.5 + next * 0.5;
        let third = ((self.read(Op::TableCurve, centre) - self.read(Op::TableCurve, knot)) / (centre - knot)).finite();
        let offset = Region::rectangle(region.real - Interval::point(middle), region.lift);
        let reach = offset.modulus.high;
        let stray = reach.square() * (curve.abs() * 0.5 + reach * third.abs() * (1.0 / 6.0));
        let line = (Interval::point(value) + offset.real * Interval::point(slope)).outward();
        Region::rectangle(line + Interval::within(stray.up()), (region.lift * slope.abs() + stray).up())
    }
}
