//! `warpquad integrate`

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use warpquad::{Device, ElementType, Error, FixedQuad};

use super::Outcome;
use crate::{
    input::{Batch, Input, Lone, RowOptions},
    options::{self, Common},
    output::Output,
    progress::Progress,
    tell,
};

#[derive(Args)]
#[command(
    after_help = "Example:\n  warpquad integrate \"exp(a*x)\" --from -3 --to 3 --nodes 64 --set a=0.5:1.5:1000 -o out.npy"
)]
pub struct Arguments {
    /// The integrand, written as in Python; every name but x is a parameter
    #[arg(allow_hyphen_values = true, value_parser = options::formula)]
    formula: String,
    /// The lower limit, a formula of the parameters
    #[arg(long, value_name = "A", allow_hyphen_values = true, value_parser = options::formula)]
    from: String,
    /// The upper limit, a formula of the parameters
    #[arg(long, value_name = "B", allow_hyphen_values = true, value_parser = options::formula)]
    to: String,
    /// How many Gauss-Legendre nodes to use
    #[arg(long, value_name = "N", value_parser = options::count)]
    nodes: usize,
    #[command(flatten)]
    rows: RowOptions,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let quad = FixedQuad::new(&arguments.formula, &arguments.from, &arguments.to, arguments.nodes)?;
    ensure!(!arguments.rows.sets("x"), "`x` is the variable of integration, so --set cannot give it a value");
    progress.lap("prepare");
    let mut input = Input::open(&arguments.rows, quad.formulas(), quad.parameters(), Lone::OnlyParameter)?;
    let mut output = Output::open(common.output.as_deref(), &input.header_with(&["value"]), &input.shape())?;
    progress.lap("read");

    let expected_rows = input.expected_rows();
    let device = common.device()?.for_work(quad.core_seconds(expected_rows.unwrap_or(input.rows_at_hand())));
    progress.name_device(&device);
    progress.lap("start the device");

    let mut failures = Failures::default();
    let mut values = Vec::new();
    input.for_each_batch(rows_in_a_batch(&quad, &device), |batch| {
        progress.lap("read");
        values.resize(batch.rows.len(), 0.0);
        quad.run_into(&device, &batch.rows, &mut values)?;
        if values.iter().fold(false, |any, value| any | !value.is_finite()) {
            refuse_infinite_limits(&quad, batch)?;
            failures.count(batch, &values);
        }
        progress.lap("compute");
        match &mut output {
            Output::Text(text) => text.write_rows(values.len(), |row, line| {
                batch.print(row, line);
                line.number(values[row]);
            })?,
            Output::Npy(npy) => {
                values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
                npy.write(bytemuck::cast_slice(&values))?;
            }
        }
        progress.lap("write");
        progress.advance(batch.first + values.len(), expected_rows, "rows");
        Ok(())
    })?;
    output.finish(ElementType::F64, &input.shape())?;
    progress.lap("write");
    drop(progress);
    Ok(failures.report(input.shape().iter().product()))
}

/// About a quarter of a second of work, so that the bar moves, in at most 16 MiB of results.
fn rows_in_a_batch(quad: &FixedQuad, device: &Device) -> usize {
    let cores = match device {
        Device::Gpu(gpu) => 8 * gpu.info().multiprocessors,
        Device::Cpu(cpu) | Device::Auto(cpu) => cpu.threads(),
    };
    ((0.25 * cores as f64 / quad.core_seconds(1)) as usize).clamp(1, 1 << 21)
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
        for (row, value) in values.iter().enumerate().filter(|(_, value)| !value.is_finite()) {
            *if value.is_nan() { &mut self.nan } else { &mut self.infinite } += 1;
            self.first.get_or_insert_with(|| batch.describe(row));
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
