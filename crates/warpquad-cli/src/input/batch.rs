//! Consecutive rows of the input, to compute on and to print.

use warpquad::Rows;

use super::{Input, page::Page};
use crate::{naming::excerpt, output::Line};

pub struct Batch<'a> {
    pub rows: Rows<'a>,
    /// How many rows of the job came before.
    pub first: usize,
    pub input: &'a Input,
    page: Option<&'a Page>,
    /// For how many rows a line of the table, and then a value of each `--set`, stays the same.
    repeats: Vec<usize>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(rows: Rows<'a>, input: &'a Input, page: Option<&'a Page>) -> Self {
        let mut repeats = vec![1; input.sets.len() + 1];
        for (at, set) in input.sets.iter().enumerate().rev().filter(|_| input.grid) {
            repeats[at] = repeats[at + 1] * set.values().count().unwrap_or(1);
        }
        Self { rows, first: page.map_or(0, |page| page.first * repeats[0]), input, page, repeats }
    }

    pub fn pieces(&self, most_rows: usize) -> impl Iterator<Item = Self> {
        (0..self.rows.len()).step_by(most_rows).map(move |start| Self {
            rows: self.rows.slice(start..self.rows.len().min(start.saturating_add(most_rows))),
            first: self.first + start,
            repeats: self.repeats.clone(),
            ..*self
        })
    }

    /// Prints the row's own columns.
    pub fn print(&self, row: usize, line: &mut Line) {
        let row = self.first + row;
        if let Some(page) = self.page {
            page.print(row / self.repeats[0] - page.first, line);
        }
        for (set, repeat) in self.input.sets.iter().zip(&self.repeats[1..]) {
            set.print(row / repeat, line);
        }
    }

    /// The row as a message names it: counted from 1, with its cells.
    pub fn describe(&self, row: usize) -> String {
        let mut line = Line::new(b',', false);
        self.print(row, &mut line);
        let number = self.first + row + 1;
        match line.into_string() {
            cells if cells.is_empty() => format!("row {number}"),
            cells => {
                format!("row {number} ({} = {})", excerpt(&self.input.header_with(&[]).join(",")), excerpt(&cells))
            }
        }
    }
}
