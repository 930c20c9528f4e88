//! Downloads one file, retries if the transfer breaks, and verifies the file's checksum.
//!
//! A download is tried up to four times if it breaks off, stalls for 30 seconds, or gets a 429 or 5xx
//! response. A `Retry-After` of up to 60 seconds is obeyed.

use std::{
    fs::File,
    io::{self, Read, Write},
    net::IpAddr,
    path::Path,
    thread,
    time::Duration,
};

use reqwest::{
    StatusCode, Url,
    blocking::{Client, Response},
    header::RETRY_AFTER,
};
use sha2::{Digest, Sha256};

use crate::{Error, catalogue::RemoteFile, compression::Compression};

/// A server that asks for a longer wait than this is not tried again.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

/// A step of a download, for the caller to show.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum FetchEvent {
    /// The terms of use. This is sent once, before anything is put into the cache.
    Licence {
        /// The name of the data set or resource.
        name: &'static str,
        /// Its authors.
        credit: &'static str,
        /// A summary of its publisher's terms.
        licence: &'static str,
    },
    /// A file has begun to arrive. This is sent again if its download is retried.
    Started {
        /// The file's name.
        file: String,
        /// Its size, if known. For a `.gz` file that is decompressed as it arrives, this is the
        /// decompressed size.
        bytes: Option<u64>,
    },
    /// More of the file has arrived.
    Advanced {
        /// The number of bytes since the last event.
        bytes: u64,
    },
    /// The file is complete, and its checksum is correct.
    Finished,
    /// The download failed, and will start again after a delay.
    #[non_exhaustive]
    Retrying {
        /// The file's name.
        file: String,
        /// Why the download failed.
        cause: String,
        /// The time until the next attempt.
        delay: Duration,
    },
}

/// How long to wait for a server, and how often to try it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Downloader {
    /// An attempt fails when no data arrives for this long.
    pub(crate) timeout: Duration,
    pub(crate) attempts: u32,
    /// The delay before the first retry. It doubles with each further retry.
    pub(crate) backoff: Duration,
}

impl Default for Downloader {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            attempts: 4,
            backoff: Duration::from_secs(1),
        }
    }
}

/// A failed attempt.
struct Failure {
    error: Box<Error>,
    /// The shortest delay before another attempt, or `None` if another would fail in the same way.
    retry_after: Option<Duration>,
}

impl Downloader {
    /// Writes `url` to `path`, which the caller must discard after an error.
    pub(crate) fn download(
        &self,
        url: &str,
        expected: &RemoteFile,
        compression: Compression,
        path: &Path,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<(), Error> {
        let mut attempts = 0;
        loop {
            let Err(failure) = self.attempt(url, expected, compression, path, on_event) else {
                return Ok(());
            };
            attempts += 1;
            let delay = match failure.retry_after {
                Some(delay) if attempts < self.attempts && delay <= MAX_RETRY_AFTER => {
                    delay.max(self.backoff * 2_u32.pow(attempts - 1))
                }
                _ => return Err(*failure.error),
            };
            on_event(FetchEvent::Retrying {
                file: expected.name.to_owned(),
                cause: root_cause(&*failure.error),
                delay,
            });
            thread::sleep(delay);
        }
    }

    fn attempt(
        &self,
        url: &str,
        expected: &RemoteFile,
        compression: Compression,
        path: &Path,
        on_event: &mut dyn FnMut(FetchEvent),
    ) -> Result<(), Failure> {
        let failed = |source| Error::Download {
            url: url.to_owned(),
            source,
        };
        let response = self.request(url).map_err(|error| Failure {
            retry_after: (!error.is_builder() && !error.is_redirect()).then_some(Duration::ZERO),
            error: failed(error.without_url().into()).into(),
        })?;
        if let Err(error) = response.error_for_status_ref() {
            return Err(Failure {
                error: failed(error.without_url().into()).into(),
                retry_after: retry_after(&response),
            });
        }
        on_event(FetchEvent::Started {
            file: expected.name.to_owned(),
            bytes: Some(expected.bytes),
        });
        let mut is_broken_off = false;
        let read_error = |error: io::Error| {
            is_broken_off = error.kind() != io::ErrorKind::FileTooLarge;
            failed(error.into())
        };
        let body = compression.decoder(response);
        save_verified(body, url, read_error, expected, path, on_event).map_err(|error| Failure {
            error: error.into(),
            retry_after: is_broken_off.then_some(Duration::ZERO),
        })
    }

    fn request(&self, url: &str) -> reqwest::Result<Response> {
        // A blocking client applies its timeout to each read, so a slow download still completes.
        // The checksum is of the stored bytes, so the client must not decompress them.
        let mut client = Client::builder()
            .user_agent(concat!("cvcqa/", env!("CARGO_PKG_VERSION")))
            .timeout(self.timeout)
            .no_gzip();
        // A proxy would look for a local mirror on its own machine.
        if is_loopback(url) {
            client = client.no_proxy();
        }
        client.build()?.get(url).send()
    }
}

/// The delay that an error response asks for, or `None` if the error is permanent.
fn retry_after(response: &Response) -> Option<Duration> {
    let status = response.status();
    let is_temporary = status.is_server_error()
        || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status);
    let header = response.headers().get(RETRY_AFTER);
    let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
    is_temporary.then(|| Duration::from_secs(seconds.unwrap_or(0)))
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Copies `reader` to `path` and verifies its size and checksum. The caller must discard `path`
/// after an error. `origin` is the URL or path to name in messages.
pub(crate) fn save_verified(
    mut reader: impl Read,
    origin: &str,
    read_error: impl FnOnce(io::Error) -> Error,
    expected: &RemoteFile,
    path: &Path,
    on_event: &mut dyn FnMut(FetchEvent),
) -> Result<(), Error> {
    let mut file = File::create(path).map_err(Error::write(path))?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 << 10];
    let mut received = 0;
    loop {
        let chunk = match reader.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => &buffer[..length],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(read_error(error)),
        };
        received += chunk.len() as u64;
        // Without this check, a response that never ends would fill the disk.
        if received > expected.bytes {
            return Err(read_error(io::Error::new(
                io::ErrorKind::FileTooLarge,
                format!("it is longer than the expected {} bytes", expected.bytes),
            )));
        }
        hasher.update(chunk);
        file.write_all(chunk).map_err(Error::write(path))?;
        on_event(FetchEvent::Advanced {
            bytes: chunk.len() as u64,
        });
    }
    if received < expected.bytes {
        return Err(read_error(io::Error::new(
            io::ErrorKind::UnexpectedEof,
            format!("it ended after {received} of {} bytes", expected.bytes),
        )));
    }
    file.sync_all().map_err(Error::write(path))?;

    let found = hex::encode(hasher.finalize());
    if found != expected.sha256 {
        return Err(Error::Checksum {
            url: origin.to_owned(),
            expected: expected.sha256,
            found,
        });
    }
    on_event(FetchEvent::Finished);
    Ok(())
}

/// Whether `path` holds exactly the published file.
pub(crate) fn is_intact(path: &Path, expected: &RemoteFile) -> bool {
    std::fs::read(path).is_ok_and(|bytes| sha256(&bytes) == expected.sha256)
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn is_loopback(url: &str) -> bool {
    let url = Url::parse(url).ok();
    let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}
