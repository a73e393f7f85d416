//! A Bessel function far out, as a wave: J + iY = (P + iQ) exp(i (phase - (order/2 + 1/4) π)).

use std::f64::consts::PI;

use crate::{formula::Op, symbolic::Value};

/// So many terms are exact in f64 from a constant plus a multiple of the order's square on; or for Debye, of the order.
const HANKEL_TERMS: usize = 12;
const HANKEL_FROM: [f64; 2] = [50.0, 1.7];
const DEBYE_TERMS: usize = 8;
const DEBYE_FROM: [f64; 2] = [150.0, 2.0];

pub struct Far<'g> {
    /// P and Q.
    pub amplitudes: [Value<'g>; 2],
    pub phase: Value<'g>,
    /// The least argument at which it holds.
    pub least: Value<'g>,
}

/// The real and the imaginary part of the sum of the `coefficients` times powers of iu, over √(πw/2).
fn amplitudes<'g>(coefficients: &[Value<'g>], u: Value<'g>, w: Value<'g>) -> [Value<'g>; 2] {
    let of_parity = |start: usize| {
        coefficients[start..].iter().step_by(2).rev().fold(u.number(0.0), |sum, &own| own - sum * u.square())
    };
    [of_parity(0), of_parity(1) * u].map(|own| own * ((2.0 / PI).sqrt() / w.sqrt()))
}

/// Its phase is the argument itself, so the waves of several functions can cancel exactly.
pub fn hankel<'g>(z: Value<'g>, order: Value<'g>) -> Far<'g> {
    let (least, mut coefficients) = (order.square() * HANKEL_FROM[1] + HANKEL_FROM[0], vec![z.number(1.0)]);
    for k in 1..HANKEL_TERMS {
        let ratio = (order.square() * 4.0 - (2 * k - 1).pow(2) as f64) / (least * (8 * k) as f64);
        coefficients.push(coefficients[k - 1] * ratio);
    }
    Far { amplitudes: amplitudes(&coefficients, least / z, z), phase: z, least }
}

/// With w² = z² - order², its terms are U_k(p) / order^k at p = i order / w, as in section 10.19 of NIST's DLMF.
pub fn debye<'g>(z: Value<'g>, order: Value<'g>) -> Far<'g> {
    let w = z * (1.0 - (order / z).square()).sqrt();
    let (p_squared, mut polynomial, mut coefficients) = (-(order / w).square(), vec![1.0], vec![]);
    for k in 0..DEBYE_TERMS {
        coefficients.push(polynomial.iter().rev().fold(z.number(0.0), |sum, &own| sum * p_squared + own));
        // U_(k+1) = p² (1 - p²) U_k' / 2 + the integral of (1 - 5p²) U_k / 8. The entry j is that of p^(k + 2j).
        let mut next = vec![0.0; k + 2];
        for (j, own) in polynomial.iter().enumerate() {
            let power = (k + 2 * j) as f64;
            next[j] += own * (0.5 * power + 0.125 / (power + 1.0));
            next[j + 1] -= own * (0.5 * power + 0.625 / (power + 3.0));
        }
        polynomial = next;
    }
    let phase = z + order * ((order / w).map(Op::Atan) - order / (z + w));
    Far { amplitudes: amplitudes(&coefficients, -1.0 / w, w), phase, least: order * DEBYE_FROM[1] + DEBYE_FROM[0] }
}
