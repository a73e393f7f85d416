use std::fmt::Debug;

use bytemuck::bytes_of;
use fastrand::Rng;
use warpquad::{Device, Element, FixedQuad, Rows};

/// The formula at each row: one node on [0, 1] has weight 1, and x is 0.5.
pub fn evaluate(device: &Device, formula: &str, rows: &Rows) -> Vec<f64> {
    FixedQuad::new(formula, "0", "1", 1).unwrap().run(device, rows).unwrap()
}

pub fn evaluate_pairs(device: &Device, formula: &str, pairs: &[(f64, f64)]) -> Vec<f64> {
    let (a, b): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    evaluate(device, formula, &Rows::new().with("a", &a).unwrap().with("b", &b).unwrap())
}

/// How many doubles apart two values are. A NaN or an infinity matches only its own kind.
pub fn ulps(a: f64, b: f64) -> u64 {
    let rank = |value: f64| value.abs().to_bits() as i128 * if value < 0.0 { -1 } else { 1 };
    match (a.is_finite() && b.is_finite(), a == b || (a.is_nan() && b.is_nan())) {
        (_, true) => 0,
        (true, _) => rank(a).abs_diff(rank(b)) as u64,
        _ => u64::MAX,
    }
}

/// The rows of a reference file, after `skip` lines.
pub fn numbers(text: &str, skip: usize) -> Vec<Vec<f64>> {
    text.lines().skip(skip).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

#[track_caller]
pub fn assert_within(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    if let Some(at) = (0..found.len()).find(|&at| !((found[at] - expected[at]).abs()..).contains(&tolerance)) {
        panic!("at {at} of {}, {:e} is not {:e} within {tolerance:e}", found.len(), found[at], expected[at]);
    }
}

pub fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * random.f64()
}

pub fn uniform(seed: u64, count: usize, low: f64, high: f64) -> Vec<f64> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|_| between(&mut random, low, high)).collect()
}

#[track_caller]
pub fn assert_same_bits<T: Element + Debug>(found: &[T], expected: &[T], context: &str) {
    assert_eq!(found.len(), expected.len(), "{context}");
    if let Some(at) = (0..found.len()).find(|&at| bytes_of(&found[at]) != bytes_of(&expected[at])) {
        panic!("{context}: at {at} of {}, {:?} is not {:?}", found.len(), found[at], expected[at]);
    }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "{found:e} is not {expected:e} within {relative:e}");
}

/// The same device with its work shared out in other ways.
pub fn rearranged(device: &Device) -> Vec<Device> {
    match device {
        Device::Gpu(gpu) => [1 << 12, 1 << 16].map(|bytes| Device::Gpu(gpu.with_chunk_bytes(bytes))).into(),
        Device::Cpu(cpu) | Device::Auto(cpu) => {
            [1, 3, 7].map(|threads| Device::Cpu(cpu.clone().with_threads(threads).unwrap())).into()
        }
    }
}

/// Values at which functions change their ways, with both signs.
pub fn special_values() -> Vec<f64> {
    let sizes =
        [0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, 1e-200, 1e-20, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0, 171.5];
    let large =
        [708.0, 709.5, 710.0, 745.0, 746.0, 1024.0, 1e10, 9007199254740991.0, 1e22, 1e155, f64::MAX, f64::INFINITY];
    let beside_one = [1f64.next_down(), 1f64.next_up(), f64::NAN];
    [&sizes[..], &large, &beside_one].concat().into_iter().flat_map(|size| [size, -size]).collect()
}
