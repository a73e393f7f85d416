//! The one error type.

use std::{fmt, ops::Range};

use unicode_width::UnicodeWidthStr;

/// The result of a call into warpquad.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call did nothing, or stopped.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A mistake in a formula, or a name in it that has no value.
    #[error(transparent)]
    Formula(#[from] FormulaError),
    /// Arguments that do not fit together, or lie past a stated limit.
    #[error("{0}")]
    Input(String),
    /// A fixed rule was asked to cover an infinite range; `row` is known when the limit varies.
    #[error(
        "a limit is infinite, and a fixed Gauss-Legendre rule needs a finite range; integrate to a tolerance instead"
    )]
    InfiniteLimit {
        /// The first such row, from 0.
        row: Option<usize>,
    },
    /// An integer sum or prefix does not fit in 64 bits.
    #[error("overflow: the sum does not fit in a{} 64-bit integer", if *signed { " signed" } else { "n unsigned" })]
    Overflow {
        /// Whether the sum is an i64 or a u64.
        signed: bool,
    },
    /// An image cannot be centred and scaled.
    #[error("there is no shape to normalize: some pixels must be above 0, and none negative or not finite")]
    NoShape {
        /// Which image of the batch, from 0.
        image: usize,
    },
    /// The job was told to stop; see [`watched`](crate::watched).
    #[error("the job was stopped")]
    Stopped,
    /// No GPU can be used; the text says why and what to install.
    #[error("no usable GPU: {0}")]
    NoGpu(String),
    /// The GPU has too little free memory.
    #[error("the GPU is out of memory while {0}; free some of it, or use the CPU")]
    OutOfMemory(String),
    /// The CUDA driver or NVRTC reported a fault.
    #[error("GPU fault: {0}")]
    Gpu(String),
}

/// A mistake at a place in a formula. It displays as one line, then the formula with a caret under the place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct FormulaError {
    /// What is wrong, on one line.
    pub message: String,
    /// The whole formula.
    pub text: String,
    /// The bytes of `text` at fault.
    pub span: Range<usize>,
}

impl FormulaError {
    pub(crate) fn new(text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), text: text.to_owned(), span }
    }
}

impl fmt::Display for FormulaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CONTEXT_BYTES: usize = 60;
        let Self { message, text, span } = self;
        let from = text.floor_char_boundary(span.start.saturating_sub(CONTEXT_BYTES));
        let end = text.ceil_char_boundary(span.end.min(span.start + CONTEXT_BYTES));
        let to = text.ceil_char_boundary(end + CONTEXT_BYTES);
        let shown = |part: Range<usize>| text[part].replace(char::is_control, " ");
        let ellipsis = |cut: bool| if cut { "..." } else { "" };

        let before = ellipsis(from > 0).to_owned() + &shown(from..span.start);
        let (place, after) = (shown(span.start..end), shown(end..to));
        writeln!(f, "{message}\n  {before}{place}{after}{}", ellipsis(to < text.len()))?;
        write!(f, "  {}{}", " ".repeat(before.width()), "^".repeat(place.width().max(1)))
    }
}
