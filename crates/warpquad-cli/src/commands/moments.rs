//! `warpquad moments`

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use warpquad::{Device, ElementType, Error, Moments};

use super::{MOST_RESULTS, Outcome};
use crate::{
    input::{
        image::{self, Stack},
        moments::{ORDER_NAMES, indices_of, wide_name},
    },
    numbers::Numbers,
    options::{self, Common},
    output::Output,
    progress::Progress,
    tell,
};

#[derive(Args)]
pub struct Arguments {
    /// PNG, TIFF, JPEG, .npy or CSV files, or folders of them
    #[arg(value_name = "IMAGE", required = true)]
    pub images: Vec<PathBuf>,
    /// The highest order on each axis
    #[arg(long, value_name = "N", value_parser = options::count)]
    order: usize,
    /// Keep only the moments whose orders add up to N or less
    #[arg(long)]
    triangular: bool,
    /// Give a row for each image, in place of one for each moment
    #[arg(long)]
    wide: bool,
    /// Centre and scale each shape, so that its position and size do not matter
    #[arg(long, alias = "normalise")]
    normalize: bool,
    /// Take a 3-D array, or the pages of a TIFF, as one volume and not as a stack of images
    #[arg(long)]
    volume: bool,
}

/// Small images wait until there are this many bytes of them, so that a call to the device is worth making.
const BATCH_BYTES: usize = 8 << 20;

struct Job<'a> {
    arguments: &'a Arguments,
    common: &'a Common,
    progress: Progress,
    output: Output,
    /// The shape of one image's moments.
    orders: Vec<usize>,
    /// The places of a triangular set.
    kept: Option<Vec<usize>>,
    device: Option<Device>,
    /// Tables for the latest shape.
    prepared: Option<(Vec<usize>, Moments)>,
    images_done: usize,
    failed: Vec<String>,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let axes = 2 + usize::from(arguments.volume);
    // This refuses an order past the limits before any image is read.
    Moments::new(&vec![1; axes], arguments.order)?;
    let (orders, files) = (vec![arguments.order + 1; axes], image::expand_folders(&arguments.images)?);
    let in_triangle = |at: &usize| indices_of(*at, &orders).sum::<usize>() <= arguments.order;
    let kept: Option<Vec<_>> = arguments.triangular.then(|| (0..orders.iter().product()).filter(in_triangle).collect());
    let count = kept.as_ref().map_or(orders.iter().product(), Vec::len);
    let heading = |at: usize| match arguments.wide {
        true => wide_name(&indices_of(kept.as_ref().map_or(at, |kept| kept[at]), &orders).collect::<Vec<_>>()),
        false => ORDER_NAMES[..axes].get(at).unwrap_or(&"value").to_string(),
    };
    let header = ["image".into()].into_iter().chain((0..if arguments.wide { count } else { axes + 1 }).map(heading));
    let output = Output::open(common, header, axes + 1)?;
    let progress = Progress::new(common);
    let mut job = Job {
        arguments,
        common,
        progress,
        output,
        orders,
        kept,
        device: None,
        prepared: None,
        images_done: 0,
        failed: vec![],
    };
    job.progress.expect(Some(files.len()), "files");

    let (mut waiting, mut waiting_bytes, mut is_lone_image) =
        (Vec::<Stack>::new(), 0, arguments.images == files && files.len() == 1);
    image::for_each_stack(&files, (axes, common.dialect), |stack, files_done| {
        let differs = |other: &Stack| (&other.shape, other.pixels.element()) != (&stack.shape, stack.pixels.element());
        if waiting.first().is_some_and(differs) || waiting_bytes >= BATCH_BYTES {
            job.finish_batch(&mut waiting, files.len() as f64 / files_done.max(1) as f64)?;
            waiting_bytes = 0;
        }
        job.progress.advance(files_done);
        is_lone_image &= stack.names[0] == files[0].display().to_string();
        waiting_bytes += stack.pixels.bytes().len() + 256;
        waiting.push(stack);
        Ok(())
    })?;
    job.finish_batch(&mut waiting, 1.0)?;

    let shape = if arguments.wide {
        vec![job.images_done, count]
    } else {
        [&[job.images_done][usize::from(is_lone_image && job.images_done == 1)..], &job.orders].concat()
    };
    job.output.finish(ElementType::F64, &shape)?;
    drop(job.progress);
    let Some(first) = job.failed.first() else { return Ok(Outcome::Done) };
    tell(format_args!(
        "{} of {} images have moments that are not finite; the first is {first}",
        job.failed.len(),
        job.images_done
    ));
    Ok(Outcome::SomeFailed)
}

