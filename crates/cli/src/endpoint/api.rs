//! The requests and replies of each API.
//!
//! `openai` sends one user message at temperature 0. `hf-qa` sends `inputs.question` and
//! `inputs.context`, and the reply's `score` is used for calibration. `--no-answer` adds a sentence to
//! the default prompt, or sets `handle_impossible_answer`.
//!
//! `rerank` sends `query` and `documents`, as Cohere takes them. A route other than `/v1/rerank` or
//! `/v2/rerank` also gets TEI's `texts` and `truncate`, 32 texts at a time. A span set is taken as its
//! sentences. For multiple choice, the query is the passage and each document is the question with one
//! option. With `--threshold 0`, a reranker selects as a local model does.
//!
//! Muting deletes text. `hf-qa` and `rerank` servers refuse an empty question, so they get a space and
//! `?` respectively in its place.

use std::fmt;
use std::str::FromStr;

use cvcqa_data::{Answer, Example, Task, join_question_and_option};
use cvcqa_engine::{PredictOptions, Response};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::prompt::Prompt;
use crate::Error;
use crate::error::Result;

/// The default of Text Embeddings Inference's `--max-client-batch-size`.
const TEI_BATCH: usize = 32;
/// The most documents that Cohere recommends for one request.
const COHERE_BATCH: usize = 1000;
/// The default number of nodes that are chosen, the same as for a local reranker.
const KEPT_NODES: usize = 2;

/// A protocol that an endpoint speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI's chat completions, for choices, spans and pairs.
    #[default]
    OpenAi,
    /// Hugging Face's question answering, for spans.
    HfQa,
    /// Reranking in the form of Cohere or of Text Embeddings Inference (TEI), for nodes and choices.
    Rerank,
}

impl Api {
    /// Lists the tasks that the API can answer.
    pub fn tasks(self) -> &'static [Task] {
        match self {
            Self::OpenAi => &[Task::Choice, Task::Span, Task::Pair],
            Self::HfQa => &[Task::Span],
            Self::Rerank => &[Task::Select, Task::Choice],
        }
    }

    /// Adds the API's route to a base URL, unless it is there already.
    pub(super) fn route(self, mut url: Url) -> Url {
        let base = url.path().trim_end_matches('/').to_owned();
        let route = match self {
            Self::OpenAi if base.is_empty() => "/v1/chat/completions",
            Self::OpenAi if !base.ends_with("/chat/completions") => "/chat/completions",
            Self::Rerank if !base.ends_with("/rerank") => "/rerank",
            _ => return url,
        };
        url.set_path(&(base + route));
        url
    }
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::OpenAi => "openai",
            Self::HfQa => "hf-qa",
            Self::Rerank => "rerank",
        })
    }
}

impl FromStr for Api {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = [Self::OpenAi, Self::HfQa, Self::Rerank].into_iter();
        all.find(|api| api.to_string() == name)
            .ok_or_else(|| invalid!("unknown API {name:?}: give openai, hf-qa or rerank"))
    }
}

/// The part of a server's reply that is used and cached.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Reply {
    Text {
        text: String,
        score: Option<f32>,
    },
    /// One score for each document, in the order of the request.
    Scores {
        scores: Vec<f32>,
    },
}

/// Turns examples into the bodies of requests, and replies into answers.
pub(super) struct Protocol {
    api: Api,
    pub(super) task: Task,
    prompt: Prompt,
    options: PredictOptions,
    /// Whether the server may be TEI, which wants `texts`. Cohere's own routes refuse that field.
    may_be_tei: bool,
    /// The fields that every request has.
    fields: Map<String, Value>,
}

impl Protocol {
    pub(super) fn new(
        api: Api,
        task: Task,
        url: &Url,
        prompt: Option<&str>,
        options: PredictOptions,
    ) -> Result<Self> {
        ensure!(
            api.tasks().contains(&task),
            "--api {api} cannot answer the task {task}; give --api {}",
            if task == Task::Select {
                Api::Rerank
            } else {
                Api::OpenAi
            }
        );
        ensure!(
            api == Api::OpenAi || prompt.is_none(),
            "--prompt is for --api openai"
        );
        ensure!(
            task == Task::Select || (options.keep.is_none() && options.threshold.is_none()),
            "--keep and --threshold are for the task select"
        );
        let is_versioned = ["/v1/rerank", "/v2/rerank"].map(|route| url.path().ends_with(route));
        Ok(Self {
            api,
            task,
            prompt: Prompt::new(prompt, task, options.abstains == Some(true))?,
            options,
            may_be_tei: !is_versioned.contains(&true),
            fields: Map::new(),
        })
    }

    pub(super) fn set_fields(&mut self, model: Option<&str>, parameters: Map<String, Value>) {
        // A question-answering endpoint is named by its URL alone.
        let model = model.filter(|_| self.api != Api::HfQa);
        self.fields
            .extend(model.map(|model| ("model".into(), model.into())));
        self.fields.extend(parameters);
    }

