//! Tabulated functions. `kernels/table.cuh` reads the same words.

use super::array::Array;
use crate::error::{Error, Result};

/// The most knots in a table.
pub const MAX_KNOTS: usize = 1 << 24;

/// Two pieces meet if they differ at their knot by this share of the first one's size at most.
const ROUNDING_OF_A_JOIN: f64 = 1e-12;

/// The words before the knots: their count, bounds on the function, a bound on the size of its slope, the knot
/// at which its slope changes the most, and the sum of the sizes of its jumps.
pub mod header {
    pub const COUNT: usize = 0;
    pub const LOWEST: usize = 1;
    pub const HIGHEST: usize = 2;
    pub const STEEPEST: usize = 3;
    pub const SHARPEST: usize = 4;
    pub const JUMPS: usize = 5;
    pub const LEN: usize = 6;
}

/// How a [`Table`] joins its knots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interpolation {
    /// Straight lines.
    Linear,
    /// A cubic spline with not-a-knot ends, as in SciPy's `CubicSpline`.
    Cubic,
}

/// A function given by its values at some knots. It is NaN outside them.
///
/// A formula reads it as `interp(name, u)`, and the rows supply it like a constant. Its knots become cuts.
/// Inside `sum` or `prod`, `data(name)` is its value at each knot in turn.
///
/// ```
/// use warpquad::{Device, Interpolation, Quad, Rows, Table};
///
/// let tent = Table::new(&[0.0, 1.0, 3.0], &[0.0, 2.0, 0.0], Interpolation::Linear)?;
/// let area = Quad::new("interp(R, x)", "0", "3")?.run(&Device::auto(), &Rows::new().with("R", &tent)?)?[0];
/// assert!((area.value - 3.0).abs() <= area.error);
/// # Ok::<(), warpquad::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Table {
    /// The header, the knots, for each interval four coefficients in the distance from its first knot, and the last value.
    words: Vec<f64>,
}

impl Table {
    /// The knots must rise. An error names the row at fault, counted from 1.
    pub fn new(knots: &[f64], values: &[f64], interpolation: Interpolation) -> Result<Self> {
        check(knots, values)?;
        let widths: Vec<_> = knots.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let chords: Vec<_> = values.windows(2).zip(&widths).map(|(pair, width)| (pair[1] - pair[0]) / width).collect();
        let slopes =
            (interpolation == Interpolation::Cubic && knots.len() > 2).then(|| spline_slopes(&widths, &chords));
        let mut words = first_words(knots, values);
        for (at, (&width, &chord)) in widths.iter().zip(&chords).enumerate() {
            // How much the slope at each end exceeds the chord's.
            let (near, far) = slopes.as_ref().map_or((0.0, 0.0), |slopes| (slopes[at] - chord, slopes[at + 1] - chord));
            let piece = [values[at], chord + near, -(2.0 * near + far) / width, (near + far) / width / width];
            if !piece.iter().all(|coefficient| coefficient.is_finite()) {
                return Err(Error::Input(format!("the table is too steep for f64 after row {}", at + 1)));
            }
            let bend = near.abs().max(far.abs());
            words[header::LOWEST] = words[header::LOWEST].min(values[at].min(values[at + 1]) - 0.25 * width * bend);
            words[header::HIGHEST] = words[header::HIGHEST].max(values[at].max(values[at + 1]) + 0.25 * width * bend);
            words[header::STEEPEST] = words[header::STEEPEST].max(chord.abs() + bend);
            words.extend(piece);
        }
        words.extend(values.last());
        Ok(Self { words })
    }

    /// A table with a cubic on each interval, given by its coefficients in the distance from the interval's first knot,
    /// from the constant up. The pieces must meet at the knots.
    pub fn of_pieces(knots: &[f64], pieces: &[[f64; 4]]) -> Result<Self> {
        if pieces.len() + 1 != knots.len() {
            return Err(Error::Input(format!("{} pieces need one knot more, not {}", pieces.len(), knots.len())));
        }
        let starts: Vec<_> = pieces.iter().chain(pieces.last()).map(|piece| piece[0]).collect();
        check(knots, &starts)?;
        let mut words = first_words(knots, &starts);
        for (at, (ends, &[c0, c1, c2, c3])) in knots.windows(2).zip(pieces).enumerate() {
            // A polynomial lies between the least and the greatest of its Bernstein coefficients.
            let width = ends[1] - ends[0];
            let slopes = [c1, c1 + width * c2, c1 + width * (2.0 * c2 + 3.0 * width * c3)];
            let mut value = c0;
            for slope in [0.0].into_iter().chain(slopes) {
                value += slope * width / 3.0;
                words[header::LOWEST] = words[header::LOWEST].min(value);
                words[header::HIGHEST] = words[header::HIGHEST].max(value);
                words[header::STEEPEST] = words[header::STEEPEST].max(slope.abs());
            }
            if !value.is_finite() {
                return Err(Error::Input(format!("the table is not finite after row {}", at + 1)));
            }
            let (jump, size) =
                (pieces.get(at + 1).map_or(0.0, |next| (next[0] - value).abs()), c0.abs().max(value.abs()));
            words[header::JUMPS] += if jump > ROUNDING_OF_A_JOIN * size { jump } else { 0.0 };
            words.extend([c0, c1, c2, c3]);
            words.extend((at + 1 == pieces.len()).then_some(value));
        }
        Ok(Self { words })
    }

    /// The derivative of the table with these `words`. It may jump at a knot.
    pub(crate) fn of_slopes(words: Words) -> Result<Self> {
        let (knots, piece) = (words.knots(), |c: &[f64]| [c[1], 2.0 * c[2], 3.0 * c[3], 0.0]);
        Self::of_pieces(knots, &Vec::from_iter(words.0[header::LEN + knots.len()..].chunks_exact(4).map(piece)))
    }

