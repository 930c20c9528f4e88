//! Examples as token sequences, and a network's outputs as rows of slots.
//!
//! This is all that training and scoring know of a task. An example is some sequences: one for each
//! option, or for each window. Their outputs, laid end to end, fill its rows: one over the options,
//! two over the passage's tokens, one over a pair's labels, or one for each node or word.

mod choice;
mod pair;
mod question;
mod select;
mod span;
mod tags;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::text::Tagger;
use cvcqa_data::{ChoiceExample, Example, Label, Task};
use cvcqa_models::{Sequence, Tokenizer};
use rayon::prelude::*;

use crate::{Error, View};
use choice::EncodedChoice;
use pair::EncodedPair;
pub(crate) use select::{EncodedSelect, NO, YES, marker};
pub(crate) use span::{EncodedSpan, NULL_SLOT};
use tags::{EncodedTags, TAGS};

/// How a set fitted into a model's sequences. The counts are of examples.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fit {
    /// All of the set.
    pub examples: usize,
    /// The length that sequences were kept to.
    pub max_length: usize,
    /// Multiple choice: those whose passage was cut. Pairs: those that were.
    pub cut: usize,
    /// Those of them whose question and option left no room for it at all.
    pub emptied: usize,
    /// Spans and nodes: those whose passage takes several windows. It is never cut.
    pub windowed: usize,
    /// Spans and nodes: those whose question was cut, to leave room for the passage.
    pub questions_cut: usize,
    /// Spans: those whose answer starts or ends inside a token, which is then labelled whole.
    pub inexact: usize,
    /// Spans: those that training leaves out, since no window is known to hold their whole answer.
    pub unplaced: usize,
}

impl std::ops::AddAssign for Fit {
    fn add_assign(&mut self, more: Self) {
        self.examples += more.examples;
        self.max_length = self.max_length.max(more.max_length);
        self.cut += more.cut;
        self.emptied += more.emptied;
        self.windowed += more.windowed;
        self.questions_cut += more.questions_cut;
        self.inexact += more.inexact;
        self.unplaced += more.unplaced;
    }
}

/// An example's tokens, from which any view's sequences are put together.
#[derive(Debug, Clone)]
pub(crate) enum Encoded {
    Choice(EncodedChoice),
    Span(EncodedSpan),
    Select(EncodedSelect),
    Tags(EncodedTags),
    Pair(EncodedPair),
}

/// How a model scores nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeReading {
    /// At the marker after each.
    Marked,
    /// As a cross-encoder, which reads each by itself.
    Ranked,
    /// By tagging their words.
    Tagged,
}

/// What one row is trained towards.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub(crate) gold: usize,
    /// Slots that are as right as the gold one, and so are left out of the loss.
    pub(crate) ignored: Vec<usize>,
}

impl Target {
    /// Probabilities with those of the ignored slots, which are as right, moved to the gold one.
    pub(crate) fn gathered(&self, probabilities: &[f32]) -> Vec<f32> {
        let mut gathered = probabilities.to_vec();
        for &slot in &self.ignored {
            gathered[self.gold] += std::mem::take(&mut gathered[slot]);
        }
        gathered
    }
}

impl Encoded {
    pub(crate) fn sequences(&self) -> usize {
        match self {
            Self::Choice(example) => example.options(),
            Self::Span(example) => example.windows.len(),
            Self::Select(example) => example.windows(),
            Self::Tags(example) => example.windows.windows(),
            Self::Pair(_) => 1,
        }
    }

    /// Its sequences in the runs that a network must read together.
    pub(crate) fn readings(&self) -> impl Iterator<Item = Range<usize>> {
        let has_graph = matches!(self, Self::Select(example) if !example.is_ranked());
        let length = if has_graph {
            self.sequences().max(1)
        } else {
            1
        };
        let firsts = (0..self.sequences()).step_by(length);
        firsts.map(move |first| first..first + length)
    }

