//! Known integrals, shifted, scaled, split, reversed and respelled over many orders of magnitude.

use std::f64::consts::{E, FRAC_PI_2, LN_2, PI};

use fastrand::Rng;
use pxfm::{f_erf as erf, f_erfc as erfc, f_lgamma as lgamma, f_tgamma as gamma};
use rayon::prelude::*;
use warpquad::{Definition, Device, Integral, Quad, Rows, Status, Tolerance};

use crate::support::between;

crate::tests!(fn(&Device);
    peaks_at_any_place_and_scale,
    small_features_beside_a_large_background,
    singular_ends_and_interior_points,
    steps_that_vanish_at_a_limit,
    kinks_and_jumps,
    tails_at_any_scale,
    steps_that_overflow,
    removable_singularities,
    oscillations,
    breakpoints_at_the_ends_of_panels,
    a_range_splits_and_reverses,
);

const ROWS: usize = 48;

#[derive(Clone, Copy)]
pub enum Draw {
    Between(f64, f64),
    /// 10 to a power between these.
    Decades(f64, f64),
    /// The same, with either sign.
    Signed(f64, f64),
}
use Draw::{Between, Decades, Signed};

const PLACE: Draw = Signed(-3.0, 8.0);
const SCALE: Draw = Decades(-8.0, 8.0);
const INSIDE: Draw = Between(0.1, 0.9);
const POWER: Draw = Between(-0.95, 2.0);
pub const UNUSED: Draw = Between(0.0, 0.0);

pub fn draws(random: &mut Rng, draw: Draw, rows: usize) -> Vec<f64> {
    let one = |_| match draw {
        Between(low, high) => between(random, low, high),
        Decades(low, high) => 10f64.powf(between(random, low, high)),
        Signed(low, high) => 10f64.powf(between(random, low, high)) * if random.bool() { 1.0 } else { -1.0 },
    };
    (0..rows).map(one).collect()
}

