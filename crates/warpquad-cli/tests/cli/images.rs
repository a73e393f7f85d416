//! Each form of TIFF and PNG has its own meaning, or a message.

use std::fs::File;

use tiff::{
    encoder::{TiffEncoder, colortype::Gray8},
    tags::Tag,
};

use crate::scratch::Scratch;

crate::tests!(ONCE: every_slice_band_and_plane_is_read, smaller_copies_are_no_images, a_hyperstack_is_no_volume, an_animation_is_refused);

fn means(scratch: &Scratch, arguments: &str) -> Vec<f64> {
    let out = scratch.ok(&format!("warpquad moments {arguments} --order 0 --wide"));
    out.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect()
}

fn every_slice_band_and_plane_is_read(scratch: &Scratch) {
    for (file, expected) in [
        ("imagej-stack.tif", &[125.904, 62.704, 41.626, 31.095, 24.779][..]),
        ("four-bands.tif", &[125.904, 62.704, 41.626, 31.095]),
        ("fill-order.tif", &[0.671]),
        ("planar-tiled.tif", &[319.5, 959.5, 1599.5]),
    ] {
        scratch.copy(file);
        assert_eq!(
            means(scratch, file).iter().map(|mean| (mean * 1e3).round() / 1e3).collect::<Vec<_>>(),
            expected,
            "{file}"
        );
    }
}

/// Each page is one pixel, which holds its number from 1, and has a kind and a description.
fn write_pages(scratch: &Scratch, kinds: &[u32], description: &str) {
    let mut file = TiffEncoder::new(File::create(scratch.path("t.tif")).unwrap()).unwrap();
    for (number, &kind) in (1..).zip(kinds) {
        let mut page = file.new_image::<Gray8>(1, 1).unwrap();
        page.encoder().write_tag(Tag::NewSubfileType, kind).unwrap();
        page.encoder().write_tag(Tag::ImageDescription, description).unwrap();
        page.write_data(&[number]).unwrap();
    }
}

fn smaller_copies_are_no_images(scratch: &Scratch) {
    write_pages(scratch, &[1, 0, 1, 4, 2], "");
    assert_eq!(means(scratch, "t.tif"), [2.0, 5.0]);
    write_pages(scratch, &[1], "");
    scratch.refuses("warpquad moments t.tif --order 0", "all thumbnails");
}

fn a_hyperstack_is_no_volume(scratch: &Scratch) {
    for description in [
        "ImageJ=1.54\nimages=4\nchannels=2\nslices=2\n",
        "ImageJ=1.54\nimages=4\nslices=2\nframes=2\n",
        "<OME><Pixels SizeC=\"2\" SizeZ=\"2\" SizeT=\"1\"/></OME>",
        "{\"shape\": [2, 2, 5, 6]}",
    ] {
        write_pages(scratch, &[0; 4], description);
        scratch.refuses("warpquad moments t.tif --order 0 --volume", "hyperstack");
        assert_eq!(means(scratch, "t.tif"), [1.0, 2.0, 3.0, 4.0]);
    }
    write_pages(scratch, &[0; 4], "ImageJ=1.54\nimages=4\nslices=4\n");
    assert_eq!(means(scratch, "t.tif --volume"), [2.5]);
    write_pages(scratch, &[0], "ImageJ=1.54\nimages=100000\n");
    scratch.refuses("warpquad moments t.tif --order 0", "cut off");
}

fn an_animation_is_refused(scratch: &Scratch) {
    let mut encoder = png::Encoder::new(File::create(scratch.path("a.png")).unwrap(), 1, 1);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    [1, 2].iter().for_each(|&value| writer.write_image_data(&[value]).unwrap());
    writer.finish().unwrap();
    scratch.refuses("warpquad moments a.png --order 0", "animated, with 2 frames");
}
