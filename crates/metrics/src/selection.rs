//! How well a set of chosen nodes matches the gold set.

/// The scores of one document, from 0 to 1, as ComQA defines them.
///
/// ```
/// use cvcqa_metrics::SelectionScore;
///
/// let score = SelectionScore::new(&[4], &[1, 4, 5, 6]);
/// assert_eq!((score.precision, score.recall, score.f1), (1.0, 0.25, 0.4));
/// assert_eq!(SelectionScore::new(&[], &[]).accuracy, 1.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SelectionScore {
    /// The share of the chosen nodes that are gold; 1 if none is chosen.
    pub precision: f64,
    /// The share of the gold nodes that are chosen; 1 if none is gold.
    pub recall: f64,
    /// The harmonic mean of the two. It is 1 if both sets are empty, and 0 if only one is.
    pub f1: f64,
    /// 1 if the sets are equal, else 0.
    pub accuracy: f64,
}

impl SelectionScore {
    /// Compares two sets of node indices. Their order and repeats do not matter.
    pub fn new(predicted: &[usize], gold: &[usize]) -> Self {
        let (predicted, gold) = (sorted_set(predicted), sorted_set(gold));
        let is_gold = |index: &&usize| gold.binary_search(index).is_ok();
        let hits = predicted.iter().filter(is_gold).count();
        Self {
            precision: share(hits, predicted.len()),
            recall: share(hits, gold.len()),
            f1: f1(hits, predicted.len(), gold.len()),
            accuracy: f64::from(predicted == gold),
        }
    }
}

pub(crate) fn f1(hits: usize, predicted: usize, gold: usize) -> f64 {
    share(2 * hits, predicted + gold)
}

pub(crate) fn sorted_set(indices: &[usize]) -> Vec<usize> {
    let mut set = indices.to_vec();
    set.sort_unstable();
    set.dedup();
    set
}

/// Divides as ComQA's scorer does in the limit: it adds 10⁻⁹ to the numerator and the denominator.
fn share(part: usize, whole: usize) -> f64 {
    if whole == 0 {
        1.0
    } else {
        part as f64 / whole as f64
    }
}
