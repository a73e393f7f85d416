//! The rows of a job: named columns, side by side or crossed into a grid that is never stored.

use std::ops::Range;

use super::{
    array::{Array, Element, ElementType},
    strided::Strided,
    table::Table,
};
use crate::{
    error::{Error, Result},
    with_element_type,
};

/// The most rows in one job, 2^40.
pub const MAX_ROWS: usize = 1 << 40;

/// Evenly spaced values with both ends included. They have the bits of `numpy.linspace`.
#[derive(Debug, Clone, Copy)]
pub struct Linspace {
    pub(crate) start: f64,
    pub(crate) step: f64,
    pub(crate) last: f64,
    pub(crate) count: usize,
}

impl Linspace {
    /// `count` values from `start` to `stop`.
    pub fn new(start: f64, stop: f64, count: usize) -> Result<Self> {
        if !(stop - start).is_finite() {
            return Err(Error::Input(format!("evenly spaced values need a finite span, not {start:e} to {stop:e}")));
        }
        if count > MAX_ROWS {
            return Err(too_many_rows());
        }
        let (step, last) = if count > 1 { ((stop - start) / (count - 1) as f64, stop) } else { (0.0, start) };
        Ok(Self { start, step, last, count })
    }

    /// The value at `index`.
    #[inline(always)]
    pub fn at(&self, index: usize) -> f64 {
        if index + 1 == self.count { self.last } else { index as f64 * self.step + self.start }
    }
}

/// The values of one parameter. A number, a [`Linspace`], a [`Strided`], a [`Table`] and anything that makes an
/// [`Array`] convert to it.
#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    /// The same in every row.
    Constant(f64),
    /// Computed when needed.
    Spaced(Linspace),
    /// Read from memory.
    Stored(Array<'a>),
    /// Read from memory, in another order.
    Strided(Strided<'a>),
    /// The words of a [`Table`], which is the same in every row.
    #[non_exhaustive]
    Table(Array<'a>),
}

impl<'a> Values<'a> {
    /// The memory that they are read from.
    pub(crate) fn array(&self) -> Option<Array<'a>> {
        match *self {
            Self::Stored(array) | Self::Table(array) | Self::Strided(Strided { array, .. }) => Some(array),
            _ => None,
        }
    }

    /// How many values there are; a constant fits any length.
    pub fn count(&self) -> Option<usize> {
        match self {
            Self::Constant(_) | Self::Table(_) => None,
            Self::Spaced(spaced) => Some(spaced.count),
            Self::Stored(array) => Some(array.len),
            Self::Strided(strided) => Some(strided.count),
        }
    }
}

impl From<f64> for Values<'_> {
    fn from(value: f64) -> Self {
        Self::Constant(value)
    }
}

impl From<Linspace> for Values<'_> {
    fn from(spaced: Linspace) -> Self {
        Self::Spaced(spaced)
    }
}

impl<'a> From<&'a Table> for Values<'a> {
    fn from(table: &'a Table) -> Self {
        Self::Table(table.array())
    }
}

impl<'a> From<Strided<'a>> for Values<'a> {
    fn from(strided: Strided<'a>) -> Self {
        Self::Strided(strided)
    }
}

impl<'a, A: Into<Array<'a>>> From<A> for Values<'a> {
    fn from(array: A) -> Self {
        Self::Stored(array.into())
    }
}

/// Values laid over rows: row r takes the value at `(first + r) / repeat % period`.
#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    pub values: Values<'a>,
    pub first: usize,
    pub repeat: usize,
}

impl<'a> Column<'a> {
    /// Of `values` that are the same in every row.
    pub fn constant(values: Values<'a>) -> Self {
        Self { values, first: 0, repeat: 1 }
    }

    pub fn period(&self) -> usize {
        self.values.count().unwrap_or(1)
    }

    pub fn index(&self, row: usize) -> usize {
        (self.first + row) / self.repeat % self.period()
    }

    /// Where in its array a row's stored value is.
    pub fn place(&self, row: usize) -> usize {
        if let Values::Strided(strided) = self.values { strided.place(self.index(row)) } else { self.index(row) }
    }

    /// Whether `rows` rows take consecutive values from `first` on.
    pub fn is_dense(&self, rows: usize) -> bool {
        self.repeat == 1 && self.first + rows <= self.period() && !matches!(self.values, Values::Strided(_))
    }

