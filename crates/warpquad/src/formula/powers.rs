//! Which constant powers are spelled in products and roots, and how.

/// Each product or quotient rounds once, so no real power between these errs by more than 5 ulps.
const LEAST_REAL: f64 = -4.0;
const MOST_REAL: f64 = 8.0;
/// Products also keep more digits than a complex power's polar form does, so they go further.
const MOST_COMPLEX: f64 = 64.0;

/// A power in terms of a lower one, whose exponent it holds.
#[derive(Clone, Copy)]
pub enum Spelling {
    One,
    Base,
    Root,
    Square(f64),
    TimesBase(f64),
    Reciprocal(f64),
}

impl Spelling {
    pub fn of_real(exponent: f64) -> Option<Self> {
        Self::of(exponent).filter(|_| (LEAST_REAL..=MOST_REAL).contains(&exponent))
    }

    pub fn of_complex(exponent: f64) -> Option<Self> {
        Self::of(exponent).filter(|_| exponent.abs() <= MOST_COMPLEX)
    }

    fn of(exponent: f64) -> Option<Self> {
        Some(match exponent {
            0.0 => Self::One,
            ..0.0 => Self::of(-exponent).map(|_| Self::Reciprocal(-exponent))?,
            0.5 => Self::Root,
            1.0 => Self::Base,
            _ if exponent % 2.0 == 0.0 => Self::Square(exponent / 2.0),
            _ if exponent % 2.0 == 1.0 || exponent == 1.5 => Self::TimesBase(exponent - 1.0),
            _ => return None,
        })
    }
}
