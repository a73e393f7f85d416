//! Reads rows, knots, pixels and moments from text as people save it. `docs/tables.md` has the rules.
//!
//! `lines` tidies the text, and `records` splits it. `layout` finds the header in its `head`, `columns` the columns
//! wanted, and `reader` turns each `cell` of those into a number.

pub mod cell;
mod columns;
mod head;
mod layout;
mod lines;
mod reader;
mod records;

use std::io::{Cursor, Read};

use anyhow::{Result, bail, ensure};
use layout::Layout;
use lines::Lines;
use reader::Reader;
use records::Records;
pub use records::{Cells, PAGE_BYTES};

use super::{
    names::{Form, Wanted},
    page::{Opened, Stream},
};

/// The header must start within this many bytes.
const HEAD_BYTES: u64 = 1 << 20;

pub fn open(stream: Stream, wanted: &Wanted) -> Result<Opened> {
    let (mut lines, mut text) = (Lines::new(stream, if wanted.form.is_matrix() { b"#%@" } else { b"#" }), Vec::new());
    lines.by_ref().take(HEAD_BYTES).read_to_end(&mut text)?;
    ensure!(!text.contains(&0), "this is not text, or it is UTF-16 with no byte-order mark; save it as CSV in UTF-8");
    let heads = layout::heads(&text);
    let (layout, names) = match (layout::by_names(&heads, &wanted.names)?, &wanted.other_names) {
        (Some(layout), _) => (layout, &wanted.names),
        (None, others) if let Some(layout) = layout::by_names(&heads, others)? => (layout, others),
        (None, _) => (layout::by_numbers(&heads, wanted)?, &wanted.names),
    };
    // The name of an image may start with `#`.
    let has_comments = !(wanted.form == Form::Moments
        && layout.header.is_some_and(|header| header.cell(0).eq_ignore_ascii_case("image")));
    if has_comments {
        refuse_labels_as_comments(&layout)?;
    }

    let (head, plain_header) = (layout.head, layout.header.filter(|header| !header.is_comment));
    let start = plain_header.map_or(layout.first_line, |header| header.line);
    let rest: Stream = Box::new(Cursor::new(text[head.offset(start)..].to_vec()).chain(lines));
    let mut records = Records::new(rest, start, head.separator, has_comments);
    let has_record = records.advance()?;
    let columns = columns::find(&layout, &records, (wanted, names))?;
    let (names, places) = (columns.names.clone(), columns.wanted.clone());
    let mut reader = Reader::new(records, (layout.first_line, has_record), columns, wanted)?;
    let next_page = Box::new(move || reader.next_page());
    Ok(match wanted.form.is_matrix() {
        true => {
            Opened { names: vec![String::new()], wanted: vec![0], shape: None, width: Some(places.len()), next_page }
        }
        false => Opened { names, wanted: places, shape: None, width: None, next_page },
    })
}

/// A table in which every row starts with `#`, as colours and item numbers do, would be read as empty.
fn refuse_labels_as_comments(layout: &Layout) -> Result<()> {
    let Some(header) = layout.header.filter(|header| header.width() > 1 && layout.rows().is_empty()) else {
        return Ok(());
    };
    match layout
        .head
        .comments
        .iter()
        .find(|own| own.line > header.line && own.width() == header.width() && own.numbers > 0)
    {
        Some(row) => {
            bail!("every row from line {} on starts with `#`, and so is a comment; quote those cells", row.line)
        }
        None => Ok(()),
    }
}
