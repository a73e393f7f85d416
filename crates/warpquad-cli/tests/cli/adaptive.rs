use crate::scratch::Scratch;

crate::tests!(ON_EACH_DEVICE: derivatives_follow_the_value, running_integrals_and_principal_values, outputs_tables_and_logarithms, each_row_has_a_value_an_error_and_a_status, an_array_has_nan_where_a_row_failed);
crate::tests!(ONCE:
    a_tolerance_that_cannot_be_met_is_refused,
    break_points_are_formulas,
    details_say_what_is_proved,
    bad_points_are_refused,
    auto_allows_for_harder_rows_further_down_a_table,
    one_row_is_drawn_with_its_trouble,
    any_row_can_be_drawn,
    a_sweep_is_drawn_as_a_curve_or_a_heat_map,
    ticks_stand_where_their_values_do,
    fixed_rules_and_several_outputs_are_drawn,
    a_plot_outlasts_a_closed_pipe,
    what_cannot_be_drawn_is_refused,
);

const GAMMA: &str = "warpquad integrate 'x**(s-1)*exp(-x)' --from 0 --to inf";

fn each_row_has_a_value_an_error_and_a_status(scratch: &Scratch) {
    scratch.write("t.csv", "s,status\n5,a\n0,b\nnan,c\n-1,d\n");
    let ran = scratch.shell(&format!("{GAMMA} t.csv --rtol 1e-12"));
    let lines: Vec<Vec<&str>> = ran.out.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(lines[0], ["s", "input_status", "value", "error", "status"]);
    assert_eq!(lines[1..].iter().map(|line| line[4]).collect::<Vec<_>>(), ["ok", "divergent", "invalid", "divergent"]);
    let [value, error] = [2, 3].map(|at| lines[1][at].parse::<f64>().unwrap());
    assert!((value - 24.0).abs() <= error && error <= 24e-12);
    let report =
        "3 of 4 integrals failed: 2 divergent, 1 invalid; the first is row 2 (s,status = 0,b), which is divergent\n";
    assert_eq!((ran.code, ran.err.as_str()), (3, report));
    assert!(scratch.ok("warpquad integrate 'sin(x)' --from -1 --to 1").ends_with(",rounding\n"));
}

fn running_integrals_and_principal_values(scratch: &Scratch) {
    let ran = scratch.shell("warpquad integrate '1/(k-x)' --from 0 --at 3,1,-2 --set k=2:4:2 --plot p.svg");
    let lines: Vec<Vec<&str>> = ran.out.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(lines[..2], [["k", "x", "value", "error", "status"], ["2", "3", "NaN", "NaN", "divergent"]]);
    assert!(lines.len() == 7 && (lines[4][2].parse::<f64>().unwrap() - 4f64.ln()).abs() < 1e-8);
    assert!(ran.code == 3 && ran.err.contains("1 of 6") && ran.err.contains("(k = 2) at x = 3"), "{ran:?}");
    assert!(scratch.read("p.svg").starts_with(b"<svg"));
    scratch.write("at.csv", "z\n1\n3\n");
    scratch.ok("warpquad integrate '1/(k-x)' --from 0 --at at.csv --set k=2:4:2 --principal -o out.npy");
    let (shape, values) = scratch.load::<f64>("out.npy");
    assert!(shape == [2, 2] && (values[1] - 2f64.ln()).abs() < 1e-8);
}

fn derivatives_follow_the_value(scratch: &Scratch) {
    let start = "warpquad integrate 'k*x, x*x' --from 0 --set k=1:2:2 --set b=3";
    let out = scratch.ok(&format!("{start} --to b --gradient 'k, b'"));
    assert!(out.contains(",status_2,value_1_d_k,error_1_d_k,status_1_d_k,value_2_d_k,"), "{out}");
    for options in ["--to b", "--to b --nodes 4", "--at 3"] {
        scratch.ok(&format!("{start} {options} --gradient k -o out.npy --plot out.svg"));
        let (shape, values) = scratch.load::<f64>("out.npy");
        assert!(
            shape.ends_with(&[2, 2]) && (values[4] - 9.0).abs() + (values[6] - 4.5).abs() + values[7].abs() < 1e-12
        );
    }
    scratch.refuses(&format!("{start} --to b --gradient K"), "not among the parameters: k, b");
    assert_eq!(scratch.shell("warpquad integrate 'abs(k)' --from 0 --to 1 --set k=0 --gradient k").code, 3);
}

