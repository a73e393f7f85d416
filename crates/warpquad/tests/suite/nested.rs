//! Double, triple and nested integrals.

use std::f64::consts::{E, PI};

use fastrand::Rng;
use pxfm::{f_erf as erf, f_tgamma as gamma};
use rayon::prelude::*;
use warpquad::{
    Definition, Device, DeviceArray, Error, FixedQuad, Integral, Interpolation, Quad, Rows, RunningQuad, Status, Table,
    Tolerance, watched,
};

use crate::{
    corpus::{is_correct, read},
    known::{
        Draw::{self, Between, Decades, Signed},
        draws,
    },
    support::{assert_close, rearranged, uniform},
};

crate::tests!(fn(&Device);
    the_corpus,
    families_in_either_order,
    smooth_ones_are_proved,
    cells_cover_the_square_once,
    outputs_tables_and_logarithms,
    narrow_features_of_data_tables_and_logarithms,
    inner_errors_and_failures_count,
    one_that_ignores_x_is_done_once,
    a_hopeless_row_ends_and_can_be_stopped,
    only_the_adaptive_method_takes_one,
    bits_depend_on_the_row_alone,
);

const ROWS: usize = 6;

fn all(device: &Device, text: &str, rows: &Rows) -> Vec<Integral> {
    let [integrand, lower, upper] = text.split(" | ").collect::<Vec<_>>()[..] else { panic!("{text}") };
    Quad::new(integrand, lower, upper).unwrap().run(device, rows).unwrap()
}

fn one(device: &Device, text: &str) -> Integral {
    all(device, text, &Rows::new())[0]
}

/// A GPU compiles several kernels for each, so it takes a sample.
fn every(device: &Device) -> usize {
    if matches!(device, Device::Gpu(_)) { 3 } else { 1 }
}

fn narrow_features_of_data_tables_and_logarithms(device: &Device) {
    let data = Table::new(&[0.0, 1.0, 2.0], &[0.5, 1.0, 2.25], Interpolation::Linear).unwrap();
    let spike =
        Table::new(&[-9.0, 1.25, 1.251, 1.252, 9.0], &[0.0, 0.0, 1e3, 0.0, 0.0], Interpolation::Linear).unwrap();
    let rows = Rows::new().with("D", &data).unwrap().with("S", &spike).unwrap();
    let cases = [
        ("sum(abs(data(D) - x) < 0.01)/0.01 + integral(y, y, 0, x) | 0 | 3", 10.5),
        ("sum(exp(-((data(D) - x)/1e-3)**2))/1e-3*integral(1, y, 0, x) | 0 | 3", 3.75 * PI.sqrt()),
        ("integral(sum(exp(-((data(D) - x)**2 + (data(D)/2 - y)**2)/1e-6)), y, 0, 3)/1e-6 | 0 | 3", 3.0 * PI),
        ("integral(1 + interp(S, y)*interp(S, x - y), y, 0, 3) | 0 | 5", 16.0),
        ("1 + integral(sum(abs(y - data(D)) < 1e-3)*(abs(x - y) < 1e-3), y, 0, 3)/1e-6 | 0 | 3", 15.0),
        ("integral(cos(400*(x - 0.37)*y)*exp(-y*y), y, -7, 7) | -9 | 9", PI / 200.0),
        ("1 + integral((floor((x - 0.3)/1e-4) == 0)*2*y, y, 0, 1)/1e-4 | -1 | 2", 4.0),
    ];
    cases.into_par_iter().step_by(every(device)).for_each(|(text, truth)| {
        assert_close(all(device, text, &rows)[0].success().expect(text), truth, 1e-8);
    });
    let sliver = one(device, "integral((abs(x - 0.3) < 1e-9)*2e9*y, y, 0, 1) | 0 | 1");
    assert!(sliver.success().is_none_or(|value| (value - 2.0).abs() <= sliver.error), "{sliver:?}");
    let far = Definition { is_log: true, ..Definition::new("-integral(2*(y - 90), y, 90, x)", "0", "inf") };
    let found = Quad::of(&far).unwrap().run(device, &Rows::new()).unwrap()[0];
    assert_close(found.success().unwrap(), 0.5 * PI.ln(), 1e-8);
}

