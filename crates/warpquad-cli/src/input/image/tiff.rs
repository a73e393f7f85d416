//! TIFF: which pages are images, and every sample of each as it is stored.
//!
//! The decoder drops extra bands, ignores the order of bits, inverts some pages and fails on some tiles. So it is handed
//! each plane as a small file of its own, marked as plain grey bands, with any tiles as the strips of one tall image.

use std::{
    fs::File,
    io::{BufReader, Cursor, Read, Seek, SeekFrom},
};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use tiff::{
    decoder::{ChunkType, Decoder, DecodingResult, Limits},
    tags::{ByteOrder, Tag},
};

use super::{
    COLOURS, Picture,
    formats::{GREY, INKS, picture, unpacked},
    separate_channels,
};
use crate::{input::shape::checked_size, numbers::Numbers};

type Source = Decoder<BufReader<File>>;

/// Tags that the decoder has no name for: SGI's depth of a volume, and MetaMorph's list of planes.
const IMAGE_DEPTH: Tag = Tag::Unknown(32_997);
const METAMORPH_PLANES: Tag = Tag::Unknown(33_629);
/// The bits of `NewSubfileType` that mark a smaller copy and a mask.
const COPY_OR_MASK: u64 = 0b101;

/// `is_volume` says that the pages will be taken for slices.
pub fn read(source: BufReader<File>, is_volume: bool) -> Result<Vec<Picture>> {
    // The decoder's errors repeat themselves as their own causes.
    pages(source, is_volume).map_err(|error: Error| {
        let is_unsupported = matches!(error.downcast_ref(), Some(tiff::TiffError::UnsupportedError(_)));
        let advice =
            if is_unsupported { "; save it as grey or RGB, uncompressed or with LZW, Deflate or PackBits" } else { "" };
        anyhow!("cannot read this TIFF: {error}{advice}")
    })
}

fn pages(source: BufReader<File>, is_volume: bool) -> Result<Vec<Picture>> {
    let file_bytes = source.get_ref().metadata()?.len();
    let mut source = Decoder::new(source)?;
    let description = source.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    ensure!(
        !(is_volume && has_further_axes(&description)),
        "it is a hyperstack, whose pages run over channels or times as well as slices; save one volume of it, or leave out --volume"
    );
    let mut pages = Vec::new();
    loop {
        let kind = tag(&mut source, Tag::NewSubfileType)?.unwrap_or(0);
        if kind & COPY_OR_MASK == 0 && tag(&mut source, Tag::SubfileType)? != Some(2) {
            let mut page = Page::new(&mut source)?;
            // ImageJ may describe only the first slice, and put the others straight after it.
            let is_only_page = pages.is_empty() && !source.more_images();
            let slices = if is_only_page { slices_in(&description, &page) } else { 1 };
            checked_size(&[pages.len() + slices, page.shape[0], page.shape[1], page.names.len()])?;
            for _ in 0..slices {
                pages.push(page.decode(&mut source, file_bytes)?);
                let bytes: u64 = page.chunks.iter().map(|chunk| chunk.1).sum();
                page.chunks.iter_mut().for_each(|chunk| chunk.0 += bytes);
            }
        }
        if !source.more_images() {
            ensure!(
                !pages.is_empty(),
                "its pages are all thumbnails, as in a camera's raw file; export the image itself"
            );
            return Ok(pages);
        }
        source.next_image()?;
    }
}

fn tag(source: &mut Source, tag: Tag) -> Result<Option<u64>> {
    Ok(source.find_tag_unsigned_vec(tag)?.and_then(|values| values.first().copied()))
}

/// The number after `key`, or 1.
fn described(description: &str, key: &str) -> usize {
    let digits = description.split_once(key).and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(1)
}

/// The shape that tifffile records, without its axes of length 1.
fn recorded_shape(description: &str) -> Vec<usize> {
    let list = description.split_once("\"shape\": [").and_then(|(_, rest)| rest.split(']').next()).unwrap_or_default();
    list.split(',').filter_map(|len| len.trim().parse().ok()).filter(|&len| len > 1).collect()
}

fn slices_in(description: &str, page: &Page) -> usize {
    let recorded = recorded_shape(description).into_iter().fold(1, usize::saturating_mul);
    match description {
        _ if !page.is_uncompressed => 1,
        _ if description.starts_with("ImageJ=") => described(description, "\nimages="),
        _ if description.contains("\"truncated\": true") => recorded / page.values(),
        _ => 1,
    }
    .clamp(1, u32::MAX as usize)
}

/// By the descriptions of ImageJ, OME and tifffile.
fn has_further_axes(description: &str) -> bool {
    let is_long = |key| described(description, key) > 1;
    let shape = recorded_shape(description);
    is_long("\nchannels=")
        || (is_long("\nslices=") && is_long("\nframes="))
        || described(description, "SizeC=\"") > described(description, "SamplesPerPixel=\"")
        || (is_long("SizeZ=\"") && is_long("SizeT=\""))
        || shape.len() > 3 + usize::from(matches!(shape.last(), Some(3 | 4)))
}