fn bad_points_are_refused(scratch: &Scratch) {
    scratch.write("empty.csv", "z\n");
    for (options, message) in
        [("--at 1,nan", "point 2 is NaN"), ("--at empty.csv", "no points"), ("--at 1 --to 2", "--to")]
    {
        let ran = scratch.shell(&format!("warpquad integrate x --from 0 {options}"));
        assert!(matches!(ran.code, 1 | 2) && ran.err.contains(message), "{ran:?}");
    }
}

fn details_say_what_is_proved(scratch: &Scratch) {
    let out = scratch.shell(&format!("{GAMMA} --set s=0:2:2 --details")).out;
    let lines: Vec<Vec<&str>> = out.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(lines[0], ["s", "value", "error", "status", "proved", "evaluations"]);
    assert_eq!([&lines[1][3..5], &lines[2][3..5]], [["divergent", "false"], ["ok", "true"]]);
    assert!(lines[2][5].parse::<u32>().unwrap() > 2);
    for other in ["-o out.npy", "--nodes 8"] {
        let ran = scratch.shell(&format!("warpquad integrate x --from 0 --to 1 --details {other}"));
        assert!(ran.code != 0 && ran.err.contains("--details"), "{}", ran.err);
    }
}

fn outputs_tables_and_logarithms(scratch: &Scratch) {
    scratch.write("r.csv", "Response\n\nnm;gain\n0;0\n1;2,5\n2;0\n");
    let job = "warpquad integrate 'f = interp(R, x); a*f, 2j*f' --from 0 --to 2 --table R=r.csv --set a=1:2:2";
    assert!(scratch.ok(job).starts_with("a,value_1_real,error_1_real,status_1_real,value_1_imag,"));
    scratch.ok(&format!("{job} -o out.npy"));
    let (shape, values) = scratch.load::<f64>("out.npy");
    let expected = [2.5, 0.0, 0.0, 5.0, 5.0, 0.0, 0.0, 5.0];
    assert!(shape == [2, 2, 2] && values.iter().zip(expected).all(|(value, truth)| (value - truth).abs() < 1e-12));
    assert_eq!(scratch.ok("warpquad integrate 'x, 3' --from 0 --to 2 --nodes 1"), "value_1,value_2\n2,6\n");
    assert_eq!(scratch.ok("warpquad sum --of 'interp(R, a)' --set a=0.5 --table R=r.csv:cubic"), "1.875\n");
    assert!(scratch.ok("warpquad integrate -x --from 1e9 --to inf --log").contains("\n-1000000000,"));
    scratch.write("bad.csv", "0,1\n2,1\n1,1\n");
    scratch.refuses(
        "warpquad integrate 'interp(R, x)' --from 0 --to 1 --table R=bad.csv",
        "bad.csv: row 3 of the table is not",
    );
    scratch.refuses("warpquad integrate 'interp(R, x)' --from 0 --to 1", "--table R=FILE");
}

fn an_array_has_nan_where_a_row_failed(scratch: &Scratch) {
    let job = "warpquad integrate 'b*sin(x)**2*x**a' --from 1 --to inf --max-evaluations 5000 --grid --set a=-1:-9:2 --set b=1:3:3";
    assert_eq!(scratch.shell(&format!("{job} -o out.npy")).code, 3);
    let (shape, values) = scratch.load::<f64>("out.npy");
    assert_eq!(shape, [2, 3]);
    assert!(values[..3].iter().all(|value| value.is_nan()) && (values[5] / values[3] - 3.0).abs() < 1e-7, "{values:?}");
}

