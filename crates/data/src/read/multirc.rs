//! MultiRC: paragraphs of numbered sentences, and the sentences that each question uses.
//!
//! The sentences are the nodes, and `sentences_used` is the answer. The answer options are ignored.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::collector::{Collector, Entry, WHOLE_FILE};
use super::input::{Cause, Input, check_record_size};
use super::passage::Passage;
use super::values::{describe, into_record, node_indices, parse_id, parse_json, take_text};
use crate::{Document, Error, SelectExample};

/// A sentence opens with this, its number from 1 and `: </b>`.
const SENTENCE_MARK: &str = "<b>Sent ";

#[derive(Deserialize)]
#[serde(expecting = "an object with `data`")]
struct File<'a> {
    #[serde(borrow)]
    data: Vec<&'a RawValue>,
}

struct Paragraph {
    id: Option<String>,
    document: Document,
    passage: Passage,
    questions: Vec<Value>,
}

pub(super) fn read(input: Input, collector: &mut Collector) -> Result<(), Error> {
    let text = input.into_text()?;
    if let Err(cause) = text.and_then(|text| add_paragraphs(&text, collector)) {
        collector.reject(WHOLE_FILE, cause);
    }
    Ok(())
}

fn add_paragraphs(text: &str, collector: &mut Collector) -> Result<(), Cause> {
    let File { data } =
        serde_json::from_str(text).map_err(|error| format!("not MultiRC's layout: {error}"))?;
    for (number, record) in (1..).zip(data) {
        let place = format!("paragraph {number}");
        let paragraph = match parse_paragraph(record.get()) {
            Ok(paragraph) => paragraph,
            Err(cause) => {
                collector.reject(place, cause);
                continue;
            }
        };
        let id = paragraph.id.unwrap_or_else(|| format!("p{number}"));
        for (index, question) in (1..).zip(paragraph.questions) {
            let id = format!("{id}-q{index}");
            let entry = Entry::new(
                format!("{place}, question {index}"),
                &id,
                &paragraph.passage,
            );
            collector.add(entry, parse_question(question, id, &paragraph.document));
        }
    }
    Ok(())
}

fn parse_paragraph(text: &str) -> Result<Paragraph, Cause> {
    check_record_size(text.len())?;
    let value =
        parse_json(text).map_err(|error| format!("not valid JSON: {error} of the paragraph"))?;
    let mut record = into_record(value)?;
    record.retain(|_, value| !value.is_null());
    let id = record.remove("id").map(parse_id).transpose()?;
    let mut paragraph = into_record(record.remove("paragraph").ok_or("`paragraph` is missing")?)?;
    let document = parse_sentences(&take_text(&mut paragraph, "text")?)?;
    let passage = Passage::new(document.shared_text()).within_limit()?;
    match paragraph.remove("questions") {
        Some(Value::Array(questions)) => Ok(Paragraph {
            id,
            document,
            passage,
            questions,
        }),
        Some(other) => Err(format!(
            "`questions` must be a list, not {}",
            describe(&other)
        )),
        None => Err("`questions` is missing".into()),
    }
}

/// Labels go by position, so a sentence that is not where its number says is an error.
fn parse_sentences(text: &str) -> Result<Document, Cause> {
    let unmarked = |number| format!("sentence {number} must open with `<b>Sent {number}: </b>`");
    let marked = text.trim().strip_prefix(SENTENCE_MARK);
    let pieces = marked.ok_or_else(|| unmarked(1))?.split(SENTENCE_MARK);
    let sentences = (1..).zip(pieces).map(|(number, piece): (usize, &str)| {
        let (_, sentence) = piece
            .split_once("</b>")
            .filter(|(mark, _)| mark.trim().trim_end_matches(':').parse() == Ok(number))
            .ok_or_else(|| unmarked(number))?;
        Ok(sentence.trim_end().trim_end_matches("<br>").trim())
    });
    Ok(Document::new(sentences.collect::<Result<Vec<_>, Cause>>()?))
}

fn parse_question(value: Value, id: String, document: &Document) -> Result<SelectExample, Cause> {
    const KEY: &str = "sentences_used";
    let mut record = into_record(value)?;
    let question = take_text(&mut record, "question")?;
    let used = record.get(KEY).filter(|used| !used.is_null());
    let selected = used.map(|used| node_indices(used, KEY, document.len()));
    let selected = selected.transpose()?;
    Ok(SelectExample::new(id, document.clone(), question, selected))
}
