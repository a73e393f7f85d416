//! Results on their way out, as text or as `.npy`.

mod destination;
mod npy;
mod text;

use std::path::Path;

use anyhow::Result;
pub use destination::Destination;
pub use npy::NpyWriter;
pub use text::{Line, TextWriter};
use warpquad::{Element, ElementType};

use crate::numbers::Print;

pub enum Output {
    Text(TextWriter),
    Npy(NpyWriter),
}

impl Output {
    /// The path's ending chooses the format. Text takes `header`; `.npy` takes as many axes as `shape` has.
    pub fn open(path: Option<&Path>, header: &[impl AsRef<str>], shape: &[usize]) -> Result<Self> {
        let ending = path.and_then(Path::extension).map(|ending| ending.to_string_lossy().to_lowercase());
        let destination = Destination::open(path)?;
        Ok(match ending.as_deref() {
            Some("npy") => Self::Npy(NpyWriter::new(destination, shape.len())?),
            Some("tsv" | "tab") => Self::Text(TextWriter::new(destination, b'\t', header)),
            _ => Self::Text(TextWriter::new(destination, b',', header)),
        })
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
