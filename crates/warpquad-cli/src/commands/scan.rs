//! `warpquad scan`

use anyhow::Result;
use clap::Args;
use warpquad::{Device, Prefix, Running, Terms, Total};

use super::{
    Outcome,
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
    /// Leave each row's own term out of its sum
    #[arg(long)]
    exclusive: bool,
    #[command(flatten)]
    pub terms: TermOptions,
}

struct Prefixes {
    output: Output,
    running: Running,
    prefix: Prefix,
}

impl Adder for Prefixes {
    fn add<T: Total + Print>(
        &mut self,
        device: &Device,
        batch: &Batch,
        terms: Terms<T>,
        lines: Option<usize>,
    ) -> Result<()> {
        let mut prefixes = Numbers::zeros(T::TYPE, batch.rows.len())?;
        let prefixes = prefixes.values_mut::<T>();
        match lines {
            Some(_) => warpquad::scan_into(device, terms, self.prefix, &mut *prefixes)?,
            None => self.running.scan_into(device, terms, self.prefix, &mut *prefixes)?,
        }
        match &mut self.output {
            Output::Text(text) => text.write_rows(prefixes.len(), |row, line| {
                batch.print(row, line);
                line.number(prefixes[row]);
            }),
            Output::Npy(npy) => npy.write(prefixes),
        }
    }
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    let mut adding = Adding::open(&arguments.terms, common, true)?;
    let output = Output::open(common, adding.input.header_with(&["value"]), adding.input.shape().len())?;
    let prefix = if arguments.exclusive { Prefix::Exclusive } else { Prefix::Inclusive };
    let mut prefixes = Prefixes { output, running: Running::default(), prefix };
    adding.run(common, &mut progress, &mut prefixes)?;
    prefixes.output.finish(adding.element(), &adding.input.shape())?;
    Ok(Outcome::Done)
}
