//! Oscillating integrals and principal values.

use std::f64::consts::{FRAC_PI_2, PI};

use pxfm::f_tgamma as gamma;
use rayon::prelude::*;
use warpquad::{Definition, Device, DeviceArray, Interpolation, Quad, Rows, Status, Table};

use crate::{
    corpus::{is_correct, read},
    known::{
        Draw::{self, Between, Decades},
        UNUSED, check_as,
    },
    support::{assert_close, rearranged, uniform},
};

crate::tests!(fn(&Device);
    the_tails,
    the_principal_values,
    tails_at_any_frequency,
    poles_at_any_place,
    late_and_ever_faster_waves,
    the_work_does_not_grow_with_the_frequency,
    a_wave_that_lasts_has_no_integral,
    only_a_simple_pole_inside_has_a_principal_value,
    a_table_may_be_the_amplitude_or_have_a_pole_at_a_knot,
    a_table_may_have_a_pole_between_its_knots,
    a_table_of_many_knots_takes_any_frequency,
    the_terms_of_a_sum_may_have_poles,
    bits_depend_on_the_row_alone,
);

const WIDE: Draw = Decades(-4.0, 4.0);

fn principal<'a>(integrand: &'a str, lower: &'a str, upper: &'a str) -> Definition<'a> {
    Definition { is_principal: true, ..Definition::new(integrand, lower, upper) }
}

/// A GPU compiles several kernels for each, so it takes a sample.
fn all_are_correct(device: &Device, file: &str) {
    let every = if matches!(device, Device::Gpu(_)) { 4 } else { 1 };
    read(file).into_par_iter().step_by(every).for_each(|record| {
        let plain = Definition::new(&record["formula"], &record["lower"], &record["upper"]);
        let quad = Quad::of(&Definition { is_principal: record["options"] == "--principal", ..plain }).unwrap();
        let integral = quad.run(device, &Rows::new()).unwrap()[0];
        let diverges = record["truth"] == "divergent" && integral.status() == Status::Divergent;
        assert!(is_correct(integral, &record, 1e-8) || diverges, "{integral:?} for {record:?}");
    });
}

fn the_tails(device: &Device) {
    all_are_correct(device, "tails.csv");
}

fn the_principal_values(device: &Device) {
    all_are_correct(device, "principal.csv");
}

#[rustfmt::skip]
fn tails_at_any_frequency(device: &Device) {
    check_as(device, false, &[
        ("cos(a*x)/(b*b+x*x) | -inf | inf", WIDE, WIDE, |a, b| PI / b * (-a * b).exp()),
        ("sin(a*x)*x**-b | inf | 0", WIDE, Between(0.05, 0.95), |a, b| -gamma(1.0 - b) * (FRAC_PI_2 * b).cos() * a.powf(b - 1.0)),
        ("sin(a*x)*sin(b*x)/x**2 | 0 | inf", Decades(-2.0, 2.0), Decades(-2.0, 2.0), |a, b| FRAC_PI_2 * a.min(b)),
        ("sinc(a*x)**2 | -inf | inf", WIDE, UNUSED, |a, _| 1.0 / a),
        ("sin(a*x**b)/x | 0 | inf", WIDE, Between(0.5, 3.0), |_, b| FRAC_PI_2 / b),
        ("j0(a*x)*sin(b*x)/x | 0 | inf", WIDE, WIDE, |a, b| (b / a).min(1.0).asin()),
        ("j0(a*x)*j1(a*x) | 0 | inf", WIDE, UNUSED, |a, _| 0.5 / a),
        ("cos(x)/((x-a)**2+b*b) | -inf | inf", Decades(-2.0, 6.0), Decades(-6.0, 0.0), |a, b| PI / b * (-b).exp() * a.cos()),
        ("imag(exp(1j*a*x)/(x-1j*b)) | -inf | inf", Decades(-4.0, 0.0), Decades(-4.0, 0.0), |a, b| 2.0 * PI * (-a * b).exp()),
    ]);
}