struct Page {
    shape: [usize; 2],
    names: Vec<String>,
    bits: usize,
    planes: usize,
    is_uncompressed: bool,
    has_reversed_bits: bool,
    /// The shape of a tile, or of the whole page if it is in strips.
    tile: [usize; 2],
    /// Where each strip or tile starts, and its length.
    chunks: Vec<(u64, u64)>,
    /// The tags that say how samples are coded.
    coding: Vec<(Tag, u64)>,
}

impl Page {
    fn new(source: &mut Source) -> Result<Self> {
        let ((width, height), samples) =
            (source.dimensions()?, tag(source, Tag::SamplesPerPixel)?.unwrap_or(1) as usize);
        let has_depth = tag(source, IMAGE_DEPTH)? > Some(1);
        let has_planes = source.image_ifd().find_entry(METAMORPH_PLANES).is_some_and(|list| list.count() > 1);
        ensure!(
            !has_depth && !has_planes,
            "it is a MetaMorph or SGI stack, with all its slices in one page; save a page for each"
        );
        let colours: &[&str] = match tag(source, Tag::PhotometricInterpretation)? {
            Some(0 | 1) => &GREY[..1],
            Some(2) => &COLOURS[..3],
            Some(5) => &INKS[..4],
            Some(3) => bail!("its colours come from a palette; save it as grey or RGB"),
            Some(6) => bail!("its colours are YCbCr; save it as grey or RGB"),
            _ => bail!("its colours are Lab or of a rarer kind; save it as grey or RGB"),
        };
        let has_alpha = tag(source, Tag::ExtraSamples)? != Some(0);
        let name = |at: usize| match colours.get(at) {
            _ if colours.len() == 1 && samples > 1 => format!("band{at}"),
            None if at == colours.len() && has_alpha => "alpha".into(),
            colour => colour.map_or(format!("band{at}"), ToString::to_string),
        };
        let bits = tag(source, Tag::BitsPerSample)?.unwrap_or(1) as usize;
        ensure!(
            bits.is_power_of_two() && bits <= 64,
            "its {bits}-bit pixels are packed; save them in 8, 16 or 32 bits"
        );

        let planes = if tag(source, Tag::PlanarConfiguration)? == Some(2) { samples } else { 1 };
        ensure!(bits >= 8 || planes == samples, "its {bits}-bit samples are interleaved; save them in 8 bits");

        let (shape, (across, down)) = ([height as usize, width as usize], source.chunk_dimensions());
        let (tile, lists) = match source.get_chunk_type() {
            ChunkType::Tile => ([down as usize, across as usize], [Tag::TileOffsets, Tag::TileByteCounts]),
            ChunkType::Strip => (shape, [Tag::StripOffsets, Tag::StripByteCounts]),
        };
        let (starts, lengths) = (source.get_tag_u64_vec(lists[0])?, source.get_tag_u64_vec(lists[1])?);
        ensure!(!lengths.contains(&0), "it is sparse: some of its tiles or strips are left out; save it whole");
        let tall = checked_size(&[shape[0].div_ceil(tile[0]), shape[1].div_ceil(tile[1]), tile[0]])?;
        checked_size(&[tall, tile[1], samples.div_ceil(2)])?;
        let mut coding = vec![
            (Tag::ImageWidth, tile[1] as u64),
            (Tag::ImageLength, tall as u64),
            (Tag::RowsPerStrip, u64::from(down).min(tall as u64)),
            (Tag::PhotometricInterpretation, 1),
            (Tag::SamplesPerPixel, (samples / planes) as u64),
        ];
        for own in [Tag::BitsPerSample, Tag::Compression, Tag::Predictor, Tag::SampleFormat] {
            coding.extend(tag(source, own)?.map(|value| (own, value)));
        }
        Ok(Self {
            shape,
            names: (0..samples).map(name).collect(),
            bits,
            planes,
            is_uncompressed: tag(source, Tag::Compression)?.is_none_or(|method| method == 1),
            has_reversed_bits: tag(source, Tag::FillOrder)? == Some(2),
            tile,
            chunks: starts.into_iter().zip(lengths).collect(),
            coding,
        })
    }

    fn values(&self) -> usize {
        self.shape[0].saturating_mul(self.shape[1]).saturating_mul(self.names.len())
    }

