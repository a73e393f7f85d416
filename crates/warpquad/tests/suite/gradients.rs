//! Derivatives of integrals.

use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use pxfm::{f_digamma as digamma, f_erfc as erfc, f_tgamma as gamma};
use rayon::prelude::*;
use warpquad::{Definition, Device, DeviceArray, FixedQuad, Integral, Interpolation, Quad, Rows, Status, Table};

use crate::{
    corpus::read,
    known::{
        Draw::{self, Between, Decades, Signed},
        draws,
    },
    support::{assert_close, rearranged, uniform},
};

crate::tests!(fn(&Device);
    the_gradients,
    those_that_are_hard_or_do_not_exist,
    a_singular_end_on_a_knot_takes_the_slope_of_its_own_side,
    a_table_may_be_flat_and_a_parameter_may_rest_on_a_knot_or_a_datum,
    a_sweep_against_closed_forms,
    a_queued_job_gives_what_a_plain_one_does,
    bits_depend_on_the_row_alone,
    a_fixed_rule_has_the_terms_of_limits_and_jumps,
    a_name_must_be_a_parameter,
);

/// Of each family. `WARPQUAD_SWEEP_ROWS` asks for more.
const ROWS: usize = 24;

fn by(gradient: &[&str], text: &str) -> Quad {
    let words = Vec::from_iter(text.split(" | "));
    let (is_log, is_principal) = (words.contains(&"log"), words.contains(&"principal"));
    Quad::of(&Definition { gradient, is_log, is_principal, ..Definition::new(words[0], words[1], words[2]) }).unwrap()
}

fn a_singular_end_on_a_knot_takes_the_slope_of_its_own_side(device: &Device) {
    let tent = Table::new(&[0.0, 1.0, 2.0], &[0.0, 1.0, 0.0], Interpolation::Linear).unwrap();
    let rows = Rows::new().with("R", &tent).unwrap().with("s", 1.0).unwrap();
    let cases = [
        ("interp(R, s*x)/sqrt(1 - x) | 0 | 1", 4.0 / 3.0),
        ("interp(R, s - x*x)*exp(-0.9*log(x)) | 0 | 1", 10.0),
        ("interp(R, s + x)*x**-0.9 | 0 | 1", -10.0),
    ];
    cases.par_iter().for_each(|&(text, truth)| {
        assert_close(by(&["s"], text).run(device, &rows).unwrap()[1].success().expect(text), truth, 1e-8);
    });
}

fn a_table_may_be_flat_and_a_parameter_may_rest_on_a_knot_or_a_datum(device: &Device) {
    let ramp = Table::new(&[0.0, 1.0, 2.0, 30.0], &[0.0, 0.0, 1.0, 1.25], Interpolation::Linear).unwrap();
    let rows = Rows::new().with("R", &ramp).unwrap().with("s", 1.0).unwrap();
    let cases = [
        ("interp(R, s*exp(x)) | -1 | 0.6", Some(0.6f64.exp_m1())),
        ("interp(R, hypot(x, 0.99*s)) | -1 | 1", Some(1.9602 * ((1.0 / 0.99f64).asinh() - (1.0 / 0.99f64).acosh()))),
        ("interp(R, max(x, s)) | 0 | 2", None),
        ("interp(R, 1 + (s - 1)*x) | 0 | 1", None),
        ("sum(data(R) < x) | 0 | s", None),
    ];
    cases.par_iter().for_each(|&(text, truth)| {
        match (by(&["s"], text).run(device, &rows).unwrap()[1].success(), truth) {
            (Some(found), Some(truth)) => assert_close(found, truth, 1e-8),
            (found, truth) => assert_eq!(found, truth, "{text}"),
        }
    });
}

