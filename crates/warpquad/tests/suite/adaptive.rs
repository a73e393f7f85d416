//! The statuses of adaptive integration, its options and its promise about bits.

use std::f64::consts::{FRAC_PI_2, PI};

use rayon::prelude::*;
use warpquad::{Array, Axis, Device, DeviceArray, Integral, Linspace, Quad, Rows, Status, Strided, Tolerance};

use crate::support::{assert_close, rearranged, uniform};

crate::tests!(fn(&Device);
    what_has_no_integral_is_divergent,
    nan_over_part_of_the_range_is_invalid,
    a_zero_keeps_its_sign_and_absorbs_any_number,
    a_nan_parameter_spoils_its_own_row_only,
    an_empty_range_gives_zero,
    zero_is_a_success_only_when_the_formula_shows_it,
    cancellation_is_called_rounding,
    rounding_in_the_formula_is_not_passed_as_accurate,
    what_hides_at_the_edge_of_f64_is_found,
    what_f64_cannot_show_is_not_a_wrong_success,
    a_limit_beside_a_singular_point,
    turning_points_of_a_sum_with_loose_bounds,
    an_absolute_tolerance_spares_work,
    break_points_belong_to_their_rows,
    a_hopeless_row_gives_up,
    bits_depend_on_the_row_alone,
    strided_rows_have_the_bits_of_stored_ones,
);

fn one(device: &Device, integrand: &str, lower: &str, upper: &str) -> Integral {
    Quad::new(integrand, lower, upper).unwrap().run(device, &Rows::new()).unwrap()[0]
}

fn assert_status(device: &Device, expected: Status, cases: &[(&str, &str, &str)]) {
    let places = uniform(1, 16, 0.05, 0.95);
    cases.par_iter().for_each(|&(integrand, lower, upper)| {
        let quad = Quad::new(integrand, lower, upper).unwrap();
        for rtol in [1e-3, 1e-9] {
            let quad = quad.with_tolerance(Tolerance::new(rtol, 0.0).unwrap());
            for integral in quad.run(device, &Rows::new().with("a", &places).unwrap()).unwrap() {
                assert_eq!(integral.status(), expected, "{integrand} at {rtol:e}: {integral:?}");
                assert!(integral.value.is_nan() && integral.success().is_none());
            }
        }
    });
}

fn what_hides_at_the_edge_of_f64_is_found(device: &Device) {
    let cases = [
        ("x + 1/x < 2.5", "0", "inf", 1.5),
        ("z = (x - 1e6)/1e-15; exp(-z - exp(-z))/1e-15", "-inf", "inf", 1.0),
        ("x**99999*exp(-x)/gamma(1e5) + exp(-x)", "0", "inf", 2.0),
        ("expm1(4*(x**-6 - x**-12))*x*x", "0", "inf", 0.846_027_112_118),
        ("tanh((x - 0.5)/0.01)", "0", "1", 0.0),
        ("1e145/sqrt(x)", "1e-300", "1e-290", 2.0 - 2e-5),
        ("2**52*(1 < 1 + x < 1 + 2**-52)", "-1", "1", 1.0),
        ("(sqrt(abs(x - 30)) < 3/x**x)*30**60/9", "10", "30", 1.0),
        ("max(3/x**x - sqrt(abs(x - 30)), 0)*30**90/9", "10", "30", 1.0),
    ];
    cases.par_iter().for_each(|&(integrand, lower, upper, truth)| {
        let integral = one(device, integrand, lower, upper);
        assert!(integral.success().is_some_and(|value| (value - truth).abs() < 1e-9), "{integrand}: {integral:?}");
    });
}

fn what_f64_cannot_show_is_not_a_wrong_success(device: &Device) {
    let cases = [
        ("exp(-((1/x - 1)/1e-20)**2)/x**2/1e-20", "0", "inf", 1e-8, PI.sqrt()),
        ("exp(0.001*log(exp(-x) + exp(-x - 1e-30)))", "0", "inf", 1e-8, 1000.0 * 2f64.powf(0.001)),
        ("cos(x) > 1 - 2**-50", "-3", "4", 1e-4, 2f64.powf(-23.5)),
        ("x**-1.01 + 1e-4*x**-1.001", "1", "inf", 1e-4, 100.1),
        ("tanh(x) < 1 - 2**-40", "0", "inf", 1e-8, 20.5 * 2f64.ln()),
        ("log(abs(x**3 - 3*x*x + 3*x - 1))", "0", "2", 1e-12, -6.0),
        ("sin(x)/x**1.99", "0", "inf", 1e-13, 100.424_564_007_961_9),
        ("sin(x)/x**1.992*exp(-x)", "0", "inf", 2e-13, 124.298_408_988_192_6),
    ];
    cases.par_iter().for_each(|&(integrand, lower, upper, rtol, truth)| {
        let quad = Quad::new(integrand, lower, upper).unwrap().with_tolerance(Tolerance::new(rtol, 0.0).unwrap());
        let integral = quad.run(device, &Rows::new()).unwrap()[0];
        assert!(
            integral.success().is_none_or(|value| (value - truth).abs() <= integral.error),
            "{integrand}: {integral:?}"
        );
    });
}

