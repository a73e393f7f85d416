//! Adaptive integration of a function that can only be called. Many rows share each call.

mod panel;
mod piece;
mod row;
mod tail;

use piece::{POINTS, Piece};
use row::Row;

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
            Row::new(&places, parameters.iter().any(|values| values[lane].is_nan()), job.tolerance)
        };
        let mut rows: Vec<_> = (0..out.len()).map(new_row).collect();
        loop {
            let wanted =
                rows.iter_mut().enumerate().flat_map(|(lane, row)| row.wanted.drain(..).map(move |own| (lane, own)));
            let wanted: Vec<_> = wanted.collect();
            if wanted.is_empty() {
                break;
            }
            for block in wanted.chunks(PANELS) {
                watch::check()?;
                let values = sample(function, block, &parameters)?;
                block
                    .iter()
                    .zip(values.as_chunks().0)
                    .for_each(|(&(lane, piece), values)| rows[lane].take(piece, values));
            }
            rows.iter_mut().for_each(Row::refine);
        }
        out.iter_mut().zip(rows).for_each(|(out, row)| *out = row.result.unwrap_or_default());
    }
    Ok(())
}

fn sample(function: &mut Function, block: &[(usize, Piece)], parameters: &[&[f64]]) -> Result<Vec<f64>> {
    let points: Vec<_> = block.iter().flat_map(|(_, piece)| piece.points()).collect();
    let spread = |values: &&[f64]| block.iter().flat_map(|&(lane, _)| [values[lane]; POINTS]).collect();
    let (parameters, mut values): (Vec<Vec<f64>>, _) =
        (parameters.iter().map(spread).collect(), vec![f64::NAN; points.len()]);
    function(&points, &parameters.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut values)?;
    Ok(values)
}
