//! `warpquad reconstruct`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use warpquad::{Device, ElementType, Moments, Reconstruction};

use super::Outcome;
use crate::{
    input::{
        image::{self, COLOURS},
        moments::{MomentSets, corner_places},
        shape::checked_size,
    },
    options::{self, Common, Dialect},
    output::{Destination, Images},
    progress::Progress,
};

#[derive(Args)]
pub struct Arguments {
    /// Moments as `warpquad moments` writes them. Any that are left out count as 0
    pub moments: PathBuf,
    /// Width and height, or for a volume WxHxD
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Size,
    /// Recover the original pixels. This needs the original's size, and an order of at least π/2 times its side
    #[arg(long)]
    solve: bool,
    /// Print the peak signal-to-noise ratio (PSNR) against this image
    #[arg(long, value_name = "IMAGE")]
    pub compare: Option<PathBuf>,
    /// The bit depth of a PNG [default: 8, or 16 if the values need it]
    #[arg(long, value_parser = ["8", "16"])]
    bits: Option<String>,
}

/// With the slowest axis first.
#[derive(Clone)]
struct Size(Vec<usize>);

fn size(text: &str) -> Result<Size, String> {
    let shape = text.rsplit(['x', 'X', '×']).map(options::count).collect::<Result<Vec<_>, _>>()?;
    if matches!(shape.len(), 2 | 3) && !shape.contains(&0) {
        Ok(Size(shape))
    } else {
        Err("write WxH, such as 640x480".into())
    }
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let (mut progress, Size(shape)) = (Progress::new(common), &arguments.size);
    checked_size(shape)?;
    let sets = MomentSets::read(&arguments.moments, shape.len(), common.dialect)?;
    checked_size(&[&[sets.names.len()], &shape[..]].concat())?;
    let original = arguments
        .compare
        .as_deref()
        .map(|path| Original::read(path, common.dialect, shape, sets.names.len()))
        .transpose()?;
    let orders: Vec<usize> = sets.shape.iter().map(|len| len - 1).collect();
    progress.lap("read");
    let device = common.device()?.for_work(Reconstruction::core_seconds(&orders, shape, arguments.solve)?);
    progress.name_device(&device);

    let values = match arguments.solve {
        true => solve(&device, &sets, shape)?,
        false => Reconstruction::series(&orders, shape)?.run(&device, &sets.values)?,
    };
    progress.lap("compute");

    let needs_depth =
        original.as_ref().map_or(exceeds_8_bits(&values, arguments.solve), |original| original.peak > 255.0);
    let is_deep = arguments.bits.as_ref().map_or(needs_depth, |bits| bits == "16");
    if common.output.is_some() || original.is_none() {
        Images { shape, values: &values, are_channels: are_channels(&sets.names), is_deep }.write(common)?;
    }
    progress.lap("write");
    if let Some(original) = original {
        let mut out = Destination::open(None)?;
        out.write(format!("PSNR: {:.2} dB\n", original.psnr(&values)).as_bytes())?;
        out.finish()?;
    }
    Ok(Outcome::Done)
}

/// Moments do not record their image's depth. The series of an 8-bit image overshoots 255 at sharp edges, but not
/// twofold, and its root mean square cannot pass 255 at all.
fn exceeds_8_bits(values: &[f64], are_pixels: bool) -> bool {
    let mean_square = values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64;
    values.iter().any(|value| value.round() > if are_pixels { 255.0 } else { 510.0 })
        || mean_square.sqrt().round() > 255.0
}

fn are_channels(names: &[String]) -> bool {
    let (files, channels): (Vec<_>, Vec<_>) =
        names.iter().map(|name| name.rsplit_once(':').unwrap_or_default()).unzip();
    files.iter().all(|file| *file == files[0]) && [&COLOURS[..3], &COLOURS, &["grey", "alpha"]].contains(&&channels[..])
}

fn solve(device: &Device, sets: &MomentSets, shape: &[usize]) -> Result<Vec<f64>> {
    let needed: Vec<usize> = shape.iter().map(|&len| Reconstruction::order_to_solve(len)).collect();
    let orders: Vec<usize> = sets.shape.iter().zip(&needed).map(|(len, &needed)| needed.min(len - 1)).collect();
    let solver = Reconstruction::solve(device, &orders, shape)?;
    let part: Vec<usize> = orders.iter().map(|order| order + 1).collect();
    let (square, triangular) = (needed.iter().copied().max().unwrap_or(0), needed.iter().sum::<usize>());
    let advice = format!(
        "recovering these pixels needs every moment up to order {square}, or a triangular set of order {triangular}"
    );
    let moments = sets.complete_part(&part).with_context(|| advice.clone())?;
    let mut pixels = solver.run(device, &moments)?;

    // There are more moments than pixels, so moments of anything else leave a misfit.
    let (again, again_shape) = (Moments::new(shape, square)?.run(device, &pixels)?, vec![square + 1; shape.len()]);
    let places = corner_places(&part, &again_shape);
    for (given, again) in moments.chunks(places.len()).zip(again.chunks(again_shape.iter().product())) {
        let misfit = given.iter().zip(&places).map(|(given, &at)| (given - again[at]).abs());
        let fits = misfit.fold(0.0, f64::max) <= 1e-5 * largest_size(given);
        ensure!(fits, "no image of this size has these moments; --size must be the original's, and {advice}");
    }
    // Whole-numbered pixels come back within rounding of themselves.
    let rounding = 1e-11 * largest_size(&pixels);
    if pixels.iter().all(|value| (value - value.round()).abs() <= rounding) {
        pixels.iter_mut().for_each(|value| *value = value.round() + 0.0);
    }
    Ok(pixels)
}

fn largest_size(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).fold(0.0, f64::max)
}

struct Original {
    values: Vec<f64>,
    peak: f64,
}

impl Original {
    fn read(path: &Path, dialect: Dialect, shape: &[usize], count: usize) -> Result<Self> {
        let (mut values, mut element) = (Vec::new(), ElementType::F64);
        image::for_each_stack(&[path.into()], (shape.len(), dialect), |stack, _| {
            ensure!(
                stack.shape == shape,
                "{} has the shape {:?}, but --size gives {shape:?}",
                path.display(),
                stack.shape
            );
            element = stack.pixels.element();
            values.append(&mut stack.pixels.to_f64()?);
            Ok(())
        })?;
        let found = values.len() / shape.iter().product::<usize>();
        ensure!(found == count, "{} has {found} channel(s) or page(s), but the moments are of {count}", path.display());
        let largest = largest_size(&values);
        let peak = match element {
            ElementType::U8 => 255.0,
            ElementType::U16 => 65535.0,
            _ => [1.0, 255.0, 65535.0].into_iter().find(|&peak| largest <= peak).unwrap_or(largest),
        };
        Ok(Self { values, peak })
    }

    fn psnr(&self, other: &[f64]) -> f64 {
        let squares: f64 = self.values.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum();
        10.0 * (self.peak.powi(2) * other.len() as f64 / squares).log10()
    }
}
