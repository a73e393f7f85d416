//! One row's pieces. Each round splits all those with more than their share of the error.

use super::panel::Panel;
use super::piece::{NEARING, Outlook, POINTS, Piece, Role, Sample};
use crate::math::{
    adaptive::{Integral, ROUNDING_SHARE, Status, Tolerance, TracedPanel},
    nodes::MOST_OCTAVES,
    wide::{Pair, Wide},
};

/// Past this distance, or its reciprocal, an open end is extrapolated.
const BRINK: f64 = 1e270;
/// How far out to look while every sample is 0.
const SEARCH: f64 = 1e20;
/// An infinite range is sampled this far at least, in short steps, in case a second peak follows the first.
const SURVEY: f64 = 1e3;
/// The foot of a peak is followed up until the piece's width is this share of its distance.
const FINEST_SURVEY: f64 = 0.125;

/// A row's first pieces show what a sample costs. Later it takes so many times all before at most, and gives up if the rest
/// of the round would bring it to the next many times its work.
const FIRST_PIECES: usize = 2;
const MOST_GROWTH: usize = 16;
const MOST_OVERRUN: u64 = 3;

/// What is known of the function beside its samples.
#[derive(Debug, Clone, Copy)]
pub struct Knowledge {
    pub is_formula: bool,
    /// Then no peak need be looked for, and samples that are all 0 show that the integral is.
    pub has_every_breakpoint: bool,
    /// A result is `Rounding` if its error is at most this share of the integral of |f|.
    pub rounding_share: f64,
}

impl Knowledge {
    pub const NONE: Self = Self { is_formula: false, has_every_breakpoint: false, rounding_share: ROUNDING_SHARE };
}

pub struct Row {
    /// The pieces to sample next.
    wanted: Vec<Piece>,
    taken: usize,
    knowledge: Knowledge,
    pub result: Option<Integral>,
    pieces: Vec<Piece>,
    /// What the last step toward an anchor says of the core that follows it, or `None` if that step failed.
    outlook: Option<Outlook>,
    sign: f64,
    work: u64,
    tolerance: Tolerance,
}

impl Row {
    /// `places` are the two limits and any break points.
    pub fn new(places: &[f64], has_nan: bool, tolerance: Tolerance, knowledge: Knowledge) -> Self {
        let (lower, upper) = (places[0].min(places[1]), places[0].max(places[1]));
        let sign = if places[0] > places[1] { -1.0 } else { 1.0 };
        let mut row = Self {
            wanted: vec![],
            taken: 0,
            knowledge,
            result: None,
            pieces: vec![],
            outlook: Some(Outlook::default()),
            sign,
            work: 0,
            tolerance,
        };
        if has_nan || places.iter().any(|place| place.is_nan()) {
            row.finish(Status::Invalid, f64::NAN, f64::NAN);
        } else if lower == upper {
            row.finish(Status::Ok, 0.0, 0.0);
        } else {
            let mut cuts: Vec<_> = places.iter().copied().filter(|place| (lower..=upper).contains(place)).collect();
            cuts.extend((lower.is_infinite() && upper.is_infinite()).then_some(0.0));
            cuts.sort_by(f64::total_cmp);
            cuts.dedup();
            for pair in cuts.windows(2) {
                row.start_from(pair[0], pair[1]);
                row.start_from(pair[1], pair[0]);
            }
        }
        row
    }

    /// Covers the half of a segment that is nearer to `anchor`.
    fn start_from(&mut self, anchor: f64, other: f64) {
        let piece = |near, far, octaves, role| Piece {
            has_deep_probes: self.knowledge.is_formula,
            ..Piece::new(anchor, (other - anchor).signum(), Panel { near, far, octaves }, role)
        };
        if anchor.is_finite() && other.is_finite() {
            self.wanted.push(piece(0.0, (0.5 * other - 0.5 * anchor).abs(), 0, Role::Core));
        } else if anchor.is_finite() {
            let core = (1e-6 * anchor.abs()).max(1.0);
            self.wanted.extend([piece(0.0, core, 0, Role::Core), piece(core, 16.0 * core, 4, Role::Outward)]);
        }
    }

    pub fn next_pieces(&mut self) -> impl Iterator<Item = Piece> {
        if self.work + self.work / self.taken.max(1) as u64 * self.wanted.len() as u64
            > MOST_OVERRUN * self.tolerance.evaluations
        {
            self.finish(Status::Unconverged, f64::NAN, f64::INFINITY);
        }
        self.wanted.drain(..self.wanted.len().min(FIRST_PIECES.max(self.taken * MOST_GROWTH)))
    }

