//! Records that hold several questions, at any depth, as a row for each question.
//!
//! A question sees the columns of the records around it, unless it has its own of the same name.
//!
//! The list of questions is found by its name or by the questions in it. A question without an id gets
//! that of its record and its own number, as in `high17-q1` or `line-3-q1`.

use serde_json::{Value, json};

use super::Row;
use crate::read::cells;
use crate::read::columns::{Field, Keys, Mapping, is_known, paths};
use crate::read::input::Cause;
use crate::read::passage::Passage;
use crate::read::values::{Record, describe, into_record, parse_id};

/// The fields that may be lists beside a list of questions, with an item for each, as in RACE.
const PARALLEL: [Field; 8] = [
    Field::Id,
    Field::Options,
    Field::Answer,
    Field::Answers,
    Field::Start,
    Field::IsImpossible,
    Field::Label,
    Field::Selected,
];
/// How many columns a question is told of that it cannot use, so that messages can name them.
const SPARE_COLUMNS: usize = 32;

/// Calls `visit` with each question's row, and the mapping as it applies at that depth.
pub(super) fn for_each_question(
    mut row: Row,
    mapping: &Mapping,
    visit: &mut dyn FnMut(Row, &Mapping),
) {
    let Ok(record) = &mut row.record else {
        return visit(row, mapping);
    };
    // MRQA's first line describes the set.
    if record.keys().eq(["header"]) {
        return;
    }
    let Some(key) = key_of_questions(record, mapping) else {
        return visit(row, mapping);
    };
    let inner = mapping.within(record, &key);
    let value = record[&key].take();
    let questions = match value.as_str().and_then(cells::structure).unwrap_or(value) {
        Value::Object(mut fields) => {
            // Hugging Face Datasets stores a list of objects as an object of lists.
            if Field::named(&key) == Some(Field::Questions)
                && inner.get(Field::Question).is_none()
                && fields.get("question").is_some_and(Value::is_array)
            {
                let questions = fields["question"].take();
                fields.insert(key, questions);
            }
            record.extend(fields);
            return for_each_question(row, &inner, visit);
        }
        Value::Array(items) => split(&mut row, &key, items, mapping),
        other => Err(format!(
            "`{key}` must be a list of questions, not {}",
            describe(&other)
        )),
    };
    match questions {
        Ok(questions) => questions.for_each(|row| for_each_question(row, &inner, visit)),
        Err(cause) => visit(
            Row {
                record: Err(cause),
                ..row
            },
            mapping,
        ),
    }
}

/// The column that leads to a record's questions. `None` if the record is one question itself.
fn key_of_questions(record: &Record, mapping: &Mapping) -> Option<String> {
    if let Some(names) = mapping.get(Field::Questions)
        && let Some(key) = paths::root(record, names.first()?)
    {
        return Some(key.clone());
    }
    if let Some((key, is_list)) = question_column(record, mapping) {
        return is_list.then(|| key.clone());
    }
    let mut columns = record.iter();
    let found = columns.find(|(key, value)| holds_questions(key, value, mapping));
    found.map(|(key, _)| key.clone())
}

/// The column that asks something, and whether it was mapped to a list of questions.
fn question_column<'a>(record: &'a Record, mapping: &Mapping) -> Option<(&'a String, bool)> {
    [Field::Question, Field::Hypothesis]
        .into_iter()
        .find_map(|field| {
            if let Some(names) = mapping.get(field) {
                let name = names.first()?;
                return Some((
                    paths::root(record, name)?,
                    paths::value(record, name)?.is_array(),
                ));
            }
            let mut columns = record.iter().filter(|(_, value)| !value.is_null());
            // A list under such a name may be the words of one question.
            let (key, _) = columns.find(|(key, _)| Field::named(key) == Some(field))?;
            Some((key, false))
        })
}

