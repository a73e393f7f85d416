//! Each mistake gets one clear line, and loses nothing.

use crate::{
    integrate::AT_HALF,
    scratch::{Scratch, npy, sample},
};

crate::tests!(ONCE:
    bad_arguments,
    bad_tables,
    a_bad_cell_far_down_is_placed,
    bad_npy,
    a_full_disk,
    an_interrupted_run_leaves_nothing,
    input_past_a_limit_or_the_memory_is_refused,
    wrong_usage_exits_with_2,
    no_bytes_make_a_reader_panic,
);

fn bad_arguments(scratch: &Scratch) {
    for (arguments, words) in [
        ("'epx(x)'", "did you mean `exp`?"),
        ("a*x", "`a` has no value; give it by --set"),
        ("t*t", "`t` has no value; integrals are over `x`"),
        ("alhpa --set alpha=1", "did you mean `alpha`?"),
        ("a+b --set a=0:1:3 --set b=0:1:4", "lengths disagree: `b` has 4 values for 3 rows"),
        ("a --set a=1 --set a=2", "given twice"),
        ("a --set a=1,5", "not a number"),
        ("a --set a=absent.csv", "a file that exists"),
        ("a --set a=0:1:0.1", "START:STOP:COUNT"),
        ("a --set a=0:inf:3", "finite"),
        ("x --set x=1", "variable of integration"),
        ("a absent.csv", "absent.csv: No such file"),
        ("a --set a=0:1:1e30", "the limit is 1099511627776"),
        ("a+b --grid --set a=0:1:1e7 --set b=0:1:1e7", "the limit is 1099511627776"),
    ] {
        scratch.refuses(&format!("warpquad integrate {AT_HALF} {arguments}"), words);
    }
    scratch.refuses("warpquad integrate x --from -inf --to 0 --nodes 4", "needs a finite range");
    scratch.refuses(
        "warpquad integrate x --from 0 --to 1/a --nodes 4 --set a=1:-1:3",
        "row 2 (a = 0): a limit is infinite",
    );
    scratch.refuses("warpquad integrate x --from 0 --to 1 --nodes 1e9", "the limit is 100000000");
    scratch.refuses("warpquad rule 0", "at least 1 node");
}

fn bad_tables(scratch: &Scratch) {
    for (table, words) in [
        (&b"id,a\nq,1\n"[..], "t.csv has the columns `id`, `a`, so `b` has no value"),
        (b"Title\n\nid;a;c\nq;1,5;2\n", "t.csv has the columns `id`, `a`, `c`, so `b`"),
        (b"a,b\r\n\r\n1,2\r\n\r\n3,oops\r\n", "t.csv: line 5, column 2 (`b`): `oops` is not a number"),
        (b"id,a,b\r\"two\rlines\",1,2\rq,,3\r", "line 4, column 2 (`a`): the cell is empty"),
        (b"a,b\n1,2\n1,5,2\n", "line 3 has 3 cell(s), but the table has 2"),
        (b"a,b\n1,2\n3", "line 3 has 1 cell(s)"),
        (b"a,b,note\n1,2,\"open\n3,4,x\n", "line 2: a quote opens here"),
        (b"a\tb\n1,234\t5\n", "`1,234` may have a comma for decimals or for thousands"),
        (b"a;b\n950;1.200\n", "line 2, column 2 (`b`): `1.200` may have a point for decimals or for thousands"),
        (b"item;day;a;b\n1.1;31.12;950;1.200\n", "`1.200` may have a point for decimals or for thousands"),
        (b"a;b\n0,5;1.234\n", "`1.234` has a point, but other numbers have a decimal comma"),
        (b"a,b\n0.5,\"1,234\"\n", "`1,234` has a comma"),
        (b"a,b,b\n1,2,3\n", "columns 2 and 3 could both be `b`"),
        (b"a,b,id\n1,2,caf\xe9\n", "line 2, column 3 (`id`): the text is not UTF-8"),
        (b"a b\n1 2\n3\n", "line 3 has 1 cell(s)"),
        (b"1,2\n3,4\n", "no header"),
        (b"1\n2\n", "one column without a name"),
        (b"", "nothing in it"),
        (b"PK\x03\x04", "spreadsheet"),
    ] {
        scratch.write("t.csv", table);
        scratch.refuses(&format!("warpquad integrate a*b t.csv {AT_HALF}"), words);
    }
    scratch.write("t.csv", "a\n1\n2\n");
    scratch.refuses(
        &format!("warpquad integrate a*b t.csv --set b=0:1:3 {AT_HALF}"),
        "`b` has 3 values, but t.csv has 2 rows",
    );
    scratch.refuses(&format!("warpquad integrate a t.csv --set a=1 {AT_HALF}"), "`a` is given twice");
    for column in ["v\noops\n1\n", "a\n1\n\"\"\n2\n", "n/a\n1\n", "1.2.3\n1\n"] {
        scratch.write("t.csv", column);
        scratch.refuses(&format!("warpquad integrate a --set a=t.csv {AT_HALF}"), "column 1 (`");
    }
}

