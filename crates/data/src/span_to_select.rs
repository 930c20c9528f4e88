//! Span questions as node selection: the sentences that hold the evidence, or else the answer.
//!
//! An unanswerable question selects nothing. One whose answers cannot be placed is unlabelled, and
//! evidence that is not in the passage is passed over, each with a warning. Adversarial variants become
//! ordinary examples.

use std::{convert::Infallible, ops::Range, path::Path};

use crate::read::{UNPLACED, shared_folder};
use crate::text::sentences;
use crate::{Document, Problem, SelectExample, Severity, SharedContents, SpanExample, Task};

pub(crate) fn convert(mut contents: SharedContents) -> SharedContents {
    // What these warnings promise is true only of spans.
    let problems = &mut contents.problems;
    problems.retain(|problem| !problem.cause.ends_with(UNPLACED));
    let file = match &contents.files[..] {
        [] => Path::new("no file"),
        [file] => file,
        files => shared_folder(files),
    };
    let splits: Vec<_> = contents
        .examples
        .passages()
        .map(SplitPassage::new)
        .collect();
    let mut examples = Vec::new();
    let Ok(()) = contents.examples.try_for_each(|example, passage| {
        let Some(span) = example.as_span() else {
            examples.push(example.clone());
            return Ok(());
        };
        let split = &splits[passage];
        let selected = select(span, &split.sentences, |cause| {
            problems.push(Problem {
                file: file.to_owned(),
                record: format!("question {}", span.id),
                cause: cause.to_owned(),
                severity: Severity::Warning,
            });
        });
        let document = split.document.clone();
        examples.push(SelectExample::new(&span.id, document, &span.question, selected).into());
        Ok::<(), Infallible>(())
    });
    contents.examples = examples.into();
    contents.task = Task::Select;
    contents
}

struct SplitPassage {
    sentences: Vec<Range<usize>>,
    document: Document,
}

impl SplitPassage {
    fn new(passage: &str) -> Self {
        let sentences = sentences(passage);
        Self {
            document: Document::new(sentences.iter().map(|bytes| &passage[bytes.clone()])),
            sentences,
        }
    }
}

fn select(
    example: &SpanExample,
    sentences: &[Range<usize>],
    mut warn: impl FnMut(&str),
) -> Option<Vec<usize>> {
    if example.is_unanswerable() {
        return Some(Vec::new());
    }
    let vote = |marks: Vec<Range<usize>>| {
        let marked = marks
            .into_iter()
            .map(|bytes| holding(sentences, without_edge_marks(&example.passage, bytes)));
        majority(marked.filter(|indices| !indices.is_empty()).collect())
    };
    let evidence = example.evidence.iter();
    let evidence: Vec<_> = evidence.filter_map(|text| place(text, example)).collect();
    if evidence.len() < example.evidence.len() {
        warn("some of its evidence is not in the passage, and is passed over");
    }
    let selected = vote(evidence).or_else(|| vote(example.answer_ranges().collect()));
    if selected.is_none() && example.answers.is_some() {
        warn("its answer cannot be placed in the passage, so it is left unlabelled");
    }
    selected
}

/// Evidence that stands in several places is taken where it meets the first answer, or else first.
fn place(evidence: &str, example: &SpanExample) -> Option<Range<usize>> {
    let found = example.passage.match_indices(evidence.trim());
    let mut places = found.map(|(start, text)| start..start + text.len());
    let at_answer = example.answer_ranges().next().and_then(|answer| {
        let mut places = places.clone();
        places.find(|place| place.start < answer.end && answer.start < place.end)
    });
    at_answer.or_else(|| places.next())
}

/// A full stop or a quote that was swept up with the words does not bring in its sentence.
fn without_edge_marks(passage: &str, bytes: Range<usize>) -> Range<usize> {
    let is_mark = |character: char| !character.is_alphanumeric();
    let rest = passage[bytes.clone()].trim_start_matches(is_mark);
    if rest.is_empty() {
        return bytes;
    }
    let start = bytes.end - rest.len();
    start..start + rest.trim_end_matches(is_mark).len()
}

/// The indices of the sentences that share a byte with `bytes`.
fn holding(sentences: &[Range<usize>], bytes: Range<usize>) -> Range<usize> {
    let first = sentences.partition_point(|sentence| sentence.end <= bytes.start);
    first..sentences.partition_point(|sentence| sentence.start < bytes.end)
}

/// The indices that more than half of the marks hold, or else those of the first.
fn majority(marks: Vec<Range<usize>>) -> Option<Vec<usize>> {
    let first = marks.first()?.clone();
    let start = marks.iter().map(|mark| mark.start).min()?;
    let end = marks.iter().map(|mark| mark.end).max()?;
    let votes = |index: &usize| marks.iter().filter(|mark| mark.contains(index)).count();
    let is_agreed = |index: &usize| 2 * votes(index) > marks.len();
    let agreed: Vec<_> = (start..end).filter(is_agreed).collect();
    Some(if agreed.is_empty() {
        first.collect()
    } else {
        agreed
    })
}
