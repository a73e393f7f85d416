//! Keeps the uniform f32 values that lie below a threshold.

use warpquad::{Device, DeviceArray, Rows, Selection};

use crate::{Seconds, timing};

pub fn time(device: &Device, share: f64, len: usize) -> Seconds {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f32> = (0..len).map(|_| random.f32()).collect();
    let selection = Selection::<f32>::column(&format!("x < {share}"), "x")?;
    let (seconds, found) = if let Device::Gpu(gpu) = device {
        let (values, mut out) = (DeviceArray::from_slice(gpu, &values)?, DeviceArray::zeros(gpu, len)?);
        let (rows, mut count) = (Rows::new().with("x", &values)?, DeviceArray::zeros(gpu, 1)?);
        let seconds = timing::median(device, || selection.launch(device, &rows, &mut out, &mut count))?;
        (seconds, out.to_vec()?[..count.to_vec()?[0] as usize].to_vec())
    } else {
        // NumPy's mask allocates its result, so ours does too.
        let (rows, mut found) = (Rows::new().with("x", &values)?, Vec::new());
        (timing::median(device, || selection.run(device, &rows).map(|kept| found = kept))?, found)
    };
    assert!(found.into_iter().eq(values.into_iter().filter(|&value| f64::from(value) < share)), "a wrong selection");
    Ok(seconds)
}
