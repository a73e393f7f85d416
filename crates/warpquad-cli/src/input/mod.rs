//! The rows of a command: a table and `--set` values, side by side or as a grid, streamed in batches.

mod batch;
pub mod image;
mod knots;
pub mod moments;
mod names;
mod npy;
mod page;
mod paging;
mod set;
pub mod shape;
mod table;
pub mod text;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use batch::Batch;
use clap::Args;
use names::{MissingColumn, Wanted};
use page::Page;
use paging::Paging;
pub use paging::axis_index;
use set::Set;
pub use set::read_list;
use table::Table;
use warpquad::{ElementType, Formula, Rows};

use crate::{naming::label, options::Common};

#[derive(Args)]
pub struct RowOptions {
    /// A file with a column for each parameter: CSV or TSV with a header, .npy, or - for standard input
    table: Option<PathBuf>,
    /// Give a parameter one value (a=1.5), evenly spaced values (a=START:STOP:COUNT) or a file's column (a=FILE)
    #[arg(long, value_name = "NAME=VALUES", value_parser = set::name_and_text)]
    set: Vec<(String, String)>,
    /// Read a file of x and y for interp(NAME, x) or data(NAME). It is linear, or with FILE:cubic a cubic spline
    #[arg(long = "table", value_name = "NAME=FILE", value_parser = set::name_and_text)]
    functions: Vec<(String, String)>,
    /// Take every combination of the --set values, the first varying slowest
    #[arg(long)]
    grid: bool,
}

impl RowOptions {
    /// The one column that a command without a formula works on.
    pub fn lone_name(&self) -> &str {
        if let (None, [(name, _)]) = (&self.table, &self.set[..]) { name } else { "x" }
    }

    /// All that may name a file.
    pub fn files(&self) -> Vec<PathBuf> {
        let knots = self.functions.iter().map(|(_, text)| knots::path_and_kind(text).0.into());
        self.table.iter().cloned().chain(self.set.iter().map(|(_, text)| text.into())).chain(knots).collect()
    }

    pub fn sets(&self, name: &str) -> bool {
        self.set.iter().chain(&self.functions).any(|(own, _)| own == name)
    }
}

/// What the rows are for, which settles how a table is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// `x` needs no value, and a lone column without a name is the only parameter.
    Integrals,
    /// A lone column without a name is `x`.
    Selection { gives_indices: bool },
    /// The same; and without a formula, any lone column is the terms.
    Sums { has_formula: bool, is_column: bool, per_term: bool, axis: Option<isize> },
}

impl Purpose {
    /// What any file of parameters is held to.
    fn of_any_file(self, common: &Common) -> Wanted {
        Wanted { dialect: common.dialect, refuses_totals: self != Self::Integrals, ..Wanted::default() }
    }

    fn of_table(self, common: &Common, names: Vec<String>, later_axes: usize) -> Wanted {
        let of_x = Wanted { unnamed: Some("x".into()), may_be_empty: true, ..self.of_any_file(common) };
        match self {
            Self::Integrals => Wanted {
                unnamed: names.first().filter(|_| names.len() == 1).cloned(),
                names,
                goes_by_position: common.writes_npy(),
                ..self.of_any_file(common)
            },
            Self::Selection { gives_indices } => Wanted { names, goes_by_position: gives_indices, ..of_x },
            Self::Sums { has_formula, is_column, per_term, axis } => Wanted {
                names,
                any_name: !has_formula,
                exact_integers: is_column,
                goes_by_position: if per_term { common.writes_npy() } else { axis.is_some() && later_axes > 0 },
                ignores_zeros: is_column && !per_term && axis.is_none(),
                paging: axis.map_or(Paging::Pieces, |axis| Paging::Lines { axis, later_axes }),
                ..of_x
            },
        }
    }
}

pub struct Input {
    table: Option<Table>,
    /// The name that the formulas give to each of the table's wanted columns.
    table_parameters: Vec<String>,
    sets: Vec<Set>,
    functions: Vec<(String, warpquad::Table)>,
    grid: bool,
}

