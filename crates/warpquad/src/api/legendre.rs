//! Tables of Legendre polynomials. A table has a row for each order from 0, and a column for each point or pixel.

use super::{
    device::{Backend, Device},
    results::{check_output, zeros},
};
use crate::{
    cpu, cuda,
    error::{Error, Result},
    math::{
        array::{Array, Element, Output},
        legendre::{Interval, MAX_SUBSAMPLES, Point, Sampling, check_order, checked_size},
    },
    with_element_type,
};

/// The columns of a table.
#[derive(Debug, Clone, Copy)]
pub enum Places<'a> {
    /// The polynomials' values at these points.
    Points(Array<'a>),
    /// So many equal pixels that cover [-1, 1].
    Pixels(usize, Sampling),
}

impl<'a, A: Into<Array<'a>>> From<A> for Places<'a> {
    fn from(points: A) -> Self {
        Self::Points(points.into())
    }
}

impl Places<'_> {
    /// The number of columns.
    pub fn count(&self) -> usize {
        match self {
            Self::Points(points) => points.len,
            Self::Pixels(count, _) => *count,
        }
    }

    /// Roughly the seconds of one core that a GPU could save. Fetching a value from it costs as much as computing one.
    pub fn core_seconds(&self, order: usize) -> f64 {
        let Self::Pixels(pixels, Sampling::Subsamples { count, .. }) = *self else { return 0.0 };
        0.5e-9 * order as f64 * pixels as f64 * (count as f64 - 4.0)
    }

    /// The size of the table, if it is within the limits.
    pub fn table_size(&self, order: usize) -> Result<usize> {
        check_order(order)?;
        if matches!(self, Self::Pixels(_, Sampling::Subsamples { count, .. }) if !(1..=MAX_SUBSAMPLES).contains(count))
        {
            return Err(Error::Input(format!("a pixel needs at least 1 subsample, and the limit is {MAX_SUBSAMPLES}")));
        }
        checked_size("a table", &[order + 1, self.count()])
    }
}

/// P_0 to P_order at each of the places. On [-1, 1] every value is within 1e-12 up to order 10,000.
///
/// ```
/// use warpquad::{Device, Places, Sampling, legendre};
///
/// assert_eq!(legendre(&Device::auto(), 2, &[0.0, 0.5])?, [1.0, 1.0, 0.0, 0.5, -0.5, -0.125]);
/// assert_eq!(legendre(&Device::auto(), 1, Places::Pixels(2, Sampling::Exact))?, [1.0, 1.0, -0.5, 0.5]);
/// # Ok::<(), warpquad::Error>(())
/// ```
pub fn legendre<'a>(device: &Device, order: usize, places: impl Into<Places<'a>>) -> Result<Vec<f64>> {
    let places = places.into();
    let mut table = zeros(places.table_size(order)?)?;
    legendre_into(device, order, places, &mut table)?;
    Ok(table)
}

/// The same into a slice or a [`DeviceArray`](crate::DeviceArray).
pub fn legendre_into<'a, 'b>(
    device: &Device,
    order: usize,
    places: impl Into<Places<'a>>,
    out: impl Into<Output<'b, f64>>,
) -> Result<()> {
    let (places, out) = (places.into(), out.into());
    check_output(out.len, places.table_size(order)?)?;
    let holder = if let Places::Points(points) = places { points.place.gpu() } else { None };
    match (device.backend(places.core_seconds(order), [holder, out.place.gpu()])?, places) {
        _ if out.len == 0 => {}
        (Backend::Gpu(gpu), Places::Points(points)) => cuda::legendre::at_points(&gpu, points, out)?,
        (Backend::Gpu(gpu), Places::Pixels(pixels, sampling)) => {
            cuda::legendre::over_pixels(&gpu, pixels, sampling, out)?
        }
        (Backend::Cpu(cpu), Places::Points(points)) => {
            let point =
                |at: usize, _| Point::new(with_element_type!(points.element, E => points.on_host::<E>()[at].to_f64()));
            cpu::legendre::at_points(cpu, points.len, (1, 1.0), point, out.on_host());
        }
        (Backend::Cpu(cpu), Places::Pixels(pixels, Sampling::Exact)) => {
            cpu::legendre::over_intervals(cpu, pixels, |at| Interval::pixel(at, pixels), out.on_host());
        }
        (Backend::Cpu(cpu), Places::Pixels(pixels, Sampling::Subsamples { count, right_ends, sum })) => {
            let parts = (pixels * count) as f64;
            let point = |pixel, part| {
                Point::of_fraction((2 * (pixel * count + part) + 1 + usize::from(right_ends)) as f64 - parts, parts)
            };
            cpu::legendre::at_points(cpu, pixels, (count, if sum { 1.0 } else { count as f64 }), point, out.on_host());
        }
    }
    Ok(())
}
