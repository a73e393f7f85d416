//! The variables of a machine, for a row in each lane.

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::{scratch::Scratch, simd::WIDTH};

pub struct Memory {
    values: Scratch,
    pub lanes: usize,
}

impl Memory {
    pub fn new(variables: usize, lanes: usize) -> Self {
        // An odd number of cache lines keeps the variables of one lane out of each other's sets.
        let lanes = if lanes > WIDTH { (lanes.div_ceil(WIDTH) | 1) * WIDTH } else { lanes };
        Self { values: Scratch::filled((variables * lanes).div_ceil(WIDTH), f64::NAN), lanes }
    }

    #[inline(always)]
    pub fn of(&self, variable: usize) -> &[f64] {
        &must_cast_slice(&self.values)[variable * self.lanes..][..self.lanes]
    }

    #[inline(always)]
    pub fn of_mut(&mut self, variable: usize) -> &mut [f64] {
        &mut must_cast_slice_mut(&mut self.values)[variable * self.lanes..][..self.lanes]
    }
}
