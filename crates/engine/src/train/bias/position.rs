//! The position bias model for spans: the answer prior of "Look at the First Sentence: Position Bias
//! in Question Answering".

use std::collections::BTreeMap;
use std::ops::Range;

use cvcqa_data::Example;
use cvcqa_data::text::sentences;
use rayon::prelude::*;

use super::table::{Table, from_logits};
use crate::task::Encoded;
use crate::train::data::EncodedData;

/// Gives each token a probability in proportion to the number of training answers in sentences of its
/// place. One is added to each count, so that no sentence is impossible.
pub(super) fn outputs(data: &EncodedData) -> Table {
    let examples = data.train_examples.par_iter().zip(&data.train);
    let places: Vec<_> = examples.map(sentence_of_each_slot).collect();
    let mut counts = BTreeMap::<Option<usize>, f32>::new();
    for (places, encoded) in places.iter().zip(&data.train) {
        *counts.entry(places[encoded.targets()[0].gold]).or_default() += 1.0;
    }
    let logit = |place: &Option<usize>| counts.get(place).map_or(0.0, |count| count.ln_1p());
    let rows = |places: &Vec<_>| vec![places.iter().map(logit).collect(); 2];
    from_logits(places.iter().map(rows).collect())
}

/// The first slot is that of no answer, which is in no sentence.
fn sentence_of_each_slot((example, encoded): (&Example, &Encoded)) -> Vec<Option<usize>> {
    let mut places = vec![None];
    if let Encoded::Span(encoded) = encoded {
        let sentences = sentences(example.passage());
        let place = |token: &Range<usize>| sentences.partition_point(|it| it.end <= token.start);
        places.extend(encoded.slot_bytes().map(place).map(Some));
    }
    places
}