    /// Takes in the samples of a piece, in the order in which they were wanted.
    pub fn take(&mut self, unsampled: Piece, samples: &[Sample; POINTS]) {
        self.work += samples[..unsampled.samples()].iter().map(|own| own.work).sum::<u64>();
        self.taken += 1;
        let (mut piece, values) = (unsampled, &samples.map(|own| own.value));
        let outlook = piece.judge(samples);
        let fault = match piece.mass {
            f64::INFINITY => Some(Status::Divergent),
            mass if mass.is_nan() => Some(Status::Invalid),
            _ => (piece.drops_to_zero(values) || !piece.inherited.is_finite()).then_some(Status::Unconverged),
        };
        match (piece.role, fault) {
            (Role::Core, _) => self.take_core(piece, values, fault),
            (Role::Inward, Some(Status::Invalid)) => self.finish(Status::Invalid, f64::NAN, f64::NAN),
            (Role::Inward | Role::Outward, Some(fault)) => self.step_back(unsampled, fault),
            (_, Some(fault)) => self.finish(fault, f64::NAN, f64::NAN),
            (Role::Outward, None) => self.take_outward(piece, outlook),
            (role, None) => {
                self.outlook = Some(if role == Role::Inward { outlook } else { Outlook::default() });
                self.pieces.push(piece);
            }
        }
    }

    /// A shorter step toward an open end may stop before f overflows or underflows. The failed `step` still has the
    /// value and the error of the end that it was cut from.
    fn step_back(&mut self, step: Piece, fault: Status) {
        let Panel { near, far, octaves } = step.panel;
        let end = Piece { stride: octaves / 2, is_final: octaves == 1, ..step };
        self.pieces.push(if step.role == Role::Inward {
            self.outlook = None;
            Piece { role: Role::Core, panel: Panel { near: 0.0, far, octaves: 0 }, ..end }
        } else {
            Piece { role: Role::Rest, panel: Panel { near, far: near, octaves: 0 }, if_blocked: fault, ..end }
        });
    }

    fn take_core(&mut self, mut core: Piece, values: &[f64; POINTS], fault: Option<Status>) {
        let Some(outlook) = self.outlook.replace(Outlook::default()) else { return };
        let (far, size) = (core.panel.far, core.anchor.abs());
        let is_brink = far < 1.0 / BRINK || (fault == Some(Status::Unconverged) && core.inherited.is_finite());
        let (mut value, mut error) = outlook.profile.tail(is_brink.then(|| -libm::log(far)));
        let is_last = far < (NEARING[2] * size).max(1.0 / BRINK);
        if fault == Some(Status::Invalid) || (is_last && value.is_infinite()) {
            return self.finish(
                fault.filter(|&own| own == Status::Invalid).unwrap_or(Status::Divergent),
                f64::NAN,
                f64::NAN,
            );
        }
        let mut may_extrapolate = far < (NEARING[1] * size).max(1.0 / BRINK);
        if let Some(fault) = fault {
            // Close to the anchor an infinity may be the work of rounding, as in `log(1 - cos(x))`.
            if let Some(line) = outlook.of_logarithm.filter(|line| fault == Status::Divergent && line.1 < error) {
                (value, error) = line;
            }
            may_extrapolate = far < NEARING[1] * core.reach && value.is_finite();
            (core.value, core.mass, core.error, core.is_final) = (0.0, 0.0, f64::INFINITY, false);
            (core.size, core.inherited, core.doubt) = (0.0, 0.0, 0.0);
            core.if_blocked = if may_extrapolate { Status::Unconverged } else { fault };
        }
        let error = error
            + core.shortfall(values, value)
            + if fault.is_none() { core.misfit(values, value) + core.inherited + core.doubt } else { 0.0 };
        if may_extrapolate && error < core.error {
            (core.value, core.mass, core.error) = (value, value.abs(), error);
        }
        core.is_final |= is_last;
        let longer = (2 * core.stride).min(MOST_OCTAVES);
        core.stride = if libm::scalbn(far, -(longer as i32)) < NEARING[0] * size { 4 } else { longer };
        self.pieces.push(core);
    }

