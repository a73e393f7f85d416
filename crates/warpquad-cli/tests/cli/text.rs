//! The rules for text files: what is read with no option, and what is ambiguous.

use crate::scratch::Scratch;

crate::tests!(ONCE:
    what_numpy_r_astropy_and_fortran_write_is_read,
    comments_and_titles_are_skipped_and_nothing_else,
    every_command_reads_every_form,
    missing_values_need_an_option,
    a_row_of_separators_is_refused_where_results_go_by_position,
    a_numbered_header_needs_an_option,
    only_the_columns_in_use_decide_the_decimal_mark,
    a_total_is_refused_in_any_file,
    other_formats_are_named,
);

const RANGE: &str = "--from 0 --to 1 --nodes 1";

fn what_numpy_r_astropy_and_fortran_write_is_read(scratch: &Scratch) {
    for file in ["commented-row.csv", "footer.csv", "savetxt.txt", "astropy.ecsv", "r-table.txt", "fortran.csv"] {
        scratch.copy(file);
        assert_eq!(scratch.ok(&format!("warpquad sum {file} --of b")), "60.5\n", "{file}");
    }
    ["half.npy", "booleans.csv"].iter().for_each(|file| scratch.copy(file));
    assert_eq!(scratch.ok("warpquad sum half.npy; warpquad sum booleans.csv --of 'b*flag'"), "60.5\n40\n");
    assert_eq!(scratch.ok("warpquad scan r-table.txt --of b | head -2"), ",a,b,value\n1,1.5,10,10\n");
}

fn comments_and_titles_are_skipped_and_nothing_else(scratch: &Scratch) {
    for form in [
        "a,b\n1,2\n  # 9,9\n# say, \"no\n3,4\n#",
        "# a,b\n1 2\n3 4\n",
        "# a b\n1\t2\n3\t4\n",
        "# b in metres\n# a b\n# ---\n1 2\n3 4\n",
        "# b,a\na,b\n# b,a\n1,2\n3,4\n",
        "Sum of b\nb\n\na,b\n1,2\n3,4\n",
        "a   b\n1 \t 2\n  3 4  \n",
        "a\tb\nr1\t1\t2\nr2\t3\t4\n",
        "\"a\",\"b\"\n\"1\",1,2\n\"2\",3,4\n",
        "a,b,\n1,2,\n\"# checked, twice\",,\n3,4,\n",
        "#,a,b\n1,1,2\n2,3,4\n",
        "id,b\n\"#1\",2\n\"two\n# lines\",4\n",
        "a, \"b\"\r1, \"2\"\r\n3, \"4\"\n",
    ] {
        scratch.write("t.txt", form);
        assert_eq!(scratch.ok("warpquad sum t.txt --of b"), "6\n", "{form}");
    }
    for (form, words) in [
        ("b,a\n1,2\n#N/A,3\n", "line 3, column 1 (`b`): `#N/A`"),
        ("b\n1\n#DIV/0!\n", "line 3, column 1 (`b`): `#DIV/0!`"),
        ("colour,b\n#ff0000,1\n#00ff00,2\n", "every row from line 2 on starts with `#`"),
        ("a,b\n# one\n\n# two\n1,x\n", "line 5, column 2"),
        ("a b\n1 2\n5 3 4\n", "line 3 has 3 cell(s)"),
    ] {
        scratch.write("t.txt", form);
        scratch.refuses("warpquad sum t.txt --of b", words);
    }
}

