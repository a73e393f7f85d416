//! A stretch of the range, judged on its samples alone.

use std::{f64::consts::LN_2, sync::LazyLock};

use super::{
    panel::{NODES, PROFILE_NODES, Panel, TABLES},
    tail::Profile,
};
use crate::math::adaptive::Status;

/// The nodes, the far end and the near end, since a jump can hide outside the last node. A core cannot be sampled at
/// its near end, and has probes at these shares of its width instead. The last point may be the anchor.
pub const POINTS: usize = NODES + 2 + PROBES.len();
const PROBES: [f64; 8] = [2e-5, 2e-8, 2e-11, 2e-15, 2e-21, 2e-30, 2e-43, 2e-60];
/// A user's own function gets only so many, since it may raise an error beyond them.
const SHALLOW_PROBES: usize = 3;
/// Beside an anchor other than 0, points run out. At these distances over its size, steps get short, extrapolation
/// begins, and splitting ends.
pub const NEARING: [f64; 3] = [1e-2, 1e-5, 1e-11];
/// Past this distance, or its reciprocal, a sudden 0 is more likely a power that has left the range of f64 than a jump.
const REMOTE: f64 = 1e40;
/// A term that is so many times those two nodes away is the foot of a peak.
const SPIKE: f64 = 1e3;
/// Noise is not spread over a panel if one node has more than this share of it.
const LOPSIDED: f64 = 0.5;

/// Lagrange's weights for the value at a panel's near end.
static AT_NEAR_END: LazyLock<[f64; NODES]> = LazyLock::new(|| {
    let nodes = TABLES.nodes[0];
    nodes.map(|own| nodes.iter().filter(|&&other| other != own).map(|other| other / (other - own)).product())
});

/// f at one point.
#[derive(Clone, Copy)]
pub struct Sample {
    pub value: f64,
    /// How far it may be off, beyond its last digit.
    pub error: f64,
    /// It is what is left of terms that are this large at least.
    pub size: f64,
    pub work: u64,
}

