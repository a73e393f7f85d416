//! Each function against pxfm, which rounds correctly. One double from that is within 1.5 ulps of the truth.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use warpquad::Device;

use crate::support::{between, evaluate_pairs, special_values, ulps};

crate::tests!(fn(&Device); exp, log, sin_and_cos, pow, kin_of_exp_and_log, other_functions);

type Truth = fn(f64) -> f64;

const SAMPLES: usize = 100_000;

fn sample(seed: u64, draws: &[fn(&mut Rng) -> f64]) -> Vec<(f64, f64)> {
    let mut random = Rng::with_seed(seed);
    let drawn = (0..SAMPLES).map(|_| random.choice(draws).unwrap()(&mut random));
    special_values().into_iter().chain(drawn).map(|value| (value, 0.0)).collect()
}

fn any_double(random: &mut Rng) -> f64 {
    f64::from_bits(random.u64(..))
}

fn near_one(random: &mut Rng) -> f64 {
    1.0 + between(random, -1.0, 1.0) * between(random, -52.0, 0.0).exp2()
}

fn special_pairs() -> Vec<(f64, f64)> {
    special_values().into_iter().flat_map(|a| special_values().into_iter().map(move |b| (a, b))).collect()
}

/// The GPU reads its table for exp in another way when the argument depends on x, so both are tried.
fn check(device: &Device, call: &str, inputs: &[(f64, f64)], close: impl Fn(f64, f64, f64) -> bool) {
    for formula in [call.to_owned(), format!("a = a*(2*x); {call}")] {
        for (&(a, b), found) in inputs.iter().zip(evaluate_pairs(device, &formula, inputs)) {
            assert!(close(a, b, found), "{formula} at a = {a:e}, b = {b:e} gave {found:e}");
        }
    }
}

/// Each function has its name, its truth, and the ulps that it is allowed.
fn check_in_ulps(device: &Device, functions: &[(&str, Truth, u64)], inputs: &[(f64, f64)]) {
    for &(name, truth, allowed) in functions {
        check(device, &format!("{name}(a)"), inputs, |a, _, found| ulps(found, truth(a)) <= allowed);
    }
}

fn exp(device: &Device) {
    let inputs = sample(
        1,
        &[
            any_double,
            |random| between(random, -750.0, 715.0),
            |random| between(random, -746.0, -707.0),
            |random| between(random, 707.0, 710.0),
            |random| between(random, -1.0, 1.0),
            |random| near_one(random) * f64::MAX.ln(),
            |random| near_one(random) - 1.0,
        ],
    );
    check(device, "exp(a)", &inputs, |a, _, found| ulps(found, pxfm::f_exp(a)) <= 1);
}

fn log(device: &Device) {
    let subnormal = |random: &mut Rng| f64::from_bits(random.u64(..1 << 52) >> random.u32(..52));
    let inputs = sample(2, &[any_double, near_one, subnormal, |random| between(random, 0.0, 4.0)]);
    check(device, "log(a)", &inputs, |a, _, found| ulps(found, pxfm::f_log(a)) <= 1);
}

fn sin_and_cos(device: &Device) {
    let mut inputs = sample(
        3,
        &[
            any_double,
            |random| between(random, -7.0, 7.0),
            |random| between(random, -30.0, 45.0).exp2(),
            |random| between(random, 0.0, 40.0).exp2().round() * FRAC_PI_2,
        ],
    );
    // Doubles that lie unusually near a multiple of π/2.
    inputs.extend(
        [45.553093477052, 321307.9594422229, 14461176.67027838, 6381956970095103.0 * 2f64.powi(797)].map(|a| (a, 0.0)),
    );
    check(device, "sin(a)", &inputs, |a, _, found| ulps(found, pxfm::f_sin(a)) <= 1);
    check(device, "cos(a)", &inputs, |a, _, found| ulps(found, pxfm::f_cos(a)) <= 1);
}

fn pow(device: &Device) {
    let mut random = Rng::with_seed(4);
    let mut inputs = special_pairs();
    for (base, _) in
        sample(5, &[any_double, near_one, |random| between(random, 0.5, 2.0), |random| between(random, -9.0, 99.0)])
    {
        // Exponents that take the result anywhere from underflow to overflow.
        let exponent = between(&mut random, -760.0, 720.0) / base.abs().ln();
        inputs.extend([(base, exponent), (base, exponent.round()), (base, between(&mut random, -5.0, 5.0))]);
    }
    check(device, "a**b", &inputs, |a, b, found| ulps(found, pxfm::f_pow(a, b)) <= 1);
}

fn kin_of_exp_and_log(device: &Device) {
    let any_size = |random: &mut Rng| between(random, -1.0, 1.0) * between(random, -60.0, 10.0).exp2();
    let inputs = sample(
        7,
        &[
            any_double,
            any_size,
            |random| -near_one(random),
            |random| between(random, -3.0, 3.0),
            |random| between(random, -45.0, 45.0),
        ],
    );
    let functions: [(&str, Truth, u64); 8] = [
        ("expm1", pxfm::f_expm1, 1),
        ("log1p", pxfm::f_log1p, 1),
        ("log2", pxfm::f_log2, 1),
        ("log10", pxfm::f_log10, 1),
        ("atan", pxfm::f_atan, 2),
        ("sinh", pxfm::f_sinh, 2),
        ("cosh", pxfm::f_cosh, 2),
        ("tanh", pxfm::f_tanh, 2),
    ];
    check_in_ulps(device, &functions, &inputs);
}

fn other_functions(device: &Device) {
    let inputs = sample(6, &[near_one, |random| between(random, -1.0, 1.0), |random| between(random, -30.0, 30.0)]);
    let functions: [(&str, Truth, u64); 11] = [
        ("sqrt", f64::sqrt, 0),
        ("cbrt", pxfm::f_cbrt, 1),
        ("tan", pxfm::f_tan, 2),
        ("asin", pxfm::f_asin, 2),
        ("acos", pxfm::f_acos, 2),
        ("asinh", pxfm::f_asinh, 3),
        ("acosh", pxfm::f_acosh, 3),
        ("atanh", pxfm::f_atanh, 2),
        ("erf", pxfm::f_erf, 2),
        ("erfc", pxfm::f_erfc, 5),
        ("gamma", pxfm::f_tgamma, 10),
    ];
    check_in_ulps(device, &functions, &inputs[..20_000]);
    // Near their zeros these keep an absolute accuracy only.
    let functions: [(&str, Truth); 3] = [("lgamma", pxfm::f_lgamma), ("j0", pxfm::f_j0), ("j1", pxfm::f_j1)];
    for (name, truth) in functions {
        let close = |a, _, found| ulps(found, truth(a)) <= 8 || (found - truth(a)).abs() < 4e-15;
        check(device, &format!("{name}(a)"), &inputs[..20_000], close);
    }
    check(device, "atan2(a, b)", &special_pairs(), |a, b, found| ulps(found, a.atan2(b)) <= 2);
    check(device, "fmod(a, b)", &special_pairs(), |a, b, found| ulps(found, a % b) == 0);
    check(device, "hypot(a, b)", &special_pairs(), |a, b, found| ulps(found, a.hypot(b)) <= 2);
}
