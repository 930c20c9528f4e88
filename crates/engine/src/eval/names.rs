//! Reading back the fields of reports that are `&'static str`.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer};

/// Behind an alias, serde does not try to borrow the field from its input.
pub(super) type Name = &'static str;

pub(super) fn read_name<'de, D: Deserializer<'de>>(input: D) -> Result<Name, D::Error> {
    String::deserialize(input).map(interned)
}

pub(super) fn read_optional_name<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<Name>, D::Error> {
    Ok(Option::deserialize(input)?.map(interned))
}

/// Interns a name. Each distinct name is leaked once, and reports have only a few.
fn interned(text: String) -> Name {
    static NAMES: Mutex<BTreeSet<Name>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = names.get(&*text).copied().unwrap_or_else(|| text.leak());
    names.insert(name);
    name
}
