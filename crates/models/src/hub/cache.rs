//! The cache that is shared with Python's `huggingface_hub`.
//!
//! ```text
//! .locks/models--OWNER--NAME/ETAG.lock
//! models--OWNER--NAME/blobs/ETAG                the contents of a file
//!                     snapshots/COMMIT/FILE     a link to a blob
//!                     .no_exist/COMMIT/FILE     empty; the commit has no such file
//!                     refs/REVISION             the commit of a branch or tag
//! ```

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::{HubError, is_plain_name};

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// An unfinished download that has not grown for this long belongs to a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(10 * 60);

/// One model's part of the cache.
pub(super) struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub(super) fn new(root: &Path, id: &str) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Self {
            folder: root.join(&name),
            locks: root.join(".locks").join(name),
        }
    }

    pub(super) fn is_writable(&self) -> bool {
        let probe = staging_path(&self.locks.join("probe"));
        let created = create_parent(&probe).and_then(|()| fs::write(&probe, ""));
        created.and_then(|()| fs::remove_file(&probe)).is_ok()
    }

    pub(super) fn read_ref(&self, revision: &str) -> Option<String> {
        let commit = fs::read_to_string(self.folder.join("refs").join(revision)).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| is_plain_name(commit))
    }

    pub(super) fn write_ref(&self, revision: &str, commit: &str) -> Result<(), HubError> {
        let staged = staging_path(&self.folder.join("ref"));
        let path = self.folder.join("refs").join(revision);
        create_parent(&path)
            .and_then(|()| fs::write(&staged, commit))
            .and_then(|()| fs::rename(&staged, &path))
            .map_err(write_error(&path))
    }

    /// The path of a file, if it is cached.
    pub(super) fn file(&self, commit: &str, file: &str) -> Option<PathBuf> {
        Some(self.snapshot_path(commit, file)).filter(|path| path.is_file())
    }

    pub(super) fn is_marked_absent(&self, commit: &str, file: &str) -> bool {
        self.marker_path(commit, file).exists()
    }

    /// A failure is ignored, since the marker only saves a request.
    pub(super) fn mark_absent(&self, commit: &str, file: &str) {
        let path = self.marker_path(commit, file);
        create_parent(&path).and_then(|()| File::create(path)).ok();
    }

    /// Returns the path of a file after linking it to the blob `etag`. If that blob is missing or
    /// has the wrong size, `download` writes it first.
    ///
    /// Only one process downloads a blob. The others wait, and `on_progress` follows its download.
    pub(super) fn insert(
        &self,
        (commit, file): (&str, &str),
        (etag, size): (&str, Option<u64>),
        on_progress: &mut dyn FnMut(u64),
        download: impl FnOnce(&Path, &mut dyn FnMut(u64)) -> Result<(), HubError>,
    ) -> Result<PathBuf, HubError> {
        let blob = self.folder.join("blobs").join(etag);
        let _lock = self.lock(etag, || {
            let sizes = self.staged_files(etag).map(|(_, staged)| staged.len());
            on_progress(sizes.max().unwrap_or(0));
        });
        if !has_size(&blob, size) {
            self.remove_abandoned_downloads(etag);
            let staged = staging_path(&blob);
            create_parent(&blob).map_err(write_error(&blob))?;
            download(&staged, on_progress)
                .and_then(|()| fs::rename(&staged, &blob).map_err(write_error(&blob)))
                .inspect_err(|_| drop(fs::remove_file(&staged)))?;
        }
        let path = self.snapshot_path(commit, file);
        if !has_size(&path, size) {
            let staged = staging_path(&path);
            create_parent(&path)
                .and_then(|()| link(etag, &blob, &staged))
                .and_then(|()| fs::rename(&staged, &path))
                .map_err(write_error(&path))?;
        }
        Ok(path)
    }

    /// Takes a lock, which lasts until the returned file is dropped or the process ends.
    ///
    /// The lock only saves repeated downloads, so it does no harm that the file systems of some
    /// clusters refuse locks or ignore them.
    fn lock(&self, etag: &str, mut on_wait: impl FnMut()) -> Option<File> {
        fs::create_dir_all(&self.locks).ok()?;
        let file = File::create(self.locks.join(format!("{etag}.lock"))).ok()?;
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            on_wait();
            thread::sleep(LOCK_POLL_INTERVAL);
        }
        Some(file)
    }

    /// The unfinished downloads of a blob, by running processes or by killed ones.
    fn staged_files(&self, etag: &str) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
        let entries = fs::read_dir(self.folder.join("blobs"))
            .into_iter()
            .flatten();
        entries.flatten().filter_map(move |entry| {
            let name = entry.file_name().into_string().ok()?;
            let is_staged = name.starts_with(etag) && name.ends_with(".incomplete");
            is_staged.then_some((entry.path(), entry.metadata().ok()?))
        })
    }

    fn remove_abandoned_downloads(&self, etag: &str) {
        for (path, metadata) in self.staged_files(etag) {
            let age = metadata
                .modified()
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age > Some(ABANDONED_AFTER) {
                fs::remove_file(path).ok();
            }
        }
    }

    fn snapshot_path(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(file)
    }

    fn marker_path(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(file)
    }
}

/// Whether `path` exists and has this size, if a size is known.
pub(super) fn has_size(path: &Path, size: Option<u64>) -> bool {
    fs::metadata(path).is_ok_and(|file| size.is_none_or(|size| size == file.len()))
}

pub(super) fn write_error(path: &Path) -> impl FnOnce(io::Error) -> HubError {
    move |cause| HubError::Write {
        path: path.to_owned(),
        cause,
    }
}

/// A path beside `path` that no other process or thread will choose.
fn staging_path(path: &Path) -> PathBuf {
    let random = RandomState::new().hash_one(path);
    path.with_added_extension(format!("{random:x}.incomplete"))
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// The link is relative, so that the cache can be moved.
#[cfg(unix)]
fn link(etag: &str, _blob: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), path)
}

/// Symbolic links need a privilege on Windows.
#[cfg(not(unix))]
fn link(_etag: &str, blob: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(blob, path).or_else(|_| fs::copy(blob, path).map(drop))
}
