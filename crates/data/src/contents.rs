//! What a read gives: the sound examples, and what was wrong with the rest.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Serialize, Serializer};

use crate::{Error, Example, SharedContents, Task};

/// Everything found in a file or folder.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// The task of every example.
    pub task: Task,
    /// The valid examples, in the order of the files. Their ids are unique.
    pub examples: Vec<Example>,
    /// Every error and warning, in the order of the files.
    pub problems: Vec<Problem>,
    /// The files that were read; none for generated examples.
    pub files: Vec<PathBuf>,
    /// Which column became which field, for each file whose columns are found by name.
    pub columns: Vec<Column>,
}

impl Contents {
    /// Wraps examples that come from no file.
    pub fn new(task: Task, examples: Vec<Example>) -> Self {
        Self {
            task,
            examples,
            problems: Vec::new(),
            files: Vec::new(),
            columns: Vec::new(),
        }
    }

    /// Converts the examples to `task`. Only spans can change their task, to node selection.
    ///
    /// The nodes are then the passage's sentences, and the answer is those that hold the
    /// [evidence](crate::SpanExample::evidence), or else the gold answer. Where several were marked,
    /// it is the sentences that more than half of them touch, or else those of the first. An answer
    /// that has no place in its passage leaves its example unlabelled, with a warning.
    pub fn into_task(self, task: Task) -> Result<Self, Error> {
        if self.task == task {
            return Ok(self);
        }
        SharedContents::from(self).into_task(task).map(Self::from)
    }

    /// Fails if any record was left out as invalid. Warnings pass, and stay in `problems`.
    pub fn into_valid(self) -> Result<Self, Error> {
        check_valid(&self.problems).map(|()| self)
    }
}

pub(crate) fn check_valid(problems: &[Problem]) -> Result<(), Error> {
    let mut errors = problems
        .iter()
        .filter(|problem| problem.severity == Severity::Error);
    match errors.next() {
        Some(first) => Err(Error::FaultyRecord {
            first: first.clone(),
            others: errors.count(),
        }),
        None => Ok(()),
    }
}

/// A column of a file, and what it was read as. A column that serves two fields is listed twice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Column {
    /// The file that has the column.
    #[serde(serialize_with = "serialize_any_path")]
    pub file: PathBuf,
    /// The column's name or path, or its number from 1 if it has no name.
    pub name: String,
    /// The field that the column became, such as `question`; `None` if it is ignored.
    pub field: Option<&'static str>,
}

/// Something wrong with one record. It displays as `file, record: cause`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file that holds the record.
    #[serde(serialize_with = "serialize_any_path")]
    pub file: PathBuf,
    /// The record's place in the file, such as `line 12` or `dialogue 5-510, question 2`.
    pub record: String,
    /// A description of what is wrong with the record.
    pub cause: String,
    /// Whether the record was left out.
    pub severity: Severity,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}, {}: {}",
            self.file.display(),
            self.record,
            self.cause
        )
    }
}

/// How bad a [`Problem`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The record is invalid, and was left out.
    Error,
    /// The record has a minor problem, and its example was kept.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

/// Serde refuses a path that is not Unicode, which would lose the whole report.
fn serialize_any_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
