//! Why a model answered as it did: the CVC paper's Figures 4, 7 and 8.

use std::collections::BTreeMap;
use std::ops::Range;

use cvcqa_data::text::{Part, Partition};
use cvcqa_data::{Example, Task};
use serde::{Deserialize, Serialize};

use crate::config::View;
use crate::task::{gold_text, rules};

/// What each branch, or each muted view, makes of one example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The example's.
    pub id: String,
    /// The example's.
    pub task: Task,
    /// The passage or premise.
    pub passage: String,
    /// The question or hypothesis, in pieces that join up to it.
    pub question: Vec<Word>,
    /// The right answer, if one is known.
    pub gold: Option<String>,
    /// What was found, in a sentence or two.
    #[serde(default)]
    pub summary: String,
    /// What is scored: options, labels, nodes, or no answer and then the passage's tokens.
    pub slots: Vec<Slot>,
    /// The model's own probabilities come first.
    pub series: Vec<Series>,
}

/// A word of a question, or what lies between two.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Word {
    /// As the question has it.
    pub text: String,
    /// `None` between words.
    pub part: Option<Part>,
}

/// One thing that is scored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slot {
    /// What it says; empty for no answer.
    pub text: String,
    /// For a token or a node, its bytes in the passage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Range<usize>>,
}

/// A number for each slot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Series {
    /// What the numbers are.
    pub kind: SeriesKind,
    /// What the branch does not see.
    pub muted: View,
    /// For a token, as the answer's start. For a node it is that of yes, but in the three kinds of
    /// CVC-MV that of yes less that of no.
    pub values: Vec<f32>,
    /// For spans, as the answer's end.
    pub ends: Vec<f32>,
    /// A branch's logits, by row and by the slots of all windows.
    pub logits: Vec<Vec<f32>>,
    /// A shortcut's `c` for each row: one, or one each for start and end, or one for each node.
    pub c: Vec<f32>,
    /// What these numbers answer. It is `None` for no answer, and for the two kinds that give none.
    pub answer: Option<String>,
}

/// What a [`Series`] holds. `r` and `s` are the robust and a shortcut branch's probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SeriesKind {
    /// `r`, or the scores of a model that has one branch.
    Model,
    /// The same with a variable muted.
    Muted,
    /// `s`.
    Shortcut,
    /// The normal prediction, Σ s·r.
    Normal,
    /// The counterfactual prediction, Σ s·c.
    Counterfactual,
    /// Their difference, which CVC-MV answers by.
    Difference,
}

impl Explanation {
    /// `tokens` has the bytes of each slot of a span's rows; `None` is no answer.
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
    /// Adds the series, of which the model's own is first, and sums them up.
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

/// A token that several windows hold has a slot in each, and their values add up.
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
