//! The flags of `train` that an audit recommends.
//!
//! CVC trains more slowly, and has clearly beaten conventional training on the same examples only on
//! DREAM, with one seed (docs/results.md), so it is not advised. Nor is any flag advised for a shortcut
//! that counterfactual examples are not aimed at.

use cvcqa_data::Task;

use crate::config::{DEFAULT_EPOCHS, TaskProfile, View};
use crate::predict::Predictor;

/// Returns the flags against answering by word matching, which is also what the attacks exploit.
pub(super) fn for_word_matching(task: Task) -> Vec<String> {
    if TaskProfile::of(task).has_counterfactuals {
        flags("--method ct --counterfactuals 1")
    } else {
        Vec::new()
    }
}

/// Returns the flags against answering despite this muting. Counterfactuals vary only the question.
pub(super) fn for_muted(task: Task, muted: View) -> Vec<String> {
    if View::NO_QUESTION.covers(muted) {
        for_word_matching(task)
    } else {
        Vec::new()
    }
}

pub(super) fn for_overconfidence(task: Task) -> Vec<String> {
    flags(match task {
        Task::Select => "--method ct --dropout 0.2",
        _ => "--method confidence-regularization",
    })
}

/// Recommends twice as many epochs.
pub(super) fn longer(model: &dyn Predictor) -> Vec<String> {
    let epochs = model
        .as_model()
        .and_then(|model| model.settings().epochs)
        .unwrap_or(DEFAULT_EPOCHS);
    flags(&format!(
        "--method ct --epochs {}",
        epochs.saturating_mul(2)
    ))
}

/// Recommends longer inputs or, if the backbone takes none, more epochs.
pub(super) fn wider(model: &dyn Predictor) -> Vec<String> {
    let lengths = model
        .as_model()
        .map(|model| (model.settings().max_length, model.positions()));
    match lengths {
        Some((own, most)) if most > own => {
            flags(&format!("--method ct --max-length {}", most.min(4 * own)))
        }
        _ => longer(model),
    }
}

fn flags(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}
