//! The baselines for node selection that need no network.

use cvcqa_data::SelectExample;
use cvcqa_data::text::bm25;

/// A way to select nodes that has no weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Selects the first nodes that have text.
    FirstK,
    /// Selects the nodes that best match the question's words, by BM25.
    Bm25,
}

impl Rule {
    /// Returns the name that `--model` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::FirstK => "first-k",
            Self::Bm25 => "bm25",
        }
    }

    pub(crate) fn scores(self, example: &SelectExample) -> Vec<f32> {
        let by_place = |(place, node): (usize, cvcqa_data::Node)| {
            f32::from(!node.text.trim().is_empty()) / (place + 1) as f32
        };
        match self {
            Self::FirstK => example.document.nodes().enumerate().map(by_place).collect(),
            Self::Bm25 => bm25(&example.question, &example.document),
        }
    }
}
