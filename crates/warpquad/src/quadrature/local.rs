//! The integrand as a function of the distance t from an anchor.
//!
//! Each step is known at the anchor in two words, and its change from there has a formula that is accurate for small
//! t. Where a step cancels, the sum of those two stands for it. So `x - c` is exactly t, and `1 - x**2` beside 1 keeps
//! all its digits down to t = 1e-300.

use std::f64::consts::PI;

use super::{
    breakpoints::{Breakpoints, Singularity, singular_argument},
    change::{Moved, smooth_change},
    derivative::slopes,
    double_double::DoubleDouble,
    plateau,
    polynomial::{self, Polynomial},
};
use crate::{
    formula::Op,
    functions::{may_underflow, partials, table::Knots},
    math::two_words,
    symbolic::{Facts, Value, apply, below, is_choice, is_step_function, substitute, verbatim},
};

/// An exponential of less than this is finite.
const LONGEST_GROWTH: f64 = 700.0;

/// A sum follows its slope while it moves by less than this share of its terms.
const LINEAR_SHARE: f64 = 1e-3;
/// A zero that moves by this share of its place, or of 1, has only been rounded. So has a sum that is off by this share
/// of its terms, which only arithmetic in two words can be.
const SHIFT_SHARE: f64 = 1e-9;
const TWO_WORD_SHARE: f64 = 1e-26;

/// A step that may rest on a threshold is followed from the anchor over this share of the anchor's size.
const CROSSING_SHARE: f64 = 1e-6;

/// A panel's bias is read at its largest term, where a snapped step's relative error is least.
const SNAP_MARGIN: f64 = 4.0;

/// x = place + direction × t. The place's radius says how far it may lie from the feature that it stands for.
#[derive(Clone, Copy)]
pub struct Anchor<'g> {
    pub place: DoubleDouble<'g>,
    pub direction: Value<'g>,
    pub t: Value<'g>,
}

/// One step of the integrand, seen from the anchor.
#[derive(Clone, Copy)]
pub struct Part<'g> {
    pub at: DoubleDouble<'g>,
    pub value: Value<'g>,
    change: Value<'g>,
}

pub struct Local<'g> {
    pub parts: Facts<Part<'g>>,
    /// The error of each leaf that does not vary with t.
    pub errors: Facts<Value<'g>>,
    pub singularity: Singularity<'g>,
    /// How far the anchor was moved to reach a zero of a sine or a cosine: `pi/2` is not quite π/2.
    pub graze: Value<'g>,
    anchor: Anchor<'g>,
    polynomials: Facts<Option<Polynomial<'g>>>,
    /// The derivative by x of each step, at the anchor.
    slopes: Facts<Value<'g>>,
    is_as_written: Facts<bool>,
    snaps: Vec<Snap<'g>>,
    /// How far snapping has moved each polynomial.
    moved: Facts<Value<'g>>,
}

/// A step that is taken to be 0 at the anchor, since rounding leaves room for that.
struct Snap<'g> {
    leaf: Value<'g>,
    /// How far from 0 it may truly be.
    error: Value<'g>,
    /// Whether that only moves its zero by a rounding.
    is_shift: Value<'g>,
}

