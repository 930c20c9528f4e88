//! Choosing nodes from their scores.

use cvcqa_data::Example;
use cvcqa_metrics::best_threshold;

use crate::task::prediction::{Prediction, SelectPrediction};

/// The default number of nodes chosen by a model that was not trained for node selection.
const UNTRAINED_KEEP: usize = 2;

/// Chooses the best `keep` of the nodes that score above `threshold`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cutoff {
    pub(crate) threshold: f32,
    pub(crate) keep: usize,
}

impl Cutoff {
    /// The cutoff for a model not trained to select, which scores 0 for a node that cannot be an answer.
    pub(crate) const UNTRAINED: Self = Self {
        threshold: 0.0,
        keep: UNTRAINED_KEEP,
    };

    /// Returns a run's cutoff. Without a `tuned` threshold, a node is chosen where yes outweighs no.
    pub(crate) fn of_run(tuned: Option<f32>) -> Self {
        Self {
            threshold: tuned.unwrap_or(0.5),
            keep: usize::MAX,
        }
    }

    /// Selects nodes by their scores. Of nodes that tie, the earlier is kept.
    pub(crate) fn choose(self, scores: Vec<f32>) -> SelectPrediction {
        let above = (0..scores.len()).filter(|&node| scores[node] > self.threshold);
        let mut selected: Vec<_> = above.collect();
        selected.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        selected.truncate(self.keep);
        selected.sort_unstable();
        SelectPrediction { selected, scores }
    }
}

/// Returns the threshold that gives these predictions the best F1, and that F1 as a percentage. Returns
/// `None` for tasks other than node selection.
pub(crate) fn tune_threshold(
    examples: &[Example],
    predictions: &[Prediction],
) -> Option<(f32, f64)> {
    let documents = examples
        .iter()
        .zip(predictions)
        .map(|(example, prediction)| {
            let gold = example.as_select()?.selected.as_deref()?;
            Some((&prediction.as_select()?.scores[..], gold))
        });
    let best = best_threshold(&documents.collect::<Option<Vec<_>>>()?)?;
    Some((best.value, 100.0 * best.f1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_nodes_above_the_threshold_are_chosen_in_reading_order() {
        let choose = |threshold, keep| {
            let scores = vec![0.3, 0.1, 0.3, 0.9, 0.2];
            Cutoff { threshold, keep }.choose(scores).selected
        };
        assert_eq!(choose(0.2, usize::MAX), [0, 2, 3]);
        assert_eq!(choose(0.0, 2), [0, 3]);
        assert!(choose(0.9, 2).is_empty());
    }
}
