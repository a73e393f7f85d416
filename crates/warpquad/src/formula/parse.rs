//! Tokens to a tree: a Pratt parser with Python's precedence.

use std::{collections::HashMap, f64::consts::PI, ops::Range};

use super::{
    expr::{Formula, Term},
    function::Op,
    lex::{self, Kind, Token},
    suggest,
};
use crate::error::FormulaError;

/// The longest formula, in bytes of UTF-8.
pub const MAX_FORMULA_BYTES: usize = 65_536;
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

pub fn parse(text: &str) -> Parsed<Formula> {
    if text.len() > MAX_FORMULA_BYTES {
        let at = text.floor_char_boundary(MAX_FORMULA_BYTES);
        let message = format!("the formula is {} bytes long; the limit is {MAX_FORMULA_BYTES}", text.len());
        return Err(FormulaError::new(text, at..at, message));
    }
    let tokens = lex::tokens(text)?;
    let mut parser =
        Parser { text, tokens, at: 0, depth: 0, in_step: false, terms: vec![], names: vec![], scope: HashMap::new() };
    let result = parser.steps()?;
    Ok(Formula { text: text.to_owned(), terms: parser.terms, result, names: parser.names })
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    at: usize,
    depth: usize,
    /// Whether a line end closes the expression. The result may run on over lines, since nothing follows it.
    in_step: bool,
    terms: Vec<Term>,
    names: Vec<Range<usize>>,
    /// The term behind each step and each free name so far.
    scope: HashMap<&'a str, usize>,
}

impl<'a> Parser<'a> {
    /// Named steps, then the result.
    fn steps(&mut self) -> Parsed<usize> {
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
                return Err(self.error(format!("the formula must end in its result, such as `; {name}`")));
            }
            if !separated {
                return Err(self.unexpected());
            }
        }
        let result = self.expression(Precedence::Lowest)?;
        let separated = self.take(";");
        match self.peek().kind {
            Kind::End => Ok(result),
            _ if separated => Err(self.error("only named steps, such as `r = ...;`, may come before this")),
            _ => Err(self.unexpected()),
        }
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn expression(&mut self, floor: Precedence) -> Parsed<usize> {
        let mut left = self.operand(floor)?;
        // In a chain such as 0 < x < 1, the operand that the next comparison shares.
        let mut shared = None;
        while let Some((symbol, precedence)) = infix(self.continuation()).filter(|&(_, found)| found > floor) {
            self.at += 1;
            let right = match precedence {
                Precedence::Power => self.nested(Precedence::Sign)?,
                _ => self.expression(precedence)?,
            };
            left = match shared {
                Some(middle) if precedence == Precedence::Comparison => {
                    let link = self.binary(symbol, middle, right);
                    self.binary("and", left, link)
                }
                _ => self.binary(symbol, left, right),
            };
            shared = (precedence == Precedence::Comparison).then_some(right);
        }
        Ok(left)
    }

    fn nested(&mut self, floor: Precedence) -> Parsed<usize> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("the formula nests too deeply; the limit is {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let inner = self.expression(floor);
        self.depth -= 1;
        inner
    }

    fn operand(&mut self, floor: Precedence) -> Parsed<usize> {
        let Token { kind, span, .. } = self.peek().clone();
        if kind == Kind::End {
            let empty = self.at == 0;
            return Err(self.error(if empty { "the formula is empty" } else { "a value is missing at the end" }));
        }
        self.at += 1;
        match kind {
            Kind::Number(value) => Ok(self.push(Term::Number(value))),
            Kind::Name(name) if self.continuation() == Kind::Symbol("(") => self.call(name, span),
            Kind::Name(name) => Ok(self.name(name, span)),
            Kind::Symbol("+") => self.nested(Precedence::Sign),
            Kind::Symbol("-") => {
                let value = self.nested(Precedence::Sign)?;
                Ok(self.push(Term::Apply(Op::Negate, vec![value])))
            }
            Kind::Symbol("not") if floor <= Precedence::Not => {
                let value = self.nested(Precedence::Not)?;
                let zero = self.push(Term::Number(0.0));
                Ok(self.binary("==", value, zero))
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

    fn name(&mut self, name: &'a str, span: Range<usize>) -> usize {
        if let Some(value) = constant(name) {
            return self.push(Term::Number(value));
        }
        if !self.scope.contains_key(name) {
            let term = self.push(Term::Name(self.names.len()));
            self.names.push(span);
            self.scope.insert(name, term);
        }
        self.scope[name]
    }

    fn call(&mut self, name: &str, span: Range<usize>) -> Parsed<usize> {
        let Some(op) = Op::function(name) else {
            let message = format!("unknown function `{name}`{}", suggest::for_function(name));
            return Err(FormulaError::new(self.text, span, message));
        };
        let open = self.peek().span.clone();
        self.at += 1;
        let mut arguments = Vec::new();
        while self.peek().kind != Kind::Symbol(")") {
            arguments.push(self.nested(Precedence::Lowest)?);
            if !self.take(",") {
                break;
            }
        }
        self.close(open)?;

        let (given, variadic) = (arguments.len(), matches!(op, Op::Min | Op::Max));
        if variadic && given >= 2 {
            return Ok(arguments[1..].iter().fold(arguments[0], |a, &b| self.push(Term::Apply(op, vec![a, b]))));
        }
        if given != op.arity() {
            let wanted = match op.arity() {
                1 => "1 argument".into(),
                arity => format!("{arity}{} arguments", if variadic { " or more" } else { "" }),
            };
            return Err(FormulaError::new(self.text, span, format!("`{name}` takes {wanted}, not {given}")));
        }
        Ok(self.push(Term::Apply(op, arguments)))
    }

    fn close(&mut self, open: Range<usize>) -> Parsed<()> {
        if matches!(self.peek().kind, Kind::End | Kind::Symbol(";")) {
            return Err(FormulaError::new(self.text, open, "this `(` is never closed"));
        }
        if self.take(")") { Ok(()) } else { Err(self.unexpected()) }
    }

    fn binary(&mut self, symbol: &str, a: usize, b: usize) -> usize {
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
        self.push(Term::Apply(op, arguments))
    }

    /// The error for a token that follows a whole expression.
    fn unexpected(&self) -> FormulaError {
        self.error(match self.peek().kind {
            Kind::Symbol(")") => "this `)` closes nothing",
            Kind::Symbol("=") => "`=` only names a step; to compare, write `==`",
            Kind::Symbol(",") => "`,` only separates a function's arguments; decimals take a point",
            Kind::Name("if") => "there is no `if`; write where(condition, a, b)",
            _ => "an operator is missing before this; to multiply, write `*`",
        })
    }

    fn error(&self, message: impl Into<String>) -> FormulaError {
        FormulaError::new(self.text, self.peek().span.clone(), message)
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

    fn push(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }
}

fn constant(name: &str) -> Option<f64> {
    match name {
        "pi" => Some(PI),
        "inf" => Some(f64::INFINITY),
        _ => None,
    }
}