/// A GPU compiles several kernels for each, so it takes one in so many.
fn check_file(device: &Device, file: &str, on_a_gpu: usize) {
    let tent = Table::new(&[0.0, 1.0, 3.0], &[0.0, 2.0, 0.0], Interpolation::Linear).unwrap();
    read(file).into_par_iter().step_by(if matches!(device, Device::Gpu(_)) { on_a_gpu } else { 1 }).for_each(
        |record| {
            let words = Vec::from_iter(record["options"].split(' '));
            let name = words[words.iter().position(|&word| word == "--gradient").unwrap() + 1];
            let flags = words.iter().map(|word| word.trim_start_matches("--"));
            let text = Vec::from_iter(["formula", "lower", "upper"].map(|own| &*record[own]).into_iter().chain(flags));
            let settings = words.iter().filter_map(|word| word.split_once('='));
            let rows = settings
                .fold(Rows::new(), |rows, (name, value)| rows.with(name, value.parse::<f64>().unwrap()).unwrap());
            let found = by(&[name], &text.join(" | ")).run(device, &rows.with("R", &tent).unwrap()).unwrap()[1];
            let (truth, scale) = (record["truth"].parse::<f64>(), record.get("scale").and_then(|own| own.parse().ok()));
            let is_right = match (found.success(), truth) {
                (None, truth) => {
                    found.value.is_nan() && (truth.is_err() || record.get("may_flag").is_some_and(|own| own == "1"))
                }
                (Some(value), Ok(truth)) => {
                    let allowed = (1e-8 * truth.abs())
                        .max(scale.unwrap_or(if truth.abs() < 1e-15 { 100.0 } else { 0.0 }) * 1e-12);
                    (value - truth).abs() <= allowed.min(found.error + 1e-15 * truth.abs())
                }
                _ => false,
            };
            assert!(is_right, "{found:?} for {record:?}");
        },
    );
}

fn the_gradients(device: &Device) {
    check_file(device, "gradients.csv", 4);
}

fn those_that_are_hard_or_do_not_exist(device: &Device) {
    check_file(device, "derivatives.csv", 16);
}

