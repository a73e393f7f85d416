//! Integrals of exp(a*x) on [-3, 3].

use warpquad::{Device, DeviceArray, FixedQuad, Rows, Rule};

use crate::{Seconds, timing};

pub fn time(device: &Device, nodes: usize, rows: usize) -> Seconds {
    let mut random = fastrand::Rng::with_seed(1);
    let slopes: Vec<f64> = (0..rows).map(|_| 0.5 + random.f64()).collect();
    let quad = FixedQuad::new("exp(a*x)", "-3", "3", nodes)?;
    let (seconds, values) = if let Device::Gpu(gpu) = device {
        let (slopes, mut out) = (DeviceArray::from_slice(gpu, &slopes)?, DeviceArray::zeros(gpu, rows)?);
        let rows = Rows::new().with("a", &slopes)?;
        (timing::median(device, || quad.run_into(device, &rows, &mut out))?, out.to_vec()?)
    } else {
        let mut out = vec![0.0; rows];
        let rows = Rows::new().with("a", &slopes)?;
        (timing::median(device, || quad.run_into(device, &rows, &mut out))?, out)
    };

    let rule = Rule::new(nodes)?;
    for (a, value) in slopes.iter().zip(values) {
        let truth = match nodes {
            ..64 => rule.pairs().iter().map(|(node, weight)| 3.0 * weight * (3.0 * a * node).exp()).sum(),
            _ => 2.0 * (3.0 * a).sinh() / a,
        };
        assert!((value / truth - 1.0).abs() < 1e-14, "a wrong integral at a = {a}");
    }
    Ok(seconds)
}
