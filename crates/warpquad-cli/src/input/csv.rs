//! Reads CSV and TSV as people save them.

use std::io::{BufReader, Cursor, Read};

use anyhow::{Error, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use warpquad::{Element, ElementType};

use super::{
    cell::{self, DecimalMark},
    header::{self, Layout},
    names::Wanted,
    page::{Opened, Page, PageColumn, Stream},
    records::{Cells, Records},
};
use crate::{naming::excerpt, numbers::Numbers};

/// The header must lie within this many bytes of the start.
const HEAD_BYTES: u64 = 1 << 20;

/// The first part of a text as UTF-8, and a reader for the rest.
pub fn head_and_rest<R: Read>(source: R) -> Result<(Vec<u8>, impl Read + use<R>)> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head, text))
}

pub fn open(stream: Stream, wanted: &Wanted) -> Result<Opened> {
    let (head, text) = head_and_rest(stream)?;
    let layout = header::find(&head, wanted)?;
    let whole: Stream = Box::new(Cursor::new(head).chain(text));
    let records = Records::new(BufReader::with_capacity(1 << 16, whole), layout.separator);
    let Wanted { refuses_totals, exact_integers, paging, .. } = *wanted;
    let (names, wanted, multiple) = (layout.names.clone(), layout.wanted.clone(), paging.multiple(None)?);
    let (elements, totals) = (vec![ElementType::I64; names.len()], Totals::default());
    let mut reader = Reader { records, layout, multiple, refuses_totals, exact_integers, mark: None, elements, totals };
    Ok(Opened { names, wanted, shape: None, next_page: Box::new(move || reader.next_page()) })
}

struct Reader {
    records: Records<BufReader<Stream>>,
    layout: Layout,
    /// A file has one decimal mark, settled by the first page that shows any.
    mark: Option<DecimalMark>,
    /// Each wanted column's type so far. It widens from i64 through u64 to f64, and never narrows.
    elements: Vec<ElementType>,
    multiple: usize,
    refuses_totals: bool,
    exact_integers: bool,
    totals: Totals,
}

/// Rows labelled as a total. One alone at the end is a spreadsheet's; several are a category.
#[derive(Default)]
struct Totals {
    count: usize,
    last_row: Option<u64>,
}

impl Reader {
    fn next_page(&mut self) -> Result<Page> {
        let cells = self.next_cells()?;
        let (len, is_last) = (cells.lines.len(), !cells.is_full(self.multiple));
        if self.mark.is_none() {
            self.mark = self.decimal_mark(&cells);
        }
        if self.refuses_totals {
            self.refuse_row_of_totals(&cells, is_last)?;
        }
        let column = |at| match self.layout.wanted.contains(&at) {
            true => self.numbers(&cells, at).map(PageColumn::Numbers),
            false => self.check_text(&cells, at).map(|()| PageColumn::Text(at)),
        };
        let columns = (0..self.layout.names.len()).map(column).collect::<Result<_>>()?;
        let decimal_commas = self.likely_mark() == DecimalMark::Comma;
        let page = Page { first: 0, len, is_last, is_text: true, columns, cells, decimal_commas };
        self.layout.wanted.iter().for_each(|&at| self.elements[at] = page.numbers(at).element());
        Ok(page)
    }

    fn refuse_row_of_totals(&mut self, cells: &Cells, is_last: bool) -> Result<()> {
        let labels: Vec<_> =
            (0..self.layout.names.len()).filter(|at| !self.layout.wanted.contains(at)).take(2).collect();
        for (row, &line) in cells.lines.iter().enumerate() {
            self.totals.last_row = labels.iter().any(|&at| cell::says_total(cells.get(row, at))).then_some(line);
            self.totals.count += usize::from(self.totals.last_row.is_some());
        }
        match self.totals {
            Totals { count: 1, last_row: Some(line) } if is_last => Err(anyhow!(
                "line {line} looks like a row of totals, which would be counted twice; delete it, or change its label"
            )),
            _ => Ok(()),
        }
    }

    fn next_cells(&mut self) -> Result<Cells> {
        let (mut cells, width, record) = (Cells::default(), self.layout.names.len(), &mut self.records);
        while !cells.is_full(self.multiple) && record.advance()? {
            if record.line <= self.layout.header_line || record.is_blank() {
                continue;
            }
            ensure!(
                !record.runs_past_its_quotes(),
                "line {} has several cells, but the table has 1 column",
                record.line
            );
            let fits = record.width == width
                || (record.width > width && record.cells().skip(width).all(|cell| cell.trim_ascii().is_empty()));
            ensure!(
                fits,
                "line {} has {} cell(s), but the table has {width} column(s){}",
                record.line,
                record.width,
                if record.width > width && self.layout.separator == b',' {
                    "; is a comma inside a number or a text?"
                } else {
                    ""
                }
            );
            cells.push(record.line, record.cells().take(width));
        }
        Ok(cells)
    }