/// "integrand | lower | upper" in a and b, how those are drawn, and the derivatives by each.
type Family = (&'static str, Draw, Draw, fn(f64, f64) -> [f64; 2]);
const WIDE: Draw = Decades(-3.0, 3.0);
const NARROW: Draw = Decades(-1.0, 1.0);

fn bell(z: f64) -> f64 {
    (-z * z).exp()
}

#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    ("exp(-a*x) | b | inf", WIDE, Decades(-3.0, -1.0), |a, b| [-(-a * b).exp() * (1.0 + a * b) / (a * a), -(-a * b).exp()]),
    ("x*exp(-((x-a)/b)**2) | -inf | inf", Signed(-2.0, 2.0), Decades(-2.0, 2.0), |a, b| [b * PI.sqrt(), a * PI.sqrt()]),
    ("1/((x-a)**2+b*b) | 0 | inf", Signed(-2.0, 2.0), Decades(-2.0, 2.0), |a, b| [1.0 / (a * a + b * b), -(b.atan2(-a) + a * b / (a * a + b * b)) / (b * b)]),
    ("x**(a-1)*exp(-b*x) | 0 | inf", Decades(-1.0, 1.5), WIDE, |a, b| [gamma(a) / b.powf(a) * (digamma(a) - b.ln()), -gamma(a + 1.0) / b.powf(a + 1.0)]),
    ("(b*x > a)*exp(-x*x) | -inf | inf", Signed(-2.0, 0.5), Decades(-0.5, 2.0), |a, b| [-bell(a / b) / b, bell(a / b) * a / (b * b)]),
    ("max(x-a, 0)*exp(-b*x*x) | -inf | inf", Signed(-2.0, 0.5), NARROW, |a, b| {
        let tail = 0.5 * (PI / b).sqrt() * erfc(a * b.sqrt());
        [-tail, (a * tail - (-b * a * a).exp() / b) / (2.0 * b)]
    }),
    ("(sin(b*x) > a) | 0 | 4*pi/b + 1/b", Between(0.85, 0.99), WIDE, |a, b| [-4.0 / (b * (1.0 - a * a).sqrt()), -4.0 * a.acos() / (b * b)]),
    ("abs(x-a)**-b | 0 | 3*a", WIDE, Between(0.05, 0.9), |a, b| {
        let (c, terms) = (1.0 - b, [a, 2.0 * a].map(|own| own.powf(1.0 - b)));
        [(terms[0] + terms[1]) / a, (terms[0] * (1.0 / c - a.ln()) + terms[1] * (1.0 / c - (2.0 * a).ln())) / c]
    }),
    ("x/sqrt((x-a)*(a+b-x)) | a | a+b", Signed(-2.0, 2.0), Decades(-2.0, 2.0), |_, _| [PI, FRAC_PI_2]),
    ("where(x > a, (x-a)**(b-1)*exp(-x), 0) | -inf | inf", Signed(-2.0, 1.0), Between(0.2, 4.0), |a, b| [-(-a).exp() * gamma(b), (-a).exp() * gamma(b) * digamma(b)]),
    ("cos(a*x)/(b*b+x*x) | 0 | inf", Decades(-2.0, 0.5), Decades(-2.0, 0.3), |a, b| [-FRAC_PI_2 * (-a * b).exp(), -FRAC_PI_2 * (-a * b).exp() * (1.0 + a * b) / (b * b)]),
    ("sin(a*x)*x**-b | 0 | inf", WIDE, Between(0.1, 0.9), |a, b| {
        let value = gamma(1.0 - b) * (FRAC_PI_2 * b).cos() * a.powf(b - 1.0);
        [value * (b - 1.0) / a, value * (a.ln() - digamma(1.0 - b) - FRAC_PI_2 * (FRAC_PI_2 * b).tan())]
    }),
    ("b/((x*x+b*b)*(x-a)) | -inf | inf | principal", Signed(-2.0, 2.0), Decades(-2.0, 2.0), |a, b| [a * a - b * b, 2.0 * a * b].map(|own| PI * own / (a * a + b * b).powi(2))),
    ("(a-1)*log(x) - b*x | 0 | inf | log", Decades(0.0, 4.0), WIDE, |a, b| [digamma(a) - b.ln(), -a / b]),
    ("gammainc(a, x)*exp(-b*x) | 0 | inf", NARROW, NARROW, |a, b| [-b.ln_1p(), -a / (1.0 + b) - 1.0 / b].map(|own| own * (1.0 + b).powf(-a) / b)),
    ("integral(exp(-b*y), y, a*x, inf) | 0 | inf", NARROW, NARROW, |a, b| [-1.0 / (a * b).powi(2), -2.0 / (a * b.powi(3))]),
];

fn a_sweep_against_closed_forms(device: &Device) {
    let count = std::env::var("WARPQUAD_SWEEP_ROWS").map_or(ROWS, |rows| rows.parse().unwrap());
    let failures = FAMILIES.par_iter().enumerate().map(|(seed, &(text, a, b, truths))| {
        let random = &mut Rng::with_seed(seed as u64);
        let (a, b) = (draws(random, a, count), draws(random, b, count));
        let results =
            by(&["a", "b"], text).run(device, &Rows::new().with("a", &a).unwrap().with("b", &b).unwrap()).unwrap();
        let mut failures = 0;
        for ((&a, &b), row) in a.iter().zip(&b).zip(results.chunks(3)) {
            for (found, (truth, parameter)) in row[1..].iter().zip(truths(a, b).into_iter().zip([a, b])) {
                // The truth is worked out in f64 too, and may cancel.
                let miss = (found.value - truth).abs() - 1e-12 * truth.abs() - 1e-15 * (row[0].value / parameter).abs();
                let allowed =
                    if found.status() == Status::Ok { found.error.min(1e-8 * truth.abs()) } else { found.error };
                failures += usize::from(!found.status().is_success());
                assert!(
                    !found.status().is_success() || miss <= allowed,
                    "{text}, a = {a:e}, b = {b:e}: {row:?}, not {truth:e}"
                );
            }
        }
        println!("{text}: {failures} of {} failed", 2 * count);
        failures
    });
    assert!(failures.sum::<usize>() <= FAMILIES.len() * count / 200);
}

