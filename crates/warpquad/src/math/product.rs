//! Moments, their inverse and its set-up are all one operation: a matrix applied along each axis in turn.
//!
//! A step takes an item of shape (rows, len) to (outputs, rows). So it contracts the last axis and makes the new one
//! the first, and one step for each axis leaves the axes in their old order.

/// A matrix of `outputs` rows, to apply along an axis of `len` values.
#[derive(Debug, Clone)]
pub struct Factor {
    pub len: usize,
    pub outputs: usize,
    /// Whether row n is even or odd about the middle as n is. Only its first half is then stored, and it meets the
    /// sums or the differences of mirrored values, which halves the work. A middle value meets itself, and so has
    /// half its weight.
    pub folded: bool,
    pub weights: Vec<f64>,
}

impl Factor {
    /// How many weights each row stores.
    pub fn depth(&self) -> usize {
        if self.folded { self.len.div_ceil(2) } else { self.len }
    }

    /// Zero outside the matrix, so that back ends can pad it.
    pub fn weight(&self, output: usize, at: usize) -> f64 {
        if output < self.outputs && at < self.depth() { self.weights[output * self.depth() + at] } else { 0.0 }
    }

    /// Rows come in one class, or when folded in two: output = index × classes + class.
    pub fn classes(&self) -> usize {
        1 + usize::from(self.folded)
    }

    pub fn outputs_in_class(&self, class: usize) -> usize {
        if class < self.classes() { (self.outputs - class).div_ceil(self.classes()) } else { 0 }
    }
}

/// The size of an item before each step, and after the last.
pub fn sizes<'a>(item: usize, factors: impl IntoIterator<Item = &'a Factor>) -> Vec<usize> {
    let mut sizes = vec![item];
    for factor in factors {
        sizes.push(sizes[sizes.len() - 1] / factor.len * factor.outputs);
    }
    sizes
}