/// "integrand | lower | upper" in a and b, how those are drawn, and the true value.
pub type Case = (&'static str, Draw, Draw, fn(f64, f64) -> f64);

fn run(device: &Device, quad: &Quad, rtol: f64, [a, b]: &[Vec<f64>; 2]) -> Vec<Integral> {
    let rows = Rows::new().with("a", a).unwrap().with("b", b).unwrap();
    quad.with_tolerance(Tolerance::new(rtol, 0.0).unwrap()).run(device, &rows).unwrap()
}

fn check(device: &Device, cases: &[Case]) {
    check_as(device, false, cases);
}

/// Every row must succeed down to the default tolerance. Every success must be earned, and covered by its error.
pub fn check_as(device: &Device, is_principal: bool, cases: &[Case]) {
    cases.par_iter().enumerate().for_each(|(index, &(text, a, b, truth))| {
        let [integrand, lower, upper] = text.split(" | ").collect::<Vec<_>>()[..] else { panic!("{text}") };
        let definition = Definition { is_principal, ..Definition::new(integrand, lower, upper) };
        let (quad, random) = (Quad::of(&definition).unwrap(), &mut Rng::with_seed(index as u64));
        let columns = [draws(random, a, ROWS), draws(random, b, ROWS)];
        for rtol in [1e-3, 1e-8, 1e-11] {
            for (row, integral) in run(device, &quad, rtol, &columns).into_iter().enumerate() {
                let (a, b) = (columns[0][row], columns[1][row]);
                let (truth, status) = (truth(a, b), integral.status());
                // The truth is worked out in f64 too.
                let miss = (integral.value - truth).abs() - 3e-13 * truth.abs();
                let is_right = match status {
                    Status::Ok => miss <= integral.error.min(rtol * truth.abs()),
                    Status::Rounding => miss <= integral.error,
                    _ => status == Status::Unconverged && rtol < 1e-8,
                };
                assert!(is_right, "{text} at {rtol:e}, a = {a:e}, b = {b:e}: {integral:?}, not {truth:e}");
            }
        }
    });
}

fn beta(a: f64, b: f64) -> f64 {
    gamma(a) / gamma(a + b) * gamma(b)
}

#[rustfmt::skip]
fn peaks_at_any_place_and_scale(device: &Device) {
    check(device, &[
        ("exp(-((x-a)/b)**2) | -inf | inf", PLACE, SCALE, |_, b| b * PI.sqrt()),
        ("exp(-(x*x-2*x*a+a*a)/b**2) | -inf | inf", PLACE, Decades(-2.0, 8.0), |_, b| b * PI.sqrt()),
        ("exp(-x*x)*exp(2*x*a-a*a) | -inf | inf", Signed(-1.0, 6.0), UNUSED, |_, _| PI.sqrt()),
        ("exp(-(x**4-4*x**3*a+6*x**2*a**2-4*x*a**3+a**4)) | -inf | inf", Signed(-1.0, 3.0), UNUSED, |_, _| 2.0 * gamma(1.25)),
        ("(x-a)**2*exp(-((x-a)/b)**2) | -inf | inf", PLACE, SCALE, |_, b| 0.5 * b.powi(3) * PI.sqrt()),
        ("b/((x-a)**2+b**2) | -inf | inf", PLACE, SCALE, |_, _| PI),
        ("b/(x*x-2*a*x+a*a+b*b) | -inf | inf", PLACE, Decades(-2.0, 8.0), |_, _| PI),
        ("1/hypot(x-a, b)**3 | -inf | inf", PLACE, SCALE, |_, b| 2.0 / (b * b)),
        ("1-tanh((x-a)/b)**2 | -inf | inf", PLACE, SCALE, |_, b| 2.0 * b),
        ("2/(exp((x-a)/b)+exp((a-x)/b)) | -inf | inf", PLACE, SCALE, |_, b| PI * b),
        ("exp(-(x-a)/b-exp(-(x-a)/b)) | -inf | inf", PLACE, SCALE, |_, b| b),
        ("erfc((x-a)/b)*erfc((a-x)/b) | -inf | inf", PLACE, SCALE, |_, b| b * (8.0 / PI).sqrt()),
        ("exp(-(log(x)-a)**2/b**2)/x | 0 | inf", Between(-200.0, 200.0), Decades(-3.0, 1.0), |_, b| b * PI.sqrt()),
        ("exp(a*log(x)-x-lgamma(a+1)) | 0 | inf", Decades(0.0, 5.0), UNUSED, |_, _| 1.0),
        ("exp(x*log(a)-a-lgamma(x+1)) | 0 | inf", Decades(2.0, 5.0), UNUSED, |_, _| 1.0),
        ("exp(-a*(sin(x)-0.5)**2)*abs(cos(x)) | 0 | pi", Decades(0.0, 10.0), UNUSED, |a, _| 2.0 * (PI / a).sqrt() * erf(0.5 * a.sqrt())),
        ("1/(1+a-cos(x-b)) | 0 | 2*pi", Decades(-8.0, 0.0), Between(1.0, 5.0), |a, _| 2.0 * PI / (a * (2.0 + a)).sqrt()),
        ("exp(-x*x) | -a | b", Decades(1.0, 308.0), Decades(1.0, 308.0), |_, _| PI.sqrt()),
    ]);
}

#[rustfmt::skip]
fn small_features_beside_a_large_background(device: &Device) {
    let (weight, scale) = (Decades(-11.0, 0.0), Decades(-100.0, 100.0));
    check(device, &[
        ("1+(x-a)**2/b**3*exp(-((x-a)/b)**2) | 0 | 1", INSIDE, Decades(-14.0, -2.0), |_, _| 1.0 + 0.5 * PI.sqrt()),
        ("exp(x)+a*exp(-((x-0.3)/b)**2)/b | 0 | 1", weight, Decades(-12.0, -2.0), |a, _| E - 1.0 + a * PI.sqrt()),
        ("exp(-x)+a*x*exp(-x/b)/b**2 | 0 | inf", weight, scale, |a, _| 1.0 + a),
        ("1/(1+x*x)+a*b/(b*b+x*x) | 0 | inf", weight, scale, |a, _| (1.0 + a) * FRAC_PI_2),
        ("exp(x)+a*cos(b*x) | 0 | 1", weight, Decades(0.0, 3.0), |a, b| E - 1.0 + a * b.sin() / b),
        ("exp(x)+a*x**(b-1) | 0 | 1", weight, Decades(-3.0, 2.0), |a, b| E - 1.0 + a / b),
        ("exp(x)+a*sqrt(x+b) | 0 | 1", weight, Decades(-6.0, 0.0), |a, b| E - 1.0 + a * ((1.0 + b).powf(1.5) - b.powf(1.5)) / 1.5),
        ("1+a*x**a | 0 | 1", Decades(0.0, 7.0), UNUSED, |a, _| 1.0 + a / (a + 1.0)),
    ]);
}

#[rustfmt::skip]
fn singular_ends_and_interior_points(device: &Device) {
    fn sides(left: f64, right: f64, power: f64) -> f64 {
        (left.powf(power + 1.0) + right.powf(power + 1.0)) / (power + 1.0)
    }
    check(device, &[
        ("x**(a-1)*exp(-x/b) | 0 | inf", Decades(-2.0, 0.7), Decades(-40.0, 40.0), |a, b| gamma(a) * b.powf(a)),
        ("exp((a-1)*log(x)-x) | 0 | inf", Decades(-2.0, 2.0), UNUSED, |a, _| gamma(a)),
        ("x**(a-1)*(1-x)**(b-1) | 0 | 1", Decades(-2.0, 1.7), Decades(-2.0, 1.7), beta),
        ("x**(a-1)*log(x)**2 | 0 | 1", Decades(-1.2, 1.0), UNUSED, |a, _| 2.0 / a.powi(3)),
        ("(a*a-x*x)**b | -a | a", SCALE, POWER, |a, b| a * a.powf(2.0 * b) * beta(0.5, b + 1.0)),
        ("1/sqrt((x-a)*(a+b-x)) | a | a+b", PLACE, SCALE, |_, _| PI),
        ("1/sqrt(a-b*x*x) | -sqrt(a/b) | sqrt(a/b)", SCALE, SCALE, |_, b| PI / b.sqrt()),
        ("1/sqrt(a-x**4) | 0 | a**0.25", SCALE, UNUSED, |a, _| beta(0.25, 0.5) / (4.0 * a.powf(0.25))),
        ("sin(x)/sqrt(cos(x)-a) | 0 | acos(a)", Between(-0.9, 0.99), UNUSED, |a, _| 2.0 * (1.0 - a).sqrt()),
        ("abs(a*x-1)**b | 0 | 1", Decades(0.1, 5.0), POWER, |a, b| sides(1.0, a - 1.0, b) / a),
        ("abs(x*x-a)**b*2*x | 0 | 1", INSIDE, POWER, |a, b| sides(a, 1.0 - a, b)),
        ("abs(x**3+x-a)**b*(3*x*x+1) | 0 | 1", INSIDE, POWER, |a, b| sides(a, 2.0 - a, b)),
        ("abs(tanh(x)-a)**b/cosh(x)**2 | 0 | inf", INSIDE, POWER, |a, b| sides(a, 1.0 - a, b)),
        ("abs(log(x)-a)**b/x | 1 | exp(1)", INSIDE, POWER, |a, b| sides(a, 1.0 - a, b)),
        ("abs(sin(x))**b | a | a+5*pi", INSIDE, POWER, |_, b| 5.0 * beta(0.5, 0.5 * b + 0.5)),
        ("(1+sin(x))**(b/2) | a | a+2*pi", INSIDE, POWER, |_, b| 2f64.powf(0.5 * b + 1.0) * beta(0.5, 0.5 * b + 0.5)),
        ("log(abs(cos(a*x))) | 0 | 4*pi/a", Decades(-3.0, 3.0), UNUSED, |a, _| -4.0 * PI / a * LN_2),
        ("cbrt(x-a)**-2 | 0 | 1", INSIDE, UNUSED, |a, _| 3.0 * (a.cbrt() + (1.0 - a).cbrt())),
        ("a*asin(x)/x+atanh(x)**2+lgamma(x) | 0 | 1", INSIDE, UNUSED, |a, _| a * FRAC_PI_2 * LN_2 + PI * PI / 12.0 + 0.5 * (2.0 * PI).ln()),
    ]);
}

#[rustfmt::skip]
fn steps_that_vanish_at_a_limit(device: &Device) {
    fn pendulum(angle: f64) -> f64 {
        let mean = (0..9).fold([1.0, (0.5 * angle).cos()], |[a, b], _| [0.5 * (a + b), (a * b).sqrt()]);
        PI / 2f64.sqrt() / mean[0]
    }
    check(device, &[
        ("x**a*(1-x)**b | 1 | 0", POWER, POWER, |a, b| -beta(a + 1.0, b + 1.0)),
        ("(1-(x/a)**2)**b | -a | a", Signed(-20.0, 20.0), POWER, |a, b| a * beta(0.5, b + 1.0)),
        ("(a*a/2 + a*a/2 - x*x/2 - x*x/2)**b | 0 | a", SCALE, POWER, |a, b| 0.5 * a.powf(2.0 * b) * a * beta(0.5, b + 1.0)),
        ("1/sqrt((x-a)*(a+b-x)) | a | a+b", PLACE, Decades(-3.0, 8.0), |_, _| PI),
        ("x*exp(-b*(x*x-a*a))/sqrt(x*x-a*a) | a | inf", Decades(-3.0, 3.0), Decades(-3.0, 3.0), |_, b| 0.5 * (PI / b).sqrt()),
        ("exp(x-a)*(a-x)**b | -inf | a", PLACE, POWER, |_, b| gamma(b + 1.0)),
        ("1/sqrt(cos(x)-cos(a)) | -a | a", Decades(-4.0, 0.49), UNUSED, |a, _| 2.0 * pendulum(a)),
        ("sinh(x)*(cosh(a)-cosh(x))**b | 0 | a", Decades(-3.0, 1.5), POWER, |a, b| (2.0 * (0.5 * a).sinh().powi(2)).powf(b + 1.0) / (b + 1.0)),
        ("exp(x)*(exp(a)-exp(x))**b | -inf | a", Signed(-2.0, 2.0), POWER, |a, b| (a * (b + 1.0)).exp() / (b + 1.0)),
        ("x**a*(-log(x))**b | 0 | 1", POWER, POWER, |a, b| gamma(b + 1.0) / (a + 1.0).powf(b + 1.0)),
        ("(1-x**a)**b | 0 | 1", Decades(-1.0, 2.0), POWER, |a, b| beta(1.0 / a, b + 1.0) / a),
        ("(1/x-1/a)**b | 0 | a", SCALE, Between(-0.9, 0.9), |a, b| a.powf(-b) * a * beta(1.0 - b, 1.0 + b)),
        ("sin(x)**a*cos(x)**b | 0 | pi/2", POWER, POWER, |a, b| 0.5 * beta(0.5 * a + 0.5, 0.5 * b + 0.5)),
        ("a*log(sin(pi*x)) | 0 | 1", PLACE, UNUSED, |a, _| -a * LN_2),
        // The singular point is just beyond the limit.
        ("1/sqrt(1-x+a) | 0 | 1", Decades(-20.0, -8.0), UNUSED, |a, _| 2.0 * ((1.0 + a).sqrt() - a.sqrt())),
    ]);
}

#[rustfmt::skip]
fn kinks_and_jumps(device: &Device) {
    let width = Decades(-4.0, 6.0);
    check(device, &[
        ("exp(-abs(x-a)/b) | -inf | inf", PLACE, SCALE, |_, b| 2.0 * b),
        ("exp(-sqrt(x*x-2*x*a+a*a)) | -inf | inf", PLACE, UNUSED, |_, _| 2.0),
        ("abs(x-a) < b | -inf | inf", PLACE, width, |_, b| 2.0 * b),
        ("a < x < a+b | -inf | inf", PLACE, SCALE, |_, b| b),
        ("(x > a and x < a+b) or x > 0.95 | 0 | 1", INSIDE, Decades(-14.0, -2.0), |_, b| 1.0 - 0.95 + b),
        ("max(0, 1-abs(x-a)/b) | -inf | inf", PLACE, width, |_, b| b),
        ("sqrt(max(0, b*b-(x-a)**2)) | -inf | inf", PLACE, width, |_, b| FRAC_PI_2 * b * b),
        ("where(x < a, sqrt(a-x), log(x-a)) | a-1 | a+1", PLACE, UNUSED, |_, _| -1.0 / 3.0),
        ("exp(-x/a)*abs(sin(x)) | 0 | inf", Decades(-2.0, 0.7), UNUSED, |a, _| 1.0 / (FRAC_PI_2 / a).tanh() / (1.0 + a.powi(-2))),
        ("exp(-x)*floor(a*x) | 0 | inf", Decades(-1.0, 0.5), UNUSED, |a, _| 1.0 / (1.0 / a).exp_m1()),
        ("floor(x+a) == 2 | 0 | 3.5", INSIDE, UNUSED, |_, _| 1.0),
        ("floor(x/b) >= 2 | 0 | 3.5*b", UNUSED, Decades(-3.0, 3.0), |_, b| 1.5 * b),
        ("n = floor(x); n-3*floor(n/3) == 1 | a | 30.5", INSIDE, UNUSED, |_, _| 10.0),
        ("abs(ceil(x)-3) < 1 | a | 4.5", INSIDE, UNUSED, |_, _| 1.0),
        ("n = floor(x); n-49*floor(n/49) != 0 | 47+a | 51", INSIDE, UNUSED, |a, _| 3.0 - a),
        ("1-(min(1, 2*exp(-((x-a)/b)**2)) < 1) | -9 | 11", INSIDE, Decades(-3.0, 0.3), |_, b| 2.0 * b * 2f64.ln().sqrt()),
        ("floor(where(abs(x-a) < b, 1, 0.5)) | -inf | inf", INSIDE, Decades(-4.0, 2.0), |_, b| 2.0 * b),
        ("exp(max(0, abs(x-a)-b) == 0)-1 | -9 | 11", INSIDE, Decades(-4.0, 0.0), |_, b| 2.0 * b * 1f64.exp_m1()),
        ("1-ceil(min(1, max(0, abs(x-a)-b))) | -9 | 11", INSIDE, Decades(-4.0, 0.0), |_, b| 2.0 * b),
        ("1+(max(2*sin(x+a), 1) == 1) | 0 | 2*pi", INSIDE, UNUSED, |_, _| 10.0 * PI / 3.0),
        ("sign(max(2*exp(-((x-a)/b)**2), 1)-1) | -9 | 11", INSIDE, Decades(-1.0, 0.3), |_, b| 2.0 * b * 2f64.ln().sqrt()),
        ("floor(min(max(abs(x-a)-b, 1), 3)) | -8 | 9", INSIDE, INSIDE, |_, b| 41.0 - 4.0 * b),
        ("1-(max((x-2-a)**2/0.05, 1) + where(abs(x) < b, x, 0) < 1)*(x > 1) | -8 | 9", INSIDE, INSIDE, |_, _| 17.0),
        ("1/sqrt(1-min(x/b, 1)**2) | 0 | b", UNUSED, SCALE, |_, b| FRAC_PI_2 * b),
        ("x-floor(x) < a | 0 | 30", INSIDE, UNUSED, |a, _| 30.0 * a),
        ("ceil(x)-x | 0 | a", Decades(0.0, 2.0), UNUSED, |a, _| 0.5 * a.floor() + a.fract() * (1.0 - 0.5 * a.fract())),
        ("atan2(sin(x), cos(x))**2 | a | a+2*pi", INSIDE, UNUSED, |_, _| 2.0 * PI.powi(3) / 3.0),
    ]);
}

#[rustfmt::skip]
fn tails_at_any_scale(device: &Device) {
    check(device, &[
        ("x**(-1-b) | a | inf", Decades(-100.0, 100.0), Decades(-3.0, 0.3), |a, b| a.powf(-b) / b),
        ("(1+x**2)**(-0.5-a) | -inf | inf", Decades(-3.0, 1.0), UNUSED, |a, _| beta(0.5, a)),
        ("x**(a-1)/(1+x)**(a+b) | 0 | inf", Decades(-2.0, 1.7), Decades(-2.0, 1.7), beta),
        ("1/(1+x**(1+a)) | 0 | inf", Decades(-2.0, 4.0), UNUSED, |a, _| PI / (1.0 + a) / (PI / (1.0 + a)).sin()),
        ("exp(-x**a) | 0 | inf", Decades(-1.3, 4.0), UNUSED, |a, _| gamma(1.0 + 1.0 / a)),
        ("exp(-x/a)*cosh(b*x/a) | 0 | inf", SCALE, Between(0.0, 0.9), |a, b| a / (1.0 - b * b)),
        ("x/sinh(x/a) + exp(-(x/a-b)**2) | 0 | inf", Decades(-2.0, 1.0), Decades(1.0, 6.0), |a, _| (PI * a / 2.0).powi(2) + a * PI.sqrt()),
        ("exp(-x)*(1+(x/b)**a) | 0 | inf", Between(50.0, 150.0), Between(20.0, 60.0), |a, b| 1.0 + a * gamma(a) / b.powf(a)),
        ("exp(-log(x)**2/a) | 0 | inf", Decades(-2.0, 2.5), UNUSED, |a, _| (PI * a).sqrt() * (a / 4.0).exp()),
        ("1/x | a | b", Decades(-250.0, 250.0), Decades(-250.0, 250.0), |a, b| b.ln() - a.ln()),
        ("exp(-x*x) | a | inf", Between(-30.0, 25.0), UNUSED, |a, _| 0.5 * PI.sqrt() * erfc(a)),
        ("log(1+a*a/x**2) | 0 | inf", SCALE, UNUSED, |a, _| PI * a),
        ("log((x*x+a*a)/(x*x+1)) | 0 | inf", Between(2.0, 100.0), UNUSED, |a, _| PI * (a - 1.0)),
        ("1-exp(-a/x**2) | 0 | inf", SCALE, UNUSED, |a, _| (PI * a).sqrt()),
        ("1/x-1/(x+a) | 1 | inf", Decades(-2.0, 4.0), UNUSED, |a, _| a.ln_1p()),
        ("1-erf(x/a) | 0 | inf", SCALE, UNUSED, |a, _| a / PI.sqrt()),
        ("1/(x**5*(exp(a/x)-1)) | 0 | inf", SCALE, UNUSED, |a, _| (PI / a).powi(4) / 15.0),
        ("atan(x/a)/(x*(1+(x/a)**2)) | 0 | inf", SCALE, UNUSED, |_, _| FRAC_PI_2 * LN_2),
    ]);
}

#[rustfmt::skip]
fn steps_that_overflow(device: &Device) {
    check(device, &[
        ("x**a*exp(-x) | 0 | inf", Between(0.0, 169.0), UNUSED, |a, _| a * gamma(a)),
        ("x**a*exp(-x)/gamma(a+1) | 0 | inf", Decades(2.0, 3.5), UNUSED, |_, _| 1.0),
        ("(x/a)**a*exp(a-x) | 0 | inf", Between(1.0, 100.0), UNUSED, |a, _| (lgamma(a + 1.0) + a - a * a.ln()).exp()),
        ("x**4*exp(x)/(exp(x)-1)**2 | 0 | a", Decades(2.0, 8.0), UNUSED, |_, _| 4.0 * PI.powi(4) / 15.0),
        ("exp((x-a)/b)/(1+exp((x-a)/b))**2 | -inf | inf", PLACE, SCALE, |_, b| b),
        ("exp(x)/(1+exp(x)) | -a | a", Decades(0.0, 4.0), UNUSED, |a, _| a),
        ("(a*exp(-x*x)**1.5 > 0)/(1+x*x) | 0 | inf", SCALE, UNUSED, |_, _| FRAC_PI_2),
        ("p = exp(-x*x/a); where(p > 0, -p*log(p), 0) | 0 | inf", SCALE, UNUSED, |a, _| (PI * a).sqrt() / 4.0),
        ("cosh(a*x)/cosh(x) | 0 | inf", Between(0.0, 0.9), UNUSED, |a, _| FRAC_PI_2 / (FRAC_PI_2 * a).cos()),
        ("exp(-x)*1e300 | a | inf", Between(600.0, 1300.0), UNUSED, |a, _| (-0.5 * a).exp() * 1e300 * (-0.5 * a).exp()),
        ("1 | a | b", Signed(-300.0, 307.0), Signed(-300.0, 307.0), |a, b| b - a),
    ]);
}

#[rustfmt::skip]
fn removable_singularities(device: &Device) {
    check(device, &[
        ("(exp(-a*x)-exp(-b*x))/x | 0 | inf", SCALE, SCALE, |a, b| (b / a).ln()),
        ("(x**a-1)/log(x) | 0 | 1", Decades(-3.0, 2.0), UNUSED, |a, _| a.ln_1p()),
        ("log(x/a)/(x*x-a*a) | 0 | inf", SCALE, UNUSED, |a, _| PI * PI / (4.0 * a)),
        ("(x-a)/sinh((x-a)/b) | -inf | inf", PLACE, SCALE, |_, b| 0.5 * (PI * b).powi(2)),
        ("exp(-x)*sin(a*x)/x | 0 | inf", Decades(-3.0, 1.0), UNUSED, |a, _| a.atan()),
        ("exp(-x)*(1-cos(a*x))/x**2 | 0 | inf", Decades(-6.0, 1.0), UNUSED, |a, _| a * a.atan() - 0.5 * (a * a).ln_1p()),
        ("1/x-1/sin(x) | 0 | a", Between(1.0, 3.0), UNUSED, |a, _| (0.5 * a / (0.5 * a).tan()).ln()),
        ("(sin(x)-x*cos(x))/x**2 | -1 | a", Between(1.5, 10.0), UNUSED, |a, _| 1f64.sin() - a.sin() / a),
        ("a/log(x)+a/(1-x) | 0 | 1", SCALE, UNUSED, |a, _| a * 0.577_215_664_901_532_9),
        ("j1(x)/x*exp(-a*x) | 0 | inf", Decades(-1.0, 1.0), UNUSED, |a, _| 1.0 / (a.hypot(1.0) + a)),
    ]);
}

#[rustfmt::skip]
fn oscillations(device: &Device) {
    check(device, &[
        ("sin(a*x)**2 | 0 | 1", Decades(0.0, 4.3), UNUSED, |a, _| 0.5 - (2.0 * a).sin() / (4.0 * a)),
        ("cos(a*x) | 0 | 1", Decades(0.0, 4.0), UNUSED, |a, _| a.sin() / a),
        ("exp(-a*x)*cos(b*x) | 0 | inf", Decades(-1.0, 1.0), Decades(-1.0, 1.3), |a, b| a / (a * a + b * b)),
        ("sin(x) | a | a+b", Signed(0.0, 14.0), Between(1.0, 5.0), |a, b| 2.0 * (0.5 * b).sin() * (a.sin() * (0.5 * b).cos() + a.cos() * (0.5 * b).sin())),
        ("j0(a*x)*exp(-x) | 0 | inf", Decades(-1.0, 1.5), UNUSED, |a, _| 1.0 / a.hypot(1.0)),
    ]);
}

#[rustfmt::skip]
fn breakpoints_at_the_ends_of_panels(device: &Device) {
    check(device, &[
        ("exp(-(x-a/x)**2) | -b | b", Decades(-3.0, 1.0), Decades(1.1, 4.0), |_, _| PI.sqrt()),
        ("tan(x) > a | 0 | pi/2", Decades(-2.0, 2.0), UNUSED, |a, _| a.recip().atan()),
        ("x > a/x | -b | b", Decades(-2.0, 2.0), Decades(1.1, 3.0), |_, b| b),
        ("exp(where(0<x<b, 0, -inf)+log(x)-x) | 0 | b", UNUSED, Decades(-0.3, 2.0), |_, b| 1.0 - (1.0 + b) * (-b).exp()),
        ("1-exp(x) < a | -b | 0", INSIDE, Decades(1.0, 4.0), |a, _| -(-a).ln_1p()),
        ("expit(-x/a) > 0 | 0 | b", SCALE, SCALE, |_, b| b),
        ("(1+cos(x))**(b/2) | 0 | pi", UNUSED, POWER, |_, b| 2f64.powf(0.5 * b) * beta(0.5, 0.5 * b + 0.5)),
        ("x**89*exp(-x/a)/(gamma(90)*a**90) | 0 | inf", Between(2.6e-4, 4e-4), UNUSED, |_, _| 1.0),
    ]);
}

fn a_range_splits_and_reverses(device: &Device) {
    let integrand = "exp(-abs(x-b))/sqrt(abs(x))*(1+(x>2*b)) + 1/(1+(x+b)**4)";
    let random = &mut Rng::with_seed(1);
    let columns = [draws(random, Signed(-6.0, 6.0), ROWS), draws(random, Signed(-2.0, 4.0), ROWS)];
    let ranges = [("-inf", "inf"), ("-inf", "a"), ("a", "inf"), ("inf", "a")];
    let parts = ranges
        .par_iter()
        .map(|(lower, upper)| run(device, &Quad::new(integrand, lower, upper).unwrap(), 1e-10, &columns));
    let parts: Vec<_> = parts.collect();
    for [whole, left, right, reversed] in (0..ROWS).map(|row| [0, 1, 2, 3].map(|part| parts[part][row])) {
        assert!([whole, left, right].iter().all(|part| part.status() == Status::Ok), "{whole:?} {left:?} {right:?}");
        assert!((left.value + right.value - whole.value).abs() <= left.error + right.error + whole.error);
        assert_eq!((reversed.value, reversed.error), (-right.value, right.error));
    }
}
