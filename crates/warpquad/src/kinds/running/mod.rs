//! Running integrals. Each gap between neighbouring points is an integral, and a scan adds them up.
//!
//! A *line* is the points that share a start and their parameters. Its gaps go outward from the start both ways, so a
//! failure spoils only the points beyond it.

mod dense;

use std::ops::Range;

pub use dense::LEAST_POINTS as LEAST_DENSE_POINTS;

use super::{
    solver::Gathered,
    sum::{Sum, excuse_lesser_parts},
};
use crate::{
    Cpu, Device,
    api::scan::{Prefix, Running},
    error::Result,
    formula::Outputs,
    math::{
        adaptive::{Integral, ROUNDING_SHARE, Status, Tolerance},
        rows::{Column, Values, ranges},
        scan::PIECE,
    },
};

/// The gaps aim at this share of the tolerance. Where they cancel, a second pass aims at the next, and a third at the last.
const SHARES: [f64; 3] = [0.5, 1e-3, 0.0];
const TIGHTEST: f64 = 1e-14;

/// Integrates rows whose last two columns are the limits.
pub type Integrate<'a> = &'a dyn Fn(Tolerance, &[Column], &mut [Integral]) -> Result<()>;

pub struct Lines<'a> {
    /// The parameters, with a row for each point.
    pub columns: &'a [Column<'a>],
    pub starts: &'a [f64],
    pub points: &'a [f64],
    pub outputs: Outputs,
    pub is_log: bool,
    pub is_principal: bool,
}

/// The points on one side of a start, outward.
enum Run {
    InOrder(Range<usize>),
    Sorted(Vec<usize>),
}

impl Run {
    fn len(&self) -> usize {
        match self {
            Self::InOrder(points) => points.len(),
            Self::Sorted(points) => points.len(),
        }
    }

    #[inline(always)]
    fn at(&self, place: usize) -> usize {
        match self {
            Self::InOrder(points) => points.start + place,
            Self::Sorted(points) => points[place],
        }
    }
}

impl Lines<'_> {
    pub fn integrate(&self, integrate: Integrate, tolerance: Tolerance, out: &mut [Integral]) -> Result<()> {
        let (parts, count) = (self.outputs.parts(), self.points.len() / self.starts.len());
        let (mut runs, mut previous) = (vec![], crate::api::results::zeros(self.points.len())?);
        for (line, &start) in self.starts.iter().enumerate() {
            for run in self.runs(line * count..(line + 1) * count, start) {
                (0..run.len())
                    .fold(start, |before, place| (previous[run.at(place)] = before, self.points[run.at(place)]).1);
                runs.push(run);
            }
        }
        let of_gaps = |share: f64| Tolerance {
            relative: (tolerance.relative * share).max(TIGHTEST.min(tolerance.relative)),
            absolute: tolerance.absolute * share / count as f64,
            ..tolerance
        };
        let mut adder = Adder {
            lines: self,
            tolerance,
            device: Device::Cpu(Cpu::default().on_this_thread()),
            terms: vec![],
            prefixes: vec![],
        };
        let mut gaps: Vec<Integral> = crate::api::results::zeros(out.len())?;
        integrate(of_gaps(SHARES[0]), &self.with_limits(&previous), &mut gaps)?;
        // The new results of some gaps, with their places.
        let redo = |tolerance, previous: &[f64], again: Vec<usize>| -> Result<Vec<(usize, Integral)>> {
            let mut results = vec![Integral::default(); again.len() * parts];
            let columns = self.with_limits(previous);
            integrate(tolerance, &Gathered::new(&columns, again.iter().copied()).columns(), &mut results)?;
            Ok(again.into_iter().flat_map(|at| at * parts..(at + 1) * parts).zip(results).collect())
        };
        if self.is_principal {
            let joined = runs.iter_mut().flat_map(|run| self.pass_over_poles(run, &gaps, &mut previous, out)).collect();
            redo(of_gaps(SHARES[0]), &previous, joined)?.into_iter().for_each(|(at, gap)| gaps[at] = gap);
        }
        for tighter in [Some(SHARES[1]), Some(SHARES[2]), None].map(|share| share.map(of_gaps)) {
            let mut again = vec![];
            for run in std::mem::take(&mut runs) {
                let needed = adder.add_up(&run, &gaps, out)?;
                if let Some(tighter) = tighter.filter(|_| needed > 0) {
                    let is_rough =
                        |&at: &usize| gaps[at * parts..][..parts].iter().any(|gap| gap.error > tighter.at(gap.value));
                    again.extend((0..needed).map(|place| run.at(place)).filter(is_rough));
                    runs.push(run);
                }
            }
            let Some(tighter) = tighter.filter(|_| !runs.is_empty()) else { break };
            for (at, better) in redo(tighter, &previous, again)? {
                let evaluations = gaps[at].evaluations.saturating_add(better.evaluations);
                gaps[at] = Integral { evaluations, ..if better.error < gaps[at].error { better } else { gaps[at] } };
            }
        }
        Ok(())
    }

    fn with_limits<'b>(&'b self, previous: &'b [f64]) -> Vec<Column<'b>> {
        let limits = [previous, self.points].map(|values| Column { values: Values::from(values), first: 0, repeat: 1 });
        [self.columns, &limits].concat()
    }

    /// A point on a pole has no principal value, but those beyond it do. It shows by the gaps on both its sides
    /// diverging. Takes such points out of the run and joins their gaps. Gives the points where those end.
    fn pass_over_poles(
        &self,
        run: &mut Run,
        gaps: &[Integral],
        previous: &mut [f64],
        out: &mut [Integral],
    ) -> Vec<usize> {
        let parts = self.outputs.parts();
        let divergence =
            |equal: &[usize]| gaps[equal[0] * parts..][..parts].iter().find(|gap| gap.status() == Status::Divergent);
        let order: Vec<_> = (0..run.len()).map(|place| run.at(place)).collect();
        let mut points = order.chunk_by(|&a, &b| self.points[a] == self.points[b]).peekable();
        let (mut kept, mut joined) = (vec![], vec![]);
        while let Some(equal) = points.next() {
            match divergence(equal).zip(points.peek().filter(|next| divergence(next).is_some())) {
                Some((&failure, next)) => {
                    equal.iter().for_each(|at| out[at * parts..][..parts].fill(failure));
                    previous[next[0]] = previous[equal[0]];
                    joined.pop_if(|last| *last == equal[0]);
                    joined.push(next[0]);
                }
                None => kept.extend(equal),
            }
        }
        *run = Run::Sorted(kept);
        joined
    }

    /// Whether the points go one way from the start.
    fn is_in_order(&self, line: Range<usize>, start: f64) -> bool {
        let points = &self.points[line];
        (start <= points[0] && points.is_sorted()) || (start >= points[0] && points.iter().rev().is_sorted())
    }

    fn runs(&self, line: Range<usize>, start: f64) -> impl Iterator<Item = Run> {
        if self.is_in_order(line.clone(), start) {
            return [Some(Run::InOrder(line)), None].into_iter().flatten();
        }
        let (mut below, mut above): (Vec<_>, Vec<_>) = line.partition(|&at| self.points[at] < start);
        below.sort_by(|&a, &b| self.points[b].total_cmp(&self.points[a]));
        above.sort_by(|&a, &b| self.points[a].total_cmp(&self.points[b]));
        [below, above].map(|points| Some(Run::Sorted(points))).into_iter().flatten()
    }
}