    pub(crate) fn sequence(&self, tokenizer: &Tokenizer, view: View, index: usize) -> Sequence {
        match self {
            Self::Choice(example) => example.sequence(tokenizer, view, index),
            Self::Span(example) => example.sequence(tokenizer, view, index),
            Self::Select(example) => example.sequence(tokenizer, view, index),
            Self::Tags(example) => example.windows.sequence(tokenizer, view, index),
            Self::Pair(example) => example.sequence(tokenizer, view),
        }
    }

    pub(crate) fn sequence_length(&self, view: View, index: usize) -> usize {
        match self {
            Self::Choice(example) => example.sequence_length(view, index),
            Self::Span(example) => example.sequence_length(view, index),
            Self::Select(example) => example.sequence_length(view, index),
            Self::Tags(example) => example.windows.sequence_length(view, index),
            Self::Pair(example) => example.sequence_length(view),
        }
    }

    /// The tokens of all its sequences.
    pub(crate) fn tokens(&self, view: View) -> usize {
        (0..self.sequences())
            .map(|index| self.sequence_length(view, index))
            .sum()
    }

    /// How many scores the network gives one sequence.
    pub(crate) fn outputs(&self, view: View, index: usize) -> usize {
        match self {
            Self::Choice(_) => 1,
            Self::Span(example) => 2 * example.sequence_length(view, index),
            Self::Select(example) => example.outputs(index),
            Self::Tags(_) => TAGS * self.sequence_length(view, index),
            Self::Pair(_) => Label::THREE.len(),
        }
    }

    /// How many of a reading's summaries one sequence has.
    pub(crate) fn summaries(&self, index: usize) -> usize {
        match self {
            Self::Select(example) => example.outputs(index),
            _ => 1,
        }
    }

    /// For each of its `rows`, which of its summaries the row's features are the mean of.
    pub(crate) fn summaries_of_rows(&self, rows: usize) -> Vec<Range<usize>> {
        match self {
            Self::Select(_) => (0..rows).map(|node| node..node + 1).collect(),
            _ => vec![0..self.sequences(); rows],
        }
    }

    /// Whether [`Self::rows`] reads the outputs.
    pub(crate) fn rows_need_outputs(&self) -> bool {
        match self {
            Self::Span(example) => example.windows.len() > 1,
            Self::Select(example) => example.is_ranked(),
            _ => false,
        }
    }

    /// For each slot of each row, which of the example's outputs fills it. `None` is the logit 0.
    pub(crate) fn rows(
        &self,
        view: View,
        output: impl Fn(usize) -> f32,
    ) -> Vec<Vec<Option<usize>>> {
        let filled = |row: Vec<usize>| row.into_iter().map(Some).collect();
        match self {
            Self::Choice(example) => vec![(0..example.options()).map(Some).collect()],
            Self::Span(example) => example.rows(view, output).map(filled).into(),
            Self::Select(example) => example.rows(output),
            Self::Tags(example) => example.rows(view),
            Self::Pair(_) => vec![(0..Label::THREE.len()).map(Some).collect()],
        }
    }

    /// One for each row; none if the example cannot be trained on.
    pub(crate) fn targets(&self) -> Vec<Target> {
        match self {
            Self::Choice(example) => Vec::from_iter(example.gold.map(|gold| Target {
                gold,
                ignored: Vec::new(),
            })),
            Self::Span(example) => example.targets(),
            Self::Select(example) => example.targets(),
            Self::Tags(example) => example.targets(),
            Self::Pair(example) => Vec::from_iter(example.target()),
        }
    }

    /// The example as training sees it, if it can be trained on.
    pub(crate) fn for_training(mut self) -> Option<Self> {
        if let Self::Span(example) = &mut self {
            example.keep_training_windows();
        }
        (!self.targets().is_empty()).then_some(self)
    }
}

/// Tokenises examples for one model.
#[derive(Debug, Clone)]
pub(crate) struct Encoder {
    pub(crate) task: Task,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) max_length: usize,
    /// For multiple choice, whether the passage is a sequence's second part.
    pub(crate) question_first: bool,
    /// The tokens that neighbouring windows share.
    pub(crate) overlap: usize,
    /// What cannot be cut may run past `max_length`, as far as this.
    pub(crate) positions: usize,
    pub(crate) tagger: Arc<dyn Tagger>,
    pub(crate) nodes: NodeReading,
}

