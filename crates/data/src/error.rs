//! What can stop a read.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{Problem, Task, format::FORMAT_NAMES};

/// An error that stops reading altogether. An error in one record is a [`Problem`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read.
    #[error("cannot read {}", path.display())]
    Io {
        /// The path of the file or folder.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// A file is a ZIP archive, or a workbook that cannot be read.
    #[error("{} is a ZIP file, or a workbook that is old, encrypted or damaged; save it as .xlsx or CSV, or unpack it", path.display())]
    Workbook {
        /// The path of the archive or workbook.
        path: PathBuf,
    },
    /// A file cannot be read by this build of the library.
    #[error("{} needs the Cargo feature `{feature}` of cvcqa-data", path.display())]
    #[non_exhaustive]
    MissingFeature {
        /// The path of the file that needs the feature.
        path: PathBuf,
        /// The Cargo feature that is disabled.
        feature: &'static str,
    },
    /// A file is a Git LFS pointer, which stands for a large file that has not been fetched.
    #[error("{} is a Git LFS pointer, not the data; fetch the file with `git lfs pull`", path.display())]
    #[non_exhaustive]
    LfsPointer {
        /// The path of the pointer file.
        path: PathBuf,
    },
    /// A table has two columns with the same name, and that name is one that is read.
    #[error("{}: two columns are called `{name}`; rename one, or choose by number, as in --map question=1; if the first row is an example, give --no-header", path.display())]
    #[non_exhaustive]
    RepeatedColumn {
        /// The path of the table.
        path: PathBuf,
        /// The repeated column name.
        name: String,
    },
    /// No row of a table has recognised column names.
    #[error("{}: could not find the question and passage columns among {columns}; name them, as in --map question=COLUMN,passage=COLUMN, or if that row is an example, give --no-header and number them, as in --map question=1", path.display())]
    UnknownColumns {
        /// The path of the table.
        path: PathBuf,
        /// The cells of the row that looks most like a header.
        columns: String,
    },

    /// Neither the name nor the content of a file shows its format.
    #[error("cannot tell the format of {}; the formats are {FORMAT_NAMES}", path.display())]
    UnknownFormat {
        /// The path of the unrecognised file.
        path: PathBuf,
    },
    /// A file or folder holds no records, not even invalid ones.
    #[error("{} holds no examples in any of the formats {FORMAT_NAMES}", path.display())]
    NoExamples {
        /// The path of the file or folder that has no records.
        path: PathBuf,
    },
    /// A corpus has no file of a kind that can be read.
    #[error("{} holds no .html, .md or .jsonl file, plain or gzipped", path.display())]
    NoPages {
        /// The path of the corpus folder.
        path: PathBuf,
    },
    /// A folder that was given for its pages has none that can be read.
    #[error("{} holds no HTML, Markdown or text file that can be read", path.display())]
    #[non_exhaustive]
    NoReadablePages {
        /// The path of the folder.
        path: PathBuf,
    },
    /// A line in a file of nodes is not in the format that `segment` prints.
    #[error("{}, line {line}: this is not a node as `segment` prints it: {cause}", path.display())]
    #[non_exhaustive]
    NotANode {
        /// The path of the file of nodes.
        path: PathBuf,
        /// The line number, from 1.
        line: usize,
        /// A description of what is wrong with the line.
        cause: String,
    },
    /// A record is invalid, and the caller required all records to be valid.
    #[error("{first}{}", count_others(*others))]
    FaultyRecord {
        /// The error in the first invalid record.
        first: Problem,
        /// The number of further errors.
        others: usize,
    },
    /// A set's examples cannot be turned into those of the task that was asked for.
    #[error("it holds examples of the task {found}, not {wanted}")]
    WrongTask {
        /// The task of the examples.
        found: Task,
        /// The task that was asked for.
        wanted: Task,
    },
    /// A file that was given as a page is neither HTML nor plain text.
    #[error("{} is {found}, not HTML or plain text", path.display())]
    NotAPage {
        /// The path of the file that was given as a page.
        path: PathBuf,
        /// The kind of file that was found instead.
        found: &'static str,
    },
    /// A page is too large or too deeply nested.
    #[error("{} {limit}", path.as_deref().unwrap_or(Path::new("the page")).display())]
    PageOverLimit {
        /// The page's file, if it came from one.
        path: Option<PathBuf>,
        /// A description of the limit that was exceeded.
        limit: &'static str,
    },
    /// A name does not match any task, format or split.
    #[error("unknown {kind} `{name}`; expected one of: {known}")]
    UnknownName {
        /// The kind of thing that was being named.
        kind: &'static str,
        /// The name as given.
        name: String,
        /// The valid names.
        known: &'static str,
    },
    /// A file is not the one that `NlpruleTagger` needs.
    #[error(
        "{} is damaged, or is not the unpacked en_tokenizer.bin of nlprule 0.6.4; delete it and fetch it again",
        path.display()
    )]
    NotNlpruleData {
        /// The path of the rejected file.
        path: PathBuf,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            path: path.to_owned(),
            source,
        }
    }

    pub(crate) fn unknown_name(kind: &'static str, name: &str, known: &'static str) -> Self {
        Self::UnknownName {
            kind,
            name: name.to_owned(),
            known,
        }
    }
}

fn count_others(others: usize) -> String {
    match others {
        0 => String::new(),
        1 => " (and 1 more error)".to_owned(),
        _ => format!(" (and {others} more errors)"),
    }
}
