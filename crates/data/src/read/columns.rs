//! Other people's names for things, turned into ours.

mod given;
mod names;

use std::collections::HashSet;

use serde_json::Value;

use super::input::Cause;
use super::values::Record;
use super::{ReadOptions, pairs};
use given::Given;
pub(super) use names::{FIELD_NAMES, Field, is_needed, recognised};

/// Marks a record whose options and answer had our own keys, and so count from 0.
pub(super) const IN_OUR_LAYOUT: &str = "ours";
/// The key of a row that holds one node of its question.
pub(super) const SENTENCE: &str = "sentence";

pub(super) struct Columns {
    options: ReadOptions,
    /// Whether every value is a cell's text.
    is_table: bool,
    has_had_passage: bool,
    /// What is said once for a file.
    warned: HashSet<Cause>,
}

impl Columns {
    pub(super) fn new(options: &ReadOptions, is_table: bool) -> Self {
        Self {
            options: options.clone(),
            is_table,
            has_had_passage: false,
            warned: HashSet::new(),
        }
    }

    /// The record under our keys alone.
    pub(super) fn rename(
        &mut self,
        record: Record,
        warnings: &mut Vec<Cause>,
    ) -> Result<Record, Cause> {
        let is_frame = record.contains_key("data")
            && ["columns", "schema"]
                .iter()
                .any(|key| record.contains_key(*key));
        if is_frame || (record.len() > 1 && record.values().all(Value::is_object)) {
            return Err(
                r#"it looks like a whole data frame; save that with to_json(orient="records")"#
                    .into(),
            );
        }
        let is_qnli = record.keys().eq(["question", "sentence", "label", "idx"]);
        let mut given = Given {
            record,
            columns: self,
        };
        given.check_mapped()?;
        let has_gold_column = [Field::Answer, Field::Answers, Field::Selected]
            .into_iter()
            .any(|field| given.has(field));
        let mut ours = given.rename()?;
        let unused: Vec<_> = given
            .record
            .keys()
            .filter(|name| !name.is_empty())
            .take(12)
            .map(|name| format!("{name:.30}"))
            .collect();
        let advice = |field: &str| match &unused[..] {
            [] => String::new(),
            _ => format!("; --map {field}=COLUMN names one of {}", unused.join(", ")),
        };

        let has = |key: &str| ours.contains_key(key);
        let is_pair = pairs::keys_in(&ours).is_some();
        let lacks_passage = !is_pair && !has("passage") && !has("nodes") && !has(SENTENCE);
        if !is_pair && !has("question") {
            return Err(format!("`question` is missing{}", advice("question")));
        }
        if lacks_passage && (self.has_had_passage || !has("options")) {
            return Err(format!("`passage` is missing{}", advice("passage")));
        }
        let is_empty = |key| {
            self.is_table
                && ours
                    .get(key)
                    .and_then(Value::as_str)
                    .is_some_and(|text| text.trim().is_empty())
        };
        // As in a row of totals, or under a merged cell.
        if let Some(key) = ["question", "premise", "hypothesis"]
            .into_iter()
            .find(|key| is_empty(*key) && !has("options"))
        {
            return Err(format!("its {key} is empty"));
        }
        if self.has_had_passage && is_empty("passage") {
            warnings.push(
                "its passage is empty; if it shares the one above, repeat that in each row".into(),
            );
        }
        self.has_had_passage |= has("passage") && !is_empty("passage");

        let lacks_gold = has_gold_column
            && !is_pair
            && !["options", "answers", "selected", SENTENCE]
                .into_iter()
                .any(has);
        let once = [
            (lacks_passage && self.mapped(Field::Passage).is_none())
                .then(|| format!("the questions have no passage{}", advice("passage"))),
            lacks_gold.then(|| {
                "an empty answer counts as unknown; write [] where the passage has none".into()
            }),
            is_qnli.then(|| {
                "a sentence answers if its label is 1; in GLUE's QNLI it is the other way round"
                    .into()
            }),
        ];
        warnings.extend(
            once.into_iter()
                .flatten()
                .filter(|warning| self.warned.insert(warning.clone())),
        );
        if lacks_passage {
            ours.insert("passage".into(), "".into());
        }
        Ok(ours)
    }

    fn mapped(&self, field: Field) -> Option<&[String]> {
        let mut all = self.options.columns.iter();
        all.find(|(own, _)| *own == field)
            .map(|(_, names)| &names[..])
    }
}
