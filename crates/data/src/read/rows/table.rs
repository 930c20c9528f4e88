//! The rows of a table as records, under the names in its header.

use std::cmp::Reverse;

use super::{Row, Rows};
use crate::Error;
use crate::read::ReadOptions;
use crate::read::collector::Collector;
use crate::read::columns::{Field, Keys, Mapping, is_known, listed, recognised};
use crate::read::csv::{DELIMITERS, Header, Reader};
use crate::read::input::{Cause, Input, decode};
use crate::read::values::Record;

/// The first row of a CSV file that has the most known names; it needs two.
pub(in crate::read) fn find_header(head: &[u8], mapping: &Mapping) -> Option<Header> {
    Header::best(head, |names| recognised(names, mapping))
        .filter(|header| recognised(&header.names, mapping) >= 2)
}

pub(super) fn rows(
    input: Input,
    options: &ReadOptions,
    collector: &mut Collector,
) -> Result<Rows, Error> {
    let path = input.path().to_owned();
    let delimiter = delimiter(input.head(), options);
    let candidates: Vec<_> = Header::candidates(input.head(), delimiter).collect();
    let top: Vec<_> = candidates.iter().map(|row| row.names.clone()).collect();
    let table = Table::new(&top, options, collector)?;
    let start = table
        .rows_above
        .checked_sub(1)
        .map_or(0, |header| candidates[header].end);
    let rows = Reader::new(input, delimiter, start, table.keys.len()).map_err(Error::io(&path))?;
    Ok(Box::new(rows.filter_map(move |row| match row {
        Ok((line, cells)) => {
            let cells = cells.and_then(|cells| cells.iter().map(|it| decode(it.into())).collect());
            table.row("line", line, cells).map(Ok)
        }
        Err(error) => Some(Err(Error::io(&path)(error))),
    })))
}

/// The delimiter of a known header, or else the one that gives the most rows the same width.
fn delimiter(head: &[u8], options: &ReadOptions) -> u8 {
    if let Some(header) = find_header(head, &options.mapping).filter(|_| !options.no_header) {
        return header.delimiter;
    }
    let regularity = |&delimiter: &u8| {
        let top: Vec<_> = Header::candidates(head, delimiter)
            .map(|row| row.names)
            .collect();
        Reverse(usual_width(&top))
    };
    DELIMITERS
        .into_iter()
        .min_by_key(regularity)
        .unwrap_or(b',')
}

/// How many rows have the commonest number of cells above one, and that number.
fn usual_width(rows: &[Vec<String>]) -> (usize, usize) {
    let count = |width| rows.iter().filter(|row| row.len() == width).count();
    let widths = rows.iter().map(Vec::len).filter(|&width| width > 1);
    widths
        .map(|width| (count(width), width))
        .max()
        .unwrap_or((0, 1))
}

/// The columns of a CSV file or a worksheet.
pub(super) struct Table {
    /// The header and the titles above it.
    pub(super) rows_above: usize,
    header: Vec<String>,
    /// A distinct key for each column: its name, or else its number.
    keys: Vec<String>,
    /// The cells that a row must have. It may lack those after them.
    needed: usize,
    id: Option<usize>,
}

impl Table {
    /// Finds the header among the trimmed cells of a table's `top` rows.
    pub(super) fn new(
        top: &[Vec<String>],
        options: &ReadOptions,
        collector: &mut Collector,
    ) -> Result<Self, Error> {
        let mapping = &options.mapping;
        let (rows_above, header) = if options.no_header {
            let width = top.iter().map(Vec::len).max().unwrap_or(0);
            (0, vec![String::new(); width])
        } else {
            let index = header_index(top, mapping, collector)?;
            (index + 1, top[index].clone())
        };
        let mut record = Record::new();
        for (number, name) in (1..).zip(&header) {
            let mut key = if name.is_empty() {
                format!("{number}")
            } else {
                name.clone()
            };
            if !name.is_empty() && record.contains_key(name) {
                report_repeated(name, mapping, collector)?;
            }
            while record.contains_key(&key) {
                key = format!("{key} (column {number})");
            }
            record.insert(key, "".into());
        }
        let keys: Vec<_> = record.keys().cloned().collect();
        let chosen = Keys::new(&mut record, mapping);
        let is_needed = |key: &String| {
            chosen.is_chosen(key)
                && !chosen
                    .all(Field::Options)
                    .skip(1)
                    .any(|option| option == Some(key))
        };
        Ok(Self {
            needed: keys.iter().rposition(is_needed).map_or(0, |last| last + 1),
            id: keys
                .iter()
                .position(|key| chosen.get(Field::Id) == Some(key)),
            rows_above,
            header,
            keys,
        })
    }