fn what_has_no_integral_is_divergent(device: &Device) {
    let cases = [
        ("1/(x-a)", "0", "1"),
        ("1/(x*x-2*x*a+a*a)", "0", "1"),
        ("exp(x)+1e-12/(x-a)", "0", "1"),
        ("sin(x)/x+1e-10*a/x", "0", "1"),
        ("1/(x**3+x-a)", "0", "1"),
        ("1/(1+sin(x+a))", "0", "6"),
        ("1/j0(x+a)", "0", "4"),
        ("tan(x+a)", "0", "3"),
        ("a*tan(x)", "0", "pi/2"),
        ("a*gamma(x)", "-1.5", "-0.5"),
        ("a/(x*log(x))", "0", "0.5"),
        ("exp(-x*x)/(x-20*a-5)", "-inf", "inf"),
        ("x/(a+x*x)", "-inf", "inf"),
        ("exp(-x)+1e-20*a/(1+x)", "0", "inf"),
        ("x**(1e-3*a-1)", "1", "inf"),
        ("exp(a*x)", "0", "inf"),
        ("exp(a/x)", "0", "1"),
        ("a/floor(x)", "0", "2"),
    ];
    assert_status(device, Status::Divergent, &cases);
}

fn a_zero_keeps_its_sign_and_absorbs_any_number(device: &Device) {
    let rows = Rows::new().with("a", -0.0).unwrap().with("b", 1000.0).unwrap();
    let half_turn = std::f64::consts::PI;
    let cases = [
        ("exp(-x) + 0*x", "inf", 1.0),
        ("x + 0/cosh(b)", "2", 2.0),
        ("atan2(a, x - 3)", "1", -half_turn),
        ("atan2(-a, x - 3)", "1", half_turn),
        ("atan2(b*x*sin(x), b*x*cos(x))", "3", 4.5),
    ];
    for (integrand, upper, truth) in cases {
        let found = Quad::new(integrand, "0", upper).unwrap().run(device, &rows).unwrap()[0];
        assert!(found.success().is_some_and(|value| (value - truth).abs() < 1e-8), "{integrand}: {found:?}");
    }
}

fn nan_over_part_of_the_range_is_invalid(device: &Device) {
    let cases = [
        ("log(a-x)", "0", "1"),
        ("(x-a)**0.3", "0", "1"),
        ("asin(x+a)", "0", "1"),
        ("(x>a)*sqrt(x-a)", "0", "1"),
        ("sqrt((x-a)**2-1e-20)", "0", "1"),
        ("sqrt(sin(100*x)+0.9999)*a", "0", "1"),
        ("exp(-x)*sqrt(1000*a-x)", "0", "inf"),
        ("1+0*sqrt(x-a)", "0", "1"),
        ("x+log(x-a)*0", "0", "1"),
        ("1+0/k0(x-a)", "0", "1"),
        ("1+0*x*sqrt(x-a)", "0", "1"),
        ("x+0/(x>a)", "0", "1"),
        ("min(k0(x-a)+5, 1)", "0", "1"),
        ("x+0/sqrt((x-a)**2-1e-6)", "0", "1"),
        ("x+0*sqrt(-a)", "0", "1"),
        ("x+sqrt(-a)", "0", "1"),
        ("x", "0", "sqrt(-a)"),
    ];
    assert_status(device, Status::Invalid, &cases);
}

fn a_nan_parameter_spoils_its_own_row_only(device: &Device) {
    // A comparison would hide the NaN.
    let quad = Quad::new("x*(1 + (a > 5))", "0", "b").unwrap();
    let rows =
        Rows::new().with("a", &[1.0, f64::NAN, 1.0, 9.0]).unwrap().with("b", &[2.0, 2.0, f64::NAN, 2.0]).unwrap();
    let integrals = quad.run(device, &rows).unwrap();
    let statuses: Vec<_> = integrals.iter().map(Integral::status).collect();
    assert_eq!(statuses, [Status::Ok, Status::Invalid, Status::Invalid, Status::Ok]);
    assert_close(integrals[0].value, 2.0, 1e-15);
    assert_close(integrals[3].value, 4.0, 1e-15);
}

