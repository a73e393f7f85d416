//! The columns of a text: their names, and those that hold the numbers wanted.

use std::io::Read;

use anyhow::{Result, bail, ensure};

use super::{cell, head::Row, layout::Layout, records::Records};
use crate::{
    input::names::{Form, Wanted, claim},
    naming::excerpt,
    options::Missing,
};

pub struct Columns {
    /// Empty for a column that has none.
    pub names: Vec<String>,
    pub wanted: Vec<usize>,
    /// A row may leave out the cells after so many.
    pub least: usize,
}

/// `first` is at the header if that is no comment, and otherwise at the first row. Either may outrun the head.
pub fn find(layout: &Layout, first: &Records<impl Read>, (wanted, names): (&Wanted, &[String])) -> Result<Columns> {
    let (rows, mut headings) = (layout.rows(), headings(layout, first)?);
    if !wanted.form.is_matrix() {
        let wanted = match layout.header {
            Some(_) if headings.len() == 1 && wanted.dialect.header.is_some() && names.len() == 1 => {
                headings.clone_from_slice(names);
                vec![0]
            }
            Some(_) => claim(names, wanted.any_name, &mut headings)?,
            None if let Some(wide) = rows.first().filter(|row| row.width() > 1) => {
                let text = excerpt(&wide.cells.join("`, `"));
                bail!("line {} has several cells (`{text}`) and no header; add one that names the columns", wide.line)
            }
            None => {
                let may_be_empty = wanted.may_be_empty && wanted.name_for_unnamed().is_ok();
                ensure!(may_be_empty || !rows.is_empty(), "there is nothing in it, not even a header");
                headings = vec![wanted.name_for_unnamed()?];
                vec![0]
            }
        };
        return Ok(Columns { least: headings.len(), names: headings, wanted });
    }
    ensure!(!rows.is_empty() || layout.header.is_some(), "there are no numbers in it");
    if layout.header.is_none() {
        let keeps_empty_cells = wanted.form == Form::Pixels && wanted.dialect.missing != Some(Missing::Skip);
        let (cells, filled) =
            if first.is_blank() { (rows[0].cells.len(), rows[0].width()) } else { (first.record.len(), first.width()) };
        headings.resize(if keeps_empty_cells { cells } else { filled }, String::new());
    }
    let has_index = layout.header.is_some() && headings.len() > 2 && matches!(&*headings[0], "" | "Unnamed: 0");
    let mut kept: Vec<_> = (usize::from(has_index)..headings.len()).collect();
    if wanted.form == Form::Knots {
        let is_remark = |at: usize| {
            let starts_as_text = rows.first().is_some_and(|row| row.cell(at).is_empty() || cell::is_word(row.cell(at)));
            starts_as_text && !rows.iter().any(|row| row.has_number(at))
        };
        kept.retain(|&at| layout.header.is_none() || !is_remark(at));
        ensure!(
            kept.len() == 2,
            "it must have two columns of numbers, the knots and the values, but has {}",
            kept.len()
        );
        let above = layout
            .head
            .rows
            .iter()
            .chain(&layout.head.comments)
            .filter(|row| row.line < rows.first().map_or(0, |row| row.line));
        let mut titles = above.map(|row| row.cells.join(" ")).chain([[0, 1].map(|at| &*headings[kept[at]]).join(" ")]);
        if titles.any(|title| has_knots_second(&title)) {
            kept.reverse();
        }
    }
    ensure!(!kept.is_empty(), "there are no numbers in it");
    Ok(Columns { least: kept.iter().max().map_or(0, |last| last + 1), names: headings, wanted: kept })
}

fn headings(layout: &Layout, first: &Records<impl Read>) -> Result<Vec<String>> {
    let Some(header) = layout.header else { return Ok(vec![]) };
    let (mut cells, own_width): (Vec<String>, _) = match header.is_comment {
        true => (header.cells.clone(), header.width()),
        false => (first.record.iter().map(|own| String::from_utf8_lossy(own).into()).collect(), first.width()),
    };
    // Separators at the end of every row make no column.
    cells.truncate(layout.rows().iter().map(Row::width).fold(own_width, usize::max));
    ensure!(
        !cells.iter().any(|own| own.contains(char::REPLACEMENT_CHARACTER)),
        "line {}: the text is not UTF-8; save the file as UTF-8",
        header.line
    );
    let index = layout.head.has_row_names(header).then(String::new);
    Ok(index.into_iter().chain(cells.iter().map(|own| cell::bare(own).into())).collect())
}

fn has_knots_second(title: &str) -> bool {
    let title = title.to_lowercase();
    let words: Vec<_> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    matches!(words[..], ["y" | "value" | "values", "x" | "knot" | "knots"])
}
