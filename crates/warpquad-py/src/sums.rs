//! Sums and prefix sums.

use bytemuck::{cast_slice, cast_slice_mut};
use pyo3::{exceptions::PyOverflowError, prelude::*};
use warpquad::{Axis, ElementType, Error, Half, Output, PIECE, Prefix, Running, Terms, Total};

use crate::{arrays::View, device::Device};

/// Terms are taken to have the shape (outer, length, inner), and are added along the middle axis.
struct Job<'a> {
    device: &'a warpquad::Device,
    terms: &'a View,
    axes: &'a [Axis],
    lines: [usize; 3],
    prefix: Option<Prefix>,
}

/// Fills `out` with the sums of the `lines`, or if `exclusive` is not `None`, with their prefixes.
///
/// If the `terms` come with the name of a 16-bit float, they are the bits of such floats, in C order. Integer results of
/// 32 bits must be on the host.
#[pyfunction]
pub fn add(
    py: Python,
    device: &Device,
    terms: (View, Option<String>),
    lines: (usize, usize, usize),
    exclusive: Option<bool>,
    mut out: View,
) -> PyResult<()> {
    let (terms, half) = terms;
    let prefix = exclusive.map(|exclusive| if exclusive { Prefix::Exclusive } else { Prefix::Inclusive });
    let fits = device.run(py, |device| {
        let job = Job { device, terms: &terms, axes: &terms.axes(), lines: lines.into(), prefix };
        match (half.as_deref(), out.element) {
            (Some(name), _) => {
                let half = if name == "bfloat16" { Half::Bfloat16 } else { Half::Float16 };
                job.add(Terms::of_halves(terms.array(), half)?, out.output())
            }
            (_, ElementType::F32) => job.add::<f32>(job.terms()?, out.output()),
            (_, ElementType::F64) => job.add::<f64>(job.terms()?, out.output()),
            (_, ElementType::I64) => job.add::<i64>(job.terms()?, out.output()),
            (_, ElementType::I32) => return job.add_narrowly::<i64>(cast_slice_mut(out.on_host_mut::<i32>())),
            (_, ElementType::U32) => return job.add_narrowly::<u64>(out.on_host_mut()),
            _ => job.add::<u64>(job.terms()?, out.output()),
        }
        .map(|()| true)
    })?;
    let name = if out.element == ElementType::I32 { "int32" } else { "uint32" };
    if fits { Ok(()) } else { Err(PyOverflowError::new_err(format!("a sum does not fit in {name}"))) }
}

impl<'a> Job<'a> {
    fn terms<T: Total>(&self) -> warpquad::Result<Terms<'a, T>> {
        if self.terms.len() == 0 {
            Terms::stored(self.terms.array())
        } else {
            Terms::strided(self.terms.strided(self.axes)?)
        }
    }

    fn add<T: Total>(&self, terms: Terms<T>, out: Output<T>) -> warpquad::Result<()> {
        let terms = terms.along(&self.lines, 1)?;
        match self.prefix {
            None => warpquad::sum_into(self.device, terms, out),
            Some(prefix) => warpquad::scan_into(self.device, terms, prefix, out),
        }
    }

    /// Adds in 64 bits, and gives whether each result fits in the 32 of `out`. One line's wide prefixes stay in cache.
    fn add_narrowly<T: Total>(&self, out: &mut [u32]) -> warpquad::Result<bool> {
        let least = if T::TYPE == ElementType::I64 { i32::MIN as u64 } else { 0 };
        let narrow = |wide: &[T], out: &mut [u32]| {
            let mut above_least = 0;
            for (&sum, out) in cast_slice::<T, u64>(wide).iter().zip(out) {
                (*out, above_least) = (sum as u32, above_least | sum.wrapping_sub(least));
            }
            above_least <= u32::MAX.into()
        };
        let is_one_line = self.lines[1] == out.len() && !matches!(self.device, warpquad::Device::Gpu(_));
        let stored = self.terms.strided(self.axes)?.as_stored().filter(|_| is_one_line);
        let Some((array, prefix)) = stored.zip(self.prefix) else {
            let no_room = |()| Error::OutOfMemory(format!("there is not enough memory for {} sums", out.len()));
            let mut wide = bytemuck::try_zeroed_vec::<T>(out.len()).map_err(no_room)?;
            return self.add(self.terms()?, (&mut wide).into()).map(|()| narrow(&wide, out));
        };
        let (mut running, mut wide, mut fits) = (Running::default(), vec![T::default(); PIECE.min(out.len())], true);
        for (out, start) in out.chunks_mut(PIECE).zip((0..).step_by(PIECE)) {
            let (terms, wide) = (Terms::stored(array.slice(start..start + out.len()))?, &mut wide[..out.len()]);
            running.scan_into(self.device, terms, prefix, &mut *wide)?;
            fits &= narrow(wide, out);
        }
        Ok(fits)
    }
}
