//! What a panel's nodes could miss.
//!
//! A step is *tame* on a panel if its argument moves too little for it to make anything narrower than the gaps between
//! the nodes. A step that is not may hide its whole range there, and that amount is carried up to the integrand.

use super::{
    domain,
    features::{is_wave, passes_zero},
    graph::{Table, Value, falls_slowly},
    interval::{Range, certain},
    knots::Knots,
    slope::is_choice,
};
use crate::formula::Op;

/// The factor by which a divisor, or the argument of a root or a logarithm, may vary.
const RATIO: f64 = 256.0;
/// How far the argument of an exponential may move; then a wave's, and a sigmoid's.
const GROWTH: f64 = 64.0;
const SWING: f64 = 40.0;
const RISE: f64 = 12.0;

#[derive(Clone, Copy)]
pub struct Shape<'g> {
    /// The height of what may hide between the nodes.
    pub hidden: Value<'g>,
    /// Whether it keeps off zero, or nears it only as a power of t does: its logarithm is smooth in log t.
    is_steady: Value<'g>,
    /// From `domain`. The rules below only pass it on.
    pub may_be_nan: Value<'g>,
    /// Whether a step other than a wave is wild on an argument that is itself resolved, so that a cut may help.
    pub wants_cut: Value<'g>,
}

pub fn shapes<'g>(steps: &[Value<'g>], ranges: &Table<Range<'g>>, panel: Range<'g>) -> Table<Shape<'g>> {
    let (no, yes) = (panel.low.number(0.0), panel.low.number(1.0));
    Table::of(steps, |step, shapes: &Table<Shape>| {
        let Some(op) = step.op().filter(|_| step.varies()) else {
            return Shape { hidden: no, is_steady: yes, may_be_nan: no, wants_cut: no };
        };
        let arguments = step.arguments().map(|argument| (shapes[argument], ranges[argument]));
        let (range, size) = (ranges[step], ranges[step].size());
        // A computed factor such as 1/gamma(200) is not 0 for having underflowed.
        let factor = |at: usize, range: Range<'g>| {
            let is_computed = !step.arguments()[at].varies() && step.arguments()[at].op().is_some();
            let size = range.size().high.max(5e-324).abs();
            (arguments[at].0, if is_computed { Range { low: size, high: size } } else { range })
        };
        let leaves_domain = domain::leaves_domain(step, ranges);
        let shape = match op {
            _ if is_choice(op) => choice(op, arguments, range),
            Op::Add => sum(arguments[0], arguments[1], size, panel),
            Op::Multiply => product(factor(0, arguments[0].1), factor(1, arguments[1].1)),
            Op::Divide if !step.arguments()[1].varies() => {
                product(arguments[0], factor(1, arguments[1].1.reciprocal()))
            }
            Op::Divide => {
                let reciprocal = arguments[1].1.reciprocal();
                product(factor(0, arguments[0].1), (function(op, arguments[1], -yes, reciprocal, panel), reciprocal))
            }
            Op::Negate => arguments[0].0,
            Op::Table => table(Knots { table: step.arguments()[1] }, arguments[0], range),
            Op::GammaP | Op::GammaQ => incomplete_gamma(arguments[0], arguments[1], range),
            _ => function(op, arguments[0], step.arguments()[1], range, panel),
        };
        let is_resolved = arguments[0].0.hidden.is_within(0.01, arguments[0].1.width());
        Shape {
            is_steady: shape.is_steady | (size.high.is_within(RATIO, size.low) & size.low.gt(0.0)),
            may_be_nan: domain::may_be_nan(step, ranges, |argument| shapes[argument].may_be_nan),
            wants_cut: shape.wants_cut | (leaves_domain & is_resolved),
            ..shape
        }
    })
}

type Known<'g> = (Shape<'g>, Range<'g>);

fn product<'g>((a, a_range): Known<'g>, (b, b_range): Known<'g>) -> Shape<'g> {
    Shape {
        hidden: a.hidden.times(b_range.size().high) + b.hidden.times(a_range.size().high),
        is_steady: a.is_steady & b.is_steady,
        wants_cut: a.wants_cut | b.wants_cut,
        ..a
    }
}

pub fn share_sign<'g>(a: Range<'g>, b: Range<'g>) -> Value<'g> {
    (a.is_above_zero() & b.is_above_zero()) | (a.is_below_zero() & b.is_below_zero())
}

