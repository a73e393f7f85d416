//! The parts of an integrand that are polynomials in x, however they are spelled.

use super::double_double::DoubleDouble;
use crate::{
    formula::Op,
    symbolic::{Facts, Value},
};

const MOST_DEGREE: usize = 8;

/// Coefficients of the powers of x - origin, from the constant up.
pub type Polynomial<'g> = Vec<DoubleDouble<'g>>;

/// The step as a polynomial, if it is one, given its arguments'.
pub fn combine<'g>(step: Value<'g>, known: &Facts<Option<Polynomial<'g>>>) -> Option<Polynomial<'g>> {
    let op = step.op().filter(|op| matches!(op, Op::Add | Op::Negate | Op::Multiply | Op::Divide | Op::Total))?;
    let [a, b, _] = step.arguments().map(|argument| known[argument].as_ref());
    let (a, b) = (a?, b?);
    let zero = a[0].number(0.0);
    let term = |of: &Polynomial<'g>, power: usize| of.get(power).copied().unwrap_or(zero);
    match op {
        Op::Negate => Some(a.iter().map(|&a| -a).collect()),
        Op::Add => Some((0..a.len().max(b.len())).map(|power| term(a, power) + term(b, power)).collect()),
        Op::Multiply if a.len() + b.len() - 2 <= MOST_DEGREE => {
            let coefficient = |power| (0..=power).fold(zero, |sum, k| sum + term(a, k) * term(b, power - k));
            Some((0..a.len() + b.len() - 1).map(coefficient).collect())
        }
        Op::Total => Some(a.iter().map(|&a| DoubleDouble::apply(op, [a, b[0], a])).collect()),
        Op::Divide if b.len() == 1 => Some(a.iter().map(|&a| a / b[0]).collect()),
        _ => None,
    }
}

/// Where a quadratic turns.
pub fn vertex<'g>(quadratic: &[DoubleDouble<'g>]) -> DoubleDouble<'g> {
    (quadratic[1] / quadratic[2]).scaled(quadratic[0].high.number(-0.5))
}

/// The zeros of a line or a quadratic; one that does not exist is NaN or infinite.
pub fn roots<'g>(polynomial: &[DoubleDouble<'g>]) -> Vec<DoubleDouble<'g>> {
    let of_line = -(polynomial[0] / polynomial[1]);
    if polynomial.len() == 2 {
        return vec![of_line];
    }
    // The farther root adds like signs, and the nearer follows from their product.
    let (vertex, product) = (vertex(polynomial), polynomial[0] / polynomial[2]);
    let reach = (vertex * vertex - product).snapped(vertex.high.number(0.0)).sqrt();
    let farther = vertex + DoubleDouble::select(vertex.high.lt(0.0), -reach, reach);
    vec![farther, DoubleDouble::select(polynomial[2].high.is(0.0), of_line, product / farther)]
}
