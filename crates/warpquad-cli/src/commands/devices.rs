//! `warpquad devices`

use anyhow::Result;
use warpquad::{Device, Error, Gpu, GpuInfo};

use super::Outcome;
use crate::{options::Common, output::Destination};

pub fn run(common: &Common) -> Result<Outcome> {
    let mut lines = vec![Device::cpu().to_string()];
    match warpquad::gpus() {
        Ok(cards) => lines.extend(cards.iter().map(describe)),
        Err(error) => lines.push(format!("cuda: {}", unusable(error))),
    }
    let mut destination = Destination::open(common.output.as_deref())?;
    destination.write((lines.join("\n") + "\n").as_bytes())?;
    destination.finish()?;
    Ok(Outcome::Done)
}

fn describe(card: &GpuInfo) -> String {
    let GpuInfo { ordinal, name, architecture, memory, cuda_version, .. } = card;
    let state = match Gpu::new(*ordinal).and_then(|_| card.compiler()) {
        Ok(compiler) => format!("usable, with {compiler}"),
        Err(error) => unusable(error),
    };
    let (gibibytes, cuda) =
        (*memory as f64 / f64::from(1 << 30), format!("{}.{}", cuda_version / 1000, cuda_version % 1000 / 10));
    format!("cuda:{ordinal} ({name}, sm_{architecture}, {gibibytes:.1} GiB, driver for CUDA {cuda}): {state}")
}

fn unusable(error: Error) -> String {
    match error {
        Error::NoGpu(reason) => format!("not usable: {reason}"),
        other => format!("not usable: {other}"),
    }
}
