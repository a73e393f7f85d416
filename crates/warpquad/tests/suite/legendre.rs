use warpquad::{Device, MAX_ORDER, Places, Rule, Sampling, legendre};

use crate::support::{assert_same_bits, assert_within, numbers, uniform};

crate::tests!(fn(&Device);
    values_match_the_reference_right_beside_the_ends,
    the_published_table_is_reproduced,
    subsamples_are_values_at_their_points,
    exact_means_match_quadrature_however_narrow_the_pixel,
    tables_past_the_limits_are_refused,
);

fn values_match_the_reference_right_beside_the_ends(device: &Device) {
    let reference = numbers(include_str!("../data/legendre_values.csv"), 1);
    let points: Vec<f64> = reference.iter().take_while(|line| line[0] == 0.0).map(|line| line[1]).collect();
    let table = legendre(device, 10_000, &points).unwrap();
    let value =
        |line: &Vec<f64>| table[line[0] as usize * points.len() + points.iter().position(|&x| x == line[1]).unwrap()];
    assert_within(
        &reference.iter().map(value).collect::<Vec<_>>(),
        &reference.iter().map(|line| line[2]).collect::<Vec<_>>(),
        1e-12,
    );

    let many = uniform(1, 1000, -1.0, 1.0);
    assert_same_bits(
        &legendre(device, 70, &many).unwrap(),
        &legendre(&Device::cpu(), 70, &many).unwrap(),
        "on every device",
    );
    assert_eq!(legendre(device, 2, &[-3i32]).unwrap(), [1.0, -3.0, 13.0]);
    assert_eq!(legendre(device, 2, &[0f64; 0]).unwrap(), []);
}

fn the_published_table_is_reproduced(device: &Device) {
    let table =
        legendre(device, 40, Places::Pixels(1024, Sampling::Subsamples { count: 23, right_ends: true, sum: true }))
            .unwrap();
    let first_pixels: Vec<f64> = table.chunks(1024).flat_map(|row| row[..4].to_vec()).collect();
    for (text, tolerance) in [
        (include_str!("../data/subsampled_table.csv"), 5.1e-5),
        (include_str!("../data/subsampled_table_exact.csv"), 1e-11),
    ] {
        assert_within(
            &first_pixels,
            &numbers(text, 1).iter().flat_map(|line| line[1..].to_vec()).collect::<Vec<_>>(),
            tolerance,
        );
    }
}

fn subsamples_are_values_at_their_points(device: &Device) {
    for (pixels, count, order) in [(1, 1, 0), (5, 32, 31), (300, 33, 32), (7, 100, 70)] {
        for (right_ends, offset) in [(false, 0.5), (true, 1.0)] {
            let points: Vec<f64> =
                (0..pixels * count).map(|at| 2.0 * (at as f64 + offset) / (pixels * count) as f64 - 1.0).collect();
            let values = legendre(&Device::cpu(), order, &points).unwrap();
            let means: Vec<f64> = values.chunks(count).map(|pixel| pixel.iter().sum::<f64>() / count as f64).collect();
            let sampling = Sampling::Subsamples { count, right_ends, sum: false };
            assert_within(&legendre(device, order, Places::Pixels(pixels, sampling)).unwrap(), &means, 1e-13);
        }
    }
}

/// A rule of n/2 + 1 nodes integrates P_n exactly. The tolerance is what rounding its nodes costs beside ±1.
fn exact_means_match_quadrature_however_narrow_the_pixel(device: &Device) {
    for (pixels, order, tolerance) in [(1, 9, 1e-15), (17, 200, 1e-13), (300, 41, 1e-13), (1_000_003, 5, 4e-15)] {
        let (table, rule) = (
            legendre(device, order, Places::Pixels(pixels, Sampling::Exact)).unwrap(),
            Rule::new(order / 2 + 1).unwrap(),
        );
        for pixel in (0..pixels).step_by(pixels.div_ceil(300)).chain([pixels / 2, pixels - 1]) {
            let points: Vec<f64> = rule
                .pairs()
                .iter()
                .map(|(node, _)| ((2 * pixel + 1) as f64 - pixels as f64 + node) / pixels as f64)
                .collect();
            let values = legendre(&Device::cpu(), order, &points).unwrap();
            let mean =
                |values: &[f64]| values.iter().zip(rule.pairs()).map(|(value, (_, weight))| value * weight / 2.0).sum();
            let column: Vec<f64> = table[pixel..].iter().step_by(pixels).copied().collect();
            assert_within(&column, &values.chunks(points.len()).map(mean).collect::<Vec<_>>(), tolerance);
        }
    }
}

fn tables_past_the_limits_are_refused(device: &Device) {
    let subsamples = |count| Sampling::Subsamples { count, right_ends: false, sum: false };
    for (order, pixels, sampling) in [
        (MAX_ORDER + 1, 1, Sampling::Exact),
        (1, usize::MAX, Sampling::Exact),
        (1, 1, subsamples(0)),
        (1, 1, subsamples(10_001)),
    ] {
        assert!(
            legendre(device, order, Places::Pixels(pixels, sampling)).unwrap_err().to_string().contains("the limit is")
        );
    }
}
