//! From a row's start to its results.
//!
//! The parts of an integrand share their passes. If one meets trouble, each that has no result yet is integrated alone,
//! so only a lone part is ever found to fail.

use super::General;
use crate::{
    math::adaptive::{ROUNDING_SHARE, Status},
    quadrature::totals::{PROVED, code, tolerance},
    symbolic::{
        Value,
        machine::{Builder, DONE, State, Variable},
    },
};

const MOST_PASSES: f64 = 4.0;
/// Where random noise just misses the tolerance, each further pass takes an ellipse so much fatter. Its shorter panels
/// have more nodes, which may average the noise down to this share.
const FATTER: f64 = 6.0;
const MOST_AVERAGED: f64 = 0.25;
/// The word of a part that has no result yet.
const UNSETTLED: f64 = -1.0;

pub struct Outcome {
    pub results: Vec<[Variable; 3]>,
    /// The status with which the pass was given up, or 0; and where that happened, or NaN.
    failure: Variable,
    pub trouble: Variable,
}

impl Outcome {
    pub fn new(builder: &mut Builder, parts: usize) -> Self {
        let results = (0..parts).map(|_| [builder.double(), builder.double(), builder.single()]).collect();
        Self { results, failure: builder.single(), trouble: builder.double() }
    }
}

impl<'g> General<'g> {
    pub(super) fn start(&self, s: &mut State<'g>) {
        for (part, &[.., word]) in self.leg.totals.parts.iter().zip(&self.outcome.results) {
            part.is_active.into_iter().for_each(|is_active| s.set(is_active, 1.0));
            s.set(word, UNSETTLED);
        }
        self.start_afresh(s);
    }

    fn start_afresh(&self, s: &mut State<'g>) {
        self.leg.totals.start(s);
        s.set(self.rest.most_work, self.budget(s));
        self.start_pass(s);
    }

    fn start_pass(&self, s: &mut State<'g>) {
        self.segment.start(s);
        self.rest.start_pass(s);
        self.residues.start_pass(s);
        s.set(self.outcome.failure, 0.0);
        s.set(self.outcome.trouble, f64::NAN);
        s.go(self.blocks.segment);
    }

