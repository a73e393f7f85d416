//! Writing integrals that have an error and a status, and counting those that failed.

use anyhow::{Result, ensure};
use warpquad::{Integral, Outputs, Status};

use super::{Arguments, parts};
use crate::{
    commands::Outcome,
    input::Input,
    options::Common,
    output::{Line, Output},
    tell,
};

/// The most results to hold at once: 24 MiB of them.
pub const MOST_INTEGRALS: usize = 1 << 20;

/// The rows' columns are followed by those that lead the results, each of which is also an axis of a `.npy`.
pub fn open(
    arguments: &Arguments,
    common: &Common,
    input: &Input,
    leading: &[&str],
    outputs: Outputs,
) -> Result<Output> {
    let details: &[_] = if arguments.details { &["proved", "evaluations"] } else { &[] };
    let headings = parts::headings(outputs, &arguments.gradient, &[&["value", "error", "status"], details].concat());
    let header = input.header_with(&[leading, &headings.iter().map(String::as_str).collect::<Vec<_>>()].concat());
    let output = Output::open(
        common,
        header,
        input.shape().len() + leading.len() + parts::axes(outputs, &arguments.gradient).len(),
    )?;
    ensure!(
        !arguments.details || matches!(output, Output::Text(_)),
        "--details adds columns, and a .npy file holds only the values"
    );
    Ok(output)
}

/// Each line has so many `parts`, and `lead` prints what comes before them.
pub fn write(
    output: &mut Output,
    (integrals, parts): (&[Integral], usize),
    has_details: bool,
    lead: impl Fn(usize, &mut Line) + Sync,
) -> Result<()> {
    match output {
        Output::Text(text) => text.write_rows(integrals.len() / parts, |row, line| {
            lead(row, line);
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

pub fn values(integrals: &[Integral]) -> impl Iterator<Item = f64> {
    integrals.iter().map(|integral| integral.success().unwrap_or(f64::NAN))
}

#[derive(Default)]
pub struct Failures {
    counts: [usize; Status::ALL.len()],
    first: Option<String>,
}

impl Failures {
    /// `describe` names the result with a number.
    pub fn count(&mut self, integrals: &[Integral], describe: impl Fn(usize) -> String) {
        for (at, integral) in integrals.iter().enumerate().filter(|(_, integral)| integral.success().is_none()) {
            self.counts[integral.status() as usize] += 1;
            self.first.get_or_insert_with(|| format!("{}, which is {}", describe(at), integral.status()));
        }
    }

    pub fn report(self, rows: usize) -> Outcome {
        let Some(first) = self.first else { return Outcome::Done };
        let counts = self.counts.iter().zip(Status::ALL).filter(|(count, _)| **count > 0);
        let counts: Vec<_> = counts.map(|(count, status)| format!("{count} {status}")).collect();
        let failed: usize = self.counts.iter().sum();
        tell(format_args!("{failed} of {rows} integrals failed: {}; the first is {first}", counts.join(", ")));
        Outcome::SomeFailed
    }
}
