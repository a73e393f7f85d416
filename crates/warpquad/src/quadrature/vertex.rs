//! Completes the square in a quadratic that is written term by term, and has no real zero.
//!
//! The terms of `x*x - 2*c*x + d` cancel near its vertex, which interval arithmetic cannot see. In a divisor or a root
//! that is just where the integrand peaks.

use super::breakpoints::singular_factors;
use crate::{
    formula::Op,
    symbolic::{Facts, Value, below, verbatim, with_values},
};

/// If the value at the vertex is less than this share of the terms, too few of its digits are left.
const LEAST_DEPTH: f64 = 1e-6;

/// The coefficients that it has, from the constant up.
type Quadratic<'g> = [Option<Value<'g>>; 3];

/// No product of two sums is multiplied out, since its terms could cancel where those as written do not.
fn quadratic<'g>(step: Value<'g>, known: &Facts<Option<Quadratic<'g>>>) -> Option<Quadratic<'g>> {
    let [a, b, _] = step.arguments();
    let scaled = |terms: Quadratic<'g>, op, by| terms.map(|own| Some(verbatim(op, &[own?, by][..Op::arity(op)])));
    let times_term = |terms: Quadratic<'g>, term: Quadratic<'g>| match (terms, term) {
        (_, [Some(factor), None, None]) => Some(scaled(terms, Op::Multiply, factor)),
        ([constant, slope, None], [None, Some(factor), None]) => {
            Some(scaled([None, constant, slope], Op::Multiply, factor))
        }
        _ => None,
    };
    match step.op() {
        _ if step.is_per_datum() => None,
        _ if !step.varies() => Some([Some(step), None, None]),
        None => Some([None, Some(step.number(1.0)), None]),
        Some(Op::Negate) => Some(scaled(known[a]?, Op::Negate, a)),
        Some(Op::Divide) if !b.varies() => Some(scaled(known[a]?, Op::Divide, b)),
        Some(Op::Multiply) => times_term(known[a]?, known[b]?).or_else(|| times_term(known[b]?, known[a]?)),
        Some(Op::Add) => known[a].zip(known[b]).map(|(p, q)| {
            [0, 1, 2].map(|at| [p[at], q[at]].into_iter().flatten().reduce(|p, q| verbatim(Op::Add, &[p, q])))
        }),
        _ => None,
    }
}

/// a (x - p)² + k in a row where it has no real zero, and otherwise a x² + b x + c. The rounding stays on record.
fn about_vertex<'g>([c, b, a]: [Value<'g>; 3], x: Value<'g>) -> Option<Value<'g>> {
    let [sum, product] = [Op::Add, Op::Multiply].map(|op| move |p, q| verbatim(op, &[p, q]));
    let has_no_zero = b.square().lt(a * c * (4.0 * (1.0 - LEAST_DEPTH)));
    let (half, rest) = (product(has_no_zero.select(b, 0.0), x.number(0.5)), has_no_zero.select(0.0, b));
    let shift = verbatim(Op::Divide, &[half, has_no_zero.select(a, 1.0)]);
    let (u, least) = (sum(x, shift), sum(c, verbatim(Op::Negate, &[product(half, shift)])));
    let completed = sum(product(a, product(u, u)), least);
    match has_no_zero.known() {
        None => Some(sum(completed, product(rest, x))),
        Some(is_so) => (is_so != 0.0).then_some(completed),
    }
}

/// The `parts`, with each such factor of a divisor, a root or a logarithm rewritten.
pub fn with_completed_squares<'g>(parts: &[Value<'g>]) -> Vec<Value<'g>> {
    let steps = below(parts, Value::varies);
    let (known, x) = (Facts::of(&steps, quadratic), steps.iter().find(|step| step.varies() && step.op().is_none()));
    let rewritten = singular_factors(&steps).into_iter().filter_map(|step| {
        let [c, b, a] = known[step]?;
        Some((step, about_vertex([c?, b?, a?], *x?)?))
    });
    with_values(parts, &Vec::from_iter(rewritten))
}
