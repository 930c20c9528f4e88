//! The score above which a node is best chosen.

use crate::selection::{f1, sorted_set};

/// F1s are summed as whole multiples of 2⁻⁶³, so that the running sum does not drift or depend on
/// the order of the documents.
const UNITS_IN_ONE: f64 = (1_u64 << 63) as f64;

/// A rule for choosing nodes, and how well it did on the documents that it was tuned on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Threshold {
    /// A node is chosen when its score is greater than this. It is finite.
    pub value: f32,
    /// The mean of the documents' [F1](crate::SelectionScore::f1), from 0 to 1.
    pub f1: f64,
}

/// Returns the finite threshold with the highest mean F1 over documents; `None` if no score is finite.
///
/// A document is its nodes' scores and its gold indices. Every division of the scores is tried, in
/// O(n log n). The value is midway between two neighbouring scores; it is the highest score if
/// choosing none is best, and just under the lowest if choosing all is. Of equally good thresholds
/// the highest is taken.
///
/// A node whose score is NaN or negative infinity is never chosen, nor is a gold node that has no
/// score. One whose score is positive infinity always is.
///
/// ```
/// let documents: [(&[f32], &[usize]); 2] = [(&[0.75, 0.25], &[0]), (&[0.125], &[])];
/// let threshold = cvcqa_metrics::best_threshold(&documents).unwrap();
/// assert_eq!((threshold.value, threshold.f1), (0.5, 1.0));
/// ```
pub fn best_threshold(documents: &[(&[f32], &[usize])]) -> Option<Threshold> {
    let (mut counts, nodes) = ranked_nodes(documents);
    let mut sum: u128 = counts.iter().map(Counts::f1_units).sum();
    let (mut best_value, mut best_sum) = (nodes.first()?.score, sum);

    let mut ties = nodes.chunk_by(|a, b| a.score == b.score).peekable();
    while let Some(tied) = ties.next() {
        for node in tied {
            let counts = &mut counts[node.document];
            sum -= counts.f1_units();
            counts.choose(node.is_gold);
            sum += counts.f1_units();
        }
        let value = match ties.peek() {
            Some(lower) => between(lower[0].score, tied[0].score),
            None => tied[0].score.next_down(),
        };
        // Sums that are equal as fractions, as ⅓ + ⅔ and 1 are, differ by their terms' rounding.
        if sum > best_sum + (best_sum >> 51) && value.is_finite() {
            (best_value, best_sum) = (value, sum);
        }
    }
    Some(Threshold {
        value: best_value,
        f1: best_sum as f64 / UNITS_IN_ONE / documents.len() as f64,
    })
}

struct ScoredNode {
    score: f32,
    document: usize,
    is_gold: bool,
}

/// One document's nodes, at some threshold.
#[derive(Default)]
struct Counts {
    hits: usize,
    chosen: usize,
    gold: usize,
}

impl Counts {
    fn choose(&mut self, is_gold: bool) {
        self.chosen += 1;
        self.hits += usize::from(is_gold);
    }

    fn f1_units(&self) -> u128 {
        (f1(self.hits, self.chosen, self.gold) * UNITS_IN_ONE) as u128
    }
}

/// Returns the counts at the highest finite threshold, and the nodes with finite scores from best to
/// worst.
fn ranked_nodes(documents: &[(&[f32], &[usize])]) -> (Vec<Counts>, Vec<ScoredNode>) {
    let (mut all_counts, mut nodes) = (Vec::new(), Vec::new());
    for (document, (scores, gold)) in documents.iter().enumerate() {
        let gold = sorted_set(gold);
        let mut counts = Counts {
            gold: gold.len(),
            ..Counts::default()
        };
        for (index, &score) in scores.iter().enumerate() {
            let is_gold = gold.binary_search(&index).is_ok();
            if score.is_finite() {
                nodes.push(ScoredNode {
                    score,
                    document,
                    is_gold,
                });
            } else if score == f32::INFINITY {
                counts.choose(is_gold);
            }
        }
        all_counts.push(counts);
    }
    nodes.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
    (all_counts, nodes)
}

/// Returns the midpoint, or `low` where that rounds up to `high`.
fn between(low: f32, high: f32) -> f32 {
    let middle = low.midpoint(high);
    if middle < high { middle } else { low }
}