fn the_corpus(device: &Device) {
    read("nested.csv").into_par_iter().step_by(every(device)).for_each(|record| {
        let rtol = record["options"].strip_prefix("--rtol ").map_or(1e-8, |own| own.parse().unwrap());
        let quad = Quad::new(&record["formula"], &record["lower"], &record["upper"]).unwrap();
        let integral = quad.with_tolerance(Tolerance::new(rtol, 0.0).unwrap()).run(device, &Rows::new()).unwrap()[0];
        let diverges = record["truth"] == "divergent" && integral.status() == Status::Divergent;
        assert!(is_correct(integral, &record, rtol) || diverges, "{integral:?} for {record:?}");
    });
}

#[rustfmt::skip]
fn families_in_either_order(device: &Device) {
    const INSIDE: Draw = Between(0.2, 0.8);
    const PLACE: Draw = Signed(-1.0, 4.0);
    // The integrand in P and Q, the range of both, how a, b and c are drawn, and the true value.
    type Family = (&'static str, &'static str, [Draw; 3], fn(f64, f64, f64) -> f64);
    let families: [Family; 13] = [
        ("exp(-((P+Q-a)/c)**2-(P-2*Q-b)**2)", "-inf, inf", [PLACE, PLACE, Decades(-3.0, 2.0)], |_, _, c| PI * c / 3.0),
        ("exp(-P*P-Q*Q)+exp(-((P-a)**2+(Q-b)**2)/c**2)/c**2", "-inf, inf", [Decades(3.5, 4.0), PLACE, Decades(-3.6, -3.4)], |_, _, _| 2.0 * PI),
        ("1+((P-a)**2+(Q-b)**2<c*c)/c**2", "0, 1", [INSIDE, INSIDE, Decades(-4.0, -1.0)], |_, _, _| 1.0 + PI),
        ("hypot(P-a,Q-b)<c", "-inf, inf", [Decades(2.0, 3.0), INSIDE, Decades(-2.5, -2.0)], |_, _, c| PI * c * c),
        ("where(P+Q<1,P**a*Q**b*(1-P-Q)**c,0)", "0, 1", [Between(-0.7, 2.0); 3], |a, b, c| gamma(a + 1.0) * gamma(b + 1.0) * gamma(c + 1.0) / gamma(a + b + c + 3.0)),
        ("(P/a)**2*Q/b*exp(-P/a-Q/b)", "0, inf", [Decades(-20.0, 20.0); 3], |a, b, _| 2.0 * a * b),
        ("exp(-((Q-P*P)/c)**2-((P-a)/b)**2)", "-inf, inf", [Signed(-1.0, 1.0), Decades(-3.0, 0.0), Decades(-3.0, 0.0)], |_, b, c| PI * b * c),
        // Genz's six.
        ("cos(c+a*P+b*Q)", "0, 1", [Decades(-1.0, 2.0), Decades(-1.0, 2.0), INSIDE], |a, b, c| 4.0 * (c + 0.5 * (a + b)).cos() * (0.5 * a).sin() * (0.5 * b).sin() / (a * b)),
        ("1/((c*c+(P-a)**2)*(c*c+(Q-b)**2))", "0, 1", [INSIDE, INSIDE, Decades(-5.0, 0.0)], |a, b, c| [a, b].map(|own| ((own / c).atan() + ((1.0 - own) / c).atan()) / c).iter().product()),
        ("(1+a*P+b*Q)**-3", "0, 1", [Decades(-2.0, 5.0); 3], |a, b, _| (2.0 + a + b) / (2.0 * (1.0 + a) * (1.0 + b) * (1.0 + a + b))),
        ("exp(-((P-a)**2+(Q-b)**2)/c**2)", "0, 1", [INSIDE, INSIDE, Decades(-4.0, 0.0)], |a, b, c| 0.25 * PI * [a, b].map(|own| c * (erf(own / c) + erf((1.0 - own) / c))).iter().product::<f64>()),
        ("exp(-(abs(P-a)+abs(Q-b))/c)", "0, 1", [INSIDE, INSIDE, Decades(-4.0, 0.0)], |a, b, c| [a, b].map(|own| c * (2.0 - (-own / c).exp() - ((own - 1.0) / c).exp())).iter().product()),
        ("where(P<a and Q<b,exp(c*(P+Q)),0)", "0, 1", [Decades(-6.0, 0.0), INSIDE, Signed(-1.0, 1.0)], |a, b, c| (a * c).exp_m1() * (b * c).exp_m1() / (c * c)),
    ];
    families.par_iter().enumerate().step_by(every(device)).for_each(|(index, &(integrand, range, drawn, truth))| {
        let mut random = Rng::with_seed(index as u64);
        let [a, b, c] = drawn.map(|draw| draws(&mut random, draw, ROWS));
        let rows = Rows::new().with("a", &a).unwrap().with("b", &b).unwrap().with("c", &c).unwrap();
        for [first, second] in [["x", "y"], ["y", "x"]] {
            let text = format!("integral({}, y, {range}) | {}", integrand.replace('P', first).replace('Q', second), range.replace(',', " |"));
            for (row, found) in all(device, &text, &rows).into_iter().enumerate() {
                let truth = truth(a[row], b[row], c[row]);
                let is_right = found.status() == Status::Ok && (found.value - truth).abs() <= found.error + 1e-12 * truth.abs();
                assert!(is_right, "{text} at {:?}: {found:?}, not {truth:e}", [a[row], b[row], c[row]]);
            }
        }
    });
}

