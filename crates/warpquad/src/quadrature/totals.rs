//! What a pass over the range adds up to, and how the tolerance is shared among its panels.

use super::{integrand::Integrand, precision::Precision};
use crate::{
    formula::Op,
    functions::is_wave,
    math::adaptive::Status,
    symbolic::{
        Value,
        machine::{Builder, DONE, State, Variable, slot},
    },
};

/// The first pass aims at this share of the tolerance, which leaves the rest for rounding.
const AIM: f64 = 0.9;
/// A guess at the integral's size is this share of what one point suggests. Too small a guess costs a node or two, and
/// too large a one another pass. Waves cancel, and get a smaller one.
const GUESS_SHARE: f64 = 1.0 / 8.0;
const GUESS_SHARE_OF_WAVES: f64 = 1.0 / 128.0;
/// In log space, the shift follows the integrand to within this, which keeps every sum far from overflow.
const SHIFT_SLACK: f64 = 100.0;
/// No panel aims below this share of the integral of |f|, which rounding would swamp.
const LEAST_SHARE: f64 = 1e-17;
/// On the thinnest ellipse, a panel on which f hardly grows needs about so many nodes. A thinner one would let it come
/// nearer to a pole, but the further nodes would cost more than the panels that they spare.
const PLAIN_NODES: f64 = 27.0;
const LEAST_RHO: f64 = 1.3;
/// A panel's error is about e to this power below the whole pass's.
const PANEL_LOG: f64 = 3.8;
/// A small machine defers a row that needs more passes than this.
const MOST_SMALL_PASSES: f64 = 3.0;
/// What is added to a status to say that its row is proved.
pub const PROVED: f64 = 65536.0;

/// What is kept for one real value of the integrand. In log space all is in units of e^shift.
pub struct Part {
    pub sum: Variable,
    /// The integral of |f|.
    pub mass: Variable,
    /// The error that more work could remove, and the error that it could not.
    pub truncation: Variable,
    pub rounding: Variable,
    /// On the first pass, a guess at the integral's size. On a later one, the error to aim for.
    pub aim: Variable,
    /// The bound on the present panel's error.
    pub panel_error: Variable,
    /// Further sums that follow the shift.
    pub others: Vec<Variable>,
    pub shift: Option<Variable>,
    /// With several parts, whether this pass is for this one.
    pub is_active: Option<Variable>,
    /// What each pass starts from, and its error.
    pub addend: Option<[Variable; 2]>,
    passes: Variable,
}

pub struct Totals {
    pub parts: Vec<Part>,
    pub panels: Variable,
    /// Those before this one.
    pub passes: Variable,
    pub work: Variable,
    /// The least ρ of this pass's ellipses.
    pub rho: Variable,
    /// Less than this is negligible, whatever the tolerance.
    least_error: f64,
}

