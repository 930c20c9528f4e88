//! The options and the answer of a multiple-choice record, however they are laid out.

use serde_json::{Value, json};

use super::fields::structured;
use super::names::numbered_options;
use super::source::Source;
use super::{Field, IN_OUR_LAYOUT, Mapping};
use crate::read::cells;
use crate::read::input::Cause;
use crate::read::values::{Record, is_missing_number, is_one, number};

struct Options {
    texts: Value,
    /// What an answer may call each option, as in ARC.
    labels: Vec<Value>,
    /// The index of the option whose column is the answer's too.
    right: Option<usize>,
}

/// `options` and `answer` under our keys. `None` if the record is of another task.
pub(super) fn fields(source: &mut Source, mapping: &Mapping) -> Result<Option<Record>, Cause> {
    let Some(Options {
        texts,
        labels,
        right,
    }) = options(source, mapping)?
    else {
        return Ok(None);
    };
    let has_our_keys = ["passage", "options", "answer"]
        .iter()
        .all(|key| source.record.contains_key(*key));
    let is_ours = has_our_keys && !source.is_table && mapping.get(Field::Answer).is_none();
    let mut columns = vec![Field::Answer, Field::Label];
    if source.has(Field::Options) {
        columns.push(Field::Answers);
    }
    let answer = columns
        .into_iter()
        .find_map(|field| source.read_as(field, Field::Answer));
    let answer = answer
        .map(|answer| only_answer(answer, &texts))
        .transpose()?
        .flatten();
    let index = right.or_else(|| {
        labels
            .iter()
            .position(|label| Some(label) == answer.as_ref())
    });

    let mut ours = Record::new();
    if is_ours || index.is_some() {
        ours.insert(IN_OUR_LAYOUT.into(), true.into());
    }
    ours.extend(
        index
            .map(Value::from)
            .or(answer)
            .map(|answer| ("answer".into(), answer)),
    );
    ours.insert("options".into(), texts);
    Ok(Some(ours))
}

/// An answer may come as a list of one. An empty list means that it is not known.
fn only_answer(answer: Value, options: &Value) -> Result<Option<Value>, Cause> {
    let is_option = options
        .as_array()
        .is_some_and(|options| options.contains(&answer));
    if is_option {
        return Ok(Some(answer));
    }
    match structured(answer.clone(), cells::structure) {
        Value::Array(mut list) if list.len() <= 1 => Ok(list.pop()),
        Value::Array(list) if list.len() > 2 && list.iter().all(|item| is_one(item).is_some()) => {
            Err(
                "its answer has a 0 or 1 for each option, but must name the one right option"
                    .into(),
            )
        }
        Value::Array(list) => Err(format!(
            "it has several right options ({}), and multiple choice takes one",
            list.len()
        )),
        _ => Ok((!is_missing_number(&answer)).then_some(answer)),
    }
}

fn options(source: &mut Source, mapping: &Mapping) -> Result<Option<Options>, Cause> {
    let chooser = source.peek(Field::Answer).or(source.peek(Field::Label));
    let columns: Vec<_> = match mapping.get(Field::Options) {
        Some([_, _, ..]) => source
            .keys
            .all(Field::Options)
            .map(|key| key.cloned())
            .collect(),
        None if !source.has(Field::Options) => {
            let free = source
                .record
                .keys()
                .filter(|key| !source.keys.is_chosen(key));
            numbered_options(free, chooser.is_some())
                .into_iter()
                .map(Some)
                .collect()
        }
        _ => Vec::new(),
    };
    if !columns.is_empty() {
        return Ok(Some(from_columns(source, &columns)));
    }
    // Some sets call their options answers, and choose among them by a number.
    let is_chosen = chooser.and_then(number).is_some()
        && source
            .peek(Field::Answers)
            .is_some_and(|answers| *answers != json!([]));
    let field = match (source.has(Field::Options), is_chosen) {
        (true, _) => Field::Options,
        (false, true) => Field::Answers,
        (false, false) => return Ok(None),
    };
    let list = source
        .read_as(field, Field::Options)
        .ok_or("its options are missing")?;
    let (texts, labels) = texts_and_labels(structured(list, cells::list));
    Ok(Some(Options {
        texts,
        labels,
        right: None,
    }))
}

/// A column for each option, of which the last may be empty. A column may hold a list of them too.
fn from_columns(source: &mut Source, columns: &[Option<String>]) -> Options {
    let mut texts = Vec::new();
    let mut right = None;
    for key in columns {
        if key.is_some() && key.as_ref() == source.keys.get(Field::Answer) {
            right = Some(texts.len());
        }
        match key
            .as_ref()
            .map(|key| source.read_key(key, Field::Options.name()))
        {
            Some(Value::Array(several)) => texts.extend(several),
            Some(Value::String(text)) => texts.push(text.trim().into()),
            other => texts.push(other.unwrap_or_default()),
        }
    }
    let is_empty = |text: &Value| text.is_null() || *text == "";
    let right = right.filter(|&index| texts.get(index).is_some_and(|text| !is_empty(text)));
    while texts.pop_if(|last| is_empty(last)).is_some() {}
    Options {
        texts: texts.into(),
        labels: Vec::new(),
        right,
    }
}

fn texts_and_labels(options: Value) -> (Value, Vec<Value>) {
    match options {
        Value::Object(mut lists) if lists.contains_key("text") => {
            let labels = lists.get("label").and_then(Value::as_array).cloned();
            (lists["text"].take(), labels.unwrap_or_default())
        }
        Value::Object(by_label) => {
            let labels = by_label.keys().map(|label| label.as_str().into()).collect();
            (by_label.into_values().collect(), labels)
        }
        Value::Array(all) if all.iter().all(|option| option.get("text").is_some()) => {
            let each = |key| all.iter().map(move |option| option[key].clone());
            (each("text").collect(), each("label").collect())
        }
        other => (other, Vec::new()),
    }
}
