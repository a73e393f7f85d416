//! Any text as UTF-8 lines that end in a line feed, and in which just the comments start with `#`.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// Text is tidied so many bytes at a time, and up to so many more to finish a line.
const PIECE_BYTES: u64 = 1 << 16;
const FURTHER_BYTES: u64 = 256;

pub struct Lines<R> {
    source: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    /// What a comment may start with.
    marks: &'static [u8],
    piece: Cursor<Vec<u8>>,
    last_byte: u8,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R, marks: &'static [u8]) -> Self {
        let source = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source));
        Self { source, marks, piece: Cursor::default(), last_byte: b'\n' }
    }

    fn next_piece(&mut self) -> io::Result<Vec<u8>> {
        let mut text = Vec::with_capacity((PIECE_BYTES + FURTHER_BYTES) as usize);
        self.source.by_ref().take(PIECE_BYTES).read_to_end(&mut text)?;
        self.source.by_ref().take(FURTHER_BYTES).read_until(b'\n', &mut text)?;
        if text.is_empty() && self.last_byte != b'\n' {
            text.push(b'\n');
        }
        let mut before = std::mem::replace(&mut self.last_byte, text.last().copied().unwrap_or(b'\n'));
        if before != b'\r' && !self.marks.iter().chain(b"\r").any(|mark| text.contains(mark)) {
            return Ok(text);
        }
        let (mut tidy, mut start) = (Vec::with_capacity(text.len()), 0);
        for end in memchr::memchr2_iter(b'\n', b'\r', &text).chain([text.len()]) {
            let (line, ending) = (&text[start..end], text.get(end).copied());
            match line.trim_ascii_start() {
                rest @ [mark, ..] if self.marks.contains(mark) && matches!(before, b'\n' | b'\r') => {
                    tidy.extend_from_slice(if starts_with_an_error(rest) { b" #" } else { b"#" });
                    tidy.extend_from_slice(&rest[1..]);
                }
                _ => tidy.extend_from_slice(line),
            }
            let completes_a_pair = before == b'\r' && line.is_empty() && ending == Some(b'\n');
            tidy.extend(ending.filter(|_| !completes_a_pair).map(|_| b'\n'));
            (start, before) = (end + 1, ending.unwrap_or(0));
        }
        Ok(tidy)
    }
}

/// A spreadsheet's `#N/A`, `#DIV/0!` or `####` stands for a number, so its row is no comment.
fn starts_with_an_error(line: &[u8]) -> bool {
    let (cell, rest) = line.split_at(line.iter().position(|byte| b",;|\t".contains(byte)).unwrap_or(line.len()));
    let is_named =
        matches!(cell, b"#N/A" | b"#NV" | [b'#', b'A'..=b'Z' | 0x80.., .., b'!' | b'?']) && !cell.contains(&b' ');
    is_named || (cell.len() > 2 && cell.iter().all(|&byte| byte == b'#') && rest.iter().any(u8::is_ascii_digit))
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() {
            self.piece = Cursor::new(self.next_piece()?);
        }
        self.piece.read(to)
    }
}
