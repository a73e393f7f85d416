//! Columns as a kernel takes them. The layouts match `kernels/rows.cuh`.

use std::mem::discriminant;

use bytemuck::{Pod, Zeroable};

use super::cache::fingerprint;
use crate::error::{Error, Result};
use crate::math::{
    array::{Array, ElementType, Place},
    rows::{Column, Values},
    strided::{Axis, Strided},
};

/// For n below 2^63, n / value is the top word of 2n × multiplier, shifted right (Granlund and Montgomery).
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Divisor {
    value: u64,
    multiplier: u64,
    shift: u64,
}

impl Divisor {
    pub fn new(value: usize) -> Self {
        let shift = value.next_power_of_two().ilog2();
        Self {
            value: value as u64,
            multiplier: (1u128 << (63 + shift)).div_ceil(value as u128) as u64,
            shift: shift.into(),
        }
    }
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ColumnArgument {
    address: u64,
    first: u64,
    repeat: Divisor,
    period: Divisor,
    start: f64,
    step: f64,
    last: f64,
    bytes_in_a_row: u64,
    to_axes: u32,
    axes: u32,
}

/// How many entries [`arguments`] has. C has no empty array.
pub fn entries(columns: &[Column]) -> usize {
    columns.iter().map(|column| 1 + axes(column).len()).sum::<usize>().max(1)
}

/// A kernel takes at most 32,764 bytes of arguments, and a strided array on the card has an entry for each axis too.
pub fn check_entries(columns: &[Column]) -> Result<()> {
    const MOST: usize = 32_500 / size_of::<ColumnArgument>();
    let axes_on_card = columns.iter().filter(|column| column.gpu().is_some()).map(|column| axes(column).len());
    match columns.len() + axes_on_card.sum::<usize>() {
        ..=MOST => Ok(()),
        found => Err(Error::Input(format!(
            "the parameters and the axes of those that are strided number {found}; the limit is {MOST}, so make some contiguous"
        ))),
    }
}

fn axes<'a>(column: &Column<'a>) -> &'a [Axis] {
    if let Values::Strided(strided) = column.values { strided.axes } else { &[] }
}

/// The kernel argument for columns whose stored values are on the card.
pub fn arguments(columns: &[Column]) -> Vec<ColumnArgument> {
    let mut arguments: Vec<_> = columns.iter().map(argument).collect();
    for (at, column) in columns.iter().enumerate() {
        (arguments[at].to_axes, arguments[at].axes) = ((arguments.len() - at) as u32, axes(column).len() as u32);
        let argument = |axis: &Axis| ColumnArgument {
            first: axis.stride as u64,
            period: Divisor::new(axis.len),
            ..Zeroable::zeroed()
        };
        arguments.extend(axes(column).iter().rev().map(argument));
    }
    arguments.resize(entries(columns), ColumnArgument::zeroed());
    arguments
}

fn argument(column: &Column) -> ColumnArgument {
    let (repeat, period) = (Divisor::new(column.repeat), Divisor::new(column.period()));
    let layout = ColumnArgument { first: column.first as u64, repeat, period, ..Zeroable::zeroed() };
    let address = |array: Array| {
        let Place::Gpu { address, .. } = array.place else { unreachable!("`transfer` stages host arrays") };
        address
    };
    match column.values {
        Values::Table(words) => ColumnArgument { start: address(words) as f64, ..layout },
        Values::Constant(value) => ColumnArgument { start: value, ..layout },
        Values::Spaced(spaced) => {
            ColumnArgument { start: spaced.start, step: spaced.step, last: spaced.last, ..layout }
        }
        Values::Stored(array) => ColumnArgument {
            address: address(array),
            bytes_in_a_row: if column.repeat == 1 { array.element.size() as u64 } else { 0 },
            ..layout
        },
        Values::Strided(Strided { array, origin, .. }) => {
            ColumnArgument { address: address(array.slice(origin..array.len)), ..layout }
        }
    }
}

/// The column's `Layout`, where its rows may be known to be `dense`.
pub fn layout(column: &Column, dense: bool) -> &'static str {
    match column.values {
        Values::Strided(_) => "ALONG_AXES",
        _ if dense => "DENSE",
        _ => "CYCLIC",
    }
}

/// All that a source knows of so many rows of these columns.
pub fn signature(columns: &[Column], rows: usize) -> u64 {
    let of_one = |column: &Column| {
        let element = column.values.array().map(|array| array.element);
        fingerprint((discriminant(&column.values), element, column.is_dense(rows), axes(column).len()))
    };
    columns.iter().fold(0, |signature, column| fingerprint((signature, of_one(column))))
}

/// The function in `kernels/rows.cuh` that reads this column.
pub fn reader(column: &Column, dense: bool) -> String {
    let layout = layout(column, dense);
    match column.values {
        Values::Constant(_) | Values::Table(_) => "read_constant".into(),
        Values::Spaced(_) => format!("read_spaced<{layout}>"),
        Values::Stored(array) | Values::Strided(Strided { array, .. }) => {
            format!("read_stored<{layout}, {}>", c_type(array.element))
        }
    }
}

pub fn c_type(element: ElementType) -> &'static str {
    match element {
        ElementType::U8 => "unsigned char",
        ElementType::U16 => "unsigned short",
        ElementType::F32 => "float",
        ElementType::F64 => "double",
        ElementType::I32 => "int",
        ElementType::U32 => "unsigned",
        ElementType::I64 => "long long",
        ElementType::U64 => "unsigned long long",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_divisor_divides_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let bits = random.u32(0..=40);
            let value = random.u64(1..=1 << bits);
            let divisor = Divisor::new(value as usize);
            let multiple = random.u64(1..1 << 62).next_multiple_of(value);
            for n in [0, multiple - 1, multiple] {
                let top = ((u128::from(2 * n) * u128::from(divisor.multiplier)) >> 64) as u64;
                assert_eq!(top >> divisor.shift, n / value);
            }
        }
    }
}
