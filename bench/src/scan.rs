//! Sums and prefix sums of uniform values.

use warpquad::{Device, DeviceArray, Output, Prefix, Summable, Terms, Total, scan_into, sum_into};

use crate::{Seconds, timing};

/// `axis` is empty, or the length of a line and the distance between its terms.
pub fn time<T: Summable<Total = T> + Total>(device: &Device, is_sum: bool, len: usize, axis: &[usize]) -> Seconds {
    let [length, inner] = axis.try_into().unwrap_or([len, 1]);
    let shape = [len / (length * inner), length, inner];
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<T> = (0..shape.iter().product()).map(|_| T::of(random.f64())).collect();
    let add = |terms: Terms<T>, out: Output<T>| match terms.along(&shape, 1)? {
        terms if is_sum => sum_into(device, terms, out),
        terms => scan_into(device, terms, Prefix::Inclusive, out),
    };
    let results = if is_sum { values.len() / length } else { values.len() };
    let (seconds, found) = if let Device::Gpu(gpu) = device {
        let (values, mut out) = (DeviceArray::from_slice(gpu, &values)?, DeviceArray::zeros(gpu, results)?);
        (timing::median(device, || add((&values).into(), (&mut out).into()))?, out.to_vec()?)
    } else {
        let mut out = vec![T::default(); results];
        (timing::median(device, || add((&values).into(), (&mut out).into()))?, out)
    };

    for line in 0..values.len() / length {
        let is_near = |found: T, sum: f64| (found.to_f64() - sum).abs() <= 1e-7 * sum;
        let mut sum = 0.0;
        for at in (0..length).map(|position| (line / inner * length + position) * inner + line % inner) {
            sum += values[at].to_f64();
            assert!(is_sum || is_near(found[at], sum), "a wrong prefix at {at}");
        }
        assert!(!is_sum || is_near(found[line], sum), "a wrong sum of line {line}");
    }
    Ok(seconds)
}
