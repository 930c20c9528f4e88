//! The rules of English grammar that rewrite a question as a statement with a gap for its answer.

pub(super) mod frame;
pub(super) mod gap;
pub(super) mod inflection;
mod inversion;
pub(super) mod predicate;
pub(super) mod statement;
pub(super) mod verb_group;
pub(super) mod wh_phrase;
pub(super) mod words;
