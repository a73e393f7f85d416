//! Writes CSV or TSV, printing on every core.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::Destination;
use crate::{
    input::text::cell::is_number,
    numbers::{Numbers, Print},
};

/// Lines of cells being printed.
pub struct Line {
    separator: u8,
    /// Text that a spreadsheet would run gets an apostrophe before it.
    guards: bool,
    text: Vec<u8>,
}

impl Line {
    pub fn new(separator: u8, guards: bool) -> Self {
        Self { separator, guards, text: Vec::new() }
    }

    pub fn number(&mut self, number: impl Print) {
        number.print(&mut self.text);
        self.text.push(self.separator);
    }

    pub fn number_of(&mut self, numbers: &Numbers, index: usize) {
        numbers.print(index, &mut self.text);
        self.text.push(self.separator);
    }

    /// A cell that reads back as text, whatever it holds.
    pub fn text(&mut self, cell: &[u8]) {
        let is_formula = matches!(cell.trim_ascii(), [b'=' | b'+' | b'-' | b'@', _, ..]) && !is_number(cell);
        let needs_quotes = cell.starts_with(b"#")
            || cell.iter().any(|&byte| byte == self.separator || matches!(byte, b'"' | b'\r' | b'\n'));
        self.text.extend(needs_quotes.then_some(b'"'));
        self.text.extend((self.guards && is_formula).then_some(b'\''));
        if needs_quotes {
            cell.iter().for_each(|&byte| self.text.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
            self.text.push(b'"');
        } else {
            self.text.extend_from_slice(cell);
        }
        self.text.push(self.separator);
    }

    /// Turns the separator after the last cell into a line end.
    fn end(&mut self) {
        if self.text.pop().is_some() {
            self.text.push(b'\n');
        }
    }

    pub fn into_string(mut self) -> String {
        self.text.pop();
        String::from_utf8_lossy(&self.text).into_owned()
    }
}

pub struct TextWriter {
    pub(super) destination: Destination,
    /// The header waits for the first rows, so that a job that fails at once prints nothing.
    header: Line,
}

impl TextWriter {
    /// `header` is an empty line of the kind to write.
    pub fn new(destination: Destination, mut header: Line, names: impl IntoIterator<Item = String>) -> Result<Self> {
        for name in names {
            header.text.try_reserve(2 * name.len() + 4).context("there is not enough memory for so many columns")?;
            header.text(name.as_bytes());
        }
        header.end();
        Ok(Self { destination, header })
    }

    /// Writes a line for each of `rows` rows, with the cells that `print` gives it.
    pub fn write_rows(&mut self, rows: usize, print: impl Fn(usize, &mut Line) + Sync) -> Result<()> {
        self.write_wide_rows(rows, 1, print)
    }

    /// The same for rows of about `cells` cells, so that few of them are held as text at once.
    pub fn write_wide_rows(
        &mut self,
        rows: usize,
        cells: usize,
        print: impl Fn(usize, &mut Line) + Sync,
    ) -> Result<()> {
        let piece_rows = (2048 / cells.max(1)).max(1);
        const PIECES_AT_ONCE: usize = 64;
        self.destination.write(&std::mem::take(&mut self.header.text))?;
        let Line { separator, guards, .. } = self.header;
        let print_piece = |piece: usize| {
            let mut lines = Line::new(separator, guards);
            for row in piece * piece_rows..rows.min((piece + 1) * piece_rows) {
                print(row, &mut lines);
                lines.end();
            }
            lines.text
        };
        let pieces = rows.div_ceil(piece_rows);
        for first in (0..pieces).step_by(PIECES_AT_ONCE) {
            let texts: Vec<_> = (first..pieces.min(first + PIECES_AT_ONCE)).into_par_iter().map(print_piece).collect();
            texts.iter().try_for_each(|text| self.destination.write(text))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.destination.write(&self.header.text)?;
        self.destination.finish()
    }
}
