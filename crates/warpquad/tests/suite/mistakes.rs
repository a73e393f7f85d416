use warpquad::{
    Device, Error, FixedQuad, Formula, Linspace, MAX_FORMULA_BYTES, MAX_NESTING, MAX_PARAMETERS, MAX_ROWS, Quad, Rows,
};

crate::tests!(fn();
    a_mistake_is_named_and_placed,
    the_caret_stands_under_the_place,
    a_missing_parameter_gets_the_likely_name,
    limits_of_size_are_refused_just_past_them,
    ranges_that_a_fixed_rule_cannot_cover_are_refused,
    lengths_must_agree,
    no_text_makes_the_parser_panic,
);

fn a_mistake_is_named_and_placed() {
    for (text, place, words) in [
        ("", "", "empty"),
        ("epx(x)", "epx", "did you mean `exp`?"),
        ("ln(x)", "ln", "did you mean `log`?"),
        ("arcsinh(x)", "arcsinh", "did you mean `asinh`?"),
        ("Sin(x)", "Sin", "did you mean `sin`?"),
        ("pow(x, 2)", "pow", "a**b"),
        ("a(x + 1)", "a", "a*(...)"),
        ("2x", "x", "operator is missing"),
        ("np.exp(x)", ".", "no prefix"),
        ("exp(x", "(", "never closed"),
        ("x + 1)", ")", "closes nothing"),
        ("x *", "", "missing at the end"),
        ("x * / 2", "/", "missing before `/`"),
        ("1 + not x", "not", "missing before"),
        ("1.2.3", "1.2.3", "not a number"),
        ("0,5*x", ",", "decimals take a point"),
        ("atan2(x)", "atan2", "takes 2 arguments, not 1"),
        ("max(x)", "max", "2 or more"),
        ("exp()", "exp", "takes 1 argument, not 0"),
        ("x % 2", "%", "floor"),
        ("x // 2", "//", "floor"),
        ("x²", "²", "x**2"),
        ("1 if x > 0 else 2", "if", "where("),
        ("(x = 1)", "=", "`==`"),
        ("r = x*x", "", "must end in its result"),
        ("x; 2", "2", "named steps"),
        ("pi = 3; pi", "pi", "constant"),
        ("integral(x*y, y, 0)", ")", "integral(f, y, lower, upper)"),
        ("integral(x*y, 2, 0, 1)", "2", "name of the variable"),
        ("integral(x, x, 0, 1)", "x", "outermost variable"),
        ("integral(x*y, y, 0, 1 - y)", "1 - y", "its own variable"),
        ("t = 2*y; integral(x*y, y, t, 1)", "t", "its own variable"),
        ("integral(x*y, y, 0, 1j)", "1j", "must be real"),
        ("y = 2*x; integral(y, y, 0, 1)", "y", "names a step"),
        ("integral(integral(y, y, 0, 1), y, 0, 1)", "y", "an integral inside this one"),
        ("integral(integral(integral(w, w, 0, z), z, 0, y), y, 0, x)", "integral", "3 variables"),
        ("sum(integral(data(T)*y, y, 0, 1))", "integral", "inside the integral"),
    ] {
        let Err(Error::Formula(error)) = Formula::parse(text) else { panic!("{text} was accepted") };
        assert_eq!(&text[error.span], place, "{text}");
        assert!(error.message.contains(words), "{text}: {}", error.message);
    }
}

fn the_caret_stands_under_the_place() {
    let shown = Formula::parse("α +\n长 * sqr(x)").unwrap_err().to_string();
    assert_eq!(shown, "unknown function `sqr`; did you mean `sqrt`?\n  α + 长 * sqr(x)\n           ^^^");

    let long = format!("{}${}", "é+".repeat(500), "+é".repeat(500));
    let shown = Formula::parse(&long).unwrap_err().to_string();
    let lines: Vec<Vec<char>> = shown.lines().map(|line| line.chars().collect()).collect();
    assert!(lines[1].len() < 140);
    assert_eq!(lines[1][lines[2].len() - 1], '$');
}

