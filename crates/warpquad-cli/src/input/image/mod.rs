//! Images from files and folders, streamed as stacks of one shape. Pixels keep their type and their values.

mod formats;
mod tiff;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpquad::with_element_type;

use super::{
    names::{Form, Wanted},
    page::PageColumn,
    paging::Paging,
    shape::{channels_in, checked_size},
    table::Table,
};
use crate::{
    naming::{ending, label},
    numbers::Numbers,
    options::Dialect,
    tell,
};

const ENDINGS: [&str; 8] = ["png", "tif", "tiff", "jpg", "jpeg", "npy", "csv", "tsv"];
pub const COLOURS: [&str; 4] = ["red", "green", "blue", "alpha"];

/// Images of one shape, one after another.
pub struct Stack {
    pub shape: Vec<usize>,
    /// Each image's file, then any page or channel: `a.png`, `a.png:red`, `b.tif:7`.
    pub names: Vec<String>,
    pub pixels: Numbers,
}

/// One picture of a file, with its channels one after another.
struct Picture {
    shape: Vec<usize>,
    /// A lone channel has an empty name.
    channels: Vec<String>,
    pixels: Numbers,
}

/// The paths, with each folder replaced by the images in it, in order of name.
pub fn expand_folders(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut found: Vec<PathBuf> = entries.with_context(|| label(path))?;
        found.retain(|file| {
            ENDINGS.contains(&&*ending(file)) && file.file_name().is_some_and(|name| name.as_encoded_bytes()[0] != b'.')
        });
        ensure!(!found.is_empty(), "{}: no file in this folder ends in .{}", label(path), ENDINGS.join(", ."));
        found.sort();
        files.append(&mut found);
    }
    Ok(files)
}

/// Calls `take` on every image of `axes` axes in the files, in order, with how many files are finished.
/// Each thread decodes one file at a time; a `.npy` streams.
pub fn for_each_stack(
    files: &[PathBuf],
    (axes, dialect): (usize, Dialect),
    mut take: impl FnMut(Stack, usize) -> Result<()>,
) -> Result<()> {
    let is_npy = |path: &PathBuf| ending(path) == "npy" || path == "-";
    let mut done = 0;
    for same in
        files.chunk_by(|a, b| !is_npy(a) && !is_npy(b)).flat_map(|same| same.chunks(rayon::current_num_threads()))
    {
        if is_npy(&same[0]) {
            stream_npy(&same[0], axes, |stack| take(stack, done))?;
        } else {
            let decoded: Vec<_> = same.par_iter().map(|path| decode(path, axes, dialect)).collect();
            decoded.into_iter().try_for_each(|stacks| stacks?.into_iter().try_for_each(|stack| take(stack, done)))?;
        }
        done += same.len();
    }
    Ok(())
}

fn name(path: &Path, page: Option<usize>, channel: &str) -> String {
    let parts = [label(path), page.map(|page| page.to_string()).unwrap_or_default(), channel.into()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(":")
}

fn decode(path: &Path, axes: usize, dialect: Dialect) -> Result<Vec<Stack>> {
    let mut pictures = match formats::read(path, axes == 3).with_context(|| label(path))? {
        Some(pictures) => pictures,
        None => vec![text(path, dialect)?],
    };
    if axes == 3 {
        pictures = vec![volume(&pictures).with_context(|| label(path))?];
    }
    let has_pages = pictures.len() > 1;
    let stack = |(page, Picture { shape, channels, pixels }): (usize, Picture)| Stack {
        shape,
        names: channels.iter().map(|channel| name(path, has_pages.then_some(page), channel)).collect(),
        pixels,
    };
    Ok(pictures.into_iter().enumerate().map(stack).collect())
}

fn text(path: &Path, dialect: Dialect) -> Result<Picture> {
    let (pixels, shape) = Table::open(path, &Wanted::of(Form::Pixels, dialect))?.into_column()?;
    checked_size(&shape).with_context(|| label(path))?;
    let first_row = &pixels.values::<f64>()[..shape[1]];
    if dialect.header.is_none() && shape[1] > 2 && first_row.iter().zip(0..).all(|(&value, at)| value == f64::from(at))
    {
        tell(format_args!(
            "note: {} starts with the row 0, 1, 2..., which is read as pixels; if it is a header, give --header yes",
            path.display()
        ));
    }
    Ok(Picture { shape, channels: vec![String::new()], pixels })
}

/// Pages as the slices of one volume.
fn volume(pages: &[Picture]) -> Result<Picture> {
    let Picture { shape, channels, pixels } = &pages[0];
    let is_alike =
        |page: &Picture| (&page.shape, &page.channels, page.pixels.element()) == (shape, channels, pixels.element());
    ensure!(pages.iter().all(is_alike), "its pages differ in size or type, so they make no volume");
    let mut whole = Numbers::zeros(pixels.element(), pixels.len() * pages.len())?;
    let plane = pixels.bytes().len() / channels.len();
    for (at, to) in whole.bytes_mut().chunks_mut(plane).enumerate() {
        to.copy_from_slice(&pages[at % pages.len()].pixels.bytes()[at / pages.len() * plane..][..plane]);
    }
    Ok(Picture { shape: [&[pages.len()], &shape[..]].concat(), channels: channels.clone(), pixels: whole })
}

/// Images of `size` pixels whose channels alternate, with each channel made an image of its own.
fn separate_channels(mixed: Numbers, size: usize, channels: usize) -> Result<Numbers> {
    if channels == 1 {
        return Ok(mixed);
    }
    let mut apart = Numbers::zeros(mixed.element(), mixed.len())?;
    with_element_type!(mixed.element(), T => {
        for (plane, to) in apart.values_mut::<T>().chunks_mut(size).enumerate() {
            let from = &mixed.values::<T>()[plane / channels * size * channels + plane % channels..];
            to.iter_mut().zip(from.iter().step_by(channels)).for_each(|(to, from)| *to = *from);
        }
    });
    Ok(apart)
}

fn stream_npy(path: &Path, axes: usize, mut take: impl FnMut(Stack) -> Result<()>) -> Result<()> {
    let wanted = Wanted { paging: Paging::Images { axes }, ..Wanted::of(Form::Pixels, Dialect::default()) };
    let mut table = Table::open(path, &wanted)?;
    let mut shape = table.shape();
    let channels = channels_in(&shape, axes)
        .inspect(|_| shape.truncate(shape.len() - 1))
        .map_or(&[""][..], |count| &COLOURS[..count]);
    let (is_stack, shape) = (shape.len() > axes, &shape[shape.len() - axes..]);
    let size: usize = shape.iter().product();
    while let Some(mut page) = table.next_page()? {
        let PageColumn::Numbers(pixels) = page.columns.swap_remove(table.wanted[0]) else {
            unreachable!("it is wanted")
        };
        let planes = page.first / size..(page.first + page.len) / size;
        let names = planes
            .map(|plane| name(path, is_stack.then_some(plane / channels.len()), channels[plane % channels.len()]));
        take(Stack {
            shape: shape.into(),
            names: names.collect(),
            pixels: separate_channels(pixels, size, channels.len())?,
        })?;
    }
    Ok(())
}
