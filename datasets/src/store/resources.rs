//! The language data that taggers and attacks read, fetched on first use.

use std::path::{Path, PathBuf};

use super::Store;
use crate::{
    Error, FetchEvent, catalogue::RemoteFile, compression::Compression, download::is_intact,
};

pub(super) struct Resource {
    pub(super) name: &'static str,
    pub(super) credit: &'static str,
    pub(super) licence: &'static str,
    /// The name of its folder in the data folder, in the cache and on a mirror.
    pub(super) folder: &'static str,
    pub(super) file: RemoteFile,
}

const WORDNET: Resource = Resource {
    name: "WordNet 3.0",
    credit: "Copyright 2006 by Princeton University",
    licence: "WordNet 3.0 licence: any purpose; copies must keep its notice",
    folder: "wordnet",
    file: RemoteFile {
        base_url: "https://wordnetcode.princeton.edu/3.0",
        name: "WordNet-3.0.tar.gz",
        bytes: 11_537_239,
        sha256: "640db279c949a88f61f851dd54ebbb22d003f8b90b85267042ef85a3781d3a52",
    },
};
const WORDNET_ROOT: &str = "WordNet-3.0/dict";

/// The size and checksum are of the decompressed file, so they hold for any compression format.
const NLPRULE: Resource = Resource {
    name: "nlprule's English tokenizer",
    credit: "Benjamin Minixhofer; LanguageTool",
    licence: "LGPL-2.1",
    folder: "nlprule",
    file: RemoteFile {
        base_url: "https://github.com/bminixhofer/nlprule/releases/download/0.6.4",
        name: "en_tokenizer.bin",
        bytes: 11_590_973,
        sha256: "e2b51e506aede495268ee05dee0b97956e768107f5bb5891585144a5ff2fd773",
    },
};

impl Store {
    /// The folder that holds WordNet's `data.verb` and its other files.
    ///
    /// That is the first of `wordnet` in the data folder, `WNSEARCHDIR`, `/usr/share/wordnet` and
    /// the cache to have it. Failing those, the licence is announced and WordNet 3.0 is downloaded.
    pub fn wordnet(&self, on_event: &mut dyn FnMut(FetchEvent)) -> Result<PathBuf, Error> {
        self.wordnet_from(&WORDNET, on_event)
    }

    /// The path of the decompressed `en_tokenizer.bin` of nlprule 0.6.4.
    ///
    /// One in `nlprule` in the data folder is taken as it is. Otherwise it is in the cache, or the
    /// licence is announced and it is put there: from a `.xz` or `.gz` file in the data folder, or
    /// else by a download.
    pub fn nlprule(&self, on_event: &mut dyn FnMut(FetchEvent)) -> Result<PathBuf, Error> {
        self.nlprule_from(&NLPRULE, on_event)
    }

    pub(super) fn wordnet_from(
        &self,
        resource: &Resource,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<PathBuf, Error> {
        let holds_wordnet = |folder: &Path| folder.join("data.verb").is_file();
        let own = self
            .data_folder
            .iter()
            .map(|data| data.join(resource.folder));
        let mut installed = own.chain(self.wordnet_folders.iter().cloned());
        if let Some(folder) = installed.find(|folder| holds_wordnet(folder)) {
            return Ok(folder);
        }
        let folder = self.cached_folder(resource.folder)?;
        let is_cached = || holds_wordnet(&folder);
        if !is_cached() {
            on_event(resource.licence_event());
            self.download_tarball(
                resource.folder,
                &resource.file,
                WORDNET_ROOT,
                is_cached,
                on_event,
            )?;
        }
        Ok(folder)
    }

    pub(super) fn nlprule_from(
        &self,
        resource: &Resource,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<PathBuf, Error> {
        let file = &resource.file;
        let own_copy = |compression: Compression| {
            let folder = self.data_folder.as_ref()?.join(resource.folder);
            let path = folder.join(compression.file_name(file.name));
            path.is_file().then_some((path, compression))
        };
        if let Some((path, _)) = own_copy(Compression::None) {
            return Ok(path);
        }
        let folder = self.cached_folder(resource.folder)?;
        let path = folder.join(file.name);
        if is_intact(&path, file) {
            return Ok(path);
        }
        on_event(resource.licence_event());
        match own_copy(Compression::Xz).or_else(|| own_copy(Compression::Gzip)) {
            Some((compressed, compression)) => {
                self.decompress_file(resource.folder, file, &compressed, compression)?
            }
            None => self.download_file(resource.folder, file, Compression::Gzip, on_event)?,
        }
        Ok(path)
    }
}

impl Resource {
    fn licence_event(&self) -> FetchEvent {
        FetchEvent::Licence {
            name: self.name,
            credit: self.credit,
            licence: self.licence,
        }
    }
}