impl Encoder {
    /// Tokenises in parallel, and each passage once, for these views.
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
        if self.task == Task::Select {
            let pages = examples.into_iter().flat_map(Example::as_select).collect();
            return select::encode_all(self, pages, with_parts);
        }
        if self.task == Task::Pair {
            let pairs = examples.into_iter().flat_map(Example::as_pair).collect();
            let encoded = pair::encode_all(self, pairs)?;
            return Ok(encoded.into_iter().map(Encoded::Pair).collect());
        }
        if self.task == Task::Span {
            let spans = examples.into_iter().flat_map(Example::as_span).collect();
            let encoded = span::encode_all(self, spans, with_parts)?;
            return Ok(encoded.into_iter().map(Encoded::Span).collect());
        }
        let choices = examples.into_iter().flat_map(Example::as_choice).collect();
        let encoded = choice::encode_all(self, choices)?;
        Ok(encoded.into_iter().map(Encoded::Choice).collect())
    }

    /// The example with more wrong options: its right one, under each of the other questions.
    pub(crate) fn encode_with_negatives(
        &self,
        example: &ChoiceExample,
        other_questions: &[String],
    ) -> Result<Encoded, Error> {
        choice::encode_with_negatives(self, example, other_questions).map(Encoded::Choice)
    }

    pub(crate) fn fit(&self, examples: &[Encoded]) -> Fit {
        let mut fit = Fit {
            examples: examples.len(),
            max_length: self.max_length,
            ..Fit::default()
        };
        for example in examples {
            match example {
                Encoded::Choice(example) => example.count_in(&mut fit),
                Encoded::Span(example) => example.count_in(&mut fit),
                Encoded::Select(example) => example.count_in(&mut fit),
                Encoded::Tags(example) => example.windows.count_in(&mut fit),
                Encoded::Pair(example) => example.count_in(&mut fit),
            }
        }
        fit
    }
}

/// Readers check all this, but a program can build examples of its own.
pub(crate) fn check(example: &Example, task: Task) -> Result<(), Error> {
    let cause = match example {
        _ if example.task() != task => format!("its task is {}, not {task}", example.task()),
        Example::Choice(choice) if choice.options.is_empty() => "it has no options".into(),
        Example::Choice(choice) if choice.answer >= Some(choice.options.len()) => {
            "its answer is not one of its options".into()
        }
        Example::Select(page)
            if page.selected.iter().flatten().max() >= Some(&page.document.len()) =>
        {
            "its answer has a node that its document does not".into()
        }
        _ => return Ok(()),
    };
    Err(Error::Example {
        id: example.id().into(),
        cause,
    })
}

/// Works on each distinct text once, in parallel.
fn for_distinct<'a, T: Send>(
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

/// Works in parallel, yet the error is always the first item's.
fn in_order<T: Send, R: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<R, Error> + Sync + Send,
) -> Result<Vec<R>, Error> {
    let results: Vec<_> = items.into_par_iter().map(work).collect();
    results.into_iter().collect()
}

#[cfg(test)]
impl Encoder {
    /// Over BERT's five special tokens and then `words`.
    pub(crate) fn for_words(task: Task, words: &[&str], max_length: usize, overlap: usize) -> Self {
        let (folder, config) = (
            tempfile::tempdir().unwrap(),
            cvcqa_models::BertConfig::new(1, 4, 1),
        );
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
            nodes: NodeReading::Marked,
            tagger,
        }
    }
}

/// A sequence as words, with `|` for each special token.
#[cfg(test)]
fn spelled(
    encoder: &Encoder,
    words: &[&str],
    example: &Encoded,
    view: View,
    index: usize,
) -> String {
    let sequence = example.sequence(&encoder.tokenizer, view, index);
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