impl<'g> Local<'g> {
    /// `steps` lead in order to the `roots`, and `exact` has those that ignore x.
    pub fn of(
        (steps, roots): (&[Value<'g>], &[Value<'g>]),
        exact: &Facts<DoubleDouble<'g>>,
        breakpoints: &Breakpoints<'g>,
        x: Value<'g>,
        anchor: Anchor<'g>,
    ) -> Self {
        let zero = anchor.t.number(0.0);
        let derivatives = slopes(steps);
        let at_anchor =
            substitute(&steps.iter().map(|&step| derivatives[step]).collect::<Vec<_>>(), x, anchor.place.high);
        let mut local = Self {
            parts: Facts::new(),
            errors: Facts::new(),
            singularity: Singularity::none(zero),
            graze: zero,
            anchor,
            polynomials: Facts::new(),
            slopes: Facts::of(steps, |step, _| at_anchor[derivatives[step]]),
            is_as_written: plateau::as_written(steps),
            snaps: vec![],
            moved: Facts::new(),
        };
        // The sums that are more than a part of a longer sum.
        let mut whole_sums = Facts::new();
        roots.iter().for_each(|&root| whole_sums.set(root, ()));
        for &step in steps.iter().rev() {
            if step.op() != Some(Op::Add) && (step.op() != Some(Op::Negate) || whole_sums.get(step).is_some()) {
                step.arguments().into_iter().for_each(|argument| whole_sums.set(argument, ()));
            }
        }
        for &step in steps {
            let is_whole_sum = whole_sums.get(step).is_some();
            let (part, polynomial) = match step.varies() {
                true => local.part(step, breakpoints.needs_care(step), is_whole_sum),
                false => (Part { at: exact[step], value: step, change: zero }, Some(vec![exact[step]])),
            };
            if !step.varies() {
                local.errors.set(step, part.at.error_of(step));
            }
            local.parts.set(step, part);
            local.polynomials.set(step, polynomial);
            if let Some(argument) = singular_argument(step) {
                local.singularity = local.singularity.with(step, local.parts[argument].at.high);
            }
        }
        // A singular point within rounding of the anchor counts as being there. Anywhere else the error stays on record.
        for Snap { leaf, error, is_shift } in std::mem::take(&mut local.snaps) {
            let own = local.errors.get(leaf).copied().unwrap_or(zero);
            local.errors.set(leaf, own + (local.singularity.exists & is_shift).select(0.0, error * SNAP_MARGIN));
        }
        local
    }