impl Input {
    /// Checks all that can be known before the rows are read: that each parameter has values, and their lengths.
    pub fn open(options: &RowOptions, common: &Common, formulas: &[Formula], purpose: Purpose) -> Result<Self> {
        let set = |(name, text): &(String, String)| Set::new(name, text, purpose.of_any_file(common));
        let sets = options.set.iter().map(set).collect::<Result<Vec<_>>>()?;
        let function = |(name, text): &(String, String)| {
            Ok((name.clone(), knots::read(text, common.dialect).with_context(|| format!("--table {name}"))?))
        };
        let functions = options.functions.iter().map(function).collect::<Result<_>>()?;
        let mut names: Vec<String> = Vec::new();
        for name in formulas.iter().flat_map(Formula::names) {
            let is_variable = name == "x" && purpose == Purpose::Integrals;
            if !is_variable && !options.sets(name) && !names.iter().any(|known| known == name) {
                names.push(name.into());
            }
        }
        if let Some(name) = names.iter().find(|name| formulas.iter().any(|formula| formula.is_table(name))) {
            bail!("`{name}` has no table; give it by --table {name}=FILE");
        }
        let unknown = |name: &str, columns: &[String], before: &str, after: &str| {
            let known: Vec<&str> = columns.iter().chain(sets.iter().map(|set| &set.name)).map(String::as_str).collect();
            let mut error =
                formulas.iter().find_map(|formula| formula.unknown_name(name, &known)).expect("a formula has it");
            let after = if error.message.contains(';') { "" } else { after };
            error.message = format!("{before}{}{after}", error.message);
            anyhow!(error)
        };
        let table = match (&options.table, names.first()) {
            (None, None) => None,
            (None, Some(name)) => {
                let advice = if purpose == Purpose::Integrals && formulas[0].names().all(|name| name != "x") {
                    format!("; integrals are over `x`, so write `x` for it, or give it by --set {name}=...")
                } else {
                    format!("; give it by --set {name}=... or as a column of a file (- is standard input)")
                };
                return Err(unknown(name, &[], "", &advice));
            }
            (Some(path), _) => {
                let later_axes =
                    sets.iter().filter_map(Set::shape).filter(|_| options.grid).map(|shape| shape.len()).sum();
                let mut wanted = purpose.of_table(common, names.clone(), later_axes);
                let is_beside_sets = !options.grid && sets.iter().any(|set| set.shape().is_some());
                wanted.goes_by_position |= is_beside_sets;
                wanted.ignores_zeros &= !is_beside_sets;
                let advice = if wanted.any_name { "; say what to add with --of" } else { "" };
                Some(Table::open(path, &wanted).map_err(|error| match error.downcast_ref() {
                    Some(missing @ MissingColumn { name, columns }) => {
                        unknown(name, columns, &format!("{} has {}, so ", label(path), missing.found()), advice)
                    }
                    None => error,
                })?)
            }
        };
        if let Some(table) = &table
            && let Some(name) = table.names.iter().find(|name| options.sets(name))
        {
            bail!("`{name}` is given twice: by --set, and as a column of {}", table.label);
        }
        let input = Self { table, table_parameters: names, sets, functions, grid: options.grid };
        input.check_shapes()?;
        let set_rows = input.set_rows()?;
        if let Some(table) = input.table.as_ref().filter(|table| table.is_counted()) {
            input.check_table_length(table.rows_known(), true)?;
            Rows::counted(table.rows_known().saturating_mul(if input.grid { set_rows.len() } else { 1 }))?;
        }
        Ok(input)
    }

    /// The names of the rows' columns, then `results`. A column that shares a result's name gives it up.
    pub fn header_with(&self, results: &[&str]) -> Vec<String> {
        let from_table = self.table.iter().flat_map(|table| &table.names);
        let mut header: Vec<String> = from_table.chain(self.sets.iter().map(|set| &set.name)).cloned().collect();
        for at in 0..header.len() {
            while results.contains(&header[at].as_str()) {
                let longer =
                    (1..).map(|count| "input_".repeat(count) + &header[at]).find(|name| !header.contains(name));
                header[at] = longer.expect("the header is finite");
            }
        }
        header.extend(results.iter().map(|name| name.to_string()));
        header
    }

    /// The shape of the grid or the input. The length of a text table is that read so far.
    pub fn shape(&self) -> Vec<usize> {
        let mut shapes = self.shapes();
        if self.grid { shapes.reduce(|a, b| [a, b].concat()) } else { shapes.next() }.unwrap_or(vec![1])
    }

    /// The kind of number that a parameter's first rows hold.
    pub fn element(&self, name: &str) -> Option<ElementType> {
        let in_table = self.table.as_ref().zip(self.table_parameters.iter().position(|own| own == name));
        in_table.map_or_else(|| self.set_rows().ok()?.element(name), |(table, at)| Some(table.first_elements[at]))
    }

    /// The rows that are known to be coming.
    pub fn rows_at_hand(&self) -> usize {
        self.table.as_ref().map_or(1, Table::rows_known).saturating_mul(self.rows_for_each_table_row())
    }