    /// A row's value, which must be on the host. A table has none.
    #[inline]
    pub fn at(&self, row: usize) -> f64 {
        match self.values {
            Values::Constant(value) => value,
            Values::Table(_) => f64::NAN,
            Values::Spaced(spaced) => spaced.at(self.index(row)),
            Values::Stored(array) | Values::Strided(Strided { array, .. }) => {
                with_element_type!(array.element, T => array.on_host::<T>()[self.place(row)].to_f64())
            }
        }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.values, Values::Table(_))
    }

    /// The GPU that holds the values.
    pub fn gpu(&self) -> Option<usize> {
        self.values.array()?.place.gpu()
    }
}

/// The rows of a job: a value of each parameter for every row. With constants alone there is one row.
///
/// ```
/// use warpquad::{Linspace, Rows};
///
/// let table = Rows::new().with("a", &[1.0, 2.0, 3.0])?.with("b", &[4, 5, 6])?.with("c", 0.5)?;
/// assert_eq!(table.len(), 3);
/// let grid = table.across("t", Linspace::new(0.0, 1.0, 1000)?)?;
/// assert_eq!(grid.len(), 3000);
/// # Ok::<(), warpquad::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Rows<'a> {
    columns: Vec<(String, Column<'a>)>,
    len: Option<usize>,
}

impl<'a> Rows<'a> {
    /// One row, with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// `len` rows, with no columns yet.
    pub fn counted(len: usize) -> Result<Self> {
        if len > MAX_ROWS { Err(too_many_rows()) } else { Ok(Self { columns: vec![], len: Some(len) }) }
    }

    /// Adds a column that has one value for each row, or one for all.
    pub fn with(mut self, name: &str, values: impl Into<Values<'a>>) -> Result<Self> {
        let values = values.into();
        if let (Some(len), Some(count)) = (self.len, values.count())
            && len != count
        {
            return Err(Error::Input(format!("lengths disagree: `{name}` has {count} values for {len} rows")));
        }
        if values.count() > Some(MAX_ROWS) {
            return Err(too_many_rows());
        }
        self.len = self.len.or(values.count());
        self.push(name, values)
    }

    /// Combines every row so far with each of `values`, which vary fastest.
    pub fn across(mut self, name: &str, values: impl Into<Values<'a>>) -> Result<Self> {
        let values = values.into();
        if let Some(count) = values.count() {
            let grown =
                |rows: usize| rows.checked_mul(count).filter(|&rows| rows <= MAX_ROWS).ok_or_else(too_many_rows);
            self.len = Some(grown(self.len())?);
            for (_, column) in self.columns.iter_mut().filter(|(_, column)| column.values.count().is_some()) {
                column.first = grown(column.first)?;
                column.repeat = grown(column.repeat)?;
            }
        }
        self.push(name, values)
    }

    fn push(mut self, name: &str, values: Values<'a>) -> Result<Self> {
        if self.column(name).is_some() {
            return Err(Error::Input(format!("`{name}` is given twice")));
        }
        let plain = if let Values::Strided(strided) = values { strided.as_repeated() } else { None };
        let (values, repeat) = plain.map_or((values, 1), |(array, repeat)| (Values::Stored(array), repeat));
        self.columns.push((name.to_owned(), Column { values, first: 0, repeat }));
        Ok(self)
    }

    /// Some of the rows, so that a grid can be run a piece at a time.
    ///
    /// # Panics
    /// If `range` reaches outside the rows.
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len(), "{range:?} is outside {} rows", self.len());
        let mut part = Self { columns: self.columns.clone(), len: Some(range.len()) };
        part.columns.iter_mut().for_each(|(_, column)| column.first += range.start);
        part
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len.unwrap_or(1)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The column `name` as an array with one value for each row, if that is how it is stored.
    pub fn stored(&self, name: &str) -> Option<Array<'a>> {
        let column = self.column(name).filter(|column| column.is_dense(self.len()))?;
        if let Values::Stored(array) = column.values {
            Some(array.slice(column.first..column.first + self.len()))
        } else {
            None
        }
    }

    /// What a formula sees of the column `name` in one row. `None` if there is no such place on the host.
    pub fn value(&self, name: &str, row: usize) -> Option<f64> {
        let column = self.column(name).filter(|column| column.gpu().is_none() && row < self.len())?;
        (!matches!(column.values, Values::Table(_))).then(|| column.at(row))
    }

    /// The kind of number in the column `name`.
    pub fn element(&self, name: &str) -> Option<ElementType> {
        Some(self.column(name)?.values.array().map_or(ElementType::F64, |array| array.element))
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    pub(crate) fn column(&self, name: &str) -> Option<Column<'a>> {
        self.columns.iter().find(|(own, _)| own == name).map(|(_, column)| *column)
    }
}

fn too_many_rows() -> Error {
    Error::Input(format!("there are too many rows; the limit is {MAX_ROWS} (2^40)"))
}

/// `0..len` in ranges of `step`.
pub fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
