//! Several outputs, complex values, log space, and rows that a warp shares.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use rayon::prelude::*;
use warpquad::{Device, FixedQuad, Integral, Quad, Rows, Status};

use crate::support::{assert_within, rearranged, uniform};

crate::tests!(fn(&Device);
    each_output_is_held_to_its_own_tolerance,
    an_output_fails_alone,
    complex_functions_have_their_values,
    complex_integrals,
    a_complex_tail_is_closed_by_its_growth,
    logarithms_of_what_f64_cannot_hold,
    thousands_of_oscillations_have_the_same_bits_in_any_batch,
);

#[track_caller]
pub fn assert_right(integral: Integral, truth: f64, context: &str) {
    let is_right = (integral.value - truth).abs() <= integral.error + 4.0 * f64::EPSILON * truth.abs();
    assert!(integral.status() == Status::Ok && is_right, "{context}: {integral:?} is not {truth:e}");
}

fn each_output_is_held_to_its_own_tolerance(device: &Device) {
    let places = uniform(1, 300, 0.1, 50.0);
    let quad =
        Quad::new("f = exp(-x); f, 1e-200*exp(-1e8*(x - a)**2), f*x**-0.9/gamma(0.1), f*(x > a)", "0", "inf").unwrap();
    let run = |device: &Device| quad.run(device, &Rows::new().with("a", &places).unwrap()).unwrap();
    let integrals = run(device);
    for (row, place) in integrals.chunks(4).zip(&places) {
        let truths = [1.0, 1e-204 * PI.sqrt(), 1.0, (-place).exp()];
        row.iter().zip(truths).for_each(|(&integral, truth)| assert_right(integral, truth, "four outputs"));
        // They were all settled by the one pass that they shared.
        assert!(row.iter().all(|integral| integral.evaluations == row[0].evaluations), "{row:?}");
    }
    rearranged(device).iter().for_each(|device| assert_eq!(run(device), integrals));
}

fn an_output_fails_alone(device: &Device) {
    let quad = Quad::new("1/x, x**-0.99, sqrt(x - 0.5), sin(2*pi*x)", "0", "a").unwrap();
    let mut integrals = vec![Integral::default(); 8];
    let failures =
        quad.run_and_count_failures(device, &Rows::new().with("a", &[1.0, f64::NAN]).unwrap(), &mut integrals);
    let statuses: Vec<_> = integrals.iter().map(Integral::status).collect();
    assert_eq!(statuses[..4], [Status::Divergent, Status::Ok, Status::Invalid, Status::Rounding]);
    assert_eq!((&statuses[4..], failures.unwrap()), (&[Status::Invalid; 4][..], 6));
    assert_right(integrals[1], 1.0 / (1.0 - 0.99), "a slow power");
}

fn complex_functions_have_their_values(device: &Device) {
    let rows = Rows::new().with("a", 3.0).unwrap().with("b", -4.0).unwrap();
    let cases = [
        ("z*z, z/(1 + 2j), 2/z, -conj(z)", [-7.0, -24.0, -1.0, -2.0, 0.24, 0.32, -3.0, -4.0]),
        ("sqrt(z), sqrt(-z), sqrt(b + 0j), sqrt(0*z)", [2.0, -1.0, 1.0, 2.0, 0.0, 2.0, 0.0, 0.0]),
        ("exp(log(z)), log(b + 0j), abs(z), angle(1j*a)", [3.0, -4.0, 2.0 * LN_2, PI, 5.0, 0.0, FRAC_PI_2, 0.0]),
        ("z**-2, z**a, z**1.5, 1j**(1j/a*a)", [-0.0112, 0.0384, -117.0, -44.0, 2.0, -11.0, (-FRAC_PI_2).exp(), 0.0]),
        (
            "sin(z/9)**2 + cos(z/9)**2, cosh(z) - sinh(z) - exp(-z), where(z == a, 1, z), imag(z) + real(z)",
            [1.0, 0.0, 0.0, 0.0, 3.0, -4.0, -1.0, 0.0],
        ),
    ];
    for (outputs, expected) in cases {
        let quad = FixedQuad::new(&format!("z = a + b*1j; {outputs}"), "0", "1", 1).unwrap();
        assert_within(&quad.run(device, &rows).unwrap(), &expected, 2e-13);
    }
}

fn complex_integrals(device: &Device) {
    let cases = [
        ("exp(-(2 - 3j)*x)", "0", "inf", [2.0 / 13.0, 3.0 / 13.0]),
        ("x**(-0.5 + 2j)", "0", "1", [2.0 / 17.0, -8.0 / 17.0]),
        ("1/(x - 0.5 - 1e-9j)", "0", "1.5", [LN_2, PI - 3e-9]),
        ("log(exp(1j*x))", "0", "3", [0.0, 4.5]),
        ("sqrt(x + 0j)", "-1", "4", [16.0 / 3.0, 2.0 / 3.0]),
        (
            "log(-1 + 1j*x)",
            "-1",
            "2",
            [
                5f64.ln() + 0.5 * LN_2 - 3.0 + 2f64.atan() + FRAC_PI_4,
                PI - 2.0 * 2f64.atan() + FRAC_PI_4 + 0.5 * 2.5f64.ln(),
            ],
        ),
    ];
    cases.par_iter().for_each(|&(integrand, lower, upper, truths)| {
        let integrals = Quad::new(integrand, lower, upper).unwrap().run(device, &Rows::new()).unwrap();
        integrals.into_iter().zip(truths).for_each(|(integral, truth)| assert_right(integral, truth, integrand));
    });
}

