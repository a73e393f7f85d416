//! What a sum or a scan adds: a stored array or a formula over rows, as one line or along an axis.

use std::marker::PhantomData;

use super::{array::DeviceArray, compiled::Compiled};
use crate::{
    error::{Error, Result},
    formula::Formula,
    math::{
        array::{Array, ElementType},
        rows::{Column, MAX_ROWS, Rows, Values},
        scan::{Half, Lines, Summable, Total},
        strided::Strided,
    },
};

/// A formula of the rows' columns, compiled once. Here `x` is a name like any other.
#[derive(Debug, Clone)]
pub struct Expression {
    compiled: Compiled,
}

impl Expression {
    /// Compiles `text`, or points at its first mistake.
    pub fn new(text: &str) -> Result<Self> {
        Ok(Self { compiled: Compiled::new(&[text], None)? })
    }

    /// The formula, as a list of one.
    pub fn formulas(&self) -> &[Formula] {
        self.compiled.formulas()
    }

    /// Roughly how long one core takes over `rows` rows, for [`Device::for_work`](crate::Device::for_work).
    pub fn core_seconds(&self, rows: usize) -> f64 {
        self.compiled.row_seconds(rows)
    }

    /// The formula's value in each row, computed as it is added and never stored.
    pub fn over<'a>(&'a self, rows: &Rows<'a>) -> Result<Terms<'a, f64>> {
        Ok(Terms::new(Some(&self.compiled), self.compiled.columns(rows)?, rows.len()))
    }
}

/// The terms of a sum whose result is a `T`. A slice, a `Vec` and a [`DeviceArray`] convert to this without a copy.
#[derive(Debug, Clone)]
pub struct Terms<'a, T> {
    /// Without a formula there is one column, and it is stored or strided.
    pub(super) formula: Option<&'a Compiled>,
    pub(super) columns: Vec<Column<'a>>,
    /// What the stored words mean, if they are not numbers of their own type.
    pub(super) half: Option<Half>,
    pub(super) lines: Lines,
    pub(super) total: PhantomData<T>,
}

impl<'a, T: Total> Terms<'a, T> {
    fn new(formula: Option<&'a Compiled>, columns: Vec<Column<'a>>, length: usize) -> Self {
        Self { formula, columns, half: None, lines: Lines { outer: 1, length, inner: 1 }, total: PhantomData }
    }

    /// An array whose element type is known only at run time. `T` must be its [total type](crate::ElementType::total), or f64,
    /// or i64 for integers of up to 32 bits.
    pub fn stored(array: Array<'a>) -> Result<Self> {
        Self::of_values(array, Values::Stored(array))
    }

    /// The same for a view, which the CPU reads in place. It must be on the host.
    pub fn strided(view: Strided<'a>) -> Result<Self> {
        match (view.as_stored(), view.array.place.gpu()) {
            (Some(array), _) => Self::stored(array),
            (_, None) => Self::of_values(view.array, Values::Strided(view)),
            _ => Err(Error::Input("the terms of a sum on a GPU must be in C order".into())),
        }
    }

    fn of_values(array: Array, values: Values<'a>) -> Result<Self> {
        let is_narrow_integer = !array.element.is_float() && array.element.size() < size_of::<i64>();
        let is_own = [array.element.total(), ElementType::F64].contains(&T::TYPE);
        if !(is_own || is_narrow_integer && T::TYPE == ElementType::I64) {
            return Err(Error::Input(format!("a sum of {:?} values is not a {:?}", array.element, T::TYPE)));
        }
        Ok(Self::new(None, vec![Column { values, first: 0, repeat: 1 }], values.count().unwrap_or(1)))
    }

    /// Takes the terms to have `shape`, with the last axis fastest, and adds each line along `axis` by itself.
    ///
    /// A line has the bits that it would have as an array of its own.
    pub fn along(self, shape: &[usize], axis: usize) -> Result<Self> {
        if axis >= shape.len() {
            return Err(Error::Input(format!("there is no axis {axis} in the shape {shape:?}")));
        }
        let size = |axes: &[usize]| axes.iter().fold(1usize, |size, &len| size.saturating_mul(len));
        let lines = Lines { outer: size(&shape[..axis]), length: shape[axis], inner: size(&shape[axis + 1..]) };
        if size(shape) != self.lines.terms() || lines.outer.saturating_mul(lines.inner) > MAX_ROWS {
            return Err(Error::Input(format!("{} terms do not have the shape {shape:?}", self.lines.terms())));
        }
        Ok(Self { lines, ..self })
    }
}

impl<'a> Terms<'a, f32> {
    /// Floats of 16 bits, from an array that holds their bits as u16. The sum is that of the same values in f32.
    ///
    /// ```
    /// use warpquad::{Device, Half, Terms, sum};
    ///
    /// let one_and_two = Terms::of_halves((&[0x3c00u16, 0x4000]).into(), Half::Float16)?;
    /// assert_eq!(sum(&Device::auto(), one_and_two)?, 3.0);
    /// # Ok::<(), warpquad::Error>(())
    /// ```
    pub fn of_halves(bits: Array<'a>, half: Half) -> Result<Self> {
        if bits.element != ElementType::U16 {
            return Err(Error::Input(format!("the bits of a {half:?} are a U16, not a {:?}", bits.element)));
        }
        let column = Column { values: Values::Stored(bits), first: 0, repeat: 1 };
        Ok(Self { half: Some(half), ..Self::new(None, vec![column], bits.len) })
    }
}

macro_rules! terms_from {
    ($([$($generics:tt)*] $container:ty),+) => {$(
        impl<'a, E: Summable, $($generics)*> From<&'a $container> for Terms<'a, E::Total> {
            fn from(values: &'a $container) -> Self {
                Self::stored(values.into()).expect("this is the element's total type")
            }
        }
    )+};
}
terms_from!([] [E], [] Vec<E>, [const N: usize] [E; N], [] DeviceArray<E>);
