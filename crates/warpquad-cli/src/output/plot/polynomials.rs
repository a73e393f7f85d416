//! Legendre polynomials over [-1, 1].

use anyhow::Result;
use plotters::prelude::*;

use super::{Axis, COLOURS, MARGIN, Scale, chart, curve, key, page};

/// A curve for each order, through its values at `xs`.
pub fn polynomials(xs: &[f64], curves: &[(usize, &[f64])]) -> Result<String> {
    page(500, &["Legendre polynomials"], |area| {
        let names: Vec<_> = curves.iter().map(|(order, _)| format!("n = {order}")).collect();
        let area = key(
            area,
            &COLOURS.iter().zip(&names).map(|(colour, name)| (colour.to_rgba(), &**name)).collect::<Vec<_>>(),
        )?;
        let [across, up] = [("x", 0.0), ("Pₙ(x)", MARGIN)]
            .map(|(name, margin)| Axis::around(name, [-1.0, 1.0], Scale::Linear, margin));
        let mut chart = chart(&area, [&across, &up], up.longest_label())?;
        // The busiest curves are drawn first, so that they hide no other.
        for ((_, values), colour) in curves.iter().zip(COLOURS).rev() {
            curve(&mut chart, xs.iter().zip(*values).map(|(&x, &y)| (across.place(x), up.place(y))), colour)?;
        }
        Ok(())
    })
}
