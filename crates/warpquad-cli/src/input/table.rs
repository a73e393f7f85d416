//! A table of any format, read a page at a time and one page ahead.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::Path,
    sync::{
        Mutex,
        mpsc::{self, Receiver},
    },
    thread,
};

use anyhow::{Context, Result};

use warpquad::ElementType;

use super::{cell, csv, names::Wanted, npy, records::Cells};
use crate::{numbers::Numbers, output::Line};

/// A page ends at about this many bytes of input.
pub const PAGE_BYTES: usize = 8 << 20;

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
    /// Whether numbers among the text have decimal commas, which are printed as points.
    pub decimal_commas: bool,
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
                    line.text(self.cells.get(row, at).trim_ascii());
                }
                PageColumn::Numbers(numbers) => line.number_of(numbers, row),
                PageColumn::Text(at) => {
                    let text = self.cells.get(row, *at);
                    line.text(&if self.decimal_commas { cell::with_decimal_point(text) } else { Cow::Borrowed(text) });
                }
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
    /// Reads on; an empty page is the end.
    pub next_page: Box<dyn FnMut() -> Result<Page> + Send>,
}

pub struct Table {
    pub label: String,
    pub names: Vec<String>,
    pub wanted: Vec<usize>,
    /// The type of each wanted column on the first page.
    pub first_elements: Vec<ElementType>,
    pub expected_rows: Option<usize>,
    shape: Option<Vec<usize>>,
    rows_read: usize,
    first_page: Option<Page>,
    /// The lock only lets threads share the names while they print.
    pages: Mutex<Receiver<Result<Page>>>,
}

pub fn label(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

impl Table {
    pub fn open(path: &Path, wanted: &Wanted) -> Result<Self> {
        Self::read_start(path, wanted).with_context(|| label(path))
    }

    fn read_start(path: &Path, wanted: &Wanted) -> Result<Self> {
        let (mut stream, file_bytes): (Stream, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let about = file.metadata()?;
            (Box::new(file), about.is_file().then_some(about.len()))
        };
        let mut start = Vec::new();
        stream.by_ref().take(npy::MAGIC.len() as u64).read_to_end(&mut start)?;
        let is_npy = start == npy::MAGIC || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"));
        let stream = Box::new(io::Cursor::new(start).chain(stream));
        let Opened { names, wanted, shape, mut next_page } =
            if is_npy { npy::open(stream, file_bytes, wanted)? } else { csv::open(stream, wanted)? };

        let page = next_page()?;
        let first_elements = wanted.iter().map(|&at| page.numbers(at).element()).collect();
        let expected_rows = match &shape {
            Some(shape) => Some(shape.iter().product()),
            None if page.is_last => Some(page.len),
            None => {
                file_bytes.map(|bytes| (bytes as f64 / page.cells.source_bytes() as f64 * page.len as f64) as usize)
            }
        };
        let (sender, pages) = mpsc::sync_channel(0);
        thread::Builder::new().spawn(move || while sender.send(next_page()).is_ok() {})?;
        Ok(Self {
            label: label(path),
            names,
            wanted,
            first_elements,
            expected_rows,
            shape,
            rows_read: page.len,
            first_page: Some(page),
            pages: pages.into(),
        })
    }

    pub fn next_page(&mut self) -> Result<Option<Page>> {
        let page = match self.first_page.take() {
            Some(page) => page,
            None => {
                let received = self.pages.get_mut().expect("it is never locked").recv()?;
                let page = Page { first: self.rows_read, ..received.with_context(|| self.label.clone())? };
                self.rows_read += page.len;
                page
            }
        };
        Ok(Some(page).filter(|page| page.len > 0))
    }

    /// Whether `rows_known` is already the whole length.
    pub fn is_counted(&self) -> bool {
        self.shape.is_some() || self.first_page.as_ref().is_some_and(|page| page.is_last)
    }

    pub fn rows_known(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn shape(&self) -> Vec<usize> {
        self.shape.clone().unwrap_or(vec![self.rows_read])
    }

    /// All of the first wanted column, with its shape.
    pub fn into_column(mut self) -> Result<(Numbers, Vec<usize>)> {
        let mut parts = Vec::new();
        while let Some(mut page) = self.next_page()? {
            if let PageColumn::Numbers(numbers) = page.columns.swap_remove(self.wanted[0]) {
                parts.push(numbers);
            }
        }
        Ok((Numbers::join(parts), self.shape()))
    }
}