fn an_empty_range_gives_zero(device: &Device) {
    let rows = Rows::new().with("a", &[0.0, -3.0, f64::INFINITY]).unwrap();
    for integral in Quad::new("log(x)/x", "a", "a").unwrap().run(device, &rows).unwrap() {
        assert_eq!((integral.success(), integral.error), (Some(0.0), 0.0));
    }
}

fn zero_is_a_success_only_when_the_formula_shows_it(device: &Device) {
    assert_eq!(one(device, "(x > 5)*exp(x)", "-inf", "4").success(), Some(0.0));
    assert_eq!(one(device, "0", "-inf", "inf").success(), Some(0.0));
    // Every sample is 0, and the integrals are not.
    assert_eq!(one(device, "exp(-x*x)", "100", "200").status(), Status::Unconverged);
    assert_eq!(one(device, "(sin(x) + 1e30*x) - 1e30*x", "0", "1").status(), Status::Unconverged);
    assert_close(one(device, "(sin(x) + 1e30) - 1e30", "0", "1").success().unwrap(), 1.0 - 1f64.cos(), 1e-8);
}

fn cancellation_is_called_rounding(device: &Device) {
    let integral = one(device, "x*exp(-x*x)", "-inf", "inf");
    assert_eq!(integral.status(), Status::Rounding);
    assert!(integral.value.abs() <= integral.error && integral.error <= 1e-12);
}

fn rounding_in_the_formula_is_not_passed_as_accurate(device: &Device) {
    // The three terms of the exponent are near 3e13, and so rounded by 0.004.
    let integral = one(device, "exp(1e12*log(x) - x - lgamma(1e12 + 1))", "0", "inf");
    assert_eq!(integral.status(), Status::Unconverged);
    assert!((integral.value - 1.0).abs() <= integral.error && integral.error < 1.0, "{integral:?}");
}

fn a_limit_beside_a_singular_point(device: &Device) {
    for upper in ["sqrt(2)", "1.4142135623730951"] {
        assert_close(one(device, "1/sqrt(2 - x*x)", "0", upper).success().unwrap(), FRAC_PI_2, 1e-8);
    }
    // A root finder leaves the turning points of an orbit a few roundings to either side.
    let rows = Rows::new().with("gap", &[0.0, 3e-16, -2e-16, 1e-11]).unwrap();
    let actions = Quad::new("sqrt(4/x - 3/x**2 - 1)", "1 - gap", "3 + 3*gap").unwrap().run(device, &rows).unwrap();
    actions[..3].iter().for_each(|action| assert_close(action.success().unwrap(), PI * (2.0 - 3f64.sqrt()), 1e-8));
    assert_eq!(actions[3].status(), Status::Invalid);
    // pi/2 falls 6e-17 short of π/2, and counts as π/2.
    for (integrand, power) in [("sqrt(tan(x))", 0.5), ("tan(x)**0.9", 0.9), ("(1 - sin(x)**2)**-0.45*sin(x)**0.9", 0.9)]
    {
        assert_close(
            one(device, integrand, "0", "pi/2").success().unwrap(),
            FRAC_PI_2 / (FRAC_PI_2 * power).cos(),
            1e-8,
        );
    }
    // Beside a peak that is as narrow as the gap, the two readings differ.
    assert_eq!(one(device, "1/(1 + cos(x) + 1e-32)", "0", "pi").success().filter(|&value| value > 1.2e16), None);
}

fn turning_points_of_a_sum_with_loose_bounds(device: &Device) {
    let integrand = "r = sinh(x); sqrt(4/r - 3/r**2 - cosh(x)**2 + r*r)*cosh(x)";
    let action = one(device, integrand, "0.881373587019543", "1.8184464592320668");
    assert_close(action.success().unwrap(), PI * (2.0 - 3f64.sqrt()), 1e-8);
    assert!(action.evaluations < 30_000, "{action:?}");
}

fn an_absolute_tolerance_spares_work(device: &Device) {
    let quad = Quad::new("1e-9*cos(300*x)/(1+x)", "0", "1").unwrap();
    let run = |atol| quad.with_tolerance(Tolerance::new(1e-8, atol).unwrap()).run(device, &Rows::new()).unwrap()[0];
    let (strict, loose) = (run(0.0), run(1e-6));
    assert_eq!((strict.status(), loose.status()), (Status::Ok, Status::Ok));
    assert!((loose.value - strict.value).abs() <= loose.error && loose.error <= 1e-6);
    assert!(loose.evaluations < strict.evaluations / 4, "{loose:?} {strict:?}");
}