#[rustfmt::skip]
fn poles_at_any_place(device: &Device) {
    check_as(device, true, &[
        ("1/(x-a) | 0 | a+b", WIDE, WIDE, |a, b| (b / a).ln()),
        ("b/((x*x+b*b)*(x-a)) | -inf | inf", WIDE, WIDE, |a, b| -PI * a / (a * a + b * b)),
        ("x*b/(x*x+b*b)/(a*a-x*x)*x | 0 | inf", WIDE, WIDE, |a, b| -FRAC_PI_2 * b * b / (a * a + b * b)),
        ("(x*x+1)/(3*x-a) | a/3-b | a/3+2*b", Decades(-2.0, 2.0), Decades(-2.0, 2.0), |a, b| 0.5 * b * b + 2.0 * a * b / 3.0 + (a * a / 9.0 + 1.0) * 2f64.ln() / 3.0),
        ("x**-b/(a-x) | 0 | inf", WIDE, Between(0.05, 0.45), |a, b| -PI * a.powf(-b) / (PI * b).tan()),
        ("(1+sin(x))/(x-cos(x)) | 0 | a", Between(1.5, 20.0), UNUSED, |a, _| (a - a.cos()).ln()),
        ("tan(x) | 0 | a", Between(0.5, 20.0), UNUSED, |a, _| -a.cos().abs().ln()),
        ("cos(a*x)/(x-b) | -inf | inf", Decades(-2.0, 0.0), Decades(-2.0, 0.0), |a, b| -PI * (a * b).sin()),
    ]);
}

fn late_and_ever_faster_waves(device: &Device) {
    // The last two are π/2 - Si(1) and K0(1).
    let cases = [
        ("jv(2000, x)", 1.0),
        ("spherical_jn(1000, x)**2", PI / 4002.0),
        ("sin(exp(x))", 0.624_713_256_427_713_6),
        ("cos(sinh(x))", 0.421_024_438_240_708_3),
    ];
    cases.into_par_iter().for_each(|(integrand, truth)| {
        let found = Quad::new(integrand, "0", "inf").unwrap().run(device, &Rows::new()).unwrap()[0];
        assert_close(found.success().unwrap_or_else(|| panic!("{integrand}: {found:?}")), truth, 1e-8);
    });
}

fn the_work_does_not_grow_with_the_frequency(device: &Device) {
    let frequencies = [0f64, 10.0, 1e5, -1e7, 1e10];
    let quad = Quad::new("f = exp(-x); f*cos(k*x)**2, f*sin(k*x)", "0", "4").unwrap();
    let found = quad.run(device, &Rows::new().with("k", &frequencies).unwrap()).unwrap();
    for (parts, k) in found.chunks(2).zip(frequencies) {
        let (fade, (sine, cosine)) = ((-4f64).exp(), (8.0 * k).sin_cos());
        let square = 0.5 * (1.0 - fade) + 0.5 * (1.0 + fade * (2.0 * k * sine - cosine)) / (1.0 + 4.0 * k * k);
        assert_close(parts[0].success().unwrap(), square, 1e-8);
        assert_close(
            parts[1].success().unwrap(),
            (k - fade * ((4.0 * k).sin() + k * (4.0 * k).cos())) / (1.0 + k * k),
            1e-8,
        );
        assert!(parts[0].is_proved() && parts[0].evaluations < 2000, "{parts:?} at {k}");
    }
}

fn a_wave_that_lasts_has_no_integral(device: &Device) {
    ["(1/(1+x) + 1e-30)*sin(x)", "sqrt(x)*j0(x)", "x*sin(x*x)", "sin(x)*sin(a*x)/x"].into_par_iter().for_each(
        |integrand| {
            let found =
                Quad::new(integrand, "0", "inf").unwrap().run(device, &Rows::new().with("a", 1.0).unwrap()).unwrap();
            assert_eq!(found[0].status(), Status::Divergent, "{integrand}: {found:?}");
        },
    );
}

fn only_a_simple_pole_inside_has_a_principal_value(device: &Device) {
    let rows = Rows::new().with("c", &[0.0, 0.25, 1.0, 0.25, 0.25]).unwrap();
    let rows =
        rows.with("jump", &[0.0, 0.0, 0.0, 1e-14, 0.0]).unwrap().with("double", &[0.0, 0.0, 0.0, 0.0, 1e-9]).unwrap();
    let definition = principal("(1 + jump*(x > c))/(x - c) + double/(x - c)**2", "0", "1");
    let found = Quad::of(&definition).unwrap().run(device, &rows).unwrap();
    assert_close(found[1].success().unwrap(), 3f64.ln(), 1e-8);
    assert!([0, 2, 3, 4].iter().all(|&row| found[row].status() == Status::Divergent), "{found:?}");
    let plain = Quad::new("1/(x - 0.25)", "0", "1").unwrap().run(device, &Rows::new()).unwrap();
    assert_eq!(plain[0].status(), Status::Divergent);
}

fn a_table_may_be_the_amplitude_or_have_a_pole_at_a_knot(device: &Device) {
    let tent = Table::new(&[0.0, 1.0, 3.0], &[0.0, 2.0, 0.0], Interpolation::Linear).unwrap();
    let frequencies = [0.5f64, 300.0, 65536.0];
    let rows = Rows::new().with("T", &tent).unwrap().with("k", &frequencies).unwrap();
    let found = Quad::new("interp(T, x)*cos(k*x)", "0", "3").unwrap().run(device, &rows).unwrap();
    for (found, k) in found.iter().zip(frequencies) {
        assert_close(found.success().unwrap(), (3.0 * k.cos() - 2.0 - (3.0 * k).cos()) / (k * k), 1e-8);
    }
    let found = Quad::of(&principal("interp(T, x)/(x - 1)", "0", "3")).unwrap().run(device, &rows).unwrap();
    assert_close(found[0].success().unwrap(), 2.0 * 2f64.ln(), 1e-8);
}