fn a_tolerance_that_cannot_be_met_is_refused(scratch: &Scratch) {
    for (option, words) in [
        ("--rtol -1e-3", "rtol cannot be -1e-3: an error cannot be below 0"),
        ("--atol nan", "atol cannot be NaN"),
        ("--rtol 1e-20", "f64 keeps about 16 digits"),
        ("--rtol 0", "or give an atol"),
        ("--atol 1e999", "beyond the range of f64"),
        ("--max-evaluations 1e12", "from 100 to 100000000"),
    ] {
        scratch.refuses(&format!("{GAMMA} --set s=2 {option}"), words);
    }
    assert!(scratch.ok(&format!("{GAMMA} --set s=2 --rtol 0 --atol 1e-6")).ends_with(",ok\n"));
    assert_eq!(scratch.shell(&format!("{GAMMA} --set s=2 --rtol 1e-6 --nodes 8")).code, 2);
}

/// The first rows alone would not repay a GPU.
fn auto_allows_for_harder_rows_further_down_a_table(scratch: &Scratch) {
    let looks_for_driver = |rows: &str| {
        let job =
            format!("integrate 'sqrt(x)*cos(30*(n/4e6)**6*x)**2/(1+exp(x+5))' {rows} --from 0 --to inf --threads 6");
        scratch.looks_for_driver(&format!("{job} | head -1"))
    };
    scratch.ok("seq 4000000 > n.csv");
    assert!(!looks_for_driver("--set n=1:1e6:4000000"));
    assert!(looks_for_driver("--set n=1:4e6:4000000"));
    assert!(looks_for_driver("n.csv"));
}

fn break_points_are_formulas(scratch: &Scratch) {
    let out = scratch.ok("warpquad integrate 'x' --from -2 --to 4 --points '-1,max(p,2)' --set p=3 --plot out.svg");
    assert!(out.starts_with("p,value,error,status\n3,6") || out.contains(",5.9999999999999"), "{out}");
    assert!(texts(scratch).iter().any(|text| text.contains("each of the 3 panels")));
    scratch.refuses("warpquad integrate x --from 0 --to 1 --points 1,x/2", "a break point cannot depend on `x`");
    scratch.refuses("warpquad integrate x --from 0 --to 1 --points p", "`p` has no value");
}

/// The words in `out.svg`, which must be well formed.
fn texts(scratch: &Scratch) -> Vec<String> {
    let svg = String::from_utf8(scratch.read("out.svg")).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.filter_map(|node| node.text()).map(|text| text.trim().into()).collect()
}

fn one_row_is_drawn_with_its_trouble(scratch: &Scratch) {
    assert_eq!(
        scratch.shell("warpquad integrate '(0<x<a)/(x-0.3)' --from 0 --to 1 --set a=0.8 --plot out.svg").code,
        3
    );
    assert_eq!(
        texts(scratch)[..3],
        ["(0<x<a)/(x-0.3)", "x from 0 to 1, a = 0.8", "divergent: the trouble is at x = 0.3"]
    );
}

fn any_row_can_be_drawn(scratch: &Scratch) {
    for job in [
        "0 --from -inf --to inf",
        "x --from 1 --to 1",
        "a --from 0 --to 1 --set a=nan",
        "'sqrt(-x)' --from 1 --to inf",
        "1e300 --from -1e308 --to 1e308",
        "'exp(-(x-1e15)**2*1e6)' --from -inf --to inf",
        "'1e-310*x' --from 0 --to 1e-3",
        "'sin(x)/x' --from 0 --to inf --max-evaluations 1e5",
    ] {
        let ran = scratch.shell(&format!("rm -f out.svg; warpquad integrate {job} --plot out.svg"));
        assert!(
            [0, 3].contains(&ran.code) && texts(scratch).len() > 5 && scratch.read("out.svg").len() < 1 << 20,
            "{job}: {ran:?}"
        );
    }
}

fn a_sweep_is_drawn_as_a_curve_or_a_heat_map(scratch: &Scratch) {
    assert_eq!(scratch.shell(&format!("{GAMMA} --set s=-1:30:32 --plot out.svg")).code, 3);
    let words = texts(scratch);
    assert!(
        ["32 integrals; 2 failed, shown in red", "s", "integral", "1e20"]
            .iter()
            .all(|word| words.contains(&word.to_string())),
        "{words:?}"
    );

    scratch.ok("warpquad integrate 'a*x+b*c' --from 0 --to 1 --grid --set a=0:1:30 --set c=2 --set b=1:2:20 --plot out.svg -o out.npy");
    assert!(["a", "b", "integral"].iter().all(|word| texts(scratch).contains(&word.to_string())));
    let cells = String::from_utf8(scratch.read("out.svg")).unwrap().matches("<rect").count();
    assert!((600..700).contains(&cells), "{cells}");
}

