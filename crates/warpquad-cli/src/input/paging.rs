//! Where a table may be cut into pages without changing a sum or splitting an image.

use anyhow::{Context, Result};
use warpquad::PIECE;

use super::shape::{channels_in, checked_size};

#[derive(Clone, Copy, Default)]
pub enum Paging {
    #[default]
    Anywhere,
    /// At multiples of [`PIECE`] rows.
    Pieces,
    /// Between whole lines along `axis`, in a shape that has `later_axes` after the table's own.
    Lines { axis: isize, later_axes: usize },
    /// Between whole images of so many axes, with their channels.
    Images { axes: usize },
}

impl Paging {
    /// What every page but the last is a multiple of. Only a `.npy` knows its shape beforehand.
    pub fn multiple(self, shape: Option<&[usize]>) -> Result<usize> {
        let own_axes = shape.map_or(1, <[usize]>::len);
        Ok(match self {
            Self::Anywhere => 1,
            Self::Lines { axis, later_axes } if own_axes + later_axes > 1 => {
                match (axis_index(axis, own_axes + later_axes)?, shape) {
                    (axis, _) if axis >= own_axes => 1,
                    (axis, Some(shape)) => shape[axis..].iter().product::<usize>().max(1),
                    (_, None) => usize::MAX,
                }
            }
            Self::Images { axes } => {
                let shape = shape.context("only a .npy can be read as images here")?;
                let first = shape.len().checked_sub(axes + usize::from(channels_in(shape, axes).is_some()));
                checked_size(
                    &shape[first.with_context(|| format!("{axes} axes are needed, but its shape is {shape:?}"))?..],
                )?
            }
            _ => PIECE,
        })
    }
}

/// As in NumPy, a negative axis counts from the last.
pub fn axis_index(axis: isize, axes: usize) -> Result<usize> {
    let index = if axis < 0 { axes.checked_add_signed(axis) } else { Some(axis as usize) };
    index
        .filter(|&index| index < axes)
        .with_context(|| format!("there is no axis {axis}; the input is {axes}-dimensional, and axes count from 0"))
}
