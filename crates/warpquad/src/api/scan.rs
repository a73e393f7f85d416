//! Sums and prefix sums: fast, accurate, and with the same bits everywhere.

use std::ops::Range;

use super::{
    device::{Backend, Device},
    results::{check_output, zeros},
    terms::Terms,
};
use crate::{
    cpu::{self, Cpu, Source},
    cuda,
    error::{Error, Result},
    math::{
        array::{ElementType, Output, Place},
        rows::{Column, Values},
        scan::{Ended, Lines, Mode, PIECE, Task, Total},
        wide::Pair,
    },
};

/// Whether a prefix sum takes in its own term.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    /// 1, 2, 3 gives 1, 3, 6.
    Inclusive,
    /// 1, 2, 3 gives 0, 1, 3: the inclusive prefixes moved on by one, bit for bit.
    Exclusive,
}

impl From<Prefix> for Mode {
    fn from(prefix: Prefix) -> Self {
        if prefix == Prefix::Inclusive { Mode::Inclusive } else { Mode::Exclusive }
    }
}

/// The sum of the terms; 0 if there are none.
///
/// Non-negative floats give a sum within 1 ulp. Integers give the exact sum, or [`Error::Overflow`]. For stored
/// terms the bits are the same on every run, at any thread count, and on every CPU and GPU.
///
/// ```
/// use warpquad::{Device, sum};
///
/// assert_eq!(sum(&Device::auto(), &[1e8f32, 1.0, -1e8])?, 1.0);
/// assert_eq!(sum(&Device::auto(), &[i32::MAX; 2])?, 4_294_967_294);
/// # Ok::<(), warpquad::Error>(())
/// ```
pub fn sum<'a, T: Total>(device: &Device, terms: impl Into<Terms<'a, T>>) -> Result<T> {
    let mut total = [T::default()];
    sum_into(device, terms, total.as_mut_slice()).map(|()| total[0])
}

/// The same into an array with a place for each line of [`Terms::along`], or one place if there is no axis.
pub fn sum_into<'a, 'b, T: Total>(
    device: &Device,
    terms: impl Into<Terms<'a, T>>,
    out: impl Into<Output<'b, T>>,
) -> Result<()> {
    whole(device, &terms.into(), Mode::Sum, out.into())
}

/// The prefix sums of the terms, with the guarantees of [`sum`] for each.
///
/// Prefixes of non-negative terms never decrease, and the last inclusive prefix has the bits of the sum.
///
/// ```
/// use warpquad::{Device, Prefix, Terms, scan};
///
/// assert_eq!(scan(&Device::auto(), &[1u32, 2, 3, 4], Prefix::Exclusive)?, [0, 1, 3, 6]);
/// let columns = Terms::from(&[1.0, 2.0, 3.0, 4.0f64]).along(&[2, 2], 0)?;
/// assert_eq!(scan(&Device::auto(), columns, Prefix::Inclusive)?, [1.0, 2.0, 4.0, 6.0]);
/// # Ok::<(), warpquad::Error>(())
/// ```
pub fn scan<'a, T: Total>(device: &Device, terms: impl Into<Terms<'a, T>>, prefix: Prefix) -> Result<Vec<T>> {
    let terms = terms.into();
    let mut prefixes = zeros(terms.lines.terms())?;
    scan_into(device, terms, prefix, &mut prefixes)?;
    Ok(prefixes)
}

/// The same into an array with a place for each term.
pub fn scan_into<'a, 'b, T: Total>(
    device: &Device,
    terms: impl Into<Terms<'a, T>>,
    prefix: Prefix,
    out: impl Into<Output<'b, T>>,
) -> Result<()> {
    whole(device, &terms.into(), prefix.into(), out.into())
}

/// A sum or a scan whose terms come in pieces. It gives the bits that all the terms at once would.
///
/// Every piece but the last must have a multiple of [`PIECE`] terms. Pieces of f64 may follow integers.
#[derive(Debug, Clone, Default)]
pub struct Running {
    /// The type of the sum so far, and its wide value.
    carry: Option<(ElementType, [u8; 16])>,
    is_closed: bool,
}

impl Running {
    /// Adds a piece, and gives the sum so far. After [`Error::Overflow`], later pieces may still bring it into range.
    pub fn sum<'a, T: Total>(&mut self, device: &Device, terms: impl Into<Terms<'a, T>>) -> Result<T> {
        let mut total = [T::default()];
        self.add(device, &terms.into(), Mode::Sum, total.as_mut_slice().into()).map(|()| total[0])
    }

    /// Adds a piece, and gives its prefixes.
    pub fn scan_into<'a, 'b, T: Total>(
        &mut self,
        device: &Device,
        terms: impl Into<Terms<'a, T>>,
        prefix: Prefix,
        out: impl Into<Output<'b, T>>,
    ) -> Result<()> {
        self.add(device, &terms.into(), prefix.into(), out.into())
    }

    fn add<T: Total>(&mut self, device: &Device, terms: &Terms<T>, mode: Mode, out: Output<T>) -> Result<()> {
        if self.is_closed || terms.lines.count() != 1 || terms.lines.length == 0 {
            return Err(Error::Input(format!(
                "a piece is one line of terms, and all but the last have a multiple of {PIECE}"
            )));
        }
        let wants_carry = terms.lines.length.is_multiple_of(PIECE);
        let ended =
            run(device, terms, Task { lines: terms.lines, mode, carry: self.carry_as::<T>()?, wants_carry }, out)?;
        let mut bytes = [0; 16];
        bytes[..size_of::<T::Wide>()].copy_from_slice(bytemuck::bytes_of(&ended.carry));
        *self = Self { carry: Some((T::TYPE, bytes)), is_closed: !wants_carry };
        refuse_overflow::<T>(ended.overflowed)
    }

    fn carry_as<T: Total>(&self) -> Result<Option<T::Wide>> {
        let Some((total, bytes)) = self.carry else { return Ok(None) };
        let bytes = match (total.is_float(), T::TYPE) {
            (false, ElementType::F64) => bytemuck::cast(Pair::from(i128::from_ne_bytes(bytes))),
            (false, ElementType::I64 | ElementType::U64) => bytes,
            (true, same) if same == total => bytes,
            (_, other) => return Err(Error::Input(format!("a sum of {total:?} cannot go on in {other:?}"))),
        };
        Ok(Some(bytemuck::pod_read_unaligned(&bytes[..size_of::<T::Wide>()])))
    }
}