    pub(super) fn is_shared(&self, s: &State<'g>) -> Value<'g> {
        self.leg.totals.parts.iter().fold(s.number(0.0), |count, part| count + part.is_active(s)).gt(1.0)
    }

    pub(super) fn fail(&self, s: &mut State<'g>, status: Status, place: Value<'g>) {
        s.set(self.outcome.failure, code(status));
        s.set(self.outcome.trouble, place);
        s.go(self.blocks.end_pass);
    }

    pub(super) fn end_pass(&self, s: &mut State<'g>) {
        let (totals, own, failure) = (&self.leg.totals, &self.outcome, s[self.outcome.failure]);
        let (has_failed, is_spent) = (failure.gt(0.0), s[totals.work].gt(self.budget(s)));
        let goes_alone = self.is_shared(s) & (has_failed | is_spent);
        let (mut retries, mut wants_nodes) = (vec![], s.number(0.0));
        for (at, (part, &result)) in totals.parts.iter().zip(&own.results).enumerate() {
            let (value, mass, truncation, noise) =
                (s[part.sum], s[part.mass], s[part.truncation], self.panel.noise(s, at, part));
            let error = has_failed.select(f64::INFINITY, (truncation + noise).least(f64::INFINITY));
            let promise = tolerance(s, (value.abs() - error).max(0.0));
            let is_met = error.le(promise);
            let is_attainable = noise.le(tolerance(s, value.abs() + truncation).max(mass * ROUNDING_SHARE));
            let is_near =
                noise.ge(promise * 0.9) & (noise - self.panel.random_noise(s, at) * (1.0 - MOST_AVERAGED)).lt(promise);
            // Another pass is worth much more where the noise alone would meet the tolerance.
            let is_worth =
                (is_attainable & truncation.gt(noise * noise.lt(promise).select(1.0 / 32.0, 0.125))) | is_near;
            let retry = part.is_active(s)
                & !is_met
                & !has_failed
                & !is_spent
                & s[totals.passes].lt(MOST_PASSES - 1.0)
                & is_worth;
            s.when(retry, |s| s.set(part.aim, totals.next_aim(s, part, error, noise)));
            retries.push(retry);
            wants_nodes = wants_nodes | (retry & is_near);

            let short = error.le(mass * self.rounding_share).select(code(Status::Rounding), code(Status::Unconverged));
            let status = has_failed.select(failure, is_met.select(code(Status::Ok), short));
            let or_nan = |number: Value<'g>| status.ge(code(Status::Divergent)).select(f64::NAN, number);
            // The estimate of rounding gets what margin the promise leaves room for.
            let error = is_met.select((error + noise).min(promise), error);
            let [value, error, status] = part.result(s, [or_nan(value * s[self.segment.sign]), or_nan(error), status]);
            let is_proved = status.le(code(Status::Rounding)) & !s[self.rest.is_estimated];
            s.when(part.is_active(s) & !retry & (is_met | !goes_alone), |s| {
                result
                    .into_iter()
                    .zip([value, error, status + is_proved * PROVED])
                    .for_each(|(own, value)| s.set(own, value));
            });
        }

        let (is_retried, mut has_next) = (s.graph().any(retries.iter().copied()), s.number(0.0));
        for ((part, &[.., word]), retry) in totals.parts.iter().zip(&own.results).zip(retries) {
            let is_next = s[word].is(UNSETTLED) & !has_next;
            has_next = has_next | is_next;
            part.is_active.into_iter().for_each(|is_active| s.set(is_active, is_retried.select(retry, is_next)));
        }
        s.go(DONE);
        s.when(!has_next & f64::from(self.is_complex), |s| self.excuse_lesser_parts(s));
        s.when(!has_next, |s| self.spoil_derivatives(s));
        s.when(has_next & !is_retried & f64::from(totals.parts.len() > 1), |s| self.start_afresh(s));
        s.when(is_retried, |s| {
            let rho = s[totals.rho];
            totals.repeat(s);
            s.when(wants_nodes, |s| s.set(totals.rho, s[totals.rho].max(rho * FATTER)));
            self.start_pass(s);
        });
    }

    /// A derivative fails with its value, and then has no best effort.
    fn spoil_derivatives(&self, s: &mut State<'g>) {
        let (values, derivatives) = self.outcome.results.split_at(self.parts_of_value);
        for (&[value, error, word], &[.., of_value]) in derivatives.iter().zip(values.iter().cycle()) {
            let failure = |word: Value<'g>| (word.ge(code(Status::Unconverged)) & word.lt(PROVED)).select(word, 0.0);
            let worst = failure(s[word]).max(failure(s[of_value]));
            s.when(worst.gt(0.0), |s| {
                [value, error].into_iter().for_each(|own| s.set(own, f64::NAN));
                s.set(word, worst);
            });
        }
    }

    /// A part that is all but lost in rounding does no harm to a complex value that the other part carries.
    fn excuse_lesser_parts(&self, s: &mut State<'g>) {
        let (results, before) = (&self.outcome.results, s.clone());
        for (at, &[_, error, word]) in results.iter().enumerate() {
            let [other_value, other_error, other_word] = results[at ^ 1].map(|own| before[own]);
            let is_other_ok = other_word.is(code(Status::Ok)) | other_word.is(code(Status::Ok) + PROVED);
            let is_harmless = (s[error] + other_error).le(tolerance(s, other_value));
            s.when(s[word].is(code(Status::Unconverged)) & is_other_ok & is_harmless, |s| {
                s.set(word, code(Status::Ok))
            });
        }
    }
}
