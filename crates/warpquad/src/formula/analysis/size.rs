//! Bounds on log |f| that are straight lines in log t.
//!
//! They do not overflow, and they follow a power of t exactly, so one look can show that a whole tail is negligible.

use std::f64::consts::LN_2;

use super::{
    features::passes_zero,
    graph::{Table, Value, falls_slowly},
    interval::{Range, certain},
    shape::{Shape, share_sign},
    slope::is_choice,
};
use crate::formula::Op;

/// A range beyond this, or its reciprocal, may be that of a root of something that has left f64.
const ROOT_OF_RANGE: f64 = 1e100;

/// A line, by its values at the two ends of the panel.
pub type Line<'g> = [Value<'g>; 2];

#[derive(Clone, Copy)]
pub struct Size<'g> {
    pub above: Line<'g>,
    pub below: Line<'g>,
}

fn each<'g>(line: impl Fn(usize) -> Value<'g>) -> Line<'g> {
    [line(0), line(1)]
}

fn select<'g>(condition: Value<'g>, yes: Line<'g>, no: Line<'g>) -> Line<'g> {
    each(|end| condition.select(yes[end], no[end]))
}

/// The line that is higher in the middle, or `other` if that cannot be told.
fn higher<'g>(line: Line<'g>, other: Line<'g>) -> Line<'g> {
    select((line[0] + line[1]).gt(other[0] + other[1]), line, other)
}

fn lower<'g>(line: Line<'g>, other: Line<'g>) -> Line<'g> {
    select((line[0] + line[1]).lt(other[0] + other[1]), line, other)
}

impl<'g> Size<'g> {
    fn level(below: Value<'g>, above: Value<'g>) -> Self {
        Self { above: [above; 2], below: [below; 2] }
    }

    fn of_range(range: Range<'g>) -> Self {
        let size = if range.low == range.high { range } else { range.size() };
        Self::level(size.low.log_below(), size.high.log_above())
    }

    /// The size of t itself.
    pub fn of_variable(panel: Range<'g>) -> Self {
        let ends = [panel.low, panel.high];
        Self { above: ends.map(Value::log_above), below: ends.map(Value::log_below) }
    }

    fn select(condition: Value<'g>, yes: Self, no: Self) -> Self {
        Self { above: select(condition, yes.above, no.above), below: select(condition, yes.below, no.below) }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            above: each(|end| self.above[end] + other.above[end]),
            below: each(|end| self.below[end] + other.below[end]),
        }
    }

    /// A line under the step's absolute value itself: the exponential of a line is convex, and lies over its tangent.
    /// Any mean of that and the `floor` of the range is such a line too, and this one dips little below the floor.
    fn tangent(self, floor: Value<'g>) -> Line<'g> {
        let least = self.below[0].min(self.below[1]);
        let share = 3.0 / (floor - least.exp()).max(3.0);
        higher(self.below.map(|end| floor + share * (least.exp() * (end - least + 1.0) - floor)), [floor; 2])
    }

    fn power(self, exponent: Value<'g>) -> Self {
        let [above, below] = [self.above, self.below].map(|line| line.map(|end| end.times(exponent)));
        Self::select(exponent.lt(0.0), Self { above: below, below: above }, Self { above, below })
    }
}