    fn decimal_mark(&self, cells: &Cells) -> Option<DecimalMark> {
        let Layout { separator, wanted, names, .. } = &self.layout;
        let in_columns = |columns: &[usize], trust: &dyn Fn(&[u8], DecimalMark) -> bool| {
            let mut texts = (0..cells.lines.len()).flat_map(|row| columns.iter().map(move |&at| cells.get(row, at)));
            texts.find_map(|text| cell::mark(text).filter(|&mark| trust(text, mark)))
        };
        let is_certain = |text: &[u8], _| !cell::may_be_grouped(text);
        let is_no_label =
            |text: &[u8], mark| is_certain(text, mark) && !(*separator == b';' && cell::may_be_label(text));
        // Between commas, a quoted 1,2 in a column of text is more likely a list than a number.
        let others: Vec<usize> = (0..names.len()).filter(|at| *separator != b',' && !wanted.contains(at)).collect();
        in_columns(wanted, &is_certain)
            .or_else(|| in_columns(&others, &is_no_label))
            .or_else(|| in_columns(wanted, &|_, mark| mark == DecimalMark::usual_with(*separator)))
    }

    fn likely_mark(&self) -> DecimalMark {
        self.mark.unwrap_or(DecimalMark::usual_with(self.layout.separator))
    }

    /// Integers where every cell is one, so that they stay exact.
    fn numbers(&self, cells: &Cells, column: usize) -> Result<Numbers> {
        let mark = self.likely_mark();
        let so_far = self.elements[column];
        let integers = if so_far == ElementType::I64 { parse(cells, column, cell::integer::<i64>) } else { Err(0) };
        match integers
            .or_else(|row| if so_far.is_float() { Err(row) } else { parse(cells, column, cell::integer::<u64>) })
        {
            Ok(integers) => Ok(integers),
            Err(_) if self.exact_integers && !so_far.is_float() && self.is_whole(cells, column) => {
                let row = parse(cells, column, cell::integer::<i64>).err().unwrap_or(0);
                Err(anyhow!(
                    "{}: overflow: no 64-bit integer type holds this column; to add it as f64, multiply it by 1 in --of",
                    self.place(cells, row, column)
                ))
            }
            Err(_) => parse(cells, column, |text| cell::number(text, mark))
                .map_err(|row| self.not_a_number(cells, row, column)),
        }
    }

    fn is_whole(&self, cells: &Cells, column: usize) -> bool {
        (0..cells.lines.len()).all(|row| cell::is_whole(cells.get(row, column)))
    }

    fn not_a_number(&self, cells: &Cells, row: usize, column: usize) -> Error {
        let bytes = cells.get(row, column);
        let text = excerpt(String::from_utf8_lossy(bytes).trim());
        let cause = match (cell::mark(bytes), self.mark) {
            _ if text.is_empty() => "the cell is empty".into(),
            (Some(mark), None) => format!("`{text}` {}", mark.doubt()),
            (Some(DecimalMark::Comma), _) => format!("`{text}` has a comma, but other numbers have a decimal point"),
            (Some(DecimalMark::Point), _) => format!("`{text}` has a point, but other numbers have a decimal comma"),
            (None, _) => format!("`{text}` is not a number"),
        };
        anyhow!("{}: {cause}", self.place(cells, row, column))
    }

    /// Text passes into UTF-8 output unchanged, so it must be UTF-8 already.
    fn check_text(&self, cells: &Cells, column: usize) -> Result<()> {
        match (0..cells.lines.len()).find(|&row| str::from_utf8(cells.get(row, column)).is_err()) {
            Some(row) => {
                Err(anyhow!("{}: the text is not UTF-8; save the file as UTF-8", self.place(cells, row, column)))
            }
            None => Ok(()),
        }
    }

    fn place(&self, cells: &Cells, row: usize, column: usize) -> String {
        format!("line {}, column {} (`{}`)", cells.lines[row], column + 1, excerpt(&self.layout.names[column]))
    }
}

/// A column's values, or the first row that `read` refuses.
fn parse<T: Element>(cells: &Cells, column: usize, read: impl Fn(&[u8]) -> Option<T> + Sync) -> Result<Numbers, usize> {
    const PIECE: usize = 1 << 13;
    let mut numbers = Numbers::zeros(T::TYPE, cells.lines.len());
    let refused = numbers.values_mut().par_chunks_mut(PIECE).enumerate().find_map_first(|(piece, values)| {
        let mut rows = values.iter_mut().zip(piece * PIECE..);
        rows.find_map(|(value, row)| read(cells.get(row, column)).map(|found| *value = found).is_none().then_some(row))
    });
    refused.map_or(Ok(numbers), Err)
}
