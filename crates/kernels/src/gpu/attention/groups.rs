//! Which sequences are padded to one length.

use std::cmp::Reverse;
use std::ops::Range;

use crate::AttentionLayout;

/// Tensor cores want rows of a multiple of this length.
const ALIGNMENT: usize = 8;
/// A second group costs a dozen more launches, so it must save at least this many scores.
const SCORES_WORTH_A_GROUP: usize = 1 << 22;
/// The numbers that describe one sequence in [`Group::spans`].
pub(super) const SPAN: usize = 4;

/// Sequences that go through the same products.
#[derive(Debug, Clone)]
pub(super) struct Group {
    pub(super) heads: usize,
    /// For each sequence, its first query row and number of queries, and then the same of its keys.
    pub(super) spans: Vec<u32>,
    /// The padded number of each sequence's queries.
    pub(super) queries: usize,
    /// The padded number of each sequence's keys.
    pub(super) keys: usize,
}

impl Group {
    /// Takes the query rows and the key rows of each sequence.
    pub(super) fn new(heads: usize, sequences: &[[Range<usize>; 2]]) -> Self {
        let padded = |side: usize| {
            let lengths = sequences.iter().map(|rows| rows[side].len());
            lengths.max().unwrap_or(0).next_multiple_of(ALIGNMENT)
        };
        let ranges = sequences.iter().flatten();
        Self {
            heads,
            spans: Vec::from_iter(ranges.flat_map(|rows| [rows.start as u32, rows.len() as u32])),
            queries: padded(0),
            keys: padded(1),
        }
    }

    pub(super) fn sequences(&self) -> usize {
        self.spans.len() / SPAN
    }

    /// The number of its matrices of scores.
    pub(super) fn batch(&self) -> usize {
        self.heads * self.sequences()
    }
}

/// One or two groups, or more if a buffer would have over `most_elements`. Rows count as at least
/// `narrowest` long. There are none if a single sequence does not fit.
pub(super) fn divide(
    layout: &AttentionLayout,
    narrowest: usize,
    most_elements: usize,
) -> Option<Vec<Group>> {
    let sequences = layout.queries.ranges().zip(layout.keys.ranges());
    let mut sequences = Vec::from_iter(sequences.map(<[_; 2]>::from));
    sequences.sort_by_key(|[_, keys]| Reverse(keys.len()));
    let scores =
        |index: usize| layout.heads * sequences[index][0].len() * sequences[index][1].len();
    let saved = |cut: usize| (sequences.len() - cut) * scores(0).saturating_sub(scores(cut));
    let cut = (1..sequences.len()).max_by_key(|&cut| saved(cut));
    let cut = cut.filter(|&cut| saved(cut) >= SCORES_WORTH_A_GROUP);
    let (long, short) = sequences.split_at(cut.unwrap_or(sequences.len()));

    let mut groups = Vec::new();
    for part in [long, short].into_iter().filter(|part| !part.is_empty()) {
        let whole = Group::new(layout.heads, part);
        let narrowest = narrowest.next_multiple_of(ALIGNMENT);
        let per_head = (whole.queries * whole.keys).max(whole.queries.max(whole.keys) * narrowest);
        let at_once = most_elements / (layout.heads * per_head);
        if at_once == 0 {
            return None;
        }
        groups.extend(
            part.chunks(at_once)
                .map(|some| Group::new(layout.heads, some)),
        );
    }
    Some(groups)
}
