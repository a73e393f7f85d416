//! Tokens to a tree: a Pratt parser with Python's precedence.

mod integral;
mod polynomial;

use std::{collections::HashMap, f64::consts::PI, ops::Range};

use super::{
    build::{Refusal, Terms, not_for_complex},
    composite,
    expr::{Formula, MAX_PARTS, Name, Term, Value},
    function::Op,
    lex::{self, Kind, Token},
    polynomials, suggest,
};
use crate::{error::FormulaError, math::table::header};

/// The longest formula, in bytes of UTF-8.
pub const MAX_FORMULA_BYTES: usize = 1 << 20;
/// How deep brackets, calls, signs and powers may nest.
pub const MAX_NESTING: usize = 256;

type Parsed<T> = Result<T, FormulaError>;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
}

fn infix(kind: Kind<'_>) -> Option<(&str, Precedence)> {
    let Kind::Symbol(symbol) = kind else { return None };
    let precedence = match symbol {
        "or" => Precedence::Or,
        "and" => Precedence::And,
        "<" | "<=" | ">" | ">=" | "==" | "!=" => Precedence::Comparison,
        "+" | "-" => Precedence::Sum,
        "*" | "/" => Precedence::Product,
        "**" | "^" => Precedence::Power,
        _ => return None,
    };
    Some((symbol, precedence))
}

impl Formula {
    /// Reads `text`, or points at its first mistake.
    pub fn parse(text: &str) -> crate::Result<Self> {
        let formula = parse(text, false)?;
        if formula.outputs().parts() > MAX_PARTS {
            return Err(formula
                .error(&format!("there are too many outputs; the limit is {MAX_PARTS}, or half as many complex ones"))
                .into());
        }
        Ok(formula)
    }
}

/// A line of one of our own routines, which may call internal operations.
pub fn internal(text: &'static str) -> Formula {
    parse(text, true).expect("routines are valid")
}

fn parse(text: &str, is_recipe: bool) -> Parsed<Formula> {
    if text.len() > MAX_FORMULA_BYTES {
        let at = text.floor_char_boundary(MAX_FORMULA_BYTES);
        let message = format!("the formula is {} bytes long; the limit is {MAX_FORMULA_BYTES}", text.len());
        return Err(FormulaError::new(text, at..at, message));
    }
    let mut terms = Terms::new(expand);
    let mut parser = Parser::new(text, &mut terms)?;
    parser.is_recipe = is_recipe;
    let (outputs, span) = parser.steps()?;
    let Parser { names, summed_together, .. } = parser;
    let has_data = outputs.iter().any(|output| !terms.tables_read(*output).is_empty());
    let Terms { real: terms, complex: complex_terms, .. } = terms;
    let formula = Formula { text: text.to_owned(), terms, complex_terms, outputs, span, names, summed_together };
    if has_data {
        Err(formula.error("data(...) must stand inside sum(...) or prod(...)"))
    } else {
        Ok(formula.with_bound_names())
    }
}

/// One of our own recipes, with these terms as its `a`, `b` and so on. Two outputs make a complex value.
fn expand(terms: &mut Terms, recipe: &'static str, arguments: &[usize]) -> Value {
    let expanded = Parser::new(recipe, terms).and_then(|mut parser| {
        parser.is_recipe = true;
        parser.scope.extend(["a", "b", "c", "d", "e", "f"].into_iter().zip(arguments.iter().copied().map(Value::real)));
        parser.steps()
    });
    let (outputs, _) = expanded.expect("recipes are valid");
    Value { real: outputs[0].real, imaginary: outputs.get(1).map(|output| output.real) }
}

struct Parser<'a, 't> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    at: usize,
    depth: usize,
    /// Whether a line end closes the expression. The result may run on over lines, since nothing follows it.
    in_step: bool,
    is_recipe: bool,
    terms: &'t mut Terms,
    names: Vec<Name>,
    summed_together: Vec<[usize; 2]>,
    integrals: usize,
    /// The value behind each step and each free name so far.
    scope: HashMap<&'a str, Value>,
}

impl<'a, 't> Parser<'a, 't> {
    fn new(text: &'a str, terms: &'t mut Terms) -> Parsed<Self> {
        let (tokens, scope) = (lex::tokens(text)?, HashMap::new());
        Ok(Self {
            text,
            tokens,
            at: 0,
            depth: 0,
            in_step: false,
            is_recipe: false,
            terms,
            names: vec![],
            summed_together: vec![],
            integrals: 0,
            scope,
        })
    }

