//! Which rows of a block a selection keeps. A column that is compared with a number needs no interpreter.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch, f32x8, prelude::*};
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
        dispatch!(level, simd => marks(simd, if E::TYPE == ElementType::F32 { self.of_singles() } else { self }, values))
    }

    /// With ends that are f32, and the same f32 inside.
    fn of_singles(self) -> Self {
        let at_least = |end: f64| if f64::from(end as f32) < end { (end as f32).next_up() } else { end as f32 };
        Self { low: at_least(self.low).into(), high: (-at_least(-self.high)).into(), ..self }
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
        // Nothing lies next to an infinity on its far side.
        limit
            .is_finite()
            .then_some(Self { column, interval: Interval { low, high, keeps_others: *op == Op::NotEqual } })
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
fn marks<S: Simd, E: Element>(simd: S, interval: Interval, values: &[E]) -> Marks {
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

#[inline(always)]
fn word<S: Simd, E: Element>(simd: S, interval: Interval, values: &[E; WORD]) -> u64 {
    let mut inside = 0;
    for (at, values) in values.as_chunks::<WIDTH>().0.iter().enumerate() {
        let bits = if E::TYPE == ElementType::F32 {
            let line = f32x8::from_slice(simd, cast_slice(values));
            (line.simd_ge(interval.low as f32) & line.simd_le(interval.high as f32)).to_bitmask()
        } else {
            let mut line = [0.0; WIDTH];
            for lane in 0..WIDTH {
                line[lane] = values[lane].to_f64();
            }
            let line = Vector::load_array(simd, line);
            (line.simd_ge(interval.low) & line.simd_le(interval.high)).to_bitmask()
        };
        inside |= bits << (at * WIDTH);
    }
    if interval.keeps_others { !inside } else { inside }
}
