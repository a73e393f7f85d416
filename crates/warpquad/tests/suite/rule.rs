use warpquad::{Cpu, Error, MAX_NODES, Rule, watched};

use crate::support::{assert_close, numbers};

crate::tests!(fn(); matches_the_reference, is_ordered_symmetric_and_exact_at_every_small_order, refuses_impossible_orders, a_long_rule_can_be_stopped);

/// The reference rules as (n, index, node, weight).
pub fn reference() -> Vec<(usize, usize, f64, f64)> {
    let cells = numbers(include_str!("../data/gauss_legendre.csv"), 1).into_iter();
    cells.map(|cells| (cells[0] as usize, cells[1] as usize, cells[2], cells[3])).collect()
}

fn matches_the_reference() {
    let reference = reference();
    assert_eq!(reference.last().unwrap().0, 1_000_000);
    for lines in reference.chunk_by(|a, b| a.0 == b.0) {
        let rule = Rule::new(lines[0].0).unwrap();
        for &(n, index, node, weight) in lines {
            let found = rule.pairs()[index];
            assert!((found.0 - node).abs() <= 5e-16, "node {index} of {n}");
            assert_close(found.1, weight, 2e-15);
        }
    }
}

fn is_ordered_symmetric_and_exact_at_every_small_order() {
    for n in 1..=300 {
        let rule = Rule::new(n).unwrap();
        let pairs = rule.pairs();
        assert!(pairs.windows(2).all(|pair| pair[0].0 < pair[1].0));
        assert!(pairs.iter().zip(pairs.iter().rev()).all(|(a, b)| a.0 == -b.0 && a.1 == b.1));
        for degree in [0, 2 * n as i32 - 2] {
            let sum: f64 = pairs.iter().map(|(node, weight)| weight * node.powi(degree)).sum();
            assert_close(sum, 2.0 / f64::from(degree + 1), 2e-15 + 2e-16 * f64::from(degree));
        }
    }
}

fn refuses_impossible_orders() {
    for n in [0, MAX_NODES + 1, usize::MAX] {
        assert!(Rule::new(n).unwrap_err().to_string().contains("100000000"));
    }
}

fn a_long_rule_can_be_stopped() {
    let mut is_whole = true;
    let stopped = watched(
        |_| false,
        || {
            is_whole = Cpu::default().host(|| Rule::new(MAX_NODES)).is_ok();
            Ok(())
        },
    );
    assert!(matches!(stopped, Err(Error::Stopped)) && !is_whole);
}
