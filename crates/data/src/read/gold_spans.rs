//! Gold answers as files give them, placed in their passages.
//!
//! An answer that is not at its start is corrected if it occurs once, or if the start fits one of its
//! places when counted in bytes, in UTF-16 units or with the other line ending. Without a start, it is
//! placed where it first stands as whole words. One that occurs only in another letter case, or once
//! without its final full stop, takes the passage's spelling. Any other is scored but not trained on.
//! Each of these gets a warning, except an answer that has no start and occurs once.

use std::ops::Range;

use serde_json::Value;

use super::input::Cause;
use super::passage::{Passage, Unit};
use super::values::{Record, describe, parse_id, text_or_number, whole_number};
use crate::GoldSpan;

/// Placing an answer may read the whole passage, so their number needs a bound.
const MAX_ANSWERS: usize = 256;

/// How the warning on an answer that has no certain place ends.
pub(crate) const UNPLACED: &str = "it is scored, but not trained on";

/// What AddSent and AddOneSent put after the id of the question that they attack.
const ADVERSARIAL_MARK: &str = "-high-conf";

/// Reads a list of texts or of objects with `text` and a start, or an object of parallel lists.
/// An empty text is no answer. What is wrong with a start goes to `warnings`.
pub(super) fn parse(
    answers: &Value,
    id: &str,
    passage: &Passage,
    warnings: &mut Vec<Cause>,
) -> Result<Vec<GoldSpan>, Cause> {
    let given = texts_and_starts(answers)?;
    if given.len() > MAX_ANSWERS {
        return Err(format!(
            "{} answers, over the limit of {MAX_ANSWERS}",
            given.len()
        ));
    }
    let mut placed = Vec::new();
    for (text, start) in given {
        let text = parse_text(text, passage.text())?;
        let start = parse_start(start)?;
        if text.trim().is_empty() {
            continue;
        }
        let (answer, error) = place(passage, &text, start);
        let warning = error.map(|error| format!("the answer {text:?} of {id} {error}"));
        warnings.extend(warning.filter(|warning| !warnings.contains(warning)));
        placed.push(answer);
    }
    Ok(placed)
}

/// The id of the question that an adversarial one was made from, by `variant_of` or by its own id.
pub(super) fn variant_of(record: &Record, id: &str) -> Result<Option<String>, Cause> {
    let named = record
        .get("variant_of")
        .cloned()
        .map(parse_id)
        .transpose()?;
    Ok(named.or_else(|| Some(id.split_once(ADVERSARIAL_MARK)?.0.to_owned())))
}

/// Reads ExpMRC's `evidences`. Other sets give that name to other things, which are passed over.
pub(super) fn parse_evidence(
    record: &Record,
    warnings: &mut Vec<Cause>,
) -> Result<Vec<String>, Cause> {
    let given = match record.get("evidences") {
        None => &[],
        Some(Value::Array(list)) => &list[..],
        Some(one) => std::slice::from_ref(one),
    };
    let Some(texts) = given.iter().map(Value::as_str).collect::<Option<Vec<_>>>() else {
        warnings.push("`evidences` is not a list of texts, and is passed over".into());
        return Ok(Vec::new());
    };
    if texts.len() > MAX_ANSWERS {
        return Err(format!(
            "{} `evidences`, over the limit of {MAX_ANSWERS}",
            texts.len()
        ));
    }
    let texts = texts.into_iter().filter(|text| !text.trim().is_empty());
    Ok(texts.map(str::to_owned).collect())
}

/// A start that is not given is null.
fn texts_and_starts(answers: &Value) -> Result<Vec<(&Value, &Value)>, Cause> {
    fn start_of(answer: &Value) -> &Value {
        match &answer["start"] {
            Value::Null => &answer["answer_start"],
            start => start,
        }
    }
    fn text_of(answer: &Value) -> &Value {
        if answer.is_object() {
            &answer["text"]
        } else {
            answer
        }
    }
    match (answers, &answers["text"], start_of(answers)) {
        (Value::Array(list), ..) => Ok(list
            .iter()
            .map(|answer| (text_of(answer), start_of(answer)))
            .collect()),
        (_, Value::Array(texts), Value::Null) => {
            Ok(texts.iter().map(|text| (text, &Value::Null)).collect())
        }
        (_, Value::Array(texts), Value::Array(starts)) if texts.len() == starts.len() => {
            Ok(texts.iter().zip(starts).collect())
        }
        (_, Value::Array(texts), _) => Err(format!(
            "`answers` must have a list of as many starts as texts, which is {}",
            texts.len()
        )),
        _ => Err(format!(
            "`answers` must be a list, not {}",
            describe(answers)
        )),
    }
}

