//! Formulas made ready for either back end.

use crate::{
    cpu::Program,
    error::{Error, Result},
    formula::{Formula, Tape, VARIABLE, parameter},
    math::{
        integrate::{LOWER, UPPER},
        rows::{Column, Rows, Values},
    },
};

#[derive(Debug, Clone)]
pub struct Compiled {
    formulas: Vec<Formula>,
    pub tape: Tape,
    pub program: Program,
}

impl Compiled {
    pub fn new(texts: &[&str], variable: Option<&str>) -> Result<Self> {
        Self::of(Self::parse(texts, variable)?, variable)
    }

    fn parse(texts: &[&str], variable: Option<&str>) -> Result<Vec<Formula>> {
        let formulas = texts.iter().map(|text| Formula::parse(text)).collect::<Result<Vec<_>>>()?;
        // Only an integrand may have several values.
        formulas.iter().skip(usize::from(variable.is_some())).try_for_each(Formula::check_single).map(|()| formulas)
    }

    pub fn of(formulas: Vec<Formula>, variable: Option<&str>) -> Result<Self> {
        Self::with_parameters(formulas, variable, vec![])
    }

    /// The same, with these as its first parameters.
    pub fn with_parameters(formulas: Vec<Formula>, variable: Option<&str>, first: Vec<String>) -> Result<Self> {
        let tape = Tape::with_parameters(&formulas.iter().collect::<Vec<_>>(), variable, first)?;
        Ok(Self { formulas, program: Program::new(&tape), tape })
    }

    /// The same for the adaptive method. In the tape, an inner integral is NaN.
    pub fn nested(formulas: Vec<Formula>, mut parameters: Vec<String>) -> Result<Self> {
        if !formulas.iter().any(Formula::has_integrals) {
            return Self::with_parameters(formulas, Some(VARIABLE), parameters);
        }
        for name in formulas.iter().flat_map(Formula::names).filter(|&name| name != VARIABLE) {
            parameter(&mut parameters, name)?;
        }
        let flat = formulas.iter().map(Formula::without_integrals).collect();
        Ok(Self { formulas, ..Self::with_parameters(flat, Some(VARIABLE), parameters)? })
    }

    /// An integrand, its limits and any break points.
    pub fn integral(texts: &[&str]) -> Result<Self> {
        Self::of(Self::formulas_of_integral(texts)?, Some(VARIABLE))
    }

    pub fn formulas_of_integral(texts: &[&str]) -> Result<Vec<Formula>> {
        let formulas = Self::parse(texts, Some(VARIABLE))?;
        for (index, formula) in formulas.iter().enumerate().skip(LOWER) {
            let role = if index > UPPER { "break point" } else { "limit" };
            let message = format!("a {role} cannot depend on `x`, the variable of integration");
            if let Some(error) = formula.error_at(VARIABLE, &message) {
                return Err(error.into());
            }
        }
        if formulas[0].is_table(VARIABLE) {
            return Err(formulas[0]
                .error_at(VARIABLE, "`x` is the variable of integration, not a table")
                .expect("it is there")
                .into());
        }
        Ok(formulas)
    }

    pub fn formulas(&self) -> &[Formula] {
        &self.formulas
    }

    /// Roughly how long one core takes over `rows` rows of a formula without a variable.
    pub fn row_seconds(&self, rows: usize) -> f64 {
        1e-9 * rows as f64 * self.program.row_cost
    }

    /// The column of each of the tape's parameters.
    pub fn columns<'a>(&self, rows: &Rows<'a>) -> Result<Vec<Column<'a>>> {
        let column = |name: &String| {
            let column = rows.column(name).ok_or_else(|| self.unknown_name(name, &rows.names()))?;
            let is_table = matches!(column.values, Values::Table(_));
            let fault = if is_table { "is a table; read it with interp" } else { "must be a table" };
            let mut others = self
                .formulas
                .iter()
                .filter(|formula| formula.is_table(name) != is_table && formula.names().any(|own| own == name));
            others
                .find_map(|formula| formula.error_at(name, &format!("`{name}` {fault}")))
                .map_or(Ok(column), |error| Err(error.into()))
        };
        let columns = self.tape.parameters.iter().map(column).collect::<Result<_>>()?;
        let size = |name: &str| rows.column(name).and_then(|column| column.values.array()).map_or(0, |words| words.len);
        self.formulas.iter().try_for_each(|formula| formula.check_sums(size)).map(|()| columns)
    }

    fn unknown_name(&self, name: &str, known: &[&str]) -> Error {
        let error = self.formulas.iter().find_map(|formula| formula.unknown_name(name, known));
        error.expect("a parameter comes from a formula").into()
    }
}
