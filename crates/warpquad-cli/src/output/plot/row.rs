//! How one integral was done: the integrand with the nodes of a fixed rule, or with its panels and their errors.

use anyhow::Result;
use plotters::prelude::*;
use warpquad::{Rule, Trace, TracedPanel};

use super::{
    Area, Axis, COLOURS, Chart, FAILED, MARGIN, Scale, axis::distinct_labels, chart, curve, dots, key, page, uprights,
};

const POINTS: usize = 1200;
/// More nodes than this would merge into a line.
const MOST_DOTS: usize = 200;
const MOST_BARS: usize = 400;
/// A logarithmic axis shows so many decades below its top.
const DECADES: f64 = 16.0;
const CHART_HEIGHT: u32 = 290;
const PANEL_ENDS: RGBAColor = RGBAColor(0, 0, 0, 0.25);
const BREAKPOINTS: RGBAColor = RGBAColor(0xee, 0x77, 0x33, 1.0);
const UNDEFINED: RGBAColor = RGBAColor(FAILED.0, FAILED.1, FAILED.2, 0.25);

pub struct Integrand<'a> {
    pub titles: Vec<String>,
    /// One for each part. A lone part's is empty.
    pub names: &'a [String],
    pub is_log: bool,
    /// Each part at a point.
    pub at: &'a dyn Fn(f64) -> Vec<f64>,
}

impl Integrand<'_> {
    fn page(
        &self,
        charts: u32,
        marks: &[(RGBAColor, &str)],
        draw: impl FnOnce(&[Area]) -> Result<()>,
    ) -> Result<String> {
        let parts = self.names.iter().zip(COLOURS.iter().cycle()).filter(|(name, _)| !name.is_empty());
        let entries: Vec<_> =
            parts.map(|(name, colour)| (colour.to_rgba(), &**name)).chain(marks.iter().copied()).collect();
        let titles: Vec<_> = self.titles.iter().map(String::as_str).collect();
        page(CHART_HEIGHT * charts.max(2), &titles, |area| {
            draw(&key(area, &entries)?.split_evenly((charts as usize, 1)))
        })
    }

    fn axis(&self, values: impl Iterator<Item = f64>) -> Axis {
        let values = values.chain((!self.is_log).then_some(0.0)).filter(|value| value.is_finite());
        Axis::around(if self.is_log { "log f" } else { "f" }, values, Scale::Linear, MARGIN)
    }

    /// Each of the `samples` is a place across the chart, and the value of each part there.
    fn draw(&self, chart: &mut Chart, samples: &[(f64, Vec<f64>)], up: impl Fn(f64) -> f64) -> Result<()> {
        uprights(chart, samples.iter().filter(|own| is_undefined(own)).map(|own| own.0), UNDEFINED, 1)?;
        let mut parts = (0..self.names.len()).zip(COLOURS.into_iter().cycle());
        parts.try_for_each(|(part, colour)| {
            curve(chart, samples.iter().map(|(place, values)| (*place, up(values[part]))), colour)
        })
    }
}

fn is_undefined((_, values): &(f64, Vec<f64>)) -> bool {
    values.iter().any(|value| value.is_nan())
}

fn evenly([low, high]: [f64; 2]) -> impl Iterator<Item = f64> {
    (0..POINTS).map(|at| (at as f64 + 0.5) / POINTS as f64).map(move |share| low * (1.0 - share) + high * share)
}

/// The integrand between its `limits`, with the nodes of the rule that has so many.
pub fn nodes(f: &Integrand, limits @ [lower, upper]: [f64; 2], nodes: usize) -> Result<String> {
    let across = Axis::around("x", limits, Scale::Linear, 0.0);
    let sample = |x: f64| (across.place(x), (f.at)(x));
    let shown = if nodes <= MOST_DOTS { Rule::new(nodes)?.pairs().to_vec() } else { vec![] };
    let at_nodes: Vec<_> =
        shown.iter().map(|(node, _)| sample(lower * (0.5 - 0.5 * node) + upper * (0.5 + 0.5 * node))).collect();
    let samples: Vec<_> = evenly(limits).map(sample).collect();
    let up = f.axis(samples.iter().chain(&at_nodes).flat_map(|own| own.1.clone()));
    let marks = samples.iter().any(is_undefined).then_some((UNDEFINED, "NaN"));
    f.page(1, marks.as_slice(), |areas| {
        let mut chart = chart(&areas[0], [&across, &up], up.longest_label())?;
        f.draw(&mut chart, &samples, |value| up.place(value))?;
        let mut parts = (0..f.names.len()).zip(COLOURS.into_iter().cycle());
        parts.try_for_each(|(part, colour)| {
            dots(&mut chart, at_nodes.iter().map(|own| (own.0, up.place(own.1[part]))), colour)
        })
    })
}

