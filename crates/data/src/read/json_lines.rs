//! Our own format: one JSON object a line.

use serde_json::{Value, json};

use super::{
    gold_spans,
    input::Cause,
    nodes, pairs,
    passage::Passage,
    values::{Record, describe, parse_id, take_text, text_or_number, whole_number},
};
use crate::{ChoiceExample, Example, GoldSpan, SelectExample, SpanExample};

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

/// `record` has our own keys. The example gets no copy of `passage`.
pub(super) fn parse_example(
    mut record: Record,
    default_id: String,
    passage: &Passage,
    warnings: &mut Vec<Cause>,
) -> Result<Example, Cause> {
    record.retain(|_, value| !value.is_null());
    let id = record.remove("id").map_or(Ok(default_id), parse_id)?;
    match (record.remove("options"), record.remove("nodes")) {
        (Some(options), _) => parse_choice(record, id, passage, options).map(Example::Choice),
        (None, Some(_)) if record.contains_key("html") => {
            nodes::parse_page(record, id, warnings).map(Example::Select)
        }
        (None, Some(nodes)) => nodes::parse(record, id, nodes).map(Example::Select),
        (None, None) => match pairs::keys_in(&record) {
            Some(keys) => pairs::parse(record, id, keys).map(Example::Pair),
            None => parse_span(record, id, passage, warnings).map(Example::Span),
        },
    }
}

fn parse_choice(
    mut record: Record,
    id: String,
    passage: &Passage,
    options: Value,
) -> Result<ChoiceExample, Cause> {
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
    take_text(&mut record, "passage")?;
    let question = take_text(&mut record, "question")?;
    let answer = record.get("answer").map_or(Ok(None), parse_answer)?;
    let kept_tail = record
        .get("keep_last")
        .map_or(Ok(0), |count| tail_bytes(passage.text(), count))?;
    Ok(ChoiceExample {
        id,
        passage: String::new(),
        question,
        options,
        answer,
        kept_tail,
    })
}

fn parse_span(
    mut record: Record,
    id: String,
    passage: &Passage,
    warnings: &mut Vec<Cause>,
) -> Result<SpanExample, Cause> {
    take_text(&mut record, "passage")?;
    let question = take_text(&mut record, "question")?;
    let parse = |answers| gold_spans::parse(answers, &id, passage, warnings);
    let answers = record.get("answers").map(parse).transpose()?;
    Ok(SpanExample {
        evidence: gold_spans::parse_evidence(&record, warnings)?,
        variant_of: gold_spans::variant_of(&record, &id)?,
        ..SpanExample::new(id, "", question, answers)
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
