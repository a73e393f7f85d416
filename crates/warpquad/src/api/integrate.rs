//! Batches of integrals by a fixed Gauss-Legendre rule.

use super::{
    adaptive::Definition,
    compiled::Compiled,
    device::{Backend, Device, Record, Work},
    results::{check_output, zeros},
};
use crate::{
    cpu::{self, Cpu},
    cuda::{self, Uploaded},
    error::{Error, Result},
    formula::{Formula, Outputs, VARIABLE},
    kinds::gradient,
    math::{
        array::Output,
        integrate::{INTEGRAND, LOWER, UPPER},
        rows::{Column, Linspace, Rows},
        rule::Rule,
    },
};

/// No formula can have this name.
const PART: &str = "@part";

/// The integral of a formula over `x` by one Gauss-Legendre rule: compiled once, run on any rows and any device.
///
/// On one device a row's bits depend on its own parameters alone: not on its neighbours, the number of rows,
/// the threads or the chunking. All CPUs agree with each other. A fixed rule does not estimate its error.
#[derive(Debug)]
pub struct FixedQuad {
    compiled: Compiled,
    /// For several results to a row: all of them, for a CPU; and for a GPU, one that a further parameter chooses.
    several: Option<[Compiled; 2]>,
    derivatives: usize,
    rule: Rule,
    uploaded: Uploaded,
    record: Record,
}

impl FixedQuad {
    /// The limits are formulas of the parameters. A reversed range negates the integral, and an empty one gives 0.
    pub fn new(integrand: &str, lower: &str, upper: &str, nodes: usize) -> Result<Self> {
        Self::with_gradient(integrand, lower, upper, nodes, &[])
    }

    /// The same with derivatives, as for [`Definition::gradient`]. They are those of the rule's sum, plus the terms of any
    /// jumps that move.
    pub fn with_gradient(integrand: &str, lower: &str, upper: &str, nodes: usize, gradient: &[&str]) -> Result<Self> {
        let compiled = Compiled::integral(&[integrand, lower, upper])?;
        if [LOWER, UPPER].iter().any(|&end| compiled.tape.constant(end).is_some_and(f64::is_infinite)) {
            return Err(Error::InfiniteLimit { row: None });
        }
        let names = Definition { gradient, ..Definition::new(integrand, lower, upper) }.names_of_gradient(&compiled)?;
        let mut formulas = compiled.formulas().to_vec();
        if !names.is_empty() {
            let refusal = |name| {
                Error::Input(format!(
                    "a fixed rule cannot follow the jump that moves with `{name}`; integrate to a tolerance"
                ))
            };
            formulas = vec![
                gradient::on_unit_range(&formulas, &names).map_err(refusal)?,
                Formula::number(0.0),
                Formula::number(1.0),
            ];
        }
        let several = (formulas[INTEGRAND].outputs().parts() > 1).then(|| -> Result<_> {
            let slopes = gradient::slope_tables(compiled.formulas()).into_iter().filter(|_| !names.is_empty());
            let first = Vec::from_iter(compiled.tape.parameters.iter().cloned().chain(slopes.map(|[slope, _]| slope)));
            let all = Compiled::with_parameters(formulas.clone(), Some(VARIABLE), first.clone())?;
            formulas[INTEGRAND] = formulas[INTEGRAND].with_chosen_part(PART);
            Ok([all, Compiled::with_parameters(formulas, Some(VARIABLE), first)?])
        });
        let (several, derivatives, rule) = (several.transpose()?, names.len(), Rule::new(nodes)?);
        Ok(Self { several, derivatives, compiled, rule, uploaded: Uploaded::default(), record: Record::default() })
    }

    fn on_cpu(&self) -> &Compiled {
        self.several.as_ref().map_or(&self.compiled, |[all, _]| all)
    }

    /// The parts of the value, and those of each derivative.
    pub fn results_per_row(&self) -> usize {
        self.outputs().parts() * (1 + self.derivatives)
    }

    /// The names that the rows must supply, in order of first appearance.
    pub fn parameters(&self) -> &[String] {
        &self.compiled.tape.parameters
    }

    /// The integrand, then the lower and the upper limit.
    pub fn formulas(&self) -> &[Formula] {
        self.compiled.formulas()
    }

    /// What the integrand gives. A GPU evaluates it once for each part.
    pub fn outputs(&self) -> Outputs {
        self.formulas()[INTEGRAND].outputs()
    }

    /// Roughly how long one core takes over `rows` rows, for [`Device::for_work`].
    pub fn core_seconds(&self, rows: usize) -> f64 {
        let program = &self.on_cpu().program;
        1e-9 * rows as f64 * (program.row_cost + program.point_cost * self.rule.pairs().len() as f64)
    }

    /// The integral of each part of the integrand, row after row. A row with a NaN or an infinite limit, or integrand, is not finite itself.
    pub fn run(&self, device: &Device, rows: &Rows) -> Result<Vec<f64>> {
        let mut values = zeros(rows.len() * self.results_per_row())?;
        self.run_into(device, rows, &mut values)?;
        Ok(values)
    }

    /// The same into a slice or a [`DeviceArray`](crate::DeviceArray) with a place for each of those.
    pub fn run_into<'a>(&self, device: &Device, rows: &Rows, out: impl Into<Output<'a, f64>>) -> Result<()> {
        let (parts, out, mut columns) = (self.results_per_row(), out.into(), self.compiled.columns(rows)?);
        let tables = if self.derivatives > 0 { gradient::slope_tables(self.formulas()) } else { vec![] };
        let slopes = gradient::slopes_of(tables.iter().filter_map(|[_, name]| rows.column(name)))?;
        check_output(out.len, rows.len() * parts)?;
        let holders = columns.iter().map(Column::gpu).chain([out.place.gpu()]);
        let work = Work::new(self.core_seconds(rows.len()), &columns, out.len * size_of::<f64>());
        match (device.backend_by_record(work, &self.record, holders)?, &self.several) {
            _ if rows.is_empty() => Ok(()),
            (Backend::Cpu(cpu), _) => {
                columns.extend(slopes.iter().map(|slope| Column::constant(slope.into())));
                let Compiled { tape, program, .. } = self.on_cpu();
                cpu::integrate::fixed(cpu, (tape, program), &self.rule, &columns, out.on_host());
                Ok(())
            }
            (Backend::Gpu(gpu), None) => {
                cuda::integrate::fixed(&gpu, &self.compiled.tape, (&self.rule, &self.uploaded), &columns, out)
            }
            (Backend::Gpu(gpu), Some([_, Compiled { tape, .. }])) => {
                let rows =
                    tables.iter().zip(&slopes).try_fold(rows.clone(), |rows, ([name, _], own)| rows.with(name, own))?;
                let rows = rows.across(PART, Linspace::new(0.0, parts as f64 - 1.0, parts)?)?;
                let columns = Vec::from_iter(tape.parameters.iter().filter_map(|name| rows.column(name)));
                cuda::integrate::fixed(&gpu, tape, (&self.rule, &self.uploaded), &columns, out)
            }
        }
    }

    /// Gives [`Error::InfiniteLimit`] for the first row that has one. The columns must be on the host.
    pub fn check_limits(&self, rows: &Rows) -> Result<()> {
        let columns = self.compiled.columns(rows)?;
        Device::cpu().backend(0.0, columns.iter().map(Column::gpu))?;
        match cpu::integrate::first_infinite_limit(&Cpu::default(), &self.compiled.program, &columns, rows.len()) {
            row @ Some(_) => Err(Error::InfiniteLimit { row }),
            None => Ok(()),
        }
    }
}
