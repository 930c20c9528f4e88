//! A question as a statement, with an answer in place of its question word.
//!
//! The result is often ungrammatical. That does no harm, because training shows such sentences as
//! right answers too.

use std::ops::Range;

use cvcqa_data::text::{Part, Partition, Tagger};

use crate::lexical::replacements::capitalised;
use crate::random::Random;

const QUESTION_WORDS: [&str; 9] = [
    "who", "whom", "whose", "what", "which", "when", "where", "why", "how",
];
const FORMS_OF_DO: [&str; 3] = ["do", "does", "did"];
const OTHER_AUXILIARIES: [&str; 11] = [
    "is", "are", "was", "were", "has", "have", "had", "can", "could", "will", "would",
];
/// How many words may stand between the question word and an auxiliary that belongs to it.
const AUXILIARY_REACH: usize = 4;

/// A question's words, each with its part in the partition.
#[derive(Debug, Clone, Default)]
pub(crate) struct TaggedQuestion {
    pub(super) words: Vec<Word>,
    /// The words that the answer replaces, such as "how many". Empty, at the end, if there are none.
    pub(super) gap: Range<usize>,
}

#[derive(Debug, Clone)]
pub(super) struct Word {
    pub(super) text: String,
    pub(super) part: Part,
    /// The word's Penn Treebank tag.
    pub(super) tag: &'static str,
    follows_space: bool,
}

impl Word {
    fn is_among(&self, words: &[&str]) -> bool {
        words
            .iter()
            .any(|word| self.text.eq_ignore_ascii_case(word))
    }

    pub(super) fn is_question_word(&self) -> bool {
        self.is_among(&QUESTION_WORDS)
            || (!self.text.is_ascii() && matches!(self.tag, "WP" | "WRB"))
    }

    fn is_auxiliary(&self) -> bool {
        self.is_among(&FORMS_OF_DO) || self.is_among(&OTHER_AUXILIARIES)
    }

    fn spaced(&self) -> Self {
        Self {
            follows_space: true,
            ..self.clone()
        }
    }
}

impl TaggedQuestion {
    pub(crate) fn new(question: &str, tagger: &dyn Tagger) -> Self {
        let partition = Partition::new(question, tagger);
        let word =
            |((text, bytes, part), token): ((&str, Range<usize>, _), cvcqa_data::text::Token)| {
                Word {
                    text: text.into(),
                    part,
                    tag: token.tag,
                    follows_space: question[..bytes.start].ends_with(char::is_whitespace),
                }
            };
        let words: Vec<_> = partition
            .parts()
            .zip(tagger.tag(question))
            .map(word)
            .collect();
        Self {
            gap: gap_in(&words),
            words,
        }
    }

    /// Returns the words that the answer replaces, in lower case.
    pub(super) fn asked(&self) -> String {
        joined(&self.words[self.gap.clone()]).to_lowercase()
    }

    pub(super) fn text(&self) -> String {
        joined(&self.words)
    }

    /// Returns a sentence that gives `answer` to the question, and the byte at which the answer starts.
    pub(crate) fn restated(&self, answer: &str, random: &mut Random) -> (String, usize) {
        let (before, after) = self.around_answer(random);
        let is_chinese =
            self.words.iter().all(|word| !word.follows_space) && !self.text().is_ascii();
        let space = if is_chinese { "" } else { " " };
        let mut sentence = capitalised(&joined(&before));
        if !sentence.is_empty() {
            sentence += space;
        }
        let start = sentence.len();
        sentence += answer;
        if after.first().is_some_and(|word| word.follows_space) {
            sentence += " ";
        }
        sentence += &joined(&after);
        if !sentence.ends_with(['.', '。']) {
            sentence += if is_chinese { "。" } else { "." };
        }
        (sentence, start)
    }

