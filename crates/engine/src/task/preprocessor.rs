//! Tokenising examples for one model.

use std::collections::HashMap;
use std::sync::Arc;

use cvcqa_data::text::Tagger;
use cvcqa_data::{Example, Task};
use cvcqa_models::{BertConfig, Tokenizer};
use rayon::prelude::*;

use super::encoding::Encoded;
use super::{check, rules};
use crate::config::{Architecture, Settings, View};
use crate::{Error, TruncationStats};

/// How a model scores nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeScoring {
    /// Each node is scored at the marker token that follows it.
    Marked,
    /// Each node is scored on its own, by a cross-encoder.
    Ranked,
    /// Each node is scored by tagging its words.
    Tagged { is_soft: bool },
}

/// Tokenises examples for one model.
#[derive(Debug, Clone)]
pub(crate) struct Preprocessor {
    pub(crate) task: Task,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) max_length: usize,
    /// For multiple choice, whether the passage is a sequence's second part.
    pub(crate) question_first: bool,
    /// The number of tokens that neighbouring windows share.
    pub(crate) overlap: usize,
    /// The encoder's position limit. Text that cannot be truncated may exceed `max_length` up to this.
    pub(crate) positions: usize,
    pub(crate) tagger: Arc<dyn Tagger>,
    pub(crate) nodes: NodeScoring,
}

impl Preprocessor {
    pub(crate) fn new(
        settings: &Settings,
        config: &BertConfig,
        tokenizer: Tokenizer,
        tagger: Arc<dyn Tagger>,
    ) -> Self {
        Self {
            task: settings.task,
            tokenizer,
            max_length: settings.max_length,
            question_first: settings.question_first,
            overlap: settings.overlap(),
            positions: config.positions(),
            tagger,
            nodes: match settings.architecture {
                Architecture::CrossEncoder => NodeScoring::Ranked,
                other if other.tags_words() => NodeScoring::Tagged {
                    is_soft: settings.soft_tags,
                },
                _ => NodeScoring::Marked,
            },
        }
    }

    /// Tokenises examples for these views, in parallel. Each distinct passage is tokenised once.
    pub(crate) fn encode_all<'a>(
        &self,
        examples: impl IntoIterator<Item = &'a Example>,
        views: &[View],
    ) -> Result<Vec<Encoded>, Error> {
        let examples: Vec<_> = examples.into_iter().collect();
        examples
            .iter()
            .try_for_each(|example| check(example, self.task))?;
        let with_parts = views.iter().any(View::divides_question);
        rules(self.task).encode(self, &examples, with_parts)
    }

    pub(crate) fn truncation_stats(&self, examples: &[Encoded]) -> TruncationStats {
        let mut stats = TruncationStats {
            examples: examples.len(),
            max_length: self.max_length,
            ..TruncationStats::default()
        };
        examples
            .iter()
            .for_each(|example| example.count_in(&mut stats));
        stats
    }
}

/// Applies `work` once to each distinct text, in parallel.
pub(super) fn for_distinct<'a, T: Send>(
    texts: impl Iterator<Item = &'a str>,
    work: impl Fn(&str) -> Result<T, cvcqa_models::Error> + Sync,
) -> Result<HashMap<&'a str, T>, Error> {
    let mut texts: Vec<_> = texts.collect();
    texts.sort_unstable();
    texts.dedup();
    texts
        .into_par_iter()
        .map(|text| Ok((text, work(text)?)))
        .collect()
}

/// Applies `work` to each item in parallel, and returns the earliest item's error if any fail.
pub(super) fn in_order<T: Send, R: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<R, Error> + Sync + Send,
) -> Result<Vec<R>, Error> {
    let results: Vec<_> = items.into_par_iter().map(work).collect();
    results.into_iter().collect()
}

#[cfg(test)]
impl Preprocessor {
    /// Creates a preprocessor whose vocabulary is BERT's five special tokens followed by `words`.
    pub(crate) fn for_words(task: Task, words: &[&str], max_length: usize, overlap: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = cvcqa_models::BertConfig::new(1, 4, 1);
        let backbone =
            cvcqa_models::Backbone::write_random(folder.path(), config, words, 0).unwrap();
        let tagger = Arc::new(cvcqa_data::text::BuiltInTagger::new());
        let tokenizer = backbone.tokenizer().clone();
        Self {
            task,
            tokenizer,
            max_length,
            question_first: false,
            overlap,
            positions: 32,
            nodes: NodeScoring::Marked,
            tagger,
        }
    }
}

/// Spells a sequence as words, with `|` for each special token.
#[cfg(test)]
pub(super) fn spelled(
    preprocessor: &Preprocessor,
    words: &[&str],
    example: &Encoded,
    view: View,
    index: usize,
) -> String {
    let sequence = example.sequence(&preprocessor.tokenizer, view, index);
    assert_eq!(sequence.ids().len(), example.sequence_length(view, index));
    let word = |&id: &u32| {
        (id as usize)
            .checked_sub(5)
            .map_or("|", |index| words[index])
    };
    sequence
        .ids()
        .iter()
        .map(word)
        .collect::<Vec<_>>()
        .join(" ")
}
