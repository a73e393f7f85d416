//! `warpquad integrate --plot`: gathers what to draw while the rows go by.

use anyhow::{Result, ensure};
use warpquad::{Argument, Device, Formula, Integral, NestedProbe, Quad, Rows, Tolerance};

use super::{Arguments, parts};
use crate::{
    input::Input,
    output::{
        Destination,
        plot::{self, Integrand, label},
    },
};

const MOST_ROWS: usize = 1 << 22;

pub struct Plot<'a> {
    arguments: &'a Arguments,
    /// The integrand, the limits and any breakpoints; and the names in them.
    formulas: &'a [Formula],
    names: &'a [String],
    destination: Destination,
    rows: usize,
    /// Each parameter in the first row.
    first: Vec<f64>,
    /// The parameters that have varied, with their value in every row so far.
    varying: Vec<(usize, Vec<f64>)>,
    values: Vec<f64>,
}

impl<'a> Plot<'a> {
    pub fn open(
        arguments: &'a Arguments,
        formulas: &'a [Formula],
        names: &'a [String],
        input: &Input,
    ) -> Result<Option<Self>> {
        let Some(path) = &arguments.plot else { return Ok(None) };
        check_count(input.rows_at_hand())?;
        let destination = plot::open(path)?;
        Ok(Some(Self {
            arguments,
            formulas,
            names,
            destination,
            rows: 0,
            first: vec![],
            varying: vec![],
            values: vec![],
        }))
    }

    /// Takes in the parameters of the next rows, before they are integrated.
    pub fn take_rows(&mut self, rows: &Rows) -> Result<()> {
        let (names, before) = (self.names, self.rows);
        self.rows += rows.len();
        check_count(self.rows)?;
        for (index, name) in names.iter().enumerate() {
            let column = (0..rows.len()).map(|row| rows.value(name, row).unwrap_or(f64::NAN));
            if before == 0 {
                self.first.extend(column.clone().next());
            }
            if let Some((_, values)) = self.varying.iter_mut().find(|(own, _)| *own == index) {
                values.extend(column);
            } else if column.clone().any(|value| value.to_bits() != self.first[index].to_bits()) {
                self.varying.push((index, std::iter::repeat_n(self.first[index], before).chain(column).collect()));
            }
        }
        let varying: Vec<_> = self.varying.iter().map(|(index, _)| names[*index].as_str()).collect();
        ensure!(varying.len() <= 2, "--plot can draw two parameters, but more vary: {}", varying.join(", "));
        Ok(())
    }

    /// Each part of each row in turn, with NaN for a failure.
    pub fn take_values(&mut self, values: impl Iterator<Item = f64>) {
        self.values.extend(values);
    }

    /// The drawing, written but not yet in its place. There is no `quad` for a fixed rule.
    pub fn draw(mut self, input: &Input, quad: Option<(&Quad, Tolerance)>) -> Result<Destination> {
        ensure!(self.rows > 0, "--plot has no rows to draw");
        self.varying.sort_by_key(|(index, _)| *index);
        if self.varying.is_empty() && self.arguments.at.is_some() {
            let point = self.names.len() - 1;
            self.varying.push((point, vec![self.first[point]; self.rows]));
        }
        let svg = if self.varying.is_empty() { self.one_row(input, quad)? } else { self.sweep(input)? };
        self.destination.write(svg.as_bytes())?;
        Ok(self.destination)
    }

    /// The parameters that are numbers and never vary.
    fn constants(&self, input: &Input) -> Vec<(&str, f64)> {
        let is_constant =
            |at: usize| input.function(&self.names[at]).is_none() && self.varying.iter().all(|own| own.0 != at);
        (0..self.names.len()).filter(|&at| is_constant(at)).map(|at| (&*self.names[at], self.first[at])).collect()
    }

    fn titles(&self, input: &Input) -> Vec<String> {
        let Arguments { formula, from, to, nodes, .. } = self.arguments;
        let to = to.as_deref().unwrap_or("each point");
        let rule = nodes.map(|nodes| format!(", by {nodes} nodes")).unwrap_or_default();
        let constants: String =
            self.constants(input).iter().map(|(name, value)| format!(", {name} = {}", label(*value, 6))).collect();
        vec![
            formula.split_whitespace().collect::<Vec<_>>().join(" "),
            format!("x from {from} to {to}{rule}{constants}"),
        ]
    }

    fn sweep(&self, input: &Input) -> Result<String> {
        let parameters: Vec<_> =
            self.varying.iter().map(|(index, values)| (&*self.names[*index], &values[..])).collect();
        let quantity = if self.arguments.log { "log integral" } else { "integral" };
        let name = |part: &String| if part.is_empty() { quantity.into() } else { format!("{quantity}, {part}") };
        let names: Vec<_> = parts::names(self.formulas[0].outputs()).iter().map(name).collect();
        plot::sweep(
            &self.titles(input).iter().map(String::as_str).collect::<Vec<_>>(),
            &parameters,
            &names,
            &self.values,
        )
    }

    fn one_row(&self, input: &Input, quad: Option<(&Quad, Tolerance)>) -> Result<String> {
        let constants = self.constants(input);
        let argument = |name: &str| match constants.iter().find(|own| own.0 == name) {
            Some(&(_, value)) => Argument::Number(value),
            None => input.function(name).map_or(Argument::Variable, Argument::Table),
        };
        let probes = self.formulas.iter().map(NestedProbe::new).collect::<warpquad::Result<Vec<_>>>()?;
        let unknown = || vec![f64::NAN; self.formulas[0].outputs().parts()];
        let at = |formula: usize, x: f64| probes[formula].at(&argument, x).unwrap_or_else(|_| unknown());
        let (names, is_log) = (parts::names(self.formulas[0].outputs()), self.arguments.log);
        let mut f = Integrand { titles: self.titles(input), names: &names, is_log, at: &|x| at(0, x) };
        let mut state = |results: Vec<String>| {
            let named = names
                .iter()
                .zip(results)
                .map(|(name, result)| if name.is_empty() { result } else { format!("{name}: {result}") });
            f.titles.extend(named);
        };
        let Some((quad, tolerance)) = quad else {
            state(self.values[..names.len()].iter().map(|&value| format!("integral {}", label(value, 17))).collect());
            let limits = [1, 2].map(|limit| at(limit, 0.0)[0]);
            return plot::nodes(&f, limits, self.arguments.nodes.unwrap_or(0));
        };
        let row = input
            .with_functions(constants.iter().try_fold(Rows::new(), |row, &(name, value)| row.with(name, value))?)?;
        let trace = quad.trace(&row, 0)?;
        let integrals = if names.len() > 1 { quad.run(&Device::cpu(), &row)? } else { vec![trace.integral] };
        state(integrals.iter().map(|integral| verdict(integral, trace.trouble)).collect());
        plot::panels(&f, &trace, tolerance.at(trace.integral.value))
    }
}

fn verdict(integral: &Integral, trouble: Option<f64>) -> String {
    match trouble.filter(|_| integral.success().is_none()) {
        Some(x) => format!("{}: the trouble is at x = {}", integral.status(), label(x, 6)),
        None => {
            // The value has the digits that its error leaves it, and one more.
            let digits = (integral.value / integral.error).abs().log10().clamp(0.0, 15.0) as usize + 2;
            format!("{}: {} ± {}", integral.status(), label(integral.value, digits), label(integral.error, 2))
        }
    }
}

fn check_count(rows: usize) -> Result<()> {
    ensure!(rows <= MOST_ROWS, "there are too many rows for --plot; the limit is {MOST_ROWS}");
    Ok(())
}
