//! Each arithmetic's sum over data. Its argument stands for any one of the `count` terms.

use super::{Band, Envelope, Graph, Interval, Real, Region, Rounding, Value, apply, below};
use crate::{formula::Op, math::table::header};

impl<'g> Value<'g> {
    /// It is rounded once, however many terms it has.
    pub fn total(self, count: Self) -> Self {
        if self.is_per_datum() {
            apply(Op::Total, &[self.widen(), count]).in_type_of(self)
        } else {
            self * count.in_type_of(self)
        }
    }

    fn in_type_of(self, other: Self) -> Self {
        if other.is_single() { self.narrow() } else { self }
    }

    /// The greatest at any datum that it reads. Of a condition, that is whether it holds at any.
    pub fn most(self) -> Self {
        if !self.is_per_datum() {
            return self;
        }
        apply(Op::Most, &[self.widen(), self.count_of_data()]).in_type_of(self)
    }

    /// The same of a condition that goes back into a formula, whose only reduction is the sum.
    pub fn at_any_datum(self) -> Self {
        if self.is_per_datum() { self.total(self.count_of_data()).gt(0.0) } else { self }
    }

    fn count_of_data(self) -> Self {
        let datum = below(&[self], Value::is_per_datum).into_iter().find(|step| step.op() == Some(Op::Datum));
        apply(Op::TableHeader, &[self.number(header::COUNT as f64), datum.expect("it reads one").arguments()[0]])
    }

    /// The least at any datum.
    pub fn fewest(self) -> Self {
        if self.is_per_datum() { -(-self).most() } else { self }
    }
}

impl Graph {
    /// Whether any of the `conditions` holds, at any datum.
    pub fn any<'g>(&'g self, conditions: impl IntoIterator<Item = Value<'g>>) -> Value<'g> {
        conditions.into_iter().fold(self.constant(0.0), |any, own| any | own.most())
    }

    pub fn all<'g>(&'g self, conditions: impl IntoIterator<Item = Value<'g>>) -> Value<'g> {
        conditions.into_iter().fold(self.constant(1.0), |all, own| all & own.fewest())
    }
}

impl<'g> Interval<'g> {
    pub fn total(self, count: Value<'g>) -> Self {
        self.each(|end| end.total(count)).outward()
    }

    /// Whether all the terms have one sign.
    fn agree(self) -> Value<'g> {
        self.is_nonnegative().fewest() | self.is_nonpositive().fewest()
    }

    /// Of logarithms: the sum is at most `count` times the largest term, and at least that term if none `cancels`.
    pub fn log_of_total(self, count: Value<'g>, cancels: Value<'g>) -> Self {
        let high = self.high.most().add_up(count.in_type_of(self.high).log().up());
        Self { low: cancels.select(f64::NEG_INFINITY, self.low.most()), high }
    }
}

impl<'g> Real<'g> {
    pub fn total(self, count: Value<'g>) -> Self {
        let sum = Self::from(self.range.total(count));
        Self { logs: sum.logs.meet(self.logs.log_of_total(count, !self.range.agree())), ..sum }
    }
}

impl<'g> Region<'g> {
    /// Terms within a right angle of one direction have their sum there too.
    pub fn total(self, count: Value<'g>) -> Self {
        let (angle, sign) = (self.angle.most(), self.sign.most());
        let cosine = sign.is(self.sign.fewest()).select(angle.cos_below(), 0.0);
        let logs = self.logs.log_of_total(count, !cosine.gt(0.0));
        let logs = Interval { low: logs.low.add_down(Interval::point(cosine.max(0.0)).log().low), ..logs };
        let sector = Self::sector(logs.exp(), logs, cosine.gt(0.0).select(angle, f64::INFINITY), sign);
        sector.meet(Self::rectangle(self.real.total(count), self.lift.total(count).up()))
    }
}

impl<'g> Envelope<'g> {
    pub fn total(self, count: Value<'g>) -> Self {
        let (Self { value, log, .. }, real) = (self, self.real.total(count));
        let [start, slope, bend] = [value.start, value.slope, value.bend].map(|own| own.total(count));
        let value = Band { start, slope, bend };
        let [slope, bend] = [log.slope, log.bend].map(|own| Interval { low: own.low.fewest(), high: own.high.most() });
        let log = Band { start: log.start.log_of_total(count, !self.real.range.agree()), slope, bend };
        Self { real, value, log: log.meet(Band::level(real.logs)) }
    }
}

impl<'g> Rounding<'g> {
    /// Terms that cancel leave their errors, which are then absolute.
    pub fn of_total(self, term: Real<'g>, count: Value<'g>, sum: Real<'g>) -> Self {
        let agree = term.range.agree();
        let absolute = agree.select(self.absolute, self.total(term)).total(count);
        Self::new(agree.select(self.relative.most(), 0.0) + 1.0, absolute, sum)
    }
}
