//! Sums of integers. They are exact in any order, so they need no tree.

use bytemuck::cast;

use super::strip::prefixes;
use crate::math::{
    array::ElementType,
    scan::{Mode, Total},
    wide::Wide,
};

/// A sum of fewer than 2^32 integers: modulo 2^64, and that of their upper halves.
#[derive(Clone, Copy, Default)]
pub struct Halves {
    pub wrapped: u64,
    pub upper: i64,
}

impl Halves {
    #[inline(always)]
    pub fn with_term<T: Total>(self, term: T) -> Self {
        let upper =
            if T::TYPE == ElementType::I64 { cast::<_, i64>(term) >> 32 } else { (cast::<_, u64>(term) >> 32) as i64 };
        Self { wrapped: self.wrapped.wrapping_add(cast(term)), upper: self.upper.wrapping_add(upper) }
    }

    #[inline(always)]
    pub fn wide<T: Total>(self) -> T::Wide {
        cast((i128::from(self.upper) << 32) + i128::from(self.wrapped.wrapping_sub((self.upper as u64) << 32)))
    }
}

#[inline(always)]
pub fn total<T: Total>(terms: &[T]) -> T::Wide {
    terms.iter().fold(Halves::default(), |sum, &term| sum.with_term(term)).wide::<T>()
}

/// The sum modulo 2^64, and a word whose top bit says that it overflowed.
#[inline(always)]
pub fn checked_sum<T: Total>(a: T, b: T) -> (T, u64) {
    let (a, b): (u64, u64) = (cast(a), cast(b));
    let sum = a.wrapping_add(b);
    (cast(sum), if T::TYPE == ElementType::I64 { (a ^ sum) & (b ^ sum) } else { (a & b) | ((a | b) & !sum) })
}

/// False if a prefix does not fit.
#[inline(always)]
pub fn scan<T: Total>(terms: &[T], base: T::Wide, mode: Mode, out: &mut [T]) -> bool {
    let (mut sum, skipped): (u64, _) = (cast(base.rounded()), usize::from(mode == Mode::Exclusive));
    out[0] = cast(sum);
    let ((eights, rest), (of_eights, of_rest)) = (out[skipped..].as_chunks_mut::<8>(), terms.as_chunks::<8>());
    let mut add = |out: &mut [T], terms: &[T]| {
        for (out, &term) in out.iter_mut().zip(terms) {
            sum = sum.wrapping_add(cast(term));
            *out = cast(sum);
        }
    };
    eights.iter_mut().zip(of_eights).for_each(|(out, terms)| add(out, terms));
    add(rest, of_eights.get(eights.len()).map_or(of_rest, |own| own));

    // The sizes of the terms, which are now in the cache, mostly show that no prefix can have left 64 bits.
    let size = |term: T| if T::TYPE == ElementType::I64 { cast::<_, i64>(term).unsigned_abs() } else { cast(term) };
    let largest = terms.iter().fold(0, |all, &term| all | size(term));
    cast::<_, i128>(base).unsigned_abs() + u128::from(largest) * terms.len() as u128 <= i64::MAX as u128
        || prefixes(terms, base, mode, out)
}
