use fastrand::Rng;
use warpquad::{Axis, Device, Error, Moments, Places, Reconstruction, Sampling, Strided, legendre};

use crate::support::{assert_same_bits, assert_within, numbers, rearranged};

crate::tests!(fn(&Device);
    a_small_image_matches_exact_fractions,
    every_shape_matches_plain_sums,
    an_image_ignores_the_rest_of_its_batch,
    a_view_has_the_bits_of_its_copy,
    a_small_image_has_the_same_bits_among_thousands,
    solving_returns_every_pixel,
    the_series_averages_over_pixels_of_any_size,
    normalized_moments_ignore_position_and_size,
    impossible_jobs_are_refused,
);

fn random_pixels(seed: u64, count: usize) -> Vec<u8> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|_| random.u8(..)).collect()
}

fn widened(pixels: &[u8]) -> Vec<f64> {
    pixels.iter().copied().map(f64::from).collect()
}

fn a_small_image_matches_exact_fractions(device: &Device) {
    let image = numbers(include_str!("../data/small_image.csv"), 0).concat();
    let exact: Vec<f64> =
        numbers(include_str!("../data/small_image_moments.csv"), 1).iter().map(|line| line[2]).collect();
    let moments = Moments::new(&[12, 17], 20).unwrap();
    assert_within(&moments.run(device, &image).unwrap(), &exact, 255e-13);
    assert_within(
        &moments.run(device, &image.iter().map(|&value| value as u8).collect::<Vec<_>>()).unwrap(),
        &exact,
        255e-13,
    );
    assert_within(
        &moments.run(device, &image.iter().map(|&value| value as f32).collect::<Vec<_>>()).unwrap(),
        &exact,
        255e-13,
    );
    let deep = moments.run(device, &image.iter().map(|&value| value as u16 * 257).collect::<Vec<_>>()).unwrap();
    assert_within(&deep, &exact.iter().map(|value| value * 257.0).collect::<Vec<_>>(), 65535e-13);
}

/// One axis at a time, unfolded and in place.
fn plain_moments(mut values: Vec<f64>, shape: &[usize], order: usize) -> Vec<f64> {
    let mut inner = 1;
    for &len in shape.iter().rev() {
        let means = legendre(&Device::cpu(), order, Places::Pixels(len, Sampling::Exact)).unwrap();
        let moment = |slab: &[f64], n: usize, at: usize| {
            (0..len).map(|k| slab[k * inner + at] * means[n * len + k]).sum::<f64>() * (2 * n + 1) as f64 / len as f64
        };
        values = values
            .chunks(len * inner)
            .flat_map(|slab| (0..(order + 1) * inner).map(move |to| moment(slab, to / inner, to % inner)))
            .collect();
        inner *= order + 1;
    }
    values
}

fn every_shape_matches_plain_sums(device: &Device) {
    let cases: [(&[usize], usize); 9] = [
        (&[1, 1], 0),
        (&[5], 3),
        (&[2, 63], 1),
        (&[64, 64], 16),
        (&[33, 80], 70),
        (&[35, 528], 40),
        (&[515, 31], 64),
        (&[5, 6, 7], 8),
        (&[16, 3, 32], 2),
    ];
    for (shape, order) in cases {
        let pixels = random_pixels(1, 3 * shape.iter().product::<usize>());
        let (moments, expected) = (Moments::new(shape, order).unwrap(), plain_moments(widened(&pixels), shape, order));
        assert_within(&moments.run(device, &pixels).unwrap(), &expected, 2e-11);
        assert_within(&moments.run(device, &widened(&pixels)).unwrap(), &expected, 2e-11);
    }
}

