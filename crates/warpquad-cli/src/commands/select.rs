//! `warpquad select`

use anyhow::{Result, bail};
use clap::Args;
use warpquad::{Device, ElementType, Formula, Selection, with_element_type};

use super::{MOST_RESULTS, Outcome, rows_in_a_moment, start_device};
use crate::{
    input::{Batch, Input, Purpose, RowOptions},
    options::{self, Common},
    output::Output,
    progress::Progress,
};

#[derive(Args)]
pub struct Arguments {
    /// Keep the rows that meet this condition, such as "x > 0 and a < 1"
    #[arg(long = "where", value_name = "FORMULA", allow_hyphen_values = true, value_parser = options::formula)]
    condition: String,
    /// Give this formula of each kept row, in place of the row
    #[arg(long, value_name = "FORMULA", group = "result", allow_hyphen_values = true, value_parser = options::formula)]
    of: Option<String>,
    /// Give only how many rows are kept
    #[arg(long, group = "result")]
    count: bool,
    /// Give the numbers of the kept rows, counted from 0
    #[arg(long, group = "result")]
    index: bool,
    #[command(flatten)]
    pub rows: RowOptions,
}

enum Kept<'a> {
    Count,
    Indices,
    Rows,
    /// A column that the formula merely names keeps its own type.
    Column(String),
    Values(&'a Selection<f64>),
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let indices = Selection::indices(&arguments.condition)?;
    let values = arguments.of.as_ref().map(|of| Selection::values(&arguments.condition, of)).transpose()?;
    let formulas = values.as_ref().map_or(indices.formulas(), Selection::formulas);
    let mut input =
        Input::open(&arguments.rows, common, formulas, Purpose::Selection { gives_indices: arguments.index })?;
    let core_seconds = |rows| values.as_ref().map_or(indices.core_seconds(rows), |values| values.core_seconds(rows));
    let device = start_device(common, &input, &mut progress, core_seconds)?;
    let batch_rows =
        rows_in_a_moment(&device, core_seconds(1)).min(if arguments.count { usize::MAX } else { MOST_RESULTS });

    let (kept, header) = match (formulas.get(1).and_then(Formula::lone_name), &values) {
        (Some(name), _) => (Kept::Column(name.into()), vec!["value".into()]),
        (None, Some(values)) => (Kept::Values(values), vec!["value".into()]),
        _ if arguments.count => (Kept::Count, vec![]),
        _ if arguments.index => (Kept::Indices, vec!["index".into()]),
        _ => (Kept::Rows, input.header_with(&[])),
    };
    let mut output = Output::open(common, header.clone(), 1)?;
    let kept = match (kept, &output, &header[..]) {
        (Kept::Rows, Output::Npy(_), [name]) if input.element(name).is_some() => Kept::Column(name.clone()),
        (Kept::Rows, Output::Npy(_), _) => {
            bail!("a .npy holds one value for each kept row; choose it with --of or --index")
        }
        (kept, ..) => kept,
    };
    let element = match &kept {
        Kept::Column(name) => input.element(name).unwrap_or(ElementType::F64),
        Kept::Values(_) => ElementType::F64,
        _ => ElementType::I64,
    };

    let mut count = 0;
    input.for_each_batch(batch_rows, |batch| {
        progress.lap("read");
        count += select(&device, batch, (&arguments.condition, &indices), &kept, &mut output)?;
        progress.lap("compute and write");
        progress.advance(batch.first + batch.rows.len());
        Ok(())
    })?;
    if arguments.count {
        output.write_column(&[count as i64])?;
    }
    output.finish(element, &[count][usize::from(arguments.count)..])?;
    Ok(Outcome::Done)
}

/// Writes what is kept of one batch, and returns how many rows that is.
fn select(
    device: &Device,
    batch: &Batch,
    (condition, indices): (&str, &Selection<i64>),
    kept: &Kept,
    output: &mut Output,
) -> Result<usize> {
    let rows = &batch.rows;
    match (kept, output) {
        (Kept::Count, _) => Ok(indices.count(device, rows)?),
        (Kept::Values(selection), output) => {
            let values = selection.run(device, rows)?;
            output.write_column(&values).map(|()| values.len())
        }
        (Kept::Column(name), output) => with_element_type!(rows.element(name).unwrap_or(ElementType::F64), T => {
            let values = Selection::<T>::column(condition, name)?.run(device, rows)?;
            output.write_column(&values).map(|()| values.len())
        }),
        (Kept::Rows, Output::Text(text)) => {
            let found = indices.run(device, rows)?;
            text.write_rows(found.len(), |at, line| batch.print(found[at] as usize, line)).map(|()| found.len())
        }
        (_, output) => {
            let found: Vec<_> =
                indices.run(device, rows)?.into_iter().map(|index| index + batch.first as i64).collect();
            output.write_column(&found).map(|()| found.len())
        }
    }
}
