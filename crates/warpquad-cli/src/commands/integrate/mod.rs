//! `warpquad integrate`

mod adaptive;
mod fixed;
mod parts;
mod plot;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use warpquad::Tolerance;

use super::Outcome;
use crate::{
    input::RowOptions,
    options::{self, Common},
};

#[derive(Args)]
#[command(after_help = "Examples:
  warpquad integrate \"x**(s-1)*exp(-x)\" --from 0 --to inf --set s=0.5:5:10
  warpquad integrate \"exp(a*x)\" --from -3 --to 3 --nodes 64 --set a=0.5:1.5:1000 -o out.npy")]
pub struct Arguments {
    /// The integrand, written as in Python; every name but x is a parameter, and commas separate outputs
    #[arg(allow_hyphen_values = true, value_parser = options::formula)]
    formula: String,
    /// The lower limit, a formula of the parameters
    #[arg(long, value_name = "A", allow_hyphen_values = true, value_parser = options::formula)]
    from: String,
    /// The upper limit, a formula of the parameters
    #[arg(long, value_name = "B", allow_hyphen_values = true, value_parser = options::formula)]
    to: String,
    /// The relative tolerance [default: 1e-8]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    rtol: Option<f64>,
    /// The absolute tolerance; the looser of the two counts
    #[arg(long, value_name = "A", allow_hyphen_values = true, default_value_t = 0.0)]
    atol: f64,
    /// Break points, as formulas of the parameters. Those in the integrand are found without this
    #[arg(long, value_name = "P,Q", allow_hyphen_values = true, value_parser = options::formula)]
    points: Vec<String>,
    /// The formula is log f, and each value is the logarithm of the integral of f
    #[arg(long)]
    log: bool,
    /// About how many evaluations a row may take before it gives up
    #[arg(long, value_name = "N", value_parser = options::count, default_value_t = Tolerance::DEFAULT_EVALUATIONS)]
    max_evaluations: usize,
    /// Add two columns: whether a theorem bounds the error, and the work that was done
    #[arg(long)]
    details: bool,
    /// Draw one row's integrand with its panels or nodes, or the values over one or two parameters
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Use one Gauss-Legendre rule of so many nodes, with no estimate of its error
    #[arg(long, value_name = "N", value_parser = options::count)]
    #[arg(conflicts_with_all = ["rtol", "atol", "points", "max_evaluations", "log", "details"])]
    nodes: Option<usize>,
    #[command(flatten)]
    pub rows: RowOptions,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    ensure!(!arguments.rows.sets("x"), "`x` is the variable of integration, so --set cannot give it a value");
    match arguments.nodes {
        Some(nodes) => fixed::run(arguments, nodes, common),
        None => adaptive::run(arguments, common),
    }
}
