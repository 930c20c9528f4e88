//! Span extraction as token sequences: the question with each window of the passage.
//!
//! A row's slots are the null slot, and then the tokens of each window in turn. So a token that two
//! windows share has two slots.
//!
//! A window is read as `[CLS] question [SEP] window [SEP]`. Start and end are each one distribution
//! over all the slots, and the loss is the mean of the two. An answer that starts or ends inside a
//! token labels the whole token, and is counted. CVC-MV reranks the best spans by its start score plus
//! its end score.

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::SpanExample;
use cvcqa_models::{Sequence, Tokenizer};

use crate::config::View;
use crate::task::encoding::{DecoderInput, Encoding, Target};
use crate::task::prediction::Prediction;
use crate::task::preprocessor::{Preprocessor, for_distinct, in_order};
use crate::task::question::Question;
use crate::{Error, TruncationStats};

/// The slot that stands for no answer.
pub(crate) const NULL_SLOT: usize = 0;
/// The maximum number of windows per training example. They share a pass, so this bounds its memory.
const TRAINING_WINDOWS: usize = 16;

#[derive(Debug, Clone)]
pub(crate) struct EncodedSpan {
    passage: Arc<Passage>,
    question: Question,
    /// The range of passage tokens in each window. They are set by the full question, so all views agree.
    pub(crate) windows: Vec<Range<usize>>,
    /// The number of special tokens before the passage, and their total number.
    special_tokens: (usize, usize),
    label: Label,
}

#[derive(Debug)]
struct Passage {
    ids: Vec<u32>,
    bytes: Vec<Range<usize>>,
    /// For each token, the bytes of the whole word that it is a part of.
    words: Vec<Range<usize>>,
}

#[derive(Debug, Clone, PartialEq)]
enum Label {
    Unknown,
    NoAnswer,
    /// The example has an answer, but its position in the passage is unknown.
    Unplaced,
    Answer {
        tokens: Range<usize>,
        is_exact: bool,
    },
}

pub(super) fn encode_all(
    preprocessor: &Preprocessor,
    examples: Vec<&SpanExample>,
    with_parts: bool,
) -> Result<Vec<EncodedSpan>, Error> {
    let Preprocessor {
        tokenizer,
        max_length,
        overlap,
        ..
    } = preprocessor;
    let special_tokens = (
        tokenizer.second_text_start(0),
        tokenizer.special_tokens_in_pair(),
    );
    let free = max_length.saturating_sub(special_tokens.1 + overlap);
    if free < 2 {
        return Err(Error::Setting(format!(
            "max-length is {max_length}, so an overlap of {overlap} and {} special tokens leave \
             no room for a question and more of the passage",
            special_tokens.1
        )));
    }
    let passages = for_distinct(examples.iter().map(|example| &*example.passage), |text| {
        let (ids, bytes) = tokenizer.encode_with_offsets(text)?;
        Ok(Arc::new(Passage {
            words: whole_words(text, &bytes),
            ids,
            bytes,
        }))
    })?;
    in_order(examples, |example| {
        let passage = passages[&*example.passage].clone();
        // The question gets at most half of the free tokens, so that windows always advance far enough.
        let question = Question::new(
            preprocessor,
            &example.question,
            &example.passage,
            with_parts,
            free / 2,
        )?;
        let room = max_length - special_tokens.1 - question.length(View::FULL);
        Ok(EncodedSpan {
            windows: windows(passage.ids.len(), room, *overlap),
            label: label(example, &passage),
            passage,
            question,
            special_tokens,
        })
    })
}

impl Encoding for EncodedSpan {
    fn sequence(&self, tokenizer: &Tokenizer, view: View, window: usize) -> Sequence {
        let question: Vec<_> = self.question.ids(view).collect();
        tokenizer.pair(&question, &self.passage.ids[self.windows[window].clone()])
    }

    fn sequence_length(&self, view: View, window: usize) -> usize {
        self.special_tokens.1 + self.question.length(view) + self.windows[window].len()
    }

    /// Returns the start row and the end row. The no-answer score is the minimum null score over the
    /// windows, as in BERT's own code.
    fn rows(&self, view: View, output: &dyn Fn(usize) -> f32) -> Vec<Vec<Option<usize>>> {
        let before_passage = self.special_tokens.0 + self.question.length(view);
        let (mut firsts, mut tokens, mut first) = (Vec::new(), vec![NULL_SLOT], 0);
        for (index, window) in self.windows.iter().enumerate() {
            firsts.push(first);
            tokens.extend((first + before_passage..).take(window.len()));
            first += self.sequence_length(view, index);
        }
        let null_score = |&first: &usize| output(2 * first) + output(2 * first + 1);
        let null = firsts
            .into_iter()
            .min_by(|a, b| null_score(a).total_cmp(&null_score(b)));
        tokens[NULL_SLOT] = null.expect("there is always a window");
        [0, 1]
            .map(|row| tokens.iter().map(|token| Some(2 * token + row)).collect())
            .into()
    }

