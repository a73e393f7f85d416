//! The breakpoints that the ordinary machine knows: the zeros of lines, and the knots of a table at a line.
//!
//! Between two of them each such choice is a setting, and a table is a cubic whose coefficients are settings.

use crate::{
    formula::Op,
    functions::table::Knots,
    quadrature::rounding,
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

/// The constant and the slope.
pub type Line<'g> = [Value<'g>; 2];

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
    lines: Vec<Value<'g>>,
    /// Each with its error.
    zeros: Vec<[Value<'g>; 2]>,
    /// Each setting with its value, as a function of x.
    choices: Vec<(Variable, Value<'g>)>,
    /// Each with the first knot of its piece and the four coefficients.
    tables: Vec<(Knots<'g>, Line<'g>, [Variable; 5])>,
}

pub fn line<'g>(step: Value<'g>, known: &Facts<Option<Line<'g>>>) -> Option<Line<'g>> {
    let [a, b, _] = step.arguments();
    // Nothing is folded, so that the rounding stays on record.
    let joined = |op, p: Value<'g>, q: Value<'g>| match (op, p.literal(), q.literal()) {
        (Op::Add, Some(0.0), _) | (Op::Multiply, Some(1.0), _) => q,
        (Op::Add, _, Some(0.0)) | (_, Some(0.0), _) => p,
        _ => verbatim(op, &[p, q]),
    };
    match step.op() {
        _ if step.is_per_datum() => None,
        _ if !step.varies() => Some([step, step.number(0.0)]),
        None => Some([0.0, 1.0].map(|own| step.number(own))),
        Some(Op::Negate) => {
            Some(known[a]?.map(|own| if own.literal().is_some() { -own } else { verbatim(Op::Negate, &[own]) }))
        }
        Some(Op::Add) => known[a].zip(known[b]).map(|(p, q)| [0, 1].map(|at| joined(Op::Add, p[at], q[at]))),
        Some(op @ (Op::Multiply | Op::Divide)) if !b.varies() => Some(known[a]?.map(|own| joined(op, own, b))),
        Some(Op::Multiply) if !a.varies() => Some(known[b]?.map(|own| joined(Op::Multiply, own, a))),
        _ => None,
    }
}

impl<'g> Segments<'g> {
    /// `None` if there are no such breakpoints, or too many.
    pub fn of(builder: &mut Builder<'g>, x: Value<'g>, parts: &[Value<'g>]) -> Option<Self> {
        let steps = below(parts, Value::varies);
        let lines = Facts::of(&steps, line);
        let line_of = |step: Value<'g>| {
            let is_feature =
                compares_with_zero(step) || matches!(step.op(), Some(Op::Abs | Op::Sign | Op::Pick | Op::Table));
            (step.varies() && is_feature && step.arguments()[0].varies()).then(|| lines[step.arguments()[0]]).flatten()
        };
        if !(1..=MOST_FEATURES).contains(&steps.iter().filter_map(|&step| line_of(step)).count()) {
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
            lines: vec![],
            zeros: vec![],
            choices: vec![],
            tables: vec![],
        };
        let replaced = Facts::of(&steps, |step, done: &Facts<Value<'g>>| {
            let Some(op) = step.op().filter(|_| step.varies()) else { return step };
            let arguments = step.arguments().map(|argument| done[argument]);
            match line_of(step) {
                Some(line) => own.replace(builder, step, line, arguments),
                None => verbatim(op, &arguments[..op.arity()]),
            }
        });
        Some(Self { parts: parts.iter().map(|&part| replaced[part]).collect(), ..own })
    }

    fn replace(
        &mut self,
        builder: &mut Builder<'g>,
        step: Value<'g>,
        line @ [constant, slope]: Line<'g>,
        [a, b, c]: [Value<'g>; 3],
    ) -> Value<'g> {
        self.lines.extend(line);
        if step.op() == Some(Op::Table) {
            let piece = [(); 5].map(|()| builder.setting());
            self.tables.push((Knots { table: b }, line, piece));
            let [knot, coefficients @ ..] = piece.map(|own| builder.state()[own]);
            return coefficients.into_iter().rev().reduce(|sum, own| sum * (a - knot) + own).expect("there are four");
        }
        let (errors, zero) = (rounding::of_constants(&line), -(constant / slope));
        let of_quotient = (slope.abs().is(1.0) | constant.is(0.0)).select(0.0, zero.abs() * f64::EPSILON);
        let zero = [zero, (errors[constant] + zero.abs() * errors[slope]) / slope.abs() + of_quotient];
        self.zeros.extend((!self.zeros.contains(&zero)).then_some(zero));
        let setting = if step.op() == Some(Op::Abs) { builder.unit() } else { builder.setting() };
        let choice = builder.state()[setting];
        // The line as it is written could round a short segment away.
        let level = self.x.fma(slope, constant);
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

    /// Whether rounding leaves in doubt the order of two zeros, or of one and a limit. Anything may lie between them.
    /// A line that has left the range of f64 is in doubt too.
    pub fn are_in_doubt(&self, limits: [Value<'g>; 2]) -> Value<'g> {
        let all = [&self.zeros[..], &limits.map(|limit| [limit, limit.number(0.0)])].concat();
        let pairs = (0..self.zeros.len()).flat_map(|at| all[at + 1..].iter().map(move |other| (self.zeros[at], other)));
        let are_finite =
            self.x.graph.all(self.lines.iter().map(|own| own.is_finite())) & rounding::stay_in_range(&self.lines);
        self.x.graph.any(pairs.map(|([a, of_a], &[b, of_b])| (a - b).abs().lt((of_a + of_b) * 2.0))) | !are_finite
    }

    /// Takes the segment that starts where the last ended. Gives whether the ordinary machine can do it.
    pub fn next(&self, s: &mut State<'g>, upper: Value<'g>) -> Value<'g> {
        let left = s[self.position];
        let knots = self.tables.iter().flat_map(|&(knots, [constant, slope], _)| {
            let index = knots.read(Op::TableIndex, constant + slope * left);
            [-1.0, 0.0, 1.0, 2.0].map(|step| (knots.read(Op::TableKnot, index + step) - constant) / slope)
        });
        let points = self.zeros.iter().map(|zero| zero[0]).chain(knots);
        let right = points.fold(upper, |right, point| (left.lt(point) & point.lt(right)).select(point, right));
        let right = (left.is_finite() | right.is_finite()).select(right, 0.0);
        let inside = left.is_finite().select(
            right.is_finite().select(left * 0.5 + right * 0.5, left + left.abs() + 1.0),
            right - right.abs() - 1.0,
        );
        let is_near = |&[zero, error]: &[Value<'g>; 2]| (zero.is(left) | zero.is(right)).select(error, 0.0);
        s.set(self.blur, self.zeros.iter().map(is_near).fold(s.number(0.0), Value::max));
        s.set(self.ends[0], left);
        s.set(self.ends[1], right);
        s.set(self.position, right);
        let at_inside = substitute(&Vec::from_iter(self.choices.iter().map(|choice| choice.1)), self.x, inside);
        self.choices.iter().for_each(|&(setting, value)| s.set(setting, at_inside[value]));
        for &(knots, [constant, slope], piece) in &self.tables {
            piece
                .into_iter()
                .zip(knots.piece(constant + slope * inside))
                .for_each(|(setting, value)| s.set(setting, value));
        }
        // Outside a table there is NaN, unless that is in a branch which is not taken.
        let tabulated = if self.tables.is_empty() { &[][..] } else { &self.written };
        let at_inside = substitute(tabulated, self.x, inside);
        let has_nan = s.graph().any(tabulated.iter().map(|&part| at_inside[part].is_nan()));
        (right - left).gt(left.abs().min(right.abs()) * LEAST_WIDTH) & !has_nan
    }
}
