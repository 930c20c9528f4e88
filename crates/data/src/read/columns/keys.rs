//! The choice of a column for each field of one record.

use super::names::{Field, plain, ranked};
use super::{Mapping, paths};
use crate::read::values::Record;

pub(in crate::read) struct Keys {
    /// The keys of each field. `None` stands for a column that was named and is not there.
    fields: Vec<(Field, Vec<Option<String>>)>,
    /// The columns that paths lead into.
    roots: Vec<String>,
}

impl Keys {
    /// Takes the columns that were named, and for other fields the best known name among the rest.
    /// The value at the end of a path is added to `record`, with the path as its key.
    pub(in crate::read) fn new(record: &mut Record, mapping: &Mapping) -> Self {
        let mut keys = Self {
            fields: Vec::new(),
            roots: Vec::new(),
        };
        for (field, names) in mapping.iter() {
            let found = names.iter().map(|name| keys.find(record, name)).collect();
            keys.fields.push((field, found));
        }
        let is_free = |key: &String, field: Field| {
            // The right answer may be one of the columns of options.
            let mut others = keys
                .fields
                .iter()
                .filter(|(other, _)| (field, *other) != (Field::Answer, Field::Options));
            !keys.roots.contains(key)
                && !others.any(|(_, own)| own.iter().flatten().any(|own| own == key))
        };
        let columns = record.iter().filter(|(_, value)| !value.is_null());
        let mut known: Vec<_> = columns
            .filter_map(|(key, _)| {
                let (field, rank) = ranked(key)?;
                (mapping.get(field).is_none() && is_free(key, field))
                    .then(|| (field, rank, *key != plain(key), key))
            })
            .collect();
        known.sort();
        known.dedup_by_key(|(field, ..)| *field);
        keys.fields.extend(
            known
                .into_iter()
                .map(|(field, .., key)| (field, vec![Some(key.clone())])),
        );
        keys
    }

    pub(in crate::read) fn get(&self, field: Field) -> Option<&String> {
        self.all(field).next()?
    }

    pub(in crate::read) fn all(&self, field: Field) -> impl Iterator<Item = Option<&String>> {
        let own = self.fields.iter().filter(move |(own, _)| *own == field);
        own.flat_map(|(_, keys)| keys).map(Option::as_ref)
    }

    /// Whether some field has this key.
    pub(in crate::read) fn is_chosen(&self, key: &str) -> bool {
        self.fields
            .iter()
            .flat_map(|(_, keys)| keys)
            .flatten()
            .any(|own| own == key)
    }

    pub(super) fn is_root(&self, key: &String) -> bool {
        self.roots.contains(key)
    }

    fn find(&mut self, record: &mut Record, name: &str) -> Option<String> {
        if let Some(key) = paths::key(record, name) {
            return Some(key.clone());
        }
        self.roots.push(paths::root(record, name)?.clone());
        let value = paths::value(record, name)?;
        record.insert(name.to_owned(), value);
        Some(name.to_owned())
    }
}
