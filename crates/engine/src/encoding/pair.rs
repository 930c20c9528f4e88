//! A premise and a hypothesis as one token sequence, with a row over the three labels.

use std::collections::HashSet;

use cvcqa_data::{Label, PairExample};
use cvcqa_models::{Sequence, Tokenizer};

use super::{Encoder, Fit, Target, in_order};
use crate::{Error, View};

#[derive(Debug, Clone)]
pub(crate) struct EncodedPair {
    /// The premise's tokens and the hypothesis's, each with whether the other text has it too.
    texts: [Vec<(u32, bool)>; 2],
    special_tokens: usize,
    was_cut: bool,
    label: Option<Label>,
}

pub(super) fn encode_all(
    encoder: &Encoder,
    examples: Vec<&PairExample>,
) -> Result<Vec<EncodedPair>, Error> {
    let special_tokens = encoder.tokenizer.special_tokens_in_pair();
    let room = encoder.max_length.saturating_sub(special_tokens);
    in_order(examples, |example| {
        let mut premise = encoder.tokenizer.encode(&example.premise)?;
        let mut hypothesis = encoder.tokenizer.encode(&example.hypothesis)?;
        let was_cut = premise.len() + hypothesis.len() > room;
        // The longer text gives way first.
        premise.truncate(room - hypothesis.len().min(room / 2));
        hypothesis.truncate(room - premise.len());
        let marked = |[own, other]: [&[u32]; 2]| {
            let other: HashSet<_> = other.iter().collect();
            own.iter().map(|id| (*id, other.contains(id))).collect()
        };
        Ok(EncodedPair {
            texts: [
                marked([&premise, &hypothesis]),
                marked([&hypothesis, &premise]),
            ],
            special_tokens,
            was_cut,
            label: example.label,
        })
    })
}

impl EncodedPair {
    pub(super) fn sequence(&self, tokenizer: &Tokenizer, view: View) -> Sequence {
        let [premise, hypothesis] = [0, 1].map(|text| Vec::from_iter(self.ids(view, text)));
        tokenizer.pair(&premise, &hypothesis)
    }

    pub(super) fn sequence_length(&self, view: View) -> usize {
        self.special_tokens + self.ids(view, 0).chain(self.ids(view, 1)).count()
    }

    /// Non-entailment is taught as neutral, with contradiction left out of the loss.
    pub(super) fn target(&self) -> Option<Target> {
        let label = self.label?;
        Some(
            match Label::THREE.iter().position(|&known| known == label) {
                Some(gold) => Target {
                    gold,
                    ignored: Vec::new(),
                },
                None => Target {
                    gold: 1,
                    ignored: vec![2],
                },
            },
        )
    }

    pub(super) fn count_in(&self, fit: &mut Fit) {
        fit.cut += usize::from(self.was_cut);
    }

    fn ids(&self, view: View, text: usize) -> impl Iterator<Item = u32> {
        let is_shown = !view.covers([View::NO_PREMISE, View::NO_HYPOTHESIS][text]);
        let tokens = self.texts[text].iter();
        let kept = tokens.filter(move |(_, is_shared)| {
            is_shown && (*is_shared || !view.covers(View::OVERLAP_ONLY))
        });
        kept.map(|&(id, _)| id)
    }
}

#[cfg(test)]
mod tests {
    use cvcqa_data::Task;

    use super::*;
    use crate::encoding::spelled;

    const WORDS: [&str; 5] = ["a", "b", "c", "d", "e"];

    fn read(premise: &str, hypothesis: &str, view: View) -> String {
        let encoder = Encoder::for_words(Task::Pair, &WORDS, 10, 0);
        let example = PairExample::new("x", premise, hypothesis, None).into();
        spelled(
            &encoder,
            &WORDS,
            &encoder.encode_all(&[example], &[]).unwrap()[0],
            view,
            0,
        )
    }

    #[test]
    fn a_view_mutes_a_text_or_the_tokens_that_only_one_has() {
        assert_eq!(read("a b c", "c d a", View::FULL), "| a b c | c d a |");
        assert_eq!(read("a b c", "c d a", View::NO_PREMISE), "| | c d a |");
        assert_eq!(read("a b c", "c d a", View::OVERLAP_ONLY), "| a c | c a |");
    }

    #[test]
    fn the_longer_text_is_cut_first() {
        let long = "a ".repeat(20);
        assert_eq!(read(&long, "b c", View::FULL), "| a a a a a | b c |");
        assert_eq!(read("b", &long, View::FULL), "| b | a a a a a a |");
        assert_eq!(read(&long, &long, View::FULL), "| a a a a | a a a |");
    }
}
