//! `warpquad integrate`

mod adaptive;
mod fixed;
mod parts;
mod plot;
mod results;
mod running;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use warpquad::{Definition, Tolerance};

use super::Outcome;
use crate::{
    input::RowOptions,
    options::{self, Common},
};

#[derive(Args)]
#[command(after_help = "Examples:
  warpquad integrate \"x**(s-1)*exp(-x)\" --from 0 --to inf --set s=0.5:5:10
  warpquad integrate \"1/sqrt(0.3*(1+x)**3+0.7)\" --from 0 --at 0:10:1001
  warpquad integrate \"exp(-k*x)\" --from 0 --to b --set k=1:2:5 --set b=3 --gradient k,b
  warpquad integrate \"exp(a*x)\" --from -3 --to 3 --nodes 64 --set a=0.5:1.5:1000 -o out.npy")]
pub struct Arguments {
    /// The integrand, such as "exp(-a*x)". Every name but x is a parameter, and commas separate several integrands
    #[arg(allow_hyphen_values = true, value_parser = options::formula)]
    formula: String,
    /// The lower limit: a number, -inf, or a formula of the parameters
    #[arg(long, value_name = "A", allow_hyphen_values = true, value_parser = options::formula)]
    from: String,
    /// The upper limit: a number, inf, or a formula of the parameters
    #[arg(long, value_name = "B", allow_hyphen_values = true, value_parser = options::formula)]
    #[arg(required_unless_present = "at")]
    to: Option<String>,
    /// In place of --to, integrate up to each of these points: START:STOP:COUNT, a list such as 1,2,5, or a file
    #[arg(long, value_name = "POINTS", allow_hyphen_values = true, conflicts_with_all = ["to", "nodes"])]
    pub at: Option<String>,
    /// Take Cauchy's principal value at each simple pole inside the range
    #[arg(long)]
    principal: bool,
    /// Also give the derivatives with respect to these parameters, each with its own error and status
    #[arg(long, value_name = "P,Q", value_delimiter = ',', value_parser = name)]
    gradient: Vec<String>,
    /// The relative tolerance [default: 1e-8]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    rtol: Option<f64>,
    /// The absolute tolerance; the looser of the two counts
    #[arg(long, value_name = "A", allow_hyphen_values = true, default_value_t = 0.0)]
    atol: f64,
    /// Also cut the range at these points. Rarely needed: kinks, jumps and singular points are found from the formula
    #[arg(long, value_name = "P,Q", allow_hyphen_values = true, value_parser = options::formula)]
    points: Vec<String>,
    /// Take the formula as log f, and give the logarithm of the integral of f
    #[arg(long)]
    log: bool,
    /// About how many evaluations a row may take before it gives up
    #[arg(long, value_name = "N", value_parser = options::count, default_value_t = Tolerance::DEFAULT_EVALUATIONS)]
    max_evaluations: usize,
    /// Add the columns proved (whether a theorem bounds the error) and evaluations (the work that was done)
    #[arg(long)]
    details: bool,
    /// For one integral, draw the integrand and any failure; for many, draw the values over one or two parameters
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Use a fixed Gauss-Legendre rule of N nodes, which needs a finite range and gives no error or status
    #[arg(long, value_name = "N", value_parser = options::count)]
    #[arg(conflicts_with_all = ["rtol", "atol", "points", "max_evaluations", "log", "details", "principal"])]
    nodes: Option<usize>,
    #[command(flatten)]
    pub rows: RowOptions,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    ensure!(!arguments.rows.sets("x"), "`x` is the variable of integration, so --set cannot give it a value");
    match (arguments.nodes, &arguments.at) {
        (Some(nodes), _) => fixed::run(arguments, nodes, common),
        (_, Some(points)) => running::run(arguments, points, common),
        _ => adaptive::run(arguments, common),
    }
}

impl Arguments {
    /// The upper limit. With --at it is the name of the points' column.
    fn upper(&self) -> &str {
        self.to.as_deref().unwrap_or(running::POINT)
    }

    fn gradient(&self) -> Vec<&str> {
        self.gradient.iter().map(String::as_str).collect()
    }

    fn tolerance(&self) -> warpquad::Result<Tolerance> {
        Tolerance::new(self.rtol.unwrap_or(Tolerance::DEFAULT_RELATIVE), self.atol)?
            .with_evaluations(self.max_evaluations)
    }

    fn compile<T>(&self, compile: impl FnOnce(&Definition) -> T) -> T {
        let points: Vec<_> = self.points.iter().flat_map(|list| between_commas(list)).collect();
        let gradient = &self.gradient();
        let plain = Definition::new(&self.formula, &self.from, self.upper());
        compile(&Definition { points: &points, is_log: self.log, is_principal: self.principal, gradient, ..plain })
    }
}

/// The formulas in a list. A comma inside brackets belongs to a function.
fn between_commas(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    })
}

fn name(text: &str) -> Result<String> {
    Ok(text.trim().into())
}
