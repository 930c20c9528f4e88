//! Finds data sets on this machine, and downloads those that are missing.

mod cache;
mod layout;
mod resources;

use std::{env, path::PathBuf};

use cvcqa_data::Format;

use crate::{
    Dataset, Entry, Error, FetchEvent,
    catalogue::{Packaging, Provider, Release, Source, SplitFiles},
    compression::Compression,
    download::{Downloader, is_intact},
    find,
};
use layout::{
    file_for_each_split, files_of_part, files_present, full_or_partial, has_extracted_part,
};

/// Where Debian's `wordnet-base` puts its files.
const SYSTEM_WORDNET: &str = "/usr/share/wordnet";

/// Opens data sets. A catalogue name is looked up in the user's data folder, and then in the cache.
#[derive(Debug, Clone)]
pub struct Store {
    data_folder: Option<PathBuf>,
    cache_folder: Option<PathBuf>,
    mirror: Option<String>,
    /// Where WordNet may be installed.
    wordnet_folders: Vec<PathBuf>,
    downloader: Downloader,
}

impl Store {
    /// Configures a store from environment variables. An empty variable counts as unset.
    ///
    /// - `CVCQA_DATA_DIR` is searched first, and never written to.
    /// - `CVCQA_CACHE_DIR` takes downloads; the default is `cvcqa` in the user's cache folder.
    /// - `CVCQA_DATA_MIRROR` replaces the publishers' URLs by `<mirror>/<folder>/<file>`.
    /// - `WNSEARCHDIR` is a folder of WordNet's files.
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        Self {
            data_folder: variable("CVCQA_DATA_DIR").map(PathBuf::from),
            cache_folder: variable("CVCQA_CACHE_DIR")
                .map(PathBuf::from)
                .or_else(|| Some(dirs::cache_dir()?.join("cvcqa"))),
            mirror: variable("CVCQA_DATA_MIRROR").map(|url| url.to_string_lossy().into_owned()),
            wordnet_folders: variable("WNSEARCHDIR")
                .into_iter()
                .chain([SYSTEM_WORDNET.into()])
                .map(PathBuf::from)
                .collect(),
            downloader: Downloader::default(),
        }
    }

    /// Opens a catalogue name, downloading it if it is absent, or else a file or a folder.
    ///
    /// `format` overrides detection. No example is read until the [`Dataset`] is asked for it.
    pub fn open(
        &self,
        spec: &str,
        format: Option<Format>,
        on_fetch: &mut dyn FnMut(FetchEvent),
    ) -> Result<Dataset, Error> {
        let Some(entry) = find(spec) else {
            return Dataset::at_path(spec, format);
        };
        let mut folder = || {
            self.locate(entry)
                .map_or_else(|| self.fetch(entry, on_fetch), Ok)
        };
        let files = match entry.source {
            Source::Generated(sample) => return Ok(Dataset::generated(entry, sample)),
            Source::Published { release, part } => files_present(&folder()?, release, part)?,
            Source::SplitFiles(set) => file_for_each_split(&folder()?, set),
        };
        Ok(Dataset::published(entry, files, format))
    }

    /// The folder that holds a data set, if it is on this machine. A generated set has none.
    pub fn locate(&self, entry: &Entry) -> Option<PathBuf> {
        match entry.source {
            Source::Generated(_) => None,
            Source::Published { release, part } => self
                .own_copy(release, part)
                .or_else(|| self.cached_copy(release, part)),
            Source::SplitFiles(set) => self
                .candidate_folders(set)
                .find(|folder| !file_for_each_split(folder, set).is_empty()),
        }
    }

    /// Makes sure that a data set is on this machine, and returns its folder.
    ///
    /// A copy in the data folder is taken as it is. Otherwise the files that the cache lacks, or
    /// holds damaged, are downloaded. A file appears only when it is complete and verified, and a
    /// broken download is retried. If the set must be downloaded manually, the error says how.
    pub fn fetch(
        &self,
        entry: &'static Entry,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<PathBuf, Error> {
        let licence = FetchEvent::Licence {
            name: entry.name(),
            credit: entry.credit(),
            licence: entry.licence(),
        };
        match entry.source {
            Source::Generated(_) => Err(Error::NothingToFetch { name: entry.name() }),
            Source::Published { release, part } => {
                on_event(licence);
                self.fetch_release(release, part, on_event)
            }
            Source::SplitFiles(set) => {
                on_event(licence);
                self.fetch_split_files(entry, set, on_event)
            }
        }
    }

    fn fetch_release(
        &self,
        release: &Release,
        part: &str,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<PathBuf, Error> {
        if let Some(folder) = self.own_copy(release, part) {
            return Ok(folder);
        }
        let folder = self.cached_folder(release.folder)?;
        let is_cached = || self.cached_copy(release, part).is_some();
        match &release.packaging {
            Packaging::Files(files) => {
                for file in files_of_part(files, part) {
                    if !is_intact(&folder.join(file.name), file) {
                        self.download_file(release.folder, file, Compression::None, on_event)?;
                    }
                }
            }
            Packaging::Archive { .. } if is_cached() => {}
            Packaging::Archive { file, root } => {
                self.download_tarball(release.folder, file, root, is_cached, on_event)?;
            }
        }
        Ok(folder)
    }

    fn fetch_split_files(
        &self,
        entry: &Entry,
        set: &SplitFiles,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<PathBuf, Error> {
        let own_folder = self.data_folder.as_ref().map(|data| data.join(set.folder));
        if let Some(folder) = own_folder.filter(|own| !file_for_each_split(own, set).is_empty()) {
            return Ok(folder);
        }
        match &set.provider {
            Provider::Manual(origin) => self
                .locate(entry)
                .ok_or_else(|| self.manual_download_error(entry, set, origin)),
            Provider::File(file) => {
                let folder = self.cached_folder(set.folder)?;
                if !is_intact(&folder.join(file.name), file) {
                    self.download_file(set.folder, file, Compression::None, on_event)?;
                }
                Ok(folder)
            }
            Provider::Zip { archive, root } => {
                let folder = self.cached_folder(set.folder)?;
                // The user may have put a split into the cache under any of its accepted names.
                let missing: Vec<_> = set
                    .files
                    .iter()
                    .filter(|(_, names)| !names.iter().any(|name| folder.join(name).is_file()))
                    .map(|(_, names)| names[0])
                    .collect();
                if !missing.is_empty() {
                    self.download_zip(set.folder, archive, root, &missing, on_event)?;
                }
                Ok(folder)
            }
        }
    }

    /// The folders that may hold a data set, in the order in which they are searched.
    fn candidate_folders(&self, set: &SplitFiles) -> impl Iterator<Item = PathBuf> {
        let roots = self.data_folder.iter().chain(&self.cache_folder);
        roots.map(|root| root.join(set.folder))
    }

    fn manual_download_error(
        &self,
        entry: &Entry,
        set: &SplitFiles,
        origin: &'static str,
    ) -> Error {
        Error::FetchByHand {
            name: entry.name(),
            files: Vec::from_iter(set.published_names()).join(", "),
            origin,
            place: match self.candidate_folders(set).next() {
                Some(folder) => folder.display().to_string(),
                None => format!("a folder {} under CVCQA_DATA_DIR", set.folder),
            },
        }
    }

    /// The user's own copy may be partial on purpose, so any part of it counts.
    fn own_copy(&self, release: &Release, part: &str) -> Option<PathBuf> {
        let folder = self.data_folder.as_ref()?.join(release.folder);
        let is_present = match release.packaging {
            Packaging::Files(files) => {
                files_of_part(files, part).any(|file| full_or_partial(&folder, file.name).is_some())
            }
            Packaging::Archive { .. } => has_extracted_part(&folder, part),
        };
        is_present.then_some(folder)
    }

    /// A partial copy in the cache is an interrupted download, so it does not count.
    fn cached_copy(&self, release: &Release, part: &str) -> Option<PathBuf> {
        let folder = self.cache_folder.as_ref()?.join(release.folder);
        let is_present = match release.packaging {
            Packaging::Files(files) => {
                files_of_part(files, part).all(|file| folder.join(file.name).is_file())
            }
            Packaging::Archive { .. } => has_extracted_part(&folder, part),
        };
        is_present.then_some(folder)
    }
}

#[cfg(test)]
mod tests;
