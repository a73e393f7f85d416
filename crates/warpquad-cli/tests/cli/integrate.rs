use crate::scratch::Scratch;

crate::tests!(ON_EACH_DEVICE:
    the_main_job_writes_every_integral,
    rows_print_beside_their_values,
    a_grid_varies_its_first_axis_slowest,
    failed_rows_are_written_and_counted,
    no_rows_give_a_header_or_an_empty_array,
    a_long_table_streams_beside_a_range,
);
crate::tests!(ONCE:
    rule_prints_ascending_nodes,
    a_small_job_under_auto_never_loads_the_driver,
    devices_says_what_to_install,
    a_closed_pipe_ends_the_run_quietly,
    a_long_job_shows_a_bar_on_a_terminal,
    a_large_grid_streams_in_little_memory,
);
crate::tests!(ON_THE_GPU: the_kernel_cache_survives_what_befalls_it, a_missing_compiler_is_explained);

/// One node on [0, 1] gives the formula's value at x = 0.5, exactly.
pub const AT_HALF: &str = "--from 0 --to 1 --nodes 1";

fn the_main_job_writes_every_integral(scratch: &Scratch) {
    scratch.ok("warpquad integrate 'exp(a*x)' --from -3 --to 3 --nodes 64 --set a=0.5:1.5:2100001 -o out.npy");
    let (shape, values) = scratch.load::<f64>("out.npy");
    assert_eq!(shape, [2_100_001]);
    for (row, value) in values.iter().enumerate() {
        let a = 0.5 + row as f64 / 2.1e6;
        assert!((value * a / (2.0 * (3.0 * a).sinh()) - 1.0).abs() < 1e-14, "row {row}");
    }
}

fn rows_print_beside_their_values(scratch: &Scratch) {
    scratch.write("t.csv", "id,b,value\n\"x, \"\"y\"\"\",1e0,007\n=1+1,2.50,\n");
    let out = scratch.ok("warpquad integrate -a*x t.csv --from -b --to 2*b --nodes 1 --set a=-4:2**-23:2 --set c=pi/2");
    let rows = "\"x, \"\"y\"\"\",1,007,-4,1.5707963267948966,6\n'=1+1,2.5,,1.1920928955078125e-7,1.5707963267948966,-1.1175870895385742e-6\n";
    assert_eq!(out, format!("id,b,input_value,a,c,value\n{rows}"));
    assert_eq!(scratch.ok(&format!("warpquad integrate x {AT_HALF}")), "value\n0.5\n");
    assert_eq!(
        scratch.ok(&format!("warpquad integrate a*x --set a=3 {AT_HALF} -o out.TSV; cat out.TSV")),
        "a\tvalue\n3\t1.5\n"
    );
}

fn a_grid_varies_its_first_axis_slowest(scratch: &Scratch) {
    scratch.write("b.csv", "10\n20\n30\n");
    let job = format!("warpquad integrate a+b+c {AT_HALF} --grid --set b=b.csv --set c=0.5");
    let rows = "10,0.5,1,11.5\n10,0.5,2,12.5\n20,0.5,1,21.5\n20,0.5,2,22.5\n30,0.5,1,31.5\n30,0.5,2,32.5\n";
    assert_eq!(scratch.ok(&format!("{job} --set a=1:2:2")), format!("b,c,a,value\n{rows}"));

    scratch.write("a.csv", "a\n1\n2\n");
    assert!(
        scratch.ok(&format!("{job} a.csv")).ends_with("1,30,0.5,31.5\n2,10,0.5,12.5\n2,20,0.5,22.5\n2,30,0.5,32.5\n")
    );
    scratch.ok(&format!("{job} a.csv -o out.npy"));
    assert_eq!(scratch.load("out.npy"), (vec![2, 3], vec![11.5, 21.5, 31.5, 12.5, 22.5, 32.5]));
}

fn failed_rows_are_written_and_counted(scratch: &Scratch) {
    let job = format!("warpquad integrate '1/sqrt(a)' {AT_HALF} --set a=1:-2:4");
    let ran = scratch.shell(&job);
    assert_eq!((ran.code, &*ran.out), (3, "a,value\n1,1\n0,inf\n-1,NaN\n-2,NaN\n"));
    assert_eq!(ran.err, "3 of 4 integrals failed: 2 NaN, 1 infinite; the first is row 2 (a = 0)\n");
    assert_eq!(scratch.shell(&format!("{job} -o out.npy")).code, 3);
    assert_eq!(format!("{:?}", scratch.load::<f64>("out.npy").1), "[1.0, NaN, NaN, NaN]");
}

fn no_rows_give_a_header_or_an_empty_array(scratch: &Scratch) {
    assert_eq!(scratch.ok(&format!("echo id,a | warpquad integrate a - {AT_HALF}")), "id,a,value\n");
    scratch.ok(&format!("warpquad integrate a*b {AT_HALF} --grid --set a=0:1:3 --set b=0:1:0 -o out.npy"));
    assert_eq!(scratch.load::<f64>("out.npy"), (vec![3, 0], vec![]));
}

