//! Files of predictions, for scoring.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::{ChoiceExample, Problem, Severity};

/// What a model answered to one question.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// An option's index, from 0.
    Index(usize),
    /// A whole number that was not called an index, and so may be an option's text instead.
    Number(usize),
    /// The answer's text.
    Text(String),
    /// The indices of a document's nodes, ascending from 0, each once.
    Nodes(Vec<usize>),
    /// It gave no answer.
    None,
}

impl Answer {
    /// The option that this names, if any. Text that several options share names the right one,
    /// if it is among them, and text that is no option may be a letter such as `B`.
    pub fn option_in(&self, example: &ChoiceExample) -> Option<usize> {
        let options = &example.options;
        let index = match self {
            Self::Index(index) | Self::Number(index) => Some(*index),
            Self::Text(text) => {
                let text = text.trim();
                let mut candidates = example.answer.into_iter().chain(0..options.len());
                let spelled = candidates.find(|&index| {
                    options
                        .get(index)
                        .is_some_and(|option| option.trim() == text)
                });
                spelled.or(match text.as_bytes() {
                    &[letter @ b'A'..=b'Z'] => Some(usize::from(letter - b'A')),
                    _ => None,
                })
            }
            Self::Nodes(_) | Self::None => None,
        };
        index.filter(|&index| index < options.len())
    }

    /// Whether it is a number that names one option as an index, and another as text.
    pub fn is_ambiguous_in(&self, example: &ChoiceExample) -> bool {
        let Self::Number(number) = *self else {
            return false;
        };
        Self::Text(number.to_string())
            .option_in(example)
            .is_some_and(|spelled| spelled != number)
    }
}

/// Reads answers by example id: JSON lines with `id` and `selected`, `index` or `answer`, as
/// `predict` writes them, or one JSON object from id to answer, as SQuAD's scorer takes.
pub fn read_answers(path: &Path) -> Result<HashMap<String, Answer>, Problem> {
    let problem = |record: String, cause: String| Problem {
        file: path.to_owned(),
        record,
        cause,
        severity: Severity::Error,
    };
    let text = std::fs::read_to_string(path)
        .map_err(|cause| problem("whole file".into(), cause.to_string()))?;
    let text = text.trim_start_matches('\u{feff}');

    let mut answers = HashMap::new();
    let mut records = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    while let Some(record) = records.next() {
        let record = record.map_err(|cause| {
            problem(
                format!("line {}", cause.line()),
                format!("not JSON: {cause}"),
            )
        })?;
        let here = |cause| {
            problem(
                format!("line {}", text[..records.byte_offset()].lines().count()),
                cause,
            )
        };
        for (id, answer) in entries(&record).map_err(here)? {
            if answers.insert(id.clone(), answer).is_some() {
                return Err(here(format!("the id {id:?} has a second prediction")));
            }
        }
    }
    Ok(answers)
}

fn entries(record: &Value) -> Result<Vec<(String, Answer)>, String> {
    let fields = record.as_object().ok_or("a record must be a JSON object")?;
    let index = fields.get("index").filter(|index| !index.is_null());
    let selected = fields.get("selected").filter(|nodes| !nodes.is_null());
    if let Some(other) = selected.filter(|nodes| !nodes.is_array()) {
        return Err(format!("\"selected\" must be a list, not {other}"));
    }
    let given = selected.or(index).or(fields.get("answer"));
    match (fields.get("id"), given) {
        (Some(id), Some(given)) => {
            let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
            Ok(vec![match answer(given)? {
                Answer::Number(number) if index.is_some() => (id, Answer::Index(number)),
                answer => (id, answer),
            }])
        }
        // What `predict` writes for a record that it could not answer.
        (Some(_), None) if fields.contains_key("error") => Ok(Vec::new()),
        (Some(_), None) => Err("it has neither \"index\" nor \"answer\" nor \"selected\"".into()),
        (None, Some(_)) => Err("it has no \"id\"".into()),
        (None, None) => fields
            .iter()
            .map(|(id, given)| Ok((id.clone(), answer(given)?)))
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
