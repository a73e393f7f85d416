//! The estimator: adaptive integration of a function that can only be sampled. Many rows share each call.

mod panel;
mod piece;
mod row;
mod tail;

use piece::POINTS;
pub use piece::Sample;
pub use row::{Knowledge, Row};

use super::{
    Cpu, Program,
    eval::{BLOCK, Evaluator},
};
use crate::{
    error::Result,
    math::{
        adaptive::{Integral, Tolerance},
        integrate::{LOWER, UPPER},
        rows::Column,
        watch,
    },
};

/// Rows that refine together.
const FLIGHT: usize = BLOCK / 4;
/// The most panels in one call.
const PANELS: usize = 1024;

/// Fills values, given points and a slice for each parameter.
pub type Function<'a> = dyn FnMut(&[f64], &[&[f64]], &mut [f64]) -> Result<()> + 'a;

/// The program's outputs are those of an integral with so many break `points`, and then the function's `parameters`.
pub struct Job<'a> {
    pub program: &'a Program,
    pub points: usize,
    pub parameters: usize,
    pub tolerance: Tolerance,
}

pub fn integrate(job: Job, columns: &[Column], function: &mut Function, out: &mut [Integral]) -> Result<()> {
    let (mut evaluator, all_rows) = (Evaluator::new(job.program, Cpu::default().level, columns), out.len());
    let first_parameter = UPPER + 1 + job.points;
    for (out, start) in out.chunks_mut(FLIGHT).zip((0..).step_by(FLIGHT)) {
        watch::report(start as f64 / all_rows as f64);
        evaluator.load_rows(start, out.len());
        let parameters: Vec<_> = (0..job.parameters).map(|at| evaluator.output(first_parameter + at)).collect();
        let new_row = |lane: usize| {
            let places: Vec<_> = (LOWER..first_parameter).map(|output| evaluator.output(output)[lane]).collect();
            Row::new(&places, parameters.iter().any(|values| values[lane].is_nan()), job.tolerance, Knowledge::NONE)
        };
        let mut rows: Vec<_> = (0..out.len()).map(new_row).collect();
        refine(&mut rows, PANELS, |lanes, points| {
            let spread = |values: &&[f64]| lanes.iter().map(|&lane| values[lane]).collect();
            let (parameters, mut values): (Vec<Vec<f64>>, _) =
                (parameters.iter().map(spread).collect(), vec![f64::NAN; points.len()]);
            function(points, &parameters.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut values)?;
            Ok(values.into_iter().map(Sample::from).collect())
        })?;
        out.iter_mut().zip(rows).for_each(|(out, row)| *out = row.result.unwrap_or_default());
    }
    Ok(())
}

/// Takes the `rows` to their results. `sample` gets the points of so many panels at most, each with its row.
pub fn refine(
    rows: &mut [Row],
    most_panels: usize,
    mut sample: impl FnMut(&[usize], &[f64]) -> Result<Vec<Sample>>,
) -> Result<()> {
    loop {
        let wanted = rows.iter_mut().enumerate().flat_map(|(lane, row)| row.next_pieces().map(move |own| (lane, own)));
        let wanted: Vec<_> = wanted.collect();
        if wanted.is_empty() {
            return Ok(());
        }
        for block in wanted.chunks(most_panels) {
            watch::check()?;
            let points = |&(lane, piece): &(usize, piece::Piece)| {
                piece.points().into_iter().take(piece.samples()).map(move |point| (lane, point))
            };
            let (lanes, points): (Vec<_>, Vec<_>) = block.iter().flat_map(points).unzip();
            let mut samples = &sample(&lanes, &points)?[..];
            for &(lane, piece) in block {
                let (own, mut padded) =
                    (samples.split_off(..piece.samples()).unwrap_or_default(), [Sample::from(f64::NAN); POINTS]);
                padded[..own.len()].copy_from_slice(own);
                rows[lane].take(piece, &padded);
            }
        }
        rows.iter_mut().for_each(Row::refine);
    }
}
