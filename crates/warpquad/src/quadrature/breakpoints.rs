//! Where an integrand can have a kink, a jump, a pole or a peak: at the zeros and the turning points of what feeds
//! its nonlinear steps. Lines and quadratics are solved. Anything else is watched for a change of sign.

use super::{
    double_double::DoubleDouble,
    polynomial::{self, Polynomial},
};
use crate::{
    formula::Op,
    functions::{Landmarks, Turns, Zeros, passage, record, table::Knots},
    symbolic::{Facts, Value, below, compares_with_zero, is_choice, is_truth},
};

/// In a longer integrand, only steps up to some depth get care, or are watched for turning. Both make the tapes several
/// times longer, and neither is needed to be right: the bounds and the noise see what they would have mended.
pub const MANY_STEPS: usize = 100;
const SHALLOW: usize = 6;

/// A part of the integrand whose change marks a breakpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum Watch<'g> {
    Sign(Value<'g>),
    SignOfSlope(Value<'g>),
    /// The step is a `floor`.
    Whole(Value<'g>),
    /// The step reads a table.
    Knot(Value<'g>),
}

impl<'g> Watch<'g> {
    pub fn step(self) -> Value<'g> {
        let (Self::Sign(step) | Self::SignOfSlope(step) | Self::Whole(step) | Self::Knot(step)) = self;
        step
    }

    /// The same watch on another step.
    pub fn with(mut self, other: Value<'g>) -> Self {
        let (Self::Sign(step) | Self::SignOfSlope(step) | Self::Whole(step) | Self::Knot(step)) = &mut self;
        *step = other;
        self
    }
}

#[derive(Clone, Copy, Default)]
struct Wanted {
    zeros: bool,
    turns: bool,
    /// Small values must keep their digits: they are divided by, rooted, or compared with 0.
    care: bool,
}

const ZEROS: Wanted = Wanted { zeros: true, turns: false, care: false };
const TURNS: Wanted = Wanted { zeros: false, turns: true, care: false };
const CARE: Wanted = Wanted { zeros: false, turns: false, care: true };

pub struct Breakpoints<'g> {
    pub solved: Vec<DoubleDouble<'g>>,
    /// Tables whose argument is a line in x. Their knots are solved for a few at a time.
    lines: Vec<(Knots<'g>, [DoubleDouble<'g>; 2])>,
    pub watches: Vec<Watch<'g>>,
    /// Those on the terms of a sum over data, which no search can follow.
    pub of_data: Vec<Watch<'g>>,
    wanted: Facts<Wanted>,
}

/// The argument at whose zeros the step is not analytic, if there is one.
pub fn singular_argument(step: Value) -> Option<Value> {
    let [a, b, _] = step.arguments();
    match step.op()? {
        Op::Divide => Some(b),
        Op::Power => Some(a),
        op => (record(op)?.landmarks == Landmarks::Singular).then_some(a),
    }
    .filter(|argument| argument.varies())
}

/// The singular arguments of the `steps`, with the factors of each that is a product.
pub fn singular_factors<'g>(steps: &[Value<'g>]) -> Vec<Value<'g>> {
    let arguments = Vec::from_iter(steps.iter().filter_map(|&step| singular_argument(step)));
    let is_product = |step: Value| step.varies() && step.op() == Some(Op::Multiply);
    Vec::from_iter(below(&arguments, is_product).into_iter().filter(|&step| step.varies() && !is_product(step)))
}

/// What the steps do at one point.
#[derive(Clone, Copy)]
pub struct Singularity<'g> {
    /// Some step is not analytic there.
    pub exists: Value<'g>,
    /// One has a branch point, which no other step can remove.
    pub branches: Value<'g>,
}

impl<'g> Singularity<'g> {
    pub fn none(zero: Value<'g>) -> Self {
        Self { exists: zero, branches: zero }
    }

    /// With a further step, whose singular argument has the value `at` there.
    pub fn with(self, step: Value<'g>, at: Value<'g>) -> Self {
        let (is_hit, [_, exponent, _]) = (at.is(0.0) | !at.is_finite(), step.arguments());
        let (exists, branches) = match step.op() {
            Some(Op::Divide) => (is_hit, at.number(0.0)),
            Some(Op::Power) => (is_hit & !(exponent.is_whole() & exponent.ge(0.0)), is_hit & !exponent.is_whole()),
            _ => (is_hit, is_hit),
        };
        Self { exists: self.exists | exists.most(), branches: self.branches | branches.most() }
    }
}

