//! Charts as SVG.

mod axis;
mod polynomials;
mod row;
mod sweep;

use std::path::Path;

use anyhow::{Result, ensure};
pub use axis::label;
use axis::{Axis, Scale};
use plotters::{coord::Shift, prelude::*};
pub use polynomials::polynomials;
pub use row::{Integrand, nodes, panels};
pub use sweep::sweep;

use super::Destination;
use crate::naming::{ending, excerpt};

/// Paul Tol's muted scheme, which colour-blind readers can tell apart.
pub const COLOURS: [RGBColor; 9] = [
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0xcc, 0x66, 0x77),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0xdd, 0xcc, 0x77),
    RGBColor(0x88, 0xcc, 0xee),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x44, 0xaa, 0x99),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0xaa, 0x44, 0x99),
];
const FAILED: RGBColor = RGBColor(0xe0, 0x20, 0x20);
/// The library draws on whole pixels, which would make curves jagged. So it draws this much larger than the page is shown.
const ZOOM: u32 = 4;
const PAGE_WIDTH: u32 = 900;
const FONT: (&str, u32) = ("sans-serif", 18 * ZOOM);
const TITLE_FONT: (&str, u32) = ("sans-serif", 21 * ZOOM);
/// About the width of a digit in that font, and the height of a line.
const LETTER: u32 = 9;
const LINE: u32 = 26;
/// The room between data and the ends of their axis, as a share of their range.
const MARGIN: f64 = 0.04;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;

pub fn open(path: &Path) -> Result<Destination> {
    ensure!(ending(path) == "svg", "--plot writes SVG, so {} must end in .svg", path.display());
    Destination::open(Some(path))
}

/// A page with some lines of title above a drawing of this `height`.
fn page(height: u32, titles: &[&str], draw: impl FnOnce(&Area) -> Result<()>) -> Result<String> {
    let (mut svg, height) = (String::new(), height + LINE * titles.len() as u32);
    let whole = SVGBackend::with_string(&mut svg, (PAGE_WIDTH * ZOOM, height * ZOOM)).into_drawing_area();
    whole.fill(&WHITE)?;
    let mut area = whole.margin(8 * ZOOM, 0, 0, 0);
    for (at, title) in titles.iter().enumerate() {
        area = area.titled(&excerpt(title), if at == 0 { TITLE_FONT } else { FONT })?;
    }
    draw(&area)?;
    drop((area, whole));
    let size = |zoom: u32| format!("width=\"{}\" height=\"{}\"", PAGE_WIDTH * zoom, height * zoom);
    // Smoothed edges would leave seams between the cells of a heat map.
    Ok(svg.replacen(&size(ZOOM), &size(1), 1).replacen(
        "\n",
        "\n<style>rect { shape-rendering: crispEdges }</style>\n",
        1,
    ))
}

/// A chart with its axes drawn. The labels at its left get room for so many `letters`.
fn chart<'a, 'b>(area: &'a Area<'b>, [across, up]: [&Axis; 2], letters: usize) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin(12 * ZOOM)
        .margin_right((12 + LETTER * across.longest_label() as u32 / 2) * ZOOM)
        .x_label_area_size(50 * ZOOM)
        .y_label_area_size((44 + LETTER * letters as u32) * ZOOM)
        .build_cartesian_2d(across.clone(), up.clone())?;
    chart
        .configure_mesh()
        .x_desc(&across.name)
        .y_desc(&up.name)
        .x_label_formatter(&|&place| across.label_at(place))
        .y_label_formatter(&|&place| up.label_at(place))
        .label_style(FONT)
        .axis_style(BLACK.stroke_width(ZOOM))
        .set_all_tick_mark_size(5 * ZOOM)
        .bold_line_style(BLACK.mix(0.08).stroke_width(ZOOM))
        .draw()?;
    Ok(chart)
}

/// A line through the points, broken where one is NaN.
fn curve(chart: &mut Chart, points: impl Iterator<Item = (f64, f64)>, colour: RGBColor) -> Result<()> {
    for stretch in points.collect::<Vec<_>>().split(|(x, y)| x.is_nan() || y.is_nan()) {
        match stretch {
            [] => {}
            [point] => dots(chart, [*point], colour)?,
            _ => drop(chart.draw_series(LineSeries::new(stretch.iter().copied(), colour.stroke_width(2 * ZOOM)))?),
        }
    }
    Ok(())
}

fn dots(chart: &mut Chart, points: impl IntoIterator<Item = (f64, f64)>, colour: RGBColor) -> Result<()> {
    let points = points.into_iter().filter(|(x, y)| !x.is_nan() && !y.is_nan());
    chart.draw_series(points.map(|point| Circle::new(point, 3 * ZOOM, colour.filled())))?;
    Ok(())
}

/// Lines across the whole height of the chart, at most one to a pixel. The places are in order.
fn uprights(chart: &mut Chart, places: impl IntoIterator<Item = f64>, colour: RGBAColor, width: u32) -> Result<()> {
    let (mut last, pixel) = (None, |place: f64| (place * f64::from(PAGE_WIDTH)) as i64);
    let apart = places.into_iter().filter(|&x| last.replace(pixel(x)) != Some(pixel(x)));
    chart.draw_series(apart.map(|x| PathElement::new([(x, 0.0), (x, 1.0)], colour.stroke_width(width * ZOOM))))?;
    Ok(())
}

/// Draws a key at the top of an area, and gives the rest of it.
fn key<'a>(area: &Area<'a>, entries: &[(RGBAColor, &str)]) -> Result<Area<'a>> {
    const INDENT: u32 = 90;
    let (mut x, mut y, at) = (INDENT, 8, |x: u32, y: u32| ((x * ZOOM) as i32, (y * ZOOM) as i32));
    for (colour, name) in entries {
        let width = 40 + (LETTER - 1) * name.chars().count() as u32;
        if x + width > PAGE_WIDTH {
            (x, y) = (INDENT, y + LINE);
        }
        area.draw(&PathElement::new([at(x, y + 6), at(x + 18, y + 6)], colour.stroke_width(4 * ZOOM)))?;
        area.draw(&Text::new(*name, at(x + 24, y), FONT))?;
        x += width;
    }
    Ok(area.margin(if entries.is_empty() { 0 } else { (y + 14) * ZOOM }, 0, 0, 0))
}
