//! A model behind HTTP, as a [`Predictor`].

mod api;
mod cache;
mod client;
mod prompt;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use cvcqa_data::{Example, Task};
use cvcqa_engine::{Error as EngineError, Event, Observer, PredictOptions, Predictor, Response};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::Result;
use crate::probes::placeholder;
pub use api::Api;
use api::{Protocol, Reply};
use cache::{Cache, Key};
use client::{Client, Failure};

/// If a server refuses this many requests and has answered none, the problem is not in the examples.
const MAX_INITIAL_REFUSALS: usize = 8;
const MAX_CONCURRENCY: usize = 256;

/// A model behind HTTP, which [`endpoint`] opens.
pub struct Endpoint {
    name: String,
    protocol: Protocol,
    client: Client,
    cache: Cache,
    concurrency: usize,
    is_dry_run: bool,
    state: Mutex<State>,
}

/// The requests that an [`Endpoint`] has handled so far. Identical requests count once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EndpointUsage {
    /// The number of requests that were sent, or that a dry run would have sent. Retries are not counted.
    pub requests: usize,
    /// The number of characters in the bodies of the counted requests.
    pub characters: usize,
    /// The number of requests that the cache answered.
    pub cached: usize,
    /// The number of requests that the server refused, for instance as too long. They count as unreadable.
    pub refused: usize,
    /// The server's message when it first refused a request.
    pub first_refusal: Option<String>,
    /// The first reply that could not be read as an answer.
    pub first_unreadable: Option<String>,
}

#[derive(Default)]
struct State {
    /// The reply to each request. A request that was refused, or only counted, has none.
    replies: HashMap<Key, Option<Reply>>,
    has_any_reply: bool,
    usage: EndpointUsage,
}

struct Request<'a> {
    key: Key,
    body: String,
    example: &'a str,
}

/// Opens a model behind HTTP. Nothing is sent until it is asked something.
///
/// ```no_run
/// use cvcqa::data::Task;
///
/// let model = cvcqa::endpoint("http://127.0.0.1:8080/v1", Task::Choice)
///     .model("HuggingFaceTB/SmolLM2-135M-Instruct")
///     .open()?;
/// let audit = cvcqa::audit(&model, &cvcqa::dataset("mctest")?).run()?;
/// # Ok::<(), cvcqa::Error>(())
/// ```
#[bon::builder(finish_fn = open)]
pub fn endpoint(
    #[builder(start_fn)] url: &str,
    #[builder(start_fn)] task: Task,
    /// The protocol that the server speaks.
    #[builder(default)]
    api: Api,
    /// The server's name for the model.
    model: Option<&str>,
    /// The bearer token. It is sent to this URL's origin only, and is never stored or shown.
    key: Option<&str>,
    /// The template of a chat message, with `{passage}`, `{question}` and `{options}`, or
    /// `{premise}` and `{hypothesis}`.
    prompt: Option<&str>,
    /// More fields for each request, such as `max_tokens`. A null removes a field.
    #[builder(default)]
    parameters: Map<String, Value>,
    /// The prediction options, of which `abstains` applies to spans, and `keep` and `threshold` to nodes.
    #[builder(default)]
    options: PredictOptions,
    /// The maximum number of requests that are under way at once.
    #[builder(default = 4)]
    concurrency: usize,
    /// The longest wait for one reply.
    #[builder(default = Duration::from_secs(120))]
    timeout: Duration,
    /// How many times a request is sent again after a temporary failure.
    #[builder(default = 5)]
    retries: u32,
    /// The folder that keeps the replies. The default is `replies` in cvcqa's cache.
    #[builder(into)]
    cache: Option<PathBuf>,
    /// Whether to neither read nor write the cache folder.
    #[builder(default)]
    no_cache: bool,
    /// Whether to count the requests and send none. The answers are then placeholders, and only
    /// [`Endpoint::usage`] means anything.
    #[builder(default)]
    dry_run: bool,
) -> Result<Endpoint> {
    ensure!(
        (1..=MAX_CONCURRENCY).contains(&concurrency),
        "--concurrency is {concurrency}, but must be from 1 to {MAX_CONCURRENCY}"
    );
    let url = api.route(client::parse_url(url)?);
    let mut protocol = Protocol::new(api, task, &url, prompt, options)?;
    protocol.set_fields(model, parameters);
    let cache = Cache::new(&url, cache, no_cache)?;
    let client = Client::new(url, key, timeout, retries)?;
    Ok(Endpoint {
        name: match model {
            Some(model) => format!("{model} at {}", client.address()),
            None => client.address(),
        },
        protocol,
        client,
        cache,
        concurrency,
        is_dry_run: dry_run,
        state: Mutex::default(),
    })
}

