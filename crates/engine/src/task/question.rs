//! A question's tokens, of which a view may mute some.

use std::ops::Range;

use cvcqa_data::text::{BuiltInTagger, Part, Partition};

use super::preprocessor::Preprocessor;
use crate::Error;
use crate::config::View;

#[derive(Debug, Clone)]
pub(super) struct Question {
    /// Each token with its part of the question. The parts are valid only if a view divides the question.
    tokens: Vec<(u32, Part)>,
    pub(super) was_cut: bool,
}

impl Question {
    /// Tokenises a question, keeping at most `limit` tokens. Muting deletes tokens, and never retokenises.
    pub(super) fn new(
        preprocessor: &Preprocessor,
        text: &str,
        passage: &str,
        with_parts: bool,
        limit: usize,
    ) -> Result<Self, Error> {
        let text = text.trim();
        let (ids, bytes) = preprocessor.tokenizer.encode_with_offsets(text)?;
        let mut by_byte = vec![Part::Stop; text.len()];
        // In a language that has no rules, no word counts as an entity or a verb.
        let partition =
            with_parts.then(|| Partition::if_supported(text, passage, &*preprocessor.tagger));
        for (_, word, part) in partition.iter().flatten().flat_map(Partition::parts) {
            by_byte[word].fill(part);
        }
        // A token that straddles two words, as "don" in "don't" does, goes with the content word.
        let part = |token: Range<usize>| {
            let weighty = by_byte[token].iter().find(|&&part| part != Part::Stop);
            weighty.copied().unwrap_or(Part::Stop)
        };
        let was_cut = ids.len() > limit;
        let tokens = ids.into_iter().zip(bytes.into_iter().map(part));
        Ok(Self {
            tokens: tokens.take(limit).collect(),
            was_cut,
        })
    }

    pub(super) fn ids(&self, view: View) -> impl Iterator<Item = u32> {
        let tokens = self.tokens.iter();
        let shown = tokens.filter(move |(_, part)| !view.mutes(*part));
        shown.map(|&(id, _)| id)
    }

    pub(super) fn length(&self, view: View) -> usize {
        self.ids(view).count()
    }
}

/// Deletes the words that a view mutes from a question's text.
pub(super) fn mute_question(question: &mut String, view: View) {
    if view.covers(View::NO_QUESTION) {
        question.clear();
    } else if view.divides_question() {
        let partition = Partition::new(question, &BuiltInTagger::new());
        let muted = partition.parts().filter(|&(.., part)| view.mutes(part));
        for bytes in Vec::from_iter(muted.map(|(_, bytes, _)| bytes))
            .into_iter()
            .rev()
        {
            question.replace_range(bytes, " ");
        }
        *question = Vec::from_iter(question.split_whitespace()).join(" ");
    }
}
