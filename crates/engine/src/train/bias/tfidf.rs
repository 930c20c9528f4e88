//! The TF-IDF bias model for spans, which scores a token by its sentence's similarity to the question.

use std::collections::BTreeMap;
use std::ops::Range;

use burn::prelude::*;
use cvcqa_cvc::Slots;
use cvcqa_data::SpanExample;
use cvcqa_data::text::{Tagger, TfIdf, sentences};
use cvcqa_models::{Parameter, Parameters};
use rayon::prelude::*;

use super::fitting::{Plan, fit, from_rows, into_rows, matrix};
use super::table::{Table, from_logits};
use crate::Error;
use crate::task::Encoded;
use crate::train::data::EncodedData;
use crate::train::trainer::{Objective, Pass};

/// Numbers and proper nouns, which the authors' default leaves out of sentences.
const DROPPED_TAGS: [&str; 3] = ["CD", "NNP", "NNPS"];
/// For each row: the weights of t, ln(t + 0.1) and ln(t + 0.1 + e^θ), then θ and no answer's logit.
const WEIGHTS: &str = "weights";

struct Model<'a> {
    /// The TF-IDF similarity t of each token of each example.
    similarities: Vec<Vec<f32>>,
    examples: &'a [Encoded],
}

pub(super) fn outputs(data: &EncodedData, tagger: &dyn Tagger, seed: u64) -> Result<Table, Error> {
    let model = Model {
        similarities: similarities(data, tagger),
        examples: &data.train,
    };
    let start = Parameter::new(Tensor::<2>::zeros([2, 5], &Device::flex()));
    let plan = Plan {
        examples: data.train.len(),
        batch_size: 45,
        steps: 1000,
        learning_rate: 0.03,
        seed,
    };
    let weights = fit(
        &model,
        [(WEIGHTS.into(), start)].into_iter().collect(),
        plan,
        |_| 0.0,
    )?;
    let rows = |example| {
        [0, 1]
            .map(|row| into_rows(model.logits(&weights, &[example], row)).remove(0))
            .into()
    };
    Ok(from_logits(
        (0..data.train.len()).into_par_iter().map(rows).collect(),
    ))
}

impl Model<'_> {
    /// Returns the start logits (row 0) or the end logits (row 1), of shape `[examples, slots]`.
    fn logits(&self, weights: &Parameters, examples: &[usize], row: usize) -> Tensor<2> {
        let mut rows: Vec<_> = examples
            .iter()
            .map(|&example| self.similarities[example].clone())
            .collect();
        let longest = rows.iter().map(Vec::len).max().unwrap_or(0);
        rows.iter_mut()
            .for_each(|row| row.resize(longest.max(1), 0.0));
        let (t, weights) = (from_rows(&rows), matrix(weights, WEIGHTS).narrow(0, row, 1));
        let [linear, near, far, theta, null] =
            [0, 1, 2, 3, 4].map(|column| weights.clone().narrow(1, column, 1));
        let tokens = linear * t.clone()
            + near * (t.clone() + 0.1).log()
            + far * (theta.exp() + t + 0.1).log();
        Tensor::cat(vec![null.repeat_dim(0, examples.len()), tokens], 1).narrow(1, 0, longest + 1)
    }
}

impl Objective for Model<'_> {
    type Example = usize;

    fn size(&self, _: &usize) -> usize {
        1
    }

    fn losses(&self, weights: &Parameters, pass: Pass<usize>) -> Result<Tensor<1>, Error> {
        let counts: Vec<_> = pass
            .examples
            .iter()
            .map(|&example| self.similarities[example].len() + 1)
            .collect();
        let slots = Slots::from_counts(&counts, &Device::flex());
        let [start, end] = [0, 1].map(|row| {
            let gold = pass
                .examples
                .iter()
                .map(|&example| self.examples[example].targets()[row].gold);
            slots.cross_entropy(
                self.logits(weights, pass.examples, row),
                &Vec::from_iter(gold),
            )
        });
        Ok((start + end) / 2.0)
    }
}

fn similarities(data: &EncodedData, tagger: &dyn Tagger) -> Vec<Vec<f32>> {
    let spans: Vec<&SpanExample> = data
        .train_examples
        .iter()
        .flat_map(|example| example.as_span())
        .collect();
    let mut passages: BTreeMap<&str, Vec<(Range<usize>, String)>> = spans
        .iter()
        .map(|span| (&*span.passage, Vec::new()))
        .collect();
    passages.par_iter_mut().for_each(|(passage, own)| {
        own.extend(sentences(passage).into_iter().map(|bytes| {
            let sentence = &passage[bytes.clone()];
            let kept = tagger
                .tag(sentence)
                .into_iter()
                .filter(|token| !DROPPED_TAGS.contains(&token.tag));
            (
                bytes,
                Vec::from_iter(kept.map(|token| &sentence[token.range])).join(" "),
            )
        }));
    });
    let weights = TfIdf::fit(&Vec::from_iter(
        passages.values().flatten().map(|(_, text)| text),
    ));
    let each = spans.par_iter().zip(&data.train).map(|(example, encoded)| {
        let Encoded::Span(encoded) = encoded else {
            return Vec::new();
        };
        let sentences = &passages[&*example.passage];
        let cosines: Vec<_> = sentences
            .iter()
            .map(|(_, text)| weights.cosine(&example.question, text) as f32)
            .collect();
        let sentence =
            |token: &Range<usize>| sentences.partition_point(|(bytes, _)| bytes.end <= token.start);
        encoded
            .slot_bytes()
            .map(|token| cosines.get(sentence(token)).copied().unwrap_or(0.0))
            .collect()
    });
    each.collect()
}
