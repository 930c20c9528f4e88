//! Scoring an adversarial set by each question's worst case (Jia and Liang 2017).

use std::collections::HashMap;

/// One scored row of an adversarial set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AdversarialRow<'a> {
    original_id: &'a str,
    is_variant: bool,
    f1: f64,
}

impl<'a> AdversarialRow<'a> {
    /// Creates a row. `original_id` is the id of its original question, or its own if it is not a
    /// variant.
    pub fn new(original_id: &'a str, is_variant: bool, f1: f64) -> Self {
        Self {
            original_id,
            is_variant,
            f1,
        }
    }

    fn displaces(&self, earlier: &Self) -> bool {
        self.is_variant && (!earlier.is_variant || self.f1 < earlier.f1)
    }
}

/// Returns the index of the row that counts for each original question, in order of first appearance.
///
/// That is its variant with the lowest F1, the first on a tie, and the original only if it has no
/// variant. Exact match is read from the same row.
///
/// ```
/// use cvcqa_metrics::{AdversarialRow, worst_cases};
///
/// let rows = [
///     AdversarialRow::new("a", false, 0.0),
///     AdversarialRow::new("a", true, 1.0),
///     AdversarialRow::new("a", true, 0.5),
///     AdversarialRow::new("b", false, 1.0),
/// ];
/// assert_eq!(worst_cases(&rows), [2, 3]);
/// ```
pub fn worst_cases(rows: &[AdversarialRow]) -> Vec<usize> {
    let mut group_of_id = HashMap::new();
    let mut worst = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let group = *group_of_id.entry(row.original_id).or_insert_with(|| {
            worst.push(index);
            worst.len() - 1
        });
        if row.displaces(&rows[worst[group]]) {
            worst[group] = index;
        }
    }
    worst
}
