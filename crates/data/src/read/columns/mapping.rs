//! Which columns hold which fields, as `--map` says it.

use super::names::{FIELD_NAMES, Field, plain};
use super::paths;
use crate::Error;
use crate::read::values::Record;

/// For each field that was named, its columns: names, numbers from 1, or paths.
#[derive(Debug, Clone, Default)]
pub(in crate::read) struct Mapping(Vec<(Field, Vec<String>)>);

impl Mapping {
    /// Adds `FIELD=COLUMN,…`. A later mapping of a field replaces an earlier one.
    pub(in crate::read) fn add(&mut self, text: &str) -> Result<(), Error> {
        for (place, part) in text.split(',').enumerate() {
            match (
                part.split_once('='),
                self.0.last_mut().filter(|_| place > 0),
            ) {
                (Some((name, column)), _) => {
                    let field = Field::named(name)
                        .ok_or_else(|| Error::unknown_name("field", name, FIELD_NAMES))?;
                    self.0.retain(|(earlier, _)| *earlier != field);
                    let column = (!column.is_empty()).then(|| column.to_owned());
                    self.0.push((field, Vec::from_iter(column)));
                }
                (None, Some((Field::Options, columns))) => columns.push(part.into()),
                (None, Some((_, columns))) => columns
                    .iter_mut()
                    .for_each(|name| *name += &format!(",{part}")),
                (None, None) => return Err(Error::unknown_name("mapping", part, "FIELD=COLUMN")),
            }
        }
        Ok(())
    }

    /// `None` if the field was not named, and empty if it was said to be absent.
    pub(in crate::read) fn get(&self, field: Field) -> Option<&[String]> {
        self.iter()
            .find(|(own, _)| *own == field)
            .map(|(_, names)| names)
    }

    pub(in crate::read) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::read) fn has_numbers(&self) -> bool {
        self.columns().any(|name| paths::index(name).is_some())
    }

    /// Whether a column is named, by itself or at the start of a path. Numbers do not count.
    pub(in crate::read) fn names(&self, column: &str) -> bool {
        let is_like = |name: &str| {
            name == column || (!plain(name).is_empty() && plain(name) == plain(column))
        };
        let mut names = self.columns().filter(|name| paths::index(name).is_none());
        names.any(|name| {
            is_like(name) || name.split_once('.').is_some_and(|(root, _)| is_like(root))
        })
    }

    /// The mapping as it applies to what `record` holds under `key`: paths through it lose their first step.
    pub(in crate::read) fn within(&self, record: &Record, key: &String) -> Self {
        let shortened = |name: &String| {
            if paths::key(record, name) == Some(key) {
                return None;
            }
            let rest = name
                .split_once('.')
                .filter(|_| paths::root(record, name) == Some(key));
            Some(rest.map_or(name.as_str(), |(_, rest)| rest).to_owned())
        };
        let fields = self.iter().filter_map(|(field, names)| {
            Some((field, names.iter().map(shortened).collect::<Option<_>>()?))
        });
        Self(fields.collect())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Field, &[String])> {
        self.0.iter().map(|(field, names)| (*field, &names[..]))
    }

    /// Adds what `preset` says about other fields. The fields of the gold answer count as one.
    pub(super) fn fill_from(&mut self, mut preset: Self) {
        let has_gold = Field::GOLD.iter().any(|&field| self.get(field).is_some());
        preset.0.retain(|(field, _)| {
            self.get(*field).is_none() && !(has_gold && Field::GOLD.contains(field))
        });
        self.0.append(&mut preset.0);
    }

    fn columns(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|(_, names)| names)
    }
}
