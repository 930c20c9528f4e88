//! The three losses of pre-training, and their scores on held-out pages.

use std::collections::HashMap;

use burn::prelude::*;
use burn::tensor::activation::log_softmax;
use cvcqa_models::{BertConfig, Branching, Parameters, PretrainingModel, TokenBatch};
use serde::{Deserialize, Serialize};

use super::corruption::Sample;
use super::settings::PretrainingObjective;
use super::stream::Pooled;
use crate::Error;
use crate::config::Compute;
use crate::predict::within_budget;
use crate::train::{Objective, Pass};

const SCORED_TOKENS: usize = 2048;

/// One objective's scores on held-out pages, beside those of a predictor that ignores its input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldOutScore {
    /// The objective that was scored.
    pub objective: PretrainingObjective,
    /// The number of words, titles or nodes that were predicted.
    pub n: usize,
    /// The cross-entropy, in nats.
    pub loss: f64,
    /// The cross-entropy of the best constant predictor, which gives each answer its held-out frequency.
    pub trivial_loss: f64,
    /// The model's accuracy, as a percentage.
    pub accuracy: f64,
    /// The accuracy of always predicting the commonest held-out answer, as a percentage.
    pub trivial_accuracy: f64,
}

pub(super) struct Objectives<'a> {
    pub(super) config: &'a BertConfig,
    pub(super) branching: Branching,
    pub(super) compute: &'a Compute,
}

/// One objective's logits and labels in a forward pass.
struct Asked {
    objective: PretrainingObjective,
    /// The logits, of shape `[questions, answers]`.
    logits: Tensor<2>,
    gold: Vec<usize>,
    /// The sample that each question is about.
    samples: Vec<usize>,
}

impl Asked {
    /// Returns each question's cross-entropy, of shape `[questions, 1]`.
    fn losses(&self) -> Tensor<2> {
        let gold = integers(&self.gold, &self.logits.device()).unsqueeze_dim(1);
        -log_softmax(self.logits.clone(), 1).gather(1, gold)
    }
}

