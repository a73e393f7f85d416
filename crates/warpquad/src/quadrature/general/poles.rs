//! Principal values.
//!
//! At a simple pole f = r/t + g, with g analytic. A first panel up to δ takes Hadamard's finite part, r log δ + ∫ g. The
//! finite parts on the two sides of a pole add up to the principal value, which exists if their residues cancel.

use super::General;
use crate::{
    formula::Op,
    math::adaptive::Status,
    quadrature::{
        leg::{FIRST, NODES, SCALE, finite_part_of_pole},
        noise::noise,
    },
    symbolic::{
        Value,
        machine::{Builder, State, Variable},
        substitute,
    },
};

/// t f is the residue at this share of the first panel. One below the next share of the panel's mass is that of a regular f.
const BESIDE_POLE: f64 = 1e-30;
const LEAST_RESIDUE: f64 = 1e-24;
/// Residues cancel if no more than this share of them is left. Two pieces of a table meet only to the next share.
const MISMATCH: f64 = 2e-15;
const MISMATCH_OF_PIECES: f64 = 1e-13;
/// No logarithm of a panel's width is much larger.
const WIDEST_LOG: f64 = 64.0;

/// For each part: the residues at the segment's left and right ends, that at the right end of the segment before, and the
/// most that rounding has moved any of them.
pub struct Residues(Vec<[Variable; 4]>);

impl Residues {
    pub fn new(builder: &mut Builder, parts: usize) -> Self {
        Self((0..parts).map(|_| [(); 4].map(|()| builder.double())).collect())
    }

    pub fn start_pass(&self, s: &mut State) {
        self.0.iter().for_each(|residues| s.clear(residues));
    }

    pub fn open_segment(&self, s: &mut State) {
        self.0.iter().for_each(|residues| s.clear(&residues[..2]));
    }

    /// A segment without length lies between the two sides of one pole.
    pub fn skip_segment(&self, s: &mut State) {
        for &[left, right, before, _] in &self.0 {
            s.set(left, -s[before]);
            s.set(right, s[before]);
        }
    }
}

impl<'g> General<'g> {
    /// Turns the samples of a first panel, which have this `mass` and this share of `bias`, into its finite part.
    pub(super) fn take_finite_part(&self, s: &mut State<'g>, at: usize, [mass, bias]: [Value<'g>; 2]) {
        let Some(&[left, right, _, doubt]) = self.residues.0.get(at) else { return };
        let (part, f, t) = (&self.leg.totals.parts[at], self.integrand.parts[at], s[SCALE] * BESIDE_POLE);
        let beside = substitute(&[f], self.integrand.t, t)[f];
        let (residue, noise) = (beside * t, noise(&[beside], &self.local.errors, s.number(0.0))[beside].random * t);
        let is_beside_pole = s[self.leg.phase].is(FIRST) & self.local.singularity.exists & s[NODES].gt(0.0);
        s.when(is_beside_pole & !residue.abs().le(mass * LEAST_RESIDUE), |s| {
            let correction = residue * finite_part_of_pole(s);
            s.set(doubt, s[doubt].max(noise.abs().finite()));
            s.add(part.sum, correction);
            s.add(part.mass, correction.abs());
            s.add(part.rounding, (correction.abs() + mass) * (bias.finite() + 4.0 * f64::EPSILON));
            s.when(s[self.direction].gt(0.0), |s| s.set(left, residue));
            s.when(s[self.direction].lt(0.0), |s| s.set(right, residue));
        });
    }

    /// At the end of a segment, fails if a residue is left over.
    pub(super) fn match_residues(&self, s: &mut State<'g>, is_first: Value<'g>) {
        let has_tables = self.integrand.steps().iter().any(|step| step.op() == Some(Op::Table));
        for (&[left, right, before, doubt], part) in self.residues.0.iter().zip(&self.leg.totals.parts) {
            let of_mass = is_first
                .select(0.0, s[part.mass] * if has_tables { MISMATCH_OF_PIECES } else { LEAST_RESIDUE * WIDEST_LOG });
            let rest = (s[left] + s[before]).abs();
            s.add(part.rounding, rest * WIDEST_LOG);
            s.set(before, s[right]);
            let ends = [
                (!rest.le((s[left].abs() * MISMATCH).max(is_first.select(0.0, s[doubt])) + of_mass), self.segment.left),
                (s[self.segment.is_last] & s[right].is_not(0.0), self.segment.right),
            ];
            for (diverges, end) in ends {
                s.when(part.is_active(s) & diverges, |s| self.fail(s, Status::Divergent, end.get(s).high));
            }
        }
    }
}
