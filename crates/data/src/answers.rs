//! A model's answers, as a file of predictions gives them.

use crate::ChoiceExample;

/// What a model answered to one question.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// An option's index, from 0.
    Index(usize),
    /// A whole number that was not called an index, and so may be an option's text instead.
    Number(usize),
    /// The answer's text.
    Text(String),
    /// The indices of a document's nodes, ascending from 0, each once.
    Nodes(Vec<usize>),
    /// It gave no answer.
    None,
}

impl Answer {
    /// The option that this names, if any. Text that several options share names the right one,
    /// if it is among them, and text that is no option may be a letter such as `B`.
    pub fn option_in(&self, example: &ChoiceExample) -> Option<usize> {
        let options = &example.options;
        let index = match self {
            Self::Index(index) | Self::Number(index) => Some(*index),
            Self::Text(text) => {
                let text = text.trim();
                let mut candidates = example.answer.into_iter().chain(0..options.len());
                let spelled = candidates.find(|&index| {
                    options
                        .get(index)
                        .is_some_and(|option| option.trim() == text)
                });
                spelled.or(match text.as_bytes() {
                    &[letter @ b'A'..=b'Z'] => Some(usize::from(letter - b'A')),
                    _ => None,
                })
            }
            Self::Nodes(_) | Self::None => None,
        };
        index.filter(|&index| index < options.len())
    }

    /// Whether it is a number that names one option as an index, and another as text.
    pub fn is_ambiguous_in(&self, example: &ChoiceExample) -> bool {
        let Self::Number(number) = *self else {
            return false;
        };
        Self::Text(number.to_string())
            .option_in(example)
            .is_some_and(|spelled| spelled != number)
    }
}
