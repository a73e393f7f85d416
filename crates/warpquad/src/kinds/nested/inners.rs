//! Inner integrals as rows of their own.

use crate::{
    api::device::Backend,
    error::Result,
    formula::{VARIABLE, nested::Nest},
    kinds::{
        Kind,
        solver::{Gathered, Solver},
    },
    math::{
        adaptive::{Integral, Tolerance},
        rows::{Column, Values},
        watch,
    },
    quadrature::Options,
};

/// Each pass gives the inner integrals this share of the relative tolerance. Where they cancel, a later one is needed.
const SHARES: [f64; 3] = [1.0 / 32.0, 1e-5, 0.0];
const TIGHTEST: f64 = 1e-14;
/// They may take this share of the evaluations that a plain integral may.
const SHARE_OF_WORK: u64 = 8;

/// An integral that underflows is 0, though its inner ones leave it an error of some subnormal numbers.
pub fn above_underflow(tolerance: Tolerance) -> Tolerance {
    Tolerance { absolute: tolerance.absolute.max(1e-318), ..tolerance }
}

/// For the inner integrals of each pass.
pub fn tolerances(outer: Tolerance) -> Vec<Tolerance> {
    let relative = if outer.relative > 0.0 { outer.relative.min(1e-3) } else { Tolerance::DEFAULT_RELATIVE };
    let of_pass = |share: f64| Tolerance {
        relative: (relative * share).max(TIGHTEST.min(relative)),
        absolute: 0.0,
        evaluations: outer.evaluations / SHARE_OF_WORK,
    };
    let mut all = Vec::from(SHARES.map(of_pass));
    all.dedup();
    all
}

#[derive(Debug)]
struct Inner {
    kind: Kind,
    /// Which of the outer parameters each of its own is. The one after the last is the outer x.
    places: Vec<usize>,
    parts: usize,
}

#[derive(Debug)]
pub struct Inners(Vec<Inner>, Options);

impl Inners {
    pub fn new(nest: &Nest, parameters: &[String], outer: Options) -> Self {
        let options = outer.of_inner();
        let known = [parameters, std::slice::from_ref(&nest.outer)].concat();
        let inners = nest.inners.iter().map(|inner| {
            let is_used =
                |name: &str| name != VARIABLE && inner.formulas.iter().any(|own| own.names().any(|own| own == name));
            let (places, names): (_, Vec<_>) = known.iter().cloned().enumerate().filter(|own| is_used(&own.1)).unzip();
            let kind = Kind::new(&inner.formulas, &names, options);
            Inner { kind, places, parts: inner.results.len() }
        });
        Self(inners.collect(), options)
    }

    pub fn first(&self) -> &Solver {
        self.0[0].kind.first()
    }

    /// The error of a result that is `Rounding` is at most this share of its integral of |f|.
    pub fn rounding_share(&self) -> f64 {
        self.1.rounding_share()
    }

    /// Each result, in each of the `rows` of columns on the host, and at each of the `points` if it needs them.
    pub fn integrate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        (columns, rows): (&[Column], &[usize]),
        points: &[f64],
    ) -> Result<Vec<Vec<Integral>>> {
        let mut results = vec![];
        for Inner { kind, places, parts } in &self.0 {
            let own = Vec::from_iter(places.iter().filter_map(|&place| columns.get(place).copied()));
            let gathered = Gathered::new(&own, rows.iter().copied());
            let mut own = gathered.columns();
            own.extend(places.contains(&columns.len()).then(|| Column {
                values: Values::from(points),
                first: 0,
                repeat: 1,
            }));
            let mut out = vec![Integral::default(); rows.len() * parts];
            kind.run(backend, tolerance, &own, ((&mut out).into(), false))?;
            watch::check()?;
            results.extend((0..*parts).map(|part| out.iter().skip(part).step_by(*parts).copied().collect()));
        }
        Ok(results)
    }
}
