//! Natural language inference: one sequence, and one row over the three labels.
//!
//! If a pair is too long, the longer text is truncated first.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::text::words;
use cvcqa_data::{Answer, Example, Label, PairExample};
use cvcqa_models::{Sequence, Tokenizer};

use super::TaskRules;
use super::choice::best_slot;
use super::encoding::{DecoderInput, Encoded, Encoding, Target, values};
use super::prediction::{PairPrediction, Prediction, Response};
use super::preprocessor::{Preprocessor, in_order};
use super::scoring::{Score, Scorer};
use crate::config::View;
use crate::{Error, TruncationStats};

/// The rule that merges a model's three labels into the two labels of a set such as HANS.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merge {
    /// The likeliest label is taken, and neutral and contradiction then count as non-entailment. This is
    /// the rule of HANS's authors.
    #[default]
    Argmax,
    /// The probabilities, or CVC-MV's scores, of neutral and contradiction are added before choosing.
    Sum,
}

pub(super) struct PairTask;

impl TaskRules for PairTask {
    fn invalid_answer(&self, _: &Example, answer: &Answer) -> Option<String> {
        match answer {
            Answer::Text(name) => name.parse::<Label>().err().map(|cause| cause.to_string()),
            Answer::None => None,
            _ => Some("a label is given by its name, such as \"entailment\"".into()),
        }
    }

    fn encode(
        &self,
        preprocessor: &Preprocessor,
        examples: &[&Example],
        _: bool,
    ) -> Result<Vec<Encoded>, Error> {
        encode_all(
            preprocessor,
            examples
                .iter()
                .flat_map(|example| example.as_pair())
                .collect(),
        )
    }

    fn scorer(&self, examples: &[Example], merge: Merge) -> Arc<dyn Scorer> {
        let mut pairs = examples.iter().flat_map(Example::as_pair);
        let has_two_labels =
            pairs.any(|pair| pair.label == Some(Label::NonEntailment) || pair.heuristic.is_some());
        Arc::new(PairScorer(has_two_labels.then_some(merge)))
    }

    fn gold(&self, example: &Example) -> Option<Answer> {
        Some(Answer::Text(example.as_pair()?.label?.to_string()))
    }

    fn answer_position(&self, example: &Example) -> Option<(usize, String)> {
        let label = example.as_pair()?.label?;
        Some((label as usize, label.to_string()))
    }

    fn candidates(&self, _: &Example) -> Vec<(String, Option<Range<usize>>)> {
        Label::THREE.map(|label| (label.to_string(), None)).into()
    }

    fn mute(&self, example: &mut Example, view: View) {
        let Example::Pair(PairExample {
            premise,
            hypothesis,
            ..
        }) = example
        else {
            return;
        };
        if view.covers(View::OVERLAP_ONLY) {
            (*premise, *hypothesis) = (
                shared_words(premise, hypothesis),
                shared_words(hypothesis, premise),
            );
        }
        if view.covers(View::NO_PREMISE) {
            premise.clear();
        }
        if view.covers(View::NO_HYPOTHESIS) {
            hypothesis.clear();
        }
    }
}

/// Keeps the words of `text` that `other` has too.
fn shared_words(text: &str, other: &str) -> String {
    let known = HashSet::<_>::from_iter(
        words(other)
            .into_iter()
            .map(|word| other[word].to_lowercase()),
    );
    let own = words(text).into_iter().map(|word| &text[word]);
    Vec::from_iter(own.filter(|word| known.contains(&word.to_lowercase()))).join(" ")
}

/// The scorer for pairs. It holds the rule for merging labels if the set has only two.
struct PairScorer(Option<Merge>);

