//! A question's words sorted into entities, verbs and stop words, as in Section D of the CVC paper.
//!
//! E holds the words tagged `NN`, `NNS`, `NNP`, `NNPS`, `CD`, `SYM` or `FW`. A word on NLTK's list of
//! stop words is in S whatever its tag, unless it is a negation, an interrogative, or capitalised and
//! tagged as a name (`Will`). `'s` and `n't` are words of their own, and both halves of `didn't` are in
//! V. A hyphenated compound is one word.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use super::chinese::is_chinese_stop_word;
use super::penn_tokens::is_contracted_not;
use super::{Language, Tagger, is_stop_word, marks};

const ENTITY_TAGS: [&str; 7] = ["NN", "NNS", "NNP", "NNPS", "CD", "SYM", "FW"];
const INTERROGATIVES: &[&str] = &[
    "how", "what", "when", "where", "which", "who", "whom", "why",
];
/// NLTK lists `don't` both whole and as `don`, which is why it has `won` and `haven`.
const NEGATIONS: &[&str] = &[
    "no", "nor", "not", "ain", "aren", "couldn", "didn", "doesn", "don", "hadn", "hasn", "haven",
    "isn", "mightn", "mustn", "needn", "shan", "shouldn", "wasn", "weren", "won", "wouldn",
];

/// One of the three parts of a question. It is displayed and serialised as its letter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
pub enum Part {
    /// E: nouns, names, numbers, symbols and foreign words.
    #[serde(rename = "E")]
    Entity,
    /// V: verbs and all else, with the negations and interrogatives.
    #[serde(rename = "V")]
    Verb,
    /// S: stop words and punctuation.
    #[serde(rename = "S")]
    Stop,
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Entity => "E",
            Self::Verb => "V",
            Self::Stop => "S",
        })
    }
}

/// A question with each of its words in one [`Part`].
///
/// ```
/// use cvcqa_data::text::{BuiltInTagger, Part, Partition};
///
/// let partition = Partition::new("When did the old bridge collapse?", &BuiltInTagger::new());
/// assert_eq!(partition.without(&[Part::Entity]), "When did the old collapse?");
/// assert_eq!(partition.without(&[Part::Verb]), "did the bridge ?");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    question: String,
    words: Vec<(Range<usize>, Part)>,
}

impl Partition {
    /// Works like [`new`](Self::new), but returns `None` for a [`Language`] that has no rules. The
    /// passage helps to detect the language of a short question, and may be empty.
    pub fn if_supported(question: &str, passage: &str, tagger: &dyn Tagger) -> Option<Self> {
        let language = Language::detect(question, passage);
        language.is_supported().then(|| Self::new(question, tagger))
    }

    /// Sorts the words that `tagger` finds in `question`, which it takes to be English or Chinese.
    ///
    /// # Panics
    /// Panics if the tagger's tokens are not slices of the question. Those of this crate's taggers are.
    pub fn new(question: &str, tagger: &dyn Tagger) -> Self {
        let mut words: Vec<(Range<usize>, Part)> = Vec::new();
        for token in tagger.tag(question) {
            let word = &question[token.range.clone()];
            // The paper's negation is the whole of `don't`.
            if let Some((auxiliary, part)) = words.last_mut()
                && auxiliary.end == token.range.start
                && (is_contracted_not(word) || word.eq_ignore_ascii_case("not"))
                && !marks::is_mark(&question[auxiliary.clone()])
            {
                *part = Part::Verb;
            }
            words.push((token.range, part(word, token.tag)));
        }
        Self {
            question: question.to_owned(),
            words,
        }
    }

    /// Returns each word or punctuation mark in order, with its bytes in the question and its part.
    pub fn parts(&self) -> impl Iterator<Item = (&str, Range<usize>, Part)> {
        (self.words.iter())
            .map(|(range, part)| (&self.question[range.clone()], range.clone(), *part))
    }

    /// Returns the question without the words of the `muted` parts. Words that were neighbours keep
    /// their spacing, and one space stands where words were deleted between two others. If no word is
    /// deleted, this is the question exactly.
    pub fn without(&self, muted: &[Part]) -> String {
        let is_muted = |word: &(Range<usize>, Part)| muted.contains(&word.1);
        if !self.words.iter().any(is_muted) {
            return self.question.clone();
        }
        let runs = self.words.split(is_muted);
        let kept: Vec<&str> = runs
            .filter_map(|run| Some(&self.question[run.first()?.0.start..run.last()?.0.end]))
            .collect();
        kept.join(" ")
    }
}

fn part(word: &str, tag: &str) -> Part {
    let lower_case = word.to_lowercase().replace('’', "'");
    // NLTK lists `'s` and `'ll` as `s` and `ll`.
    let listed = lower_case.trim_start_matches('\'');
    let is_negation = NEGATIONS.contains(&listed) || listed.ends_with("n't");
    let is_listed = is_stop_word(listed) && !is_negation && !INTERROGATIVES.contains(&listed);
    // `Will` and the `D` of `vitamin D` are only spelled like stop words.
    let is_name = tag.starts_with("NNP") && word.starts_with(char::is_uppercase);
    if (is_listed && !is_name) || is_chinese_stop_word(word) || marks::is_punctuation(word) {
        Part::Stop
    } else if ENTITY_TAGS.contains(&tag) && (is_name || !is_function_word(listed)) {
        Part::Entity
    } else if marks::is_mark(word) {
        Part::Stop
    } else {
        Part::Verb
    }
}

/// Words that are V by definition, though a tagger may take them for foreign words or nouns.
fn is_function_word(word: &str) -> bool {
    INTERROGATIVES.contains(&word) || matches!(word, "no" | "nor" | "not") || word.ends_with("n't")
}