    /// Named steps, then the outputs, with their place.
    fn steps(&mut self) -> Parsed<(Vec<Value>, Range<usize>)> {
        while let Kind::Name(name) = self.peek().kind
            && self.tokens[self.at + 1].kind == Kind::Symbol("=")
        {
            if constant(name).is_some() {
                return Err(self.error(format!("`{name}` is a constant and cannot name a step")));
            }
            self.at += 2;
            self.in_step = true;
            let value = self.expression(Precedence::Lowest)?;
            self.in_step = false;
            self.scope.insert(name, value);
            let separated = self.take(";") || self.peek().starts_line;
            if self.peek().kind == Kind::End {
                return Err(self
                    .error(format!("the formula must end in its result, such as `; {name}`; to compare, write `==`")));
            }
            if !separated {
                return Err(self.unexpected());
            }
        }
        let start = self.peek().span.start;
        let mut outputs = vec![self.expression(Precedence::Lowest)?];
        while self.peek().kind == Kind::Symbol(",") && !self.is_decimal_comma() {
            self.at += 1;
            outputs.push(self.expression(Precedence::Lowest)?);
        }
        let span = start..self.tokens[self.at - 1].span.end;
        let separated = self.take(";");
        match self.peek().kind {
            Kind::End => Ok((outputs, span)),
            _ if separated => Err(self.error("only named steps, such as `r = ...;`, may come before this")),
            _ => Err(self.unexpected()),
        }
    }