    pub(super) fn requests(&self, example: &Example) -> Vec<String> {
        let bodies = match self.api {
            Api::OpenAi => vec![json!({
                "messages": [{"role": "user", "content": self.prompt.fill(example)}],
                "temperature": 0,
            })],
            Api::HfQa => vec![json!({
                "inputs": {"question": not_blank(example.question(), " "), "context": example.passage()},
                "parameters": (self.options.abstains == Some(true))
                    .then(|| json!({"handle_impossible_answer": true})),
            })],
            Api::Rerank => self.rerank_requests(example),
        };
        let with_fields = |mut body: Value| {
            if let Some(fields) = body.as_object_mut() {
                fields.extend(self.fields.clone());
                fields.retain(|_, value| !value.is_null());
            }
            body.to_string()
        };
        bodies.into_iter().map(with_fields).collect()
    }

    fn rerank_requests(&self, example: &Example) -> Vec<Value> {
        // For multiple choice the two texts are those that a local cross-encoder reads.
        let query = not_blank(
            match example {
                Example::Choice(choice) => &choice.passage,
                _ => example.question(),
            },
            "?",
        );
        let documents = Vec::from_iter(documents(example).into_iter().map(|(_, text)| text));
        if self.may_be_tei {
            let body = |batch| json!({"query": query, "documents": batch, "texts": batch, "truncate": true});
            documents.chunks(TEI_BATCH).map(body).collect()
        } else {
            let body = |batch| json!({"query": query, "documents": batch});
            documents.chunks(COHERE_BATCH).map(body).collect()
        }
    }

    /// Parses a reply. Returns `None` if the JSON is not this API's reply to that request.
    pub(super) fn parse(&self, json: &Value, request: &str) -> Option<Reply> {
        match self.api {
            Api::OpenAi => {
                let message = json.pointer("/choices/0/message")?.as_object()?;
                // The content is null if the model refuses, or runs out of tokens while it reasons.
                let text = match message.get("content").unwrap_or(&Value::Null) {
                    Value::Array(parts) => {
                        String::from_iter(parts.iter().filter_map(|part| part["text"].as_str()))
                    }
                    content => content.as_str().unwrap_or_default().into(),
                };
                Some(Reply::Text { text, score: None })
            }
            Api::HfQa => {
                let best = json.get(0).unwrap_or(json);
                Some(Reply::Text {
                    text: best["answer"].as_str()?.into(),
                    score: best["score"].as_f64().map(|score| score as f32),
                })
            }
            Api::Rerank => {
                let request: Value = serde_json::from_str(request).ok()?;
                let documents = request.get("documents").or(request.get("texts"))?;
                let mut scores = vec![None; documents.as_array()?.len()];
                for result in json.get("results").unwrap_or(json).as_array()? {
                    let index = usize::try_from(result["index"].as_u64()?).ok()?;
                    let score = result.get("relevance_score").or(result.get("score"))?;
                    *scores.get_mut(index)? = Some(score.as_f64()? as f32);
                }
                let scores = scores.into_iter().collect::<Option<_>>()?;
                Some(Reply::Scores { scores })
            }
        }
    }

    /// Turns replies into an answer. `replies` has one reply for each of the example's requests.
    pub(super) fn response(&self, example: &Example, replies: &[&Reply]) -> Response {
        let mut response = Response::default();
        if let [Reply::Text { text, score }] = replies {
            response.confidence = *score;
            response.answer = match self.api {
                Api::HfQa if text.trim().is_empty() => Some(Answer::None),
                Api::HfQa => Some(Answer::Text(text.clone())),
                _ => Answer::from_reply(text, example),
            };
            return response;
        }
        let scores = replies.iter().flat_map(|reply| match reply {
            Reply::Scores { scores } => &scores[..],
            Reply::Text { .. } => &[],
        });
        let indices = documents(example).into_iter().map(|(index, _)| index);
        let mut ranked = Vec::from_iter(indices.zip(scores));
        // Some servers give logits, so there is no threshold unless one is set.
        ranked.retain(|&(_, &score)| self.options.threshold.is_none_or(|least| score > least));
        ranked.sort_by(|a, b| b.1.total_cmp(a.1));
        let mut best = ranked.into_iter().map(|(index, _)| index);
        response.answer = if self.task == Task::Select {
            let mut nodes = Vec::from_iter(best.take(self.options.keep.unwrap_or(KEPT_NODES)));
            nodes.sort_unstable();
            Some(Answer::Nodes(nodes))
        } else {
            best.next().map(Answer::Index)
        };
        response
    }
}

/// Replaces a blank text, which muting leaves and these servers refuse.
fn not_blank<'a>(text: &'a str, stand_in: &'a str) -> &'a str {
    if text.trim().is_empty() {
        stand_in
    } else {
        text
    }
}

/// Lists the options or nodes that have text, each with its index.
fn documents(example: &Example) -> Vec<(usize, String)> {
    let texts: Vec<String> = match example {
        Example::Choice(choice) => {
            let joined = |option: &String| join_question_and_option(&choice.question, option);
            choice.options.iter().map(joined).collect()
        }
        Example::Select(page) => page.document.nodes().map(|node| node.text.into()).collect(),
        _ => Vec::new(),
    };
    let numbered = texts.into_iter().enumerate();
    numbered
        .filter(|(_, text)| !text.trim().is_empty())
        .collect()
}