impl From<f64> for Sample {
    fn from(value: f64) -> Self {
        Self { value, error: 0.0, size: value.abs(), work: 1 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// It touches the anchor, where f may be singular.
    Core,
    /// A panel in log t that is followed by a core, or by all the rest of an infinite range.
    Inward,
    Outward,
    /// All that lies beyond the panel, which is never sampled.
    Rest,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub anchor: f64,
    pub direction: f64,
    pub panel: Panel,
    pub role: Role,
    /// The octaves of the next step toward an open end.
    pub stride: usize,
    pub value: f64,
    pub mass: f64,
    pub error: f64,
    /// The integrals of the samples' errors and of their sizes.
    pub inherited: f64,
    pub size: f64,
    /// What the errors of the samples beyond the nodes leave open, as they do beside a jump whose place is not sure.
    pub doubt: f64,
    pub has_deep_probes: bool,
    /// Splitting it would not help.
    pub is_final: bool,
    /// What the row comes to if this open end, which samples cannot get past, leaves too large an error.
    pub if_blocked: Status,
    /// A peak may stand between the nodes, however small the samples are.
    pub has_spike: bool,
    /// The distance from the anchor that was to be covered at the start.
    pub reach: f64,
}

/// What a panel in log t says of the open end beyond it.
#[derive(Clone, Copy, Default)]
pub struct Outlook {
    pub profile: Profile,
    /// A wide estimate of the integral of |f| there, from the decay of the largest terms.
    pub envelope: f64,
    /// Toward an anchor, the integral and its error if f is a line in log t.
    pub of_logarithm: Option<(f64, f64)>,
}

impl Piece {
    pub fn new(anchor: f64, direction: f64, panel: Panel, role: Role) -> Self {
        Self {
            anchor,
            direction,
            panel,
            role,
            stride: 2,
            value: 0.0,
            mass: 0.0,
            error: f64::INFINITY,
            inherited: 0.0,
            size: 0.0,
            doubt: 0.0,
            has_deep_probes: false,
            is_final: false,
            if_blocked: Status::Unconverged,
            has_spike: false,
            reach: panel.far,
        }
    }

    /// How many points after the far end are not the anchor. Those that rounding would put on it are one.
    fn probes(&self) -> usize {
        let shares = &PROBES[..if self.has_deep_probes { PROBES.len() } else { SHALLOW_PROBES }];
        let apart = shares.iter().filter(|&&share| share > self.least_share()).count();
        if self.role == Role::Core { shares.len().min(apart + 1) } else { 1 }
    }

    fn least_share(&self) -> f64 {
        2.0 * f64::EPSILON * self.anchor.abs() / self.panel.far
    }

    /// How many of its points are wanted.
    pub fn samples(&self) -> usize {
        NODES + 1 + self.probes() + usize::from(self.asks_anchor())
    }

    /// The distance and the Jacobian of each point. The anchor itself is evaluated only to check an extrapolation.
    fn places(&self) -> [(f64, f64); POINTS] {
        let (Panel { near, far, octaves }, probes) = (self.panel, self.probes());
        let entry = |at: usize| match (at.checked_sub(NODES), octaves) {
            (None, _) => TABLES.nodes[octaves][at],
            (Some(0), 0) => 1.0,
            (Some(0), _) => far / near,
            (Some(probe), _) if probe > probes => 0.0,
            (Some(probe), _) if near == 0.0 => PROBES[probe - 1].max(self.least_share()).min(1.0),
            _ => f64::from(octaves > 0),
        };
        std::array::from_fn(|at| self.panel.place(entry(at)))
    }

    pub fn asks_anchor(&self) -> bool {
        self.role == Role::Core && self.panel.far < NEARING[1] * self.anchor.abs()
    }

    /// Whether f, which is not 0 at the start of this step toward a remote open end, is 0 at its end.
    pub fn drops_to_zero(&self, values: &[f64; POINTS]) -> bool {
        let (at_near, at_far) = (values[if self.role == Role::Core { 0 } else { NODES + 1 }], values[NODES]);
        match self.role {
            Role::Inward | Role::Core => self.places()[0].0 < 1.0 / REMOTE && at_near == 0.0 && at_far != 0.0,
            Role::Outward => self.panel.far > REMOTE && at_far == 0.0 && at_near != 0.0,
            _ => false,
        }
    }

    /// How much of a core's extrapolated `value` is missing if f levels off at the value that it has at the anchor, as
    /// (t + ε)^-p does. f goes as t^(rate - 1), and so meets that value at a share of the core.
    pub fn shortfall(&self, values: &[f64; POINTS], value: f64) -> f64 {
        let (rate, rise) = (values[NODES] * self.panel.far / value, values[self.samples() - 1] / values[NODES]);
        let is_levelled = self.asks_anchor() && rise > 1.0 && rise.is_finite() && rate < 1.0;
        if is_levelled { 2.0 * value.abs() * libm::pow(rise, rate / (rate - 1.0)) } else { 0.0 }
    }

    /// What a core's samples hold beyond the power of t that has this extrapolated `value`, as a peak at the anchor does.
    /// A singular f may stray from that power, the more so the steeper it is.
    pub fn misfit(&self, values: &[f64; POINTS], value: f64) -> f64 {
        const SLACK: f64 = 8.0;
        let (places, far) = (self.places(), self.panel.far);
        let rate = Some(values[NODES] * far / value).filter(|rate| rate.is_finite()).unwrap_or(1.0);
        let stretches = TABLES.weights[0].into_iter().chain([0.0, TABLES.nodes[0][0]]).chain(PROBES);
        let excess = |(at, stretch): (usize, f64)| {
            let power = values[NODES] * libm::pow(places[at].0 / far, rate - 1.0);
            stretch * far * ((values[at] - power).abs() - power.abs() * SLACK * (1.0 - rate).max(0.0))
        };
        stretches
            .enumerate()
            .take(NODES + 1 + self.probes())
            .map(excess)
            .filter(|own| own.is_finite() && *own > 0.0)
            .sum()
    }

    pub fn points(&self) -> [f64; POINTS] {
        self.places().map(|(t, _)| self.anchor + self.direction * t)
    }

    /// Takes in f at the points.
    pub fn judge(&mut self, samples: &[Sample; POINTS]) -> Outlook {
        let (places, points, values) = (self.places(), self.points(), &samples.map(|own| own.value));
        let terms: [f64; NODES] = std::array::from_fn(|at| values[at] * places[at].1);
        let weigh =
            |weights: &[f64; NODES], terms: [f64; NODES]| terms.iter().zip(weights).map(|(a, b)| a * b).sum::<f64>();
        let [value, last, second_last, earlier, second_earlier] =
            TABLES.weights.each_ref().map(|row| weigh(row, terms));
        (self.value, self.mass) = (value, weigh(&TABLES.weights[0], terms.map(f64::abs)));
        let integral = |of: fn(&Sample) -> f64| {
            weigh(&TABLES.weights[0], std::array::from_fn(|at| of(&samples[at]) * places[at].1))
        };
        (self.inherited, self.size) = (integral(|own| own.error), integral(|own| own.size));
        let (last, earlier) = (last.abs() + second_last.abs(), earlier.abs() + second_earlier.abs());
        // No formula vouches for smoothness here, so coefficients that seem to fall are not trusted to go on.
        let estimate = 3.0 * (last + earlier);

        let mut mirrored = terms;
        mirrored.reverse();
        let (gap, at_near) = (TABLES.nodes[0][0], weigh(&AT_NEAR_END, terms));
        // A probe speaks for the stretch out to the point before it.
        let surprise = |at: usize, expected: f64, stretch: f64| {
            Some(2.0 * stretch * (values[at] * places[at].1 - expected).abs())
                .filter(|size| size.is_finite())
                .unwrap_or(0.0)
        };
        let at_probe = |(at, stretch): (usize, f64)| {
            let share = if self.role == Role::Core { places[at].0 / self.panel.far } else { 0.0 };
            surprise(at, at_near + (terms[0] - at_near) * share / gap, stretch)
        };
        let unseen = surprise(NODES, weigh(&AT_NEAR_END, mirrored), gap)
            + (NODES + 1..).zip([gap].into_iter().chain(PROBES)).take(self.probes()).map(at_probe).sum::<f64>();

        let stretches = (NODES..).zip([gap, gap].into_iter().chain(PROBES)).take(1 + self.probes());
        let doubts = stretches.map(|(at, stretch)| stretch * samples[at].error * places[at].1);
        self.doubt = doubts.filter(|own| own.is_finite()).sum();

        // Each point is rounded, which moves f by its slope.
        let jitter: f64 = (1..NODES).map(|at| (values[at] - values[at - 1]).abs() * points[at].abs()).sum();
        let noise = f64::EPSILON * (4.0 * self.mass + 0.5 * jitter) + self.inherited;
        let is_shortest = self.panel.far - self.panel.near <= 512.0 * f64::EPSILON * points[0].abs();
        // A few bad samples count for less on a shorter panel.
        let is_spread = |at: usize| samples[at].error * places[at].1 * TABLES.weights[0][at] <= LOPSIDED * noise;
        let unseen = unseen + self.doubt;
        let is_noise = estimate + unseen <= 8.0 * noise && (0..NODES).all(is_spread);
        (self.error, self.is_final) = (estimate + unseen + noise, is_noise || is_shortest);
        self.has_spike = terms.windows(5).any(|five| five[2].abs() > SPIKE * five[0].abs().max(five[4].abs()));

        let (is_inward, octaves) = (self.role == Role::Inward, self.panel.octaves);
        let onward = if is_inward { mirrored } else { terms };
        let largest = |from: usize| onward[from..from + NODES / 4].iter().fold(0.0, |most, term| term.abs().max(most));
        let (before, after) = (largest(NODES / 4), largest(3 * NODES / 4));
        let envelope = if after == 0.0 { 0.0 } else { 2.0 * after / libm::log(before / after).max(0.0) };
        let noise = f64::EPSILON * (self.anchor.abs() / self.panel.near + LN_2 * octaves as f64)
            + 4.0 * last / onward[NODES - 1].abs().max(f64::MIN_POSITIVE);
        Outlook {
            profile: Profile { terms: PROFILE_NODES.map(|node| terms[node]), octaves, is_inward, noise },
            envelope,
            of_logarithm: is_inward.then(|| self.rest_of_logarithm(values, last / terms[0].abs())),
        }
    }

    /// The line goes through the two nodes nearest the anchor, and the third shows its curvature.
    fn rest_of_logarithm(&self, values: &[f64; POINTS], noise: f64) -> (f64, f64) {
        let span = LN_2 * self.panel.octaves as f64;
        let [first, middle, last] = PROFILE_NODES.map(|node| (span * TABLES.nodes[0][node], values[node]));
        let slope = (middle.1 - first.1) / (middle.0 - first.0);
        let curvature = 4.0 * (last.1 - first.1 - slope * (last.0 - first.0)).abs() / (span * span);
        let value = self.panel.near * (first.1 - slope * (first.0 + 1.0));
        (value, 4.0 * (self.panel.near * curvature * (1.0 + span) + noise * value.abs()))
    }

    /// Finer pieces that cover the same stretch. A core follows the panel that leads to it.
    pub fn split(&self) -> [Option<Self>; 2] {
        let Panel { near, far, octaves } = self.panel;
        let part = |near, far, octaves, role| Some(Self { panel: Panel { near, far, octaves }, role, ..*self });
        let times = |t: f64, octaves: usize, sign: i32| libm::scalbn(t, sign * octaves as i32);
        match self.role {
            Role::Core => {
                let inner = times(far, self.stride, -1);
                [part(inner, far, self.stride, Role::Inward), part(0.0, inner, 0, Role::Core)]
            }
            Role::Rest => [part(far, times(far, self.stride, 1), self.stride, Role::Outward), None],
            _ => {
                let middle = if octaves > 1 { times(near, octaves / 2, 1) } else { near + 0.5 * (far - near) };
                let rest = if octaves > 1 { octaves - octaves / 2 } else { 0 };
                [part(near, middle, octaves / 2, Role::Plain), part(middle, far, rest, Role::Plain)]
            }
        }
    }
}
