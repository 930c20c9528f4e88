//! Writing a file or a folder so that it appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// The prefix of the names of staging folders. Only a killed process leaves such a folder behind.
pub const STAGING_PREFIX: &str = ".partial";

/// Lets `fill` make a file or a folder under another name, and then renames it to `path`.
pub fn write_atomically<T, E: From<io::Error>>(
    path: &Path,
    fill: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    let path = std::path::absolute(path)?;
    let parent = path.parent().unwrap_or(&path);
    fs::create_dir_all(parent)?;
    let staging = tempfile::TempDir::with_prefix_in(STAGING_PREFIX, parent)?;
    let staged = staging.path().join("staged");
    let outcome = fill(&staged)?;
    if staged.is_file() {
        // Some libraries make files that only their owner can read.
        let usual = File::create(staging.path().join("usual"))?
            .metadata()?
            .permissions();
        fs::set_permissions(&staged, usual).ok();
        File::options().write(true).open(&staged)?.sync_all()?;
    }
    fs::rename(&staged, &path)?;
    Ok(outcome)
}