    /// `0,5*x` is more likely a half than two outputs.
    fn is_decimal_comma(&self) -> bool {
        let [before, comma, after] = &self.tokens[self.at - 1..=self.at + 1] else { unreachable!("that is three") };
        matches!((before.kind, after.kind), (Kind::Number(_), Kind::Number(_) | Kind::Imaginary(_)))
            && comma.span.end == after.span.start
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn expression(&mut self, floor: Precedence) -> Parsed<Value> {
        let mut left = self.operand(floor)?;
        // In a chain such as 0 < x < 1, the operand that the next comparison shares.
        let mut shared = None;
        while let Some((symbol, precedence)) = infix(self.continuation()).filter(|&(_, found)| found > floor) {
            let span = self.peek().span.clone();
            self.at += 1;
            let right = match precedence {
                Precedence::Power => self.nested(Precedence::Sign)?,
                _ => self.expression(precedence)?,
            };
            left = match shared {
                Some(middle) if precedence == Precedence::Comparison => {
                    let link = self.binary(symbol, [middle, right], &span)?;
                    self.binary("and", [left, link], &span)?
                }
                _ => self.binary(symbol, [left, right], &span)?,
            };
            shared = (precedence == Precedence::Comparison).then_some(right);
        }
        Ok(left)
    }

    fn nested(&mut self, floor: Precedence) -> Parsed<Value> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("the formula nests too deeply; the limit is {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let inner = self.expression(floor);
        self.depth -= 1;
        inner
    }

    fn operand(&mut self, floor: Precedence) -> Parsed<Value> {
        let Token { kind, span, .. } = self.peek().clone();
        if kind == Kind::End {
            let empty = self.at == 0;
            return Err(self.error(if empty { "the formula is empty" } else { "a value is missing at the end" }));
        }
        self.at += 1;
        match kind {
            Kind::Number(value) => Ok(self.terms.push(Term::Number(value))),
            Kind::Imaginary(size) => Ok(self.terms.imaginary(size)),
            Kind::Name("integral") if self.continuation() == Kind::Symbol("(") => self.integral(span),
            Kind::Name(name) if self.continuation() == Kind::Symbol("(") => self.call(name, span),
            Kind::Name(name) => self.name(name, span, false),
            Kind::Symbol("+") => self.nested(Precedence::Sign),
            Kind::Symbol("-") => {
                let value = self.nested(Precedence::Sign)?;
                self.terms.apply(Op::Negate, &[value]).map_err(|refusal| self.error_at(span, refusal))
            }
            Kind::Symbol("not") if floor <= Precedence::Not => {
                let value = self.nested(Precedence::Not)?;
                let zero = self.terms.push(Term::Number(0.0));
                self.binary("==", [value, zero], &span)
            }
            Kind::Symbol("(") => {
                let inner = self.nested(Precedence::Lowest)?;
                self.close(span).map(|()| inner)
            }
            _ => {
                let message = format!("a value is missing before `{}`", &self.text[span.clone()]);
                Err(FormulaError::new(self.text, span, message))
            }
        }
    }

    fn name(&mut self, name: &'a str, span: Range<usize>, is_table: bool) -> Parsed<Value> {
        if !self.scope.contains_key(name) && constant(name).is_none() {
            self.scope.insert(name, self.terms.push(Term::Name(self.names.len())));
            self.names.push(Name { text: name.into(), span: span.clone(), is_table, is_bound: false });
        }
        let value = constant(name).map_or_else(|| self.scope[name], |value| self.terms.push(Term::Number(value)));
        match (
            matches!(self.terms.real[value.real], Term::Name(at) if !self.is_recipe && self.names[at].is_table),
            is_table,
        ) {
            (true, false) => Err(self.error_at(span, format!("`{name}` is a table; read it as interp({name}, x)"))),
            (false, true) => Err(self.error_at(span, format!("`{name}` is a number, but interp takes a table first"))),
            _ => Ok(value),
        }
    }

    fn call(&mut self, name: &str, span: Range<usize>) -> Parsed<Value> {
        let op = Op::function(name).or(Op::internal(name).filter(|_| self.is_recipe));
        let is_visible = op.is_none() && (self.is_recipe || !name.starts_with('_'));
        let real = is_visible.then(|| composite::recipes().find(|entry| entry.0 == name)).flatten();
        let family = polynomials::FAMILIES.into_iter().find(|entry| entry.0 == name);
        let of_parts = composite::PARTS.iter().find(|entry| entry.0 == name);
        let of_tables = composite::OF_TABLES.into_iter().find(|entry| entry.0 == name);
        let Some(arity) = op
            .map(Op::arity)
            .or(real.or(family).map(|entry| entry.1))
            .or(of_parts.map(|_| 1))
            .or(of_tables.map(|entry| entry.1))
        else {
            return Err(self.error_at(span, format!("unknown function `{name}`{}", suggest::for_function(name))));
        };
        let arguments = self.arguments(matches!(name, "interp" | "data"))?;
        let (given, variadic) = (arguments.len(), matches!(op, Some(Op::Min | Op::Max)));
        if given != arity && !(variadic && given > arity) {
            let wanted = match arity {
                1 => "1 argument".into(),
                arity => format!("{arity}{} arguments", if variadic { " or more" } else { "" }),
            };
            return Err(self.error_at(span, format!("`{name}` takes {wanted}, not {given}")));
        }
        let reals: Vec<_> = arguments.iter().map(|own| own.real).collect();
        let value = match (op, of_parts, real) {
            (Some(op), ..) if variadic => {
                arguments[1..].iter().try_fold(arguments[0], |a, &b| self.terms.apply(op, &[a, b]))
            }
            (Some(op), ..) => self.terms.apply(op, &arguments),
            (_, Some(("conj", _)), _) if arguments[0].imaginary.is_none() => Ok(arguments[0]),
            (_, Some((_, recipe)), _) => Ok(self.terms.of_parts(recipe, &arguments)),
            _ if name == "sum" => self.sum(arguments[0]),
            _ if arguments.iter().any(|argument| argument.imaginary.is_some()) => Err(not_for_complex(name)),
            (.., Some((.., recipe))) => Ok(expand(self.terms, recipe, &reals)),
            _ if let Some(family) = family => polynomial::spell(self.terms, family, &reals),
            _ if name == "prod" => self.product(arguments[0]),
            _ if name == "data" => self.terms.apply(Op::Datum, &arguments),
            _ => self.terms.apply(Op::Table, &[arguments[1], arguments[0]]),
        };
        value.map_err(|refusal| self.error_at(span, refusal))
    }

    fn sum(&mut self, term: Value) -> Result<Value, Refusal> {
        let tables = self.terms.tables_read(term);
        let first = *tables.first().ok_or("this runs over data, so it must hold data(name) of a table")?;
        let name =
            |table: usize| if let Term::Name(at) = self.terms.real[table] { at } else { unreachable!("it is one") };
        self.summed_together.extend(tables[1..].iter().map(|&other| [name(first), name(other)]));
        let word = self.terms.push(Term::Number(header::COUNT as f64)).real;
        let count = self.terms.push(Term::Apply(Op::TableHeader, vec![word, first])).real;
        let mut total = |part| self.terms.push(Term::Apply(Op::Total, vec![part, count])).real;
        Ok(Value { real: total(term.real), imaginary: term.imaginary.map(total) })
    }

    fn product(&mut self, factor: Value) -> Result<Value, Refusal> {
        let [log, is_negative] = ["log(abs(a))", "a < 0"].map(|recipe| expand(self.terms, recipe, &[factor.real]));
        let sums = [self.sum(log)?.real, self.sum(is_negative)?.real];
        Ok(expand(self.terms, "exp(a)*_parity(b)", &sums))
    }

    fn arguments(&mut self, starts_with_table: bool) -> Parsed<Vec<Value>> {
        let open = self.peek().span.clone();
        self.at += 1;
        let mut arguments = Vec::new();
        while self.peek().kind != Kind::Symbol(")") {
            arguments.push(match self.peek().clone() {
                _ if !(starts_with_table && arguments.is_empty()) => self.nested(Precedence::Lowest)?,
                Token { kind: Kind::Name(name), span, .. }
                    if matches!(self.tokens[self.at + 1].kind, Kind::Symbol("," | ")")) =>
                {
                    self.at += 1;
                    self.name(name, span, true)?
                }
                _ => {
                    return Err(self.error(
                        "interp takes the name of a table, and then a point: interp(R, x); data takes only the name",
                    ));
                }
            });
            if !self.take(",") {
                break;
            }
        }
        self.close(open).map(|()| arguments)
    }

    fn close(&mut self, open: Range<usize>) -> Parsed<()> {
        if matches!(self.peek().kind, Kind::End | Kind::Symbol(";")) {
            return Err(FormulaError::new(self.text, open, "this `(` is never closed"));
        }
        if self.take(")") { Ok(()) } else { Err(self.unexpected()) }
    }

    fn binary(&mut self, symbol: &str, [a, b]: [Value; 2], span: &Range<usize>) -> Parsed<Value> {
        let (op, arguments) = match symbol {
            // As in Python, these give the operand that settles the answer.
            "and" => (Op::Where, vec![a, b, a]),
            "or" => (Op::Where, vec![a, a, b]),
            "<" => (Op::Less, vec![a, b]),
            ">" => (Op::Less, vec![b, a]),
            "<=" => (Op::LessEqual, vec![a, b]),
            ">=" => (Op::LessEqual, vec![b, a]),
            "==" => (Op::Equal, vec![a, b]),
            "!=" => (Op::NotEqual, vec![a, b]),
            "+" => (Op::Add, vec![a, b]),
            "-" => (Op::Subtract, vec![a, b]),
            "*" => (Op::Multiply, vec![a, b]),
            "/" => (Op::Divide, vec![a, b]),
            _ => (Op::Power, vec![a, b]),
        };
        self.terms.apply(op, &arguments).map_err(|refusal| self.error_at(span.clone(), refusal))
    }

    /// The error for a token that follows a whole expression.
    fn unexpected(&self) -> FormulaError {
        self.error(match self.peek().kind {
            Kind::Symbol(")") => "this `)` closes nothing",
            Kind::Symbol("=") => "`=` only names a step; to compare, write `==`",
            Kind::Symbol(",") => {
                "`,` only separates a function's arguments, and outputs outside all brackets; decimals take a point"
            }
            Kind::Name("if") => "there is no `if`; write where(condition, a, b)",
            _ => "an operator is missing before this; to multiply, write `*`",
        })
    }

    fn error(&self, message: impl Into<String>) -> FormulaError {
        self.error_at(self.peek().span.clone(), message)
    }

    fn error_at(&self, span: Range<usize>, message: impl Into<String>) -> FormulaError {
        FormulaError::new(self.text, span, message)
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.at]
    }

    /// The next token, unless a line end has closed the step.
    fn continuation(&self) -> Kind<'a> {
        if self.in_step && self.peek().starts_line { Kind::End } else { self.peek().kind }
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.peek().kind == Kind::Symbol(symbol);
        self.at += usize::from(found);
        found
    }
}

fn constant(name: &str) -> Option<f64> {
    match name {
        "pi" => Some(PI),
        "inf" => Some(f64::INFINITY),
        _ => None,
    }
}