fn smooth_ones_are_proved(device: &Device) {
    [
        ("2*x - x*integral(exp(x*y), y, 0, 1) | 0 | 1", 3.0 - E),
        ("integral(x*y, y, x, 0) | 2 | 0", 2.0),
        (
            "integral(1e-4/((x-0.3)**2+1e-4)*cos(40*y), y, 0, 1) | 0 | 1",
            0.01 * (30f64.atan() + 70f64.atan()) * 40f64.sin() / 40.0,
        ),
        ("integral(x*integral(exp(z), z, 0, y), y, 0, x) | 0 | 1", 1.0 / 6.0),
    ]
    .into_par_iter()
    .for_each(|(text, truth)| {
        let found = one(device, text);
        assert!(found.is_proved() && (found.value - truth).abs() <= found.error + 1e-15, "{text}: {found:?}");
    });
    assert!(!one(device, "exp(-integral(y, y, 0, x)) | 0 | inf").is_proved());
}

fn cells_cover_the_square_once(device: &Device) {
    let (places, widths) =
        ([1, 2].map(|seed| uniform(seed, 200, 0.0, 1.0)), [3, 4].map(|seed| uniform(seed, 200, 0.03, 0.5)));
    let rows = ["a", "b", "c", "d"].into_iter().zip(places.iter().chain(&widths));
    let rows = rows.fold(Rows::new(), |rows, (name, values)| rows.with(name, values).unwrap());
    for (row, found) in
        all(device, "integral(exp(-((x-a)/c)**2-((y-b)/d)**2), y, 0, 1) | 0 | 1", &rows).iter().enumerate()
    {
        let side = |at: usize| {
            let (place, width) = (places[at][row], widths[at][row]);
            width * (erf(place / width) + erf((1.0 - place) / width))
        };
        assert!(found.is_proved(), "{found:?}");
        assert_close(found.value, 0.25 * PI * side(0) * side(1), 1e-8);
    }
}

