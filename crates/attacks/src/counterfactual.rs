//! Counterfactual training examples, in which matching the question's words is not enough.
//!
//! They rely on the partition of a question into entities, verbs and stop words. No question has to be
//! parsed, so nearly every English or Chinese question gets an example.

mod choice;
pub(crate) mod restatement;
mod select;
mod span;
mod substitutes;

use std::ops::Range;

use cvcqa_data::Example;
use cvcqa_data::text::{Language, Tagger};
use rayon::prelude::*;

use crate::random::Random;
use restatement::TaggedQuestion;
use substitutes::Substitutes;

/// Makes counterfactual examples from a training set, which also supplies the substituted words.
///
/// ```
/// use cvcqa_attacks::Counterfactuals;
/// use cvcqa_data::text::BuiltInTagger;
/// use cvcqa_data::{Example, GoldSpan, SpanExample};
///
/// let example = |passage: &str, question, answer| {
///     let gold = GoldSpan::new(answer, passage.find(answer));
///     Example::Span(SpanExample::new(question, passage, question, Some(vec![gold])))
/// };
/// let examples = [
///     example("Ada painted the mill.", "Who painted the mill?", "Ada"),
///     example("Ivo cleaned the barn.", "Who cleaned the barn?", "Ivo"),
/// ];
/// let made = Counterfactuals::new(&examples, &BuiltInTagger::new()).make(0, 7).unwrap();
/// let added = made.example.passage()[made.added.unwrap()].trim();
/// assert!(["Ivo cleaned the mill.", "Ivo painted the barn."].contains(&added));
/// ```
#[derive(Debug)]
pub struct Counterfactuals<'a> {
    examples: &'a [Example],
    questions: Vec<TaggedQuestion>,
    substitutes: Substitutes,
    /// For multiple choice, the examples on each passage.
    passages: choice::Passages<'a>,
}

/// A training example with a counterfactual change.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterfactual {
    /// The changed example. It has the id of its original.
    pub example: Example,
    /// For spans, the bytes that were inserted into the passage.
    pub added: Option<Range<usize>>,
    /// Whether a restated question is now the right answer, where it is usually a wrong one.
    pub is_flipped: bool,
    /// For multiple choice, questions that the right option does not answer. That option, under each
    /// of them, is to be trained on as one more wrong option.
    pub other_questions: Vec<String>,
}

impl<'a> Counterfactuals<'a> {
    /// Tags every question, and collects the words and answers that may be borrowed.
    pub fn new(examples: &'a [Example], tagger: &dyn Tagger) -> Self {
        let tag = |example: &Example| match example {
            // A question in another language gets no words, so nothing is made from its partition.
            Example::Span(_) | Example::Select(_) if Language::of(example).is_supported() => {
                TaggedQuestion::new(example.question(), tagger)
            }
            _ => TaggedQuestion::default(),
        };
        let questions: Vec<_> = examples.par_iter().map(tag).collect();
        Self {
            examples,
            substitutes: Substitutes::new(examples, &questions),
            questions,
            passages: choice::Passages::new(examples),
        }
    }

    /// Returns a counterfactual form of the example at `index`, determined by the seed on any machine.
    /// Returns `None` if the example has no label, is a pair, or has nothing that can be changed.
    /// Span examples must be in English or Chinese.
    pub fn make(&self, index: usize, seed: u64) -> Option<Counterfactual> {
        let example = self
            .examples
            .get(index)
            .filter(|example| example.is_labelled())?;
        let random = &mut Random::for_purpose(seed, "counterfactual", example.id());
        match example {
            Example::Choice(example) => choice::make(self, example, random),
            Example::Span(example) => span::make(self, index, example, random),
            Example::Select(example) => select::make(self, index, example, random),
            _ => None,
        }
    }

    /// Returns the question of the span example at `index`, with some of its words swapped. The passage
    /// may not answer it, so it has no label, and is for holding a model to its own predictions.
    pub fn swapped_question(&self, index: usize, seed: u64) -> Option<String> {
        let example = self.examples.get(index)?.as_span()?;
        let random = &mut Random::for_purpose(seed, "swapped question", &example.id);
        Some(span::swapped_question(self, index, example, random)?.text())
    }
}

impl Counterfactual {
    fn of(example: impl Into<Example>) -> Self {
        Self {
            example: example.into(),
            added: None,
            is_flipped: false,
            other_questions: Vec::new(),
        }
    }
}
