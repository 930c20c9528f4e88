//! Bag-of-words bias models for pairs: overlap features, CBOW and HAND.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::activation::relu;
use cvcqa_cvc::Slots;
use cvcqa_data::text::terms;
use cvcqa_data::{Example, Label};
use cvcqa_kernels::{Affine, Dropout, dropout, linear};
use cvcqa_models::{Parameter, Parameters, Tokenizer};
use rayon::prelude::*;

use super::fitting::{Plan, fit, from_rows, into_rows, matrix};
use super::table::{Table, from_logits};
use crate::task::Encoded;
use crate::train::data::EncodedData;
use crate::train::trainer::{Objective, Pass};
use crate::{Error, seed};

const HIDDEN_UNITS: usize = 200;
/// The maximum number of words kept from each text, since every pair of words is compared.
const MOST_WORDS: usize = 256;
const DROPOUT: f32 = 0.1;
const MOST_EPOCHS: u64 = 40;
const BATCH_SIZE: usize = 32;
/// The number of examples whose features are in memory at once, outside training.
const SCORED_AT_ONCE: usize = 512;

/// A premise's words and its hypothesis's.
type Words = [Vec<String>; 2];
type Features = fn(&Words, &WordVectors) -> Vec<f32>;

/// Word vectors, each the mean backbone embedding of the word's tokens. The papers use GloVe instead.
pub(super) struct WordVectors {
    of_word: HashMap<String, Vec<f32>>,
    width: usize,
}

impl WordVectors {
    /// Builds a vector for each word in the data. `embeddings` has the shape `[vocabulary, width]`.
    pub(super) fn new(
        embeddings: Tensor<2>,
        tokenizer: &Tokenizer,
        data: &EncodedData,
    ) -> Result<Self, Error> {
        let (width, embeddings) = (embeddings.dims()[1], into_rows(embeddings));
        let examples = data.train_examples.iter().chain(&data.valid_examples);
        let distinct: BTreeSet<_> = examples.flat_map(words).flatten().collect();
        let vector = |word: String| {
            let tokens = tokenizer.encode(&format!(" {word}"))?;
            let sum = sum(
                tokens.iter().map(|&token| &embeddings[token as usize]),
                width,
            );
            Ok((
                word,
                sum.iter()
                    .map(|each| each / tokens.len().max(1) as f32)
                    .collect(),
            ))
        };
        Ok(Self {
            of_word: distinct
                .into_par_iter()
                .map(vector)
                .collect::<Result<_, Error>>()?,
            width,
        })
    }

    fn sum<'a>(&self, words: impl IntoIterator<Item = &'a String>) -> Vec<f32> {
        sum(
            words.into_iter().map(|word| &self.of_word[word]),
            self.width,
        )
    }

    fn cosine(&self, first: &str, second: &str) -> f32 {
        let dot = |a: &str, b: &str| {
            self.of_word[a]
                .iter()
                .zip(&self.of_word[b])
                .map(|(a, b)| a * b)
                .sum::<f32>()
        };
        dot(first, second)
            / (dot(first, first) * dot(second, second))
                .sqrt()
                .max(f32::MIN_POSITIVE)
    }
}

fn sum<'a>(vectors: impl Iterator<Item = &'a Vec<f32>>, width: usize) -> Vec<f32> {
    vectors.fold(vec![0.0; width], |mut sum, vector| {
        sum.iter_mut()
            .zip(vector)
            .for_each(|(sum, each)| *sum += each);
        sum
    })
}

fn words(example: &Example) -> Words {
    example
        .as_pair()
        .map(|pair| {
            [&pair.premise, &pair.hypothesis]
                .map(|text| terms(text).into_iter().take(MOST_WORDS).collect())
        })
        .unwrap_or_default()
}

/// Returns the word-overlap features of "Don't Take the Easy Way Out".
fn overlap([premise, hypothesis]: &Words, vectors: &WordVectors) -> Vec<f32> {
    let shared = hypothesis
        .iter()
        .filter(|word| premise.contains(word))
        .count();
    let best = |word: &String| {
        if premise.contains(word) {
            1.0
        } else {
            premise
                .iter()
                .map(|other| vectors.cosine(word, other))
                .fold(-1.0, f32::max)
        }
    };
    let mut matches: Vec<_> = hypothesis.iter().map(best).collect();
    matches.sort_by(f32::total_cmp);
    let count = hypothesis.len().max(1);
    let lowest = matches.first().copied().unwrap_or(0.0);
    vec![
        premise
            .windows(count)
            .any(|piece| piece == hypothesis)
            .into(),
        (shared == count).into(),
        shared as f32 / count as f32,
        (premise.len().saturating_sub(count).max(1) as f32).ln(),
        matches.iter().sum::<f32>() / count as f32,
        lowest,
        matches.get(1).copied().unwrap_or(lowest),
    ]
}