    /// Returns the words before the answer and after it.
    fn around_answer(&self, random: &mut Random) -> (Vec<Word>, Vec<Word>) {
        let words = without_final_marks(&self.words);
        let gap = self.gap.start.min(words.len())..self.gap.end.min(words.len());
        let (lead, asked, rest) = (&words[..gap.start], &words[gap.clone()], &words[gap.end..]);
        let asks = |words: &[&str]| asked.len() == 1 && asked[0].is_among(words);
        let auxiliary = rest
            .iter()
            .take(AUXILIARY_REACH + 1)
            .position(Word::is_auxiliary);
        // Only a question that opens with its question word, or with "in which", is inverted.
        let Some(auxiliary) = auxiliary.filter(|&at| lead.len() <= 2 && at + 1 < rest.len()) else {
            return (lead.into(), rest.into());
        };
        let (topic, verb, clause) = (&rest[..auxiliary], &rest[auxiliary], &rest[auxiliary + 1..]);
        // "Which city" names the kind of answer, and a statement may leave that out.
        let topic = if asks(&["what", "which"]) && random.chance(0.5) {
            &[]
        } else {
            topic
        };
        let is_do = verb.is_among(&FORMS_OF_DO);
        let is_subject = clause[0].tag.starts_with("VB") || clause[0].tag == "IN";
        let is_adverbial = asks(&["when", "where", "why"]) || !lead.is_empty();
        if !is_do && !is_adverbial && (is_subject || random.chance(0.5)) {
            return (lead.into(), [topic, &rest[auxiliary..]].concat());
        }

        let mut before = clause.to_vec();
        if !is_do {
            let main_verb = clause
                .iter()
                .skip(1)
                .position(|word| word.tag.starts_with("VB"));
            before.insert(main_verb.map_or(clause.len(), |at| at + 1), verb.spaced());
        }
        let lower_case = |word: &Word| Word {
            text: word.text.to_lowercase(),
            ..word.spaced()
        };
        before.extend(lead.iter().map(lower_case));
        if lead.is_empty() && asks(&["when", "where"]) && random.chance(0.7) {
            before.push(Word {
                text: "in".into(),
                ..verb.spaced()
            });
        }
        (before, topic.into())
    }
}

fn gap_in(words: &[Word]) -> Range<usize> {
    let mut places = (0..words.len()).filter(|&at| words[at].is_question_word());
    let Some(first) = places.next() else {
        return words.len()..words.len();
    };
    // In "When it rained, who left?", the first opens a clause.
    let opens_clause = words[first].is_among(&["when", "where"])
        && !words.get(first + 1).is_some_and(Word::is_auxiliary);
    let at = places.next().filter(|_| opens_clause).unwrap_or(first);
    let has_degree = words[at].is_among(&["how"])
        && words
            .get(at + 1)
            .is_some_and(|next| next.is_among(&["many", "much", "long", "often", "far"]));
    at..at + 1 + usize::from(has_degree)
}

fn without_final_marks(words: &[Word]) -> &[Word] {
    let is_word = |word: &Word| !word.is_among(&["?", "？", ".", "。", "吗", "呢"]);
    &words[..words.iter().rposition(is_word).map_or(0, |last| last + 1)]
}

fn joined(words: &[Word]) -> String {
    let mut text = String::new();
    for word in words {
        if word.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &word.text;
    }
    text
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use cvcqa_data::text::BuiltInTagger;

    use super::*;

    #[test]
    fn the_answer_takes_the_place_of_the_question_word() {
        let cases: [(&str, &[&str]); 8] = [
            ("Who painted the mill?", &["X painted the mill."]),
            ("How many goats did Ada sell?", &["Ada sell X goats."]),
            (
                "When was the mill built?",
                &["The mill was built X.", "The mill was built in X."],
            ),
            (
                "In which year did Ada leave?",
                &["Ada leave in X year.", "Ada leave in X."],
            ),
            (
                "What is the goat's name?",
                &["The goat's name is X.", "X is the goat's name."],
            ),
            ("When it rained, who left?", &["When it rained, X left."]),
            ("Name the oldest goat.", &["Name the oldest goat X."]),
            ("谁修好了水车？", &["X修好了水车。"]),
        ];
        for (question, expected) in cases {
            let question = TaggedQuestion::new(question, &BuiltInTagger::new());
            let sentences = (0..40).map(|seed| {
                let (sentence, start) =
                    question.restated("X", &mut Random::for_purpose(seed, "", ""));
                assert!(sentence[start..].starts_with('X'));
                sentence
            });
            assert_eq!(Vec::from_iter(BTreeSet::from_iter(sentences)), expected);
        }
    }
}