fn refuse_overflow<T: Total>(overflowed: bool) -> Result<()> {
    if overflowed { Err(Error::Overflow { signed: T::TYPE == ElementType::I64 }) } else { Ok(()) }
}

fn whole<T: Total>(device: &Device, terms: &Terms<T>, mode: Mode, out: Output<T>) -> Result<()> {
    refuse_overflow::<T>(
        run(device, terms, Task { lines: terms.lines, mode, carry: None, wants_carry: false }, out)?.overflowed,
    )
}

fn run<T: Total>(device: &Device, terms: &Terms<T>, task: Task<T>, out: Output<T>) -> Result<Ended<T::Wide>> {
    let lines = task.lines;
    check_output(out.len, lines.count() * lines.results_each(task.mode))?;
    let holders = terms.columns.iter().map(Column::gpu).chain([out.place.gpu()]);
    let core_seconds = terms.formula.map_or(0.0, |formula| formula.row_seconds(lines.terms()));
    let backend = device.backend(core_seconds, holders.clone())?;
    let source = match (terms.formula, terms.columns.first().map(|column| column.values)) {
        (Some(formula), _) => Source::Formula(&formula.program, &terms.columns),
        (None, Some(Values::Stored(array))) => {
            terms.half.map_or(Source::Stored(array), |half| Source::Halves(array, half))
        }
        (None, Some(Values::Strided(strided))) => Source::Strided(strided),
        (None, _) => unreachable!("terms without a formula are stored"),
    };
    let is_stored_on_host = terms.formula.is_none() && holders.flatten().next().is_none();
    match (backend, out) {
        (backend, out) if lines.terms() == 0 => backend.fill_with_zeros(out).map(|()| Ended::default()),
        (Backend::Cpu(cpu), out) => on_cpu(cpu, source, task, out.on_host()),
        (Backend::Gpu(_), out) if matches!(source, Source::Strided(_)) => {
            let mut copy = zeros::<T>(lines.terms())?;
            cpu::strided::in_order(source, &mut copy);
            run(device, &Terms { lines, ..Terms::stored((&copy).into())? }, task, out)
        }
        (Backend::Gpu(gpu), Output { place: Place::Host(out), .. })
            if lines.inner > 1 && is_stored_on_host && cuda::scan::slab_exceeds_chunk(&gpu, lines, size_of::<T>()) =>
        {
            gathered(device, &Cpu::default().on_this_thread(), source, task, out)
        }
        (Backend::Gpu(gpu), out) => {
            cuda::scan::run(&gpu, terms.formula.map(|formula| &formula.tape), (&terms.columns, terms.half), task, out)
        }
    }
}

fn on_cpu<T: Total>(cpu: &Cpu, source: Source, task: Task<T>, out: &mut [T]) -> Result<Ended<T::Wide>> {
    let Task { lines, mode, .. } = task;
    let ended = |overflowed| Ok(Ended { overflowed, ..Ended::default() });
    if lines.inner == 1 {
        return Ok(cpu::scan::run(cpu, source, task, out));
    }
    cpu::columns::run(cpu, source, (lines, mode), out)
        .map_or_else(|| gathered(&Device::Cpu(cpu.clone()), cpu, source, task, out), ended)
}

/// Strided lines, which `cpu` makes contiguous for `device`.
fn gathered<T: Total>(
    device: &Device,
    cpu: &Cpu,
    source: Source,
    task: Task<T>,
    out: &mut [T],
) -> Result<Ended<T::Wide>> {
    let mut running = Vec::new();
    let add = |terms: &[T], (lines, positions): (Lines, Range<usize>), results: &mut [T]| {
        if positions.len() == task.lines.length {
            return whole(device, &Terms { lines, ..Terms::stored(terms.into())? }, task.mode, results.into());
        }
        let count = lines.count();
        if positions.start == 0 {
            running = vec![Running::default(); count];
        }
        let lines = terms.chunks(positions.len()).zip(results.chunks_mut(results.len() / count));
        for (running, (terms, results)) in running.iter_mut().zip(lines) {
            match running.add(device, &Terms::stored(terms.into())?, task.mode, results.into()) {
                // Only the whole sum has to fit.
                Err(Error::Overflow { .. }) if task.mode == Mode::Sum && positions.end < task.lines.length => {}
                added => added?,
            }
        }
        Ok(())
    };
    // A core's batch stays in its cache, and a GPU's must repay a call.
    let batch = if let Device::Cpu(_) = device { (4 * PIECE * cpu.threads()).min(64 * PIECE) } else { 64 * PIECE };
    let keeps_columns = matches!(device, Device::Cpu(_));
    cpu::strided::in_batches(cpu, (source, batch, keeps_columns), (task.lines, task.mode), out, add)
        .map(|()| Ended::default())
}
