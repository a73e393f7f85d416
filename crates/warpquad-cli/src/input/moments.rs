//! Reads moments back, in any form that `warpquad moments` writes.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result, bail, ensure};
use warpquad::{Element, MAX_ORDER, with_element_type};

use super::{
    names::{Form, Wanted},
    page::{Page, PageColumn},
    shape::checked_size,
    table::Table,
    text::cell,
};
use crate::{
    naming::label,
    numbers::{Numbers, zeros},
    options::{DecimalMark, Dialect},
};

pub const ORDER_NAMES: [&str; 3] = ["p", "q", "r"];

/// The name of a moment's column with `--wide`.
pub fn wide_name(orders: &[usize]) -> String {
    format!("m{}", orders.iter().map(usize::to_string).collect::<Vec<_>>().join("_"))
}

/// The place of each index in an array of `shape`, with the last axis fastest.
fn flat_index(indices: &[usize], shape: &[usize]) -> usize {
    indices.iter().zip(shape).fold(0, |flat, (index, len)| flat * len + index)
}

pub fn indices_of(flat: usize, shape: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.len()).map(move |axis| flat / shape[axis + 1..].iter().product::<usize>() % shape[axis])
}

/// Where the elements of the corner `part` lie in an array of shape `whole`.
pub fn corner_places(part: &[usize], whole: &[usize]) -> Vec<usize> {
    (0..part.iter().product()).map(|at| flat_index(&indices_of(at, part).collect::<Vec<_>>(), whole)).collect()
}

pub struct MomentSets {
    pub names: Vec<String>,
    /// One more than each axis's highest order.
    pub shape: Vec<usize>,
    /// A set for each image. A moment that the file leaves out is 0.
    pub values: Vec<f64>,
    /// Which it gives, unless that is all.
    is_given: Option<Vec<bool>>,
}

/// An image's number, a moment's orders, and its value.
type Entry = (usize, [usize; 3], f64);

impl MomentSets {
    pub fn read(path: &Path, axes: usize, dialect: Dialect) -> Result<Self> {
        let names = ORDER_NAMES[..axes].iter().chain(&["value"]).map(|name| name.to_string()).collect();
        let wanted =
            Wanted { names, other_names: vec![wide_name(&vec![0; axes])], ..Wanted::of(Form::Moments, dialect) };
        let table = Table::open(path, &wanted)?;
        if !table.is_array() {
            return Self::of_table(table, axes).with_context(|| label(path));
        }
        let (numbers, shape) = table.into_column()?;
        Self::of_array(&numbers, &shape, axes).with_context(|| label(path))
    }

    fn of_array(numbers: &Numbers, shape: &[usize], axes: usize) -> Result<Self> {
        ensure!(shape.len() >= axes, "moments need {axes} axes, but the array has the shape {shape:?}");
        let (shape, values) = (shape[shape.len() - axes..].to_vec(), numbers.to_f64()?);
        ensure!(
            shape.iter().all(|&len| len == shape[0]),
            "its last axes are {shape:?} and not all N + 1; was it saved with --wide?"
        );
        ensure!(values.iter().all(|value| value.is_finite()), "a moment is not finite");
        let names = (0..values.len() / checked_size(&shape)?).map(|at| at.to_string()).collect();
        Ok(Self { names, shape, values, is_given: None })
    }

    fn of_table(mut table: Table, axes: usize) -> Result<Self> {
        ensure!(
            axes == 3 || !table.names.iter().any(|name| name.eq_ignore_ascii_case("r")),
            "these are a volume's moments; give --size WxHxD"
        );
        let image_column = table.names.iter().position(|name| name.eq_ignore_ascii_case("image"));
        let wide: Vec<_> =
            (0..).zip(&table.names).filter_map(|(at, name)| Some((at, wide_orders(name, axes)?))).collect();
        let (mut names, mut numbers, mut entries) = (Vec::new(), HashMap::new(), Vec::<Entry>::new());
        while let Some(page) = table.next_page()? {
            for (row, line) in page.cells.lines.iter().enumerate() {
                let name = image_column.map_or(&b""[..], |at| page.cells.get(row, at));
                let image = *numbers.entry(name.to_vec()).or_insert_with(|| {
                    names.push(String::from_utf8_lossy(name).into_owned());
                    names.len() - 1
                });
                let number = |at: usize| {
                    finite(&page, row, at)
                        .with_context(|| format!("line {line}: `{}` is not a finite number", table.names[at]))
                };
                if table.wanted.len() == 1 {
                    wide.iter()
                        .try_for_each(|&(at, orders)| number(at).map(|value| entries.push((image, orders, value))))?;
                    continue;
                }
                let mut orders = [0; 3];
                for (order, &at) in orders.iter_mut().zip(&table.wanted[..axes]) {
                    *order = number(at)? as usize;
                    ensure!(
                        *order as f64 == number(at)? && *order <= MAX_ORDER,
                        "line {line}: an order is a whole number from 0 to {MAX_ORDER}"
                    );
                }
                entries.push((image, orders, number(table.wanted[axes])?));
            }
        }
        Self::of_entries(names, &entries, axes)
    }

    fn of_entries(names: Vec<String>, entries: &[Entry], axes: usize) -> Result<Self> {
        let highest =
            |axis: usize| entries.iter().map(|entry| entry.1[axis] + 1).max().context("there are no moments in it");
        let shape = (0..axes).map(highest).collect::<Result<Vec<_>>>()?;
        let count = checked_size(&[&[names.len()], &shape[..]].concat())?;
        let (mut values, mut is_given) = (zeros(count)?, zeros(count)?);
        for (image, orders, value) in entries {
            let place = image * shape.iter().product::<usize>() + flat_index(orders, &shape);
            values[place] = *value;
            if std::mem::replace(&mut is_given[place], true) {
                bail!("the moment {:?} of `{}` is given twice", &orders[..axes], names[*image]);
            }
        }
        Ok(Self { names, shape, values, is_given: Some(is_given) })
    }

    /// The sets with only the orders below `shape`, if they have every one of those.
    pub fn complete_part(&self, shape: &[usize]) -> Option<Vec<f64>> {
        let places = corner_places(shape, &self.shape);
        let starts = (0..self.values.len()).step_by(self.shape.iter().product());
        let value = |at: usize| self.is_given.as_ref().is_none_or(|is_given| is_given[at]).then(|| self.values[at]);
        starts.flat_map(|start| places.iter().map(move |at| start + at)).map(value).collect()
    }
}

fn wide_orders(name: &str, axes: usize) -> Option<[usize; 3]> {
    let given: Vec<usize> = name
        .strip_prefix(['m', 'M'])?
        .split('_')
        .map(|order| order.parse().ok().filter(|&order| order <= MAX_ORDER))
        .collect::<Option<_>>()?;
    (given.len() == axes).then(|| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(0)))
}

fn finite(page: &Page, row: usize, column: usize) -> Option<f64> {
    match &page.columns[column] {
        PageColumn::Numbers(numbers) => {
            Some(with_element_type!(numbers.element(), T => numbers.values::<T>()[row].to_f64()))
        }
        PageColumn::Text(at) => {
            cell::number(&cell::with_decimal_point(page.cells.get(row, *at), page.mark), DecimalMark::Point)
        }
    }
    .filter(|value| value.is_finite())
}