fn a_bad_cell_far_down_is_placed(scratch: &Scratch) {
    scratch.refuses(&format!("(seq 1100000; echo no) | warpquad integrate a - {AT_HALF}"), "line 1100001, column 1");
    for count in ["1099999", "1100001"] {
        scratch.refuses(
            &format!("seq 1100000 | warpquad integrate a*b - --set b=0:1:{count} {AT_HALF}"),
            "lengths disagree",
        );
    }
}

fn bad_npy(scratch: &Scratch) {
    scratch.write("a.npy", npy("'|u1'", false, "(2, 1)", &[0; 2]));
    scratch.write("b.npy", npy("'|u1'", false, "(1, 2)", &[0; 2]));
    scratch.refuses(&format!("warpquad integrate a*b a.npy --set b=b.npy {AT_HALF}"), "shapes disagree");
    let whole = npy("'<f8'", false, "(3,)", &[0; 24]);
    for (bytes, words) in [
        (whole[..whole.len() - 1].to_vec(), "cut off"),
        (whole[..20].to_vec(), "cut off"),
        ([&whole[..6], &[4], &whole[7..]].concat(), "version 4"),
        (npy("'<f8'", true, "(100000, 100000)", &[0; 8]), "cut off"),
        (npy("'<f8'", false, "(4294967296, 4294967296)", &[]), "too many values"),
        (npy("'<c16'", false, "(1,)", &[0; 16]), "complex numbers"),
        (npy("'<U1'", false, "(1,)", &[0; 4]), "holds text"),
        (npy("[[", false, "(1,)", &[]), "header is damaged"),
        (npy(&"[".repeat(30_000), false, "(1,)", &[]), "header is damaged"),
    ] {
        scratch.write("t.npy", bytes);
        for source in ["t.npy", "- < t.npy"] {
            scratch.refuses(&format!("warpquad integrate a {source} {AT_HALF}"), words);
        }
    }
}

fn a_full_disk(scratch: &Scratch) {
    let job = format!("warpquad integrate a --set a=0:1:1e5 {AT_HALF}");
    scratch.refuses(&format!("ulimit -f 100; {job}"), "cannot write kept.");
    for target in ["-o /dev/full", "> /dev/full"] {
        let ran = scratch.shell(&format!("{job} {target}"));
        assert!(ran.code == 1 && ran.err.contains("No space left"), "{ran:?}");
    }
}

