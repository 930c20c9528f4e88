//! Which variables of an example a branch sees.

use std::{fmt, str::FromStr};

use cvcqa_data::Task;
use cvcqa_data::text::Part;
use serde::{Deserialize, Serialize};

use super::profile::TaskProfile;
use crate::Error;

/// A view of an example in which some variables are muted, that is, deleted from the input.
///
/// It is written as what it mutes, joined by `+`: `passage`, `question`, the question's parts
/// `entities`, `verbs` and `stop-words`, a pair's `premise`, `hypothesis` and `unshared`
/// tokens, or `nothing`. The paper's letters are read too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct View {
    /// A bit mask of the muted variables: the passage, the question's three parts and a pair's three.
    muted: u8,
}

/// The whole question comes before its parts, so that it is written as one.
const NAMES: [(&str, &str, View); 8] = [
    ("passage", "p", View::NO_PASSAGE),
    ("question", "q", View::NO_QUESTION),
    ("entities", "e", View::NO_ENTITIES),
    ("verbs", "v", View::NO_VERBS),
    ("stop-words", "s", View::NO_STOP_WORDS),
    ("premise", "premise", View::NO_PREMISE),
    ("hypothesis", "h", View::NO_HYPOTHESIS),
    ("unshared", "u", View::OVERLAP_ONLY),
];

impl View {
    /// The view that mutes nothing.
    pub const FULL: Self = Self { muted: 0 };
    /// The view that mutes the passage.
    pub const NO_PASSAGE: Self = Self { muted: 1 };
    /// The view that mutes the question's entities and nouns: the paper's E.
    pub const NO_ENTITIES: Self = Self { muted: 2 };
    /// The view that mutes the question's verbs and other content words: the paper's V.
    pub const NO_VERBS: Self = Self { muted: 4 };
    /// The view that mutes the question's stop words and punctuation: the paper's S.
    pub const NO_STOP_WORDS: Self = Self { muted: 8 };
    /// The view that mutes the whole question.
    pub const NO_QUESTION: Self = Self::NO_ENTITIES
        .and(Self::NO_VERBS)
        .and(Self::NO_STOP_WORDS);
    /// The view that mutes the passage and the question, leaving only the options.
    pub const OPTIONS_ONLY: Self = Self::NO_PASSAGE.and(Self::NO_QUESTION);
    /// The view that mutes a pair's premise, leaving only the hypothesis.
    pub const NO_PREMISE: Self = Self { muted: 16 };
    /// The view that mutes a pair's hypothesis, leaving only the premise.
    pub const NO_HYPOTHESIS: Self = Self { muted: 32 };
    /// The view that keeps only the tokens that both texts of a pair share.
    pub const OVERLAP_ONLY: Self = Self { muted: 64 };
    pub(super) const NO_PAIR: Self = Self::NO_PREMISE
        .and(Self::NO_HYPOTHESIS)
        .and(Self::OVERLAP_ONLY);

    /// Returns the view that mutes everything that either view mutes.
    pub const fn and(self, other: Self) -> Self {
        Self {
            muted: self.muted | other.muted,
        }
    }

    /// Returns the task's views from the CVC paper's Table 6 or 7.
    pub fn for_audit(task: Task) -> Vec<Self> {
        TaskProfile::of(task).table_views.to_vec()
    }

    /// Describes what the view mutes, as a phrase that can follow "without" in a sentence.
    pub fn in_words(self) -> String {
        match self {
            Self::OVERLAP_ONLY => "the words that its two texts do not share".into(),
            _ if self.divides_question() => format!("the question's {self}"),
            _ => format!("the {self}"),
        }
        .replace('+', " and ")
        .replace('-', " ")
    }

    /// Returns whether this view mutes everything that `other` mutes.
    pub(crate) fn covers(self, other: Self) -> bool {
        self.and(other) == self
    }

    pub(crate) fn mutes(self, part: Part) -> bool {
        self.covers(match part {
            Part::Entity => Self::NO_ENTITIES,
            Part::Verb => Self::NO_VERBS,
            Part::Stop => Self::NO_STOP_WORDS,
        })
    }

    /// Returns whether this view mutes some parts of the question, but not all of them.
    pub(crate) fn divides_question(&self) -> bool {
        !self.covers(Self::NO_QUESTION) && self.muted & Self::NO_QUESTION.muted != 0
    }

    pub(crate) fn check(self, task: Task) -> Result<(), Error> {
        match (TaskProfile::of(task).refuse_view)(self) {
            Some(cause) => Err(Error::Setting(format!(
                "cannot mute {self} for the task {task}: {cause}"
            ))),
            None => Ok(()),
        }
    }
}

impl fmt::Display for View {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (mut names, mut written) = (Vec::new(), Self::FULL);
        for (name, _, view) in NAMES {
            if self.covers(view) && !written.covers(view) {
                names.push(name);
                written = written.and(view);
            }
        }
        formatter.pad(&if names.is_empty() {
            "nothing".into()
        } else {
            names.join("+")
        })
    }
}

impl FromStr for View {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.split('+').try_fold(Self::FULL, |view, given| {
            let given = given.trim().to_lowercase();
            match NAMES
                .iter()
                .find(|(name, letter, _)| [*name, *letter].contains(&&*given))
            {
                Some(&(.., named)) => Ok(view.and(named)),
                None if ["nothing", "none"].contains(&&*given) => Ok(view),
                None => Err(Error::Setting(format!(
                    "cannot mute {given:?}: give passage, question, entities, verbs, stop-words, \
                     premise, hypothesis or unshared, or several joined by +"
                ))),
            }
        })
    }
}

impl TryFrom<String> for View {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<View> for String {
    fn from(view: View) -> Self {
        view.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_view_reads_back_as_it_is_written() {
        for view in (0..128).map(|muted| View { muted }) {
            assert_eq!(view.to_string().parse::<View>().unwrap(), view);
        }
        assert_eq!(
            "S+e+V+p".parse::<View>().unwrap().to_string(),
            "passage+question"
        );
    }
}
