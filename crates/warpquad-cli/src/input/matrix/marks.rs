//! Reads numbers that must all have one decimal mark, which any cell may be the first to show.

use anyhow::{Result, bail};

use crate::input::cell::{
    self,
    DecimalMark::{self, Comma, Point},
};

#[derive(Default)]
pub struct Marks {
    certain: Option<DecimalMark>,
    /// The first number with a point, and the first with a comma, each with its place.
    first: [Option<String>; 2],
}

impl Marks {
    pub fn number(&mut self, text: &[u8], line: u64, column: usize) -> Option<f64> {
        let Some(mark) = cell::mark(text) else { return cell::number(text, Point) };
        self.certain = self.certain.or((!cell::may_be_grouped(text)).then_some(mark));
        self.first[mark as usize]
            .get_or_insert_with(|| format!("line {line}, column {}: `{}`", column + 1, text.escape_ascii()));
        cell::number(text, mark)
    }

    /// Call this once all are read.
    pub fn check(self, separator: u8) -> Result<()> {
        let usual = DecimalMark::usual_with(separator);
        match (self.first, self.certain) {
            ([Some(point), Some(_)], certain) if certain.unwrap_or(usual) == Comma => {
                bail!("{point} has a point, but other numbers have a decimal comma")
            }
            ([Some(_), Some(comma)], _) => bail!("{comma} has a comma, but other numbers have a decimal point"),
            ([None, Some(comma)], None) if usual == Point => bail!("{comma} {}", Comma.doubt()),
            ([Some(point), None], None) if usual == Comma => bail!("{point} {}", Point.doubt()),
            _ => Ok(()),
        }
    }
}
