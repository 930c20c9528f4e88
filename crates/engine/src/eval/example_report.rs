//! An example with the answers that were given to it, for people to read.

use super::sets::{Set, SetScores};
use crate::task::gold_text;
use std::collections::HashSet;

use cvcqa_data::Example;
use cvcqa_data::text::sentences;
use serde::{Deserialize, Serialize};

/// The number of examples that are shown to illustrate one result.
pub(crate) const SHOWN: usize = 3;
const PASSAGE_CHARACTERS: usize = 4000;
const ANSWER_CHARACTERS: usize = 200;

/// An example that illustrates a result, with the answers that were given to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExampleReport {
    /// The example's id.
    pub id: String,
    /// The example's passage or premise, up to 4,000 characters.
    pub passage: String,
    /// The example's question or hypothesis.
    pub question: String,
    /// The options of a multiple-choice example. It is empty for other tasks.
    pub options: Vec<String>,
    /// The sentences that an attack added to the passage.
    pub added: Vec<String>,
    /// The options that an attack put in, as indices from 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new_options: Vec<usize>,
    /// The question before a probe changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_question: Option<String>,
    /// What is left of the question when a part of it is muted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub muted_question: Option<String>,
    /// The right answer; `None` if there is none, or none is known.
    pub gold: Option<String>,
    /// The answers that were given to the example.
    pub answers: Vec<Reply>,
}

/// One answer in an [`ExampleReport`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The model that gave the answer, or the conditions under which it was given.
    pub by: String,
    /// The answer's text, or `None` for no answer.
    pub answer: Option<String>,
    /// Whether the answer is the gold one, or has an F1 above 50.
    pub right: bool,
}

impl ExampleReport {
    pub(crate) fn new(example: &Example) -> Self {
        let passage = example.passage();
        let options = example.as_choice().map(|choice| choice.options.clone());
        Self {
            id: example.id().into(),
            passage: cut(passage, PASSAGE_CHARACTERS),
            question: example.question().into(),
            options: options.unwrap_or_default(),
            added: Vec::new(),
            new_options: Vec::new(),
            original_question: None,
            muted_question: None,
            gold: gold_text(example),
            answers: Vec::new(),
        }
    }

    pub(crate) fn attacked(example: &Example, original: &Example) -> Self {
        let (passage, before) = (example.passage(), original.passage());
        let all = sentences(passage).into_iter().map(|bytes| &passage[bytes]);
        let old =
            HashSet::<_>::from_iter(sentences(before).into_iter().map(|bytes| &before[bytes]));
        // A passage that ends without a full stop runs on into what is added.
        let added = all
            .flat_map(str::lines)
            .filter(|it| !old.contains(it) && !before.contains(it))
            .map(|it| {
                let own = it
                    .rmatch_indices(' ')
                    .find(|&(end, _)| before.trim_end().ends_with(&it[..end]));
                own.map_or(it, |(end, _)| it[end..].trim_start())
            });
        let report = Self::new(example);
        let old_options = Self::new(original).options;
        let is_new = |&index: &usize| !old_options.contains(&report.options[index]);
        Self {
            added: added.map(str::to_owned).collect(),
            new_options: (0..report.options.len()).filter(is_new).collect(),
            original_question: (original.question() != example.question())
                .then(|| original.question().into()),
            ..report
        }
    }

    /// Adds the answer to one of a set's examples.
    pub(crate) fn with(mut self, by: &str, set: &Set, scores: &SetScores, index: usize) -> Self {
        self.answers.push(Reply {
            by: by.into(),
            answer: scores.answer_text(set, index),
            right: scores.each[index].is_right(),
        });
        self
    }
}

/// Puts an answer in quotes for a sentence, cut if it is long.
pub(crate) fn quoted(answer: Option<String>) -> String {
    match answer {
        Some(text) => format!("\"{}\"", cut(&text, ANSWER_CHARACTERS)),
        None => "nothing".into(),
    }
}

fn cut(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Picks a few of these examples, the shortest first, each from a different passage.
pub(crate) fn pick_examples(
    examples: &[Example],
    indices: impl IntoIterator<Item = usize>,
) -> Vec<usize> {
    let mut indices = Vec::from_iter(indices);
    indices.sort_by_key(|&index| (examples[index].passage().len(), examples[index].group()));
    indices.dedup_by_key(|index| examples[*index].group());
    indices.truncate(SHOWN);
    indices
}
