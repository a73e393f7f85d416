//! Moments of random 8-bit images, and the subsampled table.

use warpquad::{Device, DeviceArray, Moments, Places, Sampling, legendre, legendre_into};

use crate::{Seconds, timing};

pub fn time(device: &Device, images: usize, side: usize, order: usize) -> Seconds {
    let (mut pixels, each) = (vec![0u8; images * side * side], (order + 1) * (order + 1));
    fastrand::Rng::with_seed(1).fill(&mut pixels);
    let moments = Moments::new(&[side, side], order)?;
    let (seconds, found) = if let Device::Gpu(gpu) = device {
        let (pixels, mut out) = (DeviceArray::from_slice(gpu, &pixels)?, DeviceArray::zeros(gpu, images * each)?);
        (timing::median(device, || moments.run_into(device, &pixels, &mut out))?, out.to_vec()?)
    } else {
        let mut out = vec![0.0; images * each];
        (timing::median(device, || moments.run_into(device, &pixels, &mut out))?, out)
    };

    let means = legendre(&Device::cpu(), order, Places::Pixels(side, Sampling::Exact))?;
    for (image, p, q) in [(0, 0, 0), (images / 2, order, 1), (images - 1, order - 1, order)] {
        let terms = pixels[image * side * side..][..side * side].iter().enumerate();
        let sum: f64 = terms
            .map(|(at, &pixel)| f64::from(pixel) * means[p * side + at / side] * means[q * side + at % side])
            .sum();
        let plain = sum * ((2 * p + 1) * (2 * q + 1)) as f64 / (side * side) as f64;
        assert!((found[image * each + p * (order + 1) + q] - plain).abs() < 1e-9, "a wrong moment");
    }
    Ok(seconds)
}

pub fn time_table(device: &Device) -> Seconds {
    let Device::Gpu(gpu) = device else { return Err("the table is timed on the GPU".into()) };
    let places = Places::Pixels(1024, Sampling::Subsamples { count: 23, right_ends: true, sum: true });
    let mut out = DeviceArray::zeros(gpu, 41 * 1024)?;
    let seconds = timing::median(device, || legendre_into(device, 40, places, &mut out))?;
    let expected = legendre(&Device::cpu(), 40, places)?;
    assert!(
        out.to_vec()?.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-12),
        "a wrong table"
    );
    Ok(seconds)
}