/// The integrand with its breakpoints; then its size and the first part's error, with every panel as wide as the next,
/// so that every scale shows. `tolerance` is the error that the row was allowed.
pub fn panels(f: &Integrand, trace: &Trace, tolerance: f64) -> Result<String> {
    let row = Row::new(trace);
    let (window, samples) = row.in_window(f);
    let across = Axis::around("x", window, Scale::Linear, 0.0);
    let shown = |x: f64| (window[0]..=window[1]).contains(&x).then(|| across.place(x));
    // A singular point would flatten all else, so the height follows the values away from breakpoints, and those at them.
    let counts =
        |x: f64| trace.cuts.iter().take(100).all(|&cut| x == cut || (across.place(x) - across.place(cut)).abs() > 2e-3);
    let up = f.axis(samples.iter().filter(|own| counts(own.0)).flat_map(|own| own.1.clone()));
    let samples: Vec<_> = samples.into_iter().map(|(x, values)| (across.place(x), values)).collect();

    // In log space a panel's error is in units that change along the row.
    let has_details = !row.panels.is_empty() && !f.is_log;
    let within: Vec<_> =
        evenly([0.0, 1.0]).filter(|_| has_details).map(|place| (place, (f.at)(row.x_at(place)))).collect();
    let sizes = log_axis("|f|", within.iter().flat_map(|own| own.1.clone()));
    let name = if f.names.len() > 1 { format!("error of {}", f.names[0]) } else { "error".into() };
    let errors = log_axis(&name, row.panels.iter().map(|panel| panel.error).chain([tolerance, 1e-4 * tolerance]));
    let letters = [&up, &sizes, &errors].map(Axis::longest_label).into_iter().max().unwrap_or(0);

    let marks = [
        Some((PANEL_ENDS, "ends of panels")),
        (!row.breakpoints().is_empty()).then_some((BREAKPOINTS, "breakpoints")),
        row.trouble.map(|_| (FAILED.to_rgba(), "the trouble")),
        samples.iter().chain(&within).any(is_undefined).then_some((UNDEFINED, "NaN")),
    ];
    f.page(if has_details { 3 } else { 1 }, &marks.into_iter().flatten().collect::<Vec<_>>(), |areas| {
        let mut top = chart(&areas[0], [&across, &up], letters)?;
        row.mark(&mut top, shown)?;
        f.draw(&mut top, &samples, |value| up.place(value))?;
        let [_, middle, bottom] = areas else { return Ok(()) };
        let across = row.axis();
        let mut middle = chart(middle, [&across, &sizes], letters)?;
        row.mark(&mut middle, |x| Some(row.place_of(x)))?;
        f.draw(&mut middle, &within, |value| sizes.place(value.abs()))?;
        let entries = [(0, "sampled"), (4, "bounded without samples"), (1, "the whole tolerance")];
        let bottom = key(bottom, &entries.map(|(colour, name)| (COLOURS[colour].to_rgba(), name)))?;
        row.draw_errors(&mut chart(&bottom, [&across, &errors], letters)?, &errors, tolerance)
    })
}

fn log_axis(name: &str, values: impl Iterator<Item = f64>) -> Axis {
    let sizes: Vec<_> = values.map(f64::abs).filter(|size| size.is_finite() && *size > 0.0).collect();
    let floor = sizes.iter().copied().fold(0.0, f64::max) * 10f64.powf(-DECADES);
    let least = sizes.iter().copied().fold(f64::INFINITY, f64::min).max(floor);
    Axis::around(
        name,
        sizes.iter().map(|size| size.max(least)).chain((least < f64::INFINITY).then_some(0.3 * least)),
        Scale::Log,
        MARGIN,
    )
}

struct Row<'a> {
    trace: &'a Trace,
    /// From left to right.
    panels: Vec<TracedPanel>,
    trouble: Option<f64>,
}

/// A tail ends at the largest number, which stands for infinity.
fn ends(panel: &TracedPanel) -> [f64; 2] {
    [panel.near.min(panel.far), panel.near.max(panel.far)]
        .map(|end| if end.abs() == f64::MAX { end * 2.0 } else { end })
}

impl<'a> Row<'a> {
    fn new(trace: &'a Trace) -> Self {
        let mut panels = trace.panels.clone();
        panels.sort_by(|a, b| ends(a)[0].total_cmp(&ends(b)[0]).then(ends(a)[1].total_cmp(&ends(b)[1])));
        Self { trace, panels, trouble: trace.trouble.filter(|_| trace.integral.success().is_none()) }
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.trace.cuts.iter().copied().filter(|cut| cut.is_finite() && !self.trace.limits.contains(cut)).collect()
    }

