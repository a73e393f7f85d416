//! From cut to cut, and the search for the cuts that no formula gives.

use super::{Leg, March, Place, Status};
use crate::{
    formula::analysis::{Routine, slot},
    math::{panel::Panel, wide::two_sum},
};

/// The left anchor's share of a segment. It is not a half, which is just where a feature is likely to be.
const LEFT_SHARE: f64 = 0.487_304_687_5;

impl Place {
    fn plus(self, offset: f64, doubt: f64) -> Self {
        let (high, error) = two_sum(self.high, offset);
        let (high, low) = two_sum(high, error + self.low);
        Self { high, low, doubt }
    }
}

impl March {
    /// Half the segment's length, which cannot overflow.
    fn half_length(&self) -> f64 {
        (0.5 * self.right.high - 0.5 * self.left.high) + 0.5 * (self.right.low - self.left.low)
    }

    pub(super) fn take_segment(&mut self, [left, right]: [Place; 2], is_last: bool, sign: f64) {
        // A blur reaches past a segment that is shorter than itself.
        let blur = self.blurs[1].max(if self.is_first { 0.0 } else { self.blurs[0] - 2.0 * self.half_length() });
        (self.left, self.right, self.is_last, self.sign) = (left, right, is_last, sign);
        if sign.is_nan() {
            return self.finish(Status::Invalid, f64::NAN, f64::NAN);
        }
        if sign == 0.0 {
            return self.finish(Status::Ok, 0.0, 0.0);
        }
        if self.hint > 0.0 && self.hint < self.half_length() {
            (self.right, self.is_last) = (left.plus(self.hint, 0.0), false);
        }
        (self.hint, self.blurs) = (0.0, [blur, 0.0]);
        self.parts_mut().iter_mut().for_each(|part| part.saved = part.totals);
        self.open_segment();
    }

    fn open_segment(&mut self) {
        let ends = [self.left.high, self.right.high];
        self.record(|trace| {
            trace.cuts.truncate(trace.cuts.partition_point(|&cut| cut < ends[0]));
            trace.cuts.extend(ends);
        });
        self.reach = 2.0 * self.half_length();
        if self.reach <= 0.0 {
            return self.skip_segment();
        }
        // A cut is a better anchor than a limit.
        let is_leftward =
            self.left.high.is_infinite() || (self.is_first && !self.is_last && self.right.high.is_finite());
        (self.is_split, self.may_split) = (false, self.left.high.is_finite() && self.right.high.is_finite());
        self.set_anchor(is_leftward);
        if self.may_split && self.reach.is_infinite() {
            self.split();
        }
    }

    /// If the segment is all the range, the error says that its integral is not known to be 0.
    fn skip_segment(&mut self) {
        let unknown = if self.half_length() > 0.0 || self.is_first { 5e-324 } else { 0.0 };
        self.parts_mut().iter_mut().for_each(|part| part.totals.bias += unknown);
        self.close_segment();
    }

    fn set_anchor(&mut self, is_leftward: bool) {
        self.inputs[slot::DIRECTION] = if is_leftward { -1.0 } else { 1.0 };
        self.ask_at(Routine::Anchor, if is_leftward { self.right } else { self.left });
    }

    /// Leaves the far part of the segment to the other anchor.
    pub(super) fn split(&mut self) {
        (self.is_split, self.may_split) = (true, false);
        self.reach = self.share();
    }

    fn share(&self) -> f64 {
        self.half_length() * (2.0 * if self.inputs[slot::DIRECTION] > 0.0 { LEFT_SHARE } else { 1.0 - LEFT_SHARE })
    }

