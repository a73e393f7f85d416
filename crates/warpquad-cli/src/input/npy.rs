//! Reads `.npy`: a plain array as one column, a structured array as named columns.

use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};
use warpquad::ElementType;

use super::{
    names::{Form, Wanted, claim},
    page::{Opened, Page, PageColumn, Stream},
    text::PAGE_BYTES,
};
use crate::numbers::{Numbers, zeros};

const MAGIC: &[u8] = b"\x93NUMPY";
const MOST_HEADER_BYTES: u32 = 1 << 20;

/// One value in each record of the file.
struct Field {
    offset: usize,
    size: usize,
    kind: TypeChar,
    swapped: bool,
    /// Narrow signed integers and float16 are widened. Text has none.
    element: Option<ElementType>,
}

impl Field {
    fn new(kind: &TypeStr, offset: usize) -> Result<Self> {
        let size = kind.num_bytes().unwrap_or(0);
        let element = match (kind.type_char(), size) {
            (TypeChar::Float, 2 | 4) => Some(ElementType::F32),
            (TypeChar::Float, 8) => Some(ElementType::F64),
            (TypeChar::Int, 1 | 2 | 4) => Some(ElementType::I32),
            (TypeChar::Int, 8) => Some(ElementType::I64),
            (TypeChar::Uint | TypeChar::Bool, 1) => Some(ElementType::U8),
            (TypeChar::Uint, 2) => Some(ElementType::U16),
            (TypeChar::Uint, 4) => Some(ElementType::U32),
            (TypeChar::Uint, 8) => Some(ElementType::U64),
            (TypeChar::UnicodeStr | TypeChar::ByteStr, 1..=65_536) => None,
            (other, _) => {
                let name = match other {
                    TypeChar::Complex => "complex numbers",
                    TypeChar::Float => "long doubles",
                    TypeChar::DateTime | TypeChar::TimeDelta => "dates or times",
                    TypeChar::Object => "Python objects",
                    _ => "raw bytes",
                };
                bail!(
                    "it holds {name}, and the type `{kind}` cannot be read; save floats of up to 64 bits, or integers"
                )
            }
        };
        let swapped = ![Endianness::Irrelevant, Endianness::of_machine()].contains(&kind.endianness());
        Ok(Self { offset, size, kind: kind.type_char(), swapped, element })
    }

    fn numbers<'a>(&self, element: ElementType, records: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Numbers> {
        let mut numbers = Numbers::zeros(element, records.len())?;
        for (to, record) in numbers.bytes_mut().chunks_exact_mut(element.size()).zip(records) {
            let value = &mut [0; 8][..self.size];
            value.copy_from_slice(&record[self.offset..][..self.size]);
            if self.swapped {
                value.reverse();
            }
            match (self.kind, &*value) {
                (TypeChar::Int, &[a]) => to.copy_from_slice(&i32::from(a as i8).to_ne_bytes()),
                (TypeChar::Int, &[a, b]) => to.copy_from_slice(&i32::from(i16::from_ne_bytes([a, b])).to_ne_bytes()),
                (TypeChar::Float, &[a, b]) => {
                    to.copy_from_slice(&half::f16::from_ne_bytes([a, b]).to_f32().to_ne_bytes())
                }
                _ => to.copy_from_slice(value),
            }
        }
        Ok(numbers)
    }

    fn text(&self, record: &[u8]) -> Result<String> {
        let bytes = &record[self.offset..][..self.size];
        let code = |word: &[u8; 4]| {
            if self.swapped { u32::from_ne_bytes(*word).swap_bytes() } else { u32::from_ne_bytes(*word) }
        };
        let text = match self.kind {
            TypeChar::UnicodeStr => bytes.as_chunks().0.iter().map(|word| char::from_u32(code(word))).collect(),
            _ => String::from_utf8(bytes.into()).ok(),
        };
        Ok(text.context("a text in it is not Unicode")?.trim_end_matches('\0').into())
    }
}

/// The header, and how many bytes it took.
fn read_header(stream: &mut Stream) -> Result<(NpyHeader, usize)> {
    let cut_off = |_| anyhow!("the file is cut off inside its header");
    let mut start = [0; 12];
    stream.read_exact(&mut start).map_err(cut_off)?;
    ensure!(start.starts_with(MAGIC), "this is not a .npy file");
    let (length, before) = match start[6] {
        1 => (u16::from_le_bytes([start[8], start[9]]).into(), 10),
        2 | 3 => (u32::from_le_bytes([start[8], start[9], start[10], start[11]]), 12),
        version => bail!("it is of version {version} of the .npy format, and only 1 to 3 can be read"),
    };
    ensure!((2..=MOST_HEADER_BYTES).contains(&length), "its header is damaged: it claims {length} bytes");
    let mut bytes = start.to_vec();
    bytes.resize(before + length as usize, 0);
    stream.read_exact(&mut bytes[start.len()..]).map_err(cut_off)?;
    // The parser's time doubles with each level of brackets, and no array that we can read has many.
    let step = |byte: &u8| i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
    let deepest =
        bytes[before..].iter().fold((0, 0), |(depth, most), byte| ((depth + step(byte)).max(0), depth.max(most))).1;
    // Versions 1 and 2 are Latin-1, which the parser takes only when recast as version 3, in UTF-8.
    let text = &bytes[before..];
    let text = if start[6] < 3 {
        let text: String = text.iter().map(|&byte| char::from(byte)).collect();
        // Python 2 could write a length as `3L`.
        let (start, shape) = text.split_at(text.rfind("'shape'").unwrap_or(text.len()));
        [start, &shape.replace("L,", ",").replace("L)", ")")].concat().into_bytes()
    } else {
        text.into()
    };
    let recast = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), &text].concat();
    let header = (deepest <= 6).then(|| NpyHeader::from_reader(&recast[..]).ok()).flatten();
    let header = header.context("its header is damaged, or names an unknown type")?;
    Ok((header, bytes.len()))
}