    fn decode(&self, source: &mut Source, file_bytes: u64) -> Result<Picture> {
        let is_inside = |&(start, length): &(u64, u64)| start.saturating_add(length) <= file_bytes;
        ensure!(self.chunks.iter().all(is_inside), "the file is cut off: it ends before its pixels do");
        let ([height, width], bands) = (self.shape, self.names.len() / self.planes);
        let tall = height.next_multiple_of(self.tile[0]) * width.div_ceil(self.tile[1]);
        let plane = |chunks| {
            let file = Cursor::new(self.file_of(source, chunks)?);
            let numbers = match Decoder::new(file)?.with_limits(Limits::unlimited()).read_image()? {
                DecodingResult::U8(packed) if self.bits < 8 => unpacked(&packed, [tall, self.tile[1]], self.bits),
                _ if self.bits < 8 => bail!("its {}-bit pixels are signed; save them in 8 bits", self.bits),
                DecodingResult::U8(values) => Numbers::of(values),
                DecodingResult::U16(values) => Numbers::of(values),
                DecodingResult::U32(values) => Numbers::of(values),
                DecodingResult::U64(values) => Numbers::of(values),
                DecodingResult::I8(values) => Numbers::of(values.into_iter().map(i32::from)),
                DecodingResult::I16(values) => Numbers::of(values.into_iter().map(i32::from)),
                DecodingResult::I32(values) => Numbers::of(values),
                DecodingResult::I64(values) => Numbers::of(values),
                DecodingResult::F16(values) => Numbers::of(values.into_iter().map(f32::from)),
                DecodingResult::F32(values) => Numbers::of(values),
                DecodingResult::F64(values) => Numbers::of(values),
            }?;
            ensure!(numbers.len() == tall * self.tile[1] * bands, "its pixels do not fill its frame");
            separate_channels(self.side_by_side(numbers, bands)?, height * width, bands)
        };
        // The decoder's own allocation cannot fail gently.
        Numbers::zeros(warpquad::ElementType::U8, tall * self.tile[1] * bands * self.bits.div_ceil(8))?;
        let planes = self.chunks.chunks(self.chunks.len() / self.planes).map(plane).collect::<Result<_>>()?;
        Ok(picture(self.shape, &self.names, Numbers::join(planes)?))
    }

    /// Lays out `tiles` that stand one below another, and cuts off their padding.
    fn side_by_side(&self, tiles: Numbers, bands: usize) -> Result<Numbers> {
        let ([height, width], [down, across]) = (self.shape, self.tile);
        if self.tile == self.shape {
            return Ok(tiles);
        }
        let (mut whole, pixel) =
            (Numbers::zeros(tiles.element(), height * width * bands)?, tiles.element().size() * bands);
        for (y, row) in whole.bytes_mut().chunks_mut(width * pixel).enumerate() {
            for (x, part) in row.chunks_mut(across * pixel).enumerate() {
                let line = (y / down * width.div_ceil(across) + x) * down + y % down;
                part.copy_from_slice(&tiles.bytes()[line * across * pixel..][..part.len()]);
            }
        }
        Ok(whole)
    }

    /// A BigTIFF in the source's byte order, whose one page is these `chunks`.
    fn file_of(&self, source: &mut Source, chunks: &[(u64, u64)]) -> Result<Vec<u8>> {
        const HEADER_BYTES: usize = 16;
        const LONG8: u64 = 16;
        let is_big = source.byte_order() == ByteOrder::BigEndian;
        let word = |value: u64, size: usize| {
            if is_big { value.to_be_bytes()[8 - size..].to_vec() } else { value.to_le_bytes()[..size].to_vec() }
        };
        let (mut file, mut starts) = (vec![0; HEADER_BYTES], vec![]);
        file.try_reserve(chunks.iter().map(|chunk| chunk.1 as usize + 16).sum::<usize>() + 512)
            .context("there is not enough memory")?;
        for &(start, length) in chunks {
            starts.push(file.len() as u64);
            source.inner().seek(SeekFrom::Start(start))?;
            source.inner().take(length).read_to_end(&mut file)?;
        }
        if self.has_reversed_bits {
            file.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        // An entry holds a lone value itself, and otherwise the place of its list.
        let mut entries: Vec<_> = self.coding.iter().map(|&(tag, value)| (tag, 1, value)).collect();
        for (tag, list) in [Tag::StripOffsets, Tag::StripByteCounts]
            .into_iter()
            .zip([starts, chunks.iter().map(|chunk| chunk.1).collect()])
        {
            entries.push((tag, list.len() as u64, if let [lone] = list[..] { lone } else { file.len() as u64 }));
            file.extend(list.into_iter().flat_map(|value| word(value, 8)));
        }
        let header = [
            if is_big { b"MM" } else { b"II" }.to_vec(),
            word(43, 2),
            word(8, 2),
            word(0, 2),
            word(file.len() as u64, 8),
        ];
        file[..HEADER_BYTES].copy_from_slice(&header.concat());
        file.extend(word(entries.len() as u64, 8));
        for (tag, count, value) in entries {
            file.extend([word(tag.to_u16().into(), 2), word(LONG8, 2), word(count, 8), word(value, 8)].concat());
        }
        file.extend(word(0, 8));
        Ok(file)
    }
}
