//! Files to examples: find the files, detect each format, parse, check, merge.

mod cells;
mod collector;
mod columns;
mod csv;
mod detect;
mod dream;
pub(crate) mod folder;
mod gold_option;
mod gold_spans;
mod input;
pub(crate) mod json_lines;
mod mctest;
mod multirc;
mod nodes;
mod options;
pub(crate) mod pairs;
mod passage;
mod predictions;
mod race;
mod rows;
mod squad;
mod stream;
mod values;
mod wikiqa;
mod yes_no;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::{Contents, Error, Format, SharedContents, SharedExamples, Task};
use collector::Collector;
pub use csv::read_csv;
pub use folder::data_files;
pub(crate) use gold_spans::UNPLACED;
use input::{Input, OLD_OFFICE_MARK};
pub use options::{AnswerForm, ReadOptions};
pub use predictions::{PredictionRecord, read_answers, read_predictions};
pub use stream::Streamed;

/// Reads a file, `-` for standard input, or all the [`data_files`] of a folder as one split.
///
/// Without a `format`, each file's format is detected. An invalid record does not stop the read: it is
/// left out and listed in [`Contents::problems`].
pub fn read(path: &Path, format: Option<Format>) -> Result<Contents, Error> {
    let files = if path.is_dir() {
        data_files(path)?
    } else {
        vec![path.to_owned()]
    };
    let contents = ReadOptions::of(format).read(&files)?;
    if contents.examples.is_empty() && contents.problems.is_empty() {
        return Err(Error::NoExamples {
            path: path.to_owned(),
        });
    }
    Ok(contents)
}

impl ReadOptions {
    /// Reads several files as one set, in the order given.
    ///
    /// If a file uses ids of an earlier one, all its ids get its name in front, with a warning.
    pub fn read(&self, files: &[PathBuf]) -> Result<Contents, Error> {
        self.read_shared(files).map(Contents::from)
    }

    /// Reads as [`read`](Self::read) does, but holds each passage once. Time and memory are then in
    /// proportion to the files, however many questions share a passage.
    pub fn read_shared(&self, files: &[PathBuf]) -> Result<SharedContents, Error> {
        let mut merged = SharedContents::from(Contents::new(Task::Choice, Vec::new()));
        let mut examples = Vec::new();
        let mut task = None;
        let mut taken_ids = HashSet::new();
        let shared_folder = shared_folder(files);
        for file in files {
            let name = portable_name(file.strip_prefix(shared_folder).unwrap_or(file));
            let mut collector = Collector::new(file, task);
            let id_prefix = match files.len() {
                1 => String::new(),
                _ => format!("{name}:"),
            };
            if let Some((input, format)) = open(file, self, &mut collector)? {
                read_input(input, format, self, &id_prefix, &mut collector)?;
            }
            collector.avoid_ids(&taken_ids, &name);
            taken_ids.extend(
                collector
                    .examples
                    .iter()
                    .map(|(example, _)| example.id().to_owned()),
            );
            task = collector.task;
            examples.append(&mut collector.examples);
            merged
                .problems
                .extend(collector.reports.into_iter().map(|report| report.problem));
            merged.columns.append(&mut collector.columns);
            merged.files.append(&mut collector.files);
        }
        merged.task = task.unwrap_or(merged.task);
        merged.examples = SharedExamples::new(examples);
        Ok(merged)
    }
}

/// `None` if the file is blank.
fn open(
    file: &Path,
    options: &ReadOptions,
    collector: &mut Collector,
) -> Result<Option<(Input, Format)>, Error> {
    let input = input::open(file, options.encoding).map_err(Error::io(file))?;
    if input.is_blank() {
        return Ok(None);
    }
    if input
        .head()
        .starts_with(b"version https://git-lfs.github.com/spec/")
    {
        return Err(Error::LfsPointer {
            path: file.to_owned(),
        });
    }
    if input.head().starts_with(OLD_OFFICE_MARK) {
        return Err(Error::Workbook {
            path: file.to_owned(),
        });
    }
    if let Some(encoding) = input.guessed {
        collector.warn_of_file(format!(
            "it is not UTF-8, and is read as {}; --encoding names another character set",
            encoding.name()
        ));
    }
    let format = options
        .format
        .filter(|_| !input.is_zip())
        .or_else(|| detect::format(file, input.head(), options))
        // The reader of lines names the limit if the line has no end.
        .or(input.starts_with_long_line().then_some(Format::JsonLines));
    let format = format.ok_or_else(|| Error::UnknownFormat {
        path: file.to_owned(),
    })?;
    Ok(Some((input, format)))
}

fn read_input(
    input: Input,
    format: Format,
    options: &ReadOptions,
    id_prefix: &str,
    collector: &mut Collector,
) -> Result<(), Error> {
    match format {
        Format::JsonLines | Format::Json | Format::Csv | Format::Parquet | Format::Xlsx => {
            let rows = rows::open(input, format, options, collector)?;
            rows::read(rows, options, id_prefix, collector)
        }
        Format::Mctest => mctest::read(input, collector),
        Format::Dream => dream::read(input, collector),
        Format::Race => race::read(input, collector),
        Format::Squad => squad::read(input, collector),
        Format::Multirc => multirc::read(input, collector),
        Format::Wikiqa => wikiqa::read(input, id_prefix, collector),
        Format::Nli => pairs::read(input, id_prefix, collector),
    }
}

pub(crate) fn shared_folder(files: &[PathBuf]) -> &Path {
    files
        .first()
        .into_iter()
        .flat_map(|file| file.ancestors().skip(1))
        .find(|folder| files.iter().all(|file| file.starts_with(folder)))
        .unwrap_or(Path::new(""))
}

/// Ids must not depend on the platform's separator.
fn portable_name(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