fn an_image_ignores_the_rest_of_its_batch(device: &Device) {
    for (shape @ [height, width], count, order) in
        [([9, 16], 9000, 4), ([20, 512], if matches!(device, Device::Gpu(_)) { 900 } else { 30 }, 17)]
    {
        let (size, each) = (height * width, (order + 1) * (order + 1));
        let mut pixels: Vec<f32> =
            random_pixels(2, count * size).into_iter().map(|value| f32::from(value) / 3.0).collect();
        pixels[size + 7] = f32::NAN;
        let moments = Moments::new(&shape, order).unwrap();
        let whole = moments.run(device, &pixels).unwrap();
        assert!(whole[each..2 * each].iter().all(|value| value.is_nan()));
        for device in rearranged(device).iter().chain([device]) {
            for part in [0..1, 2..5, count - 20..count, 3..3] {
                let found = moments.run(device, &pixels[part.start * size..part.end * size]).unwrap();
                assert_same_bits(&found, &whole[part.start * each..part.end * each], "a part of the batch");
            }
        }
    }
}

fn a_view_has_the_bits_of_its_copy(device: &Device) {
    const SHAPE: [usize; 3] = [5, 70, 131];
    let (pixels, moments) = (random_pixels(3, 200_000), Moments::new(&SHAPE[1..], 6).unwrap());
    // In order, transposed, cropped, one of three channels, upside down, and one image five times.
    let views = [[9170, 131, 1], [9170, 1, 70], [20_000, 200, 1], [27_510, 393, 3], [9170, -131, 1], [0, 131, 1]];
    for (origin, strides) in (10_000..).zip(views) {
        let axes: [_; 3] = std::array::from_fn(|at| Axis { len: SHAPE[at], stride: strides[at] });
        let along = |places: Vec<isize>, axis: &Axis| {
            Vec::from_iter(
                places.iter().flat_map(|place| (0..axis.len as isize).map(move |at| place + at * axis.stride)),
            )
        };
        let copy =
            Vec::from_iter(axes.iter().fold(vec![origin as isize], along).into_iter().map(|at| pixels[at as usize]));
        let mut found = vec![0.0; SHAPE[0] * 49];
        moments.run_view_into(device, Strided::new(&pixels, origin, &axes).unwrap(), &mut found).unwrap();
        assert_same_bits(&found, &moments.run(device, &copy).unwrap(), "a view");
    }
}

/// A GPU takes many small images through both axes at once, and a few through one axis at a time.
fn a_small_image_has_the_same_bits_among_thousands(device: &Device) {
    for (shape @ [height, width], order) in [([64, 64], 16), ([28, 28], 9), ([33, 5], 0), ([1, 70], 31), ([131, 3], 2)]
    {
        let (size, each) = (height * width, (order + 1) * (order + 1));
        let count = if matches!(device, Device::Gpu(_)) { (1 << 23) / size.max(each) + 1 } else { 31 };
        let (pixels, moments) = (random_pixels(3, count * size), Moments::new(&shape, order).unwrap());
        let whole = moments.run(device, &pixels).unwrap();
        for image in (0..count).step_by(count / 20).chain([count - 1]) {
            let (own, found) = (&pixels[image * size..][..size], &whole[image * each..][..each]);
            assert_within(found, &plain_moments(widened(own), &shape, order), 2e-11);
            assert_same_bits(found, &moments.run(device, own).unwrap(), "an image alone");
        }
        let series = Reconstruction::series(&[order; 2], &shape).unwrap();
        let (drawn, last) = (series.run(device, &whole).unwrap(), &whole[(count - 1) * each..]);
        assert_same_bits(&drawn[(count - 1) * size..], &series.run(device, last).unwrap(), "a series alone");
    }
}

