//! The terms of a formula as the parser makes them. A complex value is a pair of real terms.

use super::{
    composite,
    expr::{ComplexTerm, ONE, Term, Value, ZERO},
    function::Op,
    parse,
};

/// Why an operation cannot take its arguments.
pub type Refusal = String;

pub struct Terms {
    pub real: Vec<Term>,
    pub complex: Vec<ComplexTerm>,
}

impl Default for Terms {
    fn default() -> Self {
        Self { real: vec![Term::Number(0.0), Term::Number(1.0)], complex: vec![] }
    }
}

impl Terms {
    pub fn push(&mut self, term: Term) -> Value {
        self.real.push(term);
        Value::real(self.real.len() - 1)
    }

    pub fn imaginary(&mut self, size: f64) -> Value {
        let imaginary = match size {
            0.0 => ZERO,
            1.0 => ONE,
            _ => self.push(Term::Number(size)).real,
        };
        Value { real: ZERO, imaginary: Some(imaginary) }
    }

    pub fn apply(&mut self, op: Op, arguments: &[Value]) -> Result<Value, Refusal> {
        if arguments.iter().all(|argument| argument.imaginary.is_none()) {
            return Ok(self.of_reals(op, arguments.iter().map(|argument| argument.real).collect()));
        }
        match (op, arguments) {
            (Op::Where, &[condition, yes, no]) => {
                let condition = self.apply(Op::NotEqual, &[condition, Value::real(ZERO)])?.real;
                let (yes, no) = (yes.parts(), no.parts());
                let [real, imaginary] = [0, 1].map(|part| self.of_reals(op, vec![condition, yes[part], no[part]]).real);
                Ok(Value { real, imaginary: Some(imaginary) })
            }
            (Op::Power, &[base, exponent]) if let Some(power) = self.plain_power(exponent) => self.power(base, power),
            _ => match composite::complex(op, arguments[arguments.len() - 1].imaginary.is_none()) {
                Some(recipe) => Ok(self.of_complex(op, recipe, arguments)),
                None if matches!(op, Op::Less | Op::LessEqual | Op::Min | Op::Max) => {
                    Err("complex values have no order; compare real(z), imag(z) or abs(z)".into())
                }
                None => Err(not_for_complex(op.name())),
            },
        }
    }

    /// Spells `op` by its recipe, and keeps a record of those that bounds can follow as complex steps.
    fn of_complex(&mut self, op: Op, recipe: &'static str, arguments: &[Value]) -> Value {
        use Op::{Add, Divide, Exp, Log, Multiply, Negate, Power, Sqrt, Subtract};
        let (start, result) = (self.real.len(), self.of_parts(recipe, arguments));
        if matches!(op, Add | Subtract | Negate | Multiply | Divide | Exp | Log | Sqrt | Power) {
            let arguments = [arguments[0], arguments[arguments.len() - 1]];
            self.complex.push(ComplexTerm { op, arguments, result, terms: start..self.real.len() });
        }
        result
    }

    /// The tables whose data the value reads outside any sum.
    pub fn tables_read(&self, value: Value) -> Vec<usize> {
        let (mut is_needed, mut tables) = (vec![false; self.real.len()], vec![]);
        value.parts().into_iter().for_each(|part| is_needed[part] = true);
        for (at, term) in self.real.iter().enumerate().rev() {
            match term {
                Term::Apply(Op::Datum, table) if is_needed[at] => tables.push(table[0]),
                Term::Apply(op, terms) if is_needed[at] && !op.is_reduction() => {
                    terms.iter().for_each(|&term| is_needed[term] = true);
                }
                _ => {}
            }
        }
        tables.sort_unstable();
        tables.dedup();
        tables
    }

    /// A recipe in the parts of each argument.
    pub fn of_parts(&mut self, recipe: &'static str, arguments: &[Value]) -> Value {
        parse::expand(self, recipe, &arguments.iter().flat_map(|argument| argument.parts()).collect::<Vec<_>>())
    }

    fn of_reals(&mut self, op: Op, arguments: Vec<usize>) -> Value {
        Value::real(match (op, &arguments[..]) {
            (Op::Multiply | Op::Divide | Op::Negate | Op::Sin | Op::Sinh, [ZERO, ..]) | (Op::Multiply, [_, ZERO]) => {
                ZERO
            }
            (Op::Exp | Op::Cos | Op::Cosh, [ZERO]) => ONE,
            (Op::Add, &[ZERO, other]) | (Op::Add | Op::Subtract, &[other, ZERO]) => other,
            (Op::Multiply, &[ONE, other] | &[other, ONE]) => other,
            (Op::Hypot, &[ZERO, other] | &[other, ZERO]) => return self.of_reals(Op::Abs, vec![other]),
            (Op::Atan2, &[ZERO, real]) => return parse::expand(self, "where(a < 0, pi, 0)", &[real]),
            (Op::Subtract, &[ZERO, other]) => return self.of_reals(Op::Negate, vec![other]),
            _ => return self.push(Term::Apply(op, arguments)),
        })
    }

    /// The exponent, if it is written as a small whole number or as a half.
    fn plain_power(&self, exponent: Value) -> Option<f64> {
        let power = match &self.real[exponent.real] {
            Term::Number(power) => *power,
            Term::Apply(Op::Negate, inner) if let Term::Number(power) = self.real[inner[0]] => -power,
            _ => return None,
        };
        let is_plain = power.abs() == 0.5 || (power.fract() == 0.0 && (1.0..=64.0).contains(&power.abs()));
        (is_plain && exponent.imaginary.is_none()).then_some(power)
    }

    fn power(&mut self, base: Value, power: f64) -> Result<Value, Refusal> {
        match power {
            ..0.0 => self.power(base, -power).and_then(|inverse| self.apply(Op::Divide, &[Value::real(ONE), inverse])),
            0.5 => self.apply(Op::Sqrt, &[base]),
            1.0 => Ok(base),
            _ if power % 2.0 == 1.0 => {
                self.power(base, power - 1.0).and_then(|rest| self.apply(Op::Multiply, &[rest, base]))
            }
            _ => self.power(base, power / 2.0).map(|root| self.of_complex(Op::Multiply, "a*a - b*b, 2*(a*b)", &[root])),
        }
    }
}

pub fn not_for_complex(name: &str) -> Refusal {
    format!("`{name}` does not take complex values")
}
