//! The terms of a formula as the parser makes them. A complex value is a pair of real terms.

use super::{
    composite,
    expr::{ComplexTerm, ONE, Term, Value, ZERO},
    function::Op,
    powers::Spelling,
};

/// Why an operation cannot take its arguments.
pub type Refusal = String;

pub struct Terms {
    pub real: Vec<Term>,
    pub complex: Vec<ComplexTerm>,
    expand: Expand,
}

/// Reads one of our own recipes, with some terms as its `a`, `b` and so on.
type Expand = fn(&mut Terms, &'static str, &[usize]) -> Value;

impl Terms {
    pub fn new(expand: Expand) -> Self {
        Self { real: vec![Term::Number(0.0), Term::Number(1.0)], complex: vec![], expand }
    }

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
        (self.expand)(self, recipe, &arguments.iter().flat_map(|argument| argument.parts()).collect::<Vec<_>>())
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
            (Op::Atan2, &[ZERO, real]) => return (self.expand)(self, "where(a < 0, pi, 0)", &[real]),
            (Op::Subtract, &[ZERO, other]) => return self.of_reals(Op::Negate, vec![other]),
            _ => return self.push(Term::Apply(op, arguments)),
        })
    }

    /// The exponent, if it is written as a number that has a spelling.
    fn plain_power(&self, exponent: Value) -> Option<f64> {
        let power = match &self.real[exponent.real] {
            Term::Number(power) => *power,
            Term::Apply(Op::Negate, inner) if let Term::Number(power) = self.real[inner[0]] => -power,
            _ => return None,
        };
        // The power 0 stays complex.
        (power != 0.0 && Spelling::of_complex(power).is_some() && exponent.imaginary.is_none()).then_some(power)
    }

    fn power(&mut self, base: Value, power: f64) -> Result<Value, Refusal> {
        match Spelling::of_complex(power).expect("a lower power has one too") {
            Spelling::One => Ok(Value::real(ONE)),
            Spelling::Base => Ok(base),
            Spelling::Root => self.apply(Op::Sqrt, &[base]),
            Spelling::Square(half) => {
                self.power(base, half).map(|root| self.of_complex(Op::Multiply, "a*a - b*b, 2*(a*b)", &[root]))
            }
            Spelling::TimesBase(rest) => {
                self.power(base, rest).and_then(|rest| self.apply(Op::Multiply, &[rest, base]))
            }
            Spelling::Reciprocal(size) => {
                self.power(base, size).and_then(|inverse| self.apply(Op::Divide, &[Value::real(ONE), inverse]))
            }
        }
    }
}

pub fn not_for_complex(name: &str) -> Refusal {
    format!("`{name}` does not take complex values")
}
