//! Writing a result file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Gives the file its name only when it is whole.
pub(crate) fn write_whole(path: &Path, text: &str) -> Result<()> {
    let partial = path.with_added_extension(format!("partial-{}", std::process::id()));
    let written = (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(&partial, text))
        .and_then(|()| fs::rename(&partial, path));
    fs::remove_file(&partial).ok();
    written.with_context(|| format!("cannot write {}", path.display()))
}
