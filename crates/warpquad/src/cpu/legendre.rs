//! Legendre tables on the CPU. Each has a row for each order; threads share its columns, and lanes hold neighbours.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Cpu;
use crate::math::legendre::{Interval, Point, coefficients, mean_step, step};

const LANES: usize = 256;

/// Column c is the sum over k below `samples` of the polynomials at `point(c, k)`, over `divisor`.
pub fn at_points(
    cpu: &Cpu,
    columns: usize,
    (samples, divisor): (usize, f64),
    point: impl Fn(usize, usize) -> Point + Sync,
    out: &mut [f64],
) {
    in_bands(cpu, columns, samples, out, |first, rows| {
        rows.iter_mut().for_each(|row| row.fill(0.0));
        for sample in 0..samples {
            let points: Vec<_> = (0..rows[0].len()).map(|lane| point(first + lane, sample)).collect();
            dispatch!(cpu.level, simd => add_values(simd, &points, rows));
        }
        if divisor != 1.0 {
            rows.iter_mut().flat_map(|row| row.iter_mut()).for_each(|value| *value /= divisor);
        }
    });
}

/// Column c holds the polynomials' means over `interval(c)`.
pub fn over_intervals(cpu: &Cpu, columns: usize, interval: impl Fn(usize) -> Interval + Sync, out: &mut [f64]) {
    in_bands(cpu, columns, 2, out, |first, rows| {
        let intervals: Vec<_> = (0..rows[0].len()).map(|lane| interval(first + lane)).collect();
        dispatch!(cpu.level, simd => write_means(simd, &intervals, rows));
    });
}

/// Calls `fill(first column, rows)` on each band of columns.
fn in_bands(
    cpu: &Cpu,
    columns: usize,
    passes: usize,
    out: &mut [f64],
    fill: impl Fn(usize, &mut [&mut [f64]]) + Send + Sync,
) {
    let (orders, width) = (out.len() / columns, columns.div_ceil(cpu.threads()).next_multiple_of(32).min(LANES));
    let mut bands: Vec<Vec<&mut [f64]>> = (0..columns.div_ceil(width)).map(|_| Vec::with_capacity(orders)).collect();
    for row in out.chunks_mut(columns) {
        bands.iter_mut().zip(row.chunks_mut(width)).for_each(|(band, part)| band.push(part));
    }
    let cost = 0.5 * (passes * orders * width) as f64;
    cpu.for_each_piece(&mut bands, (1, cost), || (), |(), band, rows| fill(band * width, &mut rows[0]));
}

#[simd]
fn add_values<S: Simd>(_: S, points: &[Point], rows: &mut [&mut [f64]]) {
    let lanes = points.len().min(LANES);
    let [mut values, mut others, mut factors, mut forms, mut signs] =
        [[1.0; LANES], [0.0; LANES], [0.0; LANES], [0.0; LANES], [1.0; LANES]];
    for (lane, point) in points.iter().enumerate() {
        (factors[lane], forms[lane], signs[lane]) =
            (point.factor, f64::from(point.uses_differences), 1.0 - 2.0 * f64::from(point.is_negative));
    }
    for (n, row) in rows.iter_mut().enumerate() {
        let (row, coefficients) = (&mut row[..lanes], coefficients(n));
        for lane in 0..lanes {
            row[lane] += if n % 2 == 1 { signs[lane] * values[lane] } else { values[lane] };
            (values[lane], others[lane]) =
                step((values[lane], others[lane]), factors[lane], forms[lane] != 0.0, coefficients);
        }
    }
}

#[simd]
fn write_means<S: Simd>(_: S, intervals: &[Interval], rows: &mut [&mut [f64]]) {
    let lanes = intervals.len().min(LANES);
    let [mut p, mut d, mut p_slope, mut d_slope] = [[1.0; LANES], [0.0; LANES], [0.0; LANES], [0.0; LANES]];
    let [mut near, mut far, mut signs] = [[0.0; LANES]; 3];
    for (lane, interval) in intervals.iter().enumerate() {
        ([near[lane], far[lane]], signs[lane]) = (interval.ends, interval.odd_sign);
    }
    for (n, row) in rows.iter_mut().enumerate() {
        let (row, coefficients, divisor) = (&mut row[..lanes], coefficients(n), (2 * n + 1) as f64);
        for lane in 0..lanes {
            let (state, scaled) =
                mean_step([p[lane], d[lane], p_slope[lane], d_slope[lane]], [near[lane], far[lane]], coefficients);
            [p[lane], d[lane], p_slope[lane], d_slope[lane]] = state;
            // Adding zero turns -0 into 0.
            row[lane] = if n % 2 == 1 { signs[lane] * scaled } else { scaled } / divisor + 0.0;
        }
    }
}
