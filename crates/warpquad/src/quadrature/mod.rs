//! Adaptive integration on a proved bound. Every decision is made here, as a machine that any back end can run.
//!
//! `lower` puts the formula in a graph. On a `panel`, `enclosure` bounds it on the real line and `continuation` on an
//! `ellipse`, from which `bound` gives the nodes that a rule needs; `tail` bounds all the rest. `leg` is the loop over the panels, and
//! `totals` shares out the tolerance. `ordinary` makes a small machine of these, with discs for `complex` steps.
//! `general` adds `breakpoints`, the `local` form of the integrand at each, sharp estimates of `noise`, and `extended`
//! exponents.
//!
//! Three further machines serve other kinds of integral: `quiet` finds where a wave need not be sampled, `series` fits
//! a short range, and `cubature` does smooth double and triple integrals. For the rest of those, `projection` gives the
//! outer breakpoints.

mod addends;
mod bound;
mod breakpoints;
mod change;
mod collect;
mod complex;
mod continuation;
mod cubature;
mod dependency;
mod derivative;
mod double_double;
mod ellipse;
mod enclosure;
mod extended;
mod general;
mod integrand;
mod leg;
mod line;
mod local;
mod lorentzian;
mod lower;
mod noise;
mod ordinary;
mod panel;
mod plateau;
mod polynomial;
mod precision;
mod projection;
mod quiet;
mod rounding;
mod series;
#[cfg(test)]
mod soundness;
mod tail;
mod totals;
mod trace;
mod vertex;

use std::sync::OnceLock;

pub use cubature::RULES;
pub use lower::lowered;
pub use projection::{Outline, Search, roots::zeros};
pub use quiet::Stretch;
pub use series::TERMS as SERIES_TERMS;
pub use trace::{Observed, Tracer};

use crate::{
    formula::{Formula, Op, VARIABLE},
    math::adaptive::{Integral, ROUNDING_SHARE},
    symbolic::{
        Graph, Value,
        machine::{Builder, Machine, Variable, slot},
        verbatim,
    },
};

/// A machine, and where it leaves a row's results.
#[derive(Debug, Clone, Hash)]
pub struct Method {
    pub machine: Machine,
    /// For each part: the value, the error, and the word that holds the status.
    pub results: Vec<[Variable; 3]>,
    pub work: Variable,
    pub observed: Option<Observed>,
}

impl Method {
    /// One part's result, given what its `results` hold, and the row's `work`.
    #[inline(always)]
    pub fn integral([value, error, word]: [f64; 3], work: f64) -> Integral {
        Integral {
            value,
            error,
            evaluations: work as u32,
            status: word as u32 as u16,
            proved: (word as u32 >> 16) as u16,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Task {
    #[default]
    Integral,
    /// An integral whose last parameter is its absolute tolerance.
    Piece,
    /// An integral whose range is likely to be very short.
    Gap,
    /// The search for a quiet stretch.
    Search,
    /// A Legendre series on a short range. It has only the ordinary stage.
    Series,
    /// One that holds others, and whose last parameter is [`RULES`]. It has only the ordinary stage.
    Cubature,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub task: Task,
    /// The formula is log f, and the result the logarithm of the integral.
    pub is_log: bool,
    pub is_principal: bool,
    /// The ordinary machine defers a row with a wave of more radians than this.
    pub most_phase: Option<f64>,
    /// How many integrals this one is a part of.
    pub enclosing: i32,
    /// The ordinary machine defers a row that has a breakpoint.
    pub is_smooth: bool,
}

impl Options {
    /// A result that is `Rounding` has an error of at most this share of the integral of |f|. A piece, or an inner integral,
    /// leaves room for the errors of the whole.
    pub fn rounding_share(self) -> f64 {
        const OF_A_PIECE: f64 = 0.25;
        const OF_AN_INNER: f64 = 0.125;
        ROUNDING_SHARE * OF_AN_INNER.powi(self.enclosing) * if self.task == Task::Piece { OF_A_PIECE } else { 1.0 }
    }

    pub fn of_inner(self) -> Self {
        Self { enclosing: self.enclosing + 1, ..Self::default() }
    }
}

#[derive(Debug)]
pub struct Problem {
    /// The integrand, the two limits and any breakpoints.
    formulas: Vec<Formula>,
    parameters: Vec<String>,
    options: Options,
    /// What is added to each part's integral. It ignores x.
    addends: Option<Formula>,
    /// The parts are those of a value, and then those of so many derivatives.
    derivatives: usize,
    /// Each is made at first use. Most jobs never need the general one.
    ordinary: OnceLock<Option<Method>>,
    general: OnceLock<Method>,
}

impl Problem {
    /// Every name in the `formulas` but x must be among the `parameters`.
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options) -> Self {
        let (formulas, parameters) = (formulas.to_vec(), parameters.to_vec());
        Self {
            formulas,
            parameters,
            options,
            addends: None,
            derivatives: 0,
            ordinary: OnceLock::new(),
            general: OnceLock::new(),
        }
    }

    pub fn with_derivatives(self, derivatives: usize, addends: Formula) -> Self {
        Self { derivatives, addends: Some(addends), ..self }
    }

    /// How many results a row has.
    pub fn parts(&self) -> usize {
        let parts = self.formulas[0].outputs().parts();
        if self.options.task == Task::Series { parts * SERIES_TERMS } else { parts }
    }

    /// The method that every row tries first, if there is one.
    pub fn ordinary(&self) -> Option<&Method> {
        let build = || match self.options.task {
            Task::Search => None,
            Task::Series => series::build(self),
            Task::Cubature => cubature::build(self),
            _ => ordinary::build(self),
        };
        self.ordinary.get_or_init(build).as_ref()
    }

    /// The method for the rows that are left.
    pub fn general(&self) -> &Method {
        self.general
            .get_or_init(|| if self.options.task == Task::Search { quiet::build(self) } else { general::build(self) })
    }

    fn builder<'g>(&self, graph: &'g Graph) -> Builder<'g> {
        let mut builder = Builder::new(graph, self.parameters.len());
        if let (Task::Piece, Some(last)) = (self.options.task, self.inputs(graph).last()) {
            builder.replace(Variable(slot::ATOL), last);
        }
        builder
    }

    fn inputs<'g>(&self, graph: &'g Graph) -> impl Iterator<Item = Value<'g>> {
        (0..self.parameters.len()).map(|index| graph.setting(slot::PARAMETERS + index))
    }

    fn leaf<'g>(&self, name: &str, x: Value<'g>) -> Value<'g> {
        match self.parameters.iter().position(|own| own == name) {
            Some(index) if name != VARIABLE => x.graph.setting(slot::PARAMETERS + index),
            _ => x,
        }
    }

    /// x, each part of the formula, and the limits with the user's breakpoints.
    fn lower<'g>(&self, graph: &'g Graph) -> (Value<'g>, Vec<Value<'g>>, Vec<Value<'g>>) {
        // No tape reads x itself, so any number that is not a slot will do.
        let x = graph.variable(usize::MAX, false);
        let leaf = |name: &str| self.leaf(name, x);
        let parts = lower::lower(graph, &self.formulas[0], leaf);
        (x, parts, self.formulas[1..].iter().flat_map(|formula| lower::lower(graph, formula, leaf)).collect())
    }

    /// f, given a part of the formula.
    fn as_function<'g>(&self, part: Value<'g>) -> Value<'g> {
        if self.options.is_log { verbatim(Op::Exp, &[part]) } else { part }
    }
}
