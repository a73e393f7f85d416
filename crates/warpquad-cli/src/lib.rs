//! The `warpquad` command, as a function so that the Python package can carry it too.

mod commands;
mod formats;
mod input;
mod naming;
mod numbers;
mod options;
mod output;
mod progress;

use std::{
    ffi::OsString,
    fmt::Display,
    io::{self, Write},
    path::PathBuf,
};

use clap::{Parser, Subcommand};
use commands::{Outcome, devices, integrate, legendre, moments, reconstruct, rule, scan, select, sum};
use options::Common;

/// Millions of integrals at once, on a GPU or on every CPU core
#[derive(Parser)]
#[command(name = "warpquad", version)]
#[command(after_help = "Exit codes: 0 done; 1 a bad formula, file or device; 2 wrong usage; 3 some integrals failed")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Integrate a formula over x, once for each row of parameters
    Integrate(integrate::Arguments),
    /// Print the nodes and weights of a Gauss-Legendre rule on [-1, 1]
    Rule(rule::Arguments),
    /// Add up a column, or a formula of the rows
    Sum(sum::Arguments),
    /// Give the prefix sums of a column, or of a formula of the rows, as numpy.cumsum does
    Scan(scan::Arguments),
    /// Keep the rows that meet a condition, in order
    Select(select::Arguments),
    /// Tabulate Legendre polynomials at points or over pixels
    Legendre(legendre::Arguments),
    /// Compute the exact Legendre moments of images or volumes
    Moments(moments::Arguments),
    /// Make an image from its moments
    Reconstruct(reconstruct::Arguments),
    /// List the processor and the GPUs, and say why any cannot be used
    Devices,
}

impl Command {
    fn check_output(&self, common: &Common) -> anyhow::Result<()> {
        let Some(output) = &common.output else { return Ok(()) };
        let inputs: Vec<PathBuf> = match self {
            Self::Integrate(arguments) => {
                arguments.rows.files().into_iter().chain(arguments.at.iter().map(Into::into)).collect()
            }
            Self::Sum(arguments) => arguments.terms.rows.files(),
            Self::Scan(arguments) => arguments.terms.rows.files(),
            Self::Select(arguments) => arguments.rows.files(),
            Self::Legendre(arguments) => arguments.at.iter().map(Into::into).collect(),
            Self::Moments(arguments) => input::image::expand_folders(&arguments.images)?,
            Self::Reconstruct(arguments) => arguments.compare.iter().chain([&arguments.moments]).cloned().collect(),
            Self::Rule(_) | Self::Devices => vec![],
        };
        formats::check_output(output, matches!(self, Self::Reconstruct(_)), &inputs)
    }
}

/// Writes a line to standard error. Nothing can be done if that is closed.
fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Runs the command line, whose first word is the program, and gives the exit code.
pub fn run(words: Vec<OsString>) -> u8 {
    let Arguments { command, common } = Arguments::parse_from(words);
    let outcome = command.check_output(&common).and_then(|()| common.start_threads()).and_then(|()| match command {
        Command::Integrate(arguments) => integrate::run(&arguments, &common),
        Command::Rule(arguments) => rule::run(&arguments, &common),
        Command::Sum(arguments) => sum::run(&arguments, &common),
        Command::Scan(arguments) => scan::run(&arguments, &common),
        Command::Select(arguments) => select::run(&arguments, &common),
        Command::Legendre(arguments) => legendre::run(&arguments, &common),
        Command::Moments(arguments) => moments::run(&arguments, &common),
        Command::Reconstruct(arguments) => reconstruct::run(&arguments, &common),
        Command::Devices => devices::run(&common),
    });
    match outcome {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::SomeFailed) => 3,
        Err(error)
            if error.downcast_ref().is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            tell(format_args!("error: {error:#}"));
            1
        }
    }
}