fn outputs_tables_and_logarithms(device: &Device) {
    let found = all(device, "f = integral(exp(-x + 1j*y - y), y, 0, inf); f, x*x*abs(f) | 0 | inf", &Rows::new());
    for (found, truth) in found.iter().zip([0.5, 0.5, 2f64.sqrt(), 0.0]) {
        assert!((found.success().unwrap() - truth).abs() <= found.error + 1e-16, "{found:?} is not {truth}");
    }
    let tent = Table::new(&[0.0, 1.0, 3.0], &[0.0, 2.0, 0.0], Interpolation::Linear).unwrap();
    let rows = Rows::new().with("T", &tent).unwrap();
    assert_close(all(device, "integral(interp(T, y), y, 0, x) | 0 | 3", &rows)[0].success().unwrap(), 5.0, 1e-8);
    assert_close(all(device, "integral(sum(abs(data(T) - x*y)), y, 0, 1) | 0 | 1", &rows)[0].value, 2.25, 1e-8);

    let far = Quad::in_log_space("-integral(2*y, y, 0, x)", "100", "inf", &[]).unwrap().run(device, &rows).unwrap()[0];
    assert!((far.success().unwrap() + 1e4 + (200.0 * 1.000_049_995f64).ln()).abs() <= far.error + 1e-8, "{far:?}");
    let running = RunningQuad::of(&Definition::new("integral(x + y, y, 0, x)", "0", "z")).unwrap();
    assert_close(running.run(device, &Rows::new().with("z", &[1.0, 2.0]).unwrap(), 2).unwrap()[1].value, 4.0, 1e-8);
}

fn inner_errors_and_failures_count(device: &Device) {
    // Each loses digits of its inner integral.
    [
        ("exp(300*(integral(sqrt(y), y, 0, x) - 2/3*x**1.5)) | 0 | 1", 1.0),
        ("integral(sqrt(y) + x, y, 0, 1) - 2/3 - 0.49999 | 0 | 1", 1e-5),
        ("x*(integral(sqrt(y), y, 0, 1) - 0.6666) | 0 | 1", 1e-4 / 3.0),
        ("integral(1/sqrt(y), y, 0, x) > 1.99 | 0 | 1", 1.0 - 0.995f64.powi(2)),
        ("integral(cos(y), y, 0, x) > 0.99999 | 0 | 3", 2.0 * 0.99999f64.acos()),
        ("integral(cos(x*y)*x, y, 0, 1) > 0.999 | 0 | 3", 2.0 * 0.999f64.acos()),
        (
            "1 + 10*exp((integral(cos(x*y)*x, y, 0, 1) - 1)*1e5) | 0 | 3",
            3.0 + 0.1 * (0.2 * PI).sqrt() * (1.0 + 1.25e-6),
        ),
        ("integral(sqrt(2 - 2*cos(x - y)), y, 0, 2*pi) | 0 | 2*pi", 16.0 * PI),
        ("where(x > 1, integral(1, y, 0, sqrt(x - 1)), 0) | 0 | 2", 2.0 / 3.0),
        ("1e4*exp(-((integral(exp(y), y, 0, x) - 5)*1e4)**2)*exp(x) | 0 | 9", PI.sqrt()),
    ]
    .into_par_iter()
    .for_each(|(text, truth)| {
        let found = one(device, text);
        let is_right = found.status() == Status::Ok && (found.value - truth).abs() <= found.error + 1e-11 * truth;
        assert!(is_right, "{text}: {found:?}");
    });
    [
        ("integral(x*y*exp(-y*y), y, -1, 1) | 0 | 1", Status::Rounding),
        ("integral(sin(y)*exp(-x*x - y*y), y, -inf, inf) | -inf | inf", Status::Rounding),
        ("integral(exp(-(x + y - 100)**2 - x*x - y*y), y, -inf, inf) | 0 | inf", Status::Ok),
        ("integral(x*cos(y), y, 0, 2*pi) | 0 | 1", Status::Rounding),
        ("integral(integral(x*x*sin(y)*cos(z), z, 0, 2*pi), y, 0, pi) | 0 | 1", Status::Rounding),
        ("integral(sin(pi*y)*sin(2*pi*y)*sin(pi*x)**2, y, 0, 1) | 0 | 1", Status::Rounding),
        ("integral(sin(y), y, -1, 1) | -2 | 3", Status::Rounding),
        ("integral(log(abs(x*y*(100*x + y - 1)*(x - y))), y, 0, 2) | -2 | 2", Status::Ok),
        ("integral(abs((y - x) - (y - 0.01))**-0.3, y, -2, -1) | -1 | 0.5", Status::Ok),
        ("integral(x*x + y*y < -1, y, -1, 1) | 0 | 1", Status::Ok),
        ("exp(-integral(x/y, y, 0, 1)) | 1 | 2", Status::Divergent),
        ("x*exp(-integral(1/y, y, 0, 1)) | 1 | 2", Status::Divergent),
        ("integral(sqrt(x - y), y, 0, 1) > 0 | 0 | 2", Status::Invalid),
        ("integral(x*y + 0/0, y, 0, 1) | 0 | 2", Status::Invalid),
    ]
    .into_par_iter()
    .for_each(|(text, status)| assert_eq!(one(device, text).status(), status, "{text}"));
}

