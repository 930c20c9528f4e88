//! A split of span data by where the answer stands, which plants a known shortcut. It follows "Look at
//! the First Sentence: Position Bias in Question Answering".

use cvcqa_data::text::sentences;
use cvcqa_data::{Example, Task};
use cvcqa_datasets::Subset;

use crate::error::Result;

/// Keeps the questions whose answer is in the first sentence if the subset `is_for_training`, and
/// otherwise those whose answers are all in later sentences.
pub(super) fn apply(mut subset: Subset, is_for_training: bool) -> Result<Subset> {
    ensure!(
        subset.task().is_none_or(|task| task == Task::Span),
        "position-split is for the task span"
    );
    let is_kept = |example: &Example| {
        let first_end = sentences(example.passage()).first().map_or(0, |it| it.end);
        let answers = example.as_span().and_then(|span| span.answers.as_ref());
        let starts = answers
            .into_iter()
            .flatten()
            .flat_map(|answer| answer.start);
        let in_first = Vec::from_iter(starts.map(|start| start < first_end));
        !in_first.is_empty() && in_first.iter().all(|&it| it == is_for_training)
    };
    subset.examples.retain(is_kept);
    subset.total = subset.examples.len();
    Ok(subset)
}
