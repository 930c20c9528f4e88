//! Comparing texts by their sets of words and stems.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use cvcqa_data::text;

/// Longer texts are never added as options: they would crowd the passage out of a model's input.
pub(crate) const MAX_ADDED_BYTES: usize = 300;

/// The words for the numbers from 0 to 20, in order.
pub(crate) const NUMBER_WORDS: [&str; 21] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
];
/// The words for the multiples of ten from 20 to 90.
pub(crate) const TENS_WORDS: [&str; 8] = [
    "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety",
];
/// The words for the ordinals from 1 to 10.
pub(crate) const ORDINAL_WORDS: [&str; 10] = [
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth",
];

/// Verbs whose forms no suffix rule joins, each as `form:base`.
const IRREGULAR_FORMS: &str = "went:go gone:go goes:go going:go ate:eat eaten:eat bought:buy \
    brought:bring came:come caught:catch children:child drank:drink drove:drive fell:fall felt:feel \
    flew:fly forgot:forget found:find gave:give given:give got:get grew:grow heard:hear kept:keep \
    knew:know left:leave lost:lose made:make met:meet paid:pay ran:run rode:ride said:say sang:sing \
    sat:sit saw:see seen:see sent:send slept:sleep sold:sell spent:spend swam:swim taught:teach \
    threw:throw told:tell took:take taken:take thought:think won:win wore:wear wrote:write \
    written:write broke:break broken:break built:build";

/// The words of a text, without order, case or punctuation.
pub(crate) struct BagOfWords {
    all: BTreeSet<String>,
    /// The stems of the words that are not stop words.
    pub(crate) content: Stems,
}

/// A set of stems, in which `walks` matches `walked` and `two` matches `2`.
#[derive(Default)]
pub(crate) struct Stems(BTreeSet<String>);

impl BagOfWords {
    pub(crate) fn new(text: &str) -> Self {
        let all: BTreeSet<String> = terms(text).collect();
        let content = Stems::of_content(all.iter().map(String::as_str));
        Self { all, content }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(crate) fn has_same_words(&self, other: &Self) -> bool {
        self.all == other.all
    }

    /// Returns whether it has the name or number that `entity` starts with, in any form.
    pub(crate) fn mentions(&self, entity: &str) -> bool {
        terms(entity)
            .next()
            .is_some_and(|term| self.all.contains(&term) || self.content.0.contains(&stem(&term)))
    }

    /// Returns whether the words of one include the other's, counting stop words or not.
    pub(crate) fn nests_with(&self, other: &Self) -> bool {
        self.all.is_subset(&other.all)
            || other.all.is_subset(&self.all)
            || self.content.overlap(&other.content) == 1.0
    }
}

impl Stems {
    /// Collects the stems of the lower-case `terms` that are not stop words.
    pub(crate) fn of_content<'a>(terms: impl Iterator<Item = &'a str>) -> Self {
        Self(
            terms
                .filter(|term| !text::is_stop_word(term))
                .map(stem)
                .collect(),
        )
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn shared(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }

    /// Returns the share of the smaller set that the larger has too; 0 if either is empty.
    pub(crate) fn overlap(&self, other: &Self) -> f64 {
        self.shared(other) as f64 / self.len().min(other.len()).max(1) as f64
    }
}

/// Returns the words in lower case, split at inner punctuation so that `Tom's` matches `Tom`.
pub(crate) fn terms(text: &str) -> impl Iterator<Item = String> {
    text::words(text)
        .into_iter()
        .flat_map(|word| text[word].split(|character: char| !character.is_alphanumeric()))
        .filter(|term| !term.is_empty())
        .map(str::to_lowercase)
}

pub(crate) fn stem(term: &str) -> String {
    static BASES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        IRREGULAR_FORMS
            .split_whitespace()
            .filter_map(|pair| pair.split_once(':'))
            .collect()
    });
    if let Some(value) = number_value(term) {
        return value.to_string();
    }
    let term = BASES.get(term).unwrap_or(&term);
    let strip = |word: &'_ str, suffixes: &[&str]| {
        let stems = suffixes
            .iter()
            .filter_map(|suffix| word.strip_suffix(suffix));
        stems
            .map(str::len)
            .find(|&length| length >= 3)
            .unwrap_or(word.len())
    };
    let term = &term[..strip(term, &["ing", "ied", "ies", "ed", "es", "ly", "s"])];
    let mut letters: Vec<char> = term[..strip(term, &["e", "y"])].chars().collect();
    // This makes `stopped` match `stop`. Keeping six letters makes `decision` match `decisive`.
    letters.dedup();
    letters.into_iter().take(6).collect()
}

/// Returns the value of `7`, `07`, `7th`, `seven` or `seventh`.
pub(crate) fn number_value(term: &str) -> Option<u64> {
    let position = |words: &[&str]| {
        words
            .iter()
            .position(|&word| word == term)
            .map(|at| at as u64)
    };
    (term.trim_end_matches(char::is_alphabetic).parse().ok())
        .or_else(|| position(&NUMBER_WORDS))
        .or_else(|| position(&TENS_WORDS).map(|at| 20 + 10 * at))
        .or_else(|| position(&ORDINAL_WORDS).map(|at| 1 + at))
}
