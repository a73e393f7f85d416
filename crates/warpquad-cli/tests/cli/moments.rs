//! `legendre`, `moments` and `reconstruct`.

use std::{fs::File, io::BufReader};

use png::{BitDepth, ColorType};
use tiff::encoder::{TiffEncoder, colortype};

use crate::scratch::{Scratch, npy};

crate::tests!(ON_EACH_DEVICE:
    tables_have_a_row_for_each_order,
    moments_come_long_wide_or_triangular,
    solving_returns_a_colour_or_deep_picture_whole,
    stacks_and_volumes_keep_their_axes,
    moments_in_format_version_1_open,
);
crate::tests!(ONCE:
    pixel_values_are_never_rescaled,
    a_text_image_is_read_as_saved,
    the_series_is_compared_with_the_original,
    a_plot_has_a_curve_for_each_order,
    wide_moments_of_order_1000_read_back_through_a_pipe,
    bad_images_and_moments_are_named,
    a_large_folder_streams_in_little_memory,
);

fn write_png(
    scratch: &Scratch,
    name: &str,
    [width, height]: [u32; 2],
    (colour, depth): (ColorType, BitDepth),
    data: &[u8],
) {
    let mut encoder = png::Encoder::new(File::create(scratch.path(name)).unwrap(), width, height);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(data).unwrap();
}

fn read_png(scratch: &Scratch, name: &str) -> ((ColorType, BitDepth), Vec<u8>) {
    let mut reader = png::Decoder::new(BufReader::new(File::open(scratch.path(name)).unwrap())).read_info().unwrap();
    let mut data = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut data).unwrap();
    (reader.output_color_type(), data)
}

fn tables_have_a_row_for_each_order(scratch: &Scratch) {
    scratch.write("points.csv", "-1\n0.5\n");
    for points in ["-1,0.5", "points.csv", "-1:0.5:2"] {
        assert_eq!(
            scratch.ok(&format!("warpquad legendre --order 2 --at {points}")),
            "order,-1,0.5\n0,1,1\n1,-1,0.5\n2,1,-0.125\n"
        );
    }
    assert_eq!(scratch.ok("warpquad legendre --order 1 --pixels 2"), "order,0,1\n0,1,1\n1,-0.5,0.5\n");
    scratch.ok("warpquad legendre --order 1 --pixels 2 --subsamples 2 --sample-at right --sum -o table.npy");
    assert_eq!(scratch.load("table.npy"), (vec![2, 2], vec![2.0, 2.0, -0.5, 1.5]));
}

fn moments_come_long_wide_or_triangular(scratch: &Scratch) {
    scratch.write("a,b.csv", "1,3\n5,11\n");
    let moments = |more: &str| scratch.ok(&format!("warpquad moments a,b.csv --order 1 {more}"));
    assert_eq!(moments("").replace("\"a,b.csv\"", "a"), "image,p,q,value\na,0,0,5\na,0,1,3\na,1,0,4.5\na,1,1,2.25\n");
    assert_eq!(moments("--wide --triangular"), "image,m0_0,m0_1,m1_0\n\"a,b.csv\",5,3,4.5\n");
    moments("--triangular -o m.npy");
    assert_eq!(scratch.load("m.npy"), (vec![2, 2], vec![5.0, 3.0, 4.5, 0.0]));
    scratch.write("moved.csv", "0,0,0\n0,0,0\n0,4,4\n0,4,4\n");
    assert_eq!(scratch.ok("warpquad moments moved.csv --order 0 --normalize"), "image,p,q,value\nmoved.csv,0,0,4\n");
}

