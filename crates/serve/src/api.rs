//! The formats of requests and replies. Each turns a body into examples, and their predictions
//! into a reply.

mod classify;
mod question_answering;
mod records;
mod rerank;
mod select;

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use cvcqa_data::Example;
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;

use crate::failure::Failure;
use crate::models::Parameters;
use crate::queue::Answered;
use crate::server::Service;

pub(crate) use classify::TeiPredict;
pub(crate) use question_answering::QuestionAnswering;
pub(crate) use records::Records;
pub(crate) use rerank::{CohereRerank, TeiRerank};
pub(crate) use select::{Segment, Select};

/// The limits that the readers of files have too.
const MAX_PASSAGE_CHARACTERS: usize = 1_000_000;
const MAX_QUESTION_CHARACTERS: usize = 100_000;

/// A format. A value holds what it must remember of a request to write the reply.
pub(crate) trait Api: Sized + Send + 'static {
    fn read(body: &[u8], service: &Service) -> Result<Work<Self>, Failure>;

    /// `answers` has an entry for each example that `read` gave, in order.
    fn reply(self, answers: Vec<Answered>) -> Result<Response, Failure>;
}

/// What a request asks of the model.
pub(crate) struct Work<A> {
    api: A,
    examples: Vec<Example>,
    parameters: Parameters,
}

/// Answers a request. If the client goes, this future is dropped, and its queued work with it.
pub(crate) async fn handle<A: Api>(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Failure> {
    let (body, place) = service.admission.admit(&headers, body).await?;
    // A blocking task cannot be cancelled, so it holds the request's place until it ends.
    let shared = service.clone();
    let read = spawn_blocking(move || (A::read(&body, &shared), place));
    let (work, place) = read.await.map_err(|_| Failure::panicked())?;
    let Work {
        api,
        examples,
        parameters,
    } = work?;
    let answers = service.queue.answer(examples, parameters, &service.metrics);
    let answers = answers.await?;
    let reply = spawn_blocking(move || {
        let _place = place;
        api.reply(answers)
    });
    reply.await.map_err(|_| Failure::panicked())?
}

/// The error names the field or the position at which the body is wrong.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    let Json(value) = Json::from_bytes(body).map_err(|rejection: JsonRejection| {
        let source = std::error::Error::source(&rejection);
        let cause = source.map_or_else(|| rejection.body_text(), ToString::to_string);
        if rejection.status() == StatusCode::BAD_REQUEST {
            Failure::new(
                rejection.status(),
                format!("the body is not valid JSON: {cause}"),
            )
        } else {
            Failure::invalid(format!("the request is invalid: {cause}"))
        }
    })?;
    Ok(value)
}

fn check_lengths(example: impl Into<Example>) -> Result<Example, Failure> {
    let example = example.into();
    for (name, text, limit) in [
        ("text", example.passage(), MAX_PASSAGE_CHARACTERS),
        ("question", example.question(), MAX_QUESTION_CHARACTERS),
    ] {
        let length = text.chars().count();
        if length > limit {
            let cause = format!("the {name} has {length} characters, over the limit of {limit}");
            return Err(Failure::too_large(cause));
        }
    }
    Ok(example)
}

/// `items` names what is counted, in the plural.
fn check_batch(count: usize, items: &str, service: &Service) -> Result<(), Failure> {
    let limit = service.options.max_batch.get() as usize;
    if count > limit {
        let cause = format!("the request is over the limit of {limit} {items}");
        return Err(Failure::too_large(cause));
    }
    Ok(())
}

/// Takes the answer of a request that has one example.
fn only(mut answers: Vec<Answered>) -> Result<(Example, cvcqa_engine::Prediction), Failure> {
    let (example, prediction) = answers.pop().ok_or_else(Failure::panicked)?;
    Ok((example, prediction?))
}
