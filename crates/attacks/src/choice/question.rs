//! What a question asks for, judged by its wording.

mod patterns;

use cvcqa_data::text;

use self::patterns::{classify, is_negative};
use crate::lexical::bag_of_words::{Stems, terms};
use crate::lexical::listed;

/// What would answer a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum QuestionType {
    /// Anything false or absent.
    Falsehood,
    /// Any true statement.
    AnyTruth,
    /// A summary, title or purpose.
    Gist,
    /// Somebody's mood or opinion, which many words would describe.
    Feeling,
    /// A paraphrase of what somebody said or thinks.
    Meaning,
    Reason,
    Person,
    Place,
    Time,
    Amount,
    Other,
}

/// A side of a dialogue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Speaker {
    Man,
    Woman,
}

pub(crate) struct Question {
    pub(crate) kind: QuestionType,
    /// The question's content words, without those that only refer to the text, such as "passage".
    pub(crate) topic: Stems,
    /// The first speaker that it names.
    pub(crate) speaker: Option<Speaker>,
}

/// Words about the text and the asking, which say nothing of the topic.
const FRAME_WORDS: &str = "according article author based conversation dialog dialogue first \
    following last likely man might may paragraph paragraphs passage probably second speaker \
    speakers story text third woman would writer";

impl QuestionType {
    /// Returns whether the answer puts into other words what one speaker says.
    pub(crate) fn is_paraphrase(self) -> bool {
        matches!(self, Self::Feeling | Self::Meaning)
    }

    /// Returns whether few things could be the answer, and other kinds of answer plainly are not.
    pub(crate) fn is_narrow(self) -> bool {
        matches!(self, Self::Person | Self::Place | Self::Time | Self::Amount)
    }
}

impl Question {
    pub(crate) fn new(question: &str) -> Self {
        let mut words = Vec::new();
        for (position, part) in question.split('_').enumerate() {
            if position > 0 && words.last().is_none_or(|last| last != "_") {
                words.push("_".to_owned());
            }
            words.extend(terms(part));
        }
        let on_topic = |word: &&str| *word != "_" && !listed(FRAME_WORDS, word);
        let topic = Stems::of_content(words.iter().map(String::as_str).filter(on_topic));
        let speaker = words.iter().find_map(|word| match word.as_str() {
            "man" | "boy" => Some(Speaker::Man),
            "woman" | "girl" => Some(Speaker::Woman),
            _ => None,
        });
        let kind = match classify(&words.join(" "), question) {
            _ if is_negative(question) => QuestionType::Falsehood,
            QuestionType::Gist => QuestionType::Gist,
            QuestionType::Reason => QuestionType::Reason,
            _ if leaves_statement_open(question, &words, &topic) => QuestionType::AnyTruth,
            kind => kind,
        };
        Self {
            kind,
            topic,
            speaker,
        }
    }

    /// Returns whether an answer to `other` may well answer this question too.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (QuestionType::Gist, QuestionType::Gist) => true,
            (QuestionType::Feeling, QuestionType::Feeling) => self.speaker == other.speaker,
            (QuestionType::Reason, QuestionType::Reason) => self.topic.overlap(&other.topic) >= 0.5,
            (own, theirs) if own != theirs && (own.is_narrow() || theirs.is_narrow()) => false,
            _ => self.topic.overlap(&other.topic) > 0.6,
        }
    }
}

/// Returns whether the options supply a whole statement, or all of one but its subject:
/// "According to the passage, _", "The author argues that _", "According to the text, Ann _".
fn leaves_statement_open(question: &str, words: &[String], topic: &Stems) -> bool {
    let [.., last, blank] = words else {
        return topic.is_empty();
    };
    let is_name = |word: &str| word.starts_with(char::is_uppercase);
    let ends_with_name = || {
        text::words(question)
            .pop()
            .is_some_and(|word| is_name(&question[word]))
    };
    blank == "_"
        && match last.as_str() {
            "that" => topic.len() <= 1 || words.iter().any(|word| word == "opinion"),
            "passage" | "text" | "article" | "story" | "author" | "writer" => topic.is_empty(),
            _ => words[0] == "according" && ends_with_name(),
        }
}
