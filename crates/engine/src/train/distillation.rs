//! Self-distillation for spans: the model is held to what it predicted before training.
//!
//! Where a sentence has been inserted, the starting model reads the passage without it. So the loss
//! asks only that the sentence be ignored, and that all else stay as it was.

use std::collections::HashMap;

use burn::prelude::*;
use cvcqa_cvc::Slots;
use cvcqa_models::Branch;

use super::variants::{Change, Variant};
use crate::config::View;
use crate::predict::{Forward, Request};
use crate::task::{Encoded, EncodedSpan, NULL_SLOT, Target};
use crate::{Error, Stage};

/// Softens both distributions, since a model is nearly certain of the examples it was trained on.
const TEMPERATURE: f32 = 2.0;

pub(super) struct Distillation<'a> {
    /// Runs the weights that training started from.
    pub(super) start: Forward<'a>,
    pub(super) view: View,
    /// The share of the loss that self-distillation contributes.
    pub(super) weight: f32,
}

impl Distillation<'_> {
    /// Mixes `losses`, `[rows]`, with the divergence of `logits`, `[rows, slots]`, from the starting
    /// model's. The rows of a variant whose answer has changed keep their own loss.
    pub(super) fn mix(
        &self,
        losses: Tensor<1>,
        (logits, slots): (Tensor<2>, &Slots),
        variants: &[Variant],
        originals: &[Encoded],
    ) -> Result<Tensor<1>, Error> {
        let ([rows, width], device) = (logits.dims(), logits.device());
        let taught = variants
            .iter()
            .filter(|variant| variant.change != Change::Other);
        let shown: Vec<_> = taught
            .map(|variant| {
                if variant.change == Change::Question {
                    variant.encoded.clone().into_owned()
                } else {
                    originals[variant.index].clone()
                }
            })
            .collect();
        let request = Request {
            examples: &shown,
            branch: Branch::Robust,
            view: self.view,
        };
        let scores = self
            .start
            .score(&[request], Stage::Frozen, &mut ())?
            .remove(0);
        let mut teacher = shown.iter().zip(scores.logits);

        let (mut targets, mut weights, mut entropies) = (Vec::new(), Vec::new(), Vec::new());
        for variant in variants {
            let original = (variant.change != Change::Other)
                .then(|| teacher.next())
                .flatten();
            for (index, target) in variant.encoded.targets().iter().enumerate() {
                let mut row = match (&original, &*variant.encoded) {
                    (Some((Encoded::Span(original), logits)), Encoded::Span(own)) => {
                        soft_targets(own, &variant.change, target, original, &logits[index])
                    }
                    _ => Vec::new(),
                };
                weights.push(match variant.change {
                    _ if row.is_empty() => 0.0,
                    Change::Question => 1.0,
                    _ => self.weight,
                });
                entropies.push(
                    row.iter()
                        .filter(|&&p| p > 0.0)
                        .map(|p| -p * p.ln())
                        .sum::<f32>(),
                );
                row.resize(width, 0.0);
                targets.extend(row);
            }
        }
        let vector = |values: Vec<f32>| Tensor::<1>::from_floats(&values[..], &device);
        let targets = Tensor::from_data(TensorData::new(targets, [rows, width]), &device);
        let predicted = slots.zero_masked(slots.log_probabilities(logits / TEMPERATURE));
        let cross_entropy: Tensor<1> = -(predicted * targets).sum_dim(1).flatten(0, 1);
        let divergence = (cross_entropy - vector(entropies)) * TEMPERATURE.powi(2);
        Ok(losses.clone() + (divergence - losses) * vector(weights))
    }
}

/// Maps the softened distribution of `logits` from the original's slots to the variant's. An inserted
/// token gets 0, and so does a slot that the loss leaves out.
fn soft_targets(
    own: &EncodedSpan,
    change: &Change,
    target: &Target,
    original: &EncodedSpan,
    logits: &[f32],
) -> Vec<f32> {
    let mut moved = logits.to_vec();
    if let Change::Inserted(added) = change {
        // A token's end identifies it, since its start may take in the space before it.
        let mut by_end = HashMap::new();
        for (bytes, &logit) in original.slot_bytes().zip(&logits[NULL_SLOT + 1..]) {
            let end = bytes.end
                + if bytes.end > added.start {
                    added.len()
                } else {
                    0
                };
            let best = by_end.entry(end).or_insert(logit);
            *best = logit.max(*best);
        }
        moved.truncate(NULL_SLOT + 1);
        let logit = |end| by_end.get(&end).copied().unwrap_or(f32::NEG_INFINITY);
        moved.extend(own.slot_bytes().map(|bytes| logit(bytes.end)));
    }
    for &slot in &target.ignored {
        moved[slot] = f32::NEG_INFINITY;
    }
    let largest = moved.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let weights: Vec<_> = moved
        .iter()
        .map(|logit| ((logit - largest) / TEMPERATURE).exp())
        .collect();
    let total: f32 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}
