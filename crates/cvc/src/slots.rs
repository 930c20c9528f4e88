//! Distributions over masked slots.

use burn::prelude::*;
use burn::tensor::activation;

/// The logit of a masked slot. It is finite, so that sums of several and their gradients are finite too.
const MASKED: f32 = -1e30;

/// A mask that tells the real (live) slots of each row from padding. Logits are `f32`.
#[derive(Debug, Clone)]
pub struct Slots {
    /// Whether each slot is masked, `[rows, slots]`.
    masked: Tensor<2, Bool>,
}

impl Slots {
    /// Creates a mask from `live`, which is `[rows, slots]`. Every row must have a live slot.
    pub fn new(live: Tensor<2, Bool>) -> Self {
        Self {
            masked: live.bool_not(),
        }
    }

    /// Creates a mask in which the first `counts[i]` slots of row `i` are live.
    pub fn from_counts(counts: &[usize], device: &Device) -> Self {
        let width = counts.iter().copied().max().unwrap_or(0);
        let live = counts
            .iter()
            .flat_map(|&count| (0..width).map(move |slot| slot < count));
        let live = TensorData::new(live.collect::<Vec<_>>(), [counts.len(), width]);
        Self::new(Tensor::from_data(live, device))
    }

    /// Lays out the live slots' scores, given row after row, as `[rows, slots]`. `counts` is as for
    /// [`Self::from_counts`].
    pub fn spread(scores: Tensor<1>, counts: &[usize]) -> Tensor<2> {
        let mut sources = 0..;
        let rows = counts
            .iter()
            .map(|&count| sources.by_ref().take(count).collect());
        Self::fill(scores, &rows.collect::<Vec<_>>())
    }

    /// Gathers scores into `[rows, slots]`, given the index in `scores` of each live slot of each row.
    /// Short rows are padded with scores that are to be masked.
    pub fn fill(scores: Tensor<1>, rows: &[Vec<usize>]) -> Tensor<2> {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let padded = rows
            .iter()
            .flat_map(|row| (0..width).map(|slot| row[slot.min(row.len() - 1)]));
        let sources = indices(&padded.collect::<Vec<_>>(), &scores.device());
        scores.select(0, sources).reshape([rows.len(), width])
    }

    /// Puts masked slots far below any live one.
    pub fn mask(&self, scores: Tensor<2>) -> Tensor<2> {
        scores.mask_fill(self.masked.clone(), MASKED)
    }

    /// Makes masked slots 0, for sums over a row.
    pub fn zero_masked(&self, values: Tensor<2>) -> Tensor<2> {
        values.mask_fill(self.masked.clone(), 0.0)
    }

    /// Computes the softmax over the live slots; masked slots get 0.
    pub fn probabilities(&self, logits: Tensor<2>) -> Tensor<2> {
        activation::softmax(self.mask(logits), 1)
    }

    /// Returns the logarithm of [`Self::probabilities`], finite everywhere.
    pub fn log_probabilities(&self, logits: Tensor<2>) -> Tensor<2> {
        activation::log_softmax(self.mask(logits), 1)
    }

    /// Returns each row's cross-entropy, `[rows]`, given the index of its gold slot. Applied to the
    /// robust branch alone, this is conventional training.
    pub fn cross_entropy(&self, logits: Tensor<2>, gold: &[usize]) -> Tensor<1> {
        let gold = indices(gold, &logits.device()).unsqueeze_dim(1);
        -self.log_probabilities(logits).gather(1, gold).flatten(0, 1)
    }
}

fn indices(values: &[usize], device: &Device) -> Tensor<1, Int> {
    let values: Vec<_> = values.iter().map(|&value| value as i32).collect();
    Tensor::from_ints(&values[..], device)
}
