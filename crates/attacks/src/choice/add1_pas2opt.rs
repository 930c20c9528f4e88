//! Add1Pas2Opt (Adv3): a wrong option becomes a sentence of the passage.
//!
//! Every sentence is true, so the danger is one that gives the gold answer in other words. Those
//! lie where the question points: near its words, and in the mouth of the speaker that it names.
//!
//! The sentence must share only stop words with the gold, comparing stems (`walks` matches `walked`,
//! and `two` matches `2`). For a question on the main idea, the first and last two sentences are
//! avoided too.

use cvcqa_data::{ChoiceExample, text};

use crate::SkipReason;
use crate::choice::question::{QuestionType, Speaker};
use crate::choice::target::{Target, names_options};
use crate::lexical::bag_of_words::{BagOfWords, MAX_ADDED_BYTES};
use crate::random::Random;

/// Shorter sentences ("Yes.", "Thank you.") distract nobody, and may pass for a reply.
const MIN_WORDS: usize = 3;
/// In a dialogue of at most this many sentences, all that a speaker says may be relevant.
const SHORT_DIALOGUE: usize = 8;

/// The sentences of one passage.
pub(crate) struct SentencePool<'a>(Vec<Sentence<'a>>);

struct Sentence<'a> {
    /// The sentence without the speaker's label.
    text: &'a str,
    words: BagOfWords,
    speaker: Option<Speaker>,
    can_be_option: bool,
}

/// How likely a sentence is to answer the question.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    Remote,
    /// Such a sentence is used only if no sentence is safer.
    Slight,
    TooHigh,
}

impl<'a> SentencePool<'a> {
    pub(crate) fn new(passage: &'a str) -> Self {
        let is_dialogue = split_label(passage.trim_start()).is_some();
        let mut speaker = None;
        let sentences = text::sentences(passage).into_iter().map(|range| {
            let mut text = &passage[range];
            if let Some((label, speech)) = split_label(text).filter(|_| is_dialogue) {
                (speaker, text) = (speaker_of(label), speech);
            }
            Sentence::new(text, speaker)
        });
        Self(sentences.collect())
    }

    /// Replaces one wrong option of `target`.
    pub(crate) fn attack(
        &self,
        target: &Target,
        random: &mut Random,
    ) -> Result<ChoiceExample, SkipReason> {
        target.check_replaceable(1)?;
        let evidence = self.evidence(target);
        let risks: Vec<_> = (0..self.0.len())
            .map(|position| self.risk(position, target, &evidence))
            .collect();
        let least = risks.iter().min().filter(|&&risk| risk < Risk::TooHigh);
        let safest: Vec<_> = self
            .0
            .iter()
            .zip(&risks)
            .filter(|(_, risk)| Some(*risk) == least)
            .collect();
        let (sentence, _) = random.choose(&safest).ok_or(SkipReason::NoSafeSentence)?;
        let option = sentence
            .text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        Ok(target.with_options(&[&option], random))
    }

    /// Marks the sentences that have the most words of the question and the gold option.
    fn evidence(&self, target: &Target) -> Vec<bool> {
        let relevance = |sentence: &Sentence| {
            let words = &sentence.words.content;
            words.shared(&target.gold_words().content) + words.shared(&target.question.topic)
        };
        let relevances: Vec<_> = self.0.iter().map(relevance).collect();
        let highest = relevances.iter().copied().max().unwrap_or(0).max(1);
        relevances
            .into_iter()
            .map(|relevance| relevance == highest)
            .collect()
    }

    fn risk(&self, position: usize, target: &Target, evidence: &[bool]) -> Risk {
        let (question, gold) = (&target.question, &target.gold_words().content);
        let sentence = &self.0[position];
        let words = &sentence.words.content;
        if !sentence.can_be_option || words.shared(gold) > 0 || !target.admits(&sentence.words) {
            return Risk::TooHigh;
        }

        let count = self.0.len();
        let beside_evidence = evidence[position.saturating_sub(2)..count.min(position + 2)]
            .contains(&true)
            || (position > 0
                && sentence.points_back()
                && self.0[position - 1].words.content.shared(gold) > 0);
        let is_other_speaker =
            (sentence.speaker.zip(question.speaker)).is_some_and(|(own, named)| own != named);
        let is_paraphrased = sentence.speaker.is_some()
            && !is_other_speaker
            && (question.kind.is_paraphrase() || count <= SHORT_DIALOGUE);
        let sums_up =
            question.kind == QuestionType::Gist && (position < 2 || position + 2 >= count);
        let is_pointed_at = beside_evidence || is_paraphrased || sums_up;

        let on_topic = words.shared(&question.topic);
        let echoes_question =
            evidence[position] || (on_topic > 0 && 2 * on_topic >= question.topic.len());
        let is_wrong_kind =
            question.kind.is_narrow() || (is_other_speaker && question.kind.is_paraphrase());
        if !is_pointed_at && on_topic == 0 {
            Risk::Remote
        } else if sentence.asks_something()
            || (!echoes_question && (is_wrong_kind || !is_pointed_at))
        {
            Risk::Slight
        } else {
            Risk::TooHigh
        }
    }
}

impl<'a> Sentence<'a> {
    fn new(text: &'a str, speaker: Option<Speaker>) -> Self {
        // A sentence from a longer quotation has one of its marks only.
        let has_lone_quote = text.matches('"').count() == 1;
        let text = if has_lone_quote {
            text.trim_matches('"')
        } else {
            text
        };
        let words = BagOfWords::new(text);
        let can_be_option = text.len() <= MAX_ADDED_BYTES
            && text::words(text).len() >= MIN_WORDS
            && !words.content.is_empty()
            && !text.contains('_')
            && !names_options(text);
        Self {
            text,
            words,
            speaker,
            can_be_option,
        }
    }

    /// Returns whether a pronoun may carry the last sentence's words into this one.
    fn points_back(&self) -> bool {
        let first_word = self.text.split([' ', '\'']).next();
        matches!(
            first_word,
            Some("It" | "They" | "This" | "That" | "These" | "So")
        )
    }

    /// Returns whether it is a real question, which states nothing, unlike "Why not walk?".
    fn asks_something(&self) -> bool {
        let openings = [
            "What", "Where", "When", "Who", "Which", "How", "Do ", "Did ", "Does ", "Is ", "Are ",
            "Have you",
        ];
        self.text.ends_with('?')
            && openings
                .iter()
                .any(|opening| self.text.starts_with(opening))
            && !self.text.contains(" about ")
    }
}

/// Splits `W: Hello.` or `Young Girl: Hello.` into who speaks and what is said.
fn split_label(sentence: &str) -> Option<(&str, &str)> {
    let (label, speech) = sentence.split_once(':')?;
    let is_name = |word: &str| {
        word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphanumeric)
    };
    let is_label = label.split(' ').count() <= 2 && label.split(' ').all(is_name);
    is_label.then(|| (label, speech.trim_start()))
}

fn speaker_of(label: &str) -> Option<Speaker> {
    match label {
        "M" | "Man" | "Boy" => Some(Speaker::Man),
        "W" | "F" | "Woman" | "Girl" => Some(Speaker::Woman),
        _ => None,
    }
}