fn a_missing_parameter_gets_the_likely_name() {
    let rows = Rows::new().with("sigma", 1.0).unwrap();
    for (integrand, upper, ending) in [
        ("x/sigam", "1", "did you mean `sigma`?\n  x/sigam\n    ^^^^^"),
        ("x", "Pi", "did you mean `pi`?\n  Pi\n  ^^"),
        ("e**x", "1", "exp(1) for Euler's number\n  e**x\n  ^"),
        ("q*x", "1", "`q` has no value\n  q*x\n  ^"),
    ] {
        let error = FixedQuad::new(integrand, "0", upper, 2).unwrap().run(&Device::cpu(), &rows).unwrap_err();
        assert!(error.to_string().ends_with(ending), "{error}");
    }
}

fn limits_of_size_are_refused_just_past_them() {
    type OfSize = fn(usize) -> String;
    let formulas: [(usize, OfSize); 6] = [
        (MAX_NESTING, |n| format!("{}x{}", "(".repeat(n), ")".repeat(n))),
        (MAX_NESTING, |n| format!("{}x{}", "1+x*sin(".repeat(n), ")".repeat(n))),
        (MAX_NESTING, |n| "-".repeat(n) + "x"),
        (MAX_NESTING, |n| "x**".repeat(n) + "x"),
        (MAX_FORMULA_BYTES, |n| "x+".repeat(n / 2 - 1) + "x" + &" ".repeat(1 + n % 2)),
        (MAX_PARAMETERS, |n| (0..n).map(|k| format!("p{k}+")).collect::<String>() + "x"),
    ];
    for (limit, formula) in formulas {
        FixedQuad::new(&formula(limit), "0", "1", 2).unwrap();
        let error = FixedQuad::new(&formula(limit + 1), "0", "1", 2).unwrap_err();
        assert!(error.to_string().contains(&format!("the limit is {limit}")), "{error}");
    }
    let axis = |count| Linspace::new(0.0, 1.0, count).unwrap();
    let line = Rows::new().across("a", axis(1 << 30)).unwrap();
    assert_eq!(line.clone().across("b", axis(1 << 10)).unwrap().len(), MAX_ROWS);
    for count in [1025, MAX_ROWS] {
        assert!(line.clone().across("b", axis(count)).unwrap_err().to_string().contains("too many rows"));
    }
}

fn ranges_that_a_fixed_rule_cannot_cover_are_refused() {
    assert!(matches!(FixedQuad::new("x", "-inf", "0", 2), Err(Error::InfiniteLimit { row: None })));
    assert!(FixedQuad::new("x", "0", "2*x", 2).unwrap_err().to_string().contains("cannot depend on `x`"));

    let quad = FixedQuad::new("x", "0", "1/a", 2).unwrap();
    let rows = Rows::new().with("a", Linspace::new(-300.0, 300.0, 601).unwrap()).unwrap();
    assert!(matches!(quad.check_limits(&rows), Err(Error::InfiniteLimit { row: Some(300) })));
    assert!(quad.check_limits(&rows.slice(0..300)).is_ok());
}

fn lengths_must_agree() {
    let rows = Rows::new().with("a", &[1.0, 2.0]).unwrap();
    assert_eq!(
        rows.clone().with("b", &[1.0]).unwrap_err().to_string(),
        "lengths disagree: `b` has 1 values for 2 rows"
    );
    assert_eq!(rows.clone().with("a", 1.0).unwrap_err().to_string(), "`a` is given twice");
    let error =
        FixedQuad::new("a", "0", "1", 2).unwrap().run_into(&Device::cpu(), &rows, &mut vec![0.0; 3]).unwrap_err();
    assert!(error.to_string().contains("3 places for 2 results"));
}

fn no_text_makes_the_parser_panic() {
    let pieces: Vec<_> =
        "x|a|1|2.5|1e|.|e-|+|-|*|**|/|(|)|,|;|=|<|==|not | and |min(|exp(|pi|é|\n|\0| |_|1j|j|abs(|real(|interp(|where(|gammainc(".split('|').collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut accepted = 0;
    for _ in 0..100_000 {
        let text: String = (0..random.usize(..9)).map(|_| *random.choice(&pieces).unwrap()).collect();
        match FixedQuad::new(&text, "0", "1", 1) {
            Ok(_) => accepted += usize::from(Quad::new(&text, "0", "1").is_ok()),
            Err(error) => assert!(error.to_string().ends_with('^'), "{text:?}"),
        }
    }
    assert!(accepted > 1000);
}
