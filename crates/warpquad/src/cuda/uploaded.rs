//! A table that is uploaded once to each card that uses it.

use std::sync::{Arc, Mutex};

use super::{Gpu, context::lock, driver::Buffer};
use crate::error::Result;

#[derive(Debug, Default)]
pub struct Uploaded(Mutex<Vec<(CardAndLayout, Arc<Buffer>)>>);

type CardAndLayout = (usize, usize);

impl Uploaded {
    /// The table in the given `layout`, which `arrange` makes if this card does not have it yet.
    pub(super) fn on(&self, gpu: &Gpu, layout: usize, arrange: impl FnOnce() -> Vec<f64>) -> Result<Arc<Buffer>> {
        let (mut uploaded, key) = (lock(&self.0), (gpu.info().ordinal, layout));
        if let Some((_, buffer)) = uploaded.iter().find(|(own, _)| *own == key) {
            return Ok(buffer.clone());
        }
        let buffer = Arc::new(gpu.upload(bytemuck::cast_slice(&arrange()))?);
        uploaded.push((key, buffer.clone()));
        Ok(buffer)
    }
}
