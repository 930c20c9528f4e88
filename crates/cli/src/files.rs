//! Writing a result file.

use std::path::Path;

use cvcqa_data::atomic::write_atomically;

use crate::error::Result;

/// Writes a file atomically: it gets its name only when it is complete.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    let written = write_atomically(path, |staged| std::fs::write(staged, text));
    written.map_err(|cause| invalid!("cannot write {}: {cause}", path.display()))
}
