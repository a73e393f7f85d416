//! Five kinds of integral at the default tolerance. The peers have the same in `peers/integrands.h`.

use std::error::Error;

use warpquad::{Device, DeviceArray, Integral, Linspace, Quad, Rows, Rule, Status, Tolerance};

use crate::{Seconds, timing};

struct Workload {
    /// The integrand and its limits, in the parameters p and q.
    formulas: [&'static str; 3],
    /// p and q from two uniform numbers.
    draw: fn(f64, f64) -> (f64, f64),
    truth: fn(f64, f64) -> f64,
}

/// A smooth integral over [0, end], by 40 pieces of 16 nodes.
fn reference(end: f64, f: impl Fn(f64) -> f64) -> f64 {
    let (rule, half) = (Rule::new(16).expect("the rule is small"), end / 80.0);
    let piece = |at: u32| {
        rule.pairs().iter().map(|(node, weight)| weight * f(half * (f64::from(2 * at + 1) + node))).sum::<f64>()
    };
    half * (0..40).map(piece).sum::<f64>()
}

fn workload(name: &str) -> Option<Workload> {
    Some(match name {
        "distance" => Workload {
            formulas: ["1/sqrt(q*(1+x)**3+1-q)", "0", "p"],
            draw: |u, v| (0.01 + 9.99 * u, 0.1 + 0.4 * v),
            truth: |p, q| reference(p, |x| 1.0 / (q * (1.0 + x).powi(3) + 1.0 - q).sqrt()),
        },
        "peak" => Workload {
            formulas: ["q/((x-p)**2+q**2)", "0", "1"],
            draw: |u, v| (u, 10f64.powf(-4.0 + 3.0 * v)),
            truth: |p, q| ((1.0 - p) / q).atan() + (p / q).atan(),
        },
        "fermi" => Workload {
            formulas: ["sqrt(x)/(1+exp(x-p))", "0", "inf"],
            draw: |u, _| (-5.0 + 35.0 * u, 0.0),
            truth: |p, _| reference(9.0, |root| 2.0 * root * root / (1.0 + (root * root - p).exp())),
        },
        "wave" => Workload {
            formulas: ["exp(-x)*cos(p*x)**2", "0", "5"],
            draw: |u, _| (1.0 + 99.0 * u, 0.0),
            truth: |p, _| {
                let (fade, (sine, cosine)) = ((-5f64).exp(), (10.0 * p).sin_cos());
                0.5 * (1.0 - fade) + 0.5 * (1.0 + fade * (2.0 * p * sine - cosine)) / (1.0 + 4.0 * p * p)
            },
        },
        "endpoint" => Workload {
            formulas: ["x**(p-1)*exp(-x)", "0", "2"],
            draw: |u, _| (0.3 + 2.7 * u, 0.0),
            truth: |p, _| {
                2f64.powf(p) * (-2f64).exp() / p
                    * (1..40).rev().fold(1.0, |sum, n| 1.0 + sum * 2.0 / (p + f64::from(n)))
            },
        },
        _ => return None,
    })
}

pub fn time(device: &Device, name: &str, rows: usize) -> Seconds {
    let Workload { formulas: [integrand, lower, upper], draw, truth } = workload(name).ok_or("unknown integrand")?;
    let mut random = fastrand::Rng::with_seed(1);
    let (p, q): (Vec<f64>, Vec<f64>) = (0..rows).map(|_| draw(random.f64(), random.f64())).unzip();
    let quad = Quad::new(integrand, lower, upper)?;
    let (seconds, integrals) = if let Device::Gpu(gpu) = device {
        let (p, q) = (DeviceArray::from_slice(gpu, &p)?, DeviceArray::from_slice(gpu, &q)?);
        time_rows(device, &quad, &Rows::new().with("p", &p)?.with("q", &q)?)?
    } else {
        time_rows(device, &quad, &Rows::new().with("p", &p)?.with("q", &q)?)?
    };
    for row in (0..rows).step_by(rows.div_ceil(4096)) {
        assert!((integrals[row].value / truth(p[row], q[row]) - 1.0).abs() < 1e-8, "a wrong integral in row {row}");
    }
    Ok(seconds)
}

/// The projected profiles of 33.5 million haloes.
pub fn time_halo(device: &Device) -> Seconds {
    let quad = Quad::new("r = sqrt(x**2+10**(2*u))/xc; r**-0.3*(1+r)**(b+0.3)", "0", "inf")?;
    let grid = Rows::new().across("u", Linspace::new(-6.0, 2.0, 512)?)?;
    let grid = grid.across("xc", Linspace::new(0.3, 1.5, 256)?)?.across("b", Linspace::new(-6.0, -3.5, 256)?)?;
    let (seconds, integrals) = time_rows(device, &quad.with_tolerance(Tolerance::new(1e-9, 0.0)?), &grid)?;
    for row in (0..grid.len()).step_by(65_537) {
        let [u, xc, b] = ["u", "xc", "b"].map(|name| grid.value(name, row).expect("the grid has it"));
        // With x = R sinh(s), the integrand is smooth and falls fast.
        let truth = reference(32.0, |s| {
            let r = 10f64.powf(u) * s.cosh() / xc;
            r * xc * r.powf(-0.3) * (1.0 + r).powf(b + 0.3)
        });
        assert!((integrals[row].value / truth - 1.0).abs() < 1e-9, "a wrong integral in row {row}");
    }
    Ok(seconds)
}

/// Rows with about so many oscillations each.
pub fn time_hard(device: &Device, rows: usize, turns: f64) -> Seconds {
    let Workload { formulas: [integrand, lower, upper], truth, .. } = workload("wave").expect("it is listed");
    let speeds = Linspace::new(0.5 * turns, 0.75 * turns, rows)?;
    let (seconds, integrals) =
        time_rows(device, &Quad::new(integrand, lower, upper)?, &Rows::new().with("p", speeds)?)?;
    assert!(
        integrals
            .iter()
            .zip(0..)
            .all(|(integral, row)| (integral.value / truth(speeds.at(row), 0.0) - 1.0).abs() < 1e-8)
    );
    Ok(seconds)
}

pub fn time_rows(device: &Device, quad: &Quad, rows: &Rows) -> Result<(f64, Vec<Integral>), Box<dyn Error>> {
    let (seconds, integrals) = if let Device::Gpu(gpu) = device {
        let mut out = DeviceArray::zeros(gpu, rows.len() * quad.results_per_row())?;
        (timing::median(device, || quad.run_into(device, rows, &mut out))?, out.to_vec()?)
    } else {
        let mut out = vec![Integral::default(); rows.len() * quad.results_per_row()];
        (timing::median(device, || quad.run_into(device, rows, &mut out))?, out)
    };
    // A derivative may cancel.
    let is_right = |row: &[Integral]| row[0].status() == Status::Ok && row.iter().all(|own| own.success().is_some());
    assert!(integrals.chunks(quad.results_per_row()).all(is_right), "a row failed");
    Ok((seconds, integrals))
}
