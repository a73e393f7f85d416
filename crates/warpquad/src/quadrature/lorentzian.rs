//! The square of a line plus a constant, as in `(x - c)**2 + w**2`. Where it divides, it makes a peak.
//!
//! Its two zeros are known, so its size on an ellipse that misses them has a close bound.

use std::f64::consts::PI;

use super::{enclosure::Enclosure, integrand::Integrand, line::line, panel::stretch_to_rho, precision::Precision};
use crate::{
    formula::Op,
    symbolic::{Facts, Interval, Region, Value, below},
};

/// Each costs steps in every plan. A formula with more is planned as any other.
pub const MOST_IN_A_FORMULA: usize = 6;

/// `factor` × u² + `term`, which is 0 at u = ±i × height.
#[derive(Clone, Copy)]
pub struct Lorentzian<'g> {
    pub step: Value<'g>,
    pub u: Value<'g>,
    /// That of u by t.
    pub slope: Value<'g>,
    factor: Value<'g>,
    term: Value<'g>,
}

/// Those in a divisor, a root or a logarithm. The general stage has its own way with a peak: it is a breakpoint.
pub fn lorentzians<'g>(integrand: &Integrand<'g>) -> Vec<Lorentzian<'g>> {
    if integrand.precision == Precision::Double || !integrand.others.is_empty() {
        return vec![];
    }
    let steps = integrand.steps();
    let lines = Facts::of(&steps, line);
    let operands = |step: Value<'g>, op| {
        let [a, b, _] = step.arguments();
        (step.op() == Some(op) && a.varies() != b.varies()).then_some(if a.varies() { [a, b] } else { [b, a] })
    };
    let of = |&step: &Value<'g>| {
        integrand.inner_steps.get(step)?;
        let [product, term] = operands(step, Op::Add)?;
        let [square, factor] = match product.op()? {
            Op::Negate => [product.arguments()[0], step.number(-1.0)],
            _ => operands(product, Op::Multiply).unwrap_or([product, step.number(1.0)]),
        };
        let [u, same, _] = square.arguments();
        let [_, slope] = (square.op() == Some(Op::Multiply) && u == same).then(|| lines[u])??;
        let is_negative = |own: Value| (-own).is_nonnegative();
        let has_real_zeros =
            (is_negative(term) && factor.is_nonnegative()) || (is_negative(factor) && term.is_nonnegative());
        (!has_real_zeros).then_some(Lorentzian { step, u, slope, factor, term })
    };
    Some(Vec::from_iter(steps.iter().filter_map(of))).filter(|all| all.len() <= MOST_IN_A_FORMULA).unwrap_or_default()
}

impl<'g> Lorentzian<'g> {
    /// Those whose height does not fit in f32 count as real.
    pub fn has_real_zeros(self) -> Value<'g> {
        !(self.term / self.factor).shorten().gt(0.0)
    }

    /// It is NaN if the zeros are real, and so is all that follows from it.
    pub fn height(self) -> Value<'g> {
        self.has_real_zeros().select(f64::NAN, (self.term / self.factor).shorten().sqrt())
    }

    /// The mean of the distances from a zero to the ends of the panel, on which u has this `range`.
    fn mean_distance(self, range: Interval<'g>) -> Value<'g> {
        let distance = |end: Value<'g>| (end.square() + self.height().square()).sqrt();
        (distance(range.low) + distance(range.high)) * 0.5
    }

    /// The ρ of the ellipse on which the zeros lie.
    pub fn rho(self, enclosures: &Facts<Enclosure<'g>>) -> Value<'g> {
        let range = enclosures[self.u].real.range;
        stretch_to_rho(self.mean_distance(range) * 2.0 / range.width())
    }

    /// Whether the `step` varies through this alone.
    pub fn is_all_that_moves(self, step: Value<'g>) -> bool {
        let steps = below(&[step], |own| own.varies() && own != self.step);
        steps.iter().all(|own| !own.varies() || own.op().is_some())
    }

    /// Its `region` on an ellipse of this `stretch`, narrowed by how far that keeps from the zeros.
    ///
    /// A point of the ellipse is on average at most `stretch` half-widths from the two foci, so the rest of a zero's mean
    /// distance from them lies between the two. The zero across the real axis is also at least its height away. Since the
    /// ellipse is convex, it holds no u at which u² + height² is negative.
    pub fn narrowed(self, region: Region<'g>, enclosures: &Facts<Enclosure<'g>>, stretch: Value<'g>) -> Region<'g> {
        let (range, factor) = (enclosures[self.u].real.range, self.factor.shorten());
        let reach = range.high.add_up(-range.low).times_up(stretch * 0.5).up();
        let gap = self.mean_distance(range).down().down().add_down(-reach);
        let least = gap.times_down(gap.max(self.height().down())).times_down(factor.abs().down());
        let is_clear = gap.gt(0.0) & gap.is_finite() & least.gt(0.0);
        let modulus = Interval { low: region.modulus.low.greatest(is_clear.select(least, 0.0)), ..region.modulus };
        Region {
            modulus,
            logs: modulus.log(),
            angle: region.angle.least(is_clear.select(region.angle.number(PI).up(), f64::INFINITY)),
            sign: is_clear.select(factor.lt(0.0).select(-1.0, 1.0), region.sign),
            ..region
        }
    }
}
