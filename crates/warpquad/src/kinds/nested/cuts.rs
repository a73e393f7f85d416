//! The search for outer breakpoints that have no closed form. What is watched is tame, where the integrand is not.

use super::samples::Points;
use crate::{
    cpu::{Program, sampled::Row},
    error::Result,
    math::{
        adaptive::{Integral, Status, Tolerance},
        rows::Column,
        watch,
    },
    quadrature::Search,
    symbolic::ROUNDING,
};

/// A finite range is first looked at in so many even steps. One that reaches past the next is also looked at in every
/// octave, for so many each way from 1, and more sparsely beyond.
const EVEN_STEPS: u32 = 48;
const WIDE: f64 = 1e3;
const OCTAVES: i32 = 32;
/// A bracket is cut in so many, which fill a vector.
const SECTIONS: i128 = 9;
/// Enough for some thousands of knots.
const MOST_POINTS: usize = 1 << 20;
/// A row could not afford the samples between so many breakpoints, so it fails before any further ones would matter.
const MOST_OF_DATA: usize = 1 << 15;
/// Breakpoints that are closer than this share of their place are one.
const SAME: f64 = 1e-12;
/// A difference reaches this share of its place, or of the range, each way.
const DIFFERENCE: f64 = 1e-5;

#[derive(Debug)]
pub struct Watches {
    pub program: Program,
    pub searches: Vec<Search>,
    pub next_of_data: Option<Program>,
}

type Integrate<'a> = &'a dyn Fn(Points) -> Result<Vec<Vec<Integral>>>;

impl Watches {
    /// Those of the terms of sums over data, in one row.
    pub fn of_data(&self, (columns, row): (&[Column], usize), [lower, upper]: [f64; 2]) -> Result<Vec<f64>> {
        let (Some(program), mut found) = (&self.next_of_data, vec![]) else { return Ok(vec![]) };
        while found.len() < MOST_OF_DATA {
            watch::check()?;
            let points = Points { columns, rows: &[row], places: &[found.last().copied().unwrap_or(lower)] };
            match points.evaluate(program, |_, _| f64::NAN)[0][0] {
                next if next < upper => found.push(next),
                _ => break,
            }
        }
        Ok(found)
    }

    /// The breakpoints of one row.
    pub fn search(&self, row: (&[Column], usize), range: [f64; 2], integrate: Integrate) -> Result<Vec<f64>> {
        let is_breakpoint = Vec::from_iter(self.searches.iter().map(|own| own.is_breakpoint));
        let read = |places: &[f64]| {
            let [mut outputs, _] = self.read(row, places, integrate)?;
            if self.searches.iter().any(|own| own.is_differenced) {
                let beside = |side: f64| {
                    let moved =
                        |x: &f64| (x + side * DIFFERENCE * x.abs().min(range[1] - range[0])).clamp(range[0], range[1]);
                    self.read(row, &Vec::from_iter(places.iter().map(moved)), integrate)
                };
                let ([before, _], [after, moved]) = (beside(-1.0)?, beside(1.0)?);
                for watch in (0..).step_by(2).zip(&self.searches).filter(|own| own.1.is_differenced).map(|own| own.0) {
                    for at in 0..places.len() {
                        let (rise, value) = (after[watch][at] - before[watch][at], after[watch][at]);
                        let noise = (moved[watch][at] - value).abs() + value.abs() * f64::EPSILON;
                        (outputs[watch][at], outputs[watch + 1][at]) =
                            ((rise > 0.0).into(), (rise.abs() > 4.0 * noise).into());
                    }
                }
            }
            Ok((0..places.len()).flat_map(|at| outputs.chunks(2).map(move |own| [own[0][at], own[1][at]])).collect())
        };
        if is_breakpoint.is_empty() { Ok(vec![]) } else { changes(range, &is_breakpoint, read) }
    }

    /// Each output at each place; and the same with the inner results moved by their errors, if it needs those.
    fn read(
        &self,
        (columns, row): (&[Column], usize),
        places: &[f64],
        integrate: Integrate,
    ) -> Result<[Vec<Vec<f64>>; 2]> {
        let points = Points { columns, rows: &vec![row; places.len()], places };
        if !self.searches.iter().any(|own| own.has_results) {
            return Ok([points.evaluate(&self.program, |_, _| f64::NAN), vec![]]);
        }
        let results = integrate(points)?;
        let moved = |own: Integral, share: f64| own.value + share * own.error;
        Ok([0.0, 1.0].map(|share| points.evaluate(&self.program, |result, at| moved(results[result][at], share))))
    }
}

