//! The two counterfactual inferences.

use burn::prelude::*;

use crate::Slots;

/// Every branch's logits for the same rows, each `[rows, slots]`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BranchLogits {
    /// The mask that tells real slots from padding.
    pub slots: Slots,
    /// The logits of the robust branch, which sees the whole input.
    pub robust: Tensor<2>,
    /// The logits of the shortcut branches, each of which sees the input with some variables muted.
    pub shortcuts: Vec<Tensor<2>>,
    /// A summary of each branch's top layer for each row, `[rows, width]`, if one is needed. The robust
    /// branch comes first, then the shortcut branches.
    pub features: Vec<Tensor<2>>,
}

impl BranchLogits {
    /// Gathers the branches' logits.
    pub fn new(slots: Slots, robust: Tensor<2>, shortcuts: Vec<Tensor<2>>) -> Self {
        Self {
            slots,
            robust,
            shortcuts,
            features: Vec::new(),
        }
    }

    /// Computes CVC-IV (Eq. 14), `[rows, slots]`. Its constants shift and scale all slots alike, which
    /// leaves the robust branch's probabilities.
    pub fn iv(&self) -> Tensor<2> {
        self.slots.probabilities(self.robust.clone())
    }

    /// Computes CVC-MV (Eq. 15): Σₙ sₙ·(r − cₙ), `[rows, slots]`, given each shortcut's `c` as `[rows, 1]`.
    ///
    /// Live scores may all be negative, so masked slots are put below them after subtracting.
    ///
    /// # Panics
    ///
    /// Panics unless there is at least one shortcut, and a `c` for each.
    pub fn mv(&self, c: &[Tensor<2>]) -> Tensor<2> {
        assert_eq!(c.len(), self.shortcuts.len(), "each shortcut has its c");
        let robust = self.iv();
        let effects = self.shortcut_probabilities().zip(c);
        let effects = effects.map(|(shortcut, c)| shortcut * (robust.clone() - c.clone()));
        self.slots.mask(
            effects
                .reduce(Tensor::add)
                .expect("CVC-MV needs a shortcut"),
        )
    }

    /// Computes the cross-entropy of the robust branch's probabilities times others, `[rows]`.
    pub(crate) fn product_loss(&self, log_others: Tensor<2>, gold: &[usize]) -> Tensor<1> {
        self.slots
            .cross_entropy(self.robust.clone() + log_others, gold)
    }

    pub(crate) fn shortcut_probabilities(&self) -> impl Iterator<Item = Tensor<2>> {
        self.shortcuts
            .iter()
            .map(|logits| self.slots.probabilities(logits.clone()))
    }
}