fn every_command_reads_every_form(scratch: &Scratch) {
    let table = "a,b\n0.5,2\n1.25,-3\n";
    let jobs = [
        (table, format!("integrate 'a*b' t.csv {RANGE}")),
        (table, "scan t.csv --of 'a*b'".into()),
        (table, "select t.csv --where 'a*b < 0'".into()),
        (table, "sum --of 'interp(R, 1)' --table R=t.csv".into()),
        (table, "sum --set b=t.csv".into()),
        ("x\n0.5\n-0.25\n", "legendre --order 2 --at t.csv".into()),
        ("0.5,2\n1.25,-3\n", "moments t.csv --order 1".into()),
        ("p,q,value\n0,0,1.5\n0,1,-2\n", "reconstruct t.csv --size 2x2".into()),
        ("m0_0,m0_1\n1,-2.5\n", "reconstruct t.csv --size 2x2".into()),
    ];
    for (clean, job) in jobs {
        let run = |form: &str| {
            scratch.write("t.csv", form);
            scratch.ok(&format!("warpquad {job}"))
        };
        let expected = run(clean);
        for (separator, mark) in [(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", "."), (" ", "."), (" ", ",")]
        {
            let with = |before: &str, after: &str| {
                let row = |line: &str| {
                    line.split(',')
                        .map(|cell| format!("{before}{}{after}", cell.replace('.', mark)))
                        .collect::<Vec<_>>()
                        .join(separator)
                };
                clean.lines().map(|line| row(line) + "\n").collect::<String>()
            };
            let plain = with("", "");
            for form in [
                format!("\u{feff}{}", plain.to_uppercase().replace('\n', "\r\n")),
                format!("Results of the second run\r\r{}", plain.replace('\n', "\r\r")),
                format!("# Run 7\n{}# end", plain.replace('\n', "\n# 9,9\n")),
                with("  ", " "),
                with("\"", "\""),
            ] {
                assert_eq!(run(&form), expected, "{job}: {form:?}");
            }
        }
    }
}

fn missing_values_need_an_option(scratch: &Scratch) {
    scratch.copy("r-na.csv");
    let job = format!("warpquad integrate 'a*b' r-na.csv {RANGE}");
    scratch.refuses(&job, "line 3, column 3 (`b`): `NA` is not a number; --missing nan");
    let ran = scratch.shell(&format!("{job} --missing nan"));
    assert_eq!((ran.code, &*ran.out), (3, ",a,b,value\n1,1.5,10,15\n2,2.5,NaN,NaN\n3,3.25,30,97.5\n"));
}

fn a_row_of_separators_is_refused_where_results_go_by_position(scratch: &Scratch) {
    ["pandas-nan-row.csv", "image-nan-row.csv", "image-nan-column.csv"].iter().for_each(|file| scratch.copy(file));
    let (words, select) = ("line 3 has only separators", "warpquad select pandas-nan-row.csv --where 'b > 25'");
    for job in [&format!("integrate a pandas-nan-row.csv {RANGE}"), "scan pandas-nan-row.csv --of a"] {
        assert!(scratch.shell(&format!("warpquad {job} -o out.npy")).err.contains(words), "{job}");
        assert_eq!(scratch.ok(&format!("warpquad {job}")).lines().count(), 3);
    }
    for job in [
        &format!("{select} --index"),
        "warpquad sum --set a=pandas-nan-row.csv",
        "warpquad sum pandas-nan-row.csv --set c=1:2:2 --of a*c",
    ] {
        scratch.refuses(job, words);
    }
    assert_eq!(
        ["nan", "skip"].map(|what| scratch.ok(&format!("{select} --index --missing {what}"))),
        ["index\n2\n", "index\n1\n"]
    );

    scratch.write("first.csv", ",\n1,2\n");
    scratch.write("last.csv", "1,2\n,\n");
    for (file, words) in [
        ("image-nan-row.csv", "line 2 has only separators"),
        ("first.csv", "line 1 has only separators"),
        ("last.csv", "line 2 has only separators"),
        ("image-nan-column.csv", "line 1, column 5: the cell is empty"),
    ] {
        let job = format!("warpquad moments {file} --order 1");
        scratch.refuses(&job, words);
        assert_eq!(
            ["nan", "skip"].map(|what| scratch.shell(&format!("{job} --missing {what}")).code),
            [3, 0],
            "{file}"
        );
    }
}

fn a_numbered_header_needs_an_option(scratch: &Scratch) {
    scratch.copy("pandas-series.csv");
    for source in ["pandas-series.csv", "--set a=pandas-series.csv"] {
        let job = format!("warpquad integrate a {source} {RANGE}");
        scratch.refuses(&job, "line 1 may be the header that pandas writes, or data; give --header");
        assert_eq!(
            ["yes", "1", "no"].map(|what| scratch.ok(&format!("{job} --header {what}")).lines().count()),
            [4, 4, 5]
        );
    }
    assert_eq!(scratch.ok("warpquad sum pandas-series.csv"), "60.5\n");
    scratch.write("i.csv", "Scan,7\n1,3\n");
    scratch.refuses("warpquad moments i.csv --order 0", "line 1, column 1");
    assert!(scratch.ok("warpquad moments i.csv --order 0 --header 1").ends_with(",2\n"));
}

fn only_the_columns_in_use_decide_the_decimal_mark(scratch: &Scratch) {
    ["unused-column.tsv", "integer-pairs.csv"].iter().for_each(|file| scratch.copy(file));
    let job = "warpquad sum unused-column.tsv --of a";
    scratch
        .refuses(job, "line 2, column 1 (`a`): `1,234` may have a comma for decimals or for thousands; give --decimal");
    assert_eq!(["comma", "point"].map(|mark| scratch.ok(&format!("{job} --decimal {mark}"))), ["3.734\n", "3734\n"]);
    scratch.refuses(
        "warpquad sum integer-pairs.csv",
        "line 2 may be two numbers with no header, or one with a decimal comma",
    );
    assert_eq!(scratch.ok("warpquad sum integer-pairs.csv --decimal comma"), "6.6\n");
    scratch.write("t.csv", "a;b\n1.234,5;1\n");
    scratch.refuses("warpquad sum t.csv --of a", "grouped digits; give --decimal");
    assert_eq!(scratch.ok("warpquad sum t.csv --of a --decimal comma"), "1234.5\n");
}

fn a_total_is_refused_in_any_file(scratch: &Scratch) {
    scratch.copy("total.csv");
    for job in ["sum --of a", "scan", "select --where a"] {
        scratch.refuses(&format!("warpquad {job} --set a=total.csv"), "line 4 looks like a row of totals");
    }
}

fn other_formats_are_named(scratch: &Scratch) {
    scratch.copy("table.parquet");
    scratch.write("book.xlsx", b"PK\x03\x04");
    scratch.write("old.xls", b"\xd0\xcf\x11\xe0");
    scratch.write("t.csv", b"\x1f\x8b\x08");
    for (file, words) in [
        ("table.parquet", "Parquet, which is not read; convert it with pandas.read_parquet(\"table.parquet\").to_csv("),
        ("book.xlsx", "pandas.read_excel(\"book.xlsx\")"),
        ("old.xls", "Excel"),
        ("t.csv", "gzip"),
    ] {
        for job in [
            "sum --of b FILE",
            "sum --set b=FILE",
            "sum --of 'interp(R, 1)' --table R=FILE",
            "moments --order 1 FILE",
            "reconstruct --size 2x2 FILE",
        ] {
            scratch.refuses(&format!("warpquad {}", job.replace("FILE", file)), words);
        }
    }
}
