//! Word-level tools that the attacks on all tasks share.

pub(crate) mod bag_of_words;
pub(crate) mod keywords;
pub(crate) mod replacements;

use cvcqa_data::text::Language;

use crate::SkipReason;
pub(crate) use keywords::Keywords;

/// Refuses an example in a language whose negations, stop words and grammar the rules do not know.
pub(crate) fn check_language(question: &str, passage: &str) -> Result<(), SkipReason> {
    let is_supported = Language::detect(question, passage).is_supported();
    is_supported
        .then_some(())
        .ok_or(SkipReason::UnsupportedLanguage)
}

/// Returns whether `word` is in the space-separated `list`.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}
