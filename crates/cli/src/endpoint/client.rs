//! Posts JSON to one URL, with timeouts and retries, and keeps its credentials out of all messages.
//!
//! A timeout, a broken connection, status 408, 429 or 5xx, or a body that is not the API's is retried,
//! and stops the command once the retries are used up. Status 400, 413 or 422 refuses only that request.
//! Any other status stops the command, as does finding no server at the start, or a redirect to another
//! scheme, host or port. A secret that the server echoes is replaced by `[hidden]`.

use std::io::Read;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Url, redirect};
use serde_json::Value;

use crate::error::Result;
use crate::render::terminal::printable;

/// The delay before the first retry. It doubles with each further retry, up to [`MAX_BACKOFF`].
const BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// The longest `Retry-After` that is obeyed. A longer one is reported, since waiting would look like a hang.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_REDIRECTS: usize = 5;
const MAX_REPLY_BYTES: u64 = 16 << 20;
/// How much of a server's error is shown, in characters.
const SHOWN_OF_ERROR: usize = 400;
/// The length of the shortest secret that is hidden. Hiding the 1 of `?v=1` would only garble replies.
const SHORTEST_SECRET: usize = 4;

/// Why a request has no reply.
pub(super) enum Failure {
    /// The server rejects this request, but may accept others.
    Refused(String),
    /// A failure after which there is no point in sending more requests.
    Fatal(String),
    /// Another request failed while this one waited.
    Cancelled,
}

/// Why one attempt at a request failed.
enum Setback {
    Permanent(Failure),
    Temporary(String),
}

pub(super) struct Client {
    http: reqwest::blocking::Client,
    url: Url,
    key: Option<String>,
    /// The strings that must not be shown or stored, should a server echo them. The longest comes first.
    secrets: Vec<String>,
    timeout: Duration,
    retries: u32,
    /// The end of a `Retry-After` pause, which holds back every thread, not only the one that received it.
    paused_until: Mutex<Instant>,
    has_connected: AtomicBool,
}

/// Parses a URL. The error does not repeat the text, which may hold credentials.
pub(super) fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok();
    url.filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or_else(|| invalid!("the endpoint must be a URL that starts with http:// or https://"))
}

