//! Legendre moments of images and volumes.

use super::{
    device::Device,
    product::{Products, check_shapes, core_seconds, count_items, means},
    results::zeros,
};
use crate::{
    cpu::Cpu,
    error::{Error, Result},
    math::{
        array::{Array, Element, Output},
        legendre::{Interval, check_order},
        product::Factor,
        strided::Strided,
    },
    with_element_type,
};

/// The exact Legendre moments of images of one shape: prepared once, run on any number of them.
///
/// An image covers [-1, 1] on each axis and is constant on each pixel, and its values are used as they stand:
/// `moment[p][q] = (2p+1)(2q+1)/4 ∫∫ f(x, y) P_p(y) P_q(x) dx dy`, where p goes with the rows. A volume has a third
/// factor. On one device, an image's bits do not depend on the other images, the threads or the chunking.
///
/// ```
/// use warpquad::{Device, Moments};
///
/// let two_images = [1u8, 3, 1, 3, 0, 0, 4, 4];
/// let moments = Moments::new(&[2, 2], 1)?.run(&Device::auto(), &two_images)?;
/// assert_eq!(moments, [2.0, 1.5, 0.0, 0.0, 2.0, 0.0, 3.0, 0.0]);
/// # Ok::<(), warpquad::Error>(())
/// ```
#[derive(Debug)]
pub struct Moments {
    shape: Vec<usize>,
    orders: usize,
    products: Products,
    multiply_adds: f64,
}

impl Moments {
    /// `shape` has 1 to 3 axes, the last fastest. Each axis gets the orders from 0 to `order`.
    pub fn new(shape: &[usize], order: usize) -> Result<Self> {
        check_order(order)?;
        let orders = order + 1;
        let multiply_adds = check_shapes(shape, &vec![orders; shape.len()])? / 2.0;
        let factor = |&len: &usize| {
            let share = |at: usize| if 2 * at + 1 == len { 0.5 } else { 1.0 } / len as f64;
            let weights = weights(orders, len.div_ceil(2), |at| Interval::pixel(at, len), share)?;
            Ok(Factor { len, outputs: orders, folded: true, weights })
        };
        let products = Products::new(shape.iter().product(), shape.iter().map(factor).collect::<Result<_>>()?);
        Ok(Self { shape: shape.into(), orders, products, multiply_adds })
    }

    /// Roughly how long one core takes over `images` images, for [`Device::for_work`].
    pub fn core_seconds(&self, images: usize) -> f64 {
        core_seconds(images as f64 * self.multiply_adds)
    }

    /// The moments of each image in turn, with the last axis's order fastest. Pixels are read in their own type.
    pub fn run<'a>(&self, device: &Device, images: impl Into<Array<'a>>) -> Result<Vec<f64>> {
        self.products.run(device, images.into())
    }

    /// The same into a slice or a [`DeviceArray`](crate::DeviceArray).
    pub fn run_into<'a, 'b>(
        &self,
        device: &Device,
        images: impl Into<Array<'a>>,
        out: impl Into<Output<'b, f64>>,
    ) -> Result<()> {
        self.products.run_into(device, images.into(), out.into())
    }

    /// The same for a view, such as a crop or one channel, which the CPU reads in place. It has the bits of its copy.
    pub fn run_view_into<'b>(&self, device: &Device, images: Strided, out: impl Into<Output<'b, f64>>) -> Result<()> {
        self.products.run_view_into(device, images, out.into())
    }

    /// Moments that do not depend on where a shape is, or how large. The images must be on the host.
    ///
    /// [-1, 1] is laid over the smallest square, or cube, that is centred on the centroid and holds every pixel that
    /// is not 0. An image with a negative value, or with nothing but zeros, gives [`Error::NoShape`].
    pub fn run_normalized<'a>(&self, device: &Device, images: impl Into<Array<'a>>) -> Result<Vec<f64>> {
        let (images, pixels) = (images.into(), self.shape.iter().product());
        let (count, each) = (count_items(images.len, pixels)?, self.orders.pow(self.shape.len() as u32));
        Device::cpu().backend(0.0, [images.place.gpu()])?;
        let (device, mut moments) = (device.for_work(self.core_seconds(2 * count)), zeros(count.saturating_mul(each))?);
        for (index, out) in moments.chunks_mut(each).enumerate() {
            let image = images.slice(index * pixels..(index + 1) * pixels);
            let extents = with_element_type!(image.element, E => Extent::of(image.on_host::<E>(), &self.shape));
            let extents = extents.ok_or(Error::NoShape { image: index })?;
            let radius = extents.iter().map(Extent::radius).fold(0.0, f64::max);
            let factors = extents.iter().map(|extent| extent.factor(self.orders, radius)).collect::<Result<_>>()?;
            Products::new(pixels, factors).run_into(&device, image, out.into())?;
        }
        Ok(moments)
    }
}

/// (2n+1) times the mean of P_n over each interval, times the interval's share of [-1, 1].
fn weights(
    orders: usize,
    count: usize,
    interval: impl Fn(usize) -> Interval + Sync,
    share: impl Fn(usize) -> f64,
) -> Result<Vec<f64>> {
    let mut table = means(&Cpu::default(), orders, count, interval)?;
    for (n, row) in table.chunks_mut(count).enumerate() {
        row.iter_mut().enumerate().for_each(|(at, mean)| *mean *= (2 * n + 1) as f64 * share(at));
    }
    Ok(table)
}

/// Where a shape lies along one axis, in pixels.
struct Extent {
    len: usize,
    support: std::ops::Range<usize>,
    /// From the start of the support, so that moving the shape changes no bit of it.
    centroid: f64,
}

impl Extent {
    fn of<E: Element>(image: &[E], shape: &[usize]) -> Option<Vec<Self>> {
        if !image.iter().all(|value| (0.0..f64::INFINITY).contains(&value.to_f64())) {
            return None;
        }
        let along = |axis: usize| {
            let (len, inner) = (shape[axis], shape[axis + 1..].iter().product());
            let mut masses = vec![0.0; len];
            for (run, at) in image.chunks(inner).zip((0..len).cycle()) {
                masses[at] += run.iter().map(|value| value.to_f64()).sum::<f64>();
            }
            let support = masses.iter().position(|&mass| mass > 0.0)?..masses.iter().rposition(|&mass| mass > 0.0)? + 1;
            let turning: f64 =
                masses[support.clone()].iter().zip(0..).map(|(mass, at)| mass * (f64::from(at) + 0.5)).sum();
            Some(Self { len, support, centroid: turning / masses.iter().sum::<f64>() })
        };
        (0..shape.len()).map(along).collect()
    }

    fn radius(&self) -> f64 {
        self.centroid.max(self.support.len() as f64 - self.centroid)
    }

    fn factor(&self, orders: usize, radius: f64) -> Result<Factor> {
        let interval = |at: usize| {
            let low = (at.clamp(self.support.start, self.support.end - 1) - self.support.start) as f64 - self.centroid;
            Interval::new(low, low + 1.0, radius)
        };
        let weights = weights(orders, self.len, interval, |at| f64::from(self.support.contains(&at)) / (2.0 * radius))?;
        Ok(Factor { len: self.len, outputs: orders, folded: false, weights })
    }
}
