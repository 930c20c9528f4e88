//! The default folder for runs, and the record of the latest run.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// A text file, in the folder of runs, that holds the path of the latest one.
const LATEST: &str = "latest";

/// Returns the folder that holds the runs.
pub fn runs_folder() -> PathBuf {
    std::env::var_os("CVCQA_RUNS_DIR")
        .filter(|path| !path.is_empty())
        .map_or("runs".into(), PathBuf::from)
}

/// Lists `runs/NAME`, `runs/NAME-2` and so on.
fn numbered(name: &str) -> impl Iterator<Item = PathBuf> {
    let later = (2..).map(move |number| format!("{name}-{number}"));
    std::iter::once(name.to_owned())
        .chain(later)
        .map(|name| runs_folder().join(name))
}

pub(crate) fn unused_path(name: &str) -> PathBuf {
    numbered(name)
        .find(|path| !path.exists())
        .expect("the numbers do not run out")
}

/// Makes an empty folder for a run, which no process that starts at the same time gets too. If none
/// can be made, writing the run will say why.
pub fn new_run_folder(name: &str) -> PathBuf {
    fs::create_dir_all(runs_folder()).ok();
    let is_taken = |path: &PathBuf| {
        fs::create_dir(path).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    };
    numbered(name)
        .find(|path| !is_taken(path))
        .expect("the numbers do not run out")
}

/// Undoes [`new_run_folder`], unless something has been written there.
pub fn remove_if_empty(folder: &Path) {
    fs::remove_dir(folder)
        .and_then(|()| fs::remove_dir(runs_folder()))
        .ok();
}

/// Records a run as the one that commands use when none is named.
pub fn mark_latest(run: &Path) {
    // A run within the folder of runs is named relative to it, so that the folder can be moved.
    let named = run
        .strip_prefix(runs_folder())
        .map(Path::to_owned)
        .or_else(|_| std::path::absolute(run));
    let written = named.and_then(|named| {
        fs::create_dir_all(runs_folder())?;
        fs::write(runs_folder().join(LATEST), format!("{}\n", named.display()))
    });
    if let Err(cause) = written {
        log::warn!(
            "cannot note the latest run in {}: {cause}",
            runs_folder().display()
        );
    }
}

/// Returns the run that was last recorded.
pub fn latest_run() -> Option<PathBuf> {
    let named = fs::read_to_string(runs_folder().join(LATEST)).ok()?;
    Some(runs_folder().join(named.trim_end_matches(['\n', '\r'])))
}
