//! Numbers as files spell them.

use std::borrow::Cow;

use crate::options::DecimalMark::{self, Comma, Point};

/// What R, spreadsheets, databases and astropy write for a missing value.
const MISSING: [&str; 8] = ["", "na", "n/a", "#n/a", "#nv", "null", "none", "--"];

/// Without outer spaces and quotes.
pub fn bare(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}

/// Also with Fortran's `D` for the exponent, or as `true` or `false`.
pub fn number(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    /// Nearly every number with a comma is shorter, and needs no allocation to get its point.
    const SHORT: usize = 32;
    let (plain, mut pointed) = (cell.trim_ascii(), [0; SHORT]);
    let plain = match pointed.get_mut(..plain.len()).filter(|_| mark == Comma) {
        Some(pointed) => {
            let swapped = |byte| match byte {
                b',' => b'.',
                b'.' => b',',
                _ => byte,
            };
            pointed.iter_mut().zip(plain).for_each(|(to, &byte)| *to = swapped(byte));
            Some(&*pointed)
        }
        None => (mark == Point).then_some(plain),
    };
    plain.and_then(|plain| fast_float2::parse(plain).ok()).or_else(|| unusual_number(cell, mark))
}

#[cold]
fn unusual_number(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    let text = bare(str::from_utf8(cell).ok()?);
    let respelled = text.chars().map(|c| match (c, mark) {
        ('−', _) => '-',
        ('d' | 'D', _) => 'e',
        (',', Comma) => '.',
        ('.', Comma) => ',',
        _ => c,
    });
    let truth = || ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)).map(|at| at as f64);
    fast_float2::parse(respelled.collect::<String>()).ok().or_else(truth)
}

/// A number whose thousands are grouped by the other mark, as in 1,234.5.
pub fn grouped_number(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    let (text, [decimal, other]) =
        (bare(str::from_utf8(cell).ok()?), if mark == Point { ['.', ','] } else { [',', '.'] });
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let mut groups = whole.trim_start_matches(['-', '+']).split(other);
    let is_grouped = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    number(text.replace(other, "").as_bytes(), mark).filter(|_| is_grouped && !fraction.contains(other))
}

pub fn is_number(cell: &[u8]) -> bool {
    // Under the wrong separator a cell is a whole line, which is not worth respelling.
    const LONGEST: usize = 1100;
    cell.trim_ascii().len() <= LONGEST
        && [Point, Comma].into_iter().any(|mark| number(cell, mark).or_else(|| grouped_number(cell, mark)).is_some())
}

pub fn is_missing(cell: &[u8]) -> bool {
    str::from_utf8(cell).is_ok_and(|text| MISSING.iter().any(|word| bare(text).eq_ignore_ascii_case(word)))
}

/// Text that is neither a number nor a spoiled one, such as `12mm`, `$5`, `NA` or `#DIV/0!`. It may be a heading.
pub fn is_word(cell: &str) -> bool {
    let text = bare(cell);
    let starts_with_a_letter = text.chars().find(|c| c.is_alphanumeric()).is_some_and(|first| !first.is_ascii_digit());
    let is_error = text.starts_with('#') && text.ends_with(['!', '?']);
    starts_with_a_letter && !is_error && !is_missing(text.as_bytes()) && !is_number(text.as_bytes())
}

/// Digits alone, with or without a sign. Minus zero is a float.
pub fn is_whole(cell: &[u8]) -> bool {
    match digits(cell) {
        [b'-', digits @ ..] => digits.iter().all(u8::is_ascii_digit) && digits.iter().any(|&digit| digit != b'0'),
        [b'+', digits @ ..] | digits => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
    }
}

pub fn digits(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner.trim_ascii(),
        digits => digits,
    }
}

/// Minus zero is a float.
pub fn integer<T: TryFrom<i128>>(cell: &[u8]) -> Option<T> {
    let (sign, digits) = match digits(cell) {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let next = |size: u64, digit: &u8| size.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into());
    let size = digits.iter().try_fold(0, next).filter(|&size| !digits.is_empty() && (size > 0 || sign > 0))?;
    (sign * i128::from(size)).try_into().ok()
}

/// The mark of a number that has one.
pub fn mark(cell: &[u8]) -> Option<DecimalMark> {
    let mark = if *cell.iter().find(|byte| matches!(byte, b'.' | b','))? == b'.' { Point } else { Comma };
    number(cell, mark).map(|_| mark)
}

/// Whether its `mark` might only group thousands, as in 1,234.
pub fn may_be_grouped(cell: &[u8], mark: DecimalMark) -> bool {
    grouped_number(cell, if mark == Point { Comma } else { Point }).is_some()
}

/// A number with a decimal comma gets a point, in a file with this `mark`. Any other text stays as it is.
pub fn with_decimal_point(cell: &[u8], of_file: Option<DecimalMark>) -> Cow<'_, [u8]> {
    let own = match of_file {
        Some(Point) => None,
        Some(Comma) => mark(cell),
        None => mark(cell).filter(|&own| !may_be_grouped(cell, own)),
    };
    match own {
        Some(Comma) => cell.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect(),
        _ => cell.into(),
    }
}

/// Whether a label is what spreadsheets put beside a sum.
#[inline]
pub fn says_total(cell: &[u8]) -> bool {
    let label = cell.trim_ascii();
    let label = label.strip_suffix(b":").unwrap_or(label);
    ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
}
