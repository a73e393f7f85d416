//! An image file of any format, told by its first bytes.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use warpquad::ElementType;

use super::{COLOURS, Picture, separate_channels, tiff};
use crate::{formats::Format, input::shape::checked_size, naming::ending, numbers::Numbers};

type Source = BufReader<File>;

pub const GREY: [&str; 2] = ["grey", "alpha"];
pub const INKS: [&str; 4] = ["cyan", "magenta", "yellow", "black"];

/// `None` for text.
pub fn read(path: &Path, is_volume: bool) -> Result<Option<Vec<Picture>>> {
    let mut source = BufReader::new(File::open(path)?);
    let format = Format::of_start(source.fill_buf()?, path);
    format.check_readable(path)?;
    Ok(Some(match format {
        Format::Png => vec![png(source).context("cannot read this PNG")?],
        Format::Jpeg => vec![jpeg(source).context("cannot read this JPEG")?],
        Format::Tiff => tiff::read(source, is_volume)?,
        Format::Text if Format::of_ending(path) == Some(Format::Text) => return Ok(None),
        Format::Npy => bail!("this is a .npy file; rename it so that it ends in .npy"),
        _ => bail!("this is not a PNG, TIFF or JPEG; if it is text, rename it from .{} to .csv", ending(path)),
    }))
}

pub fn picture(shape: [usize; 2], names: &[impl ToString], planes: Numbers) -> Picture {
    let channels = if names.len() == 1 { vec![String::new()] } else { names.iter().map(ToString::to_string).collect() };
    Picture { shape: shape.into(), channels, pixels: planes }
}

fn mixed_picture(shape: [usize; 2], names: &[impl ToString], mixed: Numbers) -> Result<Picture> {
    Ok(picture(shape, names, separate_channels(mixed, shape[0] * shape[1], names.len())?))
}

/// Rows of 1-, 2- or 4-bit values, as bytes with the same values.
pub fn unpacked(packed: &[u8], [height, width]: [usize; 2], bits: usize) -> Result<Numbers> {
    let mut numbers = Numbers::zeros(ElementType::U8, height * width)?;
    for (row, packed) in numbers.bytes_mut().chunks_mut(width).zip(packed.chunks((width * bits).div_ceil(8))) {
        for (at, value) in row.iter_mut().enumerate() {
            *value = packed[at * bits / 8] << (at * bits % 8) >> (8 - bits);
        }
    }
    Ok(numbers)
}

fn png(source: Source) -> Result<Picture> {
    let mut decoder = png::Decoder::new(source);
    let header = decoder.read_header_info()?;
    let (shape, has_palette) =
        ([header.height as usize, header.width as usize], header.color_type == png::ColorType::Indexed);
    checked_size(&[shape[0], shape[1], if has_palette { 4 } else { header.color_type.samples() }])?;
    // Expanding anything but a palette would stretch narrow values over 0 to 255.
    decoder.set_transformations(if has_palette {
        png::Transformations::EXPAND
    } else {
        png::Transformations::IDENTITY
    });
    let mut reader = decoder.read_info()?;
    // The picture that a still viewer shows may stand apart from the frames.
    let apart = u32::from(reader.info().frame_control.is_none());
    let frames = reader.info().animation_control.map_or(1, |animation| animation.num_frames.saturating_add(apart));
    ensure!(frames == 1, "it is animated, with {frames} frames; save them as the pages of a TIFF, or as a .npy");
    let (colour, bits) = reader.output_color_type();
    let element = if bits == png::BitDepth::Sixteen { ElementType::U16 } else { ElementType::U8 };
    let mut numbers = Numbers::zeros(element, shape[0] * shape[1] * colour.samples())?;
    reader.next_frame(numbers.bytes_mut())?;
    match bits as usize {
        16 => numbers.values_mut::<u16>().iter_mut().for_each(|value| *value = u16::from_be(*value)),
        8 => {}
        bits => numbers = unpacked(numbers.bytes(), shape, bits)?,
    }
    let names = if colour.samples() <= 2 { &GREY[..] } else { &COLOURS };
    mixed_picture(shape, &names[..colour.samples()], numbers)
}

fn jpeg(source: Source) -> Result<Picture> {
    let file = source.get_ref().metadata()?;
    let mut decoder = jpeg_decoder::Decoder::new(source);
    decoder.read_info()?;
    let about = decoder.info().context("it has no frame")?;
    // The decoder would make up the pixels that are missing. Each block of 8 by 8 takes a bit at least.
    let blocks = u64::from(about.width / 8) * u64::from(about.height / 8);
    ensure!(
        !file.is_file() || blocks <= 8 * file.len(),
        "it is too short for {} by {} pixels",
        about.width,
        about.height
    );
    let (element, names) = match about.pixel_format {
        jpeg_decoder::PixelFormat::L8 => (ElementType::U8, &GREY[..1]),
        jpeg_decoder::PixelFormat::L16 => (ElementType::U16, &GREY[..1]),
        jpeg_decoder::PixelFormat::RGB24 => (ElementType::U8, &COLOURS[..3]),
        jpeg_decoder::PixelFormat::CMYK32 => (ElementType::U8, &INKS[..]),
    };
    let shape = [about.height.into(), about.width.into()];
    let mut numbers = Numbers::zeros(element, checked_size(&[shape[0], shape[1], names.len()])?)?;
    let bytes = decoder.decode()?;
    ensure!(bytes.len() == numbers.bytes().len(), "its pixels do not fill its frame");
    numbers.bytes_mut().copy_from_slice(&bytes);
    mixed_picture(shape, names, numbers)
}
