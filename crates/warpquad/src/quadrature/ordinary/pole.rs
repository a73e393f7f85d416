//! The principal value that the ordinary machine knows: one simple pole, at the zero c of a divisor.
//!
//! In s = x - c the integrand is h(s)/s. A leg goes each way from 0, and its first panel takes the finite part.

use crate::{
    formula::Op,
    quadrature::line::{Line, line},
    symbolic::{Facts, Value, below, is_choice, is_step_function, substitute, verbatim},
};

pub struct Pole<'g> {
    pub place: Value<'g>,
    /// Each part as h/x, where x now stands for s.
    pub parts: Vec<Value<'g>>,
    pub residues: Vec<Value<'g>>,
}

/// The factors of a product, each with whether it divides.
fn factors<'g>(step: Value<'g>, divides: bool) -> Vec<(Value<'g>, bool)> {
    let [a, b, _] = step.arguments();
    match step.op().filter(|_| step.varies()) {
        Some(Op::Multiply) if a != b => [factors(a, divides), factors(b, divides)].concat(),
        Some(Op::Divide) => [factors(a, divides), factors(b, !divides)].concat(),
        Some(Op::Negate) => [vec![(step.number(-1.0), false)], factors(a, divides)].concat(),
        _ => vec![(step, divides)],
    }
}

/// The zero of a line or the positive zero of x² - k, and the divisor over the distance from there.
fn zero_of<'g>(divisor: Value<'g>, x: Value<'g>, lines: &Facts<Option<Line<'g>>>) -> Option<[Value<'g>; 2]> {
    if let Some([constant, slope]) = lines[divisor].filter(|_| divisor.varies()) {
        return Some([-(constant / slope), slope]);
    }
    let [a, b, _] = divisor.arguments();
    let (term, constant) = if a.varies() { (a, b) } else { (b, a) };
    let sign = [1.0, -1.0].into_iter().find(|&sign| term == x * x * sign)?;
    let zero = (constant * -sign).sqrt();
    (divisor.op() == Some(Op::Add) && !constant.varies()).then(|| [zero, (x + zero) * sign])
}

impl<'g> Pole<'g> {
    /// `None` unless every part has the same such divisor. A jump could give the two sides different residues.
    pub fn of(x: Value<'g>, parts: &[Value<'g>]) -> Option<Self> {
        let steps = below(parts, Value::varies);
        let may_jump = |op: Op| is_choice(op) || is_step_function(op) || matches!(op, Op::Abs | Op::Fmod);
        if steps.iter().any(|step| step.varies() && step.op().is_some_and(may_jump)) {
            return None;
        }
        let lines = Facts::of(&steps, line);
        let divisors = factors(parts[0], false).into_iter().filter(|&(own, divides)| divides && own.varies());
        // A pole that moves with the row is more likely to be the one in the range.
        let (divisor, [place, rest]) = divisors
            .filter_map(|(own, _)| Some((own, zero_of(own, x, &lines)?)))
            .max_by_key(|(_, [place, _])| place.known().is_none())?;
        let numerator = |&part: &Value<'g>| {
            let mut own = factors(part, false);
            let at = own.iter().position(|&factor| factor == (divisor, true))?;
            own[at].0 = rest;
            let [above, below] = [false, true].map(|side| {
                own.iter().filter(|factor| factor.1 == side).fold(x.number(1.0), |product, factor| product * factor.0)
            });
            Some(above / below)
        };
        let numerators: Vec<_> = parts.iter().map(numerator).collect::<Option<_>>()?;
        let [moved, at_pole] = [verbatim(Op::Add, &[place, x]), place].map(|own| substitute(&numerators, x, own));
        Some(Self {
            place,
            parts: numerators.iter().map(|&own| verbatim(Op::Divide, &[moved[own], x])).collect(),
            residues: numerators.iter().map(|&own| at_pole[own]).collect(),
        })
    }
}
