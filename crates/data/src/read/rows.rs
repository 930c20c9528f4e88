//! Files in which each record stands alone, whatever holds them: records in, examples out.

mod array;
mod lines;
#[cfg(feature = "parquet")]
mod parquet;
mod sentences;
pub(super) mod table;

use super::collector::Collector;
use super::columns::Columns;
use super::gold_option::Votes;
use super::input::{Cause, Input};
use super::values::{Record, parse_id};
use super::{ReadOptions, json_lines, pairs};
use crate::{Error, Example, Format};

/// One record of a file.
pub(super) struct Row {
    /// `line`, `row` or `record`.
    unit: &'static str,
    /// From 1.
    number: usize,
    /// The line that it starts on, if the unit is another.
    line: Option<usize>,
    record: Result<Record, Cause>,
    warnings: Vec<Cause>,
}

pub(super) type Rows = Box<dyn Iterator<Item = Result<Row, Error>> + Send>;

pub(super) fn are_in(format: Format) -> bool {
    matches!(
        format,
        Format::JsonLines | Format::Json | Format::Csv | Format::Parquet
    )
}

/// The rows under our own keys.
pub(super) fn open(input: Input, format: Format, options: &ReadOptions) -> Result<Rows, Error> {
    let rows = match format {
        Format::Json => array::rows(input),
        Format::Csv => table::rows(input, options)?,
        #[cfg(feature = "parquet")]
        Format::Parquet => parquet::rows(input)?,
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => {
            return Err(Error::MissingFeature {
                path: input.path().to_owned(),
                feature: "parquet",
            });
        }
        _ => lines::rows(input),
    };
    let mut columns = Columns::new(options, format == Format::Csv);
    let renamed = rows.map(move |row| {
        let mut row = row?;
        row.record = row
            .record
            .and_then(|record| columns.rename(record, &mut row.warnings));
        Ok(row)
    });
    Ok(sentences::joined(Box::new(renamed)))
}

/// `id_prefix` keeps the default ids of merged files apart.
pub(super) fn read(
    rows: Rows,
    options: &ReadOptions,
    id_prefix: &str,
    collector: &mut Collector,
) -> Result<(), Error> {
    let mut rows: Vec<_> = rows.collect::<Result<_, _>>()?;
    sentences::refuse_scattered(&mut rows);
    let mut parser = Parser::new(options, Some(rows.iter().flat_map(|row| &row.record)));
    for row in rows {
        let (place, id) = (row.place(), row.id(id_prefix));
        let (parsed, warnings) = parser.parse(row, id);
        collector.add_with_warnings(place, parsed, warnings);
    }
    Ok(())
}

impl Row {
    fn new(unit: &'static str, number: usize, record: Result<Record, Cause>) -> Self {
        Self {
            unit,
            number,
            line: None,
            record,
            warnings: Vec::new(),
        }
    }

    pub(super) fn place(&self) -> String {
        let line = self
            .line
            .map_or(String::new(), |line| format!("line {line}, "));
        format!("{line}{} {}", self.unit, self.number)
    }

    /// Its own if that can be read, and else one made of its place.
    pub(super) fn id(&self, prefix: &str) -> String {
        let own = self
            .record
            .as_ref()
            .ok()
            .and_then(|record| parse_id(record.get("id")?.clone()).ok());
        own.unwrap_or_else(|| format!("{prefix}{}-{}", self.unit, self.number))
    }
}

pub(super) struct Parser {
    options: ReadOptions,
    votes: Votes,
    has_told_numbering: bool,
}

impl Parser {
    /// With all the file's `records`, it can tell how their answers are written.
    pub(super) fn new<'a>(
        options: &ReadOptions,
        records: Option<impl Iterator<Item = &'a Record>>,
    ) -> Self {
        Self {
            options: options.clone(),
            has_told_numbering: records.is_none() || !options.labels.is_empty(),
            votes: Votes::new(options.answers, records),
        }
    }

    pub(super) fn parse(
        &mut self,
        row: Row,
        default_id: String,
    ) -> (Result<Example, Cause>, Vec<Cause>) {
        let Row {
            record,
            mut warnings,
            ..
        } = row;
        let parsed = record.and_then(|mut record| {
            pairs::name_label(&mut record, &self.options.labels)?;
            if let Some(warning) = pairs::numbering(&record).filter(|_| !self.has_told_numbering) {
                warnings.push(warning);
                self.has_told_numbering = true;
            }
            self.votes.settle(&mut record, &mut warnings)?;
            json_lines::parse_example(record, default_id, &mut warnings)
        });
        (parsed, warnings)
    }
}
