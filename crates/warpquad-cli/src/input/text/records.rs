//! Splits tidy lines into records and cells, keeping the line on which each record starts.

use std::io::{self, Read, Take};

use anyhow::{Result, bail};
use csv::{ByteRecord, Terminator};

/// A page ends at about this many bytes of input.
pub const PAGE_BYTES: usize = 8 << 20;
/// The longest record. Moments of order 2,000 fit in one.
const MOST_RECORD_BYTES: u64 = 128 << 20;
/// The separator of a lone column, which no text holds.
pub const NO_SEPARATOR: u8 = 0x1f;

/// Records of equal width, stored end to end.
#[derive(Default)]
pub struct Cells {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    width: usize,
    pub lines: Vec<u64>,
}

impl Cells {
    /// The first `width` cells of a record. Any that it lacks are empty.
    pub fn push(&mut self, line: u64, record: &ByteRecord, width: usize) {
        let (start, bytes) = (self.bytes.len(), record.as_slice());
        self.ends.extend((0..width).map(|at| start + record.range(at).map_or(bytes.len(), |cell| cell.end)));
        self.bytes.extend_from_slice(&bytes[..self.ends.last().map_or(0, |end| end - start)]);
        self.width = width;
        self.lines.push(line);
    }

    /// All of them, end to end.
    pub fn text(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> &[u8] {
        let at = row * self.width + column;
        &self.bytes[if at == 0 { 0 } else { self.ends[at - 1] }..self.ends[at]]
    }

    /// About how many bytes of the file these came from.
    pub fn source_bytes(&self) -> usize {
        self.bytes.len() + self.ends.len()
    }

    /// Whether these make a page, whose rows must be a multiple of `multiple`.
    pub fn is_full(&self, multiple: usize) -> bool {
        (self.source_bytes() >= PAGE_BYTES || self.lines.len() >= 1 << 20) && self.lines.len().is_multiple_of(multiple)
    }
}

/// Knows when it has run out. Every line has its end, so only an open quote reads that far.
struct Watched<R> {
    source: Take<R>,
    has_ended: bool,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        self.source.read(to).inspect(|&count| self.has_ended = count == 0)
    }
}

pub struct Records<R> {
    reader: csv::Reader<Watched<R>>,
    pub separator: u8,
    has_comments: bool,
    lines_above: u64,
    pub record: ByteRecord,
    spare: ByteRecord,
    /// The record's first line, from 1.
    pub line: u64,
}

impl<R: Read> Records<R> {
    /// `source` starts on this `line`.
    pub fn new(source: R, line: u64, separator: u8, has_comments: bool) -> Self {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .quoting(separator != NO_SEPARATOR)
            .terminator(Terminator::Any(b'\n'))
            .comment(has_comments.then_some(b'#'))
            .buffer_capacity(1 << 16)
            .from_reader(Watched { source: source.take(0), has_ended: false });
        Self {
            reader,
            separator,
            has_comments,
            lines_above: line - 1,
            record: ByteRecord::new(),
            spare: ByteRecord::new(),
            line,
        }
    }

    /// Moves to the next record, past empty lines and comments. False at the end.
    pub fn advance(&mut self) -> Result<bool> {
        self.reader.get_mut().source.set_limit(MOST_RECORD_BYTES);
        let before = self.reader.position().line();
        if !self.reader.read_byte_record(&mut self.record)? {
            return Ok(false);
        }
        let (after, Watched { source, has_ended }) = (self.reader.position().line(), self.reader.get_ref());
        let is_one_line = after == before + 1 && !has_ended;
        let inside = if is_one_line { 0 } else { memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64 };
        self.line = self.lines_above + after - inside - u64::from(!has_ended);
        match (has_ended, source.limit()) {
            (false, _) => {}
            (_, 0) if inside == 0 => bail!("line {}: the row is longer than the limit of 128 MiB", self.line),
            _ => bail!("line {}: a quote opens here and is never closed", self.line),
        }
        // Spaces and tabs may be doubled to align columns.
        if self.separator == b' ' {
            self.spare.clear();
            let words = self.record.iter().flat_map(|cell| cell.split(|&byte| byte == b'\t'));
            self.spare.extend(words.filter(|word| !word.is_empty()));
            std::mem::swap(&mut self.record, &mut self.spare);
        }
        Ok(true)
    }

    pub fn is_blank(&self) -> bool {
        self.record.as_slice().trim_ascii_start().is_empty()
    }

    /// Whether it is a comment that the parser has let by, in a table of this `width`: one that a spreadsheet has
    /// quoted, or any if a row may start with `#` too.
    pub fn is_comment(&self, width: usize) -> bool {
        match self.record.as_slice() {
            [b'#', b' ', ..] if self.has_comments => self.width() == 1,
            [b'#', ..] => !self.has_comments && self.width() != width,
            _ => false,
        }
    }

    /// The number of cells without the empty ones at the end.
    pub fn width(&self) -> usize {
        self.record.len() - self.record.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
    }
}