    /// About how many rows there are. Only a long table in a pipe gives no clue.
    pub fn expected_rows(&self) -> Option<usize> {
        Some(
            self.table
                .as_ref()
                .map_or(Some(1), |table| table.expected_rows)?
                .saturating_mul(self.rows_for_each_table_row()),
        )
    }

    /// Whether a grid crosses several sources, and so takes each column's values again and again.
    pub fn repeats_columns(&self) -> bool {
        self.grid && self.shapes().count() > 1
    }

    /// How many lines of the table `rows` rows take.
    pub fn table_rows_among(&self, rows: usize) -> usize {
        self.table.as_ref().map_or(0, |_| rows / self.rows_for_each_table_row().max(1))
    }

    fn rows_for_each_table_row(&self) -> usize {
        let counts = self.sets.iter().filter_map(|set| set.values().count());
        match (self.grid, &self.table) {
            (true, _) => counts.fold(1, usize::saturating_mul),
            (false, Some(_)) => 1,
            (false, None) => counts.max().unwrap_or(1),
        }
    }

    /// Calls `work` on all the rows in order, at most `most_rows` at a time.
    pub fn for_each_batch(&mut self, most_rows: usize, mut work: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        let mut in_pieces = |batch: Batch| batch.pieces(most_rows).try_for_each(|piece| work(&piece));
        if self.table.is_none() {
            return in_pieces(Batch::new(self.set_rows()?, self, None));
        }
        while let Some(page) = self.table.as_mut().map(Table::next_page).transpose()?.flatten() {
            self.check_table_length(page.first + page.len, false)?;
            in_pieces(Batch::new(self.page_rows(&page)?, self, Some(&page)))?;
        }
        self.check_table_length(self.table.as_ref().map_or(0, Table::rows_known), true)
    }

    fn set_rows(&self) -> Result<Rows<'_>> {
        self.with_sets(Rows::new())
    }

    pub fn function(&self, name: &str) -> Option<&warpquad::Table> {
        self.functions.iter().find(|(own, _)| own == name).map(|(_, table)| table)
    }

    pub fn with_functions<'a>(&'a self, rows: Rows<'a>) -> Result<Rows<'a>> {
        Ok(self.functions.iter().try_fold(rows, |rows, (name, table)| rows.with(name, table))?)
    }

    fn with_sets<'a>(&'a self, rows: Rows<'a>) -> Result<Rows<'a>> {
        let rows = self.with_functions(rows)?;
        let add = if self.grid { Rows::across } else { Rows::with };
        self.sets.iter().try_fold(rows, |rows, set| add(rows, &set.name, set.values())).map_err(|error| {
            let is_lengths = error.to_string().starts_with("lengths");
            anyhow!("{error}{}", if is_lengths { "; --grid takes every combination" } else { "" })
        })
    }

    fn page_rows<'a>(&'a self, page: &'a Page) -> Result<Rows<'a>> {
        let beside_sets = !self.grid && self.sets.iter().any(|set| set.values().count().is_some());
        let mut rows = if beside_sets {
            self.set_rows()?.slice(page.first..page.first + page.len)
        } else {
            Rows::counted(page.len)?
        };
        let table = self.table.as_ref().expect("pages come from the table");
        for (name, &at) in self.table_parameters.iter().zip(&table.wanted) {
            rows = rows.with(name, page.numbers(at).array())?;
        }
        if beside_sets { Ok(rows) } else { self.with_sets(rows) }
    }

    /// Arrays of several axes are paired element by element, so equal sizes are not enough.
    fn check_shapes(&self) -> Result<()> {
        let shapes: Vec<_> = self.shapes().filter(|shape| shape.len() > 1 && !self.grid).collect();
        match shapes.iter().find(|shape| **shape != shapes[0]) {
            Some(other) => bail!("shapes disagree: {:?} and {other:?}; --grid takes every combination", shapes[0]),
            None => Ok(()),
        }
    }

    fn shapes(&self) -> impl Iterator<Item = Vec<usize>> {
        self.table.iter().map(Table::shape).chain(self.sets.iter().filter_map(Set::shape))
    }

    fn check_table_length(&self, rows: usize, is_all: bool) -> Result<()> {
        let Some(table) = self.table.as_ref().filter(|_| !self.grid) else { return Ok(()) };
        for (name, count) in self.sets.iter().filter_map(|set| Some((&set.name, set.values().count()?))) {
            ensure!(
                rows == count || (rows < count && !is_all),
                "lengths disagree: `{name}` has {count} values, but {} has {}{rows} rows; --grid takes every combination",
                table.label,
                if is_all { "" } else { "at least " },
            );
        }
        Ok(())
    }
}
