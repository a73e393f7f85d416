//! Tables, and the special functions that pxfm does not check.

use std::f64::consts::{FRAC_PI_2, PI};

use rayon::prelude::*;
use warpquad::{Device, Expression, Interpolation, Quad, Rows, Status, Table, sum};

use crate::{
    outputs::assert_right,
    support::{assert_close, evaluate, evaluate_pairs, rearranged, uniform},
};

crate::tests!(fn(&Device); functions_match_mpmath, routines_and_recipes_match_mpmath, functions_at_their_ends, functions_integrate, knots_become_cuts, a_table_is_checked);

fn functions_match_mpmath(device: &Device) {
    let lines: Vec<Vec<&str>> =
        include_str!("../data/special_functions.csv").lines().skip(1).map(|line| line.split(',').collect()).collect();
    for name in ["sinc", "expit", "erfcx", "i0e", "i1e", "k0e", "k1e", "gammainc", "gammaincc"] {
        let rows = lines
            .iter()
            .filter(|cells| cells[0] == name)
            .map(|cells| [1, 2, 3].map(|at| cells[at].parse::<f64>().unwrap()));
        let (pairs, truths): (Vec<_>, Vec<_>) = rows.map(|[a, b, truth]| ((a, b), truth)).unzip();
        let call = if name.starts_with("gamma") { format!("{name}(a, b)") } else { format!("{name}(a)") };
        assert!(pairs.len() >= 100);
        for ((found, truth), (a, b)) in evaluate_pairs(device, &call, &pairs).into_iter().zip(truths).zip(pairs) {
            let bound = match name {
                "sinc" => 4e-16,
                "erfcx" if a < 0.0 => 2e-16 * (5.0 + a * a) * truth,
                "gammainc" | "gammaincc" => 1e-15 * (20.0 - truth.max(1e-300).ln()) * truth + 1e-300,
                _ => 1e-15 * truth.abs(),
            };
            assert!((found - truth).abs() <= bound, "{call} at {a:e}, {b:e} is {found:e}, not {truth:e}");
        }
    }
}

/// Each is within 1e-13 of its size, and of a tenth of the spread that the rounding of its arguments would cause.
fn routines_and_recipes_match_mpmath(device: &Device) {
    let lines: Vec<Vec<&str>> =
        include_str!("../data/special_values.csv").lines().skip(1).map(|line| line.split(',').collect()).collect();
    lines.chunk_by(|one, next| one[0] == next[0]).par_bridge().for_each(|lines| {
        let [a, b, c, truths, spreads] =
            [1, 2, 3, 4, 5].map(|at| lines.iter().map(|cells| cells[at].parse().unwrap()).collect::<Vec<f64>>());
        let rows = Rows::new().with("a", &a).unwrap().with("b", &b).unwrap().with("c", &c).unwrap();
        for (at, found) in evaluate(device, &lines[0][0].replace(';', ","), &rows).into_iter().enumerate() {
            let bound = 1e-13 * (truths[at].abs() + spreads[at] / 10.0);
            assert!((found - truths[at]).abs() <= bound, "{:?} gives {found:e}", lines[at]);
        }
    });
}

fn functions_at_their_ends(device: &Device) {
    let inf = f64::INFINITY;
    let cases = [
        ("sinc(a) + expit(-b) + erfcx(b) + i0e(b) + k0e(b) + k1e(b) + i1e(a)", 1.0),
        ("min(k0e(a), k1e(a), erfcx(-b))", inf),
        ("gammainc(2, a) + gammaincc(2, b) + gammainc(b, 5)", 0.0),
        ("gammainc(a, 0.5)*gammainc(a, 3) - gammaincc(a, 0.5) - gammaincc(a, 3)", 1.0),
    ];
    for (formula, value) in cases {
        assert_eq!(evaluate_pairs(device, formula, &[(0.0, inf)]), [value], "{formula}");
    }
    for formula in ["k0e(a)", "k1e(a)", "gammainc(1, a)", "gammaincc(a, 1)", "gammainc(b, 1)", "i0e(b)", "erfcx(b)"] {
        assert!(evaluate_pairs(device, formula, &[(-1.0, f64::NAN)])[0].is_nan(), "{formula}");
    }
}

