//! Which results are proved, and that the proof reaches long formulas and long tables.

use std::f64::consts::PI;

use rayon::prelude::*;
use warpquad::{Device, Integral, Interpolation, Quad, Rows, Status, Table, Tolerance};

use crate::support::{assert_close, uniform};

crate::tests!(fn(&Device);
    a_peak_whose_flanks_underflow_on_a_background_takes_few_panels,
    a_known_pole_near_the_range_takes_few_panels,
    each_kind_of_range_and_breakpoint,
    long_physical_formulas,
    a_long_table_takes_a_few_nodes_for_each_knot,
    the_knots_of_a_table_at_a_monotone_argument_need_no_search,
    an_argument_that_turns_back_at_a_knot_keeps_its_piece,
    a_threshold_of_a_monotone_argument_hides_nothing,
    a_step_that_vanishes_at_a_limit_hides_nothing,
    a_branch_that_is_nan_counts_only_where_it_is_taken,
    an_extrapolated_tail_and_a_failure_are_not_proved,
);

fn one(device: &Device, [integrand, lower, upper]: [&str; 3], rtol: f64) -> Integral {
    let quad = Quad::new(integrand, lower, upper).unwrap().with_tolerance(Tolerance::new(rtol, 0.0).unwrap());
    quad.run(device, &Rows::new()).unwrap()[0]
}

fn assert_proved(device: &Device, cases: &[([&str; 3], f64)]) {
    cases.par_iter().for_each(|&(case, truth)| {
        for rtol in [1e-4, 1e-8, 1e-12] {
            let integral = one(device, case, rtol);
            assert!(integral.status() == Status::Ok && integral.is_proved(), "{case:?}: {integral:?}");
            let (miss, allowed) = ((integral.value - truth).abs(), rtol * truth.abs());
            assert!(miss <= integral.error && integral.error <= allowed, "{case:?}: {integral:?}");
        }
    });
}

fn each_kind_of_range_and_breakpoint(device: &Device) {
    let cases = [
        (["4/(1+x*x)", "0", "1"], PI),
        (["exp(-x*x)", "-inf", "inf"], PI.sqrt()),
        (["x**-0.9", "0", "1"], 1.0 / (1.0 - 0.9)),
        (["1/sqrt(1-x*x)", "-1", "1"], PI),
        (["abs(x-0.25) + (x>0.5)", "0", "1"], 0.8125),
        (["sinc(x)**2*(pi*x)**2", "-3", "5"], 4.0),
    ];
    assert_proved(device, &cases);
}

fn a_peak_whose_flanks_underflow_on_a_background_takes_few_panels(device: &Device) {
    let case = ["exp(x) + exp(-((x-0.3)/0.003)**2)", "0", "1"];
    assert_proved(device, &[(case, 1f64.exp_m1() + 0.003 * PI.sqrt())]);
    // The general stage would have made a breakpoint at the peak.
    let trace = Quad::new(case[0], case[1], case[2]).unwrap().trace(&Rows::new(), 0).unwrap();
    assert!(trace.panels.len() < 20 && trace.panels.iter().all(|panel| panel.anchor == 0.0), "{trace:?}");
}

fn a_known_pole_near_the_range_takes_few_panels(device: &Device) {
    let w = 2f64.powi(-8);
    let (angle, reach) = ((0.25 / w).atan() + (0.75 / w).atan(), (0.25 / w).asinh() + (0.75 / w).asinh());
    let cases = [
        (["1/((x - 0.25)**2 + 1/65536)", "0", "1"], angle / w),
        (["1/(-1 - (256*x - 64)**2)", "1", "0"], angle * w),
        (["1/(x*x - x/2 + 4097/65536)", "0", "1"], angle / w),
        (["1/sqrt(x*(x - 1.5) + 36865/65536)", "0", "1"], reach),
        (["1/(x + 1/4096)", "0", "1"], 4097f64.ln()),
        (["1/(1 - 255/256*x)", "0", "1"], 256f64.ln() * 256.0 / 255.0),
    ];
    assert_proved(device, &cases);
    for ([integrand, lower, upper], _) in cases {
        let trace = Quad::new(integrand, lower, upper).unwrap().trace(&Rows::new(), 0).unwrap();
        assert!(trace.panels.len() <= 6, "{integrand}: {trace:?}");
    }
}