    /// `at`, or 0 if the step may vanish at the feature. It is a difference of terms of this `size`.
    fn snapped(&mut self, step: Value<'g>, at: DoubleDouble<'g>, size: Value<'g>) -> DoubleDouble<'g> {
        // Beside a pole the slope is no guide to how far the step moves.
        let slack = self.slack(step).finite().least(size * LINEAR_SHARE);
        let snapped = at.snapped(slack);
        let error = snapped.high.is(0.0).select(at.high.abs() + at.radius.finite(), 0.0);
        let is_shift = error.le(self.shift(step).greatest(size * TWO_WORD_SHARE));
        self.snaps.push(Snap { leaf: snapped.high, error, is_shift });
        snapped
    }

    /// The number in one word, with its error on record.
    fn leaf(&mut self, number: DoubleDouble<'g>) -> Value<'g> {
        if self.errors.get(number.high).is_none() {
            self.errors.set(number.high, number.error_of(number.high));
        }
        number.high
    }

    /// How much a step may differ at the feature itself from its value at the anchor.
    fn slack(&self, step: Value<'g>) -> Value<'g> {
        self.slopes[step].abs() * self.anchor.place.radius
    }

    /// How much a step changes over a distance that is no more than a rounding of the anchor. A larger error, as that of
    /// `tanh(x)` far out, does not just move a zero.
    fn shift(&self, step: Value<'g>) -> Value<'g> {
        self.slopes[step].abs() * (self.anchor.place.high.abs() + 1.0) * SHIFT_SHARE
    }

    fn part(&mut self, step: Value<'g>, care: bool, is_whole_sum: bool) -> (Part<'g>, Option<Polynomial<'g>>) {
        let Anchor { place, .. } = self.anchor;
        let Some(op) = step.op() else {
            let line = vec![DoubleDouble { radius: step.number(0.0), ..place }, place.number(1.0)];
            return (self.expanded(&line), Some(line));
        };
        let arguments = step.arguments().map(|argument| self.parts[argument]);
        let direct = verbatim(op, &arguments.map(|argument| argument.value)[..op.arity()]);
        let cancels = op == Op::Add && !step.is_nonnegative();
        let Some(mut polynomial) = polynomial::combine(step, &self.polynomials) else {
            return (self.function(step, op, direct, care), None);
        };
        // A term that was snapped to 0 still brings its error to a longer sum.
        let mut moved = step.number(0.0);
        if matches!(op, Op::Add | Op::Negate) {
            moved = step.arguments()[..op.arity()]
                .iter()
                .filter_map(|&term| self.moved.get(term))
                .fold(moved, |sum, &own| sum + own);
        }
        if cancels && care {
            let before = polynomial[0].high;
            polynomial[0].radius = polynomial[0].radius + moved;
            for power in 0..polynomial.len() - 1 {
                let slack = polynomial[power + 1].high.abs() * place.radius * (power + 1) as f64;
                polynomial[power] = polynomial[power].snapped(slack);
            }
            moved = (before - polynomial[0].high).abs().finite();
            self.snaps.push(Snap { leaf: polynomial[0].high, error: moved, is_shift: step.number(1.0) });
        }
        self.moved.set(step, moved);
        let expanded = self.expanded(&polynomial);
        let value = match polynomial.len() {
            ..=3 if cancels || op == Op::Total => expanded.value,
            _ if cancels && is_whole_sum => either(expanded.change.abs(), arguments, expanded.value, direct),
            _ => direct,
        };
        (Part { value, ..expanded }, Some(polynomial))
    }

    /// Horner's scheme in t.
    fn expanded(&mut self, polynomial: &[DoubleDouble<'g>]) -> Part<'g> {
        let Anchor { direction, t, .. } = self.anchor;
        let change = polynomial.iter().enumerate().skip(1).rev().fold(t.number(0.0), |sum, (power, &coefficient)| {
            let signed = DoubleDouble { radius: coefficient.radius, ..coefficient.scaled(direction) };
            // A slope of 0 is kept, since the errors of a step that ignored t would not be followed.
            verbatim(Op::Multiply, &[sum + self.leaf(if power % 2 == 1 { signed } else { coefficient }), t])
        });
        Part { at: polynomial[0], value: change + self.leaf(polynomial[0]), change }
    }

    fn function(&mut self, step: Value<'g>, op: Op, direct: Value<'g>, care: bool) -> Part<'g> {
        let arguments @ [a, b, _] = step.arguments().map(|argument| self.parts[argument]);
        let mut at = DoubleDouble::apply(op, arguments.map(|argument| argument.at));
        let across_jump = (op == Op::Table)
            .then(|| Knots { table: b.value }.across_jump(a.at.high, self.heading(step.arguments()[0])));
        if let Some(limit) = across_jump {
            at = DoubleDouble::select(
                limit.is_nan(),
                at,
                DoubleDouble { radius: limit.abs() * f64::EPSILON, ..limit.into() },
            );
        }
        let cancels = op == Op::Add && !step.is_nonnegative();
        let can_vanish = cancels || matches!(op, Op::Log | Op::Sinc | Op::J0 | Op::J1 | Op::Table);
        // Two poles may cancel, whatever the signs of the zeros that made them.
        if op == Op::Add {
            at.high = (a.at.high.is_finite() | b.at.high.is_finite()).select(at.high, f64::NAN);
        }
        if care && can_vanish {
            let size = match op {
                Op::Add => a.at.high.abs() + b.at.high.abs(),
                Op::Table => Knots { table: b.value }.steepest() * a.at.high.abs(),
                _ => step.number(1.0),
            };
            at = self.snapped(step, at, size);
        }
        if matches!(op, Op::Sin | Op::Cos) {
            return self.wave(step, at, direct, care);
        }
        let start = self.leaf(at);
        let change = self.change(op, arguments, at, direct);
        if let Some(limit) = across_jump {
            // The rounding of the argument would swamp the value beside a zero, and could cross a jump at the anchor. So
            // there the tangent stands for it.
            let (slope, reach) = Knots { table: b.value }.tangent(a.at.high, self.heading(step.arguments()[0]));
            let reach = if care { reach } else { limit.is_nan().select(0.0, reach) };
            let value = apply(Op::Either, &[a.change.abs().lt(reach), start + a.change * slope, direct]);
            return Part { at, value, change: value - start };
        }
        let value = match op {
            Op::Floor if !self.is_as_written[step.arguments()[0]] => {
                let whole = a.at.high.round().finite();
                let (rest, argument) = (a.at - whole.into(), step.arguments()[0]);
                let most = self.shift(argument).greatest(0.0).least((whole.abs() + 1.0) * SHIFT_SHARE);
                let least_error = if may_underflow(argument) { f64::MIN_POSITIVE } else { 0.0 };
                let is_shift =
                    (rest.high.abs() + rest.radius + least_error).le(most) & whole.abs().lt(1.0 / SHIFT_SHARE);
                (rest.snapped(self.slack(argument)).high.is(0.0) & is_shift).select(whole + a.change.floor(), direct)
            }
            // Where it surely crosses the threshold at the anchor, it cannot rest on it nearby.
            Op::Add if self.is_as_written[step] && care && cancels => {
                let reach = self.anchor.place.high.abs() * CROSSING_SHARE;
                let crosses = start.is(0.0) & self.slopes[step].abs().gt(0.0) & self.keeps_branches(step, reach);
                apply(Op::Either, &[self.anchor.t.lt(crosses.select(reach, 0.0)), start + change, direct])
            }
            _ if self.is_as_written[step] => direct,
            Op::Add if care && cancels => either(a.change.abs() + b.change.abs(), arguments, start + change, direct),
            _ if care && can_vanish => {
                let reach = (start.abs().lt(0.25) & a.at.high.is_not(0.0)).select(0.25, 0.0);
                apply(Op::Either, &[a.change.abs().lt(reach), start + change, direct])
            }
            _ => direct,
        };
        Part { at, value, change: if op == Op::Floor { value - start } else { change } }
    }

    /// The sign of a step's change as t leaves 0. Where it has no slope, a point a little way off shows that.
    fn heading(&self, step: Value<'g>) -> Value<'g> {
        let (Anchor { place, direction, t }, change) = (self.anchor, self.parts[step].change);
        let nearby = substitute(&[change], t, (place.high.abs() + 1.0) * SHIFT_SHARE)[change];
        self.slopes[step].abs().gt(0.0).select(self.slopes[step] * direction, nearby.finite()).map(Op::Sign)
    }

    /// Whether no choice or jump within the `sum` is near its own breakpoint, as far as the slopes show over a `reach`.
    fn keeps_branches(&self, sum: Value<'g>, reach: Value<'g>) -> Value<'g> {
        let is_clear = |step: Value<'g>| match (step.op().filter(|_| step.varies()), step.arguments()[0]) {
            (Some(Op::Floor | Op::Table), _) => step.number(0.0),
            (Some(op), argument) if matches!(op, Op::Pick | Op::Abs) || is_step_function(op) => {
                self.parts[argument].at.high.abs().gt(self.slopes[argument].abs() * reach * 16.0)
            }
            _ => step.number(1.0),
        };
        sum.graph.all(below(&[sum], Value::varies).into_iter().map(is_clear))
    }

    /// A sine or a cosine as ±sin(phase + change), with the phase taken from the nearest zero in two words.
    fn wave(&mut self, step: Value<'g>, at: DoubleDouble<'g>, direct: Value<'g>, care: bool) -> Part<'g> {
        let [angle, ..] = step.arguments();
        let Part { at: start, change: turn, .. } = self.parts[angle];
        let offset = if step.op() == Some(Op::Cos) { 0.5 } else { 0.0 };
        let half_turns = (start.high * (1.0 / PI) + offset).round();
        let sign = 1.0 - (half_turns - (half_turns * 0.5).floor() * 2.0) * 2.0;
        let pi =
            DoubleDouble { high: step.number(PI), low: step.number(two_words::PI.low), radius: step.number(3e-33) };
        let mut phase = start - pi * (half_turns - offset).into();
        let has_phase = start.high.is_finite() & (phase.radius + self.slack(angle).finite()).lt(LINEAR_SHARE);
        let (mut at, mut cosine) = (at, DoubleDouble::apply(Op::Cos, [phase; 3]).snapped(self.slack(angle)));
        if care {
            // A limit within rounding of a zero or of a crest counts as that point.
            let gaps = [phase.snapped(self.slack(angle)), cosine].map(|gap| gap.high.abs());
            let [is_zero, is_crest] = {
                let is_shift = (start.radius + start.high.abs() * f64::EPSILON).le(self.shift(angle).greatest(0.0));
                gaps.map(|gap| gap.le(start.high.abs().least(1e6) * f64::EPSILON) & is_shift & has_phase)
            };
            let gap = is_zero.select(gaps[0], is_crest.select(gaps[1], 0.0));
            self.graze = self.graze.greatest((gap / self.slopes[angle].abs()).finite().most());
            phase = DoubleDouble::select(is_zero, phase.number(0.0), phase);
            at = DoubleDouble::select(
                is_zero,
                at.number(0.0),
                DoubleDouble::select(is_crest, at.high.map(Op::Sign).into(), at),
            );
            cosine = DoubleDouble::select(is_crest, cosine.number(0.0), cosine);
        }
        let (cosine, sine) = (self.leaf(cosine.scaled(sign)), self.leaf(at));
        let shifted = (self.leaf(phase) + turn).sin() * sign;
        let value = match self.polynomials[angle].as_ref().map(Vec::len) {
            Some(2) => shifted,
            _ if care => (half_turns.is_not(offset) & phase.high.abs().lt(0.25) & has_phase).select(shifted, direct),
            _ => direct,
        };
        let change = cosine * turn.sin() - sine * 2.0 * (turn * 0.5).sin().square();
        Part { at, value, change: has_phase.select(change, value - sine) }
    }

    /// How far the step has moved from its value `at` the anchor, spelled so that it does not cancel.
    fn change(&mut self, op: Op, [a, b, c]: [Part<'g>; 3], at: DoubleDouble<'g>, direct: Value<'g>) -> Value<'g> {
        let start = at.high;
        let (from, step, plain) = (self.leaf(a.at), a.change, direct - start);
        let moved = [(a, from), (b, b.at.high)].map(|(own, from)| Moved { from, by: own.change, to: own.value });
        let smooth = || smooth_change(op, moved, [start, direct]).expect("each of these has a spelling");
        let is_usable = from.is_finite() & start.is_finite();
        let is_scalable = is_usable & start.is_not(0.0);
        match op {
            Op::Add | Op::Negate => smooth(),
            Op::Total => step.total(b.value),
            Op::Multiply if !a.value.varies() => smooth(),
            Op::Multiply | Op::Log => is_usable.select(smooth(), plain),
            Op::Divide if may_rest_at_infinity(b.value) => plain,
            Op::Divide => (is_usable & b.at.high.is_finite()).select(smooth(), plain),
            Op::Sqrt => is_scalable.select(smooth(), plain),
            // The first factor may have underflowed, and a long step would bring that to light.
            Op::Exp | Op::Expm1 => {
                let (factor, is_usable) = if op == Op::Exp { (start, is_scalable) } else { (from.exp(), is_usable) };
                let reach =
                    is_usable.select(factor.lt(f64::MIN_POSITIVE).select(1.0, LONGEST_GROWTH), f64::NEG_INFINITY);
                apply(Op::Either, &[step.lt(reach), smooth(), plain])
            }
            Op::Power | Op::Cbrt | Op::Abs => {
                let near = if op == Op::Abs { step * from.map(Op::Sign) } else { smooth() };
                apply(Op::Either, &[step.abs().lt(is_scalable.select(from.abs() * 0.5, 0.0)), near, plain])
            }
            _ if is_choice(op) => {
                let [yes, no] = [b, c].map(|branch| {
                    let offset = self.leaf(branch.at - at);
                    let change = offset.is_finite().select(branch.change + offset, branch.value - start);
                    if !change.varies() && self.errors.get(change).is_none() {
                        self.errors.set(change, self.errors[offset].finite());
                    }
                    change
                });
                is_usable.select(apply(op, &[a.value, yes, no]), plain)
            }
            Op::Gamma | Op::Lgamma | Op::GammaP | Op::GammaQ | Op::Table | Op::Fmod => plain,
            Op::Erfcx | Op::I0e | Op::I1eFalling | Op::K0e | Op::K1e => plain,
            _ if op.has_routine() => plain,
            // The slope, integrated by Gauss's two-point rule, over a step so short that the rule is exact.
            _ if op.cost() > Op::Sqrt.cost() => {
                let slope = |share: f64| partials(op, [from + step * share, from, from])[0];
                let near = step * (slope(0.211_324_865_405_187_1) + slope(0.788_675_134_594_812_9)) * 0.5;
                let reach = (is_usable & from.is_not(0.0)).select(2e-4 / from.abs().max(1.0), 0.0);
                apply(Op::Either, &[step.abs().lt(reach), near, plain])
            }
            _ => plain,
        }
    }
}

/// A sum as `near` while its terms have `moved` less than their own size, and as `far` beyond.
fn either<'g>(moved: Value<'g>, [a, b, _]: [Part<'g>; 3], near: Value<'g>, far: Value<'g>) -> Value<'g> {
    let size = (a.at.high.abs() + b.at.high.abs()).finite();
    apply(Op::Either, &[moved.lt(size * 0.25), near, far])
}

/// Whether it has a `where` with a branch such as `-inf`.
fn may_rest_at_infinity(value: Value) -> bool {
    let is_infinite = |branch: &Value| branch.known().is_some_and(f64::is_infinite);
    below(&[value], Value::varies)
        .iter()
        .any(|step| step.op() == Some(Op::Where) && step.arguments()[1..].iter().any(is_infinite))
}
