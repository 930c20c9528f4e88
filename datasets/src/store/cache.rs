//! Puts files into the cache. A file appears there only when it is complete and verified.
//!
//! A killed download leaves a `.partial-*` folder there, which is never read and can be deleted.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use cvcqa_data::atomic::write_atomically;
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
        let url = self.url(name, file, compression);
        install(&self.cached_folder(name)?, file.name, |staged| {
            self.downloader
                .download(&url, file, compression, staged, on_event)
        })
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
        let origin = compressed.display().to_string();
        install(&self.cached_folder(name)?, file.name, |staged| {
            save_verified(reader, &origin, read_error, file, staged, &mut |_| {})
        })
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
        let temporary = self.download_archive(name, file, on_event)?;
        let installed = install(self.cache_root()?, name, |staged| {
            archive::extract_tarball(&temporary.path().join(file.name), root, staged)
                .map_err(Error::unpack(file.name))
        });
        // Another process may have finished the same download first.
        if is_cached() { Ok(()) } else { installed }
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
        let temporary = self.download_archive(name, file, on_event)?;
        // All are extracted first, so that an archive which lacks one leaves nothing in the cache.
        let extracted = temporary.path().join("extracted");
        archive::extract_zip(&temporary.path().join(file.name), root, members, &extracted)
            .map_err(Error::unpack(file.name))?;
        let folder = self.cached_folder(name)?;
        members.iter().try_for_each(|member| {
            install(&folder, member, |staged| {
                fs::rename(extracted.join(member), staged).map_err(Error::write(staged))
            })
        })
    }

    /// Downloads an archive into a temporary folder. That is in the cache, since the system's own may be small.
    fn download_archive(
        &self,
        name: &str,
        file: &RemoteFile,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<TempDir, Error> {
        let cache = self.cache_root()?;
        let temporary = fs::create_dir_all(cache)
            .and_then(|()| TempDir::with_prefix_in(".partial-", cache))
            .map_err(Error::write(cache))?;
        let url = self.url(name, file, Compression::None);
        let path = temporary.path().join(file.name);
        self.downloader
            .download(&url, file, Compression::None, &path, on_event)?;
        Ok(temporary)
    }

    fn cache_root(&self) -> Result<&Path, Error> {
        self.cache_folder.as_deref().ok_or(Error::NoCacheFolder)
    }
}

/// Lets `fill` make the file or folder `name` in `folder`. A failure leaves no empty folder behind.
fn install(
    folder: &Path,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<(), Error> {
    let path = folder.join(name);
    write_atomically(&path, |staged| fill(staged).map_err(io::Error::other)).map_err(|error| {
        fs::remove_dir(folder).ok();
        error.downcast().unwrap_or_else(Error::write(&path))
    })
}