    /// All of a finite range. Of an infinite one, the breakpoints and the panels that hold nearly all the integral.
    fn in_window(&self, f: &Integrand) -> ([f64; 2], Vec<(f64, Vec<f64>)>) {
        let most = self.panels.iter().map(|panel| panel.value.abs()).fold(0.0, f64::max);
        let weighty = self.trace.panels.iter().filter(|panel| panel.value.abs() > 1e-3 * most).take(40).flat_map(ends);
        let marks = self
            .trace
            .limits
            .into_iter()
            .chain(self.trace.cuts.iter().copied())
            .chain(weighty)
            .filter(|x| x.is_finite());
        let low = marks.clone().reduce(f64::min).unwrap_or(-1.0);
        let high = marks.reduce(f64::max).filter(|&high| high > low).unwrap_or(low + low.abs().max(1.0));
        let in_panels = evenly([0.0, 1.0]).filter(|_| !self.panels.is_empty()).map(|place| self.x_at(place));
        let mut xs: Vec<_> = evenly([low, high]).chain(in_panels.filter(|x| (low..=high).contains(x))).collect();
        xs.sort_by(f64::total_cmp);
        ([low, high], xs.into_iter().map(|x| (x, (f.at)(x))).collect())
    }

    /// Of an infinite tail, only the first few decades are shown.
    fn x_at(&self, place: f64) -> f64 {
        const OF_A_TAIL: f64 = 0.01;
        let among = place * self.panels.len() as f64;
        let index = (among as usize).min(self.panels.len() - 1);
        let (panel, share) = (self.panels[index], among - index as f64);
        panel.at(if panel.near < panel.far { share } else { 1.0 - share }
            * if panel.far.abs() == f64::MAX { OF_A_TAIL } else { 1.0 })
    }

    fn place_of(&self, x: f64) -> f64 {
        self.panels.partition_point(|panel| ends(panel)[0] < x) as f64 / self.panels.len() as f64
    }

    /// Ticks stand at the ends of panels.
    fn axis(&self) -> Axis {
        let count = self.panels.len();
        let end = |at: usize| self.panels.get(at).map_or(ends(&self.panels[count - 1])[1], |panel| ends(panel)[0]);
        let with_steps = |steps: usize| {
            let mut chosen: Vec<_> = (0..=steps).map(|step| (step * count + steps / 2) / steps).collect();
            chosen.dedup_by_key(|at| end(*at));
            let labels = distinct_labels(&chosen.iter().map(|&at| end(at)).collect::<Vec<_>>());
            let name = format!("x, with each of the {count} panels as wide as the next");
            Axis::with_ticks(&name, chosen.iter().map(|&at| at as f64 / count as f64).zip(labels).collect())
        };
        let has_room = |axis: &Axis| axis.ticks.len() * (axis.longest_label() + 2) < 90;
        (2..=count.min(8)).rev().map(with_steps).find(has_room).unwrap_or_else(|| with_steps(1))
    }

    fn mark(&self, chart: &mut Chart, place: impl Fn(f64) -> Option<f64>) -> Result<()> {
        let starts = self.panels.iter().filter(|_| self.panels.len() <= MOST_BARS).map(|panel| ends(panel)[0]);
        uprights(chart, starts.filter_map(&place), PANEL_ENDS, 1)?;
        uprights(chart, self.breakpoints().into_iter().filter_map(&place), BREAKPOINTS, 2)?;
        uprights(chart, self.trouble.and_then(place), FAILED.to_rgba(), 3)
    }

    fn draw_errors(&self, chart: &mut Chart, errors: &Axis, tolerance: f64) -> Result<()> {
        let (together, width) = (self.panels.len().div_ceil(MOST_BARS), 1.0 / self.panels.len() as f64);
        chart.draw_series(self.panels.chunks(together).enumerate().map(|(index, group)| {
            let worst = group.iter().max_by(|a, b| a.error.total_cmp(&b.error)).unwrap_or(&group[0]);
            let [left, right] =
                [0.05, 0.95].map(|share| ((index * together) as f64 + share * group.len() as f64) * width);
            let colour = COLOURS[if worst.is_sampled { 0 } else { 4 }];
            Rectangle::new([(left, 0.0), (right, errors.place(worst.error).max(0.01))], colour.filled())
        }))?;
        curve(
            chart,
            [0.0, 1.0].into_iter().filter(|_| tolerance > 0.0).map(|x| (x, errors.place(tolerance))),
            COLOURS[1],
        )
    }
}