/// Returns the CBOW features [u; v; u − v; u·v] of the DRiFt paper, "Unlearn Dataset Bias in Natural
/// Language Inference by Fitting the Residual".
pub(super) fn cbow([premise, hypothesis]: &Words, vectors: &WordVectors) -> Vec<f32> {
    let (u, v) = (vectors.sum(premise), vectors.sum(hypothesis));
    let (differences, products): (Vec<_>, Vec<_>) =
        u.iter().zip(&v).map(|(u, v)| (u - v, u * v)).unzip();
    [u, v, differences, products].concat()
}

/// Returns the hand-crafted (HAND) features, from the same paper as the CBOW features.
pub(super) fn hand([premise, hypothesis]: &Words, vectors: &WordVectors) -> Vec<f32> {
    let [first, second] = [premise, hypothesis].map(BTreeSet::from_iter);
    let ratio = |part: usize, whole: usize| part as f32 / whole.max(1) as f32;
    // An apostrophe divides a word, so `n't` ends in a `t` of its own.
    let is_negated = hypothesis.iter().any(|word| word == "not")
        || hypothesis
            .windows(2)
            .any(|pair| pair[0].ends_with('n') && pair[1] == "t");
    let counts = vec![
        ratio(
            first.intersection(&second).count(),
            first.union(&second).count(),
        ),
        ratio(
            premise.len().abs_diff(hypothesis.len()),
            premise.len() + hypothesis.len(),
        ),
        is_negated.into(),
    ];
    let (inside, outside): (Vec<_>, Vec<_>) =
        hypothesis.iter().partition(|word| first.contains(word));
    [counts, vectors.sum(inside), vectors.sum(outside)].concat()
}

/// Class-balanced logistic regression of entailment against the rest.
struct Regression {
    /// Each example's features, and then a 1.
    features: Vec<Vec<f32>>,
    /// Each example's class: 0 for entailment, otherwise 1.
    classes: Vec<usize>,
    class_weights: [f32; 2],
}

pub(super) fn regression(
    data: &EncodedData,
    vectors: &WordVectors,
    seed: u64,
) -> Result<Table, Error> {
    let features = data
        .train_examples
        .par_iter()
        .map(|example| [overlap(&words(example), vectors), vec![1.0]].concat());
    let classes: Vec<_> = data
        .train
        .iter()
        .map(|example| gold(example).min(1))
        .collect();
    let weight = |class| {
        classes.len() as f32
            / (2 * classes.iter().filter(|&&own| own == class).count()).max(1) as f32
    };
    let model = Regression {
        features: features.collect(),
        class_weights: [0, 1].map(weight),
        classes,
    };
    let start = Parameter::new(Tensor::<2>::zeros(
        [model.features[0].len(), 2],
        &Device::flex(),
    ));
    let plan = Plan {
        examples: data.train.len(),
        batch_size: 256,
        steps: 1000,
        learning_rate: 0.05,
        seed,
    };
    let weights = fit(
        &model,
        [("weight".into(), start)].into_iter().collect(),
        plan,
        |_| 0.0,
    )?;
    let logits = into_rows(from_rows(&model.features).matmul(matrix(&weights, "weight")));
    // Neutral and contradiction have half of the rest each.
    let three = |row: Vec<f32>| vec![vec![row[0] + std::f32::consts::LN_2, row[1], row[1]]];
    Ok(from_logits(logits.into_iter().map(three).collect()))
}

impl Objective for Regression {
    type Example = usize;

    fn size(&self, _: &usize) -> usize {
        1
    }

    fn losses(&self, weights: &Parameters, pass: Pass<usize>) -> Result<Tensor<1>, Error> {
        let each = pass
            .examples
            .iter()
            .map(|&example| (self.features[example].clone(), self.classes[example]));
        let (features, classes): (Vec<_>, Vec<_>) = each.unzip();
        let shares = classes
            .iter()
            .map(|&class| self.class_weights[class])
            .collect();
        let losses = cross_entropy(
            from_rows(&features).matmul(matrix(weights, "weight")),
            &classes,
        );
        Ok(losses * from_rows(&[shares]).flatten(0, 1))
    }
}

/// A network with one hidden layer, whose features are computed batch by batch to bound memory.
struct Network<'a> {
    features: Features,
    vectors: &'a WordVectors,
    data: &'a EncodedData,
    seed: u64,
}

