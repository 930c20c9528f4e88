//! Taking one record apart, whatever its keys and however its lists are written.

use serde_json::{Value, json};

use super::names::{Field, numbered_options, plain};
use super::{Columns, IN_OUR_LAYOUT, SENTENCE};
use crate::read::input::Cause;
use crate::read::values::{Record, is_one, number, text_or_number};
use crate::read::{cells, pairs};

/// Keys that have no other names.
const PLAIN_KEYS: [&str; 5] = ["keep_last", "variant_of", "evidences", "heuristic", "url"];

pub(super) struct Given<'a> {
    /// What has not been taken yet.
    pub(super) record: Record,
    pub(super) columns: &'a Columns,
}

impl Given<'_> {
    /// A record may lack its id or its answer, but a table's rows all have the header's columns.
    pub(super) fn check_mapped(&self) -> Result<(), Cause> {
        let mapped = self.columns.options.columns.iter();
        let needed = mapped.filter(|(field, _)| self.columns.is_table || field.is_text());
        match needed
            .flat_map(|(_, names)| names)
            .find(|name| self.key_like(name).is_none())
        {
            Some(name) => Err(format!(
                "it has no column `{name}`, only {}",
                Vec::from_iter(self.record.keys().take(20).map(|key| format!("{key:.30}")))
                    .join(", ")
            )),
            None => Ok(()),
        }
    }

    pub(super) fn rename(&mut self) -> Result<Record, Cause> {
        // In Hugging Face's DREAM, `id` is the dialogue's. One copy of HANS has keys of its own.
        if self.record.contains_key("dialogue_id") && self.columns.mapped(Field::Id).is_none() {
            self.record.shift_remove("id");
        }
        if pairs::is_copy_of_hans(&self.record) && self.columns.options.columns.is_empty() {
            return Ok(std::mem::take(&mut self.record));
        }
        let is_ours = !self.columns.is_table
            && ["options", "answer"]
                .iter()
                .all(|key| self.record.contains_key(*key));
        let is_ours = is_ours
            && self.record.contains_key("passage")
            && self.columns.mapped(Field::Answer).is_none();

        let mut ours = Record::new();
        let mut put =
            |key: &str, value: Option<Value>| ours.extend(value.map(|value| (key.into(), value)));
        let id =
            self.take(Field::Id).map(
                |id| match id.as_str().and_then(|id| id.strip_suffix(".0")) {
                    Some(whole) if self.columns.is_table && whole.parse::<u64>().is_ok() => {
                        whole.into()
                    }
                    _ => id,
                },
            );
        put("id", id);
        let has_question = self.has(Field::Question);
        let is_span = has_question && self.has(Field::Passage) && self.has(Field::Answers);
        if let Some((options, labels)) = self.options()? {
            put("passage", self.passage(true));
            put("question", self.take(Field::Question));
            let answer = self.take(Field::Answer).or_else(|| self.take(Field::Label));
            let labelled = labels
                .iter()
                .position(|label| Some(label) == answer.as_ref());
            put(
                IN_OUR_LAYOUT,
                (is_ours || labelled.is_some()).then_some(true.into()),
            );
            put("answer", labelled.map(Value::from).or(answer));
            put("options", Some(options));
        } else if self.has(Field::Nodes) && !is_span {
            put("question", self.take(Field::Question));
            put(
                "nodes",
                self.take(Field::Nodes)
                    .map(|nodes| self.structured(nodes, cells::list)),
            );
            put(
                "selected",
                self.take(Field::Selected)
                    .map(|nodes| self.structured(nodes, indices)),
            );
        } else if (self.has(Field::Premise) || self.has(Field::Hypothesis))
            && !(has_question && self.has(Field::Passage))
        {
            put("premise", self.take(Field::Premise));
            put("hypothesis", self.take(Field::Hypothesis));
            let label = self.take(Field::Label).or_else(|| self.take(Field::Answer));
            put(
                "label",
                label.map(|label| number(&label).map_or(label, Value::from)),
            );
        } else if let Some(text) = self.sentence_column() {
            put("question", self.take(Field::Question));
            put(SENTENCE, self.take(text).or(Some("".into())));
            put(
                "label",
                self.take(Field::Label)
                    .or_else(|| self.take(Field::Selected)),
            );
        } else {
            let passage = self.passage(false);
            put(
                "answers",
                self.spans(passage.as_ref().and_then(Value::as_str))?,
            );
            put("passage", passage);
            put("question", self.take(Field::Question));
        }
        for key in PLAIN_KEYS {
            let value = self.remove(key).filter(|value| !self.is_blank(value));
            put(
                key,
                value.map(|value| match key {
                    "keep_last" => number(&value).map_or(value, Value::from),
                    "evidences" => self.structured(value, cells::structure),
                    _ => value,
                }),
            );
        }
        Ok(ours)
    }

    /// In a table with a row for each sentence, the field that its column would otherwise pass for.
    fn sentence_column(&self) -> Option<Field> {
        match [Field::Passage, Field::Sentence, Field::Answer, Field::Label]
            .map(|field| self.has(field))
        {
            [false, true, ..] => Some(Field::Sentence),
            [false, _, true, true] => Some(Field::Answer),
            [true, _, false, true] if !self.has(Field::Answers) => Some(Field::Passage),
            _ => None,
        }
    }

    fn key_like(&self, name: &str) -> Option<String> {
        let wanted = plain(name);
        let like = || {
            self.record
                .keys()
                .find(|key| !wanted.is_empty() && plain(key) == wanted)
                .cloned()
        };
        self.record
            .contains_key(name)
            .then(|| name.to_owned())
            .or_else(like)
    }

    fn remove(&mut self, name: &str) -> Option<Value> {
        self.record.shift_remove(&self.key_like(name)?)
    }

    /// The column that the user named, or else the best known one that they did not name for another.
    fn key(&self, field: Field) -> Option<String> {
        if let Some(names) = self.columns.mapped(field) {
            return self.key_like(names.first()?);
        }
        let named = || {
            self.columns
                .options
                .columns
                .iter()
                .flat_map(|(_, names)| names)
        };
        let free = self.record.iter().filter(|(key, value)| {
            !value.is_null() && !named().any(|name| plain(name) == plain(key))
        });
        let ranked = free.filter_map(|(key, _)| Some((field.rank(key)?, *key != plain(key), key)));
        ranked.min().map(|(.., key)| key.clone())
    }

    pub(super) fn has(&self, field: Field) -> bool {
        self.key(field).is_some()
    }

    fn is_blank(&self, value: &Value) -> bool {
        value.is_null()
            || (self.columns.is_table && value.as_str().is_some_and(|cell| cell.trim().is_empty()))
    }

    /// An empty cell is no value, unless it stands for an empty text.
    fn take(&mut self, field: Field) -> Option<Value> {
        let value = self.record.shift_remove(&self.key(field)?)?;
        match value {
            _ if value.is_null() || (self.is_blank(&value) && !field.is_text()) => None,
            Value::String(cell) if self.columns.is_table && field != Field::Passage => {
                Some(cell.trim().into())
            }
            other => Some(other),
        }
    }

    /// A list that was stored as text, as a list.
    fn structured(&self, value: Value, parse: fn(&str) -> Option<Value>) -> Value {
        value.as_str().and_then(parse).unwrap_or(value)
    }

    /// A dialogue is a list of turns. Offsets count from a span's passage as it is, so that is not trimmed.
    fn passage(&mut self, may_trim: bool) -> Option<Value> {
        let is_dialogue = self
            .key(Field::Passage)
            .is_some_and(|key| plain(&key).starts_with("dialog"));
        let passage = self.take(Field::Passage)?;
        let passage = if is_dialogue {
            self.structured(passage, cells::structure)
        } else {
            passage
        };
        let turns = passage.as_array().filter(|_| is_dialogue);
        let turns =
            turns.and_then(|turns| turns.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let trimmed = passage
            .as_str()
            .filter(|_| may_trim && self.columns.is_table)
            .map(str::trim);
        let text = turns
            .map(|turns| turns.join(" "))
            .or(trimmed.map(String::from));
        Some(text.map_or(passage, Value::from))
    }

    /// The options, and their own labels if they have any, as in ARC.
    fn options(&mut self) -> Result<Option<(Value, Vec<Value>)>, Cause> {
        let columns = match self.columns.mapped(Field::Options) {
            Some(names @ [_, _, ..]) => names.to_vec(),
            Some(_) => Vec::new(),
            None if self.has(Field::Options) => Vec::new(),
            None => numbered_options(
                self.record.keys(),
                self.has(Field::Answer) || self.has(Field::Label),
            ),
        };
        if !columns.is_empty() {
            let cell = |value: Value| {
                value
                    .as_str()
                    .map_or(value.clone(), |cell| cell.trim().into())
            };
            let mut options: Vec<_> = columns
                .iter()
                .map(|name| self.remove(name).map_or(Value::Null, cell))
                .collect();
            while options
                .pop_if(|last| last.is_null() || *last == "")
                .is_some()
            {}
            return Ok(Some((options.into(), Vec::new())));
        }
        // Some sets call their options answers, and choose among them by a number.
        let chooser = self.key(Field::Answer).or(self.key(Field::Label));
        let is_chosen = chooser.is_some_and(|key| number(&self.record[&key]).is_some())
            && self
                .key(Field::Answers)
                .is_some_and(|key| self.record[&key] != json!([]));
        if !self.has(Field::Options) && !is_chosen {
            return Ok(None);
        }
        let options = self
            .take(Field::Options)
            .or_else(|| self.take(Field::Answers).filter(|_| is_chosen))
            .ok_or("its options are missing")?;
        Ok(Some(match self.structured(options, cells::list) {
            Value::Object(mut lists) if lists.contains_key("text") => {
                let labels = lists
                    .remove("label")
                    .and_then(|labels| labels.as_array().cloned());
                (lists["text"].take(), labels.unwrap_or_default())
            }
            Value::Object(by_label) => {
                let (labels, texts): (_, Vec<_>) = by_label
                    .into_iter()
                    .map(|(label, text)| (Value::from(label), text))
                    .unzip();
                (texts.into(), labels)
            }
            Value::Array(all) if all.iter().all(|option| option.get("text").is_some()) => {
                let labels = all.iter().map(|option| option["label"].clone()).collect();
                (
                    all.iter().map(|option| option["text"].clone()).collect(),
                    labels,
                )
            }
            other => (other, Vec::new()),
        }))
    }

    fn spans(&mut self, passage: Option<&str>) -> Result<Option<Value>, Cause> {
        let is_impossible = self
            .take(Field::IsImpossible)
            .and_then(|flag| is_one(&flag));
        let is_listed = self.has(Field::Answers);
        let given = self
            .take(Field::Answers)
            .or_else(|| self.take(Field::Answer));
        let given = given.map(|given| match given.as_str().zip(passage) {
            Some((text, passage)) if text != "[]" && passage.contains(text) => given,
            _ => self.structured(given, cells::structure),
        });
        let start = self.take(Field::Start).map(|start| {
            number(&start).map_or_else(|| self.structured(start, cells::structure), Value::from)
        });
        Ok(match given {
            None => is_impossible
                .unwrap_or(start.as_ref().and_then(number) == Some(-1.0))
                .then(|| json!([])),
            Some(Value::Array(texts)) if start.is_some() => {
                Some(json!({"text": texts, "start": start}))
            }
            Some(one @ Value::Object(_)) if one["text"].is_string() => Some(json!([one])),
            Some(many @ (Value::Array(_) | Value::Object(_))) => Some(many),
            Some(one) => {
                let text = text_or_number(one, "the answer")?;
                let passage = passage.unwrap_or(&text);
                let text = text
                    .strip_suffix(".0")
                    .filter(|_| !passage.contains(&text))
                    .unwrap_or(&text);
                let is_word = |(at, _): (usize, _)| {
                    !passage[..at].ends_with(|it: char| it.is_ascii_alphanumeric())
                        && !passage[at + text.len()..]
                            .starts_with(|it: char| it.is_ascii_alphanumeric())
                };
                // An index or a letter means options under names that we do not know.
                let is_sound = if text.len() == 1 {
                    passage.match_indices(text).any(is_word)
                } else {
                    passage.to_lowercase().contains(&text.to_lowercase())
                };
                if !is_listed && start.is_none() && !is_sound {
                    return Err(format!(
                        "its answer `{text:.40}` is not in its passage; if it is multiple choice, --map options=COLUMN,COLUMN names its options"
                    ));
                }
                Some(json!([{"text": text, "start": start}]))
            }
        })
    }
}

/// A list of numbers, with or without brackets.
fn indices(cell: &str) -> Option<Value> {
    let parts = cell
        .split([',', ';', '|', ' ', '[', ']'])
        .filter(|part| !part.is_empty());
    parts
        .map(|part| part.parse::<f64>().ok())
        .collect::<Option<Vec<_>>>()
        .map(Value::from)
}
