//! `warpquad integrate --at`: the integral up to each of many points.

use anyhow::{Context, Result, ensure};
use warpquad::{ElementType, Integral, RunningQuad};

use super::{
    Arguments, parts,
    plot::Plot,
    results::{self, Failures, MOST_INTEGRALS, values},
};
use crate::{
    commands::{Outcome, start_device},
    input::{Input, Purpose, read_list},
    options::Common,
    output::Destination,
    progress::Progress,
};

/// The name of the points' column.
pub const POINT: &str = "_at";
/// A row's points are all held at once, with about 80 bytes for each.
const MOST_POINTS: usize = 1 << 26;

fn read_points(text: &str, common: &Common) -> Result<Vec<f64>> {
    let fits = |count| {
        ensure!(count <= MOST_POINTS, "there are too many points; the limit is {MOST_POINTS}");
        Ok(())
    };
    let points = read_list(text, common.dialect, fits)?;
    fits(points.len())?;
    ensure!(!points.is_empty(), "there are no points");
    let nan = points.iter().position(|point| point.is_nan());
    ensure!(nan.is_none(), "point {} is NaN", nan.unwrap_or(0) + 1);
    Ok(points)
}

pub fn run(arguments: &Arguments, points: &str, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let quad = arguments.compile(RunningQuad::of)?.with_tolerance(arguments.tolerance()?);
    let (points, parts) = (read_points(points, common).context("--at")?, quad.results_per_row());
    progress.lap("prepare");
    let formulas: Vec<_> = quad.formulas().iter().filter(|own| own.lone_name() != Some(POINT)).cloned().collect();
    let mut input = Input::open(&arguments.rows, common, &formulas, Purpose::Integrals)?;
    let mut output = results::open(arguments, common, &input, &["x"], quad.outputs())?;
    let names: Vec<_> = quad.parameters().iter().filter(|name| *name != POINT).cloned().chain(["x".into()]).collect();
    let mut plot = Plot::open(arguments, &formulas, &names, &input)?;
    output.outlast_reader(plot.is_some());
    let (mut started, mut integrals, mut failures) = (None, Vec::new(), Failures::default());
    input.for_each_batch(usize::MAX, |page| {
        let seconds = |rows| quad.seconds_each() * points.len() as f64 * rows as f64;
        let device = match &started {
            Some(device) => device,
            None => started.insert(start_device(common, page.input, &mut progress, seconds)?),
        };
        for batch in page.pieces(MOST_INTEGRALS.div_ceil(parts * points.len())) {
            plot.iter_mut().try_for_each(|plot| plot.take_rows(&batch.rows.clone().across("x", &points)?))?;
            progress.lap("read");
            let rows = batch.rows.clone().across(POINT, &points)?;
            integrals.resize(rows.len() * parts, Integral::default());
            quad.run_into(device, &rows, points.len(), &mut integrals)?;
            let split = |at: usize| (at / points.len(), points[at % points.len()]);
            failures.count(&integrals, |at| {
                format!("{} at x = {}", batch.describe(split(at / parts).0), split(at / parts).1)
            });
            plot.iter_mut().for_each(|plot| {
                plot.take_values(parts::without_derivatives(values(&integrals), quad.outputs(), parts))
            });
            progress.lap("compute");
            results::write(&mut output, (&integrals, parts), arguments.details, |at, line| {
                batch.print(split(at).0, line);
                line.number(split(at).1);
            })?;
            progress.lap("write");
            progress.advance(batch.first + batch.rows.len());
        }
        Ok(())
    })?;
    if started.is_none() {
        common.device()?;
    }
    let drawing = plot.map(|plot| plot.draw(&input, None)).transpose()?;
    output.finish(
        ElementType::F64,
        &[input.shape(), vec![points.len()], parts::axes(quad.outputs(), &arguments.gradient)].concat(),
    )?;
    drawing.map_or(Ok(()), Destination::finish)?;
    drop(progress);
    Ok(failures.report(input.shape().iter().product::<usize>() * points.len() * parts))
}
