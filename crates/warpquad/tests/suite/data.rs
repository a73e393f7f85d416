//! Sums and products over data.

use std::{cell::Cell, f64::consts::PI};

use proptest::{prelude::*, sample::select};
use warpquad::{Device, FixedQuad, Interpolation, Quad, Rows, Status, Table, Tolerance};

use crate::{
    formulas::{PLACES, for_all, formula},
    support::{assert_close, uniform},
};

crate::tests!(fn(&Device);
    a_likelihood_of_many_observations,
    each_datum_has_its_own_breakpoint,
    a_fixed_rule_takes_sums_within_sums,
    a_loop_agrees_with_its_terms_written_out,
    mistakes_are_named,
);

fn table(data: &[f64]) -> Table {
    let knots: Vec<_> = (0..data.len()).map(|at| at as f64).collect();
    Table::new(&knots, data, Interpolation::Linear).unwrap()
}

fn a_likelihood_of_many_observations(device: &Device) {
    let data = uniform(1, 10_000, 3.0, 5.0);
    let (count, mean) = (data.len() as f64, data.iter().sum::<f64>() / data.len() as f64);
    let squares: f64 = data.iter().map(|datum| (datum - mean).powi(2)).sum();
    let (observed, widths) = (table(&data), [0.5, 2.0]);
    let rows = Rows::new().with("D", &observed).unwrap().with("s", &widths).unwrap();
    let quad = Quad::in_log_space("-sum((data(D) - x)**2)/(2*s*s)", "-inf", "inf", &[]).unwrap();
    for (found, width) in quad.run(device, &rows).unwrap().iter().zip(widths) {
        let truth = -squares / (2.0 * width * width) + (width * (2.0 * PI / count).sqrt()).ln();
        assert!(found.is_proved() && (found.value - truth).abs() < 2e-8, "{found:?} is not {truth}");
    }
}

fn each_datum_has_its_own_breakpoint(device: &Device) {
    let data = uniform(2, 50, 0.0, 1.0);
    let observed = table(&data);
    let quad = Quad::new("d = data(D); sum((d < x) + abs(x - d) + abs(x - d)**-0.5)", "0", "1").unwrap();
    let term = |d: &f64| (1.0 - d) + (d * d + (1.0 - d).powi(2)) / 2.0 + 2.0 * (d.sqrt() + (1.0 - d).sqrt());
    let found = quad.run(device, &Rows::new().with("D", &observed).unwrap()).unwrap()[0];
    assert_close(found.success().unwrap(), data.iter().map(term).sum(), 1e-8);
}

fn a_fixed_rule_takes_sums_within_sums(device: &Device) {
    let (data, scales) = (uniform(3, 301, -1.0, 1.0), uniform(4, 20, 1.0, 2.0));
    let (observed, mean) = (table(&data), data.iter().sum::<f64>() / 301.0);
    let quad = FixedQuad::new("d = data(D); sum((a*x*d - sum(a*x*d)/301)**2)*prod(2*d)", "0", "1", 2).unwrap();
    let rows = Rows::new().with("D", &observed).unwrap().with("a", &scales).unwrap();
    let spread = data.iter().map(|d| (d - mean).powi(2)).sum::<f64>() * data.iter().map(|d| 2.0 * d).product::<f64>();
    for (found, scale) in quad.run(device, &rows).unwrap().into_iter().zip(&scales) {
        assert_close(found, scale * scale * spread / 3.0, 1e-12);
    }
}

fn a_loop_agrees_with_its_terms_written_out(device: &Device) {
    let (compared, cases) = (Cell::new(0), if matches!(device, Device::Gpu(_)) { 4 } else { 100 });
    let outer = select(&["@", "exp(-abs(@))", "1/(1+(@)**2)", "tanh(@)*exp(-x*x)"][..]);
    let limits = (select(PLACES), select(&[0.7, 4.0, f64::INFINITY][..]));
    for_all(cases, (formula(2), outer, prop::array::uniform3(-1.0..1.0), limits), |(term, outer, data, (a, width))| {
        let at = |datum: &str| {
            let hidden = term.replace("exp", "EXP").replace("max", "MAX").replace("erfcx", "ERFCX");
            format!(
                "({})*{datum}",
                hidden.replace('x', &format!("(x-{datum})")).to_lowercase().replace("data(d)", "data(D)")
            )
        };
        let sums =
            [format!("sum({})", at("data(D)")), format!("({})", data.map(|d: f64| at(&format!("({d})"))).join("+"))];
        let (observed, tolerance) = (table(&data), Tolerance::default().with_evaluations(10_000).unwrap());
        let [looped, written] = [(&sums[0], device), (&sums[1], &Device::cpu())].map(|(sum, device)| {
            let quad = Quad::new(&outer.replace('@', sum), &a.to_string(), &(a + width).to_string()).unwrap();
            quad.with_tolerance(tolerance).run(device, &Rows::new().with("D", &observed).unwrap()).unwrap()[0]
        });
        if let (Some(first), Some(second)) = (looped.success(), written.success()) {
            prop_assert!(
                (first - second).abs() <= looped.error + written.error + 1e-14 * first.abs(),
                "{looped:?} {written:?}"
            );
            compared.set(compared.get() + 1);
        }
        prop_assert!(!(looped.status().is_success() && written.status() == Status::Divergent));
        Ok(())
    });
    assert!(compared.get() >= cases / 4, "only {compared:?} comparisons were made");
}

fn mistakes_are_named(device: &Device) {
    let message = |text: &str| Quad::new(text, "0", "1").unwrap_err().to_string();
    assert!(message("x*data(D)").contains("must stand inside sum"));
    assert!(message("sum(x)").contains("must hold data(name)"));
    let (short, long) = (table(&[1.0, 2.0]), table(&[1.0, 2.0, 3.0]));
    let rows = Rows::new().with("A", &short).unwrap().with("B", &long).unwrap();
    let error = Quad::new("sum(data(A)*x + data(B))", "0", "1").unwrap().run(device, &rows).unwrap_err();
    assert!(error.to_string().contains("same number of knots"));
}
