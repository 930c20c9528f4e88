//! Other people's names for things, turned into ours.
//!
//! A column is found by the user's `mapping`, by one of the `presets`, or by its name (`names`).
//! `keys` makes that choice, `source` hands out the values, and `fields` builds our record.

mod choice;
mod fields;
mod keys;
mod mapping;
mod names;
pub(super) mod paths;
mod presets;
mod source;

use std::collections::HashSet;

use serde_json::Value;

use super::input::Cause;
use super::passage::Passage;
use super::rows::Row;
use super::values::{Record, parse_id};
use super::{pairs, yes_no};
pub(super) use keys::Keys;
pub(super) use mapping::Mapping;
pub(super) use names::{Field, is_known, recognised};
use source::Source;

/// Marks a record whose answer is known to count from 0.
pub(super) const IN_OUR_LAYOUT: &str = "ours";
/// The key of a row that holds one node of its question.
pub(super) const SENTENCE: &str = "sentence";
/// The key that says which document such a row belongs to.
pub(super) const DOCUMENT: &str = "document_id";
/// How many columns of a file are reported.
const MAX_REPORTED: usize = 256;

/// Renames the rows of one file.
#[derive(Default)]
pub(super) struct Columns {
    /// Whether every value is a cell's text.
    is_table: bool,
    /// The last passage that was not empty. The next row may well repeat it.
    last_passage: Option<Passage>,
    has_had_span: bool,
    /// The warnings that are given once for a file.
    warned: HashSet<Cause>,
    reported: HashSet<(String, Option<&'static str>)>,
}

impl Columns {
    pub(super) fn new(is_table: bool) -> Self {
        Self {
            is_table,
            ..Self::default()
        }
    }

    /// Leaves the row's record under our keys alone, with its passage beside it.
    pub(super) fn rename(&mut self, row: &mut Row, mapping: &Mapping) {
        let record = std::mem::replace(&mut row.record, Ok(Record::new()));
        row.record = record.and_then(|record| self.renamed(record, row, mapping));
    }

    fn renamed(
        &mut self,
        mut record: Record,
        row: &mut Row,
        mapping: &Mapping,
    ) -> Result<Record, Cause> {
        if mapping.is_empty() && is_data_frame(&record) {
            return Err(
                r#"it looks like a whole data frame; save that with to_json(orient="records")"#
                    .into(),
            );
        }
        let (mapping, mut notes) = presets::apply(&mut record, mapping);
        let mut source = Source::new(record, &mapping, row.passage.take(), self.is_table);
        let id = source.id();
        row.id = id
            .clone()
            .and_then(|id| parse_id(id).ok())
            .or(row.id.take());
        source.check_mapped(&mapping)?;
        let has_gold_column = [Field::Answer, Field::Answers, Field::Selected]
            .into_iter()
            .any(|field| source.has(field));
        let (mut ours, passage) = fields::build(&mut source, &mapping)?;
        ours.extend(id.map(|id| ("id".into(), id)));

        let spare = source.spare();
        let advice = |field: &str| match &spare[..] {
            [] => String::new(),
            _ => format!("; --map {field}=COLUMN names one of {}", listed(&spare)),
        };
        let has = |key: &str| ours.contains_key(key);
        let is_pair = pairs::keys_in(&ours).is_some();
        let has_options = has("options") || yes_no::is_boolean(&ours);
        let lacks_passage = !is_pair && !has("passage") && !has("nodes") && !has(SENTENCE);
        if !is_pair && !has("question") {
            return Err(format!("`question` is missing{}", advice("question")));
        }
        if lacks_passage && (self.last_passage.is_some() || !has_options) {
            return Err(format!("`passage` is missing{}", advice("passage")));
        }
        // As in a row of totals, or under a merged cell.
        let is_empty = |key: &&str| ours.get(*key).is_some_and(|value| source.is_blank(value));
        if let Some(key) = ["question", "premise", "hypothesis"]
            .into_iter()
            .find(is_empty)
            && !has("options")
        {
            return Err(format!("its {key} is empty"));
        }
        if let Some(passage) = passage {
            self.check_answer_is_no_index(&ours, &passage, spare.len())?;
            row.passage = Some((String::new(), self.remember(passage, &mut row.warnings)));
        }

        if self.is_table && ours.get(SENTENCE).is_some_and(|text| source.is_blank(text)) {
            notes.push("a sentence is empty".into());
        }
        if lacks_passage && mapping.get(Field::Passage).is_none() {
            notes.push(format!(
                "the questions have no passage{}",
                advice("passage")
            ));
        }
        if has_gold_column
            && !is_pair
            && !["options", "answers", "nodes", SENTENCE]
                .into_iter()
                .any(has)
        {
            notes.push(
                "an empty answer counts as unknown; write [] where the passage has none".into(),
            );
        }
        row.warnings.extend(
            notes
                .into_iter()
                .filter(|note| self.warned.insert(note.clone())),
        );
        let used = source
            .used
            .into_iter()
            .map(|(name, field)| (name, Some(field)));
        let columns = used.chain(spare.into_iter().map(|name| (name, None)));
        let is_new = |column: &(String, _)| {
            self.reported.len() < MAX_REPORTED && self.reported.insert(column.clone())
        };
        row.columns.extend(columns.filter(is_new));
        if lacks_passage {
            ours.insert("passage".into(), "".into());
        }
        Ok(ours)
    }

    /// The passage, or the equal one of the row above.
    fn remember(&mut self, passage: Passage, warnings: &mut Vec<Cause>) -> Passage {
        if self.is_table && passage.text().trim().is_empty() {
            if self.last_passage.is_some() {
                warnings.push(
                    "its passage is empty; if it shares the one above, repeat that in each row"
                        .into(),
                );
            }
            return passage;
        }
        let last = self
            .last_passage
            .take()
            .filter(|last| last.is_same(&passage));
        self.last_passage.insert(last.unwrap_or(passage)).clone()
    }

    /// Answers that are all an index or a letter mean options under names that we do not know.
    fn check_answer_is_no_index(
        &mut self,
        ours: &Record,
        passage: &Passage,
        spare_columns: usize,
    ) -> Result<(), Cause> {
        let Some(answer) = ours.get("answers").map(|answers| &answers[0]) else {
            return Ok(());
        };
        let text = answer["text"].as_str().unwrap_or_default();
        self.has_had_span |= text.len() != 1 || answer.get("start") != Some(&Value::Null);
        if self.has_had_span || spare_columns < 2 {
            return Ok(());
        }
        match passage.find(text).whole_words {
            Some(found) if passage.text()[found.clone()] == *text => Ok(()),
            _ => Err(format!(
                "its answer `{text}` is not in its passage; if it is multiple choice, --map options=COLUMN,COLUMN names its options"
            )),
        }
    }
}

fn is_data_frame(record: &Record) -> bool {
    let is_split = record.contains_key("data") && record.contains_key("columns");
    is_split || (record.len() > 1 && record.values().all(Value::is_object))
}

/// The first few names, shortened, for a message.
pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names = names.into_iter().filter(|name| !name.is_empty()).take(20);
    Vec::from_iter(names.map(|name| format!("{name:.30}"))).join(", ")
}
