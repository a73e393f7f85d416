//! What each step can be on a real panel, and which branch each choice takes there.
//!
//! A panel is open. A smooth step that reaches a threshold only at the end of its interval does so at single points,
//! which do not count. A step with a kink may rest there.

use super::{
    dependency::{Dependent, dependent},
    integrand::Integrand,
    precision::Precision,
    rounding::is_nan_by_design,
};
use crate::{
    formula::Op,
    functions::{NEAR_ZERO, is_wave, passage, power::Exponent, record, table::Knots},
    symbolic::{
        Facts, Interval, Real, Select, Value, apply, below, is_choice, is_step_function, is_truth, selectable,
        substitute,
    },
};

/// Two branches count as one where they differ by at most this share of their least size, as rounding may make them.
const KINK_SHARE: f64 = 32.0 * f64::EPSILON;

#[derive(Clone, Copy)]
pub struct Enclosure<'g> {
    pub real: Real<'g>,
    /// Every choice and every jump that it depends on goes one way on the whole panel.
    pub is_smooth: Value<'g>,
    pub may_be_nan: Value<'g>,
    /// It may rest on 0 × ∞ or the like. That leaves its size alone, but fails a comparison as NaN does.
    pub may_be_indeterminate: Value<'g>,
    /// It is not constant on the panel, if it is smooth there.
    pub moves: Value<'g>,
}

selectable!(Enclosure: real, is_smooth, may_be_nan, may_be_indeterminate, moves);

impl<'g> From<Real<'g>> for Enclosure<'g> {
    fn from(real: Real<'g>) -> Self {
        Self {
            real,
            is_smooth: real.range.low.number(1.0),
            may_be_nan: real.range.low.number(0.0),
            may_be_indeterminate: real.range.low.number(0.0),
            moves: real.range.low.number(0.0),
        }
    }
}

impl<'g> Enclosure<'g> {
    pub fn constant(integrand: &Integrand<'g>, step: Value<'g>) -> Self {
        let real = integrand.constant(step);
        // An ordinary row has no constant that is NaN, unless the formula says so.
        let may_be_nan = match integrand.precision {
            Precision::Single => is_nan_by_design(step).narrow(),
            Precision::Double => real.logs.high.is_nan(),
        };
        Self { may_be_nan, ..real.into() }
    }

    pub fn variable(t: Interval<'g>) -> Self {
        Self { moves: t.low.number(1.0), ..Real::from(t).into() }
    }

    /// Of an [`Op::Part`] with these `inputs`.
    pub fn of_part(real: Real<'g>, inputs: Self) -> Self {
        let may_be_nan = inputs.may_be_nan | !real.logs.high.le(f64::INFINITY);
        Self { real, may_be_nan, moves: may_be_nan.number(0.0), ..inputs }
    }

    /// In f32 a wave's greatest size is taken to be 1, which is too loose for a step that is divided by.
    pub fn tightened(self, step: Value<'g>, integrand: &Integrand<'g>) -> Self {
        let is_loose = self.real.is_single() && step.op().is_some_and(is_wave);
        if is_loose && integrand.inner_steps.get(step).is_some() {
            Self { real: self.real.range.into(), ..self }
        } else {
            self
        }
    }

