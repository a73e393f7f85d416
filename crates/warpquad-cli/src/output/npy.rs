//! Writes a `.npy` whose length may be unknown until the end.

use anyhow::{Context, Result, ensure};
use warpquad::{Element, ElementType};

use super::Destination;

/// NumPy reads no more axes than this.
const MOST_AXES: usize = 64;

pub struct NpyWriter {
    destination: Destination,
    header_bytes: usize,
    /// The type of the values so far.
    element: Option<ElementType>,
}

impl NpyWriter {
    /// Leaves room for the header of any array with this many axes.
    pub fn new(mut destination: Destination, axes: usize) -> Result<Self> {
        ensure!(axes <= MOST_AXES, "a .npy holds at most {MOST_AXES} axes, and this grid has {axes}");
        let header_bytes = (80 + 22 * axes).next_multiple_of(64);
        destination.rewind()?;
        destination.write(&vec![0; header_bytes])?;
        Ok(Self { destination, header_bytes, element: None })
    }

    /// A column of text may start as integers and turn out to hold more, and then what was written is converted.
    pub fn write<T: Element>(&mut self, values: &[T]) -> Result<()> {
        if let Some(earlier) = self.element.replace(T::TYPE).filter(|&earlier| earlier != T::TYPE) {
            self.destination.revise_words(self.header_bytes, |word| match (earlier, T::TYPE) {
                (ElementType::I64, ElementType::F64) => Ok((word as i64 as f64).to_bits()),
                (ElementType::U64, ElementType::F64) => Ok((word as f64).to_bits()),
                _ => u64::try_from(word as i64).ok().context("overflow: no 64-bit integer type holds all the values"),
            })?;
        }
        self.destination.write(bytemuck::cast_slice(values))
    }

    pub fn finish(mut self, element_if_empty: ElementType, shape: &[usize]) -> Result<()> {
        let element = self.element.unwrap_or(element_if_empty);
        let order = if cfg!(target_endian = "little") { '<' } else { '>' };
        let kind = match element {
            ElementType::F32 | ElementType::F64 => 'f',
            ElementType::I32 | ElementType::I64 => 'i',
            ElementType::U8 | ElementType::U16 | ElementType::U32 | ElementType::U64 => 'u',
        };
        let axes: String = shape.iter().map(|len| format!("{len},")).collect();
        let fields =
            format!("{{'descr': '{order}{kind}{}', 'fortran_order': False, 'shape': ({axes})}}", element.size());
        // Version 1.0: the magic, the length of the rest, then the fields padded with spaces up to a line end.
        let rest = self.header_bytes - 10;
        let padded = format!("{fields:width$}\n", width = rest - 1);
        self.destination.rewind()?;
        self.destination
            .write(&[b"\x93NUMPY\x01\x00", &(rest as u16).to_le_bytes()[..], padded.as_bytes()].concat())?;
        self.destination.finish()
    }
}
