//! `sum`, `scan` and `select`.

use warpquad::{Device, Prefix};

use crate::scratch::{Scratch, npy};

crate::tests!(ON_EACH_DEVICE:
    a_column_is_summed_and_scanned,
    selection_gives_rows_values_indices_or_a_count,
    a_streamed_file_has_the_bits_of_the_array,
    integers_stay_exact_until_a_fraction_comes,
    an_axis_keeps_the_other_axes,
    empty_input_sums_to_zero_and_selects_nothing,
);
crate::tests!(ONCE: nothing_is_dropped_or_counted_twice, a_large_grid_needs_little_memory, a_repeated_column_is_f64_in_every_batch);

fn a_column_is_summed_and_scanned(scratch: &Scratch) {
    assert_eq!(
        scratch.ok("seq 8 | warpquad scan - --exclusive"),
        "x,value\n1,0\n2,1\n3,3\n4,6\n5,10\n6,15\n7,21\n8,28\n"
    );
    assert_eq!(scratch.ok("seq 8 | warpquad sum - --of -x**2"), "-204\n");
    assert_eq!(
        scratch.ok("printf 'Rain by day\\n\\nmm of rain\\n0,5\\n1,25\\n' | warpquad scan -"),
        "mm of rain,value\n0.5,0.5\n1.25,1.75\n"
    );
    assert_eq!(scratch.ok("printf 'id;a;b\\nq;0,5;4\\nr;2;3\\n' | warpquad sum - --of 'a*b'"), "8\n");
    assert_eq!(scratch.ok("warpquad sum --set t=1:100:100"), "5050\n");
    scratch.ok("warpquad sum --grid --set a=1:4:4 --set b=1:3:3 --of 'a*b' -o sum.npy");
    assert_eq!(scratch.load("sum.npy"), (vec![], vec![60.0]));
}

fn selection_gives_rows_values_indices_or_a_count(scratch: &Scratch) {
    scratch.write("a.csv", (0..32).map(|j| format!("{}\n", if j == 1 { 1 } else { -j })).collect::<String>());
    let squares: String = (1..128).map(|x| format!("{}\n", x * x)).collect();
    let out = scratch.ok("warpquad select --grid --set x=0:127:128 --set a=a.csv --where 'x*a > 0' --of 'x*a*x'");
    assert_eq!(out, format!("value\n{squares}"));

    scratch.write("t.csv", "id,x,big\n\"p,q\",1.5,9007199254740993\nr,-2,0\ns,3,1\n");
    let select = |more: &str| scratch.ok(&format!("warpquad select t.csv --where '-x < 0' {more}"));
    assert_eq!(select(""), "id,x,big\n\"p,q\",1.5,9007199254740993\ns,3,1\n");
    assert_eq!(
        [select("--index"), select("--count"), select("--of big")],
        ["index\n0\n2\n", "2\n", "value\n9007199254740993\n1\n"]
    );
    assert_eq!(
        scratch.ok("printf '9007199254740993\\n1.50\\n' | warpquad select - --where x"),
        "x\n9007199254740993\n1.5\n"
    );
    select("--index -o kept.npy");
    assert_eq!(scratch.load("kept.npy"), (vec![2], vec![0i64, 2]));
    assert_eq!(
        scratch.ok("warpquad select --set x=0:5e6:5000001 --where 'x > 4999998' --index"),
        "index\n4999999\n5000000\n"
    );
}

fn a_streamed_file_has_the_bits_of_the_array(scratch: &Scratch) {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f32> = (0..2_500_001).map(|_| (random.f32() - 0.5) * (60.0 * random.f32()).exp2()).collect();
    scratch.write("v.npy", npy("'<f4'", false, "(2500001,)", bytemuck::cast_slice(&values)));
    let expected = warpquad::scan(&Device::cpu(), &values, Prefix::Inclusive).unwrap();
    scratch.ok("warpquad scan - -o out.npy < v.npy");
    assert!(scratch.load("out.npy") == (vec![2_500_001], expected.clone()));
    assert_eq!(scratch.ok("warpquad sum v.npy").trim().parse(), Ok(expected[2_500_000]));
    scratch.ok("warpquad select v.npy --where 'x > 0' -o kept.npy");
    assert!(scratch.load::<f32>("kept.npy").1.into_iter().eq(values.iter().copied().filter(|&value| value > 0.0)));

    let wide: Vec<f64> = values[..700_000].iter().map(|&value| f64::from(value).powi(3)).collect();
    scratch.write("v.csv", wide.iter().map(|value| format!("{value:e}\n")).collect::<String>());
    scratch.ok("warpquad scan v.csv -o out.npy");
    assert!(scratch.load::<f64>("out.npy").1 == warpquad::scan(&Device::cpu(), &wide, Prefix::Inclusive).unwrap());
}