    fn is_open(self) -> Value<'g> {
        self.is_smooth & self.moves
    }

    /// Whether it may be 0, and whether infinite, all along a part of the panel.
    fn may_rest_at_ends(self) -> [Value<'g>; 2] {
        let size = self.real.range.abs();
        [!size.low.gt(0.0), !size.high.lt(f64::INFINITY)].map(|reaches| reaches & !self.is_open())
    }

    /// The enclosure of a `quotient` by this `divisor`. One that jumps to 0, as `floor(x)` does, comes from no side.
    fn beside_pole(self, quotient: Real<'g>, divisor: Value<'g>) -> Real<'g> {
        if divisor.is_nonnegative() {
            return quotient;
        }
        let may_rest = !self.is_smooth & self.real.logs.low.is(f64::NEG_INFINITY);
        Real { range: Interval::select(may_rest, quotient.range.everything(), quotient.range), ..quotient }
    }

    /// Whether it is above 0, and whether below, at all but single points.
    fn signs(self) -> [Value<'g>; 2] {
        let is_above = |own: Interval<'g>| own.low.gt(0.0) | (self.is_open() & own.is_nonnegative() & own.high.gt(0.0));
        [is_above(self.real.range), is_above(-self.real.range)]
    }

    /// Of a step whose arguments have these enclosures.
    pub fn of_step(step: Value<'g>, arguments @ [a, b, c]: [Self; 3]) -> Self {
        let (op, [first, second, _]) = (step.op().expect("it is no leaf"), step.arguments());
        let is_ordinary = |own: Self| own.moves | own.real.logs.is_finite();
        let is_zero = |own: Self| own.real.logs.high.is(f64::NEG_INFINITY);
        // Two steps that move may cancel all along, and samples may round onto a threshold, as erf's do. The general
        // machine sees both by the samples' noise. The ordinary one does not, so in f32 only powers of t move.
        let (is_single, both_vary) = (a.real.is_single(), first != second && first.varies() && second.varies());
        let keeps_moving = match op {
            _ if is_single && both_vary => step.number(0.0),
            Op::Multiply | Op::Divide | Op::Power => is_ordinary(a) & is_ordinary(b),
            Op::Add if is_single => is_zero(a) | is_zero(b),
            _ => step.number(f64::from(!is_single || matches!(op, Op::Negate | Op::Abs | Op::Sqrt))),
        };
        let moves = (a.moves | b.moves) & keeps_moving;
        let ([a_zero, a_infinite], [b_zero, b_infinite]) = (a.may_rest_at_ends(), b.may_rest_at_ends());
        let is_indeterminate = match op {
            Op::Multiply if first != second => (a_zero & b_infinite) | (a_infinite & b_zero),
            Op::Divide => (a_zero & b_zero) | (a_infinite & b_infinite),
            Op::Add => a_infinite & b_infinite & !a.real.range.shares_sign(b.real.range),
            _ if is_wave(op) => a_infinite,
            _ => step.number(0.0),
        };
        let both = Self {
            real: a.real,
            is_smooth: a.is_smooth & b.is_smooth,
            may_be_nan: a.may_be_nan | b.may_be_nan,
            may_be_indeterminate: a.may_be_indeterminate | b.may_be_indeterminate | is_indeterminate,
            moves,
        };
        let with = |real: Real<'g>| Self { real, ..both };
        let within =
            |real, leaves_domain: Value<'g>| Self { may_be_nan: both.may_be_nan | leaves_domain, ..with(real) };
        let own = match op {
            Op::Add => with(a.real + b.real),
            Op::Negate => with(-a.real),
            Op::Multiply if first == second => with(a.real.square()),
            Op::Multiply | Op::Times => with(a.real * b.real),
            Op::Divide => with(b.beside_pole(quotient(a.real, b.real, second), second)),
            Op::Power => {
                let exponent = Exponent { value: second, range: b.real.range };
                let real = exponent.real(a.real);
                let real = Real::select(b.real.range.low.lt(0.0), a.beside_pole(real, first), real);
                within(real, exponent.leaves_domain(a.real.range))
            }
            Op::Total => Self {
                real: a.real.total(second),
                is_smooth: a.is_smooth.fewest(),
                may_be_nan: a.may_be_nan.most(),
                may_be_indeterminate: (a.may_be_indeterminate | a_infinite).most(),
                moves: moves.most(),
            },
            Op::Abs => Self { real: a.real.abs(), is_smooth: a.is_smooth & a.real.range.has_sign(), ..a },
            _ if is_choice(op) => return Self::of_choice(step, [a, b, c]),
            _ if is_step_function(op) || op == Op::Fmod => {
                let range = jump(op, if is_truth(op) { with(a.real + -b.real) } else { a }, b.real.range);
                let own = Self { is_smooth: range.is_point(), ..Real::from(range).into() };
                if is_truth(op) { own } else { Self { is_smooth: own.is_smooth, moves: own.moves, ..with(own.real) } }
            }
            Op::Table => {
                let (knots, range) = (Knots { table: second }, a.real.range);
                let own = within(knots.range(range).outward().into(), knots.may_be_outside(range));
                let is_flat = knots.read(Op::Table, range.low).is(knots.read(Op::Table, range.high));
                Self {
                    is_smooth: a.is_smooth & knots.within_one_piece(range).1.is(0.0),
                    moves: a.moves & !is_flat,
                    ..own
                }
            }
            Op::TableSlope => with(Interval::within(Knots { table: second }.steepest()).into()),
            _ => match record(op) {
                Some(record) => {
                    let real = near_zero(op, a.real, (record.real)([a.real, b.real, c.real]));
                    let leaves_domain = (record.leaves_domain)(arguments.map(|own| own.real.range));
                    Self { is_smooth: both.is_smooth & c.is_smooth, ..within(real, leaves_domain | c.may_be_nan) }
                }
                None => Self { is_smooth: step.number(0.0), ..with(arguments[0].real.range.everything().into()) },
            },
        };
        let Real { range, logs } = own.real;
        let is_unsigned = step.is_nonnegative() && !range.low.is_nonnegative();
        Self { real: Real { range: if is_unsigned { range.at_least(0.0) } else { range }, logs }, ..own }
    }

    fn of_choice(step: Value<'g>, [a, b, c]: [Self; 3]) -> Self {
        let op = step.op().expect("it is a choice");
        let [takes_b, takes_c] = branches(op, a.real.range);
        let mut mixed = Self {
            is_smooth: step.number(0.0),
            may_be_nan: b.may_be_nan | c.may_be_nan,
            may_be_indeterminate: b.may_be_indeterminate | c.may_be_indeterminate,
            ..b.real.hull(c.real).into()
        };
        if op == Op::Either {
            return Self::select(takes_b, b, c);
        }
        if op == Op::Pick {
            let overlap = (-a.real.range.low).min(a.real.range.high);
            let is_rounding = overlap.le(mixed.real.range.abs().low.finite() * KINK_SHARE);
            mixed.is_smooth = is_rounding & b.is_smooth & c.is_smooth;
        }
        let own = Self::select(takes_b, b, Self::select(takes_c, c, mixed));
        if op != Op::Pick {
            return own;
        }
        let may_be_indeterminate = own.may_be_indeterminate | a.may_be_indeterminate;
        // A NaN that only the other branch has would pass between the samples of this one.
        let is_smooth = own.is_smooth & (own.may_be_nan | !a.may_be_nan);
        Self { may_be_nan: own.may_be_nan | a.may_be_nan, may_be_indeterminate, is_smooth, ..own }
    }
}

