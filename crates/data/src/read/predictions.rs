//! Files of predictions, for scoring.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, value::RawValue};

use super::collector::WHOLE_FILE;
use super::input;
use super::values::{parse_id, parse_json};
use crate::{Answer, Error, Label, Problem, Severity};

/// The keys of an answer: ours, that of Hugging Face's SQuAD metric, and a common one.
const ANSWER_KEYS: [&str; 3] = ["answer", "prediction_text", "prediction"];

/// One record of a file of predictions.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PredictionRecord {
    /// The answer, or `None` if the record has an `error` in its place.
    pub answer: Option<Answer>,
    /// The `probability` of that answer, if it is given.
    pub confidence: Option<f32>,
    /// The `probabilities` of the options, of [`Label::THREE`] or of the nodes, if they are given.
    pub probabilities: Vec<f32>,
}

/// Reads answers by example id, from a file that may be gzipped.
///
/// The file holds records with `id` and `selected`, `index` or `answer`, as `predict` writes them, one a
/// line or in a JSON array. Or it is one JSON object from id to answer, as SQuAD's scorer takes.
pub fn read_answers(path: &Path) -> Result<HashMap<String, Answer>, Problem> {
    let records = read_predictions(path)?.into_iter();
    Ok(records
        .filter_map(|(id, record)| Some((id, record.answer?)))
        .collect())
}

/// Reads the same files as `read_answers`, and keeps the probabilities and the records that have an error.
pub fn read_predictions(path: &Path) -> Result<HashMap<String, PredictionRecord>, Problem> {
    let problem = |record: String, cause: String| Problem {
        file: path.to_owned(),
        record,
        cause,
        severity: Severity::Error,
    };
    let text = read_text(path).map_err(|cause| problem(WHOLE_FILE.into(), cause))?;
    let not_json = |cause: serde_json::Error| {
        problem(
            format!("line {}", cause.line()),
            format!("not JSON: {cause}"),
        )
    };

    let mut answers = HashMap::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = value.map_err(not_json)?;
        let records =
            serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_else(|_| vec![value]);
        for record in records.into_iter().map(RawValue::get) {
            let here = |cause| {
                let before = &text[..record.as_ptr().addr() - text.as_ptr().addr()];
                problem(format!("line {}", 1 + before.matches('\n').count()), cause)
            };
            let record = parse_json(record).map_err(|cause| here(format!("not JSON: {cause}")))?;
            for (id, answer) in entries(&record).map_err(here)? {
                let entry: &mut PredictionRecord = answers.entry(id.clone()).or_default();
                if entry.answer.is_none() {
                    *entry = PredictionRecord {
                        answer,
                        confidence: record.get("probability").and_then(probability),
                        probabilities: probabilities(&record["probabilities"]).unwrap_or_default(),
                    };
                } else if answer.is_some() {
                    return Err(here(format!("the id {id:?} has a second prediction")));
                }
            }
        }
    }
    Ok(answers)
}

fn read_text(path: &Path) -> Result<String, String> {
    let input = input::open(path, None).map_err(|cause| cause.to_string())?;
    input.into_text().map_err(|error| match error {
        Error::Io { source, .. } => source.to_string(),
        other => other.to_string(),
    })?
}

fn probability(value: &Value) -> Option<f32> {
    let number = value.as_f64().filter(|number| (0.0..=1.0).contains(number));
    number.map(|number| number as f32)
}

fn probabilities(given: &Value) -> Option<Vec<f32>> {
    match given {
        Value::Array(values) => values.iter().map(probability).collect(),
        _ => Label::THREE
            .iter()
            .map(|label| probability(given.get(label.to_string())?))
            .collect(),
    }
}

fn entries(record: &Value) -> Result<Vec<(String, Option<Answer>)>, String> {
    let fields = record
        .as_object()
        .ok_or("a prediction must be a JSON object with \"id\" and \"answer\"")?;
    let index = fields.get("index").filter(|index| !index.is_null());
    let selected = fields.get("selected").filter(|nodes| !nodes.is_null());
    if let Some(other) = selected.filter(|nodes| !nodes.is_array()) {
        return Err(format!("\"selected\" must be a list, not {other}"));
    }
    let given = selected
        .or(index)
        .or_else(|| ANSWER_KEYS.iter().find_map(|&key| fields.get(key)));
    match (fields.get("id"), given) {
        (Some(id), Some(given)) => {
            let id = parse_id(id.clone())?;
            Ok(vec![match answer(given)? {
                Answer::Number(number) if index.is_some() => (id, Some(Answer::Index(number))),
                answer => (id, Some(answer)),
            }])
        }
        // What `predict` writes for a record that it could not answer.
        (Some(id), None) if fields.contains_key("error") => {
            Ok(Vec::from_iter(parse_id(id.clone()).map(|id| (id, None))))
        }
        (Some(_), None) => Err("it has neither \"index\" nor \"answer\" nor \"selected\"".into()),
        (None, Some(_)) => Err("it has no \"id\"".into()),
        (None, None) => fields
            .iter()
            .map(|(id, given)| Ok((id.clone(), Some(answer(given)?))))
            .collect(),
    }
}

fn answer(given: &Value) -> Result<Answer, String> {
    match (given, given.as_f64()) {
        (Value::Null, _) => Ok(Answer::None),
        (Value::String(text), _) => Ok(Answer::Text(text.clone())),
        (Value::Array(items), _) => nodes(items).map(Answer::Nodes),
        (_, Some(index)) if index >= 0.0 && index.fract() == 0.0 => {
            Ok(Answer::Number(index as usize))
        }
        _ => Err(format!("{given} is neither an option's text nor its index")),
    }
}

fn nodes(items: &[Value]) -> Result<Vec<usize>, String> {
    let index = |item: &Value| match item.as_f64() {
        Some(index) if index >= 0.0 && index.fract() == 0.0 => Ok(index as usize),
        _ => Err(format!("{item} is not the index of a node, from 0")),
    };
    let mut indices = items.iter().map(index).collect::<Result<Vec<_>, _>>()?;
    indices.sort_unstable();
    indices.dedup();
    Ok(indices)
}