    /// `None` for the header that files have at each joint if they were joined.
    pub(super) fn row(
        &self,
        unit: &str,
        number: usize,
        cells: Result<Vec<String>, Cause>,
    ) -> Option<Row> {
        let cells = match cells {
            Ok(cells) => cells,
            Err(cause) => return Some(Row::new(unit, number, Err(cause))),
        };
        let names = cells
            .iter()
            .map(|cell| cell.trim_start_matches('\u{feff}').trim());
        if names.eq(&self.header) {
            return None;
        }
        let last = cells.iter().rposition(|cell| !cell.trim().is_empty());
        if last >= Some(self.keys.len()) || cells.len() < self.needed {
            let table = if self.rows_above == 0 {
                "table"
            } else {
                "header"
            };
            let cause = format!(
                "the {table} has {} cells, and this row has {}",
                self.keys.len(),
                cells.len()
            );
            // The cells after the first may have slipped into other columns.
            let id = cells
                .first()
                .filter(|_| self.id == Some(0))
                .map(|id| id.trim().to_owned());
            return Some(Row {
                id,
                ..Row::new(unit, number, Err(cause))
            });
        }
        let cells = cells.into_iter().chain(std::iter::repeat(String::new()));
        let record = self
            .keys
            .iter()
            .cloned()
            .zip(cells.map(Into::into))
            .collect();
        Some(Row::new(unit, number, Ok(record)))
    }
}

/// The index of the first row that has the most known names, if it has two.
pub(super) fn known_header(top: &[Vec<String>], mapping: &Mapping) -> Option<usize> {
    let known = |&index: &usize| recognised(&top[index], mapping);
    (0..top.len())
        .min_by_key(|index| Reverse(known(index)))
        .filter(|index| known(index) >= 2)
}

fn header_index(
    top: &[Vec<String>],
    mapping: &Mapping,
    collector: &mut Collector,
) -> Result<usize, Error> {
    let (_, width) = usual_width(top);
    let is_full =
        |row: &Vec<String>| 2 * row.iter().filter(|cell| !cell.is_empty()).count() > width;
    let first_full = top.iter().position(is_full).unwrap_or(0);
    let is_numbered = mapping.has_numbers() && !top.is_empty();
    let Some(index) = known_header(top, mapping).or(is_numbered.then_some(first_full)) else {
        let columns = listed(top.get(first_full).into_iter().flatten());
        return Err(Error::UnknownColumns {
            path: collector.file.to_owned(),
            columns,
        });
    };
    let header = &top[index];
    let is_unknown = recognised(header, &Mapping::default()) == 0;
    if is_unknown && (is_numbered || header.iter().any(|name| name.ends_with(['?', '？']))) {
        collector.warn_of_file(format!(
            "the row {} is taken as the header; if it is an example, give --no-header",
            listed(header)
        ));
    }
    Ok(index)
}

/// Two columns of one name are an error if either would be read by that name.
fn report_repeated(name: &str, mapping: &Mapping, collector: &mut Collector) -> Result<(), Error> {
    let field = Field::named(name).unwrap_or(Field::Options);
    if mapping.names(name) || (is_known(name) && mapping.get(field).is_none()) {
        return Err(Error::RepeatedColumn {
            path: collector.file.to_owned(),
            name: name.to_owned(),
        });
    }
    collector.warn_of_file(format!("two columns are called `{name:.30}`"));
    Ok(())
}
