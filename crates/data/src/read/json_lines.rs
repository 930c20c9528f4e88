//! Our own format: one JSON object a line.

use serde_json::{Value, json};

use super::{
    collector::Collector,
    gold_spans,
    input::{Cause, Input},
    nodes, pairs,
    values::{Record, describe, into_record, parse_id, take_text, text_or_number, whole_number},
};
use crate::{ChoiceExample, Error, Example, GoldSpan, SelectExample, SpanExample};

/// Keys that keep a record without `options` or `answers` from passing for an unlabelled span.
const NOT_FOR_SPANS: [(&str, &str); 6] = [
    ("answer", "multiple choice"),
    ("choices", "multiple choice"),
    ("choice", "multiple choice"),
    ("endings", "multiple choice"),
    ("premise", "sentence pairs"),
    ("hypothesis", "sentence pairs"),
];

/// `id_prefix` keeps the default ids of merged files apart.
pub(super) fn read(input: Input, id_prefix: &str, collector: &mut Collector) -> Result<(), Error> {
    let mut has_told_numbering = false;
    for line in input.into_lines() {
        let line = line?;
        let default_id = format!("{id_prefix}line-{}", line.number);
        let mut warnings = Vec::new();
        let parsed = line.text.and_then(|text| {
            let record = parse_object(&text)?;
            warnings.extend(pairs::numbering(&record).filter(|_| !has_told_numbering));
            has_told_numbering |= !warnings.is_empty();
            parse_example(record, default_id, &mut warnings)
        });
        collector.add_with_warnings(format!("line {}", line.number), parsed, warnings);
    }
    Ok(())
}

pub(crate) fn write_choice(example: &ChoiceExample) -> String {
    let mut record = json!({
        "id": example.id,
        "passage": example.passage,
        "question": example.question,
        "options": example.options,
    });
    if let Some(answer) = example.answer {
        record["answer"] = answer.into();
    }
    if example.kept_tail > 0 {
        let passage = &example.passage;
        let start = passage.floor_char_boundary(passage.len().saturating_sub(example.kept_tail));
        record["keep_last"] = passage[start..].chars().count().into();
    }
    record.to_string()
}

pub(crate) fn write_span(example: &SpanExample) -> String {
    let SpanExample {
        id,
        passage,
        question,
        answers,
        evidence,
        variant_of,
    } = example;
    let answer = |answer: &GoldSpan| match answer.range_in(passage) {
        Some(at) => json!({"text": answer.text, "start": passage[..at.start].chars().count()}),
        None => json!({"text": answer.text}),
    };
    let mut record = json!({"id": id, "passage": passage, "question": question});
    if let Some(answers) = answers {
        record["answers"] = answers.iter().map(answer).collect();
    }
    if !evidence.is_empty() {
        record["evidences"] = evidence.as_slice().into();
    }
    if let Some(original) = variant_of {
        record["variant_of"] = original.as_str().into();
    }
    record.to_string()
}

pub(crate) fn write_select(example: &SelectExample) -> String {
    nodes::write(example)
}

fn parse_object(line: &str) -> Result<Record, Cause> {
    // Files joined with `cat` have a byte-order mark at each joint.
    match serde_json::from_str(line.trim_start_matches('\u{feff}')) {
        Ok(value) => into_record(value),
        Err(error) => {
            // The parser sees one line, so its own line number would mislead.
            let reason = error
                .to_string()
                .replace(" at line 1 column ", " at column ");
            Err(format!("not valid JSON: {reason}"))
        }
    }
}

fn parse_example(
    mut record: Record,
    default_id: String,
    warnings: &mut Vec<Cause>,
) -> Result<Example, Cause> {
    record.retain(|_, value| !value.is_null());
    let id = record.remove("id").map_or(Ok(default_id), parse_id)?;
    match (record.remove("options"), nodes::key_in(&record)) {
        (Some(options), _) => parse_choice(record, id, options).map(Example::Choice),
        (None, Some(key)) => nodes::parse(record, id, key).map(Example::Select),
        (None, None) => match pairs::keys_in(&record) {
            Some(keys) => pairs::parse(record, id, keys).map(Example::Pair),
            None => parse_span(record, id, warnings).map(Example::Span),
        },
    }
}

fn parse_choice(mut record: Record, id: String, options: Value) -> Result<ChoiceExample, Cause> {
    let Value::Array(options) = options else {
        return Err(format!(
            "`options` must be a list, not {}",
            describe(&options)
        ));
    };
    let options = options
        .into_iter()
        .map(|option| text_or_number(option, "an option"))
        .collect::<Result<Vec<_>, _>>()?;
    let passage = take_text(&mut record, "passage")?;
    let question = take_text(&mut record, "question")?;
    let answer = record.get("answer").map_or(Ok(None), parse_answer)?;
    let kept_tail = record
        .get("keep_last")
        .map_or(Ok(0), |count| tail_bytes(&passage, count))?;
    Ok(ChoiceExample {
        id,
        passage,
        question,
        options,
        answer,
        kept_tail,
    })
}

fn parse_span(
    mut record: Record,
    id: String,
    warnings: &mut Vec<Cause>,
) -> Result<SpanExample, Cause> {
    let foreign = NOT_FOR_SPANS
        .iter()
        .find(|(key, _)| record.contains_key(*key));
    if let Some((key, task)) = foreign.filter(|_| !record.contains_key("answers")) {
        return Err(format!(
            "it has neither `options` nor `answers`, and `{key}` belongs to {task}"
        ));
    }
    let passage = take_text(&mut record, "passage")?;
    let question = take_text(&mut record, "question")?;
    let parse = |answers| gold_spans::parse(answers, &id, &passage, warnings);
    let answers = record.get("answers").map(parse).transpose()?;
    Ok(SpanExample {
        evidence: gold_spans::parse_evidence(&record, warnings)?,
        variant_of: record.remove("variant_of").map(parse_id).transpose()?,
        ..SpanExample::new(id, passage, question, answers)
    })
}

fn parse_answer(answer: &Value) -> Result<Option<usize>, Cause> {
    // Many exports mark a row that has no agreed label with -1.
    if answer.as_f64() == Some(-1.0) {
        return Ok(None);
    }
    whole_number(answer).map(Some).ok_or_else(|| {
        format!(
            "`answer` must be the index of an option, from 0, not {}",
            describe(answer)
        )
    })
}

/// The size in bytes of the last `count` code points.
fn tail_bytes(passage: &str, count: &Value) -> Result<usize, Cause> {
    let length = passage.chars().count();
    match whole_number(count) {
        Some(count) if count <= length => {
            Ok(passage.chars().rev().take(count).map(char::len_utf8).sum())
        }
        _ => Err(format!(
            "`keep_last` must be a count of the passage's {length} characters, not {}",
            describe(count)
        )),
    }
}
