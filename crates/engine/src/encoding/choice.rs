//! Multiple choice as token sequences: one for each option, in each view.

use std::sync::Arc;

use cvcqa_data::{ChoiceExample, join_question_and_option};
use cvcqa_models::{Sequence, Tokenizer};

use super::{Encoder, Fit, for_distinct, in_order};
use crate::{Error, View};

#[derive(Debug, Clone)]
pub(crate) struct EncodedChoice {
    /// The passage before its kept tail, shared with the other questions on it.
    head: Arc<[u32]>,
    /// How much of `head` fits. The full view fixes this, so all views and options see the same.
    head_length: usize,
    tail: Vec<u32>,
    with_question: Vec<Vec<u32>>,
    alone: Vec<Vec<u32>>,
    question_first: bool,
    special_tokens: usize,
    pub(super) gold: Option<usize>,
}

impl EncodedChoice {
    pub(super) fn options(&self) -> usize {
        self.alone.len()
    }

    pub(super) fn sequence(&self, tokenizer: &Tokenizer, view: View, option: usize) -> Sequence {
        let (passage, ending) = (self.passage(view).concat(), self.ending(view, option));
        match self.question_first {
            true => tokenizer.pair(ending, &passage),
            false => tokenizer.pair(&passage, ending),
        }
    }

    pub(super) fn sequence_length(&self, view: View, option: usize) -> usize {
        let [head, tail] = self.passage(view);
        self.special_tokens + head.len() + tail.len() + self.ending(view, option).len()
    }

    pub(super) fn count_in(&self, fit: &mut Fit) {
        let was_cut = self.head_length < self.head.len();
        fit.cut += usize::from(was_cut);
        fit.emptied += usize::from(was_cut && self.head_length == 0);
    }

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

pub(super) fn encode_all(
    encoder: &Encoder,
    examples: Vec<&ChoiceExample>,
) -> Result<Vec<EncodedChoice>, Error> {
    let heads = examples.iter().map(|example| head_and_tail(example).0);
    let heads = for_distinct(heads, |head| {
        encoder.tokenizer.encode(head).map(Arc::<[u32]>::from)
    })?;
    in_order(examples, |example| {
        encode(
            encoder,
            example,
            &[],
            heads[head_and_tail(example).0].clone(),
        )
    })
}

pub(super) fn encode_with_negatives(
    encoder: &Encoder,
    example: &ChoiceExample,
    other_questions: &[String],
) -> Result<EncodedChoice, Error> {
    let head = encoder.tokenizer.encode(head_and_tail(example).0)?;
    encode(encoder, example, other_questions, head.into())
}

fn encode(
    encoder: &Encoder,
    example: &ChoiceExample,
    other_questions: &[String],
    head: Arc<[u32]>,
) -> Result<EncodedChoice, Error> {
    let endings = |question: &str| -> Result<Vec<_>, _> {
        let joined = example
            .options
            .iter()
            .map(|option| join_question_and_option(question, option));
        joined.map(|text| encoder.tokenizer.encode(&text)).collect()
    };
    let (mut with_question, mut alone) = (endings(&example.question)?, endings("")?);
    if let Some(gold) = example.answer {
        for question in other_questions {
            let joined = join_question_and_option(question, &example.options[gold]);
            with_question.push(encoder.tokenizer.encode(&joined)?);
            alone.push(alone[gold].clone());
        }
    }
    let tail = encoder.tokenizer.encode(head_and_tail(example).1)?;
    let special_tokens = encoder.tokenizer.special_tokens_in_pair();

    let longest = with_question
        .iter()
        .chain(&alone)
        .map(Vec::len)
        .max()
        .unwrap_or(0);
    let fixed = special_tokens + tail.len() + longest;
    if fixed > encoder.positions {
        let cause = format!(
            "its question and longest option, which are never cut, need {fixed} tokens, but the model takes {}",
            encoder.positions
        );
        return Err(Error::Example {
            id: example.id.clone(),
            cause,
        });
    }
    let head_length = head.len().min(encoder.max_length.saturating_sub(fixed));
    Ok(EncodedChoice {
        head,
        head_length,
        tail,
        with_question,
        alone,
        question_first: encoder.question_first,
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
    use crate::encoding::spelled;

    const WORDS: [&str; 10] = [
        "rain", "fell", ".", "who", "left", "?", "ivo", "una", "hail", "came",
    ];

    fn encoder(max_length: usize) -> Encoder {
        Encoder::for_words(Task::Choice, &WORDS, max_length, 0)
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
        let encoder = encoder(13);
        let encoded = encoder
            .encode_all(&[long_example("Who left?").into()], &[])
            .unwrap();
        let spelled = |view, option| spelled(&encoder, &WORDS, &encoded[0], view, option);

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
            encoder.fit(&encoded),
            Fit {
                examples: 1,
                cut: 1,
                emptied: 0,
                max_length: 13,
                ..Fit::default()
            }
        );
    }

    #[test]
    fn with_the_question_first_the_passage_is_still_what_is_cut() {
        let mut encoder = encoder(13);
        encoder.question_first = true;
        let example = long_example("Who left?").into();
        let encoded = encoder.encode_all(&[example], &[]).unwrap();
        let spelled = |view| spelled(&encoder, &WORDS, &encoded[0], view, 0);
        assert_eq!(spelled(View::FULL), "| who left ? ivo | rain fell . rain |");
        assert_eq!(spelled(View::NO_QUESTION), "| ivo | rain fell . rain |");
    }

    #[test]
    fn a_kept_tail_survives_the_cut_and_a_blank_is_filled() {
        let (encoder, mut example) = (encoder(12), long_example("__ left"));
        example.passage += "Hail came.";
        example.kept_tail = "Hail came.".len();
        let encoded = encoder.encode_all(&[example.into()], &[]).unwrap();
        assert_eq!(
            spelled(&encoder, &WORDS, &encoded[0], View::FULL, 0),
            "| rain fell hail came . | ivo left |"
        );
    }

    #[test]
    fn a_long_question_is_kept_whole_while_the_model_can_take_it() {
        let encoder = encoder(8);
        let encoded = encoder
            .encode_all(&[long_example("Who left? Who?").into()], &[])
            .unwrap();
        assert_eq!(
            spelled(&encoder, &WORDS, &encoded[0], View::FULL, 1),
            "| | who left ? who ? una una una |"
        );
        assert_eq!(encoder.fit(&encoded).emptied, 1);

        let refusal = encoder
            .encode_all(&[long_example(&"who ".repeat(27)).into()], &[])
            .unwrap_err()
            .to_string();
        assert!(
            refusal.starts_with("example a:")
                && refusal.ends_with("33 tokens, but the model takes 32")
        );
    }
}
