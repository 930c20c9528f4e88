//! One record's values by field, with a note of which columns have been used.

use serde_json::Value;

use super::names::plain;
use super::{Field, Keys, Mapping, listed, paths};
use crate::read::cells;
use crate::read::input::Cause;
use crate::read::passage::Passage;
use crate::read::values::{Record, is_missing_number};

pub(super) struct Source {
    pub(super) record: Record,
    pub(super) keys: Keys,
    /// Whether every value is a cell's text.
    pub(super) is_table: bool,
    /// Each column that has been read, and as what.
    pub(super) used: Vec<(String, &'static str)>,
    /// A column whose text is held here, with an empty text in its place in `record`.
    shared: Option<(String, Passage)>,
}

impl Source {
    pub(super) fn new(
        mut record: Record,
        mapping: &Mapping,
        shared: Option<(String, Passage)>,
        is_table: bool,
    ) -> Self {
        let keys = Keys::new(&mut record, mapping);
        Self {
            record,
            keys,
            is_table,
            used: Vec::new(),
            shared,
        }
    }

    /// A record may lack its id or its answer, but a table's rows all have the header's columns.
    pub(super) fn check_mapped(&self, mapping: &Mapping) -> Result<(), Cause> {
        for (field, names) in mapping.iter() {
            let is_required = field.is_text() || field == Field::Questions;
            for (name, key) in names.iter().zip(self.keys.all(field)) {
                if key.is_none()
                    && (is_required || (self.is_table && paths::root(&self.record, name).is_none()))
                {
                    return Err(format!(
                        "it has no column `{name}`, only {}",
                        listed(self.record.keys())
                    ));
                }
            }
        }
        Ok(())
    }

    pub(super) fn has(&self, field: Field) -> bool {
        self.keys.get(field).is_some()
    }

    pub(super) fn peek(&self, field: Field) -> Option<&Value> {
        self.record.get(self.keys.get(field)?)
    }

    pub(super) fn is_blank(&self, value: &Value) -> bool {
        value.is_null()
            || (self.is_table && value.as_str().is_some_and(|cell| cell.trim().is_empty()))
    }

    pub(super) fn read(&mut self, field: Field) -> Option<Value> {
        self.read_as(field, field)
    }

    /// Reads the column that was found for `field`, to serve as `role`.
    pub(super) fn read_as(&mut self, field: Field, role: Field) -> Option<Value> {
        let value = self.read_key(&self.keys.get(field)?.clone(), role.name());
        if matches!(role, Field::Start | Field::Label) && is_missing_number(&value) {
            return None;
        }
        // An empty cell is no value, unless it stands for an empty text.
        (!value.is_null() && (role.is_text() || !self.is_blank(&value))).then_some(value)
    }

    pub(super) fn read_key(&mut self, key: &str, role: &'static str) -> Value {
        self.used.push((key.to_owned(), role));
        match (&self.record[key], &self.shared) {
            (value, Some((column, passage))) if column == key && value == "" => {
                (**passage.text()).into()
            }
            (Value::String(cell), _) if self.is_table => cell.trim().into(),
            (value, _) => value.clone(),
        }
    }

    /// A spreadsheet may have written the id 7 as 7.0.
    pub(super) fn id(&mut self) -> Option<Value> {
        let id = self.read(Field::Id)?;
        let whole = id.as_str().and_then(|id| id.strip_suffix(".0"));
        let whole = whole.filter(|whole| self.is_table && whole.parse::<u64>().is_ok());
        Some(whole.map(Value::from).unwrap_or(id))
    }

    /// The passage, or else the value that is there in place of a text. A dialogue is a list of
    /// turns. Offsets count from a span's passage as it is, so that must not be trimmed.
    pub(super) fn passage(&mut self, may_trim: bool) -> Result<Passage, Option<Value>> {
        let key = self.keys.get(Field::Passage).ok_or(None)?.clone();
        self.used.push((key.clone(), Field::Passage.name()));
        let shared = self.shared.as_ref().filter(|(column, _)| *column == key);
        let value = &self.record[&key];
        let text = shared
            .map(|(_, passage)| &**passage.text())
            .or(value.as_str());
        if plain(&key).starts_with("dialog") {
            let list = text.and_then(cells::structure);
            let turns = list.as_ref().unwrap_or(value).as_array();
            if let Some(turns) =
                turns.and_then(|it| it.iter().map(Value::as_str).collect::<Option<Vec<_>>>())
            {
                return Ok(Passage::new(turns.join(" ")));
            }
        }
        match (shared, text) {
            (Some((_, passage)), _) => Ok(passage.clone()),
            (_, Some(text)) if may_trim && self.is_table => Ok(Passage::new(text.trim())),
            (_, Some(text)) => Ok(Passage::new(text)),
            _ => Err((!value.is_null()).then(|| value.clone())),
        }
    }

    /// The columns that hold something and have not been read.
    pub(super) fn spare(&self) -> Vec<String> {
        let is_used = |key| self.keys.is_root(key) || self.used.iter().any(|(used, _)| used == key);
        let spare = self
            .record
            .iter()
            .filter(|(key, value)| !self.is_blank(value) && !is_used(key));
        spare.map(|(key, _)| key.clone()).collect()
    }
}