fn solving_returns_a_colour_or_deep_picture_whole(scratch: &Scratch) {
    let mut random = fastrand::Rng::with_seed(1);
    for (kind, bytes) in [((ColorType::Rgb, BitDepth::Eight), 3), ((ColorType::Grayscale, BitDepth::Sixteen), 2)] {
        let data: Vec<u8> = (0..12 * 7 * bytes).map(|_| random.u8(..)).collect();
        write_png(scratch, "in.png", [12, 7], kind, &data);
        for form in ["--order 19", "--order 19 --wide", "--order 30 --triangular"] {
            scratch.ok(&format!("warpquad moments in.png {form} -o m.csv"));
            assert_eq!(
                scratch.ok("warpquad reconstruct m.csv --size 12x7 --solve -o out.png --compare in.png"),
                "PSNR: inf dB\n"
            );
            assert_eq!(read_png(scratch, "out.png"), (kind, data.clone()), "{form}");
        }
        let through_tiff = "warpquad reconstruct m.csv --size 12x7 --solve -o out.tif; warpquad reconstruct m.csv --size 12x7 --solve --compare out.tif";
        assert_eq!(scratch.ok(through_tiff), "PSNR: inf dB\n");
    }
    scratch.refuses("warpquad reconstruct m.csv --size 11x7 --solve", "no image of this size has these moments");
    scratch.ok(
        "warpquad moments in.png --order 18 -o low.npy; warpquad moments in.png --order 29 --triangular -o low.csv",
    );
    scratch.refuses("warpquad reconstruct low.npy --size 12x7 --solve", "order 19");
    scratch.refuses("warpquad reconstruct low.csv --size 12x7 --solve", "triangular set of order 30");
}

fn stacks_and_volumes_keep_their_axes(scratch: &Scratch) {
    let values: Vec<u8> = (0..60).map(|at| at * 4).collect();
    scratch.write("v.npy", npy("'|u1'", false, "(2, 5, 6)", &values));
    let mut pages = TiffEncoder::new(File::create(scratch.path("v.tif")).unwrap()).unwrap();
    values.chunks(30).for_each(|page| pages.write_image::<colortype::Gray8>(6, 5, page).unwrap());
    for file in ["v.npy", "v.tif"] {
        scratch.ok(&format!("warpquad moments {file} --order 3 -o stack.npy"));
        let (shape, moments) = scratch.load::<f64>("stack.npy");
        assert!(shape == [2, 4, 4] && (moments[0] - 58.0).abs() < 1e-12 && (moments[16] - 178.0).abs() < 1e-12);
        assert!(scratch.ok(&format!("warpquad moments {file} --order 0")).contains(&format!("\n{file}:1,0,0,")));
        scratch.ok(&format!("warpquad moments {file} --order 10 --volume -o m.csv; warpquad reconstruct m.csv --size 6x5x2 --solve -o back.npy"));
        assert!(scratch.read("m.csv").starts_with(b"image,p,q,r,value\n"));
        assert_eq!(scratch.load("back.npy"), (vec![2, 5, 6], values.iter().copied().map(f64::from).collect()));
    }
}

fn pixel_values_are_never_rescaled(scratch: &Scratch) {
    write_png(scratch, "mask.png", [4, 1], (ColorType::Grayscale, BitDepth::One), &[0b1011_0000]);
    write_png(scratch, "deep.png", [1, 1], (ColorType::Rgb, BitDepth::Sixteen), &[0, 1, 1, 0, 255, 255]);
    TiffEncoder::new(File::create(scratch.path("float.tif")).unwrap())
        .unwrap()
        .write_image::<colortype::Gray32Float>(2, 1, &[-0.5, 1e6])
        .unwrap();
    scratch.write("colour.npy", npy("'|u1'", false, "(8, 8, 3)", &[1, 2, 3].repeat(64)));
    scratch.write("flat.csv", "p,q,value\n0,0,100\n");
    scratch.ok(
        "warpquad reconstruct flat.csv --size 16x8 -o flat.jpg; warpquad reconstruct flat.csv --size 2x2 -o flat.tif",
    );
    let out = scratch.ok("warpquad moments mask.png deep.png float.tif colour.npy flat.jpg flat.tif --order 0 --wide");
    let rows = [
        "mask.png,0.75",
        "deep.png:red,1",
        "deep.png:green,256",
        "deep.png:blue,65535",
        "float.tif,499999.75",
        "colour.npy:red,1",
        "colour.npy:green,2",
        "colour.npy:blue,3",
        "flat.jpg,100",
        "flat.tif,100",
    ];
    assert_eq!(out.lines().skip(1).collect::<Vec<_>>(), rows);

    let mut file = TiffEncoder::new(File::create(scratch.path("white.tif")).unwrap()).unwrap();
    let mut page = file.new_image::<colortype::Gray16>(2, 1).unwrap();
    page.encoder().write_tag(tiff::tags::Tag::PhotometricInterpretation, 0u16).unwrap();
    page.write_data(&[10, 20]).unwrap();
    assert!(scratch.ok("warpquad moments white.tif --order 0").ends_with(",15\n"));

    scratch.write("edge.csv", "p,q,value\n0,0,200\n0,1,200\n");
    let ran = scratch.shell("warpquad reconstruct edge.csv --size 2x1 -o out.png");
    assert!(ran.err.contains("1 values outside 0 to 255 were clipped") && read_png(scratch, "out.png").1 == [100, 255]);
    scratch.ok("warpquad reconstruct edge.csv --size 2x1 --bits 16 -o out.png");
    assert_eq!(read_png(scratch, "out.png").1, [100, 300].map(u16::to_be_bytes).concat());
    scratch.ok("printf 'p,q,value\\n0,0,300\\n' | warpquad reconstruct - --size 1x1 -o out.png");
    assert_eq!(read_png(scratch, "out.png").1, 300u16.to_be_bytes());
}

