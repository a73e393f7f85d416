//! Derivatives by the variable.

use crate::{
    formula::Op,
    functions::partials,
    symbolic::{Facts, Value, apply, below, is_choice},
};

/// The derivative of the `roots`, and of all that they are made of, by the variable.
pub fn slopes<'g>(roots: &[Value<'g>]) -> Facts<Value<'g>> {
    slopes_by(roots, |_| true)
}

/// The same by those of several variables that are meant.
pub fn slopes_by<'g>(roots: &[Value<'g>], is_meant: impl Fn(Value<'g>) -> bool) -> Facts<Value<'g>> {
    Facts::of(&below(roots, Value::varies), |value, slopes| {
        let [a, b, c] = value.arguments();
        match value.op() {
            _ if !value.varies() => value.number(0.0),
            None => value.number(is_meant(value).into()),
            Some(op) if is_choice(op) => apply(op, &[a, slopes[b], slopes[c]]),
            Some(Op::Negate) => -slopes[a],
            Some(Op::Total) => slopes[a].total(b),
            Some(Op::Multiply) if a == b => a * slopes[a] * 2.0,
            Some(op) => {
                let [by_a, by_b, by_c] = partials(op, [a, b, c]);
                by_a * slopes[a] + by_b * slopes[b] + by_c * slopes[c]
            }
        }
    })
}