/// The middle of the text that is `label`, the last such.
fn place_of(scratch: &Scratch, label: &str) -> [f64; 2] {
    let svg = String::from_utf8(scratch.read("out.svg")).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let node = document.descendants().find(|node| node.has_tag_name("text") && node.text().unwrap().trim() == label);
    ["x", "y"].map(|name| node.expect(label).attribute(name).unwrap().parse().unwrap())
}

fn ticks_stand_where_their_values_do(scratch: &Scratch) {
    // Only the row with a = 300 and b = 50 fails.
    let job = "'1/(x+abs(a-300)+abs(b-50))' --from 0 --to 1 --grid --set a=100:400:4 --set b=20:70:51";
    assert_eq!(scratch.shell(&format!("warpquad integrate {job} --plot out.svg")).code, 3);
    let svg = String::from_utf8(scratch.read("out.svg")).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let red = document.descendants().find(|node| node.attribute("fill") == Some("#E02020")).unwrap();
    let [x, y, width, height] =
        ["x", "y", "width", "height"].map(|name| red.attribute(name).unwrap().parse::<f64>().unwrap());
    assert!(
        (place_of(scratch, "300")[0] - x - 0.5 * width).abs() < 2.0
            && (place_of(scratch, "50")[1] - y - 0.5 * height).abs() < 2.0
    );

    scratch.ok("warpquad integrate 'exp(-x)' --from 0 --to inf --plot out.svg");
    assert!(texts(scratch).contains(&"∞".into()) && !texts(scratch).iter().any(|text| text.contains("e30")));
    scratch.ok("warpquad integrate x --from 0.7 --to 0.7000001 --plot out.svg");
    assert!(place_of(scratch, "0.70000002")[0] < place_of(scratch, "0.70000004")[0]);
}

fn fixed_rules_and_several_outputs_are_drawn(scratch: &Scratch) {
    for (more, words) in [
        ("--set a=2 --nodes 7", ["output 2, imaginary part", "x from 0 to 1, by 7 nodes, a = 2"]),
        ("--set a=2", ["output 2, imaginary part", "error of output 1, real part"]),
        ("--set a=0:1:9 --nodes 7", ["integral, output 1, real part", "36 integrals; 0 failed"]),
        ("--set a=0:1:9", ["integral, output 2, imaginary part", "a"]),
    ] {
        scratch.ok(&format!("warpquad integrate 'a*x, exp(1j*x)' --from 0 --to 1 {more} --plot out.svg"));
        assert!(words.iter().all(|word| texts(scratch).contains(&word.to_string())), "{more}: {:?}", texts(scratch));
    }
    scratch.ok("warpquad integrate '-1e4*(x-3)**2-2000' --log --from -inf --to inf --plot out.svg");
    assert!(texts(scratch).contains(&"log f".into()));
}

fn a_plot_outlasts_a_closed_pipe(scratch: &Scratch) {
    let sweep = "integrate a*x --from 0 --to 1 --set a=0:1:1e5";
    for job in [sweep, &format!("{sweep} --nodes 2"), "legendre --order 300 --pixels 300"] {
        scratch.ok(&format!("rm -f out.svg; warpquad {job} --plot out.svg | head -1"));
        assert!(texts(scratch).iter().any(|text| text == "100000 integrals; 0 failed" || text == "n = 300"), "{job}");
    }
}

fn what_cannot_be_drawn_is_refused(scratch: &Scratch) {
    let job = "warpquad integrate 'a+b+c' --from 0 --to 1 --grid --set a=0:1:2 --set b=0:1:2";
    scratch.refuses(&format!("{job} --set c=0:1:2 --plot out.svg"), "more vary: a, b, c");
    scratch.refuses(&format!("{job} --set c=0:1:1e9 --plot out.svg"), "the limit is 4194304");
    scratch.refuses(&format!("{job} --set c=0 --plot out.png"), "must end in .svg");
}
