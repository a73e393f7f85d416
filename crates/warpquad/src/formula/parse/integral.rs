//! `integral(f, y, lower, upper)`.

use std::ops::Range;

use super::{Kind, Parsed, Parser, Precedence, Term, Token, Value, constant};
use crate::formula::{
    VARIABLE,
    expr::InnerIntegral,
    nested::{MAX_INTEGRALS, MAX_VARIABLES, depend_on, depth, integrals_in},
};

impl Parser<'_, '_> {
    /// From the opening bracket on. The `span` is that of the word.
    pub(super) fn integral(&mut self, span: Range<usize>) -> Parsed<Value> {
        let open = self.peek().span.clone();
        self.at += 1;
        let integrand = self.nested(Precedence::Lowest)?;
        self.comma()?;
        let (variable, of_variable) = self.variable()?;
        let limits = [self.limit(variable)?, self.limit(variable)?];
        self.take(",");
        self.close(open)?;

        let (terms, name) = (&self.terms.real, &self.names[variable].text);
        if integrals_in(terms, &integrand.parts()).iter().any(|inner| inner.variable == variable) {
            return Err(
                self.error_at(of_variable, format!("`{name}` is also the variable of an integral inside this one"))
            );
        }
        let fault = match () {
            () if depth(terms, &integrand.parts()) + 2 > MAX_VARIABLES => {
                format!("integrals nest too deeply; the limit is {MAX_VARIABLES} variables, with `{VARIABLE}`")
            }
            () if self.integrals == MAX_INTEGRALS => {
                format!("there are too many integrals; the limit is {MAX_INTEGRALS}")
            }
            () if [integrand, limits[0], limits[1]].iter().any(|&own| !self.terms.tables_read(own).is_empty()) => {
                "data(...) must stand inside a sum(...) or a prod(...) that is inside the integral".into()
            }
            () => {
                self.integrals += 1;
                let own = InnerIntegral { integrand, variable, limits: limits.map(|limit| limit.real) };
                let mut part = |part| self.terms.push(Term::Integral(own, part)).real;
                return Ok(Value { real: part(0), imaginary: integrand.imaginary.map(|_| part(1)) });
            }
        };
        Err(self.error_at(span, fault))
    }

    fn comma(&mut self) -> Parsed<()> {
        if self.take(",") { Ok(()) } else { Err(self.error("an inner integral is integral(f, y, lower, upper)")) }
    }

    /// Its place among the names, and in the text.
    fn variable(&mut self) -> Parsed<(usize, Range<usize>)> {
        let Token { kind, span, .. } = self.peek().clone();
        let name = match kind {
            Kind::Name(VARIABLE) => {
                return Err(self.error(format!("`{VARIABLE}` is the outermost variable; take another name")));
            }
            Kind::Name(name) if constant(name).is_none() => name,
            _ => return Err(self.error("the name of the variable of integration is needed here")),
        };
        self.at += 1;
        let value = self.name(name, span.clone(), false)?;
        match self.terms.real[value.real] {
            Term::Name(at) if self.names[at].text == name => Ok((at, span)),
            _ => Err(self.error_at(span, format!("`{name}` names a step, so it cannot be a variable of integration"))),
        }
    }

    fn limit(&mut self, variable: usize) -> Parsed<Value> {
        self.comma()?;
        let start = self.peek().span.start;
        let limit = self.nested(Precedence::Lowest)?;
        let (span, name) = (start..self.tokens[self.at - 1].span.end, &self.names[variable].text);
        if depend_on(&self.terms.real, &limit.parts(), variable) {
            return Err(
                self.error_at(span, format!("a limit cannot depend on `{name}`, its own variable of integration"))
            );
        }
        if limit.imaginary.is_some() { Err(self.error_at(span, "a limit must be real")) } else { Ok(limit) }
    }
}
