//! `warpquad integrate --nodes`

use anyhow::{Result, anyhow};
use warpquad::{ElementType, Error, FixedQuad};

use super::{Arguments, parts, plot::Plot};
use crate::{
    commands::{MOST_RESULTS, Outcome, rows_in_a_moment, start_device},
    input::{Batch, Input, Purpose},
    options::Common,
    output::{Destination, Output},
    progress::Progress,
    tell,
};

pub fn run(arguments: &Arguments, nodes: usize, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let quad =
        FixedQuad::with_gradient(&arguments.formula, &arguments.from, arguments.upper(), nodes, &arguments.gradient())?;
    progress.lap("prepare");
    let mut input = Input::open(&arguments.rows, common, quad.formulas(), Purpose::Integrals)?;
    let (parts, axes) = (quad.results_per_row(), parts::axes(quad.outputs(), &arguments.gradient));
    let headings = parts::headings(quad.outputs(), &arguments.gradient, &["value"]);
    let header = input.header_with(&headings.iter().map(String::as_str).collect::<Vec<_>>());
    let mut output = Output::open(common, header, input.shape().len() + axes.len())?;
    let mut plot = Plot::open(arguments, quad.formulas(), quad.parameters(), &input)?;
    output.outlast_reader(plot.is_some());
    let device = start_device(common, &input, &mut progress, |rows| quad.core_seconds(rows))?;

    let mut failures = Failures::default();
    let mut values = Vec::new();
    input.for_each_batch(rows_in_a_moment(&device, quad.core_seconds(1)).min(MOST_RESULTS / parts), |batch| {
        progress.lap("read");
        plot.iter_mut().try_for_each(|plot| plot.take_rows(&batch.rows))?;
        values.resize(batch.rows.len() * parts, 0.0);
        quad.run_into(&device, &batch.rows, &mut values)?;
        if values.iter().fold(false, |any, value| any | !value.is_finite()) {
            refuse_infinite_limits(&quad, batch)?;
            failures.count(batch, &values);
        }
        let finite = values.iter().map(|&value| if value.is_finite() { value } else { f64::NAN });
        plot.iter_mut()
            .for_each(|plot| plot.take_values(parts::without_derivatives(finite.clone(), quad.outputs(), parts)));
        progress.lap("compute");
        match &mut output {
            Output::Text(text) => text.write_rows(batch.rows.len(), |row, line| {
                batch.print(row, line);
                values[row * parts..][..parts].iter().for_each(|&value| line.number(value));
            })?,
            Output::Npy(npy) => {
                values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
                npy.write(&values)?;
            }
        }
        progress.lap("write");
        progress.advance(batch.first + batch.rows.len());
        Ok(())
    })?;
    let drawing = plot.map(|plot| plot.draw(&input, None)).transpose()?;
    output.finish(ElementType::F64, &[input.shape(), axes].concat())?;
    drawing.map_or(Ok(()), Destination::finish)?;
    progress.lap("write");
    drop(progress);
    Ok(failures.report(input.shape().iter().product::<usize>() * parts))
}

fn refuse_infinite_limits(quad: &FixedQuad, batch: &Batch) -> Result<()> {
    quad.check_limits(&batch.rows).map_err(|error| match error {
        Error::InfiniteLimit { row: Some(row) } => anyhow!("{}: {error}", batch.describe(row)),
        other => other.into(),
    })
}

#[derive(Default)]
struct Failures {
    nan: usize,
    infinite: usize,
    first: Option<String>,
}

impl Failures {
    fn count(&mut self, batch: &Batch, values: &[f64]) {
        for (at, value) in values.iter().enumerate().filter(|(_, value)| !value.is_finite()) {
            *if value.is_nan() { &mut self.nan } else { &mut self.infinite } += 1;
            self.first.get_or_insert_with(|| batch.describe(at / (values.len() / batch.rows.len())));
        }
    }

    fn report(self, rows: usize) -> Outcome {
        let Self { nan, infinite, first: Some(first) } = self else { return Outcome::Done };
        tell(format_args!(
            "{} of {rows} integrals failed: {nan} NaN, {infinite} infinite; the first is {first}",
            nan + infinite
        ));
        Outcome::SomeFailed
    }
}
