//! Finding a model's files in a folder or on the Hugging Face hub.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFRepositorySync, RepoTypeModel};

use crate::Error;
use crate::backbone::{CONFIG, WEIGHTS};

/// How long the hub may take to say whether a cached model has changed.
const REFRESH_LIMIT: Duration = Duration::from_secs(5);

/// How far a download from the hub has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Download {
    /// The file's name.
    pub file: &'static str,
    /// The bytes that have arrived.
    pub done: u64,
    /// The file's size, or 0 if the hub did not say.
    pub total: u64,
}

pub(crate) struct Files<F> {
    name: String,
    /// `None` if `name` is a folder.
    repository: Option<HFRepositorySync<RepoTypeModel>>,
    revision: String,
    is_offline: bool,
    on_download: F,
}

impl<F: FnMut(Download)> Files<F> {
    pub(crate) fn new(name: &str, on_download: F) -> Result<Self, Error> {
        let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
        let mut files = Self {
            name: name.into(),
            repository: None,
            revision: revision.into(),
            is_offline: is_offline(),
            on_download,
        };
        if Path::new(name).is_dir() {
            return Ok(files);
        }
        if !is_hub_name(id, revision) || Path::new(name).exists() {
            let cause =
                "it is neither a folder nor a hub name such as google-bert/bert-base-uncased";
            return Err(files.unavailable(cause.into()));
        }
        let client = HFClientSync::new().map_err(|cause| files.refused(cause))?;
        let (owner, model) = hf_hub::split_id(id);
        let repository = client.model(owner, model);
        if !files.is_offline && cached(&repository, revision, CONFIG).is_ok() {
            refresh(id, revision);
        }
        files.repository = Some(repository);
        Ok(files)
    }

    /// The file's path, or `None` if the model has no such file.
    pub(crate) fn get(&mut self, file: &'static str) -> Result<Option<PathBuf>, Error> {
        self.first_of(&[file])
    }

    /// The first of these files that the model has. Any that is cached spares the network.
    pub(crate) fn first_of(&mut self, files: &[&'static str]) -> Result<Option<PathBuf>, Error> {
        let Some(repository) = &self.repository else {
            let mut paths = files.iter().map(|file| Path::new(&self.name).join(file));
            return Ok(paths.find(|path| path.exists()));
        };
        let mut unknown = Vec::new();
        for &file in files {
            match cached(repository, &self.revision, file) {
                Ok(path) => return Ok(Some(path)),
                // The cache also remembers which files a model lacks.
                Err(HFError::EntryNotFound { .. }) => {}
                Err(_) => unknown.push(file),
            }
        }
        if let (true, Some(file)) = (self.is_offline, unknown.first()) {
            // Python does not always note what a model lacks, and only these two are always needed.
            return match [CONFIG, WEIGHTS].contains(file) {
                true => Err(self.unavailable(format!(
                    "HF_HUB_OFFLINE is set, and the cache does not have its {file}"
                ))),
                false => Ok(None),
            };
        }
        for file in unknown {
            match download(repository, &self.revision, file, &mut self.on_download) {
                Ok(path) => return Ok(Some(path)),
                Err(HFError::EntryNotFound { .. }) if file != CONFIG => {}
                Err(cause) => return Err(self.refused(cause)),
            }
        }
        Ok(None)
    }

    fn refused(&self, error: HFError) -> Error {
        let code = match &error {
            HFError::AuthRequired { context } | HFError::Forbidden { context } => {
                context.error_code.as_deref()
            }
            _ => None,
        };
        let what = if self.name.contains('@') {
            "model or revision"
        } else {
            "model"
        };
        self.unavailable(match error {
            _ if code == Some("GatedRepo") => {
                "it is gated: accept its terms on its page at the hub, and set HF_TOKEN to a token of that account".into()
            }
            // The hub answers alike for a model that does not exist and for one that is private.
            HFError::RepoNotFound { .. } | HFError::RevisionNotFound { .. } | HFError::EntryNotFound { .. } | HFError::AuthRequired { .. } | HFError::Forbidden { .. } => {
                format!("there is no such folder, and the hub offers no such {what} with a {CONFIG}: check the name, or set HF_TOKEN if it is private")
            }
            other => format!("there is no such folder, and the hub did not give it: {other}"),
        })
    }

    fn unavailable(&self, cause: String) -> Error {
        Error::Unavailable {
            name: self.name.clone(),
            cause,
        }
    }
}

/// As Python's client reads these variables.
fn is_offline() -> bool {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let value = set("HF_HUB_OFFLINE").or_else(|| set("TRANSFORMERS_OFFLINE"));
    value.is_some_and(|value| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase()))
}

fn cached(
    repository: &HFRepositorySync<RepoTypeModel>,
    revision: &str,
    file: &str,
) -> Result<PathBuf, HFError> {
    repository
        .download_file()
        .filename(file)
        .revision(revision)
        .local_files_only(true)
        .send()
}

/// Points the cache at the revision's newest commit. If the hub does not answer, it stays as it is.
fn refresh(id: &str, revision: &str) {
    let (id, revision, (done, answer)) = (id.to_owned(), revision.to_owned(), mpsc::channel());
    std::thread::spawn(move || {
        let (owner, model) = hf_hub::split_id(&id);
        let client = hf_hub::HFClientBuilder::new()
            .retry_max_attempts(0)
            .build_sync();
        let request = |client: HFClientSync| {
            client
                .model(owner, model)
                .download_file()
                .filename(CONFIG)
                .revision(revision)
                .send()
        };
        done.send(client.and_then(request)).ok();
    });
    answer.recv_timeout(REFRESH_LIMIT).ok();
}

/// Downloads on another thread, so that the caller hears of progress on its own.
fn download(
    repository: &HFRepositorySync<RepoTypeModel>,
    revision: &str,
    file: &'static str,
    on_download: &mut impl FnMut(Download),
) -> Result<PathBuf, HFError> {
    enum Message {
        Advanced(u64, u64),
        Ended(Result<PathBuf, HFError>),
    }
    struct Forward(mpsc::Sender<Message>);
    impl ProgressHandler for Forward {
        fn on_progress(&self, event: &ProgressEvent) {
            let (done, total) = match event {
                ProgressEvent::Download(DownloadEvent::Progress { files }) if !files.is_empty() => {
                    (files[0].bytes_completed, files[0].total_bytes)
                }
                ProgressEvent::Download(DownloadEvent::AggregateProgress {
                    bytes_completed,
                    total_bytes,
                    ..
                }) => (*bytes_completed, *total_bytes),
                _ => return,
            };
            self.0.send(Message::Advanced(done, total)).ok();
        }
    }

    let (sender, messages) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let request = repository
                .download_file()
                .filename(file)
                .revision(revision)
                .progress(Forward(sender.clone()));
            sender.send(Message::Ended(request.send())).ok();
        });
        for message in messages {
            match message {
                Message::Advanced(done, total) => on_download(Download { file, done, total }),
                Message::Ended(result) => return result,
            }
        }
        Err(HFError::Other("the download stopped".into()))
    })
}

fn is_hub_name(id: &str, revision: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    id.split('/').count() <= 2 && id.split('/').chain(revision.split('/')).all(is_part)
}
