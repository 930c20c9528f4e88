//! Finds the files of a catalogue data set in its folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cvcqa_data::Split;

use crate::{
    Error,
    catalogue::{Packaging, Release, RemoteFile, SplitFiles},
    folder::{SplitFile, files_by_split},
};

pub(super) fn files_of_part<'a>(
    files: &'a [RemoteFile],
    part: &'a str,
) -> impl Iterator<Item = &'a RemoteFile> {
    files.iter().filter(move |file| file.name.starts_with(part))
}

/// The published file, or else a subset of it that is named like `train.part.json`.
pub(super) fn full_or_partial(folder: &Path, name: &str) -> Option<PathBuf> {
    let full = folder.join(name);
    let partial = full
        .with_extension("part")
        .with_added_extension(full.extension()?);
    [full, partial].into_iter().find(|path| path.is_file())
}

/// The preferred file of each split that `folder` has.
pub(super) fn file_for_each_split(folder: &Path, set: &SplitFiles) -> Vec<SplitFile> {
    let present = set.files.iter().filter_map(|&(split, names)| {
        let path = names
            .iter()
            .find_map(|name| full_or_partial(folder, name))?;
        let split = Some(split);
        Some(SplitFile { path, split })
    });
    present.collect()
}

/// Whether `folder` has this part of an archive, whose layout is `<split>/<part>/…`.
pub(super) fn has_extracted_part(folder: &Path, part: &str) -> bool {
    fs::read_dir(folder).is_ok_and(|splits| {
        splits
            .flatten()
            .any(|split| split.path().join(part).is_dir())
    })
}

/// The data files of one part of a release, leaving out whatever else the user keeps beside them.
pub(super) fn files_present(
    folder: &Path,
    release: &Release,
    part: &str,
) -> Result<Vec<SplitFile>, Error> {
    let mut present = files_by_split(folder)?;
    match release.packaging {
        Packaging::Files(files) => {
            let wanted: Vec<_> = files_of_part(files, part)
                .filter_map(|file| full_or_partial(folder, file.name))
                .collect();
            present.retain(|file| wanted.contains(&file.path));
            // A set that is published without splits is a test set.
            for file in &mut present {
                file.split.get_or_insert(Split::Test);
            }
        }
        Packaging::Archive { .. } => present.retain(|SplitFile { path, split }| {
            let is_of_part = |parent: &Path| part.is_empty() || parent.ends_with(part);
            split.is_some() && path.parent().is_some_and(is_of_part)
        }),
    }
    Ok(present)
}
