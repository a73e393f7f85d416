//! Our side of each benchmark. It checks its answer, and prints the median time in seconds.

mod adaptive;
mod double;
mod everyday;
mod fixed;
mod kinds;
mod moments;
mod scan;
mod select;
mod timing;

use std::error::Error;

use warpquad::{Cpu, Device};

type Seconds = Result<f64, Box<dyn Error>>;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let device = match arguments.first() {
        Some(&"gpu") => Device::cuda(0)?,
        Some(&"cpu") => Device::Cpu(Cpu::default().with_threads(1)?),
        Some(&"cores") => Device::cpu(),
        _ => return Err("usage: warpquad-bench gpu|cpu|cores WORKLOAD ARGUMENTS...; bench/run calls this".into()),
    };
    let seconds = match arguments[1..] {
        ["fixed", nodes, rows] => fixed::time(&device, nodes.parse()?, rows.parse()?)?,
        [operation @ ("sum" | "scan"), element, len, ref axis @ ..] => {
            let axis = axis.iter().map(|number| number.parse()).collect::<Result<Vec<_>, _>>()?;
            let time = if element == "f32" { scan::time::<f32> } else { scan::time::<f64> };
            time(&device, operation == "sum", len.parse()?, &axis)?
        }
        ["adaptive", name, rows] => adaptive::time(&device, name, rows.parse()?)?,
        [work @ ("everyday" | "gradient"), integrand, lower, upper, rows, sum, ref ranges @ ..] => {
            let ranges = ranges.iter().map(|number| number.parse()).collect::<Result<Vec<_>, _>>()?;
            everyday::time(
                &device,
                [integrand, lower, upper],
                (&ranges, sum.parse()?),
                rows.parse()?,
                work == "gradient",
            )?
        }
        ["kind", name, rows] => kinds::time(&device, name, rows.parse()?)?,
        ["double", name, rows] => double::time(&device, name, rows.parse()?)?,
        ["halo"] => adaptive::time_halo(&device)?,
        ["hard", rows, turns] => adaptive::time_hard(&device, rows.parse()?, turns.parse()?)?,
        ["table"] => moments::time_table(&device)?,
        ["moments", images, side, order] => moments::time(&device, images.parse()?, side.parse()?, order.parse()?)?,
        ["select", share, len] => select::time(&device, share.parse()?, len.parse()?)?,
        _ => return Err("unknown workload".into()),
    };
    println!("{seconds}");
    Ok(())
}