/// The floats in their order.
fn rank(x: f64) -> i128 {
    i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 }
}

fn of_rank(rank: i128) -> f64 {
    f64::from_bits(rank.unsigned_abs() as u64) * if rank < 0 { -1.0 } else { 1.0 }
}

fn grid([lower, upper]: [f64; 2]) -> Vec<f64> {
    let (width, mut points) = (upper - lower, vec![]);
    let far = (OCTAVES..1000).step_by(16);
    let powers = Vec::from_iter(
        (-OCTAVES..OCTAVES).chain(far.clone()).chain(far.map(|power| -power)).map(|own| libm::scalbn(1.0, own)),
    );
    if width.is_finite() {
        // No point is a round share, where a zero is likely to be.
        points.extend((0..EVEN_STEPS).map(|step| lower + width * (f64::from(step) + 0.4142) / f64::from(EVEN_STEPS)));
        let shares = (2..18).map(|step| libm::scalbn(width, -3 * step));
        points.extend(shares.flat_map(|distance| [lower + distance, upper - distance]));
    }
    for anchor in [lower, 0.0, upper].into_iter().filter(|_| lower.abs().max(upper.abs()) > WIDE) {
        points.extend(powers.iter().flat_map(|power| [anchor - power, anchor + power]));
    }
    points.retain(|&x| lower < x && x < upper);
    points
}

/// `read` gives, for each point and each watch, its number and whether that is sure.
fn changes(
    range: [f64; 2],
    is_breakpoint: &[bool],
    mut read: impl FnMut(&[f64]) -> Result<Vec<[f64; 2]>>,
) -> Result<Vec<f64>> {
    // Each point has the place of its readings.
    let (mut wanted, mut points, mut readings, mut found) = (grid(range), Vec::<(f64, usize)>::new(), vec![], vec![]);
    while !wanted.is_empty() && points.len() + wanted.len() < MOST_POINTS {
        wanted.sort_by(f64::total_cmp);
        wanted.dedup();
        points.extend(wanted.iter().copied().zip((readings.len()..).step_by(is_breakpoint.len())));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        readings.extend(read(&std::mem::take(&mut wanted))?);
        found.clear();
        for (watch, &is_breakpoint) in is_breakpoint.iter().enumerate() {
            let reading = |at: usize| readings[points[at].1 + watch];
            let sure = Vec::from_iter((0..points.len()).filter(|&at| reading(at)[1] != 0.0));
            for ends in sure.windows(2).filter(|ends| reading(ends[0])[0] != reading(ends[1])[0]) {
                let after =
                    (ends[0]..ends[1]).find(|&at| reading(at + 1)[0] != reading(ends[0])[0]).unwrap_or(ends[0]) + 1;
                let [low, high] = [after - 1, after].map(|at| rank(points[at].0));
                let inside = (1..SECTIONS).map(|step| low + (high - low) * step / SECTIONS).filter(|&own| own > low);
                wanted.extend(inside.map(of_rank));
                found.extend((is_breakpoint && high - low <= 1).then(|| of_rank(if low >= 0 { low } else { high })));
            }
        }
    }
    Ok(found)
}

/// The `result` of a `row`, with the error that comes of rounding its breakpoints, which follow the limits in `places`.
/// Each moves it by about its own rounding times the mean of |f| beside it.
pub fn with_rounding(result: Integral, (places, row): (&[f64], &Row), tolerance: Tolerance) -> Integral {
    let is_cut = |anchor: f64| places[2..].binary_search_by(|own| own.total_cmp(&anchor)).is_ok();
    let error =
        if result.status().is_success() { result.error.max(row.drift(is_cut) * ROUNDING) } else { result.error };
    let is_lost = result.status().is_success() && error > result.error.max(tolerance.at(result.value));
    Integral { error, status: if is_lost { Status::Unconverged as u16 } else { result.status }, ..result }
}

/// The two limits, and then those of the other `places` that lie between them and apart.
pub fn distinct(places: &[f64]) -> Vec<f64> {
    let (lower, upper) = (places[0].min(places[1]), places[0].max(places[1]));
    let are_apart = |a: f64, b: f64| b - a > SAME * a.abs().min(b.abs());
    let mut inside =
        Vec::from_iter(places[2..].iter().copied().filter(|&x| are_apart(lower, x) && are_apart(x, upper)));
    inside.sort_by(f64::total_cmp);
    inside.dedup_by(|later, earlier| !are_apart(*earlier, *later));
    [&places[..2], &inside].concat()
}
