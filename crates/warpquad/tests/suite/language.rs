use warpquad::{Device, Formula, Rows};

use crate::support::{evaluate, evaluate_pairs, special_values, ulps, uniform};

crate::tests!(fn(&Device);
    formulas_mean_what_they_do_in_python,
    arithmetic_is_never_fused,
    rewritten_powers_follow_pow,
    a_long_formula_runs,
    every_parameter_arrives,
);

/// Each case runs with a = 2 and b = -3 as parameters, and again with them folded in as constants.
fn formulas_mean_what_they_do_in_python(device: &Device) {
    let rows = Rows::new().with("a", 2.0).unwrap().with("b", -3.0).unwrap();
    for (text, expected) in [
        ("-a**2 + a^-1 * 2**a**3", 124.0),
        ("a - b - 1 + 12/a/b - -+b", -1.0),
        ("1_000 + .5 + 5. + 1E+2 + 25e-2*a", 1106.0),
        ("(b < 0 < a) + 2*(b < a < 1) + 4*((b < a) < 2) + 8*(a == 2 != b <= -3 >= b > -4)", 13.0),
        ("(not a < b) + 2*(not a) + 4*(a > 0 or b > 0 and a < 0) + 8*(not not b)", 13.0),
        ("(a and b) + 10*(0*a or b) + 100*(a or b) + 1000*(0*a and b)", 167.0),
        ("where(b > 0, sqrt(b), 7) + (b > 0 and log(b) > 1) + (a > 0 or log(b))", 8.0),
        ("min(a, b, 0) + 10*max(b, 1, a,) + sign(b) + abs(b)*floor(-a/4) + ceil(a/4)", 14.0),
        ("gamma = a*a; r = gamma + 1; r = r*r\n σ = floor(gamma(gamma) + 0.5); r + σ;", 31.0),
        ("r = a\ns = (r\n- 1)*b\n-r*s\n + 1", 7.0),
        ("r = a*b\n(r + 1)/2", -2.5),
        ("(pi*a == 6.283185307179586) + (a < inf) + 1/-inf", 2.0),
        ("max(sqrt(b), a)", f64::NAN),
        ("min(a, sqrt(b))", f64::NAN),
        ("sign(sqrt(b))", f64::NAN),
        ("0*(a/0)", f64::NAN),
        ("1/(0*b) + 1/sin(0*b) + -1/(0*b)**0.5", f64::NEG_INFINITY),
    ] {
        assert_eq!(ulps(evaluate(device, text, &rows)[0], expected), 0, "{text}");
        let folded = Formula::parse(&format!("a = 2; b = -3; {text}")).unwrap().constant().unwrap();
        assert_eq!(ulps(folded, expected), 0, "{text}, folded");
    }
}

fn arithmetic_is_never_fused(device: &Device) {
    let pairs: Vec<_> = uniform(1, 1000, 0.0, 10.0).into_iter().map(|value| (value, value)).collect();
    assert_eq!(evaluate_pairs(device, "sqrt(a*a - b*b)", &pairs), [0.0; 1000]);
}

fn rewritten_powers_follow_pow(device: &Device) {
    let bases = [special_values(), uniform(2, 5000, -4.0, 4.0)].concat();
    let rows = Rows::new().with("a", &bases).unwrap();
    for exponent in [-3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0] {
        for (&base, found) in bases.iter().zip(evaluate(device, &format!("a**{exponent}"), &rows)) {
            assert!(ulps(found, base.powf(exponent)) <= 5, "{base:e}**{exponent} gave {found:e}");
        }
    }
}

fn a_long_formula_runs(device: &Device) {
    let terms: Vec<_> = (1..=400).map(|k| format!("sin({k}*x)*exp(-a*x*{k})")).collect();
    let expected: f64 = (1..=400).map(|k| (f64::from(k) / 2.0).sin() * (-0.125 * f64::from(k)).exp()).sum();
    let found = evaluate(device, &terms.join("+"), &Rows::new().with("a", 0.25).unwrap())[0];
    assert!((found - expected).abs() < 1e-14);
}

fn every_parameter_arrives(device: &Device) {
    let columns: Vec<_> = (0..warpquad::MAX_PARAMETERS).map(|k| (format!("p{k}"), [k as f64, 1.0])).collect();
    let rows = columns.iter().fold(Rows::new(), |rows, (name, values)| rows.with(name, values).unwrap());
    let terms: Vec<_> = (0..columns.len()).map(|k| format!("{k}*p{k}")).collect();
    assert_eq!(evaluate(device, &terms.join("+"), &rows), [255.0 * 256.0 * 511.0 / 6.0, 255.0 * 128.0]);
}