/// The size of each of `steps`, which may include some that do not vary. `panel` must not reach t = 0.
pub fn sizes<'g>(
    steps: &[Value<'g>],
    (ranges, shapes): (&Table<Range<'g>>, &Table<Shape<'g>>),
    panel: Range<'g>,
    is_wary: Value<'g>,
) -> Table<Size<'g>> {
    let range = |step: Value<'g>| ranges.get(step).copied().unwrap_or(Range { low: step, high: step });
    let mut signs = Table::new();
    Table::of(steps, |step, sizes: &Table<Size>| {
        let (mut plain, arguments) = (Size::of_range(range(step)), step.arguments());
        // An infinite range may come of an overflow on the way.
        if step.varies() {
            plain.below = [range(step).size().low.finite().log_below(); 2];
        }
        signs.set(step, sign(step, range(step), (&signs, sizes)));
        let (Some(op), [Some(&a), Some(&b), Some(&c)]) = (step.op(), arguments.map(|argument| sizes.get(argument)))
        else {
            return if step.varies() { Size::of_variable(panel) } else { plain };
        };
        let from = range(arguments[0]);
        let reach = from.size();
        // Intervals make nothing of `x**-6 - x**-12` beside 0, but its leading term gives a sign and a least size.
        let highest = || match has_rival_terms(arguments[0]) {
            true => from.high.least(signs[arguments[0]].lt(0.0).select(-a.below[0].min(a.below[1]).exp(), f64::NAN)),
            false => from.high,
        };
        let size = match op {
            Op::Negate | Op::Abs => a,
            Op::Multiply => a.times(b),
            Op::Divide => a.times(b.power(step.number(-1.0))),
            Op::Sqrt => a.power(step.number(0.5)),
            Op::Cbrt => a.power(step.number(1.0 / 3.0)),
            // A large exponent would magnify the roughness of the lines.
            Op::Power => {
                let logs = [reach.low.min(ROOT_OF_RANGE), reach.high.max(1.0 / ROOT_OF_RANGE)].map(Value::log);
                let (sloping, level) = (a.power(arguments[1]), Size::level(logs[0], logs[1]).power(arguments[1]));
                Size { above: lower(level.above, sloping.above), below: higher(level.below, sloping.below) }
            }
            Op::Add if step.varies() => {
                // A term whose range is 0 may be an overflow times an underflow, which only its own size can tell.
                let lost = |at: usize, size: Size<'g>| {
                    let is_lost = range(arguments[at]).size().high.is(0.0) & f64::from(arguments[at].varies());
                    is_lost.select(size.above[0].max(size.above[1]) + LN_2, f64::NEG_INFINITY)
                };
                let above = [plain.above[0].max(lost(0, a)).max(lost(1, b)); 2];
                sum(a, b, share_sign(from, range(arguments[1])), Size { above, ..plain }, is_wary)
            }
            Op::Exp => {
                let (level, tangent) = (Size::level(from.low, highest()), a.tangent(reach.low));
                let is_negative =
                    from.is_below_zero() | (signs[arguments[0]] * f64::from(has_rival_terms(arguments[0]))).lt(0.0);
                Size {
                    above: select(is_negative, lower(tangent.map(|end| -end), level.above), level.above),
                    below: select(from.is_above_zero(), tangent, level.below),
                }
            }
            Op::Log | Op::Log1p | Op::Asinh => {
                let least = if op == Op::Log { -a.below[0].min(a.below[1]) } else { step.number(1.0) };
                let most = a.above[0].max(a.above[1]).max(least) + if op == Op::Log { 0.0 } else { 1.0 };
                let most = if op == Op::Log1p { from.low.gt(-0.5).select(most, f64::INFINITY) } else { most };
                Size { above: [plain.above[0].least(most.log_above()); 2], ..plain }
            }
            Op::Cosh => Size { above: [reach.high; 2], below: a.tangent(reach.low).map(|end| end - LN_2) },
            Op::Sinh | Op::Expm1 => {
                let growth = if op == Op::Sinh { reach } else { Range { high: highest(), ..from } };
                let steep = a.tangent(reach.low).map(|end| end - 1.0);
                Size {
                    above: [plain.above[0].least(growth.high.max(0.0)); 2],
                    below: select(growth.low.gt(1.0), steep, plain.below),
                }
            }
            Op::Erfc => Size::level(plain.below[0], -from.low.max(0.0).square() + LN_2),
            // Each is below 2 over a power of its argument.
            _ if falls_slowly(op) => {
                let power = match op {
                    Op::Erfcx => step.number(-1.0),
                    Op::K1e => reach.high.le(1.0).select(-1.0, reach.low.ge(1.0).select(-0.5, f64::NAN)),
                    _ => step.number(-0.5),
                };
                Size { above: lower(a.power(power).above.map(|end| end + LN_2), plain.above), ..plain }
            }
            // P is below x^a / Γ(a + 1), and the lesser of P and Q is below Chernoff's bound.
            Op::GammaP | Op::GammaQ => {
                let (orders, floor) = (range(arguments[1]), [plain.above[0].max(f64::MIN_POSITIVE.ln()); 2]);
                let (order, x) = (orders.high, from.low);
                let before = || [from.high.lt(orders.low).select(chernoff(from.high, orders.low), 0.0); 2];
                let bound = match op {
                    Op::GammaP if arguments[1].varies() => before(),
                    Op::GammaP => lower(a.power(order).above.map(|end| end - (order + 1.0).map(Op::Lgamma)), before()),
                    _ => [x.gt(order).select(chernoff(x, order), 0.0); 2],
                };
                Size { above: lower(bound, floor), ..plain }
            }
            Op::Gamma => {
                let [low, high] = [from.low, from.high].map(|end| end.map(Op::Lgamma));
                Size::select(from.low.gt(100.0), Size::level(low, high), plain)
            }
            _ if is_choice(op) && step.varies() => {
                let [takes_b, takes_c] = certain(op, from);
                let both = Size { above: each(|end| b.above[end].max(c.above[end])), ..plain };
                let unsure = if op == Op::Either {
                    // The spelling for long distances may be all rounding at the near end.
                    let is_rough = range(step).size().low.lt(range(arguments[2]).size().low * 0.5);
                    Size { below: select(is_rough, plain.below, c.below), ..c }
                } else {
                    both
                };
                let takes_c = if op == Op::Either { from.high.is(0.0) } else { takes_c };
                let chosen = Size::select(takes_b, b, Size::select(takes_c, c, unsure));
                let may_jump = if op == Op::Where { shapes[arguments[0]].hidden.gt(0.0) } else { step.number(0.0) };
                Size::select(may_jump, both, chosen)
            }
            // A jump that the range missed.
            Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual | Op::Sign | Op::Floor if step.varies() => {
                Size { above: [(range(step).size().high + shapes[step].hidden).log_above(); 2], ..plain }
            }
            _ => plain,
        };
        // Beside 0 these go as their argument does.
        let slope: f64 = match op {
            Op::Erf => std::f64::consts::FRAC_2_SQRT_PI,
            Op::J1 => 0.5,
            _ if passes_zero(op) || op == Op::Sin => 1.0,
            _ => return size,
        };
        let factor = Size::level(slope.ln() - reach.high, slope.ln() + reach.high);
        Size::select(reach.high.le(0.5), a.times(factor), size)
    })
}

