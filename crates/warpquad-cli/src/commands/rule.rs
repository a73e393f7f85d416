//! `warpquad rule`

use anyhow::Result;
use clap::Args;
use warpquad::{Device, ElementType, Rule};

use super::Outcome;
use crate::{
    options::{self, Common},
    output::Output,
    progress::Progress,
};

#[derive(Args)]
pub struct Arguments {
    /// How many nodes
    #[arg(value_name = "N", value_parser = options::count)]
    nodes: usize,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<Outcome> {
    let mut progress = Progress::new(common);
    // Rules are computed on the CPU, but a device that was asked for must still exist.
    common.device()?;
    progress.name_device(&Device::cpu());
    let rule = Rule::new(arguments.nodes)?;
    progress.lap("compute");

    let mut output = Output::open(common, ["node", "weight"].map(Into::into), 2)?;
    for pairs in rule.pairs().chunks(1 << 18) {
        match &mut output {
            Output::Text(text) => text.write_rows(pairs.len(), |row, line| {
                line.number(pairs[row].0);
                line.number(pairs[row].1);
            })?,
            Output::Npy(npy) => {
                let values: Vec<f64> = pairs.iter().flat_map(|&(node, weight)| [node, weight]).collect();
                npy.write(&values)?;
            }
        }
    }
    output.finish(ElementType::F64, &[arguments.nodes, 2])?;
    progress.lap("write");
    Ok(Outcome::Done)
}
