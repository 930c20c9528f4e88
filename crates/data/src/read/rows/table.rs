//! The rows of a table as records, under the names in its header.

use super::{Row, Rows};
use crate::Error;
use crate::read::ReadOptions;
use crate::read::columns::{is_needed, recognised};
use crate::read::csv::{Header, Reader};
use crate::read::input::{Cause, Input, decode};
use crate::read::values::Record;

/// The first row that has the most known names; it needs two.
pub(in crate::read) fn find_header(head: &[u8], options: &ReadOptions) -> Option<Header> {
    Header::best(head, |names| recognised(names, options))
        .filter(|header| recognised(&header.names, options) >= 2)
}

pub(super) fn rows(input: Input, options: &ReadOptions) -> Result<Rows, Error> {
    let path = input.path().to_owned();
    let Some(header) = find_header(input.head(), options) else {
        let widest = Header::best(input.head(), <[_]>::len);
        let names = widest.into_iter().flat_map(|header| header.names).take(20);
        let names: Vec<_> = names.map(|name| format!("{name:.30}")).collect();
        let columns = names.join(", ");
        return Err(Error::UnknownColumns { path, columns });
    };
    let rows = Reader::new(input, &header).map_err(Error::io(&path))?;
    let names = header.names;
    let last_needed = names.iter().rposition(|name| is_needed(name, options));
    let needed = last_needed.map_or(0, |last| last + 1);
    Ok(Box::new(rows.filter_map(move |row| {
        let (line, cells) = match row {
            Ok(row) => row,
            Err(error) => return Some(Err(Error::io(&path)(error))),
        };
        let cells = cells.and_then(|cells| cells.iter().map(|it| decode(it.into())).collect());
        let record = cells.and_then(|cells| record(&names, needed, cells));
        Some(Ok(Row::new("line", line, record.transpose()?)))
    })))
}

/// `None` for the header that files have at each joint if they were joined.
fn record(names: &[String], needed: usize, cells: Vec<String>) -> Result<Option<Record>, Cause> {
    let is_name =
        |(cell, name): (&String, &String)| cell.trim_start_matches('\u{feff}').trim() == name;
    if cells.len() == names.len() && cells.iter().zip(names).all(is_name) {
        return Ok(None);
    }
    let last = cells.iter().rposition(|cell| !cell.trim().is_empty());
    if last >= Some(names.len()) || cells.len() < needed {
        return Err(format!(
            "the header has {} cells, and this row has {}",
            names.len(),
            cells.len()
        ));
    }
    let mut record = Record::new();
    let cells = cells.into_iter().chain(std::iter::repeat(String::new()));
    for (name, cell) in names.iter().zip(cells) {
        if record.insert(name.clone(), cell.into()).is_some()
            && recognised(&[name], &ReadOptions::default()) > 0
        {
            return Err(format!("two columns are called `{name}`"));
        }
    }
    Ok(Some(record))
}
