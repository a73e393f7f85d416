//! Adaptive integration gives the same bits at every SIMD level.

use rayon::prelude::*;
use warpquad::{Cpu, Device, Interpolation, Linspace, Quad, Rows, Table, Tolerance};

use crate::corpus;

crate::tests!(fn(); no_level_changes_an_integral);

fn no_level_changes_an_integral() {
    let table = Table::new(&[0.0, 0.3, 1.0, 2.0], &[1.0, 3.0, 0.5, 2.0], Interpolation::Cubic).unwrap();
    let rows = Rows::new().with("R", &table).unwrap().with("a", Linspace::new(0.5, 9.0, 19).unwrap()).unwrap();
    let batches = [
        Quad::new("interp(R, x*x)*gammainc(a, x), abs(sin(a*x))", "0", "1.4"),
        Quad::new("exp((1j*a - 1)*x)/sqrt(x)", "0", "inf"),
        Quad::new("x**(40*a)*exp(-x)/gamma(40*a)", "0", "inf"),
        Quad::in_log_space("1000*a*log(x) - x", "0", "inf", &[]),
    ];
    let singles = ["battery.csv", "reports.csv"].into_iter().flat_map(corpus::read).map(|record| corpus::quad(&record));
    let jobs =
        batches.map(|quad| (quad.unwrap(), rows.clone())).into_iter().chain(singles.map(|quad| (quad, Rows::new())));
    let tolerance = Tolerance::default().with_evaluations(5000).unwrap();
    jobs.collect::<Vec<_>>().par_iter().enumerate().for_each(|(number, (quad, rows))| {
        let run = |cpu| format!("{:?}", quad.with_tolerance(tolerance).run(&Device::Cpu(cpu), rows).unwrap());
        let results: Vec<_> = Cpu::every_simd_level().into_iter().map(run).collect();
        assert!(results.iter().all(|own| *own == results[0]), "integral {number}: {results:#?}");
    });
}
