//! Multiple choice: the right option, under another question, is one more wrong option.

use std::collections::HashMap;

use cvcqa_data::{ChoiceExample, Example};

use super::{Counterfactual, Counterfactuals};
use crate::lexical::Keywords;
use crate::random::Random;
use crate::span::gold_in;

/// This many questions are tried for one example, which keeps the running time linear.
const TRIES: usize = 32;

/// The examples on each passage.
#[derive(Debug)]
pub(super) struct Passages<'a>(HashMap<&'a str, Vec<&'a Example>>);

impl<'a> Passages<'a> {
    pub(super) fn new(examples: &'a [Example]) -> Self {
        let mut by_passage = HashMap::<_, Vec<_>>::new();
        for example in examples
            .iter()
            .filter(|example| example.as_choice().is_some())
        {
            by_passage.entry(example.group()).or_default().push(example);
        }
        Self(by_passage)
    }
}

/// Borrows one question from the same passage, and one from anywhere.
pub(super) fn make(
    source: &Counterfactuals,
    example: &ChoiceExample,
    random: &mut Random,
) -> Option<Counterfactual> {
    let right = gold(example)?;
    let (right_words, asked) = (Keywords::new(right), Keywords::new(&example.question));
    let has_another_answer = |other: &&ChoiceExample| {
        let is_unlike = |theirs: &str| {
            Keywords::new(theirs).shared(&right_words) == 0 && gold_in(theirs, &[right]).is_none()
        };
        gold(other).is_some_and(is_unlike) && Keywords::new(&other.question) != asked
    };
    let neighbours = source
        .passages
        .0
        .get(&*example.passage)
        .map_or(&[][..], Vec::as_slice);
    let pools = [
        Vec::from_iter(random.some_of(neighbours, TRIES).into_iter().copied()),
        random.some_of(source.examples, TRIES),
    ];
    let first_fit = |pool: Vec<&Example>| {
        let other = pool
            .into_iter()
            .filter_map(Example::as_choice)
            .find(has_another_answer)?;
        Some(other.question.clone())
    };
    let mut other_questions: Vec<_> = pools.into_iter().filter_map(first_fit).collect();
    other_questions.dedup();
    (!other_questions.is_empty()).then(|| Counterfactual {
        other_questions,
        ..Counterfactual::of(example.clone())
    })
}

fn gold(example: &ChoiceExample) -> Option<&str> {
    Some(example.options.get(example.answer?)?)
}
