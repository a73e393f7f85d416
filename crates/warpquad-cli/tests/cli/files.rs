//! Files as people save them.

use std::os::unix::fs::PermissionsExt;

use crate::{
    integrate::AT_HALF,
    scratch::{Scratch, npy},
};

crate::tests!(ONCE:
    saved_forms_give_the_result_of_a_clean_file,
    knots_are_read_as_saved,
    a_lone_column_is_the_only_parameter,
    an_exact_name_wins,
    npy_of_every_layout_is_read,
    replacing_a_file_keeps_its_link_and_mode,
);

fn saved_forms_give_the_result_of_a_clean_file(scratch: &Scratch) {
    let clean = "id,a,b,c\nné,0.5,1200,2.5\nq,-1.25,2,7\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        clean.into(),
        clean.trim_end().into(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n  \n,,,\n"),
        clean.replace('\n', ",\n"),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', ";"),
        clean.replace(',', "\t").replace('.', ","),
        format!("sep=;\nRun 7, of a, b\n\n{}", clean.replace(',', ";").replace('.', ",")),
        format!("Sweep,a,b\nexported,today\n{clean}"),
        clean.replace("a,b", " A,b "),
        clean.replace("0.5,1200", " 5E-1 ,\"+1.2e3\"").replace('-', "−"),
        "\"id\",\"a\",\"b\",\"c\"\nné,\"0,5\",1200,\"2,5\"\nq,\"-1,25\",2,7\n".into(),
    ];
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        scratch.write("t.csv", &form);
        let out = scratch.ok(&format!("warpquad integrate a*b t.csv {AT_HALF}"));
        assert_eq!(
            out,
            "id,a,b,c,value\nné,0.5,1200,2.5,600\nq,-1.25,2,7,-2.5\n",
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

fn knots_are_read_as_saved(scratch: &Scratch) {
    let job = |file: &str| format!("warpquad sum --of 'interp(R, a)' --set a=0.5 --table R={file}");
    for form in [
        "0,1\n2,3\n",
        "# y x\n1 0\n3 2\n",
        "# From 0 to 2\n# T 300\n0 1\n2 3\n",
        "Temperature;300\nnm;gain\n0;1,0\n2;3\n",
        "Y,X\n1,0\n3,2\n",
        "nm,gain,remarks\n0,1,\n2,3,checked\n",
        "id,nm,gain\na,0,1\nb,2,3\n",
        ",nm,gain\n0,0,1\n1,2,3\n",
        ",0,1\n0,0.0,1.0\n1,2.0,3.0\n",
        ",gain\n0,1\n2,3\n",
        "Unnamed: 0,nm,gain\n0,0,1\n1,2,3\n",
        "# y x\n1,0\n3,2\n",
        "y,x\nV,nm\n1,0\n3,2\n",
        "########\n#T 300\n% by 2\n@ axis 1\n0 1\n# 1 7\n2 3\n# The end\n",
        "\"V1\" \"V2\"\n\"1\" 0 1\n\"2\" 2 3\n",
        "2theta,counts\n0,1\n2,3\n",
        "nm\tgain\n0\t1,000\n2\t3,0\n",
    ] {
        scratch.write("r.csv", form);
        assert_eq!(scratch.ok(&job("r.csv")), "1.5\n", "{form}");
        assert_eq!(scratch.ok(&format!("{} < r.csv", job("-"))), "1.5\n", "{form}");
    }
    scratch.write("r.npy", npy("'|u1'", true, "(2, 2)", &[0, 2, 1, 3]));
    assert_eq!(scratch.ok(&job("r.npy")), "1.5\n");
    for (form, words) in [
        ("nm,gain\nabout 0,1\n0.2,1\n2,3\n", "line 2, column 1 (`nm`): `about 0` is not a number"),
        ("####,1\n0.2,1\n2,3\n", "line 1, column 1"),
        ("nm,gain\n0,\n0.2,1\n2,3\n", "line 2, column 2 (`gain`): the cell is empty"),
        ("nm,gain,note\n0,,new\n2,3,old\n", "line 2, column 2 (`gain`): the cell is empty"),
        ("nm,gain,note\n0,NA,new\n2,3,old\n", "line 2, column 2 (`gain`): `NA` is not a number"),
        ("nm,gain,error\nlow,1,0.1\n2,3,0.1\n", "but has 3"),
        ("i,nm,gain\n0,0,\n1,2,3\n", "but has 3"),
        ("i,nm,gain\n0,0,NA\n1,2,NA\n", "but has 3"),
        ("0,1\n#N/A,2\n2,3\n", "line 2, column 1: `#N/A` is not a number"),
        ("nm,gain,error\n0nm,1,0.1\n2nm,3,0.1\n", "but has 3"),
        (
            "nm\tgain\n0\t950\n2\t1,500\n",
            "line 3, column 2 (`gain`): `1,500` may have a comma for decimals or for thousands",
        ),
        ("0;950\n2;1.200\n", "line 2, column 2: `1.200` may have a point for decimals or for thousands"),
        ("0;1.200\n2;3,500\n", "`1.200` has a point, but other numbers have a decimal comma"),
        ("0;1.200\n2;3,5\n", "`1.200` has a point, but other numbers have a decimal comma"),
        ("0,1\n0.4,0.9\n0.6,0.5\n", "line 1 may be the header that pandas writes"),
        (",0,1\n,0.4,3\n,0.6,3\n", "but has 3"),
        ("nm,gain,error\n0,1,0.1\n2,3,0.1\n", "but has 3"),
    ] {
        scratch.write("r.csv", form);
        scratch.refuses(&job("r.csv"), words);
    }
}

fn a_lone_column_is_the_only_parameter(scratch: &Scratch) {
    for (form, as_table) in [
        ("0.5\n2\n", true),
        ("a\n0,5\n2\n", true),
        ("My values\n# A\n0.5\n\n2\n", true),
        ("My slopes\nslope\n0.5\n2\n", false),
        ("slope\n0.5\n2\n", false),
        ("My slopes, in volts\n\nslope\n0,5\n2\n", false),
    ] {
        scratch.write("t.csv", form);
        for source in &["--set a=t.csv", "t.csv"][..1 + usize::from(as_table)] {
            let out = scratch.ok(&format!("warpquad integrate a*b {source} --set b=2 {AT_HALF}"));
            assert_eq!(out, "a,b,value\n0.5,2,1\n2,2,4\n", "{form}");
        }
    }
}

fn an_exact_name_wins(scratch: &Scratch) {
    scratch.write("t.csv", "T,t,x\n1,10,100\n");
    assert_eq!(scratch.ok(&format!("warpquad integrate t+x t.csv {AT_HALF}")), "T,t,x,value\n1,10,100,10.5\n");
    assert_eq!(scratch.ok(&format!("warpquad integrate t-T t.csv {AT_HALF}")), "T,t,x,value\n1,10,100,9\n");
    assert_eq!(scratch.ok(&format!("warpquad integrate x t.csv {AT_HALF}")), "T,t,x,value\n1,10,100,0.5\n");
}

fn npy_of_every_layout_is_read(scratch: &Scratch) {
    let values = [1i8, -2, 3, 4, 5, 6];
    for (descr, fortran, data) in [
        ("'<f8'", false, values.map(|v| f64::from(v).to_le_bytes()).concat()),
        ("'>f4'", false, values.map(|v| f32::from(v).to_be_bytes()).concat()),
        ("'<i8'", false, values.map(|v| i64::from(v).to_le_bytes()).concat()),
        ("'>i2'", false, values.map(|v| i16::from(v).to_be_bytes()).concat()),
        ("'|i1'", true, [1i8, 4, -2, 5, 3, 6].map(i8::to_le_bytes).concat()),
    ] {
        scratch.write("a.npy", npy(descr, fortran, if fortran { "(2L, 3L)" } else { "(2, 3)" }, &data));
        for source in ["a.npy", "- < a.npy", "--set a=a.npy"] {
            scratch.ok(&format!("warpquad integrate 2*a*x {source} {AT_HALF} -o out.npy"));
            assert_eq!(scratch.load("out.npy"), (vec![2, 3], values.map(f64::from).to_vec()), "{descr}");
        }
    }
    let record = [&b"\xe9\0\0\0\0\0\0\0\xc8pad"[..], &0.25f32.to_le_bytes()].concat();
    scratch.write("t.npy", npy("[('µ', '<U2'), ('B', '|u1'), ('', '|V3'), ('a', '<f4')]", false, "(1,)", &record));
    assert_eq!(scratch.ok(&format!("warpquad integrate a*b t.npy {AT_HALF}")), "µ,b,a,value\né,200,0.25,50\n");
}

fn replacing_a_file_keeps_its_link_and_mode(scratch: &Scratch) {
    scratch.write("t.csv", "a\n2\n");
    scratch.ok(&format!("chmod 600 t.csv; ln -s t.csv link.csv; warpquad integrate a t.csv {AT_HALF} -o link.csv"));
    assert_eq!(scratch.read("t.csv"), b"a,value\n2,2\n");
    assert!(scratch.path("link.csv").is_symlink());
    assert_eq!(scratch.path("t.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
