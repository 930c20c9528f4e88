//! Which words a body of text uses as names, and of what.

use std::collections::HashMap;

use super::{EntityKind, is_stop_word, known_names, words};

const BEFORE_PERSON: &[&str] = &[
    "named", "friend", "brother", "sister", "Hi", "Hello", "Dear", "said", "says", "told", "asked",
];
const AFTER_PERSON: &[&str] = &[
    "said", "says", "asked", "told", "who", "went", "wanted", "loved", "liked", "likes", "thought",
    "felt", "saw", "knew", "decided", "looked", "ran", "got", "took", "smiled",
];
const PRONOUNS: &[&str] = &["He", "he", "His", "his", "She", "she", "Her", "her"];
/// How many words after a name a pronoun is taken to mean it.
const PRONOUN_REACH: usize = 8;
const BEFORE_PLACE: &[&str] = &["in", "In", "near"];
/// Capitalised like people and places, but unlike one could stand for another: a continent holds
/// the other places, and `Mom` is also somebody with a name.
const NOT_NAMES: &str = "africa antarctica asia europe aunt uncle dad daddy father grandma \
    grandpa granny mom mommy mother mum mama papa god christmas easter halloween thanksgiving";

/// How each word was written and what stood beside it, keyed by its lower case.
#[derive(Debug, Clone, Default)]
pub(super) struct Usage(HashMap<String, Counts>);

#[derive(Debug, Clone, Copy, Default)]
struct Counts {
    lower_case: usize,
    /// Capitalised inside a sentence, where only a name would be.
    capitalised: usize,
    after_article: usize,
    as_person: usize,
    as_place: usize,
}

impl Usage {
    pub(super) fn observe(&mut self, text: &str) {
        let words = words(text);
        for (position, range) in words.iter().enumerate() {
            let word = without_possessive(&text[range.clone()]);
            let counts = self.0.entry(word.to_lowercase()).or_default();
            if !is_capitalised(word) {
                counts.lower_case += usize::from(word.starts_with(char::is_lowercase));
                continue;
            }
            let before = position.checked_sub(1).map(|before| &words[before]);
            let before =
                before.filter(|before| matches!(text[before.end..range.start].trim(), "" | ","));
            let before = before.map_or("", |before| &text[before.clone()]);
            let after = words
                .get(position + 1)
                .filter(|after| text[range.end..after.start].trim().is_empty());
            let after = after.map_or("", |after| &text[after.clone()]);

            let is_possessor = word.len() < range.len();
            counts.capitalised += usize::from(!before.is_empty());
            counts.after_article += usize::from(matches!(before, "the" | "The" | "a" | "an"));
            let mut following = words[position + 1..]
                .iter()
                .take(PRONOUN_REACH)
                .map(|word| &text[word.clone()]);
            let is_referred_to = (is_possessor || matches!(after, "is" | "was" | "has" | "had"))
                && following.any(|word| PRONOUNS.contains(&word));
            let ends_longer_name = is_capitalised(before) && !is_stop_word(before);
            let acts = (AFTER_PERSON.contains(&after) || is_referred_to) && !ends_longer_name;
            counts.as_person += usize::from(BEFORE_PERSON.contains(&before) || acts);
            counts.as_place += usize::from(
                BEFORE_PLACE.contains(&before) && !is_possessor && !is_capitalised(after),
            );
        }
    }

    /// Returns whether the capital of `word` is more likely that of a name than that of a sentence or
    /// title.
    pub(super) fn could_be_name(&self, word: &str) -> bool {
        let counts = self.counts(word);
        is_capitalised(word) && counts.capitalised >= counts.lower_case && !is_stop_word(word)
    }

    /// Returns whether `word` was used as a person's name or a place's, when the evidence is clear.
    pub(super) fn kind(&self, word: &str) -> Option<EntityKind> {
        let counts = self.counts(word);
        let is_name = self.could_be_name(word)
            && counts.capitalised > 2 * counts.lower_case
            && counts.capitalised > 4 * counts.after_article
            && !known_names::is_title(word)
            // Nationalities act as persons do: "Americans said".
            && !word.ends_with("ans")
            && !NOT_NAMES.split(' ').any(|other| other == word.to_lowercase());
        if is_name && counts.as_person > 2 * counts.as_place {
            Some(EntityKind::Person)
        } else if is_name && counts.as_place > (2 * counts.as_person).max(counts.capitalised / 4) {
            Some(EntityKind::Place)
        } else {
            None
        }
    }

    fn counts(&self, word: &str) -> Counts {
        self.0
            .get(&word.to_lowercase())
            .copied()
            .unwrap_or_default()
    }
}

/// Returns true for `Tom` and `McKay`, but not for `I` or `BBC`.
pub(super) fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && word.ends_with(char::is_lowercase)
}

pub(super) fn without_possessive(word: &str) -> &str {
    word.strip_suffix("'s")
        .or_else(|| word.strip_suffix("’s"))
        .unwrap_or(word)
}
