//! Assigns the files of a folder to splits, by their names.
//!
//! A name with the words of two splits gives neither. Subfolders count as configurations if the
//! `README.md` has several `config_name` entries, if one of them is named `all`, or if a file is named
//! like the hub's first shard.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use cvcqa_data::Split;

use crate::Error;

/// Hugging Face Datasets writes these files beside the data.
const METADATA_FILES: [&str; 3] = [
    "dataset_info.json",
    "dataset_infos.json",
    "dataset_dict.json",
];

/// A data file, and the split that it belongs to.
#[derive(Debug, Clone)]
pub(crate) struct SplitFile {
    pub(crate) path: PathBuf,
    pub(crate) split: Option<Split>,
}

/// The data files in and below `folder`, in the order of their splits.
pub(crate) fn files_by_split(folder: &Path) -> Result<Vec<SplitFile>, Error> {
    let mut files: Vec<_> = cvcqa_data::data_files(folder)?
        .into_iter()
        .filter(|path| !METADATA_FILES.iter().any(|name| path.ends_with(name)))
        .map(|path| SplitFile {
            split: split_in_path(relative(&path, folder)).map(|(_, split)| split),
            path,
        })
        .collect();
    set_apart_mismatched(folder, &mut files);
    set_apart_second_copies(&mut files);
    files.sort_by_key(|file| (file.split.is_none(), file.split));
    Ok(files)
}

/// The names of the configurations in a copy of a Hugging Face data set that has several.
///
/// Configurations are alternative versions of a data set, which often overlap, so they must not be
/// merged. Subfolders with no sign of being configurations, such as `2023` and `2024`, give none.
pub(crate) fn configurations(folder: &Path, files: &[SplitFile]) -> Vec<String> {
    let has_splits = files.iter().any(|file| file.split.is_some());
    let mut subfolders = BTreeMap::<Option<Split>, BTreeSet<PathBuf>>::new();
    for file in files {
        let path = relative(&file.path, folder);
        let depth = match split_in_path(path) {
            Some((depth, _)) if file.split.is_some() => depth,
            None if !has_splits => path.iter().count().saturating_sub(1),
            _ => continue,
        };
        if depth > 0 {
            let subfolder = path.iter().take(depth).collect();
            subfolders.entry(file.split).or_default().insert(subfolder);
        }
    }
    if subfolders.values().all(|of_split| of_split.len() < 2) {
        return Vec::new();
    }
    let subfolders: BTreeSet<_> = subfolders.into_values().flatten().collect();
    let card = fs::read_to_string(folder.join("README.md")).unwrap_or_default();
    let is_from_hub = card.matches("config_name:").count() > 1
        || subfolders.iter().any(|path| path.ends_with("all"))
        || files.iter().any(|file| is_first_shard(&file.path));
    if !is_from_hub {
        return Vec::new();
    }
    let names = subfolders.iter().map(|path| path.display().to_string());
    names.collect()
}

/// Whether a file has a name that the hub gives: `train-00000-of-00002.parquet`, or `0000.parquet`.
fn is_first_shard(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains("-00000-of-") || name == "0000.parquet"
}

/// MNLI's matched and mismatched sets are reported separately, and the matched one is the split.
fn set_apart_mismatched(folder: &Path, files: &mut [SplitFile]) {
    let is_mismatched = |file: &SplitFile| {
        words(relative(&file.path, folder).as_os_str())
            .iter()
            .any(|word| word == "mismatched")
    };
    let matched = files.iter().filter(|file| !is_mismatched(file));
    let matched_splits: HashSet<_> = matched.map(|file| file.split).collect();
    for file in files {
        if is_mismatched(file) && matched_splits.contains(&file.split) {
            file.split = None;
        }
    }
}

/// MNLI and SNLI publish each split twice, as `.jsonl` and as `.txt`.
fn set_apart_second_copies(files: &mut [SplitFile]) {
    for file in files {
        let is_text = file.path.extension().is_some_and(|ending| ending == "txt");
        if is_text && file.path.with_extension("jsonl").is_file() {
            file.split = None;
        }
    }
}

/// The split that a path names, and the index of the component that names it.
///
/// The innermost name wins, as in `train-and-test/test.jsonl`. Only whole words count:
/// `mc160.dev.tsv` is in `valid`, and `contest.jsonl` is in no split.
fn split_in_path(path: &Path) -> Option<(usize, Split)> {
    let names: Vec<_> = path.iter().map(words).collect();
    let named_by = |split_of: fn(&str) -> Option<Split>| {
        names.iter().enumerate().rev().find_map(|(depth, words)| {
            let mut splits = words.iter().filter_map(|word| split_of(word));
            let first = splits.next()?;
            splits.all(|other| other == first).then_some((depth, first))
        })
    };
    // "eval" also describes a dev set, as in `dev/eval.jsonl`, so any other split word overrules it.
    named_by(split_of_word)
        .or_else(|| named_by(|word| matches!(word, "eval" | "evaluation").then_some(Split::Test)))
}

/// With "eval" and "evaluation", these are the split words of Hugging Face Datasets.
fn split_of_word(word: &str) -> Option<Split> {
    match word {
        "train" | "training" => Some(Split::Train),
        "dev" | "val" | "valid" | "validation" => Some(Split::Valid),
        "test" | "testing" => Some(Split::Test),
        _ => None,
    }
}

fn words(name: &OsStr) -> Vec<String> {
    name.to_string_lossy()
        .split(|letter: char| !letter.is_alphabetic())
        .map(str::to_lowercase)
        .collect()
}

fn relative<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    path.strip_prefix(folder).unwrap_or(path)
}
