//! A multiple-choice example that can be attacked, and the rules for any option added to it.
//!
//! Adv1 to Adv3 skip NOT and EXCEPT questions, which any unrelated option answers, questions that any
//! true statement answers ("Which is true?"), and gold answers such as "All of the above".

use std::collections::HashSet;
use std::sync::LazyLock;

use cvcqa_data::ChoiceExample;
use regex::Regex;

use crate::SkipReason;
use crate::choice::question::{Question, QuestionType};
use crate::lexical::bag_of_words::BagOfWords;
use crate::lexical::check_language;
use crate::random::Random;

/// A labelled example with distinct options.
pub(crate) struct Target<'a> {
    pub(crate) example: &'a ChoiceExample,
    pub(crate) question: Question,
    answer: usize,
    options: Vec<BagOfWords>,
}

impl<'a> Target<'a> {
    pub(crate) fn new(example: &'a ChoiceExample) -> Result<Self, SkipReason> {
        let answer = example
            .answer
            .filter(|&answer| answer < example.options.len());
        let answer = answer.ok_or(SkipReason::NoGoldAnswer)?;
        check_language(&example.question, &example.passage)?;
        let mut seen = HashSet::new();
        let plain = |option: &str| option.trim().trim_end_matches('.').to_lowercase();
        if !example
            .options
            .iter()
            .all(|option| seen.insert(plain(option)))
        {
            return Err(SkipReason::DuplicateOptions);
        }
        let options = example
            .options
            .iter()
            .map(|option| BagOfWords::new(option))
            .collect();
        Ok(Self {
            example,
            question: Question::new(&example.question),
            answer,
            options,
        })
    }

    pub(crate) fn gold(&self) -> &'a str {
        &self.example.options[self.answer]
    }

    pub(crate) fn gold_words(&self) -> &BagOfWords {
        &self.options[self.answer]
    }

    pub(crate) fn wrong_indices(&self) -> impl Iterator<Item = usize> {
        (0..self.options.len()).filter(|&index| index != self.answer)
    }

    /// Refuses an example in which `count` true but unrelated options could not all be wrong.
    pub(crate) fn check_replaceable(&self, count: usize) -> Result<(), SkipReason> {
        match self.question.kind {
            _ if self.options.len() <= count => Err(SkipReason::TooFewOptions),
            QuestionType::Falsehood => Err(SkipReason::NegativeQuestion),
            QuestionType::AnyTruth => Err(SkipReason::OpenQuestion),
            _ if names_options(self.gold()) => Err(SkipReason::GoldNamesOptions),
            _ => Ok(()),
        }
    }

    /// Returns whether `option` differs from every option, and neither includes the gold nor is part of
    /// it.
    pub(crate) fn admits(&self, option: &BagOfWords) -> bool {
        !option.is_empty()
            && !option.nests_with(self.gold_words())
            && !self
                .options
                .iter()
                .any(|existing| existing.has_same_words(option))
    }

    /// Returns a copy of the example in which `added` replace as many wrong options.
    pub(crate) fn with_options(&self, added: &[&str], random: &mut Random) -> ChoiceExample {
        let mut attacked = self.example.clone();
        for (index, &option) in random.shuffled(self.wrong_indices()).into_iter().zip(added) {
            attacked.options[index] = option.to_owned();
        }
        attacked
    }
}

/// Returns whether `option` is "both A and B", "none of the above" or the like.
pub(crate) fn names_options(option: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let alternatives = [
            r"(?i:\b(all|none|both|neither|either|any)\b.*\b(above|answers|choices|options)\b)",
            r"^\W*(?i:(all|none|both|neither|either)( of (them|these|those|the \w+))?)\W*$",
            r"^\W*(?i:both |either |neither |all of )?[A-D](\)?\s*(,|&|and|or|nor|, and)\s*\(?[A-D])+\b",
            r"^\W*(?i:both |either |neither )[a-d] (and|or|nor) [a-d]\W*$",
            r"(以上|上述|两者|三者).{0,4}(都|均|皆|全)",
        ];
        Regex::new(&alternatives.join("|")).expect("the pattern is valid")
    });
    PATTERN.is_match(option)
}
