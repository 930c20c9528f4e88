//! Makes the hub's HTTP requests, with timeouts, retries and verification.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_LENGTH, ETAG, LOCATION, RANGE, RETRY_AFTER};
use reqwest::{Method, StatusCode, Url, redirect};
use sha2::{Digest, Sha256};

use super::cache::write_error;
use super::{HubError, environment, is_plain_name};

const ATTEMPTS: u32 = 4;
/// The delay before the first retry. It doubles with each further retry.
const BACKOFF: Duration = Duration::from_millis(500);
/// A longer `Retry-After` is reported, since waiting for it would look like a hang.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);
/// The longest wait for the hub when the cache can answer instead.
const QUICK_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 10;

/// What the hub reports about a file at some revision.
pub(super) enum Lookup {
    Found(Metadata),
    /// `is_certain` is false for a bare 404, which a proxy may also send for other reasons.
    Absent {
        is_certain: bool,
    },
}

pub(super) struct Metadata {
    pub(super) commit: Option<String>,
    pub(super) etag: String,
    pub(super) size: Option<u64>,
    /// The hub reports this for the large files that it stores outside Git.
    sha256: Option<String>,
}

/// Why one attempt at a request failed.
enum Failure {
    Permanent(HubError),
    Temporary {
        cause: String,
        retry_after: Duration,
    },
}

/// A client for one model's repository.
pub(super) struct Client {
    http: reqwest::blocking::Client,
    endpoint: Url,
    id: String,
    token: Option<String>,
    metadata_timeout: Duration,
}

/// A file that is being downloaded.
struct Transfer<'a> {
    path: &'a Path,
    file: File,
    hasher: Sha256,
    received: u64,
}

impl Client {
    pub(super) fn from_env(id: &str) -> Result<Self, HubError> {
        let endpoint = Url::parse(&environment::endpoint())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or_else(|| HubError::Environment("HF_ENDPOINT is not an HTTP URL".into()))?;
        // A blocking client applies its timeout to each read, so a slow download still completes.
        let http = reqwest::blocking::Client::builder()
            .user_agent(environment::user_agent())
            .timeout(environment::timeout("HF_HUB_DOWNLOAD_TIMEOUT"))
            .redirect(redirect::Policy::none())
            .build()
            .map_err(|error| HubError::Environment(root_cause(&error)))?;
        Ok(Self {
            http,
            endpoint,
            id: id.into(),
            token: environment::token(),
            metadata_timeout: environment::timeout("HF_HUB_ETAG_TIMEOUT"),
        })
    }

    pub(super) fn look_up(&self, revision: &str, file: &str) -> Result<Lookup, HubError> {
        self.with_retries(file, || self.head(revision, file, self.metadata_timeout))
    }

    /// Makes one short attempt, and returns `None` if it fails.
    pub(super) fn look_up_quickly(&self, revision: &str, file: &str) -> Option<Lookup> {
        let timeout = self.metadata_timeout.min(QUICK_TIMEOUT);
        self.head(revision, file, timeout).ok()
    }

    /// Writes a file to `path`, which the caller must discard after an error. A transfer that
    /// breaks off is resumed.
    pub(super) fn download(
        &self,
        (commit, file): (&str, &str),
        metadata: &Metadata,
        path: &Path,
        on_progress: &mut dyn FnMut(u64),
    ) -> Result<(), HubError> {
        let mut transfer = Transfer::start(path)?;
        self.with_retries(file, || {
            let offset = transfer.received;
            let response = self.send(Method::GET, commit, file, |request| match offset {
                0 => request,
                _ => request.header(RANGE, format!("bytes={offset}-")),
            })?;
            match response.status() {
                StatusCode::PARTIAL_CONTENT if offset > 0 => {}
                StatusCode::OK => transfer.restart()?,
                _ => return Err(self.status_failure(&response, commit, file)),
            }
            transfer.receive(response, metadata.size, on_progress)?;
            transfer.verify(metadata)
        })?;
        transfer.file.sync_all().map_err(write_error(path))
    }