fn break_points_belong_to_their_rows(device: &Device) {
    let rows = Rows::new().with("a", &[0.25, 7.0, f64::NAN]).unwrap();
    let quad = Quad::with_points("exp(x)", "0", "1", &["a", "a/2", "-inf"]).unwrap();
    let integrals = quad.run(device, &rows).unwrap();
    integrals[..2].iter().for_each(|integral| assert_close(integral.success().unwrap(), 1f64.exp_m1(), 1e-14));
    assert!(integrals[0].evaluations > 2 * integrals[1].evaluations);
    assert_eq!(integrals[2].status(), Status::Invalid);
    assert_eq!(quad.trace(&rows, 0).unwrap().cuts, [0.0, 0.125, 0.25, 1.0]);
}

fn a_hopeless_row_gives_up(device: &Device) {
    let rows = Rows::new().with("a", &[3.0, 1e12, 30.0]).unwrap();
    for integrand in ["sqrt(sin(a*x)**4)", "floor(a*x) - 2*floor(a*x/2)"] {
        let quad = Quad::new(integrand, "0", "1").unwrap();
        let integrals =
            quad.with_tolerance(Tolerance::default().with_evaluations(20_000).unwrap()).run(device, &rows).unwrap();
        assert_eq!(
            integrals.iter().map(Integral::status).collect::<Vec<_>>(),
            [Status::Ok, Status::Unconverged, Status::Ok]
        );
        assert!(
            integrals[1].evaluations < 41_000 && (integrals[1].value - 0.5).abs() <= integrals[1].error,
            "{integrals:?}"
        );
    }
}

fn bits_depend_on_the_row_alone(device: &Device) {
    const ROWS: usize = 1000;
    // Rows that differ widely in their work and in their status.
    let quad = Quad::new("abs(sin(a*x) - 0.3)**b*exp(-x*x)*sqrt(a - 0.2)", "0", "3").unwrap();
    let slopes = uniform(1, ROWS, 0.0, 3.0);
    let rows = Rows::new().with("a", &slopes).unwrap().with("b", Linspace::new(-1.1, 2.0, ROWS).unwrap()).unwrap();
    let bits = |integrals: &[Integral]| bytemuck::cast_slice::<_, u64>(integrals).to_vec();
    let all = quad.run(device, &rows).unwrap();
    for status in [Status::Ok, Status::Divergent, Status::Invalid] {
        assert!(all.iter().any(|integral| integral.status() == status), "no row is {status}");
    }
    for other in rearranged(device) {
        let mut again = vec![Integral::default(); ROWS];
        let failures = quad.run_and_count_failures(&other, &rows, &mut again).unwrap();
        assert!(bits(&again) == bits(&all));
        assert_eq!(failures, all.iter().filter(|integral| !integral.status().is_success()).count());
    }
    for part in [0..1, 5..38, 534..535, ROWS - 200..ROWS] {
        assert!(bits(&quad.run(device, &rows.slice(part.clone())).unwrap()) == bits(&all[part]));
    }
    let elsewhere = match device {
        Device::Gpu(gpu) => {
            let mut out = DeviceArray::zeros(gpu, ROWS).unwrap();
            quad.run_into(device, &rows, &mut out).unwrap();
            out.to_vec().unwrap()
        }
        _ => quad.run(&Device::cpu(), &rows).unwrap(),
    };
    assert!(bits(&elsewhere) == bits(&all));
}

fn strided_rows_have_the_bits_of_stored_ones(device: &Device) {
    let values = uniform(3, 600, 0.5, 2.0);
    let axes = [Axis { len: 20, stride: -1 }, Axis { len: 7, stride: 0 }, Axis { len: 30, stride: 20 }];
    let expanded: Vec<_> = (0..4200).map(|row| values[19 - row / 210 + row % 30 * 20]).collect();
    let quad = Quad::new("x**a", "0", "1").unwrap();
    let expected = quad.run(device, &Rows::new().with("a", &expanded).unwrap()).unwrap();
    let run = |device: &Device, values: Array| {
        let rows = Rows::new().with("a", Strided::new(values, 19, &axes).unwrap()).unwrap();
        assert_eq!(quad.run(device, &rows.slice(11..4200)).unwrap(), expected[11..]);
    };
    rearranged(device).iter().for_each(|device| run(device, (&values).into()));
    if let Device::Gpu(gpu) = device {
        run(device, (&DeviceArray::from_slice(gpu, &values).unwrap()).into());
    }
    assert!(Strided::new(&values, 18, &axes).is_err());
}
