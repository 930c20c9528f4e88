//! Multiple-choice stories with a planted word-overlap shortcut.
//!
//! A story states four facts of one kind, such as who did four chores, and has a question on each.
//! All the options are of that kind too, so none can be ruled out without the story.
//!
//! No story is in two splits, but all splits use the same 40 sentence patterns. Without the shortcut,
//! the options already hold every answer that Adv1 and Adv2 could borrow, so those attacks add nothing.

use std::collections::HashSet;

use cvcqa_data::{ChoiceExample, Example};

use super::{
    FACTS,
    random::Random,
    themes::{ASIDES, Fact, THEMES},
};

/// Generates multiple-choice questions, four on each story.
///
/// With probability `shortcut_rate`, the right option is the only one whose words occur in the
/// story. Otherwise every option occurs there, and only the question tells them apart. The rate
/// changes the wrong options alone: the stories, questions and right answers follow from `seed`.
///
/// ```
/// for example in cvcqa_datasets::generate_sample(8, 0.0, 1) {
///     let example = example.as_choice().unwrap();
///     assert!(example.options.iter().all(|option| example.passage.contains(option)));
/// }
/// ```
pub fn generate_sample(questions: usize, shortcut_rate: f64, seed: u64) -> Vec<Example> {
    let mut random = Random::new(seed);
    let mut passages = HashSet::new();
    let mut examples = Vec::new();
    while examples.len() < questions {
        let story = Story::draw(&mut random);
        if !passages.insert(story.passage.clone()) {
            continue;
        }
        let order = random.pick(&[0, 1, 2, 3], FACTS);
        for (number, fact) in (1..).zip(order) {
            let id = format!("generated-{}-q{number}", passages.len());
            examples.push(story.ask(id, fact, shortcut_rate, &mut random).into());
        }
    }
    examples.truncate(questions);
    examples
}

struct Story {
    passage: String,
    facts: Vec<Fact>,
    /// The answer to each fact.
    answers: Vec<String>,
    /// Answers of the same kind that share no word with the passage.
    absent_answers: Vec<String>,
}

impl Story {
    fn draw(random: &mut Random) -> Self {
        let theme = &THEMES[random.below(THEMES.len())];
        let facts = random.pick(theme.facts, FACTS);
        let [first_words, second_words] = theme
            .answer_words
            .map(|words| random.pick(words, 2 * FACTS - 1));
        let mut answers: Vec<_> = first_words
            .iter()
            .zip(second_words)
            .map(|(first, second)| format!("{first} {second}"))
            .collect();
        let absent_answers = answers.split_off(FACTS);

        let mut sentences: Vec<_> = facts
            .iter()
            .zip(&answers)
            .map(|((opening, _), answer)| format!("{opening} {answer}."))
            .collect();
        let aside = ASIDES[random.below(ASIDES.len())];
        sentences.insert(random.below(FACTS + 1), aside.to_owned());
        Self {
            passage: sentences.join(" "),
            facts,
            answers,
            absent_answers,
        }
    }

    /// Draws the same numbers whatever the rate, so that the rate does not change later stories.
    fn ask(
        &self,
        id: String,
        fact: usize,
        shortcut_rate: f64,
        random: &mut Random,
    ) -> ChoiceExample {
        let mut other_answers = self.answers.clone();
        let right_option = other_answers.remove(fact);
        let wrong_options = if random.happens(shortcut_rate) {
            &self.absent_answers
        } else {
            &other_answers
        };
        let mut options = random.pick(wrong_options, FACTS - 1);
        let answer = random.below(FACTS);
        options.insert(answer, right_option);

        let (opening, question) = self.facts[fact];
        let question = if random.happens(0.5) {
            question.to_owned()
        } else {
            format!("{opening} _.")
        };
        ChoiceExample::new(id, &self.passage, question, options, Some(answer))
    }
}
