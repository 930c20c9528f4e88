//! Excel workbooks, as the text that their cells show.
//!
//! A cell that is merged down counts in each of its rows. A warning names the other visible sheets that
//! have a header, since only the first is read.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use calamine::{Data, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::Rows;
use super::table::{Table, known_header};
use crate::Error;
use crate::read::ReadOptions;
use crate::read::collector::Collector;
use crate::read::columns::listed;
use crate::read::csv::TITLE_ROWS;
use crate::read::input::{Input, check_record_size};

/// The last column that Excel has, from 0.
const LAST_COLUMN: u32 = 16_383;

type Workbook = Xlsx<Cursor<Vec<u8>>>;
/// The cells that are not blank, by row and column from 0.
type Cells = BTreeMap<u32, BTreeMap<u32, Arc<str>>>;

/// Reads the first visible sheet that has a known header, or else the first that is not empty.
pub(super) fn rows(
    input: Input,
    options: &ReadOptions,
    collector: &mut Collector,
) -> Result<Rows, Error> {
    let bytes = input.into_bytes()?;
    // The library may panic on a damaged file.
    let sheets = catch_unwind(AssertUnwindSafe(|| sheets(bytes)));
    let Ok(Ok(mut sheets)) = sheets else {
        return Err(Error::Workbook {
            path: collector.file.to_owned(),
        });
    };
    let has_header =
        |(_, cells): &(String, Cells)| known_header(&top(cells), &options.mapping).is_some();
    if !options.no_header && sheets.iter().any(has_header) {
        sheets.retain(has_header);
    }
    if let [(first, _), others @ ..] = &sheets[..]
        && !others.is_empty()
    {
        let others = listed(others.iter().map(|(name, _)| name));
        collector.warn_of_file(format!(
            "only the sheet {first} is read, and not {others}; save another sheet as a file of its own to read it"
        ));
    }
    let Some((_, cells)) = sheets.into_iter().next() else {
        return Ok(Box::new(std::iter::empty()));
    };
    let top = top(&cells);
    let table = Table::new(&top, options, collector)?;
    let width = top[0].len();
    let rows = cells
        .into_iter()
        .skip(table.rows_above)
        .filter_map(move |(index, row)| {
            let size = row.range(..width as u32).map(|(_, cell)| cell.len()).sum();
            let cells = check_record_size(size).map(|()| texts(&row, width));
            table.row("row", index as usize + 1, cells).map(Ok)
        });
    Ok(Box::new(rows))
}

/// The first rows, trimmed and of one width.
fn top(cells: &Cells) -> Vec<Vec<String>> {
    let rows = cells.values().take(TITLE_ROWS);
    let last = rows.clone().filter_map(|row| row.keys().next_back()).max();
    let width = last.map_or(0, |&last| last as usize + 1);
    let trimmed = |cell: String| cell.trim().to_owned();
    rows.map(|row| texts(row, width).into_iter().map(trimmed).collect())
        .collect()
}

fn texts(row: &BTreeMap<u32, Arc<str>>, width: usize) -> Vec<String> {
    let text = |column| {
        row.get(&column)
            .map_or_else(String::new, |cell| cell.to_string())
    };
    (0..width as u32).map(text).collect()
}

fn sheets(bytes: Vec<u8>) -> Result<Vec<(String, Cells)>, XlsxError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let mut sheets = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            let mut cells = cells(&mut workbook, &sheet.name)?;
            fill_merged(&mut workbook, &sheet.name, &mut cells)?;
            sheets.extend((!cells.is_empty()).then_some((sheet.name, cells)));
        }
    }
    Ok(sheets)
}

fn cells(workbook: &mut Workbook, sheet: &str) -> Result<Cells, XlsxError> {
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let mut cells = Cells::new();
    // A workbook stores a repeated text once, and so must we.
    let mut shared = HashMap::new();
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let text: Arc<str> = match cell.get_value() {
            DataRef::SharedString(text) => Arc::clone(
                shared
                    .entry((text.as_ptr(), text.len()))
                    .or_insert_with(|| Arc::from(*text)),
            ),
            DataRef::Float(number) => {
                let format = reader
                    .styles()
                    .get(style)
                    .and_then(|style| style.number_format.as_ref());
                shown_number(*number, format.map_or("", |format| &format.format_code)).into()
            }
            DataRef::DateTime(moment) => shown_date(moment).into(),
            other => Data::from(other.clone()).to_string().into(),
        };
        let (row, column) = cell.get_position();
        if !text.trim().is_empty() && column <= LAST_COLUMN {
            cells.entry(row).or_default().insert(column, text);
        }
    }
    Ok(cells)
}

/// A passage is often merged down beside its questions.
fn fill_merged(workbook: &mut Workbook, sheet: &str, cells: &mut Cells) -> Result<(), XlsxError> {
    for region in workbook.merge_cells_by_sheet_name(sheet)? {
        let (first, column) = region.start;
        if let Some(text) = cells.get(&first).and_then(|row| row.get(&column)).cloned() {
            for (_, row) in cells.range_mut(first..=region.end.0.max(first)) {
                row.insert(column, text.clone());
            }
        }
    }
    Ok(())
}

/// Excel stores a typed `50%`, `$1,200` or `1.10` as a number and a format. Formats that are not
/// as plain as those give the bare number.
fn shown_number(number: f64, format: &str) -> String {
    let format = format
        .split(';')
        .next()
        .unwrap_or_default()
        .replace("_)", "")
        .replace(['"', '\\'], "");
    let digits = format.trim_start_matches(['$', '£', '€', '¥']);
    let currency = &format[..format.len() - digits.len()];
    let (digits, scale, unit) = digits
        .strip_suffix('%')
        .map_or((digits, 1.0, ""), |digits| (digits, 100.0, "%"));
    let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
    let is_zeros = |part: &str| part.len() < 20 && part.bytes().all(|byte| byte == b'0');
    if whole.is_empty() || !is_zeros(whole.trim_start_matches("#,##")) || !is_zeros(decimals) {
        // Excel shows 15 digits, so 0.1 + 0.2 is 0.3.
        return format!("{number:.14e}")
            .parse()
            .unwrap_or(number)
            .to_string();
    }
    let mut text = format!("{:.*}", decimals.len(), number.abs() * scale);
    let length = text.find('.').unwrap_or(text.len());
    if whole.contains(',') {
        (1..length)
            .rev()
            .filter(|at| (length - at) % 3 == 0)
            .for_each(|at| text.insert(at, ','));
    } else {
        text.insert_str(0, &"0".repeat(whole.len().saturating_sub(length)));
    }
    let sign = if number < 0.0 { "-" } else { "" };
    format!("{sign}{currency}{text}{unit}")
}

/// In ISO 8601's order, since Excel shows a date as the reader's country writes it.
fn shown_date(moment: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    let seconds = if second == 0 {
        String::new()
    } else {
        format!(":{second:02}")
    };
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        format!(
            "{}:{minute:02}{seconds}",
            days.trunc() * 24.0 + f64::from(hour)
        )
    } else if days.fract() == 0.0 {
        date
    } else {
        format!("{date} {hour}:{minute:02}{seconds}")
    }
}
