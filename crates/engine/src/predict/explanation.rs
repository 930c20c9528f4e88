//! Why a model answered as it did: the CVC paper's Figures 4, 7 and 8.

use std::collections::BTreeMap;
use std::ops::Range;

use cvcqa_data::text::{Part, Partition};
use cvcqa_data::{Example, Task};
use serde::{Deserialize, Serialize};

use crate::config::View;
use crate::task::{gold_text, rules};

/// The scores that each branch, or the model under each muted view, gives one example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The example's id.
    pub id: String,
    /// The example's task.
    pub task: Task,
    /// The passage or premise.
    pub passage: String,
    /// The question or hypothesis, split into pieces that concatenate to the original text.
    pub question: Vec<Word>,
    /// The right answer, if one is known.
    pub gold: Option<String>,
    /// A summary of the explanation, in a sentence or two.
    #[serde(default)]
    pub summary: String,
    /// The items that are scored: options, labels, nodes, or no answer and then the passage's tokens.
    pub slots: Vec<Slot>,
    /// The series of scores over the slots. The model's own probabilities come first.
    pub series: Vec<Series>,
}

/// A word of a question, or the text between two words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Word {
    /// The text exactly as it appears in the question.
    pub text: String,
    /// The part of the question that the word belongs to, or `None` for text between words.
    pub part: Option<Part>,
}

/// One item that is scored: an option, a label, a node, a token or no answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slot {
    /// The slot's text, which is empty for no answer.
    pub text: String,
    /// For a token or a node, its bytes in the passage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Range<usize>>,
}

/// A series of scores, with one score for each slot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Series {
    /// The quantity that the scores measure.
    pub kind: SeriesKind,
    /// The variables that were muted for the branch.
    pub muted: View,
    /// Each slot's score. A token is scored as the answer's start. A node has the score for yes, or in
    /// CVC-MV's three kinds of series the score for yes minus the score for no.
    pub values: Vec<f32>,
    /// For spans, each token's score as the answer's end.
    pub ends: Vec<f32>,
    /// A branch's logits, by row and by the slots of all windows.
    pub logits: Vec<Vec<f32>>,
    /// A shortcut's `c` for each row: one, or one each for start and end, or one for each node.
    pub c: Vec<f32>,
    /// The answer by these scores. It is `None` for no answer, and in normal and counterfactual series.
    pub answer: Option<String>,
}

/// What a [`Series`] holds. `r` and `s` are the robust and a shortcut branch's probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SeriesKind {
    /// The robust branch's probabilities `r`, or the scores of a model that has one branch.
    Model,
    /// The model's scores with a variable muted.
    Muted,
    /// A shortcut branch's probabilities `s`.
    Shortcut,
    /// The normal prediction, Σ s·r.
    Normal,
    /// The counterfactual prediction, Σ s·c.
    Counterfactual,
    /// The normal prediction minus the counterfactual one, which CVC-MV chooses its answer by.
    Difference,
}

impl Explanation {
    /// Creates an explanation. `tokens` has the bytes of each slot of a span's rows; `None` is no answer.
    pub(crate) fn new(
        example: &Example,
        partition: &Partition,
        tokens: &[Option<Range<usize>>],
    ) -> Self {
        let passage = example.passage();
        let distinct_tokens = by_token(tokens, &vec![0.0; tokens.len()]).into_keys();
        let distinct_tokens = distinct_tokens.map(|bytes| match bytes {
            Some((start, end)) => (passage[start..end].into(), Some(start..end)),
            None => (String::new(), None),
        });
        let candidates = rules(example.task()).candidates(example).into_iter();
        let slots = candidates.chain(distinct_tokens);
        Self {
            id: example.id().into(),
            task: example.task(),
            passage: passage.into(),
            question: words(example.question(), partition),
            gold: gold_text(example),
            slots: slots.map(|(text, bytes)| Slot { text, bytes }).collect(),
            summary: String::new(),
            series: Vec::new(),
        }
    }
}

impl Explanation {
    /// Adds the series, of which the model's own is first, and writes the summary.
    pub(crate) fn with_series(self, series: Vec<Series>) -> Self {
        let quoted = |answer: &Option<String>| {
            answer
                .as_ref()
                .map_or("nothing".into(), |text| format!("\"{text}\""))
        };
        let answer = &series[0].answer;
        let mut summary = match &self.gold {
            None => format!("The model answers {}.", quoted(answer)),
            gold if gold == answer => format!(
                "The model answers {}, which is the gold answer.",
                quoted(answer)
            ),
            gold => format!(
                "The model answers {}, where the gold answer is {}.",
                quoted(answer),
                quoted(gold)
            ),
        };
        let partial = series
            .iter()
            .filter(|own| matches!(own.kind, SeriesKind::Muted | SeriesKind::Shortcut));
        let same = Vec::from_iter(
            partial
                .clone()
                .filter(|own| own.answer == *answer)
                .map(|own| own.muted.in_words()),
        );
        match partial.map(|own| own.kind).next() {
            None => {}
            Some(SeriesKind::Shortcut) if same.is_empty() => {
                summary += " No shortcut branch gives that answer."
            }
            Some(SeriesKind::Shortcut) => {
                summary += &format!(
                    " So does the shortcut branch without {}.",
                    same.join(", and that without ")
                )
            }
            Some(_) if same.is_empty() => summary += " Muting any variable changes the answer.",
            Some(_) => {
                summary += &format!(
                    " It gives the same answer without {}.",
                    same.join(", or without ")
                )
            }
        }
        if let Some(mv) = series
            .iter()
            .find(|own| own.kind == SeriesKind::Difference && own.answer != *answer)
        {
            summary += &format!(" CVC-MV answers {}.", quoted(&mv.answer));
        }
        Self {
            summary,
            series,
            ..self
        }
    }
}

impl Series {
    pub(crate) fn new(kind: SeriesKind, muted: View, values: Vec<f32>) -> Self {
        Self {
            kind,
            muted,
            values,
            ends: Vec::new(),
            logits: Vec::new(),
            c: Vec::new(),
            answer: None,
        }
    }
}

/// Sums the values by token, since a token that is in several windows has a slot in each.
pub(crate) fn by_token(
    tokens: &[Option<Range<usize>>],
    values: &[f32],
) -> BTreeMap<Option<(usize, usize)>, f32> {
    let mut sums = BTreeMap::new();
    for (bytes, value) in tokens.iter().zip(values) {
        *sums
            .entry(bytes.as_ref().map(|bytes| (bytes.start, bytes.end)))
            .or_default() += value;
    }
    sums
}

fn words(question: &str, partition: &Partition) -> Vec<Word> {
    let (mut words, mut end) = (Vec::new(), 0);
    for (_, bytes, part) in partition.parts() {
        words.extend([(end..bytes.start, None), (bytes.clone(), Some(part))]);
        end = bytes.end;
    }
    words.push((end..question.len(), None));
    let words = words.into_iter().filter(|(bytes, _)| !bytes.is_empty());
    words
        .map(|(bytes, part)| Word {
            text: question[bytes].into(),
            part,
        })
        .collect()
}
