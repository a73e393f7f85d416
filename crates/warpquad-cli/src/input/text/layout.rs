//! Finds the separator, the header and the first row: by the names that are wanted, or else by where the numbers start.

use std::cmp::Reverse;

use anyhow::{Context, Result, bail, ensure};

use super::{
    cell,
    head::{Head, Row, SEPARATORS},
    records::NO_SEPARATOR,
};
use crate::{
    input::names::{Form, Wanted, places},
    options::{DecimalMark, Header},
};

pub struct Layout<'a> {
    pub head: &'a Head<'a>,
    pub header: Option<&'a Row>,
    /// The rows start here.
    pub first_line: u64,
}

impl<'a> Layout<'a> {
    pub fn rows(&self) -> &'a [Row] {
        self.head.below(self.first_line - 1)
    }

    fn under(head: &'a Head, header: &'a Row) -> Self {
        Self { head, header: Some(header), first_line: header.line + 1 }
    }
}

pub fn heads(text: &[u8]) -> [Head<'_>; 6] {
    SEPARATORS.map(|separator| Head::new(text, separator))
}

/// The layout whose header has all the `names`. One with numbers under them is best, and then the widest.
pub fn by_names<'a>(heads: &'a [Head], names: &[String]) -> Result<Option<Layout<'a>>> {
    let found = heads.iter().rev().filter_map(|head| Some((head, named_header(head, names)?)));
    let best = found.max_by_key(|(head, (header, has_rows))| (*has_rows, head.separator != b' ', header.cells.len()));
    let Some((head, (header, _))) = best else { return Ok(None) };
    let is_full = |row: &&Row| row.line < header.line && row.width() == header.width() && row.numbers == row.width();
    if let Some(above) = head.rows.iter().find(is_full) {
        bail!(
            "line {} is a row of numbers, but the header comes later, on line {}; move one of them",
            above.line,
            header.line
        );
    }
    Ok(Some(Layout::under(head, header)))
}

/// Also whether it has a row of numbers. A title that happens to have the names gives way to a later line.
fn named_header<'a>(head: &'a Head, names: &[String]) -> Option<(&'a Row, bool)> {
    let named = |row: &'a Row| {
        let found: Option<Vec<_>> = names.iter().map(|name| places(name, names, &row.cells).first().copied()).collect();
        found.filter(|found| !found.is_empty()).map(|found| (row, found, usize::from(head.has_row_names(row))))
    };
    // Prose splits at its spaces and in comments too, so there a header must be just as wide as its rows.
    let is_prose = |header: &Row| header.is_comment || head.separator == b' ';
    let (comments, mut plain) = (head.comments.iter().filter_map(named).collect::<Vec<_>>(), None);
    for row in &head.rows {
        let heads_it = |(header, places, shift): &&(&Row, Vec<usize>, usize)| {
            header.line < row.line
                && (!is_prose(header) || header.width() + shift == row.width())
                && places.iter().any(|at| row.has_number(at + shift))
        };
        if let Some((header, ..)) = plain.iter().chain(&comments).find(heads_it) {
            return Some((header, true));
        }
        plain = named(row).or(plain);
    }
    let may_head = |header: &&Row| {
        !is_prose(header) || head.below(header.line).first().is_none_or(|row| row.width() == header.width())
    };
    plain.iter().chain(&comments).map(|own| own.0).find(may_head).map(|header| (header, false))
}

/// The layout under the separator that makes the most numbers.
pub fn by_numbers<'a>(heads: &'a [Head; 6], wanted: &Wanted) -> Result<Layout<'a>> {
    let [lone, _, _, by_commas, ..] = heads;
    let usable = heads.iter().filter(|head| head.separator != b',' || !is_lone_with_commas(lone, wanted));
    let score = |head: &&Head| {
        let (numbers, filled) =
            head.rows.iter().fold((0, 0), |sums, row| (sums.0 + row.numbers, sums.1 + row.filled()));
        // With no number at all, any separator but spaces is better than none.
        (numbers, Reverse(if numbers > 0 { filled } else { usize::MAX - filled * usize::from(head.separator != b' ') }))
    };
    let head = usable.rev().max_by_key(score).unwrap_or(lone);
    let layout = match wanted.dialect.header {
        Some(Header::First) if let Some(first) = head.rows.first() => Layout::under(head, first),
        Some(Header::Line(line)) => {
            let header = head.rows.iter().chain(&head.comments).find(|row| row.line == line);
            Layout::under(head, header.with_context(|| format!("--header names line {line}, which has no cells"))?)
        }
        Some(_) => Layout { header: None, ..above_numbers(head, wanted) },
        None => above_numbers(head, wanted),
    };
    let Some((first, rest)) = layout.rows().split_first() else { return Ok(layout) };
    let has_plain_header = layout.header.is_some_and(|header| !header.is_comment);
    let may_be_lone = lone.below(first.line - 1).iter().all(|row| row.numbers == 1) && first.width() == 2;
    ensure!(
        !(std::ptr::eq(head, by_commas) && may_be_lone && !has_plain_header && wanted.form == Form::Table),
        "line {} may be two numbers with no header, or one with a decimal comma; add a header, or give --decimal comma",
        first.line
    );
    let has_whole_number = rest.iter().flat_map(|row| &row.cells).any(|own| cell::is_whole(own.as_bytes()));
    let may_be_numbered = !has_plain_header && first.counts_from_zero(0) && !rest.is_empty() && !has_whole_number;
    ensure!(
        !may_be_numbered || wanted.dialect.header.is_some() || wanted.ignores_zeros,
        "line {} may be the header that pandas writes, or data; give --header yes or --header no",
        first.line
    );
    Ok(layout)
}