fn integers_stay_exact_until_a_fraction_comes(scratch: &Scratch) {
    assert_eq!(scratch.ok("printf '9007199254740992\\n1\\n' | warpquad sum -"), "9007199254740993\n");
    assert_eq!(scratch.ok("printf '18446744073709551614\\n1\\n' | warpquad sum -"), "18446744073709551615\n");
    for command in ["sum", "scan"] {
        scratch.refuses(&format!("printf '9223372036854775807\\n1\\n' | warpquad {command} -"), "overflow");
        scratch.refuses(
            &format!("printf '%s\\n' -2 9223372036854775809 | warpquad {command} -"),
            "line 2, column 1 (`x`): overflow",
        );
    }
    scratch.ok("(seq 1100000; echo 0.5) | warpquad scan - -o out.npy");
    let (_, prefixes) = scratch.load::<f64>("out.npy");
    assert_eq!([prefixes[2], prefixes[1_000_000], prefixes[1_100_000]], [6.0, 500_001_500_001.0, 605_000_550_000.5]);
}

fn an_axis_keeps_the_other_axes(scratch: &Scratch) {
    scratch.write("m.npy", npy("'|u1'", false, "(2, 3)", &[1, 2, 3, 4, 5, 6]));
    assert_eq!(
        [scratch.ok("warpquad sum m.npy --axis 0"), scratch.ok("warpquad sum m.npy --axis -1")],
        ["5\n7\n9\n", "6\n15\n"]
    );
    scratch.ok("warpquad scan m.npy --axis 1 -o out.npy");
    assert_eq!(scratch.load("out.npy"), (vec![2, 3], vec![1u64, 3, 6, 4, 9, 15]));
    scratch.refuses("warpquad sum m.npy --axis 2", "there is no axis 2");
    assert_eq!(
        scratch.ok("seq 1100000 | warpquad sum - --grid --set a=1:2:2 --of a*x --axis 0"),
        "605000550000\n1210001100000\n"
    );

    scratch.write("m.npy", npy("'|u1'", false, "(3000001, 3)", &[1, 2, 3].repeat(3_000_001)));
    scratch.ok("warpquad sum m.npy --axis 1 -o out.npy");
    assert!(scratch.load("out.npy") == (vec![3_000_001], vec![6u64; 3_000_001]));
}

fn empty_input_sums_to_zero_and_selects_nothing(scratch: &Scratch) {
    scratch.write("none.npy", npy("'<f4'", false, "(0, 2)", &[]));
    assert_eq!([scratch.ok("warpquad sum - < /dev/null"), scratch.ok("echo v | warpquad sum -")], ["0\n", "0\n"]);
    assert_eq!(scratch.ok("warpquad sum none.npy --axis 0"), "0\n0\n");
    assert_eq!(scratch.ok("warpquad select - --where 'x > 0' < /dev/null"), "x\n");
    assert_eq!(scratch.ok("warpquad select none.npy --where 'x > 0' --count"), "0\n");
    scratch.ok("warpquad scan none.npy -o out.npy");
    assert_eq!(scratch.load::<f32>("out.npy"), (vec![0, 2], vec![]));
}

fn nothing_is_dropped_or_counted_twice(scratch: &Scratch) {
    for (table, words) in [
        ("id,x\np,1\nq,\n", "line 3, column 2 (`x`): the cell is empty"),
        ("1\ntwo\n", "line 2, column 1 (`x`): `two` is not a number"),
        ("id,x\np,1\nq,2\nTotal,3\n", "line 4 looks like a row of totals"),
        ("$5\n1\n", "`$5` is not a number"),
        ("1\n2\nx\n3\n", "line 1 is a row of numbers, but the header comes later"),
        ("a,b\n1,2\n", "`x` has no value"),
    ] {
        scratch.write("t.csv", table);
        for command in ["sum", "scan", "select --where x --index"] {
            scratch.refuses(&format!("warpquad {command} t.csv"), words);
        }
    }
    assert_eq!(scratch.ok("printf 'kind,x\\ntotal,1\\npart,2\\ntotal,3\\n' | warpquad sum -"), "6\n");
    assert_eq!(scratch.shell("warpquad select t.csv --where a --count --index").code, 2);
}

fn a_large_grid_needs_little_memory(scratch: &Scratch) {
    let grid = "--threads 2 --grid --set a=1:6000:6000 --set b=1:6000:6000";
    let out =
        scratch.ok(&format!("ulimit -d 100000; warpquad sum {grid} --of a; warpquad select {grid} --where 'a*b == 4'"));
    assert_eq!(out, "108018000000\na,b\n1,4\n2,2\n4,1\n");
}

/// The column is longer than a batch, so the first batch lies within it and later ones do not.
fn a_repeated_column_is_f64_in_every_batch(scratch: &Scratch) {
    scratch.write("a.npy", npy("'<f4'", false, "(2200000,)", &1f32.to_le_bytes().repeat(2_200_000)));
    let job = "warpquad scan --grid --set b=1:2:2 --set a=a.npy --of a -o out.npy";
    scratch.ok(&format!("{job} --axis -1"));
    assert!(scratch.load::<f64>("out.npy").1.into_iter().eq((0..4_400_000).map(|at| f64::from(at % 2_200_000 + 1))));
    scratch.ok(job);
    assert!(scratch.load::<f64>("out.npy").1.into_iter().eq((1..=4_400_000).map(f64::from)));
}
