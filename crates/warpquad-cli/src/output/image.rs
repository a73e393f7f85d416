//! Writes reconstructed images. Values are never rescaled: `.npy` and text keep them, and pictures round them.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use tiff::encoder::{TiffEncoder, colortype};
use warpquad::ElementType;

use super::{Destination, Output};
use crate::{formats::Format, options::Common, tell};

/// Images of one shape, one after another.
pub struct Images<'a> {
    pub shape: &'a [usize],
    pub values: &'a [f64],
    /// Whether they are the channels of one picture.
    pub are_channels: bool,
    /// Whether a PNG takes 16 bits.
    pub is_deep: bool,
}

impl Images<'_> {
    fn size(&self) -> usize {
        self.shape.iter().product()
    }

    fn count(&self) -> usize {
        self.values.len() / self.size()
    }

    /// With the channels of each pixel together.
    fn mixed(&self) -> impl Iterator<Item = f64> {
        (0..self.size()).flat_map(|pixel| self.values[pixel..].iter().step_by(self.size()).copied())
    }

    pub fn write(&self, common: &Common) -> Result<()> {
        let path = common.output.as_deref();
        let bytes = match path.and_then(Format::of_ending) {
            Some(Format::Png) => self.png()?,
            Some(Format::Tiff) => self.tiff()?,
            Some(Format::Jpeg) => self.jpeg()?,
            _ => return self.write_numbers(common),
        };
        let mut destination = Destination::open(path)?;
        destination.write(&bytes)?;
        destination.finish()
    }

    fn write_numbers(&self, common: &Common) -> Result<()> {
        let shape = match self.count() {
            1 => self.shape.into(),
            count if self.are_channels => [self.shape, &[count]].concat(),
            count => [&[count], self.shape].concat(),
        };
        let mut output = Output::open(common, [], shape.len())?;
        match &mut output {
            Output::Npy(npy) if self.are_channels => npy.write(&self.mixed().collect::<Vec<_>>())?,
            Output::Npy(npy) => npy.write(self.values)?,
            Output::Text(text) => {
                ensure!(shape.len() == 2, "text holds one grey image, but this has the shape {shape:?}; write a .npy");
                text.write_rows(shape[0], |row, line| {
                    self.values[row * shape[1]..][..shape[1]].iter().for_each(|&value| line.number(value))
                })?;
            }
        }
        output.finish(ElementType::F64, &shape)
    }

    fn one_picture(&self) -> Result<[usize; 2]> {
        let shape = self.shape.try_into().ok().filter(|_| self.count() == 1 || self.are_channels);
        shape.context("a PNG or a JPEG holds one picture, and these are several or a volume; write a .npy or a .tif")
    }

    /// Whole numbers from 0 to `top`. Says what that costs, when it is more than rounding a pixel or two.
    fn whole_numbers(&self, top: f64) -> Vec<u16> {
        let clipped = self.values.iter().filter(|value| !(0.0..=top).contains(&value.round())).count();
        if clipped > 0 {
            tell(format_args!("note: {clipped} values outside 0 to {top} were clipped; a .npy or a .tif keeps them"));
        }
        if self.values.iter().all(|value| value.abs() < 2.0) && self.values.iter().any(|value| value.fract() != 0.0) {
            tell("note: all values are below 2, and are rounded to whole numbers; a .npy or a .tif keeps fractions");
        }
        self.mixed().map(|value| value.round().clamp(0.0, top) as u16).collect()
    }

    fn png(&self) -> Result<Vec<u8>> {
        use png::ColorType::*;
        let ([height, width], mut bytes) = (self.one_picture()?, Vec::new());
        let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
        encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][self.count() - 1]);
        encoder.set_depth(if self.is_deep { png::BitDepth::Sixteen } else { png::BitDepth::Eight });
        let values = self.whole_numbers(if self.is_deep { 65535.0 } else { 255.0 }).into_iter();
        let data: Vec<u8> = if self.is_deep {
            values.flat_map(u16::to_be_bytes).collect()
        } else {
            values.map(|value| value as u8).collect()
        };
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&data)?;
        writer.finish()?;
        Ok(bytes)
    }

    fn jpeg(&self) -> Result<Vec<u8>> {
        let ([height, width], mut bytes) = (self.one_picture()?, Vec::new());
        ensure!(!self.is_deep && self.count() % 2 == 1, "a JPEG holds neither 16 bits nor alpha; write a .png");
        let colour = if self.count() == 1 { jpeg_encoder::ColorType::Luma } else { jpeg_encoder::ColorType::Rgb };
        let data: Vec<u8> = self.whole_numbers(255.0).into_iter().map(|value| value as u8).collect();
        let side = |len: usize| u16::try_from(len).context("a JPEG has at most 65535 pixels on a side");
        jpeg_encoder::Encoder::new(&mut bytes, 95).encode(&data, side(width)?, side(height)?, colour)?;
        Ok(bytes)
    }

    /// With a page for each image or each slice of a volume: in 8 or 16 bits where those lose nothing, or else f32.
    fn tiff(&self) -> Result<Vec<u8>> {
        let mut bytes = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut bytes)?;
        let [.., height, width] = *self.shape else { unreachable!("--size has two or three axes") };
        let channels = if self.are_channels && self.count() >= 3 { self.count() } else { 1 };
        let values: Vec<f64> = if channels > 1 { self.mixed().collect() } else { self.values.into() };
        let fits = |top: f64| values.iter().all(|value| value.fract() == 0.0 && (0.0..=top).contains(value));
        macro_rules! write_pages {
            ($number:ty: $grey:ident, $rgb:ident, $rgba:ident) => {
                for page in values.chunks(height * width * channels) {
                    let page: Vec<_> = page.iter().map(|&value| value as $number).collect();
                    match channels {
                        1 => encoder.write_image::<colortype::$grey>(width as u32, height as u32, &page),
                        3 => encoder.write_image::<colortype::$rgb>(width as u32, height as u32, &page),
                        _ => encoder.write_image::<colortype::$rgba>(width as u32, height as u32, &page),
                    }?;
                }
            };
        }
        if !self.is_deep && fits(255.0) {
            write_pages!(u8: Gray8, RGB8, RGBA8);
        } else if fits(65535.0) {
            write_pages!(u16: Gray16, RGB16, RGBA16);
        } else {
            write_pages!(f32: Gray32Float, RGB32Float, RGBA32Float);
        }
        Ok(bytes.into_inner())
    }
}
