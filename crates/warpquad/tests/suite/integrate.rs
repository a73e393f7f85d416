use warpquad::{Device, FixedQuad, Linspace, Rows};

use crate::{
    rule,
    support::{assert_close, assert_same_bits, evaluate, rearranged, uniform},
};

crate::tests!(fn(&Device);
    exp_gives_the_exact_sum_and_then_the_integral,
    limits_are_formulas_of_the_row,
    a_bad_row_harms_no_other,
    bits_ignore_the_batch_and_its_arrangement,
    bits_ignore_how_the_nodes_are_shared_out,
    bits_ignore_whether_the_rows_share_their_range,
    arithmetic_has_the_same_bits_on_every_device,
    a_grid_matches_its_expansion,
    columns_hold_any_element_type,
);

fn one(device: &Device, integrand: &str, lower: &str, upper: &str, nodes: usize) -> f64 {
    FixedQuad::new(integrand, lower, upper, nodes).unwrap().run(device, &Rows::new()).unwrap()[0]
}

fn exp_gives_the_exact_sum_and_then_the_integral(device: &Device) {
    let five = rule::reference().into_iter().filter(|line| line.0 == 5);
    let exact_sum: f64 = five.map(|(_, _, node, weight)| 3.0 * weight * (3.0 * node).exp()).sum();
    assert_close(one(device, "exp(x)", "-3", "3", 5), exact_sum, 1e-15);
    for nodes in [64, 1600, 1_000_000] {
        assert_close(one(device, "exp(x)", "-3", "3", nodes), 20.0357498548198, 1e-14);
    }
}

fn limits_are_formulas_of_the_row(device: &Device) {
    let rows = Rows::new().with("a", &[1.0, -2.0, 0.0]).unwrap().with("b", 3.0).unwrap();
    let found = FixedQuad::new("x**3/x", "-a", "a*b", 2).unwrap().run(device, &rows).unwrap();
    assert_close(found[0], 28.0 / 3.0, 1e-15);
    assert_close(found[1], -224.0 / 3.0, 1e-15);
    assert_eq!(found[2], 0.0);
    assert_close(one(device, "7", "1", "3", 300), 14.0, 1e-15);
    assert_close(one(device, "1e308", "0", "1", 4), 1e308, 1e-15);
}

fn a_bad_row_harms_no_other(device: &Device) {
    let (a, b) = ([1.0, f64::NAN, 9e9, 1.0, 1.0, -9e9, 1.0], [1.0, 1.0, 1.0, f64::INFINITY, f64::NAN, 1.0, 1.0]);
    let rows = Rows::new().with("a", &a).unwrap().with("b", &b).unwrap();
    for nodes in [8, 3000] {
        let quad = FixedQuad::new("exp(a*x)", "0", "b", nodes).unwrap();
        let (found, alone) = (quad.run(device, &rows).unwrap(), quad.run(device, &rows.slice(0..1)).unwrap()[0]);
        assert_eq!([found[0], found[2], found[5], found[6]], [alone, f64::INFINITY, 0.0, alone]);
        assert!(found[1].is_nan() && !found[3].is_finite() && found[4].is_nan());
    }
}

fn bits_ignore_the_batch_and_its_arrangement(device: &Device) {
    // Some rows take the unusual paths of exp, sin and pow.
    let (a, b) = (uniform(1, 9000, -30.0, 1.0), uniform(2, 9000, 0.0, 6.0));
    let rows = Rows::new().with("a", &a).unwrap().with("b", &b).unwrap();
    for integrand in ["exp(a*x*30)", "sin(x*100**b) + log(x)*(x*1e-307)**(b/9)"] {
        let quad = FixedQuad::new(integrand, "0", "b/6", 5).unwrap();
        let whole = quad.run(device, &rows).unwrap();
        for device in rearranged(device).iter().chain([device]) {
            assert_same_bits(&quad.run(device, &rows).unwrap(), &whole, "rearranged");
            for len in [1, 8, 32, 64, 128, 256, 512, 1024, 2048, 4096].into_iter().flat_map(|edge| edge - 1..=edge + 1)
            {
                let part = 3..3 + len;
                assert_same_bits(&quad.run(device, &rows.slice(part.clone())).unwrap(), &whole[part], "a slice");
            }
        }
    }
}

