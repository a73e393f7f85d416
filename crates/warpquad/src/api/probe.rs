//! A formula that may hold integrals, at single points.

use super::{
    adaptive::{Definition, Quad},
    compiled::Compiled,
    device::Device,
};
use crate::{
    error::Result,
    formula::{Argument, Formula, Probe, nested::Nest},
    math::{adaptive::Tolerance, rows::Rows},
    quadrature::Task,
};

/// A look at one point is not worth more work than this. An integral that needs more is NaN.
const MOST_EVALUATIONS: usize = 20_000;
/// So many points are worth a look, where each costs integrals.
const MOST_POINTS: usize = 8;

/// As a [`Probe`], whose arguments are given by name. Inner integrals are done on the CPU.
#[derive(Debug)]
pub struct NestedProbe {
    /// The formula with names in place of those, and what each of them calls x.
    flat: Formula,
    inners: Vec<(Vec<String>, Quad)>,
    outer: String,
}

type Arguments<'a, 'b> = &'b dyn Fn(&str) -> Argument<'a>;

impl NestedProbe {
    /// Nothing is integrated yet.
    pub fn new(formula: &Formula) -> Result<Self> {
        if !formula.has_integrals() {
            return Ok(Self { flat: formula.clone(), inners: vec![], outer: String::new() });
        }
        let Nest { mut formulas, inners, outer } = Nest::of(std::slice::from_ref(formula), |_| true);
        let tolerance = Tolerance::default().with_evaluations(MOST_EVALUATIONS)?;
        let inners = inners.into_iter().map(|inner| {
            let quad = Quad::of_compiled(
                Compiled::nested(inner.formulas, vec![])?,
                &Definition::new("", "", ""),
                Task::Integral,
            );
            Ok((inner.results, quad?.with_tolerance(tolerance)))
        });
        Ok(Self { inners: inners.collect::<Result<_>>()?, flat: formulas.swap_remove(0), outer })
    }

    /// As [`Probe::points`], with each part there.
    pub fn samples(&self, arguments: Arguments, ends: [f64; 2]) -> Result<Vec<(f64, Vec<f64>)>> {
        let mut probe = self.probe(arguments, &[]);
        let points = probe.points(ends).into_iter();
        match self.inners.is_empty() {
            true => Ok(points.map(|x| (x, probe.at(x))).collect()),
            false => points.take(MOST_POINTS).map(|x| Ok((x, self.at(arguments, x)?))).collect(),
        }
    }

    /// The same, but only one for a formula without branches.
    pub fn fewest_samples(&self, arguments: Arguments, ends: [f64; 2]) -> Result<Vec<(f64, Vec<f64>)>> {
        let plain = self.inners.is_empty().then(|| self.probe(arguments, &[]).plain_sample(ends)).flatten();
        plain.map_or_else(|| self.samples(arguments, ends), |sample| Ok(vec![sample]))
    }

    /// As [`Probe::at`].
    pub fn at(&self, arguments: Arguments, x: f64) -> Result<Vec<f64>> {
        Ok(self.probe(arguments, &self.results(arguments, x)?).at(x))
    }

    /// As [`Probe::scatter`], with what the errors of the inner integrals add.
    pub fn scatter(&self, arguments: Arguments, x: f64, rounding: f64) -> Result<Vec<f64>> {
        let results = self.results(arguments, x)?;
        let mut probe = self.probe(arguments, &results);
        let (plain, mut scatter) = (probe.at(x), probe.scatter(x, rounding));
        for at in 0..results.len() {
            let mut moved = results.clone();
            moved[at].1[0] += moved[at].1[1];
            let changes = self.probe(arguments, &moved).at(x).into_iter().zip(&plain);
            scatter.iter_mut().zip(changes).for_each(|(scatter, (moved, plain))| *scatter += (moved - plain).abs());
        }
        Ok(scatter)
    }

    /// An inner integral that is not among the `results` counts as 1.
    fn probe<'s, 'a: 's>(&'s self, arguments: Arguments<'a, '_>, results: &[(&str, [f64; 2])]) -> Probe<'s> {
        let argument = |name: &str| match results.iter().find(|own| own.0 == name) {
            Some(own) => Argument::Number(own.1[0]),
            None if self.inners.iter().any(|inner| inner.0.iter().any(|own| own == name)) => Argument::Number(1.0),
            None => arguments(name),
        };
        Probe::new(&self.flat, &Vec::from_iter(self.flat.names().map(argument)))
    }

    /// The name, the value and the error of each.
    fn results(&self, arguments: Arguments, x: f64) -> Result<Vec<(&str, [f64; 2])>> {
        let mut results = vec![];
        for (names, quad) in &self.inners {
            let row = quad.parameters().iter().try_fold(Rows::new(), |row, name| match arguments(name) {
                Argument::Number(number) if *name != self.outer => row.with(name, number),
                Argument::Table(table) => row.with(name, table),
                _ => row.with(name, x),
            })?;
            let found = quad.run(&Device::cpu(), &row)?.into_iter();
            results.extend(
                names.iter().map(String::as_str).zip(found.map(|own| [own.success().unwrap_or(f64::NAN), own.error])),
            );
        }
        Ok(results)
    }
}
