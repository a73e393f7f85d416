//! One of the integrals in `everyday.csv`, at the default tolerance, and perhaps with the derivative by each parameter.

use warpquad::{Definition, Device, DeviceArray, Quad, Rows};

use crate::{Seconds, adaptive::time_rows};

/// Each parameter steps through its range by the root of a prime, as it does in `peers/everyday.h`.
const PARAMETERS: [(&str, f64); 3] = [("p", 2.0), ("q", 3.0), ("r", 5.0)];
/// The rows whose sum is known.
const CHECKED: usize = 100;

pub fn time(
    device: &Device,
    [integrand, lower, upper]: [&str; 3],
    (ranges, sum): (&[f64], f64),
    rows: usize,
    has_gradient: bool,
) -> Seconds {
    let plain = Quad::new(integrand, lower, upper)?;
    let gradient = &Vec::from_iter(plain.parameters().iter().map(String::as_str).filter(|_| has_gradient));
    let quad = Quad::of(&Definition { gradient, ..Definition::new(integrand, lower, upper) })?;
    let draw = |((name, prime), range): ((&'static str, f64), &[f64])| {
        let at = |row: usize| range[0] + (range[1] - range[0]) * (row as f64 * prime.sqrt()).fract();
        (name, (1..=rows).map(at).collect::<Vec<_>>())
    };
    let mut columns: Vec<_> = PARAMETERS.into_iter().zip(ranges.chunks(2)).map(draw).collect();
    columns.retain(|(name, _)| quad.parameters().iter().any(|own| own == name));
    let (seconds, integrals) = if let Device::Gpu(gpu) = device {
        let arrays = columns.iter().map(|(_, values)| DeviceArray::from_slice(gpu, values));
        let arrays = arrays.collect::<Result<Vec<_>, _>>()?;
        let rows = columns.iter().zip(&arrays).try_fold(Rows::new(), |rows, ((name, _), own)| rows.with(name, own))?;
        time_rows(device, &quad, &rows)?
    } else {
        time_rows(device, &quad, &columns.iter().try_fold(Rows::new(), |rows, (name, own)| rows.with(name, own))?)?
    };
    assert!(integrals.iter().step_by(quad.results_per_row()).all(|own| own.is_proved()), "a row is not proved");
    let found: f64 = integrals.iter().step_by(quad.results_per_row()).take(CHECKED).map(|own| own.value).sum();
    assert!((found / sum - 1.0).abs() < 1e-8, "a wrong integral");
    Ok(seconds)
}
