//! An axis for numbers of any size, however little they differ, with ticks that say exactly where they stand.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

/// About so many ticks stand on an axis, and their labels together have at most so many letters.
const TICKS: f64 = 6.0;
const MOST_LETTERS: usize = 64;
/// The share of an axis that lies between the finite values and an infinite one.
const GAP_TO_INFINITY: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    Log,
    /// Logarithmic if the values are positive, span decades and crowd at the low end.
    Either,
}

/// Places along it run from 0 to 1.
#[derive(Clone)]
pub struct Axis {
    pub name: String,
    /// The finite ends, as logarithms if `is_log`, and their places.
    ends: [f64; 2],
    span: [f64; 2],
    is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// For some `values`, with a `margin` at each end as a share of their range.
    pub fn around(name: &str, values: impl IntoIterator<Item = f64>, scale: Scale, margin: f64) -> Self {
        let mut values: Vec<f64> =
            values.into_iter().filter(|value| !value.is_nan() && (scale != Scale::Log || *value > 0.0)).collect();
        let [falls, rises] = [f64::NEG_INFINITY, f64::INFINITY].map(|infinity| values.contains(&infinity));
        values.retain(|value| value.is_finite());
        values.sort_unstable_by(f64::total_cmp);
        let [low, middle, high] =
            [0, values.len() / 2, values.len().wrapping_sub(1)].map(|at| *values.get(at).unwrap_or(&1.0));
        let is_log =
            scale == Scale::Log || (scale == Scale::Either && low > 0.0 && high > 50.0 * low && middle < high / 6.0);
        let [low, high] = if is_log { [low.log10(), high.log10()] } else { [low, high] };
        let (half, size) = (0.5 * high - 0.5 * low, low.abs().max(high.abs()));
        let room = match half <= (16.0 * f64::EPSILON * size).max(f64::MIN_POSITIVE) {
            true if is_log || size < 1e-300 => 1.0,
            true => 0.1 * size,
            false => 2.0 * margin * half,
        };
        let ends = [(low - room).max(f64::MIN), (high + room).min(f64::MAX)];
        let span = [GAP_TO_INFINITY * f64::from(falls), 1.0 - GAP_TO_INFINITY * f64::from(rises)];
        let mut axis = Self { name: name.into(), ends, span, is_log, ticks: vec![] };
        let marks = if is_log { powers_between(ends) } else { round_numbers_between(ends) };
        let marks = marks.into_iter().chain(falls.then_some(f64::NEG_INFINITY)).chain(rises.then_some(f64::INFINITY));
        // Decades that reach far from 1 are all written as powers.
        let has_powers = is_log && (ends[0] <= -4.0 || ends[1] >= 5.0);
        let text = |value: f64| {
            if has_powers && value.is_finite() && value != 1.0 { format!("{value:e}") } else { label(value, 17) }
        };
        axis.ticks = marks.map(|value| (axis.place(value), text(value))).collect();
        axis
    }

    /// One whose places the caller works out.
    pub fn with_ticks(name: &str, ticks: Vec<(f64, String)>) -> Self {
        Self { name: name.into(), ends: [0.0, 1.0], span: [0.0, 1.0], is_log: false, ticks }
    }

    /// What lies past an end is drawn at that end.
    pub fn place(&self, value: f64) -> f64 {
        let ([low, high], [first, last]) = (self.ends, self.span);
        let own = if self.is_log { value.log10() } else { value };
        match own {
            f64::INFINITY => 0.5 * (last + 1.0),
            f64::NEG_INFINITY => 0.5 * first,
            _ => first + (last - first) * ((0.5 * own - 0.5 * low) / (0.5 * high - 0.5 * low)).clamp(0.0, 1.0),
        }
    }

    pub fn label_at(&self, place: f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == place).map(|tick| tick.1.clone()).unwrap_or_default()
    }

    pub fn longest_label(&self) -> usize {
        self.ticks.iter().map(|tick| tick.1.chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (first, last): (i32, i32)) -> i32 {
        first + (f64::from(last - first) * place).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        0.0..1.0
    }
}

/// The number nearest to `digits` × 10^`exponent`.
fn decimal(digits: i64, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().unwrap_or(f64::NAN)
}

/// Multiples of the least of 1, 2 or 5 times a power of ten that leaves room for their labels.
fn round_numbers_between([low, high]: [f64; 2]) -> Vec<f64> {
    let first_exponent = (high / TICKS - low / TICKS).log10().floor() as i32;
    let steps = (first_exponent..first_exponent + 3).flat_map(|exponent| [1, 2, 5].map(|digit| (digit, exponent)));
    let multiples = |(digit, exponent): (i64, i32)| {
        let [first, last] = [low, high].map(|end| (end / decimal(digit, exponent)) as i64);
        let near = (first - 1..=last + 1).map(|count| decimal(count * digit, exponent));
        near.filter(|value| (low..=high).contains(value)).collect::<Vec<_>>()
    };
    let has_room = |marks: &Vec<f64>| {
        marks.len() <= 1 + (1.5 * TICKS) as usize
            && marks.iter().map(|&own| label(own, 17).len()).sum::<usize>() <= MOST_LETTERS
    };
    steps.map(multiples).find(has_room).unwrap_or_default()
}

/// Powers of ten between two logarithms. Where those are few, 2 and 5 times them too.
fn powers_between([low, high]: [f64; 2]) -> Vec<f64> {
    let apart = [1, 2, 5, 10, 20, 50, 100]
        .into_iter()
        .find(|&apart| f64::from(apart) * 1.5 * TICKS > high - low)
        .unwrap_or(200);
    let digits: &[i64] = if high - low < 2.5 { &[1, 2, 5] } else { &[1] };
    let exponents = (low.floor() as i32..=high.ceil() as i32).filter(|exponent| exponent % apart == 0);
    let marks = exponents.flat_map(|exponent| digits.iter().map(move |&digit| decimal(digit, exponent)));
    marks.filter(|value| (low..=high).contains(&value.log10())).collect()
}

/// A number with at most so many digits.
pub fn label(value: f64, digits: usize) -> String {
    match format!("{value:.*e}", digits - 1).parse().ok().filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value) {
        f64::INFINITY => "∞".into(),
        f64::NEG_INFINITY => "-∞".into(),
        0.0 => "0".into(),
        rounded if (1e-4..1e6).contains(&rounded.abs()) => rounded.to_string(),
        rounded => format!("{rounded:e}"),
    }
}

/// Labels with the fewest digits, from three up, that tell the `values` apart.
pub fn distinct_labels(values: &[f64]) -> Vec<String> {
    let with = |digits| values.iter().map(|&value| label(value, digits)).collect::<Vec<_>>();
    let differ = |labels: &Vec<String>| {
        labels.windows(2).zip(values.windows(2)).all(|(text, own)| text[0] != text[1] || own[0] == own[1])
    };
    (3..17).map(with).find(differ).unwrap_or_else(|| with(17))
}
