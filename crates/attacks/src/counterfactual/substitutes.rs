//! Words and answers of other training examples, by kind.

use std::collections::HashMap;

use cvcqa_data::Example;
use cvcqa_data::text::Part;

use super::restatement::{TaggedQuestion, Word};
use crate::lexical::Keywords;
use crate::lexical::bag_of_words::MAX_ADDED_BYTES;
use crate::random::Random;
use crate::span::gold_in;

/// This many draws are made from one pool before a wider pool is tried.
const TRIES: usize = 12;
/// How far from an example's own words a substitute on the same topic is looked for.
const NEIGHBOURS: usize = 40;
/// One word is always swapped. Each other candidate is with this probability.
const FURTHER_SWAP: f64 = 0.4;

/// What a word looks like. A substitute of another shape would give itself away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Year,
    Number,
    Name,
    Ending(&'static str),
}

impl Shape {
    fn of(text: &str) -> Self {
        if text.len() == 4 && text.parse::<u32>().is_ok() {
            Self::Year
        } else if text.contains(|character: char| character.is_ascii_digit()) {
            Self::Number
        } else if text.starts_with(char::is_uppercase) {
            Self::Name
        } else {
            let mut endings = ["ing", "est", "ed", "ly", "s"].into_iter();
            Self::Ending(endings.find(|ending| text.ends_with(ending)).unwrap_or(""))
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Kind {
    /// A word, optionally narrowed down by its part of speech and its shape.
    Word(Part, Option<(&'static str, Shape)>),
    /// An answer, optionally narrowed down by its question word and its shape.
    Answer(Option<String>, Option<Shape>),
}

impl Kind {
    /// Returns the pools that `word` belongs to, the narrowest first.
    fn of_word(word: &Word) -> [Self; 2] {
        [Some((word.tag, Shape::of(&word.text))), None].map(|form| Self::Word(word.part, form))
    }

    fn of_answer(question: &TaggedQuestion, answer: Option<&str>) -> [Self; 3] {
        let asked = Some(question.asked());
        [
            Self::Answer(asked.clone(), answer.map(Shape::of)),
            Self::Answer(asked, None),
            Self::Answer(None, None),
        ]
    }
}

/// Each pool holds texts with the index of their example, in the order of the data.
#[derive(Debug)]
pub(super) struct Substitutes(HashMap<Kind, Vec<(usize, String)>>);

impl Substitutes {
    pub(super) fn new(examples: &[Example], questions: &[TaggedQuestion]) -> Self {
        let mut pools = HashMap::<_, Vec<_>>::new();
        for (index, (example, question)) in examples.iter().zip(questions).enumerate() {
            let mut add =
                |kind, text: &str| pools.entry(kind).or_default().push((index, text.into()));
            for word in swappable(question).map(|at| &question.words[at]) {
                Kind::of_word(word)
                    .into_iter()
                    .for_each(|kind| add(kind, &word.text));
            }
            let answer = example
                .as_span()
                .and_then(|span| span.answers.as_ref()?.first());
            let answer = answer.map(|gold| gold.text.trim());
            if let Some(answer) = answer.filter(|text| (1..=MAX_ADDED_BYTES).contains(&text.len()))
            {
                for kind in Kind::of_answer(question, Some(answer)) {
                    add(kind, answer);
                }
            }
        }
        Self(pools)
    }

    /// Returns the question of the example at `index`, with some of its entities or some of its verbs
    /// swapped. Words that `evidence` has too are swapped if there are any, since a sentence that
    /// lacks only those resembles the question at least as much as the evidence does.
    pub(super) fn swap_words(
        &self,
        index: usize,
        question: &TaggedQuestion,
        evidence: &str,
        random: &mut Random,
    ) -> Option<TaggedQuestion> {
        let (asked, evidence) = (Keywords::new(&question.text()), Keywords::new(evidence));
        let is_new = |text: &str| {
            let own = Keywords::new(text);
            !own.is_empty() && own.shared(&asked) == 0 && own.shared(&evidence) == 0
        };
        for part in random.shuffled([Part::Entity, Part::Verb]) {
            let all =
                Vec::from_iter(swappable(question).filter(|&at| question.words[at].part == part));
            let mut shared = all.clone();
            shared.retain(|&at| Keywords::new(&question.words[at].text).shared(&evidence) > 0);
            let (mut swapped, mut has_changed) = (question.clone(), false);
            for at in random.shuffled(if shared.is_empty() { all } else { shared }) {
                if has_changed && !random.chance(FURTHER_SWAP) {
                    continue;
                }
                // Words on the same topic are harder to tell from the right one.
                let near = random.chance(0.5).then_some(index);
                if let Some(text) =
                    self.draw(&Kind::of_word(&question.words[at]), near, is_new, random)
                {
                    swapped.words[at].text = text.into();
                    has_changed = true;
                }
            }
            if has_changed {
                return Some(swapped);
            }
        }
        None
    }

    /// Returns another question's answer that has the type of the first gold answer and matches none.
    pub(super) fn false_answer(
        &self,
        question: &TaggedQuestion,
        golds: &[&str],
        random: &mut Random,
    ) -> Option<&str> {
        let gold_words = Keywords::new(&golds.join(" "));
        let is_unlike = |text: &str| {
            Keywords::new(text).shared(&gold_words) == 0 && gold_in(text, golds).is_none()
        };
        self.draw(
            &Kind::of_answer(question, golds.first().copied()),
            None,
            is_unlike,
            random,
        )
    }

    /// Returns an entity of any question, to stand for an answer in data that has no short answers.
    pub(super) fn any_entity(&self, random: &mut Random) -> Option<&str> {
        self.draw(&[Kind::Word(Part::Entity, None)], None, |_| true, random)
    }

    fn draw(
        &self,
        kinds: &[Kind],
        near: Option<usize>,
        is_fit: impl Fn(&str) -> bool,
        random: &mut Random,
    ) -> Option<&str> {
        for pool in kinds.iter().filter_map(|kind| self.0.get(kind)) {
            let nearby = near.map(|index| {
                let own = pool.partition_point(|&(example, _)| example < index);
                &pool[own.saturating_sub(NEIGHBOURS)..pool.len().min(own + NEIGHBOURS)]
            });
            for pool in nearby.into_iter().chain([&pool[..]]) {
                let mut texts = random.some_of(pool, TRIES).into_iter();
                if let Some((_, text)) = texts.find(|(_, text)| is_fit(text)) {
                    return Some(text);
                }
            }
        }
        None
    }
}

/// Returns the indices of the entities and verbs, without the words that make it a question.
fn swappable(question: &TaggedQuestion) -> impl Iterator<Item = usize> {
    (0..question.words.len()).filter(|at| {
        let word = &question.words[*at];
        word.part != Part::Stop
            && !word.is_question_word()
            && !question.gap.contains(at)
            && word.tag != "MD"
            && !word.text.contains(['\'', '’'])
            && !Keywords::new(&word.text).is_empty()
    })
}
