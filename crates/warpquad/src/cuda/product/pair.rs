//! Both steps of a product in one launch, for many small items. What passes between the steps would take longer to
//! store and load than the arithmetic takes, so it stays in shared memory. The order of additions is unchanged.

use bytemuck::bytes_of;

use super::step::{Job, Layout, source};
use crate::{
    cuda::{
        Gpu,
        tuning::{self, PRODUCT_SHARED_BYTES as SHARED_BYTES, PRODUCT_THREADS as THREADS},
    },
    error::Result,
};

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    layouts: [Layout<'a>; 2],
    items_in_block: usize,
    /// How far apart the rows between the steps start. The gap spreads them over the banks.
    pitch: usize,
}

impl<'a> Pair<'a> {
    /// `None` unless the steps suit items of `item` values.
    pub fn new(layouts: &[Layout<'a>], item: usize) -> Option<Self> {
        let layouts @ [first, second]: [Layout; 2] = layouts.try_into().ok()?;
        let pitch = second.factor.len + 2;
        let fitting = SHARED_BYTES / (first.factor.outputs * pitch * size_of::<f64>());
        let items_in_block = fitting.min(tuning::PRODUCT_PAIR_ROWS / second.factor.len);
        let fits = items_in_block > 0 && item == first.factor.len * second.factor.len;
        let is_plain = layouts.iter().all(|layout| layout.groups == 1 && layout.split == 1 && !layout.is_small);
        (fits && is_plain).then_some(Self { layouts, items_in_block, pitch })
    }

    pub fn launch(self, gpu: &Gpu, [first, second]: [Job; 2]) -> Result<()> {
        let steps = [self.layouts[0].step(first.from, 1), self.layouts[1].step(0, 1)];
        let source = || source(&steps, tuning::product_pair_resident_blocks(steps[0].tiles().max(steps[1].tiles())));
        let kernel = gpu.context.kernel(c"product", (THREADS, SHARED_BYTES), steps, source)?;
        let (items, pitch) = (self.items_in_block as u64, self.pitch as u64);
        let own = [
            Job { rows: items * u64::from(second.len), out_pitch: pitch, ..first },
            Job { rows: items * u64::from(first.outputs), in_pitch: pitch, ..second },
        ];
        let arguments = [bytes_of(&own[0]), bytes_of(&own[1]), bytes_of(&first.rows)];
        // SAFETY: the arguments follow the kernel's signature, and shared memory holds what a block's items pass on.
        unsafe { kernel.launch(first.rows.div_ceil(own[0].rows) as usize, &arguments) }
    }
}
