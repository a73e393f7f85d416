//! Smooth double integrals over x from 0 to 1. `peers/gsl_double.c` and `peers/double.py` have the same.

use warpquad::{Device, Linspace, Quad, Rows, Rule};

use crate::{Seconds, adaptive::time_rows};

/// The parameter p runs over this range.
const RANGE: [f64; 2] = [0.5, 4.0];

pub fn time(device: &Device, name: &str, rows: usize) -> Seconds {
    // With the integrand in p, x and y, and whether y ends at x or at 1.
    let (formula, f, is_triangle): (_, fn(f64, f64, f64) -> f64, _) = match name {
        "gaussian" => ("exp(-p*(x*x+y*y-x*y))", |p, x, y| (-p * (x * x + y * y - x * y)).exp(), false),
        "corner" => ("(1+p*x+2*y)**-3", |p, x, y| (1.0 + p * x + 2.0 * y).powi(-3), false),
        "wave" => ("cos(p*x*y+x-y)", |p, x, y| (p * x * y + x - y).cos(), false),
        "triangle" => ("sqrt(1+p*x*y)*exp(-y)", |p, x, y| (1.0 + p * x * y).sqrt() * (-y).exp(), true),
        _ => return Err("unknown integrand".into()),
    };
    let quad = Quad::new(&format!("integral({formula}, y, 0, {})", if is_triangle { "x" } else { "1" }), "0", "1")?;
    let (ps, rule) = (Linspace::new(RANGE[0], RANGE[1], rows)?, Rule::new(40)?);
    let (seconds, integrals) = time_rows(device, &quad, &Rows::new().with("p", ps)?)?;
    let over = |end: f64, f: &dyn Fn(f64) -> f64| {
        0.5 * end * rule.pairs().iter().map(|(node, weight)| weight * f(0.5 * end * (1.0 + node))).sum::<f64>()
    };
    for row in (0..rows).step_by(rows.div_ceil(256)) {
        let truth = over(1.0, &|x| over(if is_triangle { x } else { 1.0 }, &|y| f(ps.at(row), x, y)));
        assert!((integrals[row].value / truth - 1.0).abs() < 1e-8, "a wrong integral in row {row}");
    }
    Ok(seconds)
}
