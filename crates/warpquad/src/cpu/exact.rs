//! Sums of integers. They are exact in any order, so they need no tree.

use bytemuck::cast;
use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{
    simd::{PAGE_BYTES, WIDTH, prefetch},
    strip::prefixes,
};
use crate::math::{
    array::{Element, ElementType},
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

/// An integer's lowest 64 bits.
#[inline(always)]
pub fn word<E: Element>(term: E) -> u64 {
    term.to_i128() as u64
}

/// Of a tile of integers with fewer than 64 bits. For 16 bits or fewer, 32 hold the sum.
#[simd]
pub fn narrow_total<S: Simd, E: Element, T: Total>(_: S, terms: &[E]) -> T {
    T::of(match size_of::<E>() {
        ..=2 => terms.iter().fold(0u32, |sum, &term| sum.wrapping_add(word(term) as u32)).into(),
        _ => terms.iter().fold(0u64, |sum, &term| sum.wrapping_add(word(term))),
    })
}

/// The sum modulo 2^64, and a word whose top bit says that it overflowed.
#[inline(always)]
pub fn checked_sum<T: Total>(a: T, b: T) -> (T, u64) {
    let (a, b): (u64, u64) = (cast(a), cast(b));
    let sum = a.wrapping_add(b);
    (cast(sum), if T::TYPE == ElementType::I64 { (a ^ sum) & (b ^ sum) } else { (a & b) | ((a | b) & !sum) })
}

/// The sum after the last term, and whether every prefix fits.
#[inline(always)]
pub fn scan<T: Total>(terms: &[T], base: T::Wide, mode: Mode, out: &mut [T]) -> (T::Wide, bool) {
    match scan_in_64_bits(terms, base, mode, out) {
        Some(end) => (end, true),
        None => (base.plus(total(terms)), prefixes(terms, base, mode, out)),
    }
}

/// The sum after the last term. `None` as soon as a sum does not fit.
pub fn scan_in_64_bits<E: Element, T: Total>(terms: &[E], base: T::Wide, mode: Mode, out: &mut [T]) -> Option<T::Wide> {
    let mut sum = base.fits().then(|| base.rounded())?;
    let plus = |a: T, b: E| match T::TYPE {
        ElementType::I64 => cast::<_, i64>(a).checked_add(word(b) as i64).map(cast::<_, T>),
        _ => cast::<_, u64>(a).checked_add(word(b)).map(cast::<_, T>),
    };
    out[0] = sum;
    let out = &mut out[usize::from(mode == Mode::Exclusive)..];
    let (terms, last) = terms.split_at(out.len());
    let mut add = |out: &mut [T], terms: &[E]| {
        for (out, &term) in out.iter_mut().zip(terms) {
            sum = plus(sum, term)?;
            *out = sum;
        }
        Some(())
    };
    let ((lines, rest), (of_lines, of_rest)) = (out.as_chunks_mut::<WIDTH>(), terms.as_chunks::<WIDTH>());
    for (out, terms) in lines.iter_mut().zip(of_lines) {
        prefetch(terms, PAGE_BYTES / size_of::<E>());
        prefetch(out, PAGE_BYTES / size_of::<T>());
        add(out, terms)?;
    }
    add(rest, of_rest)?;
    last.iter().copied().try_fold(sum, plus).map(|end| T::Wide::default().with_term(end))
}
