//! A formula at single points, step by step as it is written, to hold it against the function that it stands for.

use super::{Formula, Op, expr::Term};
use crate::math::table::Table;

/// Shares of a range at which to look first. None is a round number, where a function is likely to change its ways.
const FIRST_SHARES: [f64; 3] = [0.4142, 0.0731, 0.8736];
/// A formula that compares, or that is 0 or NaN at those, is also searched on so many even steps.
const GRID: usize = 32;
/// The searches for narrow branches between those steps stop after so many halvings in all.
const MOST_HALVINGS: usize = 1024;
/// How often the formula is evaluated with its steps disturbed.
const TRIALS: u32 = 24;

/// The value of one of a formula's names.
#[derive(Debug, Clone, Copy)]
pub enum Argument<'a> {
    /// The variable.
    Variable,
    /// A parameter.
    Number(f64),
    /// What `interp` reads.
    Table(&'a Table),
}

/// Evaluates a formula whose names have the values in `arguments`, in the order of [`Formula::names`].
#[derive(Debug)]
pub struct Probe<'a> {
    formula: &'a Formula,
    arguments: Vec<Argument<'a>>,
    values: Vec<f64>,
}

impl<'a> Probe<'a> {
    /// A name that is left without one of the `arguments` is NaN, and so is an inner integral.
    pub fn new(formula: &'a Formula, arguments: &[Argument<'a>]) -> Self {
        let mut given = arguments.iter().copied();
        let arguments = formula.names.iter().map(|name| if name.is_bound { None } else { given.next() });
        let arguments = arguments.map(|own| own.unwrap_or(Argument::Number(f64::NAN))).collect();
        Self { formula, arguments, values: Vec::with_capacity(formula.terms.len()) }
    }

    /// Each part of the formula at `x`.
    pub fn at(&mut self, x: f64) -> Vec<f64> {
        self.evaluate(x, |_, value| value);
        self.formula.parts().map(|part| self.values[part]).collect()
    }

    /// How far each part moves at `x` if x and each step that rounds is off by `rounding`, relative to its value.
    pub fn scatter(&mut self, x: f64, rounding: f64) -> Vec<f64> {
        let (plain, mut random) = (self.at(x), fastrand::Rng::with_seed(0));
        let mut scatter = vec![0.0f64; plain.len()];
        let mut disturbed = |value: f64| value * (1.0 + if random.bool() { rounding } else { -rounding });
        for _ in 0..TRIALS {
            self.evaluate(disturbed(x), |op, value| if op.rounds() { disturbed(value) } else { value });
            for ((scatter, plain), part) in scatter.iter_mut().zip(&plain).zip(self.formula.parts()) {
                *scatter = scatter.max((self.values[part] - plain).abs());
            }
        }
        scatter
    }

    /// The first of the [`Self::points`] with each part there, if the formula has one branch and has digits at that point.
    pub fn plain_sample(&mut self, ends: [f64; 2]) -> Option<(f64, Vec<f64>)> {
        let x = place(ends, FIRST_SHARES[0]);
        let Branch { outcomes, has_digits } = self.branch(x);
        (outcomes.is_empty() && has_digits).then(|| (x, self.formula.parts().map(|part| self.values[part]).collect()))
    }

    /// A few points between `ends`, which may be infinite: one at least for each outcome of the formula's comparisons
    /// that a search finds, and where it can, one at which the formula is finite and not 0.
    pub fn points(&mut self, ends: [f64; 2]) -> Vec<f64> {
        let mut points: Vec<_> = FIRST_SHARES.iter().map(|&share| place(ends, share)).collect();
        let mut seen: Vec<_> = points.iter().map(|&x| self.branch(x)).collect();
        if seen.iter().all(|branch| branch.outcomes.is_empty()) && seen.iter().any(|branch| branch.has_digits) {
            return points;
        }
        // The ends themselves may be singular, and are only approached.
        let shares =
            (0..=GRID).map(|step| ((step as f64 - FIRST_SHARES[0]) / (GRID - 1) as f64).clamp(1e-9, 1.0 - 1e-9));
        let grid: Vec<_> = shares.map(|share| place(ends, share)).map(|x| (x, self.branch(x))).collect();
        let mut note = |x: f64, branch: &Branch| {
            if !seen.contains(branch) {
                points.push(x);
                seen.push(branch.clone());
            }
        };
        grid.iter().for_each(|(x, branch)| note(*x, branch));
        let mut gaps: std::collections::VecDeque<_> = grid.iter().cloned().zip(grid[1..].iter().cloned()).collect();
        let mut halvings = 0;
        while let Some((low, high)) = gaps.pop_front().filter(|_| halvings < MOST_HALVINGS) {
            // Where one comparison alone differs, no third branch need lie between.
            let differences = low.1.outcomes.iter().zip(&high.1.outcomes).filter(|(a, b)| a != b).count();
            let x = low.0.midpoint(high.0);
            if differences > 1 && (high.0 - low.0).abs() > 1e-12 * x.abs() {
                let middle = (x, self.branch(x));
                note(x, &middle.1);
                gaps.extend([(low, middle.clone()), (middle, high)]);
                halvings += 1;
            }
        }
        points
    }

    /// Whether some step at `x` overflows, underflows or rounds to a limit, as `tanh` does.
    pub fn leaves_f64(&mut self, x: f64) -> bool {
        let mut leaves = false;
        self.evaluate(x, |op, value| {
            let is_at_limit =
                op.cost() > Op::Sqrt.cost() && [0.0, 1.0, 2.0, std::f64::consts::PI].contains(&value.abs());
            leaves |= op == Op::Fmod && value.is_nan();
            leaves |= op.rounds() && (is_at_limit || (value != 0.0 && !(1e-100..1e100).contains(&value.abs())));
            value
        });
        leaves
    }

    fn branch(&mut self, x: f64) -> Branch {
        let mut outcomes = Vec::new();
        self.evaluate(x, |op, value| {
            outcomes.extend(matches!(op, Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual).then_some(value != 0.0));
            outcomes.extend((op == Op::Table).then_some(value.is_nan()));
            value
        });
        Branch { outcomes, has_digits: self.formula.parts().any(|part| self.values[part].is_normal()) }
    }

    /// `step` sees the value of each operation, and gives what stands for it. Inside a sum it sees only those that round.
    fn evaluate(&mut self, x: f64, mut step: impl FnMut(Op, f64) -> f64) {
        let (terms, mut body) = (&self.formula.terms, vec![]);
        self.values.clear();
        for (at, term) in terms.iter().enumerate() {
            let value = match term {
                Term::Apply(op, own) if op.is_per_datum(own.iter().any(|term| body.binary_search(term).is_ok())) => {
                    body.push(at);
                    f64::NAN
                }
                Term::Apply(Op::Total, own) => {
                    let total = Op::Total.reduce((0..self.values[own[1]] as usize).map(|datum| {
                        for &at in &body {
                            let step = |op: Op, value| if op.rounds() { step(op, value) } else { value };
                            self.values[at] = self.value(&terms[at], (x, datum), step);
                        }
                        self.values[own[0]]
                    }));
                    step(Op::Add, total)
                }
                _ => self.value(term, (x, 0), &mut step),
            };
            self.values.push(value);
        }
    }

    fn value(&self, term: &Term, (x, datum): (f64, usize), mut step: impl FnMut(Op, f64) -> f64) -> f64 {
        match term {
            Term::Number(number) => *number,
            Term::Integral(..) => f64::NAN,
            Term::Name(name) => match self.arguments[*name] {
                Argument::Variable => x,
                Argument::Number(number) => number,
                Argument::Table(_) => *name as f64,
            },
            Term::Apply(op, terms) => {
                let values @ [first, last, _] = [0, 1, 2].map(|at| self.values[terms[at.min(terms.len() - 1)]]);
                match (op, self.arguments.get(last as usize)) {
                    // The terms of a piece may cancel.
                    (Op::Table, Some(Argument::Table(table))) => {
                        step(Op::Table, table.at(first)) + (step(Op::Add, table.size()) - table.size())
                    }
                    (Op::TableHeader, Some(Argument::Table(table))) => table.words().0[first as usize],
                    (Op::Datum, Some(Argument::Table(table))) => table.words().data(datum).next().unwrap_or(f64::NAN),
                    _ => step(*op, op.apply(values)),
                }
            }
        }
    }
}

/// How a formula behaves at a point.
#[derive(Clone, PartialEq)]
struct Branch {
    /// Of each comparison, and whether each table is left.
    outcomes: Vec<bool>,
    has_digits: bool,
}

/// The point at a `share` of the range. An infinite one is covered from a distance of 1e-18 to one of 1e18.
fn place([a, b]: [f64; 2], share: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    let far = |share: f64| (share / (1.0 - share)).powi(2);
    match (low.is_finite(), high.is_finite()) {
        (true, true) => low * (1.0 - share) + high * share,
        (true, false) => low + far(share),
        (false, true) => high - far(share),
        (false, false) => far((2.0 * share - 1.0).abs()).copysign(share - 0.5),
    }
}
