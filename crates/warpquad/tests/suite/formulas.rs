//! Random formulas and ranges, rich in poles, jumps, kinks and underflow. The library's own tests read this too.

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestCaseResult, TestRunner, contextualize_config},
};

/// Spellings with `@` for each argument. Every operation is reached.
#[rustfmt::skip]
pub const FUNCTIONS: &[&str] = &[
    "exp(@)", "expm1(@)", "log(@)", "log1p(@)", "log2(@)", "log10(@)", "sqrt(@)", "cbrt(@)", "hypot(@,@)", "fmod(@,@)",
    "abs(@)", "sign(@)", "floor(@)", "ceil(@)", "min(@,@)", "max(@,@)", "where(@,@,@)",
    "sin(@)", "cos(@)", "tan(@)", "asin(@)", "acos(@)", "atan(@)", "atan2(@,@)",
    "sinh(@)", "cosh(@)", "tanh(@)", "asinh(@)", "acosh(@)", "atanh(@)",
    "erf(@)", "erfc(@)", "erfcx(@)", "expit(@)", "sinc(@)", "gamma(@)", "lgamma(@)",
    "j0(@)", "j1(@)", "i0(@)", "i1(@)", "k0(@)", "k1(@)", "i0e(@)", "i1e(@)", "k0e(@)", "k1e(@)",
    "gammainc(2.5,@)", "gammaincc(0.7,@)", "gammainc(@,3)", "(@)**-5", "(@)**2.5", "abs(@)**(@)", "(@<@)", "(@>=@)",
    "jv(2.5,@)", "jv(-7,@)", "yv(0.3,@)", "y0(@)", "ive(1.5,@)", "iv(20,@)", "kv(0,@)", "kve(3.3,@)", "jv(@,3)",
    "ellipk(@)", "ellipe(@)", "ellipeinc(@,0.7)", "exp1(@)", "expi(@)", "dawsn(@)", "ndtri(@)", "betainc(2.5,0.7,@)",
];

/// What formulas are mostly made of.
#[rustfmt::skip]
const COMMON: &[&str] = &[
    "(@+@)", "(@-@)", "(@-@)", "(@*@)", "(@*@)", "(@/@)", "(1/@)", "(-@)", "(1-@)", "(@)**2", "(@)**-3", "exp(@)", "exp(-(@)**2)",
    "log(abs(@))", "sqrt(abs(@))", "where(@<@,@,@)", "where(@>0,@,-inf)", "(@>@)", "max(@,@)",
];

/// Places at which these formulas are likely to have a breakpoint.
pub const PLACES: &[f64] =
    &[0.0, 1.0, -1.0, 0.5, 2.0, -2.0, 3.0, std::f64::consts::FRAC_PI_2, 0.3, -10.0, 30.0, -1000.0];

/// `spelling` with each `@` replaced in turn.
pub fn filled(spelling: &str, arguments: &[String]) -> String {
    arguments.iter().fold(spelling.into(), |text, argument| text.replacen('@', argument, 1))
}

pub fn leaf() -> impl Strategy<Value = String> {
    let line = |&place: &f64| format!("(x-({place}))");
    prop_oneof![
        5 => Just("x".to_string()),
        2 => select(PLACES).prop_map(move |place| line(&place)),
        1 => select(&["(3*x)", "(x/10)", "(40*x)", "(x*x)", "(1/x)"][..]).prop_map(String::from),
        3 => select(&["1", "2", "0.5", "0.2", "0.9", "3", "0", "10", "(-1)", "0.001"][..]).prop_map(String::from),
    ]
}

/// A formula in x, nested up to `depth`.
pub fn formula(depth: u32) -> impl Strategy<Value = String> {
    leaf().prop_recursive(depth, 24, 2, |inner| {
        let spelling = prop_oneof![3 => select(COMMON), 2 => select(FUNCTIONS)];
        (spelling, prop::collection::vec(inner, 4)).prop_map(|(spelling, arguments)| filled(spelling, &arguments))
    })
}

/// A part of a formula with nested complex steps, some of which cross their branch cuts.
pub fn complex_formula() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const LEAVES: &[&str] =
        &["x", "(x+1j)", "(2-0.3j*x)", "(1j*x)", "(x*x-1+0.2j*x)", "(0.5+2j)", "3", "exp(1j*x)", "(cos(x)-2j)", "(1j-abs(x-1))"];
    #[rustfmt::skip]
    const STEPS: &[&str] = &[
        "(@+@)", "(@-@)", "(@*@)", "(@/(0j+@))", "sqrt(0j+@)", "log(0j+@)", "exp(-@)", "(0j+@)**2", "(0j+@)**-1.3",
        "(0j+@)**(0.5+1j)", "(0j+@)**(@)", "conj(@)", "abs(@)",
    ];
    let nested = select(LEAVES).prop_map(String::from).prop_recursive(3, 12, 2, |inner| {
        (select(STEPS), prop::collection::vec(inner, 2)).prop_map(|(spelling, arguments)| filled(spelling, &arguments))
    });
    let outer = select(&["real(@/(1j+@))", "imag(sqrt(1j+@)*@)", "real(exp(-sqrt(1j+@))*@)", "imag(log(1j+@)-@)"][..]);
    (outer, prop::collection::vec(nested, 2)).prop_map(|(spelling, arguments)| filled(spelling, &arguments))
}

/// Runs `test` on so many seeded `cases`. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose others.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    };
    if let Err(failure) = TestRunner::new(contextualize_config(config)).run(&strategy, test) {
        panic!("{failure}");
    }
}
