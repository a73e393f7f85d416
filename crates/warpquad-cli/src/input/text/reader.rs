//! Gathers records into pages, and turns the cells that are wanted into numbers.

use anyhow::{Error, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use warpquad::{Element, ElementType};

use super::{
    cell,
    columns::Columns,
    records::{Cells, Records},
};
use crate::{
    input::{
        names::{Form, Wanted},
        page::{Page, PageColumn, Stream},
    },
    naming::excerpt,
    numbers::Numbers,
    options::{DecimalMark, Missing},
};

pub struct Reader {
    records: Records<Stream>,
    /// The record in hand is yet to be taken, if it is on the line where the rows start or later.
    has_record: bool,
    first_line: u64,
    columns: Columns,
    wanted: Wanted,
    multiple: usize,
    /// A file has one decimal mark, settled by the first page that shows any.
    mark: Option<DecimalMark>,
    /// Each wanted column's type so far. It widens from i64 through u64 to f64, and never narrows.
    elements: Vec<ElementType>,
    /// The line of a row of bare separators that may stand for missing values.
    doubtful_line: Option<u64>,
    /// How many rows are labelled as a total, and the last row's line if it is one. Several are a category.
    totals: (usize, Option<u64>),
}

impl Reader {
    pub fn new(
        records: Records<Stream>,
        (first_line, has_record): (u64, bool),
        columns: Columns,
        wanted: &Wanted,
    ) -> Result<Self> {
        Ok(Self {
            records,
            has_record,
            first_line,
            elements: vec![ElementType::I64; columns.names.len()],
            columns,
            multiple: wanted.paging.multiple(None)?,
            mark: wanted.dialect.decimal,
            wanted: wanted.clone(),
            doubtful_line: None,
            totals: (0, None),
        })
    }

    pub fn next_page(&mut self) -> Result<Page> {
        let cells = self.next_cells()?;
        let (len, is_last) = (cells.lines.len(), !cells.is_full(self.multiple));
        self.mark = self.mark.or_else(|| self.decimal_mark(&cells));
        if self.wanted.form.is_matrix() {
            let numbers = self.fractions(&cells, &self.columns.wanted)?;
            return Ok(Page {
                len: numbers.len(),
                is_last,
                columns: vec![PageColumn::Numbers(numbers)],
                cells,
                ..Page::default()
            });
        }
        if self.wanted.refuses_totals {
            self.refuse_row_of_totals(&cells, is_last)?;
        }
        let is_ascii = cells.text().is_ascii();
        let column = |at| match self.columns.wanted.contains(&at) {
            true => self.numbers(&cells, at).map(PageColumn::Numbers),
            false if is_ascii => Ok(PageColumn::Text(at)),
            false => self.check_text(&cells, at).map(|()| PageColumn::Text(at)),
        };
        let columns = (0..self.columns.names.len()).map(column).collect::<Result<_>>()?;
        let mark = self.mark.or(matches!(self.records.separator, b',' | b';').then(|| self.usual_mark()));
        let page = Page { first: 0, len, is_last, is_text: true, columns, cells, mark };
        self.columns.wanted.iter().for_each(|&at| self.elements[at] = page.numbers(at).element());
        Ok(page)
    }

    fn next_cells(&mut self) -> Result<Cells> {
        let (mut cells, width, missing) = (Cells::default(), self.columns.names.len(), self.wanted.dialect.missing);
        while !cells.is_full(self.multiple) && (std::mem::take(&mut self.has_record) || self.records.advance()?) {
            let records @ Records { record, line, .. } = &self.records;
            if *line < self.first_line || records.is_comment(width) {
                continue;
            }
            if records.is_blank() && !(record.len() >= width.max(2) && missing == Some(Missing::Nan)) {
                let is_doubtful = record.len() >= width.max(2) && missing.is_none() && self.wanted.goes_by_position;
                self.doubtful_line = self.doubtful_line.or(is_doubtful.then_some(*line));
                continue;
            }
            self.refuse_doubtful_row()?;
            let has_more = record.len() > width && records.width() > width;
            ensure!(
                record.len() >= self.columns.least && !has_more,
                "line {line} has {} cell(s), but the table has {width} column(s){}",
                record.len(),
                if has_more && records.separator == b',' { "; is a comma inside a number or a text?" } else { "" }
            );
            cells.push(*line, record, width);
        }
        // An image's last row moves all the others.
        if self.wanted.form == Form::Pixels {
            self.refuse_doubtful_row()?;
        }
        Ok(cells)
    }

    fn refuse_doubtful_row(&self) -> Result<()> {
        let Some(line) = self.doubtful_line else { return Ok(()) };
        bail!(
            "line {line} has only separators: it may be a gap or a row of missing values, and skipping it would shift \
             other rows; give --missing skip or --missing nan"
        )
    }

    fn refuse_row_of_totals(&mut self, cells: &Cells, is_last: bool) -> Result<()> {
        let labels: Vec<_> =
            (0..self.columns.names.len()).filter(|at| !self.columns.wanted.contains(at)).take(2).collect();
        for (row, &line) in cells.lines.iter().enumerate() {
            let is_total = labels.iter().any(|&at| cell::says_total(cells.get(row, at)));
            self.totals = (self.totals.0 + usize::from(is_total), is_total.then_some(line));
        }
        match self.totals {
            (1, Some(line)) if is_last => Err(anyhow!(
                "line {line} looks like a row of totals, which would be counted twice; delete it, or change its label"
            )),
            _ => Ok(()),
        }
    }

    /// Spreadsheets separate with semicolons where the comma marks decimals, and there a point groups thousands.
    fn usual_mark(&self) -> DecimalMark {
        if self.records.separator == b';' { DecimalMark::Comma } else { DecimalMark::Point }
    }

    fn decimal_mark(&self, cells: &Cells) -> Option<DecimalMark> {
        memchr::memchr2(b'.', b',', cells.text())?;
        let texts =
            (0..cells.lines.len()).flat_map(|row| self.columns.wanted.iter().map(move |&at| cells.get(row, at)));
        let mut found = None;
        for (text, mark) in texts.filter_map(|text| Some((text, cell::mark(text)?))) {
            if !cell::may_be_grouped(text, mark) {
                return Some(mark);
            }
            found = found.or((mark == self.usual_mark()).then_some(mark));
        }
        found
    }

    /// Integers where every cell is one, so that they stay exact.
    fn numbers(&self, cells: &Cells, column: usize) -> Result<Numbers> {
        let so_far = self.elements[column];
        let signed =
            if so_far == ElementType::I64 { parse(cells, &[column], cell::integer::<i64>)? } else { Err([0, column]) };
        let unsigned = || parse(cells, &[column], cell::integer::<u64>);
        let is_whole = || (0..cells.lines.len()).all(|row| cell::is_whole(cells.get(row, column)));
        match signed {
            Ok(integers) => Ok(integers),
            Err(_) if so_far.is_float() => self.fractions(cells, &[column]),
            Err(_) if let Ok(integers) = unsigned()? => Ok(integers),
            Err(place) if self.wanted.exact_integers && is_whole() => bail!(
                "{}: overflow: no 64-bit integer type holds this column; to add it as f64, multiply it by 1 in --of",
                self.place(cells, place)
            ),
            Err(_) => self.fractions(cells, &[column]),
        }
    }

    /// Those of some columns, row by row.
    fn fractions(&self, cells: &Cells, columns: &[usize]) -> Result<Numbers> {
        let (mark, dialect) = (self.mark.unwrap_or(self.usual_mark()), self.wanted.dialect);
        let read = |text: &[u8]| {
            cell::number(text, mark)
                .or_else(|| cell::grouped_number(text, dialect.decimal?))
                .or_else(|| (dialect.missing == Some(Missing::Nan) && cell::is_missing(text)).then_some(f64::NAN))
        };
        parse(cells, columns, read)?.map_err(|place| self.not_a_number(cells, place))
    }

    fn not_a_number(&self, cells: &Cells, place @ [row, column]: [usize; 2]) -> Error {
        let may_be_nan = matches!(self.wanted.form, Form::Table | Form::Pixels);
        let to_nan = if may_be_nan { "; --missing nan reads NA and empty cells as NaN" } else { "" };
        let bytes = cells.get(row, column);
        let text = excerpt(cell::bare(&String::from_utf8_lossy(bytes)));
        let ends_a_row_of_pixels = self.wanted.form == Form::Pixels && column + 1 == self.columns.names.len();
        let cause = match (cell::mark(bytes), self.mark) {
            _ if text.is_empty() && ends_a_row_of_pixels => {
                format!("the cell is empty{to_nan}, and --missing skip ignores a separator that ends every row")
            }
            _ if text.is_empty() => format!("the cell is empty{to_nan}"),
            _ if cell::is_missing(bytes) => format!("`{text}` is not a number{to_nan}"),
            (Some(own), None) => format!(
                "`{text}` may have a {} for decimals or for thousands; give --decimal comma or --decimal point",
                own.name()
            ),
            (Some(own), Some(mark)) if cell::may_be_grouped(bytes, own) => format!(
                "`{text}` has a {}, but other numbers have a decimal {1}; if it groups thousands, give --decimal {1}",
                own.name(),
                mark.name()
            ),
            (Some(own), Some(mark)) => {
                format!("`{text}` has a {}, but other numbers have a decimal {}", own.name(), mark.name())
            }
            (None, _) if cell::is_number(bytes) => {
                format!("`{text}` has grouped digits; give --decimal comma or --decimal point")
            }
            (None, _) => format!("`{text}` is not a number"),
        };
        anyhow!("{}: {cause}", self.place(cells, place))
    }

    /// Text passes into UTF-8 output unchanged, so it must be UTF-8 already.
    fn check_text(&self, cells: &Cells, column: usize) -> Result<()> {
        match (0..cells.lines.len()).find(|&row| str::from_utf8(cells.get(row, column)).is_err()) {
            Some(row) => bail!("{}: the text is not UTF-8; save the file as UTF-8", self.place(cells, [row, column])),
            None => Ok(()),
        }
    }

    fn place(&self, cells: &Cells, [row, column]: [usize; 2]) -> String {
        let name = excerpt(&self.columns.names[column]);
        format!(
            "line {}, column {}{}",
            cells.lines[row],
            column + 1,
            if name.is_empty() { name } else { format!(" (`{name}`)") }
        )
    }
}

/// The values in some columns, row by row; or the row and the column of the first cell that `read` refuses.
fn parse<T: Element>(
    cells: &Cells,
    columns: &[usize],
    read: impl Fn(&[u8]) -> Option<T> + Sync,
) -> Result<Result<Numbers, [usize; 2]>> {
    let rows_in_a_piece = (1usize << 13).div_ceil(columns.len());
    let mut numbers = Numbers::zeros(T::TYPE, cells.lines.len() * columns.len())?;
    let pieces = numbers.values_mut().par_chunks_mut(rows_in_a_piece * columns.len()).enumerate();
    let refused = pieces.find_map_first(|(piece, values)| {
        for (values, row) in values.chunks_mut(columns.len()).zip(piece * rows_in_a_piece..) {
            for (value, &column) in values.iter_mut().zip(columns) {
                let Some(found) = read(cells.get(row, column)) else { return Some([row, column]) };
                *value = found;
            }
        }
        None
    });
    Ok(refused.map_or(Ok(numbers), Err))
}