/// Whether a choice surely takes its second argument, and whether its third, given the range of its first.
pub fn branches<'g>(op: Op, condition: Interval<'g>) -> [Value<'g>; 2] {
    let holds = condition.low.gt(0.0) | condition.high.lt(0.0);
    match op {
        Op::Pick => [condition.is_nonpositive(), condition.is_nonnegative()],
        Op::Either => [holds, !holds],
        _ => [holds, condition.is_nonnegative() & condition.is_nonpositive()],
    }
}

/// For a smooth choice or absolute value: whether it takes the branch that goes with a true or a negative argument.
pub fn takes_first<'g>(op: Op, condition: Interval<'g>) -> Value<'g> {
    if matches!(op, Op::Pick | Op::Abs) {
        (-condition.low).gt(condition.high) | condition.is_nonpositive()
    } else {
        branches(op, condition)[0]
    }
}

/// A quotient that is exact stays so, since it may rest on a jump's threshold: 49 × (1 / 49) is less than 1.
fn quotient<'g>(a: Real<'g>, b: Real<'g>, divisor: Value<'g>) -> Real<'g> {
    let general = a * b.reciprocal();
    if divisor.varies() || general.is_single() {
        return general;
    }
    let (top, bottom) = (a.range.low, b.range.low);
    let value = top / bottom;
    let is_exact = a.range.is_point() & b.range.is_point() & value.fma(bottom, -top).is(0.0) & value.abs().gt(1e-100);
    Real { range: Interval::select(is_exact, Interval::point(value), general.range), ..general }
}

