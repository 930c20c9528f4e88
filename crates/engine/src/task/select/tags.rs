//! Node selection as tagging: a row for each word, over outside, beginning and inside.

use std::sync::Arc;

use cvcqa_models::{Sequence, Tokenizer};

use super::encoding::{EncodedSelect, YES};
use crate::config::View;
use crate::task::encoding::{DecoderInput, Encoding, Target};
use crate::task::prediction::Prediction;
use crate::{Error, TruncationStats};

const OUTSIDE: usize = 0;
const BEGINNING: usize = 1;
const INSIDE: usize = 2;
const TAGS: usize = 3;

/// An example for word tagging, in the same windows as for HGNN. A word is tagged at its first token.
#[derive(Debug, Clone)]
pub(crate) struct EncodedTags {
    pub(super) windows: EncodedSelect,
    /// For each node, the place of each token that begins a word.
    pub(super) words: Vec<Arc<[usize]>>,
    /// Whether a word counts by its probability of being in an answer, and not by its best tag.
    pub(super) is_soft: bool,
}

impl Encoding for EncodedTags {
    fn rows(&self, view: View, _: &dyn Fn(usize) -> f32) -> Vec<Vec<Option<usize>>> {
        let places = self.windows.token_places(view);
        let nodes = self.words.iter().zip(&places);
        let words = nodes.flat_map(|(words, places)| words.iter().map(|&token| places[token]));
        words
            .map(|place| (0..TAGS).map(|tag| Some(TAGS * place + tag)).collect())
            .collect()
    }

    /// Returns each word's tag. Adjacent answer nodes form one span, with a single beginning tag.
    fn targets(&self) -> Vec<Target> {
        let mut previous = OUTSIDE;
        let nodes = self.windows.targets().into_iter().zip(&self.words);
        let words =
            nodes.flat_map(|(node, words)| std::iter::repeat_n(node.gold == YES, words.len()));
        let target = |is_in_answer| {
            previous = match (is_in_answer, previous) {
                (false, _) => OUTSIDE,
                (true, OUTSIDE) => BEGINNING,
                (true, _) => INSIDE,
            };
            Target::new(previous)
        };
        words.map(target).collect()
    }

    fn sequences(&self) -> usize {
        self.windows.sequences()
    }

    fn sequence(&self, tokenizer: &Tokenizer, view: View, window: usize) -> Sequence {
        self.windows.sequence(tokenizer, view, window)
    }

    fn sequence_length(&self, view: View, window: usize) -> usize {
        self.windows.sequence_length(view, window)
    }

    fn outputs(&self, view: View, window: usize) -> usize {
        TAGS * self.sequence_length(view, window)
    }

    fn count_in(&self, stats: &mut TruncationStats) {
        self.windows.count_in(stats);
    }

    fn decode(&self, input: &DecoderInput) -> Result<Prediction, Error> {
        Ok(Prediction::Select(
            input.cutoff.choose(self.shares(input.rows)),
        ))
    }
}

impl EncodedTags {
    /// Returns the share of each node's words that are tagged as part of an answer.
    fn shares(&self, logits: &[Vec<f32>]) -> Vec<f32> {
        let mut tagged = logits.iter().map(|row| {
            if self.is_soft {
                let odds = |tag: usize| (row[tag] - row[OUTSIDE]).exp();
                1.0 - (1.0 + odds(BEGINNING) + odds(INSIDE)).recip()
            } else {
                f32::from(row[BEGINNING].max(row[INSIDE]) > row[OUTSIDE])
            }
        });
        let share = |words: &Arc<[usize]>| {
            let own = tagged.by_ref().take(words.len());
            own.fold(0.0, |sum, word| sum + word) / words.len().max(1) as f32
        };
        self.words.iter().map(share).collect()
    }
}

#[cfg(test)]
mod tests {
    use cvcqa_data::{Document, SelectExample, Task};

    use super::*;
    use crate::task::{Encoded, NodeScoring, Preprocessor};

    #[test]
    fn words_are_tagged_at_their_first_token_and_a_node_scores_its_tagged_share() {
        let mut preprocessor = Preprocessor::for_words(Task::Select, &["q", "a", "##b", "c"], 8, 0);
        preprocessor.nodes = NodeScoring::Tagged { is_soft: false };
        let document = Document::new(["ab c", "", "c", "a c c", "c"]);
        let example = SelectExample::new("x", document, "q", Some(vec![0, 2, 4])).into();
        let encoded = preprocessor.encode_all(&[example], &[]).unwrap().remove(0);

        // The windows are `|q|abc||`, `|q||c||`, `|q|acc||` and `|q|c||`.
        let places = encoded
            .rows(View::FULL, &|_| 0.0)
            .into_iter()
            .map(|row| row[0].unwrap() / TAGS);
        assert_eq!(Vec::from_iter(places), [3, 5, 12, 18, 19, 20, 26]);
        let gold = encoded.targets().into_iter().map(|target| target.gold);
        assert_eq!(Vec::from_iter(gold), [1, 2, 2, 0, 0, 0, 1]);

        let Encoded::Tags(tags) = encoded else {
            panic!()
        };
        let logits =
            [1, 0, 2, 2, 1, 0, 0].map(|best| (0..TAGS).map(|tag| f32::from(tag == best)).collect());
        assert_eq!(tags.shares(&logits), [0.5, 0.0, 1.0, 2.0 / 3.0, 0.0]);
    }
}