/// Whether cells such as `1,5` are each one number: by the option, by a heading, or since other rows have no comma.
fn is_lone_with_commas(lone: &Head, wanted: &Wanted) -> bool {
    let layout = above_numbers(lone, wanted);
    let is_one_name = |header: &Row| {
        !header.is_comment && !header.cell(0).contains(',') && header.cell(0).split_whitespace().count() != 2
    };
    let shows = layout.header.is_some_and(is_one_name) || layout.rows().iter().any(|row| !row.cell(0).contains(','));
    let is_meant =
        wanted.dialect.decimal.map_or(shows && wanted.form == Form::Table, |mark| mark == DecimalMark::Comma);
    is_meant && layout.rows().iter().all(|row| row.numbers == 1)
}

/// The rows start at the first line with no word, or with as many numbers as any. The header is a line of words above.
fn above_numbers<'a>(head: &'a Head, wanted: &Wanted) -> Layout<'a> {
    let Some(typical) = head.rows.iter().rev().max_by_key(|row| (row.numbers, !row.cell(0).is_empty(), row.width()))
    else {
        return Layout { head, header: None, first_line: 1 };
    };
    let heads_an_index = |row: &Row| row.cell(0).is_empty() && !typical.cell(0).is_empty();
    let is_heading =
        |row: &Row| (row.numbers == 0 && row.has_word()) || (heads_an_index(row) && row.counts_from_zero(1));
    let is_like = |row: &Row, numbers: usize| row.width() == typical.width() && row.numbers >= numbers.max(1);
    let is_data = |row: &Row| !is_heading(row) && (!row.has_word() || is_like(row, typical.numbers));
    let (above, rows) = head.rows.split_at(head.rows.iter().position(is_data).unwrap_or(head.rows.len()));

    let widest = rows.iter().map(|row| row.cells.len()).max().unwrap_or(typical.width());
    let fits = |row: &&Row| {
        let is_full = row.filled() > 1 || typical.width() == 1 || heads_an_index(row);
        is_heading(row) && ((is_full && (typical.width()..=widest).contains(&row.width())) || head.has_row_names(row))
    };
    // In a lone column a title shows by having several words, or an empty line below it. Otherwise the second line is a
    // bad cell, and must not be dropped as a header.
    let is_title = |pair: &[Row]| pair[1].line > pair[0].line + 1 || pair[0].cell(0).contains(' ');
    let (header, is_lone) = match head.separator {
        _ if rows.is_empty() => (above.iter().find(fits), true),
        NO_SEPARATOR => (above[above.windows(2).rposition(is_title).map_or(0, |at| at + 1)..].iter().find(fits), true),
        _ => (above.iter().rfind(fits), false),
    };
    // A spoiled row just under the header is a row too. Other lines between them are titles.
    let top = header.map_or(0, |header| header.line);
    let first = head.below(top).iter().position(|row| is_data(row) || is_like(row, 1) || (is_lone && header.is_some()));
    let first_line = first.filter(|&at| at > 0).map_or(top + 1, |at| head.below(top)[at].line);

    let first_row = head.below(first_line - 1).first().map_or(0, |row| row.line);
    let comment = head.comments.iter().rfind(|own| own.line < first_row);
    let names_columns = |own: &&Row| {
        own.numbers == 0
            && own.width() == typical.width()
            && wanted.form == Form::Table
            && (own.width() > 1 || wanted.any_name)
    };
    Layout { head, header: header.or(comment.filter(names_columns)), first_line }
}