fn sum<'g>(
    first @ (a, a_range): Known<'g>,
    second @ (b, b_range): Known<'g>,
    size: Range<'g>,
    panel: Range<'g>,
) -> Shape<'g> {
    let leads = |(leader, own): Known<'g>, other: Range<'g>| {
        leader.is_steady & other.size().high.is_within(RATIO, size.low.min(own.size().low))
    };
    // One term may take over from the other. In log t that is gradual, but a panel from t = 0 would miss it.
    let is_narrow = size.high.is_within(1e35, size.low.max(f64::MIN_POSITIVE));
    let hand_over = a.is_steady & b.is_steady & share_sign(a_range, b_range) & is_narrow;
    let is_steady = leads(first, b_range) | leads(second, a_range) | (hand_over & panel.low.gt(0.0));
    Shape { hidden: a.hidden + b.hidden, is_steady, ..product(first, second) }
}

fn choice<'g>(op: Op, [(condition, condition_range), (a, _), (b, _)]: [Known<'g>; 3], range: Range<'g>) -> Shape<'g> {
    let [takes_a, takes_b] = certain(op, condition_range);
    let choose = |a, b, unsure| takes_a.select(a, if op == Op::Either { b } else { takes_b.select(b, unsure) });
    let mut shape = Shape {
        hidden: choose(a.hidden, b.hidden, range.width()),
        is_steady: choose(a.is_steady, b.is_steady, range.low.number(0.0)),
        wants_cut: choose(a.wants_cut, b.wants_cut, condition.wants_cut),
        ..a
    };
    if op == Op::Pick {
        let kink = function(Op::Abs, (condition, condition_range), range.low, range, range);
        shape.hidden = choose(a.hidden, b.hidden, kink.hidden.least(range.width()));
        shape.wants_cut = choose(a.wants_cut, b.wants_cut, kink.wants_cut);
    } else if op == Op::Where {
        // The range of a comparison can miss a jump that its own shape knows of.
        let jumps = condition.hidden.gt(0.0) & (takes_a | takes_b);
        shape.hidden = jumps.select(f64::INFINITY, shape.hidden);
        shape.wants_cut = shape.wants_cut | condition.wants_cut;
    }
    shape
}

/// A function of one moving argument. `Divide` stands for the reciprocal.
fn function<'g>(op: Op, (a, from): Known<'g>, exponent: Value<'g>, range: Range<'g>, panel: Range<'g>) -> Shape<'g> {
    let (no, yes) = (exponent.number(0.0), exponent.number(1.0));
    let (width, size, peak) = (from.width(), from.size(), range.size().high);
    let is_resolved = a.hidden.is_within(0.01, width);
    let keeps_sign = from.is_above_zero() | from.is_below_zero();
    let is_gradual = a.is_steady & (panel.low.gt(0.0) | size.low.gt(1.0));
    let is_whole = exponent.is(exponent.floor());
    // Whether the step is tame, and a bound on its slope.
    let (is_tame, gain) = match op {
        Op::Divide | Op::Sqrt | Op::Cbrt => (a.is_steady, peak / size.low),
        Op::Log => (a.is_steady, 1.0 / size.low),
        Op::Log1p => {
            (is_gradual & from.low.gt(-0.9) | (from.high + 1.0).le((from.low + 1.0) * RATIO), 1.0 / (from.low + 1.0))
        }
        Op::Power => {
            let octaves = (size.high.log_above() - size.low.log_below()).least(size.width() / size.low);
            let is_low = exponent.abs().le(24.0);
            let is_mild = (exponent.abs() * octaves).le(GROWTH + 30.0) | (is_low & !octaves.is_finite());
            let is_polynomial = is_low & is_whole & exponent.ge(0.0);
            (a.is_steady & is_mild | is_polynomial, exponent.abs() * peak / is_polynomial.select(size.high, size.low))
        }
        Op::Exp | Op::Expm1 | Op::Sinh | Op::Cosh => (width.le(GROWTH), if op == Op::Exp { peak } else { peak + 1.0 }),
        Op::Gamma => ((width * size.high.log_above().max(1.0)).le(GROWTH), peak * (size.high + 2.0)),
        Op::Lgamma => (a.is_steady, size.high.log_above() + 2.0),
        Op::Sin | Op::Cos | Op::J0 | Op::J1 => (width.le(SWING), yes),
        Op::Tanh | Op::Erf => (width.le(RISE), yes * 1.2),
        Op::Erfc => (width.le(RISE) & (width * from.high).le(GROWTH / 2.0), yes * 1.2),
        Op::Atan | Op::Asinh => (width.le(RISE) | is_gradual, yes),
        Op::K0e | Op::K1e => (a.is_steady, peak * 1.5 / size.low),
        _ if falls_slowly(op) => (width.le(RISE) | is_gradual, yes * 1.2),
        Op::Abs => (keeps_sign, yes),
        _ => return jump(op, (a, from), range, is_resolved),
    };
    let height = match op {
        Op::Abs => (-from.low).min(from.high).max(0.0) * 2.0 + a.hidden,
        // Underflow must not pass for proof that nothing is there.
        Op::Exp | Op::Erfc | Op::Power | Op::Divide => range.width().least(f64::INFINITY) + f64::MIN_POSITIVE,
        _ => range.width().least(f64::INFINITY),
    };
    let is_steady = match op {
        Op::Divide | Op::Sqrt | Op::Cbrt | Op::Power | Op::Abs | Op::K1e => a.is_steady,
        _ if falls_slowly(op) => is_tame,
        Op::Exp | Op::Cosh | Op::Erfc | Op::Gamma => is_tame,
        Op::Expm1 | Op::Sinh => a.is_steady & is_tame,
        Op::Sin | Op::J1 => a.is_steady & size.high.le(2.0),
        Op::Log | Op::Lgamma => a.is_steady & range.size().low.gt(0.25),
        _ if passes_zero(op) => a.is_steady & size.high.le(2.0) | is_gradual,
        _ => no,
    };
    Shape {
        hidden: is_tame
            .select(a.hidden.times(gain), f64::INFINITY)
            .least(height)
            .times(from.low.is_not(from.high) | a.hidden.gt(0.0)),
        is_steady,
        wants_cut: a.wants_cut | if is_wave(op) { no } else { !is_tame & is_resolved },
        ..a
    }
}

