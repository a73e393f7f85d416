//! The options that every command takes, and the parsers that several share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, builder::RangedU64ValueParser};
use warpquad::{Device, MAX_THREADS};

use crate::formats::Format;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Where to run: auto, cpu, cuda or cuda:N. auto uses a GPU for long jobs
    #[arg(long, global = true, default_value = "auto", value_parser = device_name)]
    device: DeviceName,
    /// How many CPU threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_THREADS as u64))]
    threads: Option<usize>,
    /// Write to a .csv, .tsv or .npy file in place of standard output
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Show the device and the time of each phase on standard error
    #[arg(long, global = true)]
    pub verbose: bool,
    /// Copy text cells unchanged. By default, one that a spreadsheet would run as a formula gets a ' before it
    #[arg(long, global = true)]
    pub exact_text: bool,
    #[command(flatten)]
    pub dialect: Dialect,
}

/// What a text file cannot always say for itself.
#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Options for ambiguous text files")]
pub struct Dialect {
    /// The decimal mark of the input files; the other mark may then group thousands
    #[arg(long, global = true, value_name = "MARK", ignore_case = true)]
    pub decimal: Option<DecimalMark>,
    /// Whether the first line is a header, or the number of the line that is. Only for files that name no parameter
    #[arg(long, global = true, value_name = "yes|no|LINE", value_parser = header)]
    pub header: Option<Header>,
    /// How to read empty cells and rows
    #[arg(long, global = true, value_name = "WHAT", ignore_case = true)]
    pub missing: Option<Missing>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DecimalMark {
    #[value(alias = ".", alias = "dot")]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl DecimalMark {
    pub fn name(self) -> &'static str {
        if self == Self::Point { "point" } else { "comma" }
    }
}

#[derive(Clone, Copy)]
pub enum Header {
    Absent,
    First,
    Line(u64),
}

fn header(text: &str) -> Result<Header, &'static str> {
    match &*text.to_lowercase() {
        "no" | "none" | "0" => Ok(Header::Absent),
        "yes" => Ok(Header::First),
        line => line.parse().map(Header::Line).map_err(|_| "write yes, no, or the number of a line"),
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Missing {
    /// Read NA, empty cells and rows with only separators as NaN
    Nan,
    /// Skip rows with only separators, and a separator that ends every row of an image
    Skip,
}

#[derive(Clone, Copy)]
enum DeviceName {
    Auto,
    Cpu,
    Cuda(usize),
}

fn device_name(text: &str) -> Result<DeviceName, &'static str> {
    let lower = text.to_lowercase();
    match lower.as_str() {
        "auto" => Ok(DeviceName::Auto),
        "cpu" => Ok(DeviceName::Cpu),
        "cuda" => Ok(DeviceName::Cuda(0)),
        _ => lower
            .strip_prefix("cuda:")
            .and_then(|n| n.parse().ok())
            .map(DeviceName::Cuda)
            .ok_or("use auto, cpu, cuda or cuda:N"),
    }
}

impl Common {
    /// Sizes the pool that computing, parsing and printing share.
    pub fn start_threads(&self) -> Result<()> {
        let Some(threads) = self.threads else { return Ok(()) };
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().context("cannot start the threads")
    }

    /// Whether the results go to a `.npy`, where nothing but its place says which row a value is of.
    pub fn writes_npy(&self) -> bool {
        self.output.as_deref().and_then(Format::of_ending) == Some(Format::Npy)
    }

    pub fn device(&self) -> Result<Device> {
        Ok(match self.device {
            DeviceName::Auto => Device::auto(),
            DeviceName::Cpu => Device::cpu(),
            DeviceName::Cuda(ordinal) => Device::cuda(ordinal)?,
        })
    }
}

/// A whole number, also as `1e6`. One too large to hold becomes the largest, which every limit refuses.
pub fn count(text: &str) -> Result<usize, String> {
    let whole = text.trim().replace('_', "").parse::<f64>().ok().filter(|value| *value >= 0.0 && value.fract() == 0.0);
    whole.map(|value| value as usize).ok_or_else(|| format!("`{text}` is not a whole number from 0 up"))
}

/// A formula may begin with a minus sign, so a mistyped option would otherwise pass for one.
pub fn formula(text: &str) -> Result<String, &'static str> {
    let is_option = |name: &str| name.len() > 1 && name.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    if text.strip_prefix("--").is_some_and(is_option) {
        Err("this looks like an option, not a formula")
    } else {
        Ok(text.into())
    }
}
