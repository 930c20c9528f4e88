//! Stories whose questions a piece of the story answers.
//!
//! A story has two pairs of facts. The facts of a pair take the same kind of answer, so the
//! question word alone leaves two candidates. In a twinned pair, only the verb tells them apart.

use std::collections::HashSet;

use cvcqa_data::{Example, GoldSpan, SpanExample};

use super::{
    FACTS,
    random::Random,
    themes::{ACTIVITIES, ASIDES, DAYS, NUMBERS, PEOPLE, PLACES, Verb},
};

/// The share of pairs whose facts have the same entities.
const SAME_ENTITIES_RATE: f64 = 0.4;

/// Generates span questions, four on each story. All have an answer, and `seed` fixes them.
///
/// About two stories in three hold a pair of sentences that share a question's entities and differ
/// in the verb, so a reader must attend to both.
///
/// ```
/// for example in cvcqa_datasets::generate_span_sample(8, 1) {
///     assert_eq!(example.as_span().unwrap().answer_ranges().count(), 1);
/// }
/// ```
pub fn generate_span_sample(count: usize, seed: u64) -> Vec<Example> {
    let mut random = Random::new(seed);
    let mut passages = HashSet::new();
    let mut examples = Vec::new();
    while examples.len() < count {
        let facts = draw_facts(&mut random);
        let (passage, answers) = tell(&facts, &mut random);
        if !passages.insert(passage.clone()) {
            continue;
        }
        let order = random.pick(&[0, 1, 2, 3], FACTS);
        for (number, fact) in (1..).zip(order) {
            let id = format!("generated-{}-q{number}", passages.len());
            let gold = Some(vec![answers[fact].clone()]);
            examples.push(SpanExample::new(id, &passage, &facts[fact].question, gold).into());
        }
    }
    examples.truncate(count);
    examples
}

/// A sentence in three pieces, and the question that asks for the middle one.
#[derive(Clone)]
struct Fact {
    before: String,
    answer: String,
    after: String,
    question: String,
}

#[derive(Clone, Copy)]
enum Kind {
    Who,
    Where,
    When,
    HowMany,
}

/// The facts of one story, in the order that they are told.
fn draw_facts(random: &mut Random) -> Vec<Fact> {
    let kinds = random.pick(
        &[Kind::Who, Kind::Where, Kind::When, Kind::HowMany],
        FACTS / 2,
    );
    let [_, names] = PEOPLE.answer_words;
    let names = random.pick(names, FACTS);
    let activities = random.pick(ACTIVITIES, FACTS);

    let mut facts = Vec::new();
    for (kind, first) in kinds.into_iter().zip([0, 2]) {
        let answers = kind.draw_answers(&names[first..first + 2], random);
        let has_same_entities = random.happens(SAME_ENTITIES_RATE);
        let first_verb = random.below(2);
        for (place, answer) in answers.into_iter().enumerate() {
            let entities = if has_same_entities {
                first
            } else {
                first + place
            };
            let (thing, verbs) = activities[entities];
            facts.push(kind.state(names[entities], verbs[first_verb ^ place], thing, answer));
        }
    }
    random.pick(&facts, FACTS)
}

/// The story with an aside somewhere in it, and where each fact's answer stands.
fn tell(facts: &[Fact], random: &mut Random) -> (String, Vec<GoldSpan>) {
    let aside = ASIDES[random.below(ASIDES.len())];
    let mut sentences: Vec<_> = facts.iter().map(Some).collect();
    sentences.insert(random.below(FACTS + 1), None);

    let (mut passage, mut answers) = (String::new(), Vec::new());
    for sentence in sentences {
        if !passage.is_empty() {
            passage.push(' ');
        }
        let Some(fact) = sentence else {
            passage.push_str(aside);
            continue;
        };
        passage.push_str(&fact.before);
        answers.push(GoldSpan::new(&fact.answer, Some(passage.len())));
        passage.push_str(&fact.answer);
        passage.push_str(&fact.after);
    }
    (passage, answers)
}

impl Kind {
    /// Two answers that share no word.
    fn draw_answers(self, names: &[&str], random: &mut Random) -> Vec<String> {
        let lists = match self {
            Self::Who => &[names][..],
            Self::Where => &PLACES.answer_words,
            Self::When => &DAYS.answer_words,
            Self::HowMany => &NUMBERS.answer_words[..1],
        };
        let words: Vec<_> = lists.iter().map(|list| random.pick(list, 2)).collect();
        let answer = |place: usize| {
            words
                .iter()
                .map(|pair| pair[place])
                .collect::<Vec<_>>()
                .join(" ")
        };
        vec![answer(0), answer(1)]
    }

    fn state(self, name: &str, (verb, past): Verb, thing: &str, answer: String) -> Fact {
        let (before, after, question) = match self {
            Self::Who => (
                String::new(),
                format!(" {past} the {thing}."),
                format!("Who {past} the {thing}?"),
            ),
            Self::Where => (
                format!("{name} {past} the {thing} at "),
                ".".to_owned(),
                format!("Where did {name} {verb} the {thing}?"),
            ),
            Self::When => (
                format!("{name} {past} the {thing} on "),
                ".".to_owned(),
                format!("When did {name} {verb} the {thing}?"),
            ),
            Self::HowMany => (
                format!("{name} {past} "),
                format!(" {thing}s."),
                format!("How many {thing}s did {name} {verb}?"),
            ),
        };
        Fact {
            before,
            answer,
            after,
            question,
        }
    }
}
