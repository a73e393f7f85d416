//! What adaptive integration is asked for, and what it answers.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use crate::error::{Error, Result};

/// How near the true value an integral must be, and how much work it may take.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Tolerance {
    pub(crate) relative: f64,
    pub(crate) absolute: f64,
    pub(crate) evaluations: u64,
}

impl Default for Tolerance {
    /// A relative tolerance of 1e-8 and no absolute one.
    fn default() -> Self {
        Self { relative: Self::DEFAULT_RELATIVE, absolute: 0.0, evaluations: Self::DEFAULT_EVALUATIONS as u64 }
    }
}

impl Tolerance {
    /// The relative tolerance unless another is given.
    pub const DEFAULT_RELATIVE: f64 = 1e-8;
    /// The work that a row may take unless more is allowed: enough for some 50,000 oscillations.
    pub const DEFAULT_EVALUATIONS: usize = 1_000_000;
    /// The most work that a row can be allowed.
    pub const MAX_EVALUATIONS: usize = 100_000_000;

    /// An error of at most max(`atol`, `rtol` × the size of the true value).
    pub fn new(rtol: f64, atol: f64) -> Result<Self> {
        for (name, value) in [("rtol", rtol), ("atol", atol)] {
            let fault = match value {
                _ if value.is_nan() => "it is not a number",
                ..0.0 => "an error cannot be below 0",
                f64::INFINITY => "it is beyond the range of f64, and any value would pass",
                _ => continue,
            };
            return Err(Error::Input(format!("{name} cannot be {value:e}: {fault}")));
        }
        if rtol < f64::EPSILON && atol == 0.0 {
            let reason = "f64 keeps about 16 digits, so ask for 2.3e-16 or more, or give an atol";
            return Err(Error::Input(format!("rtol cannot be {rtol:e}: {reason}")));
        }
        Ok(Self { relative: rtol, absolute: atol, ..Self::default() })
    }

    /// The error that an integral of this size may have.
    pub fn at(&self, value: f64) -> f64 {
        self.absolute.max(self.relative * value.abs())
    }

    /// The same, with a row giving up after about this many evaluations of its integrand.
    pub fn with_evaluations(self, evaluations: usize) -> Result<Self> {
        if !(100..=Self::MAX_EVALUATIONS).contains(&evaluations) {
            return Err(Error::Input(format!(
                "the evaluations for a row must be from 100 to {}",
                Self::MAX_EVALUATIONS
            )));
        }
        Ok(Self { evaluations: evaluations as u64, ..self })
    }
}

/// The status `Rounding` promises an error of at most this share of the integral of |f|.
pub const ROUNDING_SHARE: f64 = 1e-12;

/// Which stages a job runs. The ordinary one alone marks the rows that it defers.
#[derive(Clone, Copy, PartialEq)]
pub enum Stages {
    Ordinary,
    All,
    /// All, and a GPU is given both kernels without a wait to see whether a row needs the second.
    Queued,
}

/// What an [`Integral`] promises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// The value is within the tolerance.
    Ok,
    /// Rounding keeps f64 from the tolerance. The value is within its error, which is at most 1e-12 of the integral
    /// of the integrand's absolute value.
    Rounding,
    /// The value is a best effort, and its error an estimate.
    Unconverged,
    /// No finite integral appears to exist.
    Divergent,
    /// There is a NaN in a limit, in a parameter, or over part of the range.
    Invalid,
}

impl Status {
    /// Every status, in the order of their numbers.
    pub const ALL: [Self; 5] = [Self::Ok, Self::Rounding, Self::Unconverged, Self::Divergent, Self::Invalid];

    /// Whether it is `Ok` or `Rounding`.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Ok | Self::Rounding)
    }

    /// The word in lower case.
    pub fn name(self) -> &'static str {
        ["ok", "rounding", "unconverged", "divergent", "invalid"][self as usize]
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One row's result. Read its status before its value.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Integral {
    /// NaN for a divergent or an invalid row.
    pub value: f64,
    /// How far the true value may be. On a proved row this is a bound on the truncation error plus an estimate of rounding.
    pub error: f64,
    /// The work that it took, counted in evaluations of the integrand.
    pub evaluations: u32,
    pub(crate) status: u16,
    pub(crate) proved: u16,
}

impl Integral {
    /// What the value promises.
    pub fn status(&self) -> Status {
        Status::ALL.get(self.status as usize).copied().unwrap_or(Status::Invalid)
    }

    /// Whether the row is a success, and a theorem bounds the truncation error of every panel and every tail.
    pub fn is_proved(&self) -> bool {
        self.proved != 0
    }

    /// The value, if the row is a success.
    pub fn success(&self) -> Option<f64> {
        self.status().is_success().then_some(self.value)
    }

    /// It stands for the first part of a deferred row. `kernels/adaptive.cu` has the same word.
    pub(crate) const DEFERRED: Self =
        Self { value: f64::NAN, error: f64::NAN, evaluations: 0, status: u16::MAX, proved: 0 };

    pub(crate) fn is_deferred(&self) -> bool {
        self.status == Self::DEFERRED.status
    }

    pub(crate) fn failures(integrals: &[Self]) -> usize {
        integrals.iter().filter(|integral| integral.status > Status::Rounding as u16).count()
    }
}

impl Default for Integral {
    /// An invalid row.
    fn default() -> Self {
        Self { value: f64::NAN, error: f64::NAN, evaluations: 0, status: Status::Invalid as u16, proved: 0 }
    }
}

impl fmt::Debug for Integral {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:e} ± {:.1e} ({}, {} evaluations)", self.value, self.error, self.status(), self.evaluations)
    }
}

/// How one row was integrated.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    /// The result.
    pub integral: Integral,
    /// The lesser limit and the greater.
    pub limits: [f64; 2],
    /// The limits and the breakpoints between them, ascending, as far as the row got.
    pub cuts: Vec<f64>,
    /// The panels that make up the value, in the order of their use.
    pub panels: Vec<TracedPanel>,
    /// The place that made the row fail, where one did.
    pub trouble: Option<f64>,
}

/// A stretch of the range.
#[derive(Debug, Clone, Copy)]
pub struct TracedPanel {
    /// The limit or the breakpoint from which it is measured.
    pub anchor: f64,
    /// The end nearer to the anchor.
    pub near: f64,
    /// The other end.
    pub far: f64,
    /// What it adds to the value.
    pub value: f64,
    /// What it adds to the error.
    pub error: f64,
    /// False if it was passed over, with a bound from the formula as its error.
    pub is_sampled: bool,
}

impl TracedPanel {
    /// The point at some `share` of the way from the near end, in log distance from the anchor if the panel is wide.
    pub fn at(&self, share: f64) -> f64 {
        let (near, far) = (self.near - self.anchor, self.far - self.anchor);
        let is_wide = near != 0.0 && far / near > 2.0;
        let offset = if is_wide { near * (far / near).min(f64::MAX).powf(share) } else { near + (far - near) * share };
        self.anchor + offset
    }
}
