//! What differs from one task to another. Each task has one module, which implements [`TaskRules`]
//! for its examples, [`Encoding`] for their tokens and [`Scorer`] for its answers.

mod choice;
mod encoding;
mod pair;
mod prediction;
mod preprocessor;
mod question;
mod scoring;
mod select;
mod span;

use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::{Answer, Example, Task};

use crate::Error;
use crate::config::View;

pub(crate) use encoding::{DecoderInput, Encoded, Logits, Target, values};
pub use pair::Merge;
pub use prediction::{
    Candidate, ChoicePrediction, PairPrediction, Prediction, Response, SelectPrediction,
    SpanPrediction,
};
pub(crate) use preprocessor::{NodeScoring, Preprocessor};
pub(crate) use scoring::{Score, Scorer, mean_score, scorer_for};
pub(crate) use select::cutoff::{Cutoff, tune_threshold};
pub(crate) use select::encoding::{NO, YES, marker};
pub(crate) use span::decoding::{Decoding, RERANKED_SPANS};
pub(crate) use span::encoding::{EncodedSpan, NULL_SLOT};

/// The operations on a task's examples. Each method is given examples of its own task only.
pub(crate) trait TaskRules: Sync {
    /// Returns why a caller-built example is invalid, or `None` if it is valid.
    fn invalid_example(&self, _example: &Example) -> Option<&'static str> {
        None
    }

    /// Returns why an answer does not have the form that the task takes, or `None` if it does.
    fn invalid_answer(&self, example: &Example, answer: &Answer) -> Option<String>;

    /// Tokenises examples. `with_parts` says whether some view divides the question.
    fn encode(
        &self,
        preprocessor: &Preprocessor,
        examples: &[&Example],
        with_parts: bool,
    ) -> Result<Vec<Encoded>, Error>;

    /// Chooses the official scorer for a set.
    fn scorer(&self, examples: &[Example], merge: Merge) -> Arc<dyn Scorer>;

    /// Returns the first gold answer, if one is known.
    fn gold(&self, example: &Example) -> Option<Answer>;

    /// Describes where the gold answer stands, as a key to sort by and a label.
    fn answer_position(&self, example: &Example) -> Option<(usize, String)>;

    /// Lists what the answer is chosen from, each with its bytes in the passage if it has any. The
    /// list is empty if those are tokens.
    fn candidates(&self, example: &Example) -> Vec<(String, Option<Range<usize>>)>;

    /// Deletes the text that a view mutes, for a predictor that reads text and not tokens.
    fn mute(&self, example: &mut Example, view: View);
}

pub(crate) fn rules(task: Task) -> &'static dyn TaskRules {
    match task {
        Task::Choice => &choice::ChoiceTask,
        Task::Span => &span::SpanTask,
        Task::Select => &select::SelectTask,
        Task::Pair => &pair::PairTask,
        other => unreachable!("the task {other} needs its rules"),
    }
}

/// Validates an example. The data readers already do this, but a caller can build its own examples.
pub(crate) fn check(example: &Example, task: Task) -> Result<(), Error> {
    let cause = if example.task() == task {
        rules(task).invalid_example(example).map(String::from)
    } else {
        Some(format!("its task is {}, not {task}", example.task()))
    };
    cause.map_or(Ok(()), |cause| {
        Err(Error::Example {
            id: example.id().into(),
            cause,
        })
    })
}

pub(crate) fn gold_text(example: &Example) -> Option<String> {
    answer_text(example, &rules(example.task()).gold(example)?)
}

pub(crate) fn answer_text(example: &Example, answer: &Answer) -> Option<String> {
    match answer {
        Answer::Index(index) => example.as_choice()?.options.get(*index).cloned(),
        Answer::Nodes(nodes) if !nodes.is_empty() => {
            Some(example.as_select()?.document.text_of(nodes))
        }
        Answer::Number(number) => Some(number.to_string()),
        Answer::Text(text) => Some(text.clone()),
        _ => None,
    }
}

/// The label of the examples that have no answer, among the answers' positions.
pub(crate) const NO_ANSWER: &str = "no answer";

/// Names the third of a passage that holds the answer, given its place and the passage's length.
fn position_by_thirds(place: Option<usize>, length: usize) -> (usize, String) {
    let third = place.map_or(3, |place| 3 * place / length.max(1));
    (
        third,
        ["first third", "middle third", "last third", NO_ANSWER][third].into(),
    )
}

impl View {
    /// Returns a copy of the example without the text that this view mutes.
    pub fn apply(self, example: &Example) -> Result<Example, Error> {
        self.check(example.task())?;
        let mut muted = example.clone();
        rules(example.task()).mute(&mut muted, self);
        Ok(muted)
    }
}