/// Whether `power` is `root` times itself some times over, as whole powers are lowered.
fn is_power_of(power: Value, root: Value) -> bool {
    let factors = std::iter::successors(Some(power), |&power| {
        let [a, b, _] = power.arguments();
        (power.op() == Some(Op::Multiply) && (a == b || a.id == root.id)).then_some(b)
    });
    factors.take(8).any(|factor| factor.id == root.id)
}

/// Whether it has no zeros, or none that its terms do not all share.
fn keeps_off_zero(step: Value) -> bool {
    step.op().and_then(record).is_some_and(|record| matches!(record.zeros, Zeros::None))
        || (step.op() == Some(Op::Add) && step.is_nonnegative())
}

impl<'g> Breakpoints<'g> {
    /// `steps` are in order, and `polynomials` are in powers of x.
    pub fn of(steps: &[Value<'g>], polynomials: &Facts<Option<Polynomial<'g>>>) -> Self {
        let has_pole = Facts::of(steps, |step, has_pole| {
            let [a, b, _] = step.arguments();
            let own = matches!(step.op(), Some(Op::Divide | Op::Power))
                && singular_argument(step).is_some_and(|argument| !keeps_off_zero(argument));
            own || matches!(step.op(), Some(Op::Multiply | Op::Divide | Op::Negate)) && (has_pole[a] || has_pole[b])
        });
        let depths = Facts::of(steps, |step, depths: &Facts<usize>| match step.op() {
            Some(_) if step.varies() => {
                1 + step.arguments().iter().map(|&argument| depths[argument]).max().unwrap_or(0)
            }
            _ => 0,
        });
        let is_deep = |step: Value| steps.len() > MANY_STEPS && depths[step] > SHALLOW;
        let mut found = Self {
            solved: vec![],
            lines: vec![],
            watches: vec![],
            of_data: vec![],
            wanted: Facts::of(steps, |_, _| Wanted::default()),
        };
        for &step in steps.iter().rev().filter(|step| step.varies()) {
            found.want_for_itself(step, polynomials);
            if is_deep(step) {
                found.wanted.set(step, Wanted { care: false, ..found.wanted[step] });
            }
            let (wanted, polynomial) = (found.wanted[step], polynomials[step].as_deref());
            if wanted.zeros {
                found.find_zeros(step, polynomial);
            }
            // A sum has far fewer turning points than its terms do.
            if wanted.turns && !step.is_per_datum() {
                found.find_turns(step, polynomial);
            }
            // A factor beside a pole may cancel it.
            if wanted.care || has_pole[step] {
                found.pass_on_care(step);
            }
        }
        found.watches.retain(|&watch| !matches!(watch, Watch::SignOfSlope(step) if is_deep(step)));
        found.of_data = found.watches.extract_if(.., |watch| watch.step().is_per_datum()).collect();
        found
    }

    /// Where the argument of each table meets the knots on either side of `x`.
    pub fn knots_near(&self, x: Value<'g>) -> impl Iterator<Item = DoubleDouble<'g>> {
        self.lines.iter().flat_map(move |&(knots, [constant, slope])| {
            let index = knots.read(Op::TableIndex, constant.high + slope.high * x);
            [-1.0, 0.0, 1.0, 2.0]
                .map(|step| (DoubleDouble::from(knots.read(Op::TableKnot, index + step)) - constant) / slope)
        })
    }

    pub fn needs_care(&self, step: Value) -> bool {
        self.wanted[step].care
    }

    fn want(&mut self, step: Value, more: &[Wanted]) {
        let all = more.iter().fold(self.wanted[step], |all, more| Wanted {
            zeros: all.zeros | more.zeros,
            turns: all.turns | more.turns,
            care: all.care | more.care,
        });
        self.wanted.set(step, all);
    }

    fn want_for_itself(&mut self, step: Value<'g>, polynomials: &Facts<Option<Polynomial<'g>>>) {
        let (Some(op), [a, b, _]) = (step.op(), step.arguments()) else { return };
        match (op, singular_argument(step)) {
            (_, Some(argument)) if keeps_off_zero(argument) => self.want(argument, &[TURNS]),
            (_, Some(argument)) => self.want(argument, &[ZEROS, TURNS, CARE]),
            (Op::Abs | Op::Sign | Op::Pick, _) => self.want(a, &[ZEROS, CARE]),
            _ if compares_with_zero(step) => self.want(a, &[ZEROS, CARE]),
            (Op::Table, _) => match polynomials[a].as_deref() {
                Some(&[constant, slope]) => self.lines.push((Knots { table: b }, [constant, slope])),
                _ => {
                    self.watches.push(Watch::Knot(step));
                    self.want(a, &[TURNS]);
                }
            },
            (Op::Floor, _) => self.watches.push(Watch::Whole(step)),
            _ => match record(op).map(|record| record.landmarks) {
                Some(Landmarks::Turns) => self.want(a, &[TURNS]),
                Some(Landmarks::ZerosAndTurns) => self.want(a, &[ZEROS, TURNS]),
                _ => {}
            },
        }
    }

    fn find_zeros(&mut self, step: Value<'g>, polynomial: Option<&[DoubleDouble<'g>]>) {
        let [a, b, c] = step.arguments();
        match step.op() {
            _ if keeps_off_zero(step) => self.find_turns(step, polynomial),
            Some(Op::Multiply) => [a, b].into_iter().for_each(|factor| self.want(factor, &[ZEROS])),
            Some(Op::Negate | Op::Divide | Op::Abs | Op::Sign | Op::Power) => self.want(a, &[ZEROS]),
            Some(op) if record(op).is_some_and(|own| matches!(own.zeros, Zeros::OfArgument | Zeros::Simple(_))) => {
                self.want(a, &[ZEROS]);
            }
            Some(op) if is_choice(op) => [b, c].into_iter().for_each(|branch| self.want(branch, &[ZEROS])),
            Some(op) if is_truth(op) || op == Op::Floor => {}
            _ => match polynomial {
                Some(low @ ([_, _] | [_, _, _])) => self.solved.extend(polynomial::roots(low)),
                _ => self.watches.push(Watch::Sign(step)),
            },
        }
    }

    fn find_turns(&mut self, step: Value<'g>, polynomial: Option<&[DoubleDouble<'g>]>) {
        let (Some(op), [a, b, c]) = (step.op(), step.arguments()) else {
            // A leaf that is no polynomial is an inner integral, or a variable that will follow a curve.
            return self.watches.extend((step.varies() && polynomial.is_none()).then_some(Watch::SignOfSlope(step)));
        };
        let turns = record(op).map(|record| record.turns);
        match (op, polynomial) {
            _ if is_choice(op) => [b, c].into_iter().for_each(|branch| self.want(branch, &[TURNS])),
            _ if is_truth(op) || matches!(op, Op::Floor | Op::Sign) => {}
            _ if matches!(op, Op::Abs | Op::Power) || turns == Some(Turns::AlsoAtZero) => self.want(a, &[ZEROS, TURNS]),
            (Op::Multiply, _) if is_power_of(b, a) => self.want(a, &[ZEROS, TURNS]),
            _ if op == Op::Table || turns == Some(Turns::Own) => {
                self.watches.push(Watch::SignOfSlope(step));
            }
            _ if op != Op::Total && (op.arity() == 1 || !a.varies() || !b.varies()) => {
                [a, b].into_iter().for_each(|argument| self.want(argument, &[TURNS]));
            }
            (_, Some([_, _])) => {}
            (_, Some(quadratic @ [_, _, _])) => self.solved.push(polynomial::vertex(quadratic)),
            _ => self.watches.push(Watch::SignOfSlope(step)),
        }
    }

    fn pass_on_care(&mut self, step: Value<'g>) {
        let keeps_small_values = step.op().is_some_and(|op| {
            passage(op).is_some()
                || is_choice(op)
                || matches!(op, Op::Add | Op::Negate | Op::Multiply | Op::Divide | Op::Abs | Op::Total)
        });
        if keeps_small_values {
            step.arguments().into_iter().for_each(|argument| self.want(argument, &[CARE]));
        }
    }
}
