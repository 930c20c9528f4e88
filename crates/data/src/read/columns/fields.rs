//! Telling a record's task from its columns, and gathering that task's fields under our keys.

use serde_json::{Value, json};

use super::source::Source;
use super::{DOCUMENT, Field, Mapping, SENTENCE, choice, paths};
use crate::read::input::Cause;
use crate::read::passage::Passage;
use crate::read::values::{Record, is_one, number, text_or_number};
use crate::read::{cells, pairs};

/// The keys that have no other names.
pub(super) const PLAIN_KEYS: [&str; 5] =
    ["keep_last", "variant_of", "evidences", "heuristic", "url"];

/// Our record, and its passage. The record has an empty text in place of that.
pub(super) fn build(
    source: &mut Source,
    mapping: &Mapping,
) -> Result<(Record, Option<Passage>), Cause> {
    if pairs::is_copy_of_hans(&source.record) && mapping.is_empty() {
        let roles = [
            ("document", "premise"),
            ("query", "hypothesis"),
            ("label", "label"),
            ("idx", "idx"),
        ];
        let roles = roles
            .into_iter()
            .filter(|(key, _)| source.record.contains_key(*key));
        let roles: Vec<_> = roles.collect();
        let ours = roles
            .into_iter()
            .map(|(key, role)| (key.into(), source.read_key(key, role)));
        let mut ours: Record = ours.collect();
        source.used.retain(|(key, _)| key != "idx");
        add_plain_keys(source, &mut ours);
        return Ok((ours, None));
    }
    let mut ours = Record::new();
    let mut passage = None;
    let asks_about_passage = source.has(Field::Question) && source.has(Field::Passage);
    if let Some(fields) = choice::fields(source, mapping)? {
        ours = fields;
        passage = add_passage(source, true, &mut ours);
        put(&mut ours, "question", source.read(Field::Question));
    } else if is_about_page(source, mapping) {
        add_nodes(source, &mut ours);
        ours.insert("nodes".into(), json!([]));
        ours.insert("html".into(), source.read(Field::Html).unwrap_or("".into()));
    } else if source.has(Field::Nodes) && !(asks_about_passage && source.has(Field::Answers)) {
        add_nodes(source, &mut ours);
    } else if (source.has(Field::Premise) || source.has(Field::Hypothesis)) && !asks_about_passage {
        add_pair(source, &mut ours);
    } else if let Some(column) = sentence_column(source) {
        add_sentence(source, column, &mut ours);
    } else {
        passage = add_passage(source, false, &mut ours);
        put(&mut ours, "question", source.read(Field::Question));
        let text = passage.as_ref().map_or("", |passage| passage.text());
        put(&mut ours, "answers", spans(source, text)?);
    }
    add_plain_keys(source, &mut ours);
    Ok((ours, passage))
}

fn put(ours: &mut Record, key: &str, value: Option<Value>) {
    ours.extend(value.map(|value| (key.into(), value)));
}

/// A list that was stored as text, as a list.
pub(super) fn structured(value: Value, parse: fn(&str) -> Option<Value>) -> Value {
    value.as_str().and_then(parse).unwrap_or(value)
}

fn add_passage(source: &mut Source, may_trim: bool, ours: &mut Record) -> Option<Passage> {
    let passage = source.passage(may_trim);
    put(
        ours,
        "passage",
        passage
            .as_ref()
            .map_or_else(Clone::clone, |_| Some("".into())),
    );
    passage.ok()
}

/// Some sets keep a page's source beside its text. Unless the user says otherwise, the text is read.
fn is_about_page(source: &Source, mapping: &Mapping) -> bool {
    let texts = [
        Field::Passage,
        Field::Nodes,
        Field::Sentence,
        Field::Premise,
    ];
    let has_text = texts.into_iter().any(|field| source.has(field));
    source.has(Field::Html) && (mapping.get(Field::Html).is_some() || !has_text)
}

fn add_nodes(source: &mut Source, ours: &mut Record) {
    put(ours, "question", source.read(Field::Question));
    put(
        ours,
        "nodes",
        source
            .read(Field::Nodes)
            .map(|nodes| structured(nodes, cells::list)),
    );
    let selected = source.read(Field::Selected);
    put(
        ours,
        "selected",
        selected.map(|nodes| structured(nodes, indices)),
    );
}

