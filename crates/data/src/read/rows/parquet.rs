//! Parquet files, a row group at a time.
//!
//! They may be uncompressed, or compressed with Snappy, gzip, Brotli, LZ4 or Zstandard.

mod passages;

use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use serde_json::Value;

use super::{Row, Rows};
use crate::read::ReadOptions;
use crate::read::columns;
use crate::read::input::{Input, check_record_size};
use crate::read::values::{Record, is_one, whole_number};
use crate::{Error, Label};
use passages::Passages;

pub(super) fn rows(input: Input, options: &ReadOptions) -> Result<Rows, Error> {
    let path = input.path().to_owned();
    // Its index is at its end, so a gzipped file or a pipe must be read whole.
    let whole = if input.is_plain_file() {
        None
    } else {
        Some(bytes::Bytes::from(input.into_bytes()?))
    };
    let open = || -> Result<Box<dyn FileReader>, ParquetError> {
        Ok(match &whole {
            Some(bytes) => Box::new(SerializedFileReader::new(bytes.clone())?),
            None => Box::new(SerializedFileReader::new(File::open(&path)?)?),
        })
    };
    let mut reader = guarded(&path, || {
        let file = open()?;
        let passages = Passages::new(open()?, &options.mapping);
        let others = passages.as_ref().map(Passages::other_columns).transpose()?;
        Ok(Some(Reader {
            class_names: if options.labels.is_empty() {
                class_names(&*file)
            } else {
                Vec::new()
            },
            rows: RowIter::from_file_into(file).project(others)?,
            passages,
        }))
    })?;
    Ok(Box::new((1..).map_while(move |number| {
        let row = guarded(&path, || {
            reader.as_mut().map_or(Ok(None), |it| it.next_row(number))
        });
        if row.is_err() {
            reader = None;
        }
        row.transpose()
    })))
}

struct Reader {
    rows: RowIter<'static>,
    passages: Option<Passages>,
    /// For a column of numbers, the name of each.
    class_names: Vec<(String, Vec<Value>)>,
}

impl Reader {
    fn next_row(&mut self, number: usize) -> Result<Option<Row>, ParquetError> {
        let Some(row) = self.rows.next().transpose()? else {
            return Ok(None);
        };
        let mut record = record(&row);
        for (column, names) in &self.class_names {
            if let Some(label) = record.get_mut(column)
                && let Some(name) = whole_number(label).and_then(|number| names.get(number))
            {
                *label = name.clone();
            }
        }
        let passage = self.passages.as_mut().map(|it| it.next_for(&mut record));
        let passage = passage.transpose()?.flatten();
        let record = check_record_size(record.values().map(size).sum()).map(|()| record);
        Ok(Some(Row {
            passage,
            ..Row::new("row", number, record)
        }))
    }
}

/// The names that Hugging Face Datasets stores for `ClassLabel` columns, where they say more than
/// the numbers do. Names such as `LABEL_0` or `choice1` only count the classes again.
fn class_names(file: &dyn FileReader) -> Vec<(String, Vec<Value>)> {
    let mut entries = file
        .metadata()
        .file_metadata()
        .key_value_metadata()
        .into_iter()
        .flatten();
    let stored = entries.find(|entry| entry.key == "huggingface");
    let stored = stored.and_then(|entry| serde_json::from_str::<Value>(entry.value.as_ref()?).ok());
    let Some(features) = stored
        .as_ref()
        .and_then(|it| it["info"]["features"].as_object())
    else {
        return Vec::new();
    };
    let is_pair = features
        .keys()
        .any(|key| columns::Field::named(key) == Some(columns::Field::Hypothesis));
    let has_meaning = |name: &Value| {
        name.as_str().is_some_and(|text| {
            let is_counted = text.ends_with(|last: char| last.is_ascii_digit());
            !is_counted
                && (is_pair
                    || text.len() == 1
                    || is_one(name).is_some()
                    || text.parse::<Label>().is_ok())
        })
    };
    let named = features.iter().filter_map(|(column, feature)| {
        let names = feature["names"].as_array()?;
        names
            .iter()
            .all(has_meaning)
            .then(|| (column.clone(), names.clone()))
    });
    named.collect()
}

/// The library panics on some damaged files.
fn guarded<T>(path: &Path, work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Error> {
    let outcome = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(|cause| cause.to_string()),
        Err(_) => Err("it is damaged, or has a type of column that is not supported".into()),
    };
    outcome.map_err(|cause| {
        Error::io(path)(io::Error::other(format!(
            "not a valid Parquet file: {cause}"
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
        // Widening would turn 1.1 into 1.100000023841858.
        Field::Float(number) => number.to_string().parse::<f64>().ok().into(),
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
