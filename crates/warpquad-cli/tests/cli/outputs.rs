//! Nothing is written under a name that says otherwise, and text stays text.

use crate::scratch::{Scratch, npy};

crate::tests!(ONCE: an_ending_that_is_not_written_is_refused, an_input_keeps_its_format, a_spreadsheet_runs_no_cell);

fn an_ending_that_is_not_written_is_refused(scratch: &Scratch) {
    // The input is absent, so the refusal comes before any work.
    for ending in ["png", "parquet", "json", "XLSX", "npz", "csv.gz", "h5", "svg"] {
        for job in ["moments absent.png --order 2", "sum absent.csv", "rule 5"] {
            let ran = scratch.shell(&format!("warpquad {job} -o out.{ending}"));
            assert!(ran.code == 1 && ran.err.contains("cannot be written as"), "{job} {ending}: {ran:?}");
        }
    }
    assert!(
        scratch
            .shell("warpquad reconstruct absent.csv --size 8x8 -o out.bmp")
            .err
            .contains("cannot be written as .bmp")
    );
    assert_eq!(scratch.listing(), "");
    for name in ["out.txt", "out.dat", "out", "run.7"] {
        assert_eq!(scratch.ok(&format!("warpquad rule 1 -o {name}; cat {name}")), "node,weight\n0,2\n");
    }
}

fn an_input_keeps_its_format(scratch: &Scratch) {
    let array = npy("'|u1'", false, "(2, 2)", &[0, 1, 2, 3]);
    scratch.write("data.bin", &array);
    scratch.copy("fill-order.tif");
    scratch.ok("ln -s data.bin link.csv; mkdir all; cp fill-order.tif all/scan.csv");
    for job in [
        "sum data.bin -o data.bin",
        "sum - -o data.bin < data.bin",
        "sum --set a=data.bin -o link.csv",
        "sum --of 'interp(R, 1)' --table R=data.bin:cubic -o ./data.bin",
        "moments all --order 1 -o all/scan.csv",
    ] {
        let ran = scratch.shell(&format!("warpquad {job}"));
        assert!(ran.code == 1 && ran.err.contains("that is an input"), "{job}: {ran:?}");
    }
    assert_eq!((scratch.read("data.bin"), scratch.read("all/scan.csv")), (array, scratch.read("fill-order.tif")));
}

fn a_spreadsheet_runs_no_cell(scratch: &Scratch) {
    scratch.copy("spreadsheet-text.csv");
    let job = "warpquad select spreadsheet-text.csv --where a";
    assert_eq!(scratch.ok(job), "name,a\n'=1+1,1\n\"'=HYPERLINK(\"\"x\"\")\",2\n'+cmd,3\n'@SUM(A1),4\n'-2+3,5\n");
    assert_eq!(scratch.ok(&format!("{job} --exact-text")).into_bytes(), scratch.read("spreadsheet-text.csv"));
    scratch.write("=a.csv", "=b,a\n-1.5,-1\n+2e-3,1\n-inf,1\n-,1\n\t=1,1\n\"#7\",1\n");
    assert_eq!(
        scratch.ok("warpquad select =a.csv --where a"),
        "'=b,a\n-1.5,-1\n+2e-3,1\n-inf,1\n-,1\n'\t=1,1\n\"#7\",1\n"
    );
    scratch.write("=a.csv", "2\n");
    assert_eq!(scratch.ok("warpquad moments =a.csv --order 0"), "image,p,q,value\n'=a.csv,0,0,2\n");
}