impl Job<'_> {
    /// Computes and writes stacks that are all alike. The whole job is about `scale` times their size.
    fn finish_batch(&mut self, stacks: &mut Vec<Stack>, scale: f64) -> Result<()> {
        let Some(shape) = stacks.first().map(|stack| stack.shape.clone()) else { return Ok(()) };
        let (names, parts): (Vec<_>, Vec<_>) = stacks.drain(..).map(|stack| (stack.names, stack.pixels)).unzip();
        let (names, pixels, size) = (names.concat(), Numbers::join(parts)?, shape.iter().product::<usize>());
        self.progress.lap("read");
        let prepared = match self.prepared.take().filter(|(own, _)| *own == shape) {
            Some(prepared) => prepared,
            None => (shape.clone(), Moments::new(&shape, self.arguments.order).with_context(|| names[0].clone())?),
        };
        let moments = &prepared.1;
        let device = match self.device.take() {
            Some(device) => device,
            None => {
                let device = self.common.device()?.for_work(scale * moments.core_seconds(names.len()));
                self.progress.name_device(&device);
                device
            }
        };
        self.progress.lap("prepare");

        let at_once = (MOST_RESULTS / self.orders.iter().product::<usize>()).max(1);
        for (names, first) in names.chunks(at_once).zip((0..).step_by(at_once)) {
            let images = pixels.array().slice(first * size..(first + names.len()) * size);
            let values = if self.arguments.normalize {
                moments.run_normalized(&device, images)
            } else {
                moments.run(&device, images)
            };
            let values = values.map_err(|error| match error {
                Error::NoShape { image } => anyhow!("{}: {error}", names[image]),
                other => other.into(),
            })?;
            self.progress.lap("compute");
            self.write(names, &values)?;
            self.progress.lap("write");
        }
        (self.device, self.prepared) = (Some(device), Some(prepared));
        Ok(())
    }

    fn write(&mut self, names: &[String], values: &[f64]) -> Result<()> {
        let (orders, kept) = (&self.orders, &self.kept);
        let each = values.len() / names.len();
        let (count, place) =
            (kept.as_ref().map_or(each, Vec::len), |at: usize| kept.as_ref().map_or(at, |kept| kept[at]));
        let of_image = |image: usize| (0..count).map(move |at| values[image * each + place(at)]);
        let failed = names.iter().enumerate().filter(|(image, _)| !of_image(*image).all(f64::is_finite));
        self.failed.extend(failed.map(|(_, name)| name.clone()));
        self.images_done += names.len();
        match &mut self.output {
            Output::Npy(npy) if self.arguments.wide => {
                npy.write(&(0..names.len()).flat_map(of_image).collect::<Vec<_>>())
            }
            Output::Npy(npy) => {
                // A triangular set has zeros in the rest of its square.
                let mut squares = vec![0.0; values.len()];
                for at in (0..names.len()).flat_map(|image| (0..count).map(move |at| image * each + place(at))) {
                    squares[at] = values[at];
                }
                npy.write(&squares)
            }
            Output::Text(text) if self.arguments.wide => text.write_wide_rows(names.len(), count, |image, line| {
                line.text(names[image].as_bytes());
                of_image(image).for_each(|value| line.number(value));
            }),
            Output::Text(text) => text.write_rows(names.len() * count, |row, line| {
                let (image, at) = (row / count, place(row % count));
                line.text(names[image].as_bytes());
                indices_of(at, orders).for_each(|order| line.number(order));
                line.number(values[image * each + at]);
            }),
        }
    }
}