fn one_that_ignores_x_is_done_once(device: &Device) {
    let alone = one(device, "cos(300*x)**2 | 0 | 1");
    let found = one(device, "exp(-x/integral(cos(300*y)**2, y, 0, 1)) | 0 | inf");
    assert!(found.is_proved() && found.evaluations < 3 * alone.evaluations, "{found:?}, and alone {alone:?}");
    assert_close(found.value, alone.value, 1e-8);
    assert_close(one(device, "x | 0 | integral(y, y, 0, 2)").success().unwrap(), 2.0, 1e-8);
}

fn a_hopeless_row_ends_and_can_be_stopped(device: &Device) {
    let quad = Quad::new("integral(abs(sin(1e9*x*x))*sqrt(y), y, 0, 1)", "0", "1").unwrap();
    let brief = quad.with_tolerance(Tolerance::default().with_evaluations(10_000).unwrap());
    let found = brief.run(device, &Rows::new()).unwrap()[0];
    assert!(found.status() == Status::Unconverged && found.evaluations < 10_000_000, "{found:?}");
    // It must outlast the watcher's first look on any machine.
    let endless = brief.with_tolerance(Tolerance::default().with_evaluations(Tolerance::MAX_EVALUATIONS).unwrap());
    assert!(matches!(watched(|_| false, || endless.run(device, &Rows::new())), Err(Error::Stopped)));
}

fn only_the_adaptive_method_takes_one(_: &Device) {
    let text = "integral(x*y, y, 0, 1)";
    assert!(FixedQuad::new(text, "0", "1", 5).unwrap_err().to_string().contains("to a tolerance"));
    let principal = Definition { is_principal: true, ..Definition::new(text, "0", "1") };
    assert!(Quad::of(&principal).unwrap_err().to_string().contains("principal value"));
    assert_eq!(
        Quad::new("t = a*y; integral(t*z, y, 0, b) + integral(z, z, 0, x)", "0", "1").unwrap().parameters(),
        ["a", "z", "b"]
    );
}

fn bits_depend_on_the_row_alone(device: &Device) {
    let widths: Vec<_> = uniform(5, 60, -5.0, 1.0).into_iter().map(|power| 10f64.powf(power)).collect();
    let quad = Quad::new("integral(1/((x - y)**2 + w*w), y, 0, 1)", "0", "1").unwrap();
    let rows = Rows::new().with("w", &widths).unwrap();
    let whole = quad.run(device, &rows).unwrap();
    assert!(whole.iter().any(Integral::is_proved) && !whole.iter().all(Integral::is_proved));
    rearranged(device).iter().for_each(|other| assert_eq!(quad.run(other, &rows).unwrap(), whole));
    assert_eq!(quad.run(device, &rows.slice(17..20)).unwrap(), whole[17..20]);
    if let Device::Gpu(gpu) = device {
        let (resident, mut out) =
            (DeviceArray::from_slice(gpu, &widths).unwrap(), DeviceArray::zeros(gpu, 60).unwrap());
        quad.run_into(device, &Rows::new().with("w", &resident).unwrap(), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), whole);
    }
}
