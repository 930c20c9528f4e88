//! `POST /records`: the records that `predict` reads, answered by those that it writes.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use cvcqa_data::{Contents, Example, ReadOptions, Streamed, Task};
use cvcqa_engine::AnswerRecord;
use serde::Serialize;

use super::{Api, Work, check_batch};
use crate::failure::Failure;
use crate::models::Parameters;
use crate::queue::Answered;
use crate::server::Service;

#[derive(Serialize)]
#[serde(untagged)]
enum Record {
    Answer(AnswerRecord),
    Invalid { id: Option<String>, error: String },
}

pub(crate) struct Records {
    /// One for each record. It is `None` for those that go to the model.
    slots: Vec<Option<Record>>,
    is_array: bool,
}

impl Api for Records {
    fn read(body: &[u8], service: &Service) -> Result<Work<Self>, Failure> {
        let text = str::from_utf8(body).map_err(|cause| {
            let cause = format!("the body is not UTF-8: {cause}");
            Failure::new(StatusCode::BAD_REQUEST, cause)
        })?;
        let records = ReadOptions::default().stream_json("the body", text);
        let mut slots = Vec::new();
        let mut examples = Vec::new();
        let mut passage_bytes = 0;
        for record in records.map_err(Failure::invalid)? {
            slots.push(match record.map_err(Failure::invalid)? {
                Streamed::Example(example) => {
                    passage_bytes += example.passage().len();
                    examples.push(for_model(example, service)?);
                    None
                }
                Streamed::Fault { id, problem, .. } => Some(Record::Invalid {
                    id,
                    error: format!("{}: {}", problem.record, problem.cause),
                }),
                _ => continue,
            });
            check_batch(slots.len(), "records", service)?;
            // The questions of a nested record each get a copy of its passage.
            let limit = service.options.max_body_bytes.get() as usize;
            if passage_bytes > limit {
                return Err(Failure::too_large(format!(
                    "the passages, counted once for each question, are over the limit of {limit} bytes"
                )));
            }
        }
        let is_array = text
            .trim_start_matches('\u{feff}')
            .trim_start()
            .starts_with('[');
        if slots.is_empty() && !is_array {
            return Err(Failure::invalid("the body has no records"));
        }
        Ok(Work {
            api: Self { slots, is_array },
            examples,
            parameters: Parameters::default(),
        })
    }

    fn reply(self, answers: Vec<Answered>) -> Result<Response, Failure> {
        let mut answered = Vec::new();
        for (example, prediction) in answers {
            answered.push(match prediction {
                Ok(answer) => Record::Answer(AnswerRecord::new(&example, &answer, None, None)),
                Err(failure) if failure.status.is_server_error() => return Err(failure),
                Err(failure) => Record::Invalid {
                    id: Some(example.id().into()),
                    error: failure.cause,
                },
            });
        }
        let mut answered = answered.into_iter();
        let slots = self.slots.into_iter();
        let records = Vec::from_iter(slots.flat_map(|slot| slot.or_else(|| answered.next())));
        if let Some(Record::Invalid { error, .. }) = records.first()
            && !records.iter().any(|it| matches!(it, Record::Answer(_)))
        {
            let cause = format!("no record could be answered: {error}");
            return Err(Failure::invalid(cause));
        }
        if self.is_array {
            return Ok(Json(records).into_response());
        }
        let mut lines = String::new();
        for record in &records {
            lines += &serde_json::to_string(record)
                .map_err(|cause| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
            lines.push('\n');
        }
        Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], lines).into_response())
    }
}

/// A model that selects nodes takes the sentences of a span question, as it does in `predict`.
fn for_model(example: Example, service: &Service) -> Result<Example, Failure> {
    if example.task() != Task::Span || service.models.main().task() != Task::Select {
        return Ok(example);
    }
    let contents = Contents::new(Task::Span, vec![example]).into_task(Task::Select);
    let converted = contents.map_err(Failure::invalid)?.examples.pop();
    converted.ok_or_else(Failure::panicked)
}