/// Beside 0 a function that passes through it has the size of its argument, which may have underflowed.
fn near_zero<'g>(op: Op, a: Real<'g>, value: Real<'g>) -> Real<'g> {
    let Some(passage) = passage(op).filter(|_| !a.is_single()) else { return value };
    let size = a.range.abs().high;
    let logs = Interval::select(size.le(NEAR_ZERO), value.logs.meet(a.logs + passage.logs_near_zero(size)), value.logs);
    Real { logs, ..value }
}

/// The range of a comparison of `a` with 0, or of another step function of it.
fn jump<'g>(op: Op, a: Enclosure<'g>, second: Interval<'g>) -> Interval<'g> {
    let (range, [is_positive, is_negative]) = (a.real.range, a.signs());
    let (is_zero, is_nonzero) = (range.is_nonnegative() & range.is_nonpositive(), is_positive | is_negative);
    // An end in f32 may have been rounded onto a threshold.
    let (range, second) = match op {
        Op::Floor | Op::Fmod => (range.as_argument(), second.as_argument()),
        _ => (range, second),
    };
    // NaN fails every comparison but `!=`.
    let may_be_nan = a.may_be_nan | a.may_be_indeterminate;
    let truth = |always: Value<'g>, never: Value<'g>| Interval { low: always & !may_be_nan, high: !never };
    match op {
        Op::Less => truth(is_negative, range.is_nonnegative()),
        Op::LessEqual => truth(range.is_nonpositive(), is_positive),
        Op::Equal => truth(is_zero, is_nonzero),
        Op::NotEqual => Interval { low: is_nonzero, high: !is_zero | may_be_nan },
        Op::Sign => {
            Interval { low: is_positive - !range.is_nonnegative(), high: !range.is_nonpositive() - is_negative }
        }
        Op::Floor => {
            let low = range.low.floor();
            Interval { low, high: a.is_open().select((range.high.map(Op::Ceil) - 1.0).max(low), range.high.floor()) }
        }
        // Its arguments are step functions.
        Op::Fmod => {
            let any = Interval { low: range.low.number(0.0), high: second.abs().high.least(range.abs().high) };
            let value = Interval::point(apply(op, &[range.low, second.low]));
            Interval::select(range.is_point() & second.is_point(), value, any.signed_as(range))
        }
        _ => range.numbers(0.0, 1.0),
    }
}

/// The enclosures of the steps while t stays in one interval, each worked out when it is first asked for.
pub struct Enclosures<'a, 'g> {
    integrand: &'a Integrand<'g>,
    t: Interval<'g>,
    pub known: Facts<Enclosure<'g>>,
}

impl<'a, 'g> Enclosures<'a, 'g> {
    fn new(integrand: &'a Integrand<'g>, t: Interval<'g>) -> Self {
        Self { integrand, t, known: Facts::new() }
    }