fn a_text_image_is_read_as_saved(scratch: &Scratch) {
    for form in
        ["1.5,2\n3,4\n", "\u{feff}Scan 7\r\n\r\n1,5;2\r\n3;4\r\n\r\n", ",0,1\n0,1.5,2\n1,3,4\n", " 1.5   2\n   3   4"]
    {
        scratch.write("i.csv", form);
        assert_eq!(
            scratch.ok("warpquad moments i.csv --order 1 --wide --triangular"),
            "image,m0_0,m0_1,m1_0\ni.csv,2.625,0.5625,1.3125\n",
            "{form}"
        );
    }
}

/// At order 0 both pixels become 20, and so each is 10 away: 20 log10(255 / 10).
fn the_series_is_compared_with_the_original(scratch: &Scratch) {
    scratch.write("i.csv", "10,30\n");
    assert_eq!(
        scratch.ok("warpquad moments i.csv --order 0 | warpquad reconstruct - --size 2x1 --compare i.csv"),
        "PSNR: 28.13 dB\n"
    );
    assert_eq!(
        scratch.ok("warpquad moments i.csv --order 1 | warpquad reconstruct - --size 4x2"),
        "8.75,16.25,23.75,31.25\n".repeat(2)
    );
}

fn a_plot_has_a_curve_for_each_order(scratch: &Scratch) {
    for (order, curves) in [(3, 4), (40, 9)] {
        let svg = scratch.ok(&format!("warpquad legendre --order {order} --plot p.svg; cat p.svg"));
        let is_curve = |line: &&str| line.starts_with("<polyline") && line.matches(',').count() > 100;
        assert_eq!((svg.lines().filter(is_curve).count(), svg.matches("n = ").count()), (curves, curves));
        assert!(svg.contains(&format!("n = {order}")));
    }
}

fn wide_moments_of_order_1000_read_back_through_a_pipe(scratch: &Scratch) {
    scratch.write("#1.csv", "1,3,4\n5,11,2\n");
    let job = "warpquad moments '#1.csv' --order 1000 --wide | warpquad reconstruct - --size 3x2 --solve";
    assert_eq!(scratch.ok(job), "1,3,4\n5,11,2\n");
    // Release 0.1.0 did not quote such a name.
    scratch.write("m.csv", "image,p,q,value\n# A comment\n#1.png,0,0,7\n");
    assert_eq!(scratch.ok("warpquad reconstruct m.csv --size 2x1"), "7,7\n");
}

