//! One `--set`: a number, evenly spaced values, or a file's column.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use warpquad::{Formula, Linspace, Values};

use super::{names::Wanted, table::Table};
use crate::{
    numbers::{Numbers, collected},
    options::{self, Dialect},
    output::Line,
};

pub struct Set {
    pub name: String,
    source: Source,
}

enum Source {
    Constant(f64),
    Spaced(Linspace),
    File { numbers: Numbers, shape: Vec<usize> },
}

pub fn name_and_text(argument: &str) -> Result<(String, String), String> {
    let (name, text) = argument.split_once('=').ok_or("write NAME=VALUE, such as --set a=1.5 or --table R=band.csv")?;
    let name = name.trim();
    if !Formula::parse(name).is_ok_and(|formula| formula.names().eq([name])) {
        return Err(format!("`{name}` cannot be a parameter's name"));
    }
    Ok((name.into(), text.into()))
}

impl Set {
    pub fn new(name: &str, text: &str, wanted: Wanted) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            source: Source::new(name, text, wanted).with_context(|| format!("--set {name}"))?,
        })
    }

    pub fn values(&self) -> Values<'_> {
        match &self.source {
            Source::Constant(value) => Values::Constant(*value),
            Source::Spaced(spaced) => Values::Spaced(*spaced),
            Source::File { numbers, .. } => Values::Stored(numbers.array()),
        }
    }

    /// A single number has no shape, and so adds no axis to a grid.
    pub fn shape(&self) -> Option<Vec<usize>> {
        match &self.source {
            Source::File { shape, .. } => Some(shape.clone()),
            _ => self.values().count().map(|count| vec![count]),
        }
    }

    /// Prints the value at `index`, which wraps round.
    pub fn print(&self, index: usize, line: &mut Line) {
        let index = index % self.values().count().unwrap_or(1);
        match &self.source {
            Source::Constant(value) => line.number(*value),
            Source::Spaced(spaced) => line.number(spaced.at(index)),
            Source::File { numbers, .. } => line.number_of(numbers, index),
        }
    }
}

impl Source {
    fn new(name: &str, text: &str, wanted: Wanted) -> Result<Self> {
        if let Some(value) = constant(text) {
            return Ok(Self::Constant(value));
        }
        if text == "-" || Path::new(text).exists() {
            let wanted = Wanted {
                names: vec![name.into()],
                unnamed: Some(name.into()),
                any_name: true,
                may_be_empty: true,
                goes_by_position: true,
                ..wanted
            };
            let (numbers, shape) = Table::open(Path::new(text), &wanted)?.into_column()?;
            return Ok(Self::File { numbers, shape });
        }
        let [start, stop, count] = text.split(':').collect::<Vec<_>>()[..] else {
            bail!("`{text}` is not a number (such as 1.5), a range (such as 0.5:1.5:1000) or a file that exists");
        };
        let end = |text| constant(text).with_context(|| format!("`{text}` is not a number"));
        let count = options::count(count).map_err(|cause| anyhow!("{cause}; a range is START:STOP:COUNT"))?;
        Ok(Self::Spaced(Linspace::new(end(start)?, end(stop)?, count)?))
    }
}

/// A number, or a formula without names such as `2*pi`.
fn constant(text: &str) -> Option<f64> {
    text.trim().parse().ok().or_else(|| Formula::parse(text).ok()?.constant())
}

/// Numbers between commas, or whatever `--set` takes. A range's length must pass `check` before it is written out.
pub fn read_list(text: &str, dialect: Dialect, check: impl Fn(usize) -> Result<()>) -> Result<Vec<f64>> {
    if text.contains(',') && !Path::new(text).exists() {
        return text
            .split(',')
            .map(|item| constant(item).with_context(|| format!("`{item}` is not a number")))
            .collect();
    }
    match Source::new("x", text, Wanted { dialect, ..Wanted::default() })? {
        Source::Constant(value) => Ok(vec![value]),
        Source::File { numbers, .. } => numbers.to_f64(),
        Source::Spaced(spaced) => {
            let count = Values::Spaced(spaced).count().unwrap_or(1);
            check(count).and_then(|()| collected((0..count).map(|at| spaced.at(at))))
        }
    }
}
