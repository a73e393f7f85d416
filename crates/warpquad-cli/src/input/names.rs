//! What a command needs from a file, and which columns answer to the names that it wants.

use std::fmt;

use anyhow::{Result, bail, ensure};
use warpquad::{MAX_KNOTS, MAX_ROWS, MAX_VALUES};

use super::paging::Paging;
use crate::{naming::excerpt, options::Dialect};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Table,
    /// A table with the columns of moments, or any array.
    Moments,
    Knots,
    Pixels,
}

impl Form {
    /// Whether its numbers are known by their place, and come as one column, row after row.
    pub fn is_matrix(self) -> bool {
        matches!(self, Self::Knots | Self::Pixels)
    }
}

#[derive(Clone, Default)]
pub struct Wanted {
    pub form: Form,
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// These serve if no header has the `names`.
    pub other_names: Vec<String>,
    /// The name that a lone column takes when it has none.
    pub unnamed: Option<String>,
    /// Whether a lone column serves whatever it is called.
    pub any_name: bool,
    /// Whether a file with nothing in it is a lone column with no rows.
    pub may_be_empty: bool,
    /// Whether a row that is left out would shift the results of the others, with nothing to show it.
    pub goes_by_position: bool,
    /// Whether a row of 0 changes nothing, and so may as well be a header.
    pub ignores_zeros: bool,
    /// Whether a last row labelled as the total would be counted with the rest, and so is refused.
    pub refuses_totals: bool,
    /// Whether a column of whole numbers is refused when only f64 could hold it, and then not exactly.
    pub exact_integers: bool,
    pub paging: Paging,
}

impl Wanted {
    pub fn of(form: Form, dialect: Dialect) -> Self {
        Self { form, dialect, goes_by_position: form == Form::Pixels, ..Self::default() }
    }

    /// Refuses so many values, if they are past the limit. An array of images streams, so only its images have one.
    pub fn check_count(&self, values: usize) -> Result<()> {
        match (self.form, self.paging) {
            (Form::Knots, _) => ensure!(values <= 2 * MAX_KNOTS, "it has too many knots; the limit is {MAX_KNOTS}"),
            (Form::Table, _) | (_, Paging::Images { .. }) => {
                ensure!(values <= MAX_ROWS, "it has too many values; the limit is {MAX_ROWS}")
            }
            _ => ensure!(values <= MAX_VALUES, "it has too many values; the limit is {MAX_VALUES}"),
        }
        Ok(())
    }

    /// The name for a lone column that has none.
    pub fn name_for_unnamed(&self) -> Result<String> {
        match (&self.unnamed, self.names.first()) {
            (Some(name), _) if self.names.iter().all(|wanted| wanted == name) => Ok(name.clone()),
            (_, None) => bail!("its one column has no name, and the formula has no parameter that needs values"),
            (Some(name), _) => bail!("its one column has no name, so it is called `{name}`; use that in the formula"),
            (_, Some(_)) => {
                let names = self.names.join("`, `");
                bail!(
                    "it is one column without a name, but values are needed for `{names}`; name the columns, or use --set"
                )
            }
        }
    }
}

#[derive(Debug)]
pub struct MissingColumn {
    pub name: String,
    pub columns: Vec<String>,
}

impl MissingColumn {
    pub fn found(&self) -> String {
        match self.columns.len() {
            0 => "no column with a name".into(),
            1 => format!("only the column `{}`", excerpt(&self.columns[0])),
            _ => format!("the columns `{}`", excerpt(&self.columns.join("`, `"))),
        }
    }
}

impl fmt::Display for MissingColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no column is called `{}`; it has {}", self.name, self.found())
    }
}

impl std::error::Error for MissingColumn {}

/// The columns that best answer to one of the `names`: exactly, but for outer marks, or but for letter case as well.
pub fn places(name: &str, names: &[String], columns: &[String]) -> Vec<usize> {
    fn bare(heading: &str) -> &str {
        super::text::cell::bare(heading).trim_start_matches('#').trim_start()
    }
    let (lower, is_taken) = (name.to_lowercase(), |column: &str| names.iter().any(|other| other == bare(column)));
    let tests: [&dyn Fn(&str) -> bool; 3] = [&|column| column == name, &|column| bare(column) == name, &|column| {
        bare(column).to_lowercase() == lower && !is_taken(column)
    }];
    let mut found = tests.iter().map(|test| (0..columns.len()).filter(|&at| test(&columns[at])).collect::<Vec<_>>());
    found.find(|found| !found.is_empty()).unwrap_or_default()
}

/// The place of each of the `names`. Those columns take the formula's spelling.
pub fn claim(names: &[String], any_name: bool, columns: &mut [String]) -> Result<Vec<usize>> {
    let mut claimed = Vec::new();
    for name in names {
        match places(name, names, columns)[..] {
            [] if any_name && columns.len() == 1 => return Ok(vec![0]),
            [] => bail!(MissingColumn { name: name.clone(), columns: columns.into() }),
            [at] => {
                columns[at].clone_from(name);
                claimed.push(at);
            }
            [a, b, ..] => bail!("columns {} and {} could both be `{name}`; rename one", a + 1, b + 1),
        }
    }
    Ok(claimed)
}