    /// The answer is labelled in the window that has most text around it. Its copies in other
    /// windows are ignored; a window with only part of it holds no answer.
    fn targets(&self) -> Vec<Target> {
        let tokens = match &self.label {
            Label::Answer { tokens, .. } => tokens,
            Label::NoAnswer => {
                return vec![Target::new(NULL_SLOT); 2];
            }
            Label::Unknown | Label::Unplaced => return Vec::new(),
        };
        let (mut copies, mut first_slot) = (Vec::new(), NULL_SLOT + 1);
        for window in &self.windows {
            if window.start <= tokens.start && tokens.end <= window.end {
                let (before, after) = (tokens.start - window.start, window.end - tokens.end);
                copies.push((before.min(after), first_slot + before));
            }
            first_slot += window.len();
        }
        copies.sort_unstable();
        let Some((_, start)) = copies.pop() else {
            return Vec::new();
        };
        let target = |offset| Target {
            gold: start + offset,
            ignored: copies.iter().map(|(_, start)| start + offset).collect(),
        };
        vec![target(0), target(tokens.len() - 1)]
    }

    fn count_in(&self, stats: &mut TruncationStats) {
        stats.windowed += usize::from(self.windows.len() > 1);
        stats.questions_cut += usize::from(self.question.was_cut);
        stats.inexact += usize::from(matches!(
            self.label,
            Label::Answer {
                is_exact: false,
                ..
            }
        ));
        stats.unplaced += usize::from(self.label != Label::Unknown && self.targets().is_empty());
    }

    fn sequences(&self) -> usize {
        self.windows.len()
    }

    fn outputs(&self, view: View, window: usize) -> usize {
        2 * self.sequence_length(view, window)
    }

    fn rows_need_outputs(&self) -> bool {
        self.windows.len() > 1
    }

    fn decode(&self, input: &DecoderInput) -> Result<Prediction, Error> {
        Ok(Prediction::Span(
            input.decoding.predict(self, (input.logits)()?),
        ))
    }
}

impl EncodedSpan {
    /// Returns the bytes of the passage that each of a window's tokens covers.
    pub(crate) fn bytes(&self, window: usize) -> &[Range<usize>] {
        &self.passage.bytes[self.windows[window].clone()]
    }

    /// Returns the bytes of the whole word that each of a window's tokens belongs to.
    pub(super) fn words(&self, window: usize) -> &[Range<usize>] {
        &self.passage.words[self.windows[window].clone()]
    }

    /// Returns the bytes of the token in each slot after the null one.
    pub(crate) fn slot_bytes(&self) -> impl Iterator<Item = &Range<usize>> {
        (0..self.windows.len()).flat_map(|window| self.bytes(window))
    }

    /// Keeps the windows nearest to the answer.
    pub(crate) fn keep_training_windows(&mut self) {
        let answer = match &self.label {
            Label::Answer { tokens, .. } => tokens.end,
            _ => 0,
        };
        let nearest = self.windows.partition_point(|window| window.end < answer);
        let spare = self.windows.len().saturating_sub(TRAINING_WINDOWS);
        self.windows
            .drain(..nearest.saturating_sub(TRAINING_WINDOWS / 2).min(spare));
        self.windows.truncate(TRAINING_WINDOWS);
    }
}

/// Widens each token to the run of letters and digits that it is a part of. Words are not widened in
/// scripts without spaces, nor in Korean, where a particle that follows the answer is part of its word.
fn whole_words(text: &str, tokens: &[Range<usize>]) -> Vec<Range<usize>> {
    // Thai, Lao, Tibetan, Myanmar, Khmer, and the scripts of China, Japan and Korea.
    let is_unspaced = |letter| matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1100}'..='\u{11ff}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..);
    let is_in_word = |letter: Option<char>| {
        letter.is_some_and(|letter| letter.is_alphanumeric() && !is_unspaced(letter))
    };
    let continues = |first: &Range<usize>, next: &Range<usize>| {
        next.start <= first.end
            && is_in_word(text[..next.start].chars().next_back())
            && is_in_word(text[next.start..].chars().next())
    };
    let words = tokens.chunk_by(continues);
    words
        .flat_map(|word| std::iter::repeat_n(word[0].start..word[word.len() - 1].end, word.len()))
        .collect()
}

/// Splits `tokens` tokens into overlapping windows. Even an empty passage gets one window.
fn windows(tokens: usize, room: usize, overlap: usize) -> Vec<Range<usize>> {
    let window = |start: usize| start..(start + room).min(tokens);
    let next = |last: &Range<usize>| (last.end < tokens).then(|| window(last.end - overlap));
    std::iter::successors(Some(window(0)), next).collect()
}

/// Returns the example's label, from the first answer that can be located in the passage.
fn label(example: &SpanExample, passage: &Passage) -> Label {
    let placed = example.answer_ranges().find_map(|range| {
        let text = &example.passage[range.clone()];
        let start = range.end - text.trim_start().len();
        let end = start + text.trim().len();
        let touches = |token: &Range<usize>| token.start.max(start) < token.end.min(end);
        let first = passage.bytes.iter().position(touches)?;
        let last = passage.bytes.iter().rposition(touches)?;
        let is_exact = (passage.bytes[first].start, passage.bytes[last].end) == (start, end);
        Some(Label::Answer {
            tokens: first..last + 1,
            is_exact,
        })
    });
    match &example.answers {
        None => Label::Unknown,
        Some(answers) if answers.is_empty() => Label::NoAnswer,
        Some(_) => placed.unwrap_or(Label::Unplaced),
    }
}
