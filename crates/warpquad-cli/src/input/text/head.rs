//! The first lines of a text, as one separator would split them.

use super::{
    cell,
    records::{NO_SEPARATOR, Records},
};

/// Among readings that do equally well, the first wins.
pub const SEPARATORS: [u8; 6] = [NO_SEPARATOR, b'\t', b';', b',', b'|', b' '];
/// How far down the header may be.
const MOST_ROWS: usize = 1000;
/// Rows of numbers show no more of a layout once there are so many numbers in them.
const ENOUGH_NUMBERS: usize = 20_000;

pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
    /// How many cells are numbers.
    pub numbers: usize,
    pub is_comment: bool,
}

impl Row {
    fn new(line: u64, cells: Vec<String>, is_comment: bool) -> Self {
        Self { line, numbers: cells.iter().filter(|own| cell::is_number(own.as_bytes())).count(), cells, is_comment }
    }

    /// The cell, or nothing if the row is too short.
    pub fn cell(&self, at: usize) -> &str {
        self.cells.get(at).map_or("", |own| cell::bare(own))
    }

    pub fn has_number(&self, at: usize) -> bool {
        cell::is_number(self.cell(at).as_bytes())
    }

    pub fn has_word(&self) -> bool {
        self.cells.iter().any(|own| cell::is_word(own))
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|own| !own.trim().is_empty()).count()
    }

    /// The number of cells without the empty ones at the end.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|own| !own.trim().is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether its cells from `start` on are 0, 1, 2..., as pandas heads columns that have no names.
    pub fn counts_from_zero(&self, start: usize) -> bool {
        self.width() > start && (start..self.width()).all(|at| self.cell(at) == (at - start).to_string())
    }
}

pub struct Head<'a> {
    pub text: &'a [u8],
    pub separator: u8,
    /// Without the blank ones.
    pub rows: Vec<Row>,
    pub comments: Vec<Row>,
}

impl<'a> Head<'a> {
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        // The text may stop within a line.
        let (mut records, mut rows) =
            (Records::new(std::io::Read::chain(text, &b"\n"[..]), 1, separator, true), Vec::<Row>::new());
        let mut numbers = 0;
        while rows.len() < MOST_ROWS
            && (numbers < ENOUGH_NUMBERS || rows.len() < 3)
            && records.advance().unwrap_or(false)
        {
            if !records.is_blank() {
                let cells = records.record.iter().map(|own| String::from_utf8_lossy(own).into()).collect();
                rows.push(Row::new(records.line, cells, false));
                numbers += rows[rows.len() - 1].numbers;
            }
        }
        rows.pop_if(|last| !text.ends_with(b"\n") && last.line > 1 && last.line == records.line);
        let comments = (1..).zip(text.split(|&byte| byte == b'\n')).filter(|(_, own)| own.starts_with(b"#"));
        let comments = comments.take(MOST_ROWS).map(|(line, own)| Row::new(line, comment_cells(own, separator), true));
        Self { text, separator, rows, comments: comments.collect() }
    }

    /// Where a line starts.
    pub fn offset(&self, line: u64) -> usize {
        self.text.split_inclusive(|&byte| byte == b'\n').take(line as usize - 1).map(<[u8]>::len).sum()
    }

    pub fn below(&self, line: u64) -> &[Row] {
        &self.rows[self.rows.partition_point(|row| row.line <= line)..]
    }

    /// Whether each row starts with a name that has no heading, as R's `write.table` has it.
    pub fn has_row_names(&self, header: &Row) -> bool {
        let rows = self.below(header.line);
        let Some(first) = rows.first().filter(|_| !header.is_comment) else { return false };
        let are_counted = (1..).zip(rows).all(|(number, row)| row.cell(0).parse() == Ok(number));
        let may_be_plain = matches!(self.separator, b' ' | b'\t') && header.cells.len() > 1;
        rows.iter().all(|row| row.width() == header.cells.len() + 1)
            && (self.text[self.offset(first.line)..].starts_with(b"\"")
                || (may_be_plain && (are_counted || cell::is_word(first.cell(0)))))
    }
}

/// `numpy.savetxt` writes a header as it is given, whatever separates the numbers.
fn comment_cells(line: &[u8], separator: u8) -> Vec<String> {
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('#').trim_matches(' ');
    match separator {
        NO_SEPARATOR => vec![text.into()],
        b'\t' | b';' | b',' | b'|' if line.contains(&separator) => {
            text.split(char::from(separator)).map(Into::into).collect()
        }
        _ => text.split(SEPARATORS.map(char::from)).filter(|word| !word.is_empty()).map(Into::into).collect(),
    }
}
