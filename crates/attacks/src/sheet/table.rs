//! The columns of a sheet that are read back.

use super::SheetFault;

pub(super) const COLUMNS: [&str; 4] = ["id", "question", "sentence", "verdict"];

/// Where each of [`COLUMNS`] stands in the header, which is the sheet's first row.
pub(super) fn places(
    (line, header): (usize, Result<Vec<String>, String>),
) -> Result<[usize; 4], Vec<SheetFault>> {
    let header = header.map_err(|cause| vec![SheetFault { line, cause }])?;
    let mut errors = Vec::new();
    let places = COLUMNS.map(|name| {
        let mut named = (0..header.len()).filter(|&place| header[place].eq_ignore_ascii_case(name));
        let cause = match (named.next(), named.next()) {
            (Some(place), None) => return place,
            (None, _) => format!("the column {name:?} is missing"),
            _ => format!("more than one column is named {name:?}"),
        };
        errors.push(SheetFault { line, cause });
        0
    });
    if errors.is_empty() {
        Ok(places)
    } else {
        Err(errors)
    }
}
