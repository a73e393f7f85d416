//! The special functions that `libm` lacks. `kernels/special.cuh` takes the same steps.

pub mod series;

use series::*;

/// The x that is in the middle of a series from 0 to infinity.
pub const ERFCX_MIDDLE: f64 = 4.0;
pub const BESSEL_I_MIDDLE: f64 = 8.0;

/// Clenshaw's sum of a Chebyshev series.
fn chebyshev(series: &[f64], y: f64) -> f64 {
    let (last, before) =
        series[1..].iter().rev().fold((0.0, 0.0), |(last, before), c| (2.0 * y * last + (c - before), last));
    y * last + (series[0] - before)
}

pub fn numbered_series(number: usize, y: f64) -> f64 {
    chebyshev(NUMBERED[number].1, y)
}

/// A series in (x - middle) / (x + middle), spelled so that x may be infinite.
fn from_zero(series: &[f64], middle: f64, x: f64) -> f64 {
    chebyshev(series, 1.0 - 2.0 * middle / (x + middle))
}

/// For x from 0 up, as are the next two.
pub fn erfcx(x: f64) -> f64 {
    from_zero(&ERFCX, ERFCX_MIDDLE, x) / (1.0 + x)
}

pub fn i0e(x: f64) -> f64 {
    from_zero(&I0E, BESSEL_I_MIDDLE, x) / (1.0 + x).sqrt()
}

/// i1e(x) (1 + x) / x, which unlike i1e only falls.
pub fn i1e_falling(x: f64) -> f64 {
    from_zero(&I1E, BESSEL_I_MIDDLE, x) / (1.0 + x).sqrt()
}

pub fn k0e(x: f64) -> f64 {
    if x > 1.0 {
        return chebyshev(&K0_FAR, 2.0 / x - 1.0) / x.sqrt();
    }
    let y = 2.0 * x * x - 1.0;
    (chebyshev(&K0_NEAR, y) - libm::log(x) * chebyshev(&I0_NEAR, y)) * libm::exp(x)
}

pub fn k1e(x: f64) -> f64 {
    if x > 1.0 {
        return chebyshev(&K1_FAR, 2.0 / x - 1.0) / x.sqrt();
    }
    let (y, x_log_x) = (2.0 * x * x - 1.0, if x == 0.0 { 0.0 } else { x * libm::log(x) });
    (chebyshev(&K1_NEAR, y) / x.abs() + x_log_x * chebyshev(&I1_NEAR, y)) * libm::exp(x)
}