pub fn open(mut stream: Stream, file_bytes: Option<u64>, wanted: &Wanted) -> Result<Opened> {
    let (header, header_bytes) = read_header(&mut stream)?;
    let (mut fields, mut names, mut record_bytes) = (Vec::new(), Vec::new(), 0);
    let places = match header.dtype() {
        DType::Plain(kind) => {
            fields.push(Field::new(&kind, 0)?);
            record_bytes = fields[0].size;
            names.push(if wanted.form == Form::Table { wanted.name_for_unnamed()? } else { "array".into() });
            vec![0]
        }
        DType::Record(_) if wanted.form != Form::Table => bail!("it has named fields, and a plain array is needed"),
        DType::Record(parts) => {
            for part in parts {
                let DType::Plain(kind) = &part.dtype else { bail!("field `{}` holds more than one value", part.name) };
                // Padding has no name.
                if !part.name.is_empty() {
                    fields.push(Field::new(kind, record_bytes).with_context(|| format!("field `{}`", part.name))?);
                    names.push(part.name);
                }
                record_bytes = record_bytes.saturating_add(kind.num_bytes().unwrap_or(usize::MAX));
            }
            claim(&wanted.names, wanted.any_name, &mut names)?
        }
        DType::Array(..) => bail!("its elements are arrays themselves"),
    };
    if let Some(&at) = places.iter().find(|&&at| fields[at].element.is_none()) {
        bail!("`{}` holds text, not numbers", names[at]);
    }
    ensure!(
        (1..=PAGE_BYTES).contains(&record_bytes),
        "its records have {record_bytes} bytes; the limit is {PAGE_BYTES}"
    );

    let shape: Vec<usize> = header.shape().iter().map(|&len| len as usize).collect();
    let bound = shape.iter().fold(1usize, |rows, &len| rows.saturating_mul(len.max(1)));
    wanted.check_count(bound)?;
    let rows: usize = shape.iter().product();
    let multiple = wanted.paging.multiple(Some(&shape))?;
    let cut_off = move || anyhow!("the file is cut off: it ends before the {rows} values that its header promises");
    if file_bytes.is_some_and(|bytes| bytes < (header_bytes + rows * record_bytes) as u64) {
        return Err(cut_off());
    }
    if header.order() == Order::Fortran && shape.iter().filter(|&&len| len > 1).count() > 1 {
        let mut stored = Vec::new();
        stream.take((rows * record_bytes) as u64).read_to_end(&mut stored)?;
        ensure!(stored.len() == rows * record_bytes, cut_off());
        stream = Box::new(Cursor::new(in_row_order(&stored, &shape, record_bytes)?));
    }

    let page_rows = (PAGE_BYTES / record_bytes / multiple).max(1) * multiple;
    let mut left = rows;
    let next_page = move || {
        let len = left.min(page_rows);
        left -= len;
        read_page(&mut stream, &fields, record_bytes, len).map_err(|error| match error.downcast_ref::<io::Error>() {
            Some(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => cut_off(),
            _ => error,
        })
    };
    Ok(Opened { names, wanted: places, shape: Some(shape), width: None, next_page: Box::new(next_page) })
}

fn read_page(stream: &mut Stream, fields: &[Field], record_bytes: usize, len: usize) -> Result<Page> {
    let mut page = Page { len, ..Page::default() };
    if let [Field { element: Some(element), swapped: false, size, .. }] = *fields
        && [record_bytes, size] == [element.size(); 2]
    {
        let mut numbers = Numbers::zeros(element, len)?;
        stream.read_exact(numbers.bytes_mut())?;
        page.columns.push(PageColumn::Numbers(numbers));
        return Ok(page);
    }
    let mut bytes = Vec::new();
    if stream.take((len * record_bytes) as u64).read_to_end(&mut bytes)? < len * record_bytes {
        bail!(io::Error::from(io::ErrorKind::UnexpectedEof));
    }
    let mut texts = Vec::new();
    for field in fields {
        page.columns.push(match field.element {
            Some(element) => PageColumn::Numbers(field.numbers(element, bytes.chunks_exact(record_bytes))?),
            None => PageColumn::Text(texts.len()),
        });
        texts.extend(field.element.is_none().then_some(field));
    }
    for record in bytes.chunks_exact(record_bytes).filter(|_| !texts.is_empty()) {
        let cells = texts.iter().map(|field| field.text(record)).collect::<Result<Vec<_>>>()?;
        page.cells.push(0, &cells.into(), texts.len());
    }
    Ok(page)
}

/// Records stored with the first axis fastest, rearranged with the last axis fastest.
fn in_row_order(stored: &[u8], shape: &[usize], record_bytes: usize) -> Result<Vec<u8>> {
    let mut ordered = zeros(stored.len())?;
    for (index, record) in ordered.chunks_exact_mut(record_bytes).enumerate() {
        let (_, place) =
            shape.iter().rev().fold((index, 0), |(rest, place), len| (rest / len, place * len + rest % len));
        record.copy_from_slice(&stored[place * record_bytes..][..record_bytes]);
    }
    Ok(ordered)
}
