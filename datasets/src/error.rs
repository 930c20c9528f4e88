//! The errors of finding, downloading and opening a data set.

use std::{
    io,
    path::{Path, PathBuf},
};

use cvcqa_data::Split;

use crate::{Entry, catalogue};

/// A failure to find, fetch or read a data set.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data could not be read.
    #[error(transparent)]
    Data(#[from] cvcqa_data::Error),
    /// No data set, file or folder has this name.
    #[error(
        "`{spec}` is not a file, a folder or a known data set; the known ones are {}",
        known_names()
    )]
    NotFound {
        /// The name or path that was given.
        spec: String,
    },
    /// A folder holds several configurations of a Hugging Face data set, which must not be merged.
    #[error(
        "{} holds several configurations of a data set ({}); pass the folder of one, such as {}",
        folder.display(),
        names.join(", "),
        folder.join(names.first().map_or("", String::as_str)).display()
    )]
    #[non_exhaustive]
    Configurations {
        /// The folder.
        folder: PathBuf,
        /// The subfolders that hold the configurations.
        names: Vec<String>,
    },
    /// The data set lacks the split that was asked for.
    #[error("{name} has no {split} split; {}", describe_splits(present))]
    MissingSplit {
        /// The name of the data set.
        name: String,
        /// The split that it lacks.
        split: Split,
        /// The splits that it has.
        present: Vec<Split>,
    },
    /// The data set's examples cannot be read as the task that was asked for.
    #[error("{name}")]
    Task {
        /// The name of the data set.
        name: String,
        /// The task that was found and the task that was requested.
        source: cvcqa_data::Error,
    },
    /// A download was requested for a generated data set.
    #[error("{name} is generated and needs no download")]
    NothingToFetch {
        /// The name of the data set.
        name: &'static str,
    },
    /// A data set that must be downloaded manually is not on this machine.
    #[error(
        "{name} must be downloaded manually: get {files} from {origin}, and put them in {place}"
    )]
    FetchByHand {
        /// The name of the data set.
        name: &'static str,
        /// The names of its files, separated by commas.
        files: String,
        /// Where the files are published.
        origin: &'static str,
        /// A description of the folder that they belong in.
        place: String,
    },
    /// The user has no cache folder.
    #[error("there is no cache folder to download into; set CVCQA_CACHE_DIR")]
    NoCacheFolder,
    /// The server returned an error, could not be reached, timed out or closed the connection.
    #[error("cannot download {url}")]
    Download {
        /// The URL of the file.
        url: String,
        /// The underlying error.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A download, or a compressed local copy, differs from the published file.
    #[error("{url} has the wrong checksum: expected SHA-256 {expected}, found {found}")]
    Checksum {
        /// The URL of the download, or the path of the copy.
        url: String,
        /// The checksum in the catalogue.
        expected: &'static str,
        /// The checksum of the bytes that were read.
        found: String,
    },
    /// An archive is damaged, or holds something other than regular files inside its own folder.
    #[error("cannot extract {file}")]
    Unpack {
        /// The archive's name.
        file: &'static str,
        /// The underlying error.
        source: io::Error,
    },
    /// A compressed file in the data folder is unreadable, damaged or of the wrong size.
    #[error("cannot decompress {}", path.display())]
    Decompress {
        /// The file.
        path: PathBuf,
        /// The underlying error.
        source: io::Error,
    },
    /// The cache could not be written.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The underlying error.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn unpack(file: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Unpack { file, source }
    }

    pub(crate) fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Write {
            path: path.to_owned(),
            source,
        }
    }
}

fn known_names() -> String {
    catalogue()
        .iter()
        .map(Entry::name)
        .collect::<Vec<_>>()
        .join(", ")
}

fn describe_splits(splits: &[Split]) -> String {
    if splits.is_empty() {
        return "it is not divided into splits".to_owned();
    }
    let names: Vec<_> = splits.iter().map(Split::to_string).collect();
    format!("it has {}", names.join(", "))
}
