//! Which rows of a block a selection keeps. A column that is compared with a number needs no interpreter.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch, f32x8, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::{
    eval::BLOCK,
    rows,
    scratch::Scratch,
    simd::{Vector, WIDTH},
};
use crate::{
    formula::{Node, Op, Tape},
    math::{
        array::{Element, ElementType},
        rows::{Column, Values},
        select::CONDITION,
    },
    with_element_type,
};

/// Lanes in a word of [`Marks`].
pub const WORD: usize = u64::BITS as usize;

/// A bit for each lane of a block, set where its row is kept.
pub type Marks = [u64; BLOCK / WORD];

/// Keeps the values from `low` to `high`, or else all the others, NaN among them.
#[derive(Clone, Copy)]
pub struct Interval {
    low: f64,
    high: f64,
    keeps_others: bool,
}

impl Interval {
    pub const NOT_ZERO: Self = Self { low: 0.0, high: 0.0, keeps_others: true };

    pub fn marks<E: Element>(self, level: Level, values: &[E]) -> Marks {
        dispatch!(level, simd => marks(simd, (self.ends(), self.keeps_others), values))
    }

    fn count<E: Element>(self, level: Level, values: &[E]) -> usize {
        let inside = dispatch!(level, simd => count_inside(simd, self.ends(), values));
        if self.keeps_others { values.len() - inside } else { inside }
    }

    /// The least and the greatest `E` inside. If there is none, they are the wrong way round.
    fn ends<E: Element>(self) -> [E; 2] {
        let at_least = |end: f64| match E::TYPE {
            ElementType::F64 => end,
            ElementType::F32 => if f64::from(end as f32) < end { (end as f32).next_up() } else { end as f32 }.into(),
            _ => end.ceil(),
        };
        let [low, high] = [at_least(self.low), -at_least(-self.high)].map(E::of_f64);
        if low.to_f64() >= self.low && high.to_f64() <= self.high { [low, high] } else { [1.0, 0.0].map(E::of_f64) }
    }
}

/// A condition that only asks whether a column is in an interval.
#[derive(Clone, Copy)]
pub struct Comparison {
    column: usize,
    interval: Interval,
}

impl Comparison {
    pub fn of(tape: &Tape, columns: &[Column]) -> Option<Self> {
        let Node::Apply(op, ids) = &tape.nodes[tape.outputs[CONDITION]] else { return None };
        let number = |node: &Node| match *node {
            Node::Parameter(at) if let Values::Constant(value) = columns[at].values => Some(value),
            _ => node.constant(),
        };
        let (column, limit, is_first) = match (&tape.nodes[ids[0]], &tape.nodes[*ids.get(1)?]) {
            (&Node::Parameter(at), other) if let Some(limit) = number(other) => (at, limit, true),
            (other, &Node::Parameter(at)) => (at, number(other)?, false),
            _ => return None,
        };
        let (low, high) = match (op, is_first) {
            (Op::Less, true) => (f64::NEG_INFINITY, limit.next_down()),
            (Op::Less, false) => (limit.next_up(), f64::INFINITY),
            (Op::LessEqual, true) => (f64::NEG_INFINITY, limit),
            (Op::LessEqual, false) => (limit, f64::INFINITY),
            (Op::Equal | Op::NotEqual, _) => (limit, limit),
            _ => return None,
        };
        // Nothing lies next to an infinity on its far side, and larger integers are rounded before they are compared.
        let is_whole = columns[column].values.array().is_some_and(|own| !own.element.is_float());
        (limit.abs() < if is_whole { 1.0 / f64::EPSILON } else { f64::INFINITY })
            .then_some(Self { column, interval: Interval { low, high, keeps_others: *op == Op::NotEqual } })
    }

    /// How many of the first `rows` are kept, if they can be read in place.
    pub fn count(self, level: Level, columns: &[Column], rows: usize) -> Option<usize> {
        let column = &columns[self.column];
        let Values::Stored(array) = column.values else { return None };
        column.is_dense(rows).then(|| {
            with_element_type!(array.element, E => self.interval.count(level, &array.on_host::<E>()[column.first..][..rows]))
        })
    }

    /// Of `lanes` rows from `start` on. A column that cannot be read in place goes through the `buffer`.
    pub fn marks(
        self,
        level: Level,
        columns: &[Column],
        (start, lanes): (usize, usize),
        buffer: &mut Option<Scratch>,
    ) -> Marks {
        let column = &columns[self.column];
        if let Values::Stored(array) = column.values
            && column.is_dense(start + lanes)
        {
            let first = column.first + start;
            return with_element_type!(array.element, E => self.interval.marks(level, &array.on_host::<E>()[first..][..lanes]));
        }
        let values = &mut cast_slice_mut(buffer.get_or_insert_with(|| Scratch::filled(BLOCK / WIDTH, 0.0)))[..lanes];
        rows::load(level, (columns, self.column), start, values);
        self.interval.marks::<f64>(level, values)
    }
}

#[simd]
fn marks<S: Simd, E: Element>(simd: S, interval: ([E; 2], bool), values: &[E]) -> Marks {
    let (mut marks, (words, rest)) = (Marks::default(), values.as_chunks::<WORD>());
    for (mark, values) in marks.iter_mut().zip(words) {
        *mark = word(simd, interval, values);
    }
    if !rest.is_empty() {
        let mut padded = [E::zeroed(); WORD];
        padded[..rest.len()].copy_from_slice(rest);
        marks[words.len()] = word(simd, interval, &padded) & ((1 << rest.len()) - 1);
    }
    marks
}

/// A counter as wide as the values keeps every lane of the comparisons in use.
#[simd]
fn count_inside<S: Simd, E: Element>(_: S, [low, high]: [E; 2], values: &[E]) -> usize {
    macro_rules! counted_in {
        ($counter:ty, $at_once:expr) => {{
            let mut total = 0;
            for values in values.chunks($at_once) {
                let mut count: $counter = 0;
                values.iter().for_each(|&value| count += <$counter>::from((value >= low) & (value <= high)));
                total += count as usize;
            }
            total
        }};
    }
    match size_of::<E>() {
        1 => counted_in!(u8, 1 << 7),
        2 => counted_in!(u16, 1 << 15),
        4 => counted_in!(u32, 1 << 31),
        _ => counted_in!(u64, usize::MAX),
    }
}

#[inline(always)]
fn word<S: Simd, E: Element>(simd: S, ([low, high], keeps_others): ([E; 2], bool), values: &[E; WORD]) -> u64 {
    let mut inside = 0;
    if E::TYPE.is_float() {
        for (at, values) in values.as_chunks::<WIDTH>().0.iter().enumerate() {
            let bits = if E::TYPE == ElementType::F32 {
                let line = f32x8::from_slice(simd, cast_slice(values));
                (line.simd_ge(low.to_f64() as f32) & line.simd_le(high.to_f64() as f32)).to_bitmask()
            } else {
                let line = Vector::from_slice(simd, cast_slice(values));
                (line.simd_ge(low.to_f64()) & line.simd_le(high.to_f64())).to_bitmask()
            };
            inside |= bits << (at * WIDTH);
        }
    } else {
        let mut bytes = [0; WORD];
        bytes.iter_mut().zip(values).for_each(|(byte, &value)| *byte = u8::from((value >= low) & (value <= high)));
        inside = u8x64::load_array(simd, bytes).simd_eq(1).to_bitmask();
    }
    if keeps_others { !inside } else { inside }
}
