//! The flags that name a model behind HTTP, and say how to ask it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cvcqa::internal::task_of;
use cvcqa::{Api, Data, Endpoint};
use cvcqa_data::Task;
use cvcqa_engine::PredictOptions;
use serde_json::Value;

/// The environment variable that holds the key. No provider's own variable is read, so that its key
/// cannot go to another provider by accident.
pub(crate) const KEY_VARIABLE: &str = "CVCQA_API_KEY";
const HEADING: &str = "Endpoints";

/// The flags for a model behind HTTP. A command may add other flags that name a URL to the group `endpoints`.
#[derive(clap::Args, Clone)]
#[command(group = clap::ArgGroup::new("endpoints").multiple(true))]
pub(crate) struct EndpointArgs {
    /// Ask the server at this URL for the model that --model names; a key is read from CVCQA_API_KEY
    #[arg(long, value_name = "URL", group = "endpoints", help_heading = HEADING)]
    pub(crate) endpoint: Option<String>,
    /// The server's protocol: OpenAI's chat, Hugging Face's question answering, or Cohere's or TEI's reranking
    #[arg(long, value_parser = api(), default_value = "openai", requires = "endpoints", help_heading = HEADING)]
    pub(crate) api: Api,
    /// A template for the chat message, with {passage}, {question} and {options}, or {premise} and {hypothesis}
    #[arg(long, value_name = "FILE", requires = "endpoints", help_heading = HEADING)]
    pub(crate) prompt: Option<PathBuf>,
    /// Add a field to each request, as in max_tokens=16, or remove one, as in temperature=null; repeat the flag for each
    #[arg(long, value_name = "FIELD=JSON", value_parser = parameter, requires = "endpoints", help_heading = HEADING)]
    param: Vec<(String, Value)>,
    /// The most requests under way at once [default: 4]
    #[arg(long, value_name = "N", requires = "endpoints", help_heading = HEADING)]
    concurrency: Option<usize>,
    /// The longest wait for one reply [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "endpoints", help_heading = HEADING)]
    timeout: Option<Duration>,
    /// How many times to send a request again after a temporary failure [default: 5]
    #[arg(long, value_name = "N", requires = "endpoints", help_heading = HEADING)]
    retries: Option<u32>,
    /// Where replies are kept, so that no request is sent twice [default: replies in cvcqa's cache]
    #[arg(long, value_name = "FOLDER", requires = "endpoints", help_heading = HEADING)]
    cache: Option<PathBuf>,
    /// Neither read nor keep replies
    #[arg(long, conflicts_with = "cache", requires = "endpoints", help_heading = HEADING)]
    no_cache: bool,
    /// Count the requests, and send none
    #[arg(long, requires = "endpoints", help_heading = HEADING)]
    pub(crate) dry_run: bool,
}

impl EndpointArgs {
    /// Opens the endpoint for the data's task.
    pub(crate) fn open(
        &self,
        model: Option<&Path>,
        data: &Data,
        options: PredictOptions,
        key_variable: &str,
    ) -> Result<Endpoint> {
        let url = self.endpoint.as_deref().context("give --endpoint")?;
        let task = match (task_of(data)?, self.api) {
            (Task::Span, Api::Rerank) => Task::Select,
            (task, _) => task,
        };
        let prompt = self.prompt.as_ref().map(|path| {
            std::fs::read_to_string(path)
                .with_context(|| format!("cannot read the prompt {}", path.display()))
        });
        let key = std::env::var_os(key_variable);
        Ok(cvcqa::endpoint(url, task)
            .api(self.api)
            .maybe_model(model.map(Path::to_string_lossy).as_deref())
            .maybe_key(key.as_ref().map(|key| key.to_string_lossy()).as_deref())
            .maybe_prompt(prompt.transpose()?.as_deref())
            .parameters(self.param.iter().cloned().collect())
            .options(options)
            .maybe_concurrency(self.concurrency)
            .maybe_timeout(self.timeout)
            .maybe_retries(self.retries)
            .maybe_cache(self.cache.as_ref())
            .no_cache(self.no_cache)
            .dry_run(self.dry_run)
            .open()?)
    }
}

pub(crate) fn api() -> impl TypedValueParser<Value = Api> {
    PossibleValuesParser::new(["openai", "hf-qa", "rerank"]).try_map(|name| name.parse::<Api>())
}

/// Parses a `--param`. A value that is not JSON is a string, so that `reasoning_effort=low` needs no quotes.
fn parameter(text: &str) -> Result<(String, Value), &'static str> {
    let (field, value) = text.split_once('=').ok_or("it has no =")?;
    let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    Ok((field.into(), value))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    Duration::try_from_secs_f64(super::finite(text)?).map_err(|_| "not a number of seconds")
}