struct Adder<'a> {
    lines: &'a Lines<'a>,
    tolerance: Tolerance,
    device: Device,
    terms: Vec<f64>,
    prefixes: Vec<f64>,
}

impl Adder<'_> {
    /// Makes the integrals of a run from its gaps. Gives how many of those lie before the last point that closer ones
    /// could help.
    fn add_up(&mut self, run: &Run, gaps: &[Integral], out: &mut [Integral]) -> Result<usize> {
        let (parts, mut needed) = (self.lines.outputs.parts(), 0);
        for part in 0..parts {
            let gap = |place: usize| &gaps[run.at(place) * parts + part];
            if self.lines.is_log {
                let mut total = Integral { value: f64::NEG_INFINITY, error: 0.0, evaluations: 0, status: 0, proved: 1 };
                for place in 0..run.len() {
                    total = add_logarithms(total, *gap(place), self.tolerance);
                    out[run.at(place) * parts + part] = total;
                }
                continue;
            }
            let (mut total, mut running) = (Sum::EMPTY, Running::default());
            for places in ranges(run.len(), PIECE) {
                self.terms.clear();
                self.terms.extend(places.clone().map(|place| gap(place).value));
                self.prefixes.resize(places.len(), 0.0);
                running.scan_into(&self.device, &self.terms, Prefix::Inclusive, &mut self.prefixes)?;
                for (place, &value) in places.zip(&self.prefixes) {
                    let own = Sum::of(gap(place), ROUNDING_SHARE);
                    total.add_all_but_value(own);
                    // A prefix is within an ulp of the sum of the sizes.
                    let error = total.error + total.mass * f64::EPSILON;
                    let result = Sum { value, error, evaluations: own.evaluations, ..total }.result(self.tolerance);
                    if result.status() != Status::Ok && total.failure == Status::Ok {
                        needed = needed.max(place + 1);
                    }
                    out[run.at(place) * parts + part] = result;
                }
            }
        }
        for place in (0..needed).filter(|_| self.lines.outputs.is_complex) {
            excuse_lesser_parts(&mut out[run.at(place) * parts..][..parts], self.tolerance);
        }
        Ok(needed)
    }
}

/// In log space, the error of a sum is the mean of its terms' errors, weighted by their sizes.
fn add_logarithms(total: Integral, gap: Integral, tolerance: Tolerance) -> Integral {
    let (larger, lesser) = if gap.value > total.value { (gap, total) } else { (total, gap) };
    let ratio = if lesser.value == f64::NEG_INFINITY { 0.0 } else { (lesser.value - larger.value).exp() };
    let rounding = (ratio.ln_1p()).min(f64::EPSILON * (larger.value.abs() + 1.0));
    let error = (larger.error + if ratio > 0.0 { ratio * lesser.error } else { 0.0 }) / (1.0 + ratio) + rounding;
    let (value, worst) = (larger.value + ratio.ln_1p(), total.status().max(gap.status()));
    let is_close = worst < Status::Divergent && error <= tolerance.relative * value.abs().max(1.0);
    let status = if is_close { Status::Ok } else { worst.max(Status::Unconverged) };
    let proved = total.proved & gap.proved & u16::from(is_close);
    Integral { value, error: if value.is_nan() { value } else { error }, status: status as u16, proved, ..gap }
}
