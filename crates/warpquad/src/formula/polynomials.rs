//! The classical orthogonal polynomials, spelled by their recurrences. The degree must be written as a number.

use super::{
    build::{Refusal, Terms},
    expr::{ONE, Term, Value, ZERO},
    parse::expand,
};

/// Intervals widen at each step of a recurrence, so an integral of a higher degree would seldom converge anyway.
const MOST_DEGREE: f64 = 1000.0;

/// The name, the number of arguments, and the polynomial of degree `a + 1`. It is a recipe of `b`, which is x; of `c` and
/// `d`, which are the last two polynomials; and of the parameters `e` and `f`.
pub const FAMILIES: [(&str, usize, &str); 9] = [
    ("eval_legendre", 2, "((2*a + 1)*b*c - a*d)/(a + 1)"),
    ("eval_chebyt", 2, "min(a + 1, 2)*b*c - d"),
    ("eval_chebyu", 2, "2*b*c - d"),
    ("eval_hermite", 2, "2*b*c - 2*a*d"),
    ("eval_hermitenorm", 2, "b*c - a*d"),
    ("eval_laguerre", 2, "((2*a + 1 - b)*c - a*d)/(a + 1)"),
    ("eval_genlaguerre", 3, "((2*a + 1 + e - b)*c - (a + e)*d)/(a + 1)"),
    ("eval_gegenbauer", 3, "(2*(a + e)*b*c - (a + 2*e - 1)*d)/(a + 1)"),
    (
        "eval_jacobi",
        4,
        "s = 2*a + e + f; n = where(a == 0, 1, 2*(a + 1)*(a + e + f + 1)*s)
         slope = where(a == 0, s/2 + 1, (s + 1)*(s + 2)*s/n); level = where(a == 0, (e - f)/2, (s + 1)*(e*e - f*f)/n)
         (slope*b + level)*c - 2*(a + e)*(a + f)*(s + 2)/n*d",
    ),
];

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
