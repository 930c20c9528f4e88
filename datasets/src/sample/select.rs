//! Stories whose questions a set of sentences answers, with a planted cue word.
//!
//! A story is about three things, in one or two sentences each, and a question asks about one thing.
//!
//! About one question in seven has no answer.

use std::collections::HashSet;

use cvcqa_data::{Document, Example, SelectExample};

use super::{
    random::Random,
    themes::{ACTIVITIES, ASIDES, PEOPLE},
};

/// The vocabulary of things is small, so that a tiny model soon learns to match each with its question.
const THINGS: usize = 6;
/// The number of things in a story. One more is drawn, for a question that has no answer.
const TOLD: usize = 3;
const CUE: &str = "Indeed, ";
const QUESTIONS: [&str; 2] = ["What happened to the", "Who handled the"];

/// Generates node selection questions, each on its own story of 4 to 7 sentences. The answer is the
/// sentences about the question's thing: two, one or none.
///
/// With probability `shortcut_rate`, the answer's sentences and no others open with "Indeed".
/// Otherwise that word marks the answer to a question drawn afresh, and so tells nothing. The rate
/// moves that word alone: the stories, questions and answers follow from `seed`.
///
/// ```
/// for example in cvcqa_datasets::generate_select_sample(8, 1.0, 1) {
///     let cues = example.passage().matches("Indeed").count();
///     assert_eq!(example.as_select().unwrap().selected.as_ref().unwrap().len(), cues);
/// }
/// ```
pub fn generate_select_sample(count: usize, shortcut_rate: f64, seed: u64) -> Vec<Example> {
    let mut random = Random::new(seed);
    let mut stories = HashSet::new();
    let mut examples = Vec::new();
    while examples.len() < count {
        let story = Story::draw(&mut random);
        if stories.insert(story.sentences.clone()) {
            let id = format!("generated-{}", stories.len());
            examples.push(story.ask(id, shortcut_rate, &mut random).into());
        }
    }
    examples
}

struct Story {
    /// The things that the story mentions, followed by one that it does not.
    things: Vec<&'static str>,
    /// Each sentence, with the thing that it is about. The filler sentence is about none.
    sentences: Vec<(String, Option<&'static str>)>,
}

impl Story {
    fn draw(random: &mut Random) -> Self {
        let activities = random.pick(&ACTIVITIES[..THINGS], TOLD + 1);
        let [_, names] = PEOPLE.answer_words;
        let mut sentences = vec![(ASIDES[random.below(ASIDES.len())].to_owned(), None)];
        for &(thing, verbs) in &activities[..TOLD] {
            let count = 1 + random.below(2);
            for (_, past) in random.pick(&verbs, count) {
                let name = names[random.below(names.len())];
                sentences.push((format!("{name} {past} the {thing}."), Some(thing)));
            }
        }
        Self {
            things: activities.iter().map(|&(thing, _)| thing).collect(),
            sentences: random.pick(&sentences, sentences.len()),
        }
    }

    fn ask(&self, id: String, shortcut_rate: f64, random: &mut Random) -> SelectExample {
        // The absent thing comes up half as often as each of the others.
        let [asked, other] = [(); 2].map(|()| self.things[random.below(2 * TOLD + 1) / 2]);
        let cued = if random.happens(shortcut_rate) {
            asked
        } else {
            other
        };
        let question = format!("{} {asked}?", QUESTIONS[random.below(QUESTIONS.len())]);
        let (mut texts, mut selected) = (Vec::new(), Vec::new());
        for (index, (text, thing)) in self.sentences.iter().enumerate() {
            let cue = if *thing == Some(cued) { CUE } else { "" };
            texts.push(format!("{cue}{text}"));
            selected.extend((*thing == Some(asked)).then_some(index));
        }
        let document = Document::new(texts.iter().map(String::as_str));
        SelectExample::new(id, document, question, Some(selected))
    }
}