/// The truths are mpmath's.
fn long_physical_formulas(device: &Device) {
    let horizon = "1/((1+x)*sqrt(0.3*(1+x)**3 + 8.5e-5*(1+x)**4 + 0.7)*sqrt(3*(1 + 660/(1+x))))";
    let carriers =
        "sqrt(x/1e-21)*(1 + sqrt(1 + (x/3e-20)**2))**1.5/(exp(x/4.14e-21) + 1)/sqrt(1 + x/2e-20 + (x/5e-20)**(2/3))";
    let spectrum = "(log(1 + 2.34*x)/(2.34*x))**2/sqrt(1 + 3.89*x + (16.1*x)**2 + (5.46*x)**3 + (6.71*x)**4)
                    * x**2.96*exp(-x*x/25)";
    let electrons = "p = sqrt(x*x - 1); x*p/(exp((x-3)/0.2) + 1)*sqrt(1 + sqrt(x + p))**0.7/(x + p)**(1/3)";
    let cases = [
        ([horizon, "25300", "inf"], 4.640_307_048_122_973e-8),
        ([carriers, "0", "1e-19"], 1.335_424_761_653_285_4e-20),
        ([spectrum, "0", "inf"], 0.021_428_669_809_213_91),
        ([electrons, "1", "inf"], 7.176_688_868_861_398),
    ];
    assert_proved(device, &cases);
}

fn a_long_table_takes_a_few_nodes_for_each_knot(device: &Device) {
    let knots: Vec<_> = (0..60_000).map(|at| f64::from(at) / 1024.0).collect();
    let values: Vec<_> = (0..60_000).map(|at| f64::from(at * 37 % 101)).collect();
    // The integral of a line times e^-x is -(line + slope) e^-x.
    let piece = |(x, y): (&[f64], &[f64])| {
        let slope = (y[1] - y[0]) * 1024.0;
        (-x[0]).exp() * (y[0] - y[1] - (y[1] + slope) * (x[0] - x[1]).exp_m1())
    };
    let truth: f64 = knots.windows(2).zip(values.windows(2)).map(piece).sum();
    let table = Table::new(&knots, &values, Interpolation::Linear).unwrap();
    // The budget grows with the table.
    let tolerance = Tolerance::default().with_evaluations(100_000).unwrap();
    let quad = Quad::new("interp(T, x)*exp(-x)", "0", "59999/1024").unwrap().with_tolerance(tolerance);
    let integral = quad.run(device, &Rows::new().with("T", &table).unwrap()).unwrap()[0];
    assert!(integral.is_proved() && (integral.value - truth).abs() <= integral.error, "{integral:?} for {truth}");
    assert!(integral.evaluations < 60_000 * 12, "{integral:?}");
}

fn the_knots_of_a_table_at_a_monotone_argument_need_no_search(device: &Device) {
    let knots = Vec::from_iter((0..=64).map(|at| f64::from(at) / 32.0));
    let values = Vec::from_iter((0..=64).map(|at| f64::from(1 + at * at % 7)));
    let area = values.windows(2).map(|pair| (pair[0] + pair[1]) / 64.0).sum::<f64>();
    let table = Table::new(&knots, &values, Interpolation::Linear).unwrap();
    // Each is the integral of the whole table, by a substitution.
    for case @ [integrand, lower, upper] in [
        ["interp(T, log(x))/x", "1", "exp(2) - 1e-15"],
        ["interp(T, log1p(3*x))*3/(1 + 3*x)", "0", "expm1(2)/3 - 1e-15"],
        ["interp(T, 2*exp(-x))*2*exp(-x)", "0", "inf"],
        ["interp(T, sqrt(x + 1) - 1)/(2*sqrt(x + 1))", "0", "8"],
        ["interp(T, abs(x))/2", "-2", "2"],
        ["interp(T, sqrt(x*x + 1) - 2)*x/sqrt(x*x + 1)", "sqrt(3) + 1e-15", "sqrt(15) - 1e-15"],
    ] {
        let quad = Quad::new(integrand, lower, upper).unwrap();
        let integral = quad.run(device, &Rows::new().with("T", &table).unwrap()).unwrap()[0];
        assert!(integral.is_proved() && (integral.value - area).abs() <= integral.error, "{case:?}: {integral:?}");
        assert!(integral.evaluations < 64 * 25, "{case:?}: {integral:?}");
    }
}

fn an_argument_that_turns_back_at_a_knot_keeps_its_piece(device: &Device) {
    let corner = Table::new(&[-1.0, 0.3, 9.0], &[5.0, 0.0, 8.7], Interpolation::Linear).unwrap();
    let scales = uniform(1, 200, 0.5, 2.0);
    let least = Vec::from_iter(scales.iter().map(|scale| 0.3 / scale));
    let rows = Rows::new().with("T", &corner).unwrap().with("a", &scales).unwrap().with("b", &least).unwrap();
    let found = Quad::new("interp(T, a*(x*x + b))", "-1", "1").unwrap().run(device, &rows).unwrap();
    for (found, scale) in found.iter().zip(&scales) {
        assert_close(found.success().unwrap(), scale / 1.5, 1e-8);
    }
}

