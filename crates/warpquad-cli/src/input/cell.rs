//! Numbers as files spell them.

use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// Spreadsheets separate with semicolons where the comma marks decimals, and there a point groups thousands.
    pub fn usual_with(separator: u8) -> Self {
        if separator == b';' { Self::Comma } else { Self::Point }
    }

    /// Why a number with this mark cannot be read, when it is not the usual one and no other number settles it.
    pub fn doubt(self) -> &'static str {
        match self {
            Self::Comma => "may have a comma for decimals or for thousands; save the numbers with points",
            Self::Point => {
                "may have a point for decimals or for thousands; separate the cells with commas, and group no digits"
            }
        }
    }
}

pub fn number(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    if mark == DecimalMark::Point
        && let Ok(value) = fast_float2::parse(cell.trim_ascii())
    {
        return Some(value);
    }
    let text = str::from_utf8(cell).ok()?.trim().replace('−', "-");
    match mark {
        DecimalMark::Point => fast_float2::parse(text).ok(),
        DecimalMark::Comma if text.contains('.') => None,
        DecimalMark::Comma => fast_float2::parse(text.replace(',', ".")).ok(),
    }
}

pub fn is_number(cell: &[u8]) -> bool {
    number(cell, DecimalMark::Point).or_else(|| number(cell, DecimalMark::Comma)).is_some()
}

/// Digits alone, with or without a sign. Minus zero is a float.
pub fn is_whole(cell: &[u8]) -> bool {
    match cell.trim_ascii() {
        [b'-', digits @ ..] => digits.iter().all(u8::is_ascii_digit) && digits.iter().any(|&digit| digit != b'0'),
        [b'+', digits @ ..] | digits => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
    }
}

pub fn integer<T: std::str::FromStr>(cell: &[u8]) -> Option<T> {
    str::from_utf8(cell.trim_ascii()).ok().filter(|_| is_whole(cell))?.parse().ok()
}

/// The mark of a number that has one.
pub fn mark(cell: &[u8]) -> Option<DecimalMark> {
    let mark = if *cell.iter().find(|byte| matches!(byte, b'.' | b','))? == b'.' {
        DecimalMark::Point
    } else {
        DecimalMark::Comma
    };
    number(cell, mark).map(|_| mark)
}

/// Whether the mark might only group thousands, as in 1,234.
pub fn may_be_grouped(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    let digits =
        &cell[cell.iter().position(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b',')).unwrap_or(0)..];
    (5..=7).contains(&digits.len())
        && matches!(digits[0], b'1'..=b'9')
        && digits.iter().rev().enumerate().all(|(from_end, byte)| byte.is_ascii_digit() != (from_end == 3))
}

/// Whether a point might only divide an item number, a time or a date, as in 1.2, 08.30 or 12.2024.
pub fn may_be_label(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    let is_plain = cell.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    is_plain && cell.len() <= "12.2024".len() && !cell.starts_with(b"0.")
}

/// A number with a decimal comma gets a point; any other text stays as it is.
pub fn with_decimal_point(cell: &[u8]) -> Cow<'_, [u8]> {
    match mark(cell) {
        Some(DecimalMark::Comma) => cell.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect(),
        _ => cell.into(),
    }
}

/// Whether a label is what spreadsheets put beside a sum.
pub fn says_total(cell: &[u8]) -> bool {
    let label = cell.trim_ascii();
    let label = label.strip_suffix(b":").unwrap_or(label);
    ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
}

/// Text that stands where a number should, and so must not pass for a heading.
pub fn is_bad_number(cell: &str) -> bool {
    let text = cell.trim().to_lowercase();
    text.trim_start_matches(|c: char| !c.is_alphanumeric()).chars().next().is_none_or(|first| first.is_ascii_digit())
        || text.ends_with('!')
        || ["na", "n/a", "#n/a", "null", "none", "?"].contains(&text.as_str())
}