/// The first is finished by kernels alone, though some of its rows are not ordinary. The second needs the host.
fn a_queued_job_gives_what_a_plain_one_does(device: &Device) {
    let (k, b) = ([1.0, 800.0, 2.0, -1.0, 1e-3], [3.0, 2.0, f64::INFINITY, f64::INFINITY, -2.0]);
    let rows = Rows::new().with("k", &k).unwrap().with("b", &b).unwrap();
    for (gradient, text) in
        [(&["k", "b"][..], "exp(-k*x) | 0 | b"), (&["k"], "abs(x - k)**-0.5 | 0 | 3"), (&[], "exp(-k*x) | 0 | b")]
    {
        let quad = by(gradient, text);
        let expected = quad.run(device, &rows).unwrap();
        let mut found = vec![Integral::default(); expected.len()];
        quad.enqueue(device, &rows, &mut found).unwrap();
        for (found, expected) in found.iter().zip(&expected) {
            let agree = |(a, b): (f64, f64)| (a - b).abs() <= found.error + expected.error;
            let is_same = found.status().is_success() == expected.status().is_success();
            assert!(
                is_same && found.success().zip(expected.success()).is_none_or(agree),
                "{text}: {found:?}, {expected:?}"
            );
        }
    }
}

fn bits_depend_on_the_row_alone(device: &Device) {
    let (quad, c) = (by(&["c"], "log(abs(x - c)) | 0 | 1"), uniform(1, 300, -1.0, 1.0));
    let rows = Rows::new().with("c", &c).unwrap();
    let expected = quad.run(device, &rows).unwrap();
    assert_close(expected[1].value, (c[0] / (1.0 - c[0])).abs().ln(), 1e-8);
    assert_eq!(quad.run(device, &rows.slice(7..8)).unwrap(), expected[14..16]);
    rearranged(device).iter().for_each(|device| assert_eq!(quad.run(device, &rows).unwrap(), expected));
    if let Device::Gpu(gpu) = device {
        let (c, mut out) =
            (DeviceArray::from_slice(gpu, &c).unwrap(), DeviceArray::zeros(gpu, expected.len()).unwrap());
        quad.run_into(device, &Rows::new().with("c", &c).unwrap(), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}

fn a_fixed_rule_has_the_terms_of_limits_and_jumps(device: &Device) {
    let line = Table::new(&[0.0, 9.0], &[0.0, 18.0], Interpolation::Linear).unwrap();
    let rows = Rows::new().with("k", &[0.5, 3.0]).unwrap().with("b", 2.0).unwrap().with("R", &line).unwrap();
    let quad = FixedQuad::with_gradient("interp(R, k*x), (x < k)*x", "0", "b", 8, &["k", "b"]).unwrap();
    let found = quad.run(device, &rows).unwrap();
    for (at, expected) in [(0, 2.0), (2, 4.0), (3, 0.5), (4, 2.0), (8, 4.0), (9, 0.0), (10, 12.0), (11, 2.0)] {
        assert_close(found[at], expected, 1e-13);
    }
    let error = FixedQuad::with_gradient("sin(x) < k", "0", "9", 8, &["k"]).unwrap_err().to_string();
    assert!(error.contains("cannot follow the jump that moves with `k`"), "{error}");
}

fn a_name_must_be_a_parameter(_: &Device) {
    for (gradient, reason) in [
        (&["y"][..], "not among the parameters: k, b"),
        (&["x"], "not among the parameters: k, b"),
        (&["R"], "it is a table"),
        (&["k", "k"], "named twice"),
    ] {
        let definition = Definition { gradient, ..Definition::new("integral(interp(R, k*y), y, 0, x)", "0", "b") };
        let error = Quad::of(&definition).unwrap_err().to_string();
        assert!(error.ends_with(reason), "{error}");
    }
}