    pub(super) fn take_anchor(&mut self, is_singular: bool, is_removable: bool, graze: f64) {
        // Two names for one singular point. Any other segment may hold a peak, however short it is.
        if is_singular && self.half_length() <= 8.0 * (self.left.doubt + self.right.doubt) {
            return self.skip_segment();
        }
        self.is_singular = is_singular;
        self.removal = if is_singular && is_removable { f64::INFINITY } else { 0.0 };
        // A limit within rounding of a singular point counts as that point. Anywhere else the gap is an error.
        if graze > 0.0 && !is_singular {
            self.ask_about(Routine::Bound, Leg::Sliver, Panel { near: 0.0, far: graze, octaves: 0 })
        } else {
            self.try_whole()
        }
    }

    /// Ends the work from this anchor.
    pub(super) fn close_anchor(&mut self) {
        if !self.is_split {
            return self.close_segment();
        }
        self.is_split = false;
        self.set_anchor(self.inputs[slot::DIRECTION] > 0.0);
        self.reach = self.share();
    }

    fn close_segment(&mut self) {
        let (left, right, half_length) = (self.left, self.right, self.half_length());
        // An end that is not quite where it should be moves the integral by about its doubt times the mean of |f|.
        let doubt = left.doubt + right.doubt + self.blurs[0] + self.blurs[1];
        if doubt > 0.0 && half_length > 0.0 {
            for part in self.parts_mut() {
                part.totals.bias += doubt / half_length * (part.totals.mass - part.saved.mass);
            }
        }
        self.is_first = false;
        if self.is_last { self.end_pass() } else { self.ask_at(Routine::Segment, right) }
    }

    /// NaN in a segment no wider than the rounding of a limit is the limit's fault, as in `sqrt(2 - x**2)` up to
    /// 1.4142135623730951.
    pub(super) fn meet_nan(&mut self) {
        let is_sliver = self.half_length() <= 2.0 * f64::EPSILON * self.left.high.abs().min(self.right.high.abs());
        if is_sliver && self.is_first != self.is_last { self.close_segment() } else { self.fail(Status::Invalid) }
    }

    pub(super) fn look_for_cut(&mut self) {
        // At the anchor itself a watched function may be 0, and have no side.
        self.panel.near = if self.panel.near == 0.0 { self.panel.far / 1024.0 } else { self.panel.near };
        self.side = None;
        self.ask(Routine::Watch, self.panel.near, self.panel.far);
    }

    pub(super) fn take_watch(&mut self, changing: f64, blur: f64) {
        if self.side.is_some() {
            self.cut_at(self.panel.far, blur);
        } else if changing == 0.0 {
            self.shorten_wild();
        } else {
            self.inputs[slot::DETAIL] = changing;
            self.ask(Routine::Side, self.panel.near, 0.0);
        }
    }

    /// Bisects among the numbers that f64 has, until the change lies between two neighbours.
    pub(super) fn take_side(&mut self, side: f64) {
        let t = self.inputs[slot::NEAR];
        *if side == *self.side.get_or_insert(side) { &mut self.panel.near } else { &mut self.panel.far } = t;
        match f64::from_bits(self.panel.near.to_bits().midpoint(self.panel.far.to_bits())) {
            middle if middle == self.panel.near => self.ask(Routine::Watch, self.panel.far, self.panel.far),
            middle => self.ask(Routine::Side, middle, 0.0),
        }
    }

    /// Ends the segment at a new cut, and starts it again.
    fn cut_at(&mut self, t: f64, blur: f64) {
        let anchor = if self.inputs[slot::DIRECTION] > 0.0 { self.left } else { self.right };
        let doubt = f64::EPSILON * t + blur.min(1e-9 * t);
        (self.right, self.is_last) = (anchor.plus(self.inputs[slot::DIRECTION] * t, doubt), false);
        (self.hint, self.blurs[1]) = (3.1 * self.half_length(), blur);
        for part in &mut self.parts[self.active.clone()] {
            part.raise_guess(self.goal, 1e-3 * part.totals.mass);
            part.totals = part.saved;
        }
        let panels = self.parts()[0].totals.panels as usize;
        self.record(|trace| trace.panels.truncate(panels));
        self.open_segment();
    }
}
