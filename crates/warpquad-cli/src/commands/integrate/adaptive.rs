//! `warpquad integrate`, to a tolerance.

use anyhow::Result;
use warpquad::{ElementType, Integral, Quad};

use super::{
    Arguments, parts,
    plot::Plot,
    results::{self, Failures, MOST_INTEGRALS, values},
};
use crate::{
    commands::{Outcome, rows_in_a_moment, start_device},
    input::{Input, Purpose},
    options::Common,
    output::Destination,
    progress::Progress,
};

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let tolerance = arguments.tolerance()?;
    let quad = arguments.compile(Quad::of)?.with_tolerance(tolerance);
    progress.lap("prepare");
    let mut input = Input::open(&arguments.rows, common, quad.formulas(), Purpose::Integrals)?;
    let (parts, axes) = (quad.results_per_row(), parts::axes(quad.outputs(), &arguments.gradient));
    let mut output = results::open(arguments, common, &input, &[], quad.outputs())?;

    let mut plot = Plot::open(arguments, quad.formulas(), quad.parameters(), &input)?;
    output.outlast_reader(plot.is_some());
    let mut started = None;
    let (mut integrals, mut failures) = (Vec::new(), Failures::default());
    input.for_each_batch(usize::MAX, |page| {
        plot.iter_mut().try_for_each(|plot| plot.take_rows(&page.rows))?;
        // Only running some rows shows what they cost.
        let (device, rows_at_once) = match &started {
            Some(started) => started,
            None => {
                let each = quad.core_seconds_each(&page.rows)?;
                // Rows not yet read count twice. They may be harder, and a needless GPU costs only its start.
                let counted = |rows: usize| rows as f64 + rows.saturating_sub(page.rows.len()) as f64;
                let seconds = |rows| quad.share_of_work() * each * counted(rows);
                let device = start_device(common, page.input, &mut progress, seconds)?;
                let rows_at_once = rows_in_a_moment(&device, each).min(MOST_INTEGRALS / parts);
                started.insert((device, rows_at_once))
            }
        };
        for batch in page.pieces(*rows_at_once) {
            progress.lap("read");
            integrals.resize(batch.rows.len() * parts, Integral::default());
            quad.run_into(device, &batch.rows, &mut integrals)?;
            failures.count(&integrals, |at| batch.describe(at / parts));
            plot.iter_mut().for_each(|plot| {
                plot.take_values(parts::without_derivatives(values(&integrals), quad.outputs(), parts))
            });
            progress.lap("compute");
            results::write(&mut output, (&integrals, parts), arguments.details, |row, line| batch.print(row, line))?;
            progress.lap("write");
            progress.advance(batch.first + batch.rows.len());
        }
        Ok(())
    })?;
    if started.is_none() {
        common.device()?;
    }
    let drawing = plot.map(|plot| plot.draw(&input, Some((&quad, tolerance)))).transpose()?;
    output.finish(ElementType::F64, &[input.shape(), axes].concat())?;
    drawing.map_or(Ok(()), Destination::finish)?;
    progress.lap("write");
    drop(progress);
    Ok(failures.report(input.shape().iter().product::<usize>() * parts))
}
