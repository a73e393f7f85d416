//! Selection that keeps order.

use std::marker::PhantomData;

use super::{
    array::DeviceArray,
    compiled::Compiled,
    device::{Backend, Device},
    results::{append, check_output},
};
use crate::{
    cpu::{self, Cpu},
    cuda::select::Selecting,
    error::{Error, Result},
    formula::{Formula, Node},
    math::{
        array::{Element, ElementType, Output, Place},
        rows::{Column, Rows},
        select::{Kept, VALUE},
    },
};

/// Keeps the rows where a condition is not 0, in order, and gives a `T` for each. Compiled once, run on any rows.
///
/// The condition is evaluated in f64. Results do not depend on the threads or the chunking.
///
/// ```
/// use warpquad::{Device, Rows, Selection};
///
/// let rows = Rows::new().with("x", &[3, -1, 4, -5i32])?;
/// let device = Device::auto();
/// assert_eq!(Selection::<i32>::column("x > 0", "x")?.run(&device, &rows)?, [3, 4]);
/// assert_eq!(Selection::values("x > 0", "x*x")?.run(&device, &rows)?, [9.0, 16.0]);
/// assert_eq!(Selection::indices("x > 0")?.run(&device, &rows)?, [0, 2]);
/// assert_eq!(Selection::indices("x > 0")?.count(&device, &rows)?, 2);
/// # Ok::<(), warpquad::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Selection<T> {
    compiled: Compiled,
    kept: Kept,
    value: PhantomData<T>,
}

impl Selection<i64> {
    /// Gives each kept row's number, from 0.
    pub fn indices(condition: &str) -> Result<Self> {
        Ok(Self { compiled: Compiled::new(&[condition], None)?, kept: Kept::Index, value: PhantomData })
    }
}

impl Selection<f64> {
    /// Gives the formula `of` in each kept row.
    pub fn values(condition: &str, of: &str) -> Result<Self> {
        Ok(Self { compiled: Compiled::new(&[condition, of], None)?, kept: Kept::Formula, value: PhantomData })
    }
}

impl<T: Element> Selection<T> {
    /// Gives each kept row's value in the column `name`, unchanged. `T` is that column's type.
    pub fn column(condition: &str, name: &str) -> Result<Self> {
        let compiled = Compiled::new(&[condition, name], None)?;
        let Node::Parameter(at) = compiled.tape.nodes[compiled.tape.outputs[VALUE]] else {
            return Err(Error::Input(format!("`{name}` is not the name of a column")));
        };
        Ok(Self { compiled, kept: Kept::Column(at), value: PhantomData })
    }

    /// The condition, then any formula of the kept rows.
    pub fn formulas(&self) -> &[Formula] {
        self.compiled.formulas()
    }

    /// Roughly how long one core takes over `rows` rows, for [`Device::for_work`].
    pub fn core_seconds(&self, rows: usize) -> f64 {
        self.compiled.row_seconds(rows)
    }

    /// How many rows are kept.
    pub fn count(&self, device: &Device, rows: &Rows) -> Result<usize> {
        let columns = self.compiled.columns(rows)?;
        Ok(match self.backend(device, rows, &columns, [])? {
            _ if rows.is_empty() => 0,
            Backend::Cpu(cpu) => self.on_cpu(cpu, &columns, rows, Kept::Nothing, |_, _| Ok(()))?,
            Backend::Gpu(gpu) => {
                self.selecting(&gpu, &columns, rows, Kept::Nothing).to_card::<T>((0, 0), None)?.unwrap_or(0)
            }
        })
    }

