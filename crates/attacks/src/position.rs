//! Where a sentence goes in a passage, or a node in a document.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use cvcqa_data::{SpanExample, text};

use crate::random::Random;

/// Where an attack puts the sentence or node that it adds.
///
/// The default here is that of the span attacks. An [`Attacker`](crate::Attacker) that is given no
/// position puts nodes at random.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Position {
    /// Before the passage.
    Start,
    /// After the passage, as in the published sets.
    #[default]
    End,
    /// At a sentence boundary that is inside no gold answer, or between any two nodes. The start
    /// and the end are among them.
    Random,
}

/// The error returned when parsing a name that belongs to no position.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown position {name:?}; the positions are start, end and random")]
pub struct UnknownPosition {
    name: String,
}

impl Position {
    /// Inserts `sentence` into the passage and shifts the answers' offsets to match. Returns the new
    /// example and the byte range that was inserted.
    pub(crate) fn insert(
        self,
        sentence: &str,
        example: &SpanExample,
        random: &mut Random,
    ) -> (SpanExample, Range<usize>) {
        let end = example.passage.len();
        let at = match self {
            Self::Start => 0,
            Self::End => end,
            Self::Random => *random.choose(&boundaries(example)).unwrap_or(&end),
        };
        let (before, after) = example.passage.split_at(at);
        let gap = |is_needed: bool| if is_needed { " " } else { "" };
        let left = gap(before.ends_with(|last: char| !last.is_whitespace()));
        let added = format!("{left}{sentence}{}", gap(!after.is_empty()));

        let mut attacked = example.clone();
        attacked.passage.insert_str(at, &added);
        for answer in attacked.answers.iter_mut().flatten() {
            // An offset that was already wrong is dropped instead of moved.
            let start = answer.range_in(&example.passage).map(|range| range.start);
            answer.start = start.map(|start| start + if start < at { 0 } else { added.len() });
        }
        (attacked, at..at + added.len())
    }

    /// Returns the index at which to add a node to `count` others. It must not depend on the gold
    /// nodes, or it would reveal them to a model.
    pub(crate) fn among_nodes(self, count: usize, random: &mut Random) -> usize {
        match self {
            Self::Start => 0,
            Self::End => count,
            Self::Random => random.below(count + 1),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::End => "end",
            Self::Random => "random",
        }
    }
}

fn boundaries(example: &SpanExample) -> Vec<usize> {
    let passage = &example.passage;
    let later_sentences = text::sentences(passage).into_iter().skip(1);
    let mut boundaries = vec![0, passage.len()];
    boundaries.splice(1..1, later_sentences.map(|sentence| sentence.start));

    let mut is_free = vec![true; boundaries.len()];
    let mut protect = |start: usize, length: usize| {
        let first = boundaries.partition_point(|&at| at <= start);
        let inside = boundaries[first..].partition_point(|&at| at < start + length);
        is_free[first..first + inside].fill(false);
    };
    for answer in example.answers.iter().flatten() {
        match answer.range_in(passage) {
            Some(range) => protect(range.start, range.len()),
            // With no offset, any occurrence may be the answer.
            None => (passage.match_indices(&answer.text))
                .for_each(|(start, text)| protect(start, text.len())),
        }
    }
    (boundaries.into_iter().zip(is_free))
        .filter_map(|(at, is_free)| is_free.then_some(at))
        .collect()
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Position {
    type Err = UnknownPosition;

    /// Takes `start`, `end` or `random`, in any case.
    fn from_str(name: &str) -> Result<Self, UnknownPosition> {
        [Self::Start, Self::End, Self::Random]
            .into_iter()
            .find(|position| name.eq_ignore_ascii_case(position.name()))
            .ok_or_else(|| UnknownPosition {
                name: name.to_owned(),
            })
    }
}
