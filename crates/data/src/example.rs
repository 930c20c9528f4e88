//! The examples that every other crate passes around.

use crate::read::{json_lines, pairs};
use crate::{PairExample, SelectExample, SpanExample, Task};

/// One question with what is needed to answer it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Example {
    /// Multiple choice.
    Choice(ChoiceExample),
    /// Span extraction.
    Span(SpanExample),
    /// Node selection.
    Select(SelectExample),
    /// Natural language inference.
    Pair(PairExample),
}

impl Example {
    /// Returns the key shared by questions that must stay together in splits and intervals: their
    /// passage. A question without a passage forms its own group, under its id.
    pub fn group(&self) -> &str {
        if self.passage().trim().is_empty() {
            self.id()
        } else {
            self.passage()
        }
    }

    /// Returns the example's id, which is unique within its set.
    pub fn id(&self) -> &str {
        match self {
            Self::Choice(example) => &example.id,
            Self::Span(example) => &example.id,
            Self::Select(example) => &example.id,
            Self::Pair(example) => &example.id,
        }
    }

    /// Returns the kind of answer that the example asks for.
    pub fn task(&self) -> Task {
        match self {
            Self::Choice(_) => Task::Choice,
            Self::Span(_) => Task::Span,
            Self::Select(_) => Task::Select,
            Self::Pair(_) => Task::Pair,
        }
    }

    /// Returns the text that the question is about, or a pair's premise.
    pub fn passage(&self) -> &str {
        match self {
            Self::Choice(example) => &example.passage,
            Self::Span(example) => &example.passage,
            Self::Select(example) => example.document.text(),
            Self::Pair(example) => &example.premise,
        }
    }

    /// Returns the question, or a pair's hypothesis.
    pub fn question(&self) -> &str {
        match self {
            Self::Choice(example) => &example.question,
            Self::Span(example) => &example.question,
            Self::Select(example) => &example.question,
            Self::Pair(example) => &example.hypothesis,
        }
    }

    /// Returns whether the example has a gold answer, or is known to have none.
    pub fn is_labelled(&self) -> bool {
        match self {
            Self::Choice(example) => example.answer.is_some(),
            Self::Span(example) => example.answers.is_some(),
            Self::Select(example) => example.selected.is_some(),
            Self::Pair(example) => example.label.is_some(),
        }
    }

    /// Returns the example, if it is multiple choice.
    pub fn as_choice(&self) -> Option<&ChoiceExample> {
        match self {
            Self::Choice(example) => Some(example),
            _ => None,
        }
    }

    /// Returns the example, if it is span extraction.
    pub fn as_span(&self) -> Option<&SpanExample> {
        match self {
            Self::Span(example) => Some(example),
            _ => None,
        }
    }

    /// Returns the example, if it is node selection.
    pub fn as_select(&self) -> Option<&SelectExample> {
        match self {
            Self::Select(example) => Some(example),
            _ => None,
        }
    }

    /// Returns the example, if it is a pair of sentences.
    pub fn as_pair(&self) -> Option<&PairExample> {
        match self {
            Self::Pair(example) => Some(example),
            _ => None,
        }
    }

    /// Returns the id of the example that this adversarial example was made from, if it records one.
    pub fn variant_of(&self) -> Option<&str> {
        self.as_span()?.variant_of.as_deref()
    }

    /// Returns one line of [`Format::JsonLines`](crate::Format::JsonLines), without its newline.
    pub fn to_json_line(&self) -> String {
        match self {
            Self::Choice(example) => json_lines::write_choice(example),
            Self::Span(example) => json_lines::write_span(example),
            Self::Select(example) => json_lines::write_select(example),
            Self::Pair(example) => pairs::write(example),
        }
    }

    /// `None` for node selection, whose passage is a document.
    pub(crate) fn passage_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Choice(example) => Some(&mut example.passage),
            Self::Span(example) => Some(&mut example.passage),
            Self::Select(_) => None,
            Self::Pair(example) => Some(&mut example.premise),
        }
    }

    pub(crate) fn prefix_ids(&mut self, prefix: &str) {
        let (id, original) = match self {
            Self::Choice(example) => (&mut example.id, None),
            Self::Span(example) => (&mut example.id, example.variant_of.as_mut()),
            Self::Select(example) => (&mut example.id, None),
            Self::Pair(example) => (&mut example.id, None),
        };
        original
            .into_iter()
            .chain([id])
            .for_each(|id| id.insert_str(0, prefix));
    }
}

impl From<PairExample> for Example {
    fn from(example: PairExample) -> Self {
        Self::Pair(example)
    }
}

impl From<SelectExample> for Example {
    fn from(example: SelectExample) -> Self {
        Self::Select(example)
    }
}

impl From<SpanExample> for Example {
    fn from(example: SpanExample) -> Self {
        Self::Span(example)
    }
}

impl From<ChoiceExample> for Example {
    fn from(example: ChoiceExample) -> Self {
        Self::Choice(example)
    }
}

/// A passage, a question and options of which one is right.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChoiceExample {
    /// The example's id, which is unique within its set.
    pub id: String,
    /// The text that the question is about.
    pub passage: String,
    /// The question. A run of underscores in it is a blank that the options fill.
    pub question: String,
    /// The candidate answers.
    pub options: Vec<String>,
    /// The index of the right option, from 0; `None` for an unlabelled example.
    pub answer: Option<usize>,
    /// How many bytes at the end of `passage` must survive when the passage is cut to fit a model.
    /// An attack that appends a sentence sets this; it is 0 otherwise.
    pub kept_tail: usize,
}

impl ChoiceExample {
    /// Creates an example whose `kept_tail` is 0.
    pub fn new(
        id: impl Into<String>,
        passage: impl Into<String>,
        question: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
        answer: Option<usize>,
    ) -> Self {
        Self {
            id: id.into(),
            passage: passage.into(),
            question: question.into(),
            options: options.into_iter().map(Into::into).collect(),
            answer,
            kept_tail: 0,
        }
    }
}

/// Joins the question and one option as a model reads them: the option fills each run of underscores,
/// or follows a question that has none.
///
/// ```
/// use cvcqa_data::join_question_and_option as join;
///
/// assert_eq!(join("The baker felt _ .", "proud"), "The baker felt proud .");
/// assert_eq!(join("She ____ home.", "ran"), "She ran home.");
/// assert_eq!(join("_ is __.", "a_b"), "a_b is a_b.");
/// assert_eq!(join("Who left?", "Ivo"), "Who left? Ivo");
/// assert_eq!(join("", "Ivo"), "Ivo");
/// ```
pub fn join_question_and_option(question: &str, option: &str) -> String {
    if question.trim().is_empty() {
        return option.to_owned();
    }
    if !question.contains('_') {
        return format!("{question} {option}");
    }
    let mut joined = String::new();
    let mut rest = question;
    while let Some((before, after)) = rest.split_once('_') {
        joined.push_str(before);
        joined.push_str(option);
        rest = after.trim_start_matches('_');
    }
    joined + rest
}
