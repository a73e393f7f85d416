//! Closing a leg: by a bound if one will do, and otherwise by the one estimate that the method makes.
//!
//! A tail that no bound closes is extrapolated from three points, where rounding swamps it or f64 ends.

use super::{General, panels::NEAREST};
use crate::{
    formula::Op,
    functions::table::Knots,
    math::adaptive::Status,
    quadrature::{
        leg::{INWARD, NODES, OCTAVES, OFFSET, SCALE},
        tail::{Tail, Tails},
    },
    symbolic::{
        Value,
        machine::{Builder, State, Variable, slot},
    },
};

/// The ratio between the three points: where the samples are being lost, and at the end of f64.
const NOISY_SPACING: f64 = 4.0;
const FINAL_SPACING: f64 = 256.0;
/// Past the point at which it is all noise, a tail is taken to hold at most so many times that point's term.
const LOST_TAIL: f64 = 16.0;
/// Once the work is spent, each later leg still gets this share more, for the sake of the estimate.
const FURTHER_WORK: f64 = 0.125;
/// The default budget leaves 200 evaluations for each of so many knots, which pays for a search and a panel.
const KNOTS_IN_A_BUDGET: f64 = 5000.0;

pub struct Rest {
    /// Whether the last panel was skipped or its noise matters, and its mass and its noise.
    is_noisy: Variable,
    last: [Variable; 2],
    /// How many points have been asked for, f t at the first two, and the noise at the second.
    points: Variable,
    terms: [Variable; 2],
    earlier_noise: Variable,
    /// A bound on the tails of the terms of f that are too small to show, and their slowest decay.
    hidden: Variable,
    hidden_rate: Variable,
    pub most_work: Variable,
    pub is_estimated: Variable,
}

impl Rest {
    pub fn new(builder: &mut Builder) -> Self {
        let [is_noisy, points, is_estimated] = [(); 3].map(|()| builder.single());
        let [mass, noise, first, second, earlier_noise, hidden, hidden_rate, most_work] =
            [(); 8].map(|()| builder.double());
        Self {
            is_noisy,
            last: [mass, noise],
            points,
            terms: [first, second],
            earlier_noise,
            hidden,
            hidden_rate,
            most_work,
            is_estimated,
        }
    }

    pub fn start_pass(&self, s: &mut State) {
        s.clear(&[self.points, self.is_estimated]);
    }

    pub fn note_panel<'g>(&self, s: &mut State<'g>, is_noisy: Value<'g>, last: [Value<'g>; 2]) {
        s.set(self.is_noisy, is_noisy);
        self.last.into_iter().zip(last).for_each(|(own, value)| s.set(own, value));
    }
}

