//! Decides for each file of a hub model whether to use the cache or to download it.

use std::collections::HashMap;
use std::path::PathBuf;

use super::cache::{Cache, has_size};
use super::client::{Client, Lookup, Metadata, not_found};
use super::{CONFIG, Download, HubError, WEIGHTS, WEIGHTS_INDEX, environment, shard_names};

/// A tokenizer is any one of these sets of files.
const TOKENIZERS: [&[&str]; 3] = [
    &["tokenizer.json"],
    &["vocab.txt"],
    &["vocab.json", "merges.txt"],
];
/// These optional files change how a tokenizer behaves.
const TOKENIZER_SETTINGS: [&str; 3] = [
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
];

/// One commit of a model on the hub.
pub(super) struct Repository {
    cache: Cache,
    /// `None` when only the cache is used.
    client: Option<Client>,
    revision: String,
    commit: String,
    /// Whether the cache held a usable model at this commit, so that the hub is not needed.
    was_cached: bool,
    /// The files that have been looked up, so that the hub is asked about each only once.
    resolved: HashMap<String, Option<PathBuf>>,
}

impl Repository {
    /// Resolves the revision to a commit. If the hub does not answer, a cached model is used.
    pub(super) fn open(id: &str, revision: &str) -> Result<Self, HubError> {
        let cache = Cache::new(&environment::cache_folder()?, id);
        let cached_commit = if is_commit(revision) {
            Some(revision.to_owned())
        } else {
            cache.read_ref(revision)
        };
        let mut repository = Self {
            cache,
            client: None,
            revision: revision.into(),
            commit: cached_commit.clone().unwrap_or_default(),
            was_cached: false,
            resolved: HashMap::new(),
        };
        repository.was_cached = cached_commit.is_some() && repository.is_complete();
        if environment::is_offline() {
            if cached_commit.is_none() || repository.cached(CONFIG).is_none() {
                return Err(HubError::Offline(CONFIG.into()));
            }
        } else if !repository.was_cached || repository.cache.is_writable() {
            repository.connect(Client::from_env(id)?)?;
        }
        Ok(repository)
    }

    /// Returns the path of a file, or `None` if the model has no such file.
    pub(super) fn get(
        &mut self,
        file: &str,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<Option<PathBuf>, HubError> {
        let Some(path) = self.resolve(file, on_download)? else {
            return Ok(None);
        };
        if file == WEIGHTS_INDEX {
            for shard in shard_names(&path)? {
                if self.resolve(&shard, on_download)?.is_none() {
                    return Err(self.missing_shard(shard));
                }
            }
        }
        // The ref moves last, so that a failed update leaves the previous commit usable offline.
        if !self.was_cached && self.client.is_some() && self.is_complete() {
            for settings in TOKENIZER_SETTINGS {
                self.resolve(settings, on_download)?;
            }
            if self.revision != self.commit {
                self.cache.write_ref(&self.revision, &self.commit)?;
            }
        }
        Ok(Some(path))
    }

    /// Whether the model is known to have a file. Nothing is downloaded.
    pub(super) fn has(&self, file: &str) -> bool {
        let look_up = |client: &Client| client.look_up_quickly(&self.commit, file);
        self.cached(file).is_some()
            || matches!(
                self.client.as_ref().and_then(look_up),
                Some(Lookup::Found(_))
            )
    }

    pub(super) fn is_offline(&self) -> bool {
        self.client.is_none()
    }

    /// Moves to the revision's current commit, unless the hub fails and the cache can do without it.
    fn connect(&mut self, client: Client) -> Result<(), HubError> {
        if self.was_cached && is_commit(&self.revision) {
            self.client = Some(client);
            return Ok(());
        }
        let lookup = if self.was_cached {
            client.look_up_quickly(&self.revision, CONFIG)
        } else {
            Some(client.look_up(&self.revision, CONFIG)?)
        };
        match lookup {
            Some(Lookup::Found(Metadata {
                commit: Some(commit),
                ..
            })) => {
                self.was_cached &= commit == self.commit;
                self.commit = commit;
                self.client = Some(client);
                Ok(())
            }
            _ if self.was_cached => Ok(()),
            Some(Lookup::Found(_)) => {
                Err(client.error(CONFIG, "the response has no valid X-Repo-Commit header"))
            }
            _ => Err(not_found(&self.revision)),
        }
    }

    fn resolve(
        &mut self,
        file: &str,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<Option<PathBuf>, HubError> {
        if let Some(path) = self.resolved.get(file) {
            return Ok(path.clone());
        }
        let cached = self.cached(file);
        let path = match self.look_up(file)? {
            None => cached,
            Some(Lookup::Absent { is_certain }) => {
                if is_certain {
                    self.cache.mark_absent(&self.commit, file);
                }
                cached
            }
            // Other clients can leave an error page in place of a file, so its size is checked.
            Some(Lookup::Found(metadata)) => match cached {
                Some(path) if has_size(&path, metadata.size) => Some(path),
                _ => self.download(file, &metadata, on_download)?,
            },
        };
        self.resolved.insert(file.into(), path.clone());
        Ok(path)
    }

    /// Asks the hub about a file. It returns `None` if the cache has to answer, or can.
    fn look_up(&mut self, file: &str) -> Result<Option<Lookup>, HubError> {
        let Some(client) = &self.client else {
            return Ok(None);
        };
        let is_pinned = is_commit(&self.revision) && self.cached(file).is_some();
        if is_pinned || self.cache.is_marked_absent(&self.commit, file) {
            return Ok(None);
        }
        if !self.was_cached {
            return client.look_up(&self.commit, file).map(Some);
        }
        let lookup = client.look_up_quickly(&self.commit, file);
        if lookup.is_none() {
            self.client = None;
        }
        Ok(lookup)
    }

    fn download(
        &self,
        file: &str,
        metadata: &Metadata,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<Option<PathBuf>, HubError> {
        let Some(client) = &self.client else {
            return Ok(None);
        };
        // `Download` holds a static name. This leaks a few bytes for each file that is downloaded.
        let name: &'static str = String::from(file).leak();
        let mut on_progress = |done| {
            on_download(Download {
                file: name,
                done,
                total: metadata.size.unwrap_or(0),
            });
        };
        let location = (self.commit.as_str(), file);
        let path = self.cache.insert(
            location,
            (&metadata.etag, metadata.size),
            &mut on_progress,
            |staged, on_progress| client.download(location, metadata, staged, on_progress),
        )?;
        Ok(Some(path))
    }

    fn missing_shard(&self, shard: String) -> HubError {
        if self.is_offline() {
            HubError::Offline(shard)
        } else {
            HubError::InvalidIndex(format!("the model has no shard {shard}"))
        }
    }

    /// Whether the cache has a configuration, a tokenizer and all the weights for this commit.
    fn is_complete(&self) -> bool {
        let has = |file: &str| self.cached(file).is_some();
        let has_all_shards = || {
            let shards = self.cached(WEIGHTS_INDEX).map(|index| shard_names(&index));
            matches!(shards, Some(Ok(shards)) if shards.iter().all(|shard| has(shard)))
        };
        let has_tokenizer = TOKENIZERS
            .iter()
            .any(|files| files.iter().all(|file| has(file)));
        has(CONFIG) && has_tokenizer && (has(WEIGHTS) || has_all_shards())
    }

    fn cached(&self, file: &str) -> Option<PathBuf> {
        self.cache.file(&self.commit, file)
    }
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|digit| digit.is_ascii_hexdigit())
}
