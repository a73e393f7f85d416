//! Random integrals against other ways to the same number. What fools one way seldom fools another.

use std::cell::Cell;

use proptest::{prelude::*, sample::select, test_runner::TestCaseResult};
use warpquad::{Argument, Device, Expression, Formula, Integral, Linspace, Probe, Quad, Rows, Tolerance, sum};

use crate::formulas::{PLACES, complex_formula, filled, for_all, formula};

crate::tests!(fn(&Device);
    an_integral_is_the_sum_of_its_pieces_and_its_mirror_image,
    a_bounded_integral_is_near_a_fine_midpoint_sum,
    an_integral_is_the_difference_of_its_antiderivative,
    a_complex_formula_has_the_same_integral_with_a_breakpoint,
);

/// Ways to keep a formula between -1 and 1.
const BOUNDED: &[&str] = &["tanh(@)", "exp(-(@)**2)", "(@<0.7)", "1/(1+(@)**2)", "exp(-abs(@))", "max(0,1-abs(@))"];

/// A GPU compiles each formula.
fn cases(device: &Device) -> u32 {
    if matches!(device, Device::Gpu(_)) { 12 } else { 400 }
}

/// The integral between each pair of limits.
fn integrals(device: &Device, text: &str, limits: &[[f64; 2]], rtol: f64) -> Vec<Integral> {
    let [lower, upper] = [0, 1].map(|end| limits.iter().map(|pair| pair[end]).collect::<Vec<_>>());
    let rows = Rows::new().with("lower", &lower).unwrap().with("upper", &upper).unwrap();
    let tolerance = Tolerance::new(rtol, 0.0).unwrap().with_evaluations(10_000).unwrap();
    Quad::new(text, "lower", "upper").unwrap().with_tolerance(tolerance).run(device, &rows).unwrap()
}

/// The successes must agree within their errors, or within the loosest tolerance that they were given.
fn agree(whole: Integral, pieces: &[Integral], compared: &Cell<u32>) -> TestCaseResult {
    if pieces.iter().chain([&whole]).all(|integral| integral.status().is_success()) {
        let total = |part: fn(&Integral) -> f64| pieces.iter().map(part).sum::<f64>();
        let allowed = whole.error + total(|piece| piece.error) + 1e-8 * total(|piece| piece.value.abs());
        prop_assert!((total(|piece| piece.value) - whole.value).abs() <= allowed, "{whole:?} against {pieces:?}");
        compared.set(compared.get() + 1);
    }
    Ok(())
}

fn two_places() -> impl Strategy<Value = [f64; 2]> {
    (select(PLACES), select(PLACES)).prop_map(|(a, b)| [a.min(b), if a == b { a + 1.7 } else { a.max(b) }])
}

fn bounded_formula() -> impl Strategy<Value = String> {
    (select(BOUNDED), formula(4)).prop_map(|(spelling, inner)| filled(spelling, &[inner]))
}

fn an_integral_is_the_sum_of_its_pieces_and_its_mirror_image(device: &Device) {
    let decaying = bounded_formula().prop_map(|text| (format!("{text}/(1+x*x)"), [f64::NEG_INFINITY, f64::INFINITY]));
    let problem = prop_oneof![(formula(4), two_places()), (bounded_formula(), two_places()), decaying];
    let compared = Cell::new(0);
    for_all(cases(device), (problem, 0.01..0.5, 0.5..0.99), |((text, [a, b]), first, second)| {
        let [c, d] =
            [first, second].map(|share: f64| if a.is_finite() { a + (b - a) * share } else { 8.0 * share - 4.0 });
        let found = integrals(device, &text, &[[a, b], [a, c], [c, d], [d, b]], 1e-8);
        agree(found[0], &found[1..], &compared)?;
        let mirrored = format!(
            "y = -x; {}",
            text.replace("exp", "EXP").replace("max", "MAX").replace("erfcx", "ERFCX").replace('x', "y").to_lowercase()
        );
        agree(found[0], &integrals(device, &mirrored, &[[-b, -a]], 1e-10), &compared)
    });
    assert!(compared.get() >= cases(device) / 2, "only {compared:?} comparisons were made");
}

/// A breakpoint sends the row to the general stage, which bounds complex steps in another way.
fn a_complex_formula_has_the_same_integral_with_a_breakpoint(device: &Device) {
    let (compared, cases) = (Cell::new(0), cases(device).min(40) / 2);
    for_all(cases, (complex_formula(), two_places(), any::<bool>()), |(text, [a, b], is_endless)| {
        let (text, upper) = if is_endless { (format!("{text}/(9+x**4)"), f64::INFINITY) } else { (text, b) };
        let [lower, upper, point] = [a, upper, 0.4 * a + 0.6 * b].map(|place| place.to_string());
        let tolerance = Tolerance::default().with_evaluations(5000).unwrap();
        let with_point = Quad::with_points(&text, &lower, &upper, &[&point]).unwrap().with_tolerance(tolerance);
        let reference = with_point.run(&Device::Cpu(Default::default()), &Rows::new()).unwrap();
        agree(integrals(device, &text, &[[a, upper.parse().unwrap()]], 1e-8)[0], &reference, &compared)
    });
    assert!(compared.get() >= cases / 3, "only {compared:?} comparisons were made");
}

