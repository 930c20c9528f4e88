//! Puts files into the cache. A file appears there only when it is complete and verified.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::Store;
use crate::{
    Error, FetchEvent, archive, catalogue::RemoteFile, compression::Compression,
    download::save_verified,
};

impl Store {
    /// The path of the folder `name` in the cache.
    pub(super) fn cached_folder(&self, name: &str) -> Result<PathBuf, Error> {
        Ok(self.cache_root()?.join(name))
    }

    /// The URL of a file of the folder `name`, at the mirror or else at its publisher.
    pub(super) fn url(&self, name: &str, file: &RemoteFile, compression: Compression) -> String {
        let file_name = compression.file_name(file.name);
        match &self.mirror {
            Some(mirror) => format!("{}/{name}/{file_name}", mirror.trim_end_matches('/')),
            None => format!("{}/{file_name}", file.base_url),
        }
    }

    /// Downloads a file into the cache's folder `name`, decompressing it as it arrives.
    pub(super) fn download_file(
        &self,
        name: &str,
        file: &RemoteFile,
        compression: Compression,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<(), Error> {
        let staging = self.download_to_staging(name, file, compression, on_event)?;
        install(staging.path(), &[file.name], &self.cached_folder(name)?)
    }

    /// Decompresses the user's own copy of a file into the cache's folder `name`.
    pub(super) fn decompress_file(
        &self,
        name: &str,
        file: &RemoteFile,
        compressed: &Path,
        compression: Compression,
    ) -> Result<(), Error> {
        let read_error = |source| Error::Decompress {
            path: compressed.to_owned(),
            source,
        };
        let reader = compression.decoder(File::open(compressed).map_err(read_error)?);
        let staging = self.staging()?;
        let staged = staging.path().join(file.name);
        let origin = compressed.display().to_string();
        save_verified(reader, &origin, read_error, file, &staged, &mut |_| {})?;
        install(staging.path(), &[file.name], &self.cached_folder(name)?)
    }

    /// Downloads a `.tar.gz` archive, whose folder `root` becomes the cache's folder `name`.
    pub(super) fn download_tarball(
        &self,
        name: &str,
        file: &RemoteFile,
        root: &str,
        is_cached: impl Fn() -> bool,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<(), Error> {
        let staging = self.download_to_staging(name, file, Compression::None, on_event)?;
        let extracted = staging.path().join("extracted");
        archive::extract_tarball(&staging.path().join(file.name), root, &extracted)
            .map_err(Error::unpack(file.name))?;
        let folder = self.cached_folder(name)?;
        match fs::rename(extracted.join(root), &folder) {
            // Another process may have finished the same download first.
            Err(_) if is_cached() => Ok(()),
            moved => moved.map_err(Error::write(&folder)),
        }
    }

    /// Downloads a zip archive, and puts these members of its folder `root` into the cache's
    /// folder `name`.
    pub(super) fn download_zip(
        &self,
        name: &str,
        file: &RemoteFile,
        root: &str,
        members: &[&str],
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<(), Error> {
        let staging = self.download_to_staging(name, file, Compression::None, on_event)?;
        let extracted = staging.path().join("extracted");
        archive::extract_zip(&staging.path().join(file.name), root, members, &extracted)
            .map_err(Error::unpack(file.name))?;
        let folder = self.cached_folder(name)?;
        // Renaming the folder makes all the splits appear at once. It fails if the folder has files.
        fs::rename(&extracted, &folder).or_else(|_| install(&extracted, members, &folder))
    }

    fn download_to_staging(
        &self,
        name: &str,
        file: &RemoteFile,
        compression: Compression,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<TempDir, Error> {
        let staging = self.staging()?;
        let url = self.url(name, file, compression);
        let staged = staging.path().join(file.name);
        self.downloader
            .download(&url, file, compression, &staged, on_event)?;
        Ok(staging)
    }

    /// Makes a temporary folder. It is in the cache, because a rename is atomic only within one
    /// file system.
    fn staging(&self) -> Result<TempDir, Error> {
        let cache = self.cache_root()?;
        fs::create_dir_all(cache)
            .and_then(|()| TempDir::with_prefix_in(".partial-", cache))
            .map_err(Error::write(cache))
    }

    fn cache_root(&self) -> Result<&Path, Error> {
        self.cache_folder.as_deref().ok_or(Error::NoCacheFolder)
    }
}

/// Moves the named files from `staging` to `folder`.
fn install(staging: &Path, names: &[&str], folder: &Path) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(Error::write(folder))?;
    names.iter().try_for_each(|name| {
        let path = folder.join(name);
        fs::rename(staging.join(name), &path).map_err(Error::write(&path))
    })
}