fn a_threshold_of_a_monotone_argument_hides_nothing(device: &Device) {
    assert_proved(device, &[(["exp(-x) > 0.25", "0", "inf"], 4f64.ln()), (["sqrt(x) > -1", "0", "3"], 3.0)]);
    let folded = [
        (["max(0, 1 - (x - 3)**2/2)", "-inf", "inf"], 32f64.sqrt() / 3.0),
        (["log(abs(x - 1)) < -1", "0", "3"], 2.0 / 1f64.exp()),
        (["x*x > -1", "-1", "2"], 3.0),
        (["sqrt(max(x - 1, 0)) + 1", "0", "5"], 31.0 / 3.0),
        (["max(1 - x*x, 0)**1.5 + 1", "-2", "2"], 4.0 + 0.375 * PI),
    ];
    assert_proved(device, &folded);
    // Past the edge of a domain, past the range of f64, and in a sliver beside a limit.
    for (case, truth) in [
        (["where(log(x) < 1, 1, 2)", "-1", "4"], 10.0 - 1f64.exp()),
        (["sqrt(x*x - 1) < 1", "-2", "2"], 8f64.sqrt() - 2.0),
        (["1 + 1e9*((x - 1)**2 + 1 < 1 + 2**-60)", "0", "2"], 2.0 + 1e9 * 2f64.powi(-29)),
        (["1e-300*exp(x) < 1e10", "0", "1000"], 310.0 * 10f64.ln()),
        (["where(log(x) < 2**-52, 2**52, 0) + 1", "1", "2"], 2.0),
    ] {
        let integral = one(device, case, 1e-8);
        assert!(
            integral.success().is_none_or(|value| (value - truth).abs() <= integral.error),
            "{case:?}: {integral:?}"
        );
    }
}

fn a_step_that_vanishes_at_a_limit_hides_nothing(device: &Device) {
    for (case, status) in [
        (["1/(1 - x*x)", "0", "1"], Status::Divergent),
        (["sqrt(1 - x)/(x - 0.5)", "0", "1"], Status::Divergent),
        (["sqrt(x - 1)", "0", "1"], Status::Invalid),
        (["sqrt(log(x) - log(-1))", "-2", "-1"], Status::Invalid),
    ] {
        assert_eq!(one(device, case, 1e-8).status(), status, "{case:?}");
    }
    // Each panel is measured from the nearer limit.
    let trace = Quad::new("1/sqrt(4 - x*x)", "2", "-2").unwrap().trace(&Rows::new(), 0).unwrap();
    assert!(trace.panels.iter().all(|panel| panel.anchor == 2f64.copysign(panel.near)), "{trace:?}");
    assert!((trace.panels.iter().map(|panel| panel.value).sum::<f64>() + PI).abs() < 1e-8, "{trace:?}");
}

fn a_branch_that_is_nan_counts_only_where_it_is_taken(device: &Device) {
    let rows = Rows::new().with("a", &[0.0, 0.5, 0.0]).unwrap().with("b", &[1.0, 1.0, -1.0]).unwrap();
    for integrand in ["where(x < a, 0/0, where(b > 0, 2*x, 0/0))", "where(x >= a, x, 0/0)*where(b > 0, 2, 0/0)"] {
        let found = Quad::new(integrand, "0", "1").unwrap().run(device, &rows).unwrap();
        assert!(found[0].is_proved() && (found[0].value - 1.0).abs() <= found[0].error, "{integrand}: {found:?}");
        assert!(found[1..].iter().all(|own| own.status() == Status::Invalid), "{integrand}: {found:?}");
    }
    let compared = one(device, ["(where(x < 0.25, 0/0, x) < 2) + 1", "0", "1"], 1e-8);
    assert!(compared.success().is_none_or(|value| (value - 1.75).abs() <= compared.error), "{compared:?}");
}

fn an_extrapolated_tail_and_a_failure_are_not_proved(device: &Device) {
    let slow = one(device, ["1/(x*log(x)**2)", "2", "inf"], 1e-2);
    assert!(slow.success().is_some() && !slow.is_proved(), "{slow:?}");
    for case in [["1/x", "0", "1"], ["sqrt(x)", "-1", "1"]] {
        assert!(!one(device, case, 1e-8).is_proved(), "{case:?}");
    }
}