/// Heston's call by Lewis's formula. Plain intervals cannot show that its tail is negligible, however far out it starts.
fn a_complex_tail_is_closed_by_its_growth(device: &Device) {
    let integrand = "xi = 1.5 + 0.21*(0.5 + 1j*x); d = sqrt(xi**2 + 0.09*(x**2 + 0.25)); g = (xi - d)/(xi + d)
        e = exp(-d*T); a = 0.06*((xi - d)*T - 2*log((1 - g*e)/(1 - g))); b = 0.04*(xi - d)*(1 - e)/(1 - g*e)
        real(exp(0.05j*x*T + (a + b)/0.09))/(x**2 + 0.25)";
    let rows = Rows::new().with("T", &[0.02, 0.3, 2.0]).unwrap();
    let integrals = Quad::new(integrand, "0", "inf").unwrap().run(device, &rows).unwrap();
    assert_right(integrals[0], (1.0 - 0.011_775_156_238_361_372) * PI * 0.0005f64.exp(), "a week to expiry");
    assert!(integrals.iter().all(|own| own.status() == Status::Ok && own.is_proved()), "{integrals:?}");
    let tail = Quad::new(integrand, "0", "inf").unwrap().trace(&rows, 0).unwrap().panels.pop().unwrap();
    assert!(tail.near < 1000.0 && tail.far == f64::MAX, "{tail:?}");
}

fn logarithms_of_what_f64_cannot_hold(device: &Device) {
    type Case = (&'static str, &'static str, &'static str, fn(f64) -> f64);
    let cases: [Case; 7] = [
        ("log(x**a*exp(-x))", "0", "inf", |a| libm::lgamma(a + 1.0)),
        ("log(erfc(x)) + 100*x", "0", "inf", |_| 2500.0 - 50f64.ln()),
        ("-x", "a", "inf", |a| -a),
        ("x", "-inf", "a", |a| a),
        ("a - a*(x - a)**2", "-inf", "inf", |a| a + 0.5 * (PI / a).ln()),
        ("where(0 < x < 1, -a - 0.5*log(x), -inf)", "-5", "inf", |a| LN_2 - a),
        ("a*log(x) - x", "0", "inf", |a| libm::lgamma(a + 1.0)),
    ];
    let sizes: Vec<f64> = uniform(2, 40, -3.0, 9.0).into_iter().map(|power| 10f64.powf(power)).collect();
    cases.par_iter().for_each(|&(integrand, lower, upper, truth)| {
        let quad = Quad::in_log_space(integrand, lower, upper, &[]).unwrap();
        let integrals = quad.run(device, &Rows::new().with("a", &sizes).unwrap()).unwrap();
        integrals.into_iter().zip(&sizes).for_each(|(integral, &size)| assert_right(integral, truth(size), integrand));
    });
    let steps = [
        ("where(x < 1, -1000, -1001)", -1000.0 + (-1f64).exp().ln_1p()),
        ("1000*floor(x)", 1000.0),
        ("0*sqrt(x) - 900", LN_2 - 900.0),
    ];
    for (integrand, truth) in steps {
        let found = Quad::in_log_space(integrand, "0", "2", &[]).unwrap().run(device, &Rows::new()).unwrap();
        assert_right(found[0], truth, integrand);
    }
    let constant = Quad::in_log_space("a", "0", "2", &[]).unwrap();
    let found = constant.run(device, &Rows::new().with("a", &[1e4, -1e4, f64::NAN]).unwrap()).unwrap();
    assert_right(found[0], 1e4 + LN_2, "a vast constant");
    assert_right(found[1], -1e4 + LN_2, "a tiny constant");
    assert_eq!(found[2].status(), Status::Invalid);
    let quad = Quad::in_log_space("-5000 - x, -log(x)", "0", "b", &[]).unwrap();
    let found = quad.run(device, &Rows::new().with("b", &[LN_2, 0.0, -1.0]).unwrap()).unwrap();
    assert_right(found[0], -5000.0 - LN_2, "beside a divergent output");
    assert_eq!(
        (found[1].status(), found[2].success(), found[4].status()),
        (Status::Divergent, Some(f64::NEG_INFINITY), Status::Invalid)
    );
}

fn thousands_of_oscillations_have_the_same_bits_in_any_batch(device: &Device) {
    let mut speeds = uniform(3, 70, 1.0, 30_000.0);
    speeds[..30].iter_mut().step_by(2).for_each(|speed| *speed /= 1000.0);
    let quad = Quad::new("cos(k*x)*exp(-x) + p/(x - 0.9), sin(k*x)**2", "1", "0").unwrap();
    let poles: Vec<_> = (0..speeds.len()).map(|row| f64::from(row % 9 == 8)).collect();
    let rows = Rows::new().with("k", &speeds).unwrap().with("p", &poles).unwrap();
    let integrals = quad.run(device, &rows).unwrap();
    for (row, (pair, k)) in integrals.chunks(2).zip(&speeds).enumerate() {
        if poles[row] == 0.0 {
            let truth = -(1.0 + (-1f64).exp() * (k * k.sin() - k.cos())) / (1.0 + k * k);
            assert!(pair[0].success().is_some_and(|value| (value - truth).abs() <= pair[0].error), "{pair:?} at {k}");
        } else {
            assert_eq!(pair[0].status(), Status::Divergent);
        }
        assert_right(pair[1], (2.0 * k).sin() / (4.0 * k) - 0.5, "a square");
        if row % 7 == 1 {
            let alone = quad.run(device, &rows.slice(row..row + 1)).unwrap();
            assert_eq!(bytemuck::cast_slice::<_, u64>(&alone), bytemuck::cast_slice::<_, u64>(pair));
        }
    }
}
