//! `warpquad integrate`, to a tolerance.

use anyhow::{Result, ensure};
use warpquad::{ElementType, Integral, Quad, Status, Tolerance};

use super::{Arguments, parts, plot::Plot};
use crate::{
    commands::{Outcome, rows_in_a_moment, start_device},
    input::{Batch, Input, Purpose},
    options::Common,
    output::{Destination, Output},
    progress::Progress,
    tell,
};

/// The most results to hold at once: 24 MiB of them.
const MOST_INTEGRALS: usize = 1 << 20;

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let tolerance = Tolerance::new(arguments.rtol.unwrap_or(Tolerance::DEFAULT_RELATIVE), arguments.atol)?
        .with_evaluations(arguments.max_evaluations)?;
    let points: Vec<_> = arguments.points.iter().flat_map(|list| between_commas(list)).collect();
    let compile = if arguments.log { Quad::in_log_space } else { Quad::with_points };
    let quad = compile(&arguments.formula, &arguments.from, &arguments.to, &points)?.with_tolerance(tolerance);
    progress.lap("prepare");
    let mut input = Input::open(&arguments.rows, common, quad.formulas(), Purpose::Integrals)?;
    let (parts, axes) = (quad.outputs().parts(), parts::axes(quad.outputs()));
    let details: &[_] = if arguments.details { &["proved", "evaluations"] } else { &[] };
    let headings = parts::headings(quad.outputs(), &[&["value", "error", "status"], details].concat());
    let header = input.header_with(&headings.iter().map(String::as_str).collect::<Vec<_>>());
    let mut output = Output::open(common, header, input.shape().len() + axes.len())?;
    ensure!(
        !arguments.details || matches!(output, Output::Text(_)),
        "--details adds columns, and a .npy file holds only the values"
    );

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
            failures.count(&batch, &integrals);
            plot.iter_mut().for_each(|plot| plot.take_values(values(&integrals)));
            progress.lap("compute");
            write(&mut output, &batch, &integrals, arguments.details)?;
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

/// The formulas in a list. A comma inside brackets belongs to a function.
fn between_commas(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    })
}

fn write(output: &mut Output, batch: &Batch, integrals: &[Integral], has_details: bool) -> Result<()> {
    match output {
        Output::Text(text) => text.write_rows(batch.rows.len(), |row, line| {
            let parts = integrals.len() / batch.rows.len();
            batch.print(row, line);
            for integral in &integrals[row * parts..][..parts] {
                line.number(integral.value);
                line.number(integral.error);
                line.text(integral.status().name().as_bytes());
                if has_details {
                    line.text(if integral.is_proved() { b"true" } else { b"false" });
                    line.number(integral.evaluations);
                }
            }
        }),
        Output::Npy(npy) => npy.write(&values(integrals).collect::<Vec<_>>()),
    }
}

fn values(integrals: &[Integral]) -> impl Iterator<Item = f64> {
    integrals.iter().map(|integral| integral.success().unwrap_or(f64::NAN))
}

#[derive(Default)]
struct Failures {
    counts: [usize; Status::ALL.len()],
    first: Option<String>,
}

impl Failures {
    fn count(&mut self, batch: &Batch, integrals: &[Integral]) {
        for (at, integral) in integrals.iter().enumerate().filter(|(_, integral)| integral.success().is_none()) {
            let row = at / (integrals.len() / batch.rows.len());
            self.counts[integral.status() as usize] += 1;
            self.first.get_or_insert_with(|| format!("{}, which is {}", batch.describe(row), integral.status()));
        }
    }

    fn report(self, rows: usize) -> Outcome {
        let Some(first) = self.first else { return Outcome::Done };
        let counts = self.counts.iter().zip(Status::ALL).filter(|(count, _)| **count > 0);
        let counts: Vec<_> = counts.map(|(count, status)| format!("{count} {status}")).collect();
        let failed: usize = self.counts.iter().sum();
        tell(format_args!("{failed} of {rows} integrals failed: {}; the first is {first}", counts.join(", ")));
        Outcome::SomeFailed
    }
}