fn a_long_table_streams_beside_a_range(scratch: &Scratch) {
    let out = scratch.ok(&format!("seq 1200000 | warpquad integrate a+2*b - --set b=1:1200000:1200000 {AT_HALF}"));
    let expected: String = (1..=1_200_000).map(|k| format!("{k},{k},{}\n", 3 * k)).collect();
    assert!(out == format!("a,b,value\n{expected}"));
}

fn rule_prints_ascending_nodes(scratch: &Scratch) {
    assert_eq!(scratch.ok("warpquad rule 1"), "node,weight\n0,2\n");
    let out = scratch.ok("warpquad rule 3");
    let printed: Vec<f64> =
        out.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse().unwrap()).collect();
    let exact = [-0.6f64.sqrt(), 5.0 / 9.0, 0.0, 8.0 / 9.0, 0.6f64.sqrt(), 5.0 / 9.0];
    assert!(printed.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 3e-16), "{out}");
    scratch.ok("warpquad rule 3 -o rule.npy");
    assert_eq!(scratch.load("rule.npy"), (vec![3, 2], printed));
}

fn a_small_job_under_auto_never_loads_the_driver(scratch: &Scratch) {
    assert!(scratch.looks_for_driver("devices"));
    assert!(!scratch.looks_for_driver("integrate 'exp(x)' --from 0 --to 1 --nodes 1600"));
    let ran = scratch.shell("$WARPQUAD integrate x --from 0 --to 1 --nodes 2 --verbose");
    assert!(ran.err.starts_with("device: cpu") && ran.err.contains("\ncompute: "), "{ran:?}");
}

fn devices_says_what_to_install(scratch: &Scratch) {
    let out = scratch.ok("CUDA_VISIBLE_DEVICES= warpquad devices --threads 3");
    assert!(out.starts_with("cpu (threads: 3, SIMD: ") && out.contains("\ncuda: not usable: "), "{out}");
    assert!(out.contains("install NVIDIA's driver") || out.contains("CUDA_VISIBLE_DEVICES"), "{out}");
    scratch.refuses(&format!("CUDA_VISIBLE_DEVICES= $WARPQUAD integrate x {AT_HALF} --device cuda"), "no usable GPU");
}

fn a_closed_pipe_ends_the_run_quietly(scratch: &Scratch) {
    assert_eq!(scratch.ok(&format!("warpquad integrate a {AT_HALF} --set a=0:1:1e12 | head -2")), "a,value\n0,0\n");
}

/// `script` lends a terminal. The pause in the input makes the job long on any machine.
fn a_long_job_shows_a_bar_on_a_terminal(scratch: &Scratch) {
    let job = format!("(seq 1500000; sleep 1; seq 5) | $WARPQUAD integrate a - {AT_HALF} -o out.npy");
    assert!(scratch.ok(&format!("TERM=xterm script -qec '{job}' /dev/null")).contains(" rows"));
    assert_eq!(scratch.ok(&job), "");
}

fn a_large_grid_streams_in_little_memory(scratch: &Scratch) {
    // The results alone take 240 MB.
    let job =
        format!("warpquad integrate a*b {AT_HALF} --threads 2 --grid --set a=0:1:3000 --set b=0:1:1e4 -o out.npy");
    assert_eq!(scratch.ok(&format!("ulimit -d 100000; {job}; wc -c < out.npy")), "240000128\n");
}

fn the_kernel_cache_survives_what_befalls_it(scratch: &Scratch) {
    let job = format!("warpquad integrate a*x --set a=3 {AT_HALF}");
    let expected = "a,value\n3,1.5\n";
    assert_eq!(
        scratch.ok(&format!("export WARPQUAD_CACHE_DIR=cache; {job} > 1 & {job} > 2 & {job} > 3; wait; cat 1 2 3")),
        expected.repeat(3)
    );
    let stored = scratch.ok("cksum cache/*");
    assert_eq!(stored.lines().count(), 1);
    assert_eq!(scratch.ok(&format!("truncate -s 999 cache/*; WARPQUAD_CACHE_DIR=cache {job}")), expected);
    assert_eq!(scratch.ok("cksum cache/*"), stored);
    assert_eq!(scratch.ok(&format!("WARPQUAD_CACHE_DIR= XDG_CACHE_HOME= HOME=/dev/null {job}")), expected);
}

fn a_missing_compiler_is_explained(scratch: &Scratch) {
    assert!(scratch.ok("warpquad devices").contains("): usable, with NVRTC"));
    assert!(
        scratch.ok("WARPQUAD_NVRTC=absent.so warpquad devices").contains("not usable: WARPQUAD_NVRTC is absent.so")
    );
}
