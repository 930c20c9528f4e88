//! The multi-task loss (Eq. 9 to 13).
//!
//! Neither the shortcuts' probabilities nor their weights carry gradient in the robust branch's loss.

use burn::prelude::*;
use burn::tensor::activation;
use serde::{Deserialize, Serialize};

use crate::{BranchLogits, Loss, LossInput};

/// How several shortcuts enter the robust branch's loss. With one, the three are equal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LossKind {
    /// One cross-entropy, of the sum of the products (Eq. 11).
    Le,
    /// The sum of each product's cross-entropy (Eq. 12).
    Le1,
    /// The same sum as `Le1`, weighted in each row by the softmax of the shortcuts' own losses.
    #[default]
    Le2,
}

/// How the product r·s of two branches' probabilities becomes logits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fusion {
    /// The logarithm of the product, as in the authors' code.
    #[default]
    Log,
    /// The product itself, as the paper prints it. Such logits lie in [0, 1], so the fused
    /// prediction can never be sure.
    Literal,
}

/// The loss of CVC training: the fused loss plus each shortcut's own cross-entropy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CvcLoss {
    kind: LossKind,
    fusion: Fusion,
}

impl CvcLoss {
    /// Creates a loss of this kind and fusion.
    pub fn new(kind: LossKind, fusion: Fusion) -> Self {
        Self { kind, fusion }
    }

    /// Returns each row's loss, `[rows]`, given the index of its gold slot. Without shortcuts it is the
    /// conventional cross-entropy.
    ///
    /// Shortcut logits get gradient from their own cross-entropy only.
    pub fn per_row(&self, logits: &BranchLogits, gold: &[usize]) -> Tensor<1> {
        let shortcuts = logits.shortcuts.iter().cloned();
        let own = shortcuts.map(|shortcut| logits.slots.cross_entropy(shortcut, gold));
        own.fold(self.fused(logits, gold), Tensor::add)
    }

    /// Returns the robust branch's part of the loss, `[rows]`.
    fn fused(&self, logits: &BranchLogits, gold: &[usize]) -> Tensor<1> {
        let BranchLogits {
            slots,
            robust,
            shortcuts,
            ..
        } = logits;
        let cross_entropy = |logits| slots.cross_entropy(logits, gold);
        if shortcuts.is_empty() {
            return cross_entropy(robust.clone());
        }
        // Products stay logarithms, so that a shortcut that is sure and wrong gives no infinity.
        let fused_loss = |log_shortcut: Tensor<2>| match self.fusion {
            Fusion::Log => logits.product_loss(log_shortcut, gold),
            Fusion::Literal => {
                cross_entropy((slots.log_probabilities(robust.clone()) + log_shortcut).exp())
            }
        };
        let log_shortcuts = shortcuts
            .iter()
            .map(|logits| slots.log_probabilities(logits.clone().detach()));
        let fused = match self.kind {
            LossKind::Le => fused_loss(log_sum_exp(log_shortcuts.collect())).unsqueeze_dim(1),
            LossKind::Le1 | LossKind::Le2 => {
                let each = log_shortcuts.map(fused_loss);
                let each = Tensor::stack::<2>(each.collect(), 1);
                match self.kind {
                    LossKind::Le2 => {
                        let own = shortcuts
                            .iter()
                            .map(|logits| cross_entropy(logits.clone().detach()));
                        each * activation::softmax(Tensor::stack::<2>(own.collect(), 1), 1)
                    }
                    _ => each,
                }
            }
        };
        fused.sum_dim(1).flatten(0, 1)
    }
}

/// As with any [`Loss`], the training loop adds the shortcut branches' own cross-entropies.
impl Loss for CvcLoss {
    fn per_row(&self, input: &LossInput) -> Tensor<1> {
        self.fused(&input.logits, &input.gold)
    }
}

/// Returns log Σₙ exp(termₙ), element by element.
fn log_sum_exp(terms: Vec<Tensor<2>>) -> Tensor<2> {
    let terms = Tensor::stack::<3>(terms, 2);
    let largest = terms.clone().max_dim(2);
    ((terms - largest.clone()).exp().sum_dim(2).log() + largest).squeeze_dim(2)
}
