//! The breakpoints that the ordinary machine knows: the zeros of a [`Monotone`] step, and the knots of a table at one.
//!
//! Between two of them each such choice is a setting, and a table is a cubic whose coefficients are settings.

use super::monotone::Monotone;
use crate::{
    formula::Op,
    functions::table::Knots,
    quadrature::{
        line::{Line, line},
        rounding,
    },
    symbolic::{
        Facts, Value, below, compares_with_zero,
        machine::{Builder, State, Variable},
        substitute, verbatim,
    },
};

/// Each pair of zeros is checked, so their number is limited.
const MOST_FEATURES: usize = 16;
/// A segment that is shorter than this share of its place needs ends in two words.
const LEAST_WIDTH: f64 = 1e-11;
/// A crossing that is within its error of a limit is taken to be there, as where a range ends with its table. That needs
/// an integrand that grows at most so many times from just inside to just outside.
const MOST_GROWTH_AT_LIMIT: f64 = 4.0;
/// The argument of a logarithm or a root with more than this relative error may have the wrong sign, and hide a crossing.
const MOST_DOUBT: f64 = 0.01;

/// A place with its error.
type Crossing<'g> = [Value<'g>; 2];

pub struct Segments<'g> {
    /// The integrand on the present segment.
    pub parts: Vec<Value<'g>>,
    pub ends: [Variable; 2],
    /// Where the next starts. It is no setting, since what depends on those alone is worked out after they change.
    pub position: Variable,
    /// How far rounding may have moved the ends.
    pub blur: Variable,
    x: Value<'g>,
    written: Vec<Value<'g>>,
    arguments: Vec<Monotone<'g>>,
    /// Of lines, and of the other arguments.
    zeros: [Vec<Crossing<'g>>; 2],
    /// Each setting with its value, as a function of x.
    choices: Vec<(Variable, Value<'g>)>,
    /// Each with the first knot of its piece and the four coefficients.
    tables: Vec<(Knots<'g>, Monotone<'g>, [Variable; 5])>,
}

fn zero_of(line @ [constant, slope]: Line) -> Crossing {
    let (errors, zero) = (rounding::of_constants(&line), -(constant / slope));
    let of_quotient = (slope.abs().is(1.0) | constant.is(0.0)).select(0.0, zero.abs() * f64::EPSILON);
    [zero, (errors[constant] + zero.abs() * errors[slope]) / slope.abs() + of_quotient]
}

fn crossings<'g>(argument: &Monotone<'g>, level: Value<'g>) -> Vec<Crossing<'g>> {
    argument.places_of(level).into_iter().map(|place| [place, rounding::of_constants(&[place])[place]]).collect()
}

/// Whether two constants are the same steps of equal inputs, as where a threshold is written twice.
fn are_twins<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    const MOST_STEPS: usize = 16;
    match (a.op(), b.op()) {
        _ if a == b => a.number(1.0),
        (None, None) => a.is(b),
        (Some(op), Some(other)) if op == other && below(&[a], |_| true).len() <= MOST_STEPS => {
            a.graph.all(a.arguments().into_iter().zip(b.arguments()).take(op.arity()).map(|(a, b)| are_twins(a, b)))
        }
        _ => a.number(0.0),
    }
}

/// The error of a crossing that may be at the `limit`, and otherwise 0.
fn doubt_at<'g>([place, error]: Crossing<'g>, limit: Value<'g>) -> Value<'g> {
    (place - limit).abs().lt(error * 2.0).select(error, 0.0)
}

/// Whether the steps that give a `place` may have lost it, by leaving the range of f64 or by rounding past 0.
fn may_be_lost(place: Value) -> Value {
    let errors = rounding::of_constants(&[place]);
    place.graph.any(below(&[place], |_| true).into_iter().filter_map(|step| {
        let [a, b, _] = step.arguments();
        match step.op()? {
            op @ (Op::Log | Op::Log1p | Op::Sqrt) => {
                Some(errors[a].gt((a + f64::from(op == Op::Log1p)).abs() * MOST_DOUBT))
            }
            _ => Some(rounding::leaves_range(step)? & a.is_finite() & b.is_finite()),
        }
    }))
}

