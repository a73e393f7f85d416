//! The integrals of `data/integrals`, with no hints.

use std::{collections::HashMap, path::Path};

use rayon::prelude::*;
use warpquad::{Device, Integral, Quad, Rows, Status, Tolerance};

use crate::support::assert_close;

crate::tests!(fn(&Device); the_battery, the_families, the_cases_that_users_reported, the_faults_of_the_first_release);

const TOLERANCES: [f64; 4] = [1e-3, 1e-6, 1e-9, 1e-12];

pub type Record = HashMap<String, String>;

pub fn read(file: &str) -> Vec<Record> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/integrals").join(file);
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

pub fn quad(record: &Record) -> Quad {
    Quad::new(&record["formula"], &record["lower"], &record["upper"]).unwrap()
}

/// Whether the run is correct. It panics at a success that was not earned, or whose error is too small.
#[track_caller]
pub fn is_correct(integral: Integral, record: &Record, rtol: f64) -> bool {
    if integral.status().is_success() {
        // A truth that does not parse is "divergent".
        let truth: f64 = record["truth"].parse().unwrap_or(f64::NAN);
        let miss = (integral.value - truth).abs();
        let is_kept = integral.status() == Status::Rounding || miss <= rtol * truth.abs();
        assert!(is_kept && miss <= integral.error, "{integral:?} at {rtol:e} for {record:?}");
    }
    integral.status() == Status::Ok
}

fn the_battery(device: &Device) {
    let correct = read("battery.csv").into_par_iter().map(|record| {
        let quad = quad(&record);
        let run = |rtol| {
            // None that converges needs more, and the oscillating tails would take all that they were given.
            let tolerance = Tolerance::new(rtol, 0.0).unwrap().with_evaluations(40_000).unwrap();
            let integral = quad.with_tolerance(tolerance).run(device, &Rows::new()).unwrap()[0];
            if record["truth"] == "divergent" && record["id"] != "div7" {
                assert_eq!(integral.status(), Status::Divergent, "{record:?}");
            }
            integral
        };
        TOLERANCES.into_iter().filter(|&rtol| is_correct(run(rtol), &record, rtol)).count()
    });
    let correct: usize = correct.sum();
    assert!(correct >= 370, "only {correct} of 436 runs are correct");
}

fn the_families(device: &Device) {
    let correct = read("families.csv").into_par_iter().map(|family| {
        let (quad, draws) = (quad(&family), read(&family["file"]));
        let column = |name: &String| draws.iter().map(|draw| draw[name].parse().unwrap()).collect::<Vec<f64>>();
        let columns: Vec<_> = quad.parameters().iter().map(|name| (name, column(name))).collect();
        let rows = columns.iter().fold(Rows::new(), |rows, (name, values)| rows.with(name, values).unwrap());
        let correct_at = |rtol| {
            let integrals = quad.with_tolerance(Tolerance::new(rtol, 0.0).unwrap()).run(device, &rows).unwrap();
            integrals.into_iter().zip(&draws).filter(|&(integral, draw)| is_correct(integral, draw, rtol)).count()
        };
        TOLERANCES.into_iter().map(correct_at).sum::<usize>()
    });
    let correct: usize = correct.sum();
    let least = if matches!(device, Device::Gpu(_)) { 23_845 } else { 23_924 };
    assert!(correct >= least, "only {correct} of 24,000 runs are correct");
}

fn the_cases_that_users_reported(device: &Device) {
    read("reports.csv").into_par_iter().for_each(|record| {
        let integral = quad(&record).run(device, &Rows::new()).unwrap()[0];
        // Its truth takes `pi` as an f64, and at a singular limit we take it as π. The two differ by 4e-9.
        if record["id"] == "root_sine" {
            return assert_close(integral.success().unwrap(), record["truth"].parse().unwrap(), 1e-8);
        }
        let may_be_flagged = record["truth"] == "divergent";
        assert!(is_correct(integral, &record, 1e-8) || may_be_flagged, "{integral:?} for {record:?}");
    });
}

/// Where f64 cannot reach the tolerance, any honest status but `Divergent` will do.
fn the_faults_of_the_first_release(device: &Device) {
    read("faults.csv").into_par_iter().for_each(|record| {
        let compile = if record["options"] == "--log" { Quad::in_log_space } else { Quad::with_points };
        let quad = compile(&record["formula"], &record["lower"], &record["upper"], &[]).unwrap();
        let rtol = record["options"].strip_prefix("--rtol ").map_or(1e-8, |rtol| rtol.parse().unwrap());
        let tolerance = Tolerance::new(rtol, 0.0).unwrap().with_evaluations(100_000).unwrap();
        let integral = quad.with_tolerance(tolerance).run(device, &Rows::new()).unwrap()[0];
        let may_be_flagged = !record["may_flag"].is_empty() && integral.status() != Status::Divergent;
        let is_right = is_correct(integral, &record, rtol) || may_be_flagged || record["truth"] == "divergent";
        assert!(is_right, "{integral:?} for {record:?}");
    });
}