    /// At one point, with no care for the branch at a breakpoint.
    pub fn at(integrand: &'a Integrand<'g>, t: Value<'g>) -> Facts<Enclosure<'g>> {
        let mut at_point = Self::new(integrand, Interval::point(t));
        for &(other, panel) in &integrand.others {
            at_point.known.set(other, Enclosure::variable(Interval::point(panel.lookout(integrand.precision))));
        }
        integrand.parts.iter().for_each(|&part| _ = at_point.of(part, None));
        at_point.known
    }

    /// On a panel. A dependent step is also bounded by its limits at the two ends and the range of its derivative.
    pub fn on(integrand: &'a Integrand<'g>, t: Interval<'g>) -> Self {
        let mut panel = Self::new(integrand, t);
        for &(other, own) in &integrand.others {
            panel.known.set(other, Enclosure::variable(own.ends(integrand.precision)));
        }
        let mut ends = [t.low, t.high].map(|end| Self::new(integrand, Interval::point(end)));
        for Dependent { step, slope, is_product } in dependent(integrand) {
            let bounded = |real: Real<'g>| if is_product { real.logs } else { real.range };
            let (own, slope) = (panel.of(step, None), panel.of(slope, None).real.range);
            let [first, last] = ends.each_mut().map(|end| bounded(end.of(step, Some(&panel.known)).real));
            let moved = slope * Interval { low: t.low.number(0.0), high: t.high.add_up(-t.low) };
            let from = |end: Interval<'g>, moved| Interval::select(end.is_finite(), end + moved, end.everything());
            let range = bounded(own.real).meet(from(first, moved)).meet(from(last, -moved));
            let applies = own.is_smooth & !own.may_be_nan & bounded(own.real).is_finite() & range.low.le(range.high);
            let narrow = if is_product { Real::new(own.real.range, range) } else { own.real.meet(range.into()) };
            panel.known.set(step, Enclosure { real: Real::select(applies, narrow, own.real), ..own });
        }
        integrand.parts.iter().for_each(|&part| _ = panel.of(part, None));
        panel
    }

    /// At the end of a `panel`, each choice and each jump goes as it does on that panel.
    fn of(&mut self, root: Value<'g>, panel: Option<&Facts<Enclosure<'g>>>) -> Enclosure<'g> {
        for step in below(&[root], |step| step.varies() && self.known.get(step).is_none()) {
            if self.known.get(step).is_some() {
                continue;
            }
            let own = match (step.op(), panel) {
                _ if !step.varies() => Enclosure::constant(self.integrand, step),
                (None, _) => Enclosure::variable(self.t),
                (Some(Op::Part), _) => {
                    let real = self.integrand.complex.real(step, self.t, |own| self.known[own].real);
                    Enclosure::of_part(real, self.known[step.arguments()[0]])
                }
                (Some(op), Some(panel)) if is_step_function(op) => panel[step],
                (Some(op), _) => {
                    let mut arguments = step.arguments().map(|argument| self.known[argument]);
                    match panel {
                        Some(panel) if matches!(op, Op::Either | Op::Where) => {
                            arguments[0] = panel[step.arguments()[0]]
                        }
                        _ => {}
                    }
                    if op == Op::Either && panel.is_none() {
                        arguments[2] = far_spelling(self.integrand, step, |own| self.known[own]);
                    }
                    Enclosure::of_step(step, arguments).tightened(step, self.integrand)
                }
            };
            self.known.set(step, own);
        }
        self.known[root]
    }
}

/// The second spelling of an `either`. If that reaches to where the first is used, the rounding of its constants shows.
pub fn far_spelling<'g>(
    integrand: &Integrand<'g>,
    either: Value<'g>,
    known: impl Fn(Value<'g>) -> Enclosure<'g>,
) -> Enclosure<'g> {
    let [condition, near, spelling] = either.arguments();
    let far = known(spelling);
    if integrand.precision == Precision::Single || !spelling.varies() {
        return far;
    }
    let [a, b, _] = spelling.arguments().map(|argument| known(argument).real.range.abs().high);
    let size = if spelling.op() == Some(Op::Add) { a.min(b) } else { a.number(1.0) };
    let at_origin = substitute(&[near - spelling], integrand.t, a.number(0.0))[near - spelling].abs().finite();
    let wider = Real::from(far.real.range + Interval::within(size.finite() * (8.0 * f64::EPSILON) + at_origin * 2.0));
    Enclosure { real: Real::select(known(condition).real.range.is_point(), far.real, wider), ..far }
}
