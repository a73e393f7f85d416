//! Batches of integrals by a fixed Gauss-Legendre rule.

use super::{
    compiled::Compiled,
    device::{Backend, Device},
    results::{check_output, zeros},
};
use crate::{
    cpu::{self, Cpu},
    cuda::{self, Uploaded},
    error::{Error, Result},
    formula::{Formula, Outputs, VARIABLE},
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
    /// For an integrand of several parts, the same with a parameter that chooses one.
    choosing: Option<Compiled>,
    rule: Rule,
    uploaded: Uploaded,
}

impl FixedQuad {
    /// The limits are formulas of the parameters. A reversed range negates the integral, and an empty one gives 0.
    pub fn new(integrand: &str, lower: &str, upper: &str, nodes: usize) -> Result<Self> {
        let compiled = Compiled::integral(&[integrand, lower, upper])?;
        if [LOWER, UPPER].iter().any(|&end| compiled.tape.constant(end).is_some_and(f64::is_infinite)) {
            return Err(Error::InfiniteLimit { row: None });
        }
        let [integrand, limits @ ..] = compiled.formulas() else { unreachable!("there are three") };
        let choosing = (integrand.outputs().parts() > 1)
            .then(|| Compiled::of([&[integrand.with_chosen_part(PART)], limits].concat(), Some(VARIABLE)));
        Ok(Self { choosing: choosing.transpose()?, compiled, rule: Rule::new(nodes)?, uploaded: Uploaded::default() })
    }

    /// The names that the rows must supply, in order of first appearance.
    pub fn parameters(&self) -> &[String] {
        &self.compiled.tape.parameters
    }

    /// The integrand, then the lower and the upper limit.
    pub fn formulas(&self) -> &[Formula] {
        self.compiled.formulas()
    }

    /// What the integrand gives. It is evaluated once for each part.
    pub fn outputs(&self) -> Outputs {
        self.formulas()[INTEGRAND].outputs()
    }

    /// Roughly how long one core takes over `rows` rows, for [`Device::for_work`].
    pub fn core_seconds(&self, rows: usize) -> f64 {
        let (program, rows) =
            (&self.choosing.as_ref().unwrap_or(&self.compiled).program, rows * self.outputs().parts());
        1e-9 * rows as f64 * (program.row_cost + program.point_cost * self.rule.pairs().len() as f64)
    }

    /// The integral of each part of the integrand, row after row. A row with a NaN or an infinite limit, or integrand, is not finite itself.
    pub fn run(&self, device: &Device, rows: &Rows) -> Result<Vec<f64>> {
        let mut values = zeros(rows.len() * self.outputs().parts())?;
        self.run_into(device, rows, &mut values)?;
        Ok(values)
    }

    /// The same into a slice or a [`DeviceArray`](crate::DeviceArray) with a place for each of those.
    pub fn run_into<'a>(&self, device: &Device, rows: &Rows, out: impl Into<Output<'a, f64>>) -> Result<()> {
        let (parts, out) = (self.outputs().parts(), out.into());
        let (compiled, columns) = match &self.choosing {
            Some(choosing) => (
                choosing,
                choosing.columns(&rows.clone().across(PART, Linspace::new(0.0, parts as f64 - 1.0, parts)?)?)?,
            ),
            None => (&self.compiled, self.compiled.columns(rows)?),
        };
        check_output(out.len, rows.len() * parts)?;
        let holders = columns.iter().map(Column::gpu).chain([out.place.gpu()]);
        match (device.backend(self.core_seconds(rows.len()), holders)?, out) {
            _ if rows.is_empty() => Ok(()),
            (Backend::Cpu(cpu), out) => {
                cpu::integrate::fixed(cpu, &compiled.program, &self.rule, &columns, out.on_host());
                Ok(())
            }
            (Backend::Gpu(gpu), out) => {
                cuda::integrate::fixed(&gpu, &compiled.tape, (&self.rule, &self.uploaded), &columns, out)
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
