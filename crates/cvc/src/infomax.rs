//! The loss of "QAInfomax: Learning Robust Question Answering System by Mutual Information
//! Maximization".

use std::collections::BTreeMap;
use std::ops::Range;

use burn::prelude::*;
use burn::tensor::activation;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::debiasing::softplus;
use crate::{Loss, LossInput, Needs, SlotStates};

/// The number of tokens on each side of an answer that count as its context.
const CONTEXT: usize = 5;
const REGULARISER_WEIGHT: f32 = 0.25;
/// The names of the two discriminators, and their weights in the regulariser.
const CONSTRAINTS: [(&str, f32); 2] = [("global", 0.5), ("local", 1.0)];

/// The QAInfomax loss for spans: (start + end + 0.25·(0.5·GC + LC)) / 3.
///
/// GC pairs a summary of the answer and its context with every token outside the answer, and LC one
/// token of that context with all of it. A bilinear discriminator tells each from the pairs that
/// have one side from the previous example of the pass. So an example that has no answer, or no
/// other answered example in its pass, has only its cross-entropy.
#[derive(Debug, Clone, Copy)]
pub struct QaInfomax {
    dropout: f32,
}

impl QaInfomax {
    /// Creates the loss. `dropout` (below 1) is on the discriminators' inputs; the default is the
    /// paper's 0.5.
    pub fn new(dropout: f32) -> Self {
        Self { dropout }
    }

    fn dropped(&self, input: Tensor<2>, random: &mut ChaCha8Rng) -> Tensor<2> {
        let [rows, width] = input.dims();
        let kept = (0..rows * width).map(|_| f32::from(random.random::<f32>() >= self.dropout));
        let kept = TensorData::new(kept.collect::<Vec<_>>(), [rows, width]);
        let kept = Tensor::from_data(kept, &input.device());
        input * kept / (1.0 - self.dropout)
    }

    /// Computes the regulariser 0.5·GC + LC, `[answers, 1]`.
    fn regulariser(&self, input: &LossInput, states: &Tensor<2>, answers: &[Answer]) -> Tensor<2> {
        let mut random = ChaCha8Rng::seed_from_u64(input.seed);
        let mean_over = |of: &mut dyn FnMut(&Answer) -> Vec<usize>| {
            means(answers.iter().map(of).collect(), states)
        };
        let context = mean_over(&mut |answer| answer.context().to_vec());
        let outside = mean_over(&mut |answer| answer.outside());
        let one_token = mean_over(&mut |answer| {
            let context = answer.context();
            vec![context[random.random_range(0..context.len())]]
        });
        let summary = activation::sigmoid(context.clone().matmul(states.clone()));
        let sides = [
            (summary, outside),
            (one_token.matmul(states.clone()), context),
        ];

        let terms = CONSTRAINTS.iter().zip(sides);
        let terms = terms.map(|((name, share), (anchors, partners))| {
            let weight = |part| input.weights[&format!("{name}.{part}")].clone();
            let anchors = self.dropped(anchors, &mut random).matmul(weight("weight"));
            let tokens = self.dropped(states.clone(), &mut random);
            // [answers, states]
            let scores = anchors.matmul(tokens.transpose()) + weight("bias");
            let (as_real, as_fake) = (softplus(-scores.clone()), softplus(scores));
            let fakes =
                previous(as_fake.clone()) * partners.clone() + as_fake * previous(partners.clone());
            (as_real * partners + fakes / 2.0).sum_dim(1) * *share
        });
        terms.reduce(Tensor::add).expect("there are two")
    }
}

impl Default for QaInfomax {
    fn default() -> Self {
        Self::new(0.5)
    }
}

impl Loss for QaInfomax {
    fn per_row(&self, input: &LossInput) -> Tensor<1> {
        let SlotStates { values, of_slots } = input.states.as_ref().expect("it needs the states");
        let answer = |row: usize| {
            Some(Answer {
                row,
                tokens: &of_slots[row][1..],
                span: input.gold[row].checked_sub(1)?..input.gold[row + 1],
            })
        };
        let answers: Vec<_> = (0..input.gold.len())
            .step_by(2)
            .filter_map(answer)
            .collect();
        let own = input.cross_entropy() * 2.0;
        if answers.len() < 2 {
            return own / 3.0;
        }
        let regulariser = self.regulariser(input, values, &answers);
        let of_row = |row| {
            let index = answers.iter().position(|answer| answer.row == row / 2 * 2);
            Vec::from_iter(index)
        };
        let spread = means((0..input.gold.len()).map(of_row).collect(), &regulariser);
        (own + spread.matmul(regulariser).flatten(0, 1) * REGULARISER_WEIGHT) / 3.0
    }

    fn needs(&self) -> Needs {
        Needs {
            states: true,
            ..Needs::default()
        }
    }

    /// Initialises the weights like PyTorch's bilinear layer, from a fixed seed.
    fn initial_weights(&self, width: usize, device: &Device) -> BTreeMap<String, Tensor<2>> {
        let (mut random, bound) = (ChaCha8Rng::seed_from_u64(0), (width as f32).sqrt().recip());
        let mut weights = BTreeMap::new();
        for (name, _) in CONSTRAINTS {
            let values = (0..width * width).map(|_| random.random_range(-bound..bound));
            let values = TensorData::new(values.collect::<Vec<_>>(), [width, width]);
            weights.insert(format!("{name}.weight"), Tensor::from_data(values, device));
            weights.insert(format!("{name}.bias"), Tensor::zeros([1, 1], device));
        }
        weights
    }
}

struct Answer<'a> {
    /// The row of the answer's start.
    row: usize,
    /// The index of the state of each of the passage's tokens.
    tokens: &'a [usize],
    span: Range<usize>,
}

impl Answer<'_> {
    /// Returns the answer's context. The authors' code stops one token short on the right.
    fn context(&self) -> &[usize] {
        let end = self.tokens.len().min(self.span.end + CONTEXT - 1);
        &self.tokens[self.span.start.saturating_sub(CONTEXT)..end]
    }

    fn outside(&self) -> Vec<usize> {
        [
            &self.tokens[..self.span.start],
            &self.tokens[self.span.end..],
        ]
        .concat()
    }
}

/// Builds a `[sets, rows]` matrix whose product with `of`, `[rows, width]`, is the mean of each set of rows.
fn means(sets: Vec<Vec<usize>>, of: &Tensor<2>) -> Tensor<2> {
    let rows = of.dims()[0];
    let mut shares = vec![0.0; sets.len() * rows];
    for (shares, set) in shares.chunks_mut(rows).zip(&sets) {
        set.iter()
            .for_each(|&row| shares[row] += 1.0 / set.len() as f32);
    }
    Tensor::from_data(TensorData::new(shares, [sets.len(), rows]), &of.device())
}

/// Replaces each row with the one before it, and the first row with the last.
fn previous(rows: Tensor<2>) -> Tensor<2> {
    let last = rows.dims()[0] - 1;
    Tensor::cat(
        vec![rows.clone().narrow(0, last, 1), rows.narrow(0, 0, last)],
        0,
    )
}
