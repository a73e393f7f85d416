//! The machine that fits a Legendre series to a short range, from which the integral up to any point there follows.
//!
//! If |f| ≤ M inside the ellipse ρ, some polynomial with n terms is within 2M ρ^(1-n) / (ρ - 1) of f: theorem 8.2 of
//! Trefethen's *Approximation Theory and Approximation Practice*. That through Gauss's nodes is nearly as close.

use super::{
    Method, Problem,
    collect::collected,
    leg::{NODES, OCTAVES, OFFSET, SCALE},
    ordinary::{are_ordinary, has_sure_constants, integrand},
    panel::Panel,
    rounding,
    totals::PROVED,
};
use crate::symbolic::{
    Graph, ROUNDING, Value,
    machine::{DEFERRED, DONE, Reduction, Variable, slot},
    substitute,
};

/// A row has so many results for each part: the coefficients, each with the most by which the series misses f.
pub const TERMS: usize = 8;
/// One more than Lebesgue's constant of so many nodes, which is 4.51.
const MAGNIFICATION: f64 = 6.0;
/// The roundings in making the series and in summing it.
const OWN_ROUNDINGS: f64 = 32.0;

/// `None` if the integrand cannot be bounded in f32.
pub fn build(problem: &Problem) -> Option<Method> {
    let graph = &Graph::default();
    let mut builder = problem.builder(graph);
    let (x, parts, places) = problem.lower(graph);
    let (&[start, end], true) = (&places[..], are_ordinary(&parts)) else { return None };
    let (parts, [plan, sample, finish]) = (collected(&parts), [(); 3].map(|()| builder.label()));
    let (work, word) = (builder.size(), builder.single());
    let results: Vec<_> = parts.iter().map(|_| ([(); TERMS].map(|()| builder.double()), builder.size())).collect();

    let t = graph.variable(usize::MAX - 1, true);
    let in_t = integrand(problem, (x, &parts), [start, end.lt(start).select(-1.0, 1.0), t]);
    builder.block(plan, |s| {
        let rho = (s[Variable(slot::RTOL)].max(ROUNDING).log_below().narrow() * (-1.0 / TERMS as f64)).exp().max(2.0);
        let (zero, width) = (s.number(0.0), (end - start).abs());
        let (bounds, enclosures) = Panel { near: zero, far: width, octaves: zero }.bounds(&in_t, rho);
        let (errors, (underflows, may_leave)) =
            (rounding::of_samples(&in_t, &enclosures), rounding::range(&in_t, &enclosures));
        for ((&f, bound), &(_, error)) in in_t.parts.iter().zip(bounds).zip(&results) {
            let best = bound.maximum + (2.0 / (rho - 1.0)).log() - rho.log() * (TERMS - 1) as f64;
            let best = bound.exact_nodes.le((TERMS / 2) as f64).select(0.0, best.widen().exp_above());
            let roundings = errors[f].relative + errors[f].of_greatest + OWN_ROUNDINGS;
            let noise = (roundings * ROUNDING).widen().times(enclosures[f].real.logs.high.widen().exp_above());
            s.set(error, enclosures[f].may_be_nan.select(f64::INFINITY, (best + noise) * MAGNIFICATION));
        }
        for (variable, value) in [(NODES, TERMS as f64), (OCTAVES, 0.0), (SCALE, 1.0), (OFFSET, 0.0)] {
            s.set(variable, value);
        }
        s.go(DEFERRED);
        s.when(has_sure_constants(&in_t) & !underflows & !may_leave & width.is_finite(), |s| s.go(sample));
    });
    let share = builder.state()[Variable(slot::POINT)];
    let (at_node, weights) = (substitute(&parts, x, share.fma(end - start, start)), weights(share * 2.0 - 1.0));
    let terms = parts.iter().zip(&results).flat_map(|(&f, (coefficients, _))| {
        coefficients
            .iter()
            .zip(weights)
            .map(|(&own, weight)| (own, Reduction::Sum, at_node[f] * weight))
            .collect::<Vec<_>>()
    });
    builder.quadrature(sample, &terms.collect::<Vec<_>>(), finish);
    builder.block(finish, |s| {
        s.set(work, TERMS as f64);
        s.set(word, PROVED);
        s.go(DONE);
    });
    let results =
        results.iter().flat_map(|&(coefficients, error)| coefficients.map(|own| [own, error, word])).collect();
    Some(Method { results, work, observed: None, machine: builder.finish(problem.parameters.len(), None) })
}

/// (2k + 1) P_k(u) for each term.
fn weights(u: Value) -> [Value; TERMS] {
    let (mut before, mut last) = (u.number(0.0), u.number(1.0));
    std::array::from_fn(|k| {
        let (own, k) = (last, k as f64);
        (before, last) = (last, u * last * ((2.0 * k + 1.0) / (k + 1.0)) - before * (k / (k + 1.0)));
        own * (2.0 * k + 1.0)
    })
}