impl<'g> General<'g> {
    /// The work that a row may take. It grows with a long table, each of whose pieces takes some.
    pub(super) fn budget(&self, s: &State<'g>) -> Value<'g> {
        let steps = self.integrand.steps().into_iter().filter(|step| step.varies() && step.op() == Some(Op::Table));
        let knots = steps.fold(s.number(0.0), |sum, step| sum + Knots { table: step.arguments()[1] }.count());
        s[Variable(slot::MOST_WORK)] * (knots / KNOTS_IN_A_BUDGET).max(1.0)
    }

    pub(super) fn is_spent(&self, s: &State<'g>) -> Value<'g> {
        s[self.leg.totals.work].gt(s[self.rest.most_work])
    }

    pub(super) fn is_at_end_of_f64(&self, s: &State<'g>) -> Value<'g> {
        let t = s[self.leg.t];
        self.leg.is_open(s) & s[self.leg.phase].is(INWARD).select(t.le(NEAREST), t.ge(1.0 / NEAREST))
    }

    pub(super) fn tail(&self, s: &mut State<'g>) {
        let (leg, own, graph) = (&self.leg, &self.rest, s.graph());
        let mut bounds = Tails::from(&self.integrand, s[leg.t], s[leg.phase].is(INWARD), s[leg.reach]);
        // At a turning point, no bound may show that a long sum under a root stays positive.
        let is_at_limit = s[self.segment.is_first] | s[self.segment.is_last];
        let is_sliver = s[leg.t].le(self.origin.get(s).high.abs() * f64::EPSILON);
        bounds.excuses_nan = is_at_limit & s[leg.phase].is(INWARD) & is_sliver;
        let parts = || self.integrand.parts.iter().zip(&leg.totals.parts);
        let tails: Vec<_> = parts().map(|(&f, part)| bounds.of_part(f, part.shift(s))).collect();
        let (can_close, is_spent, is_final) = (leg.can_close(s, &tails), self.is_spent(s), self.is_at_end_of_f64(s));
        let diverges =
            graph.any(leg.totals.parts.iter().zip(&tails).map(|(part, tail)| part.is_active(s) & tail.diverges));

        let (mut is_settled, mut hidden, mut hidden_rate) = (s.number(0.0), s.number(0.0), s.number(f64::INFINITY));
        for (&f, part) in parts() {
            is_settled = is_settled | (part.is_active(s) & bounds.is_settled(f));
            let terms = bounds.of_terms(f, part.shift(s));
            for term in terms.iter().filter(|_| terms.len() > 1) {
                let is_small = part.is_active(s) & term.start.exp().le((s[own.last[0]] + s[own.last[1]]) * 4.0);
                hidden = hidden + is_small.select(term.value.abs() + term.error, 0.0);
                hidden_rate = hidden_rate.min(is_small.select(term.rate, f64::INFINITY));
            }
        }
        s.add(leg.totals.work, 2.0);
        s.set(own.hidden, hidden);
        s.set(own.hidden_rate, hidden_rate);
        s.go(leg.labels.plan);
        let must_estimate = !can_close & !is_spent & (is_final | (s[own.is_noisy] & is_settled));
        s.when(must_estimate, |s| {
            s.when(!self.is_shared(s), |s| self.ask_for_point(s));
            let is_stuck = is_final | s[own.last[1]].gt(0.0);
            s.when(self.is_shared(s) & is_stuck, |s| self.fail(s, Status::Unconverged, s.number(f64::NAN)));
        });
        s.when((can_close | is_spent) & !diverges, |s| {
            s.when(!can_close, |s| {
                s.set(own.most_work, s[leg.totals.work] + self.budget(s) * FURTHER_WORK);
                s.set(self.outcome.trouble, self.place_of(s, s[leg.t]));
            });
            self.add_tails(s, &tails);
            leg.close(s);
        });
        s.when(diverges, |s| self.diverge(s));
    }

    fn add_tails(&self, s: &mut State<'g>, tails: &[Tail<'g>]) {
        for (part, tail) in self.leg.totals.parts.iter().zip(tails) {
            // The tail shares the errors of the constants, and a slow one magnifies those of its exponent.
            let share = (s[part.rounding] / s[part.mass]).finite().min(1.0)
                + tail.rate.greatest(0.0).min(1.0).inverse() * f64::EPSILON;
            let value = tail.value.finite();
            s.add(part.sum, value);
            s.add(part.mass, value.abs());
            s.add(part.truncation, tail.error.least(f64::INFINITY));
            s.add(part.rounding, value.abs().times(share));
        }
    }

    fn spacing(&self, s: &State<'g>) -> Value<'g> {
        self.is_at_end_of_f64(s).select(FINAL_SPACING, NOISY_SPACING).widen()
    }

    /// Has f t found at the next of three points, the last of which is where the leg has come to.
    fn ask_for_point(&self, s: &mut State<'g>) {
        let (spacing, points) = (self.spacing(s), s[self.rest.points]);
        let back = points.is(0.0).select(spacing.square(), points.is(1.0).select(spacing, 1.0));
        let t = s[self.leg.t] * s[self.leg.phase].is(INWARD).select(back, 1.0 / back);
        s.clear(&[OCTAVES, SCALE]);
        s.set(NODES, 2.0);
        s.set(OFFSET, t);
        s.set(self.panel.weight, t);
        s.add(self.rest.points, 1.0);
        s.add(self.leg.totals.work, 2.0);
        s.go(self.blocks.rescue);
    }

    /// Follows extended samples, which are either a panel's or one of the three points.
    pub(super) fn extrapolate(&self, s: &mut State<'g>) {
        let (leg, own, points) = (&self.leg, &self.rest, s[self.rest.points]);
        let (mut point, mut allowed) = ([s.number(0.0); 2], s.number(0.0));
        for (at, part) in leg.totals.parts.iter().enumerate() {
            let values = self.panel.extended(s, at);
            point = [0, 1].map(|word| part.is_active(s).select(values[word], point[word]));
            allowed = part.is_active(s).select(leg.totals.allowed(s, part), allowed);
        }
        let is_final = self.is_at_end_of_f64(s);
        let terms = [s[own.terms[0]], s[own.terms[1]], point[0]];
        let estimate =
            Estimate::of(terms, point[1], self.spacing(s).log(), is_final.select(s[leg.t].log().abs(), f64::NAN));
        let is_hiding = !s[own.hidden_rate].ge(estimate.rate * 0.9);
        // A power that holds down to the last point may end just below it, at the scale of a tiny origin.
        let is_unsure = self.is_beside_zero(s) & s[leg.phase].is(INWARD);
        let error = estimate.error + is_hiding.select(s[own.hidden], 0.0) + is_unsure.select(estimate.value.abs(), 0.0);
        let diverges =
            estimate.diverges & !is_unsure & (is_final | (s[own.last[1]].gt(0.0) & point[1].gt(point[0].abs() * 1e-3)));

        s.go(leg.labels.accept);
        s.when(points.is(1.0) | points.is(2.0), |s| {
            s.set(own.terms[0], terms[1]);
            s.set(own.terms[1], terms[2]);
            s.set(own.earlier_noise, point[1]);
            self.ask_for_point(s);
        });
        s.when(points.is(3.0), |s| {
            s.set(own.points, 0.0);
            s.go(leg.labels.plan);
            // After a skipped panel, a bound may yet close the tail unless its points are all noise. An estimate that
            // is limited by noise which grows will never be better.
            let is_best = error.le(estimate.of_noise * 2.0) & point[1].ge(s[own.earlier_noise] * 0.9);
            let is_enough = s[own.last[1]].gt(0.0) & (error.le(allowed) | is_best);
            let is_lost = estimate.is_lost & error.is_finite() & point[1].gt(0.0);
            s.when(!diverges & (is_final | is_enough | is_lost), |s| {
                for part in &leg.totals.parts {
                    s.add(part.sum, estimate.value.finite());
                    s.add(part.mass, estimate.value.finite().abs());
                    s.add(part.rounding, error.least(f64::INFINITY));
                }
                s.set(own.is_estimated, 1.0);
                s.when(!error.le(allowed), |s| s.set(self.outcome.trouble, self.place_of(s, s[leg.t])));
                leg.close(s);
            });
            s.when(diverges, |s| self.diverge(s));
        });
    }
}

struct Estimate<'g> {
    value: Value<'g>,
    error: Value<'g>,
    /// The part of the error that comes of noise, and whether the terms are nothing else.
    of_noise: Value<'g>,
    is_lost: Value<'g>,
    rate: Value<'g>,
    diverges: Value<'g>,
}

impl<'g> Estimate<'g> {
    /// From three `terms` f t that are `spacing` apart in u = ±log t, the last of which has some `noise`.
    ///
    /// A power of t is exp(-r u), with a tail of 1/r. A rate that drifts as r' = -k r², as that of 1/(x log² x) does,
    /// has a tail of 1/(r (1 - k)). The drift's share counts as error too.
    ///
    /// `final_u` is u at the end of f64, and otherwise NaN. A rate that still falls there is trusted only if it does so
    /// as a power of u would make it: any other may be a slower power of t taking over, whose tail can be anything.
    fn of(terms: [Value<'g>; 3], noise: Value<'g>, spacing: Value<'g>, final_u: Value<'g>) -> Self {
        let [earlier, later] = [0, 1].map(|from| (terms[from] / terms[from + 1]).log() / spacing);
        let share = noise / terms[2].abs();
        let blur = (share + f64::EPSILON) * 4.0 / spacing;
        let drift = (earlier - later).abs().gt(blur).select((1.0 / later - 1.0 / earlier) / spacing, 0.0);
        let (value, plain) = (terms[2] * (1.0 / later + drift * spacing * 0.5) / (1.0 - drift), terms[2] / later);
        let of_noise = value.abs() * (blur * 2.0 / later + share);
        let error = (value - plain).abs() * 1.25 + of_noise;
        let is_unknown = drift.gt(0.0) & (drift * later * final_u - 1.0).abs().gt(0.3);
        let (is_lost, is_measured) = (terms[2].abs().le(noise * 16.0), (earlier + later + blur).is_finite());
        let (falls, may_yet_fall) = (later.gt(blur) & !drift.gt(0.95), (later - earlier).gt(blur));
        let (diverges, is_usable) =
            (is_measured & !is_lost & !falls & !may_yet_fall, is_measured & !is_unknown & falls);
        Self {
            value: is_lost.select(0.0, value),
            error: is_lost.select((terms[2].abs() + noise) * LOST_TAIL, is_usable.select(error, f64::INFINITY)),
            of_noise,
            is_lost,
            rate: is_lost.select(f64::NAN, later),
            diverges,
        }
    }
}
