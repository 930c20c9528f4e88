//! Where runs go when nobody says, and which one is the latest.

use std::fs;
use std::path::{Path, PathBuf};

use crate::note;

/// A text file, in the folder of runs, that holds the path of the latest one.
const LATEST: &str = "latest";

pub(crate) fn root() -> PathBuf {
    std::env::var_os("CVCQA_RUNS_DIR")
        .filter(|path| !path.is_empty())
        .map_or("runs".into(), PathBuf::from)
}

/// `runs/NAME`, or `runs/NAME-2` and so on if that is taken.
pub(crate) fn unused_path(name: &str) -> PathBuf {
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut paths = std::iter::once(name.to_owned())
        .chain(numbered)
        .map(|name| root().join(name));
    paths
        .find(|path| !path.exists())
        .expect("the numbers do not run out")
}

pub(crate) fn mark_latest(run: &Path) {
    // A run within the folder of runs is named relative to it, so that the folder can be moved.
    let named = run
        .strip_prefix(root())
        .map(Path::to_owned)
        .or_else(|_| std::path::absolute(run));
    let written = named.and_then(|named| {
        fs::create_dir_all(root())?;
        fs::write(root().join(LATEST), format!("{}\n", named.display()))
    });
    if let Err(cause) = written {
        note(format_args!(
            "warning: cannot note the latest run in {}: {cause}",
            root().display()
        ));
    }
}

pub(crate) fn latest() -> Option<PathBuf> {
    let named = fs::read_to_string(root().join(LATEST)).ok()?;
    Some(root().join(named.trim_end_matches(['\n', '\r'])))
}
