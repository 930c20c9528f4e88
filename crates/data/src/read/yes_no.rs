//! Questions that are answered by yes or no, as in BoolQ. They are read as multiple choice.

use serde_json::{Value, json};

use super::values::{Record, is_one};

/// Whether a renamed record's answer is `true` or `false`.
pub(super) fn is_boolean(record: &Record) -> bool {
    word(record).is_some_and(|word| word.parse::<bool>().is_ok())
}

/// Whether these are the only answers in a file. A lone "No" may well be meant as a span.
pub(super) fn answers_all<'a>(records: impl Iterator<Item = &'a Record>) -> bool {
    let mut has_boolean = false;
    let mut has_each = [false; 2];
    for record in records.filter(|record| record.contains_key("answers")) {
        let Some(is_yes) = answer(record) else {
            return false;
        };
        has_boolean |= is_boolean(record);
        has_each[usize::from(is_yes)] = true;
    }
    has_boolean || has_each == [true; 2]
}

/// Gives the two options to a question that has none, unless it has another kind of answer.
pub(super) fn make_choice(record: &mut Record) -> bool {
    let answer = answer(record);
    let is_open = record.contains_key("passage") && !record.contains_key("options");
    if !is_open || (answer.is_none() && record.contains_key("answers")) {
        return false;
    }
    record.insert("options".into(), json!(["yes", "no"]));
    record.insert(
        "answer".into(),
        answer.map(|is_yes| usize::from(!is_yes)).into(),
    );
    true
}

fn answer(record: &Record) -> Option<bool> {
    let word = word(record).filter(|word| word.starts_with(char::is_alphabetic))?;
    is_one(&word.into())
}

/// The answer in lower case, if it came alone and without a start.
fn word(record: &Record) -> Option<String> {
    let [answer] = &record.get("answers")?.as_array()?[..] else {
        return None;
    };
    let text = answer["text"].as_str()?;
    (answer.get("start") == Some(&Value::Null)).then(|| text.trim().to_lowercase())
}