/// A spreadsheet turns the answer `147` into the number 147.0.
fn parse_text(value: &Value, passage: &str) -> Result<String, Cause> {
    if value.is_null() {
        return Err("an answer's `text` is missing".into());
    }
    let text = text_or_number(value.clone(), "an answer's `text`")?;
    Ok(match whole_number(value) {
        Some(number) if value.is_f64() && !passage.contains(&text) => number.to_string(),
        _ => text,
    })
}

fn parse_start(start: &Value) -> Result<Option<i64>, Cause> {
    let quoted = start.as_str().and_then(|text| text.trim().parse().ok());
    match start.as_f64().or(quoted) {
        Some(number) if number.fract() == 0.0 => Ok(Some(number as i64)),
        _ if start.is_null() => Ok(None),
        _ => Err(format!(
            "an answer's start must be a whole number, not {}",
            describe(start)
        )),
    }
}

/// The answer in its place, if it has one, and any warning about that. `given` should count code
/// points. An answer in another letter case takes the passage's spelling.
fn place(passage: &Passage, text: &str, given: Option<i64>) -> (GoldSpan, Option<String>) {
    let whole = &**passage.text();
    let at = |start| GoldSpan::new(text, Some(start));
    let unplaced = |reason: &str| {
        (
            GoldSpan::new(text, None),
            Some(format!("{reason}; {UNPLACED}")),
        )
    };
    let respelled = |range: Range<usize>| {
        let answer = GoldSpan::new(&whole[range.clone()], Some(range.start));
        let warning = format!("is written {:?} in the passage; corrected", answer.text);
        (answer, Some(warning))
    };
    let counted = |unit| passage.byte_at(usize::try_from(given?).ok()?, unit);
    if let Some(start) = counted(Unit::CodePoints) {
        let there = whole[start..].get(..text.len()).unwrap_or_default();
        if there == text {
            return (at(start), None);
        } else if there.to_lowercase() == text.to_lowercase() {
            return respelled(start..start + text.len());
        }
    }
    let found = passage.find(text);
    let other_case = found
        .whole_words
        .clone()
        .filter(|range| whole[range.clone()] != *text);
    let first = match (found.first, other_case) {
        (Some(first), None) => first,
        (Some(first), Some(_)) if given.is_some() => first,
        (_, Some(range)) => return respelled(range),
        (None, None) => {
            // People end a typed answer with a full stop or a space.
            let bare = text.trim().trim_end_matches('.');
            let found = (bare != text && !bare.is_empty()).then(|| passage.find(bare));
            let range = found
                .filter(|found| !found.is_repeated)
                .and_then(|found| found.whole_words);
            return range.map_or_else(|| unplaced("is not in the passage"), respelled);
        }
    };
    let Some(given) = given else {
        let start = found.whole_words.map_or(first, |range| range.start);
        let warning =
            "has no start, and is in the passage more than once; its first place is taken";
        return (at(start), found.is_repeated.then(|| warning.into()));
    };
    let mut starts = vec![first];
    if found.is_repeated {
        // Tools count in other units, and a file's line endings may have been changed.
        starts = Unit::ALL.into_iter().filter_map(counted).collect();
        starts.retain(|&start| whole[start..].starts_with(text));
        starts.dedup();
    }
    match starts[..] {
        [start] => {
            let true_start = passage.code_points_before(start);
            (
                at(start),
                Some(format!(
                    "does not start at {given} but at {true_start}; corrected"
                )),
            )
        }
        _ => unplaced(&format!(
            "does not start at {given}, and is in the passage more than once"
        )),
    }
}
