//! One `--table`: a function given by a column of knots and a column of values.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use warpquad::{Interpolation, Table};

use super::{
    names::{Form, Wanted},
    table,
};
use crate::{naming::label, options::Dialect};

/// `text` is a file, and then perhaps `:linear` or `:cubic`.
pub fn path_and_kind(text: &str) -> (&Path, Interpolation) {
    match text.rsplit_once(':') {
        Some((path, kind)) if kind.eq_ignore_ascii_case("cubic") => (Path::new(path), Interpolation::Cubic),
        Some((path, kind)) if kind.eq_ignore_ascii_case("linear") => (Path::new(path), Interpolation::Linear),
        _ => (Path::new(text), Interpolation::Linear),
    }
}

pub fn read(text: &str, dialect: Dialect) -> Result<Table> {
    let (path, interpolation) = path_and_kind(text);
    let (numbers, shape) = table::Table::open(path, &Wanted::of(Form::Knots, dialect))?.into_column()?;
    ensure!(matches!(shape[..], [_, 2]), "{} must have the shape (knots, 2), but has {shape:?}", label(path));
    let (knots, values): (Vec<_>, Vec<_>) = numbers.to_f64()?.chunks(2).map(|row| (row[0], row[1])).unzip();
    Table::new(&knots, &values, interpolation).with_context(|| label(path))
}
