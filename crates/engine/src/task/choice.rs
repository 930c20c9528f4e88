//! Multiple choice: a sequence for each option, and one row over the options.
//!
//! An option fills the question's blank, if it has one. Only the passage is truncated, alike for all
//! options. A question and option that are too long by themselves are kept whole, as far as the
//! backbone has positions. An export records a question-first order as `cvcqa_question_first` in its
//! `config.json`, and runs that start from it keep that order.

use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::{Answer, ChoiceExample, Example, join_question_and_option};
use cvcqa_models::{Sequence, Tokenizer};

use super::TaskRules;
use super::encoding::{DecoderInput, Encoded, Encoding, Logits, Target, values};
use super::pair::Merge;
use super::prediction::{ChoicePrediction, Prediction};
use super::preprocessor::{Preprocessor, for_distinct, in_order};
use super::scoring::{Score, Scorer};
use crate::config::View;
use crate::{Error, TruncationStats};

/// The last option position with its own audit slice. Later options share that slice.
const LAST_POSITION: usize = 5;

pub(super) struct ChoiceTask;

impl TaskRules for ChoiceTask {
    fn invalid_example(&self, example: &Example) -> Option<&'static str> {
        let ChoiceExample {
            options, answer, ..
        } = example.as_choice()?;
        if options.is_empty() {
            return Some("it has no options");
        }
        (*answer >= Some(options.len())).then_some("its answer is not one of its options")
    }

    fn invalid_answer(&self, example: &Example, answer: &Answer) -> Option<String> {
        let cause = match answer {
            Answer::Nodes(_) => "a list of nodes needs --task select",
            _ if answer.is_ambiguous_in(example.as_choice()?) => {
                "the number could be an index or an option's text; put it under \"index\", or in quotes"
            }
            _ => return None,
        };
        Some(cause.into())
    }

    fn encode(
        &self,
        preprocessor: &Preprocessor,
        examples: &[&Example],
        _: bool,
    ) -> Result<Vec<Encoded>, Error> {
        let examples = Vec::from_iter(examples.iter().flat_map(|example| example.as_choice()));
        let heads = examples.iter().map(|example| head_and_tail(example).0);
        let heads = for_distinct(heads, |head| {
            preprocessor.tokenizer.encode(head).map(Arc::<[u32]>::from)
        })?;
        in_order(examples, |example| {
            let head = heads[head_and_tail(example).0].clone();
            encode(preprocessor, example, &[], head).map(Encoded::Choice)
        })
    }

    fn scorer(&self, _: &[Example], _: Merge) -> Arc<dyn Scorer> {
        Arc::new(Self)
    }

    fn gold(&self, example: &Example) -> Option<Answer> {
        example.as_choice()?.answer.map(Answer::Index)
    }

    fn answer_position(&self, example: &Example) -> Option<(usize, String)> {
        let place = example.as_choice()?.answer?.min(LAST_POSITION);
        let rest = if place == LAST_POSITION {
            " or later"
        } else {
            ""
        };
        Some((place, format!("option {}{rest}", place + 1)))
    }

    fn candidates(&self, example: &Example) -> Vec<(String, Option<Range<usize>>)> {
        let options = example
            .as_choice()
            .into_iter()
            .flat_map(|choice| &choice.options);
        options.map(|option| (option.clone(), None)).collect()
    }

    fn mute(&self, example: &mut Example, view: View) {
        let Example::Choice(example) = example else {
            return;
        };
        if view.covers(View::NO_PASSAGE) {
            (example.passage, example.kept_tail) = Default::default();
        }
        if view.covers(View::NO_QUESTION) {
            example.question.clear();
        }
    }
}

