//! Finds a model's files in a folder or on the Hugging Face hub.
//!
//! A cached model is updated when its branch has moved. The cached copy is used if the hub fails or
//! takes more than five seconds to answer, or if the cache is read-only. After a failed update,
//! `HF_HUB_OFFLINE=1` still opens the previous version.
//!
//! A file enters the cache only after its size is verified, and its SHA-256 checksum where the hub
//! reports one. A request is tried four times, and obeys a `Retry-After` of up to 60 seconds. It times
//! out after 10 seconds of silence, or after `HF_HUB_ETAG_TIMEOUT` for metadata and
//! `HF_HUB_DOWNLOAD_TIMEOUT` for contents. The token is never sent to a host that the hub redirects to.

mod cache;
mod client;
mod environment;
mod repository;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Error;
use crate::backbone::{CONFIG, WEIGHTS};
use repository::Repository;

/// Lists the shards of a model whose weights are in several files.
pub(crate) const WEIGHTS_INDEX: &str = "model.safetensors.index.json";
const PYTORCH_WEIGHTS: [&str; 2] = ["pytorch_model.bin", "pytorch_model.bin.index.json"];

/// The progress of a download from the hub.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Download {
    /// The file's name.
    pub file: &'static str,
    /// The number of bytes that have arrived.
    pub done: u64,
    /// The file's size, or 0 if the hub did not report it.
    pub total: u64,
}

/// The files of one model. Those of a hub model all come from the same commit.
pub(crate) struct Files<F> {
    name: String,
    /// `None` if `name` is a folder.
    repository: Option<Repository>,
    on_download: F,
}

/// Why a hub model's files are unavailable. Each message follows "cannot load the model NAME:".
#[derive(Debug, thiserror::Error)]
pub(crate) enum HubError {
    #[error("it is neither a folder nor a hub name such as google-bert/bert-base-uncased")]
    InvalidName,
    // The hub gives the same response for a missing model and for a private one.
    #[error(
        "there is no such folder, and the hub offers no such {0} with a {CONFIG}: check the name, or set HF_TOKEN if it is private"
    )]
    NotFound(&'static str),
    #[error(
        "it is gated: accept its terms on its page at the hub, and set HF_TOKEN to a token of that account"
    )]
    Gated,
    #[error("HF_HUB_OFFLINE is set, and the cache does not have its {0}")]
    Offline(String),
    #[error("could not download {file} from {host}: {cause}")]
    Download {
        file: String,
        host: String,
        cause: String,
    },
    #[error("could not write {}: {cause}", path.display())]
    Write {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("its {WEIGHTS_INDEX} is invalid: {0}")]
    InvalidIndex(String),
    #[error("{0}")]
    Environment(String),
}

impl<F: FnMut(Download)> Files<F> {
    pub(crate) fn new(name: &str, on_download: F) -> Result<Self, Error> {
        let mut files = Self {
            name: name.into(),
            repository: None,
            on_download,
        };
        if Path::new(name).is_dir() {
            return Ok(files);
        }
        let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
        if !is_hub_name(id, revision) || Path::new(name).exists() {
            return Err(files.unavailable(HubError::InvalidName));
        }
        let repository =
            Repository::open(id, revision).map_err(|cause| files.unavailable(cause))?;
        files.repository = Some(repository);
        Ok(files)
    }

    /// Returns the path of a file, or `None` if the model has no such file.
    ///
    /// The shards that [`WEIGHTS_INDEX`] lists are fetched with it, into the same folder. It is an
    /// error to ask for [`WEIGHTS`] if the model has neither that file nor an index.
    pub(crate) fn get(&mut self, file: &str) -> Result<Option<PathBuf>, Error> {
        self.first_of(&[file])
    }

    /// Returns the path of the first of these files that the model has.
    pub(crate) fn first_of(&mut self, files: &[&str]) -> Result<Option<PathBuf>, Error> {
        for file in files {
            if let Some(path) = self.find(file)? {
                return Ok(Some(path));
            }
        }
        if files.contains(&WEIGHTS) && self.find(WEIGHTS_INDEX)?.is_none() {
            return Err(self.missing_weights());
        }
        Ok(None)
    }

    fn find(&mut self, file: &str) -> Result<Option<PathBuf>, Error> {
        let Some(repository) = &mut self.repository else {
            return Ok(Some(Path::new(&self.name).join(file)).filter(|path| path.exists()));
        };
        let path = repository.get(file, &mut self.on_download);
        path.map_err(|cause| self.unavailable(cause))
    }

    fn missing_weights(&self) -> Error {
        let has = |file: &&str| match &self.repository {
            Some(repository) => repository.has(file),
            None => Path::new(&self.name).join(file).exists(),
        };
        let Some(pytorch_file) = PYTORCH_WEIGHTS.into_iter().find(has) else {
            if self.repository.as_ref().is_some_and(Repository::is_offline) {
                return self.unavailable(HubError::Offline(WEIGHTS.into()));
            }
            return self.unavailable(format!(
                "it has no {WEIGHTS} (transformers' save_pretrained converts other formats to it)"
            ));
        };
        let mut message = format!(
            "it has no {WEIGHTS}, only {pytorch_file}. To convert it, load the model and its tokenizer \
             in transformers, call save_pretrained(FOLDER) on both, and pass that folder"
        );
        if self.repository.is_some() {
            message += ". If its page at the hub has a pull request N that adds safetensors, \
                        you can instead add @refs/pr/N to its name";
        }
        self.unavailable(message)
    }

    fn unavailable(&self, cause: impl ToString) -> Error {
        Error::Unavailable {
            name: self.name.clone(),
            cause: cause.to_string(),
        }
    }
}

/// Reads the names of the shards from a weights index.
pub(crate) fn shard_names(index: &Path) -> Result<BTreeSet<String>, HubError> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }

    let bytes = fs::read(index).map_err(|cause| HubError::InvalidIndex(cause.to_string()))?;
    let index: Index = serde_json::from_slice(&bytes)
        .map_err(|cause| HubError::InvalidIndex(cause.to_string()))?;
    let names: BTreeSet<_> = index.weight_map.into_values().collect();
    match names.iter().find(|name| !is_plain_name(name)) {
        Some(name) => Err(HubError::InvalidIndex(format!(
            "the shard {name:?} is not a plain file name"
        ))),
        None => Ok(names),
    }
}

fn is_hub_name(id: &str, revision: &str) -> bool {
    let mut parts = id.split('/').chain(revision.split('/'));
    id.split('/').count() <= 2 && parts.all(is_plain_name)
}

/// Whether `name` is safe as one component of a path in the cache, on any platform.
fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
}
