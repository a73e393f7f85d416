//! What `sum` and `scan` share: their terms, and how those stream through in batches.

use anyhow::Result;
use clap::Args;
use warpquad::{Device, ElementType, Expression, PIECE, Summable, Terms, Total, with_element_type};

use super::{MOST_RESULTS, rows_in_a_moment, start_device};
use crate::{
    input::{Batch, Input, Purpose, RowOptions, axis_index},
    numbers::Print,
    options::{self, Common},
    progress::Progress,
};

#[derive(Args)]
pub struct TermOptions {
    /// What to add for each row [default: the only column, or the column x]
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, value_parser = options::formula)]
    of: Option<String>,
    /// Add along this axis of a .npy or a grid, counted from 0; -1 is the last
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    axis: Option<isize>,
    #[command(flatten)]
    pub rows: RowOptions,
}

/// Takes each batch of terms, whatever their type.
pub trait Adder {
    /// With an axis, `terms` are `lines` whole lines. Without, they go on from the last batch.
    fn add<T: Total + Print>(
        &mut self,
        device: &Device,
        batch: &Batch,
        terms: Terms<T>,
        lines: Option<usize>,
    ) -> Result<()>;
}

pub struct Adding {
    pub input: Input,
    /// `None` also for the only axis of a column.
    pub axis: Option<usize>,
    expression: Expression,
    /// The column that the formula merely names. Unless a grid repeats it, it is added in its own type.
    column: Option<String>,
    per_term: bool,
}

impl Adding {
    /// `per_term` says whether there is a result for every term, which bounds a batch.
    pub fn open(options: &TermOptions, common: &Common, per_term: bool) -> Result<Self> {
        let text = options.of.as_deref().unwrap_or(options.rows.lone_name());
        let expression = Expression::new(text)?;
        let column: Option<String> = expression.formulas()[0].lone_name().map(Into::into);
        let purpose = Purpose::Sums {
            has_formula: options.of.is_some(),
            is_column: column.is_some(),
            per_term,
            axis: options.axis,
        };
        let input = Input::open(&options.rows, common, expression.formulas(), purpose)?;
        let axes = input.shape().len();
        let axis = options.axis.map(|axis| axis_index(axis, axes)).transpose()?.filter(|_| axes > 1);
        // Settled once for the job: a repeated column may happen to lie in one piece in some batches and not in others.
        let column = column.filter(|_| !input.repeats_columns());
        Ok(Self { input, axis, column, expression, per_term })
    }

    /// The type of the results if there are no rows.
    pub fn element(&self) -> ElementType {
        self.column.as_ref().and_then(|name| self.input.element(name)).map_or(ElementType::F64, ElementType::total)
    }

    pub fn run(&mut self, common: &Common, progress: &mut Progress, adder: &mut impl Adder) -> Result<()> {
        let Self { input, axis, expression, column, per_term } = self;
        let device = start_device(common, input, progress, |rows| expression.core_seconds(rows))?;
        let shape = input.shape();
        let slab = axis.map(|axis| (shape[axis], shape[axis + 1..].iter().product::<usize>()));
        let multiple = slab.map_or(PIECE, |(length, inner)| length * inner).max(1);
        let most_rows =
            if *per_term { MOST_RESULTS } else { slab.map_or(usize::MAX, |(length, _)| MOST_RESULTS * length) };
        let batch_rows =
            (rows_in_a_moment(&device, expression.core_seconds(1)).min(most_rows) / multiple).max(1) * multiple;

        input.for_each_batch(batch_rows, |batch| {
            progress.lap("read");
            match column.as_ref().and_then(|name| batch.rows.stored(name)) {
                Some(array) => with_element_type!(array.element(), E => {
                    add_along(adder, &device, batch, Terms::<<E as Summable>::Total>::stored(array)?, slab)?;
                }),
                None => add_along(adder, &device, batch, expression.over(&batch.rows)?, slab)?,
            }
            progress.lap("compute and write");
            progress.advance(batch.first + batch.rows.len());
            Ok(())
        })
    }
}

fn add_along<T: Total + Print>(
    adder: &mut impl Adder,
    device: &Device,
    batch: &Batch,
    terms: Terms<T>,
    slab: Option<(usize, usize)>,
) -> Result<()> {
    let Some((length, inner)) = slab else { return adder.add(device, batch, terms, None) };
    let lines = batch.rows.len() / length;
    adder.add(device, batch, terms.along(&[lines / inner, length, inner], 1)?, Some(lines))
}
