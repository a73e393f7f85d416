//! Zeros in closed form, where the variable stands in one *atom*: itself, or a function that can be inverted.
//!
//! A zero too many does no harm, and one that does not exist is NaN or infinite.

use std::f64::consts::PI;

use crate::{
    formula::Op,
    functions::undone,
    quadrature::derivative::slopes_by,
    symbolic::{Facts, Value, below, is_choice, is_truth, moving_with, with_values},
};

const MOST_DEGREE: usize = 16;
/// So many choices inside one another are each taken both ways.
const MOST_CHOICES: usize = 4;
/// A discriminant within this share of its terms is rounding, and the two zeros are one.
const DOUBLE_ROOT: f64 = 1e-13;

/// Coefficients from the constant up.
type Polynomial<'g> = Vec<Value<'g>>;

/// `None` if there may be others.
pub fn zeros<'g>(step: Value<'g>, variable: Value<'g>) -> Option<Vec<Value<'g>>> {
    Solver { variable, choices: 0 }.zeros(step)
}

pub fn turns<'g>(step: Value<'g>, variable: Value<'g>) -> Option<Vec<Value<'g>>> {
    zeros(slopes_by(&[step], |leaf| leaf == variable)[step], variable)
}

#[derive(Clone, Copy)]
struct Solver<'g> {
    variable: Value<'g>,
    choices: usize,
}

