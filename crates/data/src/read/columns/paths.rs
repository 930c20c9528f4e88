//! Finding a value by a column's name, its number from 1, or a path such as `question.stem`.

use serde_json::Value;

use super::names::plain;
use crate::read::cells;
use crate::read::values::Record;

/// The key that a name or a number stands for. A key that is spelled like a number wins.
pub(super) fn key<'a>(record: &'a Record, name: &str) -> Option<&'a String> {
    let wanted = plain(name);
    let exact = record.get_key_value(name).map(|(key, _)| key);
    exact
        .or_else(|| {
            record
                .keys()
                .find(|key| !wanted.is_empty() && plain(key) == wanted)
        })
        .or_else(|| record.keys().nth(index(name)?))
}

/// The index from 0 that a number from 1 stands for.
pub(super) fn index(name: &str) -> Option<usize> {
    name.trim().parse::<usize>().ok()?.checked_sub(1)
}

/// The key at which a name or a path starts.
pub(in crate::read) fn root<'a>(record: &'a Record, name: &str) -> Option<&'a String> {
    key(record, name).or_else(|| key(record, name.split_once('.')?.0))
}

/// `None` if the value is absent or null.
pub(in crate::read) fn value(record: &Record, name: &str) -> Option<Value> {
    let steps: Vec<_> = if key(record, name).is_some() {
        Vec::new()
    } else {
        name.split('.').skip(1).collect()
    };
    follow(&record[root(record, name)?], &steps)
}

fn follow(value: &Value, steps: &[&str]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else {
        return (!value.is_null()).then(|| value.clone());
    };
    match (value, index(step)) {
        (Value::Object(fields), _) => follow(&fields[key(fields, step)?], rest),
        (Value::Array(items), Some(index)) => follow(items.get(index)?, rest),
        (Value::Array(items), None) => follow_each(items, steps),
        (Value::String(cell), _) => follow(&cells::structure(cell)?, steps),
        _ => None,
    }
}

/// A name after a list is looked up in each item, and lists that are passed on the way are joined.
fn follow_each(items: &[Value], steps: &[&str]) -> Option<Value> {
    let found: Vec<_> = items.iter().map(|item| follow(item, steps)).collect();
    if steps.len() == 1 {
        return (items.is_empty() || found.iter().any(Option::is_some)).then(|| found.into());
    }
    found.iter().any(Option::is_some).then_some(())?;
    let joined = found.into_iter().flatten().flat_map(|value| match value {
        Value::Array(values) => values,
        other => vec![other],
    });
    Some(joined.collect())
}