fn solving_returns_every_pixel(device: &Device) {
    // Emulated fused multiply-adds would take minutes over the largest.
    let is_slow = matches!(device, Device::Cpu(cpu) if cpu.simd().starts_with("SSE"));
    let shapes: [&[usize]; 5] =
        [&[1, 1], &[2, 3], &[31, 12], &[4, 9, 5], if is_slow { &[64, 64] } else { &[512, 512] }];
    for shape in shapes {
        let (pixels, order) =
            (random_pixels(3, shape.iter().product()), Reconstruction::order_to_solve(*shape.iter().max().unwrap()));
        let moments = Moments::new(shape, order).unwrap().run(device, &pixels).unwrap();
        let solver = Reconstruction::solve(device, &vec![order; shape.len()], shape).unwrap();
        assert_within(&solver.run(device, &moments).unwrap(), &widened(&pixels), 1e-10);
    }
    assert!(Reconstruction::solve(device, &[804; 2], &[512; 2]).unwrap_err().to_string().contains("order 805"));
}

/// f = 5 + 2x + 3 y P_2(x), where the mean of P_2 over [a, b] is (a² + ab + b² - 1) / 2.
fn the_series_averages_over_pixels_of_any_size(device: &Device) {
    for [height, width] in [[1, 1], [3, 4], [50, 301]] {
        let edge = |at: usize, len: usize| 2.0 * at as f64 / len as f64 - 1.0;
        let pixel = |at: usize| {
            let (y, a, b) =
                (edge(2 * (at / width) + 1, 2 * height), edge(at % width, width), edge(at % width + 1, width));
            5.0 + (a + b) + 1.5 * y * (a * a + a * b + b * b - 1.0)
        };
        let found = Reconstruction::series(&[1, 2], &[height, width])
            .unwrap()
            .run(device, &[5.0, 2.0, 0.0, 0.0, 0.0, 3.0])
            .unwrap();
        assert_within(&found, &(0..height * width).map(pixel).collect::<Vec<_>>(), 1e-14);
    }
}

fn normalized_moments_ignore_position_and_size(device: &Device) {
    let shape = random_pixels(4, 5 * 7);
    let placed = |[height, width]: [usize; 2], [top, left]: [usize; 2], scale: usize| {
        let mut image = vec![0; height * width];
        for at in 0..35 * scale * scale {
            let (row, column) = (at / (7 * scale), at % (7 * scale));
            image[(top + row) * width + left + column] = shape[row / scale * 7 + column / scale];
        }
        Moments::new(&[height, width], 12).unwrap().run_normalized(device, &image).unwrap()
    };
    let tight = placed([5, 7], [0, 0], 1);
    assert_within(&placed([40, 30], [31, 2], 1), &tight, 1e-11);
    assert_within(&placed([33, 64], [1, 40], 3), &tight, 1e-10);
    assert!(tight[1].abs() < 1e-12 && tight[13].abs() < 1e-12, "the centroid is at the origin");

    // A shape that fills a square about its centroid is left as it is.
    let (moments, ring) = (Moments::new(&[3, 3], 6).unwrap(), [1u8, 2, 1, 2, 0, 2, 1, 2, 1]);
    assert_within(&moments.run_normalized(device, &ring).unwrap(), &moments.run(device, &ring).unwrap(), 1e-14);
    for bad in [0.0, -1.0, f64::NAN] {
        let images = [&widened(&ring)[..], &[bad; 9]].concat();
        assert!(matches!(moments.run_normalized(device, &images), Err(Error::NoShape { image: 1 })));
    }
}

fn impossible_jobs_are_refused(device: &Device) {
    for (shape, order) in [(&[4usize, 4][..], 100_001), (&[4, 4], 40_000), (&[1 << 20, 1 << 20], 1), (&[4, 4, 4], 1024)]
    {
        assert!(Moments::new(shape, order).unwrap_err().to_string().contains("the limit is"));
    }
    assert!(Moments::new(&[0, 4], 1).is_err() && Moments::new(&[2; 4], 1).is_err());
    assert!(
        Moments::new(&[2, 2], 1)
            .unwrap()
            .run(device, &[0u8; 6])
            .unwrap_err()
            .to_string()
            .contains("not whole arrays of 4")
    );
}
