//! The keywords of a text, small enough to keep for every node of a data set.

use cvcqa_data::text;

use crate::lexical::bag_of_words::stem;
use crate::random::fnv1a;

/// The hash of a keyword's stem.
pub(crate) type Keyword = u64;

/// A set of keywords, in English or Chinese.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Keywords(Box<[Keyword]>);

impl Keywords {
    pub(crate) fn new(text: &str) -> Self {
        let words = text::keywords(text);
        words.iter().map(|word| fnv1a(&stem(word))).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Keyword> {
        self.0.iter().copied()
    }

    pub(crate) fn contains(&self, keyword: Keyword) -> bool {
        self.0.binary_search(&keyword).is_ok()
    }

    /// Counts the keywords in both sets, in time proportional to the smaller.
    pub(crate) fn shared(&self, other: &Self) -> usize {
        if self.len() > other.len() {
            return other.shared(self);
        }
        self.iter().filter(|&word| other.contains(word)).count()
    }
}

impl FromIterator<Keyword> for Keywords {
    fn from_iter<I: IntoIterator<Item = Keyword>>(keywords: I) -> Self {
        let mut keywords = Vec::from_iter(keywords);
        keywords.sort_unstable();
        keywords.dedup();
        Self(keywords.into())
    }
}
