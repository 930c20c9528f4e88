//! SQuAD 1.1 and 2.0, and the sets that copy their layout: articles, paragraphs, questions.
//!
//! A question takes the same `answers`, `evidences` and `variant_of` as in JSON lines. Without answers,
//! it is unanswerable if `is_impossible` is true, and unlabelled if that is false. The default id is
//! like `a1-p2-q3`, from the numbers of the article, paragraph and question.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::collector::{Collector, Entry, WHOLE_FILE};
use super::columns::listed;
use super::gold_spans;
use super::input::{Cause, Input, check_record_size};
use super::passage::Passage;
use super::values::{Record, describe, into_record, parse_id, parse_json, take_text};
use crate::{Error, GoldSpan, SpanExample};

/// The keys of a question that are read.
const KEYS: [&str; 6] = [
    "id",
    "question",
    "answers",
    "is_impossible",
    "evidences",
    "variant_of",
];

// Each level is parsed on its own, so that an error does not take its neighbours with it.
#[derive(Deserialize)]
#[serde(expecting = "an object with `data`")]
struct File<'a> {
    #[serde(borrow)]
    data: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Article<'a> {
    #[serde(borrow)]
    paragraphs: Vec<&'a RawValue>,
}

struct Paragraph {
    context: Passage,
    qas: Vec<Value>,
}

pub(super) fn read(input: Input, collector: &mut Collector) -> Result<(), Error> {
    let text = input.into_text()?;
    if let Err(cause) = text.and_then(|text| add_articles(&text, collector)) {
        collector.reject(WHOLE_FILE, cause);
    }
    Ok(())
}

fn add_articles(text: &str, collector: &mut Collector) -> Result<(), Cause> {
    let File { data } =
        serde_json::from_str(text).map_err(|error| format!("not SQuAD's layout: {error}"))?;
    let mut spare = BTreeSet::new();
    for (article, record) in (1..).zip(data) {
        let Ok(Article { paragraphs }) = serde_json::from_str(record.get()) else {
            let cause = "expected an object with a list of `paragraphs`".into();
            collector.reject(format!("article {article}"), cause);
            continue;
        };
        for (number, paragraph) in (1..).zip(paragraphs) {
            add_paragraph([article, number], paragraph.get(), &mut spare, collector);
        }
    }
    if collector.is_unlabelled() && !spare.is_empty() {
        collector.warn_of_file(format!(
            "no example has an answer; if a key holds them, --format json --map answer=KEY names one of {}",
            listed(&spare)
        ));
    }
    Ok(())
}

fn parse_paragraph(text: &str) -> Result<Paragraph, Cause> {
    check_record_size(text.len())?;
    let value =
        parse_json(text).map_err(|error| format!("not valid JSON: {error} of the paragraph"))?;
    let mut record = into_record(value)?;
    let context = Passage::new(take_text(&mut record, "context")?).within_limit()?;
    match record.remove("qas") {
        Some(Value::Array(qas)) => Ok(Paragraph { context, qas }),
        Some(other) => Err(format!("`qas` must be a list, not {}", describe(&other))),
        None => Err("`qas` is missing".into()),
    }
}

/// `spare` gathers the keys of questions that are not read.
fn add_paragraph(
    [article, number]: [usize; 2],
    paragraph: &str,
    spare: &mut BTreeSet<String>,
    collector: &mut Collector,
) {
    let place = format!("article {article}, paragraph {number}");
    let Paragraph { context, qas } = match parse_paragraph(paragraph) {
        Ok(paragraph) => paragraph,
        Err(cause) => return collector.reject(place, cause),
    };
    for (index, question) in (1..).zip(qas) {
        let id = parse_id(question["id"].clone());
        let id = id.unwrap_or_else(|_| format!("a{article}-p{number}-q{index}"));
        let mut entry = Entry::new(format!("{place}, question {index}"), &id, &context);
        let parsed = into_record(question).and_then(|record| {
            spare.extend(
                record
                    .keys()
                    .filter(|key| !KEYS.contains(&key.as_str()))
                    .cloned(),
            );
            parse_question(record, &context, id, &mut entry.warnings)
        });
        collector.add(entry, parsed);
    }
}

fn parse_question(
    mut record: Record,
    passage: &Passage,
    default_id: String,
    warnings: &mut Vec<Cause>,
) -> Result<SpanExample, Cause> {
    record.retain(|_, value| !value.is_null());
    let id = record.remove("id").map_or(Ok(default_id), parse_id)?;
    let question = take_text(&mut record, "question")?;
    let parse = |answers| gold_spans::parse(answers, &id, passage, warnings);
    let given = record.get("answers").map(parse).transpose()?;
    let answers = reconcile(given, record.get("is_impossible"), &id, warnings)?;
    Ok(SpanExample {
        evidence: gold_spans::parse_evidence(&record, warnings)?,
        variant_of: gold_spans::variant_of(&record, &id)?,
        ..SpanExample::new(id, "", question, answers)
    })
}

/// The answers that `answers` and SQuAD 2.0's `is_impossible` give together.
fn reconcile(
    given: Option<Vec<GoldSpan>>,
    is_impossible: Option<&Value>,
    id: &str,
    warnings: &mut Vec<Cause>,
) -> Result<Option<Vec<GoldSpan>>, Cause> {
    let has_answers = given.as_ref().is_some_and(|answers| !answers.is_empty());
    match (is_impossible, has_answers) {
        (None, _) | (Some(Value::Bool(false)), true) => Ok(given),
        (Some(Value::Bool(false)), false) => Ok(None),
        (Some(Value::Bool(true)), false) => Ok(Some(Vec::new())),
        // The official scorer reads only `answers`.
        (Some(Value::Bool(true)), true) => {
            warnings.push(format!(
                "{id} is marked impossible, but has answers; they are kept"
            ));
            Ok(given)
        }
        (Some(other), _) => Err(format!(
            "`is_impossible` must be true or false, not {}",
            describe(other)
        )),
    }
}