fn add_pair(source: &mut Source, ours: &mut Record) {
    // ANLI calls its premise a context.
    let premise = source
        .read(Field::Premise)
        .or_else(|| source.read_as(Field::Passage, Field::Premise));
    put(ours, "premise", premise);
    put(ours, "hypothesis", source.read(Field::Hypothesis));
    let label = source
        .read(Field::Label)
        .or_else(|| source.read_as(Field::Answer, Field::Label));
    put(
        ours,
        "label",
        label.map(|label| number(&label).map_or(label, Value::from)),
    );
}

/// In a table with a row for each sentence, the field that the sentence's column was found for.
fn sentence_column(source: &Source) -> Option<Field> {
    let columns = [Field::Passage, Field::Sentence, Field::Answer, Field::Label];
    match columns.map(|field| source.has(field)) {
        [false, true, ..] => Some(Field::Sentence),
        [false, _, true, true] => Some(Field::Answer),
        _ if source.has(Field::Answers) => None,
        [true, true, false, true] => Some(Field::Sentence),
        [true, false, false, true] => Some(Field::Passage),
        _ => None,
    }
}

fn add_sentence(source: &mut Source, column: Field, ours: &mut Record) {
    put(ours, "question", source.read(Field::Question));
    put(
        ours,
        SENTENCE,
        source.read_as(column, Field::Sentence).or(Some("".into())),
    );
    put(
        ours,
        "label",
        source
            .read(Field::Label)
            .or_else(|| source.read_as(Field::Selected, Field::Label)),
    );
    let mut document = source.read(Field::DocumentId);
    if document.is_none() && column == Field::Sentence {
        document = source.read_as(Field::Passage, Field::DocumentId);
    }
    put(ours, DOCUMENT, document);
}

fn add_plain_keys(source: &mut Source, ours: &mut Record) {
    for name in PLAIN_KEYS {
        let Some(key) = paths::key(&source.record, name).cloned() else {
            continue;
        };
        if source.keys.is_chosen(&key) || source.is_blank(&source.record[&key]) {
            continue;
        }
        let value = source.read_key(&key, name);
        let value = match name {
            "keep_last" => number(&value).map_or(value, Value::from),
            "evidences" => structured(value, cells::structure),
            _ => value,
        };
        ours.insert(name.into(), value);
    }
}

/// The gold answers, from one column or from columns of texts and starts.
fn spans(source: &mut Source, passage: &str) -> Result<Option<Value>, Cause> {
    let is_impossible = source
        .read(Field::IsImpossible)
        .and_then(|flag| is_one(&flag));
    let given = source
        .read(Field::Answers)
        .or_else(|| source.read(Field::Answer));
    let given = given.map(|given| {
        // An answer such as `[1]` may be a piece of the passage.
        let list = given.as_str().and_then(|text| {
            cells::structure(text).filter(|_| text == "[]" || !passage.contains(text))
        });
        list.unwrap_or(given)
    });
    let start = source.read(Field::Start).map(|start| {
        number(&start).map_or_else(|| structured(start, cells::structure), Value::from)
    });
    Ok(match given {
        None => is_impossible
            .unwrap_or(start.as_ref().and_then(number) == Some(-1.0))
            .then(|| json!([])),
        Some(Value::Array(texts)) if start.is_some() => {
            Some(json!({"text": texts, "start": start}))
        }
        Some(one @ Value::Object(_)) if one["text"].is_string() => Some(json!([one])),
        Some(many @ (Value::Array(_) | Value::Object(_))) => Some(many),
        Some(Value::Bool(is_yes)) => Some(json!([{"text": is_yes.to_string(), "start": start}])),
        Some(one) => {
            let text = text_or_number(one, "the answer")?;
            let whole = text.strip_suffix(".0").filter(|_| !passage.contains(&text));
            Some(json!([{"text": whole.unwrap_or(&text), "start": start}]))
        }
    })
}

/// A list of numbers, with or without brackets.
fn indices(cell: &str) -> Option<Value> {
    let parts = cell
        .split([',', ';', '|', ' ', '[', ']'])
        .filter(|part| !part.is_empty());
    parts
        .map(|part| part.parse::<f64>().ok())
        .collect::<Option<Vec<_>>>()
        .map(Value::from)
}