fn holds_questions(key: &str, value: &Value, mapping: &Mapping) -> bool {
    if Field::named(key) == Some(Field::Questions) {
        return value.is_array()
            || value.is_object()
            || value.as_str().and_then(cells::structure).is_some();
    }
    value
        .get(0)
        .unwrap_or(value)
        .as_object()
        .is_some_and(|inner| {
            question_column(inner, mapping).is_some()
                || inner
                    .iter()
                    .any(|(key, value)| holds_questions(key, value, mapping))
        })
}

/// A row for each of `items`, which were taken out of the column `key`.
fn split(
    row: &mut Row,
    key: &str,
    items: Vec<Value>,
    mapping: &Mapping,
) -> Result<impl Iterator<Item = Row> + use<>, Cause> {
    let mut record = std::mem::replace(&mut row.record, Ok(Record::new()))?;
    let keys = Keys::new(&mut record, mapping);
    let mut lists = take_parallel_lists(&mut record, &keys, key, items.len())?;
    let own_id = keys
        .get(Field::Id)
        .and_then(|key| parse_id(record[key].take()).ok());
    let id = own_id.or(row.id.take());

    let mut passage = row.passage.clone();
    if let Some(key) = keys.get(Field::Passage)
        && let Value::String(text) = &mut record[key]
        && !text.is_empty()
    {
        passage = Some((
            key.clone(),
            Passage::new(std::mem::take(text)).within_limit()?,
        ));
    }
    // Each question gets a copy of the rest, so whatever is never read must not be large.
    let mut spare = 0;
    record.retain(|key, value| {
        let is_read = keys.is_chosen(key) || (is_known(key) && Field::named(key).is_none());
        if !is_read && !value.is_null() {
            *value = if is_known(key) {
                Value::Null
            } else {
                true.into()
            };
        }
        spare += usize::from(!is_read);
        is_read || spare <= SPARE_COLUMNS
    });

    let is_passage_mapped = mapping.get(Field::Passage).is_some();
    let (place, default_id, key) = (row.place.clone(), row.default_id.clone(), key.to_owned());
    let letter = key
        .chars()
        .next()
        .filter(char::is_ascii_alphabetic)
        .unwrap_or('q');
    Ok((1..).zip(items).map(move |(number, item)| {
        let own = into_record(if item.is_string() {
            json!({"question": item})
        } else {
            item
        });
        let is_hidden = |column: &str| {
            !is_passage_mapped && own.as_ref().is_ok_and(|own| own.contains_key(column))
        };
        let passage = passage.clone().filter(|(column, _)| !is_hidden(column));
        let mut record = record.clone();
        for (key, list) in &mut lists {
            record.insert(key.clone(), list[number - 1].take());
        }
        Row {
            place: format!("{place}, item {number} of `{key:.30}`"),
            default_id: format!("{default_id}-{letter}{number}"),
            // RACE's ids are the names of its files.
            id: id
                .as_ref()
                .map(|id| format!("{}-{letter}{number}", id.trim_end_matches(".txt"))),
            record: own.map(|own| {
                record.extend(own);
                record
            }),
            passage,
            warnings: Vec::new(),
            columns: Vec::new(),
        }
    }))
}

fn take_parallel_lists(
    record: &mut Record,
    keys: &Keys,
    questions: &str,
    count: usize,
) -> Result<Vec<(String, Vec<Value>)>, Cause> {
    let mut lists = Vec::new();
    for field in PARALLEL {
        let Some(key) = keys.get(field) else {
            continue;
        };
        let value = &record[key];
        let Value::Array(list) = value
            .as_str()
            .and_then(cells::structure)
            .unwrap_or(value.clone())
        else {
            continue;
        };
        // One list of texts gives every question the same options.
        if field == Field::Options && list.iter().all(|it| !it.is_array() && !it.is_object()) {
            continue;
        }
        if list.len() != count {
            return Err(format!(
                "`{questions}` has {count} entries, but `{key}` has {}",
                list.len()
            ));
        }
        record[key] = Value::Null;
        lists.push((key.clone(), list));
    }
    Ok(lists)
}
