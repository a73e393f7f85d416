//! Lines of very many points. Only some are *stations* of the running integral; between two, one series serves them all.

use std::{ops::Range, sync::LazyLock};

use super::{Integrate, Lines, TIGHTEST};
use crate::{
    error::Result,
    kinds::solver::Gathered,
    math::{
        adaptive::{Integral, Status, Tolerance},
        rows::Column,
    },
    quadrature::SERIES_TERMS as TERMS,
};

/// Points from one station to the next. A shorter line than the next would have too few, each too far from the next.
const STRIDE: usize = 128;
pub const LEAST_POINTS: usize = 16 * STRIDE;
/// Stations and series cost little, and aim at this share of the tolerance. So few points beside a zero miss it.
const SHARE: f64 = 1e-4;
/// A point that does miss it is integrated from the start, unless more than this share of its line does.
const MOST_MISSED: f64 = 1.0 / 8.0;

/// For each shifted Legendre polynomial, its mean from 0 to s, in powers of s.
static MEANS: LazyLock<[[f64; TERMS]; TERMS]> = LazyLock::new(|| {
    std::array::from_fn(|degree| {
        let mut coefficient = if degree % 2 == 0 { 1.0 } else { -1.0 };
        std::array::from_fn(|power| {
            let (own, [n, k]) = (coefficient, [degree, power].map(|own| own as f64));
            coefficient = own * (k - n) * (n + k + 1.0) / ((k + 1.0) * (k + 1.0));
            own / (k + 1.0)
        })
    })
});

impl Lines<'_> {
    /// As [`Self::integrate`], where `fit` gives the series of rows whose last two columns are the limits.
    pub fn integrate_densely(
        &self,
        [integrate, fit]: [Integrate; 2],
        tolerance: Tolerance,
        out: &mut [Integral],
    ) -> Result<()> {
        let (parts, count) = (self.outputs.parts(), self.points.len() / self.starts.len());
        let places: Vec<_> = (0..count - 1).step_by(STRIDE).chain([count - 1]).collect();
        let rows = (0..self.starts.len()).flat_map(|line| places.iter().map(move |place| line * count + place));
        let (gathered, points) =
            (Gathered::new(self.columns, rows.clone()), Vec::from_iter(rows.map(|at| self.points[at])));
        let stations = Lines { columns: &gathered.columns(), points: &points, ..*self };
        let relative = (tolerance.relative * SHARE).max(TIGHTEST.min(tolerance.relative));
        let tight = Tolerance { relative, absolute: tolerance.absolute * SHARE, ..tolerance };
        let [mut totals, mut series] = [1, TERMS].map(|each| vec![Integral::default(); points.len() * parts * each]);
        stations.integrate(integrate, tight, &mut totals)?;
        // Each station has the series that ends there.
        let previous = Vec::from_iter((0..points.len()).map(|at| points[at - usize::from(at % places.len() > 0)]));
        fit(tight, &stations.with_limits(&previous), &mut series)?;

        let (mut missed, mut is_served) = (vec![], vec![]);
        for (line, &start) in self.starts.iter().enumerate() {
            let (first, before) = (line * count, missed.len());
            let is_in_order = self.is_in_order(first..first + count, start);
            for (station, ends) in (line * places.len()..).zip(places.windows(2)).filter(|_| is_in_order) {
                let (stretch, series) =
                    (first + ends[0]..first + ends[1] + 1, &series[(station + 1) * parts * TERMS..]);
                for (part, own) in series.as_chunks().0[..parts].iter().enumerate() {
                    let own = (!series[0].is_deferred()).then_some(own);
                    self.read_series(&totals[station * parts + part], own, (stretch.clone(), part), tolerance, out);
                }
                let has_missed = |&at: &usize| out[at * parts..][..parts].iter().any(|own| own.status() != Status::Ok);
                missed.extend((stretch.start..stretch.end - usize::from(ends[1] + 1 < count)).filter(has_missed));
            }
            is_served.push(is_in_order && (missed.len() - before) as f64 <= MOST_MISSED * count as f64);
            missed.truncate(if is_served[line] { missed.len() } else { before });
        }
        self.integrate_alone(integrate, tolerance, &missed, out)?;
        let mut first = 0;
        for alike in is_served.chunk_by(|a, b| a == b) {
            if !alike[0] {
                self.integrate_some(first..first + alike.len(), integrate, tolerance, out)?;
            }
            first += alike.len();
        }
        Ok(())
    }

    /// One part of the points in a `stretch`, the first of which has this `total`.
    fn read_series(
        &self,
        total: &Integral,
        series: Option<&[Integral; TERMS]>,
        (stretch, part): (Range<usize>, usize),
        tolerance: Tolerance,
        out: &mut [Integral],
    ) {
        let (parts, points) = (self.outputs.parts(), &self.points[stretch.clone()]);
        let out = out[stretch.start * parts + part..].iter_mut().step_by(parts).take(points.len());
        let Some(series) = series else { return out.for_each(|own| *own = Integral::default()) };
        let powers: [f64; TERMS] =
            std::array::from_fn(|power| series.iter().zip(&*MEANS).map(|(own, mean)| own.value * mean[power]).sum());
        let inverse_width = Some(1.0 / (points[points.len() - 1] - points[0])).filter(|own| own.is_finite());
        for (out, point) in out.zip(points) {
            let distance = point - points[0];
            let share = distance * inverse_width.unwrap_or(0.0);
            let value = total.value + distance * powers.iter().rev().fold(0.0, |sum, own| sum * share + own);
            let error = total.error + distance.abs() * series[0].error + value.abs() * f64::EPSILON;
            let is_met = error <= tolerance.at((value.abs() - error).max(0.0));
            let status = if is_met { Status::Ok } else { Status::Unconverged } as u16;
            *out = Integral { value, error, evaluations: 1, status, proved: total.proved };
        }
    }

    fn integrate_alone(
        &self,
        integrate: Integrate,
        tolerance: Tolerance,
        points: &[usize],
        out: &mut [Integral],
    ) -> Result<()> {
        let (parts, count) = (self.outputs.parts(), self.points.len() / self.starts.len());
        let rows = Gathered::new(self.columns, points.iter().copied())
            .with(points.iter().map(|at| self.starts[at / count]))
            .with(points.iter().map(|&at| self.points[at]));
        let mut results = vec![Integral::default(); points.len() * parts];
        integrate(tolerance, &rows.columns(), &mut results)?;
        points.iter().zip(results.chunks(parts)).for_each(|(at, own)| out[at * parts..][..parts].copy_from_slice(own));
        Ok(())
    }

    fn integrate_some(
        &self,
        lines: Range<usize>,
        integrate: Integrate,
        tolerance: Tolerance,
        out: &mut [Integral],
    ) -> Result<()> {
        let (parts, count) = (self.outputs.parts(), self.points.len() / self.starts.len());
        let points = lines.start * count..lines.end * count;
        let columns = Vec::from_iter(self.columns.iter().map(|own| Column { first: own.first + points.start, ..*own }));
        let some =
            Lines { columns: &columns, starts: &self.starts[lines], points: &self.points[points.clone()], ..*self };
        some.integrate(integrate, tolerance, &mut out[points.start * parts..points.end * parts])
    }
}
