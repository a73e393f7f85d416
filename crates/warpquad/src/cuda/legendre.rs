//! Legendre tables on the GPU.

use std::ffi::CStr;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, cast_slice_mut};

use super::{Gpu, compile::Source, emit, rows, tuning::TABLE_THREADS as THREADS};
use crate::{
    error::Result,
    math::{
        array::{Array, ElementType, Output, Place},
        legendre::Sampling,
        rows::{Column, Values},
    },
};

/// `Job` in `kernels/legendre.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    out: u64,
    columns: u64,
    orders: u32,
    samples: u32,
    offset: f64,
    divisor: f64,
}

pub fn source(point: ElementType) -> Source {
    emit::without_formula("legendre.cu", 1)
        .sharing::<Job>("Job")
        .with("THREADS", THREADS)
        .with("POINT", rows::c_type(point))
}

pub fn at_points(gpu: &Gpu, mut points: Array, out: Output<f64>) -> Result<()> {
    let uploaded;
    if let Place::Host(bytes) = points.place {
        uploaded = gpu.upload(bytes)?;
        points.place = Place::Gpu { ordinal: gpu.info().ordinal, address: uploaded.address };
    }
    let column = rows::arguments(&[Column { values: Values::Stored(points), first: 0, repeat: 1 }]);
    let job = Job { columns: points.len as u64, ..Job::zeroed() };
    fill(gpu, (points.element, c"at_points", points.len), Some(cast_slice(&column)), job, out)
}

pub fn over_pixels(gpu: &Gpu, pixels: usize, sampling: Sampling, out: Output<f64>) -> Result<()> {
    let (point, job) = (ElementType::F64, Job { columns: pixels as u64, ..Job::zeroed() });
    let Sampling::Subsamples { count, right_ends, sum } = sampling else {
        return fill(gpu, (point, c"exact_means", pixels), None, job, out);
    };
    let job = Job {
        samples: count as u32,
        offset: 1.0 + f64::from(right_ends),
        divisor: if sum { 1.0 } else { count as f64 },
        ..job
    };
    fill(gpu, (point, c"subsampled", 32 * pixels), None, job, out)
}

/// A table's columns are made together, so one for the host is made on the card whole.
fn fill(
    gpu: &Gpu,
    (point, name, threads): (ElementType, &CStr, usize),
    column: Option<&[u8]>,
    job: Job,
    out: Output<f64>,
) -> Result<()> {
    let _bound = gpu.context.bind()?;
    let kernel = gpu.context.kernel(name, (THREADS, 0), point, || source(point))?;
    let launch = |address: u64| {
        let job = Job { out: address, orders: (out.len as u64 / job.columns) as u32, ..job };
        let arguments: Vec<_> = column.into_iter().chain([bytes_of(&job)]).collect();
        // SAFETY: the arguments follow the kernel's signature, and the address has room for every order of every column.
        unsafe { kernel.launch(threads.div_ceil(THREADS), &arguments) }
    };
    match out.place {
        Place::Gpu { address, .. } => launch(address),
        Place::Host(table) => {
            let buffer = gpu.allocate(size_of_val(table))?;
            launch(buffer.address)?;
            buffer.download(cast_slice_mut(table))
        }
    }
}
