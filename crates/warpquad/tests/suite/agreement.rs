//! Random formulas against a plain scalar reference that carries a bound on how far rounding may move it.

use fastrand::Rng;
use warpquad::{Device, FixedQuad, Rows, Rule};

use crate::support::{between, uniform};

crate::tests!(fn(&Device); random_formulas_match_the_reference);

/// A spelling with `@` for each argument, and its meaning.
type Operation = (&'static str, fn(&[f64]) -> f64);

const OPERATIONS: &[Operation] = &[
    ("(@+@)", |v| v[0] + v[1]),
    ("(@-@)", |v| v[0] - v[1]),
    ("(@*@)", |v| v[0] * v[1]),
    ("(@/@)", |v| v[0] / v[1]),
    ("(@*@+@)", |v| v[0] * v[1] + v[2]),
    ("(-@**2)", |v| -v[0].powf(2.0)),
    ("(@^-3)", |v| v[0].powf(-3.0)),
    ("(abs(@)**1.5)", |v| v[0].abs().powf(1.5)),
    ("(abs(@)**@)", |v| v[0].abs().powf(v[1])),
    ("(@<@<=@)", |v| f64::from(v[0] < v[1] && v[1] <= v[2])),
    ("(@>0 or not @>=1)", |v| f64::from(v[0] > 0.0 || v[1] < 1.0 || v[1].is_nan())),
    ("where(@>0,@,@)", |v| if v[0] > 0.0 { v[1] } else { v[2] }),
    ("max(@,@)", |v| if v[0].is_nan() || v[1].is_nan() { f64::NAN } else { v[0].max(v[1]) }),
    ("floor(@)", |v| v[0].floor()),
    ("exp(@)", |v| v[0].exp()),
    ("exp(-@**2/2)", |v| (-v[0] * v[0] / 2.0).exp()),
    ("log(abs(@))", |v| v[0].abs().ln()),
    ("log1p(@)", |v| v[0].ln_1p()),
    ("sqrt(@+2)", |v| (v[0] + 2.0).sqrt()),
    ("sin(@)", |v| v[0].sin()),
    ("cos(@)", |v| v[0].cos()),
    ("tanh(@)", |v| v[0].tanh()),
    ("erf(@)", |v| pxfm::f_erf(v[0])),
    ("hypot(@,@)", |v| v[0].hypot(v[1])),
];

const NAMES: [&str; 4] = ["x", "a", "b", "step"];

enum Tree {
    Number(f64),
    Name(usize),
    Apply(Operation, Vec<Tree>),
}

/// A value, and how far from it another correct evaluation may land.
type Bounded = (f64, f64);

impl Tree {
    fn random(random: &mut Rng, depth: usize, names: usize) -> Self {
        match if depth == 0 { random.u8(..5) } else { random.u8(..40) } {
            0 => Self::Number(between(random, 0.1, 3.0)),
            1 => Self::Name(0),
            2..5 => Self::Name(random.usize(..names)),
            _ => {
                let operation = *random.choice(OPERATIONS).unwrap();
                Self::Apply(
                    operation,
                    operation.0.matches('@').map(|_| Self::random(random, depth - 1, names)).collect(),
                )
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Number(value) => value.to_string(),
            Self::Name(index) => NAMES[*index].into(),
            Self::Apply((text, _), trees) => {
                trees.iter().fold((*text).into(), |text, tree| text.replacen('@', &tree.text(), 1))
            }
        }
    }

    fn value(&self, names: &[Bounded]) -> Bounded {
        let (meaning, arguments): (_, Vec<_>) = match self {
            Self::Number(value) => return (*value, 0.0),
            Self::Name(index) => return names[*index],
            Self::Apply((_, meaning), trees) => (meaning, trees.iter().map(|tree| tree.value(names)).collect()),
        };
        let value = meaning(&arguments.iter().map(|argument| argument.0).collect::<Vec<_>>());
        let mut spread: f64 = if arguments.iter().any(|argument| argument.1 > 1e-3) { f64::INFINITY } else { 0.0 };
        for corner in 0..1 << arguments.len() {
            let moved =
                arguments.iter().enumerate().map(|(at, (v, e))| if corner >> at & 1 == 0 { v - e } else { v + e });
            let other = meaning(&moved.collect::<Vec<_>>());
            if other != value && !(other.is_nan() && value.is_nan()) {
                spread = spread.max(if (other - value).is_nan() { f64::INFINITY } else { (other - value).abs() });
            }
        }
        (value, if value.is_finite() { spread + 8.0 * f64::EPSILON * value.abs() } else { spread })
    }
}

fn random_formulas_match_the_reference(device: &Device) {
    const FORMULAS: u64 = 60;
    let (a, b, rule) = (uniform(1, 21, -2.0, 2.0), uniform(2, 21, 0.1, 3.0), Rule::new(6).unwrap());
    let rows = Rows::new().with("a", &a).unwrap().with("b", &b).unwrap();
    let mut tight = 0;
    for seed in 0..FORMULAS {
        let mut random = Rng::with_seed(seed);
        let (step, result) = (Tree::random(&mut random, 2, 3), Tree::random(&mut random, 4, 4));
        let text = format!("step = {}; {}", step.text(), result.text());
        for (row, found) in
            FixedQuad::new(&text, "a", "a + b", 6).unwrap().run(device, &rows).unwrap().into_iter().enumerate()
        {
            let (mut expected, mut bound) = (0.0, 0.0);
            for (node, weight) in rule.pairs() {
                let mut names = vec![(a[row] + b[row] * (node + 1.0) / 2.0, 2e-15), (a[row], 0.0), (b[row], 0.0)];
                names.push(step.value(&names));
                let (value, spread) = result.value(&names);
                expected += weight * value * b[row] / 2.0;
                bound += weight * (spread + 1e-14 * value.abs().min(f64::MAX)) * b[row];
            }
            let agrees = if expected.is_finite() { (found - expected).abs() <= bound } else { !found.is_finite() };
            assert!(agrees || bound == f64::INFINITY, "{text}, row {row}: {found:e} is not {expected:e} ± {bound:e}");
            tight += usize::from(bound < 1e-10 * expected.abs());
        }
    }
    assert!(tight > FORMULAS as usize * a.len() / 2, "only {tight} rows were checked tightly");
}
