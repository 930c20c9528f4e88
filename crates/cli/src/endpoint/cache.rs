//! Replies on disk, one file for each request. A file is named by a checksum and holds only the
//! reply, so neither the URL nor the key is stored.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use cvcqa_data::atomic::write_atomically;
use reqwest::Url;
use sha2::{Digest, Sha256};

use super::api::Reply;
use crate::error::Result;

/// The checksum of a URL and the body of a request to it.
pub(super) type Key = [u8; 32];

pub(super) struct Cache {
    /// The URL without a user name or password, so that new credentials find the old replies.
    url: Url,
    folder: Option<PathBuf>,
}

impl Cache {
    pub(super) fn new(url: &Url, folder: Option<PathBuf>, is_off: bool) -> Result<Self> {
        let mut url = url.clone();
        url.set_username("").and(url.set_password(None)).ok();
        let folder = folder.or_else(default_folder).filter(|_| !is_off);
        ensure!(
            is_off || folder.is_some(),
            "there is no folder for the cache; give --cache FOLDER or --no-cache"
        );
        Ok(Self { url, folder })
    }

    pub(super) fn is_on(&self) -> bool {
        self.folder.is_some()
    }

    pub(super) fn key(&self, body: &str) -> Key {
        Sha256::digest(format!("{}\n{body}", self.url)).into()
    }

    /// Reads a cached reply. A file that is missing or damaged only means that the request is sent again.
    pub(super) fn read(&self, key: &Key) -> Option<Reply> {
        let bytes = fs::read(file(self.folder.as_ref()?, key)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Fails before anything is paid for if replies could not be kept.
    pub(super) fn prepare(&self) -> Result<(), String> {
        self.in_folder(|folder| {
            fs::create_dir_all(folder)?;
            tempfile::tempfile_in(folder).map(drop)
        })
    }

    pub(super) fn write(&self, key: &Key, reply: &Reply) -> Result<(), String> {
        self.in_folder(|folder| {
            let json = serde_json::to_vec(reply)?;
            write_atomically(&file(folder, key), |staged| fs::write(staged, json))
        })
    }

    fn in_folder(&self, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), String> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        write(folder)
            .map_err(|cause| format!("cannot write to the cache {}: {cause}", folder.display()))
    }
}

fn file(folder: &Path, key: &Key) -> PathBuf {
    folder.join(hex::encode(key) + ".json")
}

fn default_folder() -> Option<PathBuf> {
    let given = env::var_os("CVCQA_CACHE_DIR").filter(|path| !path.is_empty());
    let root = given.map(PathBuf::from);
    let root = root.or_else(|| Some(dirs::cache_dir()?.join("cvcqa")))?;
    Some(root.join("replies"))
}
