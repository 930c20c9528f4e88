//! Parquet files, a row group at a time.

use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use serde_json::Value;

use super::{Row, Rows};
use crate::Error;
use crate::read::input::{Input, check_record_size};
use crate::read::values::Record;

pub(super) fn rows(input: Input) -> Result<Rows, Error> {
    let path = input.path().to_owned();
    let mut start = [0; 4];
    let file = Some(&path)
        .filter(|path| path.is_file())
        .and_then(|path| File::open(path).ok());
    let file = file.filter(|mut file| file.read_exact(&mut start).is_ok() && &start == b"PAR1");
    let mut rows = guarded(&path, || {
        // Its index is at its end, so a gzipped file or a pipe must be read whole.
        let reader: Box<dyn FileReader> = match file {
            Some(file) => Box::new(SerializedFileReader::new(file)?),
            None => {
                let mut whole = Vec::new();
                input.into_reader().read_to_end(&mut whole)?;
                Box::new(SerializedFileReader::new(bytes::Bytes::from(whole))?)
            }
        };
        Ok(Some(RowIter::from_file_into(reader)))
    })?;
    Ok(Box::new((1..).map_while(move |number| {
        let row = guarded(&path, || rows.as_mut().and_then(Iterator::next).transpose());
        if row.is_err() {
            rows = None;
        }
        let sized =
            |record: Record| check_record_size(record.values().map(size).sum()).map(|()| record);
        Some(
            row.transpose()?
                .map(|row| Row::new("row", number, sized(record(&row)))),
        )
    })))
}

/// The library panics on some damaged files.
fn guarded<T>(path: &Path, work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Error> {
    let outcome = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(|cause| cause.to_string()),
        Err(_) => Err("it is damaged, or has a type of column that is not supported".into()),
    };
    outcome.map_err(|cause| {
        Error::io(path)(io::Error::other(format!(
            "not a sound Parquet file: {cause}"
        )))
    })
}

fn record(row: &parquet::record::Row) -> Record {
    row.get_column_iter()
        .map(|(name, field)| (name.clone(), value(field)))
        .collect()
}

fn value(field: &Field) -> Value {
    match field {
        Field::Group(row) => Value::Object(record(row)),
        Field::ListInternal(list) => list.elements().iter().map(value).collect(),
        // Some writers do not mark their text as such.
        Field::Bytes(bytes) => bytes.as_utf8().map_or(Value::Null, Value::from),
        other => other.to_json_value(),
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 1,
    }
}
