//! Runs straight steps over their slots.

use std::cell::Cell;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::{
    arithmetic, ops,
    scratch::Scratch,
    simd::{Block, Line, WIDTH},
};
use crate::{
    formula::routine::{Instruction, Routine},
    math::rows::Column,
};

/// Every lane of so many lines takes each branch of a routine that any does, and their slots fit in the first-level cache.
const LINES_AT_ONCE: usize = 16;
/// The slots of so many routines are kept. Each may take 250 kB.
const MOST_ROUTINES: usize = 4;

/// Each slot in turn, `width` lines long, and then two spare ones. A value in f64 may run on into a second slot.
pub struct Slots {
    lines: Scratch,
    count: usize,
    pub width: usize,
    /// Those of the routines that the steps call, by address, with their constants in place.
    of_routines: Vec<(usize, Slots)>,
}

impl Slots {
    pub fn new(count: usize, width: usize) -> Self {
        Self { lines: Scratch::filled((count + 2) * width, 0.0), count, width, of_routines: vec![] }
    }

    /// The lines from the start of a slot on.
    #[inline(always)]
    pub fn lines(&self, slot: usize) -> &[Line] {
        &self.lines[slot * self.width..]
    }

    #[inline(always)]
    pub fn lines_mut(&mut self, slot: usize) -> &mut [Line] {
        &mut self.lines[slot * self.width..]
    }

    /// Spare lanes in the last line compute on stale values, which no other lane sees.
    pub fn run(&mut self, level: Level, (mut steps, columns): (&[Instruction], &[Column]), lanes: usize) {
        let (count, width, lines) = (self.count, self.width, lanes.div_ceil(WIDTH));
        let slots: Block = Cell::from_mut(bytemuck::must_cast_slice_mut(&mut self.lines)).as_slice_of_cells();
        while !steps.is_empty() {
            let done = match steps[0].is_single || arithmetic::may_take(steps[0].op) {
                true => dispatch!(level, simd => run_arithmetic(simd, slots, [count, width], steps, lines)),
                false => 0,
            };
            let Some((&Instruction { op, arguments: [a, b, c], result, ref routine, .. }, rest)) =
                steps[done..].split_first()
            else {
                return;
            };
            let block = |slot: usize| &slots[slot * width..][..lines];
            let (arguments, spare) = ([block(a), block(b), block(c)], &slots[slots.len() - 2 * width..][..lines]);
            if op.has_routine() {
                let routine = routine.as_deref().unwrap_or_else(|| op.routine());
                run_routine(
                    level,
                    (routine, slots_for(&mut self.of_routines, routine, width)),
                    arguments,
                    block(result),
                );
            } else {
                dispatch!(level, simd => ops::apply(simd, op, arguments, columns, [block(result), spare]));
            }
            steps = rest;
        }
    }
}

/// Gives how many steps it has done, before the first that is a function. A bound has hundreds of such short steps, so
/// their loop stands apart, where it keeps all that it needs in registers.
#[simd]
fn run_arithmetic<S: Simd>(simd: S, slots: Block, shape: [usize; 2], steps: &[Instruction], lines: usize) -> usize {
    let ([count, width], pairs) = (shape, lines.div_ceil(2));
    assert!(pairs <= width && slots.len() == (count + 2) * width);
    for (at, &Instruction { op, arguments: [a, b, c], result, is_single, .. }) in steps.iter().enumerate() {
        assert!(a < count && b < count && c < count && result < count);
        // SAFETY: the two slots from each of these on exist, and have at least so many lines.
        let block = |slot: usize| unsafe { slots.get_unchecked(slot * width..slot * width + 2 * pairs) };
        let (arguments, out) = ([block(a), block(b), block(c)], block(result));
        if is_single {
            arithmetic::apply_single(simd, op, arguments, out);
        } else if !arithmetic::apply(simd, op, arguments, out) {
            return at;
        }
    }
    steps.len()
}

/// `width` is that of the calling steps.
fn slots_for<'a>(kept: &'a mut Vec<(usize, Slots)>, routine: &Routine, width: usize) -> &'a mut Slots {
    let (address, width) = (std::ptr::from_ref(routine).addr(), (2 * width).min(LINES_AT_ONCE));
    let at = kept.iter().position(|own| own.0 == address).unwrap_or_else(|| {
        kept.truncate(MOST_ROUTINES - 1);
        let mut slots = Slots::new(routine.slots, width);
        routine.constants.iter().for_each(|&(slot, value)| slots.lines_mut(slot)[..width].fill(Line([value; WIDTH])));
        kept.push((address, slots));
        kept.len() - 1
    });
    &mut kept[at].1
}

/// Fills `out` with the routine's value in each lane of the `arguments`.
fn run_routine(level: Level, (routine, slots): (&Routine, &mut Slots), arguments: [Block; 3], out: Block) {
    let width = slots.width;
    for (start, out) in (0..).step_by(LINES_AT_ONCE).zip(out.chunks(LINES_AT_ONCE)) {
        for (slot, argument) in arguments.into_iter().enumerate() {
            let lines = slots.lines_mut(slot)[..width].iter_mut();
            lines.zip(&argument[start..]).for_each(|(line, values)| line.0 = values.get());
        }
        routine.follow(|steps, tested| {
            slots.run(level, (steps, &[]), out.len() * WIDTH);
            tested.is_some_and(|slot| slots.lines(slot)[..out.len()].iter().all(|line| line.0 == [0.0; WIDTH]))
        });
        out.iter().zip(slots.lines(routine.result)).for_each(|(out, line)| out.set(line.0));
    }
}
