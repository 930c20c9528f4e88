//! What can follow "be" when the answer is its subject.

use super::gap;
use super::words::{BE, Word};

/// Returns whether `rest` is all that "be" or "have" says of the answer, and not a subject with more to
/// it.
pub(crate) fn is_predicate(auxiliary: &Word, rest: &[Word]) -> bool {
    let starts_as_one = rest.first().is_some_and(|first| {
        auxiliary.is(BE)
            && (first.is_preposition()
                || (first.tag == "JJ" && rest.get(1).is_none_or(Word::is_preposition)))
    });
    starts_as_one || is_noun_phrase(rest)
}

/// Returns whether `words` are one noun phrase, with nothing missing or left over.
pub(crate) fn is_noun_phrase(words: &[Word]) -> bool {
    let clause = words
        .iter()
        .position(|word| word.is("that who which where when"));
    let core = &words[..clause.unwrap_or(words.len())];
    // An example is "is Ada famous for" and "was Ada the head of".
    let has_predicate = (1..core.len()).any(|at| {
        let is_last = core
            .get(at + 1)
            .is_none_or(|next| !next.starts_noun_phrase());
        let is_complement = core[at].tagged("DT") || (core[at].tagged("JJ JJR RB") && is_last);
        core[at - 1].is_noun() && is_complement
    });
    core.first().is_some_and(Word::starts_noun_phrase)
        && core
            .last()
            .is_some_and(|last| last.is_noun() || last.tagged("CD ASIDE PRP"))
        && !has_predicate
        && !core.iter().any(Word::is_auxiliary)
        && gap::after_stranded(core, 0).is_none()
}
