//! Files of records, whatever holds them.
//!
//! A container gives rows. `nested` makes a row of each question in them, `columns` renames their
//! fields, `sentences` joins the rows of one document, and [`Parser`] makes the examples.

mod array;
mod lines;
mod nested;
#[cfg(feature = "parquet")]
mod parquet;
mod sentences;
pub(super) mod table;
#[cfg(feature = "xlsx")]
mod workbook;

use super::collector::{Collector, Entry};
use super::columns::{Columns, Field, listed};
use super::gold_option::Votes;
use super::input::{Cause, Input};
use super::passage::Passage;
use super::values::Record;
use super::{ReadOptions, json_lines, pairs, yes_no};
use crate::{Column, Error, Format, Task};

/// One record of a file, or one question of it.
pub(super) struct Row {
    /// Where it is, such as `line 3`.
    place: String,
    /// The id that it gets from its place, such as `line-3`.
    default_id: String,
    /// Its own id, which is known for some invalid records too.
    pub(super) id: Option<String>,
    pub(super) record: Result<Record, Cause>,
    /// A column whose text is held here, with an empty text in its place in `record`.
    pub(super) passage: Option<(String, Passage)>,
    pub(super) warnings: Vec<Cause>,
    /// The columns that no earlier row had, each with the field that it became, if any.
    pub(super) columns: Vec<(String, Option<&'static str>)>,
}

pub(super) type Rows = Box<dyn Iterator<Item = Result<Row, Error>> + Send>;

impl Row {
    /// `unit` is `line`, `row` or `record`, and `number` counts from 1.
    fn new(unit: &str, number: usize, record: Result<Record, Cause>) -> Self {
        Self {
            place: format!("{unit} {number}"),
            default_id: format!("{unit}-{number}"),
            id: None,
            record,
            passage: None,
            warnings: Vec::new(),
            columns: Vec::new(),
        }
    }
}

pub(super) fn are_in(format: Format) -> bool {
    matches!(
        format,
        Format::JsonLines | Format::Json | Format::Csv | Format::Parquet | Format::Xlsx
    )
}

/// A row for each example, under our own keys.
pub(super) fn open(
    input: Input,
    format: Format,
    options: &ReadOptions,
    collector: &mut Collector,
) -> Result<Rows, Error> {
    let rows = match format {
        Format::JsonLines => lines::rows(input),
        Format::Json => array::rows(input),
        Format::Csv => table::rows(input, options, collector)?,
        #[cfg(feature = "parquet")]
        Format::Parquet => parquet::rows(input, options)?,
        #[cfg(feature = "xlsx")]
        Format::Xlsx => workbook::rows(input, options, collector)?,
        _ => {
            let path = input.path().to_owned();
            let feature = if format == Format::Xlsx {
                "xlsx"
            } else {
                "parquet"
            };
            return Err(Error::MissingFeature { path, feature });
        }
    };
    let mapping = options.mapping.clone();
    let mut columns = Columns::new(matches!(format, Format::Csv | Format::Xlsx));
    let renamed = rows.flat_map(move |row| {
        let mut renamed = Vec::new();
        match row {
            Ok(row) => nested::for_each_question(row, &mapping, &mut |mut row, mapping| {
                columns.rename(&mut row, mapping);
                renamed.push(Ok(row));
            }),
            Err(error) => renamed.push(Err(error)),
        }
        renamed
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
    sentences::check_whole_file(&mut rows);
    let columns: Vec<_> = rows
        .iter_mut()
        .flat_map(|row| row.columns.drain(..))
        .collect();
    let mut parser = Parser::for_file(options, &rows);
    for row in rows {
        parser.add(row, id_prefix, collector);
    }

    let is_used = |name: &str| {
        columns
            .iter()
            .any(|(own, field)| own == name && field.is_some())
    };
    let columns = columns
        .iter()
        .filter(|(name, field)| field.is_some() || !is_used(name));
    let file = collector.file;
    collector
        .columns
        .extend(columns.map(|(name, field)| Column {
            file: file.to_owned(),
            name: name.clone(),
            field: *field,
        }));
    warn_if_unlabelled(options, collector);
    Ok(())
}

/// The answers may be in a column whose name is not known.
fn warn_if_unlabelled(options: &ReadOptions, collector: &mut Collector) {
    let spare = collector
        .columns
        .iter()
        .filter(|column| column.field.is_none());
    let spare = listed(spare.map(|column| &column.name));
    let is_declined = Field::GOLD
        .iter()
        .any(|&field| options.mapping.get(field) == Some(&[]));
    if !collector.is_unlabelled() || spare.is_empty() || is_declined {
        return;
    }
    let has_nodes = collector
        .columns
        .iter()
        .any(|column| matches!(column.field, Some("nodes" | "html")));
    let field = match collector.task {
        Some(Task::Select) if has_nodes => "selected",
        Some(Task::Select | Task::Pair) => "label",
        _ => "answer",
    };
    collector.warn_of_file(format!(
        "no example has an answer; if a column holds them, --map {field}=COLUMN names one of {spare}"
    ));
}

/// Makes examples of renamed rows, in the light of what their file shows about its answers.
pub(super) struct Parser {
    options: ReadOptions,
    votes: Votes,
    /// Whether the questions are answered by yes or no. A stream goes by its first answer.
    is_yes_no: Option<bool>,
    has_told_numbering: bool,
}

impl Parser {
    pub(super) fn for_stream(options: &ReadOptions) -> Self {
        Self {
            options: options.clone(),
            votes: Votes::new(options.answers, None::<std::iter::Empty<&Record>>),
            is_yes_no: None,
            has_told_numbering: true,
        }
    }

    fn for_file(options: &ReadOptions, rows: &[Row]) -> Self {
        let records = || rows.iter().flat_map(|row| &row.record);
        Self {
            options: options.clone(),
            votes: Votes::new(options.answers, Some(records())),
            is_yes_no: Some(yes_no::answers_all(records())),
            has_told_numbering: !options.labels.is_empty(),
        }
    }

    pub(super) fn add(&mut self, row: Row, id_prefix: &str, collector: &mut Collector) {
        let id = row
            .id
            .unwrap_or_else(|| format!("{id_prefix}{}", row.default_id));
        let passage = row.passage.map(|(_, passage)| passage);
        let mut warnings = row.warnings;
        let parsed = row.record.and_then(|mut record| {
            self.settle_answer(&mut record, &mut warnings)?;
            let passage = passage.clone().unwrap_or_else(|| Passage::new(""));
            json_lines::parse_example(record, id.clone(), &passage.within_limit()?, &mut warnings)
        });
        let entry = Entry {
            place: row.place,
            id: Some(id),
            passage,
            warnings,
        };
        collector.add(entry, parsed);
    }

    fn settle_answer(
        &mut self,
        record: &mut Record,
        warnings: &mut Vec<Cause>,
    ) -> Result<(), Cause> {
        if record.contains_key("answers") {
            self.is_yes_no
                .get_or_insert_with(|| yes_no::is_boolean(record));
        }
        if self.is_yes_no == Some(true) && yes_no::make_choice(record) {
            return Ok(());
        }
        pairs::name_label(record, &self.options.labels)?;
        if let Some(warning) = pairs::numbering(record).filter(|_| !self.has_told_numbering) {
            warnings.push(warning);
            self.has_told_numbering = true;
        }
        self.votes.settle(record, warnings)
    }
}
