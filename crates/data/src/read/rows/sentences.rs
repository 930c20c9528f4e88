//! Node selection with a row for each sentence: neighbouring rows of one question become one record.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Row, Rows};
use crate::read::columns::SENTENCE;
use crate::read::input::check_record_size;
use crate::read::values::{Record, is_one};

/// Marks a record that was joined. Renaming has dropped every key that is not ours.
const JOINED: &str = "joined";

pub(super) fn joined(rows: Rows) -> Rows {
    let mut rows = rows.peekable();
    Box::new(std::iter::from_fn(move || {
        let mut first = match rows.next()? {
            Ok(row) => row,
            error => return Some(error),
        };
        let Some(record) = first
            .record
            .as_mut()
            .ok()
            .filter(|record| record.contains_key(SENTENCE))
        else {
            return Some(Ok(first));
        };
        let (mut nodes, mut bytes, mut fault) = (vec![node(record)], 0, None);
        // Whether ids are the questions', and not the rows'. The second row tells.
        let mut shares_id = None;
        while let Some(Ok(next)) = rows.next_if(|row| match row.as_ref().map(|row| &row.record) {
            Ok(Ok(next))
                if next.contains_key(SENTENCE)
                    && next.get("question") == record.get("question") =>
            {
                let is_same = next.get("id") == record.get("id");
                is_same || !*shares_id.get_or_insert(false)
            }
            Ok(other) => other.is_err(),
            Err(_) => false,
        }) {
            if let Ok(next) = &next.record {
                shares_id.get_or_insert(next.get("id") == record.get("id"));
            }
            let place = next.place();
            let next = next.record.and_then(|mut next| {
                bytes += next[SENTENCE].as_str().map_or(1, str::len);
                check_record_size(bytes).map(|()| node(&mut next))
            });
            match next {
                Ok(node) => nodes.push(node),
                // A lost row would shift the sentences after it.
                Err(cause) => drop(
                    fault
                        .get_or_insert(format!("its question may go on at {place}, where {cause}")),
                ),
            }
        }
        record.extend([("nodes".into(), nodes.into()), (JOINED.into(), true.into())]);
        first.record = fault.map_or(first.record, Err);
        Some(Ok(first))
    }))
}

/// A question whose rows are not together would pass for several with shorter documents.
pub(super) fn refuse_scattered(rows: &mut [Row]) {
    let key = |row: &Row| {
        row.record
            .as_ref()
            .ok()
            .filter(|record| record.contains_key(JOINED))
            .map(question)
    };
    let mut runs = HashMap::<_, usize>::new();
    rows.iter()
        .filter_map(key)
        .for_each(|key| *runs.entry(key).or_default() += 1);
    for row in rows
        .iter_mut()
        .filter(|row| key(row).is_some_and(|key| runs[&key] > 1))
    {
        row.record = Err("its question has more rows elsewhere; sort the file by question, or give each question an id".into());
    }
}

fn question(record: &Record) -> String {
    json!([record.get("id"), record.get("question")]).to_string()
}

fn node(record: &mut Record) -> Value {
    let label = record
        .remove("label")
        .map(|label| is_one(&label).map_or(label, Value::from));
    json!([record.remove(SENTENCE), label])
}