fn the_terms_of_a_sum_may_have_poles(device: &Device) {
    let data = Table::new(&[0.0, 1.0, 2.0], &[0.5, 1.0, 2.25], Interpolation::Linear).unwrap();
    let (e, of_pole) = (1.964_354_755_975_9, |c: f64| ((3.0 - c) / (c - 0.3)).ln());
    let rows = Rows::new().with("D", &data).unwrap().with("c", 1.0).unwrap().with("e", e).unwrap();
    for (integrand, truth) in [
        ("sum(1/(x - data(D)))", of_pole(0.5) + of_pole(1.0) + of_pole(2.25)),
        ("1/((x - c)*(x - e)) + 1/(x - c)", (of_pole(1.0) - of_pole(e)) / (1.0 - e) + of_pole(1.0)),
    ] {
        let found = Quad::of(&principal(integrand, "0.3", "3")).unwrap().run(device, &rows).unwrap();
        assert_close(found[0].success().expect(integrand), truth, 1e-8);
    }
}

fn a_table_of_many_knots_takes_any_frequency(device: &Device) {
    let knots = Vec::from_iter((0..=40).map(|at| f64::from(at) / 40.0));
    let values = Vec::from_iter(knots.iter().map(|x| 1.0 + x * x));
    let (table, frequencies) =
        (Table::new(&knots, &values, Interpolation::Linear).unwrap(), [30.0, 2e3, 4.9e3, 6e3, 1e5]);
    let rows = Rows::new().with("T", &table).unwrap().with("k", &frequencies).unwrap();
    let found = Quad::new("interp(T, x)*sin(k*x)", "0", "1").unwrap().run(device, &rows).unwrap();
    for (found, k) in found.iter().zip(frequencies) {
        // By parts. The slope between two knots is their sum.
        let of_slopes: f64 = knots.windows(2).map(|x| (x[0] + x[1]) * ((k * x[1]).sin() - (k * x[0]).sin())).sum();
        assert_close(found.success().unwrap(), (1.0 - 2.0 * k.cos() + of_slopes / k) / k, 1e-8);
    }
}

fn a_table_may_have_a_pole_between_its_knots(device: &Device) {
    let (knots, values) = ([0.0, 0.5, 1.25, 2.0, 3.0], [1.0, 2.0, 0.5, 0.75, 3.0]);
    let (table, poles) = (Table::new(&knots, &values, Interpolation::Linear).unwrap(), [0.1, 0.7, 1.251, 1.999, 2.9]);
    let rows = Rows::new().with("T", &table).unwrap().with("c", &poles).unwrap();
    let found = Quad::of(&principal("interp(T, x)/(x - c)", "0", "3")).unwrap().run(device, &rows).unwrap();
    for (found, c) in found.iter().zip(poles) {
        let piece = |(x, y): (&[f64], &[f64])| {
            let at_pole = y[0] + (y[1] - y[0]) * (c - x[0]) / (x[1] - x[0]);
            y[1] - y[0] + at_pole * ((x[1] - c) / (x[0] - c)).abs().ln()
        };
        assert_close(found.success().unwrap(), knots.windows(2).zip(values.windows(2)).map(piece).sum(), 1e-8);
    }
}

fn bits_depend_on_the_row_alone(device: &Device) {
    let frequencies: Vec<_> = uniform(5, 300, -1.0, 6.0).into_iter().map(|power| 10f64.powf(power)).collect();
    let (quad, rows) =
        (Quad::new("sin(k*x)/(1 + x)", "0", "50").unwrap(), Rows::new().with("k", &frequencies).unwrap());
    let whole = quad.run(device, &rows).unwrap();
    assert!(whole.iter().all(|integral| integral.status() == Status::Ok));
    rearranged(device).iter().for_each(|other| assert_eq!(quad.run(other, &rows).unwrap(), whole));
    assert_eq!(quad.run(device, &rows.slice(17..40)).unwrap(), whole[17..40]);
    if let Device::Gpu(gpu) = device {
        let (resident, mut out) =
            (DeviceArray::from_slice(gpu, &frequencies).unwrap(), DeviceArray::zeros(gpu, 300).unwrap());
        quad.run_into(device, &Rows::new().with("k", &resident).unwrap(), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), whole);
    }
}
