//! TEI's `POST /predict`, for natural language inference.
//!
//! It takes one pair or a list of pairs, and gives the three labels, best first. It refuses `raw_scores`
//! and truncation from the left.

use axum::Json;
use axum::response::{IntoResponse, Response};
use cvcqa_data::{Label, PairExample, Task};
use serde::{Deserialize, Serialize};

use super::{Api, Work, check_batch, check_lengths, parse};
use crate::failure::Failure;
use crate::models::Parameters;
use crate::queue::Answered;
use crate::server::Service;

#[derive(Deserialize)]
#[serde(expecting = "an object with `inputs`")]
struct Request {
    inputs: Inputs,
    truncate: Option<bool>,
    truncation_direction: Option<String>,
    raw_scores: Option<bool>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected [premise, hypothesis] or a list of such pairs, since the model reads two texts"
)]
enum Inputs {
    Pair([String; 2]),
    Batch(Vec<[String; 2]>),
}

#[derive(Serialize)]
struct LabelScore {
    label: Label,
    score: f32,
}

pub(crate) struct TeiPredict {
    is_batch: bool,
}

impl Api for TeiPredict {
    fn read(body: &[u8], service: &Service) -> Result<Work<Self>, Failure> {
        service.models.for_task(Task::Pair)?;
        let request: Request = parse(body)?;
        if request.raw_scores == Some(true) {
            let cause = "`raw_scores` is not supported here: the scores are probabilities";
            return Err(Failure::invalid(cause));
        }
        let direction = request.truncation_direction;
        if direction.is_some_and(|it| !it.eq_ignore_ascii_case("right")) {
            return Err(Failure::invalid("`truncation_direction` must be Right"));
        }
        let is_batch = matches!(request.inputs, Inputs::Batch(_));
        let pairs = match request.inputs {
            Inputs::Pair(pair) => vec![pair],
            Inputs::Batch(pairs) => pairs,
        };
        check_batch(pairs.len(), "pairs", service)?;
        let example = |[premise, hypothesis]: [String; 2]| {
            check_lengths(PairExample::new("pair", premise, hypothesis, None))
        };
        Ok(Work {
            api: Self { is_batch },
            examples: pairs.into_iter().map(example).collect::<Result<_, _>>()?,
            parameters: Parameters {
                forbids_truncation: request.truncate == Some(false),
                ..Parameters::default()
            },
        })
    }

    fn reply(self, answers: Vec<Answered>) -> Result<Response, Failure> {
        let mut lists = Vec::new();
        for (index, (_, prediction)) in answers.into_iter().enumerate() {
            let prediction = prediction.map_err(|mut failure| {
                if self.is_batch {
                    failure.cause.insert_str(0, &format!("inputs[{index}]: "));
                }
                failure
            })?;
            let probabilities = prediction.as_pair().map_or(&[][..], |it| &it.probabilities);
            let scores = Label::THREE.into_iter().zip(probabilities);
            let mut list =
                Vec::from_iter(scores.map(|(label, &score)| LabelScore { label, score }));
            list.sort_by(|a, b| b.score.total_cmp(&a.score));
            lists.push(list);
        }
        Ok(if self.is_batch {
            Json(lists).into_response()
        } else {
            Json(lists.first()).into_response()
        })
    }
}