/// Trains the network, stopping early by accuracy on `valid`, and returns its training probabilities.
pub(super) fn network(
    features: Features,
    data: &EncodedData,
    vectors: &WordVectors,
    seed: u64,
) -> Result<Table, Error> {
    let network = Network {
        features,
        vectors,
        data,
        seed,
    };
    let inputs = features(&Words::default(), vectors).len();
    let layers = [
        ("hidden", HIDDEN_UNITS, inputs),
        ("output", Label::THREE.len(), HIDDEN_UNITS),
    ];
    let start = layers.into_iter().flat_map(|(name, rows, columns)| {
        let mut random = seed::Random::new(seed::derive(seed, name, &[]));
        let bound = (columns as f32).sqrt().recip();
        let mut row = |_| {
            (0..columns)
                .map(|_| (2.0 * random.fraction() as f32 - 1.0) * bound)
                .collect()
        };
        let weight = from_rows(&Vec::from_iter((0..rows).map(&mut row)));
        [("weight", weight), ("bias", from_rows(&[vec![0.0; rows]]))]
            .map(|(part, values)| (format!("{name}.{part}"), Parameter::new(values)))
    });
    let steps = MOST_EPOCHS * data.train.len().div_ceil(BATCH_SIZE) as u64;
    let plan = Plan {
        examples: data.train.len(),
        batch_size: BATCH_SIZE,
        steps,
        learning_rate: 1e-4,
        seed,
    };
    let right = |weights: &Parameters| {
        let rows = network
            .all_logits(weights, &data.valid_examples)
            .into_iter()
            .zip(&data.valid);
        rows.filter(|(row, example)| row.iter().all(|&logit| logit <= row[gold(example)]))
            .count() as f32
    };
    let weights = fit(&network, start.collect(), plan, right)?;
    let logits = network
        .all_logits(&weights, &data.train_examples)
        .into_iter();
    Ok(from_logits(logits.map(|row| vec![row]).collect()))
}

impl Network<'_> {
    /// Returns logits of shape `[examples, labels]`.
    fn logits<'a>(
        &self,
        weights: &Parameters,
        examples: impl Iterator<Item = &'a Example>,
        mask: Option<Dropout>,
    ) -> Tensor<2> {
        let layer = |name| {
            Affine::new(
                matrix(weights, &format!("{name}.weight")),
                matrix(weights, &format!("{name}.bias")).flatten(0, 1),
            )
        };
        let features = examples.map(|example| (self.features)(&words(example), self.vectors));
        let hidden = relu(linear(
            from_rows(&Vec::from_iter(features)),
            layer("hidden"),
        ));
        linear(dropout(hidden, mask), layer("output"))
    }

    fn all_logits(&self, weights: &Parameters, examples: &[Example]) -> Vec<Vec<f32>> {
        let parts = examples.par_chunks(SCORED_AT_ONCE);
        parts
            .flat_map_iter(|part| into_rows(self.logits(weights, part.iter(), None)))
            .collect()
    }
}

impl Objective for Network<'_> {
    type Example = usize;

    fn size(&self, _: &usize) -> usize {
        1
    }

    fn losses(&self, weights: &Parameters, pass: Pass<usize>) -> Result<Tensor<1>, Error> {
        let examples = pass.examples.iter();
        let keys = examples.clone().map(|&example| {
            seed::derive(self.seed, "dropout", &[pass.step, example as u64]) as u32
        });
        let mask = Dropout::new(DROPOUT, Arc::from_iter(keys), 0);
        let logits = self.logits(
            weights,
            examples
                .clone()
                .map(|&example| &self.data.train_examples[example]),
            Some(mask),
        );
        Ok(cross_entropy(
            logits,
            &Vec::from_iter(examples.map(|&example| gold(&self.data.train[example]))),
        ))
    }
}

fn gold(example: &Encoded) -> usize {
    example.targets()[0].gold
}

fn cross_entropy(logits: Tensor<2>, gold: &[usize]) -> Tensor<1> {
    let [rows, slots] = logits.dims();
    Slots::from_counts(&vec![slots; rows], &Device::flex()).cross_entropy(logits, gold)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn features(of: Features, premise: &str, hypothesis: &str) -> Vec<f32> {
        let vectors = [
            ("a", [1.0, 0.0]),
            ("b", [0.0, 2.0]),
            ("c", [3.0, 4.0]),
            ("not", [-1.0, 0.0]),
        ];
        let of_word = vectors
            .map(|(word, vector)| (word.into(), vector.into()))
            .into();
        of(
            &[terms(premise), terms(hypothesis)],
            &WordVectors { of_word, width: 2 },
        )
    }

    #[test]
    fn features_are_those_worked_out_by_hand() {
        assert_eq!(
            features(overlap, "a b a a", "B a."),
            [1.0, 1.0, 1.0, 2.0_f32.ln(), 1.0, 1.0, 1.0]
        );
        assert_eq!(
            features(overlap, "a b", "c a"),
            [0.0, 0.0, 0.5, 0.0, 0.9, 0.8, 1.0]
        );
        assert_eq!(
            features(cbow, "a b", "c"),
            [1.0, 2.0, 3.0, 4.0, -2.0, -2.0, 3.0, 8.0]
        );
        assert_eq!(
            features(hand, "a b", "a not c"),
            [0.25, 0.2, 1.0, 1.0, 0.0, 2.0, 4.0]
        );
    }
}
