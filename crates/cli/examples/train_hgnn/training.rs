//! The training loop. The cross-encoder is frozen, so an epoch takes seconds.

use anyhow::{Context, Result};
use cvcqa_kernels::{AdamW, Moments};
use cvcqa_models::Parameters;
use cvcqa_models::burn::prelude::*;
use cvcqa_models::burn::tensor::activation::log_sigmoid;
use cvcqa_models::page_graph::{PageGraph, PageGraphConfig, Vertex};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Labelled;
use crate::report::{scores, tuned_threshold};

const SEED: u64 = 42;
const BATCH_SIZE: usize = 32;
const LEARNING_RATE: f32 = 2e-3;
const WEIGHT_DECAY: f32 = 0.1;
const WARM_UP_STEPS: f32 = 100.0;
/// The weight of the question whether a document has an answer, against that of its nodes.
const HAS_ANSWER_WEIGHT: f32 = 0.5;

/// Returns the epoch's graph that has the best F1 on `valid`, with its threshold, and its weights.
pub(crate) fn train(
    config: PageGraphConfig,
    epochs: u64,
    train: &[Labelled],
    valid: &[Labelled],
) -> Result<(PageGraph, Parameters)> {
    let mut weights = PageGraph::initial_parameters(config.clone(), SEED)?;
    let mut moments = Vec::from_iter(weights.iter().map(|it| Moments::zeros_like(&it.1.values)));
    let (mut order, valid) = (Vec::from_iter(train), Vec::from_iter(valid));
    let random = &mut ChaCha8Rng::seed_from_u64(SEED);
    let steps = epochs * train.len().div_ceil(BATCH_SIZE) as u64;
    let (mut step, mut checkpoints) = (0, Vec::new());
    for epoch in 1..=epochs {
        order.shuffle(random);
        for batch in order.chunks(BATCH_SIZE) {
            step += 1;
            let tracked = weights.map(|values| values.autodiff().require_grad());
            let graph = PageGraph::new(config.clone(), &tracked)?;
            let mut gradients = loss(&graph, batch, step).backward();

            let share = (step as f32 / WARM_UP_STEPS).min(1.0 - step as f32 / steps as f32);
            let mut adamw = AdamW::new(LEARNING_RATE * share, step);
            let mut updated = Vec::new();
            let each = weights.iter().zip(tracked.iter()).zip(&mut moments);
            for (((name, weight), (_, tracked)), moments) in each {
                let gradient = tracked.values.grad_remove(&mut gradients);
                let gradient = gradient.context("a weight has no gradient")?;
                adamw.weight_decay = WEIGHT_DECAY * f32::from(weight.shape.len() == 2);
                let values;
                (values, *moments) = adamw.update(weight.values.clone(), gradient, moments.clone());
                updated.push((name.to_owned(), weight.with_values(values)));
            }
            weights = updated.into_iter().collect();
        }
        let graph = PageGraph::new(config.clone(), &weights)?;
        let tuned = tuned_threshold(&valid, &scores(&graph, &valid)).context("valid is empty")?;
        eprintln!(
            "{} hops, epoch {epoch}: F1 {:.1} on valid, at {:.3}",
            config.hops,
            100.0 * tuned.f1,
            tuned.value
        );
        checkpoints.push((tuned, weights.clone()));
    }
    let best = checkpoints.into_iter();
    let best = best.max_by(|a, b| a.0.f1.total_cmp(&b.0.f1));
    let (tuned, weights) = best.context("there must be an epoch")?;
    let config = PageGraphConfig {
        threshold: tuned.value,
        ..config
    };
    Ok((PageGraph::new(config, &weights)?, weights))
}

/// Binary cross-entropy over the nodes of each document that has an answer, and over whether it has one.
fn loss(graph: &PageGraph, batch: &[&Labelled], step: u64) -> Tensor<1> {
    let documents = Vec::from_iter(batch.iter().map(|example| &example.document));
    let logits = graph.logits(&documents, Some(step));
    let values: Vec<f32> = logits.to_data().iter().collect();
    let mut values = values.as_chunks::<2>().0.iter();
    // For each logit, +1 for yes or -1 for no, and its weight in the loss.
    let (mut signs, mut weights) = (Vec::new(), Vec::new());
    for Labelled { document, gold, .. } in batch {
        let count = document.nodes.len();
        let own = values.by_ref().take(count).enumerate();
        let texts = own.filter(|(node, _)| document.nodes[*node].kind != Vertex::HEADING);
        let best = texts.max_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        let has_answer = !gold.is_empty();
        for node in 0..count {
            let is_best = best.is_some_and(|(best, _)| best == node);
            signs.extend([gold.contains(&node), has_answer].map(|yes| 2.0 * f32::from(yes) - 1.0));
            weights.push(f32::from(has_answer) / count as f32);
            weights.push(f32::from(is_best) * HAS_ANSWER_WEIGHT);
        }
    }
    let like_logits = |values: Vec<f32>| {
        Tensor::from_data(TensorData::new(values, logits.dims()), &logits.device())
    };
    let (signs, weights) = (like_logits(signs), like_logits(weights));
    -(log_sigmoid(logits * signs) * weights).sum() / batch.len() as f32
}
