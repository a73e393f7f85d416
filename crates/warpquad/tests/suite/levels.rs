//! A CPU's SIMD level and its number of threads change nothing but the time.

use rayon::prelude::*;
use warpquad::{
    Axis, Cpu, Device, Error, Expression, Interpolation, Linspace, Quad, Rows, Strided, Table, Terms, Tolerance, sum,
    watched,
};

use crate::corpus;

crate::tests!(fn(); one_thread_can_be_stopped_within_a_line, no_level_changes_an_integral);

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

fn one_thread_can_be_stopped_within_a_line() {
    let one_thread = Device::Cpu(Cpu::default().with_threads(1).unwrap());
    let rows = Rows::new().with("a", Linspace::new(0.0, 1.0, 1 << 40).unwrap()).unwrap();
    let (formula, ones) = (Expression::new("a").unwrap(), [Axis { len: 1 << 40, stride: 0 }]);
    let repeated = Terms::strided(Strided::new(&[1.0], 0, &ones).unwrap()).unwrap();
    for terms in [formula.over(&rows).unwrap(), repeated] {
        assert!(matches!(watched(|_| false, || sum(&one_thread, terms)), Err(Error::Stopped)));
    }
}
