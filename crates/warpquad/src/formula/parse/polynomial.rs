//! An orthogonal polynomial, spelled by its recurrence. The degree must be written as a number.

use super::expand;
use crate::formula::{
    build::{Refusal, Terms},
    expr::{ONE, Term, Value, ZERO},
};

/// Intervals widen at each step of a recurrence, so an integral of a higher degree would seldom converge anyway.
const MOST_DEGREE: f64 = 1000.0;

/// The `arguments` are in SciPy's order: the degree, any parameters, and x.
pub fn spell(
    terms: &mut Terms,
    (name, _, next): (&str, usize, &'static str),
    arguments: &[usize],
) -> Result<Value, Refusal> {
    let (&[degree, ref parameters @ .., x], mut last) = (arguments, [ONE, ZERO]) else {
        unreachable!("there are two or more")
    };
    let degree = match terms.real[degree] {
        Term::Number(degree) if degree.fract() == 0.0 && degree <= MOST_DEGREE => degree as u32,
        _ => return Err(format!("the degree of `{name}` must be written as a whole number from 0 to {MOST_DEGREE}")),
    };
    for below in 0..degree {
        let below = terms.push(Term::Number(below.into())).real;
        last = [expand(terms, next, &[&[below, x], &last[..], parameters].concat()).real, last[0]];
    }
    Ok(Value::real(last[0]))
}
