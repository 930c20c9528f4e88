//! Parts of speech.

use std::ops::Range;

/// A word or a punctuation mark, with its part of speech.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// The token's byte range in the text.
    pub range: Range<usize>,
    /// The token's Penn Treebank tag, such as `NN` or `VBD`.
    pub tag: &'static str,
}

impl Token {
    /// Creates a token with this byte range and tag.
    pub fn new(range: Range<usize>, tag: &'static str) -> Self {
        Self { range, tag }
    }
}

/// A part-of-speech tagger.
pub trait Tagger: std::fmt::Debug + Send + Sync {
    /// Returns the tokens of `text`, in order. Together they cover all of it but its white space.
    fn tag(&self, text: &str) -> Vec<Token>;
}