/// The sum knows nothing of the analysis. It is trusted as far as it agrees with one on a third of the points.
fn a_bounded_integral_is_near_a_fine_midpoint_sum(device: &Device) {
    let compared = Cell::new(0);
    for_all(cases(device), (bounded_formula(), two_places()), |(text, [a, b])| {
        let found = integrals(device, &text, &[[a, b]], 1e-8)[0];
        if !found.status().is_success() {
            return Ok(());
        }
        let terms = Expression::new(&text).unwrap();
        let [coarse, fine] = [3001, 10_007].map(|points| {
            let half = 0.5 * (b - a) / points as f64;
            let rows = Rows::new().with("x", Linspace::new(a + half, b - half, points).unwrap()).unwrap();
            sum(device, terms.over(&rows).unwrap()).unwrap() * 2.0 * half
        });
        // The formula as written is wrong where its steps leave f64.
        let formula = Formula::parse(&text).unwrap();
        let mut probe = Probe::new(&formula, &[Argument::Variable]);
        let is_sound = (0..64)
            .map(|at| a + (b - a) * (f64::from(at) + 0.4142) / 64.0)
            .all(|x| !probe.leaves_f64(x) && probe.scatter(x, 4.0 * f64::EPSILON)[0] < 1e-6);
        if is_sound && fine.is_finite() {
            let allowed = found.error + 4.0 * (fine - coarse).abs() + 2e-3 * (b - a);
            prop_assert!((found.value - fine).abs() <= allowed, "{found:?} against {fine:e}");
            compared.set(compared.get() + 1);
        }
        Ok(())
    });
    assert!(compared.get() >= cases(device) / 6, "only {compared:?} comparisons were made");
}

/// Continuous functions of `U` and `V` with their derivatives, in which `P` and `Q` are those of `U` and `V`.
const CHAIN_RULES: &[(&str, &str)] = &[
    ("(U+V)", "(P+Q)"),
    ("(U*V)", "(P*V+U*Q)"),
    ("(U/(1e-4+V**2))", "(P/(1e-4+V**2)-2*U*V*Q/(1e-4+V**2)**2)"),
    ("exp(-U**2)", "(-2*U*P*exp(-U**2))"),
    ("atan(30*U)", "(30*P/(1+900*U**2))"),
    ("tanh(U)", "(P/cosh(U)**2)"),
    ("erf(U)", "(2/sqrt(pi)*P*exp(-U**2))"),
    ("sin(U)", "(P*cos(U))"),
    ("log1p(U**2)", "(2*U*P/(1+U**2))"),
    ("abs(U)", "(sign(U)*P)"),
    ("cbrt(U)", "(P/(3*cbrt(U)**2))"),
    ("max(U,V)", "where(U>V,P,Q)"),
    ("expit(U)", "(P*expit(U)*expit(-U))"),
    ("j0(U)", "(-P*j1(U))"),
];

/// A formula and its derivative.
fn antiderivative() -> impl Strategy<Value = (String, String)> {
    let line = (select(&[1.0, -1.0, 0.1, 7.0][..]), -2.0..2.0f64)
        .prop_map(|(slope, place)| (format!("({slope}*(x-({place})))"), format!("({slope})")));
    line.prop_recursive(3, 8, 2, |inner| {
        (select(CHAIN_RULES), inner.clone(), inner).prop_map(|((function, derivative), (u, p), (v, q))| {
            let filled = |text: &str| text.replace('U', &u).replace('V', &v).replace('P', &p).replace('Q', &q);
            (filled(function), filled(derivative))
        })
    })
}

fn an_integral_is_the_difference_of_its_antiderivative(device: &Device) {
    let compared = Cell::new(0);
    for_all(cases(device), (antiderivative(), two_places()), |((function, derivative), [a, b])| {
        let (found, formula) = (integrals(device, &derivative, &[[a, b]], 1e-8)[0], Formula::parse(&function).unwrap());
        let mut probe = Probe::new(&formula, &[Argument::Variable]);
        let truth = probe.at(b)[0] - probe.at(a)[0];
        let rounding = 16.0 * (probe.scatter(a, f64::EPSILON)[0] + probe.scatter(b, f64::EPSILON)[0]);
        if found.status().is_success() {
            let allowed = found.error + 1e-8 * truth.abs() + rounding + 1e-100;
            prop_assert!((found.value - truth).abs() <= allowed, "{found:?} against {truth:e}");
            compared.set(compared.get() + 1);
        }
        Ok(())
    });
    assert!(compared.get() >= cases(device) / 2, "only {compared:?} comparisons were made");
}