/// The logarithm of a bound on the lesser incomplete gamma function.
fn chernoff<'g>(x: Value<'g>, order: Value<'g>) -> Value<'g> {
    (order - x + order * (x / order).log()).greatest(-f64::MAX)
}

/// Whether the step is a multiple of a difference of two terms that both vary.
fn has_rival_terms(step: Value) -> bool {
    let [a, b, _] = step.arguments();
    match step.op().filter(|_| step.varies()) {
        Some(Op::Add) => a.varies() && b.varies() && !step.is_nonnegative(),
        Some(Op::Negate) => has_rival_terms(a),
        Some(Op::Multiply | Op::Divide) if a.varies() != b.varies() => has_rival_terms(if a.varies() { a } else { b }),
        _ => false,
    }
}

/// 1 or -1 if the step keeps that sign on the panel, and otherwise 0.
fn sign<'g>(step: Value<'g>, range: Range<'g>, (signs, sizes): (&Table<Value<'g>>, &Table<Size<'g>>)) -> Value<'g> {
    let [a, b, _] = step.arguments();
    match step.op().filter(|_| step.varies()) {
        Some(Op::Negate) => -signs[a],
        Some(Op::Multiply | Op::Divide) => signs[a] * signs[b],
        Some(Op::Add) => leads(sizes[a], sizes[b]).select(signs[a], leads(sizes[b], sizes[a]).select(signs[b], 0.0)),
        _ => range.is_above_zero().select(1.0, range.is_below_zero().select(-1.0, 0.0)),
    }
}

/// Whether `leader` is at least twice `other` all over the panel.
fn leads<'g>(leader: Size<'g>, other: Size<'g>) -> Value<'g> {
    let [first, last] = each(|end| leader.below[end].gt(other.above[end] + LN_2));
    first & last
}

fn sum<'g>(a: Size<'g>, b: Size<'g>, share_sign: Value<'g>, plain: Size<'g>, is_wary: Value<'g>) -> Size<'g> {
    // The logarithm of a sum of powers is convex, so it lies under its chord.
    let chord = each(|end| a.above[end].max(b.above[end]) + (a.above[end] - b.above[end]).abs().lt(20.0) * LN_2);
    let has_digits = chord[0].max(chord[1]).gt(-700.0);
    // A sum that rounds to 0 is not 0. Where the row has met that sum's noise on its way, it is as good as 0.
    let rounding = is_wary.select(chord[0].max(chord[1]) + f64::EPSILON.ln(), f64::NEG_INFINITY);
    let level = plain.above.map(|end| end.max(rounding));
    let led_by = |leader: Size<'g>, other: Size<'g>| {
        let loss = share_sign.select(0.0, leads(leader, other).select(LN_2, f64::INFINITY));
        leader.below.map(|end| end - loss)
    };
    Size {
        above: select(has_digits, lower(level, chord), chord),
        below: higher(led_by(a, b), higher(led_by(b, a), plain.below)),
    }
}