fn an_interrupted_run_leaves_nothing(scratch: &Scratch) {
    scratch.write("out.csv", "precious");
    let job = format!("$WARPQUAD integrate a - {AT_HALF} --device cpu -o out.csv --plot p.svg");
    // The job has a page of rows and both its drafts, and waits for more.
    let (rows, started) = ("<(seq 1200000; sleep 3)", "until [ $(ls -A | wc -l) = 3 ]; do sleep 0.01; done");
    for (script, code) in [
        (format!("{job} < {rows} & {started}; kill $!"), 143),
        (format!("{job} < {rows} & {started}; kill -HUP $!"), 129),
        (format!("{job} < {rows} & {started}; kill -USR1 $!"), 138),
        (format!("nohup {job} < {rows} & {started}; kill -HUP $!; sleep 0.1; kill $!"), 143),
    ] {
        let ran = scratch.shell(&format!("exec 2> /dev/null; {script}; wait $!"));
        assert_eq!(
            (ran.code, scratch.listing(), scratch.read("out.csv")),
            (code, "out.csv\n".into(), b"precious".into())
        );
    }
}

fn input_past_a_limit_or_the_memory_is_refused(scratch: &Scratch) {
    scratch.copy("vast-order.csv");
    scratch.write("knots.npy", npy("'<f8'", false, "(16777217, 2)", &[]));
    for (job, words) in [
        ("reconstruct vast-order.csv --size 4x4", "not enough memory"),
        ("legendre --order 5 --at -1:1:1000000000", "the limit is 1073741824"),
        ("legendre --order 0 --at -1:1:1000000000", "not enough memory"),
        ("sum --of 'interp(R, 1)' --table R=knots.npy", "the limit is 16777216"),
        ("sum <(tr '\\0' 7 < /dev/zero)", "line 1: the row is longer than the limit"),
    ] {
        scratch.refuses(&format!("ulimit -v 4194304; warpquad {job} --threads 2"), words);
    }
}

fn wrong_usage_exits_with_2(scratch: &Scratch) {
    for arguments in ["x --set a", "x --set pi=3", "x --device gpu", "x --threads 0", "--gird x", "x --nodes 2.5"] {
        assert_eq!(scratch.shell(&format!("$WARPQUAD integrate {AT_HALF} {arguments}")).code, 2, "{arguments}");
    }
}

fn no_bytes_make_a_reader_panic(scratch: &Scratch) {
    let integrate = format!("integrate a t {AT_HALF}");
    let samples = [
        (&*integrate, b"Title\n\nid;a\n\"q\";0,5\nr;2\n".to_vec()),
        (&integrate, npy("[('a', '<f4'), ('s', '<U1')]", true, "(2, 2)", &[0; 32])),
        ("integrate 'interp(R, x)' --from 0 --to 1 --table R=t", b"x,y\n0,1\n0.5,2\n1,4\n".to_vec()),
        ("moments t --order 2", b"1;2,5\n3;4\n".to_vec()),
        ("moments t --order 2", std::fs::read(sample("fill-order.tif")).unwrap()),
        ("moments t.npy --order 2", npy("'>u2'", true, "(2, 2)", &[1; 8])),
        ("reconstruct t --size 2x2 -o image.npy", b"p,q,value\n0,0,1\n0,1,2\n1,0,3\n1,1,4\n".to_vec()),
    ];
    let run = |command: &str, bytes: &[u8]| {
        scratch.write(if command.contains("t.npy") { "t.npy" } else { "t" }, bytes);
        scratch.shell(&format!("warpquad {command}"))
    };
    for (command, bytes) in &samples {
        let ran = run(command, bytes);
        assert_eq!(ran.code, 0, "{command}: {ran:?}");
    }
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..600 {
        let (command, mut bytes) = random.choice(&samples).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            let new =
                vec![*random.choice(b"\0\xff\n\r\",;'()-09aUV #").unwrap(); *random.choice(&[0, 1, 1, 20]).unwrap()];
            bytes.splice(at..=at, new);
        }
        let ran = run(command, &bytes);
        assert!(
            [0, 1, 3].contains(&ran.code) && !ran.err.contains("panic"),
            "{:?}: {ran:?}",
            bytes.escape_ascii().to_string()
        );
    }
}