impl<'g> Solver<'g> {
    fn zeros(self, step: Value<'g>) -> Option<Vec<Value<'g>>> {
        let (moves, [a, b, _]) = (moving_with(&[step], self.variable), step.arguments());
        match step.op() {
            _ if !moves[step] => return Some(vec![]),
            Some(Op::Exp | Op::Cosh | Op::Erfc) => return Some(vec![]),
            Some(Op::Negate | Op::Divide | Op::Sqrt | Op::Abs | Op::Power | Op::Sign) => return self.zeros(a),
            Some(Op::Multiply) => return self.of_each(if a == b { vec![a] } else { vec![a, b] }),
            _ => {}
        }
        let is_arithmetic = |own: Value| {
            moves[own] && matches!(own.op(), Some(Op::Add | Op::Negate | Op::Multiply | Op::Divide | Op::Total))
        };
        let steps = below(&[step], is_arithmetic);
        let atoms = Vec::from_iter(steps.iter().copied().filter(|&own| moves[own] && !is_arithmetic(own)));
        if let Some((atom, branches)) = atoms.iter().find_map(|&atom| Some((atom, branches(atom)?))) {
            let deeper = Self { choices: self.choices + 1, ..self };
            return (self.choices < MOST_CHOICES)
                .then(|| deeper.of_each(branches.map(|own| with_values(&[step], &[(atom, own)])[0]).into()))?;
        }
        let [atom] = atoms[..] else { return None };
        let levels = roots(&numerator(&steps, atom, &moves).filter(|_| !atom.is_per_datum())?)?;
        if atom == self.variable {
            return Some(levels);
        }
        let arguments = levels.into_iter().map(|level| inverse(atom, level)).collect::<Option<Vec<_>>>()?;
        self.of_each(arguments.concat().into_iter().map(|own| atom.arguments()[0] - own).collect())
    }

    fn of_each(self, steps: Vec<Value<'g>>) -> Option<Vec<Value<'g>>> {
        Some(steps.into_iter().map(|step| self.zeros(step)).collect::<Option<Vec<_>>>()?.concat())
    }
}

/// What a choice or a jump is on its two sides.
fn branches(step: Value) -> Option<[Value; 2]> {
    let [a, b, c] = step.arguments();
    match step.op()? {
        Op::Abs => Some([a, -a]),
        Op::Sign => Some([1.0, -1.0].map(|own| step.number(own))),
        op if is_truth(op) => Some([1.0, 0.0].map(|own| step.number(own))),
        op => is_choice(op).then_some([b, c]),
    }
}

/// The arguments at which the function has this `level`. Of a wave, those within a turn or so of 0.
fn inverse<'g>(function: Value<'g>, level: Value<'g>) -> Option<Vec<Value<'g>>> {
    let [_, exponent, _] = function.arguments();
    let arcsine = || (level / (1.0 - level.square()).sqrt()).map(Op::Atan);
    Some(match function.op()? {
        op if let Some(argument) = undone(op, level) => vec![argument],
        Op::Cbrt => vec![level.square() * level],
        Op::Power if !exponent.varies() => [1.0, -1.0].map(|sign| level.abs().pow(1.0 / exponent) * sign).into(),
        Op::Atan => vec![level.sin() / level.cos()],
        Op::Tanh => vec![((1.0 + level) / (1.0 - level)).log() * 0.5],
        Op::Cosh => [2.0, -2.0].map(|sign| ((level - 1.0) * 0.5).sqrt().map(Op::Asinh) * sign).into(),
        Op::Sin => vec![arcsine(), PI - arcsine(), 2.0 * PI + arcsine(), -PI - arcsine()],
        Op::Cos => vec![0.5 * PI - arcsine(), arcsine() - 0.5 * PI, 1.5 * PI + arcsine()],
        _ => return None,
    })
}

fn sum<'g>(a: &[Value<'g>], b: &[Value<'g>]) -> Polynomial<'g> {
    let term = |of: &[Value<'g>], power: usize| of.get(power).copied().unwrap_or(a[0].number(0.0));
    (0..a.len().max(b.len())).map(|power| term(a, power) + term(b, power)).collect()
}

fn product<'g>(a: &[Value<'g>], b: &[Value<'g>]) -> Polynomial<'g> {
    let shifted = |(power, &factor): (usize, &Value<'g>)| {
        Vec::from_iter(std::iter::repeat_n(factor.number(0.0), power).chain(b.iter().map(|&own| own * factor)))
    };
    a.iter().enumerate().map(shifted).reduce(|all, own| sum(&all, &own)).expect("a polynomial has a term")
}

/// Of the last of the `steps`, as a quotient of polynomials in the `atom`.
fn numerator<'g>(steps: &[Value<'g>], atom: Value<'g>, moves: &Facts<bool>) -> Option<Polynomial<'g>> {
    let one = atom.number(1.0);
    let quotients = Facts::of(steps, |step, known: &Facts<Option<[Polynomial<'g>; 2]>>| {
        if step == atom || !moves[step] {
            return Some([if step == atom { vec![atom.number(0.0), one] } else { vec![step] }, vec![one]]);
        }
        let [first, second, _] = step.arguments();
        let ([a, b], [c, d]) = (known[first].as_ref()?, known[second].as_ref()?);
        let own = match step.op()? {
            Op::Negate => [a.iter().map(|&own| -own).collect(), b.clone()],
            Op::Add if b == d => [sum(a, c), b.clone()],
            Op::Add => [sum(&product(a, d), &product(c, b)), product(b, d)],
            Op::Multiply => [product(a, c), product(b, d)],
            Op::Divide if !moves[second] => [a.iter().map(|&own| own / second).collect(), b.clone()],
            Op::Divide => [product(a, d), product(b, c)],
            _ if b.iter().any(|own| own.is_per_datum()) => return None,
            _ => [a.iter().map(|own| own.total(second)).collect(), b.clone()],
        };
        own.iter().all(|own| own.len() <= MOST_DEGREE + 1).then_some(own)
    });
    quotients[*steps.last()?].clone().map(|[numerator, _]| numerator)
}

fn roots<'g>(polynomial: &[Value<'g>]) -> Option<Vec<Value<'g>>> {
    let terms = Vec::from_iter(polynomial.iter().copied().zip(0u32..).filter(|(own, _)| own.known() != Some(0.0)));
    let at_zero = terms.first().filter(|own| own.1 > 0).map(|own| own.0.number(0.0));
    let others = match terms[..] {
        [] | [_] => vec![],
        [(b, low), (a, high)] if high == low + 1 => vec![-b / a],
        [(c, low), (a, high)] if high == low + 2 => vec![(-c / a).sqrt(), -(-c / a).sqrt()],
        [(c, low), (a, high)] => [1.0, -1.0].map(|sign| (c / a).abs().pow(1.0 / f64::from(high - low)) * sign).into(),
        // The farther zero adds like signs, and the nearer follows from their product.
        [(c, low), (b, _), (a, high)] if high == low + 2 => {
            let discriminant = b.square() - a * c * 4.0;
            let is_double = (discriminant.abs() - b.square() * DOUBLE_ROOT).lt(0.0);
            let reach = is_double.select(0.0, discriminant.sqrt());
            let half = (b + b.lt(0.0).select(-reach, reach)) * -0.5;
            vec![half / a, is_double.select(half / a, c / half)]
        }
        _ => return None,
    };
    Some(at_zero.into_iter().chain(others).collect())
}
