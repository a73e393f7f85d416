//! `warpquad sum`

use anyhow::Result;
use clap::Args;
use warpquad::{Device, Error, Running, Terms, Total, with_element_type};

use super::{
    MOST_RESULTS, Outcome,
    terms::{Adder, Adding, TermOptions},
};
use crate::{
    input::Batch,
    numbers::{Numbers, Print},
    options::Common,
    output::Output,
    progress::Progress,
};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub terms: TermOptions,
}

struct Sums {
    output: Output,
    running: Running,
    /// The sum so far. An integer that is out of range now may come back into it.
    so_far: Option<Result<Numbers, Error>>,
}

impl Adder for Sums {
    fn add<T: Total + Print>(
        &mut self,
        device: &Device,
        _: &Batch,
        terms: Terms<T>,
        lines: Option<usize>,
    ) -> Result<()> {
        let mut sums = Numbers::zeros(T::TYPE, lines.unwrap_or(1))?;
        if lines.is_some() {
            warpquad::sum_into(device, terms, sums.values_mut::<T>())?;
            return self.output.write_column(sums.values::<T>());
        }
        self.so_far = Some(match self.running.sum(device, terms) {
            Err(overflow @ Error::Overflow { .. }) => Err(overflow),
            sum => {
                sums.values_mut()[0] = sum?;
                Ok(sums)
            }
        });
        Ok(())
    }
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let mut adding = Adding::open(&arguments.terms, common, false)?;
    let output = Output::open(common, [], result_shape(&adding).len())?;
    let mut sums = Sums { output, running: Running::default(), so_far: None };
    adding.run(common, &mut progress, &mut sums)?;

    let (Sums { mut output, so_far, .. }, shape) = (sums, result_shape(&adding));
    let mut write = |sums: Numbers| with_element_type!(sums.element(), T => output.write_column(sums.values::<T>()));
    if let Some(sum) = so_far {
        write(sum?)?;
    } else if adding.input.shape().contains(&0) {
        let lines: usize = shape.iter().product();
        (0..lines)
            .step_by(MOST_RESULTS)
            .try_for_each(|done| write(Numbers::zeros(adding.element(), MOST_RESULTS.min(lines - done))?))?;
    }
    output.finish(adding.element(), &shape)?;
    Ok(Outcome::Done)
}

/// The input's shape without the axis, or no shape at all.
fn result_shape(adding: &Adding) -> Vec<usize> {
    let shape = adding.input.shape();
    adding.axis.map_or(vec![], |axis| [&shape[..axis], &shape[axis + 1..]].concat())
}