impl<'g> Segments<'g> {
    /// `None` if there are no such breakpoints, or too many.
    pub fn of(builder: &mut Builder<'g>, x: Value<'g>, parts: &[Value<'g>]) -> Option<Self> {
        let steps = below(parts, Value::varies);
        let lines = Facts::of(&steps, line);
        let solved = |step: Value<'g>| {
            let is_feature =
                compares_with_zero(step) || matches!(step.op(), Some(Op::Abs | Op::Sign | Op::Pick | Op::Table));
            let [argument, ..] = step.arguments();
            (step.varies() && is_feature && argument.varies()).then(|| Monotone::of(argument, &lines)).flatten()
        };
        // If there are too many, the lines alone may do.
        let takes_curves = steps.iter().filter_map(|&step| solved(step)).count() <= MOST_FEATURES;
        let argument_of = |step| solved(step).filter(|own| takes_curves || own.line().is_some());
        if !(1..=MOST_FEATURES).contains(&steps.iter().filter_map(|&step| argument_of(step)).count()) {
            return None;
        }
        let [left, right, blur] = [(); 3].map(|()| builder.setting());
        let mut own = Self {
            parts: vec![],
            ends: [left, right],
            position: builder.double(),
            blur,
            x,
            written: parts.to_vec(),
            arguments: vec![],
            zeros: Default::default(),
            choices: vec![],
            tables: vec![],
        };
        let replaced = Facts::of(&steps, |step, done: &Facts<Value<'g>>| {
            let Some(op) = step.op().filter(|_| step.varies()) else { return step };
            let arguments = step.arguments().map(|argument| done[argument]);
            match argument_of(step) {
                Some(argument) => own.replace(builder, step, argument, arguments),
                None => verbatim(op, &arguments[..op.arity()]),
            }
        });
        Some(Self { parts: parts.iter().map(|&part| replaced[part]).collect(), ..own })
    }

    fn replace(
        &mut self,
        builder: &mut Builder<'g>,
        step: Value<'g>,
        argument: Monotone<'g>,
        [a, b, c]: [Value<'g>; 3],
    ) -> Value<'g> {
        self.arguments.push(argument.clone());
        if step.op() == Some(Op::Table) {
            let piece = [(); 5].map(|()| builder.setting());
            self.tables.push((Knots { table: b }, argument, piece));
            let [knot, coefficients @ ..] = piece.map(|own| builder.state()[own]);
            return coefficients.into_iter().rev().reduce(|sum, own| sum * (a - knot) + own).expect("there are four");
        }
        let zeros = &mut self.zeros[usize::from(argument.line().is_none())];
        for zero in argument.line().map_or_else(|| crossings(&argument, a.number(0.0)), |line| vec![zero_of(line)]) {
            zeros.extend((!zeros.contains(&zero)).then_some(zero));
        }
        let setting = if step.op() == Some(Op::Abs) { builder.unit() } else { builder.setting() };
        let choice = builder.state()[setting];
        // The line as it is written could round a short segment away.
        let level =
            argument.line().map_or_else(|| argument.at(self.x), |[constant, slope]| self.x.fma(slope, constant));
        let (value, replacement) = match step.op().expect("it is no leaf") {
            Op::Abs => (level.lt(0.0).select(-1.0, 1.0), choice * a),
            Op::Pick => (level.lt(0.0), verbatim(Op::Where, &[choice, b, c])),
            op => (verbatim(op, &[level, b][..op.arity()]), choice),
        };
        self.choices.push((setting, value));
        replacement
    }

    pub fn has_tables(&self) -> bool {
        !self.tables.is_empty()
    }

    /// How many the tables have in all.
    pub fn knots(&self) -> Value<'g> {
        self.tables.iter().fold(self.x.number(0.0), |sum, own| sum + own.0.count())
    }

    /// Every zero, and the knots on either side of `x`: those of lines, and those of curves.
    fn crossings_near(&self, x: Value<'g>) -> [Vec<Crossing<'g>>; 2] {
        let mut all = self.zeros.clone();
        for (knots, argument, _) in &self.tables {
            let index = knots.read(Op::TableIndex, argument.at(x));
            let found = [-1.0, 0.0, 1.0, 2.0].map(|step| crossings(argument, knots.read(Op::TableKnot, index + step)));
            let found = found.into_iter().flatten();
            match argument.line() {
                // A line's knots move only as much as its samples do.
                Some(_) => all[0].extend(found.map(|[place, _]| [place, place.number(0.0)])),
                None => all[1].extend(found),
            }
        }
        all
    }

    /// Whether a curve may cross at the `limit`, with far more outside it than on its side toward `inward`.
    fn may_hide_much(&self, limit: Value<'g>, inward: f64) -> Value<'g> {
        let [_, of_curves] = self.crossings_near(limit);
        let doubt = of_curves.into_iter().map(|own| doubt_at(own, limit)).fold(limit.number(0.0), Value::max);
        let [inside, own, outside] =
            [4.0, 0.0, -4.0].map(|errors| substitute(&self.written, self.x, limit + doubt * (errors * inward)));
        let grows = |&part: &Value<'g>| {
            let most = inside[part].abs() * MOST_GROWTH_AT_LIMIT;
            !own[part].abs().le(most) | outside[part].abs().gt(most)
        };
        doubt.gt(0.0) & limit.graph.any(self.written.iter().map(grows))
    }

    /// Whether rounding leaves in doubt the order of two zeros, or of one and a limit. Anything may lie between them.
    /// An argument that has left the range of f64 is in doubt too, as is one whose domain ends between the limits.
    pub fn are_in_doubt(&self, limits @ [lower, upper]: [Value<'g>; 2]) -> Value<'g> {
        let (graph, [of_lines, of_curves], all) = (self.x.graph, &self.zeros, self.zeros.concat());
        let pairs = all.iter().enumerate().flat_map(|(at, &own)| all[..at].iter().map(move |&other| [own, other]));
        let are_close = pairs.map(|[[a, of_a], [b, of_b]]| (a - b).abs().lt((of_a + of_b) * 2.0) & !are_twins(a, b));
        let are_at_limits = of_lines.iter().flat_map(|&zero| limits.map(|limit| doubt_at(zero, limit).gt(0.0)));
        let constants = Vec::from_iter(self.arguments.iter().flat_map(Monotone::constants));
        let are_finite = graph.all(constants.iter().map(|own| own.is_finite())) & rounding::stay_in_range(&constants);
        let of_any = graph.any(are_close.chain(are_at_limits)) | !are_finite;

        let curves = Vec::from_iter(self.arguments.iter().filter(|own| own.line().is_none()));
        if curves.is_empty() {
            return of_any;
        }
        let extremes = curves.iter().flat_map(|own| limits.map(|limit| own.at(limit)).into_iter().chain(own.at_fold()));
        let edges = extremes.map(Value::is_nan);
        let is_lost = graph.any(edges.chain(of_curves.iter().map(|zero| may_be_lost(zero[0]))));
        of_any | is_lost | self.may_hide_much(lower, 1.0) | self.may_hide_much(upper, -1.0)
    }

    /// Takes the segment that starts where the last ended. Gives whether the ordinary machine can do it.
    pub fn next(&self, s: &mut State<'g>, [lower, upper]: [Value<'g>; 2]) -> Value<'g> {
        let left = s[self.position];
        let [of_lines, of_curves] = self.crossings_near(left);
        let doubts = Vec::from_iter(of_curves.iter().map(|&own| doubt_at(own, lower).max(doubt_at(own, upper))));
        let apart = of_curves.iter().zip(&doubts).map(|(own, doubt)| doubt.gt(0.0).select(upper, own[0]));
        let points = of_lines.iter().map(|own| own[0]).chain(apart);
        let right = points.fold(upper, |right, point| (left.lt(point) & point.lt(right)).select(point, right));
        let right = (left.is_finite() | right.is_finite()).select(right, 0.0);
        let inside = left.is_finite().select(
            right.is_finite().select(left * 0.5 + right * 0.5, left + left.abs() + 1.0),
            right - right.abs() - 1.0,
        );
        let is_near =
            |&[zero, error]: &Crossing<'g>| ((zero.is(left) | zero.is(right)) & zero.is_finite()).select(error, 0.0);
        let at_limits = doubts.into_iter().map(|doubt| doubt * (4.0 * MOST_GROWTH_AT_LIMIT));
        let blurs = of_lines.iter().chain(&of_curves).map(is_near).chain(at_limits);
        s.set(self.blur, blurs.fold(s.number(0.0), Value::max));
        s.set(self.ends[0], left);
        s.set(self.ends[1], right);
        s.set(self.position, right);
        let at_inside = substitute(&Vec::from_iter(self.choices.iter().map(|choice| choice.1)), self.x, inside);
        self.choices.iter().for_each(|&(setting, value)| s.set(setting, at_inside[value]));
        for (knots, argument, piece) in &self.tables {
            piece.iter().zip(knots.piece(argument.at(inside))).for_each(|(&setting, value)| s.set(setting, value));
        }
        // Outside a table there is NaN, unless that is in a branch which is not taken.
        let tabulated = if self.tables.is_empty() { &[][..] } else { &self.written };
        let at_inside = substitute(tabulated, self.x, inside);
        let has_nan = s.graph().any(tabulated.iter().map(|&part| at_inside[part].is_nan()));
        // An argument that turns back within rounding of a knot may be on either piece there.
        let has_fold = self.tables.iter().any(|own| own.1.at_fold().is_some());
        let grazes = s.graph().any(of_curves.iter().filter(|_| has_fold).map(|own| may_be_lost(own[0])));
        (right - left).gt(left.abs().min(right.abs()) * LEAST_WIDTH) & !has_nan & !grazes
    }
}
