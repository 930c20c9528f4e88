//! The order in which a recurrent layer reads packed sequences.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::Packing;

/// The order in which an LSTM visits a batch's sequences, side by side, in one direction. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Recurrence {
    /// The rows that each step reads. The longest sequences come first, so those that are still
    /// running keep their places.
    pub(crate) steps: Arc<[Vec<u32>]>,
}

impl Recurrence {
    /// Creates the order that runs from each sequence's first row to its last.
    pub fn forwards(packing: &Packing) -> Self {
        Self::new(packing.ranges().map(Vec::from_iter).collect())
    }

    /// Creates the order that runs from each sequence's last row to its first.
    pub fn backwards(packing: &Packing) -> Self {
        Self::new(packing.ranges().map(|rows| rows.rev().collect()).collect())
    }

    fn new(mut sequences: Vec<Vec<usize>>) -> Self {
        sequences.sort_by_key(|rows| Reverse(rows.len()));
        let step = |step| {
            let rows = sequences.iter().map_while(|rows| rows.get(step));
            rows.map(|&row: &usize| row as u32).collect()
        };
        let longest = sequences.first().map_or(0, Vec::len);
        Self {
            steps: (0..longest).map(step).collect(),
        }
    }
}
