//! Word-level tools that the attacks on all tasks share.

pub(crate) mod bag_of_words;
pub(crate) mod keywords;
pub(crate) mod replacements;

pub(crate) use keywords::Keywords;

/// Returns whether `word` is in the space-separated `list`.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}
