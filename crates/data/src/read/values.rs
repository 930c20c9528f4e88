//! JSON values as the fields of a record, with errors in the user's words.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Number, Value};

use super::input::Cause;

pub(super) type Record = Map<String, Value>;

/// Parses JSON, but keeps as text a number that would be written back in another way, such as
/// `1.10` or one of 24 digits. The `NaN` that Python writes for a missing value is null.
pub(super) fn parse_json(text: &str) -> serde_json::Result<Value> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*|NaN"#).expect("the pattern is fixed")
    });
    let parsed = serde_json::from_str(text);
    if parsed.as_ref().is_ok_and(|value| !has_float(value)) {
        return parsed;
    }
    let rewritten = TOKEN.replace_all(text, |found: &Captures| match &found[0] {
        "NaN" => "null".to_owned(),
        token
            if token
                .parse::<Number>()
                .is_ok_and(|it| it.to_string() != token) =>
        {
            format!("\"{token}\"")
        }
        token => token.to_owned(),
    });
    serde_json::from_str(&rewritten).or(parsed)
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(fields) => fields.values().any(has_float),
        other => other.is_f64(),
    }
}

pub(super) fn into_record(value: Value) -> Result<Record, Cause> {
    match value {
        Value::Object(record) => Ok(record),
        other => Err(format!(
            "expected a JSON object, found {}",
            describe(&other)
        )),
    }
}

pub(super) fn parse_id(id: Value) -> Result<String, Cause> {
    match whole_number(&id) {
        Some(number) => Ok(number.to_string()),
        None => text_or_number(id, "`id`"),
    }
}

/// Takes `1.0` for 1, as data frames write it.
pub(super) fn whole_number(value: &Value) -> Option<usize> {
    const LAST_EXACT_FLOAT: f64 = (1u64 << 53) as f64;
    let number = value.as_u64().or_else(|| {
        let number = value.as_f64()?;
        (number.fract() == 0.0 && (0.0..=LAST_EXACT_FLOAT).contains(&number))
            .then_some(number as u64)
    })?;
    number.try_into().ok()
}

/// A number, or a text that is one.
pub(super) fn number(value: &Value) -> Option<f64> {
    // Much of Europe writes 1.0 as 1,0.
    let written = || {
        value
            .as_str()
            .map(str::trim)
            .and_then(|text| text.strip_suffix(",0").unwrap_or(text).parse().ok())
    };
    value
        .as_f64()
        .or_else(written)
        .filter(|number| number.is_finite())
}

/// Whether a value is what R or pandas writes into a cell of numbers that has none.
pub(super) fn is_missing_number(value: &Value) -> bool {
    matches!(value.as_str(), Some("NA" | "NaN" | "nan" | "<NA>"))
}

/// Whether a value that means yes or no means yes.
pub(super) fn is_one(value: &Value) -> Option<bool> {
    let word = value.as_str().map(|word| word.trim().to_lowercase());
    match (number(value), word.as_deref()) {
        (Some(1.0), _) | (_, Some("true" | "yes")) => Some(true),
        (Some(0.0), _) | (_, Some("false" | "no")) => Some(false),
        _ => value.as_bool(),
    }
}

/// A list of indices of `count` nodes, in any order, made ascending and distinct.
pub(super) fn node_indices(list: &Value, key: &str, count: usize) -> Result<Vec<usize>, Cause> {
    let Value::Array(list) = list else {
        return Err(format!("`{key}` must be a list, not {}", describe(list)));
    };
    let index = |item: &Value| match number(item).and_then(|number| whole_number(&number.into())) {
        Some(index) if index < count => Ok(index),
        _ => Err(format!(
            "`{key}` holds {}, which is not an index of the {count} nodes, counted from 0",
            describe(item)
        )),
    };
    let mut indices = list.iter().map(index).collect::<Result<Vec<_>, _>>()?;
    if count > 2 && indices.len() == count && indices.iter().all(|&index| index <= 1) {
        return Err(format!(
            "`{key}` has a 0 or 1 for each node, but must list the chosen nodes' indices"
        ));
    }
    indices.sort_unstable();
    indices.dedup();
    Ok(indices)
}

pub(super) fn take_text(record: &mut Record, key: &str) -> Result<String, Cause> {
    match record.remove(key) {
        Some(Value::String(text)) => Ok(text),
        Some(other) => Err(format!("`{key}` must be text, not {}", describe(&other))),
        None => Err(format!("`{key}` is missing")),
    }
}

pub(super) fn text_or_number(value: Value, role: &str) -> Result<String, Cause> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(format!(
            "{role} must be text or a number, not {}",
            describe(&other)
        )),
    }
}

/// Quotes a value if it is short, and names its kind otherwise.
pub(super) fn describe(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if text.len() > 40 => "text".to_owned(),
        short => short.to_string(),
    }
}