/// Few rows spread their nodes over lanes and threads; many rows do not.
fn bits_ignore_how_the_nodes_are_shared_out(device: &Device) {
    let (many, device) = match device {
        Device::Cpu(cpu) => (70, &Device::Cpu(cpu.clone().with_threads(1).unwrap())),
        _ => (300_000, device),
    };
    let a = uniform(3, many, -3.0, 3.0);
    let rows = Rows::new().with("a", &a).unwrap();
    for nodes in [32, 64, 256, 512, 1024, 2048].into_iter().flat_map(|edge| edge - 1..=edge + 1).chain([5000]) {
        let quad = FixedQuad::new("exp(a*x)*(x - a)", "-1", "a", nodes).unwrap();
        let whole = quad.run(device, &rows).unwrap();
        for device in rearranged(device) {
            for part in [0..1, 5..8, 9..60] {
                let context = format!("{nodes} nodes");
                assert_same_bits(&quad.run(&device, &rows.slice(part.clone())).unwrap(), &whole[part], &context);
            }
        }
    }
}

/// With one range for all rows, a CPU finds what ignores the row once for each node.
fn bits_ignore_whether_the_rows_share_their_range(device: &Device) {
    let (a, ones) = (uniform(4, 5001, 0.5, 3.0), vec![1.0; 5001]);
    let rows = Rows::new().with("a", &a).unwrap().with("c", 0.3).unwrap();
    let both = [rows.clone().with("b", 1.0).unwrap(), rows.with("b", &ones).unwrap()];
    for integrand in [
        "exp(a*x)",
        "a*x",
        "a*sin(x)/(a + x)",
        "a - x, x - a, (x + a)*x, a",
        "sin(c*x)*log(a) - exp(x*sqrt(a))/(a*a + cos(x))",
        "x",
    ] {
        // A cheap integrand takes two nodes at once, if that leaves none over.
        for nodes in [40, 41] {
            let quad = FixedQuad::new(integrand, "0", "b", nodes).unwrap();
            let [shared, apart] = both.each_ref().map(|rows| quad.run(device, rows).unwrap());
            assert_same_bits(&shared, &apart, integrand);
        }
    }
}

fn arithmetic_has_the_same_bits_on_every_device(device: &Device) {
    let rows = Rows::new().with("a", Linspace::new(0.1, 7.0, 33).unwrap()).unwrap();
    let own_functions = "sin(a*x) + cos(x)*log(a + x)*x**a";
    let integrands = ["exp(-150*x)*sqrt(x)/(a + x*x)", own_functions];
    for integrand in &integrands[..if matches!(device, Device::Gpu(_)) { 1 } else { 2 }] {
        let quad = FixedQuad::new(integrand, "0", "a", 2100).unwrap();
        assert_same_bits(&quad.run(device, &rows).unwrap(), &quad.run(&Device::cpu(), &rows).unwrap(), integrand);
    }
}

fn a_grid_matches_its_expansion(device: &Device) {
    let (a, c) = (uniform(4, 5, 0.0, 1.0), uniform(5, 301, 0.0, 1.0));
    let b = Linspace::new(0.1, 0.7, 7).unwrap();
    let grid =
        Rows::new().across("a", &a).unwrap().across("b", b).unwrap().across("d", 2.0).unwrap().across("c", &c).unwrap();
    let mut expected = Vec::new();
    for a in &a {
        for b in (0..6).map(|k| f64::from(k) * ((0.7 - 0.1) / 6.0) + 0.1).chain([0.7]) {
            expected.extend(c.iter().map(|c| (a + b * c) / 2.0));
        }
    }
    for device in rearranged(device).iter().chain([device]) {
        for part in [0..grid.len(), 300..302, 2000..9000, 17..17] {
            assert_same_bits(&evaluate(device, "(a + b*c)/d", &grid.slice(part.clone())), &expected[part], "grid");
        }
    }
    let axis = Linspace::new(0.0, 1048575.0, 1 << 20).unwrap();
    let vast = Rows::new().across("a", axis).unwrap().across("b", axis).unwrap();
    let start = vast.len() - (1 << 20) - 2;
    let numbers: Vec<_> = (start..start + 5).map(|row| row as f64).collect();
    assert_eq!(evaluate(device, "a*2**20 + b", &vast.slice(start..start + 5)), numbers);
}

fn columns_hold_any_element_type(device: &Device) {
    let rows = Rows::new().with("a", &[0.5f32]).unwrap().with("b", &[-3i32]).unwrap().with("c", &[u32::MAX]).unwrap();
    let rows = rows.with("d", &[-(1i64 << 40)]).unwrap().with("e", &[1u64 << 63]).unwrap();
    assert_eq!(evaluate(device, "a + b + c + d + e/2**62", &rows), [4294967295.0 - 1099511627776.0 - 0.5]);
}
