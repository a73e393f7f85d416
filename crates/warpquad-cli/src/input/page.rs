//! What the reader of each format of table delivers.

use std::io::Read;

use anyhow::Result;

use super::text::{Cells, cell};
use crate::{numbers::Numbers, options::DecimalMark, output::Line};

pub type Stream = Box<dyn Read + Send>;

pub enum PageColumn {
    Numbers(Numbers),
    /// A column of the page's cells.
    Text(usize),
}

/// Consecutive rows of a table.
#[derive(Default)]
pub struct Page {
    pub first: usize,
    pub len: usize,
    /// Set where a text table is seen to end.
    pub is_last: bool,
    /// Whether `cells` has every column as the file spelled it, and not only those of text.
    pub is_text: bool,
    pub columns: Vec<PageColumn>,
    pub cells: Cells,
    /// That of the numbers among the text, if it is known. They are printed with points.
    pub mark: Option<DecimalMark>,
}

impl Page {
    /// A column that the formula wants, and so holds numbers.
    pub fn numbers(&self, column: usize) -> &Numbers {
        let PageColumn::Numbers(numbers) = &self.columns[column] else { unreachable!("wanted columns are parsed") };
        numbers
    }

    pub fn print(&self, row: usize, line: &mut Line) {
        for (at, column) in self.columns.iter().enumerate() {
            match column {
                // Among fractions, a whole number this long may have lost digits.
                PageColumn::Numbers(numbers)
                    if self.is_text
                        && numbers.is_beyond_exact_integers(row)
                        && cell::is_whole(self.cells.get(row, at)) =>
                {
                    line.text(cell::digits(self.cells.get(row, at)));
                }
                PageColumn::Numbers(numbers) => line.number_of(numbers, row),
                PageColumn::Text(at) if self.is_text => {
                    line.text(&cell::with_decimal_point(self.cells.get(row, *at), self.mark))
                }
                PageColumn::Text(at) => line.text(self.cells.get(row, *at)),
            }
        }
    }
}

/// What a format's reader makes of a file.
pub struct Opened {
    pub names: Vec<String>,
    /// The place in `names` of each wanted column.
    pub wanted: Vec<usize>,
    /// Known from the start for `.npy` alone.
    pub shape: Option<Vec<usize>>,
    /// For a matrix in text, how many of its values make a row.
    pub width: Option<usize>,
    /// Reads on; an empty page is the end.
    pub next_page: Box<dyn FnMut() -> Result<Page> + Send>,
}
