//! Ranges with a power of t taken out.
//!
//! Far out, intervals make nothing of a quotient of two growing steps, such as complex arithmetic is full of. So each
//! step is also bounded as t^degree times a range, and that range stays narrow on a panel of any length.

use super::{
    enclosure::of_arguments,
    graph::{Table, Value},
    interval::Range,
    slope::is_choice,
};
use crate::formula::Op;

/// Nearer to the anchor than this, a power of t may underflow, and nothing grows.
const NEAREST: f64 = 1e-10;

pub struct Growth<'g> {
    panel: Range<'g>,
    known: Table<(f64, Range<'g>)>,
}

impl<'g> Growth<'g> {
    /// `None` unless an exponent holds such a quotient, since other integrands do not repay the work.
    pub fn if_needed(steps: &[Value<'g>], panel: Range<'g>) -> Option<Self> {
        let has_quotient = Table::of(steps, |step, has_quotient| {
            let [a, b, c] = step.arguments();
            let is_quotient = step.op() == Some(Op::Divide) && a.varies() && b.varies();
            step.varies()
                && step.op().is_some()
                && (is_quotient || has_quotient[a] || has_quotient[b] || has_quotient[c])
        });
        let is_needed = steps.iter().any(|&step| step.op() == Some(Op::Exp) && has_quotient[step]);
        is_needed.then(|| Self { panel, known: Table::new() })
    }

    /// Narrows the `plain` range of the next step, whose arguments have those in `ranges`.
    ///
    /// This rounds as the samples do not, so a step that `may_rest` on a jump's threshold is left some room.
    pub fn narrow(
        &mut self,
        step: Value<'g>,
        plain: Range<'g>,
        ranges: &Table<Range<'g>>,
        may_rest: bool,
    ) -> Range<'g> {
        let Some((degree, scaled)) = self.scaled(step, ranges) else {
            self.known.set(step, (0.0, plain));
            return plain;
        };
        let own = self.times_power(scaled, degree);
        let moved = |end: Value<'g>, share: f64| if may_rest { end.abs().fma(end.number(share), end) } else { end };
        let [low, high] = [moved(own.low, -1e-12), moved(own.high, 1e-12)];
        let [low, high] =
            [low, high].map(|end| (self.panel.high.ge(NEAREST) & !self.panel.is_far_out()).select(end, f64::NAN));
        let own = Range { low, high };
        let narrowed = Range { low: plain.low.greatest(own.low), high: plain.high.least(own.high) };
        let narrowed = if step.is_nonnegative() { narrowed.rising(Op::Abs) } else { narrowed };
        self.known.set(step, (degree, if degree == 0.0 { narrowed } else { scaled }));
        if step.op().is_none() { plain } else { narrowed }
    }

    fn scaled(&self, step: Value<'g>, ranges: &Table<Range<'g>>) -> Option<(f64, Range<'g>)> {
        let Some(op) = step.op() else {
            let one = step.number(1.0);
            return step.varies().then_some((1.0, Range { low: one, high: one }));
        };
        if !step.varies() {
            return None;
        }
        let (arguments, [a, b, c]) = (step.arguments(), step.arguments().map(|argument| self.known[argument]));
        let degree = match op {
            _ if [a.0, b.0, c.0] == [0.0; 3] => return None,
            Op::Add => a.0.max(b.0),
            Op::Negate | Op::Abs => a.0,
            Op::Multiply => a.0 + b.0,
            Op::Divide => a.0 - b.0,
            Op::Sqrt => 0.5 * a.0,
            // The second spelling is the one for far out.
            Op::Either => c.0,
            _ if is_choice(op) => b.0.max(c.0),
            _ => return None,
        };
        let at_degree = |(own, range): (f64, Range<'g>)| self.times_power(range, own - degree);
        let scaled = match op {
            Op::Add => [at_degree(a), at_degree(b), a.1],
            _ if is_choice(op) => [ranges[arguments[0]], at_degree(b), at_degree(c)],
            _ => [a.1, b.1, c.1],
        };
        Some((degree, of_arguments(step, op, scaled)))
    }

    fn times_power(&self, range: Range<'g>, power: f64) -> Range<'g> {
        let (near, far) = (self.panel.low.pow(power), self.panel.high.pow(power));
        let outward =
            |low: Value<'g>, high: Value<'g>| Range { low: low.min(f64::MAX), high: high.max(f64::MIN_POSITIVE) };
        match power {
            0.0 => range,
            ..0.0 => range.times(outward(far, near)),
            _ => range.times(outward(near, far)),
        }
    }
}
