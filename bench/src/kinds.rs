//! Oscillating tails, fast waves and principal values. `peers/gsl_kinds.c` has the first and the last.

use std::f64::consts::PI;

use warpquad::{Definition, Device, Quad, Rows};

use crate::{Seconds, adaptive::time_rows};

type Function = fn(f64) -> f64;

/// The integral of sin(kx)/(1 + x) is that of exp(-kt)/(1 + t²), here by the trapezoid rule in log t.
fn fourier_tail(k: f64) -> f64 {
    const STEP: f64 = 0.125;
    (-400..100).map(|at| (f64::from(at) * STEP).exp()).map(|t| STEP * t * (-k * t).exp() / (1.0 + t * t)).sum()
}

fn damped_wave(k: f64) -> f64 {
    let (fade, (sine, cosine)) = ((-5f64).exp(), (10.0 * k).sin_cos());
    0.5 * (1.0 - fade) + 0.5 * (1.0 + fade * (2.0 * k * sine - cosine)) / (1.0 + 4.0 * k * k)
}

fn hilbert(c: f64) -> f64 {
    (((2.0 - c) / (1.0 + c)).ln() - 0.5 * 2.5f64.ln() - c * (2f64.atan() + PI / 4.0)) / (1.0 + c * c)
}

pub fn time(device: &Device, name: &str, rows: usize) -> Seconds {
    let wave = Definition::new("exp(-x)*cos(p*x)**2", "0", "5");
    let pole = Definition { is_principal: true, ..Definition::new("1/((1+x*x)*(x-p))", "-1", "2") };
    let (definition, draw, truth): (_, Function, Function) = match name {
        "tail" => (Definition::new("sin(p*x)/(1+x)", "0", "inf"), |u| 10f64.powf(5.0 * u - 1.0), fourier_tail),
        "slow-wave" => (wave, |u| 10.0 + u, damped_wave),
        "fast-wave" => (wave, |u| 1e6 + u, damped_wave),
        "principal" => (pole, |u| 0.25 + 1.5 * u, hilbert),
        _ => return Err("unknown kind".into()),
    };
    let p: Vec<_> = (0..rows).map(|row| draw((row as f64 + 0.5) / rows as f64)).collect();
    let (seconds, integrals) = time_rows(device, &Quad::of(&definition)?, &Rows::new().with("p", &p)?)?;
    for row in (0..rows).step_by(rows.div_ceil(1024)) {
        assert!((integrals[row].value / truth(p[row]) - 1.0).abs() < 1e-8, "a wrong integral in row {row}");
    }
    Ok(seconds)
}