impl Scorer for ChoiceTask {
    fn metric(&self) -> &'static str {
        "accuracy"
    }

    fn score(&self, example: &Example, answer: &Answer) -> Score {
        let choice = example.as_choice();
        Score::binary(choice.is_some_and(|choice| answer.option_in(choice) == choice.answer))
    }

    fn classes(&self, example: &Example) -> Option<usize> {
        Some(example.as_choice()?.options.len())
    }

    fn guesses(&self, example: &Example) -> Vec<f64> {
        Vec::from_iter(self.classes(example).map(|options| 1.0 / options as f64))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct EncodedChoice {
    /// The passage's tokens before its kept tail, shared with the other questions on the passage.
    head: Arc<[u32]>,
    /// The number of `head` tokens that fit. It is set by the full view, so all views and options agree.
    head_length: usize,
    tail: Vec<u32>,
    with_question: Vec<Vec<u32>>,
    alone: Vec<Vec<u32>>,
    question_first: bool,
    special_tokens: usize,
    gold: Option<usize>,
}

impl Encoding for EncodedChoice {
    fn sequence(&self, tokenizer: &Tokenizer, view: View, option: usize) -> Sequence {
        let (passage, ending) = (self.passage(view).concat(), self.ending(view, option));
        if self.question_first {
            tokenizer.pair(ending, &passage)
        } else {
            tokenizer.pair(&passage, ending)
        }
    }

    fn sequence_length(&self, view: View, option: usize) -> usize {
        let [head, tail] = self.passage(view);
        self.special_tokens + head.len() + tail.len() + self.ending(view, option).len()
    }

    fn count_in(&self, stats: &mut TruncationStats) {
        let was_cut = self.head_length < self.head.len();
        stats.cut += usize::from(was_cut);
        stats.emptied += usize::from(was_cut && self.head_length == 0);
    }

    fn sequences(&self) -> usize {
        self.alone.len()
    }

    fn outputs(&self, _: View, _: usize) -> usize {
        1
    }

    fn rows(&self, _: View, _: &dyn Fn(usize) -> f32) -> Vec<Vec<Option<usize>>> {
        vec![(0..self.sequences()).map(Some).collect()]
    }

    fn targets(&self) -> Vec<Target> {
        Vec::from_iter(self.gold.map(Target::new))
    }

    fn decode(&self, input: &DecoderInput) -> Result<Prediction, Error> {
        Ok(Prediction::Choice(best_slot(&(input.logits)()?)))
    }
}

impl EncodedChoice {
    fn passage(&self, view: View) -> [&[u32]; 2] {
        if view.covers(View::NO_PASSAGE) {
            [&[], &[]]
        } else {
            [&self.head[..self.head_length], &self.tail]
        }
    }

    fn ending(&self, view: View, option: usize) -> &[u32] {
        if view.covers(View::NO_QUESTION) {
            &self.alone[option]
        } else {
            &self.with_question[option]
        }
    }
}

impl Preprocessor {
    /// Encodes the example with extra wrong options: its right option joined to each of the other questions.
    pub(crate) fn encode_with_negatives(
        &self,
        example: &ChoiceExample,
        other_questions: &[String],
    ) -> Result<Encoded, Error> {
        let head = self.tokenizer.encode(head_and_tail(example).0)?;
        encode(self, example, other_questions, head.into()).map(Encoded::Choice)
    }
}

/// Chooses the highest-scoring slot of a single row, or the first of those that tie.
pub(super) fn best_slot(Logits { branches, mv }: &Logits) -> ChoicePrediction {
    let scores = mv.as_ref().unwrap_or(&branches.robust).clone();
    let each = values(scores.clone());
    let better = |best: usize, next: usize| if each[next] > each[best] { next } else { best };
    ChoicePrediction {
        index: (1..each.len()).fold(0, better),
        probabilities: values(branches.slots.probabilities(scores)),
    }
}

fn encode(
    preprocessor: &Preprocessor,
    example: &ChoiceExample,
    other_questions: &[String],
    head: Arc<[u32]>,
) -> Result<EncodedChoice, Error> {
    let endings = |question: &str| -> Result<Vec<_>, _> {
        let joined = example
            .options
            .iter()
            .map(|option| join_question_and_option(question, option));
        joined
            .map(|text| preprocessor.tokenizer.encode(&text))
            .collect()
    };
    let (mut with_question, mut alone) = (endings(&example.question)?, endings("")?);
    if let Some(gold) = example.answer {
        for question in other_questions {
            let joined = join_question_and_option(question, &example.options[gold]);
            with_question.push(preprocessor.tokenizer.encode(&joined)?);
            alone.push(alone[gold].clone());
        }
    }
    let tail = preprocessor.tokenizer.encode(head_and_tail(example).1)?;
    let special_tokens = preprocessor.tokenizer.special_tokens_in_pair();

    let longest = with_question
        .iter()
        .chain(&alone)
        .map(Vec::len)
        .max()
        .unwrap_or(0);
    let fixed = special_tokens + tail.len() + longest;
    if fixed > preprocessor.positions {
        let cause = format!(
            "its question and longest option, which are never cut, need {fixed} tokens, but the model takes {}",
            preprocessor.positions
        );
        return Err(Error::Example {
            id: example.id.clone(),
            cause,
        });
    }
    let head_length = head
        .len()
        .min(preprocessor.max_length.saturating_sub(fixed));
    Ok(EncodedChoice {
        head,
        head_length,
        tail,
        with_question,
        alone,
        question_first: preprocessor.question_first,
        special_tokens,
        gold: example.answer,
    })
}

fn head_and_tail(example: &ChoiceExample) -> (&str, &str) {
    let passage = &example.passage;
    passage.split_at(passage.floor_char_boundary(passage.len().saturating_sub(example.kept_tail)))
}

#[cfg(test)]
mod tests {
    use cvcqa_data::Task;

    use super::*;
    use crate::task::preprocessor::spelled;

    const WORDS: [&str; 10] = [
        "rain", "fell", ".", "who", "left", "?", "ivo", "una", "hail", "came",
    ];

    fn preprocessor(max_length: usize) -> Preprocessor {
        Preprocessor::for_words(Task::Choice, &WORDS, max_length, 0)
    }

    fn long_example(question: &str) -> ChoiceExample {
        ChoiceExample::new(
            "a",
            "Rain fell. ".repeat(300),
            question,
            ["Ivo", "Una Una Una"],
            Some(0),
        )
    }

    #[test]
    fn only_the_passage_is_cut_and_alike_for_every_option_and_view() {
        let preprocessor = preprocessor(13);
        let encoded = preprocessor
            .encode_all(&[long_example("Who left?").into()], &[])
            .unwrap();
        let spelled = |view, option| spelled(&preprocessor, &WORDS, &encoded[0], view, option);

        assert_eq!(
            spelled(View::FULL, 0),
            "| rain fell . rain | who left ? ivo |"
        );
        assert_eq!(
            spelled(View::FULL, 1),
            "| rain fell . rain | who left ? una una una |"
        );
        assert_eq!(spelled(View::NO_QUESTION, 0), "| rain fell . rain | ivo |");
        assert_eq!(spelled(View::NO_PASSAGE, 0), "| | who left ? ivo |");
        assert_eq!(spelled(View::OPTIONS_ONLY, 0), "| | ivo |");
        assert_eq!(
            preprocessor.truncation_stats(&encoded),
            TruncationStats {
                examples: 1,
                cut: 1,
                emptied: 0,
                max_length: 13,
                ..TruncationStats::default()
            }
        );
    }

    #[test]
    fn with_the_question_first_the_passage_is_still_what_is_cut() {
        let mut preprocessor = preprocessor(13);
        preprocessor.question_first = true;
        let example = long_example("Who left?").into();
        let encoded = preprocessor.encode_all(&[example], &[]).unwrap();
        let spelled = |view| spelled(&preprocessor, &WORDS, &encoded[0], view, 0);
        assert_eq!(spelled(View::FULL), "| who left ? ivo | rain fell . rain |");
        assert_eq!(spelled(View::NO_QUESTION), "| ivo | rain fell . rain |");
    }

    #[test]
    fn a_kept_tail_survives_the_cut_and_a_blank_is_filled() {
        let (preprocessor, mut example) = (preprocessor(12), long_example("__ left"));
        example.passage += "Hail came.";
        example.kept_tail = "Hail came.".len();
        let encoded = preprocessor.encode_all(&[example.into()], &[]).unwrap();
        assert_eq!(
            spelled(&preprocessor, &WORDS, &encoded[0], View::FULL, 0),
            "| rain fell hail came . | ivo left |"
        );
    }

    #[test]
    fn a_long_question_is_kept_whole_while_the_model_can_take_it() {
        let preprocessor = preprocessor(8);
        let encoded = preprocessor
            .encode_all(&[long_example("Who left? Who?").into()], &[])
            .unwrap();
        assert_eq!(
            spelled(&preprocessor, &WORDS, &encoded[0], View::FULL, 1),
            "| | who left ? who ? una una una |"
        );
        assert_eq!(preprocessor.truncation_stats(&encoded).emptied, 1);

        let refusal = preprocessor
            .encode_all(&[long_example(&"who ".repeat(27)).into()], &[])
            .unwrap_err()
            .to_string();
        assert!(
            refusal.starts_with("example a:")
                && refusal.ends_with("33 tokens, but the model takes 32")
        );
    }
}