impl Part {
    pub fn shift<'g>(&self, s: &State<'g>) -> Value<'g> {
        self.shift.map_or(s.number(0.0), |shift| s[shift])
    }

    pub fn is_active<'g>(&self, s: &State<'g>) -> Value<'g> {
        self.is_active.map_or(s.number(1.0), |is_active| s[is_active])
    }

    /// Takes in the logarithm of what a panel seems to hold.
    pub fn raise_guess<'g>(&self, s: &mut State<'g>, log: Value<'g>, integrand: &Integrand<'g>) {
        if integrand.is_polynomial() && integrand.others.is_empty() {
            return;
        }
        let is_known = log.is_finite();
        if let Some(shift) = self.shift {
            let is_blank = (s[self.aim] + s[self.mass] + s[self.truncation]).is(0.0);
            s.when(is_known & (is_blank | log.widen().gt(s[shift] + SHIFT_SLACK)), |s| {
                let factor = (s[shift] - log.widen()).min(0.0).exp();
                for &sum in [self.sum, self.mass, self.truncation, self.rounding, self.aim].iter().chain(&self.others) {
                    s.set(sum, s[sum] * factor);
                }
                s.set(shift, log);
            });
        }
        let has_waves = integrand
            .steps()
            .iter()
            .any(|step| step.varies() && step.op().is_some_and(|op| is_wave(op) || op == Op::Part));
        let share = if has_waves { GUESS_SHARE_OF_WAVES } else { GUESS_SHARE };
        let guess = integrand.precision.exp_above(log - integrand.precision.of(self.shift(s)) + share.ln());
        s.when(is_known & s[self.passes].is(0.0), |s| s.set(self.aim, s[self.aim].max(guess.min(f64::MAX))));
    }

    /// A row's value, error and status from the integral's. In log space, a large logarithm may have all its digits
    /// even though rounding leaves the integral itself few.
    pub fn result<'g>(&self, s: &State<'g>, [value, error, status]: [Value<'g>; 3]) -> [Value<'g>; 3] {
        let Some(shift) = self.shift else { return [value + 0.0, error, status] };
        let log = value.log() + s[shift];
        let own = -(-(error / value).least(1.0)).map(Op::Log1p) + (log.abs() + 1.0) * f64::EPSILON;
        let error = error.is(0.0).select(0.0, own);
        let is_close = error.le(s[Variable(slot::RTOL)] * log.abs().max(1.0)) & error.is_finite();
        let has_no_value = value.lt(0.0) | status.ge(code(Status::Divergent));
        let status =
            is_close.select(code(Status::Ok), status.max(code(Status::Rounding))).max(has_no_value.select(status, 0.0));
        let status = value.lt(0.0).select(code(Status::Invalid), status);
        [has_no_value.select(f64::NAN, log), has_no_value.select(f64::NAN, error), status]
    }
}

pub fn code(status: Status) -> f64 {
    f64::from(status as u32)
}

/// The error that an integral of this size may have.
pub fn tolerance<'g>(s: &State<'g>, size: Value<'g>) -> Value<'g> {
    s[Variable(slot::ATOL)].max(s[Variable(slot::RTOL)] * size.abs())
}

impl Totals {
    pub fn new(builder: &mut Builder, parts: usize, is_log: bool, precision: Precision) -> Self {
        let ([panels, passes, rho], work) = ([(); 3].map(|()| builder.single()), builder.size());
        let may_part = precision == Precision::Double && parts > 1;
        let mut part = |_| {
            let [mass, truncation, rounding, aim, panel_error] = [(); 5].map(|()| builder.size());
            let (sum, shift, is_active) =
                (builder.double(), is_log.then(|| builder.double()), may_part.then(|| builder.single()));
            Part {
                sum,
                mass,
                truncation,
                rounding,
                aim,
                panel_error,
                others: vec![],
                shift,
                is_active,
                addend: None,
                passes,
            }
        };
        let least_error = match precision {
            _ if is_log => 0.0,
            Precision::Single => 1e-240,
            Precision::Double => 1e-3 * f64::MIN_POSITIVE,
        };
        Self { parts: (0..parts).map(&mut part).collect(), panels, passes, work, rho, least_error }
    }

    pub fn start(&self, s: &mut State) {
        s.clear(&[self.passes, self.work]);
        self.parts.iter().for_each(|part| s.clear(&[&[part.aim], part.shift.as_slice()].concat()));
        self.start_pass(s, s[Variable(slot::RTOL)]);
    }

    /// Starts again, once each part at hand has its `aim`.
    pub fn repeat(&self, s: &mut State) {
        let share = |part: &Part| part.is_active(s).select(s[part.aim] / s[part.mass], 1.0);
        let least = self.parts.iter().map(share).fold(s.number(1.0), Value::least);
        s.add(self.passes, 1.0);
        self.start_pass(s, least);
    }