fn bad_images_and_moments_are_named(scratch: &Scratch) {
    write_png(
        scratch,
        "good.png",
        [64, 64],
        (ColorType::Grayscale, BitDepth::Eight),
        &(0..4096).map(|at| (at * at / 7) as u8).collect::<Vec<_>>(),
    );
    let mut vast =
        png::Encoder::new(File::create(scratch.path("vast.png")).unwrap(), 100_000, 100_000).write_header().unwrap();
    vast.write_chunk(png::chunk::IDAT, &[]).unwrap();
    scratch.ok("warpquad moments good.png --order 9 -o m.csv; warpquad reconstruct m.csv --size 64x64 -o whole.jpg 2> /dev/null");
    scratch.ok("head -c 200 good.png > cut.png; head -c -60 whole.jpg > cut.jpg; echo no > text.png; printf '1,2\\n3\\n' > ragged.csv; printf '1,2\\n3,x\\n' > word.csv");
    let mut hollow = std::fs::read(scratch.path("whole.jpg")).unwrap();
    let frame = hollow.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    hollow[frame + 5..frame + 9].fill(0x20);
    scratch.write("hollow.jpg", hollow);
    scratch.write("line.npy", npy("'|u1'", false, "(2,)", &[0; 2]));
    scratch.write("vast.npy", npy("'|u1'", false, "(100000, 100000)", &[]));
    for (file, words) in [
        ("cut.png", "cut.png: cannot read this PNG"),
        ("cut.jpg", "cut.jpg: cannot read this JPEG"),
        ("hollow.jpg", "too short for 8224 by 8224 pixels"),
        ("text.png", "text.png: this is not a PNG"),
        ("absent.png", "absent.png: No such file"),
        ("ragged.csv", "ragged.csv: line 2 has 1 cell"),
        ("word.csv", "word.csv: line 2, column 2"),
        ("line.npy", "line.npy: 2 axes are needed"),
        ("vast.png", "too large"),
        ("vast.npy", "too large"),
    ] {
        scratch.refuses(&format!("warpquad moments good.png {file} --order 2"), words);
    }
    scratch.refuses("warpquad moments good.png --order 1e6", "the limit is 100000");
    scratch.ok("warpquad moments good.png --order 2 --wide -o wide.npy");
    scratch.refuses("warpquad reconstruct wide.npy --size 8x8", "--wide");
    scratch.write("wide.csv", "m0_0,m0_1\nn/a,1\n");
    scratch.refuses("warpquad reconstruct wide.csv --size 8x8", "`n/a` is not a number");
    scratch.refuses("warpquad reconstruct m.csv --size 99999x99999", "too large");
    scratch.refuses("warpquad reconstruct m.csv --size 8x8 --compare good.png", "has the shape [64, 64]");
    scratch.refuses("(cat m.csv; tail -1 m.csv) | warpquad reconstruct - --size 8x8", "given twice");
    scratch.refuses(
        "printf 'p,q,value\\n0.5,0,1\\n' | warpquad reconstruct - --size 8x8",
        "line 2: an order is a whole number",
    );
    let ran = scratch.shell("echo 1,nan > hole.csv; warpquad moments good.png hole.csv --order 1");
    assert!(ran.code == 3 && ran.err.contains("1 of 2 images") && ran.err.contains("hole.csv"), "{ran:?}");
}

fn a_large_folder_streams_in_little_memory(scratch: &Scratch) {
    // The pixels alone take 164 MB.
    std::fs::create_dir(scratch.path("all")).unwrap();
    for value in [0, 1] {
        write_png(
            scratch,
            &format!("{value}.png"),
            [128, 128],
            (ColorType::Grayscale, BitDepth::Eight),
            &[value; 128 * 128],
        );
    }
    (0..10_000).for_each(|at| {
        std::fs::hard_link(scratch.path(&format!("{}.png", at % 2)), scratch.path(&format!("all/{at:04}.png"))).unwrap()
    });
    let out = scratch.ok("ulimit -d 100000; warpquad moments all --order 0 --wide --threads 2");
    assert!(out.lines().skip(1).eq((0..10_000).map(|at| format!("all/{at:04}.png,{}", at % 2))));
}

/// Release 0.1.0 wrote these files. They are never written again.
fn moments_in_format_version_1_open(scratch: &Scratch) {
    for file in ["moments-v1.csv", "moments-v1.tsv", "moments-v1.npy", "wide-v1.csv", "triangular-v1.csv"] {
        std::fs::copy(format!("{}/tests/stored/{file}", env!("CARGO_MANIFEST_DIR")), scratch.path(file)).unwrap();
        scratch.ok(&format!("warpquad reconstruct {file} --size 3x2 --solve -o image.npy"));
        let (shape, pixels) = scratch.load::<f64>("image.npy");
        assert_eq!(shape, [2, 3], "{file}");
        let misses = pixels.iter().zip([1.0, 3.0, 4.0, 5.0, 11.0, 2.0]).map(|(found, stored)| (found - stored).abs());
        assert!(misses.sum::<f64>() < 1e-9, "{file}: {pixels:?}");
    }
}