    /// The kept values. Memory grows with what is kept, not with the rows.
    pub fn run(&self, device: &Device, rows: &Rows) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.for_each_run(device, rows, |run, done| append(&mut values, run, done as f64 / rows.len() as f64))?;
        values.shrink_to(2 * values.len());
        Ok(values)
    }

    /// Fills the start of a slice or a [`DeviceArray`], and gives the count. It is an error if more are kept than fit.
    pub fn run_into<'a>(&self, device: &Device, rows: &Rows, out: impl Into<Output<'a, T>>) -> Result<usize> {
        let Output { len: room, place } = out.into();
        let count = match place {
            Place::Host(mut rest) => self.for_each_run(device, rows, |run, _| {
                let to = rest.split_off_mut(..run.len().min(rest.len())).unwrap_or_default();
                to.copy_from_slice(&run[..to.len()]);
                Ok(())
            })?,
            Place::Gpu { ordinal, address } => self.on_card(device, rows, (ordinal, address, room), None)?,
        };
        if count > room {
            return Err(Error::Input(format!("{count} rows are kept, but the output has room for {room}")));
        }
        Ok(count)
    }

    /// The same without waiting: the count goes to `count`, an array of one, and stays on the GPU.
    ///
    /// Nobody can be told that values did not fit, so `out` needs a place for every row.
    pub fn launch(
        &self,
        device: &Device,
        rows: &Rows,
        out: &mut DeviceArray<T>,
        count: &mut DeviceArray<u64>,
    ) -> Result<()> {
        check_output(out.len().min(rows.len()), rows.len())?;
        check_output(count.len(), 1)?;
        if rows.is_empty() {
            count.fill_with_zeros()?;
        }
        self.on_card(device, rows, (out.ordinal, out.address(), out.len()), Some(count)).map(drop)
    }

    fn on_card(
        &self,
        device: &Device,
        rows: &Rows,
        out: (usize, u64, usize),
        count: Option<&DeviceArray<u64>>,
    ) -> Result<usize> {
        let (columns, kept) = self.columns_and_kept(rows)?;
        let Backend::Gpu(gpu) =
            self.backend(device, rows, &columns, [Some(out.0), count.map(|count| count.ordinal)])?
        else {
            unreachable!("`backend` gives the CPU host arrays only")
        };
        if rows.is_empty() {
            return Ok(0);
        }
        let selecting = self.selecting(&gpu, &columns, rows, kept);
        Ok(selecting.to_card::<T>((out.1, out.2), count.map(DeviceArray::address))?.unwrap_or(0))
    }

    /// `take` gets each run of kept values, and how many rows are done.
    fn for_each_run(&self, device: &Device, rows: &Rows, take: impl FnMut(&[T], usize) -> Result<()>) -> Result<usize> {
        let (columns, kept) = self.columns_and_kept(rows)?;
        match self.backend(device, rows, &columns, [])? {
            _ if rows.is_empty() => Ok(0),
            Backend::Cpu(cpu) => self.on_cpu(cpu, &columns, rows, kept, take),
            Backend::Gpu(gpu) => self.selecting(&gpu, &columns, rows, kept).to_host(take),
        }
    }

    /// A column that is not stored is one of f64.
    fn columns_and_kept<'a>(&self, rows: &Rows<'a>) -> Result<(Vec<Column<'a>>, Kept)> {
        let columns = self.compiled.columns(rows)?;
        let Kept::Column(at) = self.kept else { return Ok((columns, self.kept)) };
        let (element, kept) =
            columns[at].values.array().map_or((ElementType::F64, Kept::Formula), |array| (array.element, self.kept));
        if element != T::TYPE {
            return Err(Error::Input(format!(
                "`{}` holds {element:?}, not {:?}",
                self.compiled.tape.parameters[at],
                T::TYPE
            )));
        }
        Ok((columns, kept))
    }

    fn backend<'a, const N: usize>(
        &self,
        device: &'a Device,
        rows: &Rows,
        columns: &[Column],
        outputs: [Option<usize>; N],
    ) -> Result<Backend<'a>> {
        device.backend(self.core_seconds(rows.len()), columns.iter().map(Column::gpu).chain(outputs))
    }

    fn on_cpu(
        &self,
        cpu: &Cpu,
        columns: &[Column],
        rows: &Rows,
        kept: Kept,
        take: impl FnMut(&[T], usize) -> Result<()>,
    ) -> Result<usize> {
        cpu::select::run(cpu, (&self.compiled.tape, &self.compiled.program), (columns, rows.len()), kept, take)
    }

    fn selecting<'a>(&'a self, gpu: &'a crate::Gpu, columns: &'a [Column], rows: &Rows, kept: Kept) -> Selecting<'a> {
        Selecting { gpu, tape: &self.compiled.tape, columns, rows: rows.len(), kept }
    }
}