fn functions_integrate(device: &Device) {
    type Case = (&'static str, fn(f64) -> f64);
    let cases: [Case; 6] = [
        ("k0(a*x) + a*x*k1(a*x)", |a| 2.0 * FRAC_PI_2 / a),
        ("i1e(a*x)/x + erfcx(a*x)*exp(-(a*x)**2)*a", |_| 1.0 + 1.0 / PI.sqrt()),
        ("x*i0e(a*x)*exp(-(x - a)**2/2)", |_| 1.0),
        ("gammaincc(a, x)", |a| a),
        ("gammainc(a, x)*exp(-x/a)", |a| a * (-a * (1.0 / a).ln_1p()).exp()),
        ("expit(-a*x)", |a| 2f64.ln() / a),
    ];
    let sizes: Vec<f64> = uniform(1, 30, -2.0, 6.0).into_iter().map(|power| 10f64.powf(power)).collect();
    cases.par_iter().for_each(|&(integrand, truth)| {
        let integrals = Quad::new(integrand, "0", "inf").unwrap().run(device, &Rows::new().with("a", &sizes).unwrap());
        integrals
            .unwrap()
            .into_iter()
            .zip(&sizes)
            .for_each(|(integral, &a)| assert_right(integral, truth(a), integrand));
    });
}

fn knots_become_cuts(device: &Device) {
    let mut knots = uniform(2, 60, 1.0, 9.0);
    knots.extend([1.0, 9.0, 5.0, 5.0 + 1e-9, 5.0 + 2e-9]);
    knots.sort_by(f64::total_cmp);
    // A spike that no node would meet holds most of the area.
    let values: Vec<_> =
        knots.iter().map(|&knot| if knot == 5.0 + 1e-9 { 1e10 } else { (3.0 * knot).sin().max(0.0) }).collect();
    let area: f64 = (1..knots.len()).map(|at| 0.5 * (knots[at] - knots[at - 1]) * (values[at] + values[at - 1])).sum();
    let spiked = Table::new(&knots, &values, Interpolation::Linear).unwrap();
    let knots = [1.0, 1.5, 4.0, 4.25, 7.0, 9.0];
    let cubic = Table::new(&knots, &knots.map(|knot| knot * knot * knot), Interpolation::Cubic).unwrap();
    let tent = Table::new(&[1.0, 2.0, 4.0], &[0.0, 1.0, 0.0], Interpolation::Linear).unwrap();
    let scales = uniform(3, 600, 0.1, 10.0);
    let rows = Rows::new()
        .with("T", &tent)
        .unwrap()
        .with("R", &spiked)
        .unwrap()
        .with("C", &cubic)
        .unwrap()
        .with("a", &scales)
        .unwrap();
    let cases = [
        ("interp(R, x)", "1", "9", area),
        ("a*interp(C, 10 - a*x)", "1/a", "9/a", 1640.0),
        ("interp(C, exp(x))*exp(x)", "0", "log(9)", 1640.0),
        ("interp(T, x)**-0.5 + log(interp(T, x))", "1", "4", 3.0),
        ("where(1 < x < 9, interp(C, x), 0)", "-inf", "inf", 1640.0),
    ];
    cases.par_iter().for_each(|&(integrand, lower, upper, truth)| {
        let quad = Quad::new(integrand, lower, upper).unwrap();
        let integrals = quad.run(&rearranged(device)[0], &rows).unwrap();
        for integral in integrals {
            // Points beside the spike are rounded, which the error must own up to.
            assert!((integral.value - truth).abs() <= integral.error + 1e-12 * truth, "{integrand}: {integral:?}");
            assert!(integral.status().is_success() || truth == area, "{integrand}: {integral:?}");
        }
    });
    let outside = Quad::new("interp(C, x)", "1", "9 + 1e-9").unwrap().run(device, &rows.slice(0..1)).unwrap();
    assert_eq!(outside[0].status(), Status::Invalid);
    assert_close(sum(device, Expression::new("interp(C, 2)").unwrap().over(&rows).unwrap()).unwrap(), 4800.0, 1e-14);
}

fn a_table_is_checked(device: &Device) {
    let refusal =
        |knots: &[f64], values: &[f64]| Table::new(knots, values, Interpolation::Cubic).unwrap_err().to_string();
    assert_eq!(refusal(&[0.0, 2.0, 1.0], &[0.0; 3]), "row 3 of the table is not sorted: its knot 1.0 follows 2.0");
    assert_eq!(refusal(&[0.0, 0.0], &[0.0; 2]), "row 2 of the table repeats the knot 0.0");
    assert_eq!(refusal(&[0.0, 1.0], &[f64::NAN, 0.0]), "row 1 of the table has the value NaN");
    assert!(refusal(&[0.0], &[0.0]).contains("2 to"));
    let table = Table::new(&[0.0, 1.0], &[0.0; 2], Interpolation::Linear).unwrap();
    let rows = Rows::new().with("R", &table).unwrap().with("a", 1.0).unwrap();
    for (integrand, upper, words) in [
        ("interp(a, x)", "1", "`a` must be a table"),
        ("interp(R, x)", "R", "`R` is a table"),
        ("interp(R, x)*R", "1", "`R` is a table"),
        ("interp(2*R, x)", "1", "the name of a table"),
        ("1j*x < 1", "1", "no order"),
        ("erf(1j*x)", "1", "`erf` does not take complex"),
        ("x", "1j", "a real value is needed"),
        ("x", "1, 2", "one value is needed"),
        ("0,5*x", "1", "decimals take a point"),
    ] {
        let error = Quad::new(integrand, "0", upper).and_then(|quad| quad.run(device, &rows)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