impl Objectives<'_> {
    fn ask(
        &self,
        weights: &Parameters,
        samples: &[&Sample],
        batch: &TokenBatch,
    ) -> Result<Vec<Asked>, Error> {
        let model = PretrainingModel::new(self.config, self.branching, weights)?;
        let model = if self.compute.is_bf16() {
            model.in_bf16()
        } else {
            model
        };
        let (mut places, mut gold, mut owners, mut first) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (index, sample) in samples.iter().enumerate() {
            places.extend(
                sample
                    .masked
                    .iter()
                    .map(|(place, _)| (first + place) as u32),
            );
            gold.extend(sample.masked.iter().map(|&(_, id)| id as usize));
            owners.resize(places.len(), index);
            first += sample.sequence.ids().len();
        }
        let logits = model.forward(batch, &places);

        let yes_or_no = |objective, logits: Tensor<1>, labels: Vec<(usize, Option<bool>)>| {
            let asked = labels
                .iter()
                .enumerate()
                .filter_map(|(row, &(sample, label))| Some((row, (sample, usize::from(label?)))));
            let (rows, (samples, gold)): (Vec<_>, _) = asked.unzip();
            let rows = Some(rows).filter(|rows| !rows.is_empty())?;
            let yes = logits.clone().select(0, integers(&rows, &logits.device()));
            Some(Asked {
                objective,
                logits: Tensor::stack(vec![yes.zeros_like(), yes], 1),
                gold,
                samples,
            })
        };
        let each = samples.iter().enumerate();
        let titles = each
            .clone()
            .map(|(index, sample)| (index, sample.is_own_title));
        let nodes = each.flat_map(|(index, sample)| {
            sample
                .are_own_nodes
                .iter()
                .map(move |&label| (index, label))
        });
        let asked = [
            logits.words.map(|logits| Asked {
                objective: PretrainingObjective::Mlm,
                logits,
                gold,
                samples: owners,
            }),
            yes_or_no(PretrainingObjective::Qs, logits.questions, titles.collect()),
            yes_or_no(PretrainingObjective::Ns, logits.nodes, nodes.collect()),
        ];
        Ok(asked.into_iter().flatten().collect())
    }

    pub(super) fn score(
        &self,
        weights: &Parameters,
        samples: &[Sample],
    ) -> Result<Vec<HeldOutScore>, Error> {
        // For each objective: its summed loss, its right answers, and how often each answer is gold.
        let mut tallies = [
            PretrainingObjective::Mlm,
            PretrainingObjective::Qs,
            PretrainingObjective::Ns,
        ]
        .map(|objective| (objective, 0.0, 0, HashMap::<usize, usize>::new()));
        for pass in within_budget(samples, SCORED_TOKENS, |sample| sample.sequence.ids().len()) {
            let sequences: Vec<_> = pass.iter().map(|sample| sample.sequence.clone()).collect();
            for asked in self.ask(weights, &Vec::from_iter(pass), &TokenBatch::new(&sequences))? {
                let (_, loss, right, counts) = &mut tallies[asked.objective as usize];
                *loss += asked.losses().sum().into_scalar::<f64>();
                let best = asked.logits.argmax(1).into_data();
                *right += best
                    .iter::<i64>()
                    .zip(&asked.gold)
                    .filter(|&(best, &gold)| best as usize == gold)
                    .count();
                asked
                    .gold
                    .iter()
                    .for_each(|&gold| *counts.entry(gold).or_default() += 1);
            }
        }
        let scores = tallies
            .into_iter()
            .filter_map(|(objective, loss, right, counts)| {
                let mut counts: Vec<_> = counts.into_values().collect();
                counts.sort_unstable();
                let n = counts.iter().sum();
                let share = |count: usize| count as f64 / n as f64;
                Some(HeldOutScore {
                    objective,
                    n,
                    loss: loss / n as f64,
                    trivial_loss: counts
                        .iter()
                        .map(|&count| -share(count) * share(count).ln())
                        .sum(),
                    accuracy: 100.0 * share(right),
                    trivial_accuracy: 100.0 * share(*counts.last()?),
                })
            });
        Ok(scores.collect())
    }
}

impl Objective for Objectives<'_> {
    type Example = Pooled;

    fn size(&self, example: &Pooled) -> usize {
        example.sample.sequence.ids().len()
    }

    /// Returns each sample's loss: the sum over the objectives of their mean loss on that sample.
    fn losses(&self, weights: &Parameters, pass: Pass<Pooled>) -> Result<Tensor<1>, Error> {
        let samples: Vec<_> = pass
            .examples
            .iter()
            .map(|example| &*example.sample)
            .collect();
        let (sequences, seeds): (Vec<_>, Vec<_>) = samples
            .iter()
            .map(|sample| (sample.sequence.clone(), sample.seed))
            .unzip();
        let batch = TokenBatch::new(&sequences).with_dropout(&seeds);
        let batch = batch.with_shared_dropout_seed(crate::seed::derive(
            pass.batch[0].sample.seed,
            "shared dropout",
            &[],
        ));
        let means = self
            .ask(weights, &samples, &batch)?
            .into_iter()
            .map(|asked| {
                let shares = (0..samples.len()).flat_map(|sample| {
                    let count = asked
                        .samples
                        .iter()
                        .filter(|&&own| own == sample)
                        .count()
                        .max(1);
                    asked
                        .samples
                        .iter()
                        .map(move |&own| f32::from(own == sample) / count as f32)
                });
                let shares =
                    TensorData::new(Vec::from_iter(shares), [samples.len(), asked.gold.len()]);
                Tensor::from_data(shares, &asked.logits.device()).matmul(asked.losses())
            });
        Ok(means
            .reduce(Tensor::add)
            .expect("every sample has a label")
            .flatten(0, 1))
    }
}

fn integers(values: &[usize], device: &Device) -> Tensor<1, Int> {
    Tensor::from_ints(
        &Vec::from_iter(values.iter().map(|&value| value as i32))[..],
        device,
    )
}
