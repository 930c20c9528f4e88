//! Reranking: TEI's `POST /rerank` and Cohere's `POST /v2/rerank`. The texts are the nodes of one
//! document, so they get the scores that `predict` gives a record with those nodes.
//!
//! A cross-encoder scores each text alone, and gives a long one the score of its best window. The logits
//! of `raw_scores` are worked out from 32-bit probabilities, so they lose digits above 10 and stop at
//! 16.6.

use std::num::NonZeroUsize;

use axum::Json;
use axum::response::{IntoResponse, Response};
use cvcqa_data::{Document, Example, SelectExample, Task};
use cvcqa_engine::{Inference, Prediction};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Api, Work, check_batch, check_lengths, only, parse};
use crate::failure::Failure;
use crate::models::Parameters;
use crate::queue::Answered;
use crate::server::Service;

/// It has no `truncate`, since a long text is read whole, in windows.
#[derive(Deserialize)]
#[serde(expecting = "an object with `query` and `texts`")]
struct TeiRequest {
    query: String,
    texts: Vec<String>,
    raw_scores: Option<bool>,
    return_text: Option<bool>,
}

#[derive(Serialize)]
struct TeiRank<'a> {
    index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    score: f32,
}

pub(crate) struct TeiRerank {
    returns_logits: bool,
    returns_text: bool,
}

impl Api for TeiRerank {
    fn read(body: &[u8], service: &Service) -> Result<Work<Self>, Failure> {
        let model = service.models.for_task(Task::Select)?;
        let request: TeiRequest = parse(body)?;
        let has_probabilities = !matches!(
            service.models.inference(model),
            Inference::Bm25 | Inference::FirstK | Inference::Mv
        );
        let api = Self {
            returns_logits: request.raw_scores == Some(true) && has_probabilities,
            returns_text: request.return_text == Some(true),
        };
        work(api, request.query, &request.texts, service)
    }

    fn reply(self, answers: Vec<Answered>) -> Result<Response, Failure> {
        let (example, prediction) = only(answers)?;
        let rank = |(index, score)| TeiRank {
            index,
            text: text(&example, index).filter(|_| self.returns_text),
            score: if self.returns_logits {
                logit(score)
            } else {
                score
            },
        };
        Ok(Json(Vec::from_iter(ranked(&prediction).map(rank))).into_response())
    }
}

/// It has no `model`, since a server has only one.
#[derive(Deserialize)]
#[serde(expecting = "an object with `query` and `documents`")]
struct CohereRequest {
    query: String,
    documents: Vec<String>,
    top_n: Option<NonZeroUsize>,
    max_tokens_per_doc: Option<usize>,
    relevant_spans: Option<Value>,
}

#[derive(Serialize)]
struct CohereReply {
    results: Vec<CohereResult>,
    meta: Value,
}

#[derive(Serialize)]
struct CohereResult {
    index: usize,
    relevance_score: f32,
}

pub(crate) struct CohereRerank {
    top_n: usize,
    warnings: Vec<&'static str>,
}

impl Api for CohereRerank {
    fn read(body: &[u8], service: &Service) -> Result<Work<Self>, Failure> {
        service.models.for_task(Task::Select)?;
        let request: CohereRequest = parse(body)?;
        let mut warnings = Vec::new();
        if request.max_tokens_per_doc.is_some() {
            warnings.push("max_tokens_per_doc is ignored: each document is read whole");
        }
        if request.relevant_spans.is_some() {
            warnings.push("relevant_spans is ignored: POST /select finds the relevant sentences");
        }
        let api = Self {
            top_n: request.top_n.map_or(usize::MAX, usize::from),
            warnings,
        };
        work(api, request.query, &request.documents, service)
    }

    fn reply(self, answers: Vec<Answered>) -> Result<Response, Failure> {
        let (_, prediction) = only(answers)?;
        let result = |(index, relevance_score)| CohereResult {
            index,
            relevance_score,
        };
        let reply = CohereReply {
            results: ranked(&prediction).take(self.top_n).map(result).collect(),
            meta: serde_json::json!({"api_version": {"version": "2"}, "warnings": self.warnings}),
        };
        Ok(Json(reply).into_response())
    }
}

fn work<A>(api: A, query: String, texts: &[String], service: &Service) -> Result<Work<A>, Failure> {
    check_batch(texts.len(), "texts", service)?;
    let document = Document::new(texts.iter().map(String::as_str));
    let example = SelectExample::new("query", document, query, None);
    Ok(Work {
        api,
        examples: vec![check_lengths(example)?],
        parameters: Parameters::default(),
    })
}

/// Lists each text's index and score, best first. Texts that tie stay in order.
fn ranked(prediction: &Prediction) -> impl Iterator<Item = (usize, f32)> {
    let scores = prediction.as_select().map_or(&[][..], |it| &it.scores);
    let mut ranks = Vec::from_iter(scores.iter().copied().enumerate());
    ranks.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranks.into_iter()
}

fn text(example: &Example, index: usize) -> Option<&str> {
    Some(example.as_select()?.document.get(index)?.text)
}

/// Inverts the sigmoid. JSON has no infinity, so 0 and 1 are taken as the nearest other numbers.
fn logit(probability: f32) -> f32 {
    let probability = f64::from(probability.clamp(f32::MIN_POSITIVE, 1f32.next_down()));
    (probability / (1.0 - probability)).ln() as f32
}
