//! A matrix along each axis, on the GPU.
//!
//! The order of additions depends on the axis's length and the element type alone.

mod pair;
mod step;

use pair::Pair;
use step::{Job, Layout};

use super::{
    Gpu, Uploaded,
    context::Workspace,
    transfer::{self, Part},
    tuning,
};
use crate::{
    error::Result,
    math::{
        array::{Array, ElementType, Output, Place},
        product::{Factor, sizes},
        rows::{Column, Values, ranges},
    },
};

/// Takes each item of `item` values through the steps.
pub fn run(gpu: &Gpu, steps: &[(&Factor, &Uploaded)], (items, item): (Array, usize), out: Output<f64>) -> Result<()> {
    let sizes = sizes(item, steps.iter().map(|step| step.0));
    let (mut layouts, mut weights) = (Vec::new(), Vec::new());
    for (index, (factor, uploaded)) in steps.iter().enumerate() {
        let element = if index == 0 { items.element } else { ElementType::F64 };
        let small = Layout::new(factor, element, true);
        let is_small = small.blocks(items.len / item * sizes[index] / factor.len, 1) <= 2 * gpu.info().multiprocessors;
        let layout = if is_small { small } else { Layout::new(factor, element, false) };
        weights.push(uploaded.on(gpu, 2 * layout.run + usize::from(is_small), || layout.weights())?);
        layouts.push(layout);
    }
    let pair = Pair::new(&layouts, item);
    let between = sizes[1..steps.len()].iter().max().filter(|_| pair.is_none()).copied().unwrap_or(0);
    let result = sizes[steps.len()];

    let columns = [Column { values: Values::Stored(items), first: 0, repeat: 1 }];
    let result_bytes = if out.place.gpu().is_some() { 0 } else { size_of::<f64>() };
    let fitting =
        [transfer::chunk_rows(gpu, &columns, 0) / item, transfer::chunk_rows(gpu, &[], result_bytes) / result];
    let at_once = fitting[0].min(fitting[1]).min(tuning::PRODUCT_VALUES_BETWEEN_STEPS / between.max(1)).max(1);
    let parts = ranges(items.len / item, at_once)
        .map(|some| Part { rows: some.start * item..some.end * item, out: some.start * result..some.end * result });
    let mut held = gpu.context.workspace()?;
    let Workspace { staging, scratch, .. } = held.parts();
    staging.run(gpu, (&columns, out), parts, |chunk| {
        let (count, column) = (chunk.rows / item, chunk.columns[0]);
        let Values::Stored(Array { place: Place::Gpu { address, .. }, .. }) = column.values else {
            unreachable!("staged")
        };
        let mut from = address + (column.first * items.element.size()) as u64;
        let job = |index: usize| layouts[index].job(&weights[index], count, sizes[index] / layouts[index].factor.len);
        if let Some(pair) = pair {
            return pair.launch(gpu, [Job { from, ..job(0) }, Job { out: chunk.out, ..job(1) }]);
        }
        // Steps write to two halves of the scratch space in turn.
        let half = (count * between * size_of::<f64>()).next_multiple_of(256);
        let scratch = scratch.of(gpu, half * (steps.len() - 1).min(2))?.address;
        for (index, layout) in layouts.iter().enumerate() {
            let out = if index + 1 == steps.len() { chunk.out } else { scratch + (index % 2 * half) as u64 };
            layout.launch(gpu, Job { from, out, ..job(index) })?;
            from = out;
        }
        Ok(())
    })
}

#[cfg(test)]
pub mod tests {
    use super::{step::source, *};
    use crate::cuda::compile::Source;

    pub fn sources() -> Vec<Source> {
        let cases =
            [(ElementType::U8, true, 1024, 41), (ElementType::F32, true, 7, 1), (ElementType::F64, false, 300, 200)];
        let steps = cases.map(|(element, folded, len, outputs)| {
            Layout::new(&Factor { len, outputs, folded, weights: vec![] }, element, len == 300).step(0, 1)
        });
        [&steps[..1], &steps[1..2], &steps[2..], &steps[1..]].map(|steps| source(steps, 2)).into()
    }
}