/// A table may hide a kink at any knot that the panel reaches past.
fn table<'g>(knots: Knots<'g>, (a, from): Known<'g>, range: Range<'g>) -> Shape<'g> {
    let overhang = knots.within_one_piece(from).1;
    Shape {
        hidden: (overhang * 2.0 + a.hidden).times(knots.steepest()).least(range.width()),
        is_steady: range.low.number(0.0),
        wants_cut: a.wants_cut | (overhang.gt(0.0) & a.hidden.le(from.width() * 0.01)),
        ..a
    }
}

/// It is as tame as x^a e^-x / Γ(a), whose logarithm has the slopes a/x - 1 by x, and about log(x/a) by a.
fn incomplete_gamma<'g>((x, xs): Known<'g>, (a, orders): Known<'g>, range: Range<'g>) -> Shape<'g> {
    let gap = (orders.high - xs.low).max(xs.high - orders.low);
    let by_x = gap * (xs.high.log_above() - xs.low.log_below()).least(xs.width() / xs.low);
    let by_order =
        orders.width().times(((xs.high / orders.low).max(orders.high / xs.low)).log().abs() + 1.0 / orders.low.sqrt());
    let is_low_power = xs.low.is(0.0) & gap.le(24.0) & orders.width().is(0.0);
    let is_tame =
        x.is_steady & a.is_steady & ((by_x + by_order).le(GROWTH) | is_low_power) & (x.hidden + a.hidden).is(0.0);
    let is_resolved = x.hidden.le(xs.width() * 0.01) & a.hidden.le(orders.width() * 0.01);
    Shape {
        hidden: is_tame.select(0.0, range.width().least(1.0) + f64::MIN_POSITIVE),
        is_steady: is_tame,
        wants_cut: x.wants_cut | a.wants_cut | (!is_tame & is_resolved),
        ..x
    }
}

/// A comparison, a sign or a floor.
fn jump<'g>(op: Op, (a, from): Known<'g>, range: Range<'g>, is_resolved: Value<'g>) -> Shape<'g> {
    let no = from.low.number(0.0);
    // An argument with a kink may rest on the threshold for part of the panel, and NaN fails every comparison.
    let touches = if op == Op::Floor { from.high.is(from.high.floor()) } else { from.size().low.is(0.0) };
    let unsure = (touches & a.hidden.gt(0.0)) | a.may_be_nan;
    let hidden = range.width().least(a.hidden + 2.0).max(unsure);
    Shape { hidden, is_steady: no, wants_cut: a.wants_cut | (hidden.gt(0.0) & is_resolved), ..a }
}
