//! Well-known layouts whose names alone would mislead. Each gives the `--map` that reads it, and a
//! few first add a column that no path could.

use serde_json::{Value, json};

use super::{Field, Mapping};
use crate::read::cells;
use crate::read::input::Cause;
use crate::read::values::{Record, is_one, whole_number};

/// Gives the mapping for a record that is in its layout.
type Preset = fn(&mut Record) -> Option<&'static str>;

const PRESETS: [Preset; 7] = [arc, boolq, dream, haystack, hotpotqa, label_studio, mrqa];

/// The user's mapping with that of the record's layout, and any warnings about that layout.
pub(super) fn apply(record: &mut Record, given: &Mapping) -> (Mapping, Vec<Cause>) {
    let mut warnings = Vec::new();
    if record.keys().eq(["question", "sentence", "label", "idx"]) && record["label"].is_number() {
        warnings.push(
            "a sentence answers if its label is 1; in GLUE's QNLI it is the other way round".into(),
        );
    }
    let mut text = PRESETS
        .iter()
        .find_map(|preset| preset(record))
        .map(String::from);
    if let Some(columns) = mmlu(record).filter(|_| given.is_empty()) {
        warnings.push(format!("the columns are read as with --map {columns}"));
        text = Some(columns);
    }
    let mut mapping = given.clone();
    if let Some(text) = text {
        let mut preset = Mapping::default();
        preset
            .add(&text)
            .expect("the presets name only fields that exist");
        mapping.fill_from(preset);
    }
    (mapping, warnings)
}

/// ARC, OpenBookQA and CommonsenseQA, as they were published.
fn arc(record: &mut Record) -> Option<&'static str> {
    let question = record.get("question")?;
    question.get("stem")?;
    Some(question.get("choices").map_or(
        "question=question.stem",
        |_| "question=question.stem,options=question.choices",
    ))
}

/// BoolQ in SuperGLUE, whose label would pass for that of a sentence.
fn boolq(record: &mut Record) -> Option<&'static str> {
    let keys = ["question", "passage", "idx", "label"];
    (record.len() == keys.len() && keys.iter().all(|key| record.contains_key(*key)))
        .then_some(())?;
    record["label"] = is_one(&record["label"]).into();
    Some("answer=label")
}

/// DREAM on the Hugging Face hub, whose `id` is the dialogue's.
fn dream(record: &mut Record) -> Option<&'static str> {
    record.contains_key("dialogue_id").then_some("id=")
}

/// The export of Haystack's annotation tool, whose `text` is the answer.
fn haystack(record: &mut Record) -> Option<&'static str> {
    let count = |wanted| {
        record
            .keys()
            .filter(|key| Field::named(key) == Some(wanted))
            .count()
    };
    let has_text = record
        .keys()
        .any(|key| key.trim().eq_ignore_ascii_case("text"));
    let fits = has_text && count(Field::Passage) > 1 && count(Field::Start) > 0;
    (fits && count(Field::Answer) + count(Field::Answers) == 0).then_some("answer=text")
}

/// HotpotQA: titled lists of sentences, and the title and index of each supporting one.
fn hotpotqa(record: &mut Record) -> Option<&'static str> {
    let documents = titled(record.get("context")?, "sentences")?;
    let facts = record
        .get("supporting_facts")
        .and_then(|facts| titled(facts, "sent_id"));
    let mut nodes = Vec::new();
    for (title, sentences) in &documents {
        for (index, sentence) in sentences.as_array()?.iter().enumerate() {
            let is_here = |(own, number): &(Value, Value)| {
                own == title && whole_number(number) == Some(index)
            };
            let label = facts.as_ref().map(|facts| facts.iter().any(is_here));
            nodes.push(json!([sentence.as_str()?.trim(), label]));
        }
    }
    (!nodes.is_empty()).then_some(())?;
    record.shift_remove("context");
    record.shift_remove("supporting_facts");
    record.insert("context and supporting_facts".into(), nodes.into());
    Some("nodes=context and supporting_facts")
}

/// A list of `[title, value]`, or on the hub a list of titles and a list of values under `key`.
fn titled(value: &Value, key: &str) -> Option<Vec<(Value, Value)>> {
    if let Some(cell) = value.as_str() {
        return titled(&cells::structure(cell)?, key);
    }
    if let (Some(titles), Some(values)) = (value["title"].as_array(), value[key].as_array()) {
        return Some(titles.iter().cloned().zip(values.iter().cloned()).collect());
    }
    let pair = |item: &Value| Some((item.get(0)?.clone(), item.get(1)?.clone()));
    value.as_array()?.iter().map(pair).collect()
}

/// Label Studio's JSON export, once the question and the text have come out of `data`.
fn label_studio(record: &mut Record) -> Option<&'static str> {
    let annotations = record.get_mut("annotations")?.as_array_mut()?;
    annotations
        .iter()
        .all(|annotation| annotation["result"].is_array())
        .then_some(())?;
    annotations.retain(|annotation| annotation["was_cancelled"] != true);
    let has_own_answer = record
        .keys()
        .filter_map(|key| Field::named(key))
        .any(|field| Field::GOLD.contains(&field));
    let is_annotated = record["annotations"] != json!([]);
    (is_annotated || !has_own_answer).then_some("answers=annotations.result.value")
}

/// MRQA: every accepted text is under `answers`, and the places of some under `detected_answers`.
fn mrqa(record: &mut Record) -> Option<&'static str> {
    let detected = record.get("detected_answers")?.as_array()?;
    let placed =
        |answer: &Value| json!({"text": answer["text"], "start": answer["char_spans"][0][0]});
    let accepted = record
        .get("answers")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let others = accepted.filter(|&text| detected.iter().all(|answer| answer["text"] != *text));
    let answers = detected.iter().map(placed).chain(others.cloned()).collect();
    record.shift_remove("detected_answers");
    record.shift_remove("answers");
    record.insert("answers and detected_answers".into(), answers);
    Some("answers=answers and detected_answers")
}

/// MMLU, which has no header: a question, its options, and the letter of the right one.
fn mmlu(record: &Record) -> Option<String> {
    let count = record.len();
    let letter = record
        .get(&count.to_string())
        .filter(|_| record.contains_key("1"))?
        .as_str()?;
    (count >= 4 && matches!(letter.trim().as_bytes(), [b'A'..=b'Z'])).then_some(())?;
    let options = Vec::from_iter((2..count).map(|number| number.to_string())).join(",");
    Some(format!(
        "question=1,options={options},answer={count},passage="
    ))
}
