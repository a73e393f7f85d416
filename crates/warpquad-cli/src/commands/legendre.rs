//! `warpquad legendre`

use std::{
    f64::consts::PI,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::{ArgGroup, Args, ValueEnum};
use warpquad::{Device, ElementType, Places, Sampling, legendre};

use super::Outcome;
use crate::{
    input::read_list,
    numbers::Print,
    options::{self, Common},
    output::{Destination, Output, plot},
    progress::Progress,
};

#[derive(Args)]
#[command(group = ArgGroup::new("wanted").args(["at", "pixels", "plot"]).required(true).multiple(true))]
pub struct Arguments {
    /// The highest order
    #[arg(long, value_name = "N", value_parser = options::count)]
    order: usize,
    /// The points: a list, a range such as -1:1:101, or a file's one column
    #[arg(long, value_name = "X,Y|FILE", allow_hyphen_values = true, conflicts_with = "pixels")]
    pub at: Option<String>,
    /// Cut [-1, 1] into W equal pixels, and give each polynomial's exact mean over each
    #[arg(long, value_name = "W", value_parser = options::count)]
    pixels: Option<usize>,
    /// Cut each pixel into K equal parts, and give the mean of one sample from each
    #[arg(long, value_name = "K", requires = "pixels", conflicts_with = "at", value_parser = options::count)]
    subsamples: Option<usize>,
    /// Where in each part its sample lies [default: mid]
    #[arg(long, value_name = "WHERE", requires = "subsamples", conflicts_with = "at")]
    sample_at: Option<SampleAt>,
    /// Give the sum of the samples, not their mean
    #[arg(long, requires = "subsamples", conflicts_with = "at")]
    sum: bool,
    /// Draw up to nine of the polynomials
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SampleAt {
    Mid,
    Right,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let Arguments { order, subsamples, sum, .. } = *arguments;
    let mut progress = Progress::new(common);
    let fits = |count| Ok(Places::Pixels(count, Sampling::Exact).table_size(order).map(drop)?);
    let points =
        arguments.at.as_deref().map(|text| read_list(text, common.dialect, fits)).transpose().context("--at")?;
    let right_ends = arguments.sample_at == Some(SampleAt::Right);
    let sampling = subsamples.map_or(Sampling::Exact, |count| Sampling::Subsamples { count, right_ends, sum });
    let places = points.as_ref().map(Places::from).or(arguments.pixels.map(|count| Places::Pixels(count, sampling)));
    places.unwrap_or(Places::Pixels(0, sampling)).table_size(order)?;
    progress.lap("read");
    let device = common.device()?.for_work(places.map_or(0.0, |places| places.core_seconds(order)));
    progress.name_device(&device);
    progress.lap("start the device");

    let drawing = arguments.plot.as_deref().map(|path| draw(&device, order, path)).transpose()?;
    if let Some(places) = places {
        let (table, width) = (legendre(&device, order, places)?, places.count());
        progress.lap("compute");
        let heading = |at: usize| points.as_ref().map_or_else(|| at.to_text(), |points| points[at].to_text());
        let header = ["order".into()].into_iter().chain((0..width).map(heading));
        let mut output = Output::open(common, header, 2)?;
        output.outlast_reader(drawing.is_some());
        match &mut output {
            Output::Npy(npy) => npy.write(&table)?,
            Output::Text(text) => text.write_wide_rows(order + 1, width, |n, line| {
                line.number(n);
                table[n * width..][..width].iter().for_each(|&value| line.number(value));
            })?,
        }
        output.finish(ElementType::F64, &[order + 1, width])?;
    }
    drawing.map(Destination::finish).transpose()?;
    progress.lap("write");
    Ok(Outcome::Done)
}

/// Every order while there are colours for them, and otherwise the lowest few and then a spread up to the highest.
fn draw(device: &Device, order: usize, path: &Path) -> Result<Destination> {
    const BAND: usize = 256;
    let mut orders: Vec<usize> = (0..=order.min(plot::COLOURS.len() - 1)).collect();
    for (step, chosen) in (1..).zip(orders.iter_mut().skip(5)).filter(|_| order >= plot::COLOURS.len()) {
        *chosen = (*chosen).max((4.0 * (order as f64 / 4.0).powf(f64::from(step) / 4.0)).round() as usize);
    }
    // Equal steps of angle follow the oscillations, which crowd toward the ends.
    let count = (12 * order).clamp(400, 6000);
    let xs: Vec<f64> = (0..=count).map(|at| -(PI * at as f64 / count as f64).cos()).collect();
    let mut curves = vec![Vec::new(); orders.len()];
    for band in xs.chunks(BAND) {
        let table = legendre(device, order, band)?;
        curves
            .iter_mut()
            .zip(&orders)
            .for_each(|(curve, n)| curve.extend_from_slice(&table[n * band.len()..][..band.len()]));
    }
    let curves: Vec<_> = orders.iter().copied().zip(curves.iter().map(Vec::as_slice)).collect();
    let mut destination = plot::open(path)?;
    destination.write(plot::polynomials(&xs, &curves)?.as_bytes())?;
    Ok(destination)
}
