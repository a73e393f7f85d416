//! A table of any format, read a page at a time and one page ahead.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::{
        Mutex,
        mpsc::{self, Receiver},
    },
    thread,
};

use anyhow::{Context, Result, bail};
use warpquad::ElementType;

use super::{
    names::Wanted,
    npy,
    page::{Opened, Page, PageColumn, Stream},
    text,
};
use crate::{
    formats::{Format, TELLING_BYTES},
    naming::{ending, label},
    numbers::Numbers,
};

pub struct Table {
    pub label: String,
    pub names: Vec<String>,
    pub wanted: Vec<usize>,
    /// The type of each wanted column on the first page.
    pub first_elements: Vec<ElementType>,
    pub expected_rows: Option<usize>,
    needs: Wanted,
    shape: Option<Vec<usize>>,
    width: Option<usize>,
    rows_read: usize,
    has_one_page: bool,
    first_page: Option<Page>,
    /// The lock only lets threads share the names while they print.
    pages: Mutex<Receiver<Result<Page>>>,
}

impl Table {
    pub fn open(path: &Path, wanted: &Wanted) -> Result<Self> {
        Self::read_start(path, wanted).with_context(|| label(path))
    }

    fn read_start(path: &Path, wanted: &Wanted) -> Result<Self> {
        let (mut stream, file_bytes): (Stream, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let about = file.metadata()?;
            (Box::new(file), about.is_file().then_some(about.len()))
        };
        let mut start = Vec::new();
        stream.by_ref().take(TELLING_BYTES).read_to_end(&mut start)?;
        let format = Format::of_start(&start, path);
        format.check_readable(path)?;
        let stream = Box::new(io::Cursor::new(start).chain(stream));
        let Opened { names, wanted: places, shape, width, mut next_page } = match format {
            _ if format.is_picture() => bail!("this is {}, but CSV, TSV or .npy is needed", format.name()),
            Format::Text if ending(path) != "npy" => text::open(stream, wanted)?,
            _ => npy::open(stream, file_bytes, wanted)?,
        };

        let page = next_page()?;
        let first_elements = places.iter().map(|&at| page.numbers(at).element()).collect();
        let expected_rows = match &shape {
            Some(shape) => Some(shape.iter().product()),
            None if page.is_last => Some(page.len),
            None => {
                file_bytes.map(|bytes| (bytes as f64 / page.cells.source_bytes() as f64 * page.len as f64) as usize)
            }
        };
        let (sender, pages) = mpsc::sync_channel(0);
        if page.is_last {
            drop(sender);
        } else {
            thread::Builder::new().spawn(move || while sender.send(next_page()).is_ok() {})?;
        }
        Ok(Self {
            label: label(path),
            names,
            wanted: places,
            needs: wanted.clone(),
            width,
            first_elements,
            expected_rows,
            shape,
            rows_read: page.len,
            has_one_page: page.is_last,
            first_page: Some(page),
            pages: pages.into(),
        })
    }

    pub fn next_page(&mut self) -> Result<Option<Page>> {
        let page = match self.first_page.take() {
            Some(page) => page,
            None => {
                let received = self.pages.get_mut().expect("it is never locked").recv();
                let received = if self.has_one_page { Ok(Page::default()) } else { received? };
                let page = Page { first: self.rows_read, ..received.with_context(|| self.label.clone())? };
                self.rows_read += page.len;
                self.needs.check_count(self.rows_read).with_context(|| self.label.clone())?;
                page
            }
        };
        Ok(Some(page).filter(|page| page.len > 0))
    }

    /// Whether `rows_known` is already the whole length.
    pub fn is_counted(&self) -> bool {
        self.shape.is_some() || self.first_page.as_ref().is_some_and(|page| page.is_last)
    }

    pub fn rows_known(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn shape(&self) -> Vec<usize> {
        let of_text = || self.width.map_or(vec![self.rows_read], |width| vec![self.rows_read / width, width]);
        self.shape.clone().unwrap_or_else(of_text)
    }

    pub fn is_array(&self) -> bool {
        self.shape.is_some()
    }

    /// All of the first wanted column, with its shape.
    pub fn into_column(mut self) -> Result<(Numbers, Vec<usize>)> {
        let mut parts = Vec::new();
        while let Some(mut page) = self.next_page()? {
            if let PageColumn::Numbers(numbers) = page.columns.swap_remove(self.wanted[0]) {
                parts.push(numbers);
            }
        }
        Ok((Numbers::join(parts)?, self.shape()))
    }
}
