//! Where each sequence lies in a packed batch.

use std::{ops::Range, sync::Arc};

use crate::cpu::Operands;

/// The rows that each sequence takes in a matrix without padding. Cheap to clone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Packing {
    /// The first row of each sequence, then the number of rows.
    bounds: Arc<[usize]>,
}

impl Packing {
    /// Lays sequences of these lengths end to end.
    ///
    /// # Panics
    ///
    /// Panics if a sequence is empty.
    pub fn from_lengths(lengths: impl IntoIterator<Item = usize>) -> Self {
        let ends = lengths.into_iter().scan(0, |end, length| {
            assert!(length > 0, "a packed sequence needs at least one row");
            *end += length;
            Some(*end)
        });
        Self {
            bounds: std::iter::once(0).chain(ends).collect(),
        }
    }

    /// Returns the number of sequences.
    pub fn sequences(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Returns the number of rows of all sequences together.
    pub fn rows(&self) -> usize {
        self.bounds[self.sequences()]
    }

    /// Returns the number of rows of the longest sequence.
    pub fn longest(&self) -> usize {
        self.ranges().map(|range| range.len()).max().unwrap_or(0)
    }

    /// Returns the rows of each sequence.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        (0..self.sequences()).map(|sequence| self.range(sequence))
    }

    pub(crate) fn range(&self, sequence: usize) -> Range<usize> {
        self.bounds[sequence]..self.bounds[sequence + 1]
    }
}

/// Which queries attend to which keys: those of the same sequence, head by head.
#[derive(Debug, Clone)]
pub struct AttentionLayout {
    pub(crate) heads: usize,
    pub(crate) queries: Packing,
    pub(crate) keys: Packing,
    /// How far from its query a key may lie.
    pub(crate) window: Option<usize>,
    pub(crate) operands: Operands,
}

impl AttentionLayout {
    /// Creates a layout. A sequence may have fewer queries than keys, as when only its first token is read.
    ///
    /// # Panics
    ///
    /// Panics if there is no head, or the packings differ in their number of sequences.
    pub fn new(heads: usize, queries: Packing, keys: Packing) -> Self {
        assert!(heads > 0, "attention needs a head");
        assert_eq!(
            queries.sequences(),
            keys.sequences(),
            "queries and keys pair up by sequence"
        );
        Self {
            heads,
            queries,
            keys,
            window: None,
            operands: Operands::F32,
        }
    }

    /// Lets a query attend only to the keys at most `radius` positions away. A sequence's queries
    /// are its first tokens. The work is then linear in the length.
    ///
    /// # Panics
    ///
    /// Panics if a sequence has more queries than keys.
    pub fn with_window(self, radius: usize) -> Self {
        let has_keys = |(queries, keys): (Range<usize>, Range<usize>)| queries.len() <= keys.len();
        assert!(
            self.queries.ranges().zip(self.keys.ranges()).all(has_keys),
            "every query is also a key"
        );
        Self {
            window: Some(radius),
            ..self
        }
    }

    /// Which of a sequence's keys, `keys` in number, any of these queries attends to.
    #[inline(always)]
    pub(crate) fn keys_in_reach(&self, queries: Range<usize>, keys: usize) -> Range<usize> {
        let radius = self.window.unwrap_or(usize::MAX);
        queries.start.saturating_sub(radius)..queries.end.saturating_add(radius).min(keys)
    }

    /// Does for attention's own products what [`crate::Affine::with_bf16_products`] does for a layer's.
    pub fn with_bf16_products(self) -> Self {
        Self {
            operands: Operands::bf16_if_available(),
            ..self
        }
    }
}
