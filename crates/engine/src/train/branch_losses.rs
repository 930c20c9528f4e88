//! Each branch's own cross-entropy, which shows whether a shortcut branch has learned its shortcut.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use burn::prelude::*;

/// Collects the losses of a step's passes, which may run on several threads.
#[derive(Default)]
pub(super) struct BranchLosses {
    /// By branch, and by the first example of the pass, so that sums have a fixed order.
    passes: Mutex<BTreeMap<(usize, usize), Tensor<1>>>,
}

impl BranchLosses {
    /// Records the losses, `[examples]`, of the pass that begins with the example `first`. The robust
    /// branch is number 0.
    pub(super) fn record(&self, branch: usize, first: usize, losses: Tensor<1>) {
        let losses = losses.without_autodiff();
        self.passes().insert((branch, first), losses);
    }

    /// Returns the mean loss of each branch that ran in this step, and starts afresh.
    pub(super) fn take(&self) -> BTreeMap<usize, f32> {
        let mut by_branch = BTreeMap::<usize, Vec<f32>>::new();
        for ((branch, _), losses) in std::mem::take(&mut *self.passes()) {
            let own = by_branch.entry(branch).or_default();
            own.extend(losses.into_data().iter::<f32>());
        }
        let mean = |losses: Vec<f32>| losses.iter().sum::<f32>() / losses.len() as f32;
        let means = by_branch
            .into_iter()
            .map(|(branch, own)| (branch, mean(own)));
        means.collect()
    }

    fn passes(&self) -> MutexGuard<'_, BTreeMap<(usize, usize), Tensor<1>>> {
        self.passes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