    /// No `If-None-Match` is sent, since a 304 for an unchanged file would hide a new commit.
    fn head(&self, revision: &str, file: &str, timeout: Duration) -> Result<Lookup, Failure> {
        let response = self.send(Method::HEAD, revision, file, |request| {
            request.timeout(timeout)
        })?;
        let status = response.status();
        let code = header(&response, "x-error-code");
        if status == StatusCode::NOT_FOUND && matches!(code, None | Some("EntryNotFound")) {
            return Ok(Lookup::Absent {
                is_certain: code.is_some(),
            });
        }
        if !status.is_success() && !describes_large_file(&response) {
            return Err(self.status_failure(&response, revision, file));
        }
        let etag_of = |name| {
            let etag = header(&response, name)?;
            Some(etag.trim_start_matches("W/").trim_matches('"').to_owned())
        };
        let linked_etag = etag_of("x-linked-etag");
        let commit = header(&response, "x-repo-commit");
        let size =
            header(&response, "x-linked-size").or(header(&response, CONTENT_LENGTH.as_str()));
        // The ETag and the commit become file names.
        let etag = linked_etag.clone().or_else(|| etag_of(ETAG.as_str()));
        let etag = etag.filter(|etag| is_plain_name(etag)).ok_or_else(|| {
            Failure::Permanent(self.error(file, "the response has no valid ETag header"))
        })?;
        Ok(Lookup::Found(Metadata {
            commit: commit
                .filter(|commit| is_plain_name(commit))
                .map(Into::into),
            etag,
            size: size.and_then(|size| size.parse().ok()),
            sha256: linked_etag.filter(|etag| etag.len() == 64),
        }))
    }

    /// Sends a request and follows its redirects. The token goes only to the endpoint's own origin.
    fn send(
        &self,
        method: Method,
        revision: &str,
        file: &str,
        configure: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        let mut url = self.endpoint.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(self.id.split('/'));
            segments.extend(["resolve", revision, file]);
        }
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.http.request(method.clone(), url.clone());
            if let Some(token) = &self.token
                && url.origin() == self.endpoint.origin()
            {
                request = request.bearer_auth(token);
            }
            // The size of a compressed response would not be the size of the file.
            let request = configure(request).header(ACCEPT_ENCODING, "identity");
            let response = request
                .send()
                .map_err(|error| self.request_failure(error, file))?;
            let is_final = !response.status().is_redirection()
                || (method == Method::HEAD && describes_large_file(&response));
            match header(&response, LOCATION.as_str()).and_then(|next| url.join(next).ok()) {
                Some(next) if !is_final => url = next,
                _ => return Ok(response),
            }
        }
        Err(Failure::Permanent(
            self.error(file, "there were too many redirects"),
        ))
    }

    fn with_retries<T>(
        &self,
        file: &str,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, HubError> {
        let mut attempts = 0;
        loop {
            let (cause, retry_after) = match attempt() {
                Ok(value) => return Ok(value),
                Err(Failure::Permanent(error)) => return Err(error),
                Err(Failure::Temporary { cause, retry_after }) => (cause, retry_after),
            };
            attempts += 1;
            if retry_after > MAX_RETRY_AFTER {
                let seconds = retry_after.as_secs();
                return Err(self.error(file, format!("{cause}; try again in {seconds} seconds")));
            }
            if attempts == ATTEMPTS {
                return Err(self.error(file, format!("{cause} (tried {ATTEMPTS} times)")));
            }
            thread::sleep(retry_after.max(BACKOFF * 2_u32.pow(attempts - 1)));
        }
    }

    fn request_failure(&self, error: reqwest::Error, file: &str) -> Failure {
        // A redirect's URL may hold a signature, which must not be printed.
        let error = error.without_url();
        if error.is_builder() {
            Failure::Permanent(self.error(file, root_cause(&error)))
        } else {
            Failure::temporary(root_cause(&error))
        }
    }

    fn status_failure(&self, response: &Response, revision: &str, file: &str) -> Failure {
        let status = response.status();
        let cause = format!("the server answered {status}");
        if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
            let retry_after = retry_after(response).unwrap_or_default();
            return Failure::Temporary { cause, retry_after };
        }
        Failure::Permanent(match header(response, "x-error-code") {
            Some("GatedRepo") => HubError::Gated,
            _ if file == super::CONFIG && matches!(status.as_u16(), 401 | 403 | 404) => {
                not_found(revision)
            }
            _ => self.error(file, cause),
        })
    }

    pub(super) fn error(&self, file: &str, cause: impl Into<String>) -> HubError {
        HubError::Download {
            file: file.into(),
            host: self.endpoint.origin().ascii_serialization(),
            cause: cause.into(),
        }
    }
}

