//! The result of an attack: the changed examples, and the reasons why others were skipped.

use std::collections::BTreeMap;
use std::fmt;

use cvcqa_data::Example;

/// The attacked examples, and a count of those left out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttackedSet {
    /// The attacked examples, in the order of their originals. Each id is the original's id, a hyphen
    /// and the [set's name](crate::Attack::set_name).
    pub examples: Vec<Example>,
    /// For each of `examples`, the index of its original.
    pub sources: Vec<usize>,
    /// How many examples were left out for each reason that occurred, in a fixed order.
    pub skipped: Vec<(SkipReason, usize)>,
}

/// Why an example was left out. It displays as a phrase that can follow a count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SkipReason {
    /// The attack is for another task.
    OtherTask,
    /// The example has no gold answer, or one that is not among its options or nodes.
    NoGoldAnswer,
    /// Two of the example's options are already the same.
    DuplicateOptions,
    /// The example has fewer wrong options than the attack needs.
    TooFewOptions,
    /// The question asks what is NOT true, so an unrelated option would answer it.
    NegativeQuestion,
    /// The question asks what is true or can be inferred, so any true statement would answer it.
    OpenQuestion,
    /// The gold answer is "all of the above" or similar, which new options would make false.
    GoldNamesOptions,
    /// Too few other questions on the passage have an answer that is safe to use as a wrong option.
    NoTruthToBorrow,
    /// No sentence of its passage is safe to offer as a wrong option.
    NoSafeSentence,
    /// No wrong option has entities that are safe to replace.
    NoEntity,
    /// The attack drafts sentences, and was given no WordNet.
    NoWordNet,
    /// The question is labelled as unanswerable, so there is no answer to imitate.
    Unanswerable,
    /// The question is not in English.
    NotEnglish,
    /// No rule turns its question into a statement.
    NoStatement,
    /// The question has no verb but "to be", and that one cannot safely be replaced.
    NoVerb,
    /// No other verb is known to fit where its question's verb stands.
    NoOtherVerb,
    /// The question has no name, number or word with an opposite to change.
    NothingToAlter,
    /// Every fake answer of the gold's type is in the passage, the question or a gold answer.
    NoFakeAnswer,
    /// The question holds a gold answer, and so the sentence would.
    GoldInSentence,
    /// The review sheet has no row for it.
    NotInSheet,
    /// Its row in the review sheet has no verdict.
    Unreviewed,
    /// Its row in the review sheet is rejected.
    Rejected,
    /// The question has no words to repeat.
    EmptyQuestion,
    /// A gold node only repeats its question, so another that does could be called gold too.
    GoldRepeatsQuestion,
    /// No node of another document shares a keyword with its question.
    NoLookalike,
    /// The nodes of other documents that best match its question might all answer it.
    NoSafeLookalike,
    /// The example is in neither English nor Chinese, so the rules cannot keep its answer right.
    UnsupportedLanguage,
    /// The question has no word that is long enough to misspell.
    NoLongWord,
    /// No other passage shares a keyword with the question and lacks the answer.
    NoSimilarPassage,
}

impl AttackedSet {
    /// `outcomes` has one entry for each original, in order.
    pub(crate) fn from_outcomes(outcomes: Vec<Result<Example, SkipReason>>) -> Self {
        let (mut examples, mut sources) = (Vec::new(), Vec::new());
        let mut skipped = BTreeMap::new();
        for (source, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Ok(example) => {
                    examples.push(example);
                    sources.push(source);
                }
                Err(reason) => *skipped.entry(reason).or_default() += 1,
            }
        }
        Self {
            examples,
            sources,
            skipped: skipped.into_iter().collect(),
        }
    }
}

// These phrases are keys in the JSON output, so they must not change.
impl fmt::Display for SkipReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::OtherTask => "of another task",
            Self::NoGoldAnswer => "with no gold answer",
            Self::DuplicateOptions => "with duplicate options",
            Self::TooFewOptions => "with too few wrong options",
            Self::NegativeQuestion => "with a NOT or EXCEPT question",
            Self::OpenQuestion => "with a question that any true statement answers",
            Self::GoldNamesOptions => "with an answer that refers to other options",
            Self::NoTruthToBorrow => "with too few safe answers to borrow",
            Self::NoSafeSentence => "with no safe sentence in the passage",
            Self::NoEntity => "with no replaceable entity in a wrong option",
            Self::NoWordNet => "for want of WordNet",
            Self::Unanswerable => "with an unanswerable question",
            Self::NotEnglish => "with a question that is not in English",
            Self::NoStatement => "with a question that no rule turns into a statement",
            Self::NoVerb => "with no verb to replace",
            Self::NoOtherVerb => "with no other verb that fits",
            Self::NothingToAlter => "with nothing to alter in the question",
            Self::NoFakeAnswer => "with no safe fake answer",
            Self::GoldInSentence => "with a gold answer in the question",
            Self::NotInSheet => "with no row in the sheet",
            Self::Unreviewed => "unreviewed",
            Self::Rejected => "rejected in review",
            Self::EmptyQuestion => "with a question that has no words",
            Self::GoldRepeatsQuestion => "with a gold node that repeats the question",
            Self::NoLongWord => "with no word long enough to misspell",
            Self::NoSimilarPassage => "with no similar passage that lacks the answer",
            Self::NoLookalike => "with no like node in another document",
            Self::NoSafeLookalike => "with only like nodes that might answer the question",
            Self::UnsupportedLanguage => "in a language other than English or Chinese",
        })
    }
}