    /// Whether every part is within the tolerance, in a small machine. The next two are for one as well.
    pub fn are_met<'g>(&self, s: &State<'g>) -> Value<'g> {
        s.graph().all(self.parts.iter().map(|part| {
            let error = s[part.truncation] + s[part.rounding];
            error.le(tolerance(s, (s[part.sum].abs() - error).max(0.0)))
        }))
    }

    /// Leaves each part's value in its sum, and its error in its truncation.
    pub fn conclude<'g>(&self, s: &mut State<'g>, sign: Value<'g>, statuses: &[Variable]) {
        for (part, &status) in self.parts.iter().zip(statuses) {
            let error = s[part.truncation] + s[part.rounding];
            let [value, error, own] = part.result(s, [s[part.sum] * sign, error, s.number(code(Status::Ok))]);
            s.set(part.sum, value);
            s.set(part.truncation, error);
            s.set(status, own + PROVED);
        }
        s.go(DONE);
    }

    /// Starts again, and gives whether that can help.
    pub fn aim_again<'g>(&self, s: &mut State<'g>) -> Value<'g> {
        let is_attainable =
            |part: &Part| (s[part.rounding] * 2.0).lt(tolerance(s, s[part.sum].abs() + s[part.truncation]));
        let can_help = s.graph().all(self.parts.iter().map(is_attainable)) & s[self.passes].lt(MOST_SMALL_PASSES - 1.0);
        for part in &self.parts {
            s.set(part.aim, self.next_aim(s, part, s[part.truncation] + s[part.rounding], s[part.rounding]));
        }
        self.repeat(s);
        can_help
    }

    /// The pass aims at this `share` of the integral of |f|.
    fn start_pass<'g>(&self, s: &mut State<'g>, share: Value<'g>) {
        let digits = PANEL_LOG - share.max(LEAST_SHARE).log_below().narrow();
        s.set(self.rho, (digits * (0.5 / PLAIN_NODES)).exp().max(LEAST_RHO));
        s.set(self.panels, 0.0);
        for part in &self.parts {
            s.clear(&[part.sum, part.mass, part.truncation, part.rounding]);
            s.clear(&part.others);
            if let Some([value, error]) = part.addend {
                s.set(part.sum, s[value]);
                s.set(part.mass, s[value].abs());
                s.set(part.rounding, s[error]);
            }
        }
    }

    /// The error that the next panel may add: a share of what is left, which shrinks as the panels mount up.
    pub fn allowed<'g>(&self, s: &State<'g>, part: &Part) -> Value<'g> {
        self.allowed_with(s, part, s.number(0.0))
    }

    /// The same if the panel is worth `own`.
    pub fn allowed_with<'g>(&self, s: &State<'g>, part: &Part, own: Value<'g>) -> Value<'g> {
        // However loose the tolerance, the value must be good enough to judge it by.
        const LOOSEST: f64 = 1e-3;
        let size = (s[part.sum] + own).abs().max(s[part.aim]);
        let first_goal = s[Variable(slot::ATOL)].max(s[Variable(slot::RTOL)].min(LOOSEST) * size) * AIM;
        let goal = s[self.passes].is(0.0).select(first_goal, s[part.aim]);
        let left = (goal - s[part.truncation]).greatest(goal * (1.0 / 16.0)).max(s[part.mass] * LEAST_SHARE);
        (left * (1.0 / (s[self.panels] + 3.0))).max(self.least_error)
    }

    /// The error that another pass should aim for, given the whole `error` of this one and its `rounding`.
    pub fn next_aim<'g>(&self, s: &State<'g>, part: &Part, error: Value<'g>, rounding: Value<'g>) -> Value<'g> {
        // A value that is within its error may be far smaller than either.
        const OF_UNKNOWN: f64 = 1e-4;
        let value = s[part.sum].abs();
        let size = value.gt(error * 2.0).select(value - error, value.max(error) * OF_UNKNOWN);
        (tolerance(s, size) - rounding).max(rounding * (1.0 / 64.0)) / ((s[self.passes] + 1.0) * 2.0)
    }
}
