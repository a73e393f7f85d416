//! A matrix for each axis, made ready for either back end.

use std::sync::OnceLock;

use super::{
    device::{Backend, Device},
    results::{check_output, zeros},
};
use crate::{
    cpu::{self, Cpu, Source, product::Panels},
    cuda::{self, Uploaded},
    error::{Error, Result},
    math::{
        array::{Array, Output},
        legendre::{Interval, MAX_SIDE, checked_size},
        product::{Factor, sizes},
        strided::{Strided, gather},
    },
    with_element_type,
};

#[derive(Debug)]
pub struct Products {
    /// The last axis comes first.
    steps: Vec<(Factor, OnceLock<Panels>, Uploaded)>,
    item: usize,
    result: usize,
}

/// The means of P_0 to P_(orders - 1) over each interval, with a row for each order.
pub fn means(cpu: &Cpu, orders: usize, count: usize, interval: impl Fn(usize) -> Interval + Sync) -> Result<Vec<f64>> {
    let mut table = zeros(checked_size("a table", &[orders, count])?)?;
    cpu::legendre::over_intervals(cpu, count, interval, &mut table);
    Ok(table)
}

/// Refuses shapes that are empty, or too large at any step from one to the other. Gives the multiply-adds for an item.
pub fn check_shapes(from: &[usize], to: &[usize]) -> Result<f64> {
    if !(1..=3).contains(&from.len()) || from.len() != to.len() || from.iter().chain(to).any(|&len| len == 0) {
        return Err(Error::Input(format!(
            "an image has 1 to 3 axes, none of them empty, so {from:?} cannot become {to:?}"
        )));
    }
    if let Some(len) = from.iter().chain(to).find(|&&len| len > MAX_SIDE) {
        return Err(Error::Input(format!("an axis of {len} pixels is too long; the limit is {MAX_SIDE}")));
    }
    let (mut shape, mut work) = (from.to_vec(), 0.0);
    checked_size("an array", from)?;
    for axis in (0..from.len()).rev() {
        shape[axis] = to[axis];
        checked_size("a table", &[from[axis], to[axis]])?;
        work += (checked_size("an array", &shape)? * from[axis]) as f64;
    }
    Ok(work)
}

/// Roughly the seconds that one core takes over so many multiply-adds.
pub fn core_seconds(multiply_adds: f64) -> f64 {
    0.05e-9 * multiply_adds
}

impl Products {
    /// Applies `factors` to the last axes of items that have `item` values.
    pub fn new(item: usize, factors: Vec<Factor>) -> Self {
        let result = sizes(item, factors.iter().rev())[factors.len()];
        Self {
            steps: factors.into_iter().rev().map(|factor| (factor, OnceLock::new(), Uploaded::default())).collect(),
            item,
            result,
        }
    }

    pub fn run(&self, device: &Device, items: Array) -> Result<Vec<f64>> {
        let mut results = zeros(count_items(items.len, self.item)?.saturating_mul(self.result))?;
        self.run_into(device, items, (&mut results).into())?;
        Ok(results)
    }

    pub fn run_into(&self, device: &Device, items: Array, out: Output<f64>) -> Result<()> {
        self.of_source(device, (items, None), out)
    }

    pub fn run_view_into(&self, device: &Device, items: Strided, out: Output<f64>) -> Result<()> {
        match (items.as_stored(), items.array.place.gpu()) {
            (Some(array), _) => self.run_into(device, array, out),
            (_, None) => self.of_source(device, (items.array, Some(items)), out),
            _ => Err(Error::Input("images on a GPU must be in C order".into())),
        }
    }

    /// The items are the array, or that `view` of it.
    fn of_source(&self, device: &Device, (items, view): (Array, Option<Strided>), out: Output<f64>) -> Result<()> {
        let count = count_items(view.map_or(items.len, |view| view.count), self.item)?;
        check_output(out.len, count.saturating_mul(self.result))?;
        let factors = || self.steps.iter().map(|step| &step.0);
        let work: f64 =
            factors().zip(&sizes(self.item, factors())[1..]).map(|(factor, size)| (factor.depth() * size) as f64).sum();
        match device.backend(core_seconds(count as f64 * work), [items.place.gpu(), out.place.gpu()])? {
            _ if count == 0 => {}
            Backend::Cpu(cpu) => {
                let steps: Vec<_> = self
                    .steps
                    .iter()
                    .map(|(factor, panels, _)| (factor, panels.get_or_init(|| Panels::new(factor))))
                    .collect();
                cpu::product::run(
                    cpu,
                    &steps,
                    (view.map_or(Source::Stored(items), Source::Strided), self.item),
                    out.on_host(),
                );
            }
            Backend::Gpu(gpu) if let Some(view) = view => with_element_type!(items.element, E => {
                let mut copy = zeros::<E>(view.count)?;
                gather(&view, 0, &mut copy, |value: E| value);
                self.run_into(&Device::Gpu(gpu), (&copy).into(), out)?;
            }),
            Backend::Gpu(gpu) => {
                let steps: Vec<_> = self.steps.iter().map(|(factor, _, uploaded)| (factor, uploaded)).collect();
                cuda::product::run(&gpu, &steps, (items, self.item), out)?;
            }
        }
        Ok(())
    }
}

pub fn count_items(values: usize, item: usize) -> Result<usize> {
    let count = values.is_multiple_of(item).then(|| values / item);
    count.ok_or_else(|| Error::Input(format!("{values} values are not whole arrays of {item}")))
}
