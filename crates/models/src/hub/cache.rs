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
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::{HubError, is_plain_name};

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);
const REFS_LOCK: &str = "refs";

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
        self.open_lock(REFS_LOCK).is_ok()
    }

    pub(super) fn read_ref(&self, revision: &str) -> Option<String> {
        let commit = fs::read_to_string(self.folder.join("refs").join(revision)).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| is_plain_name(commit))
    }

    pub(super) fn write_ref(&self, revision: &str, commit: &str) -> Result<(), HubError> {
        let _lock = self.lock(REFS_LOCK, || ())?;
        let staged = self.folder.join("ref.incomplete");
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
        let staged = blob.with_added_extension("incomplete");
        let _lock = self.lock(etag, || {
            on_progress(fs::metadata(&staged).map_or(0, |staged| staged.len()));
        })?;
        if !has_size(&blob, size) {
            create_parent(&blob).map_err(write_error(&blob))?;
            download(&staged, on_progress)
                .and_then(|()| fs::rename(&staged, &blob).map_err(write_error(&blob)))
                .inspect_err(|_| drop(fs::remove_file(&staged)))?;
        }
        let path = self.snapshot_path(commit, file);
        // Another process may have made the link, and be about to read it.
        if !has_size(&path, size) {
            fs::remove_file(&path).ok();
            create_parent(&path)
                .and_then(|()| link(etag, &blob, &path))
                .map_err(write_error(&path))?;
        }
        Ok(path)
    }

    /// Takes a lock, which lasts until the returned file is dropped or the process ends.
    fn lock(&self, name: &str, mut on_wait: impl FnMut()) -> Result<File, HubError> {
        let file = self.open_lock(name).map_err(write_error(&self.locks))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => on_wait(),
                Err(TryLockError::Error(cause)) => return Err(write_error(&self.locks)(cause)),
            }
            thread::sleep(LOCK_POLL_INTERVAL);
        }
    }

    fn open_lock(&self, name: &str) -> io::Result<File> {
        fs::create_dir_all(&self.locks)?;
        File::create(self.locks.join(format!("{name}.lock")))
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