    fn take_outward(&mut self, piece: Piece, outlook: Outlook) {
        let far = piece.panel.far;
        let (value, error) =
            if far > BRINK { outlook.profile.tail(Some(libm::log(far))) } else { (0.0, outlook.envelope) };
        if value.is_infinite() {
            return self.finish(Status::Divergent, f64::NAN, f64::NAN);
        }
        let is_smooth = piece.error < 1e-6 * piece.mass && far >= SURVEY;
        let stride = if is_smooth { (2 * piece.stride).min(MOST_OCTAVES) } else { 2 };
        let (mass, is_final) = (value.abs(), far > BRINK);
        let rest = Piece { role: Role::Rest, stride, value, mass, error, is_final, has_spike: false, ..piece };
        let rest = Piece { inherited: 0.0, doubt: 0.0, size: mass, ..rest };
        self.pieces.extend([rest, piece].map(|piece| Piece { if_blocked: Status::Unconverged, ..piece }));
    }

    /// Finishes the row, or chooses what to sample next.
    pub fn refine(&mut self) {
        if self.result.is_some() || !self.wanted.is_empty() {
            return;
        }
        let value = self.pieces.iter().fold(Pair::default(), |sum, piece| sum.with_term(piece.value)).rounded();
        let total = |part: fn(&Piece) -> f64| self.pieces.iter().map(part).sum::<f64>();
        let (mass, error) = (total(|piece| piece.mass.max(piece.size)), total(|piece| piece.error));
        let promise = self.tolerance.at((value.abs() - error).max(0.0));
        let is_blank = mass == 0.0 && !self.knowledge.has_every_breakpoint;
        let is_unexplored = |piece: &Piece| match (piece.role, piece.panel) {
            _ if piece.is_final || self.knowledge.has_every_breakpoint => false,
            (Role::Rest, Panel { far, .. }) => far < if is_blank { SEARCH } else { SURVEY },
            (_, Panel { near, far, .. }) => {
                piece.has_spike && (1.0..SURVEY).contains(&near) && far - near > FINEST_SURVEY * near
            }
        };
        let (is_met, is_spent) = (error <= promise && !is_blank, self.work > self.tolerance.evaluations);
        if is_met && (is_spent || !self.pieces.iter().any(is_unexplored)) {
            return self.finish(Status::Ok, value, promise.min(2.0 * error));
        }
        let share = 0.5 * self.tolerance.at(value).max(f64::EPSILON * mass) / self.pieces.len() as f64;
        let is_hopeless = |piece: &&Piece| piece.is_final && piece.error > 2.0 * self.tolerance.at(mass);
        if let Some(fault) = self
            .pieces
            .iter()
            .filter(is_hopeless)
            .map(|piece| piece.if_blocked)
            .find(|&fault| fault != Status::Unconverged)
        {
            return self.finish(fault, f64::NAN, f64::NAN);
        }
        let is_coarse = |piece: &mut Piece| (!is_met && !piece.is_final && piece.error > share) || is_unexplored(piece);
        self.wanted.extend(self.pieces.extract_if(.., is_coarse).flat_map(|piece| piece.split()).flatten());
        if self.wanted.is_empty() || is_spent {
            // Samples that are all 0 say nothing of what lies between them.
            let error = if is_blank { f64::INFINITY } else { error };
            self.finish(
                if error <= self.knowledge.rounding_share * mass { Status::Rounding } else { Status::Unconverged },
                value,
                error,
            );
        }
    }

    /// How much of the error comes of that in the samples.
    pub fn share_of_noise(&self) -> f64 {
        self.pieces.iter().map(|piece| piece.inherited + piece.doubt).sum::<f64>()
            / self.result.unwrap_or_default().error
    }

    /// About how fast the integral changes as each anchor that `moves` does so by its own size.
    pub fn drift(&self, moves: impl Fn(f64) -> bool) -> f64 {
        self.pieces
            .iter()
            .filter(|piece| moves(piece.anchor))
            .map(|piece| piece.mass * (piece.anchor.abs() / piece.reach))
            .sum()
    }

    pub fn panels(&self) -> Vec<TracedPanel> {
        let panel = |piece: &Piece| {
            let Piece { anchor, direction, value, error, .. } = *piece;
            let [near, far] = [piece.panel.near, piece.panel.far].map(|t| anchor + direction * t);
            TracedPanel { anchor, near, far, value: value * self.sign, error, is_sampled: true }
        };
        self.pieces.iter().filter(|piece| piece.role != Role::Rest).map(panel).collect()
    }

    fn finish(&mut self, status: Status, value: f64, error: f64) {
        self.wanted.clear();
        let integral = Integral {
            value: value * self.sign + 0.0,
            error,
            evaluations: self.work.try_into().unwrap_or(u32::MAX),
            status: status as u16,
            proved: 0,
        };
        self.result.get_or_insert(integral);
    }
}