    /// A bound on the size of its values.
    pub(crate) fn size(&self) -> f64 {
        self.words[header::LOWEST].abs().max(self.words[header::HIGHEST].abs())
    }

    /// The function's value.
    pub fn at(&self, u: f64) -> f64 {
        Words(&self.words).derivative(0, u)
    }

    pub(crate) fn words(&self) -> Words<'_> {
        Words(&self.words)
    }

    pub(crate) fn array(&self) -> Array<'_> {
        (&self.words).into()
    }
}

/// The header, with bounds that are yet to be widened, and the knots.
fn first_words(knots: &[f64], values: &[f64]) -> Vec<f64> {
    let chord = |at: usize| (values[at + 1] - values[at]) / (knots[at + 1] - knots[at]);
    let bend = |at: usize| (chord(at) - chord(at - 1)).abs();
    let sharpest = (1..knots.len() - 1).max_by(|&a, &b| bend(a).total_cmp(&bend(b))).unwrap_or(0);
    [&[knots.len() as f64, f64::INFINITY, f64::NEG_INFINITY, 0.0, knots[sharpest], 0.0], knots].concat()
}

fn check(knots: &[f64], values: &[f64]) -> Result<()> {
    if knots.len() != values.len() || !(2..=MAX_KNOTS).contains(&knots.len()) {
        let found = format!("{} knots and {} values", knots.len(), values.len());
        return Err(Error::Input(format!("a table needs a value for each of 2 to {MAX_KNOTS} knots, not {found}")));
    }
    for (at, (&knot, &value)) in knots.iter().zip(values).enumerate() {
        let fault = match at.checked_sub(1).map(|before| knots[before]) {
            _ if !knot.is_finite() => format!("has the knot {knot}"),
            _ if !value.is_finite() => format!("has the value {value}"),
            Some(before) if knot == before => format!("repeats the knot {knot:?}"),
            Some(before) if knot < before => format!("is not sorted: its knot {knot:?} follows {before:?}"),
            _ => continue,
        };
        return Err(Error::Input(format!("row {} of the table {fault}", at + 1)));
    }
    Ok(())
}

/// The slope at each knot that makes the curvature continuous, and the third derivative too beside each end.
fn spline_slopes(widths: &[f64], chords: &[f64]) -> Vec<f64> {
    let last = widths.len();
    // An end's equation: the factors of its own slope and of the next, and the right side. Three knots give a parabola.
    let end = |own: usize, next: usize| {
        let (h, k) = (widths[own], widths[next]);
        let right = ((3.0 * h + 2.0 * k) * k * chords[own] + h * h * chords[next]) / (h + k);
        if last == 2 { [1.0, 1.0, 2.0 * chords[own]] } else { [k, h + k, right] }
    };
    // Thomas's elimination leaves slope[at] + factor × slope[at + 1] = right.
    let mut reduced: Vec<(f64, f64)> = Vec::with_capacity(last + 1);
    for at in 0..=last {
        let [before, own, after, right] = if at == 0 || at == last {
            let [own, next, right] = if at == 0 { end(0, 1) } else { end(last - 1, last - 2) };
            if at == 0 { [0.0, own, next, right] } else { [next, own, 0.0, right] }
        } else {
            let (h, k) = (widths[at - 1], widths[at]);
            [k, 2.0 * (h + k), h, 3.0 * (k * chords[at - 1] + h * chords[at])]
        };
        let (factor, known) = reduced.last().copied().unwrap_or_default();
        let pivot = own - before * factor;
        reduced.push((after / pivot, (right - before * known) / pivot));
    }
    let mut slopes = vec![0.0; last + 2];
    (0..=last).rev().for_each(|at| slopes[at] = reduced[at].1 - reduced[at].0 * slopes[at + 1]);
    slopes
}

/// A table's words, as a back end reads them.
#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a [f64]);

impl Words<'_> {
    fn knots(&self) -> &[f64] {
        &self.0[header::LEN..][..self.0[header::COUNT] as usize]
    }

    /// The value at each knot, from that with the number `start` on.
    #[inline(always)]
    pub fn data(self, start: usize) -> impl Iterator<Item = f64> {
        self.0.get(header::LEN + self.knots().len() + 4 * start..).unwrap_or_default().iter().step_by(4).copied()
    }

    /// The last knot that is not above u, or -1.
    pub fn index(&self, u: f64) -> isize {
        self.knots().partition_point(|&knot| knot <= u) as isize - 1
    }

    /// Infinite past either end.
    pub fn knot(&self, index: f64) -> f64 {
        if index < 0.0 { f64::NEG_INFINITY } else { self.knots().get(index as usize).copied().unwrap_or(f64::INFINITY) }
    }

    /// Of order 0, 1 or 2. A point within rounding of an end counts as that end.
    pub fn derivative(&self, order: usize, u: f64) -> f64 {
        let knots = self.knots();
        let (first, last) = (knots[0], knots[knots.len() - 1]);
        let slack = 8.0 * f64::EPSILON * first.abs().max(last.abs());
        if !(first - slack..=last + slack).contains(&u) {
            return f64::NAN;
        }
        let u = u.clamp(first, last);
        let at = (self.index(u) as usize).min(knots.len() - 2);
        let (c, s) = (&self.0[header::LEN + knots.len() + 4 * at..][..4], u - knots[at]);
        match order {
            0 => c[0] + s * (c[1] + s * (c[2] + s * c[3])),
            1 => c[1] + s * (2.0 * c[2] + s * 3.0 * c[3]),
            _ => 2.0 * c[2] + s * 6.0 * c[3],
        }
    }
}
