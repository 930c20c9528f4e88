//! Reads the environment variables of Python's `huggingface_hub`.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use super::HubError;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// A huge timeout means "never", and must not overflow the clock.
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn is_offline() -> bool {
    is_true(text("HF_HUB_OFFLINE").or_else(|| text("TRANSFORMERS_OFFLINE")))
}

pub(super) fn endpoint() -> String {
    text("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.into())
}

pub(super) fn cache_folder() -> Result<PathBuf, HubError> {
    path("HF_HUB_CACHE")
        .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
        .or_else(|| Some(hf_home()?.join("hub")))
        .ok_or_else(|| HubError::Environment("there is no cache folder; set HF_HOME".into()))
}

/// The access token: that of `HF_TOKEN`, or else the one that `hf auth login` saved.
pub(super) fn token() -> Option<String> {
    if is_true(text("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
        return None;
    }
    let token = text("HF_TOKEN")
        .or_else(|| text("HUGGING_FACE_HUB_TOKEN"))
        .or_else(|| fs::read_to_string(path("HF_TOKEN_PATH")?).ok())
        .or_else(|| fs::read_to_string(hf_home()?.join("token")).ok())?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

pub(super) fn user_agent() -> String {
    let own = concat!("cvcqa/", env!("CARGO_PKG_VERSION"));
    match text("HF_HUB_USER_AGENT_ORIGIN") {
        Some(origin) => format!("{own}; origin/{origin}"),
        None => own.into(),
    }
}

/// The timeout that the variable `name` gives in seconds.
pub(super) fn timeout(name: &str) -> Duration {
    let seconds = text(name).and_then(|seconds| seconds.trim().parse().ok());
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout
        .filter(|timeout| !timeout.is_zero())
        .map_or(DEFAULT_TIMEOUT, |timeout| timeout.min(MAX_TIMEOUT))
}

fn hf_home() -> Option<PathBuf> {
    path("HF_HOME").or_else(|| {
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")))?;
        Some(caches.join("huggingface"))
    })
}

/// Expands a leading `~`, which Dockerfiles and `.env` files leave as it is.
fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(env::home_dir()?.join(rest)),
        Err(_) => Some(path),
    }
}

fn text(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase()))
}