impl Client {
    pub(super) fn new(
        url: Url,
        key: Option<&str>,
        timeout: Duration,
        retries: u32,
    ) -> Result<Self> {
        ensure!(
            !timeout.is_zero() && timeout <= MAX_TIMEOUT,
            "--timeout must be more than 0 seconds and at most a day"
        );
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        ensure!(
            key.is_none_or(|key| key.bytes().all(|byte| byte.is_ascii_graphic())),
            "the API key has a space or another character that a key cannot have"
        );
        ensure!(
            key.is_none() || (url.username().is_empty() && url.password().is_none()),
            "the endpoint's URL has credentials and an API key is set too; give only one"
        );
        // Another origin must get neither the key nor the data, and other codes would drop the body.
        let origin = url.origin();
        let policy = redirect::Policy::custom(move |attempt| {
            if attempt.url().origin() == origin
                && matches!(attempt.status().as_u16(), 307 | 308)
                && attempt.previous().len() <= MAX_REDIRECTS
            {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let mut http = reqwest::blocking::Client::builder()
            .user_agent(concat!("cvcqa/", env!("CARGO_PKG_VERSION")))
            .redirect(policy)
            .referer(false);
        // A proxy would look for a local server on its own machine.
        if is_loopback(&url) {
            http = http.no_proxy();
        }
        let http = http.build();
        let mut client = Self {
            http: http.map_err(|error| invalid!("cannot use HTTP: {}", root_cause(&error)))?,
            url,
            key: key.map(String::from),
            secrets: Vec::new(),
            timeout,
            retries,
            paused_until: Mutex::new(Instant::now()),
            has_connected: AtomicBool::new(false),
        };
        client.secrets = client.find_secrets();
        Ok(client)
    }

    /// Gives the URL without its credentials and its query.
    pub(super) fn address(&self) -> String {
        address(&self.url)
    }

    /// Hides the credentials in a server's text. A placeholder key may be an ordinary word, so text
    /// that is also in the request's `body` is not treated as secret.
    pub(super) fn redact(&self, text: &str, body: &str) -> String {
        let secrets = self.secrets.iter().filter(|&secret| !body.contains(secret));
        secrets.fold(text.into(), |text: String, secret| {
            text.replace(secret, "[hidden]")
        })
    }

    /// Sends a request until `parse` accepts the reply, or the retries are used up.
    pub(super) fn post<T>(
        &self,
        body: &str,
        parse: impl Fn(&Value) -> Option<T>,
        is_cancelled: &AtomicBool,
    ) -> Result<T, Failure> {
        let mut not_before = Instant::now();
        let mut backoff = BACKOFF;
        let mut retries = 0;
        loop {
            while Instant::now() < not_before.max(*self.paused_until()) {
                if is_cancelled.load(Relaxed) {
                    return Err(Failure::Cancelled);
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            match self.attempt(body, &parse) {
                Ok(reply) => return Ok(reply),
                Err(Setback::Permanent(failure)) => return Err(failure),
                Err(Setback::Temporary(cause)) if retries == self.retries => {
                    return Err(Failure::Fatal(format!("{cause} (retries: {retries})")));
                }
                Err(Setback::Temporary(_)) => retries += 1,
            }
            not_before = Instant::now() + backoff;
            backoff = MAX_BACKOFF.min(2 * backoff);
        }
    }

    fn attempt<T>(&self, body: &str, parse: impl Fn(&Value) -> Option<T>) -> Result<T, Setback> {
        let fatal = |cause| Setback::Permanent(Failure::Fatal(cause));
        let response = self.request().body(body.to_owned()).send();
        let response = response.map_err(|error| {
            let error = error.without_url();
            if error.is_timeout() {
                let seconds = self.timeout.as_secs_f64();
                Setback::Temporary(format!("no reply came within the --timeout of {seconds} s"))
            } else if error.is_connect() && !self.has_connected.load(Relaxed) {
                fatal(format!("cannot connect: {}", root_cause(&error)))
            } else {
                Setback::Temporary(root_cause(&error))
            }
        })?;
        self.has_connected.store(true, Relaxed);

        let status = response.status();
        let retry_after = retry_after(&response);
        let location = response.headers().get(LOCATION);
        let location = location.and_then(|next| self.url.join(next.to_str().ok()?).ok());
        let mut bytes = Vec::new();
        let read = response.take(MAX_REPLY_BYTES).read_to_end(&mut bytes);
        read.map_err(|error| {
            Setback::Temporary(format!("the reply broke off: {}", root_cause(&error)))
        })?;
        let json = serde_json::from_slice::<Value>(&bytes).ok();
        if let Some(reply) = json
            .as_ref()
            .filter(|_| status.is_success())
            .and_then(parse)
        {
            return Ok(reply);
        }

        // Serialising the JSON again removes any escapes that would disguise a secret.
        let text = json.map_or_else(
            || String::from_utf8_lossy(&bytes).into(),
            |json| json.to_string(),
        );
        let text = String::from_iter(self.redact(&text, "").chars().take(SHOWN_OF_ERROR));
        let cause = format!("the server answered {status}: {}", printable(&text));
        Err(match (status.as_u16(), location) {
            (200..300, _) => Setback::Temporary(format!(
                "the reply is not in the form that --api names; {cause}"
            )),
            (300..400, Some(next)) => fatal(format!(
                "it redirects to {}, where neither the key nor the data is sent unless you name it as the endpoint",
                self.redact(&address(&next), "")
            )),
            (400 | 413 | 422, _) => Setback::Permanent(Failure::Refused(cause)),
            (401 | 403, _) if self.key.is_none() => fatal(format!(
                "{cause}\nNo API key was sent; `--help` says where it is read from."
            )),
            (408 | 429 | 500.., _) if retry_after > MAX_RETRY_AFTER => fatal(format!(
                "{cause}; it asks to try again in {} seconds",
                retry_after.as_secs()
            )),
            (408 | 429 | 500.., _) => {
                let mut paused_until = self.paused_until();
                *paused_until = (Instant::now() + retry_after).max(*paused_until);
                Setback::Temporary(cause)
            }
            _ => fatal(cause),
        })
    }

    /// Starts a request. The HTTP client turns a URL's user name and password into basic authentication.
    fn request(&self) -> RequestBuilder {
        let request = self.http.post(self.url.clone()).timeout(self.timeout);
        let request = request.header(CONTENT_TYPE, "application/json");
        self.key.iter().fold(request, RequestBuilder::bearer_auth)
    }

    /// Lists the authorization token, the password and the query's values, as sent and as decoded.
    fn find_secrets(&self) -> Vec<String> {
        let request = self.request().build().ok();
        let token = request.as_ref().and_then(|request| {
            let header = request.headers().get(AUTHORIZATION)?.to_str().ok()?;
            header.rsplit(' ').next()
        });
        let password = self.url.password().unwrap_or(self.url.username());
        let pairs = self.url.query().unwrap_or_default().split('&');
        let values = pairs.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        let mut secrets = Vec::from_iter(token.map(String::from));
        for encoded in values.chain([password]) {
            let decoded = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
            secrets.extend([encoded.to_owned(), decoded.into_owned()]);
        }
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }

    fn paused_until(&self) -> MutexGuard<'_, Instant> {
        let lock = self.paused_until.lock();
        lock.unwrap_or_else(PoisonError::into_inner)
    }
}

fn address(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Reads `Retry-After`, which is a number of seconds or a date.
fn retry_after(response: &Response) -> Duration {
    let read = || {
        let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
        if let Ok(seconds) = value.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let date = httpdate::parse_http_date(value).ok()?;
        date.duration_since(SystemTime::now()).ok()
    };
    read().unwrap_or_default()
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