impl<'a> Transfer<'a> {
    fn start(path: &'a Path) -> Result<Self, HubError> {
        Ok(Self {
            path,
            file: File::create(path).map_err(write_error(path))?,
            hasher: Sha256::new(),
            received: 0,
        })
    }

    fn restart(&mut self) -> Result<(), Failure> {
        *self = Self::start(self.path).map_err(Failure::Permanent)?;
        Ok(())
    }

    /// Appends the body. It stops once there are too many bytes, so that the disk cannot fill up.
    fn receive(
        &mut self,
        mut body: Response,
        size: Option<u64>,
        on_progress: &mut dyn FnMut(u64),
    ) -> Result<(), Failure> {
        let mut buffer = vec![0; 256 << 10];
        while size.is_none_or(|size| self.received <= size) {
            on_progress(self.received);
            let chunk = match body.read(&mut buffer) {
                Ok(0) => break,
                Ok(length) => &buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(Failure::temporary(root_cause(&error))),
            };
            let written = self.file.write_all(chunk);
            written.map_err(|cause| Failure::Permanent(write_error(self.path)(cause)))?;
            self.hasher.update(chunk);
            self.received += chunk.len() as u64;
        }
        Ok(())
    }

    /// Checks the size and the checksum. Wrong bytes are discarded, so that no retry resumes them.
    fn verify(&mut self, expected: &Metadata) -> Result<(), Failure> {
        let sha256 = hex::encode(self.hasher.clone().finalize());
        let cause = match (expected.size, &expected.sha256) {
            (Some(size), _) if size != self.received => {
                format!("expected {size} bytes, but received {}", self.received)
            }
            (_, Some(expected)) if *expected != sha256 => {
                format!("expected the SHA-256 checksum {expected}, but found {sha256}")
            }
            _ => return Ok(()),
        };
        self.restart()?;
        Err(Failure::temporary(cause))
    }
}

impl Failure {
    fn temporary(cause: String) -> Self {
        Self::Temporary {
            cause,
            retry_after: Duration::ZERO,
        }
    }
}

pub(super) fn not_found(revision: &str) -> HubError {
    HubError::NotFound(match revision {
        "main" => "model",
        _ => "model or revision",
    })
}

/// The hub redirects a large file to a storage host, and only the redirect has its metadata.
fn describes_large_file(response: &Response) -> bool {
    response.status().is_redirection() && header(response, "x-linked-size").is_some()
}

/// Reads `Retry-After`, which is a number of seconds or a date, or else the seconds `t` of the
/// hub's `RateLimit: "resolvers";r=0;t=55`.
fn retry_after(response: &Response) -> Option<Duration> {
    let rate_limit = || {
        let mut parameters = header(response, "ratelimit")?.split(';');
        parameters.find_map(|parameter| parameter.trim().strip_prefix("t="))
    };
    let value = header(response, RETRY_AFTER.as_str()).or_else(rate_limit)?;
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    let value = response.headers().get(name)?.to_str().ok()?;
    Some(value).filter(|value| !value.is_empty())
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
