//! The one order of additions for sums and prefix sums. `kernels/scan.cu` follows the same steps.
//!
//! A line is cut into *tiles* of 512 *strips* of 128 bytes, and everything is added in a [`Wide`] type.
//!
//! 1. A strip's total adds every fourth term in turn, then the four results as (0 + 2) + (1 + 3).
//! 2. A tile's total adds its strips pairwise, as a binary tree. Missing terms count as zeros.
//! 3. Tiles are added in order, by [`Wide::followed_by`]. That gives the sum, and each tile's base.
//! 4. Down the tree, a left child has its parent's base, and a right child that plus the left child's total.
//!    A left child's *end* is its sibling's base, rounded; a right child has its parent's end.
//! 5. A strip adds its terms to its base in order, and rounds each prefix. Its last prefix is its end, and the
//!    line's last prefix is the sum.
//!
//! Adding a non-negative total never lowers a base, but two routes to one prefix may round differently. So in a tile
//! without negative terms, no prefix or end may pass the end of a node that holds it. Then no prefix decreases.
//!
//! A line no longer than a strip is simply added in order.

use super::{
    array::{Element, ElementType},
    wide::{Pair, Wide},
};

pub const STRIP_BYTES: usize = 128;
pub const STRIPS: usize = 512;
/// A strip has so many *chains*, each of every fourth term.
pub const CHAINS: usize = 4;

/// A long sum or scan may be cut at any multiple of this many terms without changing its bits.
pub const PIECE: usize = STRIPS * STRIP_BYTES / size_of::<f32>();

/// A float of 16 bits. An f32 holds either kind exactly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Half {
    /// IEEE's, with 11 significant bits.
    Float16,
    /// The upper half of an f32.
    Bfloat16,
}

/// The type of a sum: f32, f64, i64 or u64.
pub trait Total: Element + Default {
    #[doc(hidden)]
    type Wide: Wide<Self>;
    #[doc(hidden)]
    const STRIP: usize = STRIP_BYTES / size_of::<Self>();
    #[doc(hidden)]
    const TILE: usize = STRIPS * Self::STRIP;

    /// Exact when this is the element's own total type.
    #[doc(hidden)]
    fn of<E: Element>(element: E) -> Self;

    /// One NaN stands for all, since processors differ in which they make.
    #[doc(hidden)]
    fn canonical(self) -> Self {
        self
    }
}

macro_rules! totals {
    ($($total:ty: $wide:ty, $through:ident $(, $nan:expr)?;)+) => {$(
        impl Total for $total {
            type Wide = $wide;

            #[inline(always)]
            fn of<E: Element>(element: E) -> Self {
                element.$through() as Self
            }

            $(#[inline(always)]
            fn canonical(self) -> Self {
                if self.is_nan() { $nan } else { self }
            })?
        }
    )+};
}
totals! {
    f32: f64, to_f64, f32::from_bits(0x7fc0_0000);
    f64: Pair, to_f64, f64::from_bits(0x7ff8 << 48);
    i64: i128, to_i128;
    u64: i128, to_i128;
}

/// An element with the type of its sums: floats keep theirs, and integers widen to 64 bits.
pub trait Summable: Element {
    /// The type of a sum of these.
    type Total: Total;
}

macro_rules! summables {
    ($($element:ty: $total:ty),+) => {$(impl Summable for $element { type Total = $total; })+};
}
summables!(f32: f32, f64: f64, i32: i64, i64: i64, u8: u64, u16: u64, u32: u64, u64: u64);

impl ElementType {
    /// The type of a sum of these.
    pub fn total(self) -> Self {
        crate::with_element_type!(self, T => <T as Summable>::Total::TYPE)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    Sum,
    Inclusive,
    Exclusive,
}

/// Terms in the shape (outer, length, inner), added along the middle axis.
#[derive(Debug, Clone, Copy)]
pub struct Lines {
    pub outer: usize,
    pub length: usize,
    pub inner: usize,
}

impl Lines {
    pub fn count(self) -> usize {
        self.outer * self.inner
    }

    pub fn terms(self) -> usize {
        self.count() * self.length
    }

    /// How many results each line has.
    pub fn results_each(self, mode: Mode) -> usize {
        if mode == Mode::Sum { 1 } else { self.length }
    }
}

/// What is to be added, apart from the terms themselves.
#[derive(Debug, Clone, Copy)]
pub struct Task<T: Total> {
    pub lines: Lines,
    pub mode: Mode,
    /// For a single line, the total of the whole tiles that came before these terms.
    pub carry: Option<T::Wide>,
    /// Whether the caller will use [`Ended::carry`]. Only a single line of whole tiles has one.
    pub wants_carry: bool,
}

impl<T: Total> Task<T> {
    /// Whether its lines neither began before it nor go on after.
    pub fn is_whole(&self) -> bool {
        self.carry.is_none() && !self.wants_carry
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Ended<W> {
    pub carry: W,
    /// Whether an integer result did not fit.
    pub overflowed: bool,
}
