//! The integrals of a sweep: for each part, a curve over one parameter or a heat map over two.

use anyhow::Result;
use plotters::prelude::*;

use super::{
    Area, Axis, COLOURS, FAILED, LETTER, MARGIN, PAGE_WIDTH, Scale, ZOOM, axis::distinct_labels, chart, curve, dots,
    page, uprights,
};

/// The most cells along each side of a heat map, and the most points of a curve that are marked or joined.
const CELLS: usize = 128;
const MOST_DOTS: usize = 50;
const MOST_POINTS: usize = 2000;
/// Up to so many values of a parameter each get a tick of their own, if the labels fit.
const MOST_NAMED: usize = 10;
const SHADES: u32 = 64;

/// Each of `parameters` has a name, and a value for each row. `values` has each of the parts that are `named` for each
/// row in turn, and NaN for a failure.
pub fn sweep(titles: &[&str], parameters: &[(&str, &[f64])], named: &[String], values: &[f64]) -> Result<String> {
    let failed = values.iter().filter(|value| value.is_nan()).count();
    let count =
        format!("{} integrals; {failed} failed{}", values.len(), if failed > 0 { ", shown in red" } else { "" });
    let part = |at: usize| values[at..].iter().step_by(named.len()).copied();
    let margin = if parameters.len() == 1 { MARGIN } else { 0.0 };
    let scales: Vec<_> =
        named.iter().enumerate().map(|(at, name)| Axis::around(name, part(at), Scale::Either, margin)).collect();
    let letters = scales.iter().map(Axis::longest_label).max().unwrap_or(0);
    let height = (if parameters.len() == 1 { 260 } else { 400 } * named.len() as u32).max(520);
    page(height, &[titles, &[&count]].concat(), |area| {
        for (at, (area, scale)) in area.split_evenly((named.len(), 1)).iter().zip(&scales).enumerate() {
            let places: Vec<_> = part(at).map(|value| scale.place(value)).collect();
            match *parameters {
                [across, up] => draw_heat_map(area, [across, up], (scale, letters), &places),
                _ => draw_curve(area, parameters[0], (scale, letters), &places),
            }?;
        }
        Ok(())
    })
}

fn draw_curve(
    area: &Area,
    (name, values): (&str, &[f64]),
    (up, letters): (&Axis, usize),
    heights: &[f64],
) -> Result<()> {
    let across = Axis::around(name, values.iter().copied(), Scale::Either, MARGIN);
    let rows = values.iter().zip(heights).filter(|(value, _)| !value.is_nan());
    let mut points: Vec<_> =
        rows.clone().filter(|row| row.0.is_finite()).map(|(&x, &y)| (across.place(x), y)).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut chart = chart(area, [&across, up], letters)?;
    let mut failures: Vec<_> = rows.clone().filter(|row| row.1.is_nan()).map(|row| across.place(*row.0)).collect();
    failures.sort_by(f64::total_cmp);
    uprights(&mut chart, failures, FAILED.mix(0.6), 1)?;
    let marked = rows.filter(|row| values.len() <= MOST_DOTS || row.0.is_infinite()).take(MOST_DOTS);
    dots(&mut chart, marked.map(|(&x, &y)| (across.place(x), y)), COLOURS[0])?;
    // Of many neighbours, the lowest and the highest draw the same line.
    let extremes = points.chunks(points.len().div_ceil(MOST_POINTS).max(1)).flat_map(|group| {
        let by_height = |a: &&(f64, f64), b: &&(f64, f64)| a.1.total_cmp(&b.1);
        let mut pair =
            [group.iter().min_by(by_height), group.iter().max_by(by_height)].map(|own| *own.unwrap_or(&group[0]));
        pair.sort_by(|a, b| a.0.total_cmp(&b.0));
        pair.into_iter().take(group.len())
    });
    curve(&mut chart, extremes, COLOURS[0])
}

/// One side of a heat map. A cell holds a run of the parameter's values, and reaches halfway to the next run.
struct Side {
    axis: Axis,
    edges: Vec<f64>,
}

impl Side {
    fn new((name, values): (&str, &[f64])) -> Self {
        let mut distinct: Vec<_> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let count = distinct.len().max(1);
        let mut axis = Axis::around(name, distinct.iter().copied(), Scale::Either, 0.5 / (count.max(2) - 1) as f64);
        let own_ticks = (count <= MOST_NAMED)
            .then(|| distinct.iter().map(|&own| axis.place(own)).zip(distinct_labels(&distinct)).collect::<Vec<_>>());
        let has_room = |ticks: &Vec<(f64, String)>| {
            ticks.windows(2).all(|pair| pair[1].0 - pair[0].0 > 0.016 * (pair[0].1.len() + 2) as f64)
        };
        if let Some(ticks) = own_ticks.filter(has_room) {
            axis.ticks = ticks;
        }
        // Rows that are scattered, and not a grid, would leave most of many cells empty.
        let cells = count.min(CELLS).min(values.len() / count * values.len().isqrt());
        let edge = |first: usize| 0.5 * (axis.place(distinct[first - 1]) + axis.place(distinct[first]));
        let edges = [0.0].into_iter().chain((1..cells).map(|cell| edge(cell * count / cells))).chain([1.0]).collect();
        Self { axis, edges }
    }

    fn cells(&self) -> usize {
        self.edges.len() - 1
    }

    fn cell(&self, value: f64) -> usize {
        self.edges[1..self.cells()].partition_point(|&edge| edge <= self.axis.place(value))
    }
}

/// `shades` are the values' places on the `scale`.
fn draw_heat_map(
    area: &Area,
    parameters: [(&str, &[f64]); 2],
    (scale, letters): (&Axis, usize),
    shades: &[f64],
) -> Result<()> {
    let [across, up] = parameters.map(Side::new);
    // One failure turns its cell's sum to NaN.
    let mut cells = vec![(0.0, 0.0); across.cells() * up.cells()];
    for ((&x, &y), shade) in
        parameters[0].1.iter().zip(parameters[1].1).zip(shades).filter(|((x, y), _)| !x.is_nan() && !y.is_nan())
    {
        let (sum, count) = &mut cells[across.cell(x) * up.cells() + up.cell(y)];
        (*sum, *count) = (*sum + shade, *count + 1.0);
    }
    let colour = |shade: f64| {
        if shade.is_nan() { FAILED.filled() } else { ViridisRGB::get_color(shade.clamp(0.0, 1.0)).filled() }
    };

    let (main, bar) = area.split_horizontally((PAGE_WIDTH - 92 - LETTER * letters as u32) * ZOOM);
    let mut map = chart(&main, [&across.axis, &up.axis], up.axis.longest_label())?;
    map.draw_series(cells.iter().enumerate().filter(|(_, cell)| cell.1 > 0.0).map(|(at, (sum, count))| {
        let corner = |next: usize| (across.edges[at / up.cells() + next], up.edges[at % up.cells() + next]);
        Rectangle::new([corner(0), corner(1)], colour(sum / count))
    }))?;
    let level = |step: u32| f64::from(step) / f64::from(SHADES);
    let band =
        |step| Rectangle::new([(0.0, level(step)), (1.0, level(step + 1))], colour(level(step) + 0.5 * level(1)));
    chart(&bar, [&Axis::with_ticks("", vec![]), scale], letters)?.draw_series((0..SHADES).map(band))?;
    Ok(())
}
