//! Spans: the passage gains a sentence that answers a slightly different question.

use cvcqa_data::{GoldSpan, SpanExample};

use super::restatement::TaggedQuestion;
use super::{Counterfactual, Counterfactuals};
use crate::Position;
use crate::random::Random;
use crate::span::{answer_sentences, golds};

/// The share of examples that ask the added sentence's own question. Without them, a model would
/// learn to pass over any sentence that looks like a question, or looks odd.
const FLIPPED: f64 = 0.25;

pub(super) fn make(
    source: &Counterfactuals,
    index: usize,
    example: &SpanExample,
    random: &mut Random,
) -> Option<Counterfactual> {
    let (question, substitutes) = (&source.questions[index], &source.substitutes);
    let swapped = swapped_question(source, index, example, random)?;
    let answer = substitutes.false_answer(question, &golds(example).unwrap_or_default(), random)?;
    let (sentence, answer_start) = swapped.restated(answer, random);
    let (mut changed, added) = Position::Random.insert(&sentence, example, random);

    let is_flipped = random.chance(FLIPPED);
    if is_flipped {
        let start = added.start + changed.passage[added.clone()].find(&sentence)? + answer_start;
        changed.question = swapped.text();
        changed.answers = Some(vec![GoldSpan::new(answer, Some(start))]);
    }
    Some(Counterfactual {
        added: Some(added),
        is_flipped,
        ..Counterfactual::of(changed)
    })
}

pub(super) fn swapped_question(
    source: &Counterfactuals,
    index: usize,
    example: &SpanExample,
    random: &mut Random,
) -> Option<TaggedQuestion> {
    let evidence = answer_sentences(example).map_or("", |bytes| &example.passage[bytes]);
    source
        .substitutes
        .swap_words(index, &source.questions[index], evidence, random)
}
