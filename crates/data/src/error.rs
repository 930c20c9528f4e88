//! What can stop a read.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{Problem, Task, format::FORMAT_NAMES};

/// A failure that leaves nothing to go on with. A fault in one record is a [`Problem`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read.
    #[error("cannot read {}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A file is a ZIP archive, or a workbook that cannot be read.
    #[error("{} is a ZIP file, or a workbook that is old, encrypted or damaged; save it as .xlsx or CSV, or unpack it", path.display())]
    Workbook {
        /// The file.
        path: PathBuf,
    },
    /// A file cannot be read by this build of the library.
    #[error("{} needs the Cargo feature `{feature}` of cvcqa-data", path.display())]
    #[non_exhaustive]
    MissingFeature {
        /// The file.
        path: PathBuf,
        /// The feature that is off.
        feature: &'static str,
    },
    /// A file is what Git leaves in place of a large one that has not been fetched.
    #[error("{} is a Git LFS pointer, not the data; fetch the file with `git lfs pull`", path.display())]
    #[non_exhaustive]
    LfsPointer {
        /// The file.
        path: PathBuf,
    },
    /// A table has two columns of a name that is read.
    #[error("{}: two columns are called `{name}`; rename one, or choose by number, as in --map question=1; if the first row is an example, give --no-header", path.display())]
    #[non_exhaustive]
    RepeatedColumn {
        /// The file.
        path: PathBuf,
        /// The name.
        name: String,
    },
    /// No row of a table has names that are known.
    #[error("{}: could not find the question and passage columns among {columns}; name them, as in --map question=COLUMN,passage=COLUMN, or if that row is an example, give --no-header and number them, as in --map question=1", path.display())]
    UnknownColumns {
        /// The file.
        path: PathBuf,
        /// The cells of the row that looks most like a header.
        columns: String,
    },

    /// Neither the name nor the content of a file shows its format.
    #[error("cannot tell the format of {}; the formats are {FORMAT_NAMES}", path.display())]
    UnknownFormat {
        /// The file.
        path: PathBuf,
    },
    /// A file or folder holds not even a faulty record.
    #[error("{} holds no examples in any of the formats {FORMAT_NAMES}", path.display())]
    NoExamples {
        /// The file or folder.
        path: PathBuf,
    },
    /// A corpus has no file of a kind that can be read.
    #[error("{} holds no .html, .md or .jsonl file, plain or gzipped", path.display())]
    NoPages {
        /// The folder.
        path: PathBuf,
    },
    /// A folder that was given for its pages has none that can be read.
    #[error("{} holds no HTML, Markdown or text file that can be read", path.display())]
    #[non_exhaustive]
    NoReadablePages {
        /// The folder.
        path: PathBuf,
    },
    /// A line of a file of nodes is not as `segment` prints it.
    #[error("{}, line {line}: this is not a node as `segment` prints it: {cause}", path.display())]
    #[non_exhaustive]
    NotANode {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// A record is faulty, and the caller wanted none to be.
    #[error("{first}{}", count_others(*others))]
    FaultyRecord {
        /// The first fault.
        first: Problem,
        /// How many faults follow it.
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
        /// The file.
        path: PathBuf,
        /// What it is instead.
        found: &'static str,
    },
    /// A page is too large or too deeply nested.
    #[error("{} {limit}", path.as_deref().unwrap_or(Path::new("the page")).display())]
    PageOverLimit {
        /// Its file, if it came from one.
        path: Option<PathBuf>,
        /// The limit, in words.
        limit: &'static str,
    },
    /// A name is not that of a task, format or split.
    #[error("unknown {kind} `{name}`; expected one of: {known}")]
    UnknownName {
        /// What was being named.
        kind: &'static str,
        /// The name as given.
        name: String,
        /// The names that exist.
        known: &'static str,
    },
    /// A file is not the one that `NlpruleTagger` needs.
    #[error(
        "{} is damaged, or is not the unpacked en_tokenizer.bin of nlprule 0.6.4; delete it and fetch it again",
        path.display()
    )]
    NotNlpruleData {
        /// The file.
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
        1 => " (and 1 more fault)".to_owned(),
        _ => format!(" (and {others} more faults)"),
    }
}
