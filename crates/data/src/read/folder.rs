//! Finding the data files of a folder.
//!
//! Files that end in `.jsonl`, `.ndjson`, `.json`, `.csv`, `.tsv` or `.parquet` are read, gzipped or
//! not, and so are `.txt` files that hold data.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use super::{ReadOptions, detect, input, wikiqa};
use crate::{Error, Format};

/// Lists the files in and below `folder` that hold examples, by name, with `2.txt` before `10.txt`.
///
/// Hidden files, notes such as `README.txt` and files of other kinds are passed over. So are the
/// files in which WikiQA repeats its questions: of the two forms of a split, the `.tsv` is taken.
/// Workbooks count only if the folder holds no other data.
pub fn data_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = files_in(folder, holds_examples)?;
    // A workbook beside other data is most often its source, or notes.
    let is_workbook = |path: &PathBuf| detect::extension(path) == "xlsx";
    if !files.iter().all(is_workbook) {
        files.retain(|path| !is_workbook(path));
    }
    Ok(files)
}

type Filter = fn(&Path) -> Result<bool, Error>;

/// The files in and below `folder` that are wanted and not hidden, by name.
pub(crate) fn files_in(folder: &Path, is_wanted: Filter) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    visit(folder, is_wanted, &mut HashSet::new(), &mut files)?;
    Ok(files)
}

fn visit(
    folder: &Path,
    is_wanted: Filter,
    visited: &mut HashSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    // A link may lead back to a folder above it.
    if !visited.insert(folder.canonicalize().map_err(Error::io(folder))?) {
        return Ok(());
    }
    let mut names = fs::read_dir(folder)
        .and_then(|entries| {
            entries
                .map(|entry| Ok(entry?.file_name()))
                .collect::<Result<Vec<_>, _>>()
        })
        .map_err(Error::io(folder))?;
    // Excel keeps a lock file named `~$…` beside an open workbook.
    names.retain(|name| !matches!(name.as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..]));
    names.sort_by_cached_key(|name| (numeric_order(name.as_encoded_bytes()), name.clone()));
    for name in names {
        let path = folder.join(name);
        if path.is_dir() {
            visit(&path, is_wanted, visited, files)?;
        } else if is_wanted(&path)? {
            files.push(path);
        }
    }
    Ok(())
}

fn holds_examples(path: &Path) -> Result<bool, Error> {
    match detect::extension(path).as_str() {
        "jsonl" | "ndjson" | "json" | "csv" | "parquet" | "xlsx" => Ok(true),
        "tsv" => Ok(!wikiqa::is_second_copy(path)),
        "txt" if detect::is_named_like_race(path) => Ok(true),
        "txt" => match format_of(path)? {
            Some(Format::Wikiqa) => {
                let tsv = path.with_extension("tsv");
                Ok(!tsv.is_file() || format_of(&tsv)? != Some(Format::Wikiqa))
            }
            format => Ok(format.is_some()),
        },
        _ => Ok(false),
    }
}

fn format_of(path: &Path) -> Result<Option<Format>, Error> {
    Ok(detect::format(
        path,
        input::open(path, None).map_err(Error::io(path))?.head(),
        &ReadOptions::default(),
    ))
}

/// A sorting key in which a shorter run of digits comes before a longer one.
fn numeric_order(name: &[u8]) -> Vec<(usize, Vec<u8>)> {
    name.chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit())
        .map(|run| {
            (
                if run[0].is_ascii_digit() {
                    run.len()
                } else {
                    usize::MAX
                },
                run.to_vec(),
            )
        })
        .collect()
}
