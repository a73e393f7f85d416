//! Results on their way out, as text or as `.npy`.

mod destination;
mod drafts;
mod image;
mod npy;
pub mod plot;
mod text;

use anyhow::Result;
pub use destination::Destination;
pub use image::Images;
pub use npy::NpyWriter;
pub use text::{Line, TextWriter};
use warpquad::{Element, ElementType};

use crate::{naming::ending, numbers::Print, options::Common};

pub enum Output {
    Text(TextWriter),
    Npy(NpyWriter),
}

impl Output {
    /// The ending of `-o` chooses the format. Text takes `header`; `.npy` takes up to `axes` axes.
    pub fn open(common: &Common, header: impl IntoIterator<Item = String>, axes: usize) -> Result<Self> {
        let (path, guards) = (common.output.as_deref(), !common.exact_text);
        let destination = Destination::open(path)?;
        let separator = if matches!(path.map(ending).as_deref(), Some("tsv" | "tab")) { b'\t' } else { b',' };
        Ok(match common.writes_npy() {
            true => Self::Npy(NpyWriter::new(destination, axes)?),
            false => Self::Text(TextWriter::new(destination, Line::new(separator, guards), header)?),
        })
    }

    /// Where the job has another product, it goes on after the reader of its rows has left.
    pub fn outlast_reader(&mut self, has_other_product: bool) {
        if let Self::Text(text) = self {
            text.destination.outlasts_reader = has_other_product;
        }
    }

    /// Writes values that stand alone: one on each line, or in a `.npy` as they are.
    pub fn write_column<T: Element + Print>(&mut self, values: &[T]) -> Result<()> {
        match self {
            Self::Text(text) => text.write_rows(values.len(), |row, line| line.number(values[row])),
            Self::Npy(npy) => npy.write(values),
        }
    }

    /// Puts the file in its place. A `.npy` takes the shape, and the type if it was given no values.
    pub fn finish(self, element_if_empty: ElementType, shape: &[usize]) -> Result<()> {
        match self {
            Self::Text(text) => text.finish(),
            Self::Npy(npy) => npy.finish(element_if_empty, shape),
        }
    }
}
