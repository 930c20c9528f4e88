//! Sentence pairs: MNLI's and HANS's records, and their tab-separated files.

use serde_json::{Value, json};

use super::collector::Collector;
use super::input::{Cause, Input};
use super::values::{Record, describe, take_text, whole_number};
use crate::{Error, Label, PairExample};

/// The keys of a premise and its hypothesis: ours, MNLI's own, and those of a copy of HANS.
const TEXT_KEYS: [[&str; 2]; 3] = [
    ["premise", "hypothesis"],
    ["sentence1", "sentence2"],
    ["document", "query"],
];
const LABEL_KEYS: [&str; 2] = ["gold_label", "label"];

/// The keys under which a record has a pair of texts, if it has either.
pub(super) fn keys_in(record: &Record) -> Option<[&'static str; 2]> {
    let [premise, sentences, document] = TEXT_KEYS;
    let has = |key| record.contains_key(key);
    let named = [premise, sentences].into_iter();
    let mut named = named.filter(|keys| keys.iter().copied().any(has) && !has("passage"));
    named.next().or(is_copy_of_hans(record).then_some(document))
}

/// Retrieval sets have a document and a query too, but no `idx`.
pub(super) fn is_copy_of_hans(record: &Record) -> bool {
    TEXT_KEYS[2]
        .iter()
        .chain(&["idx"])
        .all(|&key| record.contains_key(key))
}

/// Gives a numbered label the name that the user has for it, if they have any.
pub(super) fn name_label(record: &mut Record, names: &[Label]) -> Result<(), Cause> {
    let is_named = !names.is_empty() && keys_in(record).is_some();
    if let Some(label) = record.get_mut("label").filter(|_| is_named)
        && let Some(number) = whole_number(label)
    {
        let name = names.get(number).ok_or_else(|| {
            format!(
                "the label is {number}, and --label-names has only {} names",
                names.len()
            )
        })?;
        *label = json!(name);
    }
    Ok(())
}

pub(super) fn parse(mut record: Record, id: String, keys: [&str; 2]) -> Result<PairExample, Cause> {
    let [premise, hypothesis] = keys.map(|key| take_text(&mut record, key));
    let heuristic = record.get("heuristic").and_then(Value::as_str);
    // As Hugging Face's copies of MNLI and HANS count them, or as the other copy does.
    let numbered: &[Label] = match heuristic {
        _ if keys == TEXT_KEYS[2] => &[Label::NonEntailment, Label::Entailment],
        Some(_) => &[Label::Entailment, Label::NonEntailment],
        None => &Label::THREE,
    };
    let label = LABEL_KEYS.iter().find_map(|&key| record.get(key));
    let label = label.map(|label| parse_label(label, numbered));
    Ok(PairExample {
        heuristic: heuristic.map(str::to_owned),
        ..PairExample::new(id, premise?, hypothesis?, label.transpose()?.flatten())
    })
}

/// Says how a record's label is read, if it is a number that could mean something else.
pub(super) fn numbering(record: &Record) -> Option<Cause> {
    let label = LABEL_KEYS.iter().find_map(|&key| record.get(key))?;
    let is_open = keys_in(record)? != TEXT_KEYS[2] && !record.contains_key("heuristic");
    (is_open && label.as_f64() >= Some(0.0)).then(|| {
        "labels are numbers, and are read as 0 entailment, 1 neutral, 2 contradiction; \
         --label-names gives another order"
            .into()
    })
}

pub(crate) fn write(example: &PairExample) -> String {
    let mut record = json!({
        "id": example.id,
        "premise": example.premise,
        "hypothesis": example.hypothesis,
    });
    if let Some(label) = example.label {
        record["label"] = json!(label);
    }
    if let Some(heuristic) = &example.heuristic {
        record["heuristic"] = json!(heuristic);
    }
    record.to_string()
}

fn parse_label(label: &Value, numbered: &[Label]) -> Result<Option<Label>, Cause> {
    let known = match label {
        Value::String(name) if ["", "-", "-1", "hidden"].contains(&name.trim()) => return Ok(None),
        // ANLI writes the first letter alone.
        Value::String(name) if name.trim().len() == 1 => {
            let letter = name.trim().to_lowercase();
            Label::THREE
                .into_iter()
                .find(|label| label.to_string().starts_with(&letter))
        }
        Value::String(name) => name.parse().ok(),
        _ if label.as_f64() == Some(-1.0) => return Ok(None),
        _ => whole_number(label).and_then(|number| numbered.get(number).copied()),
    };
    known.map(Some).ok_or_else(|| {
        format!(
            "the label must be entailment, neutral, contradiction or non-entailment, not {}",
            describe(label)
        )
    })
}

/// Whether a line is the header of MNLI, GLUE or HANS, whose files quote nothing.
pub(super) fn is_published_header(line: &str) -> bool {
    let names = fields(line);
    is_header(line)
        && [
            "sentence1_parse",
            "sentence1_binary_parse",
            "label1",
            "heuristic",
        ]
        .iter()
        .any(|name| names.contains(name))
}

/// Whether a line names the columns of a tab-separated file of pairs.
fn is_header(line: &str) -> bool {
    let names = fields(line);
    let has_all = |keys: &[&str; 2]| keys.iter().all(|key| names.contains(key));
    TEXT_KEYS[..2].iter().any(has_all)
}

/// `id_prefix` keeps the ids of merged files apart. MNLI's own `pairID` is not unique.
pub(super) fn read(input: Input, id_prefix: &str, collector: &mut Collector) -> Result<(), Error> {
    let mut header = String::new();
    for line in input.into_lines() {
        let line = line?;
        match line.text {
            // Files joined with `cat` have a header at each joint.
            Ok(text) if is_header(&text) => header = text,
            text => {
                let parsed = text.and_then(|text| {
                    let mut record = row(&fields(&header), &fields(&text))?;
                    let keys = keys_in(&record).ok_or("it has no pair of sentences")?;
                    let id = take_text(&mut record, "id");
                    let id = id.unwrap_or_else(|_| format!("{id_prefix}line-{}", line.number));
                    parse(record, id, keys)
                });
                collector.add(format!("line {}", line.number), parsed);
            }
        }
    }
    Ok(())
}

/// Quotation marks are plain text here, so this is not CSV.
fn fields(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches('\u{feff}');
    line.split('\t').map(str::trim).collect()
}

/// Only the number of annotators' labels, `label1` and on, may differ from the header's.
fn row(names: &[&str], fields: &[&str]) -> Result<Record, Cause> {
    if names.is_empty() {
        return Err("no header with sentence1 and sentence2 comes before it".into());
    }
    let is_annotator = |name: &&&str| name.strip_prefix("label").is_some_and(|n| !n.is_empty());
    let before = names.iter().take_while(|name| !is_annotator(name)).count();
    let annotators = names[before..].iter().take_while(is_annotator).count();
    let after = names.len() - before - annotators;
    let is_label = |field: &&str| parse_label(&(*field).into(), &[]).is_ok();
    let middle = (fields.len().checked_sub(after)).and_then(|end| fields.get(before..end));
    let fits = middle.is_some_and(|middle| annotators > 0 && middle.iter().all(is_label));
    if fields.len() != names.len() && !fits {
        return Err(format!(
            "the header has {} tab-separated fields, and this line has {}",
            names.len(),
            fields.len()
        ));
    }
    let last = names.iter().rev().zip(fields.iter().rev()).take(after);
    let named = names.iter().zip(fields).take(before).chain(last);
    Ok(named
        .map(|(&name, &field)| (name.into(), field.into()))
        .collect())
}
