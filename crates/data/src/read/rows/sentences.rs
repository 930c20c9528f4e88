//! Node selection with a row for each sentence: neighbouring rows of one question become one record.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use super::{Row, Rows};
use crate::read::columns::{DOCUMENT, SENTENCE};
use crate::read::input::check_record_size;
use crate::read::values::{Record, is_one, parse_id};
use crate::{Error, Label};

/// Marks a record that was joined. Renaming has dropped every key that is not ours.
const JOINED: &str = "joined";

pub(super) fn joined(rows: Rows) -> Rows {
    Box::new(Joiner {
        rows,
        waiting: None,
        ready: VecDeque::new(),
        shares_id: false,
        shares_document: false,
        has_warned: false,
    })
}

/// An id may belong to each row or to a whole example. It is an example's once two rows share it.
struct Joiner {
    rows: Rows,
    /// What ended the last question.
    waiting: Option<Result<Row, Error>>,
    ready: VecDeque<Row>,
    shares_id: bool,
    shares_document: bool,
    has_warned: bool,
}

impl Iterator for Joiner {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty() {
            match self.waiting.take().or_else(|| self.rows.next())? {
                Ok(row) if sentence(&row).is_some() => self.join_from(row),
                other => return Some(other),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl Joiner {
    fn join_from(&mut self, first: Row) {
        let mut examples: Vec<Vec<Row>> = Vec::new();
        for row in self.rows_of_question(first) {
            match examples.last_mut() {
                Some(rows) if self.belong_together(&rows[0], &row) => rows.push(row),
                _ => examples.push(vec![row]),
            }
        }
        for rows in examples {
            let is_lone = rows.len() == 1;
            let mut row = join(rows);
            if let Ok(record) = &mut row.record {
                if !self.shares_document {
                    record.remove(DOCUMENT);
                } else if is_lone && !std::mem::replace(&mut self.has_warned, true) {
                    row.warnings.push("each document id makes an example of its own, here of one sentence; --map document_id= ignores those ids".into());
                }
            }
            self.ready.push_back(row);
        }
    }

    /// The rows up to the first that is known to start another example.
    fn rows_of_question(&mut self, first: Row) -> Vec<Row> {
        self.shares_id = false;
        let mut rows = vec![first];
        let mut last_valid = 0;
        let mut bytes = 0;
        while let Some(next) = self.rows.next() {
            let mut next = match next {
                Ok(row) if self.belong_together(&rows[last_valid], &row) => row,
                other => {
                    self.waiting = Some(other);
                    break;
                }
            };
            if let (Some(last), Some(record)) = (sentence(&rows[last_valid]), sentence(&next)) {
                let is_shared = |key| last.contains_key(key) && last.get(key) == record.get(key);
                self.shares_id |= is_shared("id");
                self.shares_document |= is_shared(DOCUMENT);
                bytes += 1 + record[SENTENCE].as_str().map_or(0, str::len);
            }
            next.record = next
                .record
                .and_then(|record| check_record_size(bytes).map(|()| record));
            if next.record.is_ok() {
                last_valid = rows.len();
            } else if last_valid + 1 < rows.len() {
                continue;
            }
            rows.push(next);
        }
        rows
    }

    /// An invalid row may be one of the sentences before it.
    fn belong_together(&self, earlier: &Row, next: &Row) -> bool {
        let (Some(earlier), Some(next)) = (sentence(earlier), sentence(next)) else {
            return next.record.is_err();
        };
        let is_same = |key| earlier.get(key) == next.get(key);
        is_same("question")
            && (!self.shares_id || is_same("id"))
            && (!self.shares_document || is_same(DOCUMENT))
    }
}

/// The record of a valid row that holds one sentence.
fn sentence(row: &Row) -> Option<&Record> {
    row.record
        .as_ref()
        .ok()
        .filter(|record| record.contains_key(SENTENCE))
}

fn join(mut rows: Vec<Row>) -> Row {
    let nodes = rows.iter_mut().map(|row| match &mut row.record {
        Ok(record) => Ok(node(record)),
        // A lost row would shift the sentences after it.
        Err(cause) => Err(format!(
            "its question may go on at {}, where {cause}",
            row.place
        )),
    });
    let nodes: Result<Value, _> = nodes.collect();
    let columns = rows
        .iter_mut()
        .flat_map(|row| row.columns.drain(..))
        .collect();
    let first = rows.swap_remove(0);
    let record = first.record.and_then(|mut record| {
        record.extend([("nodes".into(), nodes?), (JOINED.into(), true.into())]);
        Ok(record)
    });
    Row {
        record,
        columns,
        ..first
    }
}

fn node(record: &mut Record) -> Value {
    // In QNLI, a sentence that answers its question is called an entailment.
    let is_entailment =
        |label: &Value| Some(label.as_str()?.parse::<Label>().ok()? == Label::Entailment);
    let label = record.remove("label").map(|label| {
        let is_selected = is_one(&label).or_else(|| is_entailment(&label));
        is_selected.map_or(label, Value::from)
    });
    json!([record.remove(SENTENCE), label])
}

/// Refuses a question whose rows are not together, which would pass for several with shorter
/// documents. A question's id that is used with several documents gets the document's in front.
pub(super) fn check_whole_file(rows: &mut [Row]) {
    let key = |row: &Row| {
        let record = row
            .record
            .as_ref()
            .ok()
            .filter(|record| record.contains_key(JOINED))?;
        Some(
            json!([
                record.get("id"),
                record.get("question"),
                record.get(DOCUMENT)
            ])
            .to_string(),
        )
    };
    let mut runs = HashMap::<_, usize>::new();
    let mut uses_of_id = HashMap::<_, usize>::new();
    for row in &*rows {
        if let Some(key) = key(row) {
            *runs.entry(key).or_default() += 1;
            *uses_of_id.entry(row.id.clone()).or_default() += 1;
        }
    }
    for row in rows {
        let (Some(key), Ok(record)) = (key(row), &mut row.record) else {
            continue;
        };
        if runs[&key] > 1 {
            row.record = Err("its question has more rows elsewhere; sort the file by question, or give each question an id".into());
        } else if let (Some(id), Some(Ok(document))) =
            (&row.id, record.remove(DOCUMENT).map(parse_id))
            && uses_of_id[&row.id] > 1
        {
            record.insert("id".into(), format!("{document}:{id}").into());
        }
    }
}
