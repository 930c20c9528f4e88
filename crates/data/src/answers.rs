//! A model's answers, as a file of predictions or a reply gives them.

mod replies;

use crate::{ChoiceExample, Example};
pub use replies::option_letter;

/// What a model answered to one question.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// An option's index, from 0.
    Index(usize),
    /// A whole number that was not labelled as an index, and so may be an option's text instead.
    Number(usize),
    /// The answer's text.
    Text(String),
    /// The indices of a document's nodes, ascending from 0, each once.
    Nodes(Vec<usize>),
    /// The model gave no answer.
    None,
}

impl Answer {
    /// Reads what a language model replied to an example whose options were lettered from `A`.
    /// Returns `None` if the reply gives no answer, or several. Nodes cannot be read from text.
    ///
    /// ```
    /// use cvcqa_data::{Answer, ChoiceExample};
    ///
    /// let example = ChoiceExample::new("q1", "Una left.", "Who left?", ["Ivo", "Una"], None).into();
    /// for reply in ["B.", "(B)", "**B**", "The answer is B", "una"] {
    ///     assert_eq!(Answer::from_reply(reply, &example), Some(Answer::Index(1)));
    /// }
    /// assert_eq!(Answer::from_reply("A or B", &example), None);
    /// ```
    pub fn from_reply(reply: &str, example: &Example) -> Option<Self> {
        let reply = replies::conclusion(reply)?;
        match example {
            Example::Choice(choice) => replies::option(reply, &choice.options).map(Self::Index),
            Example::Span(span) => replies::span(reply, &span.passage),
            Example::Pair(_) => Some(Self::Text(replies::label(reply)?.to_string())),
            Example::Select(_) => None,
        }
    }

    /// Returns the option that this answer names, if any. Text that several options share names the
    /// right one, if it is among them. Text that is no option is read as [`Self::from_reply`] reads it.
    pub fn option_in(&self, example: &ChoiceExample) -> Option<usize> {
        let options = &example.options;
        let index = match self {
            Self::Index(index) | Self::Number(index) => Some(*index),
            Self::Text(text) => exact_option(text, example)
                .or_else(|| replies::option(replies::conclusion(text)?, options)),
            Self::Nodes(_) | Self::None => None,
        };
        index.filter(|&index| index < options.len())
    }

    /// Returns whether the answer is a number that names one option as an index, and another as text.
    pub fn is_ambiguous_in(&self, example: &ChoiceExample) -> bool {
        let Self::Number(number) = *self else {
            return false;
        };
        exact_option(&number.to_string(), example).is_some_and(|spelled| spelled != number)
    }
}

fn exact_option(text: &str, example: &ChoiceExample) -> Option<usize> {
    let options = &example.options;
    let mut candidates = example.answer.into_iter().chain(0..options.len());
    candidates.find(|&index| {
        options
            .get(index)
            .is_some_and(|option| option.trim() == text.trim())
    })
}
