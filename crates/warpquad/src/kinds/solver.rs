//! A problem on either back end, and rows that are gathered on the host for it.

use std::sync::OnceLock;

use crate::{
    api::device::Backend,
    cpu::{self, Cpu, adaptive::Job},
    cuda::{self, Gpu, adaptive::History},
    error::Result,
    math::{
        adaptive::{Integral, Stages, Tolerance},
        array::{Array, Output, Place},
        rows::{Column, Values},
        strided::Strided,
        watch,
    },
    quadrature::Problem,
};

#[derive(Debug)]
pub struct Solver {
    pub job: Job,
    history: History,
}

impl Solver {
    pub fn new(problem: Problem) -> Self {
        Self { job: Job::new(problem), history: History::default() }
    }

    /// Gives how many results are failures, or are left for a later stage. A CPU counts only if it is asked to.
    pub fn run(
        &self,
        (backend, stages): (&Backend, Stages),
        tolerance: Tolerance,
        columns: &[Column],
        (out, counts): (Output<Integral>, bool),
    ) -> Result<usize> {
        match backend {
            Backend::Cpu(cpu) => {
                let out = out.on_host();
                cpu::adaptive::integrate(cpu, (&self.job, stages), tolerance, columns, out);
                Ok(if counts { Integral::failures(out) } else { 0 })
            }
            Backend::Gpu(gpu) => {
                cuda::adaptive::integrate(gpu, (&self.job.problem, &self.history, stages), tolerance, columns, out)
            }
        }
    }

    /// The results of so many rows.
    pub fn solve(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        rows: usize,
    ) -> Result<Vec<Integral>> {
        let mut results = vec![Integral::default(); rows * self.job.problem.parts()];
        if rows > 0 {
            self.run((backend, Stages::All), tolerance, columns, ((&mut results).into(), false))?;
        }
        watch::check().map(|()| results)
    }
}

/// Copies of the columns that lie on a GPU, but for tables.
pub struct Downloads(Vec<Vec<f64>>);

impl Downloads {
    pub fn of(columns: &[Column]) -> Result<Self> {
        let copy = |column: &Column| match (column.values, column.values.array()) {
            (Values::Table(_), _) => Ok(vec![]),
            (_, Some(Array { element, len, place: Place::Gpu { ordinal, address } })) => {
                let mut words = vec![0.0; (len * element.size()).div_ceil(size_of::<f64>())];
                Gpu::new(ordinal)?.read(address, &mut bytemuck::cast_slice_mut(&mut words)[..len * element.size()])?;
                Ok(words)
            }
            _ => Ok(vec![]),
        };
        columns.iter().map(copy).collect::<Result<_>>().map(Self)
    }

    /// The same `columns`, reading the copies.
    pub fn columns<'a>(&'a self, columns: &[Column<'a>]) -> Vec<Column<'a>> {
        let moved = |(column, words): (&Column<'a>, &'a Vec<f64>)| {
            let on_host = |array: Array| Array {
                place: Place::Host(&bytemuck::cast_slice(words)[..array.len * array.element.size()]),
                ..array
            };
            let values = match column.values {
                _ if column.gpu().is_none() => column.values,
                Values::Stored(array) => Values::Stored(on_host(array)),
                Values::Strided(strided) => Values::Strided(Strided { array: on_host(strided.array), ..strided }),
                other => other,
            };
            Column { values, ..*column }
        };
        columns.iter().zip(&self.0).map(moved).collect()
    }
}

/// Lets `change` work on results wherever they lie.
pub fn on_host<T>(out: Output<Integral>, change: impl FnOnce(&mut [Integral]) -> Result<T>) -> Result<T> {
    let Place::Gpu { ordinal, address } = out.place else { return change(out.on_host()) };
    let (gpu, mut results) = (Gpu::new(ordinal)?, vec![Integral::default(); out.len]);
    gpu.read(address, bytemuck::cast_slice_mut(&mut results))?;
    let outcome = change(&mut results)?;
    gpu.write(address, bytemuck::cast_slice(&results)).map(|()| outcome)
}

/// Rows that one thread takes at once, with their rough nanoseconds each; and those that it takes for a GPU.
#[derive(Clone, Copy)]
pub struct Shares {
    pub on_a_thread: usize,
    pub row_cost: f64,
    pub on_a_gpu: usize,
}

/// Has the host's threads `finish` the rows from some start on, given the columns on the host. Unless all `are_deferred`,
/// a first stage has marked those that are. Gives how many results are failures.
pub fn finish_deferred(
    backend: &Backend,
    (columns, out, parts): (&[Column], Output<Integral>, usize),
    (shares, are_deferred): (Shares, bool),
    finish: impl Fn(&Backend, &[Column], usize, &mut [Integral]) -> Result<()> + Sync,
) -> Result<usize> {
    let (downloads, failure, rows) = (Downloads::of(columns)?, OnceLock::new(), out.len / parts);
    let columns = &downloads.columns(columns);
    let (host, at_once) = match backend {
        Backend::Cpu(cpu) => (*cpu, cpu.share_of(rows).min(shares.on_a_thread)),
        Backend::Gpu(_) => (&Cpu::default(), shares.on_a_gpu),
    };
    // Few rows cannot keep the threads busy, but their own rows can.
    let inner = || if rows < 4 * host.threads() { host.clone() } else { host.on_this_thread() };
    on_host(out, |out| {
        if are_deferred {
            out.fill(Integral::DEFERRED);
        }
        host.for_each_piece(out, (at_once * parts, at_once as f64 * shares.row_cost), inner, |cpu, start, out| {
            let backend = if matches!(backend, Backend::Gpu(_)) { backend } else { &Backend::Cpu(cpu) };
            if let Some(Err(error)) = failure.get().is_none().then(|| finish(backend, columns, start / parts, out)) {
                _ = failure.set(error);
            }
        });
        Ok(Integral::failures(out))
    })
    .and_then(|failures| failure.into_inner().map_or(Ok(failures), Err))
}

/// Some rows of columns on the host, side by side. A row may come many times.
pub struct Gathered<'a> {
    from: &'a [Column<'a>],
    values: Vec<Vec<f64>>,
}

impl<'a> Gathered<'a> {
    pub fn new(from: &'a [Column<'a>], rows: impl Iterator<Item = usize> + Clone) -> Self {
        let gather = |column: &Column| match column.values.count() {
            Some(_) => rows.clone().map(|row| column.at(row)).collect(),
            None => vec![],
        };
        Self { from, values: from.iter().map(gather).collect() }
    }

    /// With a further column.
    pub fn with(mut self, values: impl Iterator<Item = f64>) -> Self {
        self.values.push(values.collect());
        self
    }

    /// With other values in one column.
    pub fn instead(mut self, at: usize, values: impl Iterator<Item = f64>) -> Self {
        self.values[at] = values.collect();
        self
    }

    pub fn columns(&self) -> Vec<Column<'_>> {
        let column = |(at, values): (usize, _)| match self.from.get(at) {
            Some(own) if own.values.count().is_none() && self.values[at].is_empty() => *own,
            _ => Column { values: Values::from(values), first: 0, repeat: 1 },
        };
        self.values.iter().enumerate().map(column).collect()
    }
}