impl Scorer for PairScorer {
    fn metric(&self) -> &'static str {
        "accuracy"
    }

    fn name(&self) -> Option<&'static str> {
        Some(match self.0? {
            Merge::Argmax => "argmax-then-merge",
            Merge::Sum => "sum-then-argmax",
        })
    }

    fn score(&self, example: &Example, answer: &Answer) -> Score {
        let (Example::Pair(example), Answer::Text(name)) = (example, answer) else {
            return Score::default();
        };
        let merged = |label: Label| {
            if self.0.is_some() {
                label.merged()
            } else {
                label
            }
        };
        Score::binary(name.parse().ok().map(merged) == example.label.map(merged))
    }

    fn answer_to_score(&self, response: &Response) -> Option<Answer> {
        let label = match (self.0, &response.prediction) {
            (Some(Merge::Sum), Some(Prediction::Pair(pair))) if pair.entails_by_sum => {
                Label::Entailment
            }
            (Some(Merge::Sum), Some(Prediction::Pair(_))) => Label::NonEntailment,
            _ => return response.answer.clone(),
        };
        Some(Answer::Text(label.to_string()))
    }

    fn classes(&self, _: &Example) -> Option<usize> {
        Some(if self.0.is_some() { 2 } else { 3 })
    }

    fn guesses(&self, example: &Example) -> Vec<f64> {
        let always = |label: Label| self.score(example, &Answer::Text(label.to_string())).main;
        Label::THREE.map(always).into()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct EncodedPair {
    /// The premise's tokens and the hypothesis's, each with whether the other text has it too.
    texts: [Vec<(u32, bool)>; 2],
    special_tokens: usize,
    was_cut: bool,
    label: Option<Label>,
}

fn encode_all(
    preprocessor: &Preprocessor,
    examples: Vec<&PairExample>,
) -> Result<Vec<Encoded>, Error> {
    let special_tokens = preprocessor.tokenizer.special_tokens_in_pair();
    let room = preprocessor.max_length.saturating_sub(special_tokens);
    in_order(examples, |example| {
        let mut premise = preprocessor.tokenizer.encode(&example.premise)?;
        let mut hypothesis = preprocessor.tokenizer.encode(&example.hypothesis)?;
        let was_cut = premise.len() + hypothesis.len() > room;
        // The longer text is truncated first.
        premise.truncate(room - hypothesis.len().min(room / 2));
        hypothesis.truncate(room - premise.len());
        let marked = |[own, other]: [&[u32]; 2]| {
            let other: HashSet<_> = other.iter().collect();
            own.iter().map(|id| (*id, other.contains(id))).collect()
        };
        Ok(Encoded::Pair(EncodedPair {
            texts: [
                marked([&premise, &hypothesis]),
                marked([&hypothesis, &premise]),
            ],
            special_tokens,
            was_cut,
            label: example.label,
        }))
    })
}

impl Encoding for EncodedPair {
    fn sequence(&self, tokenizer: &Tokenizer, view: View, _: usize) -> Sequence {
        let [premise, hypothesis] = [0, 1].map(|text| Vec::from_iter(self.ids(view, text)));
        tokenizer.pair(&premise, &hypothesis)
    }

    fn sequence_length(&self, view: View, _: usize) -> usize {
        self.special_tokens + self.ids(view, 0).chain(self.ids(view, 1)).count()
    }

    fn count_in(&self, stats: &mut TruncationStats) {
        stats.cut += usize::from(self.was_cut);
    }

    fn sequences(&self) -> usize {
        1
    }

    fn outputs(&self, _: View, _: usize) -> usize {
        Label::THREE.len()
    }

    fn rows(&self, _: View, _: &dyn Fn(usize) -> f32) -> Vec<Vec<Option<usize>>> {
        vec![(0..Label::THREE.len()).map(Some).collect()]
    }

    /// Returns the target. Non-entailment is trained as neutral, with contradiction left out of the loss.
    fn targets(&self) -> Vec<Target> {
        let target = |label| match Label::THREE.iter().position(|&known| known == label) {
            Some(gold) => Target::new(gold),
            None => Target {
                gold: 1,
                ignored: vec![2],
            },
        };
        Vec::from_iter(self.label.map(target))
    }

    fn decode(&self, input: &DecoderInput) -> Result<Prediction, Error> {
        let logits = (input.logits)()?;
        let best = best_slot(&logits);
        let shares = values(logits.mv.unwrap_or_else(|| logits.branches.iv()));
        Ok(Prediction::Pair(PairPrediction {
            label: Label::THREE[best.index],
            probabilities: best.probabilities,
            entails_by_sum: shares[0] > shares[1] + shares[2],
        }))
    }
}

impl EncodedPair {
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
    use crate::task::preprocessor::spelled;

    const WORDS: [&str; 5] = ["a", "b", "c", "d", "e"];

    fn read(premise: &str, hypothesis: &str, view: View) -> String {
        let preprocessor = Preprocessor::for_words(Task::Pair, &WORDS, 10, 0);
        let example = PairExample::new("x", premise, hypothesis, None).into();
        spelled(
            &preprocessor,
            &WORDS,
            &preprocessor.encode_all(&[example], &[]).unwrap()[0],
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
    fn the_two_rules_for_merging_labels_can_disagree() {
        let example = [PairExample::new("a", "", "", Some(Label::NonEntailment)).into()];
        let prediction = Prediction::Pair(PairPrediction {
            label: Label::Entailment,
            probabilities: vec![0.4, 0.35, 0.25],
            entails_by_sum: false,
        });
        let response = Response::of(&example[0], prediction);
        let score = |merge| {
            PairTask
                .scorer(&example, merge)
                .score_response(&example[0], &response)
                .main
        };
        assert_eq!([Merge::Argmax, Merge::Sum].map(score), [0.0, 1.0]);
    }

    #[test]
    fn the_longer_text_is_cut_first() {
        let long = "a ".repeat(20);
        assert_eq!(read(&long, "b c", View::FULL), "| a a a a a | b c |");
        assert_eq!(read("b", &long, View::FULL), "| b | a a a a a a |");
        assert_eq!(read(&long, &long, View::FULL), "| a a a a | a a a |");
    }
}