impl Endpoint {
    /// Counts the requests so far.
    pub fn usage(&self) -> EndpointUsage {
        self.state().usage.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends the requests from several threads. After a failure no more are begun, but those under
    /// way are awaited and cached, since they have been paid for.
    fn send_all(
        &self,
        requests: &[Request],
        state: &mut State,
        observer: &mut dyn Observer,
    ) -> Result<(), String> {
        self.cache.prepare()?;
        let next = AtomicUsize::new(0);
        let has_failed = AtomicBool::new(false);
        let (sender, outcomes) = mpsc::channel();
        let mut failure = None;
        observer.notify(Event::answered(0, requests.len()));
        std::thread::scope(|scope| {
            for _ in 0..self.concurrency.min(requests.len()) {
                let (sender, next, has_failed) = (sender.clone(), &next, &has_failed);
                scope.spawn(move || {
                    while !has_failed.load(Relaxed)
                        && let Some(request) = requests.get(next.fetch_add(1, Relaxed))
                    {
                        let outcome = self.send(request, has_failed);
                        has_failed.fetch_or(matches!(outcome, Err(Failure::Fatal(_))), Relaxed);
                        sender.send((request, outcome)).ok();
                    }
                });
            }
            drop(sender);
            for (done, (request, outcome)) in outcomes.iter().enumerate() {
                match outcome {
                    Ok(reply) => {
                        state.has_any_reply = true;
                        state.record(request, Some(reply));
                    }
                    Err(Failure::Refused(cause)) => {
                        let cause = format!("example {}: {cause}", request.example);
                        state.usage.refused += 1;
                        state.usage.first_refusal.get_or_insert(cause);
                        state.record(request, None);
                    }
                    Err(Failure::Fatal(cause)) => failure = failure.take().or(Some(cause)),
                    Err(Failure::Cancelled) => {}
                }
                // Refusals come back faster than answers, so those under way may yet succeed.
                if !state.has_any_reply
                    && state.usage.refused >= MAX_INITIAL_REFUSALS + self.concurrency
                {
                    has_failed.store(true, Relaxed);
                    failure = failure.take().or(state.usage.first_refusal.clone());
                }
                observer.notify(Event::answered(done + 1, requests.len()));
            }
        });
        let refusal = state.usage.first_refusal.clone();
        match failure.or(refusal.filter(|_| !state.has_any_reply)) {
            Some(cause) if state.has_any_reply && self.cache.is_on() => Err(format!(
                "{cause}\nThe replies so far are cached, so the same command goes on from here."
            )),
            Some(cause) => Err(cause),
            None => Ok(()),
        }
    }

    fn send(&self, request: &Request, is_cancelled: &AtomicBool) -> Result<Reply, Failure> {
        let parse = |json: &Value| self.protocol.parse(json, &request.body);
        let mut reply = self.client.post(&request.body, parse, is_cancelled)?;
        if let Reply::Text { text, .. } = &mut reply {
            *text = self.client.redact(text, &request.body);
        }
        let stored = self.cache.write(&request.key, &reply);
        stored.map_err(Failure::Fatal)?;
        Ok(reply)
    }
}

impl State {
    fn record(&mut self, request: &Request, reply: Option<Reply>) {
        self.usage.requests += 1;
        self.usage.characters += request.body.chars().count();
        self.replies.insert(request.key, reply);
    }
}

impl Predictor for Endpoint {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn task(&self) -> Task {
        self.protocol.task
    }

    fn answer(
        &self,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Vec<Response>, EngineError> {
        let state = &mut *self.state();
        let mut keys = Vec::new();
        let mut unsent = Vec::new();
        let mut seen = HashSet::new();
        for example in examples {
            let mut own = Vec::new();
            for body in self.protocol.requests(example) {
                let key = self.cache.key(&body);
                own.push(key);
                if state.replies.contains_key(&key) || !seen.insert(key) {
                    continue;
                }
                if let Some(reply) = self.cache.read(&key) {
                    state.usage.cached += 1;
                    state.has_any_reply = true;
                    state.replies.insert(key, Some(reply));
                } else {
                    let example = example.id();
                    unsent.push(Request { key, body, example });
                }
            }
            keys.push(own);
        }

        if self.is_dry_run {
            for request in &unsent {
                state.record(request, None);
            }
            return Ok(vec![placeholder(self.task()); examples.len()]);
        }
        if !unsent.is_empty() {
            let sent = self.send_all(&unsent, state, observer);
            sent.map_err(|cause| EngineError::Predictor(format!("{}: {cause}", self.name)))?;
        }
        let respond = |(example, keys): (&Example, Vec<Key>)| {
            let replies = keys.iter().map(|key| state.replies[key].as_ref());
            let Some(replies) = replies.collect::<Option<Vec<_>>>() else {
                return Response::default();
            };
            let response = self.protocol.response(example, &replies);
            if let (None, [Reply::Text { text, .. }]) = (&response.answer, &replies[..]) {
                let first = &mut state.usage.first_unreadable;
                first.get_or_insert_with(|| text.clone());
            }
            response
        };
        Ok(examples.iter().zip(keys).map(respond).collect())
    }
}
