//! Terms that a machine adds to its integrals, such as those that a moving limit adds to a derivative.

use super::{
    Problem,
    extended::extended,
    lower::lower,
    rounding::{leaves_range, of_constants},
    totals::Totals,
};
use crate::symbolic::{
    Facts, Value, apply, below, is_choice,
    machine::{Builder, State, Variable},
};

/// Each that is not 0, with the variables for its value and its error.
pub struct Addends<'g>(Vec<(Value<'g>, [Variable; 2])>);

impl<'g> Addends<'g> {
    pub fn of(problem: &Problem, builder: &mut Builder<'g>, totals: &mut Totals) -> Self {
        let x = builder.state().number(f64::NAN);
        let values = problem.addends.iter().flat_map(|own| lower(x.graph, own, |name| problem.leaf(name, x)));
        let nonzero = values.zip(&mut totals.parts).filter(|own| own.0.literal() != Some(0.0));
        Self(nonzero.map(|(value, part)| (value, *part.addend.insert([builder.double(), builder.size()]))).collect())
    }

    fn values(&self) -> Vec<Value<'g>> {
        self.0.iter().map(|own| own.0).collect()
    }

    /// In plain f64. Gives whether all are sound.
    pub fn start(&self, s: &mut State<'g>, sign: Value<'g>) -> Value<'g> {
        let (errors, is_lost) = (of_constants(&self.values()), are_lost(&self.values()));
        self.set(s, sign, |value| [value, errors[value]]) & !s.graph().any(self.0.iter().map(|own| is_lost[own.0]))
    }

    /// The same with exponents that cannot overflow.
    pub fn start_extended(&self, s: &mut State<'g>, sign: Value<'g>) -> Value<'g> {
        let values = extended(&below(&self.values(), |_| true), &of_constants(&self.values()), s.number(0.0));
        self.set(s, sign, |value| [values[value].value(), values[value].error()])
    }

    /// The sums run from the lesser limit to the greater, and get their `sign` at the end.
    fn set(&self, s: &mut State<'g>, sign: Value<'g>, find: impl Fn(Value<'g>) -> [Value<'g>; 2]) -> Value<'g> {
        self.0.iter().fold(s.number(1.0), |are_finite, &(addend, variables)| {
            let [value, error] = find(addend);
            variables.into_iter().zip([value * sign, error]).for_each(|(own, value)| s.set(own, value));
            are_finite & (value + error).is_finite()
        })
    }
}

/// Whether each step has overflowed or underflowed, in the branches that it takes.
fn are_lost<'g>(roots: &[Value<'g>]) -> Facts<Value<'g>> {
    Facts::of(&below(roots, |_| true), |step, is_lost: &Facts<Value<'g>>| {
        let (Some(op), [a, b, c]) = (step.op(), step.arguments()) else { return step.number(0.0) };
        if is_choice(op) {
            return apply(op, &[a, is_lost[b], is_lost[c]]);
        }
        let any = is_lost[a] | is_lost[b] | is_lost[c] | leaves_range(step).unwrap_or(step.number(0.0));
        if op.is_reduction() { any.most() } else { any }
    })
}
