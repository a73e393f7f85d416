//! Running integrals.

use warpquad::{Definition, Device, Integral, Linspace, Quad, Rows, RunningQuad, Status};

use crate::support::{assert_close, uniform};

crate::tests!(fn(&Device);
    each_point_agrees_with_its_own_integral,
    a_long_line_keeps_its_tolerance_where_it_crosses_zero,
    dense_lines_agree_with_sparse_ones,
    a_failure_spoils_only_the_points_beyond_it,
    a_principal_value_goes_on_past_points_on_its_poles,
    in_log_space,
    bad_points_are_refused,
);

fn along(device: &Device, definition: Definition, points: &[f64]) -> Vec<Integral> {
    RunningQuad::of(&definition).unwrap().run(device, &Rows::new().with("z", points).unwrap(), points.len()).unwrap()
}

fn each_point_agrees_with_its_own_integral(device: &Device) {
    let points = [&uniform(1, 40, -3.0, 6.0)[..], &[0.0, 2.0, 2.0, f64::INFINITY]].concat();
    let rows = Rows::new().across("k", &[1.0, 7.5]).unwrap().across("z", &points).unwrap();
    for (integrand, start) in [("f = exp(-k*x*x); f, f*cos(3*x)", "-inf"), ("cos(k*x)/sqrt(abs(x))", "0")] {
        let definition = Definition::new(integrand, start, "z");
        let running = RunningQuad::of(&definition).unwrap().run(device, &rows, points.len()).unwrap();
        for (running, alone) in running.iter().zip(Quad::of(&definition).unwrap().run(&Device::cpu(), &rows).unwrap()) {
            let is_near = (running.value - alone.value).abs() <= running.error + alone.error;
            assert!(running.status() == Status::Ok && is_near, "{integrand}: {running:?}, and alone {alone:?}");
        }
    }
}

fn a_long_line_keeps_its_tolerance_where_it_crosses_zero(device: &Device) {
    let points = Linspace::new(0.0, 10.0, 50_001).unwrap();
    let quad = RunningQuad::of(&Definition::new("cos(x)", "0", "z")).unwrap();
    for (at, found) in quad.run(device, &Rows::new().with("z", points).unwrap(), 50_001).unwrap().iter().enumerate() {
        let truth = points.at(at).sin();
        assert!(found.is_proved() && (found.value - truth).abs() <= found.error, "{found:?} is not {truth}");
        assert!(found.status() == Status::Ok || truth.abs() < 1e-5, "{found:?}");
    }
}

fn dense_lines_agree_with_sparse_ones(device: &Device) {
    const POINTS: usize = 4001;
    let rows = Rows::new().across("k", &[0.7, 40.0, 5.0]).unwrap();
    for (integrand, start, first, last) in [
        ("f = exp(-k*x*x); f, f*x**3", "-inf", -0.5, 2.0),
        ("exp(1j*k*x)/sqrt(x)", "0", 0.0, 3.0),
        ("abs(x - k)*x**2 + 1e3*exp(-((x - 1.23456)/1e-7)**2)", "6", 6.0, 0.0),
        ("1/(x - k)**2", "0", 0.0, 6.0),
    ] {
        let quad = RunningQuad::of(&Definition::new(integrand, start, "z")).unwrap();
        let [dense, sparse] = [POINTS, POINTS / 8 + 1].map(|count| {
            let rows = rows.clone().across("z", Linspace::new(first, last, count).unwrap()).unwrap();
            quad.run(device, &rows, count).unwrap()
        });
        let parts = quad.outputs().parts();
        let every_eighth = dense.chunks(POINTS * parts).flat_map(|line| line.chunks(parts).step_by(8).flatten());
        for (dense, sparse) in every_eighth.zip(&sparse) {
            let is_near = (dense.value - sparse.value).abs() <= dense.error + sparse.error;
            let are_alike =
                if sparse.status().is_success() { dense.is_proved() && is_near } else { dense.success().is_none() };
            assert!(are_alike, "{integrand}: {dense:?}, and sparse {sparse:?}");
        }
    }
}

fn a_failure_spoils_only_the_points_beyond_it(device: &Device) {
    let found = along(device, Definition::new("sqrt(x + 2)/(x - 1)**2", "0", "z"), &[2.0, -3.0, 0.5, -1.0, 1.5]);
    let statuses: Vec<_> = found.iter().map(Integral::status).collect();
    assert_eq!(statuses, [Status::Divergent, Status::Invalid, Status::Ok, Status::Ok, Status::Divergent]);
}

fn a_principal_value_goes_on_past_points_on_its_poles(device: &Device) {
    let definition = Definition { is_principal: true, ..Definition::new("1/((x - 1)*(x - 2))", "0", "z") };
    for points in [&[0.5, 1.5, 4.0][..], &[0.5, 1.0, 1.0, 2.0, 3.0, 5.0], &[3.0, 1.25, 1.0, -1.0, 2.0, 1.5]] {
        for (found, &z) in along(device, definition, points).iter().zip(points) {
            match (0.5 * (z - 2.0) / (z - 1.0)).abs().ln() {
                truth if truth.is_finite() => assert_close(found.success().unwrap(), truth, 1e-8),
                _ => assert_eq!(found.status(), Status::Divergent),
            }
        }
    }
}

fn in_log_space(device: &Device) {
    let points = [-2000.0, 0.0, 0.5, 3000.0];
    let found = along(device, Definition { is_log: true, ..Definition::new("x", "-inf", "z") }, &points);
    for (found, point) in found.iter().zip(points) {
        assert!((found.success().unwrap() - point).abs() <= found.error, "{found:?}");
    }
}

fn bad_points_are_refused(device: &Device) {
    let quad = RunningQuad::of(&Definition::new("x", "0", "z")).unwrap();
    let message = |points: &[f64], count| {
        quad.run(device, &Rows::new().with("z", points).unwrap(), count).unwrap_err().to_string()
    };
    assert!(message(&[1.0, f64::NAN], 2).contains("point 2 of 2 is NaN"));
    assert!(message(&[], 0).contains("needs one at least") && message(&[1.0; 3], 2).contains("lines of 2"));
}
